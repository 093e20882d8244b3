//! The bytes, against what Debezium 3.7.1 wrote for `recorded/store.sql`.
//!
//! A recorded line is the topic, partition, key, headers and value, between tabs. SAME is the topic's previous schema.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use rowtide_testkit::{Kind, Record, Server};

use super::{KAFKA, debezium, records};

const KEYED: [&str; 8] = ["Order_Lines", "codes", "numbers", "orders", "presets", "shapes", "texts", "times"];
const UNWRAP: &str = "schemas.enable=false transforms=u transforms.u.type=io.debezium.transforms.ExtractNewRecordState \
    transforms.u.delete.tombstone.handling.mode=rewrite transforms.u.add.fields=op,table,source.ts_ms";
const EXTRAS: &str = "skipped.operations=none provide.transaction.metadata=true decimal.handling.mode=double \
    bigint.unsigned.handling.mode=precise binary.handling.mode=hex field.name.adjustment.mode=avro \
    column.exclude.list=store.orders.region column.mask.with.3.chars=store.orders.customer \
    column.truncate.to.2.chars=store.texts.mt column.mask.hash.v2.SHA-256.with.salt.pepper=store.codes.label";

/// `text` without what differs from run to run.
fn settled(text: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let clocks = r#""ts_ms":(NOW|\d+),("ts_us":(NOW|\d+),"ts_ns":(NOW|\d+)\}|"databaseName")"#;
        Regex::new(&format!(r#"{clocks}|"file":"[^"]*","pos":[^,]*|file=[^"]*|"thread":(THREAD|\d+)|runId=[\w-]+"#))
            .unwrap()
    });
    VARYING.replace_all(text, "…").into_owned()
}

/// The values in `recording`, with their schemas spelled out.
fn values_in(recording: &str) -> Vec<String> {
    let mut schemas = HashMap::new();
    let mut values = Vec::new();
    for cells in recording.lines().map(|line| Vec::from_iter(line.split('\t'))).filter(|cells| cells[4] != "-") {
        values.push(settled(&match cells[4].split_once(r#","payload":"#) {
            Some((r#"{"schema":SAME"#, payload)) => format!(r#"{},"payload":{payload}"#, schemas[cells[0]]),
            split => {
                schemas.extend(split.map(|(schema, _)| (cells[0], schema)));
                cells[4].to_owned()
            }
        }));
    }
    values
}

fn spelled(record: &Record) -> String {
    let headers = Vec::from_iter(record.headers.iter().map(|(name, value)| format!("{name}={value}"))).join(" ");
    let [key, value] = [&record.key, &record.value].map(|text| if text.is_empty() { "-" } else { text });
    settled(&format!("{}\t{}\t{key}\t{headers}\t{value}", record.topic, record.partition))
}

#[test]
fn the_bytes_are_debeziums() {
    let server = Server::start(Kind::MySql84);
    let topics = KEYED.map(|table| format!("shop.store.{table}"));
    topics.iter().for_each(|topic| KAFKA.create_topic(topic, 3, &[]));
    ["shop.probe.marks", "shop.store.notes"].iter().for_each(|topic| KAFKA.create_topic(topic, 1, &[]));
    let mut to_kafka = debezium(&server, "schemas.enable=false").with_kafka(&KAFKA, &["shop.probe.marks"]);
    to_kafka.unset("kafka_topic").start();
    let recordings = [
        (
            "",
            concat!(
                include_str!("../../recorded/debezium_schemas.txt"),
                include_str!("../../recorded/debezium_ddl.txt")
            ),
        ),
        (
            "decimal.handling.mode=string time.precision.mode=connect",
            include_str!("../../recorded/debezium_strings.txt"),
        ),
        (UNWRAP, include_str!("../../recorded/debezium_unwrap.txt")),
        (EXTRAS, include_str!("../../recorded/debezium_extras.txt")),
    ];
    let to_files = recordings.map(|(settings, recording)| (debezium(&server, settings).started(), recording));
    server.script(include_str!("../../recorded/store.sql"));

    for (mut instance, recording) in to_files {
        let mut written = Vec::from_iter(instance.catch_up().lines().iter().map(|line| settled(line)));
        for recorded in values_in(recording) {
            let shared =
                |line: &&String| line.bytes().zip(recorded.bytes()).take_while(|(one, other)| one == other).count();
            let nearest = written.iter().max_by_key(shared).unwrap().clone();
            assert!(nearest == recorded, "\n written: {nearest}\nrecorded: {recorded}");
            written.remove(written.iter().position(|line| *line == nearest).unwrap());
        }
    }
    to_kafka.catch_up().stop();
    let mut topics = [&topics[..], &["shop.store.notes".to_owned()]].concat();
    topics.sort();
    let written = Vec::from_iter(topics.iter().flat_map(|topic| records(topic)).map(|record| spelled(&record)));
    assert_eq!(written, Vec::from_iter(include_str!("../../recorded/debezium_default.txt").lines().map(settled)));

    let truncations = records("__rowtide-bulk.shop");
    assert!(
        matches!(&truncations[..], [it] if it.value.starts_with(r#"{"type":"truncate""#) && it.key.contains("orders"))
    );
    assert!(to_kafka.log().contains(r#""store.orders" was truncated"#));
}
