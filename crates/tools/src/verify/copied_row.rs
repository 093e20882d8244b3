//! What a consumer has under one key, message by message.

use super::bulk::{BulkChange, BulkChanges, Scope};
use super::digest::{ABSENT, Digest};
use super::key;
use super::record::{Kind, Message, Stamp};

/// It is reused from key to key.
#[derive(Debug, Default)]
pub(super) struct CopiedRow {
    /// How far apart the times of two lanes may be without telling an order.
    pub(super) slack_ms: u64,
    pub(super) key: Vec<u8>,
    /// The last version that was a row.
    pub(super) digests: Vec<Digest>,
    /// Whether nothing has removed that since.
    pub(super) is_live: bool,
    /// The message that has brought it.
    stamp: Stamp,
    has_former_name: bool,
    /// The last bulk change that has been applied to it.
    changed_at: Option<Stamp>,
    /// The highest that the key's messages have had.
    version: Option<u128>,
}

/// A bulk change that has been applied.
pub(super) struct Applied {
    pub(super) stamp: Stamp,
    /// The key that the row has left for.
    pub(super) new_key: Option<Vec<u8>>,
}

impl CopiedRow {
    pub(super) fn new(slack_ms: u64) -> Self {
        Self { slack_ms, ..Self::default() }
    }

    pub(super) fn begin(&mut self, key: &[u8]) {
        key.clone_into(&mut self.key);
        self.digests.clear();
        self.is_live = false;
        self.version = None;
    }

    /// Applies a message, unless it is a dead letter or a late copy, and says whether it did.
    #[inline]
    pub(super) fn apply(&mut self, message: &Message, digests: &[Digest]) -> bool {
        if message.kind == Kind::DeadLetter || message.version.is_some() && message.version < self.version {
            return false;
        }
        if message.kind == Kind::Patch && self.is_live {
            self.digests.iter_mut().zip(digests).filter(|(_, new)| **new != ABSENT).for_each(|(old, new)| *old = *new);
        } else if message.kind != Kind::Gone {
            digests.clone_into(&mut self.digests);
        }
        self.is_live = message.kind != Kind::Gone;
        self.stamp = message.stamp;
        self.has_former_name = message.has_former_name;
        self.changed_at = (message.kind == Kind::Moved).then_some(message.stamp);
        self.version = self.version.max(message.version);
        true
    }

    /// Applies the next of the `bulk` changes that concerns the row, unless that comes after the stamp `until`.
    #[inline]
    pub(super) fn apply_next(&mut self, bulk: &BulkChanges, until: Option<Stamp>) -> Option<Applied> {
        if !self.is_live || bulk.is_empty() {
            return None;
        }
        let change = self.next(bulk).filter(|change| until.is_none_or(|until| change.stamp < until))?;
        for value in &change.new_values {
            self.digests[value.place] = value.digest;
        }
        let new_parts = change.new_values.iter().filter_map(|value| value.in_key.as_ref());
        let new_key = key::with_parts(&self.key, new_parts).filter(|key| *key != self.key);
        self.is_live = !change.new_values.is_empty() && new_key.is_none();
        self.changed_at = Some(change.stamp);
        Some(Applied { stamp: change.stamp, new_key })
    }

    /// A change from another lane counts unless it is known to be older than the row.
    fn next<'b>(&self, bulk: &'b BulkChanges) -> Option<&'b BulkChange> {
        let is_later = |stamp: &Stamp| Some(*stamp) > self.changed_at && !stamp.is_before(&self.stamp, self.slack_ms);
        let earliest = Stamp { time_ms: self.stamp.time_ms.saturating_sub(self.slack_ms), ..Stamp::default() };
        let scopes = [(Scope::Lane(self.stamp.lane), self.stamp), (Scope::AllLanes, earliest)];
        let scopes = scopes.into_iter().chain(self.has_former_name.then_some((Scope::FormerNames, earliest)));
        let first = |(scope, from): (Scope, Stamp)| {
            bulk.first(scope, &self.key, &self.digests, self.changed_at.map_or(from, |it| it.max(from)), is_later)
        };
        scopes.filter_map(first).min_by_key(|change| change.stamp)
    }
}
