//! Applies a statement to a catalog.
//!
//! What must hold: a definition in the catalog is the server's, or it is not there. The server accepted the
//! statement, so whenever it does not fit what the catalog holds, the catalog was wrong, and the table is marked
//! unknown. That mark stays until a statement defines the table anew or drops it, or the caller puts a definition.
//!
//! Every change goes through [`Applier::edit`], so the edits that are returned are exactly what was done.

mod alter;
mod columns;
mod convert;
mod database;
mod definition;
mod foreign_keys;
mod keys;
mod partitions;
mod reloads;
mod swaps;
mod table;

use std::fmt::Display;

use crate::ast::Action;
use crate::catalog::Entry;
use crate::{Applied, Catalog, Edit, ReloadCause, Scope, Session, Statement, TableName};

impl Catalog {
    /// Follows a statement. What cannot be followed is marked unknown.
    pub fn apply(&mut self, statement: &Statement) -> Applied {
        let before = self.definitions_in_scope(statement);
        let mut applier = Applier { catalog: self, session: &statement.session, applied: Applied::default() };
        if statement.session.failed {
            applier.apply_failed(&statement.action);
        } else {
            applier.apply(&statement.action);
        }
        let mut applied = applier.applied;
        self.follow_lineage(statement, &before, &mut applied);
        applied
    }
}

struct Applier<'a> {
    catalog: &'a mut Catalog,
    session: &'a Session,
    applied: Applied,
}

/// Which table a name means, given that a temporary one hides a real one.
#[derive(PartialEq)]
enum Target {
    Real,
    Temporary,
    /// The statement is flagged as using a temporary table, but the catalog has none of this name. It may have been
    /// made before the catalog was; or the flag may stem from `CONNECTION_ID()` or from earlier in a stored procedure.
    Either,
}

const MAYBE_TEMPORARY: &str = "the statement may concern a temporary table of the same name";

impl Applier<'_> {
    fn apply(&mut self, action: &Action) {
        match action {
            Action::Other | Action::Control(_) | Action::WriteRows(_) => {}
            Action::CreateDatabase { name, if_present, encoding } => self.create_database(name, *if_present, encoding),
            Action::AlterDatabase { name, encoding } => self.alter_database(name, encoding),
            Action::DropDatabase { name, if_exists } => self.drop_database(name, *if_exists),
            Action::CreateTable { name, if_present, body } => self.create_table(name, *if_present, body),
            Action::AlterTable(alter) => self.alter_table(alter),
            Action::RenameTables { pairs, if_exists } => {
                let before = self.before_renames(pairs.iter().map(|(old, new)| (old, new)));
                let moved = pairs.iter().filter(|(old, new)| self.rename_table(old, new, *if_exists));
                let moved: Vec<_> = moved.map(|(old, new)| (old, new)).collect();
                self.report_renames(&moved, &before);
            }
            Action::DropTables { names, if_exists, only_sequences } => {
                names.iter().for_each(|name| self.drop_table(name, *if_exists, *only_sequences));
            }
            Action::Mirror(copy) => self.note_mirror(copy),
            Action::CreateView(name) => self.create_view(name),
            Action::DropViews(names) => names.iter().for_each(|name| self.drop_view(name)),
            Action::Truncate(name) => self.truncate(name),
            Action::CreateTemporary(name) => self.set_temporary(name, true),
            Action::DropTemporary(names) => names.iter().for_each(|name| self.set_temporary(name, false)),
            Action::Unclear { scope, reason } => self.mark_scope_unknown(scope, reason),
        }
    }

    /// The log does not say how far the statement got.
    fn apply_failed(&mut self, action: &Action) {
        let mut scope = Scope::of(action);
        match action {
            Action::AlterTable(alter) => scope.tables.push(alter.name.clone()),
            Action::Truncate(name) => {
                scope.tables.push(name.clone());
                self.report_reload(name, ReloadCause::RowsLost);
            }
            Action::DropTables { .. } => {
                scope.tables.retain(|name| self.catalog.entry(name) != Entry::View);
                // Their names may be free now, and a table that takes one must not inherit the rows.
                scope.tables.iter().for_each(|name| self.remove(name));
            }
            Action::DropViews(_) | Action::DropTemporary(_) => self.apply(action),
            _ => {}
        }
        self.mark_scope_unknown(&scope, "the statement failed after it had changed something");
    }

    fn edit(&mut self, edit: Edit) {
        self.applied.vacated.extend(self.catalog.tables_removed_by(&edit));
        self.catalog.replay(&edit);
        self.applied.edits.push(edit);
    }

    /// The name as the server keeps it.
    fn stored(&self, name: &TableName) -> TableName {
        self.catalog.name_case().stored_table(name)
    }

    fn remove(&mut self, name: &TableName) {
        if !matches!(self.catalog.entry(name), Entry::Absent) {
            self.edit(Edit::DropTable(self.catalog.stored_name(name)));
        }
    }

    fn mark_unknown(&mut self, name: &TableName, reason: impl Display) {
        if !matches!(self.catalog.entry(name), Entry::Unknown) {
            let name = self.catalog.stored_name(name);
            self.applied.unknown.push((name.clone(), reason.to_string()));
            self.edit(Edit::MarkUnknown(name));
        }
    }

    fn mark_scope_unknown(&mut self, scope: &Scope, reason: impl Display) {
        let mut names = scope.tables.clone();
        if scope.everything || !scope.databases.is_empty() {
            let all = self.catalog.tables().map(|table| &table.name);
            names.extend(all.filter(|name| scope.contains(name, self.catalog.name_case())).cloned());
        }
        names.iter().for_each(|name| self.mark_unknown(name, &reason));
        for database in scope.databases.iter().chain(&scope.database_defaults) {
            self.put_database(database, None, None);
        }
    }

    /// For statements that open the table: all servers flag those if it is temporary.
    fn target(&mut self, name: &TableName) -> Target {
        if !self.session.thread_specific {
            // Its drop went unlogged, or the session that made it is gone and its number is in use again.
            self.set_temporary(name, false);
            Target::Real
        } else if self.catalog.is_temporary(self.session.thread_id, name) {
            Target::Temporary
        } else {
            Target::Either
        }
    }

    fn set_temporary(&mut self, name: &TableName, exists: bool) {
        let thread_id = self.session.thread_id;
        if self.catalog.is_temporary(thread_id, name) != exists {
            let name = self.stored(name);
            self.edit(if exists {
                Edit::PutTemporaryTable { thread_id, name }
            } else {
                Edit::DropTemporaryTable { thread_id, name }
            });
        }
    }

    fn rename_temporary(&mut self, old: &TableName, new: &TableName) {
        self.set_temporary(old, false);
        self.set_temporary(new, true);
    }
}
