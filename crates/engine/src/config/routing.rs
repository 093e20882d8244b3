//! The options of names, keys, topics and headers.

use std::str::FromStr;

use rowtide_change::{Addressing, KeyChanges, NumberStrings, PartitionBy, Routing, RuleError, Template};
use rowtide_formats::OutputOptions;
use rowtide_options::{ConfigError, Note, Opt, Settings, Text, choices, group, one_of, switch, text};
use rowtide_schema::{Catalog, Table, TableName};
use rowtide_sinks::options::{PRODUCER, source_name, with_source};
use tracing::warn;

use super::Config;

choices!(pub KeyChangesChoice: KeyChanges {
    "auto" => KeyChanges::Auto,
    "split" => KeyChanges::Split,
    "update" => KeyChanges::Update,
});

group! {
    pub const ROUTING_GROUP = ("routing", "Names, keys and routes");
    RENAME: Option<Text> =
        text("rename", "Rules such as `legacy.*=shop.*, shard_*.orders=shop.orders` that rename tables in messages.")
            .own();
    TOPIC_BY_TABLE: Option<Text> =
        text("topic_by_table", "Rules such as `shop.orders=orders` that choose a topic by a table's name in messages.")
            .own();
    KEY_COLUMNS: Option<Text> =
        text("key_columns", "Rules such as `shop.orders=tenant+number` that choose the columns of a table's key.").own();
    KEY_BY_UNIQUE_KEY: bool =
        switch("key_by_unique_key", "Key a table without a primary key by a unique key that is NOT NULL.").own();
    KEY_CHANGES: KeyChangesChoice = one_of(
        "key_changes",
        "Whether a changed key is a delete and an insert. `auto`: where partitions follow keys or topics are compacted.",
    ).default("auto").own();
    KAFKA_TOMBSTONES: bool =
        switch("kafka_tombstones", "Follow each delete with a null value, for compacted topics.").only(&["kafka"]).own();
    PRODUCER_HEADERS: Option<Text> =
        text("producer_headers", "Headers for every message, as `name=value` between commas.").own();
    TRANSACTION_TOPIC: Option<Text> =
        text("transaction_topic", "Topic for a marker after each transaction, with its counts by table.").own();
    OUTPUT_VERSION: bool = switch("output_version", "Write `version`, which grows with each change to a row.").own();
    OUTPUT_BIGINT_STRINGS: bool = switch("output_bigint_strings", "Write the values of BIGINT as strings.").own();
    OUTPUT_DECIMAL_STRINGS: bool = switch("output_decimal_strings", "Write the values of DECIMAL as strings.").own();
    KEY_NUMBER_STRINGS: bool =
        switch("key_number_strings", "Have those two apply to a broker's keys too, which changes them.").own();
}

/// Adds them to `output`, which has the sink's addressing.
pub(super) fn read(settings: &Settings, output: &mut OutputOptions, notes: &mut Vec<Note>) -> Result<(), ConfigError> {
    output.routing = Routing {
        source: source_name(settings)?.map(Into::into),
        renames: rules(settings, &RENAME)?,
        key_columns: rules(settings, &KEY_COLUMNS)?,
        listed_keys: output.routing.listed_keys.clone(),
        by_unique_key: settings.get(&KEY_BY_UNIQUE_KEY),
        key_changes: settings.get(&KEY_CHANGES),
        number_strings: number_strings(settings, notes),
    };
    output.version = settings.get(&OUTPUT_VERSION);
    output.transaction_topic = transaction_topic(settings, output.addressing.as_ref())?;
    output.headers.extend(headers(settings)?);
    let topics = rules(settings, &TOPIC_BY_TABLE)?;
    let Some(addressing) = &mut output.addressing else {
        let idle = [&TOPIC_BY_TABLE, &PRODUCER_HEADERS].into_iter().filter(|option| settings.is_set(option));
        notes.extend(idle.map(|option| settings.warning(option, "is ignored, since this producer is no broker")));
        return Ok(());
    };
    addressing.choose_topics(topics).map_err(|error| settings.invalid(&TOPIC_BY_TABLE, error.to_string()))?;
    addressing.request_table = addressing.request_table.as_ref().map(|name| output.routing.route(name).name);
    output.tombstones = settings.get(&KAFKA_TOMBSTONES) && settings.get(&PRODUCER) == "kafka";
    if output.tombstones {
        check_tombstones(settings, addressing)?;
    }
    Ok(())
}

fn rules<T: FromStr<Err = RuleError>>(settings: &Settings, option: &Opt<Option<Text>>) -> Result<T, ConfigError> {
    T::from_str(&with_source(settings, option)?).map_err(|error| settings.invalid(option, error.to_string()))
}

fn number_strings(settings: &Settings, notes: &mut Vec<Note>) -> NumberStrings {
    let strings = NumberStrings {
        bigint: settings.get(&OUTPUT_BIGINT_STRINGS),
        decimal: settings.get(&OUTPUT_DECIMAL_STRINGS),
        in_keys: settings.get(&KEY_NUMBER_STRINGS),
    };
    if strings.in_keys && !strings.bigint && !strings.decimal {
        let problem = "is ignored without `output_bigint_strings` or `output_decimal_strings`";
        notes.push(settings.warning(&KEY_NUMBER_STRINGS, problem));
    }
    strings
}

/// A file has the markers among its rows, whatever the name.
fn transaction_topic(settings: &Settings, addressing: Option<&Addressing>) -> Result<Option<String>, ConfigError> {
    if !settings.is_set(&TRANSACTION_TOPIC) {
        return Ok(None);
    }
    let template = Template::new(&with_source(settings, &TRANSACTION_TOPIC)?);
    let invalid = |problem| settings.invalid(&TRANSACTION_TOPIC, problem);
    let topic = template.literal().ok_or_else(|| invalid("takes no placeholder but %{source}".to_owned()))?;
    addressing.map_or(Ok(()), |addressing| addressing.topic.check_like(&template)).map_err(invalid)?;
    Ok(Some(topic.to_owned()))
}

/// An error does not quote the entry, whose value may be a token.
fn headers(settings: &Settings) -> Result<Vec<(String, String)>, ConfigError> {
    let header = |(index, entry): (usize, &str)| {
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        match entry.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            Some((name, value))
                if !name.is_empty() && name.chars().all(is_in_name) && !value.contains(char::is_control) =>
            {
                Ok((name.to_owned(), value.to_owned()))
            }
            _ => {
                let shape = "`name=value` on one line, with a name of a-z, A-Z, 0-9, `.`, `_` and `-`";
                Err(settings.invalid(&PRODUCER_HEADERS, format!("has an entry {} that is not {shape}", index + 1)))
            }
        }
    };
    let list = with_source(settings, &PRODUCER_HEADERS)?;
    list.split(',').enumerate().filter(|(_, entry)| !entry.trim().is_empty()).map(header).collect()
}

/// A tombstone removes only what its own partition holds.
fn check_tombstones(settings: &Settings, addressing: &Addressing) -> Result<(), ConfigError> {
    let is_scattered = matches!(
        addressing.partition_by.last_fallback(),
        PartitionBy::TransactionId | PartitionBy::ThreadId | PartitionBy::Random
    );
    let remedy = match (is_scattered, addressing.topic.depends_on_type()) {
        (true, _) => "partition by database, table, primary_key or column",
        (_, true) => "take %{type} out of the topic's name",
        _ => return Ok(()),
    };
    Err(settings
        .invalid(&KAFKA_TOMBSTONES, format!("cannot remove a row whose messages are in other partitions; {remedy}")))
}

impl Config {
    /// Refuses rules that would give the tables in `catalog` wrong keys, and warns of renames that match none.
    pub fn check_routing(&self, catalog: &Catalog) -> Result<(), String> {
        let Routing { renames, key_columns, .. } = &self.output.routing;
        if !self.output.routing.has_rules() {
            return Ok(());
        }
        let tables: Vec<&Table> = self.user_tables(catalog).map(|table| &**table).collect();
        let names: Vec<&TableName> = tables.iter().map(|table| &table.name).collect();
        key_columns.check(&tables).map_err(|error| format!("`{}` {error}", KEY_COLUMNS.spec))?;
        renames.check(names.iter().copied()).map_err(|error| format!("`{}` {error}", RENAME.spec))?;
        for rule in renames.idle(&names) {
            warn!("the rule `{rule}` of `{}` matches no table yet; check its spelling", RENAME.spec);
        }
        Ok(())
    }
}
