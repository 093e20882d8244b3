//! The state that the loader, the request poller and the decoder share.
//!
//! The loader works in numbered attempts. Either side ends one by moving the number on, which voids all its steps that
//! the decoder has not taken. There are at most three chunks in memory: one being read, one here, and one with the decoder.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rowtide_binlog::Position;
use rowtide_buffer::Handle;
use rowtide_mysql::{Images, TableShape};
use rowtide_state::Request;

use super::{Job, Progress, RepairKeys};

/// A chunk's memory is used again, up to this size.
const MAX_SPARE_BYTES: usize = 8 << 20;
/// The decoder is not woken by events that belong to no transaction, though they may be all that a step waits for.
const WAKE_INTERVAL: Duration = Duration::from_millis(20);

/// What the decoder is to do once it has reached `high`.
pub(crate) struct Step {
    /// The watermarks before and after whatever has been read for it.
    pub(crate) low: Position,
    pub(crate) high: Position,
    /// When the low one was taken.
    pub(crate) since: Instant,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    /// Take up this request, or go on with it. From here on, DDL on its table ends the attempt.
    Begin(u64, Request),
    /// Rows of this shape will follow, in chunks or else from a snapshot.
    Open {
        shape: Arc<TableShape>,
        in_chunks: bool,
        total: u64,
        repair: Option<RepairKeys>,
    },
    /// Whether to hold before any change to the table.
    Hold(bool),
    /// A snapshot lies between the marks. If the table has changed there, it is refused unless it `allows_overlap`.
    Snapshot {
        allows_overlap: bool,
    },
    Rows(Images, Part),
    Fail(String),
}

/// Which rows of the table a chunk has.
pub(crate) enum Part {
    /// Those after the last chunk up to this key, or to the table's end.
    Until(Option<String>),
    /// Those that have one of these keys.
    Keys(Vec<String>),
    Snapshot {
        is_last: bool,
    },
}

/// What has happened since the decoder last asked.
pub(crate) struct Updates {
    pub(crate) attempt: u64,
    pub(crate) step: Option<Step>,
    /// The request whose load is to be given up.
    pub(crate) withdrawn: Option<u64>,
    /// The end of each load that ended before this revision has been written to its request.
    pub(crate) reported: u64,
}

/// The attempt has been ended.
#[derive(Debug)]
pub(super) struct AttemptEnded;

pub(crate) struct Mailbox {
    state: Mutex<State>,
    changed: Condvar,
    /// All that a decoder reads while no load runs.
    has_updates: AtomicBool,
    buffer: Handle,
}

#[derive(Default)]
struct State {
    attempt: u64,
    step: Option<Step>,
    /// The steps of this attempt that the decoder has not finished.
    unfinished: usize,
    /// The progress and the position that the decoder has last published.
    progress: Progress,
    position: Option<Position>,
    /// `None` until the poller has looked.
    pending: Option<Vec<(u64, Request)>>,
    withdrawn: Option<u64>,
    reported: u64,
    has_new_request: bool,
    spare: Option<Images>,
    /// What the load at hand is for, if it is not for its messages.
    job: Option<Job>,
}

impl Mailbox {
    /// For a decoder that starts with `progress`, and waits on `buffer` when it is idle.
    pub(crate) fn new(progress: Progress, buffer: Handle) -> Arc<Self> {
        let state = Mutex::new(State { progress, ..State::default() });
        Arc::new(Self { state, changed: Condvar::new(), has_updates: AtomicBool::new(false), buffer })
    }

    /// For jobs, which no poller brings.
    pub(crate) fn for_jobs(buffer: Handle) -> Arc<Self> {
        let mailbox = Self::new(Progress::default(), buffer);
        mailbox.state.lock().pending = Some(Vec::new());
        mailbox
    }

    pub(crate) fn set_job(&self, job: Job) {
        self.state.lock().job = Some(job);
    }

    pub(crate) fn job(&self) -> Option<Job> {
        self.state.lock().job.clone()
    }

    /// Ends `attempt`, unless it is over already.
    pub(crate) fn end_attempt(&self, attempt: u64) {
        let mut state = self.state.lock();
        state.end_attempt(attempt);
        self.notify_all(state);
    }

    fn notify_all(&self, state: MutexGuard<'_, State>) {
        self.has_updates.store(true, Ordering::Relaxed);
        drop(state);
        self.changed.notify_all();
        self.buffer.wake();
    }
}

/// The decoder's side.
impl Mailbox {
    #[inline]
    pub(crate) fn has_updates(&self) -> bool {
        self.has_updates.load(Ordering::Relaxed)
    }

    /// The updates, with the next step if it `has_room`. If there is none, it waits up to `timeout`.
    pub(crate) fn take_updates(&self, has_room: bool, timeout: Duration) -> Updates {
        let mut state = self.state.lock();
        if !timeout.is_zero() {
            self.changed.wait_while_for(&mut state, |state| !self.has_updates() && state.step.is_none(), timeout);
        }
        let step = if has_room { state.step.take() } else { None };
        if step.is_some() {
            self.changed.notify_all();
        }
        self.has_updates.store(state.step.is_some(), Ordering::Relaxed);
        Updates { attempt: state.attempt, step, withdrawn: state.withdrawn, reported: state.reported }
    }

    /// The number of the loader's present attempt.
    pub(crate) fn attempt(&self) -> u64 {
        self.state.lock().attempt
    }

    /// Gives the progress as of `position`, and ends an attempt with it if there is one to end.
    pub(crate) fn publish(&self, progress: &Progress, position: &Position, ended: Option<u64>) {
        let mut state = self.state.lock();
        state.progress = progress.clone();
        state.position = Some(position.clone());
        state.withdrawn.take_if(|id| progress.load.as_ref().is_none_or(|load| load.id != *id));
        if let Some(attempt) = ended {
            state.end_attempt(attempt);
        }
        self.changed.notify_all();
    }

    /// Says that a step of `attempt` has been taken, whose progress has been published.
    pub(crate) fn finish_step(&self, attempt: u64, action: Action) {
        let mut state = self.state.lock();
        if state.attempt == attempt {
            state.unfinished = state.unfinished.saturating_sub(1);
        }
        if let Action::Rows(mut images, _) = action
            && state.progress.load.is_some()
        {
            images.clear(MAX_SPARE_BYTES);
            state.spare = Some(images);
        }
        self.changed.notify_all();
    }

    /// Has the poller look for requests now.
    pub(crate) fn note_new_request(&self) {
        self.state.lock().has_new_request = true;
        self.changed.notify_all();
    }
}

/// The loader's side. A call that waits gives up after `timeout`, with `None`.
impl Mailbox {
    /// The number of the next attempt, and the request that it is for.
    pub(super) fn next_request(&self, timeout: Duration) -> Option<(u64, u64, Request)> {
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, |state| state.next_request().is_none(), timeout);
        let next = state.next_request().map(|(id, request)| (state.attempt, id, request.clone()));
        if next.is_none() {
            state.spare = None;
        }
        next
    }

    /// Waits until there is room for a step or, with `for_all`, until all steps have been taken.
    pub(super) fn wait(&self, attempt: u64, for_all: bool, timeout: Duration) -> Option<Result<(), AttemptEnded>> {
        let mut state = self.state.lock();
        let deadline = Instant::now() + timeout;
        while state.attempt == attempt && if for_all { state.unfinished > 0 } else { state.step.is_some() } {
            if Instant::now() > deadline {
                return None;
            }
            if self.changed.wait_for(&mut state, WAKE_INTERVAL).timed_out() {
                MutexGuard::unlocked(&mut state, || self.buffer.wake());
            }
        }
        Some(if state.attempt == attempt { Ok(()) } else { Err(AttemptEnded) })
    }

    /// Hands over a step for which there is room.
    pub(super) fn send(&self, attempt: u64, step: Step) -> Result<(), AttemptEnded> {
        let mut state = self.state.lock();
        if state.attempt != attempt {
            return Err(AttemptEnded);
        }
        state.step = Some(step);
        state.unfinished += 1;
        self.notify_all(state);
        Ok(())
    }

    /// Looks at the progress after the last step that has been taken.
    pub(super) fn progress<T>(&self, read: impl FnOnce(&Progress) -> T) -> T {
        read(&self.state.lock().progress)
    }

    /// Where the decoder took that step, or a later place.
    pub(super) fn position(&self) -> Option<Position> {
        self.state.lock().position.clone()
    }

    pub(super) fn spare_images(&self) -> Images {
        self.state.lock().spare.take().unwrap_or_default()
    }
}

/// The poller's side.
impl Mailbox {
    /// Waits up to `timeout` for a request to show in the binlog, and says whether one has.
    pub(super) fn wait_for_new_request(&self, timeout: Duration) -> bool {
        let mut state = self.state.lock();
        self.changed.wait_while_for(&mut state, |state| !state.has_new_request, timeout);
        mem::take(&mut state.has_new_request)
    }

    /// `pending` must have been read after the reports up to `reported` were written, and after `withdrawn` was missed.
    pub(super) fn post(&self, pending: Vec<(u64, Request)>, withdrawn: Option<u64>, reported: u64) {
        let mut state = self.state.lock();
        let withdrawn = withdrawn.filter(|id| state.progress.load.as_ref().is_some_and(|load| load.id == *id));
        let concerns_decoder = withdrawn.is_some() || reported != state.reported;
        state.pending = Some(pending);
        state.withdrawn = withdrawn;
        state.reported = reported;
        if concerns_decoder { self.notify_all(state) } else { _ = self.changed.notify_all() }
    }
}

impl State {
    fn end_attempt(&mut self, attempt: u64) {
        if self.attempt == attempt {
            self.attempt += 1;
            self.step = None;
            self.unfinished = 0;
        }
    }

    fn next_request(&self) -> Option<(u64, &Request)> {
        let mut pending = self.pending.as_ref().filter(|_| self.withdrawn.is_none())?.iter();
        let is_fresh = |(id, _): &&(u64, Request)| self.progress.ended.iter().all(|ended| ended.id != *id);
        let current = self.progress.load.as_ref().map(|load| (load.id, &load.request));
        let next = self.progress.queue.first().or_else(|| pending.find(is_fresh));
        current.or(next.map(|(id, request)| (*id, request)))
    }
}
