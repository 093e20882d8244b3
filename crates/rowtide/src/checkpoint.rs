//! The checkpoint's thread: stores how far delivery has got.
//!
//! What must hold: the stored position has no undelivered message before it, and comes with the schema history and the
//! prepared transactions that a restart from it needs. It does because an [`Advance`] travels with the batch that earns
//! it, leaves the in-flight list only once that batch and all before it are acknowledged, and is stored whole, after the
//! sink has synced. A crash leaves an earlier checkpoint, so messages are repeated and none is lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_sinks::{InFlight, Progress, Sink};
use rowtide_state::{State, Update};
use tracing::{info, warn};

use crate::Control;
use crate::error::{Cause, Result};
use crate::retry::retry;

const INTERVAL: Duration = Duration::from_secs(1);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);
/// How long a stop waits for a state store that is down.
const LAST_SAVE_PATIENCE: Duration = Duration::from_secs(10);

/// What may be stored once a batch has been delivered.
#[derive(Debug)]
pub(crate) struct Advance {
    pub(crate) update: Update,
    /// Whether to store it within a second. Otherwise it waits for the heartbeat: storing a position is itself logged,
    /// and instances that answered each other's writes with their own would never rest.
    pub(crate) is_urgent: bool,
    /// About how much memory `update` holds.
    pub(crate) weight: usize,
}

impl Progress for Advance {
    fn merge(&mut self, later: Self) {
        let Update { checkpoint, history, prepared, resolved } = later.update;
        self.update.checkpoint = checkpoint;
        self.update.history.extend(history);
        self.update.prepared.extend(prepared);
        self.update.resolved.extend(resolved);
        self.is_urgent |= later.is_urgent;
        self.weight += later.weight;
    }
}

/// The weight of all advances that have been made and not stored, which grows while the state store is down.
pub(crate) type Unsaved = Arc<AtomicUsize>;

/// Runs `work`, which may wait for long, while the state's lock is kept alive.
pub(crate) fn keeping_lock<T>(state: &mut State, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let done = Control::default();
    thread::scope(|scope| {
        let keep = || {
            while done.pause(INTERVAL) {
                // A failure that matters shows again at the next use of the state.
                let _ = state.keep_alive();
            }
        };
        thread::Builder::new().name("lock".to_owned()).spawn_scoped(scope, keep).map_err(Cause::Thread)?;
        let outcome = work();
        done.stop();
        outcome
    })
}

pub(crate) struct Checkpointer {
    /// The `binlog-connector` check writes heartbeats too.
    state: Arc<Mutex<State>>,
    sink: Arc<dyn Sink>,
    in_flight: Arc<InFlight<Advance>>,
    unsaved: Unsaved,
    pending: Option<Advance>,
    last_heartbeat: Instant,
}

impl Checkpointer {
    pub(crate) fn new(
        state: Arc<Mutex<State>>,
        sink: Arc<dyn Sink>,
        in_flight: Arc<InFlight<Advance>>,
        unsaved: Unsaved,
    ) -> Self {
        Self { state, sink, in_flight, unsaved, pending: None, last_heartbeat: Instant::now() }
    }

    /// Stores checkpoints until `finish` is stopped. A store that is down delays them, and no more.
    pub(crate) fn run(&mut self, finish: &Control) -> Result<()> {
        let mut is_down = false;
        while finish.pause(INTERVAL) {
            match self.tick() {
                Ok(()) if std::mem::take(&mut is_down) => info!("the state store is back"),
                Ok(()) => {}
                Err(error) if !error.is_transient() => return Err(error),
                Err(error) if !std::mem::replace(&mut is_down, true) => {
                    warn!("{error}; delivery goes on, and the position is stored when that has passed");
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Stores the last checkpoint.
    pub(crate) fn finish(mut self) -> Result<()> {
        self.collect();
        let deadline = Instant::now() + LAST_SAVE_PATIENCE;
        let save_or_give_up = || match self.save() {
            Err(error) if Instant::now() > deadline => Ok(Err(error)),
            outcome => outcome.map(Ok),
        };
        retry(&Control::default(), save_or_give_up)?
    }

    fn tick(&mut self) -> Result<()> {
        self.collect();
        let is_heartbeat_due = self.last_heartbeat.elapsed() >= HEARTBEAT_INTERVAL;
        if is_heartbeat_due || self.pending.as_ref().is_some_and(|advance| advance.is_urgent) {
            self.save()?;
        }
        if is_heartbeat_due {
            self.state.lock().heartbeat()?;
            self.last_heartbeat = Instant::now();
        }
        Ok(self.state.lock().keep_alive()?)
    }

    fn collect(&mut self) {
        match (&mut self.pending, self.in_flight.take_progress()) {
            (Some(pending), Some(earned)) => pending.merge(earned),
            (pending @ None, earned) => *pending = earned,
            (Some(_), None) => {}
        }
    }

    fn save(&mut self) -> Result<()> {
        if let Some(advance) = &self.pending {
            self.sink.sync()?;
            self.state.lock().save(&advance.update)?;
            self.unsaved.fetch_sub(advance.weight, Ordering::Relaxed);
            self.pending = None;
        }
        Ok(())
    }
}
