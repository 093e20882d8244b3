//! The store as the decoder and the checkpoint's thread share it. It is opened only when a table needs it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rowtide_binlog::Position;
use tracing::warn;

use super::journal::Place;
use super::{Store, remove_folder};

pub(crate) struct SharedStore {
    folder: PathBuf,
    /// The state's. An operator who sets the position begins another.
    epoch: u64,
    slot: Mutex<Slot>,
}

/// What tells a checkpoint from others.
#[derive(Clone, Copy)]
pub(crate) struct Point<'a> {
    pub(crate) position: &'a Position,
    /// That of the progress of loads, which can change while the position stands still.
    pub(crate) revision: u64,
}

#[derive(Default)]
struct Slot {
    store: Option<Store>,
    /// The number of the decoder that may use it. One that has been given up on may still run.
    decoder: u64,
    /// The counts below this are those of a store that has been lost.
    first_count: u64,
}

/// One decoder's way to the store.
pub(crate) struct StoreHandle {
    shared: Arc<SharedStore>,
    decoder: u64,
}

impl SharedStore {
    pub(crate) fn new(folder: PathBuf, epoch: u64) -> Arc<Self> {
        Arc::new(Self { folder, epoch, slot: Mutex::default() })
    }

    /// Removes the store of a stream that keeps none.
    pub(crate) fn remove(folder: &Path) {
        // One that stays is never used, since it lacks the marks of later checkpoints.
        let _ = remove_folder(folder);
    }

    /// Closes the store, and keeps it for a new decoder alone.
    pub(crate) fn attach(self: &Arc<Self>) -> StoreHandle {
        let mut slot = self.slot.lock();
        *slot = Slot { decoder: slot.decoder + 1, ..Slot::default() };
        StoreHandle { shared: Arc::clone(self), decoder: slot.decoder }
    }

    /// Makes sure that the store can go back to `count`, before the checkpoint at `point` is stored.
    pub(crate) fn mark(&self, count: u64, point: Point<'_>) {
        let file = match &mut *self.slot.lock() {
            Slot { store: Some(store), first_count, .. } if count >= *first_count => {
                store.mark(count, &self.place(point))
            }
            _ => return,
        };
        self.close_on_failure(file.and_then(|file| file.sync_data()));
    }

    /// Says that the checkpoint of the latest mark has been stored.
    pub(crate) fn note_stored(&self) {
        let trimmed = self.slot.lock().store.as_mut().map_or(Ok(()), |store| store.journal.trim());
        self.close_on_failure(trimmed);
    }

    fn close_on_failure(&self, outcome: io::Result<()>) {
        if let Err(error) = outcome {
            warn!("cannot write the index of foreign keys in {:?}: {error}", self.folder);
            self.slot.lock().close();
        }
    }

    /// A set of GTIDs is the same place on every server.
    fn place(&self, Point { position, revision }: Point<'_>) -> Place {
        let place = match &position.gtids {
            Some(gtids) => format!("{} {gtids}", self.epoch),
            None => format!("{} {position}", self.epoch),
        };
        Place { place, revision }
    }
}

impl Slot {
    fn close(&mut self) {
        if let Some(store) = self.store.take() {
            self.first_count = store.count + 1;
        }
    }
}

impl StoreHandle {
    pub(crate) fn folder(&self) -> &Path {
        &self.shared.folder
    }

    /// Opens the store as it was at the checkpoint `point`, or else empty. The store is empty without a point too.
    pub(crate) fn open(&self, point: Option<Point<'_>>) -> io::Result<()> {
        let mut slot = self.slot()?;
        slot.close();
        let place = point.map(|point| self.shared.place(point));
        let store = Store::open(self.folder(), place.as_ref(), slot.first_count)?;
        slot.first_count = store.count;
        slot.store = Some(store);
        Ok(())
    }

    /// Closes a store that has failed or is no longer needed, and frees its room.
    pub(crate) fn discard(&self) {
        if let Ok(mut slot) = self.slot()
            && slot.store.is_some()
        {
            slot.close();
            SharedStore::remove(self.folder());
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> io::Result<MappedMutexGuard<'_, Store>> {
        MutexGuard::try_map(self.slot()?, |slot| slot.store.as_mut()).map_err(|_| closed())
    }

    #[inline]
    fn slot(&self) -> io::Result<MutexGuard<'_, Slot>> {
        Some(self.shared.slot.lock()).filter(|slot| slot.decoder == self.decoder).ok_or_else(closed)
    }
}

#[cold]
fn closed() -> io::Error {
    io::Error::other("it has been closed")
}
