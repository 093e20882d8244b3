//! How far delivery is behind the server.
//!
//! The stream alone cannot tell: to it, an idle server and a dead connection look the same. So the end of the log is
//! looked up every second. There is no lag while the newest look is fresh and delivery has passed it. Otherwise the
//! oldest undelivered change is no older than the last look that delivery did pass, nor than the transaction that
//! delivery has got to, and the lag is the smaller of those two ages. The first needs no server's clock, and the second
//! covers a backlog from before the start.

use std::time::{Duration, Instant};

/// A look that is older than this says nothing about the present.
const FRESH: Duration = Duration::from_secs(3);

/// A place in the binlog.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The number in the file's name.
    pub file: u64,
    /// The offset in that file.
    pub offset: u64,
}

#[derive(Debug)]
pub(super) struct Lag {
    delivered: Place,
    /// The commit time of the transaction that delivery has got to, since the epoch.
    committed: Option<Duration>,
    /// The end of the last transaction that the reader has, and of the events after it, which belong to none.
    read: (Place, Place),
    /// When the log was last looked at, and the ends of its files then.
    looked: (Instant, Vec<Place>),
    /// The oldest look that delivery has not passed.
    awaited: Option<(Instant, Place)>,
    /// The newest that it has.
    passed: Option<Instant>,
}

impl Lag {
    pub(super) fn new(now: Instant) -> Self {
        let (delivered, read) = Default::default();
        Self { delivered, committed: None, read, looked: (now, Vec::new()), awaited: None, passed: None }
    }

    pub(super) fn note_committed(&mut self, seconds: u32) {
        self.committed = Some(Duration::from_secs(seconds.into()));
    }

    pub(super) fn note_delivered(&mut self, place: Place) {
        self.delivered = place;
        self.settle();
    }

    pub(super) fn note_read(&mut self, transactions: Place, events: Place) {
        self.read = (transactions, events.max(transactions));
        self.settle();
    }

    pub(super) fn note_look(&mut self, at: Instant, ends: Vec<Place>) {
        // A log that has become shorter is that of another server.
        self.awaited.take_if(|(_, awaited)| ends.last().is_none_or(|end| end < awaited));
        self.looked = (at, ends);
        self.settle();
    }

    /// How far the reader has got, and delivery.
    pub(super) fn places(&self) -> (Place, Place) {
        (self.read.0, self.delivered)
    }

    pub(super) fn has_looked(&self) -> bool {
        !self.looked.1.is_empty()
    }

    pub(super) fn has_read(&self, place: Place) -> bool {
        self.read.1 >= place
    }

    /// `wall` is `now` as the time since the epoch.
    pub(super) fn time(&self, now: Instant, wall: Duration) -> Duration {
        let since_look = now - self.looked.0;
        if self.awaited.is_none() && since_look < FRESH {
            return Duration::ZERO;
        }
        let ages = [self.passed.map(|at| now - at), self.committed.map(|committed| wall.saturating_sub(committed))];
        let at_most = ages.into_iter().flatten().min().unwrap_or(since_look);
        // Holds even if the server's clock is ahead.
        let at_least = self.awaited.map_or(Duration::ZERO, |(at, _)| now - at);
        at_most.max(at_least)
    }

    /// The lag in bytes, as it was when the end of the log was last looked up.
    pub(super) fn bytes(&self) -> u64 {
        let done = self.done();
        let undelivered = |end: &Place| end.offset - if end.file == done.file { done.offset } else { 0 };
        self.looked.1.iter().filter(|end| **end > done).map(undelivered).fold(0, u64::saturating_add)
    }

    /// The place before which nothing is left to deliver.
    fn done(&self) -> Place {
        self.past_asides(self.delivered)
    }

    fn past_asides(&self, place: Place) -> Place {
        let (transactions, events) = self.read;
        if place == transactions { events } else { place }
    }

    fn settle(&mut self) {
        let done = self.done();
        if let Some((at, _)) = self.awaited.take_if(|(_, end)| done >= *end) {
            self.passed = Some(at);
        }
        match (self.looked.0, self.looked.1.last()) {
            (at, Some(&end)) if done >= end => self.passed = Some(at),
            (at, Some(&end)) => self.awaited = self.awaited.or(Some((at, end))),
            (_, None) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The wall clock at the start.
    const EPOCH: u32 = 1_000_000;

    struct Timeline(Instant, Lag);

    impl Timeline {
        fn from(file: u64, offset: u64) -> Self {
            let start = Instant::now();
            let mut lag = Lag::new(start);
            lag.note_delivered(Place { file, offset });
            Self(start, lag)
        }

        fn look(&mut self, second: u64, ends: &[(u64, u64)]) {
            let ends = ends.iter().map(|&(file, offset)| Place { file, offset }).collect();
            self.1.note_look(self.0 + Duration::from_secs(second), ends);
        }

        fn lag(&self, second: u64) -> (u64, u64) {
            let since = Duration::from_secs(second);
            (self.1.time(self.0 + since, Duration::from_secs(EPOCH.into()) + since).as_secs(), self.1.bytes())
        }
    }

    #[test]
    fn an_idle_stream_has_none_until_the_server_goes_silent() {
        let mut line = Timeline::from(1, 500);
        line.1.note_committed(EPOCH - 9000);
        line.look(100, &[(1, 500)]);
        assert_eq!([line.lag(101), line.lag(110), line.lag(200)], [(0, 0), (10, 0), (100, 0)]);
    }

    #[test]
    fn it_grows_while_a_change_waits_whatever_the_servers_clock_says() {
        for committed in [5, EPOCH + 9000] {
            let mut line = Timeline::from(1, 500);
            line.look(9, &[(1, 500)]);
            line.1.note_committed(committed);
            (10..=60).for_each(|second| line.look(second, &[(1, 800), (2, 200)]));
            assert!(matches!(line.lag(60), (50 | 51, 500)), "{:?}", line.lag(60));
            line.1.note_delivered(Place { file: 2, offset: 200 });
            assert_eq!(line.lag(60), (0, 0));
        }
    }

    #[test]
    fn a_backlog_from_before_the_start_has_its_real_age() {
        let mut line = Timeline::from(2, 500);
        line.look(0, &[(1, 7000), (2, 9500)]);
        line.1.note_committed(EPOCH - 3600);
        assert_eq!(line.lag(1), (3601, 9000));
    }

    #[test]
    fn events_outside_transactions_are_no_backlog() {
        let mut line = Timeline::from(2, 4);
        line.look(0, &[(2, 157)]);
        line.1.note_read(Place { file: 2, offset: 4 }, Place { file: 2, offset: 157 });
        assert_eq!(line.lag(2), (0, 0));
    }

    #[test]
    fn the_end_of_a_former_server_is_not_waited_for() {
        let mut line = Timeline::from(90, 500);
        line.look(0, &[(90, 800)]);
        line.1.note_delivered(Place { file: 1, offset: 300 });
        line.look(5, &[(1, 300)]);
        assert_eq!(line.lag(6), (0, 0));
    }
}
