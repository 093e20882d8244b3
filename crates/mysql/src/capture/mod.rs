//! Reads table definitions from `information_schema`.
//!
//! Each view is read once for all tables, unsorted and unjoined, and the rows are put together here: the servers'
//! joins and sorts on these views are slow, and compare names without regard to case.
//!
//! The queries see different moments. A table that DDL touches meanwhile comes out in either shape, as a mixture, or
//! as unknown, and never fails the capture. The caller finds that DDL in the binlog, and captures such tables again.

mod constraints;
mod draft;
mod labels;
mod review;
mod views;

use std::sync::Arc;
use std::time::Duration;

use rowtide_charset::{Charset, Collation};
use rowtide_schema::{Catalog, Edit, Table, TableName};

use self::draft::Flaw;
use self::views::{Definition, Scope};
use crate::code::LOCK_DEADLOCK;
use crate::connection::Connection;
use crate::error::{Result, if_allowed};
use crate::quote::quote_name;

/// MariaDB and MySQL 5.7 open every table before they send a row. TCP keepalive still notices a dead server.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
/// For more tables than this, one pass over all is quicker than queries for each.
const MAX_SINGLE_CAPTURES: usize = 200;
/// The server ends a deadlock between a query and DDL by failing the query.
const MAX_DEADLOCKS: usize = 20;

/// Captures every database, table and name of a view that the account can see, but for the server's two virtual databases.
///
/// A table that cannot be understood is logged and marked unknown. The result is not tied to a binlog position.
pub fn capture_catalog(connection: &mut Connection) -> Result<Catalog> {
    for _ in 0..MAX_DEADLOCKS {
        match read_catalog(connection) {
            Err(error) if error.code() == Some(LOCK_DEADLOCK) => {}
            result => return result,
        }
    }
    read_catalog(connection)
}

fn read_catalog(connection: &mut Connection) -> Result<Catalog> {
    capturing(connection, |connection| {
        let mut catalog = Catalog::new(connection.server_info()?.name_case);
        for (name, charset, collation) in views::databases(connection)? {
            catalog.replay(&match Charset::from_name(&charset) {
                Some(charset) => Edit::PutDatabase { name, charset, collation: text_collation(Some(&collation)) },
                None => Edit::MarkDatabaseUnknown { name },
            });
        }
        for (name, definition) in views::tables(connection, Scope::All)? {
            if definition == Err(Flaw::View) {
                catalog.replay(&Edit::PutView(name));
                continue;
            }
            let table = complete(connection, &name, definition)?;
            if table.as_ref().is_some_and(|table| table.doubtful_label_count() > 0) {
                tracing::warn!(
                    "labels of {:?} contain '?', which may stand for characters above U+FFFF. Each is looked for in the \
                     table's rows when a change uses it, and the stream stops if no row has it. To rule that out, use \
                     MySQL 5.7.25 or later, and grant {} CREATE TEMPORARY TABLES on any database",
                    name.to_string(),
                    connection.account
                );
            }
            catalog.replay(&table.map_or(Edit::MarkUnknown(name), |table| Edit::PutTable(Arc::new(table))));
        }
        Ok(catalog)
    })
}

/// Captures those of the named tables that exist and can be understood.
///
/// A deadlock is a transient error here: it ends the transaction of [`holding_off_ddl`], which has to begin anew.
pub fn capture_tables(connection: &mut Connection, names: &[TableName]) -> Result<Vec<Table>> {
    if names.len() > MAX_SINGLE_CAPTURES {
        let catalog = read_catalog(connection)?;
        let found = names.iter().filter_map(|name| catalog.table(&name.database, &name.table));
        return Ok(found.map(|table| Table::clone(table)).collect());
    }
    capturing(connection, |connection| {
        let case = connection.server_info()?.name_case;
        let mut tables = Vec::new();
        for wanted in names {
            let found = views::tables(connection, Scope::Table(wanted))?;
            for (name, definition) in found.filter(|(name, _)| case.same_table(name, wanted)) {
                tables.extend(complete(connection, &name, definition)?);
            }
        }
        Ok(tables)
    })
}

/// The tables that DDL holds exclusively now. MySQL 8 logs such a statement before its effect can be seen.
///
/// Empty on other servers, and where `performance_schema` is off or closed to the account.
pub fn tables_under_ddl(connection: &mut Connection) -> Result<Vec<TableName>> {
    if !connection.version().is_mysql_since(80000) {
        return Ok(Vec::new());
    }
    let locks = connection.query(
        "SELECT OBJECT_SCHEMA, OBJECT_NAME FROM performance_schema.metadata_locks \
         WHERE OBJECT_TYPE = 'TABLE' AND LOCK_TYPE = 'EXCLUSIVE' AND LOCK_STATUS = 'GRANTED'",
    );
    let locks = if_allowed(locks)?.unwrap_or_default();
    let mut names: Vec<_> = locks.iter().filter_map(|row| Some(TableName::new(row.text(0)?, row.text(1)?))).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

/// Runs `read` while DDL on `tables` has to wait, as it does for any open transaction that has read them.
///
/// Rows can still be read and written. A table that is gone, or busy for over five seconds, is passed over.
pub fn holding_off_ddl<T>(
    connection: &mut Connection,
    tables: &[TableName],
    read: impl FnOnce(&mut Connection) -> Result<T>,
) -> Result<T> {
    connection.execute("SET lock_wait_timeout = 5")?;
    connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")?;
    connection.execute("BEGIN")?;
    for name in tables {
        match connection.query(&format!(
            "SELECT 1 FROM {}.{} LIMIT 0",
            quote_name(&name.database),
            quote_name(&name.table)
        )) {
            Err(error) if error.code().is_none() => return Err(error),
            _ => {}
        }
    }
    let value = read(connection)?;
    connection.execute("ROLLBACK")?;
    connection.execute("SET lock_wait_timeout = DEFAULT")?;
    Ok(value)
}

fn capturing<T>(connection: &mut Connection, capture: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    if connection.version().is_mysql_since(80030) {
        connection.execute("SET show_gipk_in_create_table_and_information_schema = ON")?;
    }
    connection.with_patience(PATIENCE, capture)
}

/// The collation called `name`, unless that is `binary`.
fn text_collation(name: Option<&str>) -> Option<Collation> {
    name.and_then(Collation::from_name).filter(|collation| collation.charset() != Charset::BINARY)
}

fn complete(connection: &mut Connection, name: &TableName, definition: Definition) -> Result<Option<Table>> {
    match definition {
        Ok(mut table) => {
            labels::restore(connection, &mut table)?;
            Ok(Some(table))
        }
        Err(Flaw::View) => Ok(None),
        Err(why) => {
            tracing::warn!("the definition of {:?} is unknown: {why}", name.to_string());
            Ok(None)
        }
    }
}
