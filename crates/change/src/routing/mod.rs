//! What a table is called in messages, and by which columns its rows are keyed.

use rowtide_schema::{Table, TableName};

/// What the rules say of one table.
#[derive(Debug, Clone)]
pub(crate) struct TableRoute {
    pub(crate) name: TableName,
    pub(crate) key: Box<[usize]>,
}

impl TableRoute {
    /// Where no rule applies.
    pub(crate) fn plain(table: &Table) -> Self {
        Self { name: table.name.clone(), key: table.primary_key.as_slice().into() }
    }
}
