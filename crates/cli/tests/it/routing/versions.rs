//! `--output_version` across restarts, rewinds and failovers.

use std::fs;
use std::process::Command;

use rowtide_testkit::{Kind, Rowtide, Server};

use crate::failover::Pair;
use crate::operate::assert_says;
use crate::steps::insert;
use crate::{create_items, rowtide, verify};

/// The type, the id and the version of each message about `shop`.
fn delivered(rowtide: &mut Rowtide<'_>) -> Vec<(String, Option<u64>, String)> {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let messages = rowtide.catch_up().messages("shop");
    messages.iter().map(|it| (text(&it["type"]), it["data"]["id"].as_u64(), text(&it["version"]))).collect()
}

#[track_caller]
fn assert_grows(messages: &[(String, Option<u64>, String)], count: usize) {
    assert_eq!(messages.len(), count, "{messages:#?}");
    assert!(messages.is_sorted_by(|a, b| a.2 < b.2), "{messages:#?}");
}

/// Runs `work`, and leaves the state as a crash would that came before any of it was stored.
fn crash_after<T>(rowtide: &mut Rowtide<'_>, work: impl FnOnce(&mut Rowtide<'_>) -> T) -> T {
    let [state, copy] = ["state", "copy"].map(|name| rowtide.folder().join(name));
    rowtide.catch_up().stop();
    assert!(Command::new("cp").arg("-a").args([&state, &copy]).status().unwrap().success());
    let outcome = work(rowtide.start());
    rowtide.kill();
    fs::remove_dir_all(&state).unwrap();
    fs::rename(copy, state).unwrap();
    outcome
}

#[test]
fn versions_are_the_same_after_a_crash_and_grow_through_loads_repairs_rewinds_and_a_new_log() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    server.sql("CREATE TABLE shop.keyless (id INT)");
    let mut rowtide = rowtide(&server).with_state_dir().with("output_version", true).started();
    let (file, offset) = server.position();
    let first = crash_after(&mut rowtide, |rowtide| {
        server.script(
            "INSERT INTO shop.keyless VALUES (1), (1); TRUNCATE shop.keyless;
            SET timestamp = 2000000000; INSERT INTO shop.items VALUES (1, 'a');
            SET timestamp = 1; UPDATE shop.items SET name = 'b';",
        );
        delivered(rowtide)
    });
    assert_grows(&first, 5);
    assert_eq!(delivered(rowtide.start())[5..], first);

    let load = ["bootstrap", "--database", "shop", "--table", "items"];
    assert_says(&rowtide, &load, &[]);
    assert_says(&rowtide, &load, &[]);
    server.sql(insert(2));
    assert_grows(&delivered(&mut rowtide)[5..], 12);

    server.script("SET sql_log_bin = 0; UPDATE shop.items SET id = 9 WHERE id = 2");
    verify::expect(&rowtide, "shop", &["--table=items", "--repair"], 1, [1, 0, 1, 1]);
    assert_grows(&delivered(&mut rowtide)[5..], 14);

    rowtide.stop();
    assert_says(&rowtide, &["position", "set", &format!("{file}:{offset}")], &[]);
    assert_grows(&delivered(rowtide.start())[5..], 20);

    rowtide.stop();
    server.sql("RESET MASTER");
    assert_says(&rowtide, &["position", "set", "now"], &[]);
    server.sql(insert(3));
    assert_grows(&delivered(rowtide.start())[5..], 21);

    server.script(
        "USE shop; CREATE TABLE other LIKE items; INSERT INTO other VALUES (4, 'a');
        RENAME TABLE items TO former, other TO items;",
    );
    rowtide.wait_until("the load", |it| it.lines().iter().filter(|it| it.contains("bootstrap-complete")).count() == 3);
    assert_grows(&delivered(&mut rowtide)[5..], 26);
}

/// What was delivered after the checkpoint has the server's time, which is a day ahead.
#[test]
fn a_jump_passes_the_clock_of_the_server() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    let mut rowtide = rowtide(&server).with_state_dir().with("output_version", true).started();
    let ahead = "SET timestamp = UNIX_TIMESTAMP() + 86400";
    crash_after(&mut rowtide, |rowtide| {
        server.script(format!("{ahead}; INSERT INTO shop.items VALUES (1, 'a'); UPDATE shop.items SET name = 'b'"));
        delivered(rowtide)
    });
    server.script(format!("SET GLOBAL init_connect = '{ahead}'; RESET MASTER"));
    assert_says(&rowtide, &["position", "set", "now"], &[]);
    server.script("SET timestamp = DEFAULT; DELETE FROM shop.items");
    assert_grows(&delivered(rowtide.start()), 3);
}

/// The replica applies the transactions in another second than the primary's. `workers` says how, if it may reorder them.
fn fail_over(kind: Kind, workers: Option<&str>) {
    let pair = Pair::start(kind, true);
    create_items(&pair.primary);
    let mut rowtide = pair.instance().with_state_dir().with("gtid_mode", true).with("output_version", true).started();
    let first = crash_after(&mut rowtide, |rowtide| {
        pair.stop_replication();
        pair.primary.sql_all([&insert(1), "UPDATE shop.items SET name = 'a'", "TRUNCATE shop.items", &insert(2)]);
        pair.primary.sql("DO SLEEP(1)");
        pair.replica.sql_all(workers.into_iter().chain(["START REPLICA"]));
        delivered(rowtide)
    });
    pair.stop_replication();
    pair.promote();
    pair.replica.sql("DELETE FROM shop.items");
    let all = delivered(rowtide.set_server(&pair.replica).start());
    if workers.is_some() {
        return assert_grows(&all, 9);
    }
    assert_eq!(all[4..8], first);
    assert_grows(&all[4..], 5);
}

#[test]
fn mysql_repeats_with_the_same_versions_after_a_failover() {
    fail_over(Kind::MySql84, None);
}

#[test]
fn repeats_from_a_replica_that_may_reorder_count_as_new() {
    fail_over(Kind::MySql84, Some("SET GLOBAL replica_preserve_commit_order = OFF"));
}

#[test]
fn mariadb_repeats_with_the_same_versions_after_a_failover() {
    fail_over(Kind::MariaDb, None);
}

/// The new primary has lower file numbers, and lacks a transaction that has been delivered.
#[test]
fn versions_grow_through_a_recovery_by_heartbeat() {
    let pair = Pair::start(Kind::MariaDb, false);
    create_items(&pair.primary);
    let mut rowtide = pair.instance().with("master_recovery", true).with("output_version", true).started();
    pair.primary.sql(insert(1));
    rowtide.catch_up().stop().start().catch_up();
    pair.stop_replication();
    pair.primary.sql(insert(2));
    let before = delivered(&mut rowtide).len();
    rowtide.kill();
    pair.promote();
    pair.replica.sql(insert(2));
    let all = delivered(rowtide.set("accept_lost_transactions", true).set_server(&pair.replica).start());
    assert!(all.len() > before && all.last().unwrap().1 == Some(2), "{all:#?}");
    assert_grows(&all, all.len());
}
