//! The bytes of a file that may be compressed, and the events of one that is a binlog.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::mem;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use rowtide_binlog::{Event, EventError, Position};

const READ_BYTES: usize = 256 << 10;

/// The content of the file at `path`, which gzip or zstd may have compressed. `count` goes up by what is read of it.
pub(in crate::replay) fn open<'a>(path: &Path, count: &'a AtomicU64) -> io::Result<Box<dyn Read + 'a>> {
    let mut file = BufReader::new(Counted { file: File::open(path)?, count });
    Ok(match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        // The second is a frame to be skipped, which `pzstd` writes first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(file)?)
        }
        _ => Box::new(file),
    })
}

struct Counted<'a> {
    file: File,
    count: &'a AtomicU64,
}

impl Read for Counted<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.file.read(bytes).inspect(|&length| _ = self.count.fetch_add(length as u64, Ordering::Relaxed))
    }
}

/// Why the next event cannot be had.
pub(super) enum Flaw {
    /// The content ends inside it.
    Torn,
    Io(io::Error),
    Event(EventError),
}

impl From<io::Error> for Flaw {
    fn from(cause: io::Error) -> Self {
        if cause.kind() == io::ErrorKind::UnexpectedEof { Self::Torn } else { Self::Io(cause) }
    }
}

/// Lends the raw events of a binlog file, one at a time.
pub(super) struct Events<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    /// The size of the event that is lent from `input`.
    lent: usize,
    /// Holds an event that `input` does not have in one piece.
    pieced: Vec<u8>,
    /// Where the next event starts.
    pub(super) offset: u64,
}

impl<'a> Events<'a> {
    /// Opens a file, and gives its first four bytes too, or as many as it has.
    pub(super) fn open(path: &Path, count: &'a AtomicU64) -> io::Result<(Vec<u8>, Self)> {
        let mut input = BufReader::with_capacity(READ_BYTES, open(path, count)?);
        let mut magic = Vec::new();
        input.by_ref().take(Position::FIRST_OFFSET).read_to_end(&mut magic)?;
        Ok((magic, Self { input, lent: 0, pieced: Vec::new(), offset: Position::FIRST_OFFSET }))
    }

    #[inline]
    pub(super) fn next(&mut self) -> Result<Option<&[u8]>, Flaw> {
        self.input.consume(mem::take(&mut self.lent));
        let at_hand = self.input.fill_buf()?;
        if at_hand.is_empty() {
            return Ok(None);
        }
        let raw = match Event::stated_size(at_hand) {
            Ok(size) if size <= at_hand.len() => {
                self.lent = size;
                &self.input.buffer()[..size]
            }
            _ => {
                self.piece_together()?;
                &self.pieced
            }
        };
        self.offset += raw.len() as u64;
        Ok(Some(raw))
    }

    /// Memory grows with what is really there, not with what a damaged size claims.
    fn piece_together(&mut self) -> Result<(), Flaw> {
        self.pieced.resize(Event::HEADER_BYTES, 0);
        self.pieced.shrink_to(READ_BYTES);
        self.input.read_exact(&mut self.pieced)?;
        let size = Event::stated_size(&self.pieced).map_err(Flaw::Event)?;
        self.input.by_ref().take((size - Event::HEADER_BYTES) as u64).read_to_end(&mut self.pieced)?;
        if self.pieced.len() == size { Ok(()) } else { Err(Flaw::Torn) }
    }
}
