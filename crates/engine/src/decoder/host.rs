//! The stream as its encoder sees it: it waits for a schema registry, and counts.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rowtide_change::{EncodeError, Host, RegistryCall, Setback};
use rowtide_monitor::{Decoding, Incident, Metrics};
use rowtide_sinks::Backoff;
use tracing::{info, warn};

use crate::error::{Cause, Error, ErrorKind};
use crate::stop::Stop;

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(10));
/// How soon a stop is noticed while a call is under way.
const TICK: Duration = Duration::from_millis(50);

pub(super) struct StreamHost {
    pub(super) stop: Stop,
    pub(super) metrics: Arc<Metrics>,
}

impl StreamHost {
    /// The call has a thread of its own, so that a stop need not wait for a registry that is silent.
    fn try_once(&self, call: RegistryCall) -> Result<Result<u32, Setback>, EncodeError> {
        let (sender, answer) = mpsc::channel();
        if let Err(cause) = thread::Builder::new().name("registry".to_owned()).spawn(move || sender.send(call())) {
            return Ok(Err(Setback::Passing(format!("cannot start a thread to call the schema registry: {cause}"))));
        }
        loop {
            match answer.recv_timeout(TICK) {
                Ok(outcome) => return Ok(outcome),
                Err(_) if self.stop.is_requested() => return Err(EncodeError::Stopped),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Ok(Err(Setback::Lasting(
                        "the call to the schema registry has panicked. Report this".to_owned(),
                    )));
                }
            }
        }
    }

    fn try_until_answered(&self, call: &RegistryCall) -> Result<u32, EncodeError> {
        let mut backoff = BACKOFF;
        let mut has_failed = false;
        loop {
            match self.try_once(Arc::clone(call))? {
                Ok(id) => {
                    if has_failed {
                        info!("the schema registry answers again");
                    }
                    return Ok(id);
                }
                Err(Setback::Lasting(problem)) => return Err(EncodeError::Unfit(problem)),
                Err(Setback::Passing(problem)) => {
                    has_failed = true;
                    let pause = backoff.next_pause();
                    warn!("{problem}. The stream waits for it, and tries again in {pause:?}");
                    if !self.stop.pause(pause) {
                        return Err(EncodeError::Stopped);
                    }
                }
            }
        }
    }
}

impl Host for StreamHost {
    fn call_registry(&self, call: RegistryCall) -> Result<u32, EncodeError> {
        self.metrics.set_decoding(Decoding::WaitingForRegistry);
        let outcome = self.try_until_answered(&call);
        self.metrics.set_decoding(Decoding::Working);
        outcome
    }

    fn count_bulk_change(&self) {
        self.metrics.count(Incident::BulkChange);
    }
}

/// What a message that is of no transaction has failed with.
pub(super) fn outside_transaction(error: EncodeError) -> Error {
    match error {
        EncodeError::Stopped => Cause::Stopped.into(),
        other => Error::new(ErrorKind::Invalid, other),
    }
}
