//! Segments: their folder, their bytes, and what is left of them after a crash.

mod backlog;
mod folder;
mod format;
mod reader;
mod recovery;
mod segment;
mod writer;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use backlog::{Backlog, Run};
pub(crate) use folder::Folder;
pub(crate) use reader::SegmentFile;
pub(crate) use recovery::{Leftovers, Recovered};
pub use segment::Segment;
pub(crate) use writer::SegmentWriter;
pub use writer::check_room;

use crate::chunk::Origin;

/// The part of the log that one segment holds.
#[derive(Debug, Clone)]
pub(crate) struct Extent {
    /// The address of its first chunk, and of the one after its last.
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// What comes before the first chunk in the file.
    head_bytes: u64,
    /// When it was begun, in seconds since the epoch.
    created: u64,
    pub(crate) origin: Arc<Origin>,
}

impl Extent {
    /// The size of the file.
    pub(crate) fn bytes(&self) -> u64 {
        self.place_of(self.end)
    }

    pub(crate) fn age(&self) -> Duration {
        wall_clock().saturating_sub(Duration::from_secs(self.created))
    }

    /// Where in the file the address `at` is.
    fn place_of(&self, at: u64) -> u64 {
        self.head_bytes + (at - self.start)
    }
}

fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
