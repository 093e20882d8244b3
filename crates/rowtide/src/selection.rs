//! Which tables a configuration follows, for those who ask outside the stream.

use std::sync::Arc;

use rowtide_format::TableFilter;
use rowtide_schema::{Catalog, NameCase, Table, TableKind, TableName};

use crate::Config;
use crate::decoder::{is_private, is_state_table};

impl Config {
    /// Whether any row of the table can be delivered.
    pub(crate) fn follows(&self, name: &TableName, case: NameCase) -> bool {
        !is_private(name, &self.schema_database, case)
            && !matches!(self.filter.for_table(&name.database, &name.table), TableFilter::Exclude)
    }

    /// The followed tables that hold users' data. The server's own hold password hashes, among other things that nobody
    /// expects in a topic.
    pub(crate) fn user_tables<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Arc<Table>> {
        catalog.tables().filter(|table| {
            !matches!(table.name.database.as_str(), "mysql" | "sys")
                && table.kind != TableKind::Sequence
                && !is_state_table(table)
                && self.follows(&table.name, catalog.name_case())
        })
    }
}
