//! A row's values, by column name.

use std::any::type_name;
use std::fmt;
use std::ops::Range;

use super::records::Slot;
use super::{Change, Column, FromValue, Value};
use crate::value::{Content, Scratch, ValueError};

/// A row of a [`Change`]. It borrows from its batch.
///
/// Under `binlog_row_image=MINIMAL` or `NOBLOB`, columns can be *absent*, which is not the same as NULL: such a column
/// has no [`Field`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    change: Change<'a>,
    /// The first slots of the images in which a column is looked for.
    images: [Option<usize>; 2],
}

impl<'a> Row<'a> {
    #[inline]
    pub(super) fn new(change: Change<'a>, images: [Option<usize>; 2]) -> Self {
        Self { change, images }
    }

    /// The value of the column `name`, in any case, as a [type that can hold it](FromValue).
    ///
    /// NULL needs an `Option` or a [`Value`]. An absent column is an error even then: see [`field`](Self::field).
    #[inline]
    pub fn get<T: FromValue<'a>>(&self, name: &str) -> Result<T, FieldError> {
        let error = |kind, problem: &str| FieldError::new(self.change, name, kind, problem);
        let found = self.change.table().find(name);
        let (nth, column) =
            found.ok_or_else(|| error(FieldErrorKind::NoSuchColumn, "does not exist, or a rule leaves it out"))?;
        let absent = || error(FieldErrorKind::Absent, "is not in this row's image; see binlog_row_image");
        self.at(nth, column).ok_or_else(absent)?.get()
    }

    /// The column `name`, in any case, unless it is absent or the table has none.
    #[inline]
    pub fn field(&self, name: &str) -> Option<Field<'a>> {
        let (nth, column) = self.change.table().find(name)?;
        self.at(nth, column)
    }

    /// Each column that is not absent, in the table's order.
    #[inline]
    pub fn fields(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let row = *self;
        self.change.table().columns().enumerate().filter_map(move |(nth, column)| row.at(nth, column))
    }

    #[inline]
    fn at(&self, nth: usize, column: Column<'a>) -> Option<Field<'a>> {
        let Change { records, source, .. } = self.change;
        source.plan.0.readers.get(nth)?;
        let mut slots = self.images.into_iter().flatten().map(|first| first + nth);
        let slot = slots.find(|&slot| !matches!(records.slots[slot], Slot::Absent))?;
        Some(Field { change: self.change, column, nth, slot })
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.fields()).finish()
    }
}

/// One column of a [`Row`], with its value.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    change: Change<'a>,
    column: Column<'a>,
    nth: usize,
    slot: usize,
}

impl<'a> Field<'a> {
    /// The column's definition.
    pub fn column(&self) -> Column<'a> {
        self.column
    }

    /// The column's name.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.column.name()
    }

    /// Whether the value is [`Value::Null`]. This decodes nothing.
    pub fn is_null(&self) -> bool {
        matches!(self.slot(), Slot::Null)
    }

    /// The value.
    ///
    /// This fails only with `keep_binary`, for bytes that are no value of their type. Without it, such bytes stop the
    /// stream before a consumer sees them.
    #[inline]
    pub fn value(&self) -> Result<Value<'a>, FieldError> {
        self.decode().map_err(|error| self.error(FieldErrorKind::Damaged, format_args!("cannot be read: {error}")))
    }

    /// The value, as a [type that can hold it](FromValue).
    #[inline]
    pub fn get<T: FromValue<'a>>(&self) -> Result<T, FieldError> {
        T::from_value(self.value()?).ok_or_else(|| {
            // The value itself stays out, since this may reach a log.
            let found = if self.is_null() { "NULL" } else { self.column.type_name() };
            self.error(FieldErrorKind::Mismatch, format_args!("has a value ({found}) that is no {}", type_name::<T>()))
        })
    }

    /// With `keep_binary`: the value's bytes as the row image has them, without a length in front.
    ///
    /// There are none for NULL, nor after a partial JSON update, which logs only a difference.
    pub fn binary(&self) -> Option<&'a [u8]> {
        match self.slot() {
            Slot::Logged(range) if self.change.source.plan.0.keep_binary => Some(self.bytes(range)),
            _ => None,
        }
    }

    #[inline]
    fn decode(&self) -> Result<Value<'a>, ValueError> {
        let Change { records, record, source, .. } = self.change;
        let reader = &source.plan.0.readers[self.nth].value;
        let content = match self.slot() {
            Slot::Absent | Slot::Null => return Ok(Value::Null),
            Slot::Text(range) => Content::Text(&records.text[record.start.text..][range.clone()]),
            Slot::Bytes(range) => Content::Bytes(self.bytes(range)),
            Slot::Logged(range) => {
                let cell = self.bytes(range);
                if let Some(value) = reader.read(cell)? {
                    return Ok(value);
                }
                records.converted(self.slot, &mut Scratch::default(), |scratch| reader.convert(cell, scratch))?
            }
        };
        Ok(reader.value_of(content))
    }

    #[inline]
    fn slot(&self) -> &'a Slot {
        &self.change.records.slots[self.slot]
    }

    #[inline]
    fn bytes(&self, range: &Range<usize>) -> &'a [u8] {
        &self.change.records.bytes[self.change.record.start.bytes..][range.clone()]
    }

    fn error(&self, kind: FieldErrorKind, problem: impl fmt::Display) -> FieldError {
        FieldError::new(self.change, self.name(), kind, problem)
    }
}

impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.decode() {
            Ok(value) => write!(f, "{:?}: {value:?}", self.name()),
            Err(error) => write!(f, "{:?}: {error:?}", self.name()),
        }
    }
}

/// Why a column's value cannot be had. The message names the column, the table and the position, but no value.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct FieldError {
    kind: FieldErrorKind,
    message: Box<str>,
}

/// The kinds of [`FieldError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldErrorKind {
    /// The table has no such column, or a rule leaves it out.
    NoSuchColumn,
    /// A partial row image leaves it out.
    Absent,
    /// The type that was asked for cannot hold the value.
    Mismatch,
    /// Its bytes are no value of its type.
    Damaged,
}

impl FieldError {
    #[cold]
    fn new(change: Change<'_>, column: &str, kind: FieldErrorKind, problem: impl fmt::Display) -> Self {
        let table = change.table().to_string();
        let position = change.position();
        Self { kind, message: format!("at {position}, column {column:?} of table {table:?} {problem}").into() }
    }

    /// What is wrong.
    pub fn kind(&self) -> FieldErrorKind {
        self.kind
    }
}
