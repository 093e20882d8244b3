//! Changes to many rows that the server has not logged one by one: truncations, and cascades whose rows are not known.
//!
//! Debezium's envelope has no form for most of them, and many of its consumers fail on a truncation. So they have a topic of
//! their own.

use rowtide_change::{Addressing, Batch, EncodeError, Reference};
use rowtide_schema::Bounds;
use serde_json::{Map, json};

use super::metadata::Facts;
use super::notice::Notices;
use super::options::Options;
use super::rows::MessageWriter;
use super::schema::Type;
use super::types::JSON;
use super::wire::Datum;
use crate::maxwell::{Naming, write_bounds};

/// One such change. Its objects are JSON text, since their members differ from table to table.
#[derive(Debug, Default)]
pub(super) struct BulkChange<'a> {
    pub(super) kind: &'static str,
    pub(super) partitions: &'a [String],
    /// Which rows it is about, if not all.
    pub(super) rows: Option<Vec<u8>>,
    /// The values that an update has given them.
    pub(super) values: Option<Vec<u8>>,
}

pub(super) fn notices(options: &Options, addressing: Option<&Addressing>) -> Notices {
    let key = Type::of_fields([("db", Type::String.required()), ("table", Type::String.optional())]);
    let value = Type::of_fields([
        ("type", Type::String.required()),
        ("source", options.source_schema()),
        ("partitions", Type::array(Type::String.required()).required()),
        ("rows", Type::String.optional().logical(JSON)),
        ("values", Type::String.optional().logical(JSON)),
        ("ts_ms", Type::Int64.required()),
    ]);
    let schemas =
        [key.required().logical("rowtide.BulkChangeKey"), value.required().logical("rowtide.BulkChangeValue")];
    Notices::new(options, addressing, ("bulk", &options.topics.bulk), schemas)
}

impl BulkChange<'_> {
    pub(super) fn write(
        &self,
        notices: &Notices,
        facts: &Facts<'_>,
        writer: &mut MessageWriter,
        batch: &mut Batch,
    ) -> Result<(), EncodeError> {
        let source = facts.source();
        let partitions = Vec::from_iter(self.partitions.iter().map(|name| Datum::Text(name)));
        let [rows, values] =
            [&self.rows, &self.values].map(|json| json.as_deref().and_then(|it| str::from_utf8(it).ok()).into());
        let value =
            [self.kind.into(), Datum::Spelled(&source), Datum::List(&partitions), rows, values, facts.now_millis()];
        notices.write(&[facts.database.into(), facts.table.into()], &value, writer, batch)?;
        writer.registrar.host.iter().for_each(|host| host.count_bulk_change());
        Ok(())
    }
}

/// An object that has, for each column of a foreign key, the column that it refers to.
pub(super) fn describe(references: &[Reference]) -> Vec<u8> {
    let parent =
        |it: &Reference| json!({"database": it.parent_database, "table": it.parent_table, "column": it.parent_column});
    json!(Map::from_iter(references.iter().map(|it| (it.column.clone(), parent(it))))).to_string().into_bytes()
}

/// An object with the bounded `column`, its `ranges` and its single `values`.
pub(super) fn describe_bounds(bounds: &Bounds) -> Vec<u8> {
    let mut json = Vec::new();
    write_bounds(&mut json, bounds, Naming::AsIs);
    json
}
