//! The keys of a table that have changed since a low watermark.
//!
//! To keep a key for too long is safe, since its change has been delivered after the load's start. To forget one too
//! early is not.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::time::{Duration, Instant};

use rowtide_binlog::{Image, Position};
use rowtide_mysql::{Images, KeyReader};
use rowtide_schema::Layout;

use crate::decoder::observer::Commit;

const MAX_BYTES: usize = 8 << 20;
/// What a key weighs besides its text, and what a transaction does.
const ENTRY_BYTES: usize = 120;
/// Some servers count an XA COMMIT as done a moment before they show its rows.
const XA_GRACE: Duration = Duration::from_secs(3);

/// How much of its row the last change to a key has carried.
#[derive(Debug)]
pub(super) enum Coverage {
    /// Every column, or that it is gone.
    Whole,
    /// Perhaps less, so the row has to be read again.
    Partial,
    /// Perhaps less, but this is the row that it has left.
    Kept(Images),
}

impl Coverage {
    fn size(&self) -> usize {
        if let Self::Kept(row) = self { row.size() } else { 0 }
    }
}

#[derive(Debug, Default)]
pub(super) struct Window {
    /// Each with the number of its last transaction.
    keys: HashMap<Box<str>, (u64, Coverage)>,
    /// With when each was noted, if it is an XA transaction.
    commits: VecDeque<(Commit, Option<Instant>)>,
    /// The number of the first of those.
    first: u64,
    /// The size of the keys, and of the rows that are kept.
    key_bytes: usize,
    /// The number of the last transaction with a cascade.
    last_cascade: Option<u64>,
    /// The layout of all rows that are kept.
    layout: Option<Layout>,
}

impl Window {
    /// Makes `commit` the transaction that changes are noted for.
    pub(super) fn enter(&mut self, commit: Commit, is_xa: bool) {
        if self.commits.back().is_none_or(|(last, _)| *last != commit) {
            self.commits.push_back((commit, is_xa.then(Instant::now)));
        }
    }

    pub(super) fn note(&mut self, key: &str, coverage: Coverage) {
        let change = (self.first + self.commits.len().saturating_sub(1) as u64, coverage);
        self.key_bytes += change.1.size();
        match self.keys.get_mut(key) {
            Some(last) => self.key_bytes -= mem::replace(last, change).1.size(),
            None => {
                self.key_bytes += key.len() + ENTRY_BYTES;
                self.keys.insert(key.into(), change);
            }
        }
    }

    /// Notes the text that stands for the old values of a foreign key.
    pub(super) fn note_cascade(&mut self, values: &str) {
        self.note(values, Coverage::Whole);
        self.last_cascade = Some(self.first + self.commits.len().saturating_sub(1) as u64);
    }

    pub(super) fn has_cascade(&self) -> bool {
        self.last_cascade.is_some_and(|last| last >= self.first)
    }

    /// Forgets what a query sees that is made after `low`, which was taken at `since`.
    pub(super) fn move_to(&mut self, low: &Position, since: Instant) {
        let is_seen = |(commit, xa): &&(Commit, Option<Instant>)| {
            commit.is_before(low) && xa.is_none_or(|noted| since > noted + XA_GRACE)
        };
        let seen = self.commits.iter().take_while(is_seen).count();
        if seen > 0 {
            self.commits.drain(..seen);
            self.first += seen as u64;
            self.keys.retain(|_, (commit, _)| *commit >= self.first);
            self.key_bytes =
                self.keys.iter().map(|(key, (_, coverage))| key.len() + ENTRY_BYTES + coverage.size()).sum();
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<&Coverage> {
        self.keys.get(key).map(|(_, coverage)| coverage)
    }

    /// Whether a row that has been read is still the same. `key` is room for the text that `keys` read of it.
    #[inline]
    pub(super) fn is_unchanged(&self, image: Image<'_>, keys: Option<&KeyReader>, key: &mut String) -> bool {
        let keys = keys.filter(|_| !self.is_empty());
        keys.is_none_or(|keys| keys.read(image, Image::default(), key).is_none() || self.get(key).is_none())
    }

    /// Whether any key's last change has not carried its row.
    pub(super) fn has_partial_row(&self) -> bool {
        self.keys.values().any(|(_, coverage)| !matches!(coverage, Coverage::Whole))
    }

    /// Whether rows of this layout can be kept, as those of the first that is asked for can.
    pub(super) fn keeps_rows_of(&mut self, layout: &Layout) -> bool {
        self.layout.get_or_insert_with(|| layout.clone()) == layout
    }

    pub(super) fn layout(&self) -> Option<&Layout> {
        self.layout.as_ref()
    }

    /// Whether another row may be kept. Half of the room is left to keys.
    pub(super) fn has_room(&self, row: &Images) -> bool {
        self.key_bytes + row.size() <= MAX_BYTES / 2
    }

    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub(super) fn is_too_full(&self) -> bool {
        self.key_bytes + self.commits.len() * ENTRY_BYTES > MAX_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(offset: u64) -> Position {
        Position::in_file("binlog.000002", offset)
    }

    #[test]
    fn a_key_stays_until_the_low_mark_has_passed_its_last_change() {
        let mut window = Window::default();
        for (offset, key, coverage) in
            [(10, "1", Coverage::Whole), (10, "2", Coverage::Whole), (20, "1", Coverage::Partial)]
        {
            window.enter(Commit { end: at(offset), gtid: None }, false);
            window.note(key, coverage);
        }
        window.move_to(&at(19), Instant::now());
        assert!(matches!([window.get("1"), window.get("2")], [Some(Coverage::Partial), None]));
        window.move_to(&at(20), Instant::now());
        assert!(window.is_empty() && window.key_bytes == 0);
    }

    #[test]
    fn the_keys_of_an_xa_transaction_stay_a_while_longer() {
        let mut window = Window::default();
        window.enter(Commit { end: at(10), gtid: None }, true);
        let noted = window.commits[0].1.unwrap();
        window.note("1", Coverage::Whole);
        window.move_to(&at(10), noted + XA_GRACE);
        assert!(!window.is_empty());
        window.move_to(&at(10), noted + 2 * XA_GRACE);
        assert!(window.is_empty());
    }
}
