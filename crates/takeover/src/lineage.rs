//! What the DDL between two positions does to a catalog, and which table becomes which.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::Continue;
use std::sync::Arc;

use rowtide_binlog::Position;
use rowtide_engine::error::Result;
use rowtide_engine::lookup::Lookup;
use rowtide_schema::{Catalog, Change, Statement, Table, TableName};

/// Names are kept in the form in which the server compares them.
pub(crate) struct Lineage {
    /// The catalog at the later position.
    pub(crate) rolled: Catalog,
    tables: BTreeSet<TableName>,
    /// Databases that were named with all their tables, as tables without a name.
    databases: BTreeSet<TableName>,
    names_everything: bool,
    /// By the later name, for tables that do not simply stem from the earlier one of that name.
    origins: BTreeMap<TableName, Origin>,
}

#[derive(Clone)]
pub(crate) enum Origin {
    /// It is the table that had this name at the earlier position.
    Table(TableName),
    /// It stems from a copy of that table, as after an online schema change.
    Copy(TableName),
    /// DDL has created it under this name.
    Created(TableName),
}

impl Lineage {
    pub(crate) fn trace(catalog: &Catalog, from: &Position, to: &Position, log: &dyn Lookup) -> Result<Self> {
        let mut lineage = Self {
            rolled: catalog.clone(),
            tables: BTreeSet::new(),
            databases: BTreeSet::new(),
            names_everything: false,
            origins: BTreeMap::new(),
        };
        log.scan_statements(from, Some(to), &mut |statement, _| {
            lineage.follow(statement);
            Continue(())
        })?;
        Ok(lineage)
    }

    /// Whether any of the DDL may have redefined the table.
    pub(crate) fn names(&self, name: &TableName) -> bool {
        let key = self.rolled.name_case().table_key(name);
        self.names_everything
            || self.tables.contains(&key)
            || self.databases.contains(&TableName::new(key.database, ""))
    }

    /// Each table that the DDL has led to, with the definition that `shown` has of it.
    ///
    /// Copies come first, since a table tells more of its own past than they do. Those of an unchanged one tell nothing.
    pub(crate) fn outcomes<'a>(&'a self, shown: &'a Catalog) -> Vec<(Origin, &'a Arc<Table>, &'a Arc<Table>)> {
        let outcome = |table: &'a Arc<Table>| match self.origin(&table.name) {
            Origin::Copy(model) if !self.names(&model) => None,
            origin => Some((origin, table, shown.table(&table.name.database, &table.name.table)?)),
        };
        let mut outcomes: Vec<_> =
            self.rolled.tables().filter(|table| self.names(&table.name)).filter_map(outcome).collect();
        outcomes.sort_by_key(|(origin, ..)| !matches!(origin, Origin::Copy(_)));
        outcomes
    }

    fn origin(&self, name: &TableName) -> Origin {
        let known = self.origins.get(&self.rolled.name_case().table_key(name));
        known.cloned().unwrap_or_else(|| Origin::Table(name.clone()))
    }

    fn follow(&mut self, statement: &Statement) {
        let case = self.rolled.name_case();
        let scope = statement.scope();
        self.tables.extend(scope.tables.iter().map(|name| case.table_key(name)));
        self.databases.extend(scope.databases.iter().map(|name| case.table_key(&TableName::new(name, ""))));
        self.names_everything |= scope.everything;
        for change in self.rolled.apply(statement).changes {
            let (name, origin) = match &change {
                Change::TableCreate(table) => match statement.copied_table().map(|model| self.origin(model)) {
                    Some(Origin::Table(model) | Origin::Copy(model)) => (&table.name, Origin::Copy(model)),
                    Some(Origin::Created(_)) | None => (&table.name, Origin::Created(table.name.clone())),
                },
                Change::TableAlter { old, new } => (&new.name, self.origin(&old.name)),
                _ => continue,
            };
            self.origins.insert(case.table_key(name), origin);
        }
    }
}
