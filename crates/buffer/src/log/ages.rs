//! How long the oldest unacknowledged change has waited, known in bounded memory however long the log is.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const FINEST_STEP: Duration = Duration::from_millis(50);
const MAX_SAMPLES: usize = 4096;

/// Addresses, each with the time at which the log from there on began to be released. An age errs on the old side.
#[derive(Debug, Default)]
pub(crate) struct Ages(VecDeque<(u64, Instant)>);

impl Ages {
    pub(crate) fn note(&mut self, at: u64, now: Instant) {
        if self.0.back().is_some_and(|(_, last)| now.saturating_duration_since(*last) < FINEST_STEP) {
            return;
        }
        if self.0.len() == MAX_SAMPLES {
            self.0 = self.0.iter().copied().step_by(2).collect();
        }
        self.0.push_back((at, now));
    }

    /// Notes that only the addresses from `at` up to `end` still wait.
    pub(crate) fn pass(&mut self, at: u64, end: u64) {
        while !self.0.is_empty() && self.0.get(1).map_or(end, |(next, _)| *next) <= at {
            self.0.pop_front();
        }
    }

    /// `None` if nothing waits.
    pub(crate) fn oldest(&self, now: Instant) -> Option<Duration> {
        self.0.front().map(|(_, since)| now.saturating_duration_since(*since))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_wait_keeps_its_age_in_few_samples() {
        let (mut ages, start, second) = (Ages::default(), Instant::now(), Duration::from_secs(1));
        (0..100_000).for_each(|at| ages.note(at.into(), start + second * at));
        let now = start + second * 100_000;
        assert!(ages.0.len() <= MAX_SAMPLES);
        assert_eq!(ages.oldest(now), Some(second * 100_000));
        ages.pass(99_990, 100_000);
        assert_eq!(ages.oldest(now), Some(second * 10));
        ages.pass(100_000, 100_000);
        assert_eq!(ages.oldest(now), None);
    }
}
