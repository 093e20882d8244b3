//! The metrics, health and diagnostics of a stream.
//!
//! The stream's threads tell [`Metrics`] what they do, once per chunk or batch. A [`Snapshot`] is what that adds up to,
//! in Maxwell's names, and a [`Reporter`] sends one at intervals. A [`Diagnostic`] is a round trip made on request.

mod diagnostic;
mod metrics;
mod report;
mod snapshot;

pub use diagnostic::{CheckResult, Diagnosis, Diagnostic, Diagnostics, Outcome};
pub use metrics::{
    BufferFigures, BufferGauge, CascadeFigures, Counter, CustomMetrics, Decoding, Gauge, Heard, Incident, Metrics,
    MetricsOptions, Place, Reading, Role, RowKind, SchemaNote, Sent, Stall, Switch, TableLabel, TableRows, Tally,
    Timer, Vitals,
};
pub use report::{Datadog, DatadogError, Destination, Reporter};
pub use snapshot::{Gauges, Snapshot};
