//! How a part of the decoder learns of the logged changes, as the bootstrap's merger has to.

use std::sync::Arc;

use rowtide_binlog::{Group, Gtid, Position, RowBuffer, RowsEvent};
use rowtide_change::TablePlan;
use rowtide_schema::{Applied, Bounds, Layout, Statement, TableName};

use super::{Failure, Outbox};

/// Is shown a transaction's changes before their messages are written. It writes none, and may note progress.
pub(super) trait Observer {
    /// Whether it has to see the rows of `table`. This is asked for each event.
    fn watches(&self, table: &TableName) -> bool;

    fn note_rows(&mut self, rows: ObservedRows<'_>, outbox: &mut Outbox) -> Result<(), Failure>;

    /// A cascade has reached the table that it watches.
    fn note_cascade(&mut self, touch: Touch<'_>, commit: Commit, is_xa: bool, outbox: &mut Outbox);

    fn note_statement(&mut self, statement: &Statement, applied: &Applied, outbox: &mut Outbox);

    /// Has the rows of `table` within `bounds` loaded, or all of them, from after the transaction at hand. The request is
    /// stored with the checkpoint.
    fn request_load(&mut self, table: &TableName, bounds: Option<&Bounds>, outbox: &mut Outbox);

    /// A row has been inserted into the stream's own `bootstrap` table.
    fn note_request(&mut self);
}

/// One event of a table that is watched, with what it takes to read it.
pub(super) struct ObservedRows<'a> {
    pub(super) event: &'a RowsEvent<'a>,
    pub(super) plan: &'a TablePlan,
    pub(super) layout: &'a Layout,
    pub(super) buffer: &'a mut RowBuffer,
    pub(super) commit: Commit,
    pub(super) is_xa: bool,
}

/// What is known of the rows that a cascade has changed.
#[derive(Clone, Copy)]
pub(super) enum Touch<'a> {
    /// Their foreign key had the values that this text stands for.
    Values(&'a str),
    /// They may be any.
    Any,
    /// These columns have changed, in rows that get no message of their own.
    Changed(&'a [&'a str]),
}

/// A transaction's place in the log.
#[derive(Debug, PartialEq)]
pub(super) struct Commit {
    pub(super) end: Position,
    pub(super) gtid: Option<Gtid>,
}

impl Commit {
    pub(super) fn of(group: &Group<'_>, file: &Arc<str>) -> Self {
        Self { end: Position::in_file(Arc::clone(file), group.end_offset), gtid: group.gtid }
    }

    pub(super) fn is_before(&self, mark: &Position) -> bool {
        match (&mark.gtids, &self.gtid) {
            (Some(gtids), Some(gtid)) => gtids.contains(gtid),
            _ => mark.covers(&self.end),
        }
    }
}
