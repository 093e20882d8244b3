//! Asks the running instance to repair keys, a request for each few, and waits for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rowtide_engine::bootstrap;
use rowtide_state::{Repair, Report, Request, Requests, Stage};
use tracing::warn;

use super::digest::Digester;
use super::ownership::{Ownership, Version};
use super::request_key::RequestColumns;
use super::target::Target;
use super::{Result, Run, VerifyError};

/// Of one request, which every checkpoint carries while it is served.
const MAX_KEYS: usize = 1000;
const MAX_KEY_BYTES: usize = 16 << 10;
/// An end shows only with the next checkpoint, so there are enough to keep the instance busy until then.
const MAX_OPEN_REQUESTS: usize = 32;
const INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Repairs<'a> {
    run: &'a Run<'a>,
    requests: Box<dyn Requests>,
    ownership: Ownership<'a>,
    /// The request that is being filled, the place of its table, and the bytes of its keys.
    draft: Repair,
    slot: usize,
    bytes: usize,
    /// The number of each request that has not been seen to end, with the place of its table.
    open: VecDeque<(u64, usize)>,
    /// Why no more are made.
    failure: Option<String>,
    /// Whether a request could not be removed. Each further try might wait as long for a server that is gone.
    leaves_requests: bool,
}

impl<'a> Repairs<'a> {
    pub(super) fn new(run: &'a Run<'a>, digester: &'a mut Digester) -> Self {
        let requests = bootstrap::requests(run.config);
        let draft = Repair::default();
        let open = VecDeque::new();
        let ownership = Ownership::new(run, digester);
        Self { run, requests, ownership, draft, slot: 0, bytes: 0, open, failure: None, leaves_requests: false }
    }

    /// Has the row sent that has `key` in the table at `slot`, or else this `sealed_key`.
    pub(super) fn send(&mut self, slot: usize, key: &[u8], sealed_key: &[u8], targets: &mut [Target]) -> Result<()> {
        let is_sealed = targets[slot].request_columns.is_sealed;
        let values = if is_sealed {
            vec![String::from_utf8_lossy(sealed_key).into_owned()]
        } else {
            targets[slot].request_values(self.run, key)
        };
        self.add(slot, values, false, targets)
    }

    /// Has an extra `key` deleted, if its last `version` is this stream's.
    pub(super) fn delete(
        &mut self,
        slot: usize,
        key: &[u8],
        version: Version<'_>,
        targets: &mut [Target],
    ) -> Result<()> {
        if self.run.command.is_sole_writer && targets[slot].request_columns.are_in_messages() {
            return self.add(slot, targets[slot].request_values(self.run, key), true, targets);
        }
        self.ownership.add(slot, key, version);
        if self.ownership.is_full() { self.delete_own(targets) } else { Ok(()) }
    }

    fn delete_own(&mut self, targets: &mut [Target]) -> Result<()> {
        self.ownership
            .take_own(targets)?
            .into_iter()
            .try_for_each(|(slot, values)| self.add(slot, values, true, targets))
    }

    /// It waits while too many requests are open.
    fn add(&mut self, slot: usize, values: Vec<String>, is_extra: bool, targets: &mut [Target]) -> Result<()> {
        let count = self.draft.wanted.len() + self.draft.extra.len();
        let bytes = values.iter().map(|value| value.len() + 1).sum::<usize>();
        if slot != self.slot || count == MAX_KEYS || self.bytes + bytes > MAX_KEY_BYTES {
            self.submit(targets)?;
        }
        let keys = if is_extra { &mut self.draft.extra } else { &mut self.draft.wanted };
        keys.push(values);
        self.slot = slot;
        self.bytes += bytes;
        Ok(())
    }

    /// Waits until the sink has acknowledged all repairs.
    pub(super) fn finish(mut self, targets: &mut [Target]) -> Result<()> {
        self.delete_own(targets)?;
        self.submit(targets)?;
        self.await_all_but(0, targets)
    }

    fn submit(&mut self, targets: &mut [Target]) -> Result<()> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(());
        }
        self.await_all_but(MAX_OPEN_REQUESTS - 1, targets)?;
        let target = &mut targets[self.slot];
        let RequestColumns { key: columns, is_sealed, .. } = target.request_columns.clone();
        let draft = std::mem::take(&mut self.draft);
        if is_sealed && !self.run.config.output.column_rules.key().is_secret() {
            target.report.fail_repair("a rule hides a column of its messages' key, so a request needs mask_key_file");
            return Ok(());
        }
        let repair = Some(Arc::new(Repair { columns, is_sealed, ..draft }));
        let table = target.shape.table.name.clone();
        let comment = Some("repair".to_owned());
        if self.failure.is_none() {
            match self.requests.add(&Request { table, condition: None, comment, repair }) {
                Ok(id) => self.open.push_back((id, self.slot)),
                Err(error) => self.failure = Some(error.to_string()),
            }
        }
        self.failure.iter().for_each(|failure| target.report.fail_repair(failure));
        Ok(())
    }

    fn await_all_but(&mut self, count: usize, targets: &mut [Target]) -> Result<()> {
        while let Some(&(id, slot)) = self.open.front().filter(|_| self.open.len() > count) {
            let ended =
                self.failure.clone().map_or_else(|| self.await_end(id), |failure| Err(VerifyError::Failed(failure)));
            let report = &mut targets[slot].report;
            match ended {
                Ok(Report { stage, rows, .. }) => {
                    *report.repaired.get_or_insert(0) += rows;
                    if let Stage::Failed(why) = stage {
                        report.fail_repair(&why);
                    }
                }
                Err(VerifyError::Failed(why)) => report.fail_repair(self.failure.insert(why)),
                Err(VerifyError::Stopped) => return Err(VerifyError::Stopped),
            }
            self.remove_first();
        }
        Ok(())
    }

    fn await_end(&mut self, id: u64) -> Result<Report> {
        let mut last = Report::default();
        let mut since = Instant::now();
        let wait = self.run.command.wait;
        loop {
            match self.requests.find(id) {
                Ok(None) => return Err(VerifyError::Failed("its request has been withdrawn".to_owned())),
                Ok(Some((_, report))) if report.stage.is_final() => return Ok(report),
                Ok(Some((_, report))) if report != last => (last, since) = (report, Instant::now()),
                Err(error) if !error.is_transient() || since.elapsed() > wait => return Err(error.into()),
                _ if since.elapsed() > wait => {
                    return Err(VerifyError::Failed(format!(
                        "no instance has worked on it for {wait:?}. It needs a running one with this client_id, which \
                         is through with any bootstrap at hand"
                    )));
                }
                _ => {}
            }
            self.run.pause(INTERVAL)?;
        }
    }

    fn remove_first(&mut self) {
        let first = self.open.pop_front().filter(|_| !self.leaves_requests);
        if let Some(Err(error)) = first.map(|(id, _)| self.requests.withdraw(id)) {
            self.leaves_requests = true;
            warn!("cannot remove the requests for repairs, which an instance may still serve: {error}");
            self.failure.get_or_insert(error.to_string());
        }
    }
}

impl Drop for Repairs<'_> {
    fn drop(&mut self) {
        while !self.open.is_empty() {
            self.remove_first();
        }
    }
}
