//! `rowtide replay`: a stream whose reader walks along files.
//!
//! ```text
//! files ─► reader ─► buffer ─► decoder ─► in-flight list ─► sink
//! ```
//!
//! All behind the reader is what a stream from a server uses, so the messages are the same. What must hold: a replay is
//! [complete](Replayed::Complete) only if the sink has acknowledged and synced every transaction up to its end; and it
//! changes nothing of a stream's. It stores no checkpoint, and has a buffer and a stream id of its own, so that it
//! neither fences an exactly-once sink nor moves the position that one holds.

mod archive;
mod bound;
mod definitions;
mod error;
mod options;
mod start;

use std::ops::ControlFlow::Continue;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rowtide_binlog::{Inflater, Position};
use rowtide_buffer::{Appender, Buffer, Home, Options};
use rowtide_sinks::{Carryover, Notes, SinkError};
use tracing::{info, warn};
use uuid::Uuid;

pub(crate) use archive::Meter;
pub use bound::Bound;
pub use definitions::read_schema_file;
pub(crate) use error::ReplayError;
pub use options::{COMMAND, Replay};

use crate::checkpoint::Checkpointer;
use crate::decoder::prepared_id;
use crate::error::{Cause, Error, Result};
use crate::lookup::{Lookup, Seen};
use crate::monitor::{Control, MonitorState};
use crate::notes::StateNoteStore;
use crate::pipeline::{DeliveryContext, Input, SinkOpener, Supervisor};
use crate::progress::Start;
use crate::stop::Stop;
use crate::threads::Worker;
use archive::{Archive, End};

/// How a replay has ended, if not with an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replayed {
    /// The sink has every transaction.
    Complete,
    /// Its [`Control`] has stopped it. The log says where to go on.
    Stopped,
    /// Whatever read standard output has gone.
    OutputClosed,
}

/// How far a replay has read. It goes back when the replay has found its start, or looks something up.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The server's name for the binlog file at hand.
    pub file: String,
    /// How much of the files has been read, in bytes on disk.
    pub bytes: u64,
    /// Their size.
    pub total_bytes: u64,
}

impl Replay {
    /// Delivers the files, until their end, a failure, or a stop by `control`.
    pub fn run(&self, control: &Control) -> Result<Replayed, Error> {
        control.monitor_state.configure(&self.config);
        match self.open_and_deliver(&control.stop.child(), &control.monitor_state) {
            Ok(()) => Ok(Replayed::Complete),
            Err(error) if error.is_stop_request() => Ok(Replayed::Stopped),
            Err(error) if matches!(error.cause(), Cause::Sink(SinkError::Closed)) => Ok(Replayed::OutputClosed),
            Err(error) => Err(error::reworded(error)),
        }
    }

    /// How far [`run`](Self::run) has come, for another thread to show.
    pub fn progress(&self) -> Progress {
        self.meter.read()
    }

    fn open_and_deliver(&self, stop: &Stop, monitor_state: &Arc<MonitorState>) -> Result<()> {
        let reading = stop.child();
        let mut archive = Archive::open(&self.inputs, self.start.as_ref(), Arc::clone(&self.meter), reading.clone())?;
        let (start, state) = start::find(self, &mut archive)?;
        let state = state.map(|state| Arc::new(Mutex::new(state)));
        let history = || state.as_ref().map_or(Ok(Vec::new()), |state| Ok(state.lock().history()?));
        crate::column_check::at_start(&self.config, &start, &archive, history)?;
        let archive = Arc::new(archive);
        let from = start.checkpoint.position.clone();

        let sizes = &self.config.buffer;
        let home = Home::Temporary(sizes.directory.clone());
        let options = Options { memory_bytes: sizes.memory_bytes, disk_bytes: sizes.disk_bytes, home, patience: None };
        let (buffer, appender) = Buffer::open(options, &from, Arc::clone(&monitor_state.metrics))?;
        let checkpointer = Arc::new(Mutex::new(Checkpointer::new(None, start, buffer.start())));
        let reader = Reader { archive: Arc::clone(&archive), stop: self.stop.clone(), read: Arc::default() };
        let read = Arc::clone(&reader.read);
        info!("replaying from {from}");
        let worker = Worker::spawn("reader", move || reader.run(appender), || ())?;

        let config = &self.config;
        let metrics = Arc::clone(&monitor_state.metrics);
        let supervisor = Supervisor {
            context: DeliveryContext { config, monitor_state: Arc::clone(monitor_state), term: None, epoch: 0 },
            sinks: SinkOpener {
                producer: &*config.producer,
                stream_id: Uuid::new_v4(),
                carryover: Carryover::default(),
                notes: state.as_ref().map_or(Notes::None, |state| Notes::Replayed(StateNoteStore::of(state))),
                stop: stop.clone(),
                metrics,
            },
            checkpointer: Arc::clone(&checkpointer),
            stop: stop.clone(),
        };
        let mut input = FileInput { archive, buffer };
        let delivered = supervisor.run(&mut input, None);
        let is_drained = delivered.is_ok() && !stop.is_requested();
        let outcome = delivered.and(worker.reader_outcome(is_drained).unwrap_or(Ok(())));
        reading.request();
        let reached = &checkpointer.lock().start;
        let position = reached.checkpoint.position.without_gtids();
        match read.get().filter(|read| outcome.is_ok() && read.last_transaction == position) {
            Some(read) => report(reached, &read.end),
            None if outcome.as_ref().is_err_and(|error| matches!(error.cause(), Cause::Sink(SinkError::Closed))) => {}
            None => {
                warn!("the replay is not complete; to go on from what the sink has, use --start={position}");
                return outcome.and(Err(Cause::Stopped.into()));
            }
        }
        outcome
    }
}

struct FileInput {
    archive: Arc<Archive>,
    buffer: Buffer,
}

impl Input for FileInput {
    fn buffer(&self) -> Result<&Buffer> {
        Ok(&self.buffer)
    }

    fn lookup(&self, _stop: &Stop) -> Arc<dyn Lookup> {
        self.archive.clone()
    }
}

/// The reader's thread: from the files into the buffer.
struct Reader {
    archive: Arc<Archive>,
    stop: Option<Bound>,
    /// Set if it has read all that was asked for.
    read: Arc<OnceLock<Read>>,
}

struct Read {
    /// Where the decoder ends, which knows nothing of what follows the last transaction.
    last_transaction: Position,
    end: Position,
}

impl Reader {
    /// After a failure, the whole transactions before it are still delivered.
    fn run(self, mut appender: Appender) -> Result<()> {
        let from = appender.position().clone();
        let append = |Seen { raw, event, role, log }: Seen<'_>| Ok(Continue(appender.append(raw, &event, role, log)?));
        let walked = self.archive.walk(&from, self.stop.as_ref(), append);
        appender.drop_open_group();
        appender.flush()?;
        let End { position, is_reached } = walked?;
        if let Some(bound) = self.stop.filter(|_| !is_reached) {
            let extent = format!("end at {}", position.without_gtids());
            // A time need not have a transaction behind it.
            if !matches!(bound, Bound::Time(_)) {
                return Err(ReplayError::Outside { option: "stop", bound, extent }.into());
            }
            warn!("the files {extent}, and have no transaction from --stop on; later ones may be missing");
        }
        self.read.get_or_init(|| Read { last_transaction: appender.position().without_gtids(), end: position });
        Ok(())
    }
}

fn report(reached: &Start, end: &Position) {
    let end = end.without_gtids();
    let mut inflater = Inflater::default();
    for id in reached.prepared.iter().filter_map(|transaction| prepared_id(transaction, &mut inflater)) {
        warn!(
            "the XA transaction {id} is still prepared at the end, so its rows have not been delivered. If the server has \
             purged them, replay on through the file that commits it"
        );
    }
    info!("the replay is complete; a stream goes on from its end with --init_position={end}");
}
