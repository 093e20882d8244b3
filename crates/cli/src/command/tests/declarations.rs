//! The tables of options: complete, consistent, and each entry true to its support.

use std::collections::BTreeSet;

use rowtide_formats::OutputOptions;
use rowtide_options::{Kind, Support};

use super::{Start, assert_has, file, flags};
use crate::command::REGISTRY;

/// Maxwell 1.45's options, as the start of a name and its endings.
const MAXWELL: &[(&str, &str)] = &[
    ("", "config env_config env_config_prefix log_level help daemon client_id replica_server_id binlog_heartbeat"),
    ("", "host port user password ssl jdbc_options gtid_mode master_recovery init_position replay recapture_schema"),
    ("", "max_schemas ignore_missing_schema filter javascript bootstrapper buffer_memory_usage ha jgroups_config"),
    ("", "binlog_event_queue_size raft_member_id producer custom_producer.factory custom_health.factory encrypt"),
    ("", "ignore_producer_error row_query_max_length exclude_columns secret_key dead_letter_topic ddl_kafka_topic"),
    (
        "",
        "kafka.bootstrap.servers kafka.acks custom_producer.a custom_producer_a ddl_pubsub_topic nats_url nats_subject",
    ),
    ("replication_", "host port user password ssl jdbc_options reconnection_retries"),
    ("schema_", "host port user password ssl jdbc_options database"),
    ("producer_", "ack_timeout partition_by partition_columns partition_by_fallback"),
    ("output_", "commit_info nulls xoffset binlog_position gtid_position server_id thread_id schema_id row_query"),
    ("output_", "primary_keys primary_key_columns push_timestamp ddl null_zerodates naming_strategy file"),
    ("kafka_", "version topic key_format partition_hash"),
    ("kinesis_", "stream md5_keys"),
    ("sqs_", "queue_uri service_endpoint signing_region"),
    ("sns_", "topic attrs service_endpoint signing_region"),
    ("pubsub_", "project_id topic message_ordering_key emulator request_bytes_threshold message_count_batch_size"),
    ("pubsub_", "publish_delay_threshold retry_delay retry_delay_multiplier max_retry_delay initial_rpc_timeout"),
    ("pubsub_", "rpc_timeout_multiplier max_rpc_timeout total_timeout"),
    ("bigquery_", "project_id dataset table"),
    ("rabbitmq_", "uri host port user pass virtual_host handshake_timeout exchange exchange_type routing_key_template"),
    ("rabbitmq_", "declare_exchange exchange_durable exchange_autodelete message_persistent use_ssl"),
    ("redis_", "host port auth database type key stream_json_key sentinels sentinel_master_name"),
    ("metrics_", "type prefix slf4j_interval jvm age_slo"),
    ("metrics_datadog_", "type host port interval site apikey tags"),
    ("http_", "port bind_address path_prefix config diagnostic diagnostic_timeout"),
];

pub(super) fn maxwells_options() -> impl Iterator<Item = String> {
    MAXWELL.iter().flat_map(|(start, endings)| endings.split(' ').map(move |end| format!("{start}{end}")))
}

#[test]
fn every_option_of_maxwells_is_known_and_the_rest_are_marked_as_our_own() {
    let known: BTreeSet<_> = maxwells_options().map(|name| REGISTRY.find(&name).expect(&name).name).collect();
    assert_eq!(known, REGISTRY.all().filter(|spec| !spec.own).map(|spec| spec.name).collect());
}

#[test]
fn declarations_are_consistent() {
    let mut names = BTreeSet::new();
    for spec in REGISTRY.all() {
        assert!(names.insert(spec.name), "{} is declared twice", spec.name);
        assert_eq!(REGISTRY.find(spec.name).unwrap().name, spec.name, "hidden by a family");
        if let Some(default) = spec.default {
            assert_eq!(spec.kind.normalize(default).as_deref(), Ok(default), "{}", spec.name);
        }
    }
    assert!(REGISTRY.replaced.iter().all(|(dropped, successor)| !names.contains(dropped) && names.contains(successor)));
}

#[test]
fn the_declared_defaults_of_messages_are_those_of_the_format() {
    assert_eq!(format!("{:?}", flags("").config().output), format!("{:?}", OutputOptions::default()));
}

#[test]
fn each_working_switch_has_an_effect_of_its_own() {
    let shown = |flag: &str| {
        let gtid_mode = if flag.contains("gtid_mode") { "" } else { "--gtid_mode" };
        let format = match flag.split_once('.') {
            Some(("--canal", _)) => "--format=canal",
            Some(("--debezium", _)) => "--format=debezium --topic_prefix=shop",
            _ => "",
        };
        format!(
            "{:?}",
            flags(&format!("--http_token=a --metrics_type=http {gtid_mode} {format} {flag}")).read().0.unwrap()
        )
    };
    let mut effects =
        BTreeSet::from(["--gtid_mode=false", "--canal.timezone=UTC", "--debezium.schemas.enable=true"].map(shown));
    for spec in REGISTRY.all().filter(|spec| spec.kind == Kind::Boolean && spec.support == Support::Works) {
        let flag = format!("--{}={}", spec.name, spec.default != Some("true"));
        // These two need Avro and Kafka.
        let needs_more = ["debezium.auto.register.schemas", "debezium.tombstones.on.delete"].contains(&spec.name);
        assert!(needs_more || effects.insert(shown(&flag)), "{flag}");
    }
}

#[test]
fn an_option_without_effect_is_accepted_and_named_in_the_log() {
    for spec in REGISTRY.all().filter(|spec| matches!(spec.support, Support::Noted(_) | Support::Only(_))) {
        let value = match spec.kind {
            Kind::Boolean => "true",
            Kind::Choice(words) => words[0],
            _ => "1",
        };
        let name = spec.name.replace('*', "x");
        flags(&format!("--{name}={value}")).logs(&["INFO", &name]);
    }
}

#[test]
fn what_would_change_the_delivery_is_refused_by_name() {
    for setting in ["producer=sqs", "producer=kinesis"] {
        file(setting).fails(&[setting, "line 1", "not supported", "set it to"]);
    }
    flags("--custom_producer.factory=x").fails(&["custom_producer.factory", "rowtide::Consumer", "docs/library.md"]);
    assert_eq!(file("encrypt=none\nha=false\nmaster_recovery=FALSE\njavascript=").log(), "");
    file("producer=sqs").words(["--producer=stdout"]).config();
}

#[test]
fn the_settings_of_another_producer_make_one_note() {
    let log = file("producer=stdout\nkafka.compression.type=snappy\nkafka.retries=0\nredis_port=1").log();
    assert_eq!(log.lines().count(), 1);
    assert_has(&log, &["INFO", "`kafka.compression.type`, `kafka.retries`, `redis_port`"]);
}

#[test]
fn the_example_file_starts_without_a_note() {
    let example = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../../config.properties.example")).unwrap();
    assert_eq!(Start::default().file(&example).log(), "");
    for line in String::from_utf8(example).unwrap().lines().filter(|line| !line.starts_with("# ")) {
        if let Some((name, _)) = line.trim_start_matches('#').split_once('=') {
            assert!(REGISTRY.find(name).is_some(), "{name}");
        }
    }
}

#[test]
fn help_comes_whole_or_by_section() {
    let usual = flags("--help").file("producer=redis").printed();
    assert_has(&usual, &["Usage", "--host", "Default: 3306.", "--producer", "rabbitmq"]);
    assert!(usual.contains("--redis_host") && !usual.contains("--sqs_queue_uri"));
    assert_eq!(flags("-h").printed(), usual);

    let all = flags("--help all").printed();
    assert!(REGISTRY.all().all(|spec| all.contains(&format!("  --{}", spec.name))));
    for group in &REGISTRY.groups {
        // The page of a subcommand of the same name comes before it.
        let printed = flags(&format!("--help={}", group.name)).printed();
        assert!(all.contains(&printed[printed.find(&format!("{} (--help", group.title)).unwrap()..]));
    }
    flags("--help nothing").fails(&["`nothing`", "mysql"]);
    assert_eq!(flags("--version").printed(), format!("rowtide {}\n", env!("CARGO_PKG_VERSION")));
}
