//! Whether the rows that foreign keys change will be sent as rows.

use std::collections::HashMap;

use rowtide_engine::config::options::CascadeMode;
use rowtide_engine::wording::{counted, quoted, size};
use rowtide_engine::{Config, index_obstacles};
use rowtide_schema::{Table, TableName};

use super::check::{CheckResult, pass_unless};
use super::context::Context;
use super::{disk, tables};

/// What an entry takes where the key and the foreign key are each a `BIGINT`.
const ENTRY_BYTES: u64 = 43;

pub(super) fn check(context: &Context) -> CheckResult {
    if context.source.server()?.info.logs_cascades {
        return Ok("the server logs the rows that cascades change".to_owned());
    }
    let config = context.config();
    let catalog = tables::catalog(context)?;
    let children: Vec<&Table> = config.copied_tables(catalog).map(|it| &**it).filter(|it| keys_of(it) > 0).collect();
    if children.is_empty() {
        return Ok("no followed table has a foreign key that changes its rows".to_owned());
    }
    let names: Vec<_> = children.iter().map(|table| &table.name).collect();
    let subject = format!("{} with a foreign key that cascades or sets NULL", counted(names.len(), "table"));
    match config.cascades.mode {
        CascadeMode::Off => {
            let remedy = "Under cascades=off, those rows get no message. Remove that option";
            Err(format!("{subject}: {}. {remedy}", quoted(&names)).into())
        }
        CascadeMode::Messages => Ok(format!("{subject}. Consumers have to apply cascade-delete and cascade-update")),
        CascadeMode::Rows => {
            let bytes = estimate(context, &children)?;
            let obstacles = index_obstacles(config, catalog).into_iter().map(|(name, why)| {
                format!("cascades to {:?} are sent as messages, and not as rows: {why}", name.to_string())
            });
            pass_unless(
                obstacles.chain(lack_of_room(config, bytes)),
                format!("{subject}, whose index takes about {}", size(bytes)),
            )
        }
    }
}

fn keys_of(table: &Table) -> u64 {
    table.foreign_keys.iter().filter(|key| key.changes_children()).count() as u64
}

fn estimate(context: &Context, children: &[&Table]) -> CheckResult<u64> {
    let query = "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_ROWS FROM information_schema.TABLES WHERE ENGINE = 'InnoDB'";
    let rows = tables::connect(context)?.query(query)?;
    let counts: HashMap<_, u64> =
        rows.iter().filter_map(|row| Some((TableName::new(row.text(0)?, row.text(1)?), row.parse(2)?))).collect();
    Ok(children.iter().map(|table| counts.get(&table.name).unwrap_or(&0) * keys_of(table) * ENTRY_BYTES).sum())
}

fn lack_of_room(config: &Config, bytes: u64) -> Option<String> {
    let path = &config.buffer.directory;
    let limit = config.cascades.index_bytes;
    let problem = match disk::free_bytes(path) {
        Err(error) => format!("cannot be written in {path:?}: {error}. Name another --buffer_dir"),
        Ok(_) if bytes > limit => {
            format!("takes about {}. Raise --cascade_index_limit from {}", size(bytes), size(limit))
        }
        Ok(free) if bytes > free => {
            format!("takes about {}, and {path:?} has {} free. Name another --buffer_dir", size(bytes), size(free))
        }
        Ok(_) => return None,
    };
    Some(format!("the index of child rows {problem}, or some cascades are sent as messages"))
}
