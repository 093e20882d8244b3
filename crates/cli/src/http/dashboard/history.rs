//! The recent past of the rate, the lag and each table's rows. Its size is fixed.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use rowtide_monitor::TableRows;
use serde::Serialize;

/// Ten minutes.
const MAX_SAMPLES: usize = 601;
/// A rate is that over this many samples, since rows are delivered in batches.
const RATE_SAMPLES: usize = 5;
/// The rates of tables are those of the last one to two of these periods.
const TABLE_PERIOD: Duration = Duration::from_secs(15);
const MAX_TABLES: usize = 8;

#[derive(Default)]
pub(super) struct History {
    /// Oldest first.
    samples: VecDeque<Sample>,
    /// The rows of all tables at the starts of the last period and of this one.
    totals: VecDeque<(Instant, Totals)>,
}

type Totals = BTreeMap<(String, String), u64>;

struct Sample {
    at: Instant,
    rows: u64,
    lag: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct BusyTable<'a> {
    #[serde(flatten)]
    table: &'a TableRows,
    per_second: f64,
}

impl History {
    pub(super) fn add(&mut self, at: Instant, rows: u64, lag: Option<f64>, tables: &[TableRows]) {
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample { at, rows, lag });
        if self.totals.back().is_none_or(|(taken, _)| at - *taken >= TABLE_PERIOD) {
            self.totals.drain(..self.totals.len().saturating_sub(1));
            self.totals.push_back((at, tables.iter().map(|table| (name(table), total(table))).collect()));
        }
    }

    /// Rows a second, lately.
    pub(super) fn rate(&self) -> f64 {
        self.samples.len().checked_sub(1).map_or(0.0, |last| self.rate_at(last))
    }

    fn rate_at(&self, index: usize) -> f64 {
        let earlier = &self.samples[index.saturating_sub(RATE_SAMPLES)];
        let sample = &self.samples[index];
        per_second(sample.rows.saturating_sub(earlier.rows), sample.at - earlier.at)
    }

    /// For each sample but the first, which has no rate: its age in seconds, the rate and the lag.
    pub(super) fn points(&self, now: Instant) -> Vec<(f64, f64, Option<f64>)> {
        let point = |(index, Sample { at, lag, .. }): (_, &Sample)| {
            (tenths((now - *at).as_secs_f64()), self.rate_at(index), lag.map(tenths))
        };
        self.samples.iter().enumerate().skip(1).map(point).collect()
    }

    /// The busiest tables, ranked by their recent rates and then by all their rows.
    pub(super) fn busiest<'a>(&self, tables: &'a [TableRows], now: Instant) -> Vec<BusyTable<'a>> {
        let Some((then, totals)) = self.totals.front() else { return Vec::new() };
        let recent = |table| total(table).saturating_sub(totals.get(&name(table)).copied().unwrap_or(0));
        let mut ranked: Vec<_> = tables.iter().filter(|table| total(table) > 0).map(|it| (recent(it), it)).collect();
        ranked.sort_by_key(|&(recent, table)| std::cmp::Reverse((recent, total(table))));
        let busy = |(recent, table)| BusyTable { table, per_second: per_second(recent, now - *then) };
        ranked.into_iter().take(MAX_TABLES).map(busy).collect()
    }
}

fn per_second(rows: u64, time: Duration) -> f64 {
    tenths(rows as f64 / time.as_secs_f64().max(1.0))
}

/// More digits would only make the document longer.
fn tenths(number: f64) -> f64 {
    (number * 10.0).round() / 10.0
}

fn name(table: &TableRows) -> (String, String) {
    (table.database.clone(), table.table.clone())
}

fn total(table: &TableRows) -> u64 {
    table.rows.iter().sum()
}

#[cfg(test)]
mod tests {
    use rowtide_monitor::{Metrics, RowKind, Tally};

    use super::*;

    #[test]
    fn it_keeps_ten_minutes_and_ranks_tables_by_their_recent_rows() {
        let (metrics, mut history, start) = (Metrics::default(), History::default(), Instant::now());
        let at = |second| start + Duration::from_secs(second);
        for second in 0..=1000 {
            let (table, rows) = if second < 900 { ((second % 10).to_string(), 30) } else { ("new".to_owned(), 2) };
            let (mut tally, label) = (Tally::default(), metrics.label("shop", &table));
            (0..rows).for_each(|_| tally.count_row(label, RowKind::Insert));
            metrics.passed(&metrics.sent(tally, rows));
            let vitals = metrics.vitals();
            history.add(at(second), vitals.delivered_rows, Some(0.26), &vitals.tables);
        }
        let points = history.points(at(1000));
        assert_eq!((points.len(), points[0], history.rate()), (600, (599.0, 30.0, Some(0.3)), 2.0));
        let tables = metrics.vitals().tables;
        let busiest = history.busiest(&tables, at(1000));
        let ranks: Vec<_> = busiest.iter().map(|busy| (busy.table.table.as_str(), busy.per_second)).collect();
        assert_eq!((ranks.len(), &ranks[..2]), (MAX_TABLES, &[("new", 2.0), ("0", 0.0)][..]));
    }
}
