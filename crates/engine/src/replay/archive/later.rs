//! What a snapshot from after the start of a replay can say of the rows before it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Continue;

use rowtide_binlog::Position;
use rowtide_schema::{Catalog, Edit, Table, TableName};

use crate::error::{Result, if_readable};
use crate::lookup::Lookup;

/// A snapshot from after the start, and what DDL has changed on the way there.
pub(in crate::replay) struct Later {
    pub(in crate::replay) catalog: Catalog,
    /// The last statement that names each of its tables.
    changed: BTreeMap<TableName, Position>,
    /// Those of its databases whose default character set may have been another.
    changed_databases: BTreeSet<String>,
}

impl Later {
    pub(in crate::replay) fn new(catalog: Catalog) -> Self {
        Self { catalog, changed: BTreeMap::new(), changed_databases: BTreeSet::new() }
    }

    /// Takes note of the DDL between two positions, and returns whether the files could be read all the way.
    pub(in crate::replay) fn note_changes(
        &mut self,
        from: &Position,
        to: Option<&Position>,
        archive: &impl Lookup,
    ) -> Result<bool> {
        let Self { catalog, changed, changed_databases } = self;
        let case = catalog.name_case();
        let scanned = if_readable(archive.scan_statements(from, to, &mut |statement, at| {
            let scope = statement.scope();
            let named = scope.tables.iter().filter_map(|name| catalog.table(&name.database, &name.table));
            let all = (scope.everything || !scope.databases.is_empty()).then(|| catalog.tables()).into_iter().flatten();
            let tables = named.chain(all.filter(|table| scope.contains(&table.name, case)));
            changed.extend(tables.map(|table| (table.name.clone(), at.clone())));
            let databases = scope.databases.iter().chain(&scope.database_defaults);
            changed_databases.extend(databases.filter(|name| catalog.database_charset(name).is_some()).cloned());
            Continue(())
        }))?;
        Ok(scanned.is_some())
    }

    /// What was true at the start already.
    pub(in crate::replay) fn unchanged(&self) -> impl Iterator<Item = Edit> {
        let case = self.catalog.name_case();
        self.catalog.snapshot().filter(move |edit| match edit {
            Edit::PutTable(table) => !self.changed.contains_key(&table.name),
            Edit::PutDatabase { name, .. } => !self.changed_databases.iter().any(|changed| case.same(changed, name)),
            // One from later says more, and never less.
            Edit::PutLineage { .. } => true,
            _ => false,
        })
    }

    /// The table's definition if no DDL after `position` names it, or else the reason for doubt.
    pub(super) fn definition(&self, name: &TableName, position: &Position) -> Result<Table, String> {
        let table = self.catalog.table(&name.database, &name.table).ok_or("nothing else does")?;
        match self.changed.get(&table.name).filter(|at| at.covers(position)) {
            Some(at) => Err(format!("the one at hand is from after the statement at {at}, which changes the table")),
            None => Ok(Table::clone(table)),
        }
    }
}
