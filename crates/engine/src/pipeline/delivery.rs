//! One decoder and one sink, from the last checkpoint to a stop or a failure.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_buffer::{Buffer, Cursor, Handle};
use rowtide_sinks::{InFlight, Parcel, Sink, SinkError};
use tracing::{info, warn};

use super::term::Term;
use crate::Config;
use crate::bootstrap::{Mailboxes, Progress};
use crate::checkpoint::Checkpointer;
use crate::decoder::{Channel, Context, Decoder, Fence, Outbox};
use crate::error::{Cause, Error, Result};
use crate::lookup::Lookup;
use crate::monitor::MonitorState;
use crate::place::place;
use crate::progress::Advance;
use crate::resume_point::{ResumePoint, ResumePoints};
use crate::stop::{Request, Stop};
use crate::threads::{Worker, first_failure, first_lasting_failure};

/// How long a stop waits for the transaction at hand and for the sink.
const DRAIN_PATIENCE: Duration = Duration::from_secs(30);
/// How long it then waits for the sink to give up, since a Kafka transaction that is left open holds consumers up.
const ABORT_PATIENCE: Duration = Duration::from_secs(5);

/// What all deliveries of a stream have in common.
pub(crate) struct DeliveryContext<'a> {
    pub(crate) config: &'a Config,
    pub(crate) monitor_state: Arc<MonitorState>,
    /// Under `ha`, the term that the stream runs in.
    pub(crate) term: Option<Arc<Term>>,
    /// The state's epoch.
    pub(crate) epoch: u64,
}

/// A sink with the stop that it was opened with, which ends its delivery alone.
pub(crate) struct OpenSink {
    pub(super) sink: Arc<dyn Sink>,
    pub(super) stop: Stop,
}

pub(super) struct Delivery {
    shared: Arc<Shared>,
    pub(super) decoder: Decoder,
    pub(super) cursor: Cursor,
    pub(super) parcels: mpsc::Receiver<Parcel>,
}

/// What the threads of a delivery share.
struct Shared {
    buffer: Handle,
    in_flight: Arc<InFlight<Advance>>,
    sink: Arc<dyn Sink>,
    stop: Stop,
    /// Requested once nothing more will be acknowledged.
    stop_checkpoints: Stop,
}

impl Delivery {
    /// For what `buffer` has after all that `checkpointer` knows to be delivered.
    ///
    /// `common` counts in place of the position that the sink holds, if the server has lost a part of that.
    pub(super) fn new(
        context: &DeliveryContext<'_>,
        lookup: Arc<dyn Lookup>,
        buffer: &Buffer,
        OpenSink { sink, stop }: OpenSink,
        common: Option<Position>,
        checkpointer: &mut Checkpointer,
    ) -> Result<Self> {
        let DeliveryContext { config, monitor_state, term, epoch } = context;
        if let Some(check) = sink.diagnostic() {
            monitor_state.diagnostics.add(check);
        }
        let start = checkpointer.start.clone();
        let held = ResumePoint::read(sink.delivered_to(), *epoch)?;
        let loads = Progress::latest(start.bootstrap.iter().chain(held.iter().flat_map(|held| &held.bootstrap)));
        let ahead = match held {
            Some(held) if !start.checkpoint.position.covers(&held.position) => Some(common.unwrap_or(held.position)),
            _ => None,
        };
        if let Some(delivered) = &ahead {
            info!("the sink already has all up to {delivered}");
        }
        monitor_state.metrics.started(place(&start.checkpoint.position));

        let cursor = buffer.cursor(checkpointer.mark);
        let buffer = buffer.handle().clone();
        buffer.retain_kept(|key| checkpointer.needs_prepared(key));
        let in_flight = InFlight::new(sink.in_flight_bytes(), Arc::clone(&monitor_state.metrics));
        let unsaved = checkpointer.attach(Arc::clone(&sink), Arc::clone(&in_flight));
        let (sender, parcels) = mpsc::channel();
        let fence = term.clone().map(|term| term as Arc<dyn Fence>);
        let channel = Channel { in_flight: Arc::clone(&in_flight), parcels: sender, unsaved, fence };
        let points = sink.wants_resume_points().then(|| ResumePoints::new(*epoch, ahead, checkpointer.evidence()));
        let outbox = Outbox::new(start.checkpoint.clone(), cursor.bookmark(), channel, points);
        let context = Context {
            stop: stop.clone(),
            filter: monitor_state.filter.clone(),
            cascades: checkpointer.cascades().cloned(),
            metrics: Arc::clone(&monitor_state.metrics),
        };
        let decoder = Decoder::new(config, lookup, start, loads, outbox, context)?;
        let shared = Arc::new(Shared { buffer, in_flight, sink, stop, stop_checkpoints: Stop::default() });
        if let Some(term) = term {
            let shared = Arc::downgrade(&shared);
            term.abort_with(move || {
                if let Some(shared) = shared.upgrade() {
                    shared.abort();
                }
            });
        }
        Ok(Self { shared, decoder, cursor, parcels })
    }

    /// Where the decoder takes the rows of bootstraps from.
    pub(super) fn mailboxes(&self) -> &Mailboxes {
        self.decoder.mailboxes()
    }

    /// Delivers until a stop, a failure or the end of the buffer's log, and leaves `checkpointer` with all that has
    /// arrived. Only after [`Cause::StoreSilent`] is that still in use.
    ///
    /// `stream` is the stop of the whole stream, of which this delivery's is a child.
    pub(super) fn run(self, checkpointer: &Arc<Mutex<Checkpointer>>, stream: &Stop) -> Result<()> {
        let shared = Arc::clone(&self.shared);
        let outcome = self.run_threads(checkpointer, stream);
        shared.abort();
        shared.stop_checkpoints.request();
        outcome
    }

    /// The threads end in the order of the data: the decoder, the sink, the checkpoints.
    fn run_threads(self, checkpointer: &Arc<Mutex<Checkpointer>>, stream: &Stop) -> Result<()> {
        let Self { shared, decoder, cursor, parcels } = self;
        // When the decoder fails, all that it has written is still delivered. At the log's end nothing is in a hurry,
        // so it is the sink that ends the delivery, however long it takes.
        let decode = |shared: &Shared| decoder.run(cursor).inspect_err(|_| shared.stop.request());
        let decoder = shared.spawn("decoder", decode, |_| ())?;
        let sender = shared.spawn("sink", move |shared| shared.send(&parcels), Shared::abort)?;
        let store = {
            let checkpointer = Arc::clone(checkpointer);
            move |shared: &Shared| checkpointer.lock().run(&shared.stop_checkpoints)
        };
        let checkpoints = shared.spawn("checkpoint", store, Shared::abort)?;

        let reopening = shared.reopen_until_stop();
        let (decoding, sending) = shared.drain(&decoder, &sender);
        // No late acknowledgement may free what the next delivery begins with.
        shared.buffer.dismiss_cursor();
        shared.stop_checkpoints.request();
        let Some(storing) = wait_for_checkpoints(&checkpoints, stream) else {
            return first_failure([Err(Cause::StoreSilent.into()), sending, decoding]);
        };
        // A reader of the output that has gone may have died of its last lines, so the position stays where it is.
        let is_closed = sending.as_ref().is_err_and(|error| matches!(error.cause(), Cause::Sink(SinkError::Closed)));
        let syncing = if is_closed { Ok(()) } else { checkpointer.lock().detach() };
        first_lasting_failure([sending, decoding, reopening, storing, syncing])
    }
}

/// Waits for the checkpoints' thread: for good while the stream goes on, and else for a limited time.
fn wait_for_checkpoints(checkpoints: &Worker, stream: &Stop) -> Option<Result<()>> {
    loop {
        let outcome = checkpoints.outcome(Instant::now() + DRAIN_PATIENCE);
        if outcome.is_some() || stream.is_requested() {
            return outcome;
        }
    }
}

impl Shared {
    fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        work: impl FnOnce(&Self) -> Result<()> + Send + 'static,
        afterwards: fn(&Self),
    ) -> Result<Worker> {
        let [during, after] = [self, self].map(Arc::clone);
        Worker::spawn(name, move || work(&during), move || afterwards(&after))
    }

    /// Runs the sink. If it stops at a message, the error names that message's transaction.
    fn send(&self, parcels: &mpsc::Receiver<Parcel>) -> Result<()> {
        self.sink.deliver(parcels).map_err(Error::from).map_err(|error| {
            match self.in_flight.blamed(|advance, index| advance.provenance.of(index)) {
                Some(transaction) if !error.is_transient() => Cause::Refused { transaction, error }.into(),
                _ => error,
            }
        })
    }

    fn reopen_until_stop(&self) -> Result<()> {
        while let Request::Reopen = self.stop.next_request() {
            self.sink.reopen().inspect_err(|_| self.stop.request())?;
            info!("reopened the output");
        }
        Ok(())
    }

    /// Lets the decoder and the sink finish after a stop, and gives their outcomes. One that takes too long is left.
    fn drain(&self, decoder: &Worker, sender: &Worker) -> (Result<()>, Result<()>) {
        self.buffer.wake();
        let deadline = Instant::now() + DRAIN_PATIENCE;
        let decoding = decoder.outcome(deadline);
        let mut sending = sender.outcome(deadline);
        if decoding.is_none() || sending.is_none() {
            warn!("the sink has not caught up within {DRAIN_PATIENCE:?}; the next start repeats what it has not taken");
            self.abort();
            sending = sending.or_else(|| sender.outcome(Instant::now() + ABORT_PATIENCE));
        }
        (decoding.unwrap_or(Ok(())), sending.unwrap_or(Ok(())))
    }

    /// Stops without waiting for what is under way.
    fn abort(&self) {
        self.stop.request();
        self.in_flight.close();
        self.sink.abort();
    }
}
