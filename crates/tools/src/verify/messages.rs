//! The sink's side: one pass, which makes a record of each message about the tables' rows.

use std::ops::ControlFlow::{Break, Continue};

use foldhash::HashMap;
use rowtide_change::{MessageReader, ReadChange, ReadKind};
use rowtide_sinks::{Kept, Lane};
use tracing::warn;

use super::columns::{Columns, Data};
use super::digest::{Digest, Digester};
use super::marks::{self, Marks};
use super::record::{Content, Kind, Record, Stamp};
use super::sink::Sink;
use super::sorter::Sorter;
use super::target::Target;
use super::{ProgressReporter, Result};

const UNDECRYPTED: &str = "some messages are encrypted, and not with this secret_key";
const KEYLESS: &str = "its latest message lacks its key. Give the instance's own output options, or bootstrap it";

/// Reads all that the sink has by now.
pub(super) fn read(
    sink: &mut Sink,
    mut format: Box<dyn MessageReader>,
    marks: &Marks,
    targets: &mut [Target],
    sorter: &mut Sorter,
    digester: &mut Digester,
    watch: &mut ProgressReporter<'_>,
) -> Result<()> {
    let lanes = sink.lanes()?;
    let stage = sink.stage;
    let ends = marks.of(&lanes)?;
    targets.iter_mut().for_each(|target| note_cut(target, &lanes));
    let mut reader = Reader::new(targets, sorter, digester);
    let total = lanes.iter().map(|lane| lane.offsets.end.saturating_sub(lane.offsets.start)).sum();
    // The latest time and offset of each lane.
    let mut latest: Vec<_> = lanes.iter().map(|lane| (0, lane.offsets.start)).collect();
    let mut serial = 0;
    let mut done = 0;
    let mut outcome = Ok(());
    let mut unreadable = 0_u64;
    sink.read(&lanes, &mut |Kept { lane, offset, time_ms, key, body }| {
        let time_ms = latest[lane].0.max(time_ms);
        let passed = offset.saturating_sub(latest[lane].1);
        (latest[lane], serial, done) = ((time_ms, offset), serial + 1, done + passed);
        let stamp = Stamp { time_ms, serial, lane: lane as u32, mark: marks::first_after(ends[lane], offset) };
        let read = format.read(key, body, &mut |change| {
            if outcome.is_ok() {
                outcome = reader.take(change, stamp);
            }
        });
        unreadable += u64::from(read.is_err());
        if serial % ProgressReporter::STRIDE == 1 && outcome.is_ok() {
            outcome = watch.note(stage, done, total);
        }
        if outcome.is_ok() { Continue(()) } else { Break(()) }
    })?;
    if unreadable > 0 {
        warn!("{unreadable} messages in the sink are damaged or in another format, and were passed over");
    }
    if let Reader { last_secret: Some(stamp), last_row, .. } = reader {
        for target in targets {
            target.unknown_because = Some(UNDECRYPTED.to_owned());
            if Some(stamp) > last_row {
                target.note_message(stamp, Some(UNDECRYPTED));
            }
        }
    }
    outcome
}

fn note_cut(target: &mut Target, lanes: &[Lane]) {
    if let Some(cut) = lanes.iter().find(|lane| lane.offsets.start > 0 && target.topics.contains(&lane.topic)) {
        target.unknown_because =
            Some(format!("retention has deleted the oldest messages of the topic {:?}", cut.topic));
    }
}

struct Reader<'a> {
    targets: &'a mut [Target],
    /// The place of each among them, by the names of its database and table with a zero byte between.
    slots: HashMap<Vec<u8>, u32>,
    sorter: &'a mut Sorter,
    digester: &'a mut Digester,
    name: Vec<u8>,
    data: Data,
    /// The latest message that could not be decrypted and does not tell its table.
    last_secret: Option<Stamp>,
    /// The latest message about any table's row that could be read.
    last_row: Option<Stamp>,
}

impl<'a> Reader<'a> {
    fn new(targets: &'a mut [Target], sorter: &'a mut Sorter, digester: &'a mut Digester) -> Self {
        let names = targets.iter().zip(0..).filter(|(target, _)| !target.is_void).flat_map(|(target, slot)| {
            target.names.iter().map(move |name| (format!("{}\0{}", name.database, name.table).into_bytes(), slot))
        });
        let slots = names.collect();
        let data = Data::default();
        Self { targets, slots, sorter, digester, last_secret: None, last_row: None, name: Vec::new(), data }
    }

    #[inline]
    fn take(&mut self, change: &ReadChange<'_>, stamp: Stamp) -> Result<()> {
        if kind_of(change).is_some_and(|kind| kind != Kind::DeadLetter) {
            self.last_row = self.last_row.max(Some(stamp));
        }
        if change.table.is_empty() {
            self.take_tableless(change, stamp);
        }
        let Some(slot) = self.slot_of(change) else { return Ok(()) };
        let target = &mut self.targets[slot as usize];
        match change.kind {
            ReadKind::Undecrypted => {
                target.unknown_because.get_or_insert_with(|| UNDECRYPTED.to_owned());
                target.note_message(stamp, Some(UNDECRYPTED));
            }
            ReadKind::Truncate | ReadKind::Drop => target.note_truncation(stamp, false),
            ReadKind::TruncatePartitions => target.note_truncation(stamp, true),
            ReadKind::Put | ReadKind::Patch | ReadKind::Delete | ReadKind::DeadLetter => {
                let keep = |key: &[u8], kind, digests: &[Digest]| {
                    let record = Record { slot, key, what: Content::Message(stamp, kind, change.logged_at) };
                    self.sorter.push(|out| record.write(digests, out))
                };
                let is_read = read_row(change, &target.columns, self.digester, &mut self.data, keep)?;
                if change.kind != ReadKind::DeadLetter {
                    target.note_message(stamp, (!is_read).then_some(KEYLESS));
                }
                target.messages += 1;
                target.keyless_messages += u64::from(!is_read);
            }
        }
        Ok(())
    }

    fn take_tableless(&mut self, change: &ReadChange<'_>, stamp: Stamp) {
        if change.kind == ReadKind::Undecrypted {
            self.last_secret = self.last_secret.max(Some(stamp));
        } else if change.kind == ReadKind::Drop {
            let is_in_it = |target: &&mut Target| target.shape.table.name.database == change.database;
            self.targets.iter_mut().filter(is_in_it).for_each(|target| target.note_truncation(stamp, false));
        }
    }

    #[inline]
    fn slot_of(&mut self, change: &ReadChange<'_>) -> Option<u32> {
        self.name.clear();
        self.name.extend_from_slice(change.database.as_bytes());
        self.name.push(0);
        self.name.extend_from_slice(change.table.as_bytes());
        self.slots.get(&self.name).copied()
    }
}

/// What a change does to its key, if it is about one row.
#[inline]
fn kind_of(change: &ReadChange<'_>) -> Option<Kind> {
    match change.kind {
        ReadKind::Put => Some(Kind::Whole),
        ReadKind::Patch => Some(Kind::Patch),
        ReadKind::Delete => Some(Kind::Gone),
        ReadKind::DeadLetter => Some(Kind::DeadLetter),
        _ => None,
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
    let Some(mut kind) = kind_of(change) else { return Ok(false) };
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
