//! Topics, keys and partitions.

use std::collections::BTreeSet;

use rowtide_testkit::{Kafka, Kind, Server};

use super::{KAFKA, by_key};
use crate::messages::assert_matches_recording;
use crate::{create_items, rowtide};

/// Each recording has what Maxwell 1.45.0 sent to 12 partitions: the partition, the key and the message.
#[test]
fn keys_and_partitions_are_maxwells() {
    const BY: &str = "producer_partition_by";
    let by_column = [
        (BY, "column"),
        ("producer_partition_columns", "customer_name,total"),
        ("producer_partition_by_fallback", "table"),
    ];
    let recordings: [(&str, &[(&str, &str)]); 5] = [
        (include_str!("../recorded/kafka_default.txt"), &[]),
        (
            include_str!("../recorded/kafka_by_key.txt"),
            &[(BY, "primary_key"), ("key_changes", "update"), ("kafka_key_format", "array")],
        ),
        (
            include_str!("../recorded/kafka_by_key_murmur3.txt"),
            &[(BY, "primary_key"), ("key_changes", "update"), ("kafka_partition_hash", "murmur3")],
        ),
        (include_str!("../recorded/kafka_by_table.txt"), &[(BY, "table"), ("output_ddl", "true")]),
        (include_str!("../recorded/kafka_by_column.txt"), &by_column),
    ];
    let server = Server::start(Kind::MySql84);
    let instances = recordings.map(|(recording, options)| {
        let topic = KAFKA.new_topic(12);
        let rowtide = rowtide(&server).with_state_dir().with_kafka(&KAFKA, &[&topic]);
        (options.iter().fold(rowtide, |rowtide, (name, value)| rowtide.with(name, value)).started(), topic, recording)
    });
    server.script(include_str!("../recorded/shop.sql"));

    for (mut rowtide, topic, recording) in instances {
        rowtide.catch_up().stop();
        let mut records = KAFKA.reader(&[&topic]).read_to_end().to_vec();
        records.sort_by_key(|record| record.partition);
        let lines = records.iter().map(|record| format!("{} {} {}", record.partition, record.key, record.value));
        assert_matches_recording(lines, recording);
    }
}

#[test]
fn topics_follow_the_template_and_are_created_where_the_broker_allows() {
    let kafka = Kafka::builder().setting("auto.create.topics.enable", true).start();
    kafka.create_topic("c.probe.marks.insert", 1, &[]);
    let server = Server::start(Kind::MariaDb);
    let mut rowtide = rowtide(&server)
        .with_kafka(&kafka, &["c.probe.marks.insert"])
        .with("kafka_topic", "c.%{database}.%{table}.%{type}")
        .with("ddl_kafka_topic", "c.ddl")
        .with("output_ddl", true)
        .started();
    server.sql_all([
        "CREATE DATABASE shop",
        "CREATE TABLE shop.`a$b` (id INT)",
        "INSERT INTO shop.`a$b` VALUES (1), (2), (3)",
        "DELETE FROM shop.`a$b` WHERE id = 1",
    ]);
    rowtide.catch_up().stop();

    let types = |topic| -> Vec<_> {
        let parse = |value: &str| serde_json::from_str::<serde_json::Value>(value).unwrap()["type"].take();
        kafka.reader(&[topic]).read_to_end().iter().map(|record| parse(&record.value)).collect()
    };
    assert_eq!(types("c.shop.a_b.insert"), ["insert"; 3]);
    assert_eq!(types("c.shop.a_b.delete"), ["delete"]);
    assert_eq!(types("c.ddl"), ["database-create", "table-create"]);
}

#[test]
fn a_topic_that_gains_partitions_is_noticed() {
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(1));
    create_items(&server);
    let mut rowtide = by_key(&server, &KAFKA, &topic).with("kafka.metadata.max.age.ms", 100).started();

    KAFKA.grow_topic(&topic, 4);
    rowtide.wait_until("the new partitions to be noticed", |rowtide| {
        server.set_mark();
        rowtide.log().contains("has grown from 1 to 4 partitions")
    });
    server.sql("INSERT INTO shop.items (id) VALUES (4), (5), (6), (7)");
    let mut reader = KAFKA.reader(&[&topic]);
    rowtide.wait_until("a row in each partition", |_| {
        let rows = reader.read().iter().filter(|record| record.key.contains("items"));
        rows.map(|record| record.partition).collect::<BTreeSet<_>>().len() == 4
    });
}
