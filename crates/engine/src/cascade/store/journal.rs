//! The store's journal: each change with the value before and after it, and the marks of checkpoints.
//!
//! It is a run of numbered files of checksummed frames. A crash can tear only the end of the last one.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

const PREFIX: &str = "journal-";
/// Changes are written in frames of about this size.
const FRAME_BYTES: usize = 64 << 10;
/// The most files that are kept for the stored checkpoint, while later ones cannot be stored.
pub(super) const MAX_UNSTORED_FILES: usize = 32;
/// Stands for the length of a value that is not there.
const NO_VALUE: u32 = u32::MAX;

/// The bytes of the keys and values in each space.
pub(super) type Sizes = BTreeMap<u32, u64>;

/// Any frame but one of changes.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Note {
    /// The first of a file: the store as it was after `count` changes.
    Head {
        count: u64,
        sizes: Sizes,
        /// Whether all earlier files are void.
        is_first: bool,
    },
    /// The checkpoint at `place` goes with the first `count` changes.
    Mark {
        count: u64,
        place: String,
        #[serde(default)]
        revision: u64,
    },
}

/// A checkpoint, as a mark names it.
#[derive(Default)]
pub(super) struct Place {
    pub(super) place: String,
    pub(super) revision: u64,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Change<'a> {
    pub(super) key: &'a [u8],
    pub(super) old: Option<&'a [u8]>,
    pub(super) new: Option<&'a [u8]>,
}

pub(super) struct Journal {
    folder: PathBuf,
    /// The number of each file and the count of changes before it, oldest first.
    files: VecDeque<(u64, u64)>,
    file: Arc<File>,
    file_bytes: usize,
    /// Changes that are yet to be written.
    frame: Vec<u8>,
    /// The number of the file with the latest mark, and that mark's count.
    marked: (u64, u64),
    /// Whether the checkpoint of that mark has yet to be stored.
    is_unstored: bool,
}

/// The whole frames of one file.
pub(super) struct JournalFile(Vec<u8>);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Note = 1,
    Changes = 2,
}

impl Journal {
    /// Replaces the journal in `folder` with one that begins after `count` changes, at the checkpoint `place`.
    pub(super) fn begin(folder: &Path, count: u64, sizes: &Sizes, place: &Place) -> io::Result<Self> {
        let earlier = numbers(folder)?;
        let number = earlier.last().map_or(0, |last| last + 1);
        let mut journal = Self {
            folder: folder.to_owned(),
            files: [(number, count)].into(),
            file: create(folder, number, &Note::Head { count, sizes: sizes.clone(), is_first: true })?,
            file_bytes: 0,
            frame: Vec::new(),
            marked: (number, count),
            is_unstored: false,
        };
        journal.mark(count, place)?.sync_data()?;
        earlier.into_iter().try_for_each(|number| fs::remove_file(path(folder, number)))?;
        Ok(journal)
    }

    pub(super) fn file_bytes(&self) -> usize {
        self.file_bytes
    }

    #[inline]
    pub(super) fn add(&mut self, Change { key, old, new }: Change<'_>) -> io::Result<()> {
        for part in [Some(key), old, new] {
            self.frame.extend_from_slice(&part.map_or(NO_VALUE, |bytes| bytes.len() as u32).to_le_bytes());
            self.frame.extend_from_slice(part.unwrap_or_default());
        }
        if self.frame.len() >= FRAME_BYTES { self.write_changes() } else { Ok(()) }
    }

    /// Adds a mark, which counts once the file that is returned has been synced.
    pub(super) fn mark(&mut self, count: u64, Place { place, revision }: &Place) -> io::Result<Arc<File>> {
        // The state store is down. A crash before it is back now costs the index, which is better than a full disk.
        if self.is_unstored && self.files.len() > MAX_UNSTORED_FILES {
            self.trim()?;
        }
        self.is_unstored = true;
        self.write_changes()?;
        self.file_bytes += write_note(&self.file, &Note::Mark { count, place: place.clone(), revision: *revision })?;
        self.marked = (self.last_number(), count);
        Ok(Arc::clone(&self.file))
    }

    pub(super) fn sync(&mut self) -> io::Result<()> {
        self.write_changes()?;
        self.file.sync_data()
    }

    /// Goes on in a new file. To be called after [`sync`](Self::sync), once the tree has all `count` changes on disk.
    pub(super) fn rotate(&mut self, count: u64, sizes: &Sizes) -> io::Result<()> {
        let number = self.last_number() + 1;
        self.file = create(&self.folder, number, &Note::Head { count, sizes: sizes.clone(), is_first: false })?;
        self.files.push_back((number, count));
        self.file_bytes = 0;
        Ok(())
    }

    /// Removes the files that only a mark before the latest would need.
    pub(super) fn trim(&mut self) -> io::Result<()> {
        self.is_unstored = false;
        let (marked_in, count) = self.marked;
        while self.files.get(1).is_some_and(|&(number, before)| number <= marked_in && before <= count) {
            if let Some((number, _)) = self.files.pop_front() {
                fs::remove_file(path(&self.folder, number))?;
            }
        }
        Ok(())
    }

    fn last_number(&self) -> u64 {
        self.files.back().map_or(0, |(number, _)| *number)
    }

    fn write_changes(&mut self) -> io::Result<()> {
        if !self.frame.is_empty() {
            self.file_bytes += write_frame(&self.file, Kind::Changes, &self.frame)?;
            self.frame.clear();
            self.frame.shrink_to(2 * FRAME_BYTES);
        }
        Ok(())
    }
}

impl JournalFile {
    pub(super) fn read(folder: &Path, number: u64) -> io::Result<Self> {
        fs::read(path(folder, number)).map(Self)
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = Note> {
        self.frames(Kind::Note).filter_map(|note| serde_json::from_slice(note).ok())
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.frames(Kind::Changes).flat_map(|mut rest| {
            std::iter::from_fn(move || {
                let key = take_part(&mut rest)??;
                let old = take_part(&mut rest)?;
                Some(Change { key, old, new: take_part(&mut rest)? })
            })
        })
    }

    fn frames(&self, kind: Kind) -> impl Iterator<Item = &[u8]> {
        let mut rest = self.0.as_slice();
        let all = std::iter::from_fn(move || {
            let &found = rest.split_off_first()?;
            let checksum = take_number(&mut rest)?;
            let content = take_part(&mut rest)??;
            (checksum_of(found, content) == checksum).then_some((found, content))
        });
        all.filter(move |(found, _)| *found == kind as u8).map(|(_, content)| content)
    }
}

/// The numbers of the files in `folder`, in order.
pub(super) fn numbers(folder: &Path) -> io::Result<Vec<u64>> {
    let mut numbers = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        numbers.extend(name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.parse::<u64>().ok()));
    }
    numbers.sort_unstable();
    Ok(numbers)
}

pub(super) fn path(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{PREFIX}{number}"))
}

fn create(folder: &Path, number: u64, head: &Note) -> io::Result<Arc<File>> {
    let file = File::create_new(path(folder, number))?;
    write_note(&file, head)?;
    File::open(folder)?.sync_all()?;
    Ok(Arc::new(file))
}

fn write_note(file: &File, note: &Note) -> io::Result<usize> {
    write_frame(file, Kind::Note, &serde_json::to_vec(note)?)
}

fn write_frame(mut file: &File, kind: Kind, content: &[u8]) -> io::Result<usize> {
    let checksum = checksum_of(kind as u8, content).to_le_bytes();
    let head = [&[kind as u8][..], &checksum, &(content.len() as u32).to_le_bytes()].concat();
    file.write_all(&head)?;
    file.write_all(content)?;
    Ok(head.len() + content.len())
}

fn checksum_of(kind: u8, content: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(kind.into());
    hasher.update(content);
    hasher.finalize()
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    rest.split_off(..4)?.try_into().ok().map(u32::from_le_bytes)
}

/// The outer `None` is the end of the bytes, and the inner one a value that is not there.
fn take_part<'a>(rest: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match take_number(rest)? {
        NO_VALUE => Some(None),
        length => rest.split_off(..length as usize).map(Some),
    }
}
