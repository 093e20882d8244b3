//! A count with its moving averages, as Dropwizard's meters work them out.

use std::time::{Duration, Instant};

use crate::snapshot::Rates;

const TICK: Duration = Duration::from_secs(5);
/// The seconds over which each average fades.
const PERIODS: [f64; 3] = [60.0, 300.0, 900.0];

/// It needs no timer: ticks that have passed are made up for when it is next used.
#[derive(Debug)]
pub(super) struct Meter {
    started: Instant,
    ticked: Instant,
    count: u64,
    count_at_tick: u64,
    /// `None` until the first tick, which sets them outright.
    averages: Option<[f64; 3]>,
}

impl Meter {
    pub(super) fn new(now: Instant) -> Self {
        Self { started: now, ticked: now, count: 0, count_at_tick: 0, averages: None }
    }

    pub(super) fn mark(&mut self, events: u64, now: Instant) {
        self.tick(now);
        self.count += events;
    }

    pub(super) fn rates(&mut self, now: Instant) -> Rates {
        self.tick(now);
        let [m1, m5, m15] = self.averages.unwrap_or_default();
        let seconds = (now - self.started).as_secs_f64();
        Rates { count: self.count, m1, m5, m15, mean: if seconds > 0.0 { self.count as f64 / seconds } else { 0.0 } }
    }

    fn tick(&mut self, now: Instant) {
        let ticks = (now - self.ticked).as_secs() / TICK.as_secs();
        if ticks == 0 {
            return;
        }
        self.ticked += Duration::from_secs(ticks * TICK.as_secs());
        // All that is uncounted came in the first of these ticks.
        let rate = (self.count - self.count_at_tick) as f64 / TICK.as_secs_f64();
        self.count_at_tick = self.count;
        for (average, period) in self.averages.get_or_insert([rate; 3]).iter_mut().zip(PERIODS) {
            let kept = (-TICK.as_secs_f64() / period).exp();
            *average = (*average * kept + rate * (1.0 - kept)) * kept.powf((ticks - 1) as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_average_fades_by_e_in_its_period() {
        let start = Instant::now();
        let mut meter = Meter::new(start);
        meter.mark(3, start);
        assert_eq!(meter.rates(start + TICK).m1, 0.6);
        let later = meter.rates(start + TICK + Duration::from_secs(60));
        assert!((later.m1 - 0.220_727_66).abs() < 1e-6 && (later.m15 - 0.561_304_19).abs() < 1e-6, "{later:?}");
        assert_eq!((later.count, later.mean), (3, 3.0 / 65.0));
    }
}
