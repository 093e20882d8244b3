//! One table's entries in the store.
//!
//! ```text
//! space, number of the foreign key, its values, identity  ─►  record
//! space, 255, identity                                    ─►  record
//! ```
//!
//! A row has an entry for each foreign key that holds no NULL. The second kind doubles the work, and a full image tells all
//! that it would. So a row has it only if it has no other, or once the table has needed a row to be found [by its
//! key](Index::by_key). Rows without a key are told apart by their whole records, which are followed by a count.

use std::io;

use ring::digest::{SHA256, digest};
use rowtide_binlog::{ColumnType, Image};

use super::collation::Collator;
use super::indexes::{Index, State};
use super::seal::Seal;
use super::store::Store;
use super::{Field, Shape, Slice, record};

const BY_KEY: u8 = u8::MAX;
/// A part of a key that is longer is replaced by its hash, as is any that must not be seen.
const MAX_PART_BYTES: usize = 96;
const HASHED: u8 = u8::MAX;
const HASH_BYTES: usize = 16;
/// The most rows that are in memory for each level of a cascade.
const PAGE_ROWS: usize = 1024;

/// Why an index cannot be kept up.
#[derive(Debug)]
pub(crate) enum Lapse {
    /// No index can.
    Store(io::Error),
    Table(String),
}

impl From<io::Error> for Lapse {
    fn from(error: io::Error) -> Self {
        Self::Store(error)
    }
}

/// Rows that an index has.
#[derive(Default)]
pub(crate) struct Found {
    /// Each record, with the number of rows that have it.
    pub(crate) rows: Vec<(Slice, u32)>,
    /// Where to go on, if there are more.
    pub(crate) next: Option<Slice>,
}

/// Working space, which is reused from row to row.
#[derive(Default)]
pub(super) struct Scratch {
    pub(super) key: Vec<u8>,
    pub(super) value: Vec<u8>,
    part: Vec<u8>,
}

pub(crate) struct Entries<'a> {
    pub(super) store: &'a mut Store,
    pub(super) index: &'a mut Index,
    pub(super) shape: &'a Shape,
    pub(super) seal: Option<&'a mut Seal>,
    pub(super) collator: &'a mut Collator,
    pub(super) scratch: &'a mut Scratch,
}

impl Entries<'_> {
    #[inline]
    pub(crate) fn state(&self) -> State {
        self.index.state
    }

    /// Whether it may have entries of rows that are gone.
    pub(crate) fn is_stale(&self) -> bool {
        self.index.is_stale
    }

    /// Replaces `count` rows that have the record `old` with as many that have `new`.
    #[inline]
    pub(crate) fn change(&mut self, old: Option<&[u8]>, new: Option<&[u8]>, count: u32) -> Result<(), Lapse> {
        if self.index.is_stale {
            for record in old.into_iter().chain(new) {
                if let Some(known) = self.find(record)? {
                    self.write(&known, -1)?;
                }
            }
        } else if let Some(old) = old {
            self.write(old, -i64::from(count))?;
        }
        new.map_or(Ok(()), |new| self.write(new, count.into()))
    }

    /// The record of the row whose identity `record` begins with. The first call takes a pass over the index.
    pub(crate) fn find(&mut self, record: &[u8]) -> Result<Option<Slice>, Lapse> {
        self.add_entries_by_key()?;
        self.key_by_identity(self.index.space, record);
        self.store.get(&self.scratch.key)?.map(|value| self.open(value)).transpose()
    }

    /// Whether it has a row with this very `record`. Each of a row's entries has all of that, so one tells.
    pub(crate) fn has(&mut self, record: &[u8]) -> Result<bool, Lapse> {
        self.key_of_first_entry(record)?;
        let known = self.store.get(&self.scratch.key)?.map(|value| self.open(value)).transpose()?;
        Ok(known.is_some_and(|value| *self.split_count(value).0 == *record))
    }

    fn key_of_first_entry(&mut self, record: &[u8]) -> Result<(), Lapse> {
        for key in 0..self.shape.keys.len() {
            if self.begin_key(key, |place| record::cells(record).nth(place).flatten())? {
                self.push_identity(record);
                return Ok(());
            }
        }
        self.key_by_identity(self.index.space, record);
        Ok(())
    }

    /// Says that rows may have gone, or lost their parents, and that nothing tells which.
    pub(crate) fn allow_stale(&mut self) -> Result<(), Lapse> {
        self.index.is_stale = true;
        self.add_entries_by_key()
    }

    /// The rows whose foreign key number `key` has the values in `row`.
    pub(crate) fn children(&mut self, key: usize, row: Image<'_>, after: Option<&[u8]>) -> Result<Found, Lapse> {
        let fields = &self.shape.fields;
        if !self.begin_key(key, |place| row.value(fields[place].column))? {
            return Ok(Found::default());
        }
        let prefix = self.scratch.key.clone();
        self.rows(&prefix, after)
    }

    /// Adds the rows of an earlier `space`, whose records have the fields at these `places`.
    pub(super) fn copy_from(&mut self, space: u32, places: &[usize]) -> Result<(), Lapse> {
        let mut copy = Vec::new();
        self.for_each_row(space, |entries, earlier| {
            copy.clear();
            places.iter().for_each(|&place| record::push(&mut copy, record::cells(earlier).nth(place).flatten()));
            entries.write(&copy, 1)
        })
    }

    fn add_entries_by_key(&mut self) -> Result<(), Lapse> {
        if std::mem::replace(&mut self.index.by_key, true) {
            return Ok(());
        }
        self.for_each_row(self.index.space, |entries, record| {
            entries.key_by_identity(entries.index.space, record);
            if entries.store.get(&entries.scratch.key)?.is_none() {
                entries.close(record)?;
                entries.store.replace(&entries.scratch.key, None, Some(&entries.scratch.value))?;
            }
            Ok(())
        })
    }

    /// A row is shown once for each of its entries.
    fn for_each_row(
        &mut self,
        space: u32,
        mut visit: impl FnMut(&mut Self, &[u8]) -> Result<(), Lapse>,
    ) -> Result<(), Lapse> {
        let mut after = None;
        loop {
            let Found { rows, next } = self.rows(&space.to_be_bytes(), after.as_deref())?;
            rows.iter().try_for_each(|(record, _)| visit(self, record))?;
            let Some(next) = next else { return Ok(()) };
            after = Some(next);
        }
    }

    fn rows(&self, prefix: &[u8], after: Option<&[u8]>) -> Result<Found, Lapse> {
        let page = self.store.page(prefix, after, PAGE_ROWS)?;
        let next = page.next();
        let rows = page.entries.into_iter().map(|(_, value)| self.open(value).map(|value| self.split_count(value)));
        Ok(Found { rows: rows.collect::<Result<_, _>>()?, next })
    }

    fn split_count(&self, value: Slice) -> (Slice, u32) {
        match value.split_last_chunk().filter(|_| self.shape.identity == 0) {
            Some((record, count)) => (record.into(), u32::from_le_bytes(*count)),
            None => (value, 1),
        }
    }

    /// Adds or removes all entries of `count` rows.
    #[inline]
    fn write(&mut self, record: &[u8], count: i64) -> Result<(), Lapse> {
        let mut has_entry = false;
        for key in 0..self.shape.keys.len() {
            if self.begin_key(key, |place| record::cells(record).nth(place).flatten())? {
                self.push_identity(record);
                self.write_entry(record, count)?;
                has_entry = true;
            }
        }
        if self.index.by_key || !has_entry {
            self.key_by_identity(self.index.space, record);
            self.write_entry(record, count)?;
        }
        Ok(())
    }

    /// A complete index has an entry if and only if its row exists, so it need not be read.
    #[inline]
    fn write_entry(&mut self, record: &[u8], count: i64) -> Result<(), Lapse> {
        if self.shape.identity == 0 {
            return self.count_entry(record, count);
        }
        self.close(record)?;
        let Scratch { key, value, .. } = &*self.scratch;
        let value = Some(value.as_slice());
        Ok(match self.index.state {
            State::Complete if count > 0 => self.store.replace(key, None, value),
            State::Complete => self.store.replace(key, value, None),
            State::Filling | State::Off => self.store.set(key, value.filter(|_| count > 0)),
        }?)
    }

    fn count_entry(&mut self, record: &[u8], added: i64) -> Result<(), Lapse> {
        let old = self.store.get(&self.scratch.key)?;
        let before = old.clone().map(|value| self.open(value)).transpose()?.map_or(0, |it| self.split_count(it).1);
        let count = u32::try_from(i64::from(before) + added).unwrap_or(0);
        self.close(&[record, &count.to_le_bytes()].concat())?;
        let new = (count > 0).then_some(self.scratch.value.as_slice());
        Ok(self.store.replace(&self.scratch.key, old.as_deref(), new)?)
    }

    /// Begins the key of an entry for foreign key number `key`, unless one of its cells is NULL.
    #[inline]
    fn begin_key<'c>(&mut self, key: usize, cell: impl Fn(usize) -> Option<&'c [u8]>) -> Result<bool, Lapse> {
        let values = self.shape.keys[key].iter().map(|&place| (&self.shape.fields[place], cell(place)));
        if !write_values(values, self.collator, &mut self.scratch.part).map_err(Lapse::Table)? {
            return Ok(false);
        }
        self.restart_key(self.index.space, key as u8);
        push_part(&mut self.scratch.key, &self.scratch.part, self.seal.as_deref());
        Ok(true)
    }

    pub(super) fn key_by_identity(&mut self, space: u32, record: &[u8]) {
        self.restart_key(space, BY_KEY);
        self.push_identity(record);
    }

    #[inline]
    fn restart_key(&mut self, space: u32, number: u8) {
        self.scratch.key.clear();
        self.scratch.key.extend_from_slice(&space.to_be_bytes());
        self.scratch.key.push(number);
    }

    /// Integers are turned round, so that a parent's children come in the order of their keys, and new ones lie together.
    #[inline]
    fn push_identity(&mut self, record: &[u8]) {
        let Scratch { key, part, .. } = &mut *self.scratch;
        let count = if self.shape.identity == 0 { usize::MAX } else { self.shape.identity };
        part.clear();
        for (field, cell) in self.shape.fields.iter().zip(record::cells(record)).take(count) {
            push_ordered(part, field, cell);
        }
        push_part(key, part, self.seal.as_deref());
    }

    /// Makes `clear` the value at hand.
    #[inline]
    pub(super) fn close(&mut self, clear: &[u8]) -> Result<(), Lapse> {
        let value = &mut self.scratch.value;
        value.clear();
        value.extend_from_slice(clear);
        self.seal.as_mut().map_or(Some(()), |seal| seal.close(value)).ok_or_else(unreadable)
    }

    #[inline]
    pub(super) fn open(&self, value: Slice) -> Result<Slice, Lapse> {
        match &self.seal {
            Some(seal) => seal.open(&value).map(Slice::from).ok_or_else(unreadable),
            None => Ok(value),
        }
    }
}

/// Replaces `out` with bytes that are equal where a foreign key takes the `values` for equal, unless one is NULL.
#[inline]
pub(super) fn write_values<'a, 'c>(
    values: impl Iterator<Item = (&'a Field, Option<&'c [u8]>)>,
    collator: &mut Collator,
    out: &mut Vec<u8>,
) -> Result<bool, String> {
    out.clear();
    for (field, cell) in values {
        let Some(cell) = cell else { return Ok(false) };
        if field.is_text {
            let start = out.len();
            collator.append(field.collation.ok_or("a collation is not known")?, cell, out)?;
            let length = (out.len() - start) as u32;
            out.extend_from_slice(&length.to_le_bytes());
        } else {
            push_ordered(out, field, Some(cell));
        }
    }
    Ok(true)
}

#[inline]
fn push_ordered(out: &mut Vec<u8>, field: &Field, cell: Option<&[u8]>) {
    record::push(out, cell);
    if let (ColumnType::Int { .. }, Some(cell)) = (field.stored, cell) {
        let start = out.len() - cell.len();
        out[start..].reverse();
    }
}

#[inline]
fn push_part(key: &mut Vec<u8>, part: &[u8], seal: Option<&Seal>) {
    let mut push = |head: u8, bytes: &[u8]| {
        key.push(head);
        key.extend_from_slice(bytes);
    };
    match seal {
        Some(seal) => push(HASHED, &seal.hash(part).as_ref()[..HASH_BYTES]),
        None if part.len() > MAX_PART_BYTES => push(HASHED, &digest(&SHA256, part).as_ref()[..HASH_BYTES]),
        None => push(part.len() as u8, part),
    }
}

#[cold]
pub(super) fn unreadable() -> Lapse {
    Lapse::Store(io::Error::other("it has an entry that cannot be read"))
}
