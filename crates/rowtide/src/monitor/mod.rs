//! Watching a stream from the side.

mod binlog_check;
mod log_end;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_format::{Filter, FilterError};
use rowtide_monitor::{Diagnosis, Diagnostic, Diagnostics, Metrics, Place, Role, Snapshot, Stall};
use rowtide_state::State;

use crate::error::{Cause, Result};
use crate::{Config, Control};
use binlog_check::BinlogCheck;

/// The metrics, health, diagnostics and filter of the stream that a [`Control`] steers.
///
/// ```no_run
/// let (config, _notes) = rowtide::Config::from_pairs([("host", "db.example.com"), ("user", "cdc")])?;
/// let control = rowtide::Control::default();
/// let monitor = rowtide::Monitor::new(&config, &control);
/// std::thread::spawn(move || rowtide::run(config, &control));
/// print!("{}", monitor.metrics().to_prometheus());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Monitor(Arc<Watched>);

/// What a stream shares with those who watch it. It outlasts restarts of the stream's threads.
#[derive(Debug, Default)]
pub(crate) struct Watched {
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) diagnostics: Diagnostics,
    /// The state store, while the stream has it open.
    pub(crate) state: Arc<Mutex<Weak<Mutex<State>>>>,
    /// `None` until a configuration has been seen.
    filter: Mutex<Option<Arc<Filter>>>,
    has_monitor: AtomicBool,
}

impl Monitor {
    /// For the stream that is run with `config` and `control`, before or after it has started.
    ///
    /// From now on that stream keeps one more connection, to learn its lag.
    pub fn new(config: &Config, control: &Control) -> Self {
        let watched = Arc::clone(control.watched());
        watched.configure(config);
        watched.diagnostics.add(Arc::new(BinlogCheck::new(config, &watched)));
        watched.has_monitor.store(true, Ordering::Relaxed);
        Self(watched)
    }

    /// All metrics as they are now.
    pub fn metrics(&self) -> Snapshot {
        self.0.metrics.snapshot()
    }

    /// Fails while the reader, the decoder or the sink has made no progress for `metrics_stall_timeout`.
    pub fn health(&self) -> Result<(), Stall> {
        self.0.metrics.health()
    }

    /// The instance's part under `ha`, and otherwise [`Role::Single`].
    pub fn role(&self) -> Role {
        self.0.metrics.role()
    }

    /// Runs all checks at once, and blocks until they have ended or `timeout` has passed.
    pub fn diagnose(&self, timeout: Duration) -> Diagnosis {
        self.0.diagnostics.run(timeout)
    }

    /// Adds a check to those of the source and the sink, in place of any that has its name.
    pub fn add_diagnostic(&self, check: Arc<dyn Diagnostic>) {
        self.0.diagnostics.add(check);
    }

    /// The filter in force. It is empty if it has no rule.
    pub fn filter(&self) -> String {
        self.0.filter().to_string()
    }

    /// Replaces the filter, between two transactions and before any that commits after this call. It is not stored.
    pub fn set_filter(&self, rules: &str) -> Result<(), FilterError> {
        let filter = Arc::new(rules.parse()?);
        *self.0.filter.lock() = Some(filter);
        Ok(())
    }
}

impl Watched {
    /// The same `Arc` for as long as the filter is not replaced.
    pub(crate) fn filter(&self) -> Arc<Filter> {
        Arc::clone(self.filter.lock().get_or_insert_default())
    }

    pub(crate) fn configure(&self, config: &Config) {
        self.metrics.configure(config.metrics.clone());
        self.filter.lock().get_or_insert_with(|| Arc::new(config.filter.clone()));
    }
}

/// The threads that watch a stream. They are told to end on drop, and not waited for, since a server may hold them.
pub(crate) struct Watchers(Control);

impl Watchers {
    pub(crate) fn start(config: &Config, control: &Control) -> Result<Self> {
        let (watchers, watched) = (Self(Control::default()), control.watched());
        watched.configure(config);
        for reporter in config.reporters.clone() {
            let metrics = Arc::clone(&watched.metrics);
            watchers.spawn("reporter", move |end| reporter.run(&metrics, |time| end.pause(time)))?;
        }
        let (server, watched, reports) =
            (config.replication.clone(), Arc::clone(watched), !config.reporters.is_empty());
        watchers.spawn("lag", move |end| {
            let is_shown = || reports || watched.has_monitor.load(Ordering::Relaxed);
            log_end::watch(&server, &watched.metrics, || is_shown() && watched.metrics.role() != Role::Standby, end);
        })?;
        Ok(watchers)
    }

    fn spawn(&self, name: &str, body: impl FnOnce(&Control) + Send + 'static) -> Result<()> {
        let end = self.0.clone();
        thread::Builder::new().name(name.to_owned()).spawn(move || body(&end)).map_err(Cause::Thread)?;
        Ok(())
    }
}

impl Drop for Watchers {
    fn drop(&mut self) {
        self.0.stop();
    }
}

pub(crate) fn place(position: &Position) -> Place {
    Place { file: position.file_number(), offset: position.offset }
}
