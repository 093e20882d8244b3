//! The options of Canal's messages. Those that Canal has too keep its names.

use jiff::tz::TimeZone;
use rowtide_change::{NameList, TableLists};
use rowtide_options::{
    ConfigError, Note, Opt, Settings, Text, choices, count, group, one_of, positive, secret, switch, text,
};

use super::rules::{CountRule, HashRule, TopicRule, parse_list};
use crate::options::FormatSpec;
use crate::options::format::{Defaults, refuse_any};
use crate::{Format, OutputOptions};

choices!(pub ToAllPartitions: bool { "first" => false, "all" => true });

group! {
    pub const CANAL_GROUP = ("canal", "Canal's messages");
    TOPIC: Option<Text> =
        text("canal.mq.topic", "The default topic, or RabbitMQ's routing key, unless the producer's option is given.").own();
    DYNAMIC_TOPIC: Option<Text> =
        text("canal.mq.dynamicTopic", "Rules `PATTERN` or `TOPIC:PATTERN` that choose a table's topic.").own();
    PARTITION: u32 = count("canal.mq.partition", "The partition of all messages, without a hash.").default("0").own();
    PARTITION_HASH: Option<Text> = text(
        "canal.mq.partitionHash",
        "Rules `PATTERN`, `PATTERN:COLUMN^COLUMN` or `PATTERN:$pk$` that choose what is hashed to find the partition.",
    ).own();
    PARTITIONS_NUM: u32 =
        positive("canal.mq.partitionsNum", "How many partitions that hash chooses from.").default("1").own();
    TOPIC_PARTITION_NUM: Option<Text> =
        text("canal.mq.dynamicTopicPartitionNum", "Rules `PATTERN:NUMBER` that give some topics another number.").own();
    DYNAMIC_QUEUE_PARTITION: bool =
        switch("canal.mq.enableDynamicQueuePartition", "Take that number from the topic itself.").own();
    DATABASE_HASH: bool = switch("canal.mq.database.hash", "Hash the database's name with the columns.").on().own();
    FILTER_TABLES: Option<Text> =
        text("canal.instance.filter.regex", "Patterns for `DATABASE.TABLE`, between commas: the only tables to follow.").own();
    FILTER_OUT_TABLES: Option<Text> =
        text("canal.instance.filter.black.regex", "Such patterns for the tables to leave out.").own();
    FILTER_DDL: bool = switch("canal.instance.filter.query.ddl", "Send no DDL, unless it removes rows.").own();
    FILTER_INSERTS: bool = switch("canal.instance.filter.dml.insert", "Send no logged inserts.").own();
    FILTER_UPDATES: bool = switch("canal.instance.filter.dml.update", "Send no updates.").own();
    FILTER_DELETES: bool = switch("canal.instance.filter.dml.delete", "Send no deletes.").own();
    TIME_ZONE: Text =
        text("canal.timezone", "The zone of TIMESTAMP values, such as `Asia/Shanghai`. Canal takes that of its machine.")
            .default("UTC").own();
    MAX_MESSAGE_SIZE: Text =
        text("canal.max_message_size", "A message of several rows stays below this, and below Kafka's limits.")
            .default("256KiB").own();
    TRUNCATE_PARTITIONS: ToAllPartitions =
        one_of("canal.truncate_partitions", "Where a TRUNCATE goes if the table's rows are in other partitions.")
            .default("first").own();
    OTHERS: Option<Text> = secret("canal.*", "Any other setting of Canal's.")
        .superseded("`rowtide import` turns Canal's files into rowtide's options").own();
}

/// `--format=canal`.
pub(crate) const SPEC: FormatSpec = FormatSpec { options: &["canal.*"], defaults, read };

/// Each producer's option for its topic.
const TOPIC_OPTIONS: [(&str, &str); 5] = [
    ("kafka", "kafka_topic"),
    ("rocketmq", "rocketmq_topic"),
    ("rabbitmq", "rabbitmq_routing_key_template"),
    ("nats", "nats_subject"),
    ("redis", "redis_key"),
];

/// What only Canal's messages are shaped by.
#[derive(Debug, Clone)]
pub struct Options {
    pub(crate) tables: TableLists,
    pub(super) topics: Vec<TopicRule>,
    pub(super) partition: u32,
    pub(super) hashes: Vec<HashRule>,
    /// `None` leaves the number to the sink.
    pub(super) partitions: Option<u32>,
    pub(super) partitions_by_topic: Vec<CountRule>,
    pub(super) hashes_database: bool,
    pub(super) sends_ddl: bool,
    /// Whether inserts, updates and deletes are sent.
    pub(super) sends_rows: [bool; 3],
    /// `None` is UTC.
    pub(super) time_zone: Option<TimeZone>,
    pub(super) max_message_bytes: usize,
    pub(super) truncates_all_partitions: bool,
}

impl Options {
    /// Whether inserts or updates are left out.
    pub(crate) fn may_drop_changes(&self) -> bool {
        !matches!(self.sends_rows, [true, true, _])
    }
}

fn defaults(settings: &Settings) -> Result<Defaults, ConfigError> {
    let producer = settings.scope().find("producer").and_then(|option| settings.given(&option));
    let option = TOPIC_OPTIONS.into_iter().find(|(name, _)| Some(*name) == producer).map(|(_, option)| option);
    Ok(option.zip(settings.get(&TOPIC).map(|topic| topic.trim().to_owned())).into_iter().collect())
}

fn read(settings: &Settings, output: &mut OutputOptions, notes: &mut Vec<Note>) -> Result<(), ConfigError> {
    let partitioning = ["producer_partition_by", "producer_partition_columns", "producer_partition_by_fallback"];
    refuse_any(settings, &partitioning, "does not apply to `format=canal`; use `canal.mq.partitionHash`")?;
    let absent = ["output_version", "transaction_topic", "kafka_tombstones"];
    refuse_any(settings, &absent, "has no place in Canal's messages; remove it, or choose another `format`")?;
    let counts = [&PARTITIONS_NUM.spec, &TOPIC_PARTITION_NUM.spec, &DYNAMIC_QUEUE_PARTITION.spec];
    if settings.is_set(&PARTITION_HASH) && !counts.iter().any(|option| settings.is_set(option)) {
        let problem = format!("sends everything to the first partition, as in Canal, until `{PARTITIONS_NUM}` is set");
        notes.push(settings.warning(&PARTITION_HASH, problem));
    }
    output.ddl = true;
    output.format = Format::Canal(Box::new(Options {
        tables: TableLists {
            included_tables: names(settings, &FILTER_TABLES)?,
            excluded_tables: names(settings, &FILTER_OUT_TABLES)?,
            ..TableLists::default()
        },
        topics: rules(settings, &DYNAMIC_TOPIC, TopicRule::parse)?,
        partition: settings.get(&PARTITION),
        hashes: rules(settings, &PARTITION_HASH, HashRule::parse)?,
        partitions: Some(settings.get(&PARTITIONS_NUM)).filter(|_| !settings.get(&DYNAMIC_QUEUE_PARTITION)),
        partitions_by_topic: rules(settings, &TOPIC_PARTITION_NUM, CountRule::parse)?,
        hashes_database: settings.get(&DATABASE_HASH),
        sends_ddl: !settings.get(&FILTER_DDL),
        sends_rows: [&FILTER_INSERTS, &FILTER_UPDATES, &FILTER_DELETES].map(|filter| !settings.get(filter)),
        time_zone: time_zone(settings)?,
        max_message_bytes: settings.size(&MAX_MESSAGE_SIZE)?.try_into().unwrap_or(usize::MAX),
        truncates_all_partitions: settings.get(&TRUNCATE_PARTITIONS),
    }));
    Ok(())
}

fn names(settings: &Settings, option: &Opt<Option<Text>>) -> Result<NameList, ConfigError> {
    NameList::parse(settings.get(option).unwrap_or_default())
        .map_err(|error| settings.invalid(option, error.to_string()))
}

fn rules<T>(
    settings: &Settings,
    option: &Opt<Option<Text>>,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, ConfigError> {
    parse_list(settings.get(option).unwrap_or_default(), parse).map_err(|problem| settings.invalid(option, problem))
}

fn time_zone(settings: &Settings) -> Result<Option<TimeZone>, ConfigError> {
    let name = settings.get(&TIME_ZONE).trim();
    if name.eq_ignore_ascii_case("UTC") {
        return Ok(None);
    }
    let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name);
    let problem = "must be a zone that this machine knows, such as `Asia/Shanghai`, or an offset such as `+08:00`";
    zone.map(Some).map_err(|_| settings.invalid(&TIME_ZONE, problem))
}
