//! A first pass over a group, to learn how it ends and which of its rows count, before any is written.

use std::ops::Range;

use rowtide_binlog::{
    Event, EventError, EventKind, Group, Inflater, PlainTransaction, QueryEvent, RowsEvent, TableMap, XaId, XaOutcome,
    XaPrepare,
};
use rowtide_change::TransactionInfo;
use rowtide_schema::{Control, Statement};

use super::Failure;
use super::body::Body;
use super::savepoints::Savepoints;

#[derive(Debug, Default)]
pub(super) struct Outline {
    pub(super) info: TransactionInfo,
    pub(super) ending: Ending,
    /// Whether it is a transaction that has statements, and rows, an XID or a COMMIT besides.
    pub(super) mixes_rows: bool,
    /// Runs of events, by their place in the group, whose rows were rolled back. In order, and apart.
    ///
    /// A server logs such rows when it cannot just cut them from its cache, as after a write to a MyISAM table. The
    /// rows of those tables, which stay, are logged in groups of their own.
    undone: Vec<Range<usize>>,
    /// The run of events whose rows a rollback may have undone, or may not.
    doubtful: Option<Range<usize>>,
}

#[derive(Debug, Default)]
pub(super) enum Ending {
    /// Whatever is not undone takes effect now.
    #[default]
    Final,
    /// Its rows wait for an [`Ending::Settles`].
    Prepares(XaId),
    Settles(XaOutcome),
}

impl Outline {
    #[inline(always)]
    pub(super) fn of(group: &Body<'_>, inflater: &mut Inflater) -> Result<Self, Failure> {
        let Some(PlainTransaction { server_id, thread_id, xid }) = group.plain else {
            return Self::search(group, inflater);
        };
        let thread_id = thread_id.filter(|_| !group.description.version.is_mariadb());
        Ok(Self { info: TransactionInfo { xid: Some(xid), gtid: group.gtid, server_id, thread_id }, ..Self::default() })
    }

    #[inline(never)]
    fn search(group: &Body<'_>, inflater: &mut Inflater) -> Result<Self, Failure> {
        let mut outline = Self::default();
        let mut savepoints = Savepoints::default();
        let mut index = 0;
        outline.info.gtid = group.gtid;
        group.walk(inflater, |event| {
            match event.kind {
                EventKind::Gtid => outline.info.server_id = event.server_id,
                EventKind::Xid => outline.info.xid = Some(event.xid()?),
                EventKind::XaPrepare => {
                    let XaPrepare { id, one_phase } = XaPrepare::parse(event)?;
                    outline.ending = if one_phase { Ending::Final } else { Ending::Prepares(id) };
                }
                EventKind::Query => outline.read_query(event, group, index, &mut savepoints)?,
                EventKind::TableMap => savepoints.note_map(TableMap::parse(event)?.table_id),
                EventKind::Rows => {
                    let (table_id, ends_statement) = RowsEvent::peek(event)?;
                    savepoints.note_rows(table_id, ends_statement);
                }
                _ => {}
            }
            outline.mixes_rows |= matches!(event.kind, EventKind::Rows | EventKind::Xid);
            index += 1;
            Ok(())
        })?;
        Ok(outline)
    }

    /// Whether the rows of the group's event number `index` were rolled back.
    #[inline]
    pub(super) fn is_undone(&self, index: usize) -> bool {
        self.undone.get(self.undone.partition_point(|run| run.end <= index)).is_some_and(|run| run.contains(&index))
    }

    /// Whether the log leaves open if the rows that event number `index` maps were rolled back.
    #[inline]
    pub(super) fn is_in_doubt(&self, index: usize) -> bool {
        self.doubtful.as_ref().is_some_and(|run| run.contains(&index) && !self.is_undone(index))
    }

    #[inline]
    fn read_query(
        &mut self,
        event: &Event<'_>,
        group: &Group<'_>,
        index: usize,
        savepoints: &mut Savepoints,
    ) -> Result<(), EventError> {
        let query = QueryEvent::parse(event)?;
        if !group.description.version.is_mariadb() {
            self.info.thread_id.get_or_insert(query.thread_id);
        }
        // MariaDB ends so a `CREATE TABLE … SELECT` that has found no row.
        self.mixes_rows |= *query.text == *b"COMMIT";
        if *query.text == *b"ROLLBACK" {
            self.undo(0..index);
        } else if query.is_savepoint() {
            match Statement::from_event(&query, group.description.version).control() {
                Some(Control::Savepoint(name)) => savepoints.set(name, index),
                Some(Control::RollbackTo(name)) => {
                    let rollback = savepoints.roll_back_to(&name);
                    let rollback =
                        rollback.ok_or(EventError::Malformed("a rollback to a savepoint that was never set"))?;
                    self.undo(rollback.since..index);
                    let runs = self.doubtful.take().into_iter().chain(rollback.doubtful);
                    self.doubtful = runs.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end));
                }
                None => return Err(EventError::Malformed("an unreadable savepoint")),
            }
        } else if let Some(outcome) = XaOutcome::parse(&query)? {
            self.ending = Ending::Settles(outcome);
        }
        Ok(())
    }

    fn undo(&mut self, run: Range<usize>) {
        self.undone.truncate(self.undone.partition_point(|earlier| earlier.start < run.start));
        self.undone.push(run);
    }
}
