//! Paths as the server writes them in partial updates, such as `$.a."b c"[2][last-1]`: no wildcards, ranges or spaces.

use std::str::Chars;

use super::MAX_JSON_DEPTH;
use crate::value::CellError;

const MALFORMED: CellError = CellError::Malformed("JSON path");

/// The way from the root of a JSON value to one place in it. It iterates over at most [`MAX_JSON_DEPTH`] steps.
#[derive(Debug, Clone)]
pub struct JsonPath<'a>(&'a str);

/// One step of a [`JsonPath`].
#[derive(Debug, Clone)]
pub enum JsonStep<'a> {
    /// To a member of an object.
    Key(JsonKey<'a>),
    /// To an element of an array; the first is 0.
    Index(u32),
    /// To an element of an array; the last is 0.
    IndexFromEnd(u32),
}

/// The characters of a member's name, with escapes resolved.
#[derive(Debug, Clone)]
pub struct JsonKey<'a>(Chars<'a>);

impl<'a> JsonPath<'a> {
    /// Checks the whole path, so that walking it cannot fail.
    pub(super) fn read(text: &'a [u8]) -> Result<Self, CellError> {
        let steps = str::from_utf8(text).ok().and_then(|text| text.strip_prefix('$')).ok_or(MALFORMED)?;
        let mut walk = Self(steps);
        if walk.by_ref().count() > usize::from(MAX_JSON_DEPTH) {
            return Err(CellError::TooDeep);
        }
        if walk.0.is_empty() { Ok(Self(steps)) } else { Err(MALFORMED) }
    }
}

impl<'a> Iterator for JsonPath<'a> {
    type Item = JsonStep<'a>;

    fn next(&mut self) -> Option<JsonStep<'a>> {
        let (step, rest) = if let Some(quoted) = self.0.strip_prefix(".\"") {
            let mut rest = quoted.chars();
            while !rest.as_str().starts_with('"') {
                take_character(&mut rest)?;
            }
            let (key, rest) = quoted.split_at(quoted.len() - rest.as_str().len());
            (JsonStep::Key(JsonKey(key.chars())), rest.strip_prefix('"')?)
        } else if let Some(bare) = self.0.strip_prefix('.') {
            let (key, rest) = bare.split_at(bare.find(['.', '[', '\\', '*']).unwrap_or(bare.len()));
            (JsonStep::Key(JsonKey((!key.is_empty()).then_some(key)?.chars())), rest)
        } else {
            let (index, rest) = self.0.strip_prefix('[')?.split_once(']')?;
            let step = match index.strip_prefix("last") {
                None => JsonStep::Index(index.parse().ok()?),
                Some("") => JsonStep::IndexFromEnd(0),
                Some(back) => JsonStep::IndexFromEnd(back.strip_prefix('-')?.parse().ok()?),
            };
            (step, rest)
        };
        self.0 = rest;
        Some(step)
    }
}

impl Iterator for JsonKey<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        take_character(&mut self.0)
    }
}

/// The server escapes only quotes, backslashes and control characters, so no surrogate pair occurs.
fn take_character(text: &mut Chars<'_>) -> Option<char> {
    match text.next()? {
        '\\' => match text.next()? {
            'b' => Some('\u{8}'),
            'f' => Some('\u{c}'),
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'u' => char::from_u32((0..4).try_fold(0, |code, _| Some(code << 4 | text.next()?.to_digit(16)?))?),
            itself @ ('"' | '\\' | '/') => Some(itself),
            _ => None,
        },
        plain => Some(plain),
    }
}
