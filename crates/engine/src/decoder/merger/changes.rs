//! What the stream's own changes mean for the load at hand.

use rowtide_binlog::{Cell, EventKind, Image, Inflater, Operation, QueryEvent, TableMap};
use rowtide_change::Encoder;
use rowtide_mysql::{Images, KeyReader};
use rowtide_schema::{Applied, Bounds, Change, Statement, TableName};
use tracing::warn;

use super::window::Coverage;
use super::{Attempt, Merger};
use crate::decoder::body::Body;
use crate::decoder::observer::{Commit, ObservedRows, Observer, Touch};
use crate::decoder::routes::name_of;
use crate::decoder::{Failure, Outbox};

impl<E: Encoder> Observer for Merger<E> {
    /// Whether `table` is that of the load at hand.
    #[inline]
    fn watches(&self, table: &TableName) -> bool {
        self.progress.load.as_ref().is_some_and(|load| self.name_case.same_table(&load.request.table, table))
    }

    /// Notes the keys that an event of that table changes.
    #[cold]
    fn note_rows(&mut self, rows: ObservedRows<'_>, outbox: &mut Outbox) -> Result<(), Failure> {
        let ObservedRows { event, plan, layout, buffer, commit, is_xa } = rows;
        let Some(walk) = self.progress.load.as_mut().and_then(|load| load.walk.as_mut()) else { return Ok(()) };
        let Some(keys) = KeyReader::new(&walk.columns, plan.table(), layout) else {
            self.start_over("its key has gone", outbox);
            return Ok(());
        };
        let mut window = match &mut self.attempt {
            Some(Attempt { open: Some(open), .. }) => Some(&mut open.window),
            _ => None,
        };
        if let Some(window) = &mut window {
            window.enter(commit, is_xa);
        }
        let keeps_rows = self.keeps_rows && window.as_mut().is_some_and(|it| it.keeps_rows_of(layout));
        let [old, new] = &mut self.keys;
        let owed = walk.owed.len();
        let mut rows = event.rows(buffer)?;
        let mut is_lost = false;
        while let Some(row) = rows.next_row()? {
            let Some(operation) = plan.effect(event.operation, &row) else { continue };
            let has_old = operation != Operation::Insert && keys.read(row.before, Image::default(), old).is_some();
            let has_new = operation != Operation::Delete && keys.read(row.after, row.before, new).is_some();
            // An insert may lack its key too, but then every later change to that row has it.
            is_lost |= operation != Operation::Insert && !has_old;
            let is_absent = |column| [row.after, row.before].iter().all(|image| image.cell(column) == Cell::Absent);
            let is_carried = !self.keeps_rows && !(0..plan.table().columns.len()).any(is_absent);
            if let Some(window) = &mut window {
                if has_old {
                    window.note(old, Coverage::Whole);
                }
                if has_new && is_carried {
                    window.note(new, Coverage::Whole);
                } else if has_new {
                    let kept = keeps_rows.then(|| Images::after_change(&row, layout)).flatten();
                    let coverage = kept.filter(|row| window.has_room(row)).map_or(Coverage::Partial, Coverage::Kept);
                    window.note(new, coverage);
                }
            }
            if has_old && has_new && !is_carried {
                walk.follow_move(old, new);
            }
        }
        let owes_more = walk.owed.len() > owed;
        let is_too_full = window.is_some_and(|window| window.is_too_full());
        if owes_more && walk.owes_too_much() {
            self.start_over("too many of its rows have moved to other keys in changes that do not carry them", outbox);
        } else if owes_more {
            self.save(outbox);
        }
        if is_lost || is_too_full {
            self.end_attempt(outbox);
        }
        Ok(())
    }

    fn note_cascade(&mut self, touch: Touch<'_>, commit: Commit, is_xa: bool, outbox: &mut Outbox) {
        self.follow_cascade(touch, commit, is_xa, outbox);
    }

    /// Ends the attempt if `statement` concerns its table.
    fn note_statement(&mut self, statement: &Statement, applied: &Applied, outbox: &mut Outbox) {
        self.follow_renames(applied, outbox);
        let Some(load) = &self.progress.load else { return };
        let name = &load.request.table;
        let case = self.name_case;
        let is_it = |other: &TableName| case.same_table(name, other);
        let is_replaced = applied.changes.iter().any(|change| match change {
            Change::TableAlter { old, new } => is_it(&old.name) != is_it(&new.name),
            Change::TableCreate(_) | Change::TableDrop(_) => is_it(&change.name()),
            Change::DatabaseDrop { database } => case.same(database, &name.database),
            Change::DatabaseCreate { .. } | Change::DatabaseAlter { .. } => false,
        });
        if is_replaced || applied.unknown.iter().any(|(table, _)| is_it(table)) {
            self.start_over("its table has been replaced", outbox);
        } else if statement.may_redefine(name, case)
            || applied.changes.iter().any(|change| is_it(&change.name()))
            || applied.truncated.iter().any(|truncation| is_it(&truncation.table))
        {
            self.end_attempt(outbox);
        }
    }

    fn request_load(&mut self, table: &TableName, bounds: Option<&Bounds>, outbox: &mut Outbox) {
        self.reload(table, bounds.map(Bounds::to_sql), outbox);
    }

    fn note_request(&mut self) {
        self.mailbox.note_new_request();
    }
}

impl<E: Encoder> Merger<E> {
    /// Whether `group` has rows of the load's table or of its ancestors, or any statement: DDL, or the commit of an XA transaction.
    pub(in crate::decoder) fn may_change_table(
        &self,
        group: &Body<'_>,
        inflater: &mut Inflater,
    ) -> Result<bool, Failure> {
        let open = self.attempt.as_ref().and_then(|attempt| attempt.open.as_ref());
        let is_ancestor =
            |name: &TableName| open.is_some_and(|it| it.ancestors.contains(&self.name_case.table_key(name)));
        let mut found = false;
        group.walk(inflater, |event| {
            found |= match event.kind {
                EventKind::TableMap => {
                    let name = name_of(&TableMap::parse(event)?);
                    self.watches(&name) || is_ancestor(&name)
                }
                EventKind::Query => {
                    let query = QueryEvent::parse(event)?;
                    !query.is_transaction_control() || query.text.starts_with(b"XA COMMIT")
                }
                _ => false,
            };
            Ok(())
        })?;
        Ok(found)
    }

    pub(super) fn start_over(&mut self, why: &str, outbox: &mut Outbox) {
        if let Some(load) = self.progress.load.as_mut().filter(|load| load.walk.is_some()) {
            if !self.serves_jobs {
                warn!("{} starts over, as {why}", load.title());
            }
            load.walk = None;
            self.save(outbox);
        }
        self.end_attempt(outbox);
    }
}
