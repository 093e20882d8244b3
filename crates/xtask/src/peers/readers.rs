//! Flink's `debezium-json` and `canal-json`, and Confluent's Avro deserializer, on rowtide's messages.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use rowtide_testkit::{ConfluentReader, Flink, Kafka, Registry, Rowtide, Server};
use serde_json::{Value, json};

use super::{PREFIX, as_debezium};

const CHANGES: [&str; 3] = [
    "INSERT INTO shop.orders VALUES (1, 'Zoë 🍵', 19.90), (2, NULL, 0)",
    "UPDATE shop.orders SET customer = 'Ann', total = -1 WHERE id = 2",
    "DELETE FROM shop.orders WHERE id = 1",
];
const COLUMNS: &str = "id BIGINT, customer STRING, total DECIMAL(12, 2)";
const CHANGELOG: [&str; 5] =
    ["+I[1, Zoë 🍵, 19.90]", "+I[2, null, 0.00]", "-U[2, null, 0.00]", "+U[2, Ann, -1.00]", "-D[1, Zoë 🍵, 19.90]"];

pub(super) fn run(program: &Path, server: &Server, kafka: &Kafka) -> Result<()> {
    server.sql_all([
        "CREATE DATABASE shop CHARSET utf8mb4",
        "CREATE TABLE shop.orders (id BIGINT PRIMARY KEY, customer VARCHAR(40) DEFAULT 'nobody', total DECIMAL(12,2))",
    ]);
    let instance = || Rowtide::new(program, server);
    // Flink cannot read decimals that are bytes.
    let debezium = |has_schemas| {
        as_debezium(instance())
            .with("debezium.decimal.handling.mode", "string")
            .with("debezium.schemas.enable", has_schemas)
    };
    let to_files = [
        (debezium(false), "'format'='debezium-json'"),
        (debezium(true), "'format'='debezium-json', 'debezium-json.schema-include'='true'"),
        (instance().with_state_dir().with("format", "canal"), "'format'='canal-json'"),
    ];
    let to_files = to_files.map(|(instance, options)| (instance.started(), options));

    let registry = Registry::start();
    let topic = format!("{PREFIX}.shop.orders");
    kafka.create_topic(&topic, 1, &[]);
    let mut avro = as_debezium(instance()).with_kafka(kafka, &[&topic]).with("filter", "exclude: *.*, include: shop.*");
    for (name, value) in crate::bench::avro_flags(&registry) {
        avro.set(name, value);
    }
    avro.unset("kafka_topic").launch().wait_until_following();
    server.sql_all(CHANGES);

    let flink = Flink::obtain()?;
    for (mut instance, options) in to_files {
        let lines = instance.catch_up().lines().iter().filter(|line| line.contains(r#""table":"orders""#));
        let messages: String = lines.map(|line| format!("{line}\n")).collect();
        let file = instance.folder().join("orders");
        fs::write(&file, messages)?;
        let changelog = flink.changelog(&file, COLUMNS, options)?;
        ensure!(changelog == CHANGELOG, "with {options}, Flink has read {changelog:#?}");
        println!("Flink has read every change with {options}");
    }

    let read = ConfluentReader::obtain()?.read(&kafka.address(), &registry.url(), &topic, 5)?;
    let summary = |message: &Value| json!([message[0]["id"], message[1]["op"], message[1]["after"]]);
    let expected = json!([
        [1, "c", {"id": 1, "customer": "Zoë 🍵", "total": "19.90"}],
        [2, "c", {"id": 2, "customer": null, "total": "0.00"}],
        [2, "u", {"id": 2, "customer": "Ann", "total": "-1.00"}],
        [1, "d", null],
        [1, null, null],
    ]);
    ensure!(read.iter().map(summary).collect::<Value>() == expected, "Confluent's client has read {read:#?}");
    println!("Confluent's deserializer has read every change in Avro");
    server.drop_databases();
    Ok(())
}
