//! Debezium's format, in topics and in files.

mod avro;
mod cases;
mod features;
mod recorded;
mod transforms;
mod values;

use rowtide_testkit::{Record, Rowtide, Server};
use serde_json::Value;

use super::KAFKA;
use crate::rowtide;

/// An instance that writes to a file, with `settings` as `NAME=VALUE` between spaces.
fn debezium<'s>(server: &'s Server, settings: &str) -> Rowtide<'s> {
    let mut instance = rowtide(server).with_state_dir().with("format", "debezium").with("topic_prefix", "shop");
    for (name, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        instance.set(&format!("debezium.{name}"), value);
    }
    instance
}

/// The same for Kafka, with a prefix of its own, which is returned too. Each of the `tables` of `shop` has two partitions.
fn in_kafka<'s>(server: &'s Server, tables: &[&str], settings: &str) -> (Rowtide<'s>, String) {
    let prefix = KAFKA.new_topic(1);
    let marks = format!("{prefix}.probe.marks");
    KAFKA.create_topic(&marks, 1, &[]);
    tables.iter().for_each(|table| KAFKA.create_topic(&format!("{prefix}.shop.{table}"), 2, &[]));
    let mut instance = debezium(server, settings).with_kafka(&KAFKA, &[&marks]).with("topic_prefix", &prefix);
    instance.unset("kafka_topic");
    (instance, prefix)
}

/// The records of `topic`, in the order of their partitions.
fn records(topic: &str) -> Vec<Record> {
    let mut records = KAFKA.reader(&[topic]).read_to_end().to_vec();
    records.sort_by_key(|record| record.partition);
    records
}

fn header<'a>(record: &'a Record, name: &str) -> Option<&'a str> {
    record.headers.iter().find(|(own, _)| own == name).map(|(_, value)| &**value)
}

/// The messages with schemas about the rows of `shop.TABLE` that have been delivered to a file.
fn envelopes(instance: &mut Rowtide<'_>, table: &str) -> Vec<Value> {
    let all = instance.catch_up().lines().iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|it| it["payload"]["source"]["table"] == table && it["payload"]["op"].is_string()).collect()
}
