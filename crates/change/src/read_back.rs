//! The trait that reads a format's messages back, and what it tells of them.

use std::borrow::Cow;

/// The columns of a row, each with its name in the message and its value as JSON.
pub type ReadValues<'a> = [(Cow<'a, str>, &'a str)];

/// The inverse of an [`Encoder`](crate::Encoder): tells what a message does to a consumer's copy.
///
/// `verify` reads the sink through it, and the tables too, once the encoder has written their rows. So it need not convert
/// values, as long as two that are equal come out alike.
pub trait MessageReader {
    /// The names that messages and their keys may have for `column`, the most usual first.
    fn names_of(&self, column: &str) -> Vec<String>;

    /// Shows `visit` each change that a message tells of. One that says nothing of rows, or is somebody else's, has none.
    /// An empty `body` is a tombstone, and a file has no `key`.
    fn read(&mut self, key: &[u8], body: &[u8], visit: &mut dyn FnMut(&ReadChange<'_>)) -> Result<(), Unreadable>;
}

/// A message is damaged, or in another format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unreadable;

/// A change that has been read back.
#[derive(Debug, Clone, Copy)]
pub struct ReadChange<'a> {
    /// What it does.
    pub kind: ReadKind,
    /// The database, as messages name it.
    pub database: &'a str,
    /// The table, as messages name it.
    pub table: &'a str,
    /// When it was logged, in seconds since 1970, unless it is of a load.
    pub logged_at: Option<u32>,
    /// The row.
    pub data: &'a ReadValues<'a>,
    /// The earlier values of the columns that have changed.
    pub old: &'a ReadValues<'a>,
}

/// What a change does to a copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReadKind {
    /// It replaces a row.
    Put,
    /// It replaces those of a row's columns that it has.
    Patch,
    /// It removes a row, of which it need have only the key.
    Delete,
    /// It stands in for a message about a row that the broker has refused.
    DeadLetter,
    /// It removes the table's rows.
    Truncate,
    /// It removes the rows of some of the table's partitions.
    TruncatePartitions,
    /// It is DDL that drops the table, or all of the database if it names none.
    Drop,
    /// It is encrypted, and not with the key at hand. It need not name its table.
    Undecrypted,
}
