//! MariaDB's `COMPRESSED` columns.
//!
//! A cell is empty, or is 0 and a value that is stored as it is, or is in the form that [`Zlib`] reads.

use super::CellError;
use crate::zlib::Zlib;

/// The largest `max_allowed_packet`, which no value can exceed.
const MAX_VALUE_BYTES: usize = 1 << 30;

/// Reads compressed cells, reusing its buffer and its window from one to the next.
#[derive(Debug, Default)]
pub struct ColumnInflater {
    zlib: Zlib,
    value: Vec<u8>,
}

impl ColumnInflater {
    /// The value in `cell`. It is refused if longer than its header says, than `max_bytes`, or than 1 GiB.
    pub fn inflate<'a>(&'a mut self, cell: &'a [u8], max_bytes: usize) -> Result<&'a [u8], CellError> {
        match cell {
            [] => Ok(cell),
            [0, value @ ..] => Ok(value),
            _ => match self.zlib.inflate(cell, max_bytes.min(MAX_VALUE_BYTES), &mut self.value) {
                Some(()) => Ok(&self.value),
                None => Err(CellError::Malformed("compressed value")),
            },
        }
    }
}
