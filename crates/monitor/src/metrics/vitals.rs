//! The figures that a person looks at first, as plain values.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::{BufferFigures, Metrics, Place, Reading, Stall, wall_clock};

/// The most schema changes that are remembered.
const MAX_SCHEMA_NOTES: usize = 20;
/// The log is looked at once a second, so a smaller lag may be no more than a change on its way.
const BEHIND: Duration = Duration::from_secs(2);
/// A stage with a smaller share of the time does not explain a lag.
const NOTABLE_SHARE: f64 = 0.3;

/// A stream at one moment. It holds names of tables and columns, and no value from a row or a statement.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Vitals {
    /// The rows before the place that delivery has got to, since the process started.
    pub delivered_rows: u64,
    /// The place in the log up to which all has been delivered.
    #[serde(skip)]
    pub delivered_to: Place,
    /// How long the oldest undelivered change has waited; `None` until the server's log has been looked at.
    pub lag_seconds: Option<f64>,
    /// The binlog that has not been delivered.
    pub lag_bytes: u64,
    /// Whether the lag is more than that of a change on its way.
    pub is_behind: bool,
    /// By stage, the share of the recent time in which the stream waited for it.
    pub shares: BTreeMap<&'static str, f64>,
    /// The stage that is the cause of a lag or a stall.
    pub slow_stage: Option<&'static str>,
    /// Why the stream is not healthy.
    pub stall: Option<String>,
    /// Whether the reader has lost its connection.
    pub is_reconnecting: bool,
    /// Messages that the sink has not acknowledged.
    pub in_flight: u64,
    /// Messages that were skipped or dead-lettered.
    pub failed_messages: u64,
    /// Changes whose rows are not in the binlog.
    pub missed_changes: u64,
    /// The buffer.
    pub buffer: BufferFigures,
    /// The last twenty, newest first.
    pub schema_changes: Vec<SchemaNote>,
    /// The rows of each table, in the order of their names.
    #[serde(skip)]
    pub tables: Vec<TableRows>,
}

/// The rows of one table that have been given to the sink.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TableRows {
    /// Empty, like `table`, for all tables after the first 500.
    pub database: String,
    /// The table.
    pub table: String,
    /// Inserts, updates, deletes and bootstrapped rows.
    pub rows: [u64; 4],
}

/// A schema change in outline. A statement's text is never kept, since defaults and comments may hold data.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SchemaNote {
    /// When the server made it, in seconds since the epoch.
    pub time: u32,
    /// Where it is logged.
    #[serde(skip)]
    pub place: Place,
    /// `create`, `alter`, `rename`, `truncate` or `drop`.
    pub action: &'static str,
    /// The database.
    pub database: String,
    /// Empty for a change to the database itself.
    pub table: String,
    /// What has changed, in a few phrases.
    pub details: Vec<String>,
}

impl Metrics {
    /// The stream as it is now.
    pub fn vitals(&self) -> Vitals {
        let (mut state, now) = self.lock();
        let lag = state.lag.has_looked().then(|| state.lag.time(now, wall_clock()));
        let is_behind = lag >= Some(BEHIND);
        let shares = state.stages.busy(now).map(|(stage, _, share)| (stage, share));
        let stall = state.stall(now);
        let buffering = state.buffering.clone();
        let vitals = Vitals {
            delivered_rows: state.counts.delivered_rows,
            delivered_to: state.lag.places().1,
            lag_seconds: lag.map(|lag| lag.as_millis() as f64 / 1000.0),
            lag_bytes: state.lag.bytes(),
            is_behind,
            shares: shares.into(),
            slow_stage: slow_stage(shares, is_behind, stall),
            stall: stall.map(|stall| stall.to_string()),
            is_reconnecting: state.stages.reading().0 == Reading::Reconnecting,
            in_flight: state.in_flight.messages,
            failed_messages: state.failed.rates(now).count,
            missed_changes: state.counts.missed_changes,
            buffer: BufferFigures::default(),
            schema_changes: state.schema_notes.iter().cloned().collect(),
            tables: state.tables.rows().collect(),
        };
        drop(state);
        Vitals { buffer: buffering.figures(), ..vitals }
    }

    /// Remembers a schema change, unless it is one that the decoder has come to again.
    pub fn note_schema_change(&self, note: SchemaNote) {
        let notes = &mut self.state.lock().schema_notes;
        if !notes.contains(&note) {
            notes.truncate(MAX_SCHEMA_NOTES - 1);
            notes.push_front(note);
        }
    }
}

fn slow_stage(shares: [(&'static str, f64); 4], is_behind: bool, stall: Option<Stall>) -> Option<&'static str> {
    let busiest = shares.into_iter().max_by(|one, other| one.1.total_cmp(&other.1))?;
    match stall {
        Some(Stall::Sink(_) | Stall::Registry(_)) => Some("sink"),
        Some(Stall::Reader(_)) => Some("source"),
        Some(Stall::Decoder(_)) => Some(busiest.0),
        Some(Stall::Position(_)) => Some("state"),
        None => (is_behind && busiest.1 >= NOTABLE_SHARE).then_some(busiest.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{RowKind, Tally};

    #[test]
    fn a_stage_is_slow_only_if_it_explains_a_lag_or_has_stalled() {
        let shares = |sink| [("source", 0.0), ("decoder", 0.1), ("sink", sink), ("state", 0.0)];
        assert_eq!(slow_stage(shares(0.9), false, None), None);
        assert_eq!(slow_stage(shares(0.9), true, None), Some("sink"));
        assert_eq!(slow_stage(shares(0.2), true, None), None);
        assert_eq!(slow_stage(shares(0.2), false, Some(Stall::Reader(BEHIND))), Some("source"));
    }

    #[test]
    fn rows_that_are_sent_again_are_delivered_once() {
        let metrics = Metrics::default();
        let send = || {
            let mut tally = Tally::default();
            tally.count_row(metrics.label("shop", "items"), RowKind::Delete);
            metrics.sent(tally, 1)
        };
        send();
        metrics.sink_interrupted();
        assert_eq!(metrics.vitals().delivered_rows, 0);
        metrics.passed(&send());
        assert_eq!(metrics.vitals().delivered_rows, 1);
    }

    #[test]
    fn schema_notes_are_bounded_and_not_repeated() {
        let metrics = Metrics::default();
        (0..30).chain(25..30).for_each(|time| metrics.note_schema_change(SchemaNote { time, ..SchemaNote::default() }));
        assert!(metrics.vitals().schema_changes.iter().map(|note| note.time).eq((10..30).rev()));
    }
}
