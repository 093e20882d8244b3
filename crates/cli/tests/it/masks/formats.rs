//! Each format, with random options, for the search for leaks.

use std::sync::LazyLock;

use fastrand::Rng;
use rowtide_testkit::{Registry, Rowtide};
use serde_json::Value;

use crate::scripts::set_script;

/// By default it takes any change of a schema, which random statements need.
static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::start);

const SWITCHES: [&str; 10] = [
    "output_primary_keys",
    "output_primary_key_columns",
    "output_row_query",
    "output_ddl",
    "output_truncate",
    "output_null_zerodates",
    "output_nulls",
    "output_version",
    "output_bigint_strings",
    "output_ddl_details",
];
/// Passes on all that it can see, in every way that it has.
const SCRIPT: &str = "function process_row(row) {
    const seen = JSON.stringify(row);
    logger.info('{}', seen);
    row.extra_attributes.seen = seen;
    row.key = seen;
    row.headers.seen = seen;
}";

/// Sets the format whose turn it is at `seed`, and returns the registry if that has one. With Kafka, all goes to `topic`.
pub(super) fn choose(
    seed: u64,
    instance: &mut Rowtide<'_>,
    rng: &mut Rng,
    topic: Option<&str>,
) -> Option<&'static Registry> {
    match seed % 4 {
        0 => maxwell(instance, rng, topic),
        1 => canal(instance, rng, topic),
        _ => debezium(instance, rng, topic),
    }
    (seed % 4 == 3 && topic.is_some()).then(|| {
        instance.set("debezium.converter", "avro").set("debezium.schema.registry.url", REGISTRY.url());
        instance.set("debezium.subject.name.strategy", "TopicRecordNameStrategy").unset("debezium.schemas.enable");
        &*REGISTRY
    })
}

/// All schemas that `registry` has.
pub(super) fn schemas(registry: &Registry) -> String {
    let get = |path: String| registry.call("GET", &path, &Value::Null);
    let list = |path: String| get(path).as_array().unwrap().clone();
    let mut schemas = String::new();
    for subject in list("/subjects".to_owned()) {
        let versions = format!("/subjects/{}/versions", subject.as_str().unwrap());
        schemas.extend(list(versions.clone()).iter().map(|number| get(format!("{versions}/{number}")).to_string()));
    }
    assert!(schemas.contains("city"), "the search sees too little");
    schemas
}

fn maxwell(instance: &mut Rowtide<'_>, rng: &mut Rng, topic: Option<&str>) {
    SWITCHES.iter().for_each(|name| _ = instance.set(name, rng.u8(..4) > 0));
    instance.set("transaction_topic", topic.unwrap_or("markers"));
    if topic.is_some() {
        instance.set("kafka_key_format", ["hash", "array"][rng.usize(..2)]);
        instance.set("producer_partition_by", "primary_key").set("kafka_tombstones", rng.bool());
    }
    if rng.u8(..3) == 0 {
        set_script(instance, SCRIPT);
    }
}

fn canal(instance: &mut Rowtide<'_>, rng: &mut Rng, topic: Option<&str>) {
    instance.set("format", "canal");
    if topic.is_some() {
        let rule = [r".*\..*:$pk$", r".*\..*:c0^mail"][rng.usize(..2)];
        instance.set("canal.mq.partitionHash", rule).set("canal.mq.partitionsNum", 3);
    }
}

fn debezium(instance: &mut Rowtide<'_>, rng: &mut Rng, topic: Option<&str>) {
    instance.set("format", "debezium").set("topic_prefix", "cdc").unset("kafka_topic");
    instance.set("debezium.column.propagate.source.type", ".*").set("debezium.skipped.operations", "none");
    for name in ["schemas.enable", "include.query", "provide.transaction.metadata"] {
        instance.set(&format!("debezium.{name}"), rng.u8(..4) > 0);
    }
    if let Some(topic) = topic {
        instance.set("debezium.transforms", "all");
        let router = "org.apache.kafka.connect.transforms.RegexRouter";
        for (name, value) in [("type", router), ("regex", ".*"), ("replacement", topic)] {
            instance.set(&format!("debezium.transforms.all.{name}"), value);
        }
    }
}
