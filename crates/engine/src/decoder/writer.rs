//! The one way of a row into a batch, whether it was logged, loaded or repaired: its table's plan, then the encoder.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::mem;

use rowtide_binlog::{Group, Operation, Row};
use rowtide_change::{
    Batch, EncodeError, Encoder, EventWriter, Route, RowChange, RowReader, TablePlan, TransactionInfo,
    TransactionMarker, Version,
};
use rowtide_formats::OutputOptions;
use rowtide_monitor::{RowKind, TableLabel};

use super::Outbox;
use crate::error::Result;
use crate::versions::{Versions, next_reading};

/// A table's plan, with what the encoder has made of it.
pub(super) struct Plans<E: Encoder> {
    pub(super) table: TablePlan,
    pub(super) encoding: E::Plan,
}

pub(super) struct Writer<E> {
    pub(super) encoder: E,
    /// For the filter's rules on values.
    reader: RowReader,
    events: EventWriter,
    pub(super) outbox: Outbox,
    versions: Option<Versions>,
    marker: Option<Box<Marker>>,
    /// How many changes of the row at hand are written. If the second has failed, the row is tried again.
    written_changes: usize,
}

/// What the marker of the transaction at hand will say.
#[derive(Default)]
struct Marker {
    id: String,
    counts: BTreeMap<Route, u64>,
}

impl<E: Encoder> Writer<E> {
    pub(super) fn new(encoder: E, outbox: Outbox, options: &OutputOptions) -> Self {
        Self {
            encoder,
            reader: RowReader::default(),
            events: EventWriter::default(),
            outbox,
            versions: options.version.then(Versions::default),
            marker: options.transaction_topic.is_some().then(Box::default),
            written_changes: 0,
        }
    }

    /// Starts the transaction that the group `commit` commits.
    #[inline]
    pub(super) fn begin_transaction(&mut self, info: TransactionInfo, commit: &Group<'_>) {
        self.encoder.begin(info);
        self.written_changes = 0;
        if let Some(versions) = &mut self.versions {
            versions.begin_transaction(next_reading(self.outbox.version_reading(), commit.timestamp()));
        }
        if let Some(marker) = &mut self.marker {
            marker.counts.clear();
            marker.id.clear();
            // Writing to memory cannot fail.
            let _ = match commit.gtid {
                Some(gtid) => write!(marker.id, "{gtid}"),
                None => write!(marker.id, "{}:{}", self.outbox.position().file, commit.offset),
            };
            self.encoder.set_transaction_id(&marker.id);
        }
    }

    /// To be called for each of its rows events and statements.
    #[inline]
    pub(super) fn begin_event(&mut self) {
        if let Some(versions) = &mut self.versions {
            versions.begin_event();
        }
    }

    /// Ends that transaction. Its marker is in the batch of its last message, so the two are committed together.
    #[inline]
    pub(super) fn commit_transaction(&mut self, commit: &Group<'_>) {
        self.commit();
        if self.marker.is_some() {
            self.write_marker(commit.timestamp());
        }
        if let Some(versions) = &mut self.versions {
            versions.end_transaction();
        }
    }

    fn write_marker(&mut self, timestamp: u32) {
        self.begin_event();
        self.set_version();
        if let Some(Marker { id, counts }) = self.marker.as_deref().filter(|marker| !marker.counts.is_empty()) {
            self.encoder.write_marker(&TransactionMarker { id, timestamp, counts }, &mut self.outbox.batch);
        }
    }

    /// Writes and counts the changes of a row that is `logged` so, unless they are filtered out or suppressed.
    #[inline(always)]
    pub(super) fn write_row(
        &mut self,
        plans: &Plans<E>,
        logged: Operation,
        row: &Row<'_>,
        label: TableLabel,
    ) -> Result<(), EncodeError> {
        if plans.table.is_outbox() {
            if self.write_event(plans, logged, row)? {
                self.outbox.tally.count_row(label, RowKind::Insert);
            }
            return Ok(());
        }
        if plans.table.needs_key(logged) {
            return self.write_changes(plans, logged, row, label);
        }
        let Some(change) = plans.table.select(logged, row, &mut self.reader)? else { return Ok(()) };
        self.write_change(plans, &change, label)
    }

    #[inline(never)]
    fn write_changes(
        &mut self,
        plans: &Plans<E>,
        logged: Operation,
        row: &Row<'_>,
        label: TableLabel,
    ) -> Result<(), EncodeError> {
        let changes = plans.table.changes(logged, row, &mut self.reader)?;
        for (index, change) in changes.iter().flatten().enumerate().skip(mem::take(&mut self.written_changes)) {
            self.write_change(plans, change, label).inspect_err(|_| self.written_changes = index)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn write_change(&mut self, plans: &Plans<E>, change: &RowChange<'_>, label: TableLabel) -> Result<(), EncodeError> {
        let route = Some(plans.table.route());
        if self.write(route, |encoder, batch| encoder.write_row(&plans.encoding, change, batch))? {
            self.outbox.tally.count_row(label, row_kind(change.operation()));
        }
        Ok(())
    }

    /// The same for a row of a bootstrap. Says whether it is written.
    #[inline]
    pub(super) fn write_loaded_row(&mut self, plans: &Plans<E>, row: &Row<'_>) -> Result<bool, EncodeError> {
        if plans.table.is_outbox() {
            return self.write_event(plans, Operation::Insert, row);
        }
        let change = match plans.table.needs_key(Operation::Insert) {
            true => plans.table.changes(Operation::Insert, row, &mut self.reader)?[0],
            false => plans.table.select(Operation::Insert, row, &mut self.reader)?,
        };
        let Some(change) = change else { return Ok(false) };
        self.write(None, |encoder, batch| encoder.write_bootstrap(&plans.encoding, &change, batch))
    }

    /// Writes the event of an outbox table's row, if it has one, and says whether it did.
    #[inline(never)]
    fn write_event(&mut self, plans: &Plans<E>, logged: Operation, row: &Row<'_>) -> Result<bool, EncodeError> {
        let Some(change) = plans.table.select(logged, row, &mut self.reader)? else { return Ok(false) };
        let convert = |topic: &str, event: &mut _| self.encoder.convert_event(&plans.encoding, &change, topic, event);
        self.events.write(&plans.table, &change, &mut self.outbox.batch, convert)
    }

    /// Has `encode` write a message with the next version, and say whether it did. If it is a change to the rows of a
    /// table, the transaction's marker counts it for that table's `route`.
    #[inline(always)]
    pub(super) fn write<F>(
        &mut self,
        route: Option<&Route>,
        encode: impl FnOnce(&mut E, &mut Batch) -> Result<bool, F>,
    ) -> Result<bool, F> {
        let version = self.set_version();
        let batch = &mut self.outbox.batch;
        let is_written = encode(&mut self.encoder, batch)?;
        if let (Some(versions), Some(version)) = (&mut self.versions, version) {
            versions.pass_message();
            // Without it, a repeated or late tombstone would remove a newer row.
            if is_written && batch.ends_in_tombstone() {
                batch.add_header(Version::HEADER, &version.digits());
            }
        }
        if let (Some(marker), Some(route), true) = (&mut self.marker, route, is_written) {
            marker.count(route);
        }
        Ok(is_written)
    }

    #[inline(always)]
    fn set_version(&mut self) -> Option<Version> {
        let version = self.versions.as_mut()?.next(self.outbox.version_reading());
        self.encoder.set_version(version);
        Some(version)
    }

    /// Ends a run of messages.
    #[inline]
    pub(super) fn commit(&mut self) {
        self.encoder.commit(&mut self.outbox.batch);
    }

    /// Passes on the definitions that the encoder wants to go first.
    #[inline]
    pub(super) fn announce_schema_changes(&mut self) -> Result<()> {
        let changes = self.encoder.take_schema_changes();
        if changes.is_empty() { Ok(()) } else { self.outbox.announce(changes) }
    }
}

impl Marker {
    fn count(&mut self, route: &Route) {
        match self.counts.get_mut(route) {
            Some(count) => *count += 1,
            None => _ = self.counts.insert(route.clone(), 1),
        }
    }
}

#[inline]
fn row_kind(operation: Operation) -> RowKind {
    match operation {
        Operation::Insert => RowKind::Insert,
        Operation::Update => RowKind::Update,
        Operation::Delete => RowKind::Delete,
    }
}
