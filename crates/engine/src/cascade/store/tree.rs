//! The LSM tree that holds the entries, with the thread that compacts it.

use std::io;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use lsm_tree::compaction::Leveled;
use lsm_tree::config::PinningPolicy;
use lsm_tree::{AbstractTree, AnyTree, Cache, Config, DescriptorTable, Guard, SeqNo, SequenceNumberCounter, Slice};

/// Changes wait in memory until they have this size, as the tree counts it.
const MEMORY_BYTES: u64 = if cfg!(test) { 4 << 10 } else { 8 << 20 };
const CACHE_BYTES: u64 = 8 << 20;
const OPEN_FILES: usize = 64;
const FILE_BYTES: u64 = 16 << 20;
/// The files that may be flushed before a compaction is due, and before a writer has to wait for one.
const DUE_RUNS: u8 = 8;
const MAX_RUNS: usize = 24;
/// No snapshot is ever read, so only the latest value of a key counts.
const LATEST: SeqNo = SeqNo::MAX;

pub(super) struct Tree {
    tree: AnyTree,
    numbers: SequenceNumberCounter,
    memory_bytes: u64,
    /// `None` only while it is dropped.
    compactor: Option<Compactor>,
}

/// Compacts the tree whenever it is asked to. It ends at a failure.
struct Compactor {
    requests: mpsc::SyncSender<()>,
    thread: JoinHandle<()>,
}

impl Tree {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let numbers = SequenceNumberCounter::default();
        // Whatever is pinned takes memory that grows with the tree.
        let only_first_level = || PinningPolicy::new([true, false]);
        let later_levels = || PinningPolicy::new([false, true]);
        let tree = Config::new(folder, numbers.clone(), SequenceNumberCounter::default())
            .use_cache(Arc::new(Cache::with_capacity_bytes(CACHE_BYTES)))
            .use_descriptor_table(Some(Arc::new(DescriptorTable::new(OPEN_FILES))))
            .index_block_pinning_policy(only_first_level())
            .filter_block_pinning_policy(only_first_level())
            .index_block_partitioning_policy(later_levels())
            .filter_block_partitioning_policy(later_levels())
            .open()
            .map_err(io_error)?;
        numbers.set(tree.get_highest_seqno().map_or(1, |highest| highest + 1));
        let (requests, requested) = mpsc::sync_channel(1);
        let compacted = tree.clone();
        let compact = move || _ = requested.iter().try_for_each(|()| compact(&compacted));
        let thread = thread::Builder::new().name("cascade-index".to_owned()).spawn(compact)?;
        Ok(Self { tree, numbers, memory_bytes: 0, compactor: Some(Compactor { requests, thread }) })
    }

    pub(super) fn get(&self, key: &[u8]) -> io::Result<Option<Slice>> {
        self.tree.get(key, LATEST).map_err(io_error)
    }

    /// The entries whose keys begin with `prefix`, after the key `after`.
    pub(super) fn scan(
        &self,
        prefix: &[u8],
        after: Option<&[u8]>,
    ) -> impl Iterator<Item = io::Result<(Slice, Slice)>> + use<> {
        let (start, end) = lsm_tree::util::prefix_to_range(prefix);
        let start = after.map_or(start, |key| Bound::Excluded(key.into()));
        self.tree.range((start, end), LATEST, None).map(|entry| entry.into_inner().map_err(io_error))
    }

    /// Sets or removes a value, in memory.
    #[inline]
    pub(super) fn set(&mut self, key: &[u8], value: Option<&[u8]>) {
        let number = self.numbers.next();
        (_, self.memory_bytes) = match value {
            Some(value) => self.tree.insert(key, value, number),
            None => self.tree.remove(key, number),
        };
    }

    #[inline]
    pub(super) fn is_flush_due(&self) -> bool {
        self.memory_bytes >= MEMORY_BYTES
    }

    /// For a thread that writes only once, and whose allocator would keep all that it had used.
    pub(super) fn flush_early(&mut self) -> io::Result<()> {
        if self.memory_bytes >= MEMORY_BYTES / 4 { self.flush() } else { Ok(()) }
    }

    /// Makes all changes durable.
    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.tree.rotate_memtable();
        self.tree.flush(&self.tree.get_flush_lock(), LATEST).map_err(io_error)?;
        self.memory_bytes = 0;
        let Some(Compactor { requests, .. }) = &self.compactor else { return Ok(()) };
        // A request that waits for room waits for the compaction at hand.
        let has_failed = match requests.try_send(()) {
            Err(mpsc::TrySendError::Full(())) => self.tree.l0_run_count() >= MAX_RUNS && requests.send(()).is_err(),
            outcome => outcome.is_err(),
        };
        if has_failed { Err(io::Error::other("its files cannot be compacted")) } else { Ok(()) }
    }
}

impl Drop for Tree {
    /// Nothing may write to the folder once another tree has opened it.
    fn drop(&mut self) {
        if let Some(Compactor { requests, thread }) = self.compactor.take() {
            drop(requests);
            let _ = thread.join();
        }
    }
}

/// Each call does one step, and there is at most one step to do for each level.
fn compact(tree: &AnyTree) -> lsm_tree::Result<()> {
    let strategy = Arc::new(Leveled::default().with_l0_threshold(DUE_RUNS).with_table_target_size(FILE_BYTES));
    (0..tree.tree_config().level_count).try_for_each(|_| tree.compact(strategy.clone(), LATEST))
}

fn io_error(error: lsm_tree::Error) -> io::Error {
    match error {
        lsm_tree::Error::Io(error) => error,
        error => io::Error::other(error),
    }
}
