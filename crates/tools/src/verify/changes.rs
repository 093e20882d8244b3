//! Gives each change that has been read back to its table: as a record if it is about one row, or else as a bulk change.

use std::borrow::Cow;

use foldhash::HashMap;
use rowtide_change::{Addressing, PartitionBy, ReadChange, ReadKind, Route};
use rowtide_formats::OutputOptions;
use rowtide_sinks::Lane;

use super::Result;
use super::bulk::{BulkChange, ENTRY_BYTES, Scope};
use super::columns::{Columns, Data};
use super::digest::{Digest, Digester};
use super::record::{Content, Kind, Message, Record, Stamp};
use super::sorter::Sorter;
use super::target::Target;

/// For the bulk changes of all tables.
const MAX_BULK_BYTES: usize = 256 << 20;
const UNDECRYPTED: &str = "some messages are encrypted, and not with this secret_key";
const KEYLESS: &str = "its latest message lacks its key. Give the instance's own output options, or bootstrap it";
const TOO_MUCH_BULK: &str =
    "the sink has more truncations and cascades than fit into memory. Compare fewer tables at once";

pub(super) struct ChangeReader<'a> {
    targets: &'a mut [Target],
    /// By [`write_name`]: the place of a table among the targets, and whether the name is a former one.
    slots: HashMap<Vec<u8>, (u32, bool)>,
    sorter: &'a mut Sorter,
    digester: &'a mut Digester,
    /// Whether all of a table's messages go to one lane, for as long as its topic stays as it is.
    has_lane_by_table: bool,
    has_several_lanes: bool,
    name: Vec<u8>,
    data: Data,
    bulk_bytes: usize,
    /// The latest message that could not be decrypted and does not tell its table.
    last_secret: Option<Stamp>,
    /// The latest message about any table's row that could be read.
    last_row: Option<Stamp>,
}

impl<'a> ChangeReader<'a> {
    pub(super) fn new(
        output: &OutputOptions,
        targets: &'a mut [Target],
        sorter: &'a mut Sorter,
        digester: &'a mut Digester,
    ) -> Self {
        let mut slots = HashMap::default();
        for (target, slot) in targets.iter().zip(0..).filter(|(target, _)| !target.is_void) {
            for (nth, route) in target.routes.iter().enumerate() {
                slots.entry(name_of(route)).or_insert((slot, nth > 0));
            }
        }
        let is_by_table = |it: &Addressing| matches!(it.partition_by, PartitionBy::Database | PartitionBy::Table);
        Self {
            targets,
            slots,
            sorter,
            digester,
            has_lane_by_table: output.addressing.as_ref().is_none_or(is_by_table),
            has_several_lanes: false,
            name: Vec::new(),
            data: Data::default(),
            bulk_bytes: 0,
            last_secret: None,
            last_row: None,
        }
    }

    pub(super) fn note_lanes(&mut self, lanes: &[Lane]) {
        self.has_several_lanes = lanes.len() > 1;
        for target in &mut *self.targets {
            if let Some(cut) = lanes.iter().find(|lane| lane.offsets.start > 0 && target.topics.contains(&lane.topic)) {
                target.unknown_because =
                    Some(format!("retention has deleted the oldest messages of the topic {:?}", cut.topic));
            }
        }
    }

    #[inline]
    pub(super) fn take(&mut self, change: &ReadChange<'_>, stamp: Stamp) -> Result<()> {
        if matches!(change.kind, ReadKind::Put | ReadKind::Patch | ReadKind::Delete) {
            self.last_row = self.last_row.max(Some(stamp));
        }
        if change.table.is_empty() {
            self.take_tableless(change, stamp);
        }
        write_name([change.database, change.table, change.source, change.shard], &mut self.name);
        let Some(&(slot, has_former_name)) = self.slots.get(&self.name) else { return Ok(()) };
        let target = &mut self.targets[slot as usize];
        match change.kind {
            ReadKind::Undecrypted => {
                target.unknown_because.get_or_insert_with(|| UNDECRYPTED.to_owned());
                target.note_message(stamp, Some(UNDECRYPTED));
            }
            ReadKind::Truncate | ReadKind::Drop | ReadKind::CascadeDelete | ReadKind::CascadeUpdate => {
                self.take_bulk(slot as usize, change, stamp);
            }
            ReadKind::Put | ReadKind::Patch | ReadKind::Delete | ReadKind::Tombstone | ReadKind::DeadLetter => {
                let ReadChange { logged_at, version, .. } = *change;
                let keep = |key: &[u8], kind, digests: &[Digest]| {
                    let what = Content::Message(Message { stamp, kind, logged_at, version, has_former_name });
                    self.sorter.push(|out| Record { slot, key, what }.write(digests, out))
                };
                let is_read = read_row(change, &target.columns, self.digester, &mut self.data, keep)?;
                // These have only the columns of the broker's key, which may be others than those of the table's.
                if !matches!(change.kind, ReadKind::DeadLetter | ReadKind::Tombstone) {
                    target.note_message(stamp, (!is_read).then_some(KEYLESS));
                    target.keyless_messages += u64::from(!is_read);
                }
                target.messages += 1;
            }
        }
        Ok(())
    }

    /// To be called after the last change.
    pub(super) fn finish(self) {
        for target in self.targets {
            target.bulk.sort();
            if let Some(stamp) = self.last_secret {
                target.unknown_because = Some(UNDECRYPTED.to_owned());
                if Some(stamp) > self.last_row {
                    target.note_message(stamp, Some(UNDECRYPTED));
                }
            }
        }
    }

    fn take_tableless(&mut self, change: &ReadChange<'_>, stamp: Stamp) {
        if change.kind == ReadKind::Undecrypted {
            self.last_secret = self.last_secret.max(Some(stamp));
        } else if change.kind == ReadKind::Drop {
            for slot in 0..self.targets.len() {
                let Route { name, source, shard } = &self.targets[slot].routes[0];
                if name.database == change.database
                    && source.as_deref().unwrap_or_default() == change.source
                    && shard.as_ref().map_or("", |it| &it.database) == change.shard
                {
                    self.take_bulk(slot, change, stamp);
                }
            }
        }
    }

    /// One that a consumer could not apply, since it names a column that rows lack, changes nothing.
    fn take_bulk(&mut self, slot: usize, change: &ReadChange<'_>, stamp: Stamp) -> Option<()> {
        // Unless a table's rows are all in one lane, a consumer gets only the changes of its own lanes.
        let is_for_all = change.kind == ReadKind::Drop || self.has_lane_by_table && !change.is_share;
        let scope = if is_for_all && self.has_several_lanes { Scope::AllLanes } else { Scope::Lane(stamp.lane) };
        let target = &mut self.targets[slot];
        target.note_message(stamp, None);
        // An object stands for a value that cannot be told.
        if change.data.iter().any(|(_, value)| value.starts_with('{')) {
            target.has_unnamed_cascades = true;
            return None;
        }
        self.bulk_bytes += ENTRY_BYTES * (1 + change.old.len());
        if self.bulk_bytes > MAX_BULK_BYTES {
            target.give_up(TOO_MUCH_BULK);
            return None;
        }
        let (chosen, new_values) = match change.kind {
            ReadKind::CascadeDelete => (change.data.to_vec(), &[][..]),
            // A column that keeps its value need not be in `old`.
            ReadKind::CascadeUpdate => (with_old(change), change.data),
            _ => (Vec::new(), &[][..]),
        };
        let has_former_names = target.routes.len() > 1 && self.has_several_lanes;
        for scope in [scope].into_iter().chain(has_former_names.then_some(Scope::FormerNames)) {
            if let Some(bounds) = change.bounds {
                target.bulk.add_bounded(scope, target.columns.part_of(&bounds.column)?, bounds.clone(), stamp);
                continue;
            }
            let chosen = target.columns.read_all(&chosen, self.digester)?;
            let chosen = Vec::from_iter(chosen.iter().map(|value| (value.place, value.digest)));
            let new_values = target.columns.read_all(new_values, self.digester)?.into();
            target.bulk.add(scope, &chosen, BulkChange { stamp, new_values });
        }
        Some(())
    }
}

/// The `data` of `change`, with the values of its `old` laid over it.
fn with_old<'a>(change: &ReadChange<'a>) -> Vec<(Cow<'a, str>, &'a str)> {
    let kept = change.data.iter().filter(|(name, _)| change.old.iter().all(|(old, _)| old != name));
    change.old.iter().chain(kept).cloned().collect()
}

fn name_of(route: &Route) -> Vec<u8> {
    let shard = route.shard.as_ref().map(ToString::to_string).unwrap_or_default();
    let mut name = Vec::new();
    write_name(
        [&route.name.database, &route.name.table, route.source.as_deref().unwrap_or_default(), &shard],
        &mut name,
    );
    name
}

/// Replaces `name` with a database, a table, a source and a shard, each followed by a zero byte.
#[inline]
fn write_name(parts: [&str; 4], name: &mut Vec<u8>) {
    name.clear();
    for part in parts {
        name.extend_from_slice(part.as_bytes());
        name.push(0);
    }
}

/// Reads a change's row, and shows `keep` what it does to each key. Says whether it has a key.
#[inline]
pub(super) fn read_row<E>(
    change: &ReadChange<'_>,
    columns: &Columns,
    digester: &mut Digester,
    data: &mut Data,
    mut keep: impl FnMut(&[u8], Kind, &[Digest]) -> Result<(), E>,
) -> Result<bool, E> {
    let mut kind = match change.kind {
        ReadKind::Put => Kind::Whole,
        ReadKind::Patch => Kind::Patch,
        ReadKind::Delete | ReadKind::Tombstone => Kind::Gone,
        ReadKind::DeadLetter => Kind::DeadLetter,
        _ => return Ok(false),
    };
    let parts = columns.read(change.data, digester, data);
    if !change.old.is_empty() {
        let mut old = parts;
        if columns.read_old(change.old, &mut old) && columns.join(&old, &mut data.key).is_some() {
            keep(&data.key, Kind::Gone, &[])?;
            // Whatever the new key once had is no part of this row.
            kind = Kind::Whole;
        }
    }
    if columns.join(&parts, &mut data.key).is_none() {
        return Ok(false);
    }
    let digests = if matches!(kind, Kind::Whole | Kind::Patch) { &data.digests[..] } else { &[] };
    keep(&data.key, kind, digests).map(|()| true)
}
