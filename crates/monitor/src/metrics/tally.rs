//! What the decoder counts in plain fields while it fills a batch.

use std::time::Instant;

use super::{Place, TableLabel};

/// What a row message says has happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    /// An `insert`.
    Insert,
    /// An `update`.
    Update,
    /// A `delete`.
    Delete,
    /// A `bootstrap-insert`.
    Bootstrap,
}

impl RowKind {
    pub(super) const NAMES: [&str; 4] = ["insert", "update", "delete", "bootstrap-insert"];
}

/// The figures of one batch. Counting takes no lock and reads no clock, and its size is bounded by the batch's.
#[derive(Debug, Default)]
pub struct Tally {
    pub(super) rows: Runs<(TableLabel, RowKind)>,
    pub(super) transactions: Runs<Transaction>,
    pub(super) missed_changes: u64,
    /// When its first and its last transaction committed, with messages or without, in seconds since the epoch.
    pub(super) span: Option<(u32, u32)>,
    pub(super) end: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Transaction {
    pub(super) messages: u64,
    pub(super) began: u32,
    pub(super) committed: u32,
}

/// A batch on its way to the sink, as [`Metrics::sent`](super::Metrics::sent) has noted it.
#[derive(Debug)]
pub struct Sent {
    pub(super) transactions: Runs<Transaction>,
    pub(super) span: Option<(u32, u32)>,
    pub(super) end: Place,
    pub(super) messages: u64,
    pub(super) rows: u64,
    pub(super) at: Instant,
}

impl Tally {
    /// Counts a row message.
    #[inline]
    pub fn count_row(&mut self, table: TableLabel, kind: RowKind) {
        self.rows.add((table, kind));
    }

    /// Counts a transaction that ends in this batch. The times are the server's, in seconds since the epoch.
    #[inline]
    pub fn count_transaction(&mut self, messages: u64, began: u32, committed: u32) {
        self.span = Some((self.span.map_or(committed, |(first, _)| first), committed));
        if messages > 0 {
            self.transactions.add(Transaction { messages, began, committed });
        }
    }

    /// Counts a change whose rows are not in the log.
    pub fn count_missed_change(&mut self) {
        self.missed_changes += 1;
    }

    /// Says where the last whole transaction in the batch ends.
    #[must_use]
    pub fn ending_at(self, end: Place) -> Self {
        Self { end, ..self }
    }
}

/// Values, each with how often it came in a row. Under load, neighbours are mostly alike.
#[derive(Debug)]
pub(super) struct Runs<T>(Vec<(T, u64)>);

impl<T> Default for Runs<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + PartialEq> Runs<T> {
    #[inline]
    fn add(&mut self, value: T) {
        match self.0.last_mut() {
            Some((last, count)) if *last == value => *count += 1,
            _ => self.0.push((value, 1)),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (T, u64)> {
        self.0.iter().copied()
    }
}
