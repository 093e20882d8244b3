//! Gauges of something other than the stream.

use super::{Family, Labels, Number, Series, Snapshot, Value};

/// Named values with labels, for Prometheus.
#[derive(Debug, Default)]
pub struct Gauges(Vec<Family>);

impl Gauges {
    /// Adds a gauge with all its series. Labels may hold any text. One without a series is left out.
    pub fn add(
        &mut self,
        name: String,
        help: &'static str,
        series: impl IntoIterator<Item = (Vec<(&'static str, String)>, f64)>,
    ) {
        let gauge = |(labels, value)| Series { labels: Labels(labels), value: Value::Gauge(Number::Real(value)) };
        self.0.push(Family { name, help, series: series.into_iter().map(gauge).collect() });
    }

    /// Writes the gauges in version 0.0.4 of Prometheus's text format.
    pub fn into_prometheus(self) -> String {
        Snapshot { families: self.0 }.to_prometheus()
    }
}
