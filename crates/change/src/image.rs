//! A row before and after a change, as typed values, for a format that has spellings of its own.

use rowtide_binlog::{Cell, Image, Operation};

use crate::row::{RowFault, row_error};
use crate::typed::Value;
use crate::value::{Scratch, ValueWriter};
use crate::{ColumnReader, RowChange, RowError};

/// One side of a [`RowChange`]. Only a [`ColumnReader`] leads to its values.
#[derive(Clone, Copy)]
pub struct RowImage<'a> {
    own: Image<'a>,
    /// The image before an update, which has what a partial image after it leaves out.
    base: Image<'a>,
}

impl<'a> RowChange<'a> {
    /// The row as it was, unless it is new.
    #[inline]
    pub fn before(&self) -> Option<RowImage<'a>> {
        let own = match self.operation() {
            Operation::Insert => return None,
            Operation::Update => self.previous,
            Operation::Delete => self.current,
        };
        Some(RowImage { own, base: Image::default() })
    }

    /// The row as it is, unless it has been deleted.
    #[inline]
    pub fn after(&self) -> Option<RowImage<'a>> {
        (self.operation() != Operation::Delete).then_some(RowImage { own: self.current, base: self.previous })
    }

    /// Whether an update has logged other bytes for `column` than it had. Other bytes can still be the same value.
    #[inline]
    pub fn changes(&self, column: &ColumnReader) -> bool {
        let before = self.previous.cell(column.index);
        let after = self.current.cell(column.index);
        before != after && before != Cell::Absent && after != Cell::Absent
    }
}

impl<'a> RowImage<'a> {
    /// Whether the binlog has a value or a NULL for `column`.
    #[inline]
    pub fn has(&self, column: &ColumnReader) -> bool {
        self.cell(column) != Cell::Absent
    }

    /// Whether `column` holds SQL's NULL.
    #[inline]
    pub fn is_null(&self, column: &ColumnReader) -> bool {
        self.cell(column) == Cell::Null
    }

    #[inline(always)]
    fn cell(&self, column: &ColumnReader) -> Cell<'a> {
        match self.own.cell(column.index) {
            Cell::Absent => self.base.cell(column.index),
            cell => cell,
        }
    }
}

/// The working space for reading typed values, which is reused from one to the next.
#[derive(Debug, Default)]
pub struct ValueReader {
    scratch: Scratch,
    text: String,
}

impl ValueReader {
    /// The value of `column`, or `None` if the binlog leaves it out.
    ///
    /// As in SELECT, the error value of an ENUM is the empty label, and MariaDB's UUID and address types are text.
    #[inline(always)]
    pub fn read<'a>(
        &'a mut self,
        column: &'a ColumnReader,
        image: &RowImage<'a>,
    ) -> Result<Option<Value<'a>>, RowError> {
        let writer = &column.value;
        let value = match image.cell(column) {
            Cell::Value(cell) => self.value(writer, cell),
            Cell::Null => Ok(Value::Null),
            Cell::Absent => return Ok(None),
            Cell::JsonDiffs(diffs) if writer.is_constant() => self.value(writer, diffs),
            Cell::JsonDiffs(diffs) => self.patched(writer, image.base.value(column.index), diffs),
        };
        value.map(Some).map_err(|fault| row_error(column, fault))
    }

    /// Appends the value of `column` as a JSON string, whatever its type, or `null` if it has none.
    ///
    /// An ENUM or a SET is its number, a binary or spatial value has a character for each byte, and JSON is spaced as by SELECT.
    #[inline]
    pub fn write_quoted(
        &mut self,
        column: &ColumnReader,
        image: &RowImage<'_>,
        out: &mut Vec<u8>,
    ) -> Result<(), RowError> {
        let written = match image.cell(column) {
            Cell::Value(cell) => column.value.write_quoted(cell, out, &mut self.scratch),
            Cell::Null | Cell::Absent => {
                out.extend_from_slice(b"null");
                Ok(())
            }
            Cell::JsonDiffs(diffs) => {
                let before =
                    image.base.value(column.index).ok_or_else(|| row_error(column, RowFault::DiffWithoutBase))?;
                column.value.write_quoted_patch(before, diffs, out, &mut self.scratch)
            }
        };
        written.map_err(|error| row_error(column, error))
    }

    #[inline(always)]
    fn value<'a>(&'a mut self, writer: &'a ValueWriter, cell: &'a [u8]) -> Result<Value<'a>, RowFault> {
        if writer.is_null(cell) {
            return Ok(if writer.has_labels() { Value::Enum("") } else { Value::Null });
        }
        Ok(match writer.read(cell)? {
            Some(Value::Uuid(_) | Value::Ip(_)) => {
                self.text.clear();
                writer.write_text(cell, &mut self.text, &mut self.scratch)?;
                Value::Text(&self.text)
            }
            Some(value) => value,
            None => writer.value_of(writer.convert(cell, &mut self.scratch)?),
        })
    }

    #[cold]
    fn patched(&mut self, writer: &ValueWriter, before: Option<&[u8]>, diffs: &[u8]) -> Result<Value<'_>, RowFault> {
        let before = before.ok_or(RowFault::DiffWithoutBase)?;
        Ok(writer.value_of(writer.patch(before, diffs, &mut self.scratch)?))
    }
}
