//! What is worked out once for each table map.

use std::sync::Arc;

use rowtide_binlog::Operation;
use rowtide_change::json::{enclose, write_plain_string};
use rowtide_change::{ColumnReader, KeyChanges, Subject, TablePlan, ValueUse};

use super::Options;
use super::address::Partitioner;
use super::envelope::{Envelope, label};
use super::types::{self, SqlTypes};
use crate::OutputOptions;

/// The kinds of a table's subjects, in the order of [`place_of`].
pub(super) const LOGGED_KINDS: [&str; 3] = ["insert", "update", "delete"];

/// What a broker takes to store the lengths of one header, at most.
const HEADER_LENGTHS: usize = 10;

/// How to write the rows of one table. Rows that wait for the end of their event keep it alive.
#[derive(Debug, Clone)]
pub struct Plan(pub(super) Arc<TableFormat>);

#[derive(Debug)]
pub(super) struct TableFormat {
    pub(super) envelope: Envelope,
    /// The columns of `data` and `old`.
    pub(super) columns: Box<[ColumnReader]>,
    pub(super) sql_types: SqlTypes,
    /// From `isDdl` to the label of `old`.
    pub(super) before_old: Vec<u8>,
    /// From `pkNames` to the label of `sqlType`.
    pub(super) after_old: Vec<u8>,
    pub(super) key: Box<[ColumnReader]>,
    pub(super) partitioner: Partitioner,
    /// Whether an update that takes a row to another key and another partition is a delete and an insert.
    pub(super) splits_moves: bool,
    /// For a sink that needs addresses.
    pub(super) subjects: Option<[Arc<Subject>; 3]>,
    pub(super) has_dead_letters: bool,
    /// The most that the rows of one message may take.
    pub(super) room: usize,
}

impl Plan {
    /// Its subjects are of these `kinds`.
    pub(super) fn new(table: &TablePlan, kinds: [&'static str; 3], output: &OutputOptions, options: &Options) -> Self {
        let all = &table.table().columns;
        let places = Vec::from_iter((0..all.len()).filter(|&place| table.rules()[place].allows(ValueUse::Body)));
        let mut before_old = br#","isDdl":false,"mysqlType":"#.to_vec();
        let start = before_old.len();
        let mut sql_types = SqlTypes::default();
        for (nth, &place) in places.iter().enumerate() {
            let (mysql_type, sql_type) = types::of(&all[place], &table.rules()[place]);
            before_old.extend(label(&all[place].name));
            write_plain_string(&mut before_old, &mysql_type);
            sql_types.push(nth, &label(&all[place].name), sql_type);
        }
        enclose(&mut before_old, start, *b"{}");
        before_old.extend_from_slice(br#","old":"#);

        let key = Vec::from_iter((0..all.len()).filter(|place| table.key().contains(place)));
        let key_names = Vec::from_iter(key.iter().map(|&place| &all[place].name));
        let key_names = serde_json::json!(Some(key_names).filter(|names| !names.is_empty()));
        let after_old = format!(r#","pkNames":{key_names},"sql":"","sqlType":"#).into_bytes();

        let addressing = output.addressing.as_ref();
        let subjects = addressing.map(|it| kinds.map(|kind| options.subject(it, table.name(), kind)));
        let topics = || subjects.iter().flatten().map(|subject| &*subject.topic);
        let partitioned_topic = topics().next().filter(|_| addressing.is_some_and(|it| it.has_partitions));
        let partitioner = Partitioner::new(table, options, partitioned_topic);
        let limits = topics().filter_map(|topic| addressing?.size_limit.of(topic));
        let envelope = Envelope::new(table.route());
        // `sqlType` is no longer than `mysqlType`.
        let fixed = envelope.size() + 2 * before_old.len() + after_old.len();
        let headers: usize = output.headers.iter().map(|(name, value)| name.len() + value.len() + HEADER_LENGTHS).sum();
        Self(Arc::new(TableFormat {
            room: limits.fold(options.max_message_bytes, usize::min).saturating_sub(fixed + headers),
            columns: table.readers(places, ValueUse::Body, label),
            sql_types,
            key: table.readers(key, ValueUse::PrimaryKey, label),
            splits_moves: partitioner.reads_rows() && output.routing.key_changes != KeyChanges::Update,
            has_dead_letters: addressing.is_some_and(|it| it.dead_letter_topic.is_some()),
            envelope,
            before_old,
            after_old,
            partitioner,
            subjects,
        }))
    }
}

/// The place of what belongs to `operation`, in a list of three.
#[inline]
pub(super) fn place_of(operation: Operation) -> usize {
    match operation {
        Operation::Insert => 0,
        Operation::Update => 1,
        Operation::Delete => 2,
    }
}
