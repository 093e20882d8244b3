//! What stands for a value that must not be sent.

use super::json::{mask_paths, write_json_text, write_patched_json};
use super::{Scratch, Shape, ValueError, ValueWriter};
use crate::escape::write_string;
use crate::{Mask, MaskKey};

/// Writes the cells of one column under a mask.
#[derive(Debug, Clone)]
pub(super) struct Masked {
    pub(super) clear: ValueWriter,
    pub(super) mask: Mask,
    pub(super) key: MaskKey,
}

/// Where a clear value comes from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Cell(&'a [u8]),
    /// A partial update of a JSON cell.
    Patch {
        before: &'a [u8],
        diffs: &'a [u8],
    },
}

/// Working space for masks.
#[derive(Debug, Default)]
pub(super) struct MaskScratch {
    clear: String,
    json: Vec<u8>,
    masked_json: Vec<u8>,
    paths: super::json::PathScratch,
    masked: String,
}

impl Masked {
    pub(super) fn shape(&self) -> Shape {
        match self.mask {
            Mask::Null => Shape::Null,
            Mask::Integer(_) => Shape::Integer,
            Mask::Paths(_) if self.clear.shape() == Shape::Json => Shape::Json,
            Mask::Text(_) | Mask::Hash | Mask::Salted(_) | Mask::First(_) | Mask::Last(_) | Mask::Paths(_) => {
                Shape::Text
            }
        }
    }

    pub(super) fn is_null(&self, cell: &[u8]) -> bool {
        self.mask == Mask::Null || self.clear.is_null(cell)
    }

    /// Whether the outcome is the same for all values, which are then never read.
    pub(super) fn is_constant(&self) -> bool {
        matches!(self.mask, Mask::Null | Mask::Text(_) | Mask::Integer(_))
    }

    /// Appends the outcome as JSON.
    pub(super) fn write(&self, source: Source<'_>, out: &mut Vec<u8>, scratch: &mut Scratch) -> Result<(), ValueError> {
        if matches!(source, Source::Cell(cell) if self.is_null(cell)) {
            out.extend_from_slice(b"null");
        } else if self.mask == Mask::Hash {
            self.read(source, scratch)?;
            out.push(b'"');
            out.extend_from_slice(&self.key.hash(&scratch.mask.clear));
            out.push(b'"');
        } else if self.shape() == Shape::Text {
            write_string(out, self.text(source, scratch)?);
        } else {
            out.extend_from_slice(self.text(source, scratch)?.as_bytes());
        }
        Ok(())
    }

    /// The outcome without quotes or escapes.
    pub(super) fn text<'s>(&self, source: Source<'_>, scratch: &'s mut Scratch) -> Result<&'s str, ValueError> {
        if !self.is_constant() {
            self.read(source, scratch)?;
        }
        let MaskScratch { clear, json, masked_json, paths, masked } = &mut scratch.mask;
        masked.clear();
        match &self.mask {
            Mask::Paths(rules) => {
                json.clear();
                masked_json.clear();
                write_json_text(json, clear);
                mask_paths(json, rules, &self.key, masked_json, paths);
                masked.push_str(&String::from_utf8_lossy(masked_json));
            }
            mask => mask.apply(clear, &self.key, masked),
        }
        Ok(masked)
    }

    /// Leaves the clear value's text in the scratch.
    #[inline]
    fn read(&self, source: Source<'_>, scratch: &mut Scratch) -> Result<(), ValueError> {
        if self.key.is_lacking() {
            return Err(ValueError::NoMaskKey);
        }
        let mut text = std::mem::take(&mut scratch.mask.clear);
        text.clear();
        match source {
            Source::Cell(cell) => self.clear.write_text(cell, &mut text, scratch)?,
            Source::Patch { before, diffs } => {
                let mut json = Vec::new();
                write_patched_json(before, diffs, &mut json, scratch)?;
                text.push_str(&String::from_utf8_lossy(&json));
            }
        }
        scratch.mask.clear = text;
        Ok(())
    }
}

impl Mask {
    /// Appends what it makes of a value's `text`. Paths cannot reach into that, and so leave nothing of it.
    pub(super) fn apply(&self, text: &str, key: &MaskKey, out: &mut String) {
        let mut starts = text.char_indices().map(|(at, _)| at);
        match self {
            Self::Null | Self::Paths(_) => out.push_str("null"),
            Self::Text(constant) => out.push_str(constant),
            Self::Integer(constant) => out.push_str(itoa::Buffer::new().format(*constant)),
            Self::Hash => out.push_str(&String::from_utf8_lossy(&key.hash(text))),
            Self::Salted(hash) => hash.append(text, out),
            Self::First(count) => out.push_str(&text[..starts.nth(*count).unwrap_or(text.len())]),
            Self::Last(count) => out.push_str(&text[starts.rev().take(*count).last().unwrap_or(text.len())..]),
        }
    }
}
