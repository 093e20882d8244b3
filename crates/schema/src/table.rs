//! A table's definition: what is needed to read its rows and to follow its DDL.

use std::ops::Not;
use std::sync::Arc;

use rowtide_charset::{Charset, Collation};
use serde::{Deserialize, Serialize};

use crate::name::same_identifier;
use crate::{Column, DataType, ForeignKey, Migration, Partitioning, TableName};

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
    /// Every other unique key, and possibly some that are gone: see [`UniqueKey::is_certain`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unique_keys: Vec<UniqueKey>,
    /// The collation of columns that are added without one, if known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collation: Option<Collation>,
    /// The keys by which it refers to other tables, or to itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign_keys: Vec<ForeignKey>,
    /// Its engine accepts foreign keys and then forgets them, as MyISAM does.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub ignores_foreign_keys: bool,
    /// Its partitions, if they go by RANGE or LIST.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitioning: Option<Arc<Partitioning>>,
    /// Without this, it may have foreign keys, unique keys and partitions that are not listed.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_detailed: bool,
    /// What the log has shown of it as the copy in an online schema change.
    #[serde(default, skip_serializing_if = "Migration::is_unmarked")]
    pub migration: Migration,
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

/// A unique key. It may stand in for a primary key, and MariaDB may keep a hidden hash column for it in each row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UniqueKey {
    /// `None` if DDL left the name to the server, whose choice depends on indexes that the catalog does not hold.
    /// Such a key is listed until its columns go, since no `DROP INDEX` is known to mean it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Box<str>>,
    /// Indexes into the table's columns, in key order. Parts that are expressions are left out.
    pub columns: Vec<usize>,
    /// Declared `USING HASH`, or reported with the index type `HASH`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub using_hash: bool,
    /// Whether it is known to exist. A key without a name ceases to be so when an index is dropped that may have been it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_certain: bool,
    /// Whether a part is a prefix, an expression or a period.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_partial: bool,
    /// For a key without a name: its first column when it was made. The server has named it so, maybe with a number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub named_after: Option<Box<str>>,
}

impl Table {
    /// An ordinary table, of which no more is known than this.
    pub fn new(name: TableName, charset: Charset, columns: Vec<Column>, primary_key: Vec<usize>) -> Self {
        Self {
            name,
            charset,
            columns,
            primary_key,
            kind: TableKind::Base,
            unique_keys: Vec::new(),
            collation: None,
            foreign_keys: Vec::new(),
            ignores_foreign_keys: false,
            partitioning: None,
            is_detailed: false,
            migration: Migration::Unmarked,
        }
    }

    /// The columns of each unique key that could key the table: it exists for certain, over whole `NOT NULL` columns.
    ///
    /// They are ordered by the places of their columns, so the first is the same however the definition has been learnt.
    pub fn candidate_keys(&self) -> Vec<&[usize]> {
        let is_never_null = |&index: &usize| self.columns.get(index).is_some_and(|it| it.nullable == Some(false));
        let whole = self.unique_keys.iter().filter(|key| key.is_certain && !key.is_partial);
        let mut keys: Vec<_> = whole.map(|key| &*key.columns).filter(|key| key.iter().all(is_never_null)).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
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
            columns.map(max_key_bytes).fold(FIXED_VALUE_BYTES, u64::saturating_add)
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

fn max_key_bytes(column: &Column) -> u64 {
    match column.data_type {
        DataType::Char { charset } | DataType::VarChar { charset } => {
            u64::from(column.length.unwrap_or(u16::MAX)) * u64::from(charset.max_char_bytes())
        }
        DataType::Text { .. } | DataType::JsonText { .. } | DataType::Geometry(_) | DataType::Vector => u64::MAX,
        _ => FIXED_VALUE_BYTES,
    }
}
