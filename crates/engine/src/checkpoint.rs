//! The checkpoint's thread: stores how far delivery has got.
//!
//! What must hold: the stored position has no undelivered message before it, and comes with the schema history and the
//! prepared transactions that a restart from it needs. It does because an [`Advance`] travels with the batch that earns
//! it, leaves the in-flight list only once that batch and all before it are acknowledged, and is stored whole, after the
//! sink has synced. A crash leaves an earlier checkpoint, so messages are repeated and none is lost.
//!
//! A sink that is interrupted leaves the same, but in memory: the next one starts at what this one has synced, whether
//! or not the store has that yet. So delivery can start again while the store and the server are down.
//! For the same reason a store that has lost saves in a failover can be given everything again, from memory.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_buffer::Mark;
use rowtide_monitor::Metrics;
use rowtide_sinks::{InFlight, Progress, Sink};
use rowtide_state::{State, StateError, Update};
use tracing::{debug, info, warn};

use crate::cascade::{Point, Resources, SharedStore};
use crate::error::{Cause, Result};
use crate::progress::{Advance, SharedEvidence, Start, Unsaved};
use crate::retry::Retries;
use crate::stop::Stop;
use crate::threads::beside;

const INTERVAL: Duration = Duration::from_secs(1);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);
/// How long a stop waits for a state store that is down.
const LAST_SAVE_PATIENCE: Duration = Duration::from_secs(10);

/// Where checkpoints go, and what goes with them.
pub(crate) struct Store {
    /// The `binlog-connector` check writes heartbeats too.
    pub(crate) state: Arc<Mutex<State>>,
    pub(crate) evidence: SharedEvidence,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) cascades: Option<Resources>,
}

impl Store {
    /// The binlog file that the reader is in.
    fn file(&self) -> Option<Arc<str>> {
        self.evidence.lock().fingerprint.as_ref().map(|fingerprint| Arc::clone(&fingerprint.file.name))
    }
}

pub(crate) struct Checkpointer {
    /// A replay of files has no store, and only syncs.
    store: Option<Store>,
    delivery: Option<Attached>,
    /// What the sink has acknowledged and not yet synced.
    unsynced: Option<Advance>,
    /// What has been synced and not yet stored.
    pending: Option<Advance>,
    /// Where all that has been synced leads, and the place of that in the buffer.
    pub(crate) start: Start,
    pub(crate) mark: Mark,
    /// From where on the catalog of `start` is known to be in force.
    schema_since: Position,
    /// The last binlog file of which evidence has been stored.
    known_file: Option<Arc<str>>,
    next_tick: Instant,
    last_heartbeat: Instant,
    is_store_down: bool,
}

/// The sink at hand, and what is on its way to it.
struct Attached {
    sink: Arc<dyn Sink>,
    in_flight: Arc<InFlight<Advance>>,
    unsaved: Unsaved,
}

impl Checkpointer {
    pub(crate) fn new(store: Option<Store>, start: Start, mark: Mark) -> Self {
        let now = Instant::now();
        Self {
            store,
            delivery: None,
            unsynced: None,
            pending: None,
            schema_since: start.checkpoint.position.clone(),
            start,
            mark,
            known_file: None,
            next_tick: now + INTERVAL,
            last_heartbeat: now,
            is_store_down: false,
        }
    }

    /// Takes progress from `in_flight` from now on. Returns the count that its advances are to be weighed in.
    pub(crate) fn attach(&mut self, sink: Arc<dyn Sink>, in_flight: Arc<InFlight<Advance>>) -> Unsaved {
        let unsaved = Unsaved::new(self.pending.as_ref().map_or(0, |pending| pending.weight).into());
        self.delivery = Some(Attached { sink, in_flight, unsaved: Arc::clone(&unsaved) });
        unsaved
    }

    /// Takes the last progress of the sink at hand. What that cannot sync is void.
    pub(crate) fn detach(&mut self) -> Result<()> {
        self.collect();
        let synced = self.sync();
        self.delivery = None;
        self.unsynced = None;
        if let (None, Some(store)) = (&self.pending, &self.store) {
            store.metrics.stored_position();
        }
        synced
    }

    /// What the reader knows of the log, for a sink that stores positions of its own.
    pub(crate) fn evidence(&self) -> SharedEvidence {
        self.store.as_ref().map(|store| Arc::clone(&store.evidence)).unwrap_or_default()
    }

    /// What a decoder needs for its cascades.
    pub(crate) fn cascades(&self) -> Option<&Resources> {
        self.store.as_ref()?.cascades.as_ref()
    }

    /// The index of foreign keys, which has to be able to go back to each checkpoint.
    fn index(&self) -> Option<&SharedStore> {
        self.cascades()?.store.as_deref()
    }

    /// Whether the stored checkpoint or a later one needs the prepared transaction `key`.
    pub(crate) fn needs_prepared(&self, key: &str) -> bool {
        self.start.prepared.iter().any(|transaction| transaction.key == key)
            || self.pending.iter().flat_map(|pending| &pending.update.resolved).any(|resolved| resolved == key)
    }

    /// Stores checkpoints until `finish` is stopped. A store that is down delays them, and no more.
    pub(crate) fn run(&mut self, finish: &Stop) -> Result<()> {
        while finish.pause(self.next_tick.saturating_duration_since(Instant::now())) {
            let outcome = self.tick(Instant::now());
            self.next_tick = Instant::now() + INTERVAL;
            match outcome {
                Ok(()) => {
                    if self.is_store_down {
                        info!("the state store is back");
                    }
                    self.is_store_down = false;
                }
                Err(error) if !error.is_transient() || matches!(error.cause(), Cause::Sink(_)) => return Err(error),
                Err(error) => {
                    if !self.is_store_down {
                        warn!("{error}; delivery goes on, and the position is stored when that has passed");
                    }
                    self.is_store_down = true;
                }
            }
        }
        Ok(())
    }

    /// Runs beside `work`, which may wait for long. A failure of its own stops `stop`, and is the outcome.
    pub(crate) fn during<T>(&mut self, stop: &Stop, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut stored = Ok(());
        let outcome = beside(|done| stored = self.run(done).inspect_err(|_| stop.request()), work);
        stored.and(outcome)
    }

    /// Stores the last checkpoint, once the sink has been [detached](Self::detach).
    ///
    /// `again` stores it even if that has been done, since a store that has failed over may have lost it.
    pub(crate) fn finish(&mut self, again: bool) -> Result<()> {
        let deadline = Instant::now() + LAST_SAVE_PATIENCE;
        let mut retries = Retries::new();
        while let Err(error) = self.save_last(again) {
            if Instant::now() > deadline {
                return Err(error);
            }
            retries.wait_after(error, &Stop::default())?;
        }
        // The position is stored, with evidence that reaches at least as far.
        if let Err(error) = self.with_state(State::save_log) {
            debug!("cannot store how far the log has been read: {error}");
        }
        Ok(())
    }

    fn save_last(&mut self, again: bool) -> Result<()> {
        self.save()?;
        if again {
            let last = Update { bootstrap: self.start.bootstrap.clone(), ..self.start.checkpoint.clone().into() };
            self.with_state(|state| state.save(&last))?;
        }
        Ok(())
    }

    /// Does what is due at the time `now`.
    pub(crate) fn tick(&mut self, now: Instant) -> Result<()> {
        self.collect();
        let is_heartbeat_due = now.saturating_duration_since(self.last_heartbeat) >= HEARTBEAT_INTERVAL;
        let is_due = |advance: &Advance| advance.is_urgent || advance.bookmark.is_worth_storing();
        let file = self.store.as_ref().and_then(Store::file);
        if is_heartbeat_due || file != self.known_file || self.pending.iter().chain(&self.unsynced).any(is_due) {
            self.checkpoint()?;
            self.known_file = file;
        }
        if is_heartbeat_due {
            self.with_state(|state| state.heartbeat().map(drop))?;
            self.last_heartbeat = now;
        }
        self.with_state(State::keep_alive)
    }

    fn checkpoint(&mut self) -> Result<()> {
        if self.pending.is_none() && self.unsynced.is_none() {
            // The position stands still, but the reader may have gone on into the buffer.
            return self.with_state(State::save_log);
        }
        if let Some(store) = &self.store {
            store.metrics.storing_position();
        }
        self.sync()?;
        self.save()
    }

    /// A state that turns out to have lost saves is given all that has been synced instead.
    fn with_state(&self, act: impl FnOnce(&mut State) -> Result<(), StateError>) -> Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        let evidence = store.evidence.lock().clone();
        let mut state = store.state.lock();
        state.note_log(evidence);
        match act(&mut state) {
            Err(undone @ StateError::Undone) => {
                warn!("{undone}; storing the position and the schema anew");
                Ok(state.save_anew(&self.start.whole(self.schema_since.clone()))?)
            }
            outcome => Ok(outcome?),
        }
    }

    fn collect(&mut self) {
        if let Some(delivery) = &self.delivery {
            Advance::add(&mut self.unsynced, delivery.in_flight.take_progress());
        }
    }

    fn sync(&mut self) -> Result<()> {
        if let (Some(advance), Some(delivery)) = (&self.unsynced, &self.delivery) {
            delivery.sink.sync()?;
            self.start.follow(&advance.update);
            if let Some(index) = self.index() {
                let revision = self.start.bootstrap.as_ref().map_or(0, |progress| progress.revision());
                index.mark(advance.index_count, Point { position: &advance.update.checkpoint.position, revision });
            }
            self.mark = advance.bookmark.mark;
            if let Some(entry) = advance.update.history.last() {
                self.schema_since = entry.position.clone();
            }
            Advance::add(&mut self.pending, self.unsynced.take());
        }
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let Some(Advance { update, bookmark, heartbeat, weight, .. }) = &self.pending else { return Ok(()) };
        self.with_state(|state| {
            if let Some(behind) = heartbeat {
                state.note_heartbeat((**behind).clone());
            }
            state.save(update)
        })?;
        bookmark.note_stored();
        if let Some(index) = self.index() {
            index.note_stored();
        }
        for key in &update.resolved {
            bookmark.buffer.discard_kept(key);
        }
        if let Some(delivery) = &self.delivery {
            delivery.unsaved.fetch_sub(*weight, Ordering::Relaxed);
        }
        if let Some(store) = &self.store {
            store.metrics.stored_position();
        }
        self.pending = None;
        Ok(())
    }
}
