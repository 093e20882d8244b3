//! The reads that the decoder asks for on behalf of its cascades. They send no message of a bootstrap.

use rowtide_mysql::{Connection, TableShape};
use rowtide_schema::{Table, TableKind, TableName};

use super::session::AttemptEnd;

/// A table that cannot be walked makes its changes wait while it is read, which is not done unasked for one with more rows.
pub(super) const MAX_SNAPSHOT_ROWS: u64 = 1_000_000;

#[derive(Debug, Clone)]
pub(crate) enum Job {
    /// Read these columns of all rows.
    Fill { columns: Vec<String> },
    /// Read the whole rows that the decoder names, by these columns.
    Refresh { key: Vec<String> },
}

impl Job {
    /// What the log calls it.
    pub(super) fn title(&self, table: &TableName) -> String {
        let table = table.to_string();
        match self {
            Self::Fill { .. } => format!("the filling of the index of {table:?}"),
            Self::Refresh { .. } => format!("the reading of the rows of {table:?} that cascades have changed"),
        }
    }

    /// How to read it from `table`, which is the server's present definition.
    pub(super) fn shape(&self, table: Table, connection: &mut Connection) -> Result<TableShape, AttemptEnd> {
        Ok(match self {
            Self::Fill { columns } => {
                let narrow =
                    with_only(&table, columns).ok_or_else(|| AttemptEnd::Failed("it lacks a column".to_owned()))?;
                connection.table_shape(narrow)?
            }
            Self::Refresh { key } => connection.table_shape_along(table, key)?,
        })
    }
}

/// The end of a versioned row's period stays too, since the server's keys have it.
fn with_only(table: &Table, columns: &[String]) -> Option<Table> {
    let mut places: Vec<usize> = columns.iter().map(|name| table.column_index(name)).collect::<Option<_>>()?;
    let mut kind = table.kind;
    if let TableKind::Versioned { row_end: Some(row_end) } = &mut kind {
        if !places.contains(row_end) {
            places.push(*row_end);
        }
        *row_end = places.iter().position(|place| place == row_end)?;
    }
    let columns = places.iter().map(|&place| table.columns[place].clone()).collect();
    Some(Table { kind, ..Table::new(table.name.clone(), table.charset, columns, Vec::new()) })
}
