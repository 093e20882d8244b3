//! Table definitions that are true at a given position, read without locking any row.
//!
//! The server only tells how its tables are *now*. A definition that was read between two positions is true at any
//! position on either side of them, as long as no DDL in between names the table. The binlog shows whether any did.

mod details;

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};
use std::slice;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rowtide_binlog::Position;
use rowtide_mysql::{Connection, capture_catalog, capture_tables, holding_off_ddl, tables_under_ddl};
use rowtide_schema::{Catalog, Edit, NameCase, Scope, Statement, Table, TableName};
use tracing::warn;

use self::details::LaterDdl;
use super::Source;
use crate::error::{Cause, Result};
use crate::lookup::Lookup;

/// After this many tries, DDL on the tables that keep changing is made to wait while they are read.
const FREE_TRIES: u32 = 5;
/// How long to try for a moment without DDL on a table, before it is left unknown.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(5);

/// What DDL may have changed.
#[derive(Debug, Default)]
struct Touched {
    tables: BTreeSet<TableName>,
    /// Databases with all their tables, and those whose default charset alone is in doubt.
    databases: BTreeSet<String>,
    database_defaults: BTreeSet<String>,
    everything: bool,
}

impl Touched {
    /// What `statement` may have changed, even if only in details. That includes the children of a table that it renames.
    fn add_with_details(&mut self, statement: &Statement, catalog: &Catalog) {
        self.add(statement.scope());
        self.tables.extend(statement.altered_table().cloned());
        let parents = statement.foreign_key_scope().tables;
        self.tables.extend(parents.iter().flat_map(|parent| catalog.children_of(parent)).map(|it| it.name.clone()));
    }

    fn add(&mut self, scope: Scope) {
        self.tables.extend(scope.tables);
        self.databases.extend(scope.databases);
        self.database_defaults.extend(scope.database_defaults);
        self.everything |= scope.everything;
    }

    /// Its tables must have been added in the form of [`NameCase::table_key`].
    fn contains(&self, name: &TableName, case: NameCase) -> bool {
        self.everything
            || self.tables.contains(&case.table_key(name))
            || self.databases.iter().any(|database| case.same(database, &name.database))
    }

    fn is_beyond_tables(&self) -> bool {
        self.everything || !self.databases.is_empty() || !self.database_defaults.is_empty()
    }

    /// Makes `catalog` say of all this only what `fallback` says, or else that it is unknown.
    fn withdraw_from(mut self, catalog: &mut Catalog, fallback: Option<&Catalog>) {
        let case = catalog.name_case();
        for table in catalog.tables().chain(fallback.into_iter().flat_map(Catalog::tables)) {
            if self.everything || self.databases.iter().any(|name| case.same(name, &table.name.database)) {
                self.tables.insert(table.name.clone());
            }
        }
        for name in self.databases.into_iter().chain(self.database_defaults) {
            let collation = fallback.and_then(|fallback| fallback.database_collation(&name));
            catalog.replay(&match fallback.and_then(|fallback| fallback.database_charset(&name)) {
                Some(charset) => Edit::PutDatabase { name, charset, collation },
                None => Edit::MarkDatabaseUnknown { name },
            });
        }
        for name in self.tables {
            catalog.replay(&match fallback.and_then(|fallback| fallback.table(&name.database, &name.table)) {
                Some(table) => Edit::PutTable(Arc::clone(table)),
                None => Edit::MarkUnknown(name),
            });
        }
    }
}

impl Source {
    /// The server's present position, and the catalog that is true there.
    pub fn capture_present(&self) -> Result<(Position, Catalog)> {
        let mut log = Connection::open(&self.replication)?;
        let mut schema = Connection::open(&self.schema)?;
        let mut catalog = Catalog::new(self.info.name_case);
        let mut reread = Touched::default();
        let mut scanned = None;
        let mut deadline = None;
        let mut tries = 0;
        self.note_full_comparison(Instant::now());
        loop {
            tries += 1;
            let reads_all = scanned.is_none() || reread.is_beyond_tables();
            let names: Vec<TableName> = reread.tables.iter().cloned().collect();
            let mut read = |schema: &mut Connection| {
                let before = log.current_position(false)?;
                // MySQL 8 logs DDL a moment before it shows it.
                let in_doubt = tables_under_ddl(schema)?;
                if reads_all {
                    catalog = capture_catalog(schema)?;
                } else {
                    read_again(&mut catalog, &names, schema)?;
                }
                Ok((before, in_doubt, log.current_position(self.gtid_mode)?))
            };
            let (before, in_doubt, after) = match tries > FREE_TRIES && !reads_all {
                true => holding_off_ddl(&mut schema, &names, read)?,
                false => read(&mut schema)?,
            };

            let mut stale = Touched { tables: in_doubt.into_iter().collect(), ..Touched::default() };
            let end = Position { gtids: None, ..after.clone() };
            let from = scanned.replace(end.clone()).filter(|_| !reads_all).unwrap_or(before.clone());
            self.scan_statements(&from, Some(&end), &mut |statement, at| {
                let mut touched = Touched::default();
                touched.add_with_details(statement, &catalog);
                if at.covers(&before) || touched.is_beyond_tables() || !touched.tables.is_subset(&reread.tables) {
                    stale.add_with_details(statement, &catalog);
                }
                Continue(())
            })?;
            if stale.tables.is_empty() && !stale.is_beyond_tables() {
                return Ok((after, catalog));
            }
            if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + PATIENCE) {
                warn!("DDL never paused for {} tables; each is looked up at its first row", stale.tables.len());
                stale.withdraw_from(&mut catalog, None);
                return Ok((after, catalog));
            }
            // Tables that were stale once are read every time, or two that take turns would never both be fresh.
            stale.tables.append(&mut reread.tables);
            reread = stale;
            if !self.stop.pause(PAUSE_BETWEEN_TRIES) {
                return Err(Cause::Stopped.into());
            }
        }
    }

    /// The catalog at an earlier `position`. Tables that DDL has named since are as in `fallback`, or else unknown.
    pub fn capture_past(&self, position: &Position, fallback: Option<&Catalog>) -> Result<Catalog> {
        let mut catalog = capture_catalog(&mut Connection::open(&self.schema)?)?;
        let later = LaterDdl::read(self, position)?;
        later.withdraw_details_from(&mut catalog, fallback);
        later.redefined.withdraw_from(&mut catalog, fallback);
        if let Some(earlier) = fallback {
            catalog.inherit_lineages(earlier);
            catalog.keep_former_names_of(earlier);
        }
        Ok(catalog)
    }

    /// The table's present definition if no DDL after `position` names it, or else the reason for doubt.
    pub(super) fn unchanged_definition(&self, name: &TableName, position: &Position) -> Result<Result<Table, String>> {
        // MySQL 8 logs DDL a moment before it shows it.
        let names = slice::from_ref(name);
        let mut shown = holding_off_ddl(&mut Connection::open(&self.schema)?, names, |it| capture_tables(it, names))?;
        let present = shown.pop().map(|table| self.with_labels_of_rows(table)).transpose()?;
        let mut outcome = present.ok_or_else(|| "the server does not show the table".to_owned());
        let mut later = LaterDdl::new(self.info.name_case);
        self.scan_statements(position, None, &mut |statement, at| {
            if !statement.may_redefine(name, self.info.name_case) {
                later.add(statement);
                return Continue(());
            }
            outcome = Err(format!("the statement at {at} has changed the table since"));
            Break(())
        })?;
        Ok(outcome.map(|table| later.without_later_details(&table)))
    }

    /// `table`, with the real text of each doubtful label that one of its rows has.
    fn with_labels_of_rows(&self, table: Table) -> Result<Table> {
        if table.doubtful_label_count() == 0 {
            return Ok(table);
        }
        let mut reader = Connection::open(&self.schema)?;
        reader.set_up_for_reading()?;
        match reader.table_shape(table.clone()) {
            Ok(shape) => Ok(shape.table),
            Err(error) if error.is_transient() => Err(error.into()),
            // The account may not read the rows, or the table has changed meanwhile, which the log will show.
            Err(_) => Ok(table),
        }
    }
}

fn read_again(catalog: &mut Catalog, names: &[TableName], schema: &mut Connection) -> rowtide_mysql::Result<()> {
    let present = capture_tables(schema, names)?;
    let edits = names.iter().cloned().map(Edit::DropTable).chain(present.into_iter().map(Arc::new).map(Edit::PutTable));
    edits.for_each(|edit| catalog.replay(&edit));
    Ok(())
}
