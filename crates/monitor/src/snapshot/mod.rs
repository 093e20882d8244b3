//! All metrics at one moment, and the forms in which they are shown.

mod gauges;
mod json;
mod prometheus;

use std::fmt;
use std::time::Duration;

pub use gauges::Gauges;
use serde::Serialize;

/// Dropwizard's quantiles, with their names there.
pub(crate) const QUANTILES: [(&str, f64); 6] =
    [("p50", 0.5), ("p75", 0.75), ("p95", 0.95), ("p98", 0.98), ("p99", 0.99), ("p999", 0.999)];

/// The upper bounds of a histogram's buckets, in seconds.
const BOUNDS: [f64; 12] = [0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 60.0];

/// All metrics at one moment. It serializes as the body of `/metrics`.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub(crate) families: Vec<Family>,
}

#[derive(Debug, Clone)]
pub(crate) struct Family {
    pub(crate) name: String,
    pub(crate) help: &'static str,
    /// All of one kind.
    pub(crate) series: Vec<Series>,
}

#[derive(Debug, Clone)]
pub(crate) struct Series {
    pub(crate) labels: Labels,
    pub(crate) value: Value,
}

/// Names and values. They are displayed as Prometheus writes them, which leaves no line break in a value.
#[derive(Debug, Clone)]
pub(crate) struct Labels(pub(crate) Vec<(&'static str, String)>);

#[derive(Debug, Clone, Copy)]
pub(crate) enum Value {
    Gauge(Number),
    /// One of Maxwell's counters, which Prometheus is told is a gauge.
    Counter(u64),
    /// One of our own.
    Total(Number),
    Meter(Rates),
    Histogram(Distribution),
    /// Durations in seconds, and how often they were taken.
    Timer(Distribution, Rates),
    /// A histogram as Prometheus understands it.
    Buckets(Buckets),
}

/// All times since the start.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Buckets {
    pub(crate) count: u64,
    pub(crate) sum: Duration,
    /// How many were at most each of [`BOUNDS`].
    within: [u64; BOUNDS.len()],
}

/// Whole numbers stay whole, for readers of the JSON that tell the two apart.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(untagged)]
pub(crate) enum Number {
    Whole(u64),
    Real(f64),
}

/// A count, and its averages a second.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rates {
    pub(crate) count: u64,
    pub(crate) m1: f64,
    pub(crate) m5: f64,
    pub(crate) m15: f64,
    pub(crate) mean: f64,
}

/// The count is that of all values, and the rest describes the recent ones.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Distribution {
    pub(crate) count: u64,
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) mean: f64,
    pub(crate) stddev: f64,
    /// At [`QUANTILES`].
    pub(crate) quantiles: [f64; 6],
}

impl Snapshot {
    pub(crate) fn series(&self) -> impl Iterator<Item = (&str, &Series)> {
        self.families.iter().flat_map(|family| family.series.iter().map(|series| (family.name.as_str(), series)))
    }
}

impl Series {
    pub(crate) fn new<const N: usize>(labels: [(&'static str, &str); N], value: Value) -> Self {
        Self { labels: Labels(labels.map(|(name, value)| (name, value.to_owned())).into()), value }
    }
}

impl Buckets {
    pub(crate) fn record(&mut self, time: Duration) {
        (self.count, self.sum) = (self.count + 1, self.sum.saturating_add(time));
        let seconds = time.as_secs_f64();
        self.within.iter_mut().zip(BOUNDS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
    }

    /// Each bound as Prometheus writes it, with its count.
    fn cumulative(&self) -> impl Iterator<Item = (String, u64)> {
        BOUNDS.iter().map(f64::to_string).zip(self.within).chain([("+Inf".to_owned(), self.count)])
    }
}

impl Distribution {
    pub(crate) fn in_milliseconds(self) -> Self {
        let [min, max, mean, stddev] = [self.min, self.max, self.mean, self.stddev].map(|seconds| seconds * 1e3);
        Self { count: self.count, min, max, mean, stddev, quantiles: self.quantiles.map(|seconds| seconds * 1e3) }
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Self {
        Self::Whole(value)
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(value) => value.fmt(f),
            Self::Real(value) => value.fmt(f),
        }
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (name, value)) in self.0.iter().enumerate() {
            let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            write!(f, "{}{name}=\"{value}\"", if index == 0 { '{' } else { ',' })?;
        }
        if self.0.is_empty() { Ok(()) } else { f.write_str("}") }
    }
}
