//! Every value as a JSON string, close to how it is stored: an ENUM or a SET as its number, and bytes as Latin-1.
//!
//! Escapes are in lower case, and characters above U+FFFF stay as they are.

use rowtide_binlog::value::{self, Decimal, Json};

use super::decimal::write_plain_decimal;
use super::digits::{write_padded, write_unsigned};
use super::java17::{write_double_as_java17, write_float_as_java17};
use super::json::{write_json, write_patched_json};
use super::masked::Source;
use super::string::Content;
use super::writer::Kind;
use super::{Scratch, ValueError, ValueWriter};
use crate::ColumnReader;
use crate::escape::{Astral, write_encoded_string, write_plain_string};

impl ColumnReader {
    /// Whether it gives the values of a TIMESTAMP as they are, and so in UTC.
    #[inline]
    pub fn gives_timestamps(&self) -> bool {
        matches!(self.value.kind, Kind::Timestamp(_))
    }
}

impl ValueWriter {
    /// Appends the cell as a string, or as `null` where a mask or `null_zerodates` makes it that.
    #[inline]
    pub(crate) fn write_quoted(&self, cell: &[u8], out: &mut Vec<u8>, scratch: &mut Scratch) -> Result<(), ValueError> {
        let start = out.len();
        match &self.kind {
            Kind::AsciiBased(charset) => {
                write_encoded_string(out, cell, Astral::Literal, |rest| {
                    charset.decode(rest, &mut scratch.text.decoded)
                });
            }
            Kind::String(column) => match column.content(cell, &mut scratch.text)? {
                Content::Text(text) => write_plain_string(out, text),
                Content::Bytes(bytes) => write_latin1(out, bytes, &mut scratch.spelled),
            },
            Kind::Geometry | Kind::Vector => write_latin1(out, cell, &mut scratch.spelled),
            Kind::Json => write_spaced(out, scratch, |json, scratch| {
                write_json(json, &mut Json::read(cell)?, &mut scratch.text.decoded)
            })?,
            Kind::Masked(masked) if masked.is_null(cell) => out.extend_from_slice(b"null"),
            Kind::Masked(masked) => write_plain_string(out, masked.text(Source::Cell(cell), scratch)?),
            Kind::Date | Kind::Time(_) | Kind::DateTime(_) | Kind::Timestamp(_) => {
                return self.write(cell, out, scratch);
            }
            Kind::Uuid | Kind::Inet4 | Kind::Inet6 => return self.write_uninlined(cell, out, scratch),
            _ => return self.write_quoted_number(cell, out, scratch),
        }
        lower_escapes(&mut out[start..]);
        Ok(())
    }

    /// The same for what the partial cell `diffs` makes of the whole JSON cell `before`.
    #[cold]
    pub(crate) fn write_quoted_patch(
        &self,
        before: &[u8],
        diffs: &[u8],
        out: &mut Vec<u8>,
        scratch: &mut Scratch,
    ) -> Result<(), ValueError> {
        let start = out.len();
        match &self.kind {
            Kind::Masked(masked) if masked.is_null(before) => out.extend_from_slice(b"null"),
            Kind::Masked(masked) => write_plain_string(out, masked.text(Source::Patch { before, diffs }, scratch)?),
            _ => write_spaced(out, scratch, |json, scratch| write_patched_json(before, diffs, json, scratch))?,
        }
        lower_escapes(&mut out[start..]);
        Ok(())
    }

    #[inline]
    fn write_quoted_number(&self, cell: &[u8], out: &mut Vec<u8>, scratch: &mut Scratch) -> Result<(), ValueError> {
        out.push(b'"');
        match self.kind {
            Kind::Enum(_) | Kind::Set(_) => write_unsigned(out, value::unsigned(cell)),
            Kind::Bit | Kind::SignedBit => write_unsigned(out, value::bits(cell)),
            Kind::Year | Kind::YearSince1900 => write_padded(out, value::year(cell)?.into(), 4),
            Kind::Decimal { precision, scale } => write_plain_decimal(out, &Decimal::read(cell, precision, scale)?),
            Kind::Float => write_float_as_java17(out, value::float(cell)?),
            Kind::Double => write_double_as_java17(out, value::double(cell)?),
            _ => self.write(cell, out, scratch)?,
        }
        out.push(b'"');
        Ok(())
    }
}

/// Appends a string with one character for each byte. `text` is working space.
fn write_latin1(out: &mut Vec<u8>, bytes: &[u8], text: &mut Vec<u8>) {
    text.clear();
    bytes.iter().for_each(|&byte| text.extend_from_slice(char::from(byte).encode_utf8(&mut [0; 2]).as_bytes()));
    write_plain_string(out, str::from_utf8(text).unwrap_or_default());
}

/// Appends the compact JSON that `write` gives as a string, with a space behind each comma and colon as SELECT has it.
fn write_spaced(
    out: &mut Vec<u8>,
    scratch: &mut Scratch,
    write: impl FnOnce(&mut Vec<u8>, &mut Scratch) -> Result<(), ValueError>,
) -> Result<(), ValueError> {
    let mut json = std::mem::take(&mut scratch.spelled);
    json.clear();
    write(&mut json, scratch)?;
    lower_escapes(&mut json);
    let mut is_in_string = false;
    let mut is_escaped = false;
    out.push(b'"');
    for &byte in &json {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b',' | b':' if !is_in_string => out.extend_from_slice(&[byte, b' ']),
            _ => out.push(byte),
        }
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
    }
    out.push(b'"');
    scratch.spelled = json;
    Ok(())
}

/// Only control characters are escaped by number, so only the last digit can be a letter.
#[inline]
fn lower_escapes(mut json: &mut [u8]) {
    while let Some(at) = memchr::memchr(b'\\', json) {
        if let [_, b'u', _, _, _, last, ..] = &mut json[at..] {
            last.make_ascii_lowercase();
        }
        json = json.get_mut(at + 2..).unwrap_or_default();
    }
}
