//! Follows the rows that a `cascade-update` gives another key.
//!
//! Which rows those are shows only once each key's messages have been folded, and they then belong elsewhere in the order of
//! the keys. So all records are sorted again, with a record for each move. A row that has moved may move on, so that is
//! repeated until a round finds the same moves as the one before.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::copied_row::{Applied, CopiedRow};
use super::digest::Digest;
use super::record::{Content, Kind, MAX_KEY_BYTES, Message, Record, Stamp};
use super::sorter::Sorter;
use super::target::Target;
use super::{ProgressReporter, Result, comparison};

const MAX_ROUNDS: usize = 16;
const TOO_MANY_MOVES: &str =
    "cascade-update messages have given some row a new key too many times in a row. Bootstrap it";

/// Returns the records of `sorter`, with those of all moves.
pub(super) fn follow(
    mut sorter: Sorter,
    targets: &mut [Target],
    slack_ms: u64,
    watch: &mut ProgressReporter<'_>,
) -> Result<Sorter> {
    if !targets.iter().any(|target| target.bulk.moves_keys) {
        return Ok(sorter);
    }
    let hasher = RandomState::default();
    let mut checksum = 0;
    for _ in 0..MAX_ROUNDS {
        let row = CopiedRow::new(slack_ms);
        let mut round = Round { targets, hasher: &hasher, next: sorter.sibling(), slot: 0, row, checksum: 0 };
        comparison::drain(sorter, targets.len(), watch, |record, digests| round.take(record, digests))?;
        round.apply_bulk(None)?;
        sorter = round.next;
        if std::mem::replace(&mut checksum, round.checksum) == round.checksum {
            return Ok(sorter);
        }
    }
    targets.iter_mut().filter(|target| target.bulk.moves_keys).for_each(|target| target.give_up(TOO_MANY_MOVES));
    Ok(sorter)
}

struct Round<'a> {
    targets: &'a [Target],
    hasher: &'a RandomState,
    next: Sorter,
    /// The table of `row`.
    slot: u32,
    row: CopiedRow,
    /// Of the moves that have been found.
    checksum: u64,
}

impl Round<'_> {
    fn take(&mut self, record: Record<'_>, digests: &[Digest]) -> Result<()> {
        if record.slot != self.slot || record.key != self.row.key {
            self.apply_bulk(None)?;
            self.slot = record.slot;
            self.row.begin(record.key);
        }
        if let Content::Message(message) = &record.what {
            self.apply_bulk(Some(message.stamp))?;
            self.row.apply(message, digests);
            // This round finds it anew, if it is right.
            if message.kind == Kind::Moved {
                return Ok(());
            }
        }
        self.next.push(|out| record.write(digests, out))
    }

    fn apply_bulk(&mut self, until: Option<Stamp>) -> Result<()> {
        let slot = self.slot;
        while let Some(Applied { stamp, new_key }) = self.row.apply_next(&self.targets[slot as usize].bulk, until) {
            let Some(key) = new_key.filter(|key| key.len() <= MAX_KEY_BYTES) else { continue };
            let message = Message { stamp, kind: Kind::Moved, logged_at: None, version: None, has_former_name: false };
            let digests = &self.row.digests;
            self.checksum = self.checksum.wrapping_add(self.hasher.hash_one((slot, &key, stamp.serial, digests)));
            self.next.push(|out| Record { slot, key: &key, what: Content::Message(message) }.write(digests, out))?;
        }
        Ok(())
    }
}
