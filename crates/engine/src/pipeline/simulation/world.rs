//! The steps of a simulation, and the checks between them.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_buffer::{Buffer, Home, Options};
use rowtide_state::simulated::{CommitFault, SimulatedStore};

use super::Checked;
use super::binlog::{Binlog, Row, SERVER_ID};
use super::server::{SimulatedDump, SimulatedServer};
use super::sink::{Destination, Flaw, SimulatedSink};
use crate::Config;
use crate::checkpoint::{Checkpointer, Store};
use crate::decoder::Step as Decoded;
use crate::error::{Cause, Result};
use crate::monitor::MonitorState;
use crate::pipeline::delivery::{Delivery, DeliveryContext, OpenSink};
use crate::source::Reader;
use crate::start::Search;
use crate::stop::Stop;

/// The places between the effects of delivery at which something can fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CrashPoint {
    /// Wherever the steps before have left each part.
    BetweenSteps,
    /// The sink has a batch, and its reply is lost.
    BeforeAcknowledgement,
    /// Batches are acknowledged, and the sink cannot make them durable.
    BeforeSync,
    /// The sink has synced, and the checkpoint is not stored.
    BeforeCommit,
    /// The checkpoint is stored, and the stream does not learn so.
    AfterCommit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    /// The reader takes up to this many events.
    Read(usize),
    CutDump,
    Decode,
    /// The sink writes and acknowledges one of its batches.
    Write(usize),
    /// The checkpointer does what is due after this many seconds.
    Tick(u64),
    /// The sink or the store fails there, and the process recovers.
    Fail(CrashPoint),
    /// The process is killed there, and starts again.
    Crash(CrashPoint),
    /// The process is stopped, and starts again.
    Restart,
    /// The store's replica catches up, and the server purges all before the position.
    Purge,
    FailOverStore,
}

pub(super) struct World {
    chance: Rng,
    config: Config,
    binlog: Binlog,
    /// How many groups the server no longer has.
    purged: usize,
    store: SimulatedStore,
    destination: Arc<Mutex<Destination>>,
    /// The ids of the first `known` rows that the destination durably has.
    durable_ids: BTreeSet<u32>,
    known: usize,
    process: Option<Process>,
}

/// All that a crash loses.
struct Process {
    now: Instant,
    monitor_state: Arc<MonitorState>,
    epoch: u64,
    dump: Option<SimulatedDump>,
    reader: Reader,
    checkpointer: Checkpointer,
    attempt: Option<Attempt>,
    buffer: Buffer,
}

/// A delivery with its sink.
struct Attempt {
    delivery: Delivery,
    sink: Arc<SimulatedSink>,
    /// The index of the row that must come next, once one has come.
    next_row: Option<usize>,
}

fn described<T>(outcome: Result<T, impl Display>) -> Result<T, String> {
    outcome.map_err(|error| error.to_string())
}

/// The ring has room for the whole log, since nothing could free any while the reader waited.
fn open_buffer(start: &Position, monitor_state: &MonitorState) -> Result<(Buffer, Reader), String> {
    let home = Home::Temporary(std::env::temp_dir());
    let options = Options { memory_bytes: 16 << 20, disk_bytes: 0, home, patience: None };
    let (buffer, appender) = described(Buffer::open(options, start, Arc::clone(&monitor_state.metrics)))?;
    Ok((buffer, Reader::new(appender, Arc::clone(&monitor_state.metrics))))
}

impl World {
    pub(super) fn new(seed: u64, flaw: Option<Flaw>) -> Self {
        let mut chance = Rng::with_seed(seed);
        let by_gtid = chance.bool();
        let gtid_mode = by_gtid.to_string();
        let max_schemas = chance.usize(2..10).to_string();
        let options = [("user", "simulated"), ("gtid_mode", &gtid_mode), ("max_schemas", &max_schemas)];
        let mut destination = Destination::default();
        destination.is_exactly_once = chance.u8(..3) == 0;
        destination.flaw = flaw;
        Self {
            config: Config::from_pairs(options).unwrap().0,
            binlog: Binlog::new(&mut chance, by_gtid),
            chance,
            purged: 0,
            store: SimulatedStore::default(),
            destination: Arc::new(Mutex::new(destination)),
            durable_ids: BTreeSet::new(),
            known: 0,
            process: None,
        }
    }

    pub(super) fn choose(&mut self) -> Step {
        use CrashPoint::*;
        let chance = &mut self.chance;
        let point =
            chance.choice([BetweenSteps, BeforeAcknowledgement, BeforeSync, BeforeCommit, AfterCommit]).unwrap();
        match chance.u8(..100) {
            0..22 => Step::Read(chance.usize(1..20)),
            22..50 => Step::Decode,
            50..70 => Step::Write(chance.usize(..8)),
            70..82 => Step::Tick(chance.u64(1..12)),
            82..85 => Step::CutDump,
            85..91 => Step::Fail(point),
            91..94 => Step::Crash(point),
            94..95 => Step::Restart,
            95..98 => Step::Purge,
            _ => Step::FailOverStore,
        }
    }

    pub(super) fn take(&mut self, step: Step) -> Checked {
        match step {
            Step::Read(events) => self.read(events, 1)?,
            Step::CutDump => {
                self.process().dump = None;
                described(self.process().reader.end_dump())?;
            }
            Step::Decode => self.decode().map(drop)?,
            Step::Write(choice) => _ = self.attempt().sink.write(choice, true),
            Step::Tick(seconds) => described(self.tick(seconds))?,
            Step::Fail(point) => {
                if self.fail_at(point)? {
                    self.replace_sink()?;
                }
            }
            Step::Crash(point) => {
                self.fail_at(point)?;
                self.start()?;
            }
            Step::Restart => {
                self.stop()?;
                self.start()?;
            }
            Step::Purge => {
                self.store.replicate();
                self.purged = self.purged.max(self.binlog.groups_before(&self.stored()));
            }
            Step::FailOverStore => self.store.fail_over(),
        }
        self.check_stored()
    }

    /// Starts a process, in place of any that runs.
    pub(super) fn start(&mut self) -> Checked {
        self.process = None;
        let is_first = self.store.saved().is_none();
        let state = Arc::new(Mutex::new(described(self.store.open(self.config.store_options(SERVER_ID)))?));
        let stored = described(state.lock().stored())?;
        let search =
            Search { config: &self.config, server: &self.server(), state: &state, stored, inherited: &|_| Ok(None) };
        let (start, update) = described(search.run())?;
        if let Some(update) = update {
            described(state.lock().save(&update))?;
        }
        if is_first {
            self.store.replicate();
        }

        let monitor_state = Arc::new(MonitorState::default());
        let (buffer, reader) = open_buffer(&start.checkpoint.position, &monitor_state)?;
        let epoch = state.lock().epoch();
        let store =
            Store { state, evidence: Arc::default(), metrics: Arc::clone(&monitor_state.metrics), cascades: None };
        let checkpointer = Checkpointer::new(Some(store), start, buffer.start());
        let now = Instant::now();
        self.process =
            Some(Process { now, monitor_state, epoch, dump: None, reader, checkpointer, attempt: None, buffer });
        self.open_sink()
    }

    /// Lets all be delivered without a fault, and checks that it has been.
    pub(super) fn settle(&mut self) -> Checked {
        while self.read(usize::MAX, usize::MAX).and_then(|()| self.decode())? == Decoded::Worked {}
        self.stop()?;
        self.check_stored()?;
        let stored = self.stored();
        if self.binlog.groups_before(&stored) < self.binlog.groups.len() {
            return Err(format!("the stream has stopped at {stored}, before the log's end"));
        }
        let destination = self.destination.lock();
        if destination.is_exactly_once && destination.durable != self.binlog.rows {
            return Err(format!("the exactly-once sink has {:?}", destination.durable));
        }
        Ok(())
    }

    fn read(&mut self, events: usize, groups: usize) -> Checked {
        let Process { dump, reader, .. } = self.process.as_mut().unwrap();
        if dump.is_none() && self.binlog.groups_before(reader.position()) < self.purged {
            return Err(format!("the stream needs the log from {}, which is purged", reader.position()));
        }
        let dump = dump.get_or_insert_with(|| SimulatedDump::new(&self.binlog, reader.position()));
        dump.send(&self.binlog, groups);
        for _ in 0..events {
            if !described(reader.step(dump))? {
                break;
            }
        }
        Ok(())
    }

    fn decode(&mut self) -> Result<Decoded, String> {
        let Delivery { decoder, cursor, .. } = &mut self.attempt().delivery;
        match decoder.steps.step(cursor) {
            // Acknowledged events have left memory, and the sink has then failed to sync them.
            Err(error) if error.is_loss() => self.refetch().map(|()| Decoded::Worked),
            decoded => self.receive().and(described(decoded)),
        }
    }

    fn refetch(&mut self) -> Checked {
        let process = self.process();
        described(process.checkpointer.detach())?;
        (process.buffer, process.reader) =
            open_buffer(&process.checkpointer.start.checkpoint.position, &process.monitor_state)?;
        process.checkpointer.mark = process.buffer.start();
        process.dump = None;
        self.open_sink()
    }

    /// Hands the sink what the decoder has sent, and checks its order.
    fn receive(&mut self) -> Checked {
        let Attempt { delivery, sink, next_row } = self.process.as_mut().unwrap().attempt.as_mut().unwrap();
        for row in delivery.parcels.try_iter().flat_map(|parcel| sink.receive(parcel)) {
            let index = next_row.or_else(|| self.binlog.rows.iter().position(|logged| logged.id == row.id));
            let expected: Option<&Row> = index.and_then(|index| self.binlog.rows.get(index));
            if expected != Some(&row) {
                return Err(format!("{row:?} is delivered in place of {expected:?}"));
            }
            *next_row = index.map(|index| index + 1);
        }
        Ok(())
    }

    fn tick(&mut self, seconds: u64) -> Result<()> {
        let process = self.process();
        process.now += Duration::from_secs(seconds);
        process.checkpointer.tick(process.now)
    }

    /// Runs into `point`, and says whether that takes a new sink.
    fn fail_at(&mut self, point: CrashPoint) -> Result<bool, String> {
        match point {
            CrashPoint::BetweenSteps => return Ok(true),
            CrashPoint::BeforeAcknowledgement => return Ok(self.attempt().sink.write(0, false)),
            CrashPoint::BeforeSync => self.destination.lock().fails_to_sync = true,
            CrashPoint::BeforeCommit => self.store.set_fault(Some(CommitFault::BeforeCommit)),
            CrashPoint::AfterCommit => self.store.set_fault(Some(CommitFault::AfterCommit)),
        }
        // By then a checkpoint is due, whatever has been delivered.
        let outcome = self.tick(11);
        self.store.set_fault(None);
        match outcome {
            Err(error) if !error.is_transient() => Err(error.to_string()),
            Err(error) if matches!(error.cause(), Cause::Sink(_)) => Ok(true),
            _ => Ok(point == CrashPoint::BeforeSync),
        }
    }

    fn replace_sink(&mut self) -> Checked {
        let process = self.process();
        process.buffer.handle().dismiss_cursor();
        match process.checkpointer.detach() {
            Err(error) if !error.is_transient() => Err(error.to_string()),
            _ => self.open_sink(),
        }
    }

    fn open_sink(&mut self) -> Checked {
        self.destination.lock().fails_to_sync = false;
        let lookup = Arc::new(self.server());
        let process = self.process.as_mut().unwrap();
        process.attempt = None;
        let sink = SimulatedSink::open(&self.destination);
        let monitor_state = Arc::clone(&process.monitor_state);
        let context = DeliveryContext { config: &self.config, monitor_state, term: None, epoch: process.epoch };
        let opened = OpenSink { sink: sink.clone(), stop: Stop::default() };
        let delivery = Delivery::new(&context, lookup, &process.buffer, opened, None, &mut process.checkpointer);
        let mut delivery = described(delivery)?;
        described(delivery.decoder.steps.begin())?;
        process.attempt = Some(Attempt { delivery, sink, next_row: None });
        Ok(())
    }

    /// Ends the process as a stop does.
    fn stop(&mut self) -> Checked {
        described(self.attempt().delivery.decoder.steps.finish())?;
        self.receive()?;
        while self.attempt().sink.write(0, true) {}
        let given = self.attempt().next_row.unwrap_or(0);
        let checkpointer = &mut self.process().checkpointer;
        described(checkpointer.detach())?;
        described(checkpointer.finish(true))?;
        let stored = self.stored();
        if self.binlog.rows_before(&stored) < given {
            return Err(format!("a clean stop has stored {stored}, so that rows will be repeated"));
        }
        Ok(())
    }

    fn check_stored(&mut self) -> Checked {
        let stored = self.stored();
        let durable = &self.destination.lock().durable;
        self.durable_ids.extend(durable[self.known..].iter().map(|row| row.id));
        self.known = durable.len();
        let before = &self.binlog.rows[..self.binlog.rows_before(&stored)];
        match before.iter().find(|row| !self.durable_ids.contains(&row.id)) {
            Some(row) => Err(format!("{stored} is stored, but the sink may yet lose {row:?}")),
            None => Ok(()),
        }
    }

    fn stored(&self) -> Position {
        self.store.saved().unwrap().checkpoint.position
    }

    fn server(&self) -> SimulatedServer {
        SimulatedServer { start: self.binlog.start.clone() }
    }

    fn process(&mut self) -> &mut Process {
        self.process.as_mut().unwrap()
    }

    fn attempt(&mut self) -> &mut Attempt {
        self.process().attempt.as_mut().unwrap()
    }
}
