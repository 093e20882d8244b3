//! The rows of one event, which wait here until they become a message for each partition.
//!
//! What must hold: the rows of a partition keep their order, and a message of several rows fits the broker. All rows
//! that wait are bounded by the room of one message, so that holds however they are divided. Only a message of one row
//! can be too large.

use std::ops::Range;
use std::sync::Arc;

use rowtide_binlog::Operation;
use rowtide_change::json::enclose;
use rowtide_change::{Batch, ColumnReader, RowChange, RowError, RowImage, SharedHeaders, Subject};

use super::envelope::{Occasion, now_ms};
use super::plan::{Plan, TableFormat, place_of};
use super::values::Values;

const TYPES: [&str; 3] = ["INSERT", "UPDATE", "DELETE"];
/// A buffer that one large row has grown is cut back to this.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Rows {
    values: Values,
    headers: SharedHeaders,
    /// That of the rows which wait.
    event: Option<(Plan, Occasion)>,
    waiting: Vec<Row>,
    /// Their objects, each behind a comma.
    text: Vec<u8>,
    /// The place in `text` of each value of the latest row. It is empty for one that the binlog leaves out.
    latest: Vec<Range<usize>>,
    /// Whether an update of this event has changed each column. As in Canal, `old` lists it from then on.
    has_changed: Vec<bool>,
    hashed: Vec<u8>,
}

#[derive(Debug)]
struct Row {
    partition: i32,
    operation: Operation,
    data: Range<usize>,
    old: Range<usize>,
    /// For a dead letter.
    key: Range<usize>,
}

impl Rows {
    pub(super) fn new(values: Values, headers: SharedHeaders) -> Self {
        let (waiting, text, latest, has_changed, hashed) = Default::default();
        Self { values, headers, event: None, waiting, text, latest, has_changed, hashed }
    }

    /// Sends the rows of the event before, and begins another.
    #[inline]
    pub(super) fn begin_event(&mut self, plan: &Plan, occasion: Occasion, batch: &mut Batch) {
        self.send(batch);
        self.has_changed.clear();
        self.has_changed.resize(plan.0.columns.len(), false);
        self.event = Some((plan.clone(), occasion));
    }

    /// Whether the latest event is of the table that `plan` is for.
    #[inline]
    pub(super) fn has_begun(&self, plan: &Plan) -> bool {
        self.event.as_ref().is_some_and(|(begun, _)| Arc::ptr_eq(&begun.0, &plan.0))
    }

    /// Adds a row of the event that has been begun with `format`.
    #[inline]
    pub(super) fn add(&mut self, format: &TableFormat, row: &RowChange<'_>, batch: &mut Batch) -> Result<(), RowError> {
        let count = self.waiting.len();
        let size = self.text.len();
        let added = self.add_change(format, row);
        if added.is_ok() && (count == 0 || self.text.len() <= format.room) {
            return Ok(());
        }
        self.waiting.truncate(count);
        if added.is_err() {
            self.text.truncate(size);
            self.latest.clear();
            return added;
        }
        self.send(batch);
        self.add_change(format, row)
    }

    /// Turns the rows that wait into messages.
    pub(super) fn send(&mut self, batch: &mut Batch) {
        let Some((Plan(format), occasion)) = self.event.as_ref().filter(|_| !self.waiting.is_empty()) else { return };
        self.waiting.sort_unstable_by_key(|row| (row.partition, row.data.start));
        let now = now_ms();
        for rows in
            self.waiting.chunk_by(|one, next| (one.partition, one.operation) == (next.partition, next.operation))
        {
            let place = place_of(rows[0].operation);
            self.write_body(format, occasion, rows, batch.bodies());
            format.envelope.write_end(now, TYPES[place], batch.bodies());
            batch.bodies().push(b'}');
            if let Some(subjects) = &format.subjects {
                let start = batch.keys().len();
                if format.has_dead_letters {
                    self.write_array(rows, |row| &row.key, batch.keys());
                }
                self.address(&subjects[place], start, rows[0].partition, batch);
            }
            batch.end_message();
        }
        self.clear();
    }

    /// Writes `row` as a message of its own up to `sqlType`, with only the columns that its images have.
    pub(super) fn write_alone(
        &mut self,
        plan: &Plan,
        occasion: Occasion,
        row: &RowChange<'_>,
        batch: &mut Batch,
    ) -> Result<(), RowError> {
        self.begin_event(plan, occasion, batch);
        self.has_changed.fill(true);
        let Some(image) = row.after().or(row.before()) else { return Ok(()) };
        let added = self.add_image(&plan.0, 0, row.operation(), &image, row);
        if added.is_ok() {
            self.write_body(&plan.0, &occasion, &self.waiting, batch.bodies());
        }
        self.clear();
        added
    }

    /// Gives the next message its address, without a key. The `data` of its dead letter begins at `start` in the keys.
    pub(super) fn address(&self, subject: &Arc<Subject>, start: usize, partition: i32, batch: &mut Batch) {
        batch.address(subject, start..start, partition);
        batch.add_headers(&self.headers);
    }

    fn clear(&mut self) {
        self.waiting.clear();
        self.text.clear();
        self.text.shrink_to(KEPT_BYTES);
    }

    /// A row that moves must leave its old partition by a message there, or a consumer could apply an earlier change to
    /// it after the move. Partial images make no whole insert, so that stays an update.
    #[inline]
    fn add_change(&mut self, format: &TableFormat, row: &RowChange<'_>) -> Result<(), RowError> {
        let Some(image) = row.after().or(row.before()) else { return Ok(()) };
        let partition = format.partitioner.partition(&image, &mut self.values, &mut self.hashed)?;
        let has_new_key = format.splits_moves && format.key.iter().any(|column| row.changes(column));
        if let Some(before) = row.before().filter(|_| has_new_key) {
            let former = format.partitioner.partition(&before, &mut self.values, &mut self.hashed)?;
            if former != partition {
                let is_whole = format.columns.iter().all(|column| image.has(column));
                self.add_image(format, former, Operation::Delete, &before, row)?;
                let operation = if is_whole { Operation::Insert } else { Operation::Update };
                return self.add_image(format, partition, operation, &image, row);
            }
        }
        self.add_image(format, partition, row.operation(), &image, row)
    }

    #[inline]
    fn add_image(
        &mut self,
        format: &TableFormat,
        partition: i32,
        operation: Operation,
        image: &RowImage<'_>,
        row: &RowChange<'_>,
    ) -> Result<(), RowError> {
        self.latest.clear();
        let data = self.write_object(|rows| {
            for column in &format.columns {
                let value = rows.write_member(column, image)?;
                rows.latest.push(value);
            }
            Ok(())
        })?;
        let old = match row.before().filter(|_| operation == Operation::Update) {
            Some(before) => self.write_object(|rows| rows.write_old(format, &before, row))?,
            None => 0..0,
        };
        let key = match format.has_dead_letters {
            true => {
                self.write_object(|rows| format.key.iter().try_for_each(|it| rows.write_member(it, image).map(drop)))?
            }
            false => 0..0,
        };
        self.waiting.push(Row { partition, operation, data, old, key });
        Ok(())
    }

    /// Other bytes can spell the same value, as under a mask. That is no change.
    fn write_old(&mut self, format: &TableFormat, before: &RowImage<'_>, row: &RowChange<'_>) -> Result<(), RowError> {
        for (place, column) in format.columns.iter().enumerate() {
            if self.has_changed[place] || row.changes(column) {
                let start = self.text.len();
                let former = self.write_member(column, before)?;
                self.has_changed[place] |= self.text[former] != self.text[self.latest[place].clone()];
                if !self.has_changed[place] {
                    self.text.truncate(start);
                }
            }
        }
        Ok(())
    }

    /// Appends a comma and an object with the members that `write` appends, and returns the place of both.
    #[inline]
    fn write_object(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), RowError>,
    ) -> Result<Range<usize>, RowError> {
        let start = self.text.len();
        self.text.push(b',');
        write(self)?;
        enclose(&mut self.text, start + 1, *b"{}");
        Ok(start..self.text.len())
    }

    /// Appends a column's label and value unless the binlog leaves it out, and returns the value's place.
    #[inline]
    fn write_member(&mut self, column: &ColumnReader, image: &RowImage<'_>) -> Result<Range<usize>, RowError> {
        if !image.has(column) {
            return Ok(0..0);
        }
        column.write_label(&mut self.text);
        let start = self.text.len();
        self.values.write(column, image, &mut self.text)?;
        Ok(start..self.text.len())
    }

    /// Appends the fields of a message from `data` to `sqlType`.
    fn write_body(&self, format: &TableFormat, occasion: &Occasion, rows: &[Row], out: &mut Vec<u8>) {
        out.extend_from_slice(b"{\"data\":");
        self.write_array(rows, |row| &row.data, out);
        format.envelope.write_start(occasion, out);
        out.extend_from_slice(&format.before_old);
        match rows[0].operation {
            Operation::Update => self.write_array(rows, |row| &row.old, out),
            Operation::Insert | Operation::Delete => out.extend_from_slice(b"null"),
        }
        out.extend_from_slice(&format.after_old);
        format.sql_types.write(|place| self.latest.get(place).map_or(&[][..], |value| &self.text[value.clone()]), out);
    }

    fn write_array(&self, rows: &[Row], part: fn(&Row) -> &Range<usize>, out: &mut Vec<u8>) {
        let start = out.len();
        rows.iter().for_each(|row| out.extend_from_slice(&self.text[part(row).clone()]));
        enclose(out, start, *b"[]");
    }
}
