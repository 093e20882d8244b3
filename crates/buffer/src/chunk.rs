//! The unit that the log is made of.

use std::sync::Arc;

use rowtide_binlog::{Description, Position};

/// What a chunk takes on disk besides its events. Addresses count it, so that they give the place in a segment.
pub(crate) const FRAME_BYTES: usize = 56;
/// What a chunk takes in memory besides its events and GTIDs.
const OVERHEAD_BYTES: usize = 256;

/// A place between two groups in one buffer's log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    /// The address of a chunk.
    pub(crate) at: u64,
    /// How many bytes of its events lie before the place.
    pub(crate) skip: usize,
}

impl Mark {
    pub(crate) fn before(at: u64) -> Self {
        Self { at, skip: 0 }
    }
}

/// The binlog file that events come from.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) file: Arc<str>,
    pub(crate) description: Description,
    /// The event that `description` was read from.
    pub(crate) format_event: Vec<u8>,
}

/// What a chunk holds. The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Whole groups. Without any, it says that the log has moved on to its file.
    Groups = 0,
    /// The parts of a group that is too long for one chunk.
    First = 1,
    Middle = 2,
    Last = 3,
    /// Only the first event of a group that had room nowhere. It never goes to disk.
    Elided = 4,
}

impl Kind {
    pub(crate) fn continues_group(self) -> bool {
        matches!(self, Self::Middle | Self::Last)
    }

    pub(crate) fn leaves_group_open(self) -> bool {
        matches!(self, Self::First | Self::Middle)
    }
}

/// All that is known of a chunk without its events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Frame {
    /// Its address in the log.
    pub(crate) at: u64,
    pub(crate) kind: Kind,
    /// The offset of its first event in the server's file.
    pub(crate) offset: u64,
    /// The offset at which the last whole group up to here ends.
    pub(crate) end_offset: u64,
    pub(crate) length: u32,
}

impl Frame {
    /// The address of the next chunk.
    pub(crate) fn end(&self) -> u64 {
        self.at.saturating_add(FRAME_BYTES as u64 + u64::from(self.length))
    }
}

/// Raw events from one binlog file, end to end.
#[derive(Debug)]
pub(crate) struct Chunk {
    pub(crate) frame: Frame,
    pub(crate) origin: Arc<Origin>,
    /// The position after the last whole group before it.
    pub(crate) start: Arc<Position>,
    pub(crate) events: Vec<u8>,
}

impl Chunk {
    /// The memory that it holds.
    pub(crate) fn weight(&self) -> u64 {
        let gtids = self.start.gtids.as_ref().map_or(0, |gtids| gtids.memory_bytes());
        (OVERHEAD_BYTES + gtids + self.events.capacity()) as u64
    }
}
