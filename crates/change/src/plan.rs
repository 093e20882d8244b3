//! All that can be decided once per table map, so that the per-row loop only copies and converts.

use std::sync::Arc;

use rowtide_binlog::{Cell, ColumnType, Operation, Row};
use rowtide_schema::{Catalog, Layout, Table};

use crate::block::Snippet;
use crate::filter::without_values;
use crate::outbox::EventPlan;
use crate::routing::{Routing, TableRoute};
use crate::value::{Shape, ValueWriter};
use crate::{
    ColumnRule, ColumnRules, Exposure, MaskKey, RowChange, RowError, RowReader, ValueRule, ValueRules, ValueUse,
};

/// Which rows of one table are delivered, and what becomes of each column. It is the same for every format.
#[derive(Debug)]
pub struct TablePlan {
    /// The definition as an encoder may see it.
    table: Arc<Table>,
    /// The whole definition.
    definition: Arc<Table>,
    pub(crate) route: TableRoute,
    types: Box<[ColumnType]>,
    /// One for each of the table's columns.
    pub(crate) rules: Box<[ColumnRule]>,
    mask_key: MaskKey,
    null_zerodates: bool,
    /// The filter's rules on values, the last first.
    tests: Box<[(ValueRule, ColumnReader)]>,
    /// Whether a row that no test matches is delivered.
    included_by_default: bool,
    /// The column that ends a row's period under system versioning.
    row_end: Option<(usize, ColumnType)>,
    is_editable: bool,
    /// Set if the table is an outbox.
    pub(crate) events: Option<Box<EventPlan>>,
}

/// The only way to a column's values. It gives them as the column's rule allows for one [`ValueUse`].
#[derive(Debug)]
pub struct ColumnReader {
    /// Its place in the row images.
    pub(crate) index: usize,
    /// Its place among the readers that were made with it.
    pub(crate) nth: usize,
    pub(crate) label: Snippet,
    pub(crate) value: ValueWriter,
    pub(crate) name: Box<str>,
}

impl ColumnReader {
    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Appends the text that is to stand before its value, such as `,"name":`.
    #[inline]
    pub fn write_label(&self, out: &mut Vec<u8>) {
        self.label.write(out);
    }

    #[inline]
    pub(crate) fn is_null(&self, cell: Cell<'_>) -> bool {
        match cell {
            Cell::Value(bytes) => self.value.is_null(bytes),
            Cell::Null | Cell::Absent => true,
            Cell::JsonDiffs(_) => self.value.shape() == Shape::Null,
        }
    }
}

impl TablePlan {
    /// For rows of `table` that are laid out as [`Table::fit`] found, and of which `filter` chooses. `catalog` has
    /// the former names by which `rules` may know its columns.
    pub fn new(
        table: &Arc<Table>,
        layout: &Layout,
        filter: Option<&ValueRules>,
        rules: &ColumnRules,
        catalog: &Catalog,
        null_zerodates: bool,
    ) -> Self {
        let mask_key = rules.key().clone();
        let rules = rules.of_table(table, catalog);
        let mut plan = Self {
            table: without_values(table, &rules),
            definition: Arc::clone(table),
            route: TableRoute::new(table, &Routing::default()),
            types: layout.types.as_slice().into(),
            rules,
            mask_key,
            null_zerodates,
            tests: Box::default(),
            included_by_default: filter.is_none_or(|filter| filter.default),
            row_end: layout.row_end.and_then(|index| Some((index, *layout.types.get(index)?))),
            is_editable: true,
            events: None,
        };
        let test = |rule: &ValueRule| {
            let index = table.columns.iter().position(|column| rule.is_for_column(&column.name))?;
            Some((rule.clone(), plan.reader(index, ValueUse::Filter, b"")?))
        };
        plan.tests = filter.map_or(&[][..], ValueRules::rules).iter().rev().filter_map(test).collect();
        plan
    }

    /// The table's definition, without the labels and defaults of masked columns.
    #[inline]
    pub fn table(&self) -> &Arc<Table> {
        &self.table
    }

    /// How the binlog has each of the table's columns.
    pub fn types(&self) -> &[ColumnType] {
        &self.types
    }

    /// The rule for each of the table's columns.
    pub fn rules(&self) -> &[ColumnRule] {
        &self.rules
    }

    /// The columns that the filter's rules on values test.
    pub fn tested_columns(&self) -> impl Iterator<Item = usize> {
        self.tests.iter().map(|(_, column)| column.index)
    }

    /// Whether an editor may see the table's rows.
    pub fn is_editable(&self) -> bool {
        self.is_editable
    }

    /// Keeps the table's rows from any editor.
    pub fn forbid_editing(&mut self) {
        self.is_editable = false;
    }

    /// Excludes the column `name` too.
    pub fn exclude(&mut self, name: &str) {
        if let Some(index) = self.table.column_index(name) {
            self.rules[index] = ColumnRule::Exclude;
        }
    }

    /// Readers for those of `columns` that `usage` may have. Each has the `label` that is made of its name.
    pub fn readers(
        &self,
        columns: impl IntoIterator<Item = usize>,
        usage: ValueUse,
        label: impl Fn(&str) -> Vec<u8>,
    ) -> Box<[ColumnReader]> {
        let reader = |index: usize| self.reader(index, usage, &label(&self.table.columns.get(index)?.name));
        columns.into_iter().filter_map(reader).enumerate().map(|(nth, reader)| ColumnReader { nth, ..reader }).collect()
    }

    fn reader(&self, index: usize, usage: ValueUse, label: &[u8]) -> Option<ColumnReader> {
        let column = self.definition.columns.get(index)?;
        let stored = *self.types.get(index)?;
        let value = match self.rules[index].exposure(usage) {
            Exposure::Omitted => return None,
            // Only `exclude_columns` goes without a key, as it does in Maxwell.
            Exposure::Masked(mask)
                if self.rules[index].is_mask() && matches!(usage, ValueUse::PrimaryKey | ValueUse::MessageKey) =>
            {
                ValueWriter::new(stored, &column.data_type, false).masked(mask, &self.mask_key.required())
            }
            // A hash is the same in a key as in the row, and keys have to tell zero dates apart.
            Exposure::Masked(mask) => ValueWriter::new(stored, &column.data_type, false).masked(mask, &self.mask_key),
            Exposure::Clear if matches!(usage, ValueUse::MessageKey | ValueUse::Partition) => {
                ValueWriter::for_key(stored, &column.data_type, self.null_zerodates)
            }
            Exposure::Clear => ValueWriter::new(stored, &column.data_type, self.null_zerodates),
        };
        let value = if self.route.number_strings.covers(stored, usage) { value.quoted() } else { value };
        Some(ColumnReader { index, nth: 0, label: Snippet::new(label), value, name: column.name.clone() })
    }

    /// The change that a row which is `logged` so makes, unless the filter holds it back.
    #[inline]
    pub fn select<'r>(
        &self,
        logged: Operation,
        row: &Row<'r>,
        reader: &mut RowReader,
    ) -> Result<Option<RowChange<'r>>, RowError> {
        let Some(operation) = self.effect(logged, row) else { return Ok(None) };
        let change = RowChange::new(row, operation);
        for (rule, column) in &self.tests {
            if reader.matches(rule, column, &change)? {
                return Ok(rule.includes().then_some(change));
            }
        }
        Ok(self.included_by_default.then_some(change))
    }

    /// What a logged change does to the table's current rows. Under system versioning that can be nothing, and a
    /// delete is logged as an update that ends the row's period.
    #[inline]
    pub fn effect(&self, logged: Operation, row: &Row<'_>) -> Option<Operation> {
        let Some((index, stored)) = self.row_end else { return Some(logged) };
        let is_past = |cell| matches!(cell, Cell::Value(end) if !is_end_of_time(end, stored));
        match (is_past(row.before.cell(index)), is_past(row.after.cell(index)), logged) {
            (false, false, _) => Some(logged),
            (false, true, Operation::Update) => Some(Operation::Delete),
            _ => None,
        }
    }
}

/// The greatest transaction id, or the last microsecond of 2038-01-19 (of 2106-02-07 since MariaDB 11.5).
fn is_end_of_time(cell: &[u8], stored: ColumnType) -> bool {
    match stored {
        ColumnType::Int { .. } => cell == [0xff; 8],
        _ => matches!(cell, [0x7f | 0xff, 0xff, 0xff, 0xff, ..]),
    }
}
