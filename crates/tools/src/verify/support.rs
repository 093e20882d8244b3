//! The streams and tables that cannot be judged at all, each with its reason.

use rowtide_change::{ColumnRule, Mask, PartitionBy, TableFilter, ValueUse};
use rowtide_engine::Config;
use rowtide_engine::bootstrap::has_topics_by_type;
use rowtide_engine::selection::{is_private, is_request_table};
use rowtide_mysql::TableShape;
use rowtide_schema::{Table, TableKind};

use super::Run;
use super::sink::sole_tables;

pub(super) const UNREADABLE_FORMAT: &str = "messages of this format cannot be read back";

pub(super) fn check_stream(config: &Config) -> Result<(), String> {
    if config.producer.readback().is_none() {
        return Err("only Kafka, RocketMQ and a file can be read back. Give the instance's own --producer".to_owned());
    }
    if config.output.edits_rows {
        return Err(
            "a script may change, add to or hold back any row, so messages need not be like the table".to_owned()
        );
    }
    if has_topics_by_type(&config.output) {
        return Err("the topic's name has %{type}, so a row's messages are in no order".to_owned());
    }
    Ok(())
}

/// Returns the names of the columns that tell the table's rows apart.
pub(super) fn check_table(run: &Run<'_>, shape: &TableShape) -> Result<Vec<String>, String> {
    let config = run.config;
    let info = &run.source.info;
    let table = &shape.table;
    let is_state = is_request_table(table) || is_private(&table.name, &config.schema_database, info.name_case);
    if table.kind == TableKind::Sequence || is_state {
        return Err("its rows are never delivered".to_owned());
    }
    if matches!(config.filter.for_table(&table.name.database, &table.name.table), TableFilter::Exclude) {
        return Err("the filter excludes it".to_owned());
    }
    if config.output.has_nameless_rows(&table.name) && !sole_tables(run).values().flatten().any(|it| *it == table.name)
    {
        return Err("its rows are unwrapped, and no topic of their own tells whose they are".to_owned());
    }
    let key = shape.key.as_ref().map(|key| key.columns());
    let has_primary_key = |key: &Vec<String>| {
        table.primary_key.iter().all(|place| key.iter().any(|name| **name == *table.columns[*place].name))
    };
    let is_keyed_otherwise = config.output.routing.key(table) != table.primary_key;
    let Some(key) = key.filter(|key| is_keyed_otherwise || has_primary_key(key)) else {
        return Err(match table.primary_key.is_empty() {
            true => "it has no key. Give it a primary key, or a unique one without NULLs",
            false => "its primary key is a prefix or a hash, or has a FLOAT, DOUBLE or SET column",
        }
        .to_owned());
    };
    let rules = config.output.column_rules.of_table(table, run.catalog);
    let hides_rows = |name: &&String| {
        table.column_index(name).is_some_and(|at| !matches!(rules[at], ColumnRule::Keep | ColumnRule::Mask(Mask::Hash)))
    };
    if let Some(name) = key.iter().find(hides_rows) {
        return Err(format!(
            "a rule masks or leaves out {name:?}, which is a part of its key. Only `hash` tells rows apart"
        ));
    }
    if !info.full_row_image && !config.output.nulls {
        return Err("under partial row images and output_nulls=false, a NULL looks like no change".to_owned());
    }
    if let Some(name) = config.output.reordering_column(&config.output.routing.route(&table.name).name, &key) {
        return Err(format!(
            "it is partitioned by the column {name:?}, so a row's messages are in no order. Hash its key"
        ));
    }
    let partition_by = config.output.addressing.as_ref().map(|addressing| &addressing.partition_by);
    match partition_by.and_then(|by| reordering(by, table, &key, &rules)) {
        Some(by) => Err(format!(
            "it is partitioned {by}, so a row's messages are in no order. Set producer_partition_by to database, table \
             or primary_key, or name only columns of the key"
        )),
        None => Ok(key),
    }
}

/// What can send two messages of one key to different partitions, if anything.
fn reordering(by: &PartitionBy, table: &Table, key: &[String], rules: &[ColumnRule]) -> Option<String> {
    match by {
        PartitionBy::Database | PartitionBy::Table | PartitionBy::PrimaryKey => None,
        PartitionBy::TransactionId => Some("by transaction".to_owned()),
        PartitionBy::ThreadId => Some("by thread".to_owned()),
        PartitionBy::Random => Some("at random".to_owned()),
        PartitionBy::Columns { names, fallback } => {
            let is_used = |name: &&String| {
                let mut ruled = table.columns.iter().zip(rules);
                ruled.any(|(column, rule)| *column.name == ***name && rule.allows(ValueUse::Partition))
            };
            match names.iter().filter(is_used).find(|name| !key.contains(name)) {
                Some(name) => Some(format!("by the column {name:?}")),
                None if names.iter().any(|name| is_used(&name)) => None,
                None => reordering(fallback, table, key, rules),
            }
        }
    }
}
