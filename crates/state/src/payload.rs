//! The encoding of history entries and prepared transactions, the same in both stores.
//!
//! A payload is one Zstandard frame with a checksum, so a changed, missing or misplaced piece is noticed however a
//! store cuts it up. That of a history entry holds one JSON edit per line. Neither direction holds a payload whole.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use rowtide_schema::{Catalog, Edit, NameCase};
use zstd::stream::{raw, zio};

use crate::error::Result;
use crate::store::{EntryHeader, Payloads, StateStore};

/// The fastest level that is still good for JSON; it has a window of 512 KiB.
const LEVEL: i32 = 1;

/// An edit comes from one statement, and no server takes a longer one.
const MAX_EDIT_BYTES: usize = 1 << 30;

pub(crate) fn write_edits(edits: &[Edit], out: &mut dyn Write) -> io::Result<()> {
    compress(out, |frame| {
        let mut lines = BufWriter::new(frame);
        for edit in edits {
            serde_json::to_writer(&mut lines, edit)?;
            lines.write_all(b"\n")?;
        }
        lines.into_inner()?;
        Ok(())
    })
}

pub(crate) fn write_bytes(bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    compress(out, |frame| frame.write_all(bytes))
}

/// Replays `entries`, which follow each other in the store and start with a snapshot.
pub(crate) fn read_catalog(store: &mut dyn StateStore, entries: &[EntryHeader]) -> Result<Catalog> {
    let mut catalog = Catalog::new(NameCase::Sensitive);
    read_edits(store, entries, &mut |edit| catalog.replay(&edit))?;
    Ok(catalog)
}

/// Shows `visit` the edits of `entries`, which follow each other in the store.
pub(crate) fn read_edits(
    store: &mut dyn StateStore,
    entries: &[EntryHeader],
    visit: &mut dyn FnMut(Edit),
) -> Result<()> {
    let mut replay = Replay { visit, line: Vec::new(), edits: 0 };
    if let (Some(first), Some(last)) = (entries.first(), entries.last()) {
        let payloads = Payloads::History(first.id..=last.id);
        decompress(store, &payloads, &mut replay)?;
        let expected = entries.iter().fold(0_usize, |sum, entry| sum.saturating_add(entry.edits));
        if replay.edits != expected {
            return Err(store.damaged(&payloads, format!("it has {} edits instead of {expected}", replay.edits)));
        }
    }
    Ok(())
}

pub(crate) fn read_prepared(store: &mut dyn StateStore, key: &str) -> Result<Arc<[u8]>> {
    let mut bytes = Vec::new();
    decompress(store, &Payloads::Prepared(key), &mut bytes)?;
    Ok(bytes.into())
}

fn compress(out: &mut dyn Write, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut frame = zstd::Encoder::new(out, LEVEL)?;
    frame.include_checksum(true)?;
    fill(&mut frame)?;
    frame.finish().map(drop)
}

fn decompress(store: &mut dyn StateStore, payloads: &Payloads<'_>, out: &mut dyn Write) -> Result<()> {
    let decoder = raw::Decoder::new().map_err(|error| store.damaged(payloads, error.to_string()))?;
    // Unlike `zstd::stream::write::Decoder`, this can tell whether the last frame was whole.
    let mut frames = zio::Writer::new(out, decoder);
    store.read(payloads, &mut frames)?;
    frames.finish().map_err(|error| store.damaged(payloads, error.to_string()))
}

/// Makes an edit of each line that is written to it.
struct Replay<'a> {
    visit: &'a mut dyn FnMut(Edit),
    line: Vec<u8>,
    edits: usize,
}

impl Write for Replay<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line_end = memchr::memchr(b'\n', bytes);
        let taken = line_end.map_or(bytes, |end| &bytes[..=end]);
        if self.line.len() + taken.len() > MAX_EDIT_BYTES {
            return Err(io::Error::other("an edit is longer than any statement"));
        }
        self.line.extend_from_slice(taken);
        if line_end.is_some() {
            (self.visit)(serde_json::from_slice(&self.line)?);
            self.line.clear();
            self.edits += 1;
        }
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
