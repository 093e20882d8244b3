//! Events in their rarer encodings, and damaged ones.

use std::fs::File;
use std::os::unix::fs::FileExt;

use rowtide_testkit::{Kind, Server};
use serde_json::json;

use crate::rowtide;
use crate::steps::{fresh_shop, ids, insert, log_end};

fn checksums_come_and_go(server: &Server) {
    fresh_shop(server);
    let instance = |gtid_mode| rowtide(server).with_state_dir().with("gtid_mode", gtid_mode).started();
    let (mut live, mut late) = ([false, true].map(instance), [false, true].map(instance));
    late.iter_mut().for_each(|rowtide| _ = rowtide.stop());
    for (id, checksum) in (1..).zip(["CRC32", "NONE", "CRC32"]) {
        server.sql_all([format!("SET GLOBAL binlog_checksum = {checksum}"), insert(id)]);
    }
    late.iter_mut().for_each(|rowtide| _ = rowtide.start());
    for rowtide in live.iter_mut().chain(&mut late) {
        assert_eq!(ids(rowtide.catch_up()), [1, 2, 3]);
        assert!(!rowtide.log().contains("WARN"));
    }
}

/// Spoils the byte at `place` of a rows event: the server passes on some damage, and trips over other.
fn damage_is_a_stop_that_can_be_passed(server: &Server, place: u64) {
    fresh_shop(server);
    server.sql("FLUSH LOGS");
    let mut rowtide = rowtide(server).with_state_dir().started();
    rowtide.stop();
    server.sql(insert(1));
    let (file, start) = server.position();
    server.sql(insert(-1));
    let after = log_end(server);
    server.sql_all([&insert(2), "FLUSH LOGS"]);

    let events = server.sql(format!("SHOW BINLOG EVENTS IN '{file}' FROM {start}"));
    let rows = events.iter().find(|event| event.text(2).unwrap().starts_with("Write_rows")).unwrap();
    let offset: u64 = rows.parse(1).unwrap();
    File::options()
        .write(true)
        .open(server.data_dir().join(&file))
        .unwrap()
        .write_all_at(&[0x7e], offset + place)
        .unwrap();
    for _ in 0..2 {
        rowtide.launch().assert_fails_naming(&[&file, &offset.to_string(), "--init_position"]);
    }
    assert_eq!(ids(&mut rowtide), [1]);
    assert_eq!(ids(rowtide.set("init_position", after).start()), [1, 2]);
}

on_every_kind!(are_checked, |kind| {
    const SIZE: u64 = 11;
    const BODY: u64 = 32;
    let server = Server::builder(kind).gtids().flag("--binlog-checksum=NONE").start();
    checksums_come_and_go(&server);
    damage_is_a_stop_that_can_be_passed(&server, BODY);
    damage_is_a_stop_that_can_be_passed(&server, SIZE);
});

#[cfg(target_os = "linux")]
fn a_compressed_transaction_is_never_inflated_whole(server: &Server) {
    const ROWS: usize = 1000;
    fresh_shop(server);
    server.sql("CREATE TABLE shop.pages (id INT, body MEDIUMTEXT) ENGINE = InnoDB");
    let mut rowtide = rowtide(server).with_state_dir().with("exclude_columns", "body").started();
    let values: Vec<_> = (0..ROWS).map(|id| format!("({id}, REPEAT('x', 80000))")).collect();
    server.script(format!(
        "SET binlog_transaction_compression = ON; INSERT INTO shop.pages VALUES {};",
        values.join(",")
    ));

    let messages = rowtide.catch_up().messages("shop");
    assert_eq!(messages.iter().position(|message| message["commit"] == true), Some(ROWS - 1));
    assert!(messages.iter().all(|message| message["xid"].is_u64() && message["xid"] == messages[0]["xid"]));
    assert!(rowtide.peak_memory() < 64 << 20, "80 MB of rows took {} MB", rowtide.peak_memory() >> 20);
}

fn a_json_difference_needs_the_value_before_it(server: &Server) {
    fresh_shop(server);
    server.sql_all([
        "CREATE TABLE shop.docs (a JSON, id INT PRIMARY KEY, b JSON)",
        "CREATE TABLE shop.keyless (a JSON, id INT, b JSON)",
        "INSERT INTO shop.docs VALUES ('[]', 1, JSON_ARRAY(1, REPEAT('x', 99)))",
        "INSERT INTO shop.keyless SELECT * FROM shop.docs",
    ]);
    let mut strict = rowtide(server).with_state_dir().started();
    let mut without = rowtide(server).with_state_dir().with("exclude_columns", "b").started();
    server.script(
        "SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = MINIMAL;
         UPDATE shop.keyless SET b = JSON_SET(b, '$[0]', 2); UPDATE shop.docs SET b = JSON_SET(b, '$[0]', 2);",
    );
    strict.assert_fails_naming(&["shop.docs", "\"b\"", "binlog_row_image=FULL"]);
    assert_eq!(strict.rows("shop"), json!([{"a": [], "id": 1, "b": [2, "x".repeat(99)]}]));
    assert_eq!(ids(without.catch_up()), [1, 1]);
}

#[test]
fn of_mysql_8() {
    let server = Server::start(Kind::MySql80);
    a_json_difference_needs_the_value_before_it(&server);
    #[cfg(target_os = "linux")]
    a_compressed_transaction_is_never_inflated_whole(&server);
}

#[test]
fn with_times_in_the_formats_of_old_tables() {
    let server = Server::builder(Kind::MariaDb).flag("--mysql56-temporal-format=OFF").start();
    fresh_shop(&server);
    let mut followed = rowtide(&server).with_state_dir().started();
    let columns: Vec<_> =
        (0..=6).map(|n| format!("t{n} TIME({n}), d{n} DATETIME({n}), s{n} TIMESTAMP({n}) NULL")).collect();
    server.sql(format!("CREATE TABLE shop.times ({}) WITH SYSTEM VERSIONING", columns.join(", ")));
    let mut captured = rowtide(&server).with_state_dir().started();
    let values = ["'-838:59:58.123456', '9999-12-31 23:59:58.123456', '2038-01-19 03:14:06.123456'"; 7].join(", ");
    server.sql_all(["SET time_zone = '+00:00'", &format!("INSERT INTO shop.times VALUES ({values})")]);

    let selected = server.sql("SELECT * FROM shop.times");
    let names = (0..=6).flat_map(|n| ["t", "d", "s"].map(|kind| format!("{kind}{n}")));
    let row: serde_json::Value = names.enumerate().map(|(index, name)| (name, selected[0].text(index))).collect();
    server.sql("DELETE FROM shop.times");
    for rowtide in [&mut followed, &mut captured] {
        assert_eq!(rowtide.catch_up().rows("shop"), json!([row, row]));
    }
}
