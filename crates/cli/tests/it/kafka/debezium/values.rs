//! Where Debezium is wrong, or has no answer.

use rowtide_testkit::{Kind, Server};
use serde_json::{Value, json};

use super::{debezium, envelopes};
use crate::monitoring::Http;
use crate::verify::{expect, logged, unlogged};

/// The schema of the field `name` in the row of `message`, with its value there.
fn field(message: &Value, name: &str) -> (Value, Value) {
    let fields = message["schema"]["fields"][1]["fields"].as_array().unwrap();
    (fields.iter().find(|field| field["field"] == name).unwrap().clone(), message["payload"]["after"][name].clone())
}

#[test]
fn no_value_is_misstated_and_no_change_is_silent() {
    let server = Server::builder(Kind::MySql84).gtids().start();
    server.sql("CREATE DATABASE shop");
    a_field_that_cannot_hold_a_value_gives_way(&server);
    derived_deletes_fit_the_schema_and_truncations_are_counted(&server);
    a_partial_row_is_a_stop(&server);
    masks_follow_renames_and_loads_are_read(&server);
    a_repair_names_keys_of_every_type(&server);
}

fn a_field_that_cannot_hold_a_value_gives_way(server: &Server) {
    let mut with_schemas = debezium(server, "time.precision.mode=connect").started();
    let mut without = debezium(server, "time.precision.mode=connect schemas.enable=false release=2.5").started();
    let columns =
        "id INT PRIMARY KEY, big BIGINT UNSIGNED, maybe INT DEFAULT 5, flag BOOL, day DATE NOT NULL, span TIME";
    let rows = "(1, 18446744073709551615, NULL, 2, '0000-00-00', '-25:00:00'), (2, 1, 5, 1, '1970-01-02', '00:00:01')";
    logged(server, "shop", &[&format!("CREATE TABLE odd ({columns})"), &format!("INSERT INTO odd VALUES {rows}")]);

    let messages = envelopes(&mut with_schemas, "odd");
    let outline = |message: &Value| {
        let outline =
            |(schema, value): (Value, Value)| json!([schema["type"], schema["optional"], schema["default"], value]);
        json!(["big", "maybe", "flag", "day", "span"].map(|name| outline(field(message, name))))
    };
    let widened = json!([
        ["bytes", true, null, u64::MAX],
        ["int32", true, null, null],
        ["int8", true, null, 2],
        ["int32", true, null, null],
        ["int64", true, null, -90_000_000_000_i64]
    ]);
    let declared = json!([
        ["int64", true, null, 1],
        ["int32", true, 5, 5],
        ["boolean", true, null, true],
        ["int32", false, null, 1],
        ["int32", true, null, 1000]
    ]);
    assert_eq!(Vec::from_iter(messages.iter().map(outline)), [widened, declared]);
    assert!(with_schemas.log().contains(r#""day" of "shop.odd" holds a zero date"#));
    let source = &messages[1]["payload"]["source"];
    assert!(source["row"] == 1 && source["gtid"].as_str().unwrap().starts_with(&server.value("SELECT @@server_uuid")));
    assert!(
        (0..60_000).contains(&(messages[1]["payload"]["ts_ms"].as_i64().unwrap() - source["ts_ms"].as_i64().unwrap()))
    );

    let plain = without.catch_up().lines().concat();
    assert!(plain.contains(r#"{"id":1,"big":18446744073709551615,"maybe":null,"flag":2,"day":null,"span":-90000000}"#));
    assert!(plain.contains(r#""version":"2.5.0.Final""#) && !plain.contains("ts_us"));
}

fn derived_deletes_fit_the_schema_and_truncations_are_counted(server: &Server) {
    let http = Http::new();
    let mut derived = http.serve(debezium(server, "heartbeat.interval.ms=50")).started();
    let mut told = debezium(server, "").with("cascades", "messages").started();
    let child = "id INT PRIMARY KEY, parent INT, price DECIMAL(5,2) NOT NULL, at TIMESTAMP NOT NULL, note TEXT, \
                 FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE";
    let changes =
        ["INSERT INTO parents VALUES (7)", "INSERT INTO children VALUES (1, 7, 2, NOW(), 'a')", "DELETE FROM parents"];
    logged(server, "shop", &["CREATE TABLE parents (id INT PRIMARY KEY)", &format!("CREATE TABLE children ({child})")]);
    logged(server, "shop", &[&changes[..], &["TRUNCATE children"]].concat());

    let [insert, delete] = &envelopes(&mut derived, "children")[..] else { panic!("not two messages") };
    assert_eq!(insert["schema"], delete["schema"]);
    let filled = json!({"id": 1, "parent": 7, "price": "AA==", "at": "1970-01-01T00:00:00Z", "note": null});
    assert_eq!(delete["payload"]["before"], filled);
    assert_eq!(http.figure("rowtide_bulk_changes_total"), 1.0);
    derived.wait_until("two heartbeats", |it| {
        it.lines().iter().filter(|line| line.contains("common.Heartbeat")).count() > 1
    });
    let bulk = told.catch_up().lines().iter().find(|line| line.contains("cascade-delete")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(bulk).unwrap()["payload"]["rows"], r#"{"parent":7}"#);
}

fn a_partial_row_is_a_stop(server: &Server) {
    let mut instance = debezium(server, "").started();
    logged(
        server,
        "shop",
        &["CREATE TABLE wide (id INT PRIMARY KEY, n INT, note TEXT)", "INSERT INTO wide VALUES (1, 1, 'a')"],
    );
    logged(server, "shop", &["SET binlog_row_image = NOBLOB", "UPDATE wide SET n = 2"]);
    instance.assert_fails_naming(&[r#"column "note" of "shop.wide""#, "binlog_row_image=FULL"]);
    instance.set("debezium.unavailable.value.placeholder", "unknown").start();
    assert_eq!(
        envelopes(&mut instance, "wide").last().unwrap()["payload"]["after"],
        json!({"id": 1, "n": 2, "note": "unknown"})
    );
}

fn masks_follow_renames_and_loads_are_read(server: &Server) {
    let table = "CREATE TABLE people (id INT PRIMARY KEY, email VARCHAR(8) DEFAULT 'secret', pin INT, card TEXT)";
    logged(server, "shop", &[table, "INSERT INTO people VALUES (1, 'secret', 987654321, 'secret')"]);
    let settings = r"table.include.list=shop\.(people|folk),probe\..* snapshot.mode=initial column.exclude.list=.*\.card
        column.mask.with.2.chars=SHOP.people.pin column.mask.hash.SHA-1.with.salt.pepper=shop.people.email";
    let mut instance = debezium(server, settings).started();
    instance.wait_until("the load", |instance| !envelopes(instance, "people").is_empty());
    let rename = "ALTER TABLE people RENAME folk, CHANGE email mail VARCHAR(8) DEFAULT 'secret'";
    logged(server, "shop", &[rename, "UPDATE folk SET id = id, card = 'secret too'", "INSERT INTO parents VALUES (8)"]);

    let loaded = envelopes(&mut instance, "people").remove(0)["payload"].take();
    assert_eq!(
        (&loaded["op"], &loaded["source"]["snapshot"], &loaded["after"]["pin"]),
        (&json!("r"), &json!("incremental"), &json!("**"))
    );
    assert_eq!(
        envelopes(&mut instance, "folk")[0]["payload"]["after"],
        json!({"id": 1, "mail": loaded["after"]["email"], "pin": "**"})
    );
    let all = instance.lines().concat() + &instance.log();
    assert!(["secret", "987654321", "pepper", "parents"].iter().all(|hidden| !all.contains(hidden)), "{all}");
}

fn a_repair_names_keys_of_every_type(server: &Server) {
    server.sql("CREATE DATABASE keyed");
    let instance = debezium(server, "binary.handling.mode=hex").started();
    let columns = "a DECIMAL(40,3), b DATE, c DATETIME(3), d TIMESTAMP(6), e TIME, f VARBINARY(4), g BIT(9), h BOOL";
    let row = |a: &str| {
        format!(
            "({a}, '1969-12-31', '1969-12-31 23:59:59.5', '2025-01-02 03:04:05.06', '-01:02:03', x'00ff', 257, 1, 0)"
        )
    };
    let table = format!("CREATE TABLE t ({columns}, n INT, PRIMARY KEY (a, b, c, d, e, f, g, h))");
    logged(
        server,
        "keyed",
        &[&table, &format!("INSERT INTO t VALUES {}, {}, {}", row("-1.28"), row("0.005"), row("1e36"))],
    );
    expect(&instance, "keyed", &[], 0, [3, 0, 0, 0]);
    unlogged(server, "keyed", &["UPDATE t SET n = 1 WHERE a > 1", "UPDATE t SET a = 9 WHERE a < 0"]);
    expect(&instance, "keyed", &["--repair"], 1, [1, 1, 1, 1]);
    expect(&instance, "keyed", &[], 0, [3, 0, 0, 0]);
}
