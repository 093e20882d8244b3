//! The distribution of the last five minutes' values, to within 1% and in at most 200 KB.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use crate::snapshot::{Distribution, QUANTILES};

const WINDOW: Duration = Duration::from_secs(5 * 60);
/// Values leave the window a slice at a time.
const SLICE: Duration = Duration::from_secs(60);
/// A greater value counts as this one, which bounds the memory. In microseconds it is 51 days.
const GREATEST: u64 = 1 << 42;

#[derive(Debug, Clone, Default)]
pub(super) struct Window {
    /// The number of values since the start.
    count: u64,
    /// Oldest first, each with its start.
    slices: VecDeque<(Instant, Histogram<u64>)>,
}

impl Window {
    /// Records each value as often as is said beside it.
    pub(super) fn record(&mut self, values: impl IntoIterator<Item = (u64, u64)>, now: Instant) {
        if self.slices.back().is_none_or(|(start, _)| now - *start >= SLICE) {
            self.slices.retain(|(start, _)| now - *start < WINDOW);
            self.slices.push_back((now, histogram()));
        }
        let Some((_, slice)) = self.slices.back_mut() else { return };
        for (value, times) in values {
            slice.record_n(value.min(GREATEST), times).expect("the histogram grows as needed");
            self.count += times;
        }
    }

    /// All zeros, but for the count, if the window is empty. Each value is divided by `unit`.
    pub(super) fn distribution(&self, unit: f64, now: Instant) -> Distribution {
        let mut all = histogram();
        for (_, slice) in self.slices.iter().filter(|(start, _)| now - *start < WINDOW) {
            all.add(slice).expect("the histogram grows as needed");
        }
        Distribution {
            count: self.count,
            min: all.min() as f64 / unit,
            max: all.max() as f64 / unit,
            mean: all.mean() / unit,
            stddev: all.stdev() / unit,
            quantiles: QUANTILES.map(|(_, quantile)| all.value_at_quantile(quantile) as f64 / unit),
        }
    }
}

fn histogram() -> Histogram<u64> {
    Histogram::new(2).expect("two significant digits are allowed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_follow_the_weights() {
        let (mut window, now) = (Window::default(), Instant::now());
        window.record([(1, 90), (100, 9), (u64::MAX, 1)], now);
        let Distribution { count, min, max, quantiles, .. } = window.distribution(1.0, now);
        assert_eq!((count, min, &quantiles[..4]), (100, 1.0, &[1.0, 1.0, 100.0, 100.0][..]));
        assert!((max / GREATEST as f64 - 1.0).abs() < 0.01);
    }

    #[test]
    fn old_values_leave_but_stay_counted() {
        let (mut window, start) = (Window::default(), Instant::now());
        for minute in 0..100 {
            window.record([(minute.into(), 1)], start + SLICE * minute);
        }
        let recent = window.distribution(1.0, start + SLICE * 99);
        assert_eq!((window.slices.len(), recent.min, recent.max), (5, 95.0, 99.0));
        let idle = window.distribution(1.0, start + SLICE * 200);
        assert_eq!((idle.count, idle.min, idle.max, idle.mean, idle.quantiles), (100, 0.0, 0.0, 0.0, [0.0; 6]));
    }
}
