//! Where a stream stands, and what the delivery of a batch adds to that.

mod provenance;
mod start;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use rowtide_buffer::Bookmark;
use rowtide_sinks::Progress;
use rowtide_state::{Checkpoint, LogEvidence, Update};

pub(crate) use provenance::Provenance;
pub use start::Start;

/// Schema history and prepared transactions that may wait for the state store before they hold the stream back.
pub(crate) const MAX_UNSAVED_BYTES: usize = 64 << 20;

/// What may be stored once a batch has been delivered.
#[derive(Debug)]
pub(crate) struct Advance {
    pub(crate) update: Update,
    /// The place of its checkpoint in the buffer.
    pub(crate) bookmark: Bookmark,
    /// The checkpoint right behind the last heartbeat that it passes.
    pub(crate) heartbeat: Option<Box<Checkpoint>>,
    /// Whether to store it within a second. Otherwise it waits for the heartbeat: storing a position is itself logged,
    /// and instances that answered each other's writes with their own would never rest.
    pub(crate) is_urgent: bool,
    /// About how much memory `update` holds.
    pub(crate) weight: usize,
    /// How many changes the index of foreign keys has had at its checkpoint.
    pub(crate) index_count: u64,
    /// The transactions that the batch's messages come from.
    pub(crate) provenance: Provenance,
}

impl Advance {
    pub(crate) fn to(checkpoint: Checkpoint, bookmark: Bookmark) -> Self {
        Self {
            update: checkpoint.into(),
            bookmark,
            heartbeat: None,
            is_urgent: false,
            weight: 0,
            index_count: 0,
            provenance: Provenance::default(),
        }
    }
}

impl Progress for Advance {
    fn earn(&self) {
        self.bookmark.acknowledge();
    }

    fn defer(&self) {
        self.bookmark.note_taken();
    }

    fn blocks_stream(&self) -> bool {
        self.weight > MAX_UNSAVED_BYTES || self.bookmark.buffer.is_full_of_taken()
    }

    fn merge(&mut self, later: Self) {
        let Update { checkpoint, history, prepared, resolved, bootstrap } = later.update;
        self.update.checkpoint = checkpoint;
        self.update.history.extend(history);
        self.update.prepared.extend(prepared);
        self.update.resolved.extend(resolved);
        self.update.bootstrap = bootstrap.or(self.update.bootstrap.take());
        self.bookmark = later.bookmark;
        self.heartbeat = later.heartbeat.or(self.heartbeat.take());
        self.is_urgent |= later.is_urgent;
        self.weight += later.weight;
        self.index_count = later.index_count;
    }
}

/// The weight of all advances that have been made and not stored, which grows while the state store is down.
pub(crate) type Unsaved = Arc<AtomicUsize>;

/// What the reader has last learned of the log. Its clones share it.
pub(crate) type SharedEvidence = Arc<Mutex<LogEvidence>>;
