//! Goes through the sorted records key by key, and enters each in its table's report.

use super::digest::Digest;
use super::fold::{Fold, KeyState};
use super::ownership::Version;
use super::record::{Content, Kind, Record};
use super::repairs::Repairs;
use super::report::{Difference, Sample};
use super::sorter::Sorter;
use super::target::Target;
use super::{ProgressReporter, Result, Run, VerifyError, VerifyStage};

/// The most samples of each kind of difference, for each table.
const MAX_SAMPLES: u64 = 10;
const ABSENT_VALUES: &str = "some rows have values that no message has told. --repair sends those rows whole";
const ALIKE_KEYS: &str = "the keys of some rows are spelled alike in messages";
const COMPACTED: &str =
    "some rows have changed since they were read, and compaction may have removed what they were. Try again";

pub(super) struct Comparison<'a, 'r> {
    repairs: Option<&'a mut Repairs<'r>>,
    fold: Fold,
    /// Whether the sink may have been compacted.
    has_gaps: bool,
    /// The place of the table of the key at hand.
    slot: Option<u32>,
    sealed_key: Vec<u8>,
    is_filtered: bool,
    /// How many more rows than one have it.
    duplicates: u64,
    /// When the change behind its last row was logged, unless that was loaded.
    logged_at: Option<u32>,
    /// Whether it may have got a row since the read passed it.
    is_new: bool,
}

impl<'a, 'r> Comparison<'a, 'r> {
    pub(super) fn new(run: &Run<'_>, slack_ms: u64, has_gaps: bool, repairs: Option<&'a mut Repairs<'r>>) -> Self {
        let fold = Fold::new(slack_ms, run.source.info.full_row_image);
        Self {
            repairs,
            fold,
            slot: None,
            has_gaps,
            sealed_key: Vec::new(),
            is_filtered: false,
            duplicates: 0,
            logged_at: None,
            is_new: false,
        }
    }

    pub(super) fn run(
        mut self,
        sorter: Sorter,
        targets: &mut [Target],
        watch: &mut ProgressReporter<'_>,
    ) -> Result<()> {
        drain(sorter, targets.len(), watch, |record, digests| self.take(record, digests, targets))?;
        self.conclude(targets)
    }

    #[inline]
    fn take(
        &mut self,
        Record { slot, key, what }: Record<'_>,
        digests: &[Digest],
        targets: &mut [Target],
    ) -> Result<()> {
        if self.slot != Some(slot) || self.fold.key() != key {
            self.conclude(targets)?;
            self.slot = Some(slot);
            self.is_filtered = false;
            self.duplicates = 0;
            self.is_new = false;
            // When a key that has no row was passed is not known.
            self.fold.begin(key, None, targets[slot as usize].first_mark);
        }
        match what {
            Content::Row { .. } if self.fold.has_row() || self.is_filtered => self.duplicates += 1,
            Content::Row { mark, is_filtered, sealed_key } => {
                sealed_key.clone_into(&mut self.sealed_key);
                // The sink is to have no row that the filter holds back.
                self.fold.begin(key, (!is_filtered).then_some(digests), mark);
                self.is_filtered = is_filtered;
            }
            Content::Message(message) => {
                let target = &targets[slot as usize];
                self.fold.add(&message, digests, &target.bulk, &target.defaults);
                let was_read = self.fold.has_row() || self.is_filtered;
                self.is_new |= !was_read && message.kind != Kind::Gone && message.stamp.mark > target.first_mark;
                if matches!(message.kind, Kind::Whole | Kind::Patch) {
                    self.logged_at = message.logged_at;
                }
            }
        }
        Ok(())
    }

    /// Enters the current key in the report.
    fn conclude(&mut self, targets: &mut [Target]) -> Result<()> {
        let Some(slot) = self.slot.filter(|slot| !targets[*slot as usize].is_void) else { return Ok(()) };
        let Target { report, bulk, defaults, skips_versions, absent, unknown_because, columns, unread_rows, .. } =
            &mut targets[slot as usize];
        *unread_rows = unread_rows.saturating_sub(self.is_new.into());
        let state = match self.fold.finish(bulk, defaults) {
            KeyState::Different | KeyState::Missing if *skips_versions && self.fold.is_rewritten => KeyState::Same,
            state => state,
        };
        let fold = &self.fold;
        let counts = &mut report.counts;
        let (count, difference) = match state {
            _ if self.duplicates > 0 => {
                report.leave_unjudged(1 + self.duplicates, ALIKE_KEYS);
                return Ok(());
            }
            KeyState::Same if self.is_filtered => {
                counts.filtered += 1;
                return Ok(());
            }
            KeyState::Same => {
                counts.matching += u64::from(fold.has_row());
                return Ok(());
            }
            KeyState::Incomplete => {
                counts.matching += 1;
                counts.incomplete += 1;
                absent.extend(fold.absent());
                return Ok(());
            }
            _ if self.has_gaps && fold.is_only_recent() => {
                report.leave_unjudged(1, COMPACTED);
                return Ok(());
            }
            KeyState::Absent => {
                absent.extend(fold.absent());
                report.leave_unjudged(1, ABSENT_VALUES);
                return self.repair(slot, targets);
            }
            KeyState::Missing if let Some(unknown_because) = unknown_because => {
                report.leave_unjudged(1, unknown_because);
                return self.repair(slot, targets);
            }
            KeyState::Missing => (&mut counts.missing, Difference::Missing),
            KeyState::Different => (&mut counts.different, Difference::Different),
            KeyState::Extra => (&mut counts.extra, Difference::Extra),
        };
        *count += 1;
        let is_dead_letter = fold.ends_in_dead_letter();
        if *count <= MAX_SAMPLES {
            let differing = fold.differing().filter(|_| difference == Difference::Different);
            let differing = differing.map(|place| columns.name(place).to_owned()).collect();
            report.samples.push(Sample::new(difference, columns.key_names(), fold.key(), differing, is_dead_letter));
        }
        counts.dead_letters += u64::from(is_dead_letter);
        self.repair(slot, targets)
    }

    fn repair(&mut self, slot: u32, targets: &mut [Target]) -> Result<()> {
        let Some(repairs) = &mut self.repairs else { return Ok(()) };
        if self.fold.has_row() {
            return repairs.send(slot as usize, self.fold.key(), &self.sealed_key, targets);
        }
        let version = Version { digests: self.fold.sent(), logged_at: self.logged_at };
        repairs.delete(slot as usize, self.fold.key(), version, targets)
    }
}

/// Shows `visit` each record of `sorter` in order, with its digests. They are of this many `tables`.
pub(super) fn drain(
    sorter: Sorter,
    tables: usize,
    watch: &mut ProgressReporter<'_>,
    mut visit: impl FnMut(Record<'_>, &[Digest]) -> Result<()>,
) -> Result<()> {
    let total = sorter.count();
    let mut done = 0;
    let mut digests = Vec::new();
    sorter.drain(&mut |bytes| {
        let record = Record::read(bytes, &mut digests).filter(|record| (record.slot as usize) < tables);
        let record = record.ok_or_else(|| VerifyError::Failed("a file in --spill_dir has been damaged".to_owned()))?;
        if done % ProgressReporter::STRIDE == 0 {
            watch.note(VerifyStage::Comparison, done, total)?;
        }
        done += 1;
        visit(record, &digests)
    })
}
