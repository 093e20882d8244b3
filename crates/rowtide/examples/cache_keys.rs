//! Prints the key of each cache entry that a change makes stale. With `keep_binary`, no other column is decoded.
//!
//! ```sh
//! cargo run --example cache_keys -- --host=127.0.0.1 --user=cdc --password=secret
//! ```

use std::io::{self, Write};

use rowtide::consumer::{
    ChangeKind, Changes, Commit, Consumer, Failure, FieldError, Row, SchemaChange, SchemaChangeKind, Table, Value,
};

struct StaleKeys;

impl Consumer for StaleKeys {
    fn keep_binary(&self) -> bool {
        true
    }

    fn on_schema_change(&mut self, change: &SchemaChange) -> Result<(), Failure> {
        if !matches!(change.kind(), SchemaChangeKind::Known | SchemaChangeKind::Created) {
            writeln!(io::stdout(), "{}:*", change.previous().unwrap_or(change.table()))?;
        }
        Ok(())
    }

    fn on_changes(&mut self, changes: Changes<'_>) -> Result<Commit, Failure> {
        let mut out = io::stdout().lock();
        for change in changes {
            let table = change.table();
            // Rows that are only being loaded have not changed.
            if change.is_bootstrap() {
                continue;
            }
            if change.kind() == ChangeKind::Truncate || table.primary_key().next().is_none() {
                writeln!(out, "{table}:*")?;
                continue;
            }
            let new = key(table, change.row())?;
            // An update can move a row to another key.
            if let Some(old) = change.before().map(|row| key(table, row)).transpose()?.filter(|old| *old != new) {
                writeln!(out, "{old}")?;
            }
            writeln!(out, "{new}")?;
        }
        Ok(Commit::Now)
    }
}

fn key(table: &Table, row: Row<'_>) -> Result<String, FieldError> {
    let add = |key, name| Ok(format!("{key}:{}", row.get::<Value<'_>>(name)?));
    table.primary_key().map(|column| column.name()).try_fold(table.to_string(), add)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().with_writer(io::stderr).init();
    let flags: Vec<String> = std::env::args().skip(1).collect();
    let pairs = flags.iter().map(|flag| flag.trim_start_matches('-').split_once('=').unwrap_or((flag, "")));
    let (config, _notes) = rowtide::Config::from_pairs(pairs)?;
    Ok(rowtide::consume(config, &rowtide::Control::default(), StaleKeys)?)
}
