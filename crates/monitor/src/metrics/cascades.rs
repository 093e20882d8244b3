//! The figures of the rows that foreign keys change, and of their indexes.

use super::Metrics;
use crate::snapshot::Value::{Gauge, Total};
use crate::snapshot::{Family, Series};

/// The indexes of child tables at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CascadeFigures {
    /// The tables whose cascades are sent as rows.
    pub complete: u64,
    /// Those whose index is yet to be filled.
    pub filling: u64,
    /// Those that have none.
    pub unindexed: u64,
    /// Those with changed rows that are yet to be read again.
    pub owing: u64,
    /// The size of all entries.
    pub bytes: u64,
    /// The size that they may have.
    pub limit_bytes: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Cascading {
    figures: CascadeFigures,
    rows: u64,
    messages: u64,
}

impl Metrics {
    /// Notes the present `figures`, and counts derived `rows` and the `messages` that stand for unknown ones.
    pub fn note_cascades(&self, figures: CascadeFigures, rows: u64, messages: u64) {
        let cascading = &mut self.state.lock().cascading;
        cascading.figures = figures;
        cascading.rows += rows;
        cascading.messages += messages;
    }
}

impl Cascading {
    pub(super) fn families(self) -> impl Iterator<Item = Family> {
        let CascadeFigures { complete, filling, unindexed, owing, bytes, limit_bytes } = self.figures;
        let one = |value| vec![Series::new([], value)];
        let tables = [("complete", complete), ("filling", filling), ("unindexed", unindexed), ("owing", owing)]
            .map(|(state, count)| Series::new([("state", state)], Gauge(count.into())));
        [
            ("index_bytes", "Size of the entries in the index of child rows.", one(Gauge(bytes.into()))),
            ("index_limit_bytes", "Size that those entries may have.", one(Gauge(limit_bytes.into()))),
            ("messages_total", "Cascades that were sent as messages.", one(Total(self.messages.into()))),
            ("rows_total", "Rows that have been worked out from cascades.", one(Total(self.rows.into()))),
            ("tables", "Child tables, by the state of their index.", tables.into()),
        ]
        .into_iter()
        .map(|(name, help, series)| Family { name: format!("rowtide_cascade_{name}"), help, series })
    }
}
