//! The tables at the position of Debezium or Canal.
//!
//! The server's present definition holds there for each table that no DDL has named since. For the others, Debezium's
//! history or a dump may tell, and is checked as Maxwell's history is. If a followed table stays unknown and has rows
//! before that DDL, the stream would stop at them. The takeover is then refused before it stores a position, while the
//! other tool can still be started again.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};

use rowtide_binlog::{Event, EventError, EventKind, Inflater, Position, QueryEvent, TableMap};
use rowtide_engine::config::Takeover;
use rowtide_engine::error::Result;
use rowtide_engine::lookup::{Lookup, Seen};
use rowtide_engine::source::Source;
use rowtide_engine::{Config, replay};
use rowtide_schema::{Catalog, Statement, TableName};

use crate::repair::repaired;
use crate::{debezium, refusal};

pub(crate) fn catalog_at(takeover: &Takeover, start: &Position, config: &Config, source: &Source) -> Result<Catalog> {
    let info = &source.info;
    let catalog = match (takeover.schema_file(), takeover) {
        (Some(path), _) => {
            let dumped = replay::read_schema_file(path, info.version, info.name_case)?;
            repaired("the dump", &dumped, start, config, source)?
        }
        (None, Takeover::Debezium(options)) if let Some(history) = &options.history => {
            let tracked = debezium::catalog_at(history, start, config, source)?;
            repaired("Debezium's history", &tracked, start, config, source)?
        }
        (None, _) => source.capture_past(start, None)?,
    };
    let Some(table) = first_unreadable_table(catalog.clone(), start, config, source)? else { return Ok(catalog) };
    let tool = takeover.tool();
    let history = match takeover {
        Takeover::Debezium(options) if options.history.is_none() => {
            "name its history with --takeover_debezium_history_topic, "
        }
        _ => "",
    };
    Err(refusal(format!(
        "the table {:?} has rows after {start}, where {tool} has stopped, and DDL has changed it since, so their columns \
         are not known. Start {tool} again until it has passed that DDL, {history}or give a `mysqldump --no-data` from \
         before the DDL as --takeover_schema_file",
        table.to_string()
    )))
}

/// The first followed table whose rows have no definition in `catalog`, in their table map or on the server.
fn first_unreadable_table(
    mut catalog: Catalog,
    start: &Position,
    config: &Config,
    source: &Source,
) -> Result<Option<TableName>> {
    let case = catalog.name_case();
    let mut undefined = BTreeSet::new();
    let mut found = None;
    let mut inflater = Inflater::default();
    source.scan(start, &mut |Seen { event, log, .. }| {
        let Some(description) = log.description() else { return Ok(Continue(())) };
        inflater.expand(&event, &mut |event: &Event<'_>| {
            match event.kind {
                EventKind::TableMap => {
                    let map = TableMap::parse(event)?;
                    let name =
                        TableName::new(String::from_utf8_lossy(map.database), String::from_utf8_lossy(map.table));
                    let is_undefined = catalog.table(&name.database, &name.table).is_none()
                        && config.follows(&name, case)
                        && map.describe(description.version)?.columns.iter().any(|column| column.name.is_none());
                    undefined.extend(is_undefined.then_some(name));
                }
                EventKind::Query if !event.is_begin() && !log.is_tentative() && found.is_none() => {
                    let statement = Statement::from_event(&QueryEvent::parse(event)?, description.version);
                    found = undefined.iter().find(|name| statement.may_redefine(name, case)).cloned();
                    catalog.apply(&statement);
                }
                _ => {}
            }
            Ok::<(), EventError>(())
        })?;
        Ok(if found.is_some() { Break(()) } else { Continue(()) })
    })?;
    Ok(found)
}
