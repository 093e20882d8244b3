//! The followed tables: their keys, and whether the stored schema is still theirs.

use std::collections::BTreeSet;
use std::ops::ControlFlow::Continue;

use rowtide_engine::lookup::Lookup;
use rowtide_engine::wording::{counted, listed, quoted};
use rowtide_mysql::{Connection, capture_catalog, capture_tables, quote_name};
use rowtide_schema::{Catalog, Table, TableName};

use super::check::{CheckResult, Prerequisite, pass_unless};
use super::context::{Context, POSITION, TABLES};
use super::stream::{self, Resumption};
use rowtide_engine::source::versioned_by_transaction;

fn look_up(context: &Context) -> CheckResult<&Catalog> {
    // It may take long, so it leaves the shared connection to the others.
    context.catalog.get(|| Ok(capture_catalog(&mut connect(context)?)?))
}

pub(super) fn connect(context: &Context) -> CheckResult<Connection> {
    context.schema_login().server()?;
    Ok(Connection::open(&context.config().schema)?)
}

/// The tables as they are now.
pub(super) fn catalog(context: &Context) -> CheckResult<&Catalog> {
    look_up(context).found_by(TABLES)
}

pub(super) fn capture(context: &Context) -> CheckResult {
    Ok(format!("{} to follow", counted(context.config().user_tables(look_up(context)?).count(), "table")))
}

pub(super) fn keys(context: &Context) -> CheckResult {
    let config = context.config();
    let keyless = config.user_tables(catalog(context)?).filter(|table| config.output.routing.key(table).is_empty());
    let names: Vec<_> = keyless.map(|table| &table.name).collect();
    let problem = names.first().map(|first| {
        format!(
            "{} without a primary key: {}. Their messages have no key that tells rows apart, so they cannot be \
             compacted or verified. Choose keys with --key_by_unique_key or --key_columns, leave them out with \
             --filter, or run for each: ALTER TABLE {} ADD PRIMARY KEY (…)",
            counted(names.len(), "table"),
            quoted(&names),
            sql_name(first).escape_debug()
        )
    });
    pass_unless(problem, "every followed table has one")
}

pub(super) fn routing(context: &Context) -> CheckResult {
    pass_unless(context.config().check_routing(catalog(context)?).err(), "the rules for names and keys fit the tables")
}

pub(super) fn versioning(context: &Context) -> CheckResult {
    let problem = versioned_by_transaction(context.config().user_tables(catalog(context)?).map(|table| &**table));
    pass_unless(problem, "no followed table is versioned by transaction id")
}

/// MariaDB 10.11 logs them, and 11.8 does not.
pub(super) fn generated_columns(context: &Context) -> CheckResult {
    let version = context.source.server()?.info.version;
    if !version.is_mariadb() || version.number < 110_000 {
        return Ok("the server logs their values".to_owned());
    }
    let rows = connect(context)?.query(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.COLUMNS \
         WHERE GENERATION_EXPRESSION NOT IN ('ROW START', 'ROW END')",
    )?;
    let mut names: BTreeSet<_> =
        rows.iter().filter_map(|row| Some(TableName::new(row.text(0)?, row.text(1)?))).collect();
    let case = context.schema_login().server()?.info.name_case;
    names.retain(|name| context.config().follows(name, case));
    let problem = (!names.is_empty()).then(|| {
        format!(
            "{} with generated columns: {}. This server may leave those out of the rows of updates and deletes, and they \
             are then absent from the messages. Have consumers compute them, or leave them out with --exclude_columns",
            counted(names.len(), "table"),
            quoted(&names)
        )
    });
    pass_unless(problem, "no followed table has one")
}

/// Finds DDL that the stream has not seen and will not see, as after `SET sql_log_bin = 0`.
pub(super) fn drift(context: &Context) -> CheckResult {
    let Some(Resumption { source, start, .. }) = stream::resumption(context).found_by(POSITION)? else {
        return Ok("none is stored yet".to_owned());
    };
    let differs = |live: &Table| start.catalog.table(&live.name.database, &live.name.table)?.difference_from(live);
    let suspects = context.config().user_tables(catalog(context)?).filter(|live| differs(live).is_some());
    let suspects: Vec<_> = suspects.map(|live| live.name.clone()).collect();
    let mut changed = Vec::new();
    if !suspects.is_empty() {
        // Read again, so that they are newer than the position and older than the end of the scan.
        changed = capture_tables(&mut connect(context)?, &suspects)?;
        source.scan_statements(&start.checkpoint.position, None, &mut |statement, _| {
            let scope = statement.scope();
            changed.retain(|table| !scope.contains(&table.name, start.catalog.name_case()));
            Continue(())
        })?;
    }
    let lines: Vec<_> =
        changed.iter().filter_map(|live| Some(format!("{:?}: {}", live.name.to_string(), differs(live)?))).collect();
    let problem = (!lines.is_empty()).then(|| {
        format!(
            "{} changed by DDL that is not in the binlog, so the stream may stop at their next \
             rows. To use the server's definitions from the stored position on, start it once \
             with --recapture_schema\n{}",
            counted(lines.len(), "table"),
            listed(lines, "\n")
        )
    });
    pass_unless(problem, "it agrees with the server's, but for DDL that is yet to be read")
}

fn sql_name(name: &TableName) -> String {
    format!("{}.{}", quote_name(&name.database), quote_name(&name.table))
}
