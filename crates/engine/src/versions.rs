//! Each change's [`Version`].
//!
//! **What must hold.** A change that a consumer has not had comes with a greater version than any that it has had for the
//! same row. So whoever drops what is not greater drops only repeats and late copies. As far as that allows, a repeat
//! has the version of its first copy.
//!
//! **The clock.** A file and an offset mean nothing on another server, a GTID orders only the transactions of one source,
//! and the log's times have whole seconds and can go back. So a stream keeps a hybrid logical clock. Each group of the log
//! moves it on by one, or to the group's own second if that is later, where a second is 2^30 steps. Its reading is the
//! first part of the version, and has 62 bits. It is stored in the checkpoint, with the position that it belongs to.
//!
//! - *In one log*, a reading depends only on the stored one and on the groups since, delivered or not. So it grows from
//!   group to group whatever the server's clock does, and is the same after a crash, under any filter.
//! - *After a failover with GTIDs*, a running stream repeats nothing, and the clock goes on. One that starts from an
//!   earlier checkpoint meets the same groups with the same times, as long as the new server has kept their order.
//! - *Where the log is not known to go on as it did*, the clock [jumps](start) past all that can have been delivered:
//!   past the stored reading, and past the present by our clock and by the server's, which bounds the log's times. That
//!   is so in each new epoch of the state (a first start, a position that is set, a recovery by heartbeat, an accepted
//!   loss), and on a new server that may have another order. The jump is stored before anything is sent. Repeats then
//!   count as new, and a consumer goes through the same changes to the same end.
//! - *Where transactions are lost unnoticed*, as when a server is restored together with the state, those in their place
//!   are of a later second. This case and the present as a bound are all that rests on the machines' clocks.
//!
//! **The index** orders the changes of one reading. That of a logged or derived change is the number of its event in the
//! transaction, and then its own among the messages of that event. What becomes of other events, such as whether the rows
//! of a cascade were known, does not move it. A loaded or repaired row is as new as the last transaction and older than
//! the next. It has that reading, and an index above all logged ones which grows with the time: a second read at one
//! position may find what was never logged.

use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rowtide_change::Version;
use rowtide_state::{State, Update, VersionClock};

use crate::Config;
use crate::error::Result;
use crate::progress::Start;
use crate::source::Source;

/// More than a server can commit in a second, or the clock would run ahead of the time.
const STEPS_PER_SECOND: u64 = 1 << 30;
/// How far past the stored reading a jump goes, for a former server whose clock was ahead. A checkpoint is about a
/// second behind what has been delivered.
const JUMP_SECONDS: u64 = 10;
/// The first index of a loaded row.
const LOADED: u64 = 1 << 63;
/// The bits of an index that count the messages of one event.
const MESSAGE_BITS: u32 = 32;

/// Sets the clock that `start` begins with. A jump is added to what has to be stored first.
pub(crate) fn start(
    config: &Config,
    source: &Source,
    state: &Mutex<State>,
    start: &mut Start,
    update: &mut Option<Update>,
) -> Result<()> {
    start.checkpoint.version_clock = None;
    if !config.output.version {
        return Ok(());
    }
    let epoch = state.lock().epoch();
    let stored = state.lock().version_clock()?;
    let reading = match stored {
        Some(clock) if clock.epoch == epoch && source.keeps_order_after(&start.checkpoint.position)? => clock.reading,
        // What is read again beside the stream must not pass for newer than that stream's messages.
        _ if config.replay => 0,
        _ => {
            let on_server = Duration::from_secs(source.connect_for(&start.checkpoint.position)?.clock()?.into());
            jump(stored.map_or(0, |clock| clock.reading), since_1970().max(on_server))
        }
    };
    let clock = Some(VersionClock { epoch, reading });
    start.checkpoint.version_clock = clock;
    if clock != stored {
        update.get_or_insert_with(|| start.checkpoint.clone().into()).checkpoint.version_clock = clock;
    }
    Ok(())
}

fn jump(stored: u64, now: Duration) -> u64 {
    stored.saturating_add(JUMP_SECONDS * STEPS_PER_SECOND).max((now.as_secs() + 1) * STEPS_PER_SECOND)
}

/// The reading of a group with this `timestamp`, which comes after one that has `reading`.
#[inline]
pub(crate) fn next_reading(reading: u64, timestamp: u32) -> u64 {
    reading.saturating_add(1).max(u64::from(timestamp) * STEPS_PER_SECOND)
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Gives out the versions of one message after another.
#[derive(Debug, Default)]
pub(crate) struct Versions {
    /// That of the next message of the transaction at hand, if there is one.
    logged: Option<Version>,
    last_loaded: u64,
}

impl Versions {
    pub(crate) fn begin_transaction(&mut self, reading: u64) {
        self.logged = Some(Version { transaction: reading, index: 0 });
    }

    /// To be called for each of the transaction's rows events and statements, whatever becomes of it.
    pub(crate) fn begin_event(&mut self) {
        if let Some(next) = &mut self.logged {
            next.index = ((next.index >> MESSAGE_BITS) + 1) << MESSAGE_BITS;
        }
    }

    pub(crate) fn end_transaction(&mut self) {
        self.logged = None;
    }

    /// That of the next message. Outside a transaction it follows the one that has `reading`.
    pub(crate) fn next(&mut self, reading: u64) -> Version {
        self.logged.unwrap_or_else(|| {
            self.last_loaded = (self.last_loaded + 1).max(since_1970().as_nanos() as u64);
            Version { transaction: reading, index: LOADED | self.last_loaded }
        })
    }

    /// Moves on, once that message has been written. One that has failed may be tried again.
    pub(crate) fn pass_message(&mut self) {
        if let Some(next) = &mut self.logged {
            next.index += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_grow_whatever_the_times_of_the_log() {
        let mut versions = Versions::default();
        let mut reading = 0;
        let mut given = Vec::new();
        for timestamp in [100, 100, 99, 0, u32::MAX, 101] {
            reading = next_reading(reading, timestamp);
            versions.begin_transaction(reading);
            for messages in [2, 0, 1] {
                versions.begin_event();
                for _ in 0..messages {
                    given.push(versions.next(0));
                    versions.pass_message();
                }
            }
            versions.end_transaction();
            given.extend([versions.next(reading), versions.next(reading)]);
        }
        assert!(given.is_sorted_by(|a, b| a < b && a.digits() < b.digits()));
        assert!(given.iter().all(|version| version.digits() == version.to_string().as_bytes()));
        assert!(i64::try_from(reading).is_ok());
    }

    #[test]
    fn a_jump_passes_what_was_delivered_after_the_checkpoint() {
        let stored = next_reading(0, 1000);
        let delivered = |timestamp| next_reading(next_reading(stored, timestamp), timestamp);
        // The state store was down for an hour.
        assert!(jump(stored, Duration::from_secs(4600)) > delivered(4600));
        // The server's clock is far ahead of ours.
        assert!(jump(stored, Duration::from_secs(5)) > delivered(1002));
    }
}
