//! The batch that is being filled, and the progress that its delivery will earn.

use std::mem;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rowtide_binlog::{Group, Position};
use rowtide_buffer::{Bookmark, Handle, Mark};
use rowtide_change::Batch;
use rowtide_change::typed::SchemaChange;
use rowtide_monitor::{Decoding, Metrics, Tally};
use rowtide_schema::Edit;
use rowtide_sinks::{InFlight, Parcel};
use rowtide_state::{Checkpoint, HistoryEntry, PreparedTransaction, Update, loads};
use tracing::debug;

use crate::error::{Cause, Result};
use crate::place::place;
use crate::progress::{Advance, MAX_UNSAVED_BYTES, Unsaved};
use crate::resume_point::ResumePoints;
use crate::stop::Stop;
use crate::versions::next_reading;

/// A batch is sent at the end of the transaction that takes it to this size, or as soon as the input is idle.
const BATCH_BYTES: usize = 128 << 10;
/// At this size it is sent even in the middle of a transaction.
const SPLIT_BYTES: usize = 384 << 10;
/// What one edit of the catalog, or one key of an XA transaction, is taken to weigh.
const ITEM_BYTES: usize = 2 << 10;

pub(crate) struct Outbox {
    pub(super) batch: Batch,
    pub(super) tally: Tally,
    /// How many messages of the transaction at hand were in earlier batches.
    sent_early: usize,
    /// How many messages of `batch` are those of whole transactions.
    whole: usize,
    /// Whether a part of the transaction at hand has been sent, or of the one that has just ended.
    is_split: bool,
    /// Only for a sink that stores positions of its own.
    resume_points: Option<ResumePoints>,
    /// What the batch earns, as of the end of the last whole transaction.
    advance: Advance,
    has_moved: bool,
    channel: Channel,
}

/// The way from an outbox to its sink.
pub(crate) struct Channel {
    pub(crate) in_flight: Arc<InFlight<Advance>>,
    /// The in-flight list bounds what is in it.
    pub(crate) parcels: mpsc::Sender<Parcel>,
    pub(crate) unsaved: Unsaved,
    pub(crate) fence: Option<Arc<dyn Fence>>,
}

/// Says whether this instance may still deliver. It is asked for each batch, after that is complete.
pub(crate) trait Fence: Send + Sync {
    fn is_open(&self) -> bool;
}

/// What a transaction leaves behind, besides its messages.
#[derive(Default)]
pub(super) struct Effects {
    /// Whether it is worth a checkpoint of its own: see [`Advance::is_urgent`].
    pub(super) is_urgent: bool,
    /// The time of its first rows.
    pub(super) began: Option<u32>,
    pub(super) heartbeat: Option<u64>,
    pub(super) prepared: Option<PreparedTransaction>,
    pub(super) resolved: Option<String>,
}

impl Outbox {
    pub(crate) fn new(
        start: Checkpoint,
        bookmark: Bookmark,
        channel: Channel,
        resume_points: Option<ResumePoints>,
    ) -> Self {
        Self {
            batch: Batch::default(),
            tally: Tally::default(),
            sent_early: 0,
            whole: 0,
            is_split: false,
            resume_points,
            advance: Advance::to(start, bookmark),
            has_moved: false,
            channel,
        }
    }

    /// The end of the last whole transaction.
    pub(super) fn position(&self) -> &Position {
        &self.advance.update.checkpoint.position
    }

    /// The reading of the versions' clock at that position. A replay of files has stored none, and starts it at 0.
    pub(super) fn version_reading(&mut self) -> u64 {
        self.advance.update.checkpoint.version_clock.get_or_insert_default().reading
    }

    /// Whether no transaction is left before `mark`. A file's last events may belong to none, and so never move the position.
    pub(super) fn has_reached(&self, mark: &Position) -> bool {
        let position = self.position();
        position.covers(mark) || mark.gtids.is_none() && self.buffer().past_asides(position).covers(mark)
    }

    /// The buffer that the events come from.
    pub(super) fn buffer(&self) -> &Handle {
        &self.advance.bookmark.buffer
    }

    /// Notes the place in the buffer that goes with the position. To be called before anything more is sent.
    #[inline]
    pub(super) fn reach(&mut self, mark: Mark) {
        self.advance.bookmark.mark = mark;
        self.has_moved = true;
    }

    /// Moves on to another file, so that the last one may be purged.
    pub(super) fn enter_file(&mut self, file: &Arc<str>, offset: u64) {
        let position = &mut self.advance.update.checkpoint.position;
        position.file = Arc::clone(file);
        position.offset = offset;
        self.has_moved = true;
        self.advance.is_urgent = true;
    }

    /// Whether the sink has the messages of `group` from an earlier run.
    #[inline]
    pub(super) fn is_delivered(&mut self, group: &Group<'_>, file: &Arc<str>) -> bool {
        let position = &self.advance.update.checkpoint.position;
        self.resume_points.as_mut().is_some_and(|points| points.is_delivered(position, group, file))
    }

    /// Whether the sink has transactions from an earlier run that the stream is yet to pass.
    #[inline]
    pub(super) fn is_behind_sink(&self) -> bool {
        self.resume_points.as_ref().is_some_and(|points| points.is_ahead_of(self.position()))
    }

    /// Notes that the messages from now on are those of `group`.
    #[inline]
    pub(super) fn begin_transaction(&mut self, group: &Group<'_>, file: &Arc<str>) {
        self.advance.provenance.begin(group, file, self.batch.len());
    }

    /// Moves past `group`, all of whose messages have been written.
    #[inline]
    pub(super) fn end_transaction(&mut self, group: &Group<'_>, effects: Effects) {
        let Effects { is_urgent, began, heartbeat, prepared, resolved } = effects;
        let advance = &mut self.advance;
        let checkpoint = &mut advance.update.checkpoint;
        checkpoint.position.pass(group.end_offset, group.gtid.as_ref());
        if let Some(clock) = &mut checkpoint.version_clock {
            clock.reading = next_reading(clock.reading, group.timestamp());
        }
        if let Some(heartbeat) = heartbeat {
            checkpoint.last_heartbeat_read = heartbeat;
            advance.heartbeat = Some(Box::new(checkpoint.clone()));
        }
        advance.is_urgent |= is_urgent;
        advance.provenance.end(self.batch.len());
        let messages = mem::take(&mut self.sent_early) + self.batch.len() - self.whole;
        let committed = group.timestamp();
        self.tally.count_transaction(messages as u64, began.unwrap_or(committed), committed);
        self.whole = self.batch.len();
        self.has_moved = true;
        if let Some(prepared) = prepared {
            self.weigh(ITEM_BYTES + prepared.bytes.len()).prepared.push(prepared);
        }
        if let Some(key) = resolved {
            self.weigh(ITEM_BYTES).resolved.push(key);
        }
    }

    /// Notes that `edits` are in force from the present position on.
    pub(super) fn record(&mut self, id: u64, edits: Vec<Edit>) {
        let position = self.position().clone();
        self.weigh(ITEM_BYTES * edits.len()).history.push(HistoryEntry { id, position, edits });
    }

    /// Notes the progress of bootstraps as of the messages that have been written.
    pub(super) fn note_bootstrap(&mut self, progress: Arc<loads::Progress>) {
        if let Some(points) = &mut self.resume_points {
            points.bootstrap = Some(Arc::clone(&progress));
        }
        self.weigh(0).bootstrap = Some(progress);
    }

    /// Notes how many changes the index of foreign keys has had, as of the last whole transaction.
    #[inline]
    pub(super) fn note_index(&mut self, count: u64) {
        self.has_moved |= mem::replace(&mut self.advance.index_count, count) != count;
    }

    /// Has a checkpoint stored soon, although the position may not have moved.
    pub(super) fn hasten_checkpoint(&mut self) {
        self.weigh(0);
    }

    /// Sends the messages of a bootstrap's step, which stand between two transactions and are none themselves.
    pub(super) fn end_step(&mut self) -> Result<()> {
        self.whole = self.batch.len();
        self.sent_early = 0;
        self.send()
    }

    /// The same for messages with which no progress is made.
    pub(super) fn send_in_place(&mut self) -> Result<()> {
        self.has_moved = true;
        self.end_step()
    }

    /// Adds news of tables for a consumer.
    ///
    /// Whole transactions are sent first, and the one at hand as soon as it ends. So all changes of a batch that can be
    /// committed reach the consumer in one call, and none that it has committed is repeated when a later call fails.
    pub(super) fn announce(&mut self, news: Vec<SchemaChange>) -> Result<()> {
        if news.is_empty() {
            return Ok(());
        }
        if self.whole > 0 {
            self.dispatch(None)?;
        }
        self.is_split = true;
        self.has_moved = true;
        news.into_iter().for_each(|change| self.batch.push_schema_change(change));
        Ok(())
    }

    /// Sends the messages of whole transactions, and drops those of one that cannot be finished.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.batch.truncate(self.whole);
        if self.is_split { Ok(()) } else { self.send() }
    }

    /// To be called in a transaction, between its messages.
    #[inline]
    pub(super) fn split_if_full(&mut self) -> Result<()> {
        // The newest message may be an open row, which has to stay.
        if self.batch.size() < SPLIT_BYTES || self.batch.len() < 2 {
            return Ok(());
        }
        self.is_split = true;
        self.dispatch(None)
    }

    /// To be called between transactions.
    #[inline]
    pub(super) fn send_if_full(&mut self) -> Result<()> {
        if self.is_split || self.batch.size() >= BATCH_BYTES { self.send() } else { Ok(()) }
    }

    /// Sends what there is, between transactions.
    pub(super) fn send(&mut self) -> Result<()> {
        self.is_split = false;
        if !self.has_moved {
            return Ok(());
        }
        self.dispatch(self.resume_points.as_ref().map(|points| points.encode(self.position())))
    }

    /// Waits for room in the in-flight list.
    fn dispatch(&mut self, resume_point: Option<Vec<u8>>) -> Result<()> {
        let mut batch = mem::replace(&mut self.batch, self.channel.in_flight.spare_batch());
        batch.hand_over_open_row(&mut self.batch);
        let mut next = Advance::to(self.advance.update.checkpoint.clone(), self.advance.bookmark.clone());
        next.index_count = self.advance.index_count;
        next.provenance = self.advance.provenance.continued();
        self.sent_early += batch.len() - self.whole;
        self.whole = 0;
        self.has_moved = false;
        let tally = mem::take(&mut self.tally).ending_at(place(self.position()));
        let parcel = self
            .channel
            .in_flight
            .admit(batch, mem::replace(&mut self.advance, next), resume_point, tally)
            .ok_or(Cause::Stopped)?;
        if self.channel.fence.as_ref().is_some_and(|fence| !fence.is_open()) {
            return Err(Cause::Stopped.into());
        }
        Ok(self.channel.parcels.send(parcel).map_err(|_| Cause::Stopped)?)
    }

    /// Waits while the state store is too far behind.
    pub(super) fn wait_for_store(&mut self, stop: &Stop, metrics: &Metrics) -> Result<()> {
        let is_behind = |outbox: &Self| outbox.channel.unsaved.load(Ordering::Relaxed) > MAX_UNSAVED_BYTES;
        if is_behind(self) {
            self.send()?;
            metrics.set_decoding(Decoding::WaitingForStore);
        }
        while is_behind(self) {
            debug!("waiting for the state store to take schema history and prepared transactions");
            if !stop.pause(Duration::from_millis(200)) {
                break;
            }
        }
        Ok(())
    }

    fn weigh(&mut self, bytes: usize) -> &mut Update {
        self.channel.unsaved.fetch_add(bytes, Ordering::Relaxed);
        self.advance.weight += bytes;
        self.has_moved = true;
        self.advance.is_urgent = true;
        &mut self.advance.update
    }
}
