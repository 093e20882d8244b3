//! Statements on whole tables: create, rename, drop and truncate.

use std::fmt::Display;
use std::sync::Arc;

use rowtide_charset::Charset;

use super::{Applier, MAYBE_TEMPORARY, Target, definition, foreign_keys};
use crate::ast::{Body, IfPresent};
use crate::catalog::Entry;
use crate::error::Result;
use crate::{
    Change, Column, DataType, Edit, IntSize, Migration, NotUnderstood, Table, TableKind, TableName, Truncation,
};

/// The columns of every sequence: name, size, and whether it is unsigned.
const SEQUENCE_COLUMNS: [(&str, IntSize, bool); 8] = [
    ("next_not_cached_value", IntSize::Big, false),
    ("minimum_value", IntSize::Big, false),
    ("maximum_value", IntSize::Big, false),
    ("start_value", IntSize::Big, false),
    ("increment", IntSize::Big, false),
    ("cache_size", IntSize::Big, true),
    ("cycle_option", IntSize::Tiny, true),
    ("cycle_count", IntSize::Big, false),
];

impl Applier<'_> {
    pub(super) fn create_table(&mut self, name: &TableName, if_present: IfPresent, body: &Body) {
        if if_present == IfPresent::Keep && !matches!(self.catalog.entry(name), Entry::Absent) {
            return;
        }
        if if_present == IfPresent::Replace {
            self.drop_table(name, true, false);
        }
        let table = self.new_table(self.stored(name), body);
        self.put_new_table(name, table);
    }

    fn new_table(&mut self, name: TableName, body: &Body) -> Result<Table> {
        let inherited = self.catalog.database_charset(&name.database);
        match body {
            Body::Clauses(clauses) => definition::created(name, clauses, self.catalog, self.session),
            Body::Like(model) if self.target(model) == Target::Real => self.copy(model, name),
            Body::Like(_) => Err(NotUnderstood::Outcome("it may be a copy of a temporary table")),
            Body::Sequence => {
                let column = |(name, size, unsigned)| Column::new(name, DataType::Int { size, unsigned });
                let columns = SEQUENCE_COLUMNS.map(column).into();
                let table = Table::new(name, inherited.unwrap_or(Charset::BINARY), columns, Vec::new());
                Ok(Table { kind: TableKind::Sequence, is_detailed: true, ..table })
            }
            Body::Query => Err(NotUnderstood::Outcome("CREATE TABLE … SELECT was logged as a statement")),
            Body::Unclear(reason) => Err(reason.clone()),
        }
    }

    /// A table like `model`, which does not get its foreign keys.
    pub(super) fn copy(&self, model: &TableName, name: TableName) -> Result<Table> {
        match self.catalog.entry(model) {
            Entry::Known(model) => {
                Ok(Table { name, foreign_keys: Vec::new(), migration: Migration::Unmarked, ..Table::clone(&model) })
            }
            _ => Err(NotUnderstood::Outcome("it is a copy of a table that is not known")),
        }
    }

    pub(super) fn put_new_table(&mut self, name: &TableName, table: Result<Table>) {
        let is_sequence = table.as_ref().is_ok_and(|table| table.kind == TableKind::Sequence);
        if self.catalog.is_former_name(name) && !is_sequence {
            self.applied.truncated.push(Truncation::whole(self.stored(name)));
        }
        match table.map(Arc::new) {
            Ok(table) => {
                if !is_sequence {
                    self.applied.changes.push(Change::TableCreate(Arc::clone(&table)));
                }
                self.edit(Edit::PutTable(table));
            }
            Err(reason) => self.mark_unknown(name, reason),
        }
    }

    /// One pair of a `RENAME TABLE`. Returns whether it has moved a real table, or may have.
    ///
    /// On MariaDB it renames a temporary table too, and no flag says so.
    pub(super) fn rename_table(&mut self, old: &TableName, new: &TableName, if_exists: bool) -> bool {
        if self.session.version.is_mariadb() && self.catalog.is_temporary(self.session.thread_id, old) {
            self.rename_temporary(old, new);
            return false;
        }
        let case = self.catalog.name_case();
        let taken = !matches!(self.catalog.entry(new), Entry::Absent) && !case.same_table(old, new);
        match self.catalog.entry(old) {
            Entry::Absent if if_exists || !taken => return false,
            Entry::View if !taken => {
                self.remove(old);
                self.create_view(new);
                return false;
            }
            Entry::Known(table) if !taken || !self.session.version.is_mariadb() => {
                self.update_children(old, new, &[], true);
                let renamed = foreign_keys::renamed(Table::clone(&table), self.stored(new), case);
                self.replace(table, renamed, true);
            }
            // A real table cannot take a name that is in use.
            Entry::Known(_) => [old, new].into_iter().for_each(|name| self.mark_unknown(name, MAYBE_TEMPORARY)),
            _ => {
                self.update_children(old, new, &[], true);
                self.move_unknown(old, new, "a table that is not known took its name");
            }
        }
        true
    }

    /// Puts `new` in the place of `old`, whose name may differ.
    pub(super) fn replace(&mut self, old: Arc<Table>, mut new: Table, announced: bool) {
        if old.name != new.name {
            self.remove(&old.name);
            new.migration = Migration::Unmarked;
        }
        let new = Arc::new(new);
        if old != new {
            self.edit(Edit::PutTable(Arc::clone(&new)));
        }
        if announced && new.kind != TableKind::Sequence {
            self.applied.changes.push(Change::TableAlter { old, new });
        }
    }

    /// Marks `new` unknown, and drops `old` if that is another name.
    pub(super) fn move_unknown(&mut self, old: &TableName, new: &TableName, reason: impl Display) {
        if !self.catalog.name_case().same_table(old, new) {
            self.remove(old);
        }
        self.mark_unknown(new, reason);
    }

    pub(super) fn drop_table(&mut self, name: &TableName, if_exists: bool, only_sequences: bool) {
        let (dropped, announced) = match self.catalog.entry(name) {
            Entry::Known(table) if table.kind == TableKind::Sequence => (true, false),
            // DROP SEQUENCE IF EXISTS is logged even if the name is a table's, which it leaves alone.
            _ if only_sequences => (!if_exists, false),
            Entry::Absent | Entry::View => (false, !if_exists),
            Entry::Known(_) | Entry::Unknown => (true, true),
        };
        if announced {
            self.applied.changes.push(Change::TableDrop(self.catalog.stored_name(name)));
        }
        if dropped {
            self.remove(name);
        }
    }

    /// With `IF NOT EXISTS`, this is logged even if the name is a table's.
    pub(super) fn create_view(&mut self, name: &TableName) {
        if self.catalog.entry(name) == Entry::Absent {
            self.edit(Edit::PutView(self.stored(name)));
        }
    }

    /// Likewise with `IF EXISTS`.
    pub(super) fn drop_view(&mut self, name: &TableName) {
        if self.catalog.entry(name) == Entry::View {
            self.remove(name);
        }
    }

    pub(super) fn truncate(&mut self, name: &TableName) {
        let is_real = match self.target(name) {
            Target::Real => true,
            Target::Temporary => false,
            // In row format a temporary table's TRUNCATE is not logged, so the flag stems from earlier in a procedure.
            Target::Either => !matches!(self.catalog.entry(name), Entry::Absent),
        };
        if is_real {
            self.empty_partitions(name, &[]);
        }
    }
}
