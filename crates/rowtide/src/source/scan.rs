//! Looks along the binlog through a second dump, which has server id 0 so that it never evicts the reader's.

use std::collections::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};

use rowtide_binlog::{
    Event, EventError, EventKind, Group, Inflater, LogReader, Position, QueryEvent, Role, ServerVersion, XaId,
    XaOutcome,
};
use rowtide_mysql::{Connection, DumpMode};
use rowtide_schema::Statement;

use super::{Source, unreadable};
use crate::error::{Cause, Result};

/// One event of a scan.
struct Seen<'a> {
    raw: &'a [u8],
    event: Event<'a>,
    role: Role,
    log: &'a LogReader,
}

impl Source {
    /// Shows `visit` each statement after `from` with the file and offset that it starts at, until `to` or the log's end.
    pub(crate) fn scan_statements(
        &self,
        from: &Position,
        to: Option<&Position>,
        mut visit: impl FnMut(&Statement, Position) -> ControlFlow<()>,
    ) -> Result<()> {
        self.scan_queries(from, to, |query, version, at| {
            Ok(if query.is_transaction_control() {
                Continue(())
            } else {
                visit(&Statement::from_event(query, version), at)
            })
        })
    }

    /// The XA transactions that are committed or rolled back after `from`, until `to`.
    pub(crate) fn settled_between(&self, from: &Position, to: &Position) -> Result<HashSet<XaId>> {
        let mut settled = HashSet::new();
        self.scan_queries(from, Some(to), |query, _, _| {
            settled.extend(XaOutcome::parse(query)?.map(|outcome| outcome.id));
            Ok(Continue(()))
        })?;
        Ok(settled)
    }

    /// Shows `visit` each group of `file` that starts before the offset `end`.
    pub(crate) fn scan_groups(
        &self,
        file: &str,
        end: u64,
        mut visit: impl FnMut(&Group<'_>) -> Result<(), EventError>,
    ) -> Result<()> {
        let (mut bytes, mut offset) = (Vec::new(), 0);
        self.scan(&Position::in_file(file, Position::FIRST_OFFSET), |Seen { raw, event, role, log }| {
            if matches!(role, Role::Inside | Role::Ends) {
                offset = if bytes.is_empty() { event.offset } else { offset };
                bytes.extend_from_slice(raw);
            }
            if &*log.position().file != file || offset >= end {
                return Ok(Break(()));
            }
            if let (Role::Ends, Some(description)) = (role, log.description()) {
                visit(&Group::split_off(&mut &bytes[..], offset, description)?)?;
                bytes.clear();
            }
            Ok(Continue(()))
        })
    }

    /// The binlog files that the server has, up to `last`, from that one back.
    pub(crate) fn files_back_from(&self, last: &str) -> Result<Vec<String>> {
        let files = Connection::open(&self.replication)?.binlog_files()?;
        Ok(files.into_iter().rev().map(|(name, _)| name).skip_while(|name| name != last).collect())
    }

    /// The place to start from, given a file and an offset that rowtide did not store itself.
    ///
    /// A person or Maxwell may name a place inside a transaction. Then this is the transaction's start, or its end if no
    /// row is left. Under `gtid_mode` it comes with its GTID set.
    pub(crate) fn locate(&self, wanted: &Position) -> Result<Position> {
        let files = Connection::open(&self.replication)?.binlog_files()?;
        if let Some(&(_, size)) = files.iter().find(|(name, size)| **name == *wanted.file && wanted.offset > *size) {
            return Err(Cause::PastFileEnd { position: wanted.clone(), size }.into());
        }
        match self.boundary_at(wanted) {
            // The way to `wanted` leads through all that comes before it, and it may be named to get past damage there.
            Err(error) if !error.is_transient() && !self.gtid_mode && self.is_boundary(wanted) => Ok(wanted.clone()),
            outcome => outcome,
        }
    }

    fn boundary_at(&self, wanted: &Position) -> Result<Position> {
        let (mut start, mut is_in_group) = (Position::in_file(wanted.file.clone(), Position::FIRST_OFFSET), false);
        self.scan(&start.clone(), |Seen { event, role, log, .. }| {
            if self.gtid_mode && start.gtids.is_none() {
                start.gtids = event.previous_gtids()?;
            }
            let is_unseen = matches!(role, Role::Inside | Role::Ends) && log.offset() > wanted.offset;
            let only_commits = match event.kind {
                EventKind::Query => *QueryEvent::parse(&event)?.text == *b"COMMIT",
                kind => kind == EventKind::Xid,
            };
            if log.position().file != wanted.file || (is_unseen && !only_commits) {
                return Ok(Break(()));
            }
            match role {
                Role::Inside => is_in_group = true,
                Role::Ends => {
                    start.pass(log.offset(), log.gtid());
                    is_in_group = false;
                }
                // Schema history may begin behind such events, and would not reach back to the end of the last group.
                Role::Aside if !is_in_group => start.offset = start.offset.max(log.aside_end()),
                Role::Aside | Role::OpensFile => {}
            }
            Ok(Continue(()))
        })?;
        Ok(start)
    }

    /// Whether the log can be read from `position` on, and does not go on inside a group there.
    fn is_boundary(&self, position: &Position) -> bool {
        let mut is_inside = false;
        let scanned = self.scan(position, |Seen { event, role, .. }| {
            if matches!(role, Role::Aside | Role::OpensFile) {
                return Ok(Continue(()));
            }
            is_inside = event.kind != EventKind::Gtid;
            Ok(Break(()))
        });
        scanned.is_ok() && !is_inside
    }

    /// Shows `visit` each query that takes effect after `from`, until `to` or the log's end.
    fn scan_queries(
        &self,
        from: &Position,
        to: Option<&Position>,
        mut visit: impl FnMut(&QueryEvent<'_>, ServerVersion, Position) -> Result<ControlFlow<()>, EventError>,
    ) -> Result<()> {
        if to.is_some_and(|to| from.covers(to)) {
            return Ok(());
        }
        let (mut inflater, last_gtids) = (Inflater::default(), to.and_then(|to| to.gtids.as_ref()));
        self.scan(from, |Seen { event, log, .. }| {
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
                    flow = visit(&QueryEvent::parse(event)?, description.version, at)?;
                }
                Ok::<(), EventError>(())
            })?;
            Ok(if to.is_some_and(|to| log.has_reached(to)) { Break(()) } else { flow })
        })
    }

    /// Shows `visit` each event from `from` to the log's present end, unless it breaks off.
    fn scan(
        &self,
        from: &Position,
        mut visit: impl FnMut(Seen<'_>) -> Result<ControlFlow<()>, EventError>,
    ) -> Result<()> {
        let end = Connection::open(&self.replication)?.current_position(from.gtids.is_some())?;
        let (mut dump, mut log) = self.dump(from, DumpMode::ToEnd)?;
        while let Some(raw) = dump.next_event()? {
            if self.control.is_stopping() {
                return Err(Cause::Stopped.into());
            }
            let step = log.read(raw).and_then(|(event, role)| visit(Seen { raw, event, role, log: &log }));
            if step.map_err(|error| unreadable(&log, error))?.is_break() {
                return Ok(());
            }
        }
        // A server that shuts down ends a dump as if that were all, and half a log proves nothing.
        if log.has_reached(&end) { Ok(()) } else { Err(Cause::ScanCut(end).into()) }
    }
}
