//! What a stream asks of its origin besides the next event. A server answers, or else the files of a replay do.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Instant;

use rowtide_binlog::{
    Event, EventError, EventKind, Group, Gtid, Inflater, LogReader, Position, QueryEvent, Role, ServerVersion, XaId,
    XaOutcome, XaPrepare,
};
use rowtide_schema::{Catalog, Statement, Table, TableName};

use crate::error::Result;

/// One event of a scan.
pub struct Seen<'a> {
    /// The event's bytes.
    pub raw: &'a [u8],
    /// The event.
    pub event: Event<'a>,
    /// Its part in its transaction.
    pub role: Role,
    /// The reader, which stands behind the event.
    pub log: &'a LogReader,
}

/// Is shown the events of a scan, until it breaks off.
pub(crate) type Visitor<'a> = dyn FnMut(Seen<'_>) -> Result<ControlFlow<()>, EventError> + 'a;

/// Is shown each query of a scan, with the server that logged it and the place that it starts at.
type QueryVisitor<'a> =
    dyn FnMut(&QueryEvent<'_>, ServerVersion, &LogReader, Position) -> Result<ControlFlow<()>, EventError> + 'a;

/// What a comparison of definitions with the server's has found.
#[derive(Default)]
pub struct Comparison {
    /// The server's definitions of the tables that differ, or that have fewer doubtful labels there.
    pub(crate) corrections: Vec<Table>,
    /// The tables that seem to differ, and could not be read at a moment without DDL.
    pub(crate) undecided: Vec<TableName>,
    /// If there are corrections: a place in the log before which lies all DDL whose effect they show.
    pub(crate) end: Option<Position>,
}

/// What a running server can tell of its tables, and files cannot.
pub trait ServerTables {
    /// The table as it is now, whatever DDL is yet to be read.
    fn present_definition(&self, name: &TableName) -> Result<Option<Table>>;

    /// Whether the server may end the rows of a table that has no key with a hidden row id.
    fn hides_row_ids(&self) -> Result<bool>;

    /// Where the log ends now, and how `tables` [`compare`](Self::compare) after that.
    ///
    /// It is for the transaction at hand, which a stop lets finish.
    fn compare_despite_stop(&self, tables: &[Arc<Table>], position: &Position) -> Result<(Position, Comparison)>;

    /// Compares `tables`, which are ordered by database and were followed up to `position`, with the server's.
    ///
    /// `is_full` says that they are all that the stream follows.
    fn compare(&self, tables: &[Arc<Table>], position: &Position, is_full: bool) -> Result<Comparison>;

    /// Warns if the server has come to keep a database out of its binlog that has a table which the stream `follows`.
    fn watch_binlog_filters(&self, _follows: &dyn Fn(&TableName) -> bool) {}

    /// When all tables are to be compared next.
    fn next_full_comparison(&self) -> Instant;
}

/// Looks along a binlog, and at the tables as they were at a later point of it.
pub trait Lookup: Send + Sync {
    /// Shows `visit` each event from `from` to the log's present end.
    fn scan(&self, from: &Position, visit: &mut Visitor<'_>) -> Result<()>;

    /// Like [`scan`](Self::scan), for the transaction at hand, which a stop lets finish.
    fn scan_despite_stop(&self, from: &Position, visit: &mut Visitor<'_>) -> Result<()> {
        self.scan(from, visit)
    }

    /// Where the group `gtid` starts, which follows `before`, if the log may by now be that of another server.
    fn relocate(&self, _before: &Position, _gtid: &Gtid) -> Result<Option<Position>> {
        Ok(None)
    }

    /// The binlog files that are at hand, up to `last`, from that one back.
    fn files_back_from(&self, last: &str) -> Result<Vec<String>>;

    /// The table's latest definition if no DDL after `position` names it, or else the reason for doubt.
    fn latest_definition(&self, name: &TableName, position: &Position) -> Result<Result<Table, String>>;

    /// The server's tables, if there is a server.
    fn server_tables(&self) -> Option<&dyn ServerTables> {
        None
    }

    /// Shows `visit` each statement after `from` with the file and offset that it starts at, until `to` or the log's end.
    fn scan_statements(
        &self,
        from: &Position,
        to: Option<&Position>,
        visit: &mut dyn FnMut(&Statement, Position) -> ControlFlow<()>,
    ) -> Result<()> {
        self.scan_queries(from, to, &mut |query, version, log, at| {
            Ok(if query.is_transaction_control() {
                Continue(())
            } else {
                visit(&Statement::from_event(query, version).with_rows(log.is_in_transaction()), at)
            })
        })
    }

    /// The catalog at `to`, given that at `from`.
    fn roll_forward(&self, mut catalog: Catalog, from: &Position, to: &Position) -> Result<Catalog> {
        self.scan_statements(from, Some(to), &mut |statement, _| {
            catalog.apply(statement);
            Continue(())
        })?;
        Ok(catalog)
    }

    /// The XA transactions that are committed or rolled back after `from`, until `to`.
    fn settled_between(&self, from: &Position, to: &Position) -> Result<HashSet<XaId>> {
        let mut settled = HashSet::new();
        self.scan_queries(from, Some(to), &mut |query, _, _, _| {
            settled.extend(XaOutcome::parse(query)?.map(|outcome| outcome.id));
            Ok(Continue(()))
        })?;
        Ok(settled)
    }

    /// Shows `visit` what becomes of the XA transaction `id` in `file` before the offset `end`: the head of each group
    /// that prepares it, and `None` for each that settles it.
    fn scan_mentions(&self, id: &XaId, file: &str, end: u64, visit: &mut dyn FnMut(Option<&Group<'_>>)) -> Result<()> {
        let mut inflater = Inflater::default();
        let mut opening = None;
        self.scan(&Position::in_file(file, Position::FIRST_OFFSET), &mut |Seen { raw, event, role, log }| {
            if &*log.position().file != file {
                return Ok(Break(()));
            }
            let (Role::Inside | Role::Ends, Some(description)) = (role, log.description()) else {
                return Ok(Continue(()));
            };
            let (offset, first_event) = opening.get_or_insert_with(|| (event.offset, raw.to_vec()));
            if *offset >= end {
                return Ok(Break(()));
            }
            if role == Role::Ends {
                inflater.expand(&event, &mut |event: &Event<'_>| {
                    match event.kind {
                        EventKind::XaPrepare
                            if XaPrepare::parse(event)? == XaPrepare { id: id.clone(), one_phase: false } =>
                        {
                            visit(Some(&Group::head(first_event, *offset..log.offset(), description)?));
                        }
                        EventKind::Query
                            if XaOutcome::parse(&QueryEvent::parse(event)?)?.is_some_and(|it| it.id == *id) =>
                        {
                            visit(None);
                        }
                        _ => {}
                    }
                    Ok::<(), EventError>(())
                })?;
                opening = None;
            }
            Ok(Continue(()))
        })
    }

    /// Shows `visit` each query that takes effect after `from`, until `to` or the log's end.
    fn scan_queries(&self, from: &Position, to: Option<&Position>, visit: &mut QueryVisitor<'_>) -> Result<()> {
        if to.is_some_and(|to| from.covers(to)) {
            return Ok(());
        }
        let mut inflater = Inflater::default();
        let last_gtids = to.and_then(|to| to.gtids.as_ref());
        self.scan(from, &mut |Seen { event, log, .. }| {
            // A set of GTIDs need not be a beginning of the log: what it leaves out lies after it.
            let is_later = || last_gtids.zip(log.gtid()).is_some_and(|(last, gtid)| !last.contains(gtid));
            let mut flow = Continue(());
            inflater.expand(&event, &mut |event: &Event<'_>| {
                if let (EventKind::Query, Some(description)) = (event.kind, log.description())
                    && flow.is_continue()
                    && !log.is_tentative()
                    && !is_later()
                {
                    let at = Position::in_file(log.position().file.clone(), event.offset);
                    flow = visit(&QueryEvent::parse(event)?, description.version, log, at)?;
                }
                Ok::<(), EventError>(())
            })?;
            Ok(if to.is_some_and(|to| log.has_reached(to)) { Break(()) } else { flow })
        })
    }
}
