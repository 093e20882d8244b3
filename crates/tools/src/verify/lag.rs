//! Waiting until the stream has delivered all that has been committed to some tables.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rowtide_binlog::{Event, EventError, EventKind, Inflater, Position, QueryEvent, TableMap};
use rowtide_engine::lookup::{Lookup, Seen};
use rowtide_mysql::Connection;
use rowtide_schema::{Catalog, Edit, Statement, Table, TableName};
use rowtide_state::loads::is_own;
use tracing::info;

use super::{Result, Run, VerifyError};

const INTERVAL: Duration = Duration::from_millis(200);
/// After this long, the wait is logged.
const NOTABLE: Duration = Duration::from_secs(5);

/// An instance that is stopped, or that stores its position only with the next heartbeat, is not waited for as long as
/// nothing has happened to `tables`.
pub(super) fn await_stream(run: &Run<'_>, tables: &[Table]) -> Result<()> {
    let goal = log_end(run)?;
    let began = Instant::now();
    let mut catalog = Catalog::new(run.source.info.name_case);
    let mut pending = Vec::from_iter(tables.iter().cloned().map(Arc::new));
    while let Some(table) = pending.pop() {
        // A cascade changes a table in events that name only one of its ancestors.
        let parents = table.foreign_keys.iter().filter(|key| key.changes_children()).map(|key| &key.parent);
        catalog.replay(&Edit::PutTable(Arc::clone(&table)));
        let unmet = parents.filter(|name| catalog.table(&name.database, &name.table).is_none());
        pending.extend(unmet.filter_map(|name| run.catalog.table(&name.database, &name.table)).cloned());
    }
    let mut last = None;
    let mut trouble = String::new();
    let mut is_logged = false;
    loop {
        let position = checkpoint(run)?;
        if position.covers(&goal) {
            return Ok(());
        }
        if last.as_ref() != Some(&position) || !trouble.is_empty() {
            trouble = match has_changes(run, &catalog, &position, &goal) {
                Ok(false) => return Ok(()),
                Ok(true) => String::new(),
                Err(error) => format!(". What lies between cannot be read: {error}"),
            };
        }
        if began.elapsed() >= run.command.wait {
            return Err(VerifyError::Failed(format!(
                "the stream has delivered up to {position}, and has not reached {goal} within {:?}. See that an \
                 instance runs and keeps up, or raise --wait{trouble}",
                run.command.wait
            )));
        }
        if began.elapsed() > NOTABLE && !std::mem::replace(&mut is_logged, true) {
            info!("waiting for the stream, which is at {position}, to reach {goal}");
        }
        last = Some(position);
        run.pause(INTERVAL)?;
    }
}

/// Waits until each of `tables` has been seen without rows that the stream has yet to read again, as it does after a cascade
/// or after DDL that moves rows. Returns those that have not.
pub(super) fn await_rereads(run: &Run<'_>, mut tables: Vec<TableName>) -> Result<Vec<TableName>> {
    let began = Instant::now();
    loop {
        let Some(progress) = run.state()?.bootstrap()? else { return Ok(Vec::new()) };
        let loading = progress.load.iter().filter(|load| is_own(load.id)).map(|load| &load.request.table);
        let queued = progress.queue.iter().map(|(_, request)| &request.table);
        let owed = HashSet::<_>::from_iter(loading.chain(queued).chain(&progress.owing));
        tables.retain(|name| owed.contains(name));
        if tables.is_empty() || began.elapsed() >= run.command.wait {
            return Ok(tables);
        }
        run.pause(INTERVAL)?;
    }
}

fn checkpoint(run: &Run<'_>) -> Result<Position> {
    let stored = run.state()?.stored()?.checkpoint.map(|checkpoint| checkpoint.position);
    stored.ok_or_else(|| {
        VerifyError::Failed(format!(
            "client_id {:?} has no position on this server. Give the instance's own options, and start it once",
            run.config.client_id
        ))
    })
}

/// A place that nothing lies beyond which any query has seen so far.
fn log_end(run: &Run<'_>) -> Result<Position> {
    let mut connection = Connection::open(&run.config.replication)?;
    let began = Instant::now();
    let mut pending = connection.begin_watermark(run.config.gtid_mode)?;
    while began.elapsed() < run.command.wait.max(NOTABLE) {
        if let Some(end) =
            pending.logged().cloned().map_or_else(|| pending.poll(&mut connection), |end| Ok(Some(end)))?
        {
            return Ok(end);
        }
        run.pause(INTERVAL / 20)?;
    }
    Err(VerifyError::Failed(format!("a commit on the server has not ended within {:?}", began.elapsed())))
}

/// Whether anything between the two places may concern the tables of `catalog`.
fn has_changes(
    run: &Run<'_>,
    catalog: &Catalog,
    from: &Position,
    to: &Position,
) -> Result<bool, rowtide_engine::Error> {
    let mut inflater = Inflater::default();
    let mut found = false;
    run.source.scan(from, &mut |Seen { event, log, .. }| {
        inflater.expand(&event, &mut |event: &Event<'_>| {
            found |= match (event.kind, log.description()) {
                (EventKind::TableMap, _) => {
                    let map = TableMap::parse(event)?;
                    catalog.table(&String::from_utf8_lossy(map.database), &String::from_utf8_lossy(map.table)).is_some()
                }
                (EventKind::Query, Some(description)) => match QueryEvent::parse(event)? {
                    query if query.is_transaction_control() => query.text.starts_with(b"XA COMMIT"),
                    query => concerns(&Statement::from_event(&query, description.version), catalog),
                },
                _ => false,
            };
            Ok::<(), EventError>(())
        })?;
        Ok(if found || log.has_reached(to) { Break(()) } else { Continue(()) })
    })?;
    Ok(found)
}

fn concerns(statement: &Statement, catalog: &Catalog) -> bool {
    let scope = statement.scope();
    let emptied = || catalog.clone().apply(statement).truncated;
    catalog.tables().any(|table| scope.contains(&table.name, catalog.name_case()))
        || emptied().iter().any(|it| catalog.table(&it.table.database, &it.table.table).is_some())
}
