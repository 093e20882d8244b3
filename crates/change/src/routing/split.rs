//! An update that moves a row becomes a delete where it was, and an insert where it is now.
//!
//! What must hold: whoever keeps the last message under each key has no row under a key that it has left, and an insert
//! has every column. The delete is made of the image before and the insert of the one after, and the filter judges each
//! by itself. So a row that leaves the filter's rules on values is deleted, and one that enters them is inserted.
//!
//! Partial images may not add up to a row. The update then stays one, since only its consumer has the other columns, and
//! the delete of the old key follows it rather than take those away first.

use std::sync::Once;

use rowtide_binlog::{Cell, Operation, Row};

use crate::row::RowFault;
use crate::{RowChange, RowError, RowReader, TablePlan, ValueUse};

/// What becomes of an update that changes a row's key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum KeyChanges {
    /// It is split where the partition follows the key, or the topic is compacted. One that crosses the filter always is.
    #[default]
    Auto,
    /// It is a delete and an insert.
    Split,
    /// It is one update under the new key, as in Maxwell.
    Update,
}

impl TablePlan {
    /// Splits each update that changes the key, or one of the columns `also`.
    pub fn split_updates(&mut self, also: impl IntoIterator<Item = usize>) {
        let also = also.into_iter().filter(|_| !self.route.key.is_empty());
        self.route.split_by = Some(self.route.key.iter().copied().chain(also).collect());
    }

    /// Splits only those updates that take a row into the filter's rules on values, or out of them.
    pub fn split_at_filter(&mut self) {
        let has_rules = self.tested_columns().next().is_some();
        self.route.split_by = has_rules.then(Box::default);
    }

    /// The columns whose change can split an update.
    pub fn split_columns(&self) -> impl Iterator<Item = usize> {
        self.route.split_by.iter().flat_map(|columns| columns.iter().copied().chain(self.tested_columns()))
    }

    /// Whether a row that is `logged` so needs [`changes`](Self::changes), where others need only
    /// [`select`](Self::select).
    #[inline]
    pub fn needs_key(&self, logged: Operation) -> bool {
        self.route.is_key_chosen || logged == Operation::Update && self.route.split_by.is_some()
    }

    /// The changes that a row which is `logged` so makes, in order.
    pub fn changes<'r>(
        &self,
        logged: Operation,
        row: &Row<'r>,
        reader: &mut RowReader,
    ) -> Result<[Option<RowChange<'r>>; 2], RowError> {
        let change = self.select(logged, row, reader)?;
        let changes = match &self.route.split_by {
            Some(columns) if self.effect(logged, row) == Some(Operation::Update) && self.may_move(row) => {
                self.split(columns, row, self.select(Operation::Delete, row, reader)?, change)
            }
            _ => [change, None],
        };
        if self.route.is_key_chosen {
            changes.iter().flatten().try_for_each(|change| self.require_key(change))?;
        }
        Ok(changes)
    }

    /// Most updates cannot, and so are spared a second test by the filter.
    fn may_move(&self, row: &Row<'_>) -> bool {
        let is_kept = |column| [Cell::Absent, row.before.cell(column)].contains(&row.after.cell(column));
        !self.split_columns().all(is_kept)
    }

    /// `delete` and `update` are there if the filter passes the row as it was, and as it is.
    fn split<'r>(
        &self,
        columns: &[usize],
        row: &Row<'r>,
        delete: Option<RowChange<'r>>,
        update: Option<RowChange<'r>>,
    ) -> [Option<RowChange<'r>>; 2] {
        let is_changed = |&column: &usize| match (row.before.cell(column), row.after.cell(column)) {
            (Cell::Absent, _) | (_, Cell::Absent) => false,
            (before, after) => before != after,
        };
        let Some(update) = update else { return [delete, None] };
        if delete.is_some() && !columns.iter().any(is_changed) {
            return [Some(update), None];
        }
        let is_known = |column: usize| !self.rules[column].allows(ValueUse::Body) || has_column(&update, column);
        if (0..self.rules.len()).all(is_known) {
            return [delete, Some(update.into_insert())];
        }
        self.warn_of_partial_image();
        [Some(update), delete.filter(|_| self.key().iter().any(is_changed))]
    }

    #[cold]
    fn warn_of_partial_image(&self) {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            tracing::warn!(
                "a row of {:?} has moved, and the binlog lacks some of its columns. Such a change stays an update, \
                 followed by the delete of its old key. For a delete and a whole insert, set binlog_row_image=FULL",
                self.table().name.to_string()
            );
        });
    }

    /// The server logs a primary key under any row image, but not a key that rowtide has chosen.
    fn require_key(&self, change: &RowChange<'_>) -> Result<(), RowError> {
        if let Some(name) = &self.route.lacked_key_column {
            return Err(RowError::new(name, RowFault::NoKeyColumn));
        }
        match self.key().iter().find(|&&column| !has_column(change, column)) {
            Some(&column) => Err(RowError::new(&self.table().columns[column].name, RowFault::KeyNotLogged)),
            None => Ok(()),
        }
    }
}

fn has_column(change: &RowChange<'_>, column: usize) -> bool {
    change.current.cell(column) != Cell::Absent || change.previous.cell(column) != Cell::Absent
}
