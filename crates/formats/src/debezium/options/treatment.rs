//! What becomes of each of a connector's settings.

use super::converter;
use super::declared::DEBEZIUM_GROUP;

/// What rowtide does with one of Debezium's settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// It has its effect, as `debezium.NAME`.
    Honoured,
    /// It is accepted, and has no effect for this reason.
    Meaningless(&'static str),
    /// It is refused, since this option of rowtide's does its job.
    Replaced(&'static str),
    /// It is refused for this reason, which continues a sentence that starts with its name.
    Refused(&'static str),
}

use Treatment::{Honoured, Meaningless, Refused, Replaced};

const UNKNOWN: &str = "is not a setting that rowtide honours; check its spelling, or remove it";
const DEFAULT_ONLY: &str = "works only with its default value; remove it";

/// Names between spaces, of which a final `*` stands for any ending. The first entry that has a name counts.
const TREATMENTS: &[(&str, Treatment)] = &[
    ("column.mask.with.* column.mask.hash.* column.truncate.to.* transforms.* predicates predicates.*", Honoured),
    ("topic.creation.default.partitions topic.creation.default.replication.factor topic.creation.enable", Honoured),
    ("topic.prefix database.server.name", Replaced("topic_prefix")),
    ("database.hostname", Replaced("host")),
    ("database.port", Replaced("port")),
    ("database.user", Replaced("user")),
    ("database.password", Replaced("password")),
    ("database.server.id", Replaced("replica_server_id")),
    ("database.ssl.*", Replaced("ssl")),
    ("database.whitelist", Replaced("debezium.database.include.list")),
    ("database.blacklist", Replaced("debezium.database.exclude.list")),
    ("table.whitelist", Replaced("debezium.table.include.list")),
    ("table.blacklist", Replaced("debezium.table.exclude.list")),
    ("column.whitelist", Replaced("debezium.column.include.list")),
    ("column.blacklist", Replaced("debezium.column.exclude.list")),
    ("sanitize.field.names", Replaced("debezium.field.name.adjustment.mode")),
    ("heartbeat.topics.prefix", Replaced("debezium.topic.heartbeat.prefix")),
    ("topic.creation.default.*", Replaced("kafka_topic_config")),
    ("producer.override.*", Replaced("kafka.*")),
    ("exactly.once.support transaction.boundary*", Replaced("kafka_exactly_once")),
    ("schema.registry.ssl.*", Replaced("registry_ssl_ca")),
    (
        "converters",
        Refused("names Java classes; for TinyIntOneToBooleanConverter, set `debezium.boolean.handling.mode=tinyint1`"),
    ),
    (
        "snapshot.include.collection.list snapshot.select.statement.overrides*",
        Refused("would limit a load; load the tables that you want with `rowtide bootstrap`, which takes `--where`"),
    ),
    (
        "gtid.source.includes gtid.source.excludes",
        Refused("would leave transactions out, which rowtide never does; remove it"),
    ),
    (
        "name tasks.max config.action.reload errors.log.* errors.retry.* errors.max.retries offset.* openlineage.* \
         custom.metric.tags notification.*",
        Meaningless("rowtide runs without Kafka Connect"),
    ),
    ("schema.history.internal* database.history*", Meaningless("the schema history is in rowtide's own state")),
    (
        "snapshot.lock* snapshot.delay.ms snapshot.fetch.size snapshot.max.threads snapshot.tables.order.by.row.count \
         snapshot.new.tables min.row.count.to.stream.results incremental.snapshot.* signal.* read.only streaming.delay.ms",
        Meaningless("tables are loaded without locks or signals, by `rowtide bootstrap`"),
    ),
    (
        "max.batch.size max.queue.size* poll.interval.ms binlog.buffer.size query.fetch.size topic.cache.size \
         connect.timeout.ms connect.keep.alive* retriable.restart.connector.wait.ms database.query.timeout.ms \
         database.allowPublicKeyRetrieval use.nongraceful.disconnect",
        Meaningless("rowtide has its own buffers and connections"),
    ),
    ("heartbeat.action.query", Meaningless("the stored position moves on without a query")),
    (
        "enable.time.adjuster database.connectionTimeZone database.serverTimezone",
        Meaningless("dates are written as they are stored, and a TIMESTAMP in UTC"),
    ),
    (
        "errors.tolerance event.processing.failure.handling.mode event.deserialization.failure.handling.mode \
         event.converting.failure.handling.mode inconsistent.schema.handling.mode",
        Meaningless("a change that cannot be written is a stop, which `rowtide position skip` gets past"),
    ),
];

/// Settings that work with this one value.
const DEFAULTS: &[(&str, &str)] = &[
    ("include.schema.comments", "false"),
    ("table.ignore.builtin", "true"),
    ("header.converter", "org.apache.kafka.connect.storage.SimpleHeaderConverter"),
    ("topic.naming.strategy", "io.debezium.schema.DefaultTopicNamingStrategy"),
];

/// What becomes of the connector's setting `name`, which is given without `debezium.`.
///
/// That a setting is honoured says nothing of its value, nor of the settings of a transform.
pub fn treatment(name: &str, value: &str) -> Treatment {
    let own = converter::setting_in(name).unwrap_or(name);
    if let Some(treatment) = converter::treatment(own, value) {
        return treatment;
    }
    if name != "*" && DEBEZIUM_GROUP.options.iter().any(|spec| spec.name.strip_prefix("debezium.") == Some(name)) {
        return Honoured;
    }
    if let Some((_, default)) = DEFAULTS.iter().find(|(known, _)| *known == name) {
        return only(default, value);
    }
    let is_named = |known: &str| known.strip_suffix('*').map_or(known == own, |start| own.starts_with(start));
    match TREATMENTS.iter().find(|(names, _)| names.split_whitespace().any(is_named)) {
        Some((_, Honoured)) if own != name => Refused(UNKNOWN),
        Some((_, treatment)) => *treatment,
        None => Refused(UNKNOWN),
    }
}

/// For a setting that works only with its `default`.
pub(super) fn only(default: &str, value: &str) -> Treatment {
    if default.eq_ignore_ascii_case(value.trim()) { Honoured } else { Refused(DEFAULT_ONLY) }
}
