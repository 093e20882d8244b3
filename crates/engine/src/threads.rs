//! Work on other threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_state::State;

use crate::error::{Cause, ErrorKind, Result};
use crate::stop::Stop;

/// Well within the time after which a server frees the lock of a session that idles.
const KEEP_ALIVE: Duration = Duration::from_secs(1);
/// How long a reader's thread may take to end, which is longer than it tries to connect.
const READER_PATIENCE: Duration = Duration::from_secs(60);

/// A thread that can be waited for with a deadline, since a sink or a server may block it for good.
pub(crate) struct Worker(mpsc::Receiver<Result<()>>);

impl Worker {
    /// `afterwards` runs however `work` ends, once its outcome can be had.
    pub(crate) fn spawn(
        name: &'static str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
        afterwards: impl FnOnce() + Send + 'static,
    ) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let body = move || {
            let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Cause::Crashed(name).into()));
            // Nobody listens if this thread was given up on.
            let _ = sender.send(outcome);
            afterwards();
        };
        thread::Builder::new().name(name.to_owned()).spawn(body).map_err(Cause::Thread)?;
        Ok(Self(receiver))
    }

    /// Waits until `deadline` for the work to end. The outcome is given only once.
    pub(crate) fn outcome(&self, deadline: Instant) -> Option<Result<()>> {
        self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    }

    /// The outcome of a reader. It is waited for only if the reader `is_ending`, as when it has ended the buffer's log.
    pub(crate) fn reader_outcome(&self, is_ending: bool) -> Option<Result<()>> {
        self.0.recv_timeout(if is_ending { READER_PATIENCE } else { Duration::ZERO }).ok()
    }
}

/// The first of `outcomes` that is a failure. The others are logged.
pub(crate) fn first_failure(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let mut failures = outcomes.into_iter().filter_map(Result::err).filter(|error| !error.is_stop_request());
    let first = failures.next();
    for error in failures {
        tracing::warn!("{error}");
    }
    first.map_or(Ok(()), Err)
}

/// Like [`first_failure`], but a failure that will not pass comes before one that would only be tried again.
pub(crate) fn first_lasting_failure<const N: usize>(mut outcomes: [Result<()>; N]) -> Result<()> {
    outcomes.sort_by_key(|outcome| outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable));
    first_failure(outcomes)
}

/// Runs `work`, which may wait for long, while the state's lock is kept alive.
pub fn keeping_lock<T>(state: &Mutex<State>, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let keep = |done: &Stop| {
        while done.pause(KEEP_ALIVE) {
            // A failure that matters shows again at the next use of the state.
            let _ = state.lock().keep_alive();
        }
    };
    beside(keep, work)
}

/// Runs `work` and, on another thread, `chore`, whose stop is requested when that has ended.
pub(crate) fn beside<T>(chore: impl FnOnce(&Stop) + Send, work: impl FnOnce() -> Result<T>) -> Result<T> {
    /// Also at a panic, which would otherwise wait for the chore for ever.
    struct StopOnDrop<'a>(&'a Stop);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.request();
        }
    }

    let done = Stop::default();
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("chore".to_owned());
        builder.spawn_scoped(scope, || chore(&done)).map_err(Cause::Thread)?;
        let _stop = StopOnDrop(&done);
        work()
    })
}
