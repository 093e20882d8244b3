//! Sorts any number of byte strings in bounded memory.
//!
//! What does not fit goes to disk in sorted *runs*, which are merged. Their files have no names, so nothing is left
//! behind whatever ends the process, and nobody else can read them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use super::{Result, VerifyError};

/// For the records that are not in a run yet, with their index.
const MEMORY_BYTES: usize = 48 << 20;
/// This many runs of one level are merged into one of the next. A terabyte has three levels.
const FAN_IN: usize = 64;
const BUFFER_BYTES: usize = 128 << 10;

pub(super) struct Sorter {
    folder: PathBuf,
    memory_bytes: usize,
    bytes: Vec<u8>,
    index: Vec<Entry>,
    /// Each with its level, which never rises along the list.
    runs: Vec<(u32, File)>,
    count: u64,
}

struct Entry {
    /// The record's first bytes, which decide most comparisons.
    fields: u128,
    start: u32,
    end: u32,
}

type Visit<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

impl Sorter {
    /// Fails at once unless `folder` takes files.
    pub(super) fn new(folder: &Path) -> Result<Self> {
        tempfile::tempfile_in(folder).map_err(failed(folder))?;
        Ok(Self::in_folder(folder))
    }

    /// An empty one in the same folder.
    pub(super) fn sibling(&self) -> Self {
        Self::in_folder(&self.folder)
    }

    fn in_folder(folder: &Path) -> Self {
        let (bytes, index, runs) = Default::default();
        Self { folder: folder.to_owned(), memory_bytes: MEMORY_BYTES, bytes, index, runs, count: 0 }
    }

    /// How many records it has.
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    /// Adds the record that `write` appends.
    #[inline]
    pub(super) fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let start = self.bytes.len();
        let mut fields = [0; 16];
        write(&mut self.bytes);
        fields.iter_mut().zip(&self.bytes[start..]).for_each(|(fields, byte)| *fields = *byte);
        self.index.push(Entry {
            fields: u128::from_be_bytes(fields),
            start: start as u32,
            end: self.bytes.len() as u32,
        });
        self.count += 1;
        if self.bytes.len() + self.index.len() * size_of::<Entry>() < self.memory_bytes { Ok(()) } else { self.spill() }
    }

    /// Shows `visit` all records in ascending order.
    pub(super) fn drain(mut self, visit: &mut Visit<'_>) -> Result<()> {
        if self.runs.is_empty() {
            return drain_memory(&mut self.bytes, &mut self.index, visit);
        }
        self.spill()?;
        drop((self.bytes, self.index));
        merge(self.runs, &self.folder, visit)
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let run = write_run(&self.folder, |visit| drain_memory(&mut self.bytes, &mut self.index, visit))?;
        self.runs.push((0, run));
        while let Some(first) = self.runs.len().checked_sub(FAN_IN)
            && let Some(level) = self.runs.last().map(|(level, _)| *level).filter(|level| *level == self.runs[first].0)
        {
            let runs = self.runs.split_off(first);
            self.runs.push((level + 1, write_run(&self.folder, |visit| merge(runs, &self.folder, visit))?));
        }
        Ok(())
    }
}

fn drain_memory(bytes: &mut Vec<u8>, index: &mut Vec<Entry>, visit: &mut Visit<'_>) -> Result<()> {
    let record = |entry: &Entry| &bytes[entry.start as usize..entry.end as usize];
    index.sort_unstable_by(|one, other| one.fields.cmp(&other.fields).then_with(|| record(one).cmp(record(other))));
    index.drain(..).try_for_each(|entry| visit(record(&entry)))?;
    bytes.clear();
    Ok(())
}

/// A run has each record after its length.
fn write_run(folder: &Path, fill: impl FnOnce(&mut Visit<'_>) -> Result<()>) -> Result<File> {
    let failed = &failed(folder);
    let mut run = BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile_in(folder).map_err(failed)?);
    fill(&mut |record| {
        run.write_all(&(record.len() as u32).to_le_bytes()).and_then(|()| run.write_all(record)).map_err(failed)
    })?;
    let mut file = run.into_inner().map_err(|error| failed(error.into_error()))?;
    file.rewind().map_err(failed)?;
    Ok(file)
}

fn merge(runs: Vec<(u32, File)>, folder: &Path, visit: &mut Visit<'_>) -> Result<()> {
    let failed = &failed(folder);
    let mut runs: Vec<_> = runs.into_iter().map(|(_, file)| BufReader::with_capacity(BUFFER_BYTES, file)).collect();
    let mut fronts = BinaryHeap::new();
    for (number, run) in runs.iter_mut().enumerate() {
        let mut record = Vec::new();
        if read_record(run, &mut record).map_err(failed)? {
            fronts.push(Reverse((record, number)));
        }
    }
    while let Some(mut least) = fronts.peek_mut() {
        let Reverse((record, number)) = &mut *least;
        visit(record)?;
        if !read_record(&mut runs[*number], record).map_err(failed)? {
            PeekMut::pop(least);
        }
    }
    Ok(())
}

/// Replaces `record` with the run's next, and says whether there was one.
fn read_record(run: &mut BufReader<File>, record: &mut Vec<u8>) -> io::Result<bool> {
    if run.fill_buf()?.is_empty() {
        return Ok(false);
    }
    let mut length = [0; 4];
    run.read_exact(&mut length)?;
    record.resize(u32::from_le_bytes(length) as usize, 0);
    run.read_exact(record).map(|()| true)
}

fn failed(folder: &Path) -> impl Fn(io::Error) -> VerifyError {
    move |cause| {
        VerifyError::Failed(format!("cannot keep files in {folder:?}: {cause}. Name a folder with room in --spill_dir"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_come_out_in_order_from_memory_and_from_several_levels() {
        let (folder, mut chance) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let mut record = || Vec::from_iter((0..chance.usize(..24)).map(|_| chance.u8(..2)));
        let records: Vec<_> = (0..3000).map(|_| record()).collect();
        for memory_bytes in [MEMORY_BYTES, 800] {
            let (mut sorter, mut sorted) = (Sorter { memory_bytes, ..Sorter::new(folder.path()).unwrap() }, Vec::new());
            records.iter().for_each(|record| sorter.push(|out| out.extend(record)).unwrap());
            assert_eq!(sorter.runs.first().map(|(level, _)| *level), (memory_bytes < MEMORY_BYTES).then_some(1));
            assert!(sorter.runs.len() < FAN_IN && folder.path().read_dir().unwrap().next().is_none());
            let mut keep = |record: &[u8]| {
                sorted.push(record.to_vec());
                Ok(())
            };
            sorter.drain(&mut keep).unwrap();
            let mut expected = records.clone();
            expected.sort();
            assert_eq!(sorted, expected);
        }
    }
}
