//! The per-row loop: values are written straight from the event's bytes, and nothing is allocated.

use std::ops::Range;

use rowtide_binlog::value::unsigned;
use rowtide_binlog::{Cell, Image, Operation, Row};

use crate::block::enclose;
use crate::value::{Scratch, ValueError};
use crate::{ColumnReader, Editing, ValueRule};

/// A value that cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("column {column:?}: {fault}")]
pub struct RowError {
    column: Box<str>,
    fault: RowFault,
}

impl RowError {
    pub(crate) fn new(column: &str, fault: RowFault) -> Self {
        Self { column: column.into(), fault }
    }

    /// Whether an ENUM or SET holds a label that its definition does not have, or not for sure.
    pub fn is_unknown_label(&self) -> bool {
        matches!(self.fault, RowFault::Value(ValueError::UnknownLabel { .. } | ValueError::DoubtfulLabel { .. }))
    }
}

/// What can be wrong with a value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RowFault {
    /// Its bytes do not fit its type.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// Only how a JSON value changed is logged, and not what it was.
    #[error(
        "the binlog holds only the difference from a JSON value that it leaves out. Set binlog_row_image=FULL, or \
         binlog_row_value_options=''"
    )]
    DiffWithoutBase,
    /// The row lacks a column of the key that has been chosen for its table.
    #[error(
        "it is part of the messages' key, and the binlog leaves it out. Set binlog_row_image=FULL, or key by the primary key"
    )]
    KeyNotLogged,
    /// The table lacks one.
    #[error("key_columns names it, and the table has no such column. Correct that rule")]
    NoKeyColumn,
    /// An outbox lacks the column that this option names, or a rule leaves it out.
    #[error("{0} names it, and the table lacks it or a rule leaves it out. Correct that option or that rule")]
    NoEventColumn(&'static str),
    /// An insert into an outbox has left a column to its default, which a partial image does not hold.
    #[error("it is part of an event, and the binlog leaves it out. Set binlog_row_image=FULL")]
    EventNotLogged,
}

/// A change to one row that has passed the filter. Only a [`ColumnReader`] leads to its values.
#[derive(Clone, Copy)]
pub struct RowChange<'a> {
    /// The row as it is now, or as it last was if it has been deleted.
    pub(crate) current: Image<'a>,
    /// Empty unless this is an update, or an insert that is made of one.
    pub(crate) previous: Image<'a>,
    operation: Operation,
}

impl<'a> RowChange<'a> {
    #[inline]
    pub(crate) fn new(row: &Row<'a>, operation: Operation) -> Self {
        let (current, previous) = match operation {
            Operation::Insert => (row.after, Image::default()),
            Operation::Update => (row.after, row.before),
            Operation::Delete => (row.before, Image::default()),
        };
        Self { current, previous, operation }
    }

    /// An insert that has no column.
    pub fn empty() -> Self {
        Self { current: Image::default(), previous: Image::default(), operation: Operation::Insert }
    }

    /// The insert of the row that an update has left.
    pub(crate) fn into_insert(self) -> Self {
        Self { operation: Operation::Insert, ..self }
    }

    /// What it does to the row.
    #[inline]
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// A partial after image leaves out what did not change.
    #[inline]
    fn latest(&self, column: &ColumnReader) -> Cell<'a> {
        match self.current.cell(column.index) {
            Cell::Absent => self.previous.cell(column.index),
            cell => cell,
        }
    }
}

/// Where the entries of `data` or `old` go: into a message's JSON, or into a draft.
pub(crate) trait Entries {
    /// Adds an entry with the value that `write` appends, and returns that value's place in [`json`](Self::json).
    fn add(
        &mut self,
        column: &ColumnReader,
        cell: Cell<'_>,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), RowError>,
    ) -> Result<Range<usize>, RowError>;

    fn json(&self) -> &[u8];

    /// Where the next entry begins.
    fn end(&self) -> usize;

    fn cut_back_to(&mut self, end: usize);
}

impl Entries for Vec<u8> {
    #[inline(always)]
    fn add(
        &mut self,
        column: &ColumnReader,
        _: Cell<'_>,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), RowError>,
    ) -> Result<Range<usize>, RowError> {
        column.label.write(self);
        let start = self.len();
        write(self)?;
        Ok(start..self.len())
    }

    fn json(&self) -> &[u8] {
        self
    }

    fn end(&self) -> usize {
        self.len()
    }

    fn cut_back_to(&mut self, end: usize) {
        self.truncate(end);
    }
}

/// The working space for reading rows, which is reused from one to the next.
#[derive(Debug, Default)]
pub struct RowReader {
    scratch: Scratch,
    /// The value that a rule of the filter is testing.
    text: String,
    /// The columns of `data` whose bytes an update changed, each with the place of its new value if that was written.
    changed: Vec<(usize, Option<Range<usize>>)>,
}

impl RowReader {
    /// Appends the object `data`, whose `columns` have labels of the form `,"name":`. NULLs are left out unless `nulls`.
    pub fn write_data(
        &mut self,
        columns: &[ColumnReader],
        row: &RowChange<'_>,
        nulls: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        let start = out.len();
        match row.operation {
            Operation::Update => self.add_data::<true>(columns, row, nulls, out)?,
            Operation::Insert | Operation::Delete => self.add_data::<false>(columns, row, nulls, out)?,
        }
        enclose(out, start, *b"{}");
        Ok(())
    }

    /// Appends `label` and the object `old` to the `data` that has just been written, if any of its columns has changed.
    #[inline]
    pub fn write_old(
        &mut self,
        label: &[u8],
        columns: &[ColumnReader],
        row: &RowChange<'_>,
        nulls: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        if self.changed.is_empty() {
            return Ok(());
        }
        let field = out.len();
        out.extend_from_slice(label);
        if self.add_old(columns, row, nulls, None, out)? {
            enclose(out, field + label.len(), *b"{}");
        } else {
            out.truncate(field);
        }
        Ok(())
    }

    /// `data` has each column of the current image, and then, as in Maxwell, those that only the previous one has.
    #[inline(never)]
    pub(crate) fn add_data<const MAY_BE_UPDATE: bool>(
        &mut self,
        columns: &[ColumnReader],
        row: &RowChange<'_>,
        nulls: bool,
        data: &mut impl Entries,
    ) -> Result<(), RowError> {
        self.changed.clear();
        let RowChange { current, previous, .. } = *row;
        let mut is_partial = false;
        for column in columns {
            // Nearly every cell is a value or a NULL that is to be written, and that no update has changed.
            match current.value(column.index) {
                Some(bytes)
                    if (nulls || !column.value.is_null(bytes))
                        && (!MAY_BE_UPDATE || is_same(previous.value(column.index), bytes)) =>
                {
                    data.add(
                        column,
                        Cell::Value(bytes),
                        #[inline(always)]
                        |out| {
                            column.value.write(bytes, out, &mut self.scratch).map_err(|error| row_error(column, error))
                        },
                    )?;
                }
                None if nulls
                    && current.is_null(column.index)
                    && (!MAY_BE_UPDATE || previous.is_null(column.index)) =>
                {
                    data.add(column, Cell::Null, |out| {
                        out.extend_from_slice(b"null");
                        Ok(())
                    })?;
                }
                _ => is_partial |= !self.add_unusual(column, row, nulls, data)?,
            }
        }
        if is_partial {
            for column in columns.iter().filter(|column| current.cell(column.index) == Cell::Absent) {
                match previous.cell(column.index) {
                    Cell::Absent => {}
                    cell => _ = self.add_entry(column, cell, row, nulls, data)?,
                }
            }
        }
        Ok(())
    }

    /// Adds any entry of `data`, and notes a change for `old`. Returns whether the current image has the column.
    #[inline(never)]
    fn add_unusual(
        &mut self,
        column: &ColumnReader,
        row: &RowChange<'_>,
        nulls: bool,
        data: &mut impl Entries,
    ) -> Result<bool, RowError> {
        let cell = row.current.cell(column.index);
        if matches!(cell, Cell::Absent) {
            return Ok(false);
        }
        let written = self.add_entry(column, cell, row, nulls, data)?;
        let previous = row.previous.cell(column.index);
        if row.operation == Operation::Update && !matches!(previous, Cell::Absent) && previous != cell {
            self.changed.push((column.nth, written));
        }
        Ok(true)
    }

    /// `old` has the previous value of each column that has changed. Returns whether any has.
    ///
    /// Different bytes can spell the same value, as two layouts of one JSON document do. Those are no change. `data` is
    /// the JSON of the new values, unless `old` is written behind them.
    pub(crate) fn add_old(
        &mut self,
        columns: &[ColumnReader],
        row: &RowChange<'_>,
        nulls: bool,
        data: Option<&[u8]>,
        old: &mut impl Entries,
    ) -> Result<bool, RowError> {
        fn spelling(json: &[u8], place: Option<Range<usize>>) -> &[u8] {
            place.map_or(b"null", |place| &json[place])
        }
        let mut has_change = false;
        for at in 0..self.changed.len() {
            let (nth, new) = self.changed[at].clone();
            let column = &columns[nth];
            let entry = old.end();
            let former = self.add_entry(column, row.previous.cell(column.index), row, nulls, old)?;
            if spelling(old.json(), former) == spelling(data.unwrap_or(old.json()), new) {
                old.cut_back_to(entry);
            } else {
                has_change = true;
            }
        }
        Ok(has_change)
    }

    /// Adds an entry unless it is a NULL that is not wanted, and returns its value's place.
    #[inline(always)]
    fn add_entry(
        &mut self,
        column: &ColumnReader,
        cell: Cell<'_>,
        row: &RowChange<'_>,
        nulls: bool,
        entries: &mut impl Entries,
    ) -> Result<Option<Range<usize>>, RowError> {
        if !nulls && column.is_null(cell) {
            return Ok(None);
        }
        entries.add(column, cell, |out| write_value(column, cell, row, out, &mut self.scratch)).map(Some)
    }

    /// Whether the row has `column`, with a value that `rule` matches.
    pub(crate) fn matches(
        &mut self,
        rule: &ValueRule,
        column: &ColumnReader,
        row: &RowChange<'_>,
    ) -> Result<bool, RowError> {
        if row.latest(column) == Cell::Absent {
            return Ok(false);
        }
        self.text.clear();
        let has_value = append_text(column, row, &mut self.text, &mut self.scratch)?;
        Ok(rule.matches(has_value.then_some(&self.text)))
    }

    /// The values for the keys and the partition of `row`. `editing` is there if an editor has just seen that row.
    #[inline]
    pub fn key_values<'a>(&'a mut self, row: &'a RowChange<'a>, editing: Option<&'a Editing>) -> KeyValues<'a> {
        KeyValues { scratch: &mut self.scratch, row, editing }
    }
}

/// Where keys and partitions take a row's values from. As in Maxwell, they go by `data` as an editor has left it.
pub struct KeyValues<'a> {
    scratch: &'a mut Scratch,
    row: &'a RowChange<'a>,
    editing: Option<&'a Editing>,
}

impl<'a> KeyValues<'a> {
    /// Appends a column's value as JSON.
    #[inline]
    pub fn write(&mut self, column: &ColumnReader, out: &mut Vec<u8>) -> Result<(), RowError> {
        match self.editing_of(column).and_then(|editing| editing.edited_json(&column.name)) {
            Some(json) => out.extend_from_slice(json),
            None => write_value(column, self.row.latest(column), self.row, out, self.scratch)?,
        }
        Ok(())
    }

    /// Appends it as Java would print it, unless it is NULL or absent.
    #[inline]
    pub fn append_text(&mut self, column: &ColumnReader, text: &mut String) -> Result<(), RowError> {
        match self.editing_of(column).and_then(|editing| editing.edited_text(&column.name)) {
            Some(edited) => text.push_str(&edited),
            None => _ = append_text(column, self.row, text, self.scratch)?,
        }
        Ok(())
    }

    /// Appends the text of the partition columns `names`, of which the table has `columns`. An editor may add others.
    #[inline]
    pub fn append_partition_text(
        &mut self,
        names: &[String],
        columns: &[ColumnReader],
        text: &mut String,
    ) -> Result<(), RowError> {
        let Some(editing) = self.editing else {
            return columns.iter().try_for_each(|column| self.append_text(column, text));
        };
        for name in names {
            match columns.iter().find(|column| *column.name == **name) {
                Some(column) => self.append_text(column, text)?,
                None => editing.append_added_partition_text(name, text),
            }
        }
        Ok(())
    }

    /// An editor's version of a value that the key must not show would give that value away.
    #[inline]
    fn editing_of(&self, column: &ColumnReader) -> Option<&'a Editing> {
        self.editing.filter(|_| column.value.is_clear())
    }
}

/// Appends a column's value as Java would print it, unless it is NULL or absent, and says whether it did.
#[inline]
fn append_text(
    column: &ColumnReader,
    row: &RowChange<'_>,
    text: &mut String,
    scratch: &mut Scratch,
) -> Result<bool, RowError> {
    match row.latest(column) {
        cell if column.is_null(cell) => return Ok(false),
        Cell::Value(bytes) => {
            column.value.write_text(bytes, text, scratch).map_err(|error| row_error(column, error))?
        }
        diffs => {
            let mut json = Vec::new();
            write_value(column, diffs, row, &mut json, scratch)?;
            text.push_str(&String::from_utf8_lossy(&json));
        }
    }
    Ok(true)
}

#[inline]
fn write_value(
    column: &ColumnReader,
    cell: Cell<'_>,
    row: &RowChange<'_>,
    out: &mut Vec<u8>,
    scratch: &mut Scratch,
) -> Result<(), RowError> {
    let written = match cell {
        Cell::Value(bytes) => column.value.write_uninlined(bytes, out, scratch),
        Cell::Null | Cell::Absent => {
            out.extend_from_slice(b"null");
            Ok(())
        }
        Cell::JsonDiffs(diffs) => match row.previous.cell(column.index) {
            Cell::Value(base) => column.value.write_patched(base, diffs, out, scratch),
            _ if column.value.is_constant() => column.value.write_uninlined(diffs, out, scratch),
            _ => return Err(row_error(column, RowFault::DiffWithoutBase)),
        },
    };
    written.map_err(|error| row_error(column, error))
}

/// Short cells are compared as words, which spares a call to `memcmp`.
#[inline(always)]
fn is_same(previous: Option<&[u8]>, current: &[u8]) -> bool {
    previous.is_some_and(|previous| match current.len() {
        length if length != previous.len() => false,
        ..=8 => unsigned(previous) == unsigned(current),
        _ => previous == current,
    })
}

#[cold]
pub(crate) fn row_error(column: &ColumnReader, fault: impl Into<RowFault>) -> RowError {
    RowError::new(&column.name, fault.into())
}
