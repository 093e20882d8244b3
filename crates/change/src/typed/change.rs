//! A change, and a run of them.

use std::fmt;
use std::iter::FusedIterator;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;
use std::time::SystemTime;

use rowtide_schema::{Bounds, Refill};

use super::records::{Record, Records, Source};
use super::temporal::event_time;
use super::{Row, Table};
use crate::Reference;

/// A batch of at least one [`Change`], in stream order. A clone goes over them again.
///
/// It may hold many transactions, and a large transaction is spread over many batches.
#[derive(Clone)]
pub struct Changes<'a> {
    records: &'a Records,
    rest: Range<usize>,
    ends_transaction: bool,
}

impl<'a> Changes<'a> {
    pub(super) fn new(records: &'a Records, range: Range<usize>) -> Self {
        let ends_transaction = records.changes[range.clone()].last().is_some_and(|last| last.is_commit);
        Self { records, rest: range, ends_transaction }
    }

    /// Whether the batch ends where a transaction does. If not, the next batch goes on with that transaction.
    pub fn ends_transaction(&self) -> bool {
        self.ends_transaction
    }

    #[inline]
    fn at(&self, index: usize) -> Change<'a> {
        let records = self.records;
        let record = &self.records.changes[index];
        Change { records, record, place: index, source: &records.sources[record.source] }
    }
}

impl<'a> Iterator for Changes<'a> {
    type Item = Change<'a>;

    #[inline]
    fn next(&mut self) -> Option<Change<'a>> {
        self.rest.next().map(|index| self.at(index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl<'a> DoubleEndedIterator for Changes<'a> {
    fn next_back(&mut self) -> Option<Change<'a>> {
        self.rest.next_back().map(|index| self.at(index))
    }
}

impl ExactSizeIterator for Changes<'_> {}

impl FusedIterator for Changes<'_> {}

impl fmt::Debug for Changes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// What a [`Change`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// A row has been added.
    Insert,
    /// A row has been changed, perhaps in its primary key.
    Update,
    /// A row has been removed.
    Delete,
    /// The table, or some of its [partitions](Change::partitions), has been emptied. The binlog has no rows for that.
    Truncate,
    /// A foreign key has deleted all rows that have the values in [`Change::before`]. The rows themselves are not known.
    CascadeDelete,
    /// A foreign key has given all such rows the values in [`Change::after`].
    CascadeUpdate,
    /// A foreign key has deleted the rows whose [parent](Change::references) is gone. Their values cannot be told.
    OrphansDeleted,
    /// A foreign key has changed such rows, to NULL or to their parent's new values.
    OrphansUpdated,
    /// A bootstrap of the table begins. Its rows follow as inserts for which [`Change::is_bootstrap`] holds.
    BootstrapStart,
    /// That bootstrap has given all its rows.
    BootstrapComplete,
}

/// A committed change to one table. It borrows from its batch.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub(super) records: &'a Records,
    pub(super) record: &'a Record,
    /// That of `record` in its batch.
    place: usize,
    pub(super) source: &'a Source,
}

impl<'a> Change<'a> {
    /// What it does.
    #[inline]
    pub fn kind(&self) -> ChangeKind {
        self.record.kind
    }

    /// The table, as it was defined at that time. One that is emptied while its definition is not known has no columns.
    #[inline]
    pub fn table(&self) -> &'a Table {
        &self.source.plan.0.table
    }

    /// The row as it is now, or as it last was if it has been deleted. It has no fields if the change has no row.
    ///
    /// A column that a partial image of an update leaves out is taken from [`before`](Self::before), if it is there.
    #[inline]
    pub fn row(&self) -> Row<'a> {
        let (before, after) = self.images();
        Row::new(*self, [after, before])
    }

    /// The row before an update or a delete.
    #[inline]
    pub fn before(&self) -> Option<Row<'a>> {
        self.images().0.map(|image| Row::new(*self, [Some(image), None]))
    }

    /// The row after an insert or an update.
    #[inline]
    pub fn after(&self) -> Option<Row<'a>> {
        self.images().1.map(|image| Row::new(*self, [Some(image), None]))
    }

    /// The partitions that a [`ChangeKind::Truncate`] has emptied or dropped. There are none for a whole table.
    pub fn partitions(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.source.truncation.as_deref().map_or(&[][..], |it| &it.partitions).iter().map(String::as_str)
    }

    /// The rows of those partitions. They are missing only where no table can be loaded, as in a replay.
    pub fn bounds(&self) -> Option<&'a Bounds> {
        self.source.truncation.as_deref()?.bounds.as_ref()
    }

    /// For a [`ChangeKind::Truncate`] after which the table has rows that no change has shown: whether a load brings them.
    pub fn refill(&self) -> Option<Refill> {
        self.source.truncation.as_deref()?.refill
    }

    /// The columns of the foreign key, for [`ChangeKind::OrphansDeleted`] and [`ChangeKind::OrphansUpdated`].
    pub fn references(&self) -> &'a [Reference] {
        self.source.references.as_deref().unwrap_or_default()
    }

    /// Whether it comes from a bootstrap, and not from the binlog. Such an insert may be of a row that the consumer has.
    ///
    /// Each part of the table that is read at once counts as a transaction, at the stream's position and the present
    /// time, without ids.
    pub fn is_bootstrap(&self) -> bool {
        self.source.is_bootstrap
    }

    /// Whether it is the last change of its transaction that the filter lets through.
    #[inline]
    pub fn is_commit(&self) -> bool {
        self.record.is_commit
    }

    /// The server's number for the transaction. It starts over when the server does, and tables without transactions
    /// have none.
    pub fn xid(&self) -> Option<u64> {
        self.source.transaction.xid
    }

    /// Its place among the changes of its transaction that the filter lets through, from 0.
    pub fn xoffset(&self) -> u64 {
        self.record.index
    }

    /// Under `output_version`, a number that is greater for each later change to the same row. Its upper 64 bits are those
    /// of its transaction, and fit an `i64`.
    pub fn version(&self) -> Option<u128> {
        self.records.versions.get(self.place).map(|version| version.as_u128())
    }

    /// The transaction's global id, if the server gives it one.
    pub fn gtid(&self) -> Option<Gtid> {
        self.source.transaction.gtid.map(Gtid)
    }

    /// Where its event starts in the binlog. One event holds many rows.
    pub fn position(&self) -> &'a Position {
        &self.source.position
    }

    /// When its statement began, by the server's clock and to the second.
    pub fn time(&self) -> SystemTime {
        event_time(self.source.timestamp)
    }

    /// The server that first logged it.
    pub fn server_id(&self) -> u32 {
        self.source.transaction.server_id
    }

    /// The first slots of the images before and after.
    #[inline]
    fn images(&self) -> (Option<usize>, Option<usize>) {
        let first = self.record.start.slots;
        match self.kind() {
            ChangeKind::Insert => (None, Some(first)),
            ChangeKind::Update | ChangeKind::CascadeUpdate => {
                (Some(first), Some(first + self.source.plan.0.readers.len()))
            }
            ChangeKind::Delete | ChangeKind::CascadeDelete => (Some(first), None),
            ChangeKind::Truncate
            | ChangeKind::OrphansDeleted
            | ChangeKind::OrphansUpdated
            | ChangeKind::BootstrapStart
            | ChangeKind::BootstrapComplete => (None, None),
        }
    }
}

impl fmt::Debug for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Change")
            .field("kind", &self.kind())
            .field("table", &format_args!("{}", self.table()))
            .field("before", &self.before())
            .field("after", &self.after())
            .field("position", &format_args!("{}", self.position()))
            .field("is_commit", &self.is_commit())
            .finish_non_exhaustive()
    }
}

/// A place in one server's binlog. It is displayed as `file:offset`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Position {
    pub(super) file: Arc<str>,
    pub(super) offset: u64,
}

impl Position {
    /// The name of the file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The offset in that file.
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.offset)
    }
}

/// A transaction's global id. It is displayed and parsed as its server spells it.
///
/// Ids with the same source and tag on MySQL, or the same domain on MariaDB, are ordered by their numbers. The order of
/// any others says nothing about their commits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gtid(pub(super) rowtide_binlog::Gtid);

impl FromStr for Gtid {
    type Err = rowtide_binlog::InvalidGtid;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl fmt::Display for Gtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Gtid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
