//! MariaDB's `COMPRESSED` columns.
//!
//! A cell is empty, or starts with a header byte: 0 before a value stored as it is, or [`DEFLATED`] with flags before
//! the value's big-endian length and a deflate stream.

use flate2::{Decompress, FlushDecompress, Status};

use super::{CellError, bits};

const DEFLATED: u8 = 0x80;
const NO_ZLIB_WRAPPER: u8 = 0x08;
const LENGTH_BYTES: u8 = 0x07;

/// The largest `max_allowed_packet`, which no value can exceed.
const MAX_VALUE_BYTES: usize = 1 << 30;
/// The buffer is allocated up to this size on the header's word alone, and is cut back to it for the next value.
const TRUSTED_BYTES: usize = 64 << 10;
const MALFORMED: CellError = CellError::Malformed("compressed value");

/// Reads compressed cells, reusing its buffer and its window from one to the next.
#[derive(Debug, Default)]
pub struct ColumnInflater {
    stream: Option<Decompress>,
    value: Vec<u8>,
}

impl ColumnInflater {
    /// The value in `cell`. It is refused if longer than its header says, than `max_bytes`, or than 1 GiB.
    pub fn inflate<'a>(&'a mut self, cell: &'a [u8], max_bytes: usize) -> Result<&'a [u8], CellError> {
        let (header, rest) = match cell {
            [] => return Ok(cell),
            [0, value @ ..] => return Ok(value),
            [header, rest @ ..] if header & 0xF0 == DEFLATED => (header, rest),
            _ => return Err(MALFORMED),
        };
        let (length, mut input) = rest.split_at_checked(usize::from(header & LENGTH_BYTES)).ok_or(MALFORMED)?;
        let length = usize::try_from(bits(length)).or(Err(MALFORMED))?;
        if length > max_bytes.min(MAX_VALUE_BYTES) {
            return Err(MALFORMED);
        }

        let wrapped = header & NO_ZLIB_WRAPPER == 0;
        let stream = self.stream.get_or_insert_with(|| Decompress::new(wrapped));
        stream.reset(wrapped);
        self.value.clear();
        self.value.shrink_to(TRUSTED_BYTES);
        loop {
            // Room grows with what the stream has really given. One spare byte shows a stream that is too long.
            let (read, written) = (stream.total_in(), stream.total_out() as usize);
            self.value.resize((2 * written).max(TRUSTED_BYTES).min(length + 1), 0);
            let status = stream.decompress(input, &mut self.value[written..], FlushDecompress::None);
            input = &input[(stream.total_in() - read) as usize..];
            match (status, stream.total_out() as usize) {
                (Ok(Status::StreamEnd), total) if total == length => return Ok(&self.value[..length]),
                (Ok(Status::Ok), total) if total <= length && (total > written || stream.total_in() > read) => {}
                _ => return Err(MALFORMED),
            }
        }
    }
}
