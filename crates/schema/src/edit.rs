//! What a statement did to the catalog: edits to store, and changes to announce.

use std::borrow::Cow;
use std::sync::Arc;

use rowtide_charset::{Charset, Collation};
use serde::{Deserialize, Serialize};

use crate::shadow::Role;
use crate::{Bounds, Lineage, NameCase, Table, TableName};

/// One step in the history of a catalog.
///
/// An edit states a result, never a statement, so replaying it does not depend on the parser's release. Its
/// serialized form is the stored format of schema history: names may be added, but never changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// Empties the catalog. Every snapshot starts with it.
    Reset {
        /// How names are compared from here on.
        name_case: NameCase,
    },
    /// Adds a database, or sets its default character set.
    PutDatabase {
        /// The database.
        name: String,
        /// The default for new tables.
        charset: Charset,
        /// Their collation, if known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        collation: Option<Collation>,
    },
    /// Records that a database may exist, with a default character set that is not known.
    MarkDatabaseUnknown {
        /// The database.
        name: String,
    },
    /// Removes a database with its tables.
    DropDatabase {
        /// The database.
        name: String,
    },
    /// Adds or replaces a table.
    PutTable(Arc<Table>),
    /// Records a view. It matters only in that no table can have its name.
    PutView(TableName),
    /// Removes a table or a view. The catalog remembers that a table has had the name.
    DropTable(TableName),
    /// Records that a table may exist, with a definition that is not known.
    MarkUnknown(TableName),
    /// Records a temporary table, which hides any real one of that name from one session.
    PutTemporaryTable {
        /// The session.
        thread_id: u32,
        /// The table.
        name: TableName,
    },
    /// Removes a temporary table.
    DropTemporaryTable {
        /// The session.
        thread_id: u32,
        /// The table.
        name: TableName,
    },
    /// Removes all temporary tables, as a restart of the server does.
    ForgetTemporaryTables,
    /// Records where a table and its columns have come from.
    PutLineage {
        /// The table, which need not exist.
        table: TableName,
        /// It replaces what was recorded.
        lineage: Arc<Lineage>,
    },
}

/// The outcome of one statement.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Applied {
    /// Replayed on the catalog as it was, these give the catalog as it is. Empty if nothing changed.
    pub edits: Vec<Edit>,
    /// The DDL messages, in order.
    pub changes: Vec<Change>,
    /// Rows that were removed without row events. That includes those of an earlier table whose name is used again.
    pub truncated: Vec<Truncation>,
    /// The names that tables have given up, by being dropped or renamed. The statement may have given one to another table.
    pub vacated: Vec<TableName>,
    /// Tables that have rows which no row event has shown as they are now.
    pub reloads: Vec<Reload>,
    /// The tables that were marked unknown, each with the reason.
    pub unknown: Vec<(TableName, String)>,
}

impl Applied {
    /// The same with one `table-alter` in place of the two renames of a tool's swap, for each copy that `is_hidden`.
    pub fn with_swaps_as_alters(&self, is_hidden: impl Fn(&TableName) -> bool) -> Cow<'_, Self> {
        let mut merged = Cow::Borrowed(self);
        for change in &self.changes {
            let Change::TableAlter { old: copy, new } = change else { continue };
            if !copy.name.has_role(&new.name, Role::Copy) || !is_hidden(&copy.name) {
                continue;
            }
            let is_retirement =
                |other: &Change| matches!(other, Change::TableAlter { old, .. } if old.name == new.name);
            let Some(index) = merged.changes.iter().position(is_retirement) else { continue };
            let changes = &mut merged.to_mut().changes;
            if let Change::TableAlter { new: retired, .. } = &mut changes[index] {
                *retired = Arc::clone(new);
            }
            changes.retain(|other| other != change);
        }
        merged
    }
}

/// The content of a DDL message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// `database-create`.
    DatabaseCreate {
        /// The database.
        database: String,
        /// As given, else the server's default.
        charset: Charset,
    },
    /// `database-alter`.
    DatabaseAlter {
        /// The database.
        database: String,
        /// `None` if the statement leaves it alone.
        charset: Option<Charset>,
    },
    /// `database-drop`.
    DatabaseDrop {
        /// The database.
        database: String,
    },
    /// `table-create`.
    TableCreate(Arc<Table>),
    /// `table-alter`, which covers renames.
    TableAlter {
        /// The definition before.
        old: Arc<Table>,
        /// The definition after; it may be the same.
        new: Arc<Table>,
    },
    /// `table-drop`.
    TableDrop(TableName),
}

impl Change {
    /// What it is a change to: a table by its old name, or a database as a table whose name is empty.
    pub fn name(&self) -> TableName {
        match self {
            Self::DatabaseCreate { database, .. }
            | Self::DatabaseAlter { database, .. }
            | Self::DatabaseDrop { database } => TableName::new(database, ""),
            Self::TableCreate(table) | Self::TableAlter { old: table, .. } => table.name.clone(),
            Self::TableDrop(name) => name.clone(),
        }
    }
}

/// A table, or some of its partitions, emptied by DDL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Truncation {
    /// The table.
    pub table: TableName,
    /// The partitions that were truncated or dropped; empty for the whole table.
    pub partitions: Vec<String>,
    /// The rows of those partitions, if that can be told.
    pub bounds: Option<Bounds>,
    /// What becomes of the rows that a copy lacks afterwards. The catalog leaves that to whoever can load tables.
    pub refill: Option<Refill>,
}

/// What becomes of the rows that a table has after a truncation, and that no row event shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refill {
    /// A load will bring them.
    Follows,
    /// Nothing will, unless someone asks for it.
    Needed,
}

impl Truncation {
    /// That of a whole table.
    pub fn whole(table: TableName) -> Self {
        Self { table, partitions: Vec::new(), bounds: None, refill: None }
    }
}

/// A table that has to be read again for a copy of it to be right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reload {
    /// The table, under its new name.
    pub table: TableName,
    /// What has happened to its rows.
    pub cause: ReloadCause,
}

/// What DDL has done to a table's rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReloadCause {
    /// Rows have come, within these bounds if there are any. Those that have gone for them are among the truncations.
    Arrived(Option<Bounds>),
    /// The table of this name has been renamed, and no earlier table has left other rows under the new name.
    Renamed(TableName),
    /// Some rows may be gone, and nothing tells which.
    RowsLost,
    /// Columns have been filled, or their values converted.
    ValuesChanged {
        /// Whether that may have changed the rows' keys.
        in_key: bool,
    },
}
