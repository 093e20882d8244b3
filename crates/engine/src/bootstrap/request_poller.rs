//! The thread that looks for requests, and writes to them what the state store has of their progress.

use std::mem;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_state::loads::is_own;
use rowtide_state::{Report, Requests, Stage, State};
use tracing::{info, warn};

use super::{Load, Mailbox, Progress};
use crate::error::Result;
use crate::stop::Stop;

const INTERVAL: Duration = Duration::from_secs(1);
/// While there is a load, a new checkpoint is looked for this often.
const BUSY_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct RequestPoller {
    requests: Box<dyn Requests>,
    mailbox: Arc<Mailbox>,
    /// Weak, since nothing waits for this thread, and the state holds a lock.
    state: Weak<Mutex<State>>,
    stop: Stop,
    /// The stored progress that the requests show.
    shown: Option<Arc<Progress>>,
    /// See [`Updates::reported`](super::Updates::reported).
    reported: u64,
}

impl RequestPoller {
    pub(super) fn new(
        requests: Box<dyn Requests>,
        mailbox: Arc<Mailbox>,
        state: Weak<Mutex<State>>,
        stop: Stop,
    ) -> Self {
        Self { requests, mailbox, state, stop, shown: None, reported: 0 }
    }

    pub(super) fn run(mut self) {
        let mut next_round = Instant::now();
        let mut failures = 0_u64;
        while !self.stop.is_requested() {
            let is_busy = self.mailbox.progress(|progress| progress.load.is_some() || !progress.ended.is_empty());
            let left = next_round.saturating_duration_since(Instant::now());
            let is_asked = self.mailbox.wait_for_new_request(if is_busy { left.min(BUSY_INTERVAL) } else { left });
            let stored = self.stored();
            if !is_asked && Instant::now() < next_round && (failures > 0 || stored == self.shown) {
                continue;
            }
            match self.round(stored) {
                Ok(()) if mem::take(&mut failures) > 1 => info!("bootstrap requests can be read again"),
                Ok(()) => {}
                Err(error) => {
                    failures += 1;
                    // Not at the first, which is only a lost connection as a rule.
                    if failures == 2 {
                        warn!("cannot serve bootstrap requests: {error}");
                    }
                }
            }
            next_round = Instant::now() + INTERVAL;
        }
    }

    /// A state that cannot be read has nothing new, and the checkpoint's thread says why.
    fn stored(&self) -> Option<Arc<Progress>> {
        let state = self.state.upgrade();
        state.and_then(|state| state.lock().bootstrap().ok()).unwrap_or_else(|| self.shown.clone())
    }

    fn round(&mut self, stored: Option<Arc<Progress>>) -> Result<()> {
        let current = self.mailbox.progress(|progress| progress.load.as_ref().map(|it| (it.id, it.request.clone())));
        let mut withdrawn = None;
        if let Some((id, request)) = current.filter(|(id, _)| !is_own(*id)) {
            let is_wanted = |(found, report): (_, Report)| found == request && !report.stage.is_final();
            withdrawn = (!self.requests.find(id)?.is_some_and(is_wanted)).then_some(id);
        }
        if stored != self.shown {
            self.report(&Progress::latest(&stored), withdrawn)?;
            self.shown = stored;
        }
        self.mailbox.post(self.requests.pending()?, withdrawn, self.reported);
        Ok(())
    }

    fn report(&mut self, stored: &Progress, withdrawn: Option<u64>) -> Result<()> {
        for ended in &stored.ended {
            if ended.revision >= self.reported {
                self.requests.report(ended.id, &ended.report)?;
                self.reported = ended.revision + 1;
            }
        }
        let requested = stored.load.as_ref().filter(|load| Some(load.id) != withdrawn && !is_own(load.id));
        if let Some(&Load { id, rows, total, .. }) = requested {
            let total = if total == 0 { 0 } else { total.max(rows) };
            self.requests.report(id, &Report { stage: Stage::Loading, rows, total })?;
        }
        Ok(())
    }
}
