//! MariaDB's JSON, which is text that the server may or may not have checked.
//!
//! The check can be switched off, and it passes some texts that strict parsers refuse (`1.`, `"\x"`). Embedding one of
//! those would break the whole message, or let a value forge fields. So the text is copied by a strict RFC 8259 parser,
//! token by token and without the space between tokens; if that fails anywhere, the text becomes a string instead.

use rowtide_binlog::value::MAX_JSON_DEPTH;

use crate::escape::write_string;

/// Appends `text` as compact JSON, or as a string if it is not JSON or nests deeper than [`MAX_JSON_DEPTH`].
pub(in crate::value) fn write_json_text(out: &mut Vec<u8>, text: &str) {
    let start = out.len();
    let mut copier = Copier { rest: text.as_bytes(), out };
    if copier.value(0).is_none() || copier.peek().is_some() {
        out.truncate(start);
        write_string(out, text);
    }
}

/// Each method copies one part of the grammar, or returns `None` if the text does not go on with it.
struct Copier<'a> {
    rest: &'a [u8],
    out: &'a mut Vec<u8>,
}

impl Copier<'_> {
    fn value(&mut self, depth: u8) -> Option<()> {
        match self.peek()? {
            b'{' => self.container(*b"{}", depth),
            b'[' => self.container(*b"[]", depth),
            b'"' => self.token(after_string),
            b't' => self.token(|text| text.strip_prefix(b"true")),
            b'f' => self.token(|text| text.strip_prefix(b"false")),
            b'n' => self.token(|text| text.strip_prefix(b"null")),
            _ => self.token(after_number),
        }
    }

    fn container(&mut self, [open, close]: [u8; 2], depth: u8) -> Option<()> {
        self.punctuation(open)?;
        if self.punctuation(close).is_some() {
            return Some(());
        }
        if depth == MAX_JSON_DEPTH {
            return None;
        }
        loop {
            if open == b'{' {
                self.peek()?;
                self.token(after_string)?;
                self.punctuation(b':')?;
            }
            self.value(depth + 1)?;
            if self.punctuation(b',').is_none() {
                return self.punctuation(close);
            }
        }
    }

    fn punctuation(&mut self, mark: u8) -> Option<()> {
        (self.peek()? == mark).then(|| {
            self.out.push(mark);
            self.rest = &self.rest[1..];
        })
    }

    /// Copies up to where `after` says that the token ends.
    fn token(&mut self, after: impl FnOnce(&[u8]) -> Option<&[u8]>) -> Option<()> {
        let rest = after(self.rest)?;
        self.out.extend_from_slice(&self.rest[..self.rest.len() - rest.len()]);
        self.rest = rest;
        Some(())
    }

    /// Skips space, and returns the byte after it.
    fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\t' | b'\n' | b'\r', rest @ ..] = self.rest {
            self.rest = rest;
        }
        self.rest.first().copied()
    }
}

pub(super) fn after_string(text: &[u8]) -> Option<&[u8]> {
    let mut text = text.strip_prefix(b"\"")?;
    loop {
        text = match text {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
            [b'\\', ..] => after_unicode_escape(text)?,
            [0x20..=0xFF, rest @ ..] => rest,
            _ => return None,
        };
    }
}

/// Half a surrogate pair fits the grammar, but many parsers refuse it.
fn after_unicode_escape(text: &[u8]) -> Option<&[u8]> {
    match split_code_unit(text)? {
        (0xD800..=0xDBFF, rest) => {
            split_code_unit(rest).filter(|(low, _)| (0xDC00..=0xDFFF).contains(low)).map(|(_, rest)| rest)
        }
        (0xDC00..=0xDFFF, _) => None,
        (_, rest) => Some(rest),
    }
}

fn split_code_unit(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.strip_prefix(b"\\u")?.split_first_chunk::<4>()?;
    Some((digits.iter().try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)?))?, rest))
}

fn after_number(text: &[u8]) -> Option<&[u8]> {
    let text = text.strip_prefix(b"-").unwrap_or(text);
    let mut text = text.strip_prefix(b"0").or_else(|| after_digits(text))?;
    if let [b'.', fraction @ ..] = text {
        text = after_digits(fraction)?;
    }
    match text {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] => after_digits(exponent),
        [b'e' | b'E', exponent @ ..] => after_digits(exponent),
        _ => Some(text),
    }
}

/// There must be at least one.
fn after_digits(text: &[u8]) -> Option<&[u8]> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (digits > 0).then(|| &text[digits..])
}
