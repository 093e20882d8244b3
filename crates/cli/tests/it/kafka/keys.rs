//! What a topic that keeps the last message under each key is left with.

use std::collections::BTreeMap;

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::{Value, json};

use super::{KAFKA, by_key};
use crate::rowtide;

/// The last value under each key of `shop` in each partition, as compaction leaves them. A tombstone leaves none.
fn compacted(topic: &str) -> Vec<String> {
    let mut reader = KAFKA.reader(&[topic]);
    let records = reader.read_to_end().iter().filter(|record| record.key.contains(r#""shop""#));
    let last = BTreeMap::from_iter(records.map(|record| ((&record.key, record.partition), &record.value)));
    let messages = last.values().filter_map(|value| serde_json::from_str::<Value>(value).ok());
    messages.map(|message| format!("{} {}", message["type"], message["data"]["id"]).replace('"', "")).collect()
}

#[test]
fn a_row_that_moves_leaves_nothing_behind_and_markers_are_committed_with_the_rows() {
    let server = Server::start(Kind::MariaDb);
    let [plain, spread, by_column, exact, seats, markers] = [3, 3, 3, 3, 3, 3].map(|count| KAFKA.new_topic(count));
    let compact = format!("{plain}-compact");
    KAFKA.create_topic(&compact, 3, &[("cleanup.policy", "compact")]);
    let to = |topic: &str| rowtide(&server).with_kafka(&KAFKA, &[topic]);
    let instances = [
        to(&plain),
        to(&compact),
        by_key(&server, &KAFKA, &spread),
        to(&by_column)
            .with("kafka_tombstones", true)
            .with("output_version", true)
            .with("producer_partition_by", "column")
            .with("producer_partition_columns", "room")
            .with("producer_partition_by_fallback", "table"),
        by_key(&server, &KAFKA, &exact)
            .with("kafka_exactly_once", true)
            .with("kafka_tombstones", true)
            .with("source_name", &seats)
            .with("topic_by_table", "shop.seats=%{source}")
            .with("transaction_topic", &markers),
    ];
    let instances = instances.map(|instance| instance.with_state_dir().started());
    server.script(
        "CREATE DATABASE shop; USE shop; CREATE TABLE seats (id INT PRIMARY KEY, room INT);
        INSERT INTO seats VALUES (1, 1), (2, 1); UPDATE seats SET id = id + 1 ORDER BY id DESC;
        UPDATE seats SET room = 2 WHERE id = 3;",
    );
    for mut instance in instances {
        instance.catch_up().stop();
    }
    assert_eq!(compacted(&plain), ["insert 1", "update 2", "update 3"]);
    assert_eq!(compacted(&compact), ["delete 1", "insert 2", "update 3"]);
    assert_eq!(compacted(&spread), ["delete 1", "insert 2", "update 3"]);
    assert_eq!(compacted(&by_column), ["insert 2", "insert 3"]);
    assert_eq!(compacted(&seats), ["insert 2", "update 3"]);

    // Row 3 has one key in two partitions, and only the version tells that its tombstone is the older.
    let mut reader = KAFKA.reader(&[&by_column]);
    let mut records = Vec::from_iter(reader.read_to_end());
    records.sort_by_key(|record| record.partition);
    let versions = records.windows(2).filter(|pair| pair[1].is_tombstone).map(|pair| {
        let delete: Value = serde_json::from_str(&pair[0].value).unwrap();
        pair[1].headers == [("__rowtide.version".to_owned(), delete["version"].as_str().unwrap().to_owned())]
    });
    assert_eq!(Vec::from_iter(versions), [true; 3]);

    let mut reader = KAFKA.reader(&[&markers]);
    let of_shop = reader.read_to_end().iter().filter(|record| record.value.contains("shop"));
    let counts = of_shop.map(|record| serde_json::from_str::<Value>(&record.value).unwrap()["count"].take());
    assert_eq!(Vec::from_iter(counts), [2, 4, 1]);
}

#[test]
fn compaction_keeps_all_keyless_rows_and_no_marker_and_a_new_primary_key_loads_the_table() {
    let server = Server::start(Kind::MariaDb);
    server.script("CREATE DATABASE shop; USE shop; CREATE TABLE seats (id INT PRIMARY KEY, room INT NOT NULL)");
    let plain = KAFKA.new_topic(1);
    let [compact, markers] = ["compact", "markers"].map(|name| format!("{plain}-{name}"));
    KAFKA.create_topic(&compact, 1, &[("cleanup.policy", "compact")]);
    let to = |topic: &str| rowtide(&server).with_state_dir().with_kafka(&KAFKA, &[topic]);
    let mut ordinary = to(&plain).started();
    let compacting = to(&compact).with("kafka_key_format", "array").with("transaction_topic", &markers);
    let mut compacting = compacting.with("kafka_topic_config", "cleanup.policy=compact").started();
    server.script(
        "USE shop; CREATE TABLE visits (id INT); INSERT INTO visits VALUES (7), (8); INSERT INTO seats VALUES (1, 1);
        ALTER TABLE seats CHANGE id ID INT; ALTER TABLE seats CHANGE ID id INT;
        ALTER TABLE seats DROP PRIMARY KEY, ADD PRIMARY KEY (id, room);",
    );
    compacting.wait_until("the load", |it| it.lines().iter().any(|line| line.contains("bootstrap-complete")));
    let types = |rowtide: &mut Rowtide<'_>| {
        Value::from_iter(rowtide.catch_up().messages("shop").iter().skip(2).map(|message| message["type"].clone()))
    };
    assert_eq!(types(&mut ordinary), json!(["insert"]));
    assert_eq!(
        types(&mut compacting),
        json!(["insert", "truncate", "bootstrap-start", "bootstrap-insert", "bootstrap-complete"])
    );
    let kept = compacted(&compact);
    assert!(["insert 7", "insert 8"].iter().all(|row| kept.iter().any(|it| it == row)), "{kept:?}");
    assert_eq!(KAFKA.topic_setting(&markers, "cleanup.policy").unwrap(), "delete");
}
