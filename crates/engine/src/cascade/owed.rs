//! The rows that a cascade has changed, and that have yet to be read again and sent.
//!
//! They have a space of their own, by their identities. It outlasts changes of the index's shape, so each earlier value is
//! kept with a checksum of its column, and is dropped if DDL changes that.

use super::entries::unreadable;
use super::{Entries, Field, Lapse, Shape, Slice, record};

/// One such row.
#[derive(Debug, Default)]
pub(crate) struct Owed {
    /// Its record, or at least the identity that this begins with.
    record: Vec<u8>,
    /// The checksum of the fields that `record` has been made of.
    fields: u32,
    /// Whether it has another address than the last message about it.
    pub(crate) is_new: bool,
    /// How many changes the store had when this was written.
    stamp: u64,
    /// Pairs of cells: the checksum of a column, and its value in that last message.
    earlier: Vec<u8>,
}

impl Owed {
    pub(crate) fn identity(&self, shape: &Shape) -> &[u8] {
        record::first(&self.record, shape.identity)
    }

    /// Its whole record, unless the shape has changed since or a partial image has left something out.
    pub(crate) fn record(&self, shape: &Shape) -> Option<&[u8]> {
        let is_whole =
            self.fields == checksum_of_all(shape) && record::cells(&self.record).count() == shape.fields.len();
        is_whole.then_some(&self.record)
    }

    /// The earlier values of the fields that have changed.
    pub(crate) fn earlier<'a>(&'a self, shape: &'a Shape) -> impl Iterator<Item = (&'a Field, Option<&'a [u8]>)> {
        self.pairs().filter_map(|(checksum, cell)| {
            let place = (0..shape.fields.len()).find(|&place| checksum_of(shape, place) == checksum)?;
            Some((&shape.fields[place], cell))
        })
    }

    fn pairs(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        let mut cells = record::cells(&self.earlier);
        std::iter::from_fn(move || Some((cells.next()??, cells.next()?)))
    }

    fn read(mut value: &[u8]) -> Option<Self> {
        let is_new = *value.split_off_first()? != 0;
        let stamp = u64::from_le_bytes(value.split_off(..8)?.try_into().ok()?);
        let fields = u32::from_le_bytes(value.split_off(..4)?.try_into().ok()?);
        let record = record::take(&mut value)??.to_vec();
        Some(Self { record, fields, is_new, stamp, earlier: value.to_vec() })
    }
}

impl Entries<'_> {
    #[inline]
    pub(crate) fn owes(&self) -> bool {
        self.store.size_of(self.index.owed_space) > 0
    }

    /// Notes that a cascade has changed the record `old` to `new`.
    pub(crate) fn owe(&mut self, old: &[u8], new: &[u8], is_moved: bool) -> Result<(), Lapse> {
        let mut owed = self.take_owed(old)?.unwrap_or_default();
        owed.is_new |= is_moved;
        for (place, (old, new)) in record::cells(old).zip(record::cells(new)).enumerate() {
            let checksum = (old != new).then(|| checksum_of(self.shape, place));
            if let Some(checksum) = checksum.filter(|it| owed.pairs().all(|(known, _)| known != it)) {
                record::push(&mut owed.earlier, Some(&checksum));
                record::push(&mut owed.earlier, old);
            }
        }
        self.put_owed(new, &owed)
    }

    /// Makes `owed` that of the row whose identity `record` begins with.
    pub(crate) fn put_owed(&mut self, record: &[u8], owed: &Owed) -> Result<(), Lapse> {
        let mut value = vec![owed.is_new.into()];
        value.extend_from_slice(&self.store.count().to_le_bytes());
        value.extend_from_slice(&checksum_of_all(self.shape).to_le_bytes());
        record::push(&mut value, Some(record));
        value.extend_from_slice(&owed.earlier);
        self.close(&value)?;
        self.key_by_identity(self.index.owed_space, record);
        Ok(self.store.set(&self.scratch.key, Some(&self.scratch.value))?)
    }

    /// Takes what is owed of the row whose identity `record` begins with.
    #[inline]
    pub(crate) fn take_owed(&mut self, record: &[u8]) -> Result<Option<Owed>, Lapse> {
        if self.owes() { self.take_owed_before(record, u64::MAX) } else { Ok(None) }
    }

    /// The same, unless it has been written since the store had `count` changes.
    pub(crate) fn take_owed_before(&mut self, record: &[u8], count: u64) -> Result<Option<Owed>, Lapse> {
        self.key_by_identity(self.index.owed_space, record);
        let Some(value) = self.store.get(&self.scratch.key)? else { return Ok(None) };
        let owed = Owed::read(&self.open(value.clone())?).ok_or_else(unreadable)?;
        if owed.stamp >= count {
            return Ok(None);
        }
        self.store.replace(&self.scratch.key, Some(&value), None)?;
        Ok(Some(owed))
    }

    /// The `most` rows that follow `after`, and where to go on if there are more.
    pub(crate) fn next_owed(&self, after: Option<&[u8]>, most: usize) -> Result<(Vec<Owed>, Option<Slice>), Lapse> {
        let page = self.store.page(&self.index.owed_space.to_be_bytes(), after, most)?;
        let next = page.next();
        let owed = page.entries.into_iter().map(|(_, value)| Owed::read(&self.open(value)?).ok_or_else(unreadable));
        Ok((owed.collect::<Result<_, _>>()?, next))
    }
}

fn checksum_of_all(shape: &Shape) -> u32 {
    (0..shape.fields.len()).fold(0, |all, place| all.rotate_left(1) ^ u32::from_le_bytes(checksum_of(shape, place)))
}

fn checksum_of(shape: &Shape, place: usize) -> [u8; 4] {
    let (name, type_checksum) = &shape.signature.fields[place];
    (crc32fast::hash(name.as_bytes()) ^ type_checksum).to_le_bytes()
}
