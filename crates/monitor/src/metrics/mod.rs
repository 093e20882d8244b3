//! What the stream's threads report, and what is worked out from it.
//!
//! Everything is behind one lock, which is taken a few times per socket read, chunk or batch, and never per row or per
//! transaction: those are counted in a [`Tally`] that travels with its batch. A snapshot only copies under the lock.

mod buffer;
mod cascades;
mod custom;
mod delivery;
mod lag;
mod meter;
mod names;
mod role;
mod stages;
mod tables;
mod tally;
mod vitals;
mod window;

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Condvar, Mutex, MutexGuard};

pub use buffer::{BufferFigures, BufferGauge, Switch};
pub use cascades::CascadeFigures;
pub use custom::{Counter, CustomMetrics, Gauge, Timer};
pub use lag::Place;
pub use role::Role;
pub use stages::{Decoding, Reading, Stall};
pub use tables::TableLabel;
pub use tally::{RowKind, Sent, Tally};
pub use vitals::{SchemaNote, TableRows, Vitals};

use crate::Snapshot;
use lag::Lag;
use meter::Meter;
use stages::Stages;
use tables::Tables;
use window::Window;

/// How figures are named and judged.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MetricsOptions {
    /// The start of Maxwell's names.
    pub prefix: String,
    /// The age beyond which an acknowledged transaction violates the objective.
    pub age_slo: Duration,
    /// How long a stage may make no progress before the stream is unhealthy.
    pub stall_timeout: Duration,
}

impl Default for MetricsOptions {
    fn default() -> Self {
        Self { prefix: "MaxwellMetrics".to_owned(), age_slo: Duration::MAX, stall_timeout: Duration::from_secs(15) }
    }
}

/// Something rare that is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Incident {
    /// The reader has made its connection again.
    Reconnect,
    /// A statement has left a table's definition unknown.
    UnknownTable,
    /// A definition did not fit its rows, and was replaced.
    ReplacedDefinition,
    /// A definition did fit its rows, and has turned out not to be the server's.
    DriftedDefinition,
    /// A change to many rows has gone to another topic than its table's.
    BulkChange,
}

/// How waiting for a heartbeat has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Heard {
    /// The decoder has come to it.
    Yes,
    /// The decoder cannot come to it, since a later stage holds it back.
    HeldBack,
    /// The deadline has passed.
    No,
}

/// The figures of one stream. They outlast restarts of its threads.
#[derive(Debug)]
pub struct Metrics {
    state: Mutex<State>,
    /// The reader or the decoder has moved.
    moved: Condvar,
    custom: CustomMetrics,
}

#[derive(Debug)]
struct State {
    options: MetricsOptions,
    role: Role,
    stages: Stages,
    lag: Lag,
    tables: Tables,
    counts: Counts,
    windows: Windows,
    succeeded: Meter,
    failed: Meter,
    rows: Meter,
    /// Transactions that have been acknowledged, and chunks that have been queued.
    published: Meter,
    queued: Meter,
    in_flight: delivery::InFlight,
    buffering: buffer::Buffering,
    cascading: cascades::Cascading,
    /// Newest first.
    schema_notes: VecDeque<SchemaNote>,
    /// The last of this client's that the decoder has come to.
    heartbeat: Option<u64>,
}

impl State {
    /// The threads of a term that is over may take a while to end, and say nothing about a standby.
    fn stall(&self, now: Instant) -> Option<Stall> {
        self.stages.stall(self.options.stall_timeout, now).filter(|_| self.role != Role::Standby)
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Counts {
    delivered_rows: u64,
    slo_violations: u64,
    dumps: u64,
    source_reconnects: u64,
    sink_reconnects: u64,
    missed_changes: u64,
    bulk_changes: u64,
    unknown_tables: u64,
    replaced_definitions: u64,
    drifted_definitions: u64,
}

/// Times are in microseconds, but for `execution_time`, which is in milliseconds.
#[derive(Debug, Clone, Default)]
struct Windows {
    row_count: Window,
    execution_time: Window,
    publish_time: Window,
    publish_age: Window,
    queue_time: Window,
}

impl Default for Metrics {
    fn default() -> Self {
        let now = Instant::now();
        let state = State {
            options: MetricsOptions::default(),
            role: Role::default(),
            stages: Stages::new(now),
            lag: Lag::new(now),
            tables: Tables::default(),
            counts: Counts::default(),
            windows: Windows::default(),
            succeeded: Meter::new(now),
            failed: Meter::new(now),
            rows: Meter::new(now),
            published: Meter::new(now),
            queued: Meter::new(now),
            in_flight: delivery::InFlight::default(),
            buffering: buffer::Buffering::default(),
            cascading: cascades::Cascading::default(),
            schema_notes: VecDeque::new(),
            heartbeat: None,
        };
        Self { state: Mutex::new(state), moved: Condvar::new(), custom: CustomMetrics::default() }
    }
}

impl Metrics {
    /// Sets the options, from now on.
    pub fn configure(&self, options: MetricsOptions) {
        self.state.lock().options = options;
    }

    /// All figures as they are now.
    pub fn snapshot(&self) -> Snapshot {
        let (state, now) = self.lock();
        let mut snapshot = names::snapshot(state, now);
        snapshot.families.extend(self.custom.families());
        snapshot
    }

    /// The metrics that a consumer adds.
    pub fn custom(&self) -> &CustomMetrics {
        &self.custom
    }

    /// Fails while a stage has made no progress for the stall timeout.
    pub fn health(&self) -> Result<(), Stall> {
        let (state, now) = self.lock();
        state.stall(now).map_or(Ok(()), Err)
    }

    /// Notes what the reader does from now on. Anything but [`Reading::Reconnecting`] is also a sign of life.
    pub fn set_reading(&self, reading: Reading) {
        let (mut state, now) = self.lock();
        state.stages.set_reading(reading, now);
        self.moved.notify_all();
    }

    /// Notes that the reader has opened a dump, which may be of another server than the last.
    pub fn opened_dump(&self) {
        self.state.lock().counts.dumps += 1;
    }

    /// How many dumps the reader has opened.
    pub fn dumps(&self) -> u64 {
        self.state.lock().counts.dumps
    }

    /// Notes that the reader has queued a chunk, since it said [`Reading::HeldBack`].
    pub fn queued(&self) {
        let (mut state, now) = self.lock();
        let waited = now - state.stages.reading().1;
        state.windows.queue_time.record([(microseconds(waited), 1)], now);
        state.queued.mark(1, now);
        state.stages.set_reading(Reading::Receiving, now);
    }

    /// Notes where the reader's last whole transaction ends, and where the events after it do that belong to none.
    pub fn read_to(&self, transactions: Place, events: Place) {
        self.state.lock().lag.note_read(transactions, events);
        self.moved.notify_all();
    }

    /// Notes the ends that the server's files had at an instant, oldest first.
    pub fn saw_log(&self, at: Instant, ends: Vec<Place>) {
        let (mut state, now) = self.lock();
        state.lag.note_look(at, ends);
        // Keeps the shares recent while nothing else happens.
        state.stages.charge(now);
    }

    /// Notes what the decoder does from now on.
    pub fn set_decoding(&self, decoding: Decoding) {
        let (mut state, now) = self.lock();
        state.stages.set_decoding(decoding, now);
        self.moved.notify_all();
    }

    /// Notes that a later position is due in the state store, which makes the stored one age.
    pub fn storing_position(&self) {
        let (mut state, now) = self.lock();
        state.stages.unstored.get_or_insert(now);
    }

    /// Notes that the state store has it.
    pub fn stored_position(&self) {
        self.state.lock().stages.unstored = None;
    }

    /// The label to count a table's rows under.
    pub fn label(&self, database: &str, table: &str) -> TableLabel {
        self.state.lock().tables.label(database, table)
    }

    /// Counts one `incident`.
    pub fn count(&self, incident: Incident) {
        let counts = &mut self.state.lock().counts;
        *match incident {
            Incident::Reconnect => &mut counts.source_reconnects,
            Incident::UnknownTable => &mut counts.unknown_tables,
            Incident::ReplacedDefinition => &mut counts.replaced_definitions,
            Incident::BulkChange => &mut counts.bulk_changes,
            Incident::DriftedDefinition => &mut counts.drifted_definitions,
        } += 1;
    }

    /// Notes that the decoder has come to a heartbeat of this client's.
    pub fn read_heartbeat(&self, heartbeat: u64) {
        let (mut state, now) = self.lock();
        state.heartbeat = Some(heartbeat);
        state.rows.mark(1, now);
        self.moved.notify_all();
    }

    /// Whether any heartbeat of this client's has come back through the binlog.
    pub fn has_read_heartbeats(&self) -> bool {
        self.state.lock().heartbeat.is_some()
    }

    /// Waits for the decoder to come to `heartbeat`. They ascend, so a later one shows that it has.
    pub fn wait_for_heartbeat(&self, heartbeat: u64, deadline: Instant) -> Heard {
        let heard = |state: &State| match state.heartbeat {
            Some(last) if last >= heartbeat => Heard::Yes,
            _ if state.stages.is_decoder_held_back() => Heard::HeldBack,
            _ => Heard::No,
        };
        let mut state = self.state.lock();
        self.moved.wait_while_until(&mut state, |state| heard(state) == Heard::No, deadline);
        heard(&state)
    }

    /// Waits until the reader is connected and has all events before `place`, and says whether it has.
    pub fn wait_for_reader(&self, place: Place, deadline: Instant) -> bool {
        let has_read = |state: &State| state.lag.has_read(place) && state.stages.reading().0 != Reading::Reconnecting;
        let mut state = self.state.lock();
        self.moved.wait_while_until(&mut state, |state| !has_read(state), deadline);
        has_read(&state)
    }

    /// The clock is read under the lock, so that the state never sees time go back.
    fn lock(&self) -> (MutexGuard<'_, State>, Instant) {
        (self.state.lock(), Instant::now())
    }
}

fn microseconds(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
