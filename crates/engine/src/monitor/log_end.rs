//! Looks up the end of the server's log every second, which is what lag is measured against.

use std::mem;
use std::time::{Duration, Instant};

use rowtide_binlog::Position;
use rowtide_monitor::Place;
use rowtide_mysql::{ConnectOptions, Connection, Error};
use tracing::{debug, warn};

use super::MonitorState;
use crate::place::place;
use crate::stop::Stop;

const INTERVAL: Duration = Duration::from_secs(1);

/// Looks while the lag `is_wanted`, until `end` is stopped.
pub(super) fn watch(server: &ConnectOptions, monitor_state: &MonitorState, is_wanted: impl Fn() -> bool, end: &Stop) {
    let mut poller = None;
    let mut failures = 0_u64;
    let mut dumps = 0;
    loop {
        // A former primary may well go on answering, with places that say nothing of the new one's log.
        if mem::replace(&mut dumps, monitor_state.metrics.dumps()) != dumps {
            poller = None;
        }
        if is_wanted() {
            match poller.take().map_or_else(|| LogEndPoller::open(server), Ok).and_then(|open| open.look(monitor_state))
            {
                Ok(open) => (poller, failures) = (Some(open), 0),
                Err(error) => {
                    failures += 1;
                    // Not at the first, which the stream itself reports if it matters.
                    if failures == 5 {
                        warn!("the lag cannot be measured, and is reported as growing: {error}");
                    } else {
                        debug!("the lag cannot be measured: {error}");
                    }
                }
            }
        }
        if !end.pause(INTERVAL) {
            return;
        }
    }
}

struct LogEndPoller {
    connection: Connection,
    /// The end of each binlog file, oldest first.
    ends: Vec<Place>,
}

impl LogEndPoller {
    fn open(server: &ConnectOptions) -> Result<Self, Error> {
        Ok(Self { connection: Connection::open(server)?, ends: Vec::new() })
    }

    fn look(mut self, monitor_state: &MonitorState) -> Result<Self, Error> {
        let at = Instant::now();
        let position = self.connection.current_position(false)?;
        monitor_state.note_log_name(&position);
        let end = place(&position);
        match self.ends.last_mut() {
            Some(last) if last.file == end.file => *last = end,
            // To list them the server opens every file, so that is done only after a rotation.
            _ => {
                let files = self.connection.binlog_files()?.into_iter();
                let listed = files.map(|(name, size)| place(&Position::in_file(name, size)));
                self.ends = listed.filter(|closed| closed.file < end.file).chain([end]).collect();
            }
        }
        monitor_state.metrics.saw_log(at, self.ends.clone());
        Ok(self)
    }
}
