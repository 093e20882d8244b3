//! Reads a table that cannot be walked in one snapshot, and finds that snapshot's place in the stream.
//!
//! **What must hold.** Each change to the table is either in the rows or after them, never both. And the snapshot keeps
//! nobody waiting for the sake of a sink.
//!
//! **Why it does.** The decoder takes a snapshot only if the table has not changed between its two marks. MariaDB tells
//! a snapshot's exact place, which is then both marks. Elsewhere snapshots are taken until one is accepted, and the last
//! few under a read lock, which makes the end of the log that place. If none is accepted, the load fails.
//!
//! An engine without snapshots shows the table as it is when the query begins, so there the high mark comes after that.
//!
//! A snapshot is given up when the decoder stops taking its rows, and when DDL waits for it. The next attempt begins the
//! table again, and takes no snapshot before the decoder moves.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use rowtide_binlog::Position;
use rowtide_mysql::{Connection, Images, Selection, TableRows, TableShape};

use super::lock_watch::LockWatch;
use super::pace::{CHUNK_BYTES, Pace};
use super::session::{AttemptEnd, Session, StepSender};
use super::{Action, Part};

/// How many snapshots in a row may be refused before the table is locked for one, and before the load fails.
const FREE_TRIES: u32 = 50;
const ALL_TRIES: u32 = FREE_TRIES + 5;
/// How long a snapshot waits for the decoder. That doubles each time, so that a sink which is only slow gets its rows.
const FIRST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(640);
const NEVER_AT_REST: &str = "it has no key to be read along, and never stops changing, so no snapshot of it has an \
    exact place in the stream. Give it a primary key, pause its writers while the load starts, or grant rowtide's \
    account LOCK TABLES on its database";

/// What one request's attempts hand on to each other.
pub(super) struct SnapshotTries {
    /// The snapshots since the last that was accepted.
    tries: u32,
    timeout: Duration,
}

impl Default for SnapshotTries {
    fn default() -> Self {
        Self { tries: 0, timeout: FIRST_TIMEOUT }
    }
}

/// The marks that a snapshot lies between.
struct Marks {
    low: Position,
    high: Position,
}

impl Marks {
    fn exactly(place: Position) -> Self {
        Self { low: place.clone(), high: place }
    }
}

pub(super) struct Snapshot<'a> {
    pub(super) shape: &'a TableShape,
    pub(super) condition: Option<&'a str>,
    /// Whether changes may be both in the rows and after them.
    pub(super) allows_overlap: bool,
    /// Whether the table may be locked for a moment, if it never stops changing.
    pub(super) may_lock: bool,
    pub(super) pace: &'a mut Pace,
    pub(super) history: &'a mut SnapshotTries,
}

impl Snapshot<'_> {
    /// Every error ends the session, and the snapshot with it.
    pub(super) fn read(mut self, session: &mut Session<'_>) -> Result<Infallible, AttemptEnd> {
        if self.history.tries == if self.may_lock { ALL_TRIES } else { FREE_TRIES } {
            return Err(AttemptEnd::Failed(NEVER_AT_REST.to_owned()));
        }
        self.history.tries += 1;
        let Session { connection, sender } = session;
        let has_snapshots = connection.has_snapshots(self.shape)?;
        let is_locking = self.history.tries > FREE_TRIES;
        let mut side = (is_locking || !has_snapshots).then(|| sender.connect()).transpose()?;
        let low = sender.context.watermark(connection)?.0;
        let marks = match &mut side {
            None => Some(self.begin(low.clone(), connection, sender)?),
            Some(side) if has_snapshots => Some(self.begin_under_lock(connection, side, sender)?),
            Some(_) if is_locking => Some(Marks::exactly(self.lock(connection, sender)?)),
            Some(_) => None,
        };

        let selection = Selection { condition: self.condition, ..Selection::default() };
        let mut watch = LockWatch::new(self.shape, || sender.connect());
        let last = connection.patiently(|connection| {
            let rows = connection.select_rows(self.shape, &selection)?;
            let Marks { low, high } = match (marks, &mut side) {
                (Some(marks), _) => marks,
                (None, side) => {
                    Marks { low, high: sender.context.watermark(side.as_mut().ok_or(AttemptEnd::Ended)?)?.0 }
                }
            };
            sender.hand_over(low, high, Action::Snapshot { allows_overlap: self.allows_overlap })?;
            self.wait(sender, true, &mut watch)?;
            self.history.tries = 0;
            self.send_all_but_last(rows, sender, &mut watch)
        })?;
        connection.release()?;
        sender.send_held(Action::Rows(last, Part::Snapshot { is_last: true }))?;
        sender.drain().and(Err(AttemptEnd::Ended))
    }

    fn begin(&self, low: Position, connection: &mut Connection, sender: &StepSender<'_>) -> Result<Marks, AttemptEnd> {
        let Some(place) = connection.begin_snapshot(self.shape)? else {
            return Ok(Marks { low, high: sender.context.watermark(connection)?.0 });
        };
        if !sender.context.by_gtid {
            return Ok(Marks::exactly(place));
        }
        // That may read a whole binlog file, which a table at rest does not need.
        let exact = if self.history.tries > 1 { connection.with_gtids(place)? } else { None };
        match exact {
            Some(place) => Ok(Marks::exactly(place)),
            None => {
                Ok(Marks { low, high: connection.begin_watermark(true)?.logged().cloned().ok_or(AttemptEnd::Ended)? })
            }
        }
    }

    fn begin_under_lock(
        &self,
        connection: &mut Connection,
        side: &mut Connection,
        sender: &StepSender<'_>,
    ) -> Result<Marks, AttemptEnd> {
        let place = self.lock(side, sender)?;
        connection.begin_snapshot(self.shape)?;
        side.release()?;
        Ok(Marks::exactly(place))
    }

    /// Keeps the table's writers out, and returns a place that all their changes lie before.
    fn lock(&self, connection: &mut Connection, sender: &StepSender<'_>) -> Result<Position, AttemptEnd> {
        if !connection.lock_table(self.shape)? {
            return Err(AttemptEnd::Failed(NEVER_AT_REST.to_owned()));
        }
        Ok(connection.current_position(sender.context.by_gtid)?)
    }

    /// Returns the last rows, which can wait without the snapshot.
    fn send_all_but_last(
        &mut self,
        mut rows: TableRows<'_>,
        sender: &StepSender<'_>,
        watch: &mut LockWatch<'_, AttemptEnd>,
    ) -> Result<Images, AttemptEnd> {
        loop {
            self.pace.wait(&sender.context.stop)?;
            let mut images = sender.context.mailbox.spare_images();
            let is_last = rows.fill(&mut images, self.pace.max_rows(), CHUNK_BYTES)?;
            self.pace.spend(images.len());
            if is_last {
                return Ok(images);
            }
            stop_if_blocking(watch)?;
            self.wait(sender, false, watch)?;
            sender.send_held(Action::Rows(images, Part::Snapshot { is_last }))?;
        }
    }

    /// Like [`StepSender::wait`], for as long as the snapshot may be kept.
    fn wait(
        &mut self,
        sender: &StepSender<'_>,
        for_all: bool,
        watch: &mut LockWatch<'_, AttemptEnd>,
    ) -> Result<(), AttemptEnd> {
        let began = Instant::now();
        let timeout = self.history.timeout;
        sender.wait(for_all, || {
            if began.elapsed() < timeout {
                return stop_if_blocking(watch);
            }
            self.history.timeout = MAX_TIMEOUT.min(2 * timeout);
            Err(AttemptEnd::Retry(format!(
                "the stream has not taken its rows for {timeout:?}, so it gives up its snapshot"
            )))
        })
    }
}

fn stop_if_blocking(watch: &mut LockWatch<'_, AttemptEnd>) -> Result<(), AttemptEnd> {
    if watch.is_in_the_way()? {
        return Err(AttemptEnd::Retry("a statement waits for its table, so it gives up its snapshot".to_owned()));
    }
    Ok(())
}
