//! The options of the Kafka producer. A build without it has only this file of the folder.

use rowtide_change::{KeyFormat, PartitionHash};
use rowtide_options::{Support, Text, choices, group, number, one_of, secret, switch, text};

use crate::spec::{Kind, SinkSpec, if_built};

/// `--producer=kafka`.
pub const SPEC: SinkSpec = SinkSpec {
    name: "kafka",
    options: Some(&KAFKA_GROUP),
    kind: Kind::Partitioned,
    build: if_built!("kafka", super::config::read),
};

choices!(pub KeyFormats: KeyFormat { "hash" => KeyFormat::Hash, "array" => KeyFormat::Array });
choices!(pub PartitionHashes: PartitionHash { "default" => PartitionHash::Java, "murmur3" => PartitionHash::Murmur3 });

group! {
    pub const KAFKA_GROUP = ("kafka", "Kafka", Support::Only(&["kafka"]));
    KAFKA_BOOTSTRAP_SERVERS: Option<Text> =
        text("kafka.bootstrap.servers", "Brokers to ask first, as `host:port,host:port`. Required.");
    KAFKA_SETTINGS: Option<Text> =
        secret("kafka.*", "Any setting of the Java producer or of librdkafka; see `docs/kafka-settings.md`.");
    KAFKA_TOPIC: Text =
        text("kafka_topic", "Topic for rows. It may hold `%{database}`, `%{table}` and `%{type}`.").default("maxwell");
    DDL_KAFKA_TOPIC: Option<Text> = text("ddl_kafka_topic", "Topic for DDL messages, if not `kafka_topic`.");
    KAFKA_CREATE_TOPICS: bool = switch("kafka_create_topics", "Create the topics that are missing.").on().own();
    KAFKA_TOPIC_PARTITIONS: Option<u16> =
        number("kafka_topic_partitions", 1..=65_535, "Partitions of a new topic, if not the broker's default.").own();
    KAFKA_TOPIC_REPLICAS: Option<u16> =
        number("kafka_topic_replicas", 1..=32_767, "Replicas of a new topic, if not the broker's default.").own();
    KAFKA_TOPIC_CONFIG: Option<Text> =
        text("kafka_topic_config", "Settings of a new topic, as `cleanup.policy=compact,retention.ms=-1`.").own();
    KAFKA_KEY_FORMAT: KeyFormats = one_of("kafka_key_format", "The shape of keys.").default("hash");
    KAFKA_PARTITION_HASH: PartitionHashes =
        one_of("kafka_partition_hash", "The hash that picks a partition.").default("default");
    KAFKA_EXACTLY_ONCE: bool =
        switch("kafka_exactly_once", "Commit messages and position together, in Kafka's transactions.").own();
    KAFKA_POSITION_TOPIC: Text =
        text("kafka_position_topic", "Compacted topic for the position under `kafka_exactly_once`.")
            .default("rowtide-positions").own();
    KAFKA_VERSION: Option<Text> =
        text("kafka_version", "Version of the Java client.").noted("rowtide loads no Java client");
}
