//! Canal's flat messages: against what Canal 1.1.7 wrote for `recorded/store.sql`, and where rowtide goes further.

use regex::Regex;
use rowtide_testkit::{Kind, Record, Rowtide, Server};
use serde_json::{Value, json};

use super::KAFKA;
use crate::messages::outbox;
use crate::replay::{complete, replaying, rotate};
use crate::rowtide;
use crate::verify::{expect, finds_and_repairs, logged, unlogged};

/// SELECT's spelling, and what Canal has made of it.
const CANALS_FAULTS: [(&str, &str); 4] = [
    (r#""latin":"café""#, "\"latin\":\"caf\u{fffd}\""),
    (r#""total":"0.00""#, r#""total":"0.0""#),
    (r#""total":"1.00""#, r#""total":"1.0""#),
    (r#""wide":"0.000000120000000000000000000000""#, r#""wide":"0.000000120000000000000000000""#),
];
const BY_KEY: &str = r".*\..*:$pk$";

fn canal(server: &Server) -> Rowtide<'_> {
    rowtide(server).with_state_dir().with("format", "canal")
}

/// An instance that spreads rows over the three partitions of `topic`.
fn by_key<'s>(server: &'s Server, topic: &str) -> Rowtide<'s> {
    canal(server).with_kafka(&KAFKA, &[topic]).with("canal.mq.partitionHash", BY_KEY).with("canal.mq.partitionsNum", 3)
}

/// The records of `topics`, in the order of their partitions.
fn records(topics: &[&str]) -> Vec<Record> {
    let mut records = KAFKA.reader(topics).read_to_end().to_vec();
    records.sort_by(|one, other| (&one.topic, one.partition).cmp(&(&other.topic, other.partition)));
    records
}

/// The partition and the message of each record about the database `shop`.
fn messages(topic: &str) -> Vec<(i32, Value)> {
    let parse = |record: Record| (record.partition, serde_json::from_str::<Value>(&record.value).unwrap());
    records(&[topic]).into_iter().map(parse).filter(|(_, message)| message["database"] == "shop").collect()
}

#[track_caller]
fn assert_as_recorded(lines: impl Iterator<Item = String>, recording: &str) {
    let varying = Regex::new(r#""id":\d+,("isDdl".*)"ts":\d{13},"#).unwrap();
    let as_canal = |line: String| {
        let line = varying.replace(&line, r#""id":BATCH,$1"ts":NOW,"#).into_owned();
        CANALS_FAULTS.iter().fold(line, |line, (right, canals)| line.replace(right, canals))
    };
    let is_recorded = |line: &String| line.contains(r#""database":"store""#) && !line.contains(r#""table":"quirks""#);
    let lines = Vec::from_iter(lines.filter(is_recorded).map(as_canal));
    for (written, recorded) in lines.iter().zip(recording.lines()) {
        assert!(written == recorded, "\n written: {written}\nrecorded: {recorded}");
    }
    assert_eq!(lines.len(), recording.lines().count());
}

#[test]
fn the_bytes_are_canals_and_the_values_are_selects() {
    let server = Server::start(Kind::MySql84);
    let topics = ["flat", "store_orders", "small"];
    topics.iter().for_each(|topic| KAFKA.create_topic(topic, 3, &[]));
    let mut to_file = canal(&server).started();
    let mut routed = canal(&server).with_kafka(&KAFKA, &topics).with("canal.mq.partitionsNum", 3);
    routed.set("canal.mq.dynamicTopic", r"store\.orders,small:store\.(codes|notes)");
    routed.set("canal.mq.partitionHash", r"store.numbers:id^t,store\.order.*:$pk$,.*\..*").start();
    server.script(include_str!("../recorded/store.sql"));

    let in_flat = |line: &String| format!("flat\t0\t-\t-\t{line}");
    assert_as_recorded(to_file.catch_up().lines().iter().map(in_flat), include_str!("../recorded/canal_default.txt"));
    routed.catch_up().wait_until_logged("canal.truncate_partitions=all");
    let spell = |Record { topic, partition, value, .. }| format!("{topic}\t{partition}\t-\t-\t{value}");
    assert_as_recorded(records(&topics).into_iter().map(spell), include_str!("../recorded/canal_routed.txt"));

    let quirks = to_file.messages("store").pop().unwrap();
    let [row, types] = [&quirks["data"][0], &quirks["mysqlType"]];
    let values = ["padded", "latin", "zero_year", "bad_enum", "part_day", "minus_clock"].map(|name| &row[name]);
    assert_eq!(json!(values), json!(["a\0\0\0", "€\u{81}\u{9d}", "0000", "0", "2021-00-15", "-01:02:03.5"]));
    assert!(row["doc"].as_str().unwrap().contains(r#""dec": 1.50, "bytes": "base64:type15:AP8=""#), "{row}");
    assert_eq!((&types["quote_enum"], &quirks["sqlType"]["bu"]), (&json!("enum('a,b','it''s')"), &json!(3)));

    let mut replay = replaying(
        rowtide(&server).with("format", "canal").with("canal.instance.filter.black.regex", r"PROBE\..*"),
        &[&rotate(&server)],
    );
    assert_as_recorded(
        complete(&mut replay).lines().iter().map(in_flat),
        include_str!("../recorded/canal_default.txt"),
    );
}

#[test]
fn the_copy_is_right() {
    let server = Server::builder(Kind::MariaDb).flag("--binlog-row-event-max-size=4194304").start();
    for scenario in [
        verify_finds_and_repairs_with_exactly_once,
        a_key_of_any_type_is_repaired,
        a_moved_row_leaves_its_partition_and_a_truncate_can_reach_all,
        rows_are_split_to_fit_the_topic,
        a_load_is_masked_and_in_the_chosen_zone,
        a_cascade_is_never_silent,
        removed_rows_are_named_in_order_with_their_table,
        events_pass_between_rows,
    ] {
        server.drop_databases();
        server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name LONGTEXT)"]);
        scenario(&server, &KAFKA.new_topic(3));
    }
}

fn verify_finds_and_repairs_with_exactly_once(server: &Server, topic: &str) {
    let routed = KAFKA.new_topic(3);
    let mut daemon = by_key(server, topic).with("canal.mq.dynamicTopic", format!("{routed}:shop"));
    daemon.set("kafka_exactly_once", true).set("kafka_position_topic", format!("{topic}-position")).start();
    finds_and_repairs(server, &daemon);
    // One message changes a row twice.
    logged(
        server,
        "shop",
        &["INSERT INTO items VALUES (1, 'z'), (1, 'a'), (1, 'm') ON DUPLICATE KEY UPDATE name = VALUE(name)"],
    );
    expect(&daemon, "shop", &[], 0, [300, 0, 0, 0]);
    assert!(messages(topic).is_empty() && !messages(&routed).is_empty());
}

fn a_key_of_any_type_is_repaired(server: &Server, topic: &str) {
    let columns = "b VARBINARY(4), e ENUM('x', 'y'), t TIMESTAMP, n INT, PRIMARY KEY (b, e, t)";
    logged(server, "shop", &["DROP TABLE items", &format!("CREATE TABLE odd ({columns})")]);
    let daemon = by_key(server, topic).with("canal.timezone", "+08:00").started();
    logged(server, "shop", &["INSERT INTO odd VALUES (x'00ff', 'y', '2025-01-01', 1), ('abcd', 'x', '2025-06-01', 2)"]);
    unlogged(server, "shop", &["UPDATE odd SET n = 7 WHERE n = 1", "DELETE FROM odd WHERE n = 2"]);
    expect(&daemon, "shop", &["--repair"], 1, [0, 1, 0, 1]);
    expect(&daemon, "shop", &[], 0, [1, 0, 0, 0]);
}

fn a_moved_row_leaves_its_partition_and_a_truncate_can_reach_all(server: &Server, topic: &str) {
    let mut daemon = by_key(server, topic).with("canal.mq.database.hash", false);
    daemon.set("canal.truncate_partitions", "all").start();
    // The hashes of "1", "4" and "5" are 49, 52 and 53.
    let moves = ["INSERT INTO items VALUES (1, 'a')", "UPDATE items SET id = 4", "UPDATE items SET id = 5"];
    logged(server, "shop", &[&moves[..], &["TRUNCATE items"]].concat());
    daemon.catch_up();
    let outline =
        |(partition, it): (i32, Value)| json!([partition, it["type"], it["data"][0]["id"], it["share"]["index"]]);
    let expected = json!([
        [0, "TRUNCATE", null, 0],
        [1, "INSERT", "1", null],
        [1, "UPDATE", "4", null],
        [1, "DELETE", "4", null],
        [1, "TRUNCATE", null, 1],
        [2, "INSERT", "5", null],
        [2, "TRUNCATE", null, 2],
    ]);
    assert_eq!(messages(topic).into_iter().map(outline).collect::<Value>(), expected);
}

fn rows_are_split_to_fit_the_topic(server: &Server, topic: &str) {
    KAFKA.alter_topic(topic, "max.message.bytes", "20000");
    let dead = KAFKA.new_topic(1);
    let mut daemon = canal(server).with_kafka(&KAFKA, &[topic]).with("dead_letter_topic", &dead).started();
    logged(
        server,
        "shop",
        &["INSERT INTO items SELECT seq, REPEAT('x', IF(seq = 500, 30000, 100)) FROM seq_1_to_1000"],
    );
    daemon.catch_up();
    let sent = messages(topic);
    let rows = sent.iter().flat_map(|(_, message)| message["data"].as_array().unwrap());
    let ids = Vec::from_iter(rows.map(|row| row["id"].as_str().unwrap().parse::<u32>().unwrap()));
    assert_eq!(ids, Vec::from_iter((1..=1000).filter(|id| *id != 500)));
    assert!((7..12).contains(&sent.len()), "{} messages", sent.len());
    assert_eq!(json!(Vec::from_iter(messages(&dead).iter().map(|(_, it)| &it["data"]))), json!([[{"id": "500"}]]));
    assert_eq!(expect(&daemon, "shop", &[], 1, [999, 0, 1, 0])["dead_letters"], 1);
}

fn a_load_is_masked_and_in_the_chosen_zone(server: &Server, _: &str) {
    let columns = "id INT PRIMARY KEY, card BIGINT, illness ENUM('secret'), phone TEXT, seen TIMESTAMP(1)";
    let row = "1, 4111111111111111, 'secret', 'secret', FROM_UNIXTIME(1750000000.5)";
    logged(
        server,
        "shop",
        &[&format!("CREATE TABLE people ({columns})"), &format!("INSERT INTO people VALUES ({row})")],
    );
    let mut daemon = canal(server).with("mask", "people.card=last(4), people.illness=null, people.phone=drop");
    daemon.set("canal.timezone", "+08:00").set("bootstrap_on_start", true).start();
    daemon.wait_until("the load", |daemon| !daemon.messages("shop").is_empty());
    logged(server, "shop", &["UPDATE people SET card = card + 10000, phone = 'secret too', seen = seen"]);
    let messages = daemon.catch_up().messages("shop");
    let data = json!([{"id": "1", "card": "1111", "illness": null, "seen": "2025-06-15 23:06:40.5"}]);
    let outline = |it: &Value| json!([it["type"], it["data"], it["old"], it["sqlType"]["card"]]);
    let expected = json!([["INSERT", data, null, 2005], ["UPDATE", data, [{}], 2005]]);
    assert_eq!(messages.iter().map(outline).collect::<Value>(), expected);
    assert!(!daemon.lines().concat().contains("secret"));
}

fn a_cascade_is_never_silent(server: &Server, topic: &str) {
    let child =
        "CREATE TABLE parts (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES items (id) ON DELETE CASCADE)";
    logged(server, "shop", &[child]);
    let mut daemon = by_key(server, topic).with("cascades", "messages").started();
    logged(
        server,
        "shop",
        &["INSERT INTO items VALUES (7, '')", "INSERT INTO parts VALUES (1, 7)", "DELETE FROM items"],
    );
    daemon.catch_up();
    let copies = messages(topic).into_iter().filter(|(_, message)| message["type"] == "CASCADE_DELETE");
    let expected = json!([0, 1, 2].map(|partition| json!([partition, "parts", [{"item": "7"}]])));
    assert_eq!(copies.map(|(partition, it)| json!([partition, it["table"], it["data"]])).collect::<Value>(), expected);
    expect(&daemon, "shop", &[], 0, [0, 0, 0, 0]);
}

fn removed_rows_are_named_in_order_with_their_table(server: &Server, topic: &str) {
    let by_time = "CREATE TABLE logs (at TIMESTAMP PRIMARY KEY) PARTITION BY RANGE (UNIX_TIMESTAMP(at))
        (PARTITION a VALUES LESS THAN (1750000000), PARTITION b VALUES LESS THAN MAXVALUE)";
    logged(server, "shop", &[by_time, "ALTER TABLE items PARTITION BY HASH (id) PARTITIONS 2"]);
    let daemon = by_key(server, topic).with("canal.mq.partitionHash", r".*\..*");
    let mut daemon = daemon.with("canal.timezone", "+08:00").started();
    let logs = "INSERT INTO logs VALUES (FROM_UNIXTIME(1749999999)), (FROM_UNIXTIME(1750000000))";
    let items = "INSERT INTO items VALUES (1, ''), (2, '')";
    logged(server, "shop", &[logs, "ALTER TABLE logs DROP PARTITION a", items]);
    expect(&daemon, "shop", &[], 0, [3, 0, 0, 0]);
    logged(server, "shop", &["ALTER TABLE items TRUNCATE PARTITION p0"]);
    daemon.wait_until("the load", |it| it.messages("shop").iter().any(|message| message["id"] == 0));
    expect(&daemon, "shop", &[], 0, [2, 0, 0, 0]);

    let outline = |table: &str| {
        let own = messages(topic).into_iter().filter(|(_, it)| it["table"] == table);
        own.map(|(partition, it)| json!([partition, it["type"], it["bounds"]["ranges"]])).collect::<Value>()
    };
    assert_eq!(outline("logs"), json!([[2, "INSERT", null], [2, "ALTER", [{"below": "2025-06-15 23:06:40"}]]]));
    let reloaded = json!([[0, "INSERT", null], [0, "ALTER", null], [0, "TRUNCATE", null], [0, "INSERT", null]]);
    assert_eq!(outline("items"), reloaded);
    assert!(!daemon.log().contains("canal.truncate_partitions"));
}

fn events_pass_between_rows(server: &Server, topic: &str) {
    outbox::create(server, "TEXT");
    let events = KAFKA.new_topic(1);
    let mut daemon = by_key(server, topic).with("outbox_table", "shop.outbox").with("outbox_topic", &events).started();
    let event = "INSERT INTO outbox VALUES ('e1', 'Order', '42', 'placed', 'text')";
    let [first, second] = ["INSERT INTO items VALUES (1, '')", "INSERT INTO items VALUES (2, '')"];
    logged(server, "shop", &["BEGIN", first, event, "DELETE FROM outbox", second, "COMMIT", "TRUNCATE outbox"]);
    daemon.catch_up();
    assert_eq!(Vec::from_iter(records(&[&events]).into_iter().map(|it| it.key + " " + &it.value)), ["42 text"]);
    assert!(messages(topic).iter().all(|(_, message)| message["data"].is_null() || message["table"] == "items"));
    expect(&daemon, "shop", &[], 0, [2, 0, 0, 0]);
}
