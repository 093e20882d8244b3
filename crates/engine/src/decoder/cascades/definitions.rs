//! What DDL, a corrected definition and a new filter mean for the graph and the indexes.

use std::collections::BTreeSet;
use std::sync::Arc;

use rowtide_change::{Encoder, TableFilter};
use rowtide_schema::{Applied, Catalog, Change, Edit, ReloadCause, Statement, TableName};

use super::Cascades;
use crate::cascade::{Graph, Point, Surroundings};
use crate::config::options::CascadeMode;
use crate::decoder::definitions::Definitions;
use crate::decoder::gaps::Disposition;
use crate::decoder::routes::Selection;

/// The most tables of which it is remembered that they have had no row.
const MAX_EMPTY: usize = 10_000;

impl<E: Encoder> Cascades<E> {
    /// Makes the graph, and takes up the indexes as they were at the checkpoint `point`.
    pub(super) fn resume(&mut self, point: Point<'_>, catalog: &Catalog) {
        let mut names = Graph::children_in(catalog);
        names.extend(self.indexes.owing.iter().cloned());
        let mut affected = self.update_graph(names, catalog);
        affected.extend(self.indexes.resume(point, !self.graph.is_empty() && !self.are_logged));
        self.reconcile(&affected);
        self.report();
    }

    /// To be called between transactions.
    pub(in crate::decoder) fn use_filter(&mut self, selection: &Selection, catalog: &Catalog) {
        if !Arc::ptr_eq(selection.filter(), self.selection.filter()) {
            self.selection = selection.clone();
            self.update(self.graph.names(), catalog);
        }
    }

    /// Takes in the definitions that have changed. To be called before those edits become an entry of the history.
    #[inline]
    pub(in crate::decoder) fn follow_edits(&mut self, definitions: &Definitions) {
        if self.generation != definitions.generation() {
            self.generation = definitions.generation();
            self.update(self.named_by(definitions.pending_edits()), definitions.catalog());
        }
    }

    /// Follows a statement that `definitions` have just applied.
    pub(in crate::decoder) fn follow_statement(
        &mut self,
        statement: &Statement,
        applied: &Applied,
        definitions: &Definitions,
        disposition: Disposition,
    ) {
        if self.mode == CascadeMode::Off {
            return;
        }
        let case = self.name_case;
        // What is owed is known as of the sink's position, which lies beyond a transaction that it already has.
        let is_news = disposition != Disposition::AlreadyDelivered;
        let is_rename =
            applied.changes.iter().any(|it| matches!(it, Change::TableAlter { old, new } if old.name != new.name));
        let mut changed = self.named_by(definitions.pending_edits());
        for change in &applied.changes {
            self.follow_change(change, statement, is_news);
        }
        // A rename reports rows as gone and come, while each index has moved with its table.
        let truncated = applied.truncated.iter().filter(|it| it.partitions.is_empty() && !is_rename);
        let mut emptied = Vec::new();
        for name in truncated.map(|truncation| case.table_key(&truncation.table)) {
            self.forget_rows(&name, is_news);
            emptied.extend(self.empty.insert(name.clone()).then(|| name.clone()));
            changed.insert(name);
        }
        self.generation = definitions.generation();
        self.update(changed, definitions.catalog());
        // Its next rows need not come with a new table map.
        emptied.iter().for_each(|name| _ = self.empty.remove(name));

        for reload in &applied.reloads {
            match reload.cause {
                ReloadCause::Arrived(_) if is_rename => {}
                ReloadCause::Renamed(_) | ReloadCause::ValuesChanged { in_key: false } => {}
                _ => self.distrust([case.table_key(&reload.table)].into(), "DDL has changed its rows"),
            }
        }
        match statement.row_changes() {
            Some([]) => self.distrust_all("a change of tables that are not named is logged as a statement"),
            Some(tables) => {
                let names = self.graph.with_descendants(tables.iter().map(|name| case.table_key(name)).collect());
                self.distrust(names, "a change that may reach it is logged as a statement");
            }
            None => {}
        }
    }

    fn follow_change(&mut self, change: &Change, statement: &Statement, is_news: bool) {
        let name = self.name_case.table_key(&change.name());
        match change {
            Change::TableCreate(_) => {
                self.forget_rows(&name, is_news);
                if self.empty.len() >= MAX_EMPTY {
                    self.empty.clear();
                }
                self.empty.insert(name);
            }
            Change::TableAlter { new, .. } => {
                let new_name = self.name_case.table_key(&new.name);
                self.indexes.follow_alter(&name, &new_name, new, statement);
                if is_news {
                    self.indexes.rename_debts(&name, &new_name);
                } else if name != new_name {
                    // Its rows were not noted under the old name.
                    self.indexes.lose_owed(&new_name);
                }
                if self.empty.remove(&name) {
                    self.empty.insert(new_name);
                }
            }
            Change::TableDrop(_) => self.forget_rows(&name, is_news),
            Change::DatabaseDrop { .. } => {
                self.empty.retain(|table| table.database != name.database);
                self.tables_in(&name.database).iter().for_each(|table| self.forget_rows(table, is_news));
            }
            Change::DatabaseCreate { .. } | Change::DatabaseAlter { .. } => {}
        }
    }

    /// The table has none of its earlier rows.
    fn forget_rows(&mut self, name: &TableName, is_news: bool) {
        self.empty.remove(name);
        self.indexes.remove(name, false);
        if is_news {
            self.indexes.owing.remove(name);
        }
    }

    /// For changes that may have been to any table.
    pub(in crate::decoder) fn distrust_all(&mut self, why: &str) {
        self.empty.clear();
        self.distrust(self.graph.names(), why);
    }

    fn distrust(&mut self, names: BTreeSet<TableName>, why: &str) {
        for name in &names {
            self.empty.remove(name);
            self.indexes.distrust(name, why);
        }
    }

    fn named_by(&self, edits: &[Edit]) -> BTreeSet<TableName> {
        let mut names = BTreeSet::new();
        for edit in edits {
            match edit {
                Edit::PutTable(table) => _ = names.insert(self.name_case.table_key(&table.name)),
                Edit::DropTable(name) | Edit::MarkUnknown(name) | Edit::PutView(name) => {
                    names.insert(self.name_case.table_key(name));
                }
                Edit::DropDatabase { name } => names.extend(self.tables_in(name)),
                _ => {}
            }
        }
        names
    }

    fn tables_in(&self, database: &str) -> Vec<TableName> {
        self.graph.names().into_iter().filter(|name| self.name_case.same(&name.database, database)).collect()
    }

    /// Brings the graph and the indexes up to date with the tables that have `changed`.
    pub(super) fn update(&mut self, changed: BTreeSet<TableName>, catalog: &Catalog) {
        let is_unknown = |name: &&TableName| catalog.table(&name.database, &name.table).is_none();
        changed.iter().filter(is_unknown).for_each(|name| _ = self.empty.remove(name));
        changed.iter().for_each(|name| self.forget_walk(name));
        let was_active = self.is_active();
        let affected = self.update_graph(changed, catalog);
        self.reconcile(&affected);
        if was_active && !self.is_active() {
            self.report();
        }
    }

    fn update_graph(&mut self, changed: BTreeSet<TableName>, catalog: &Catalog) -> BTreeSet<TableName> {
        if self.mode == CascadeMode::Off {
            return BTreeSet::new();
        }
        self.revision += 1;
        self.reported = None;
        self.outputs.clear();
        let filter = &|name: &TableName| match self.selection.is_copied(name) {
            true => self.selection.rows_of(name),
            false => TableFilter::Exclude,
        };
        self.graph
            .update(changed, &Surroundings { catalog, options: &self.options, filter, pinned: &self.indexes.owing })
    }

    fn reconcile(&mut self, names: &BTreeSet<TableName>) {
        for name in names {
            let node = self.graph.node(name).filter(|_| !self.are_logged);
            self.indexes.reconcile(name, node.map(Arc::as_ref), self.empty.contains(name));
            if node.is_none() {
                self.warned.remove(name);
            }
        }
    }
}
