//! Metrics that a consumer adds to rowtide's own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::meter::Meter;
use super::microseconds;
use super::window::Window;
use crate::snapshot::{Family, Series, Value};

/// No metric of rowtide's own starts with this.
const PREFIX: &str = "rowtide_consumer_";

/// A count that only grows. Its clones are the same counter.
#[derive(Debug, Clone, Default)]
pub struct Counter(Arc<AtomicU64>);

impl Counter {
    /// Adds `count`.
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Ordering::Relaxed);
    }
}

/// A number that goes up and down, and is 0 at first. Its clones are the same gauge.
#[derive(Debug, Clone, Default)]
pub struct Gauge(Arc<AtomicU64>);

impl Gauge {
    /// Sets it, unless `value` is infinite or NaN, which not every reader of metrics could take.
    pub fn set(&self, value: f64) {
        if value.is_finite() {
            self.0.store(value.to_bits(), Ordering::Relaxed);
        }
    }
}

/// How often something happens, and how long it has taken in the last five minutes. Its clones are the same timer.
#[derive(Debug, Clone)]
pub struct Timer(Arc<Mutex<(Window, Meter)>>);

impl Timer {
    /// Adds one occurrence. This takes a lock and reads the clock, so it suits a batch better than a row.
    pub fn record(&self, time: Duration) {
        let ((window, meter), now) = (&mut *self.0.lock(), Instant::now());
        window.record([(microseconds(time), 1)], now);
        meter.mark(1, now);
    }
}

impl Default for Timer {
    fn default() -> Self {
        Self(Arc::new(Mutex::new((Window::default(), Meter::new(Instant::now())))))
    }
}

/// A consumer's metrics, by name.
///
/// Asking for a name again gives the same metric, or replaces it if that was of another kind.
#[derive(Debug, Default)]
pub struct CustomMetrics(Mutex<BTreeMap<String, (&'static str, Metric)>>);

#[derive(Debug, Clone)]
enum Metric {
    Counter(Counter),
    Gauge(Gauge),
    Timer(Timer),
}

impl CustomMetrics {
    /// The counter called `name`.
    pub fn counter(&self, name: &str, help: &'static str) -> Counter {
        self.find(name, help, Metric::Counter, |found| if let Metric::Counter(it) = found { Some(it) } else { None })
    }

    /// The gauge called `name`.
    pub fn gauge(&self, name: &str, help: &'static str) -> Gauge {
        self.find(name, help, Metric::Gauge, |found| if let Metric::Gauge(it) = found { Some(it) } else { None })
    }

    /// The timer called `name`.
    pub fn timer(&self, name: &str, help: &'static str) -> Timer {
        self.find(name, help, Metric::Timer, |found| if let Metric::Timer(it) = found { Some(it) } else { None })
    }

    fn find<T: Clone + Default>(
        &self,
        name: &str,
        help: &'static str,
        wrap: fn(T) -> Metric,
        unwrap: fn(Metric) -> Option<T>,
    ) -> T {
        // Made legal here, so that two names cannot become one on their way to Prometheus.
        let name = format!("{PREFIX}{}", name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"));
        let mut all = self.0.lock();
        let metric = all.remove(&name).and_then(|(_, found)| unwrap(found)).unwrap_or_default();
        all.insert(name, (help, wrap(metric.clone())));
        metric
    }

    pub(super) fn families(&self) -> Vec<Family> {
        let family = |(name, (help, metric)): (&String, &(&'static str, Metric))| Family {
            name: name.clone(),
            help,
            series: vec![Series::new([], metric.value())],
        };
        self.0.lock().iter().map(family).collect()
    }
}

impl Metric {
    fn value(&self) -> Value {
        match self {
            Self::Counter(Counter(count)) => Value::Total(count.load(Ordering::Relaxed).into()),
            Self::Gauge(Gauge(bits)) => Value::Gauge(f64::from_bits(bits.load(Ordering::Relaxed)).into()),
            Self::Timer(Timer(shared)) => {
                let ((window, meter), now) = (&mut *shared.lock(), Instant::now());
                Value::Timer(window.distribution(super::names::MICROSECONDS, now), meter.rates(now))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Metrics;

    #[test]
    fn a_name_stands_for_one_metric_whatever_its_spelling() {
        let metrics = Metrics::default();
        let custom = metrics.custom();
        custom.counter("docs.total", "Old.").add(2);
        custom.counter("docs total", "Two\nlines \\ one.").add(3);
        custom.counter("depth", "").add(9);
        [1.5, f64::NAN].into_iter().for_each(|value| custom.gauge("depth", "").set(value));
        custom.timer("wait_seconds", "").record(Duration::from_micros(100));
        let text = metrics.snapshot().to_prometheus();
        for line in [
            r"# HELP rowtide_consumer_docs_total Two\nlines \\ one.",
            "rowtide_consumer_docs_total 5",
            "# TYPE rowtide_consumer_depth gauge",
            "rowtide_consumer_depth 1.5",
            r#"rowtide_consumer_wait_seconds{quantile="0.5"} 0.0001"#,
        ] {
            assert_eq!(text.lines().filter(|found| *found == line).count(), 1, "{line} in {text}");
        }
    }
}
