//! Debezium's format where it meets exactly-once, dead letters, replays, loads and cascades.

use rowtide_testkit::{Kind, Record, Server};
use serde_json::{Value, json};

use super::{KAFKA, debezium, envelopes, in_kafka, records};
use crate::bootstrap::{Shop, while_writing};
use crate::replay::{complete, replaying, rotate};
use crate::verify::logged;

#[test]
fn no_row_is_lost_or_repeated() {
    let server = Server::start(Kind::MariaDb);
    server.sql("CREATE DATABASE shop");
    a_crash_repeats_nothing_and_a_replay_gives_the_same(&server);
    a_dropped_update_does_not_settle_a_cascade(&server);
    a_dropped_update_does_not_stand_for_a_loaded_row(&server);
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn a_crash_repeats_nothing_and_a_replay_gives_the_same(server: &Server) {
    let settings = "schemas.enable=false provide.transaction.metadata=true heartbeat.interval.ms=20";
    let dead = KAFKA.new_topic(1);
    let [(stream, prefix), (replay, replayed)] = [(); 2].map(|()| {
        let (instance, prefix) = in_kafka(server, &["items"], settings);
        let instance = instance.with("kafka_exactly_once", true).with("dead_letter_topic", &dead);
        (instance.with("kafka_position_topic", format!("{prefix}-position")), prefix)
    });
    let mut stream = stream.started();
    let fill = "INSERT INTO items SELECT seq, '' FROM seq_1_to_500";
    logged(server, "shop", &["CREATE TABLE items (id INT PRIMARY KEY, name LONGTEXT)", fill]);
    stream.catch_up();
    let large = "INSERT INTO items VALUES (600, REPEAT('x', 2e6)), (601, '')";
    logged(server, "shop", &["UPDATE items SET id = 501 WHERE id = 1", large]);
    stream.kill().start().catch_up().stop();
    complete(&mut replaying(replay.with("filter", "exclude: probe.*"), &[&rotate(server)]));

    let outline = |Record { partition, key, value, .. }| {
        let value = parse(&value);
        json!([partition, key, value["op"], value["after"], value["transaction"], value["source"]["pos"]])
    };
    let [streamed, replayed] = [&prefix, &replayed]
        .map(|prefix| Vec::from_iter(records(&format!("{prefix}.shop.items")).into_iter().map(outline)));
    // The moved row has a delete, a tombstone and a create.
    assert_eq!(streamed.len(), 504);
    assert_eq!(streamed, replayed);
    let letters = records(&dead).into_iter().map(|letter| parse(&letter.value)["data"].take());
    assert_eq!(letters.collect::<Value>(), json!([{"id": 600}, {"id": 600}]));
    let ends = records(&format!("{prefix}.transaction")).into_iter().map(|record| parse(&record.value));
    let ends = ends.filter(|end| end["data_collections"][0]["data_collection"] == "shop.items");
    assert_eq!(ends.map(|mut end| end["event_count"].take()).collect::<Value>(), json!([500, 2, 2]));
    assert!(!records(&format!("__debezium-heartbeat.{prefix}")).is_empty());
}

fn a_dropped_update_does_not_settle_a_cascade(server: &Server) {
    let mut instance = debezium(server, r"skip.messages.without.change=true column.exclude.list=.*\.hits").started();
    let statements = [
        "CREATE TABLE parents (id INT PRIMARY KEY)",
        "CREATE TABLE children (id INT PRIMARY KEY, parent INT, hits INT,
           FOREIGN KEY (parent) REFERENCES parents (id) ON UPDATE CASCADE)",
        "INSERT INTO parents VALUES (1)",
        "INSERT INTO children VALUES (1, 1, 0)",
        "BEGIN",
        "UPDATE parents SET id = 2",
        "UPDATE children SET hits = 1",
        "COMMIT",
    ];
    logged(server, "shop", &statements);
    instance.wait_until("the child's new parent", |instance| {
        envelopes(instance, "children").iter().any(|it| it["payload"]["after"] == json!({"id": 1, "parent": 2}))
    });
}

fn a_dropped_update_does_not_stand_for_a_loaded_row(server: &Server) {
    let shop = Shop::new(server, 20);
    let instance = shop.instance().with("format", "debezium").with("topic_prefix", "p");
    let instance = instance.with("debezium.skipped.operations", "u").with("bootstrap_max_rows_per_second", 50);
    let mut instance = instance.started();
    let write = |turn| format!("UPDATE $db.items SET name = {turn};DO SLEEP(0.002)");
    while_writing(&shop, write, || {
        shop.request("items", None);
        instance.wait_until("the load", |_| shop.is_served());
    });
    let loaded = envelopes(&mut instance, "items").into_iter().map(|it| it["payload"]["after"]["id"].as_u64().unwrap());
    let mut ids = Vec::from_iter(loaded);
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(1..=20));
}
