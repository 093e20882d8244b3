//! What a foreign key has done to child rows that cannot be told one by one.

use rowtide_binlog::{Operation, Row};

use crate::RowChange;

/// A change to any number of a table's rows, which the server has not logged.
#[derive(Clone, Copy)]
pub enum Cascade<'a> {
    /// A delete or an update of all rows that had certain values. Its images have only those columns of the foreign key.
    Named(RowChange<'a>),
    /// The same for the children of rows that are not known, or whose values must not be sent.
    Unnamed {
        /// A delete or an update.
        operation: Operation,
        /// The columns of the foreign key.
        references: &'a [Reference],
    },
}

/// A column of a foreign key, with the one that it refers to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The child table's column.
    pub column: String,
    /// The parent table's database.
    pub parent_database: String,
    /// The parent table.
    pub parent_table: String,
    /// Its column.
    pub parent_column: String,
}

impl Reference {
    /// `column` refers to the `parent` that is given by its database, table and column.
    #[doc(hidden)]
    pub fn new(column: &str, parent: [&str; 3]) -> Self {
        let [parent_database, parent_table, parent_column] = parent.map(str::to_owned);
        Self { column: column.to_owned(), parent_database, parent_table, parent_column }
    }
}

impl<'a> Cascade<'a> {
    /// For all rows that match the values before the change in `row`.
    pub fn named(operation: Operation, row: &Row<'a>) -> Self {
        Self::Named(RowChange::new(row, operation))
    }

    /// Whether the rows have been deleted, and not changed.
    pub fn is_delete(&self) -> bool {
        match self {
            Self::Named(row) => row.operation() == Operation::Delete,
            Self::Unnamed { operation, .. } => *operation == Operation::Delete,
        }
    }
}

impl<'a> RowChange<'a> {
    /// The row as it was before an update, as if that had deleted it.
    pub fn as_before(&self) -> Self {
        Self::new(&Row { before: self.previous, after: self.current }, Operation::Delete)
    }
}
