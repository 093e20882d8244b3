//! Starting at a place that rowtide did not store itself, and following by GTIDs of every form.

use rowtide_testkit::{Kind, Server};
use serde_json::json;

use crate::rowtide;
use crate::steps::{fresh_shop, ids, insert, log_end};

fn a_place_inside_a_transaction_means_all_of_it(server: &Server, gtid_mode: bool) {
    fresh_shop(server);
    server.sql(insert(-1));
    let (file, start) = server.position();
    server.sql_all(["BEGIN", &insert(1), &insert(2), "COMMIT", &insert(3)]);
    let events = server.sql(format!("SHOW BINLOG EVENTS IN '{file}' FROM {start}"));
    let offsets_of = |name: &str| -> Vec<u64> {
        events.iter().filter(|event| event.text(2).unwrap().starts_with(name)).filter_map(|e| e.parse(1)).collect()
    };
    let (second_row, commit) = (offsets_of("Write_rows")[1], offsets_of("Xid")[0]);
    for (offset, expected) in [(second_row, &[1, 2, 3][..]), (second_row + 1, &[1, 2, 3]), (commit, &[3])] {
        let mut rowtide = rowtide(server).with_state_dir().with("gtid_mode", gtid_mode);
        rowtide.set("init_position", format!("{file}:{offset}")).start().stop();
        assert_eq!(ids(rowtide.unset("init_position").start()), expected);
    }
}

/// At the head of a file, a position lies behind events that belong to no transaction.
fn history_serves_at_the_head_of_a_file(server: &Server, gtid_mode: bool) {
    const SWAP: &str = "ALTER TABLE shop.pairs CHANGE a b INT, CHANGE b a INT";
    fresh_shop(server);
    server.sql_all(["CREATE TABLE shop.pairs (a INT, b INT)", "FLUSH LOGS"]);
    let head = log_end(server);
    let mut rowtide = rowtide(server).with_state_dir();
    rowtide.launch().wait_until_following().stop();
    server.sql_all(["INSERT INTO shop.pairs VALUES (1, 2)", SWAP]);
    rowtide.set("gtid_mode", gtid_mode).set("init_position", head).start().stop();

    server.sql_all(["INSERT INTO shop.pairs VALUES (-1, -1)", "FLUSH LOGS"]);
    rowtide.set("init_position", log_end(server));
    server.sql_all([SWAP, "INSERT INTO shop.pairs VALUES (3, 4)", SWAP]);
    assert_eq!(rowtide.start().rows("shop"), json!([{"a": 1, "b": 2}, {"a": 3, "b": 4}]));
}

fn gtid_mode_is_turned_on_and_off(server: &Server) {
    fresh_shop(server);
    let mut rowtide = rowtide(server).started();
    rowtide.stop();
    server.sql_all([&insert(1), "ALTER TABLE shop.items DROP name", "FLUSH LOGS", &insert(2)]);
    rowtide.set("gtid_mode", true).start().stop().start().stop();
    server.sql_all([&insert(3), "ALTER TABLE shop.items ADD size INT", &insert(4)]);

    // Nothing says which server's files the stored place is in, so the operator has to.
    rowtide.unset("gtid_mode").launch().assert_fails_naming(&["--gtid_mode", "--init_position"]);
    let stored = server.value("SELECT CONCAT(binlog_file, ':', binlog_position) FROM maxwell.positions");
    assert!(rowtide.log().contains(&stored));
    rowtide.set("init_position", stored).start().stop().unset("init_position");
    let expected = json!([{"id": 1, "name": null}, {"id": 2}, {"id": 3}, {"id": 4, "size": null}]);
    assert_eq!(rowtide.start().rows("shop"), expected);
}

/// `lanes` switch the session between sequences of GTIDs that advance apart.
fn each_sequence_resumes_where_it_was(server: &Server, lanes: [&str; 3], last_gtid: &str) {
    fresh_shop(server);
    let instance = || rowtide(server).with_state_dir().with("gtid_mode", true).with("output_gtid_position", true);
    let mut rowtide = instance().started();
    let write = |id: i64| server.script(format!("{}; {};", lanes[id as usize % 3], insert(id)));
    (0..4).for_each(write);
    rowtide.catch_up().stop();
    server.sql("FLUSH LOGS");
    (4..6).for_each(write);
    let middle = log_end(server);
    rowtide.start();
    server.cut_connections();
    (6..9).for_each(write);
    assert_eq!(ids(rowtide.catch_up().stop().start()), (0..9).collect::<Vec<_>>());
    let gtid = rowtide.messages("shop")[8]["gtid"].to_string();
    assert!(gtid.contains(last_gtid), "{gtid}");
    assert_eq!(ids(instance().with("init_position", middle).start()), [6, 7, 8]);
}

fn starts_and_resumes(kind: Kind, lanes: [&str; 3], last_gtid: &str) {
    let server = Server::builder(kind).gtids().start();
    for gtid_mode in [false, true] {
        a_place_inside_a_transaction_means_all_of_it(&server, gtid_mode);
        history_serves_at_the_head_of_a_file(&server, gtid_mode);
    }
    gtid_mode_is_turned_on_and_off(&server);
    each_sequence_resumes_where_it_was(&server, lanes, last_gtid);
}

#[test]
fn on_mysql_with_tagged_gtids() {
    let lanes =
        ["DO 0", "SET gtid_next = 'AUTOMATIC:a'", "SET gtid_next = 'AUTOMATIC:Tag_of_the_full_32_characters_00'"];
    for kind in [Kind::MySql84, Kind::MySql96] {
        starts_and_resumes(kind, lanes, ":tag_of_the_full_32_characters_00:3");
    }
}

#[test]
fn on_mariadb_with_several_domains() {
    let lanes = ["DO 0", "SET gtid_domain_id = 7", "SET gtid_domain_id = 4294967295, server_id = 9"];
    starts_and_resumes(Kind::MariaDb, lanes, "4294967295-9-3");
}
