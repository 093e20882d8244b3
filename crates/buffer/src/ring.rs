//! A queue of chunks, bounded in bytes, whose memory goes round.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::Chunk;

/// What an empty chunk is charged, so that their number is bounded too.
const MIN_CHUNK_BYTES: usize = 256;
/// The most buffers that wait to be used again.
const MAX_SPARES: usize = 8;
/// A larger buffer held one large transaction, and is given back to the system.
const MAX_SPARE_BYTES: usize = 1 << 20;

/// The ring has been closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Closed;

/// Chunks on their way from one thread to another.
#[derive(Debug)]
pub struct Ring {
    limit: usize,
    state: Mutex<State>,
    filled: Condvar,
    drained: Condvar,
}

#[derive(Debug, Default)]
struct State {
    chunks: VecDeque<Chunk>,
    /// The memory that `chunks` hold.
    bytes: usize,
    spares: Vec<Vec<u8>>,
    is_closed: bool,
}

impl Ring {
    /// A ring that holds at most `limit` bytes, or else one chunk.
    pub fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default(), filled: Condvar::new(), drained: Condvar::new() }
    }

    /// An empty buffer for a chunk's events, with the memory of one that has been read if there is any.
    pub fn spare(&self) -> Vec<u8> {
        self.state.lock().spares.pop().unwrap_or_default()
    }

    /// Adds `chunk` once there is room.
    pub fn publish(&self, chunk: Chunk) -> Result<(), Closed> {
        let mut state = self.state.lock();
        let size = charge(&chunk);
        self.drained
            .wait_while(&mut state, |state| !state.is_closed && state.bytes > 0 && state.bytes + size > self.limit);
        if state.is_closed {
            return Err(Closed);
        }
        state.bytes += size;
        state.chunks.push_back(chunk);
        self.filled.notify_one();
        Ok(())
    }

    /// The oldest chunk, if one is waiting.
    pub fn try_take(&self) -> Option<Chunk> {
        self.pop(&mut self.state.lock())
    }

    /// The oldest chunk, as soon as there is one. A closed ring still gives up what it holds.
    pub fn take(&self) -> Result<Chunk, Closed> {
        let mut state = self.state.lock();
        self.filled.wait_while(&mut state, |state| !state.is_closed && state.chunks.is_empty());
        self.pop(&mut state).ok_or(Closed)
    }

    /// Takes back the memory of a chunk that has been read.
    pub fn recycle(&self, chunk: Chunk) {
        let mut events = chunk.events;
        events.clear();
        let mut state = self.state.lock();
        if state.spares.len() < MAX_SPARES && events.capacity() <= MAX_SPARE_BYTES {
            state.spares.push(events);
        }
    }

    /// Ends the waiting on both sides.
    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.filled.notify_all();
        self.drained.notify_all();
    }

    fn pop(&self, state: &mut State) -> Option<Chunk> {
        let chunk = state.chunks.pop_front()?;
        state.bytes -= charge(&chunk);
        // A reader that is woken for every chunk spends more on waking than on reading.
        if state.bytes <= self.limit / 2 {
            self.drained.notify_one();
        }
        Some(chunk)
    }
}

fn charge(chunk: &Chunk) -> usize {
    chunk.events.capacity().max(MIN_CHUNK_BYTES)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use rowtide_binlog::{Description, ServerVersion};

    use super::*;

    fn chunk(offset: u64, bytes: usize) -> Chunk {
        let description =
            Description { version: ServerVersion::parse("8.4.2").unwrap(), checksums: true, after_restart: false };
        Chunk { file: "binlog.000001".into(), description, offset, events: vec![0; bytes] }
    }

    #[test]
    fn keeps_order_and_its_bound_except_for_a_lone_chunk() {
        let ring = Ring::new(4000);
        thread::scope(|scope| {
            scope.spawn(|| {
                for offset in 0..2000 {
                    ring.publish(chunk(offset, if offset % 100 == 0 { 9000 } else { 900 })).unwrap();
                    let state = ring.state.lock();
                    assert!(state.bytes <= 4000 || state.chunks.len() == 1);
                }
                ring.close();
            });
            let offsets: Vec<u64> = std::iter::from_fn(|| ring.take().ok()).map(|chunk| chunk.offset).collect();
            assert_eq!(offsets, (0..2000).collect::<Vec<_>>());
        });
    }

    #[test]
    fn closing_frees_a_reader_that_is_held_back() {
        let ring = Ring::new(1000);
        ring.publish(chunk(0, 900)).unwrap();
        thread::scope(|scope| {
            let held = scope.spawn(|| ring.publish(chunk(1, 900)));
            ring.close();
            assert_eq!(held.join().unwrap(), Err(Closed));
        });
    }

    #[test]
    fn memory_goes_round_unless_it_is_large() {
        let ring = Ring::new(usize::MAX / 2);
        ring.recycle(chunk(0, 500));
        ring.recycle(chunk(0, MAX_SPARE_BYTES + 1));
        let spare = ring.spare();
        assert_eq!((spare.len(), spare.capacity()), (0, 500));
    }
}
