//! The trait that reads a format's messages back, and what it tells of them.

use std::borrow::Cow;

use rowtide_schema::{BoundValue, Bounds, Column, TableName};

/// The columns of a row, each with its name in the message and its value as JSON.
pub type ReadValues<'a> = [(Cow<'a, str>, &'a str)];

/// The inverse of an [`Encoder`](crate::Encoder): tells what a message does to a consumer's copy.
///
/// `verify` reads the sink through it, and the tables too, once the encoder has written their rows. So it need not convert
/// values, as long as two that are equal come out alike.
pub trait MessageReader {
    /// The names that messages and their keys may have for `column`, the most usual first.
    fn names_of(&self, column: &str) -> Vec<String>;

    /// Is told the one table whose rows go to the topic of the next messages, if there is just one.
    fn enter_topic(&mut self, _table: Option<&TableName>) {}

    /// Why messages that may be sound could not be read, such as a registry that is down.
    fn failure(&self) -> Option<&str> {
        None
    }

    /// Shows `visit` each change that a message tells of. One that says nothing of rows, or is somebody else's, has none.
    /// An empty `body` is a tombstone, and a file has no `key`.
    fn read(&mut self, key: &[u8], body: &[u8], visit: &mut dyn FnMut(&ReadChange<'_>)) -> Result<(), Unreadable>;

    /// A key's value as a repair's request spells it, given its `text` in a message: digits, a label, base64 for bytes, or
    /// a time as SELECT shows it in UTC. `None` if it is no value of `column`.
    fn key_text(&self, _column: &Column, text: String) -> Option<String> {
        Some(text)
    }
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
    /// The name of the server, or nothing.
    pub source: &'a str,
    /// The table's own name where a rule merges tables, or nothing.
    pub shard: &'a str,
    /// Of two changes to a row, the later has the greater.
    pub version: Option<u128>,
    /// Whether each partition of its topic has a copy of it, for the rows there.
    pub is_share: bool,
    /// The only rows that a truncation removes.
    pub bounds: Option<&'a Bounds>,
    /// When it was logged, in seconds since 1970, unless it is of a load.
    pub logged_at: Option<u32>,
    /// The row.
    pub data: &'a ReadValues<'a>,
    /// The earlier values of the columns that have changed.
    pub old: &'a ReadValues<'a>,
}

impl<'a> ReadChange<'a> {
    /// One that tells nothing more.
    #[inline]
    pub fn new(kind: ReadKind, database: &'a str, table: &'a str) -> Self {
        Self {
            kind,
            database,
            table,
            source: "",
            shard: "",
            version: None,
            is_share: false,
            bounds: None,
            logged_at: None,
            data: &[],
            old: &[],
        }
    }

    /// What a value is to [`Bounds`]. A number may be spelled as a string, and neither that nor a time has escapes.
    pub fn bound_value(json: &str) -> BoundValue {
        match json.trim_matches('"') {
            "null" => BoundValue::Null,
            text => text.parse().map_or_else(|_| BoundValue::Time(text.to_owned()), BoundValue::Number),
        }
    }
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
    /// It is a broker's key without a body, and removes the row of that key, whose columns are its `data`.
    Tombstone,
    /// It stands in for a message about a row that the broker has refused.
    DeadLetter,
    /// It removes the table's rows, or those within its `bounds`.
    Truncate,
    /// It removes the rows that have the values of its `data`.
    CascadeDelete,
    /// It gives the values of its `data` to the rows that have those of its `old`.
    CascadeUpdate,
    /// It is DDL that drops the table, or all of the database if it names none.
    Drop,
    /// It is encrypted, and not with the key at hand. It need not name its table.
    Undecrypted,
}
