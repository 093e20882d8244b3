//! Keys and dead letters of a table whose key is excluded.

use rowtide_testkit::{Kind, Server};

use super::{KAFKA, by_key};
use crate::messages::exclusion::DIGEST;
use crate::scripts::set_script;

#[test]
fn a_digest_stands_in_for_the_key_also_behind_a_script() {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.people (email VARCHAR(40) PRIMARY KEY, note LONGTEXT)"]);
    let [topic, dead] = [1, 1].map(|partitions| KAFKA.new_topic(partitions));
    let mut rowtide = by_key(&server, &KAFKA, &topic).with("exclude_columns", "email").with("mask_key", "hunter2");
    rowtide.set("dead_letter_topic", &dead).set("kafka.max.request.size", 20_000).start();
    server.sql("INSERT INTO shop.people VALUES ('ann@example.org', 'short')");
    server.sql("UPDATE shop.people SET note = REPEAT('x', 30000)");
    rowtide.catch_up().stop();

    let script = "function process_row(row) { if (row.data.email) row.data.email += '!'; row.data.note = null; }";
    std::fs::write(rowtide.folder().join("edit.js"), script).unwrap();
    server.sql("DELETE FROM shop.people");
    rowtide.set("javascript", "edit.js").start().stop();

    let mut reader = KAFKA.reader(&[&topic, &dead]);
    let records: Vec<_> = reader.read_to_end().iter().filter(|record| record.value.contains("people")).collect();
    let key = format!(r#"{{"database":"shop","table":"people","pk.email":"{DIGEST}"}}"#);
    assert_eq!(records.iter().map(|record| &record.key).collect::<Vec<_>>(), [&key; 3]);
    assert!(records.iter().all(|record| !record.value.contains("ann@")));
    assert!(records.iter().any(|record| record.topic == dead && record.value.contains(DIGEST)));
}

#[test]
fn a_script_sets_the_key_and_headers() {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.people (id INT PRIMARY KEY, email VARCHAR(40))"]);
    let topic = KAFKA.new_topic(1);
    let mut rowtide = by_key(&server, &KAFKA, &topic).with("mask_key", "hunter2").with("producer_headers", "env=prod");
    let script = "function process_row(row) {
        if (row.table !== 'people') return;
        row.key = hash(row.data.email);
        row.headers.id = row.data.id;
        row.headers.note = 'é\\r\\n';
        row.headers.none = null;
    }";
    set_script(&mut rowtide, script);
    rowtide.start();
    server.sql("INSERT INTO shop.people VALUES (7, 'ann@example.org')");
    rowtide.catch_up().stop();

    let mut reader = KAFKA.reader(&[&topic]);
    let record = reader.read_to_end().iter().find(|record| record.value.contains("people")).unwrap();
    let headers = Vec::from_iter(record.headers.iter().map(|(name, value)| format!("{name}={value}")));
    assert_eq!((&*record.key, &*headers.join(" ")), (DIGEST, "id=7 note=é\r\n env=prod"));
}

#[test]
fn no_masked_value_reaches_a_topic() {
    crate::masks::leaks::search_for_leaks(Kind::MariaDb, 4..7, Some(&KAFKA));
}
