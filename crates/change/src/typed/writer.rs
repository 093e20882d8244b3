//! From row images to records. Nothing on the way of a row allocates once the batch's buffers have grown.

use std::sync::Arc;

use rowtide_binlog::{Cell, Image, Operation};

use rowtide_schema::Truncation;

use super::records::{Record, Records, Slot, Source, Start};
use super::{ChangeKind, Position, Table, Value};
use crate::row::{RowFault, row_error};
use crate::value::{Content, Scratch, ValueWriter};
use crate::{Batch, Cascade, ColumnReader, Origin, RowChange, RowError, TablePlan, TransactionInfo, ValueUse, Version};

/// How to record the rows of one table, and how to read them back. It is cheap to clone.
#[derive(Debug, Clone)]
pub struct RecordPlan(pub(super) Arc<Plan>);

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) table: Table,
    /// One for each of the table's columns.
    pub(super) readers: Box<[ColumnReader]>,
    pub(super) keep_binary: bool,
}

impl RecordPlan {
    /// With `keep_binary`, cells are copied as they are. Otherwise each is checked, and text and JSON are converted.
    pub fn new(plan: &TablePlan, keep_binary: bool) -> Self {
        let table = Table::new(plan.table(), &plan.rules, plan.route().clone(), plan.key());
        let readers = plan.readers(table.shown.iter().copied(), ValueUse::Body, |_| Vec::new());
        Self(Arc::new(Plan { table, readers, keep_binary }))
    }

    /// The table as a consumer sees it.
    pub fn table(&self) -> &Table {
        &self.0.table
    }
}

/// Writes the records of one transaction after another.
#[derive(Debug, Default)]
pub struct RecordWriter {
    transaction: TransactionInfo,
    /// That of the transaction's next change.
    index: u64,
    /// That of the next change, if versions are wanted.
    version: Option<Version>,
    file: Arc<str>,
    /// The event at hand, until its first change has taken it into a batch.
    source: Option<Source>,
    scratch: Scratch,
}

impl RecordWriter {
    /// Starts a transaction.
    #[inline]
    pub fn begin(&mut self, transaction: TransactionInfo) {
        self.transaction = transaction;
        self.index = 0;
    }

    /// Sets the version of the next change.
    #[inline]
    pub fn set_version(&mut self, version: Version) {
        self.version = Some(version);
    }

    /// Starts the rows of one event.
    #[inline]
    pub fn begin_rows(&mut self, plan: &RecordPlan, origin: &Origin<'_>) {
        self.source = Some(self.source(plan.clone(), origin));
    }

    /// Adds a row of that event to `batch`. After an error the batch is as it was.
    #[inline]
    pub fn write_row(
        &mut self,
        RecordPlan(plan): &RecordPlan,
        row: &RowChange<'_>,
        batch: &mut Batch,
    ) -> Result<(), RowError> {
        let records = &mut batch.records;
        let none = Image::default();
        let mut images = ImageWriter { plan, start: records.end(), records, scratch: &mut self.scratch };
        let (kind, written) = match row.operation() {
            Operation::Insert => (ChangeKind::Insert, images.write::<true>(row.current, row.previous)),
            Operation::Delete => (ChangeKind::Delete, images.write::<false>(row.current, none)),
            Operation::Update => (
                ChangeKind::Update,
                images
                    .write::<false>(row.previous, none)
                    .and_then(|()| images.write::<false>(row.current, row.previous)),
            ),
        };
        let start = images.start;
        written.inspect_err(|_| records.cut_back_to(start))?;
        self.push(kind, start, records);
        Ok(())
    }

    /// Adds the emptying of `table`, or of some of its partitions, to `batch`.
    pub fn write_truncation(&mut self, table: Table, truncation: &Truncation, origin: &Origin<'_>, batch: &mut Batch) {
        let plan = RecordPlan(Arc::new(Plan { table, readers: Box::default(), keep_binary: false }));
        self.source = Some(Source { truncation: Some(Arc::new(truncation.clone())), ..self.source(plan, origin) });
        self.write_rowless(ChangeKind::Truncate, batch);
    }

    /// Adds a `cascade` to `batch`, in the place of the rows of an event.
    pub fn write_cascade(
        &mut self,
        plan: &RecordPlan,
        cascade: &Cascade<'_>,
        batch: &mut Batch,
    ) -> Result<(), RowError> {
        match cascade {
            Cascade::Named(row) => {
                self.write_row(plan, row, batch)?;
                if let Some(record) = batch.records.changes.last_mut() {
                    record.kind =
                        if cascade.is_delete() { ChangeKind::CascadeDelete } else { ChangeKind::CascadeUpdate };
                }
            }
            Cascade::Unnamed { references, .. } => {
                if let Some(source) = &mut self.source {
                    source.references = Some((*references).into());
                }
                let kind = if cascade.is_delete() { ChangeKind::OrphansDeleted } else { ChangeKind::OrphansUpdated };
                self.write_rowless(kind, batch);
            }
        }
        Ok(())
    }

    /// Starts a transaction of a bootstrap's own.
    pub fn begin_bootstrap(&mut self, plan: &RecordPlan, origin: &Origin<'_>) {
        self.begin(TransactionInfo::default());
        self.source = Some(Source { is_bootstrap: true, ..self.source(plan.clone(), origin) });
    }

    /// Adds a change without a row, such as the start or the end of that bootstrap.
    pub fn write_rowless(&mut self, kind: ChangeKind, batch: &mut Batch) {
        self.push(kind, batch.records.end(), &mut batch.records);
    }

    /// Ends the transaction: its last change, which must be in `batch`, gets the commit mark.
    #[inline]
    pub fn commit(&mut self, batch: &mut Batch) {
        batch.records.close();
    }

    #[inline]
    fn source(&mut self, plan: RecordPlan, origin: &Origin<'_>) -> Source {
        if *self.file != *origin.file {
            self.file = origin.file.into();
        }
        let position = Position { file: Arc::clone(&self.file), offset: origin.offset };
        Source {
            plan,
            position,
            timestamp: origin.timestamp,
            transaction: self.transaction,
            truncation: None,
            references: None,
            is_bootstrap: false,
        }
    }

    /// Later changes of the event find its source last in the batch, since the open change takes it along to the next.
    #[inline]
    fn push(&mut self, kind: ChangeKind, start: Start, records: &mut Records) {
        records.sources.extend(self.source.take());
        let source = records.sources.len().saturating_sub(1);
        records.versions.extend(self.version);
        records.push(Record { kind, is_commit: false, index: self.index, source, start });
        self.index += 1;
    }
}

/// Writes the slots of one change.
struct ImageWriter<'a> {
    plan: &'a Plan,
    records: &'a mut Records,
    start: Start,
    scratch: &'a mut Scratch,
}

impl ImageWriter<'_> {
    /// `before` is the image that has just been written, if any. A value that is the same in both is kept once.
    ///
    /// An insert that is made of an update is written alone, and takes from `before` what its own image lacks.
    #[inline]
    fn write<const IS_INSERT: bool>(&mut self, image: Image<'_>, before: Image<'_>) -> Result<(), RowError> {
        for column in &self.plan.readers {
            let ColumnReader { index, nth, value: reader, .. } = column;
            let cell = match image.cell(*index) {
                Cell::Absent if IS_INSERT => before.cell(*index),
                cell => cell,
            };
            let slot = match cell {
                Cell::Absent => Ok(Slot::Absent),
                Cell::Null => Ok(Slot::Null),
                Cell::Value(cell) if !IS_INSERT && before.value(*index) == Some(cell) => {
                    Ok(self.records.slots[self.start.slots + nth].clone())
                }
                Cell::Value(cell) => self.value(reader, cell),
                Cell::JsonDiffs(diffs) => self.patched(reader, before.value(*index), diffs),
            };
            self.records.slots.push(slot.map_err(|fault| row_error(column, fault))?);
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, reader: &ValueWriter, cell: &[u8]) -> Result<Slot, RowFault> {
        if reader.is_null(cell) {
            return Ok(Slot::Null);
        }
        // A consumer can see the bytes that are kept, so only those of a column without a rule may be.
        if !self.plan.keep_binary || !reader.is_clear() {
            match reader.read(cell)? {
                Some(Value::Text(text)) => return Ok(keep(Content::Text(text), self.records, self.start)),
                None => return Ok(keep(reader.convert(cell, self.scratch)?, self.records, self.start)),
                // Reading it again costs less than keeping it would.
                Some(_) => {}
            }
        } else if reader.has_labels() {
            // Only the decoder can replace a definition that lacks a label.
            reader.read(cell)?;
        }
        let offset = self.records.bytes.len() - self.start.bytes;
        self.records.bytes.extend_from_slice(cell);
        Ok(Slot::Logged(offset..offset + cell.len()))
    }

    fn patched(&mut self, reader: &ValueWriter, before: Option<&[u8]>, diffs: &[u8]) -> Result<Slot, RowFault> {
        if reader.is_constant() {
            return self.value(reader, diffs);
        }
        let before = before.ok_or(RowFault::DiffWithoutBase)?;
        Ok(keep(reader.patch(before, diffs, self.scratch)?, self.records, self.start))
    }
}

/// Copies `content` to the change that begins at `start`.
#[inline]
fn keep(content: Content<'_>, records: &mut Records, start: Start) -> Slot {
    let end = records.end();
    match content {
        Content::Text(text) => {
            records.text.push_str(text);
            Slot::Text(end.text - start.text..records.text.len() - start.text)
        }
        Content::Bytes(bytes) => {
            records.bytes.extend_from_slice(bytes);
            Slot::Bytes(end.bytes - start.bytes..records.bytes.len() - start.bytes)
        }
    }
}
