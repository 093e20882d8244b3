//! How large a buffer is, where its segments go, and when.

use std::path::PathBuf;
use std::time::Duration;

/// The size of a chunk, unless the ring is small or one event is larger.
const CHUNK_BYTES: u64 = 128 << 10;
const SEGMENT_BYTES: u64 = 16 << 20;

/// The bounds and the habits of a [`Buffer`](crate::Buffer).
#[derive(Debug, Clone)]
pub struct Options {
    /// The size of the ring. It yields only to one event that is larger.
    pub memory_bytes: u64,
    /// The most that segments take; 0 for none. It yields only to the oldest undelivered transaction.
    pub disk_bytes: u64,
    /// Where they go.
    pub home: Home,
    /// For events that come from a server, which may purge them: when to stop waiting for the sink.
    ///
    /// `None` is for events that are at hand, as in files. They wait for the sink however long it takes, and only a
    /// transaction that outgrows the ring goes to disk. If it cannot, appending fails, since nothing is fetched again.
    pub patience: Option<Patience>,
}

/// The folder of a buffer's segments. It is made on first need.
#[derive(Debug, Clone)]
pub enum Home {
    /// One whose segments outlast the buffer.
    Lasting {
        /// The folder.
        path: PathBuf,
        /// Whose log this is. Segments that were written for another owner are never read.
        owner: String,
        /// Changes whenever the server's log may have become another under the same names.
        epoch: u64,
    },
    /// A new one inside this directory, which goes when the buffer does.
    Temporary(PathBuf),
}

/// Which of its owner's segments a buffer takes over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Only the segments of the stream's present epoch are trusted.
    Epoch,
    /// All: for a position that the server does not have, so that it can only mean a place in them.
    AnyEpoch,
    /// None: for when one has turned out to be damaged.
    Nothing,
}

/// When a buffer changes its mode.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// It goes to disk once the oldest unacknowledged change has waited this long,
    pub waiting: Duration,
    /// or once the reader has been held back for this long on end.
    pub held_back: Duration,
    /// The sink has caught up while no change has waited this long.
    pub caught_up: Duration,
    /// The buffer is live again once that has been so for this long.
    pub settling: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        let [waiting, held_back, caught_up, settling] = [5, 60, 1, 3].map(Duration::from_secs);
        Self { waiting, held_back, caught_up, settling }
    }
}

impl Options {
    pub(crate) fn chunk_bytes(&self) -> usize {
        CHUNK_BYTES.min(self.memory_bytes / 8) as usize
    }

    /// Room is freed a segment at a time, so there are always several.
    pub(crate) fn segment_bytes(&self) -> u64 {
        SEGMENT_BYTES.min(self.disk_bytes / 4).max(self.chunk_bytes() as u64)
    }
}
