//! The sink's side: one pass, which makes a record of each message about the tables' rows.

use std::ops::ControlFlow::{Break, Continue};

use rowtide_change::MessageReader;
use rowtide_schema::TableName;
use rowtide_sinks::{Kept, Lane};
use tracing::warn;

use super::changes::ChangeReader;
use super::marks::{self, Marks};
use super::record::Stamp;
use super::sink::Sink;
use super::{ProgressReporter, Result, VerifyError, VerifyStage};

/// Reads all that the sink has by now, and says whether it may have been compacted.
pub(super) fn read(
    sink: &mut Sink,
    format: Box<dyn MessageReader>,
    marks: &Marks,
    mut changes: ChangeReader<'_>,
    watch: &mut ProgressReporter<'_>,
) -> Result<bool> {
    let lanes = sink.lanes()?;
    changes.note_lanes(&lanes);
    let mut pass = Pass {
        format,
        tables: lanes.iter().map(|lane| sink.table_of(lane)).collect(),
        lane: None,
        changes,
        stage: sink.stage,
        ends: marks.of(&lanes)?,
        latest: lanes.iter().map(|lane| (0, lane.offsets.start)).collect(),
        serial: 0,
        changes_read: 0,
        done: 0,
        total: lanes.iter().map(|lane| lane.offsets.end.saturating_sub(lane.offsets.start)).sum(),
        unreadable: 0,
    };
    pass.read(sink, &lanes, watch)?;
    let has_gaps = sink.stage == VerifyStage::Broker && pass.serial < pass.total;
    if has_gaps {
        // Compaction may have removed a row's message meanwhile, in favour of one beyond the end.
        let grown = sink.lanes()?;
        pass.read(sink, &Vec::from_iter(lanes.iter().map(|lane| rest_of(lane, &grown))), watch)?;
    }
    if pass.unreadable > 0 {
        warn!("{} messages in the sink are damaged or in another format, and were passed over", pass.unreadable);
    }
    pass.changes.finish();
    Ok(has_gaps)
}

/// What `lane` has got since, if it is among those that have `grown`.
fn rest_of(lane: &Lane, grown: &[Lane]) -> Lane {
    let is_same = |it: &&Lane| (&it.topic, &it.broker, it.number) == (&lane.topic, &lane.broker, lane.number);
    let end = grown.iter().find(is_same).map_or(0, |it| it.offsets.end);
    Lane { offsets: lane.offsets.end..end.max(lane.offsets.end), ..lane.clone() }
}

struct Pass<'a, 'm> {
    format: Box<dyn MessageReader>,
    /// The one table of each lane, if it has just one.
    tables: Vec<Option<TableName>>,
    /// That of the last message.
    lane: Option<usize>,
    changes: ChangeReader<'a>,
    stage: VerifyStage<'static>,
    /// Where each lane ended at the marks.
    ends: Vec<&'m [(u32, u64)]>,
    /// The latest time and offset of each lane.
    latest: Vec<(u64, u64)>,
    /// How many messages have been read.
    serial: u64,
    /// How many changes they have told of. One message may change a row twice.
    changes_read: u64,
    /// How many offsets have been passed, and of how many.
    done: u64,
    total: u64,
    unreadable: u64,
}

impl Pass<'_, '_> {
    fn read(&mut self, sink: &mut Sink, lanes: &[Lane], watch: &mut ProgressReporter<'_>) -> Result<()> {
        let mut outcome = Ok(());
        sink.read(lanes, &mut |kept| {
            outcome = self.take(kept);
            if self.serial % ProgressReporter::STRIDE == 1 && outcome.is_ok() {
                outcome = watch.note(self.stage, self.done.min(self.total), self.total);
            }
            if outcome.is_ok() { Continue(()) } else { Break(()) }
        })?;
        outcome
    }

    #[inline]
    fn take(&mut self, Kept { lane, offset, time_ms, key, body, .. }: Kept<'_>) -> Result<()> {
        let (latest_time, latest_offset) = self.latest[lane];
        let time_ms = latest_time.max(time_ms);
        self.latest[lane] = (time_ms, offset);
        self.done += offset.saturating_sub(latest_offset);
        self.serial += 1;
        let mark = marks::first_after(self.ends[lane], offset);
        let mut outcome = Ok(());
        if self.lane.replace(lane) != Some(lane) {
            self.format.enter_topic(self.tables[lane].as_ref());
        }
        let read = self.format.read(key, body, &mut |change| {
            self.changes_read += 1;
            let stamp = Stamp { time_ms, serial: self.changes_read, lane: lane as u32, mark };
            if outcome.is_ok() {
                outcome = self.changes.take(change, stamp);
            }
        });
        if let Some(failure) = read.err().and_then(|_| self.format.failure()) {
            return Err(VerifyError::Failed(failure.to_owned()));
        }
        self.unreadable += u64::from(read.is_err());
        outcome
    }
}
