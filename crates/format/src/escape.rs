//! JSON strings, escaped as Maxwell escapes them.
//!
//! Text is tested and copied eight bytes at a time, as one little-endian word. Each test sets the high bit of the bytes
//! that it finds. A borrow can set it in later bytes too, but never in earlier ones, so the first mark is always right.

use rowtide_binlog::value::unsigned;

const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGH_BITS: u64 = 0x80 * ONES;

/// How to write the characters above U+FFFF.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Astral {
    /// As escaped surrogate pairs.
    Escaped,
    /// As they are.
    Literal,
}

/// Appends `text` in quotes, as in rows: characters above U+FFFF become escaped surrogate pairs.
pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    write_unquoted(out, text, Astral::Escaped);
    out.push(b'"');
}

/// Appends `text` in quotes, as inside JSON columns and DDL messages: characters above U+FFFF stay as they are.
pub(crate) fn write_plain_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    write_unquoted(out, text, Astral::Literal);
    out.push(b'"');
}

/// Appends `bytes` in quotes. The ASCII at their start needs no decoding; `decode` is given the rest, if there is any.
#[inline]
pub(crate) fn write_encoded_string<'a>(
    out: &mut Vec<u8>,
    bytes: &'a [u8],
    astral: Astral,
    decode: impl FnOnce(&'a [u8]) -> &'a str,
) {
    out.push(b'"');
    let rest = escape_until(out, bytes, |word| word);
    if !rest.is_empty() {
        write_unquoted(out, decode(rest), astral);
    }
    out.push(b'"');
}

/// Appends the first `length` bytes of a little-endian word. Copying all eight and cutting back avoids a `memcpy` call.
#[inline(always)]
pub(crate) fn push_word(out: &mut Vec<u8>, word: u64, length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

fn write_unquoted(out: &mut Vec<u8>, mut text: &str, astral: Astral) {
    let watched = match astral {
        Astral::Escaped => HIGH_BITS,
        Astral::Literal => 0,
    };
    loop {
        // Only the first byte of a four-byte character starts with four set bits.
        let rest = escape_until(out, text.as_bytes(), |word| word & word << 1 & word << 2 & word << 3 & watched);
        let mut characters = text[text.len() - rest.len()..].chars();
        let Some(character) = characters.next() else { return };
        for unit in character.encode_utf16(&mut [0; 2]) {
            write_code_unit(out, *unit);
        }
        text = characters.as_str();
    }
}

/// Appends `bytes`, escaped, up to the first one above ASCII whose high bit `stop` sets. Returns those from there on.
#[inline(always)]
fn escape_until<'a>(out: &mut Vec<u8>, mut bytes: &'a [u8], stop: impl Fn(u64) -> u64) -> &'a [u8] {
    loop {
        // Past the end the word holds zeros, which are marked like any control character.
        let word = unsigned(bytes);
        let marks = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\') | stop(word)) & HIGH_BITS;
        if marks == 0 {
            out.extend_from_slice(&word.to_le_bytes());
            bytes = &bytes[8..];
            continue;
        }
        let clean = marks.trailing_zeros() as usize / 8;
        push_word(out, word, clean);
        match &bytes[clean..] {
            [byte @ 0..=0x7F, rest @ ..] => {
                write_escape(out, *byte);
                bytes = rest;
            }
            rest => return rest,
        }
    }
}

#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(u64::from(limit) * ONES) & !word
}

#[inline(always)]
fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (u64::from(byte) * ONES), 1)
}

fn write_escape(out: &mut Vec<u8>, byte: u8) {
    let letter = match byte {
        b'"' | b'\\' => byte,
        0x08 => b'b',
        b'\t' => b't',
        b'\n' => b'n',
        0x0C => b'f',
        b'\r' => b'r',
        _ => return write_code_unit(out, byte.into()),
    };
    out.extend_from_slice(&[b'\\', letter]);
}

fn write_code_unit(out: &mut Vec<u8>, unit: u16) {
    let [a, b, c, d] = [12, 8, 4, 0].map(|shift| b"0123456789ABCDEF"[usize::from(unit >> shift & 15)]);
    out.extend_from_slice(&[b'\\', b'u', a, b, c, d]);
}
