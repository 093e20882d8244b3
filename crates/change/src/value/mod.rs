//! Column values as JSON, as text and as typed values.
//!
//! The spelling is Maxwell's wherever that keeps the value; elsewhere it is what SELECT gives in UTC.
//! This is the innermost loop: values go straight from the event's bytes to the output, and nothing is allocated once
//! the buffers have grown, except for partial JSON updates.

mod binary;
mod decimal;
mod digits;
mod float;
mod geometry;
mod java17;
mod json;
mod labels;
mod masked;
mod quoted;
mod reader;
mod string;
mod temporal;
#[cfg(test)]
mod tests;
mod writer;

use rowtide_binlog::value::CellError;

use crate::block::enclose;

pub use binary::write_base64;
pub use digits::{write_signed, write_unsigned};
pub(crate) use float::write_double;
pub use java17::{write_double_as_java17, write_float_as_java17};
use json::write_patched_json;
pub(crate) use reader::wkt;
pub(crate) use string::Content;
pub(crate) use writer::{Shape, ValueWriter};

/// Why a value cannot be written. The caller knows the table, the column and the position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ValueError {
    /// An ENUM or SET value is beyond the known labels.
    #[error(
        "the value uses label number {number}, but only {known} are known: the column was changed by a statement that \
         is not in the binlog; start once with --recapture_schema"
    )]
    UnknownLabel {
        /// The label's number, from 1.
        number: u64,
        /// How many labels the catalog has.
        known: usize,
    },
    /// An ENUM or SET value has a label whose text is not known.
    #[error(
        "the value uses label number {number}, which the server describes with a '?' that may stand for a character \
         above U+FFFF, and no row has shown its text. Grant the account CREATE TEMPORARY TABLES on any database (MySQL \
         5.7.25 or later), or set binlog_row_metadata=FULL, or store that label in a row, and start again. Or leave the \
         column out with --exclude_columns"
    )]
    DoubtfulLabel {
        /// The label's number, from 1.
        number: u64,
    },
    /// The cell is not a value of its type.
    #[error("{0}; check the row with SELECT, and leave the column out with --exclude_columns to get past it")]
    Cell(CellError),
    /// A masked value is needed for a key, and there is no secret to hash it under.
    #[error(
        "it is masked and part of a key, so keys hold its hash, which needs `mask_key_file`. Make one with: openssl rand \
         -hex 32 > mask.key"
    )]
    NoMaskKey,
    /// A partial JSON update names a place that the old value does not have.
    #[error("a partial JSON update does not fit the old value; set binlog_row_value_options='' on the server")]
    DiffMismatch,
}

impl From<CellError> for ValueError {
    fn from(error: CellError) -> Self {
        Self::Cell(error)
    }
}

/// Buffers that are reused from one value to the next. None grows beyond a small multiple of the largest value.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    text: string::TextScratch,
    open_groups: Vec<geometry::OpenGroup>,
    spelled: Vec<u8>,
    mask: masked::MaskScratch,
}

/// Appends `items` as a JSON array.
#[inline(always)]
fn write_array<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    write: impl FnMut(&mut Vec<u8>, T) -> Result<(), ValueError>,
) -> Result<(), ValueError> {
    write_enclosed(out, *b"[]", items, write)
}

/// Appends `items` between brackets, with commas.
#[inline(always)]
fn write_enclosed<T>(
    out: &mut Vec<u8>,
    brackets: [u8; 2],
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T) -> Result<(), ValueError>,
) -> Result<(), ValueError> {
    let start = out.len();
    for item in items {
        out.push(b',');
        write(out, item)?;
    }
    enclose(out, start, brackets);
    Ok(())
}
