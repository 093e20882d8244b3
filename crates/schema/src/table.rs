//! A table's definition: what is needed to read its rows and to follow its DDL.

use rowtide_charset::Charset;
use serde::{Deserialize, Serialize};

use crate::name::same_identifier;
use crate::{DataType, TableName};

/// The longest key that every engine of MariaDB indexes without hashing it; MyISAM sets this limit.
const UNHASHED_KEY_BYTES: u64 = 1000;

/// No number, date or address is longer.
const FIXED_VALUE_BYTES: u64 = 32;

/// A table's definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// The name, as the server keeps it.
    pub name: TableName,
    /// The character set of columns that are added without one.
    pub charset: Charset,
    /// The columns in row order, with generated and invisible ones, without those that MariaDB hides.
    pub columns: Vec<Column>,
    /// Indexes into `columns`, in key order, without the `row_end` that MariaDB appends. A unique key never stands
    /// in for a missing primary key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<usize>,
    /// What the rows stand for.
    #[serde(default, skip_serializing_if = "TableKind::is_base")]
    pub kind: TableKind,
    /// Every other unique key, and possibly some that are gone: see [`UniqueKey::name`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unique_keys: Vec<UniqueKey>,
}

/// What a table's rows stand for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    /// Ordinary rows.
    #[default]
    Base,
    /// The state of a MariaDB sequence.
    Sequence,
    /// Current and past rows, under MariaDB's system versioning.
    Versioned {
        /// The column declared `AS ROW END`. With `None`, hidden `row_start` and `row_end` follow the columns.
        row_end: Option<usize>,
    },
}

/// A column's definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The name, in the case in which it was declared.
    pub name: Box<str>,
    /// The type.
    #[serde(rename = "type")]
    pub data_type: DataType,
    /// The length in characters of a [`DataType::Char`] or [`DataType::VarChar`], if known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<u16>,
}

/// A unique key. It matters because MariaDB may keep a hidden hash column for it in each row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UniqueKey {
    /// `None` if DDL left the name to the server, whose choice depends on indexes that the catalog does not hold.
    /// Such a key is listed until its columns go, since no `DROP INDEX` is known to mean it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Box<str>>,
    /// Indexes into the table's columns, in key order. Parts that are expressions are left out.
    pub columns: Vec<usize>,
    /// Declared `USING HASH`, or reported with the index type `HASH`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub using_hash: bool,
}

impl Table {
    /// An ordinary table without unique keys.
    pub fn new(name: TableName, charset: Charset, columns: Vec<Column>, primary_key: Vec<usize>) -> Self {
        Self { name, charset, columns, primary_key, kind: TableKind::Base, unique_keys: Vec::new() }
    }

    /// The index of the column called `name`, in any case.
    pub fn column_index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| same_identifier(&column.name, name))
    }

    /// At most this many hidden `BIGINT` columns end each row on MariaDB, one for each unique key that it hashes.
    pub fn max_hash_columns(&self) -> usize {
        let key_bytes = |key: &UniqueKey| {
            let columns = key.columns.iter().filter_map(|&index| self.columns.get(index));
            // `row_end` may be one more part.
            columns.map(Column::max_key_bytes).fold(FIXED_VALUE_BYTES, u64::saturating_add)
        };
        self.unique_keys.iter().filter(|key| key.using_hash || key_bytes(key) > UNHASHED_KEY_BYTES).count()
    }
}

impl TableKind {
    /// Takes off a declared `row_end`, with which MariaDB ends each key for the sake of history rows. It does not tell
    /// current rows apart.
    pub fn trim_key(self, key: &mut Vec<usize>) {
        if let (Self::Versioned { row_end: Some(row_end) }, [_, .., last]) = (self, key.as_slice())
            && *last == row_end
        {
            key.pop();
        }
    }

    fn is_base(&self) -> bool {
        *self == Self::Base
    }
}

impl Column {
    /// A column whose length is not known.
    pub fn new(name: &str, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, length: None }
    }

    fn max_key_bytes(&self) -> u64 {
        match self.data_type {
            DataType::Char { charset } | DataType::VarChar { charset } => {
                u64::from(self.length.unwrap_or(u16::MAX)) * u64::from(charset.max_char_bytes())
            }
            DataType::Text { .. } | DataType::JsonText { .. } | DataType::Geometry(_) | DataType::Vector => u64::MAX,
            _ => FIXED_VALUE_BYTES,
        }
    }
}
