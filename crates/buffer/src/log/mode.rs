//! When the log goes to disk, and when it stops.
//!
//! The way there is short and the way back is long: the sink has to stay caught up for a while. So a sink that
//! recovers for a moment, or fails again and again, causes one switch and not many.

use std::time::{Duration, Instant};

use rowtide_monitor::Switch;

use crate::Patience;

/// A reader that has had room for this long is no longer held back on end.
const RESPITE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct Mode {
    pub(crate) is_archiving: bool,
    /// This is true from a failure of the sink until a new sink has a cursor.
    is_sink_down: bool,
    /// Whether it has failed since the last review.
    has_sink_failed: bool,
    /// When the reader's present run of waits began, and when it last waited.
    held: Option<(Instant, Instant)>,
    calm_since: Option<Instant>,
}

/// What a review goes by.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Load {
    /// How long the oldest unacknowledged change has waited.
    pub(crate) waited: Option<Duration>,
    /// Whether the open group is larger than the ring.
    pub(crate) is_outgrown: bool,
}

impl Mode {
    pub(crate) fn note_sink_failure(&mut self) {
        self.is_sink_down = true;
        self.has_sink_failed = true;
    }

    pub(crate) fn note_new_sink(&mut self) {
        self.is_sink_down = false;
    }

    /// To be called at least once a [`RESPITE`] while the reader waits.
    pub(crate) fn note_held_back(&mut self, now: Instant) {
        self.held = Some((self.held_since(now).unwrap_or(now), now));
    }

    /// Changes the mode if that is due, and says why.
    pub(crate) fn review(&mut self, load: Load, patience: &Patience, now: Instant) -> Option<Switch> {
        let has_waited = |time| load.waited.is_some_and(|waited| waited >= time);
        let trouble = if std::mem::take(&mut self.has_sink_failed) || self.is_sink_down {
            Some(Switch::SinkError)
        } else if load.is_outgrown {
            Some(Switch::LargeTransaction)
        } else if has_waited(patience.waiting) {
            Some(Switch::SlowSink)
        } else {
            self.held_since(now).filter(|since| now - *since >= patience.held_back).map(|_| Switch::Overflow)
        };
        if !self.is_archiving {
            self.is_archiving = trouble.is_some();
            return trouble;
        }
        if trouble.is_some() || has_waited(patience.caught_up) {
            self.calm_since = None;
        } else if now - *self.calm_since.get_or_insert(now) >= patience.settling {
            *self = Self::default();
            return Some(Switch::CaughtUp);
        }
        None
    }

    fn held_since(&self, now: Instant) -> Option<Instant> {
        self.held.filter(|(_, last)| now - *last < RESPITE).map(|(since, _)| since)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The switches, by their half second, over two minutes in which `step` says how long a change has waited.
    fn switches(mut step: impl FnMut(&mut Mode, u32, Instant) -> u64) -> Vec<(u32, Switch)> {
        let (mut mode, start) = (Mode::default(), Instant::now());
        let review = |tick| {
            let now = start + Duration::from_millis(500) * tick;
            let load = Load { waited: Some(Duration::from_secs(step(&mut mode, tick, now))), is_outgrown: false };
            mode.review(load, &Patience::default(), now).map(|switch| (tick, switch))
        };
        (0..240).filter_map(review).collect()
    }

    #[test]
    fn a_sink_that_recovers_only_for_moments_causes_one_switch() {
        let limping = switches(|_, tick, _| if tick < 100 && tick % 5 == 0 { 6 } else { 0 });
        assert_eq!(limping, [(0, Switch::SlowSink), (102, Switch::CaughtUp)]);
        let flapping = switches(|mode, tick, _| {
            if tick < 100 && tick % 5 == 0 {
                mode.note_sink_failure();
                mode.note_new_sink();
            }
            0
        });
        assert_eq!(flapping, [(0, Switch::SinkError), (102, Switch::CaughtUp)]);
    }

    #[test]
    fn only_a_minute_of_waits_on_end_is_an_overflow() {
        let held_but_for = |pause: std::ops::Range<u32>| {
            switches(|mode, tick, now| {
                if !pause.contains(&tick) {
                    mode.note_held_back(now);
                }
                2
            })
        };
        assert_eq!(held_but_for(0..0), [(120, Switch::Overflow)]);
        assert_eq!(held_but_for(100..104), [(224, Switch::Overflow)]);
    }
}
