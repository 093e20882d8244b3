//! The figures that follow the in-flight list.

use std::time::Duration;

use super::{Decoding, Metrics, Place, Sent, Tally, microseconds, wall_clock};

/// The server cuts its times to seconds, so on average a commit was this much later than it says.
const ROUNDING: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(super) struct InFlight {
    /// Messages that have not been acknowledged.
    pub(super) messages: u64,
    /// Batches that the position has not passed.
    batches: u64,
    /// Failures among messages that are yet to be acknowledged.
    failures: u64,
    /// The end of the newest batch.
    end: Place,
    /// What an interrupted sink left undelivered ends here. Opening a new one is no progress while that is so.
    owed: Option<Place>,
}

impl Metrics {
    /// Notes that delivery starts, or starts again, from `place`.
    pub fn started(&self, place: Place) {
        let (mut state, now) = self.lock();
        state.in_flight = InFlight { owed: state.in_flight.owed, ..InFlight::default() };
        state.lag.note_delivered(place);
        state.stages.set_decoding(Decoding::Idle, now);
        state.in_flight.owed.take_if(|owed| place >= *owed);
        if state.in_flight.owed.is_none() {
            state.stages.note_sink_progress(false, now);
        }
    }

    /// Notes that the stream cannot start until its sink has been opened.
    pub fn opening_sink(&self) {
        let (mut state, now) = self.lock();
        state.stages.await_sink(now);
    }

    /// Notes that the sink has failed and will be opened anew, and that what was in flight will be sent again.
    pub fn sink_interrupted(&self) {
        let (mut state, now) = self.lock();
        let owed = state.in_flight.owed.max(Some(state.in_flight.end));
        state.in_flight = InFlight { owed, ..InFlight::default() };
        state.counts.sink_reconnects += 1;
        state.stages.await_sink(now);
        state.stages.set_decoding(Decoding::WaitingForSink, now);
    }

    /// Notes that a batch is in flight. It is then to be [acknowledged](Self::acknowledged) and [passed](Self::passed).
    pub fn sent(&self, tally: Tally, messages: usize) -> Sent {
        let ((mut state, now), messages) = (self.lock(), messages as u64);
        if let (0, Some((first, _))) = (state.in_flight.batches, tally.span) {
            state.lag.note_committed(first);
        }
        state.in_flight.messages += messages;
        state.in_flight.batches += 1;
        state.in_flight.end = tally.end;
        // Within a large transaction, this is the decoder's only sign of progress.
        state.stages.set_decoding(Decoding::Working, now);
        state.stages.await_sink(now);
        state.counts.missed_changes += tally.missed_changes;
        let mut rows = 0;
        for ((table, kind), count) in tally.rows.iter() {
            state.tables.add(table, kind, count);
            rows += count;
        }
        state.rows.mark(rows, now);
        Sent { transactions: tally.transactions, span: tally.span, end: tally.end, messages, rows, at: now }
    }

    /// Counts messages that are skipped or dead-lettered. Call it before their parcel is acknowledged.
    pub fn count_failed(&self, messages: u64) {
        let (mut state, now) = self.lock();
        state.failed.mark(messages, now);
        state.in_flight.failures += messages;
    }

    /// Notes progress of the sink that is no acknowledgement yet, as within a long transaction.
    pub fn sink_moved(&self) {
        let (mut state, now) = self.lock();
        if state.in_flight.owed.is_none() {
            state.stages.note_sink_progress(true, now);
        }
    }

    /// Notes that the destination has a batch, whether or not it has the earlier ones.
    pub fn acknowledged(&self, Sent { transactions, messages, at, .. }: &Sent) {
        let ((mut state, now), wall) = (self.lock(), wall_clock());
        let state = &mut *state;
        // The failures may be another batch's, but the total comes out right and never falls.
        let failures = state.in_flight.failures.min(*messages);
        state.in_flight.failures -= failures;
        state.in_flight.messages = state.in_flight.messages.saturating_sub(*messages);
        state.succeeded.mark(messages - failures, now);
        if *messages > 0 {
            state.buffering.note_consumption(now - *at, wall);
        }

        let (runs, windows) = (|| transactions.iter(), &mut state.windows);
        let age = |committed: u32| wall.saturating_sub(Duration::from_secs(committed.into()) + ROUNDING);
        let late = runs().filter(|(run, _)| age(run.committed) > state.options.age_slo);
        state.counts.slo_violations += late.map(|(_, count)| count).sum::<u64>();
        let transactions = runs().map(|(_, count)| count).sum();
        state.published.mark(transactions, now);
        windows.publish_time.record((transactions > 0).then(|| (microseconds(now - *at), transactions)), now);
        windows.publish_age.record(runs().map(|(run, count)| (microseconds(age(run.committed)), count)), now);
        windows.row_count.record(runs().map(|(run, count)| (run.messages, count)), now);
        let took = runs().map(|(run, count)| (u64::from(run.committed.saturating_sub(run.began)) * 1000, count));
        windows.execution_time.record(took, now);
    }

    /// Notes that the destination has a batch and all earlier ones.
    pub fn passed(&self, &Sent { span, end, messages, rows, .. }: &Sent) {
        let (mut state, now) = self.lock();
        state.counts.delivered_rows += rows;
        if let Some((_, last)) = span {
            state.lag.note_committed(last);
        }
        state.lag.note_delivered(end);
        state.in_flight.batches = state.in_flight.batches.saturating_sub(1);
        state.in_flight.owed.take_if(|owed| messages > 0 || end >= *owed);
        if state.in_flight.owed.is_none() {
            let owes_more = state.in_flight.batches > 0;
            state.stages.note_sink_progress(owes_more, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::{MetricsOptions, Stall};

    fn figure(metrics: &Metrics, kind: &str, name: &str, field: &str) -> Value {
        serde_json::to_value(metrics.snapshot()).unwrap()[kind][format!("MaxwellMetrics.{name}")][field].clone()
    }

    fn at(offset: u64) -> Place {
        Place { file: 1, offset }
    }

    #[test]
    fn failed_messages_never_count_as_succeeded() {
        let metrics = Metrics::default();
        let count = |name| figure(&metrics, "counters", name, "count");
        let (small, large) = (metrics.sent(Tally::default(), 1), metrics.sent(Tally::default(), 10));
        metrics.count_failed(3);
        assert_eq!(figure(&metrics, "gauges", "inflightmessages.count", "value"), 11);
        metrics.acknowledged(&small);
        assert_eq!(count("messages.succeeded"), 0);
        metrics.acknowledged(&large);
        assert_eq!([count("messages.succeeded"), count("messages.failed")], [8, 3]);
        assert_eq!(figure(&metrics, "gauges", "inflightmessages.count", "value"), 0);
    }

    #[test]
    fn only_transactions_older_than_a_given_objective_violate_it() {
        for (age_slo, violations) in [(MetricsOptions::default().age_slo, 0), (Duration::from_secs(100), 2)] {
            let (metrics, mut tally, now) = (Metrics::default(), Tally::default(), wall_clock().as_secs() as u32);
            metrics.configure(MetricsOptions { age_slo, ..MetricsOptions::default() });
            for (messages, committed) in [(1, 0), (0, 0), (1, now - 200), (1, now), (1, u32::MAX)] {
                tally.count_transaction(messages, now, committed);
            }
            metrics.acknowledged(&metrics.sent(tally, 4));
            assert_eq!(figure(&metrics, "counters", "message.publish.age.slo_violation", "count"), violations);
            assert_eq!(figure(&metrics, "timers", "message.publish.age", "count"), 4);
        }
    }

    #[test]
    fn a_sink_that_opens_again_is_stalled_until_it_delivers() {
        let metrics = Metrics::default();
        metrics.configure(MetricsOptions { stall_timeout: Duration::ZERO, ..MetricsOptions::default() });
        let is_sink_stalled = || matches!(metrics.health(), Err(Stall::Sink(_)));
        metrics.sent(Tally::default().ending_at(at(900)), 5);
        metrics.sink_interrupted();
        metrics.started(at(100));
        metrics.passed(&metrics.sent(Tally::default().ending_at(at(200)), 0));
        assert!(is_sink_stalled());
        metrics.passed(&metrics.sent(Tally::default().ending_at(at(900)), 5));
        assert!(!is_sink_stalled());
    }
}
