//! Which tables and columns a configuration follows, for those who ask outside the stream.

use std::sync::Arc;

use parking_lot::Mutex;
use rowtide_change::{Filter, TableFilter};
use rowtide_formats::OutputOptions;
use rowtide_schema::{Catalog, NameCase, Table, TableKind, TableName};

use crate::Config;

/// The filter in force, which can be replaced while the stream runs. Its clones share it.
#[derive(Debug, Clone, Default)]
pub(crate) struct LiveFilter(Arc<Mutex<Arc<Filter>>>);

impl LiveFilter {
    /// The same `Arc` for as long as the filter is not replaced.
    pub(crate) fn get(&self) -> Arc<Filter> {
        Arc::clone(&self.0.lock())
    }

    /// The lists of a format's options go on narrowing it.
    pub(crate) fn set(&self, filter: Filter) {
        let mut current = self.0.lock();
        *current = Arc::new(if current.lists().is_empty() { filter } else { filter.within(current.lists()) });
    }
}

impl Config {
    /// Whether any row of the table can be delivered.
    pub fn follows(&self, name: &TableName, case: NameCase) -> bool {
        let is_left_out =
            is_private(name, &self.schema_database, case) || self.output.ignore_shadow_tables && name.is_shadow();
        !is_left_out && !matches!(self.filter.for_table(&name.database, &name.table), TableFilter::Exclude)
    }

    /// The shape of messages on the server that `catalog` describes.
    pub fn output_on(&self, catalog: &Catalog) -> OutputOptions {
        let column_rules = self.output.column_rules.clone().on_server(catalog);
        OutputOptions { column_rules, ..self.output.clone() }
    }

    /// The followed tables that hold users' data.
    pub fn user_tables<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Arc<Table>> {
        catalog.tables().filter(|table| {
            table.kind != TableKind::Sequence
                && !is_state_table(table)
                && !is_request_table(table)
                && self.follows(&table.name, catalog.name_case())
        })
    }
}

/// Whether a table holds a stream's state. Another instance's tables do too: its prepared transactions hold rows that no
/// filter has seen.
pub fn is_private(name: &TableName, state_database: &str, case: NameCase) -> bool {
    const OWN: &[&str] = &[
        "rowtide_streams",
        "rowtide_history",
        "rowtide_prepared",
        "rowtide_bootstrap_failures",
        "rowtide_leases",
        "rowtide_repairs",
        "rowtide_instances",
    ];
    case.same(&name.database, state_database) || OWN.contains(&name.table.as_str())
}

pub(crate) fn is_state_table(table: &Table) -> bool {
    matches!(table.name.table.as_str(), "positions" | "heartbeats") && table.column_index("client_id").is_some()
}

/// Whether a table holds the bootstrap requests of some stream.
pub fn is_request_table(table: &Table) -> bool {
    let columns = ["database_name", "table_name", "where_clause", "client_id"];
    table.name.table == "bootstrap" && columns.iter().all(|column| table.column_index(column).is_some())
}
