//! Judges a stream by the copy that the consumer of `docs/copy.md` makes of it.

#[path = "../../cli/examples/copy/tables.rs"]
pub mod tables;

use std::collections::{BTreeMap, BTreeSet};

use rowtide_mysql::quote_name;

use crate::Server;
use tables::{Name, Tables};

/// The rows of some tables, each with the text of its values that are not NULL.
pub type Contents = BTreeMap<String, BTreeSet<BTreeMap<String, String>>>;

/// What SELECT gives for the tables of `database`.
#[track_caller]
pub fn select(server: &Server, database: &str) -> Contents {
    let database = quote_name(database);
    let read = |table: String| {
        let name = format!("{database}.{}", quote_name(&table));
        let columns = server.column(format!("SHOW COLUMNS FROM {name}"));
        let values = |row: &rowtide_mysql::Row| {
            columns
                .iter()
                .zip(0..)
                .filter_map(|(column, at)| Some((column.clone(), row.text(at)?.to_owned())))
                .collect()
        };
        let rows = server.sql(format!("SELECT * FROM {name}")).iter().map(values).collect();
        (table, rows)
    };
    server.column(format!("SHOW TABLES FROM {database}")).into_iter().map(read).collect()
}

/// How those of the copy's tables that are `chosen` differ from the `selected` ones of their names, in words.
pub fn differences(selected: &Contents, copy: &Tables, chosen: impl Fn(&Name) -> bool) -> Vec<String> {
    let mut copied = Contents::new();
    for (name, row) in copy.rows().filter(|(name, _)| chosen(name)) {
        let values = row.iter().filter(|(_, value)| !value.is_null());
        let texts =
            values.map(|(column, it)| (column.clone(), it.as_str().map_or_else(|| it.to_string(), str::to_owned)));
        copied.entry(name.table.clone()).or_default().insert(texts.collect());
    }
    let mut found = Vec::new();
    for (table, rows) in selected {
        let copied = copied.remove(table).unwrap_or_default();
        found.extend(rows.difference(&copied).map(|row| format!("the copy of {table} lacks {row:?}")));
        found.extend(copied.difference(rows).map(|row| format!("the copy of {table} has the extra row {row:?}")));
    }
    found
}
