//! Names of tables and columns, and how the server compares them.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A table's name with its database.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    /// The database.
    pub database: String,
    /// The table within it.
    pub table: String,
}

impl TableName {
    /// The name `database.table`.
    pub fn new(database: impl Into<String>, table: impl Into<String>) -> Self {
        Self { database: database.into(), table: table.into() }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.table)
    }
}

/// The server's `lower_case_table_names`. It governs the names of databases and tables, never those of columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NameCase {
    /// 0: names are kept and compared as written.
    Sensitive,
    /// 1: names are kept in lower case.
    Lowered,
    /// 2: names are kept as written, and compared in lower case.
    Insensitive,
}

impl NameCase {
    /// Whether two names mean the same database, or the same table of one database.
    pub fn same(self, left: &str, right: &str) -> bool {
        self.key(left) == self.key(right)
    }

    /// Whether two names mean the same table.
    pub fn same_table(self, left: &TableName, right: &TableName) -> bool {
        self.same(&left.table, &right.table) && self.same(&left.database, &right.database)
    }

    /// The form in which the server keeps a new name.
    pub(crate) fn stored(self, name: &str) -> String {
        if self == Self::Lowered { self.key(name).into_owned() } else { name.to_owned() }
    }

    /// The form in which the server keeps a new table's name.
    pub(crate) fn stored_table(self, name: &TableName) -> TableName {
        TableName::new(self.stored(&name.database), self.stored(&name.table))
    }

    /// The form in which a name is compared.
    pub(crate) fn key(self, name: &str) -> Cow<'_, str> {
        if self == Self::Sensitive || name.chars().all(|letter| lower(letter) == letter) {
            Cow::Borrowed(name)
        } else {
            Cow::Owned(name.chars().map(lower).collect())
        }
    }

    /// The form in which a table's name is compared.
    pub fn table_key(self, name: &TableName) -> TableName {
        TableName::new(self.key(&name.database), self.key(&name.table))
    }
}

/// Whether two names mean the same column or index: case does not count, but accents do.
pub fn same_identifier(left: &str, right: &str) -> bool {
    left.chars().map(lower).eq(right.chars().map(lower))
}

/// The servers lower one letter at a time, without regard to its neighbours, and never into two letters.
fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}
