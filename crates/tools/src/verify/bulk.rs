//! A table's *bulk changes*: the messages that change rows without naming them, which are truncations and the fall-backs
//! of cascades.
//!
//! They are kept in memory, and each key looks up those that concern its row. A cascade is found by the digests of its
//! values, and a truncation of the whole table is one with no values. So a row costs one look-up for each foreign key,
//! however many messages there are.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::quality::RandomState;
use rowtide_change::ReadChange;
use rowtide_schema::{BoundValue, Bounds};

use super::digest::Digest;
use super::key;
use super::record::Stamp;

/// What an entry weighs, with its share of the map.
pub(super) const ENTRY_BYTES: usize = 160;

/// The rows that a bulk change can concern, by their latest messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    Lane(u32),
    AllLanes,
    /// Those that have a former name of the table. Its later messages need not reach their lanes.
    FormerNames,
}

#[derive(Debug)]
pub(super) struct BulkChange {
    pub(super) stamp: Stamp,
    /// Without any, it removes the rows.
    pub(super) new_values: Box<[NewValue]>,
}

#[derive(Debug)]
pub(super) struct NewValue {
    /// Its column's place.
    pub(super) place: usize,
    pub(super) digest: Digest,
    /// If the column is a part of the key: which part, and the value as JSON.
    pub(super) in_key: Option<(usize, Box<str>)>,
}

#[derive(Debug, Default)]
pub(super) struct BulkChanges {
    /// Each list of columns by which rows have been chosen.
    column_lists: Vec<Box<[usize]>>,
    hasher: RandomState,
    /// By the hash of the columns and their values.
    by_values: HashMap<(Scope, u64), Vec<BulkChange>>,
    /// With the part of the key that is bounded.
    by_bounds: HashMap<Scope, Vec<(BulkChange, usize, Bounds)>>,
    /// Whether any gives rows another key.
    pub(super) moves_keys: bool,
}

impl BulkChanges {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.column_lists.is_empty() && self.by_bounds.is_empty()
    }

    /// Adds a change to the rows that have `values`, each the place of a column and a digest.
    pub(super) fn add(&mut self, scope: Scope, values: &[(usize, Digest)], change: BulkChange) {
        let places = || values.iter().map(|(place, _)| *place);
        if !self.column_lists.iter().any(|list| places().eq(list.iter().copied())) {
            self.column_lists.push(places().collect());
        }
        self.moves_keys |= change.new_values.iter().any(|value| value.in_key.is_some());
        let hash = self.hash(values.iter().copied());
        self.by_values.entry((scope, hash)).or_insert_with(|| Vec::with_capacity(1)).push(change);
    }

    /// Adds the removal of the rows that have this `part` of their key within `bounds`.
    pub(super) fn add_bounded(&mut self, scope: Scope, part: usize, bounds: Bounds, stamp: Stamp) {
        self.by_bounds.entry(scope).or_default().push((BulkChange { stamp, new_values: Box::default() }, part, bounds));
    }

    /// To be called once all have been added.
    pub(super) fn sort(&mut self) {
        self.by_values.values_mut().for_each(|changes| changes.sort_unstable_by_key(|change| change.stamp));
        self.by_bounds.values_mut().for_each(|changes| changes.sort_unstable_by_key(|(change, ..)| change.stamp));
    }

    /// The first change in `scope` that concerns the row with this `key` and these `digests`, among those from the stamp
    /// `from` on that are `wanted`.
    pub(super) fn first(
        &self,
        scope: Scope,
        key: &[u8],
        digests: &[Digest],
        from: Stamp,
        wanted: impl Fn(&Stamp) -> bool,
    ) -> Option<&BulkChange> {
        let by_values = self.column_lists.iter().filter_map(|places| {
            let hash = self.hash(places.iter().map(|place| (*place, digests[*place])));
            let changes = self.by_values.get(&(scope, hash))?;
            changes[changes.partition_point(|it| it.stamp < from)..].iter().find(|it| wanted(&it.stamp))
        });
        let by_bounds = self.by_bounds.get(&scope).and_then(|changes| {
            let later = &changes[changes.partition_point(|(it, ..)| it.stamp < from)..];
            let values = later
                .first()
                .map(|_| Vec::from_iter(key::values(key).iter().map(|it| ReadChange::bound_value(it.get()))))?;
            let is_within = |part: usize, bounds| values.get(part).is_some_and(|value| contains(bounds, value));
            later.iter().find(|(it, part, bounds)| wanted(&it.stamp) && is_within(*part, bounds)).map(|(it, ..)| it)
        });
        by_values.chain(by_bounds).min_by_key(|change| change.stamp)
    }

    fn hash(&self, values: impl Iterator<Item = (usize, Digest)>) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for (place, digest) in values {
            hasher.write_usize(place);
            hasher.write_u64(digest);
        }
        hasher.finish()
    }
}

fn contains(bounds: &Bounds, value: &BoundValue) -> bool {
    let compare = |limit: &BoundValue| match (value, limit) {
        (BoundValue::Number(value), BoundValue::Number(limit)) => Some(value.cmp(limit)),
        (BoundValue::Time(value), BoundValue::Time(limit)) => Some(value.cmp(limit)),
        _ => None,
    };
    let meets = |limit: &Option<BoundValue>, test: fn(Ordering) -> bool| {
        *value != BoundValue::Null && limit.as_ref().is_none_or(|limit| compare(limit).is_some_and(test))
    };
    bounds.values.contains(value)
        || bounds.ranges.iter().any(|range| meets(&range.from, Ordering::is_ge) && meets(&range.below, Ordering::is_lt))
}
