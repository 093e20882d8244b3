//! Sending the metrics somewhere at intervals.

mod datadog;
mod log;

use std::time::Duration;

use tracing::{info, warn};

pub use datadog::{Datadog, DatadogError};

use crate::Metrics;
use crate::snapshot::{Series, Snapshot};

/// Where metrics are sent, and how often.
#[derive(Debug, Clone)]
pub struct Reporter {
    /// Where.
    pub destination: Destination,
    /// The time between two reports.
    pub interval: Duration,
}

/// Where a [`Reporter`] sends to.
#[derive(Debug, Clone)]
pub enum Destination {
    /// The log, in the lines of Dropwizard's `Slf4jReporter`.
    Log,
    /// Datadog.
    Datadog(Box<Datadog>),
}

impl Reporter {
    /// Reports after each `pause`, which is to wait for the time that it is given and say whether to go on.
    ///
    /// A report that fails is lost. The log says when that begins and when it ends.
    pub fn run(&self, metrics: &Metrics, mut pause: impl FnMut(Duration) -> bool) {
        let mut is_failing = false;
        while pause(self.interval) {
            let snapshot = metrics.snapshot();
            match &self.destination {
                Destination::Log => log::lines(&snapshot).for_each(|line| info!("{line}")),
                Destination::Datadog(datadog) => {
                    let outcome = datadog.send(&snapshot);
                    match (&outcome, is_failing) {
                        (Err(error), false) => warn!("{error}; trying again with each report"),
                        (Ok(()), true) => info!("metrics reach Datadog again"),
                        _ => {}
                    }
                    is_failing = outcome.is_err();
                }
            }
        }
    }
}

/// All but the series by table, which would flood a log, and each of which Datadog would bill.
fn reported(snapshot: &Snapshot) -> impl Iterator<Item = (&str, &Series)> {
    snapshot.series().filter(|(_, series)| series.labels.0.iter().all(|(name, _)| *name != "table"))
}
