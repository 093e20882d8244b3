//! The versions of one key, held against what SELECT gave for it.
//!
//! A key's messages share a lane, with two exceptions: an update that moves its row away, unless that is split, goes where
//! the new key's do, and a topic may have been renamed or grown. Such messages are ordered by their times. Where those are
//! too close to tell, either order may be the true one, and both count.

use super::bulk::BulkChanges;
use super::copied_row::CopiedRow;
use super::digest::{ABSENT, Digest, NULL};
use super::record::{Kind, Message, Stamp};

/// How a version compares with what SELECT gave. The first is the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum KeyState {
    /// Both have the same row, or neither has any.
    Same,
    /// The same, but for added columns that no message has told, and that have their defaults.
    Incomplete,
    /// The same, but for other values that no message has told.
    Absent,
    Different,
    Extra,
    Missing,
}

/// It is reused from key to key, and does not grow with the number of versions.
#[derive(Debug, Default)]
pub(super) struct Fold {
    /// What a column that no message has told is as good as, if anything.
    blank: Digest,
    /// What SELECT gave, and after which mark.
    row: Vec<Digest>,
    has_row: bool,
    mark: u32,
    copy: CopiedRow,
    /// The settled versions that may be the last of those: at most one for each lane.
    settled: Vec<(Stamp, KeyState)>,
    /// The best of the versions from around the read.
    recent: Option<KeyState>,
    /// Whether a message from around the read has named the key.
    pub(super) is_rewritten: bool,
    dead_letter: Option<Stamp>,
}

impl Fold {
    /// With `has_full_images`, a column that no message has told matches a NULL.
    pub(super) fn new(slack_ms: u64, has_full_images: bool) -> Self {
        Self { copy: CopiedRow::new(slack_ms), blank: if has_full_images { NULL } else { ABSENT }, ..Self::default() }
    }

    /// Starts on `key`, for which SELECT gave `row` after `mark`.
    pub(super) fn begin(&mut self, key: &[u8], row: Option<&[Digest]>, mark: u32) {
        self.copy.begin(key);
        row.unwrap_or_default().clone_into(&mut self.row);
        self.has_row = row.is_some();
        self.mark = mark;
        self.recent = None;
        self.is_rewritten = false;
        self.dead_letter = None;
        self.settled.clear();
    }

    pub(super) fn has_row(&self) -> bool {
        self.has_row
    }

    /// Takes the key's messages in the order of their stamps. `defaults` are those of added columns, by their places.
    #[inline]
    pub(super) fn add(
        &mut self,
        message: &Message,
        digests: &[Digest],
        bulk: &BulkChanges,
        defaults: &[(usize, Digest)],
    ) {
        self.apply_bulk(bulk, Some(message.stamp), defaults);
        if self.copy.apply(message, digests) {
            self.note_version(message.stamp, defaults);
            self.is_rewritten |= message.stamp.mark > self.mark && message.kind != Kind::Moved;
        } else if message.kind == Kind::DeadLetter {
            self.dead_letter = Some(message.stamp);
        }
    }

    /// Ends the key, with the state of the best version that SELECT may have met.
    #[inline]
    pub(super) fn finish(&mut self, bulk: &BulkChanges, defaults: &[(usize, Digest)]) -> KeyState {
        self.apply_bulk(bulk, None, defaults);
        let unsent = self.settled.is_empty().then(|| self.of_no_row());
        self.settled.iter().map(|(_, state)| *state).chain(self.recent).chain(unsent).min().unwrap_or(self.of_no_row())
    }

    /// Whether all of the key's messages are from around the read, as they are once compaction has removed the others.
    pub(super) fn is_only_recent(&self) -> bool {
        self.settled.is_empty() && self.recent.is_some()
    }

    #[inline]
    fn apply_bulk(&mut self, bulk: &BulkChanges, until: Option<Stamp>, defaults: &[(usize, Digest)]) {
        while let Some(applied) = self.copy.apply_next(bulk, until) {
            self.note_version(applied.stamp, defaults);
        }
    }

    #[inline]
    fn note_version(&mut self, stamp: Stamp, defaults: &[(usize, Digest)]) {
        let state = match (self.copy.is_live, self.has_row) {
            (false, _) => self.of_no_row(),
            (true, false) => KeyState::Extra,
            (true, true) if self.copy.digests == self.row => KeyState::Same,
            (true, true) if self.differing().next().is_some() => KeyState::Different,
            (true, true) if self.absent().any(|place| !defaults.contains(&(place, self.row[place]))) => {
                KeyState::Absent
            }
            (true, true) if self.absent().next().is_some() => KeyState::Incomplete,
            (true, true) => KeyState::Same,
        };
        if stamp.mark <= self.mark {
            self.settled.retain(|(earlier, _)| !earlier.is_before(&stamp, self.copy.slack_ms));
            self.settled.push((stamp, state));
        } else {
            self.recent = Some(self.recent.map_or(state, |best| best.min(state)));
        }
    }

    pub(super) fn key(&self) -> &[u8] {
        &self.copy.key
    }

    /// The last version that was a row.
    pub(super) fn sent(&self) -> &[Digest] {
        &self.copy.digests
    }

    /// Whether the key's last change may have become a dead letter.
    pub(super) fn ends_in_dead_letter(&self) -> bool {
        self.dead_letter
            .is_some_and(|it| self.settled.iter().all(|(stamp, _)| !it.is_before(stamp, self.copy.slack_ms)))
    }

    /// The places of the columns in which the last version has another value.
    pub(super) fn differing(&self) -> impl Iterator<Item = usize> {
        self.places(|row, sent| sent != ABSENT && sent != row)
    }

    /// The places of those in which it has none.
    pub(super) fn absent(&self) -> impl Iterator<Item = usize> {
        self.places(|row, sent| sent == ABSENT && row != self.blank)
    }

    fn places(&self, is_wanted: impl Fn(Digest, Digest) -> bool) -> impl Iterator<Item = usize> {
        let pairs = self.row.iter().zip(self.sent()).enumerate();
        pairs.filter(move |(_, (row, sent))| is_wanted(**row, **sent)).map(|(place, _)| place)
    }

    fn of_no_row(&self) -> KeyState {
        if self.has_row { KeyState::Missing } else { KeyState::Same }
    }
}

#[cfg(test)]
mod tests {
    use super::KeyState::{Absent, Different, Extra, Incomplete, Missing, Same};
    use super::*;
    use crate::verify::bulk::{BulkChange, NewValue, Scope};

    /// Each word is a message: its lane as a letter, its time, a colon, what it does, and after `@` any version.
    ///
    /// A row is its two digests, and a delete is `-`. A `truncate` is `T`, or `D` if it counts for all lanes. `C` and a digest
    /// delete the rows that have that in the second column, and with another digest set the column to that. Messages after
    /// `|` are from around the read. The first column has been added, with the default 1.
    fn comparison(row: Option<[Digest; 2]>, words: &str) -> KeyState {
        let mut bulk = BulkChanges::default();
        let mut messages = Vec::new();
        let mut mark = 0;
        for (word, serial) in words.split_whitespace().zip(0..) {
            let Some((place, content)) = word.split_once(':') else {
                mark = 1;
                continue;
            };
            let stamp = Stamp { time_ms: place[1..].parse().unwrap(), serial, lane: place.as_bytes()[0].into(), mark };
            let (content, version) = content.split_once('@').unwrap_or((content, ""));
            let digests = Vec::from_iter(content.chars().filter_map(|it| it.to_digit(10)).map(Digest::from));
            if content.starts_with(['T', 'D', 'C']) {
                let scope = if content == "D" { Scope::AllLanes } else { Scope::Lane(stamp.lane) };
                let new_values = digests.iter().skip(1).map(|&digest| NewValue { place: 1, digest, in_key: None });
                let chosen = digests.first().map(|digest| (1, *digest));
                bulk.add(scope, chosen.as_slice(), BulkChange { stamp, new_values: new_values.collect() });
            } else {
                let kind = if content == "-" { Kind::Gone } else { Kind::Patch };
                let version = version.parse().ok();
                messages.push((Message { stamp, kind, logged_at: None, version, has_former_name: false }, digests));
            }
        }
        let mut fold = Fold::new(0, false);
        fold.begin(b"1", row.as_ref().map(|row| &row[..]), 0);
        messages.iter().for_each(|(message, digests)| fold.add(message, digests, &bulk, &[(0, 1)]));
        fold.finish(&bulk, &[(0, 1)])
    }

    #[test]
    fn only_the_last_settled_version_and_those_after_it_count() {
        for (messages, with_row, without) in [
            ("", Missing, Same),
            ("a0:12", Same, Extra),
            ("a0:12 a0:13", Different, Extra),
            ("a0:12 | a0:13", Same, Extra),
            ("a0:13 | a0:14 a0:12 a0:15", Same, Extra),
            ("| a0:13", Different, Same),
            ("a0:12 a0:-", Missing, Same),
            ("a0:12 | a0:-", Same, Same),
            // Partial images.
            ("a0:13 a0:02", Same, Extra),
            ("a0:12 a0:- a0:10", Absent, Extra),
            ("a0:02", Incomplete, Extra),
            ("a0:00", Absent, Extra),
            // Other lanes.
            ("a1:12 b2:-", Missing, Same),
            ("b1:- a2:12", Same, Extra),
            ("a1:12 b1:-", Same, Same),
            // Truncations.
            ("a1:12 a1:T", Missing, Same),
            ("a1:T a1:12", Same, Extra),
            ("a1:12 | a1:T", Same, Same),
            ("a1:12 b2:T", Same, Extra),
            ("a1:12 b2:D", Missing, Same),
            ("b1:D a1:12", Same, Same),
            ("b1:D a2:12", Same, Extra),
            // Cascades.
            ("a1:12 a1:C2", Missing, Same),
            ("a1:12 a1:C3 b1:C2", Same, Extra),
            ("a1:12 a1:13 a1:C2", Different, Extra),
            ("a1:13 a1:C34 a1:C42", Same, Extra),
            ("a1:13 a1:C42 a1:C34", Different, Extra),
            ("a1:13 a1:C32 a1:C2", Missing, Same),
            // Late copies.
            ("a1:12@2 a1:13@1", Same, Extra),
            ("a1:-@2 a1:12@1", Missing, Same),
        ] {
            assert_eq!(
                (comparison(Some([1, 2]), messages), comparison(None, messages)),
                (with_row, without),
                "{messages}"
            );
        }
    }
}
