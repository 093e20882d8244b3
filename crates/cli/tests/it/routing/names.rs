//! Renamed tables, shards and sources, numbers as strings, and the markers of transactions.

use serde_json::{Value, json};

use super::{SERVER, instance, lines_with};
use crate::operate::assert_says;

#[test]
fn every_kind_of_message_has_the_new_name_and_tells_its_shard() {
    let mut rowtide = instance("/^(part_.|legacy)$/")
        .with("rename", "part_*.orders=whole.orders, legacy.*=whole.*")
        .with("source_name", "eu1")
        .with("output_ddl", true)
        .with("output_commit_info", false)
        .started();
    SERVER.script(
        "CREATE DATABASE part_1; CREATE DATABASE part_2; CREATE DATABASE legacy;
        CREATE TABLE part_1.orders (id INT PRIMARY KEY); CREATE TABLE part_2.orders LIKE part_1.orders;
        CREATE TABLE legacy.people LIKE part_1.orders;
        INSERT INTO part_1.orders VALUES (1); INSERT INTO part_2.orders VALUES (1); INSERT INTO legacy.people VALUES (1);
        TRUNCATE part_1.orders; TRUNCATE legacy.people; DROP TABLE part_1.orders;",
    );
    assert_says(&rowtide, &["bootstrap", "--database", "part_2", "--table", "orders"], &[]);
    rowtide.catch_up();
    let describe = |message: &Value| {
        assert!(message["def"].is_null() || message["def"]["database"] == "whole", "{message}");
        let fields = ["type", "table", "source", "shard"].map(|name| message[name].as_str());
        Vec::from_iter(fields.into_iter().flatten()).join(" ")
    };
    assert_eq!(
        Vec::from_iter(rowtide.messages("whole").iter().map(describe)),
        [
            "database-create eu1",
            "table-create orders eu1 part_1.orders",
            "table-create orders eu1 part_2.orders",
            "table-create people eu1",
            "insert orders eu1 part_1.orders",
            "insert orders eu1 part_2.orders",
            "insert people eu1",
            "shard-truncate orders eu1 part_1.orders",
            "truncate people eu1",
            "table-drop orders eu1 part_1.orders",
            "bootstrap-start orders eu1 part_2.orders",
            "bootstrap-insert orders eu1 part_2.orders",
            "bootstrap-complete orders eu1 part_2.orders",
        ]
    );
}

#[test]
fn a_rename_onto_another_table_is_a_stop_until_both_are_shards() {
    let mut rowtide = instance("clash").with("rename", "clash.old=clash.new").started();
    SERVER.script(
        "CREATE DATABASE clash; USE clash; CREATE TABLE old (id INT PRIMARY KEY); INSERT INTO old VALUES (1);
        CREATE TABLE new LIKE old; INSERT INTO new VALUES (1); TRUNCATE new;",
    );
    let words = ["`rename`", "would have one name", "give each a rule"];
    rowtide.assert_fails_naming(&words);
    rowtide.launch().assert_fails_naming(&words);
    rowtide.set("rename", "clash.old=clash.new, clash.new=clash.new").start().catch_up();
    let shards = rowtide.messages("clash").into_iter().map(|mut message| message["shard"].take());
    assert_eq!(shards.collect::<Value>(), json!([null, "clash.new", "clash.new"]));
}

#[test]
fn wide_numbers_are_strings_on_request() {
    let strings = || instance("numbers").with("output_primary_keys", true).with("output_commit_info", false);
    let mut bigint = strings().with("output_bigint_strings", true).started();
    let mut decimal = strings().with("output_decimal_strings", true).started();
    SERVER.script(
        "CREATE DATABASE numbers; USE numbers;
        CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, i INT, b BIGINT, n BIGINT, w BIT(64), d DECIMAL(4, 2), l DECIMAL(30, 1));
        INSERT INTO t VALUES (~0, 1, -2, NULL, 3, 1.5, 2); UPDATE t SET b = 4, d = 0;",
    );
    let last = |lines: &[String]| lines.iter().rfind(|line| line.contains(r#""numbers""#)).unwrap().clone();
    let line = last(bigint.catch_up().lines());
    let row = r#"["18446744073709551615"],"data":{"id":"18446744073709551615","i":1,"b":"4","n":null,"w":"3","d":0.00,"l":2.0}"#;
    assert!(line.ends_with(&format!(r#"{row},"old":{{"b":"-2","d":1.50}}}}"#)), "{line}");
    let line = last(decimal.catch_up().lines());
    assert!(line.ends_with(r#""b":4,"n":null,"w":3,"d":"0.00","l":"2.0"},"old":{"b":-2,"d":"1.50"}}"#), "{line}");
}

#[test]
fn a_marker_follows_each_transaction_with_what_was_sent_of_it() {
    SERVER.script(
        "CREATE DATABASE counted; USE counted; CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a;
        CREATE TABLE hidden LIKE a;",
    );
    let filter = "exclude: *.*, include: probe.*, include: counted./^.$/";
    let rowtide = instance("counted").with("filter", filter).with("key_changes", "split");
    let mut rowtide = rowtide.with("transaction_topic", "commits").started();
    SERVER.script(
        "USE counted; INSERT INTO hidden VALUES (1);
        BEGIN; INSERT INTO b VALUES (1), (2); INSERT INTO a VALUES (1); INSERT INTO hidden VALUES (2);
        UPDATE b SET id = 3 WHERE id = 1; COMMIT; TRUNCATE a;",
    );
    assert_eq!(lines_with(&mut rowtide, "counted").len(), 8);
    let lines = rowtide.lines().iter().filter(|line| line.contains("counted"));
    let messages = Vec::from_iter(lines.map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let count = |table, count| json!({"database": "counted", "table": table, "count": count});
    let (first, second) = messages.split_at(6);
    for (messages, tables) in [(first, json!([count("a", 1), count("b", 4)])), (second, json!([count("a", 1)]))] {
        let (marker, rows) = messages.split_last().unwrap();
        assert_eq!(
            (&marker["type"], &marker["count"], &marker["tables"]),
            (&json!("transaction"), &json!(rows.len()), &tables)
        );
        assert!(rows.iter().all(|row| row["transaction"] == marker["transaction"]));
        assert_eq!(rows.last().unwrap()["commit"], true);
    }
    assert_ne!(first[0]["transaction"], second[0]["transaction"]);
}
