//! The encodings of Unicode. A byte order mark is a character like any other, as it is to the server.

use std::char::REPLACEMENT_CHARACTER;

pub(crate) fn decode_damaged_utf8(bytes: &[u8], out: &mut String) {
    for chunk in bytes.utf8_chunks() {
        out.push_str(chunk.valid());
        mark_if_any(chunk.invalid(), out);
    }
}

/// Serves `ucs2` too. The server returns a surrogate pair there as two halves, which UTF-8 can only hold joined.
pub(crate) fn decode_utf16(bytes: &[u8], unit: impl Fn([u8; 2]) -> u16, out: &mut String) {
    let (units, cut) = bytes.as_chunks();
    out.extend(char::decode_utf16(units.iter().copied().map(unit)).map(|read| read.unwrap_or(REPLACEMENT_CHARACTER)));
    mark_if_any(cut, out);
}

pub(crate) fn decode_utf32(bytes: &[u8], out: &mut String) {
    let (units, cut) = bytes.as_chunks();
    out.extend(units.iter().map(|&unit| char::from_u32(u32::from_be_bytes(unit)).unwrap_or(REPLACEMENT_CHARACTER)));
    mark_if_any(cut, out);
}

fn mark_if_any(malformed: &[u8], out: &mut String) {
    if !malformed.is_empty() {
        out.push(REPLACEMENT_CHARACTER);
    }
}
