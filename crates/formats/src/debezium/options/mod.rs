//! What the options of Debezium's format mean together. They keep Debezium's names, behind `debezium.`.

mod converter;
mod declared;
mod members;
mod outbox;
mod rules;
mod transforms;
mod treatment;

use std::sync::Arc;
use std::time::Duration;

use rowtide_change::{NameList, TableLists};
use rowtide_options::{ConfigError, Group, Note, Opt, Settings, Text};
use rowtide_registry::Registry;
use uuid::Uuid;

pub(super) use converter::{Converter, Part, SubjectStrategy};
pub(super) use outbox::Outbox;
pub(super) use transforms::{Action, Deletes, Transform, Unwrap};
pub use treatment::{Treatment, treatment};

use crate::options::FormatSpec;
use crate::options::format::{Defaults, refuse_any};
use crate::{Format, OutputOptions};
use declared::*;
use members::{Members, items};

pub(crate) const GROUP: Group = DEBEZIUM_GROUP;

pub(crate) const SPEC: FormatSpec = FormatSpec {
    options: &[
        "debezium.*",
        "topic_prefix",
        "registry_user_info_file",
        "registry_token_file",
        "registry_ssl_ca",
        "registry_ssl_cert",
        "registry_ssl_key",
    ],
    defaults,
    read,
};

/// Options of the stream that would change Debezium's messages, each with what does its job here.
const UNFIT: &[(&[&str], &str)] = &[
    (
        &["producer_partition_columns", "producer_partition_by_fallback"],
        "partitions follow keys; use `debezium.message.key.columns`",
    ),
    (&["ddl_kafka_topic"], "DDL goes to the topic `topic_prefix`, which a RegexRouter can rename"),
    (&["source_name"], "`topic_prefix` names the source"),
    (&["rename"], "use a ByLogicalTableRouter in `debezium.transforms`"),
    (&["transaction_topic"], "use `debezium.provide.transaction.metadata`"),
    (&["kafka_tombstones"], "use `debezium.tombstones.on.delete`"),
    (
        &["output_bigint_strings", "output_decimal_strings", "key_number_strings"],
        "use `debezium.decimal.handling.mode`",
    ),
];

/// Those that have to keep the value which this format gives them.
const FIXED: [(&str, &str, &str); 3] = [
    ("producer_partition_by", "primary_key", "partitions follow keys; use `debezium.message.key.columns`"),
    ("key_changes", "update", "a changed key is always a delete and an insert"),
    ("encrypt", "none", "its consumers cannot decrypt. Use TLS, and `mask` for values that must stay hidden"),
];

/// The choices that shape Debezium's messages.
#[derive(Debug, Clone)]
pub struct Options {
    pub(super) prefix: String,
    pub(super) is_mariadb: bool,
    pub(super) release: Release,
    pub(super) key: Converter,
    pub(super) value: Converter,
    pub(super) registry: Option<Arc<Registry>>,
    pub(super) modes: Modes,
    pub(super) schema_names: Adjustment,
    pub(super) field_names: Adjustment,
    pub(super) tombstones: bool,
    /// The letters of the operations that stay out of the tables' topics.
    pub(super) skipped: Vec<String>,
    pub(super) skips_unchanged: bool,
    pub(super) transactions: bool,
    pub(super) heartbeat: Option<Duration>,
    pub(super) placeholder: Option<String>,
    pub(super) topics: Topics,
    pub(super) transforms: Vec<Transform>,
    pub(super) truncations: Vec<(NameList, usize)>,
    pub(super) propagated_columns: NameList,
    pub(super) propagated_types: NameList,
    pub(super) tables: TableLists,
}

/// The release of Debezium whose messages are written.
#[derive(Debug, Clone)]
pub(super) struct Release {
    /// As in `source.version`.
    pub(super) name: String,
    /// Its first two numbers.
    pub(super) series: (u32, u32),
}

/// The topics that are no table's.
#[derive(Debug, Clone)]
pub(super) struct Topics {
    pub(super) delimiter: String,
    pub(super) schema_changes: String,
    pub(super) transactions: String,
    pub(super) heartbeats: String,
    pub(super) bulk: String,
}

/// The choices among types.
#[derive(Debug, Clone, Copy)]
pub(super) struct Modes {
    pub(super) decimal: DecimalMode,
    pub(super) time: TimeMode,
    pub(super) binary: BinaryMode,
    pub(super) boolean: BooleanMode,
    pub(super) has_precise_unsigned: bool,
    pub(super) zero_dates: ZeroDates,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMode {
    Precise,
    String,
    Double,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TimeMode {
    Adaptive,
    Connect,
    Micros,
    Nanos,
    Iso,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum BinaryMode {
    Bytes,
    Hex,
    Base64,
    UrlSafe,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum BooleanMode {
    Declared,
    WidthOne,
    Never,
}

/// What a zero date in a NOT NULL column becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ZeroDates {
    /// Null, where the converter can write that.
    Null,
    /// Null, and the field of every date is optional.
    Optional,
    /// The column's default, or else 1970.
    Fallback,
}

/// How a name is made fit for Avro.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Adjustment {
    None,
    Avro,
    AvroUnicode,
}

impl Options {
    /// The registry of Avro's schemas, if that is written.
    pub(crate) fn registry(&self) -> Option<&Registry> {
        self.registry.as_deref()
    }

    /// The lists of databases and tables, which narrow the stream's filter.
    pub(crate) fn tables(&self) -> &TableLists {
        &self.tables
    }

    /// Whether some inserts or updates are left out. The transforms drop only deletes.
    pub(crate) fn may_drop_changes(&self) -> bool {
        self.skips_unchanged || self.skips("c") || self.skips("u")
    }

    pub(super) fn skips(&self, operation: &str) -> bool {
        self.skipped.iter().any(|skipped| skipped == operation)
    }
}

/// The value of an option that another crate declares.
fn foreign<'a>(settings: &'a Settings, name: &str) -> Option<&'a str> {
    let spec = settings.scope().registry.find(name)?;
    settings.given(&spec).or(spec.default)
}

/// The value of `option`, which is a part of a topic's name.
fn topic_part(settings: &Settings, option: &Opt<Option<Text>>) -> Result<Option<String>, ConfigError> {
    let Some(part) = settings.get(option).map(str::trim) else { return Ok(None) };
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    if part.is_empty() || !part.chars().all(is_allowed) {
        return Err(settings.invalid(option, "must be of a-z, A-Z, 0-9, `.`, `_` and `-`"));
    }
    Ok(Some(part.to_owned()))
}

fn prefix(settings: &Settings) -> Result<String, ConfigError> {
    let problem = "is `debezium`, which needs `topic_prefix`: the connector's `topic.prefix`";
    topic_part(settings, &TOPIC_PREFIX)?.ok_or_else(|| settings.invalid(&crate::options::FORMAT, problem))
}

/// RocketMQ's topics have no dots.
fn delimiter(settings: &Settings) -> Result<String, ConfigError> {
    let usual = if foreign(settings, "producer") == Some("rocketmq") { "_" } else { "." };
    Ok(topic_part(settings, &TOPIC_DELIMITER)?.unwrap_or_else(|| usual.to_owned()))
}

/// Debezium's topics and keys, as the stream's own options.
fn defaults(settings: &Settings) -> Result<Defaults, ConfigError> {
    let members = Members::new(settings);
    members.check(&mut Vec::new())?;
    let (prefix, delimiter) = (prefix(settings)?, delimiter(settings)?);
    let template = |database: &str, table: &str| [&*prefix, database, table].join(&delimiter);
    let topic = template("%{database}", "%{table}");
    let mut defaults = vec![("key_by_unique_key", "true".to_owned()), ("key_changes", "update".to_owned())];
    let by_key = ("producer_partition_by", "primary_key".to_owned());
    match foreign(settings, "producer").unwrap_or_default() {
        "kafka" => {
            defaults.extend([("kafka_topic", topic), by_key]);
            let creation = [
                ("kafka_create_topics", "topic.creation.enable"),
                ("kafka_topic_partitions", "topic.creation.default.partitions"),
                ("kafka_topic_replicas", "topic.creation.default.replication.factor"),
            ];
            // -1 stands for the broker's default.
            let given = |(option, name)| Some((option, members.get(name).filter(|value| *value != "-1")?.to_owned()));
            defaults.extend(creation.into_iter().filter_map(given));
        }
        "rocketmq" => defaults.extend([("rocketmq_topic", topic), by_key]),
        "redis" => defaults.push(("redis_key", topic)),
        "nats" => defaults.push(("nats_subject", topic)),
        "rabbitmq" => defaults.push(("rabbitmq_routing_key_template", template("%db%", "%table%"))),
        _ => {}
    }
    for transform in transforms::read(&members, converter::read(&members, Part::Value)?)? {
        if let Action::Outbox(outbox) = transform.action {
            defaults.extend(outbox.defaults());
        }
    }
    defaults.extend(settings.get(&SNAPSHOT_MODE).then(|| ("bootstrap_on_start", "true".to_owned())));
    Ok(defaults)
}

fn read(settings: &Settings, output: &mut OutputOptions, notes: &mut Vec<Note>) -> Result<(), ConfigError> {
    refuse_unfit(settings)?;
    let members = &Members::new(settings);
    members.check(notes)?;
    let producer = foreign(settings, "producer").unwrap_or_default();
    let is_kafka = producer == "kafka";
    let value = converter::read(members, Part::Value)?;
    // Only Kafka's keys are bytes. RocketMQ's are text to look messages up by.
    let key = Some(converter::read(members, Part::Key)?).filter(|_| is_kafka).unwrap_or(Converter::PLAIN);
    if value.is_avro() && matches!(producer, "file" | "stdout") {
        let problem = "is Avro, whose bytes cannot be lines; choose a broker as the `producer`, or write JSON";
        return Err(members.invalid(&converter::option_of(members, Part::Value), problem));
    }
    let avro_parts = [(Part::Key, key), (Part::Value, value)].into_iter().filter(|(_, it)| it.is_avro());
    let registry = converter::registry(members, &Vec::from_iter(avro_parts.map(|(part, _)| part)))?;
    let usual_names = if registry.is_some() { Adjustment::Avro } else { Adjustment::None };
    let transforms = transforms::read(members, value)?;
    let tombstones = settings.get(&TOMBSTONES).unwrap_or(is_kafka);
    if !is_kafka {
        refuse_deletes_by_key(members, &transforms, tombstones)?;
    }
    let options = Options {
        prefix: prefix(settings)?,
        is_mariadb: settings.get(&CONNECTOR_CLASS),
        key,
        value,
        registry: registry.map(Arc::new),
        modes: modes(settings, output.null_zerodates)?,
        schema_names: settings.get(&SCHEMA_NAME_MODE).unwrap_or(usual_names),
        field_names: settings.get(&FIELD_NAME_MODE).unwrap_or(usual_names),
        tombstones,
        release: release(settings)?,
        skipped: skipped_operations(settings)?,
        skips_unchanged: settings.get(&SKIP_UNCHANGED),
        transactions: settings.get(&TRANSACTIONS),
        heartbeat: Some(Duration::from_millis(settings.get(&HEARTBEAT_INTERVAL))).filter(|it| !it.is_zero()),
        placeholder: settings.get(&PLACEHOLDER).map(str::to_owned),
        topics: topics(settings)?,
        transforms,
        truncations: rules::truncations(members)?,
        propagated_columns: members.list_in(&PROPAGATED_COLUMNS)?,
        propagated_types: members.list_in(&PROPAGATED_TYPES)?,
        tables: rules::table_lists(members)?,
    };
    output.column_rules = rules::column_rules(members, output.column_rules.clone())?;
    output.routing.listed_keys = rules::listed_keys(members)?;
    if settings.get(&CONTEXT_HEADERS) && options.release.series > (3, 2) {
        output.headers = context_headers(&options);
    }
    output.ddl = settings.get(&SCHEMA_CHANGES);
    output.row_query = settings.get(&INCLUDE_QUERY);
    output.format = Format::Debezium(Arc::new(options));
    Ok(())
}

fn context_headers(options: &Options) -> Vec<(String, String)> {
    let run_id = Uuid::new_v4().to_string();
    let headers = [
        ("connectorLogicalName", &*options.prefix),
        ("taskId", "0"),
        ("connectorName", options.connector()),
        ("runId", &run_id),
    ];
    headers.map(|(name, value)| (format!("__debezium.context.{name}"), value.to_owned())).into()
}

fn refuse_unfit(settings: &Settings) -> Result<(), ConfigError> {
    let problem = |why| format!("does not go with `format=debezium`: {why}");
    UNFIT.iter().try_for_each(|(names, why)| refuse_any(settings, names, &problem(why)))?;
    let mut changed = FIXED.iter().filter(|(name, value, _)| foreign(settings, name) != Some(value));
    changed.try_for_each(|(name, _, why)| refuse_any(settings, &[name], &problem(why)))
}

/// A message without a row says nothing where it has no key.
fn refuse_deletes_by_key(members: &Members<'_>, transforms: &[Transform], tombstones: bool) -> Result<(), ConfigError> {
    if tombstones {
        return Err(members
            .settings
            .invalid(&TOMBSTONES, "needs `producer=kafka`, since a tombstone is nothing but a key"));
    }
    let loses_deletes = |transform: &Transform| match &transform.action {
        Action::Unwrap(unwrap) => {
            matches!(
                (unwrap.deletes, unwrap.keeps_tombstones),
                (Deletes::Null | Deletes::Tombstone, _) | (Deletes::Nothing, true)
            )
        }
        _ => false,
    };
    if transforms.iter().any(loses_deletes) {
        let problem = "unwraps a delete into nothing but a key, which only Kafka carries. Set that transform's \
                       `delete.tombstone.handling.mode` to `rewrite`";
        return Err(members.settings.invalid(&TRANSFORMS, problem));
    }
    Ok(())
}

fn release(settings: &Settings) -> Result<Release, ConfigError> {
    let name = settings.get(&RELEASE).trim();
    let mut numbers = name.split('.').map(|number| number.parse().ok());
    let series =
        numbers.next().flatten().zip(numbers.next().flatten()).filter(|series| ((2, 0)..=(3, 7)).contains(series));
    let series =
        series.ok_or_else(|| settings.invalid(&RELEASE, "must be from 2.0 to 3.7, such as `2.7` or `2.7.3.Final`"))?;
    let ending = ["", ".0.Final", ".Final"].get(name.matches('.').count()).unwrap_or(&"");
    Ok(Release { name: format!("{name}{ending}"), series })
}

fn modes(settings: &Settings, null_zerodates: bool) -> Result<Modes, ConfigError> {
    let zero_dates = match (null_zerodates, settings.get(&ZERO_DATE_FALLBACK)) {
        (true, true) => {
            return Err(settings.invalid(&ZERO_DATE_FALLBACK, "and `output_null_zerodates` exclude each other"));
        }
        (true, false) => ZeroDates::Optional,
        (false, true) => ZeroDates::Fallback,
        (false, false) => ZeroDates::Null,
    };
    Ok(Modes {
        decimal: settings.get(&DECIMAL_MODE),
        time: settings.get(&TIME_MODE),
        binary: settings.get(&BINARY_MODE),
        boolean: settings.get(&BOOLEAN_MODE),
        has_precise_unsigned: settings.get(&UNSIGNED_MODE),
        zero_dates,
    })
}

fn skipped_operations(settings: &Settings) -> Result<Vec<String>, ConfigError> {
    let skipped = Vec::from_iter(items(Some(settings.get(&SKIPPED_OPERATIONS))).map(str::to_lowercase));
    if skipped != ["none"] && !skipped.iter().all(|letter| ["c", "u", "d", "t"].contains(&&**letter)) {
        return Err(
            settings.invalid(&SKIPPED_OPERATIONS, "must be `none`, or some of `c`, `u`, `d` and `t` between commas")
        );
    }
    Ok(skipped)
}

fn topics(settings: &Settings) -> Result<Topics, ConfigError> {
    let (prefix, delimiter) = (prefix(settings)?, delimiter(settings)?);
    let part = |option: Opt<Text>| topic_part(settings, &option.optional()).map(Option::unwrap_or_default);
    // A stream for `PREFIX.>` or a binding for `PREFIX.#` has to get these too, or the first of them would stall delivery.
    let producer = foreign(settings, "producer").unwrap_or_default();
    let mut bulk = [part(BULK_PREFIX)?, prefix.clone()];
    if matches!(producer, "nats" | "rabbitmq") {
        bulk.reverse();
    }
    Ok(Topics {
        schema_changes: if producer == "nats" { format!("{prefix}{delimiter}ddl") } else { prefix.clone() },
        transactions: format!("{prefix}{delimiter}{}", part(TRANSACTION_TOPIC)?),
        heartbeats: format!("{}{delimiter}{prefix}", part(HEARTBEAT_PREFIX)?),
        bulk: bulk.join(&delimiter),
        delimiter,
    })
}
