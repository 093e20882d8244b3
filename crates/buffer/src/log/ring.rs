//! The chunks that are in memory, and the memory that goes round.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::chunk::Chunk;

/// The most memory that waits to be used again.
const MAX_SPARE_BYTES: u64 = 8 << 20;

/// The newest chunks of the log, without a gap.
#[derive(Debug)]
pub(crate) struct Ring {
    pub(crate) limit: u64,
    pub(crate) used: u64,
    pub(crate) max_used: u64,
    chunks: VecDeque<Arc<Chunk>>,
    /// Each has room for `chunk_bytes`.
    spares: Vec<Vec<u8>>,
    chunk_bytes: usize,
}

impl Ring {
    pub(crate) fn new(limit: u64, chunk_bytes: usize) -> Self {
        Self { limit, used: 0, max_used: 0, chunks: VecDeque::new(), spares: Vec::new(), chunk_bytes }
    }

    pub(crate) fn has_room_for(&self, weight: u64) -> bool {
        self.chunks.is_empty() || self.used + weight <= self.limit
    }

    /// The chunks from the address `at` on.
    pub(crate) fn from(&self, at: u64) -> impl Iterator<Item = &Arc<Chunk>> {
        self.chunks.range(self.chunks.partition_point(|chunk| chunk.frame.at < at)..)
    }

    pub(crate) fn push(&mut self, chunk: Chunk) {
        self.used += chunk.weight();
        self.max_used = self.max_used.max(self.used);
        self.chunks.push_back(Arc::new(chunk));
    }

    /// Drops the oldest chunk if it lies before the address `at`, and says whether it did.
    pub(crate) fn drop_one_before(&mut self, at: u64) -> bool {
        self.chunks.pop_front_if(|chunk| chunk.frame.at < at).map(|chunk| self.recycle(chunk)).is_some()
    }

    pub(crate) fn drop_from(&mut self, at: u64) {
        while let Some(chunk) = self.chunks.pop_back_if(|chunk| chunk.frame.at >= at) {
            self.recycle(chunk);
        }
    }

    pub(crate) fn spare(&mut self) -> Option<Vec<u8>> {
        self.spares.pop()
    }

    fn recycle(&mut self, chunk: Arc<Chunk>) {
        self.used -= chunk.weight();
        let spare_bytes = (self.spares.len() * self.chunk_bytes) as u64;
        if let Some(Chunk { mut events, .. }) = Arc::into_inner(chunk)
            && events.capacity() == self.chunk_bytes
            && spare_bytes < MAX_SPARE_BYTES.min(self.limit.saturating_sub(self.used))
        {
            events.clear();
            self.spares.push(events);
        }
    }
}
