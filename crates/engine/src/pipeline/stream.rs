//! One opening of the state, on one server: how it starts, and how it ends.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_buffer::Buffer;
use rowtide_sinks::{Carryover, Notes, Sink};
use rowtide_state::State;
use tracing::{info, warn};

use super::delivered::{SinkPositionCheck, confirm_delivered};
use super::delivery::{DeliveryContext, OpenSink};
use super::fetcher::{Fetcher, FetcherFactory};
use super::supervisor::{Input, SinkOpener, Supervisor};
use super::term::Term;
use crate::bootstrap::{self, Mailboxes};
use crate::cascade::Resources;
use crate::checkpoint::{Checkpointer, Store};
use crate::error::{Cause, Error, ErrorKind, Result};
use crate::lookup::Lookup;
use crate::monitor::MonitorState;
use crate::notes::StateNoteStore;
use crate::place::place;
use crate::retry::{Retries, retry};
use crate::source::Source;
use crate::stop::Stop;
use crate::threads::{first_failure, first_lasting_failure, keeping_lock};
use crate::{Config, Predecessor, column_check, skips, start, versions};

pub(super) struct Stream<'a> {
    input: ServerInput<'a>,
    supervisor: Supervisor<'a>,
    /// The sink that a first start has waited for.
    first_sink: Option<OpenSink>,
}

/// How a stream has ended.
pub(super) struct Ended {
    pub(super) outcome: Result<()>,
    /// How far delivery has got, unless a state store that hangs keeps that from being known.
    pub(super) delivered: Option<Position>,
}

impl<'a> Stream<'a> {
    /// Finds the start, and begins to read there. `delivered` is where the stream before this one has ended.
    pub(super) fn open(
        config: &'a Config,
        mut source: Source,
        predecessor: &dyn Predecessor,
        stop: Stop,
        monitor_state: &Arc<MonitorState>,
        term: Option<&Arc<Term>>,
        delivered: Option<&Position>,
    ) -> Result<Self> {
        // The state's lock comes before the sink, whose file may be that of a running instance.
        let mut state = State::open_under(config.store_options(source.info.server_id), term.map(|term| term.tenure))?;
        let stream_id = state.stream_id();
        let stored = state.stored()?;
        let is_first_start = stored.checkpoint.is_none() && stored.elsewhere.is_empty();
        let state = Arc::new(Mutex::new(state));
        source.use_segments(&config.buffer.directory, stream_id);
        if config.init_position.is_none() {
            confirm_delivered(delivered, &source, &state)?;
        }
        let replica_id = keeping_lock(&state, || source.claim_replica_id(config))?;

        let metrics = &monitor_state.metrics;
        let sinks = SinkOpener {
            producer: &*config.producer,
            stream_id,
            carryover: Carryover::default(),
            notes: Notes::Own(StateNoteStore::of(&state)),
            stop: stop.clone(),
            metrics: Arc::clone(metrics),
        };
        // A sink that is set up wrongly must not leave a position behind.
        let open_sink = || retry(&stop, || sinks.open().inspect_err(|_| metrics.sink_interrupted()));
        let first_sink = if is_first_start { Some(keeping_lock(&state, open_sink)?) } else { None };

        let (mut start, mut update) = start::find(config, &source, predecessor, &state)?;
        config.check_routing(&start.catalog).map_err(|problem| Error::new(ErrorKind::Invalid, problem))?;
        keeping_lock(&state, || versions::start(config, &source, &state, &mut start, &mut update))?;
        let position = &start.checkpoint.position;
        keeping_lock(&state, || source.check_logged_tables(config, &start.catalog))?;
        keeping_lock(&state, || column_check::at_start(config, &start, &source, || Ok(state.lock().history()?)))?;
        if is_first_start {
            keeping_lock(&state, || bootstrap::request_at_first_start(config, &start.catalog))?;
        }
        let epoch = state.lock().epoch();
        let fetchers = FetcherFactory::new(config, &source, epoch, replica_id, &stop, Arc::clone(metrics));
        let commit = || {
            let mut state = state.lock();
            state.note_server_uuid(source.info.uuid.clone().filter(|_| !config.gtid_mode));
            if let Some(update) = &update {
                state.save(update)?;
            }
            // This also shows, before anything is sent, that the state can still be written.
            state.heartbeat()?;
            Ok(())
        };
        let fetcher = keeping_lock(&state, || fetchers.open(position, commit))?;
        metrics.started(place(position));
        *monitor_state.state.lock() = Arc::downgrade(&state);
        monitor_state.join_fleet(position);

        let mark = fetcher.buffer.start();
        let evidence = Arc::clone(&source.evidence);
        let cascades = Some(Resources::new(config, &source.info, (stream_id, epoch), StateNoteStore::of(&state)));
        let input = ServerInput {
            config,
            source,
            state: Arc::downgrade(&state),
            fetchers,
            fetcher: Some(fetcher),
            sink_position: SinkPositionCheck::new(epoch),
            stop: stop.clone(),
        };
        let store = Store { state, evidence, metrics: Arc::clone(metrics), cascades };
        let supervisor = Supervisor {
            context: DeliveryContext { config, monitor_state: Arc::clone(monitor_state), term: term.cloned(), epoch },
            sinks,
            checkpointer: Arc::new(Mutex::new(Checkpointer::new(Some(store), start, mark))),
            stop,
        };
        Ok(Self { input, supervisor, first_sink })
    }

    /// Delivers until a stop or a failure, and then stores the position.
    pub(super) fn run(mut self) -> Ended {
        let delivery = self.supervisor.run(&mut self.input, self.first_sink.take());
        let is_drained = delivery.is_ok() && !self.supervisor.stop.is_requested();
        let reading = self.input.reader_outcome(is_drained);
        if delivery.as_ref().is_err_and(|error| matches!(error.cause(), Cause::StoreSilent)) {
            // The thread that hangs on the store still holds the checkpointer.
            return Ended { outcome: first_failure([delivery, reading]), delivered: None };
        }

        let may_store = self.supervisor.context.term.as_ref().is_none_or(|term| term.lasts());
        let storing = if may_store { self.store_position(&delivery, &reading) } else { Ok(()) };
        let outcomes = [delivery, reading, storing];
        // After a stop nothing is tried again, so a failure that would pass must not hide one that would not.
        let is_stopping = self.supervisor.stop.is_requested();
        let outcome = if is_stopping { first_lasting_failure(outcomes) } else { first_failure(outcomes) };
        Ended { outcome, delivered: Some(self.supervisor.checkpointer.lock().start.checkpoint.position.clone()) }
    }

    /// Stores the last checkpoint, and the transaction that delivery has failed at, if there is one.
    fn store_position(&self, delivery: &Result<()>, reading: &Result<()>) -> Result<()> {
        let Supervisor { context, checkpointer, sinks, stop, .. } = &self.supervisor;
        let has_failed_over = reading.as_ref().is_err_and(Error::is_failover);
        if let Err(error) = checkpointer.lock().finish(has_failed_over) {
            // At a stop, a failure that would pass must not be taken for a clean end.
            return Err(if stop.is_requested() { Cause::Unstored(error).into() } else { error });
        }
        if let (Err(error), Some(note_store)) = (delivery, sinks.notes.store()) {
            skips::note_blocker(error, context.epoch, &**note_store);
        }
        Ok(())
    }
}

/// A server's binlog, as the input of deliveries.
struct ServerInput<'a> {
    config: &'a Config,
    source: Source,
    state: Weak<Mutex<State>>,
    fetchers: FetcherFactory,
    /// `None` only once it could not be replaced.
    fetcher: Option<Fetcher>,
    sink_position: SinkPositionCheck,
    stop: Stop,
}

impl ServerInput<'_> {
    /// Why the reader has ended, if it has. `is_drained` says that all that it has read has been delivered.
    fn reader_outcome(&self, is_drained: bool) -> Result<()> {
        match self.fetcher.as_ref().and_then(|fetcher| fetcher.outcome(is_drained)) {
            // The next stream would start after what the reader has, and so pass over what has not been delivered.
            Some(Err(error)) if !is_drained && matches!(error.cause(), Cause::Diverged(_)) => Ok(()),
            Some(outcome) => outcome,
            None => Ok(()),
        }
    }
}

impl Input for ServerInput<'_> {
    fn buffer(&self) -> Result<&Buffer> {
        Ok(&self.fetcher.as_ref().ok_or(Cause::Stopped)?.buffer)
    }

    fn lookup(&self, stop: &Stop) -> Arc<dyn Lookup> {
        Arc::new(self.source.under(stop))
    }

    fn common_position(&mut self, sink: &dyn Sink, start: &Position) -> Result<Option<Position>> {
        self.sink_position.common_position(sink, start, &self.source, &self.stop)
    }

    fn accompany(&self, start: &Position, mailboxes: &Mailboxes, stop: &Stop) -> Result<()> {
        info!("following {} ({}) from {start}", self.source.address(), self.source.info.version);
        bootstrap::serve(self.config, self.source.under(stop), mailboxes, &self.state, stop)
    }

    fn refetch(&mut self, start: &Position, loss: Error, retries: &mut Retries) -> Result<()> {
        warn!("{loss}; fetching all after {start} from the server again");
        retries.wait(&self.stop)?;
        let old = self.fetcher.take().ok_or(Cause::Stopped)?;
        self.fetcher = Some(self.fetchers.replace(old, start, loss)?);
        Ok(())
    }
}
