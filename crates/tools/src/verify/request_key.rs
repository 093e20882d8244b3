//! How a request for a repair names a row, where the key in its messages will not do.
//!
//! The instance finds a row by the key's own values, and addresses a delete from the values that the request has. Messages
//! lack the first where a mask hashes a column of the key, and a key's text lacks the second where `key_columns` names other
//! columns. Both are then taken from a row's image: that of SELECT, or for an extra key that in the binlog. Values that a
//! rule hides are sealed at once, so no file, report or request has them.

use std::sync::Arc;

use rowtide_binlog::{Operation, Row};
use rowtide_change::{ColumnReader, ColumnRule, ColumnRules, MaskKey, RowReader, TablePlan, ValueUse};
use rowtide_schema::{Layout, Table};

use super::{Run, key};

/// The columns that a table's requests have.
#[derive(Debug, Clone)]
pub(super) struct RequestColumns {
    /// Those of the key along which it is read.
    pub(super) key: Vec<String>,
    /// The others that a delete needs for its address.
    address: Vec<String>,
    /// Whether a rule hides the values of any.
    pub(super) is_sealed: bool,
}

/// Reads those columns from the rows of one layout.
pub(super) struct RequestKeyReader {
    plan: TablePlan,
    columns: Box<[ColumnReader]>,
    reader: RowReader,
    seal: Option<MaskKey>,
}

impl RequestColumns {
    pub(super) fn new(run: &Run<'_>, table: &Table, key: Vec<String>) -> Self {
        let output = &run.config.output;
        let in_messages = output.routing.key(table).into_iter().map(|place| table.columns[place].name.to_string());
        let address = Vec::from_iter(in_messages.filter(|name| !key.contains(name)));
        let rules = output.column_rules.of_table(table, run.catalog);
        let is_hidden = |name: &String| table.column_index(name).is_some_and(|place| rules[place] != ColumnRule::Keep);
        Self { is_sealed: key.iter().chain(&address).any(is_hidden), key, address }
    }

    /// Whether the text of an extra key tells all that its request needs.
    pub(super) fn are_in_messages(&self) -> bool {
        !self.is_sealed && self.address.is_empty()
    }

    /// `None` unless `table` has them all.
    pub(super) fn reader(&self, run: &Run<'_>, table: &Arc<Table>, layout: &Layout) -> Option<RequestKeyReader> {
        let places = self.key.iter().chain(&self.address).map(|name| table.column_index(name));
        let plan = TablePlan::new(table, layout, None, &ColumnRules::default(), run.catalog, false);
        let columns = plan.readers(places.collect::<Option<Vec<_>>>()?, ValueUse::Body, |_| Vec::new());
        let seal = self.is_sealed.then(|| run.config.output.column_rules.key().clone());
        Some(RequestKeyReader { plan, columns, reader: RowReader::default(), seal })
    }
}

impl RequestKeyReader {
    /// The entry of a request for a row that is `logged` so.
    pub(super) fn read(&mut self, logged: Operation, row: &Row<'_>) -> Option<Vec<String>> {
        let change = self.plan.select(logged, row, &mut self.reader).ok()??;
        let mut values = self.reader.key_values(&change, None);
        let text = |column| {
            let mut json = Vec::new();
            values.write(column, &mut json).ok()?;
            // A request has no way to spell NULL.
            str::from_utf8(&json).ok().filter(|json| *json != "null").map(key::unquote)
        };
        let texts = self.columns.iter().map(text).collect::<Option<Vec<_>>>()?;
        let Some(seal) = &self.seal else { return Some(texts) };
        Some(vec![seal.seal(&serde_json::to_vec(&texts).ok()?)])
    }
}
