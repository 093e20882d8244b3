//! The deltas that make Maxwell's schema say what a catalog says.
//!
//! They come from comparing results, never from repeating steps. So there are none for a change that Maxwell's schema
//! already has, and none that it would refuse, such as dropping a table that it lacks.

use std::sync::Arc;

use rowtide_charset::Charset;
use rowtide_schema::{Catalog, Edit, Table, TableName};

use super::definition::{Definition, Delta, charset_name};

pub(super) struct Difference<'a> {
    /// Maxwell's schema, with the deltas so far.
    theirs: &'a mut Catalog,
    ours: &'a Catalog,
    pub(super) deltas: Vec<Delta>,
}

impl<'a> Difference<'a> {
    pub(super) fn between(theirs: &'a mut Catalog, ours: &'a Catalog) -> Self {
        Self { theirs, ours, deltas: Vec::new() }
    }

    pub(super) fn settle_all(&mut self) {
        let theirs: Vec<_> = self.theirs.snapshot().collect();
        let edits = theirs.into_iter().chain(self.ours.snapshot());
        // A snapshot begins with the names that tables have had, of which Maxwell's schema knows nothing.
        edits.filter(|edit| !matches!(edit, Edit::DropTable(_))).for_each(|edit| self.settle_name(&edit));
    }

    /// Settles what `edits` have changed in our catalog.
    pub(super) fn settle(&mut self, edits: &[Edit]) {
        let replaces_tables = |edit: &Edit| match edit {
            Edit::DropDatabase { name } => self.ours.has_database(name),
            other => matches!(other, Edit::Reset { .. }),
        };
        match edits.iter().any(replaces_tables) {
            true => self.settle_all(),
            false => edits.iter().for_each(|edit| self.settle_name(edit)),
        }
    }

    /// Takes a table out of Maxwell's schema, and says whether it was there.
    pub(super) fn drop_table(&mut self, name: &TableName) -> bool {
        let was_there = self.theirs.has_name(name);
        if was_there {
            let TableName { database, table } = self.theirs.stored_name(name);
            self.deltas.push(Delta::TableDrop { database, table });
            self.theirs.replay(&Edit::DropTable(name.clone()));
        }
        was_there
    }

    fn settle_name(&mut self, edit: &Edit) {
        match edit {
            Edit::PutDatabase { name, .. } | Edit::MarkDatabaseUnknown { name } | Edit::DropDatabase { name } => {
                self.settle_database(name);
            }
            Edit::PutTable(table) => self.settle_table(&table.name),
            Edit::DropTable(name) | Edit::MarkUnknown(name) => self.settle_table(name),
            _ => {}
        }
    }

    fn settle_database(&mut self, name: &str) {
        if let Some(charset) = self.ours.database_charset(name) {
            self.put_database(name, charset);
        } else if !self.ours.has_database(name) && self.theirs.has_database(name) {
            self.deltas.push(Delta::DatabaseDrop { database: name.to_owned() });
            self.theirs.replay(&Edit::DropDatabase { name: name.to_owned() });
        }
    }

    fn put_database(&mut self, name: &str, charset: Charset) {
        if self.theirs.database_charset(name).is_some_and(|known| known.same_encoding(charset)) {
            return;
        }
        let database = name.to_owned();
        let spelt = Some(charset_name(charset));
        self.deltas.push(match self.theirs.has_database(name) {
            true => Delta::DatabaseAlter { database, charset: spelt },
            false => Delta::DatabaseCreate { database, charset: spelt },
        });
        self.theirs.replay(&Edit::PutDatabase { name: name.to_owned(), charset, collation: None });
    }

    /// A view or an unknown table stays as Maxwell has it.
    fn settle_table(&mut self, name: &TableName) {
        if let Some(table) = self.ours.table(&name.database, &name.table) {
            self.put_table(table);
        } else if !self.ours.has_name(name) {
            self.drop_table(name);
        }
    }

    fn put_table(&mut self, ours: &Arc<Table>) {
        let TableName { database, table } = ours.name.clone();
        let known = self.theirs.table(&database, &table);
        if known.is_some_and(|known| Arc::ptr_eq(known, ours)) {
            return;
        }
        let old = known.map(|known| Definition::of(known));
        let def = Definition::of(ours);
        if !self.theirs.has_name(&ours.name) {
            self.put_database(&database, self.ours.database_charset(&database).unwrap_or(ours.charset));
            self.deltas.push(Delta::TableCreate { database, table, def });
        } else if old.as_ref() != Some(&def) {
            self.deltas.push(Delta::TableAlter { database, table, old, def });
        }
        // The table is replaced even if the two agree, so that one copy in memory serves both catalogs.
        self.theirs.replay(&Edit::PutTable(Arc::clone(ours)));
    }
}
