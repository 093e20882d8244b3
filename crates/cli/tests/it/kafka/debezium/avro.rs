//! Avro, with a real registry and a reader that shares no code with the format.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};
use rowtide_testkit::{Forwarder, Kind, Registry, Rowtide, Server, wait_until};
use serde_json::{Value, json};

use super::{KAFKA, debezium};
use crate::monitoring::Http;
use crate::operate::{assert_says, run};
use crate::verify::{expect, logged, unlogged};

/// An instance whose topics begin with `prefix`. Its messages cannot be read as lines, so it is not caught up with.
fn avro<'s>(server: &'s Server, prefix: &str, url: &str, settings: &str) -> Rowtide<'s> {
    let mut instance = debezium(server, &format!("converter=avro schema.registry.url={url} {settings}"));
    instance.unset("output_file").set("producer", "kafka").set("kafka.bootstrap.servers", KAFKA.address());
    instance.set("topic_prefix", prefix).set("kafka_topic_partitions", 1);
    instance
}

/// The first `count` values of `topic`, each read by the schema that the registry has under its id.
fn read(registry: &Registry, topic: &str, count: usize) -> Vec<Value> {
    drop(KAFKA.reader(&[topic]));
    let consumer: BaseConsumer =
        KAFKA.client_config().set("group.id", "unused").set("fetch.wait.max.ms", "10").create().unwrap();
    let mut start = TopicPartitionList::new();
    start.add_partition_offset(topic, 0, Offset::Beginning).unwrap();
    consumer.assign(&start).unwrap();
    let mut values = Vec::new();
    wait_until("the messages", || {
        if let Some(Ok(message)) = consumer.poll(Duration::from_millis(10)) {
            let [key, value] =
                [message.key(), message.payload()].map(|bytes| bytes.map(|bytes| decode(registry, bytes)));
            values.extend(value.or(key));
        }
        values.len() >= count
    });
    values
}

fn decode(registry: &Registry, bytes: &[u8]) -> Value {
    let (&[0, a, b, c, d], rest) = bytes.split_first_chunk().unwrap() else { panic!("no magic byte") };
    let answer = registry.call("GET", &format!("/schemas/ids/{}", u32::from_be_bytes([a, b, c, d])), &Value::Null);
    let schema = serde_json::from_str(answer["schema"].as_str().unwrap()).unwrap();
    let mut datum = Datum { rest, root: &schema };
    let value = datum.value(&schema);
    assert!(datum.rest.is_empty());
    value
}

/// Reads Avro's binary encoding as its specification has it, into what JSON's converter would write.
struct Datum<'a> {
    rest: &'a [u8],
    root: &'a Value,
}

impl<'a> Datum<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        self.rest.split_off(..length).unwrap()
    }

    fn long(&mut self) -> i64 {
        let length = self.rest.iter().position(|byte| *byte < 0x80).unwrap() + 1;
        let zigzag = self.take(length).iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f));
        (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()
    }

    fn count(&mut self) -> usize {
        self.long().try_into().unwrap()
    }

    fn value(&mut self, schema: &Value) -> Value {
        if let Some(branches) = schema.as_array() {
            let branch = self.count();
            return self.value(&branches[branch]);
        }
        match schema.get("type").unwrap_or(schema).as_str().unwrap() {
            "null" => Value::Null,
            "boolean" => json!(self.take(1) == [1]),
            "int" | "long" => json!(self.long()),
            "float" => format!("{:?}", f32::from_le_bytes(self.take(4).try_into().unwrap())).parse().unwrap(),
            "double" => json!(f64::from_le_bytes(self.take(8).try_into().unwrap())),
            kind @ ("string" | "bytes") => {
                let length = self.count();
                let bytes = self.take(length);
                if kind == "bytes" { json!(STANDARD.encode(bytes)) } else { json!(str::from_utf8(bytes).unwrap()) }
            }
            "array" => {
                let mut items = Vec::new();
                while let count @ 1.. = self.count() {
                    items.extend((0..count).map(|_| self.value(&schema["items"])));
                }
                json!(items)
            }
            "record" => {
                let fields = schema["fields"].as_array().unwrap().iter();
                fields.map(|field| (field["name"].as_str().unwrap(), self.value(&field["type"]))).collect()
            }
            name => self.value(record_in(self.root, name.rsplit('.').next().unwrap()).unwrap()),
        }
    }
}

fn record_in<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    match schema {
        Value::Object(_) if schema["type"] == "record" && schema["name"] == name => Some(schema),
        Value::Object(members) => members.values().find_map(|member| record_in(member, name)),
        Value::Array(items) => items.iter().find_map(|item| record_in(item, name)),
        _ => None,
    }
}

#[test]
fn a_registry_has_the_schemas_and_can_hold_the_stream_back() {
    let (server, registry) = (Server::start(Kind::MySql84), Registry::start());
    schemas_and_values_are_debeziums(&server, &registry);
    server
        .sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, price DECIMAL(6,2) NOT NULL)"]);
    an_outage_loses_nothing_and_an_incompatible_schema_is_a_stop(&server, &registry);
}

fn schemas_and_values_are_debeziums(server: &Server, registry: &Registry) {
    let mut instance = avro(server, "avro", &registry.url(), "provide.transaction.metadata=true");
    instance.launch().wait_until_following();
    server.script(include_str!("../../recorded/store.sql"));
    instance
        .assert_fails_naming(&[r#"column "bu" of "store.quirks""#, "debezium.bigint.unsigned.handling.mode=precise"]);
    instance.set("debezium.bigint.unsigned.handling.mode", "precise").launch();
    instance.assert_fails_naming(&[r#"column "zero_day_required""#, "output_null_zerodates"]);
    instance.set("output_null_zerodates", true).launch();
    let quirks = read(registry, "avro.store.quirks", 1)[0]["after"].take();
    assert_eq!(
        json!([quirks["bu"], quirks["maybe"], quirks["zero_day_required"]]),
        json!(["AP//////////", null, null])
    );

    for line in include_str!("../../recorded/debezium_avro_schemas.txt").replace("shop.store", "avro.store").lines() {
        let (subject, recorded) = line.split_once('\t').unwrap();
        let versions = registry.call("GET", &format!("/subjects/{subject}/versions"), &Value::Null);
        let schema =
            |version: &Value| registry.call("GET", &format!("/subjects/{subject}/versions/{version}"), &Value::Null);
        let registered =
            Vec::from_iter(versions.as_array().unwrap().iter().map(|version| schema(version)["schema"].take()));
        assert!(
            registered.contains(&json!(recorded)),
            "\nregistered: {}\n  recorded: {}",
            registered[0],
            json!(recorded)
        );
    }
    let recorded = include_str!("../../recorded/debezium_default.txt").replace("-1.50000005E10", "-1.5E10");
    for (table, count) in [("numbers", 3), ("times", 3), ("texts", 3), ("shapes", 2), ("presets", 1)] {
        for message in read(registry, &format!("avro.store.{table}"), count) {
            let row = message["after"].clone();
            let start = format!("shop.store.{table}\t");
            let rows = recorded.lines().filter(|line| line.starts_with(&start)).map(|line| {
                let row = line.split_once(r#""after":"#).unwrap().1.split_once(r#","source":"#).unwrap().0;
                serde_json::from_str::<Value>(row).unwrap()
            });
            assert_eq!(Vec::from_iter(rows.filter(|recorded| recorded["id"] == row["id"])), [row]);
        }
    }
    // A load of each type fits the schema that the stream has registered under the present settings.
    let tables = ["numbers", "times", "texts", "shapes", "presets"];
    let load = |table| assert_says(&instance, &["bootstrap", "--database=store", &format!("--table={table}")], &[]);
    let versions = |table| registry.call("GET", &format!("/subjects/avro.store.{table}-value/versions"), &Value::Null);
    server.sql_all(tables.map(|table| format!("UPDATE store.{table} SET id = id + 100")));
    // It ends only once the stream is past those updates.
    load("codes");
    let streamed = tables.map(versions);
    tables.into_iter().for_each(load);
    assert_eq!(tables.map(versions), streamed);

    assert_eq!(read(registry, "avro", 2)[1]["tableChanges"][0]["table"]["columns"][1]["typeName"], "BOOLEAN");
    assert_eq!(read(registry, "avro.transaction", 2)[1]["status"], "END");
    assert_eq!(read(registry, "__rowtide-bulk.avro", 1)[0]["source"]["table"], "orders");
}

fn an_outage_loses_nothing_and_an_incompatible_schema_is_a_stop(server: &Server, registry: &Registry) {
    let (path, http) = (Forwarder::to(registry.port()), Http::new());
    let url = format!("http://127.0.0.1:{}{}", path.port(), Registry::PATH);
    let mut instance =
        http.serve(avro(server, "held", &url, "database.include.list=shop include.schema.changes=false"));
    instance.set("metrics_stall_timeout", 1).launch().wait_until_following();
    assert_says(&instance, &["doctor"], &["schema-registry"]);
    path.point_at(None);
    logged(server, "shop", &["INSERT INTO items VALUES (1, 1), (2, 2), (3, 3)"]);
    instance.wait_until_logged("The stream waits for it");
    let (is_sound, report, _) = run(&instance, &["doctor"]);
    assert!(!is_sound && report.contains("the registry cannot be reached"), "{report}");
    instance.wait_until("the stall", |_| http.get("/healthcheck").1.contains("schema registry"));
    instance.stop().launch().wait_until_logged("The stream waits for it");
    path.point_at(Some(registry.port()));
    let ids = read(registry, "held.shop.items", 3).iter().map(|it| it["after"]["id"].clone()).collect::<Value>();
    assert_eq!(ids, json!([1, 2, 3]));

    unlogged(server, "shop", &["DELETE FROM items WHERE id = 1", "UPDATE items SET price = 9 WHERE id = 2"]);
    expect(&instance, "shop", &["--repair"], 1, [1, 1, 0, 1]);
    expect(&instance, "shop", &[], 0, [2, 0, 0, 0]);
    let config = "/config/held.shop.items-value";
    assert_eq!(registry.call("GET", "/subjects/held.shop.items-value/versions", &Value::Null), json!([1]));

    registry.call("PUT", config, &json!({"compatibility": "BACKWARD"}));
    logged(server, "shop", &["ALTER TABLE items ADD stock INT NOT NULL", "INSERT INTO items VALUES (4, 4, 4)"]);
    instance.assert_fails_naming(&[
        r#"column "stock" is new and has no default"#,
        config,
        "debezium.column.exclude.list",
    ]);
    registry.call("PUT", config, &json!({"compatibility": "NONE"}));
    instance.launch();
    assert_eq!(read(registry, "held.shop.items", 7)[6]["after"]["stock"], 4);
}
