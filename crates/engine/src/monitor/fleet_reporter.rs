//! The thread that keeps this instance's entry in the fleet fresh.
//!
//! It has a connection of its own, and the stream waits for it only twice, and briefly: at the start and at the end. An
//! instance joins once it holds the stream or stands by for it, so one that is refused at its start leaves no entry.

use std::mem;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_monitor::Role;
use rowtide_state::{Activity, Presence, Profile, Registration};
use tracing::{debug, info, warn};

use super::overview::StreamSettings;
use super::{Control, Overview};
use crate::Config;

/// The entry is refreshed as often as the heartbeat is written.
const INTERVAL: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_secs(3);
/// A change of role is looked for this often.
const TICK: Duration = Duration::from_secs(1);
/// How long the stream waits for the entry of its start or its end.
const PATIENCE: Duration = Duration::from_secs(3);

/// A request to refresh the entry now. It is answered by being dropped.
pub(super) struct RefreshRequest {
    is_last: bool,
    _done: Sender<()>,
}

/// The way to the fleet reporter, while there is one.
#[derive(Debug, Default)]
pub(super) struct FleetReporterHandle(Mutex<Option<Sender<RefreshRequest>>>);

impl FleetReporterHandle {
    pub(super) fn join(&self) {
        let line = self.0.lock().clone();
        call(line, false);
    }

    pub(super) fn leave(&self) {
        let line = self.0.lock().take();
        call(line, true);
    }
}

fn call(line: Option<Sender<RefreshRequest>>, is_last: bool) {
    let (done, answer) = mpsc::channel();
    if line.is_some_and(|line| line.send(RefreshRequest { is_last, _done: done }).is_ok()) {
        // The fleet reporter logs what has gone wrong.
        let _ = answer.recv_timeout(PATIENCE);
    }
}

pub(super) struct FleetReporter {
    settings: StreamSettings,
    /// The control of the stream that is reported on.
    control: Control,
    registration: Registration,
    calls: Receiver<RefreshRequest>,
    /// The rows of earlier runs with the same control, which are in the entries of those.
    earlier_rows: u64,
    /// The time of the last refresh, and the rows by then.
    last: (Instant, u64),
    failures: u64,
}

impl FleetReporter {
    pub(super) fn new(config: &Config, control: &Control) -> Self {
        let (settings, (line, calls)) = (StreamSettings::of(config), mpsc::channel());
        *control.monitor_state.fleet_reporter.0.lock() = Some(line);
        let registration = Registration::new(&settings.location, &config.client_id);
        let (control, earlier_rows) = (control.clone(), control.monitor_state.metrics.vitals().delivered_rows);
        Self { settings, control, registration, calls, earlier_rows, last: (Instant::now(), 0), failures: 0 }
    }

    pub(super) fn run(mut self) {
        // `None` until it has joined.
        let mut due = None;
        let mut role = Role::Single;
        loop {
            let call = match self.calls.recv_timeout(TICK) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            if call.as_ref().is_some_and(|call| call.is_last) {
                if due.is_some() {
                    self.refresh(role, true);
                }
                return;
            }
            let was = role;
            // A leader gives up its term as it stops, and is to be listed as the leader that it was.
            if !self.control.stop.is_requested() || call.is_some() {
                role = self.control.monitor_state.metrics.role();
            }
            if call.is_some() || role != was || due.is_some_and(|due| Instant::now() + TICK / 2 >= due) {
                self.refresh(role, false);
                due = Some(Instant::now() + if self.failures == 0 { INTERVAL } else { RETRY_INTERVAL });
            }
        }
    }

    fn refresh(&mut self, role: Role, is_stopping: bool) {
        let Overview { profile, is_following, position, vitals, .. } =
            self.settings.overview(&self.control.monitor_state);
        let profile = Profile { role: role.name().to_owned(), ..profile };
        let rows = vitals.delivered_rows - self.earlier_rows;
        let (then, rows_then) = mem::replace(&mut self.last, (Instant::now(), rows));
        let rate = (rows - rows_then) as f64 / then.elapsed().max(TICK).as_secs_f64();
        let activity = (role != Role::Standby && (is_following || is_stopping)).then(|| Activity {
            mode: Some(if vitals.buffer.is_archiving { "archive" } else { "live" }.to_owned()),
            position,
            lag_seconds: vitals.lag_seconds,
            rows_per_second: Some((rate * 10.0).round() / 10.0),
            buffer_used_bytes: Some(vitals.buffer.used_bytes),
            buffer_size_bytes: Some(vitals.buffer.size_bytes),
            buffer_disk_bytes: Some(vitals.buffer.disk_bytes),
        });
        let activity = activity.unwrap_or_default();
        let is_alone = role == Role::Single;
        match self.registration.refresh(&Presence { profile, activity, rows, is_alone, is_stopping }) {
            Ok(()) if mem::take(&mut self.failures) > 1 => info!("this instance's entry in the fleet is fresh again"),
            Ok(()) => {}
            Err(error) => {
                self.failures += 1;
                // The first failure is not logged, since it is usually only a lost connection.
                if self.failures == 2 {
                    warn!("cannot refresh this instance's entry, so `rowtide fleet` may show it as dead: {error}");
                } else {
                    debug!("cannot refresh this instance's entry in the fleet: {error}");
                }
            }
        }
    }
}
