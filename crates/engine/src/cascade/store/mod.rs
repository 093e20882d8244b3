//! An ordered map on disk that can go back to how it was at the stream's checkpoint.
//!
//! **What must hold.** A store that is opened for a checkpoint has exactly the changes that the decoder had made when it
//! stood there, or else it is empty.
//!
//! **Why it does.** The decoder is ahead of the checkpoint, by a transaction of any size, so the tree on disk may have
//! later changes and lack earlier ones. Each change is therefore counted, and goes into a journal with the value that it
//! replaces. The journal is synced before the tree is. A batch carries the count as of its last whole transaction, and
//! before its checkpoint is stored, a *mark* with that count and that position is synced to the journal. Opening the store
//! looks for the mark of the stored position, makes the changes before it again, and undoes those after it. Without such
//! a mark the store belongs to another place in the log, and is emptied.
//!
//! One position can have several marks. The store may give up owed rows between two of them, for a reload that only the later
//! checkpoint asks for. So a mark has the revision of the loads' progress too, and counts only if that has been stored.
//!
//! A key begins with the number of its *space*, and the size of each space is known.

mod journal;
mod shared;
#[cfg(test)]
mod tests;
mod tree;

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

pub(crate) use lsm_tree::Slice;
pub(crate) use shared::{Point, SharedStore, StoreHandle};
use tracing::warn;

use journal::{Change, Journal, JournalFile, Note, Place, Sizes};
use tree::Tree;

const TREE: &str = "tree";
/// A journal's file that has grown to this size by marks alone is followed by another.
const MAX_JOURNAL_FILE_BYTES: usize = 32 << 20;

pub(crate) struct Store {
    tree: Tree,
    journal: Journal,
    count: u64,
    sizes: Sizes,
    /// The folder itself, which is unlocked only when the tree has been closed.
    _lock: FolderLock,
}

struct FolderLock(File);

impl FolderLock {
    fn take(folder: &Path) -> io::Result<Self> {
        let file = File::open(folder)?;
        file.try_lock().map_err(|_| io::Error::new(ErrorKind::WouldBlock, "another process has it"))?;
        Ok(Self(file))
    }
}

impl Drop for FolderLock {
    /// Closing the file would not free it while a child process that is just starting has a copy of the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Store {
    /// Opens the store as it was at the checkpoint `place`. If it has to be emptied, it counts on from `count`.
    fn open(folder: &Path, place: Option<&Place>, count: u64) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let lock = FolderLock::take(folder)?;
        let restored = place.map_or(Ok(None), |place| restore(folder, place)).unwrap_or_else(|error| {
            warn!("the index of foreign keys in {folder:?} is damaged: {error}");
            None
        });
        let nowhere = Place::default();
        let place = place.unwrap_or(&nowhere);
        let (tree, count, sizes) = match restored {
            Some(restored) => restored,
            None => {
                // Without a journal, nothing of a tree that is half removed is ever used.
                for number in journal::numbers(folder)?.into_iter().rev() {
                    fs::remove_file(journal::path(folder, number))?;
                }
                remove_folder(&folder.join(TREE))?;
                (Tree::open(&folder.join(TREE))?, count, Sizes::new())
            }
        };
        Ok(Self { journal: Journal::begin(folder, count, &sizes, place)?, tree, count, sizes, _lock: lock })
    }

    /// How many changes have been made.
    #[inline]
    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// The bytes of the keys and values in `space`.
    #[inline]
    pub(crate) fn size_of(&self, space: u32) -> u64 {
        self.sizes.get(&space).copied().unwrap_or(0)
    }

    /// The spaces that have entries.
    pub(crate) fn spaces(&self) -> impl Iterator<Item = u32> {
        self.sizes.keys().copied()
    }

    pub(crate) fn get(&self, key: &[u8]) -> io::Result<Option<Slice>> {
        self.tree.get(key)
    }

    /// The first entries whose keys begin with `prefix` and follow `after`: `most` of them, or about a mebibyte.
    pub(crate) fn page(&self, prefix: &[u8], after: Option<&[u8]>, most: usize) -> io::Result<Page> {
        let mut page = Page { entries: Vec::new(), is_last: true };
        let mut bytes = 0;
        for entry in self.tree.scan(prefix, after) {
            if page.entries.len() == most || bytes > 1 << 20 {
                page.is_last = false;
                break;
            }
            let (key, value) = entry?;
            bytes += key.len() + value.len();
            page.entries.push((key, value));
        }
        Ok(page)
    }

    /// Replaces the value `old` with `new`. The caller knows the old one, which spares a read.
    #[inline]
    pub(crate) fn replace(&mut self, key: &[u8], old: Option<&[u8]>, new: Option<&[u8]>) -> io::Result<()> {
        let change = Change { key, old, new };
        self.journal.add(change)?;
        self.tree.set(key, new);
        self.count += 1;
        account(&mut self.sizes, change);
        if self.tree.is_flush_due() || self.journal.file_bytes() > MAX_JOURNAL_FILE_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Sets or removes a value, whatever it was.
    pub(crate) fn set(&mut self, key: &[u8], new: Option<&[u8]>) -> io::Result<()> {
        let old = self.get(key)?;
        if old.as_deref() == new { Ok(()) } else { self.replace(key, old.as_deref(), new) }
    }

    /// Forgets the size of a space that has no entries, in case a change has misstated an old value.
    pub(crate) fn note_empty(&mut self, space: u32) {
        self.sizes.remove(&space);
    }

    /// Adds the mark of a checkpoint, which counts once the file that is returned has been synced.
    fn mark(&mut self, count: u64, place: &Place) -> io::Result<Arc<File>> {
        if self.journal.file_bytes() > MAX_JOURNAL_FILE_BYTES {
            self.flush()?;
        }
        self.journal.mark(count, place)
    }

    #[cold]
    fn flush(&mut self) -> io::Result<()> {
        self.journal.sync()?;
        self.tree.flush()?;
        self.journal.rotate(self.count, &self.sizes)
    }
}

/// Entries in the order of their keys.
pub(crate) struct Page {
    pub(crate) entries: Vec<(Slice, Slice)>,
    pub(crate) is_last: bool,
}

impl Page {
    /// The key after which the next page begins, if there is one.
    pub(crate) fn next(&self) -> Option<Slice> {
        self.entries.last().filter(|_| !self.is_last).map(|(key, _)| key.clone())
    }
}

/// The tree as it was at the mark of `place`, on disk, with that mark's count and the sizes. Doing this twice does no harm.
fn restore(folder: &Path, place: &Place) -> io::Result<Option<(Tree, u64, Sizes)>> {
    let mut files = Vec::new();
    let mut sizes = Sizes::new();
    let mut marked = None;
    let mut expected = None;
    for number in journal::numbers(folder)? {
        let file = JournalFile::read(folder, number)?;
        for note in file.notes() {
            match note {
                Note::Head { count, sizes: found, is_first } => {
                    if is_first || files.is_empty() {
                        files.clear();
                        marked = None;
                        sizes = found;
                    } else if expected != Some(count) {
                        return Err(io::Error::other("its journal has a gap"));
                    }
                    files.push((number, count));
                    expected = Some(count + file.changes().count() as u64);
                }
                Note::Mark { count, place: found, revision } if found == place.place && revision <= place.revision => {
                    marked = Some(count);
                }
                Note::Mark { .. } => {}
            }
        }
    }
    let Some(marked) = marked.filter(|marked| files.first().is_some_and(|(_, first)| first <= marked)) else {
        return Ok(None);
    };
    if !folder.join(TREE).is_dir() {
        return Err(io::Error::other("its tree has been removed"));
    }

    let mut tree = Tree::open(&folder.join(TREE))?;
    let mut set = |key: &[u8], value: Option<&[u8]>| {
        tree.set(key, value);
        tree.flush_early()
    };
    let kept_of = |before: u64| usize::try_from(marked.saturating_sub(before)).unwrap_or(usize::MAX);
    for &(number, before) in &files {
        for change in JournalFile::read(folder, number)?.changes().take(kept_of(before)) {
            account(&mut sizes, change);
            set(change.key, change.new)?;
        }
    }
    for &(number, before) in files.iter().rev() {
        let file = JournalFile::read(folder, number)?;
        let undone: Vec<_> = file.changes().skip(kept_of(before)).collect();
        undone.into_iter().rev().try_for_each(|change| set(change.key, change.old))?;
    }
    tree.flush()?;
    Ok(Some((tree, marked, sizes)))
}

#[inline]
fn account(sizes: &mut Sizes, Change { key, old, new }: Change<'_>) {
    let space = key.first_chunk().copied().map_or(0, u32::from_be_bytes);
    let bytes = |value: Option<&[u8]>| value.map_or(0, |value| (key.len() + value.len()) as u64);
    let size = sizes.entry(space).or_default();
    *size = (*size + bytes(new)).saturating_sub(bytes(old));
    if *size == 0 {
        sizes.remove(&space);
    }
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
