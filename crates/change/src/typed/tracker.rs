//! What a consumer has been told of tables, and what it must be told next.
//!
//! What must hold: a consumer that applies each [`SchemaChange`] to a map of tables finds there the definition of every
//! row that it gets, and never hears of a change to a table that is not there. It does because the tracker keeps that
//! same map, and makes every schema change by changing it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rowtide_charset::Charset;
use rowtide_schema::{self as schema, Catalog, Change, Edit, TableKind, TableName};

use super::schema_change::Statement;
use super::{Gtid, Position, SchemaChange, SchemaChangeKind, Table};
use crate::{ColumnRules, Ddl, Origin, Routing};

/// The tables that a consumer knows.
#[derive(Debug)]
pub struct SchemaTracker {
    known: BTreeMap<TableName, Table>,
    rules: ColumnRules,
    routing: Routing,
    pending: Vec<SchemaChange>,
    /// How many schema changes have been taken.
    taken: usize,
}

impl SchemaTracker {
    /// For a consumer that knows nothing yet.
    pub fn new(rules: ColumnRules, routing: Routing) -> Self {
        Self { known: BTreeMap::new(), routing, rules, pending: Vec::new(), taken: 0 }
    }

    /// Goes up with every schema change.
    #[inline]
    pub fn revision(&self) -> usize {
        self.taken + self.pending.len()
    }

    /// What the consumer is yet to be told, in order.
    pub fn take_changes(&mut self) -> Vec<SchemaChange> {
        self.taken += self.pending.len();
        std::mem::take(&mut self.pending)
    }

    /// Makes a schema change of `table`, unless the consumer has it already.
    pub fn note(&mut self, table: &Table) {
        let name = &table.definition.name;
        match self.known.get(name).map(|known| known == table) {
            Some(true) => {}
            Some(false) => self.put(SchemaChangeKind::Altered, Some(name), table.clone()),
            None if table.definition.kind == TableKind::Sequence => {}
            None => self.put(SchemaChangeKind::Known, None, table.clone()),
        }
    }

    /// The same for a `definition` of `catalog`.
    pub fn note_definition(&mut self, definition: &Arc<schema::Table>, catalog: &Catalog) {
        self.note(&self.view(definition, catalog));
    }

    /// Makes schema changes of what a statement did to the tables that the consumer knows, or that it `follows`.
    pub fn follow(&mut self, ddl: &Ddl<'_>, follows: impl Fn(&TableName) -> bool) {
        let start = self.pending.len();
        for change in &ddl.applied.changes {
            self.follow_change(change, ddl.catalog, &follows);
        }
        // Some edits have no DDL message, such as those of a table that is renamed while its definition is not known.
        for edit in &ddl.applied.edits {
            let present = |name: &TableName| ddl.catalog.table(&name.database, &name.table);
            match edit {
                Edit::DropTable(name) if present(name).is_none() => self.remove(name),
                Edit::PutTable(table) if follows(&table.name) && present(&table.name) == Some(table) => {
                    self.note_definition(table, ddl.catalog);
                }
                _ => {}
            }
        }
        let Origin { timestamp, file, offset, .. } = ddl.origin;
        let position = Position { file: file.into(), offset };
        let sql = ddl.sql.to_owned();
        let statement = Arc::new(Statement { sql, position, gtid: ddl.gtid.map(Gtid), timestamp });
        self.pending.iter_mut().skip(start).for_each(|change| change.statement = Some(Arc::clone(&statement)));
    }

    /// A table as the consumer knows it. If it does not, only the name is right.
    pub fn table(&self, name: &TableName) -> Table {
        let bare = || Arc::new(schema::Table::new(name.clone(), Charset::BINARY, Vec::new(), Vec::new()));
        self.known.get(name).cloned().unwrap_or_else(|| Table::new(&bare(), &[], self.routing.route(name), &[]))
    }

    fn follow_change(&mut self, change: &Change, catalog: &Catalog, follows: impl Fn(&TableName) -> bool) {
        match change {
            Change::TableCreate(table) if follows(&table.name) => {
                self.put(SchemaChangeKind::Created, None, self.view(table, catalog));
            }
            Change::TableAlter { old, new } => {
                let table = self.view(new, catalog);
                match (self.known.contains_key(&old.name), follows(&new.name), old.name == new.name) {
                    (true, true, true) => self.put(SchemaChangeKind::Altered, Some(&old.name), table),
                    (true, true, false) => self.put(SchemaChangeKind::Renamed, Some(&old.name), table),
                    (false, true, _) => self.put(SchemaChangeKind::Known, None, table),
                    (_, false, false) => self.remove(&old.name),
                    // A new filter has left it out. Should it come back, its first row brings the definition.
                    (_, false, true) => {}
                }
            }
            Change::TableDrop(name) => self.remove(name),
            Change::DatabaseDrop { database } => {
                let inside = self.known.keys().filter(|name| catalog.name_case().same(&name.database, database));
                for name in inside.cloned().collect::<Vec<_>>() {
                    self.remove(&name);
                }
            }
            Change::TableCreate(_) | Change::DatabaseCreate { .. } | Change::DatabaseAlter { .. } => {}
        }
    }

    fn view(&self, definition: &Arc<schema::Table>, catalog: &Catalog) -> Table {
        let route = self.routing.route(&definition.name);
        Table::new(definition, &self.rules.of_table(definition, catalog), route, &self.routing.key(definition))
    }

    /// Puts `table` in the place of the one called `replaced`. Any other table of its name is gone.
    fn put(&mut self, kind: SchemaChangeKind, replaced: Option<&TableName>, table: Table) {
        let previous = replaced.and_then(|name| self.known.remove(name));
        self.remove(&table.definition.name);
        self.known.insert(table.definition.name.clone(), table.clone());
        self.pending.push(SchemaChange { kind, table, previous, statement: None });
    }

    fn remove(&mut self, name: &TableName) {
        let dropped = |table| SchemaChange { kind: SchemaChangeKind::Dropped, table, previous: None, statement: None };
        self.pending.extend(self.known.remove(name).map(dropped));
    }
}
