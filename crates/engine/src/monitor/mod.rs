//! Watching a stream from the side.

mod binlog_check;
mod control;
mod fleet_reporter;
mod log_end;
mod overview;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_change::{Filter, FilterError};
use rowtide_monitor::{Diagnosis, Diagnostic, Diagnostics, Metrics, Role, Snapshot, Stall};
use rowtide_state::{Fleet, State};

use crate::Config;
use crate::error::{Cause, Error, Result};
use crate::selection::LiveFilter;
use crate::stop::Stop;
use binlog_check::BinlogCheck;
pub use control::Control;
use fleet_reporter::{FleetReporter, FleetReporterHandle};
use overview::StreamSettings;
pub use overview::{BootstrapSummary, Overview};

/// The metrics, health, diagnostics and filter of the stream that a [`Control`] steers.
#[derive(Debug, Clone)]
pub struct Monitor {
    monitor_state: Arc<MonitorState>,
    settings: Arc<StreamSettings>,
}

/// What a stream shares with those who watch it. It outlasts restarts of the stream's threads.
#[derive(Debug, Default)]
pub(crate) struct MonitorState {
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) diagnostics: Diagnostics,
    /// The state store, while the stream has it open.
    pub(crate) state: Arc<Mutex<Weak<Mutex<State>>>>,
    pub(crate) filter: LiveFilter,
    /// The filter of the latest configuration, as text.
    configured_filter: Mutex<String>,
    /// The checks that a monitor has been given. All others belong to one run.
    lasting_checks: Mutex<Vec<String>>,
    has_monitor: AtomicBool,
    /// The names of the binlog's files without their numbers, which are all that the metrics have.
    log_stem: Mutex<Option<String>>,
    fleet_reporter: FleetReporterHandle,
}

impl Monitor {
    /// For the stream that is run with `config` and `control`, before or after it has started.
    pub fn new(config: &Config, control: &Control) -> Self {
        let monitor_state = Arc::clone(&control.monitor_state);
        monitor_state.configure(config);
        monitor_state.diagnostics.add(Arc::new(BinlogCheck::new(config, &monitor_state)));
        monitor_state.has_monitor.store(true, Ordering::Relaxed);
        Self { monitor_state, settings: Arc::new(StreamSettings::of(config)) }
    }

    /// All metrics as they are now.
    pub fn metrics(&self) -> Snapshot {
        self.monitor_state.metrics.snapshot()
    }

    /// What a person looks at first. It asks no server.
    pub fn overview(&self) -> Overview {
        self.settings.overview(&self.monitor_state)
    }

    /// Asks the state store for the instances that share it.
    pub fn fleet(&self) -> Result<Fleet, Error> {
        Ok(Fleet::read(&self.settings.location)?)
    }

    /// Asks the state store for up to eight bootstraps: those that have not ended, and then the newest that have.
    pub fn bootstraps(&self) -> Result<Vec<BootstrapSummary>, Error> {
        self.settings.bootstraps()
    }

    /// Fails while the reader, the decoder or the sink has made no progress for `metrics_stall_timeout`.
    pub fn health(&self) -> Result<(), Stall> {
        self.monitor_state.metrics.health()
    }

    /// The instance's part under `ha`, and otherwise [`Role::Single`].
    pub fn role(&self) -> Role {
        self.monitor_state.metrics.role()
    }

    /// Runs all checks at once, and blocks until they have ended or `timeout` has passed.
    pub fn diagnose(&self, timeout: Duration) -> Diagnosis {
        self.monitor_state.diagnostics.run(timeout)
    }

    /// Adds a check to those of the source and the sink, in place of any that has its name.
    pub fn add_diagnostic(&self, check: Arc<dyn Diagnostic>) {
        let mut lasting = self.monitor_state.lasting_checks.lock();
        if !lasting.iter().any(|name| name == check.name()) {
            lasting.push(check.name().to_owned());
        }
        self.monitor_state.diagnostics.add(check);
    }

    /// The filter in force. It is empty if it has no rule.
    pub fn filter(&self) -> String {
        self.monitor_state.filter.get().to_string()
    }

    /// Replaces the filter, between two transactions and before any that commits after this call.
    ///
    /// It is not stored, and holds until the control is used with a configuration that has another filter.
    pub fn set_filter(&self, rules: &str) -> Result<(), FilterError> {
        let live = &self.monitor_state.filter;
        live.set(rules.parse::<Filter>()?.within(live.get().lists()));
        Ok(())
    }
}

impl MonitorState {
    /// Says that this instance holds the stream, from `start` on. It waits briefly for its entry to be written.
    pub(crate) fn join_fleet(&self, start: &Position) {
        self.note_log_name(start);
        self.fleet_reporter.join();
    }

    fn note_log_name(&self, position: &Position) {
        *self.log_stem.lock() = position.file.rsplit_once('.').map(|(stem, _)| stem.to_owned());
    }

    fn is_following(&self) -> bool {
        self.state.lock().strong_count() > 0
    }

    pub(crate) fn configure(&self, config: &Config) {
        self.metrics.configure(config.metrics.clone());
        // The same configuration comes once with a monitor and again with its run, and must not undo a `set_filter`.
        let mut configured = self.configured_filter.lock();
        let rules = format!("{} {:?}", config.filter, config.filter.lists());
        if *configured != rules {
            *configured = rules;
            self.filter.set(config.filter.clone());
        }
    }

    /// Drops what an earlier run with the same control has left, but for its counts.
    fn begin_run(&self, config: &Config) {
        self.configure(config);
        self.metrics.set_role(Role::Single);
        let binlog = BinlogCheck::new(config, self);
        let lasting = self.lasting_checks.lock();
        let is_lasting = |name: &str| lasting.iter().any(|own| own == name);
        self.diagnostics.retain(|name| name == binlog.name() || is_lasting(name));
        if self.has_monitor.load(Ordering::Relaxed) && !is_lasting(binlog.name()) {
            self.diagnostics.add(Arc::new(binlog));
        }
    }
}

/// The threads that watch a stream. They are told to end on drop, and not waited for, since a server may hold them.
///
/// Only the entry in the fleet gets a moment to say that the instance has stopped.
pub(crate) struct MonitorThreads {
    end: Stop,
    monitor_state: Arc<MonitorState>,
}

impl MonitorThreads {
    pub(crate) fn start(config: &Config, control: &Control) -> Result<Self> {
        let monitor_state = &control.monitor_state;
        let threads = Self { end: Stop::default(), monitor_state: Arc::clone(monitor_state) };
        monitor_state.begin_run(config);
        for reporter in config.reporters.clone() {
            let metrics = Arc::clone(&monitor_state.metrics);
            threads.spawn("reporter", move |end| reporter.run(&metrics, |time| end.pause(time)))?;
        }
        let is_in_fleet = !config.replay;
        if is_in_fleet {
            let fleet_reporter = FleetReporter::new(config, control);
            threads.spawn("fleet", |_| fleet_reporter.run())?;
        }
        let server = config.replication.clone();
        let monitor_state = Arc::clone(monitor_state);
        let reports = !config.reporters.is_empty();
        threads.spawn("lag", move |end| {
            let is_shown = || {
                reports
                    || monitor_state.has_monitor.load(Ordering::Relaxed)
                    || is_in_fleet && monitor_state.is_following()
            };
            log_end::watch(
                &server,
                &monitor_state,
                || is_shown() && monitor_state.metrics.role() != Role::Standby,
                end,
            );
        })?;
        Ok(threads)
    }

    fn spawn(&self, name: &str, body: impl FnOnce(&Stop) + Send + 'static) -> Result<()> {
        let end = self.end.clone();
        thread::Builder::new().name(name.to_owned()).spawn(move || body(&end)).map_err(Cause::Thread)?;
        Ok(())
    }
}

impl Drop for MonitorThreads {
    fn drop(&mut self) {
        self.end.request();
        self.monitor_state.fleet_reporter.leave();
    }
}
