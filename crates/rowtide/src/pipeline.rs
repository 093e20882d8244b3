//! The four threads of a stream, and the order in which they start and end.
//!
//! ```text
//! server ─► reader ─► ring ─► decoder ─► in-flight list ─► sink
//!                                              │ acknowledged
//!                                              ▼
//!                                         checkpoint ─► state store
//! ```

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_buffer::Ring;
use rowtide_sinks::{InFlight, Parcel, Sink, SinkError};
use rowtide_state::{Location, State, StoreOptions};
use tracing::{info, warn};
use uuid::Uuid;

use crate::checkpoint::{Advance, Checkpointer, Unsaved, keeping_lock};
use crate::control::Request;
use crate::decoder::{Decoder, Outbox};
use crate::destination::Destination;
use crate::error::{Cause, Error, Result};
use crate::monitor::{Watchers, place};
use crate::retry::Backoff;
use crate::source::{Reader, Source};
use crate::{Config, Control, resume_point, start};

/// Raw events that wait for the decoder.
const RING_BYTES: usize = 16 << 20;
/// How long a stop waits for the transaction at hand and for the sink.
const DRAIN_PATIENCE: Duration = Duration::from_secs(30);
/// How long it then waits for the sink to give up, since a Kafka transaction that is left open holds consumers up.
const ABORT_PATIENCE: Duration = Duration::from_secs(5);

/// Follows the server and delivers its changes, until `control` stops it or a failure does.
///
/// A failure at the start is returned at once. Later, lost connections are made again for as long as it takes. A closed
/// standard output is a stop, not a failure.
///
/// ```no_run
/// let (config, _notes) = rowtide::Config::from_pairs([("host", "db.example.com"), ("user", "cdc")])?;
/// let control = rowtide::Control::default(); // a clone of it can stop the stream from another thread
/// rowtide::run(config, &control)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn run(mut config: Config, control: &Control) -> Result<(), Error> {
    let _watchers = Watchers::start(&config, control)?;
    let (destination, mut backoff, mut has_started) = (Destination::default(), Backoff::new(), false);
    let failure = loop {
        let began = Instant::now();
        let outcome = Stream::open(&config, &destination, &control.child()).and_then(|stream| {
            // These are done with, and would take a later start back.
            (config.init_position, config.recapture_schema, has_started) = (None, false, true);
            stream.run()
        });
        backoff.note_try_since(began);
        if outcome.as_ref().is_err_and(|error| matches!(error.cause(), Cause::Sink(_))) {
            control.metrics().sink_interrupted();
        }
        let next_try = match outcome {
            Ok(()) => return Ok(()),
            Err(error) if has_started || matches!(error.cause(), Cause::Sink(_)) => backoff.wait_after(error, control),
            Err(error) => Err(error),
        };
        if let Err(failure) = next_try {
            break failure;
        }
    };
    if matches!(failure.cause(), Cause::Stopped | Cause::Sink(SinkError::Closed)) { Ok(()) } else { Err(failure) }
}

/// One stretch of delivery, from a stored position to a stop or a failure.
struct Stream {
    shared: Arc<Shared>,
    reader: Reader,
    decoder: Decoder,
    arrivals: mpsc::Receiver<Parcel>,
    checkpointer: Checkpointer,
}

impl Stream {
    fn open(config: &Config, destination: &Destination, control: &Control) -> Result<Self> {
        let source = Source::open(config, control)?;
        // The state's lock comes before the sink, whose file may be that of a running instance.
        let mut state = State::open(store_options(config, &source))?;
        let stream_id = state.stream_id();
        control.metrics().opening_sink();
        let sink = keeping_lock(&mut state, || destination.open(&config.producer, stream_id, control))?;
        if let Some(check) = sink.diagnostic() {
            control.watched().diagnostics.add(check);
        }
        let (start, update) = start::find(config, &source, &mut state)?;
        let reader = Reader::connect(source.clone(), &start.checkpoint.position, replica_server_id(config))?;
        let ahead = |point| resume_point::ahead_of(&start.checkpoint.position, state.epoch(), point);
        let delivered_to = sink.delivered_to().map_or(Ok(None), ahead)?;
        let epoch = sink.is_exactly_once().then(|| state.epoch());
        if let Some(update) = update {
            state.save(&update)?;
        }
        // Also shows, before anything is sent, that the state can still be written.
        state.heartbeat()?;
        let state = Arc::new(Mutex::new(state));
        *control.watched().state.lock() = Arc::downgrade(&state);
        control.metrics().started(place(&start.checkpoint.position));
        info!("following {} ({}) from {}", source.address(), source.info.version, start.checkpoint.position);

        let (in_flight, unsaved) =
            (InFlight::new(sink.in_flight_bytes(), Arc::clone(control.metrics())), Unsaved::default());
        // The in-flight list bounds this channel.
        let (parcels, arrivals) = mpsc::channel();
        let outbox =
            Outbox::new(start.checkpoint.clone(), Arc::clone(&in_flight), parcels, Arc::clone(&unsaved), epoch);
        let decoder = Decoder::new(config, Arc::new(source), start, delivered_to, outbox, control)?;
        let checkpointer = Checkpointer::new(state, Arc::clone(&sink), Arc::clone(&in_flight), unsaved);
        let (ring, control, last_checkpoint) = (Ring::new(RING_BYTES), control.clone(), Control::default());
        let shared = Arc::new(Shared { ring, in_flight, sink, control, last_checkpoint });
        Ok(Self { shared, reader, decoder, arrivals, checkpointer })
    }

    fn run(self) -> Result<()> {
        let Self { shared, reader, decoder, arrivals, checkpointer } = self;
        let hangup = reader.hangup();
        let outcome = supervise(&shared, reader, decoder, arrivals, checkpointer);
        shared.give_up();
        shared.last_checkpoint.stop();
        hangup.hang_up();
        outcome
    }
}

struct Shared {
    ring: Ring,
    in_flight: Arc<InFlight<Advance>>,
    sink: Arc<dyn Sink>,
    control: Control,
    /// Stopped once nothing more will be acknowledged.
    last_checkpoint: Control,
}

impl Shared {
    /// Stops without waiting for what is under way.
    fn give_up(&self) {
        self.control.stop();
        self.ring.close();
        self.in_flight.close();
        self.sink.abort();
    }
}

fn supervise(
    shared: &Arc<Shared>,
    reader: Reader,
    decoder: Decoder,
    arrivals: mpsc::Receiver<Parcel>,
    mut checkpointer: Checkpointer,
) -> Result<()> {
    // When the reader fails, all that it has read is still delivered; when the decoder does, all that it has written.
    let reading = Worker::spawn("reader", shared, |shared| reader.run(&shared.ring), |shared| shared.ring.close())?;
    let decoding =
        Worker::spawn("decoder", shared, |shared| decoder.run(&shared.ring), |shared| shared.control.stop())?;
    let send_all = move |shared: &Shared| Ok(shared.sink.deliver(&arrivals)?);
    let sending = Worker::spawn("sink", shared, send_all, Shared::give_up)?;
    let store = |shared: &Shared| checkpointer.run(&shared.last_checkpoint).map(|()| checkpointer);
    let storing = Worker::spawn("checkpoint", shared, store, Shared::give_up)?;

    let reopened = serve_requests(shared);
    shared.ring.close();
    let deadline = Instant::now() + DRAIN_PATIENCE;
    let (decoded, mut sent) = (decoding.outcome(deadline), sending.outcome(deadline));
    if decoded.is_none() || sent.is_none() {
        warn!("the sink has not caught up within {DRAIN_PATIENCE:?}; the next start repeats what it has not taken");
        shared.give_up();
        sent = sent.or_else(|| sending.outcome(Instant::now() + ABORT_PATIENCE));
    }
    shared.last_checkpoint.stop();
    let stored = storing.outcome(Instant::now() + DRAIN_PATIENCE).unwrap_or(Err(Cause::StoreSilent.into()));
    // A reader that has gone may not have read what the pipe took last, so the position stays where it is.
    let is_closed = matches!(&sent, Some(Err(error)) if matches!(error.cause(), Cause::Sink(SinkError::Closed)));
    let stored = stored.and_then(|checkpointer| if is_closed { Ok(()) } else { checkpointer.finish() });

    // A reader that is still running is only waiting for the server.
    let outcomes = [sent, decoded, reading.outcome(Instant::now()), Some(reopened), Some(stored)];
    let mut failures = outcomes.into_iter().flatten().filter_map(Result::err).filter(|error| !error.is_stop_request());
    let first = failures.next();
    failures.for_each(|error| warn!("{error}"));
    first.map_or(Ok(()), Err)
}

/// Returns at a stop.
fn serve_requests(shared: &Shared) -> Result<()> {
    while let Request::Reopen = shared.control.next_request() {
        shared.sink.reopen().inspect_err(|_| shared.control.stop())?;
        info!("reopened the output");
    }
    Ok(())
}

/// A thread that can be waited for with a deadline, since a sink or a server may block it for good.
struct Worker<T>(mpsc::Receiver<Result<T>>);

impl<T: Send + 'static> Worker<T> {
    /// `afterwards` runs however `work` ends, once its outcome can be had.
    fn spawn(
        name: &'static str,
        shared: &Arc<Shared>,
        work: impl FnOnce(&Shared) -> Result<T> + Send + 'static,
        afterwards: fn(&Shared),
    ) -> Result<Self> {
        let (shared, (sender, receiver)) = (Arc::clone(shared), mpsc::channel());
        let body = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&shared))).unwrap_or(Err(Cause::Crashed(name).into()));
            // Nobody listens if this thread was given up on.
            let _ = sender.send(outcome);
            afterwards(&shared);
        };
        thread::Builder::new().name(name.to_owned()).spawn(body).map_err(Cause::Thread)?;
        Ok(Self(receiver))
    }

    fn outcome(&self, deadline: Instant) -> Option<Result<T>> {
        self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    }
}

fn store_options(config: &Config, source: &Source) -> StoreOptions {
    let in_database = || Location::Database { server: config.main.clone(), database: config.schema_database.clone() };
    StoreOptions {
        location: config.state_dir.clone().map_or_else(in_database, Location::Directory),
        client_id: config.client_id.clone(),
        server_id: start::position_key(config, source),
        read_only: config.replay,
        max_schemas: config.max_schemas,
    }
}

/// A replay takes an id of its own, since the configured one would evict the running instance.
fn replica_server_id(config: &Config) -> u32 {
    if config.replay { Uuid::new_v4().as_fields().0 | 1 << 31 } else { config.replica_server_id }
}
