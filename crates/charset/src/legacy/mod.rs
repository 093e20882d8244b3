//! The character sets that are not Unicode.
//!
//! `encoding_rs` has the encodings of the web. Those of the servers are older or stricter editions of them, or have
//! no counterpart at all. So each is defined as the nearest web encoding plus [`corrections`], and the two are merged
//! into one look-up table (at most 256 KiB) when it is first needed.

mod corrections;
#[cfg(test)]
mod generate;
mod layout;

use std::sync::OnceLock;

use encoding_rs::{DecoderResult, Encoding};

pub(crate) use layout::Layout;

/// What the servers return for bytes that stand for no character.
const UNASSIGNED: char = '?';

pub(crate) struct Legacy {
    name: &'static str,
    layout: Layout,
    nearest: &'static Encoding,
    table: OnceLock<Table>,
}

struct Table {
    by_slot: Box<[char]>,
    /// The distinct characters of `by_slot`, sorted.
    repertoire: Box<[char]>,
}

impl Legacy {
    pub(crate) const fn new(name: &'static str, layout: Layout, nearest: &'static Encoding) -> Self {
        Self { name, layout, nearest, table: OnceLock::new() }
    }

    /// Only `swe7` is not: it has its letters in place of brackets and the like.
    pub(crate) fn is_ascii_compatible(&self) -> bool {
        self.name != "swe7"
    }

    pub(crate) fn contains(&self, character: char) -> bool {
        // GB 18030 covers all of Unicode, mostly with sequences that are not in the table.
        self.layout == Layout::Gb18030 || self.table().repertoire.binary_search(&character).is_ok()
    }

    pub(crate) fn decode(&self, mut bytes: &[u8], out: &mut String) {
        let table = self.table();
        if self.layout == Layout::SingleByte {
            return out.extend(bytes.iter().map(|&byte| table.by_slot[usize::from(byte)]));
        }
        out.reserve(bytes.len());
        while let Some((sequence, rest)) = bytes.split_at_checked(self.layout.char_length(bytes)) {
            out.push(match layout::slot(sequence) {
                Some(slot) => table.by_slot[slot],
                None => self.uncorrected(sequence),
            });
            bytes = rest;
        }
    }

    fn table(&self) -> &Table {
        self.table.get_or_init(|| {
            let mut by_slot = vec![UNASSIGNED; if self.layout == Layout::SingleByte { 256 } else { layout::SLOTS }];
            let mut corrected = corrections::lookup(self.name);
            for sequence in self.layout.sequences() {
                if let Some(slot) = layout::slot(sequence.bytes()) {
                    by_slot[slot] = corrected(sequence.number()).unwrap_or_else(|| self.uncorrected(sequence.bytes()));
                }
            }
            let mut repertoire = by_slot.clone();
            repertoire.sort_unstable();
            repertoire.dedup();
            Table { by_slot: by_slot.into(), repertoire: repertoire.into() }
        })
    }

    /// The one character that the nearest web encoding reads in `sequence`.
    fn uncorrected(&self, sequence: &[u8]) -> char {
        let mut units = [0; 8];
        let mut decoder = self.nearest.new_decoder_without_bom_handling();
        let (result, _, length) = decoder.decode_to_utf16_without_replacement(sequence, &mut units, true);
        let mut characters = char::decode_utf16(units.into_iter().take(length));
        match (result, characters.next(), characters.next()) {
            (DecoderResult::InputEmpty, Some(Ok(character)), None) => character,
            _ => UNASSIGNED,
        }
    }
}
