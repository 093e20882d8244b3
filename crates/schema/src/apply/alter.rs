//! `ALTER TABLE`: which table it means, and what becomes of its name and partitions.

use std::sync::Arc;

use super::definition::{self, Defaults, Place};
use super::{Applier, MAYBE_TEMPORARY, Target, foreign_keys, reloads, swaps};
use crate::ast::Alter;
use crate::catalog::Entry;
use crate::{ReloadCause, Table, TableName};

impl Applier<'_> {
    pub(super) fn alter_table(&mut self, alter: &Alter) {
        let name = &alter.name;
        let new_name = alter.new_name.as_ref().unwrap_or(&alter.name);
        let redefines = alter.clauses.redefine() || alter.new_name.is_some();
        let before = self.before_renames([(name, new_name)].into_iter());
        match (self.target(name), self.catalog.entry(name)) {
            (Target::Temporary, _) if name == new_name => return,
            (Target::Temporary, _) => return self.rename_temporary(name, new_name),
            (_, Entry::Absent | Entry::View) if alter.if_exists => return,
            // MySQL logs the upkeep of partitions even if there is no such table.
            (_, Entry::Absent | Entry::View) if !redefines => {}
            (Target::Either, _) if redefines => {
                [name, new_name].into_iter().for_each(|name| self.mark_unknown(name, MAYBE_TEMPORARY));
            }
            (_, Entry::Known(old)) => self.alter_known(old, alter),
            (_, Entry::Absent | Entry::Unknown | Entry::View) => {
                self.update_children_of(alter);
                self.move_unknown(name, new_name, "it was altered while its definition was not known");
            }
        }
        self.report_renames(&[(name, new_name)], &before);
        if alter.ignores_errors {
            self.report_reload(new_name, ReloadCause::RowsLost);
        }
        // A temporary table has no partitions, so these are a real table's whatever the flag says.
        if let Some(change) = &alter.partitions {
            self.change_partitions(name, change);
        }
    }

    fn alter_known(&mut self, old: Arc<Table>, alter: &Alter) {
        let name = alter.new_name.as_ref().map_or_else(|| old.name.clone(), |name| self.stored(name));
        let place = Place { catalog: self.catalog, name: &name, defaults: self.defaults(&alter.name) };
        let new = definition::altered(&old, &alter.clauses, place, self.session);
        self.update_children_of(alter);
        match new {
            Ok(new) => {
                let new = Table { migration: swaps::migration_after(&old, &alter.clauses), ..new };
                let new = foreign_keys::renamed(new, name.clone(), self.catalog.name_case());
                let cause = reloads::altered_values(&old, &new, &alter.clauses);
                self.replace(old, new, alter.announced);
                if let Some(cause) = cause {
                    self.report_reload(&name, cause);
                }
            }
            Err(reason) => self.move_unknown(&alter.name, &name, reason),
        }
    }

    /// Where MariaDB or MySQL 5.7 copy a table that they rename, without checks, its children keep the old name.
    fn update_children_of(&mut self, alter: &Alter) {
        let new_name = alter.new_name.as_ref().unwrap_or(&alter.name);
        let is_sure =
            alter.new_name.is_none() || self.session.checks_foreign_keys || self.session.version.is_mysql_since(80000);
        self.update_children(&alter.name, new_name, &alter.clauses.column_renames(), is_sure);
    }

    fn defaults(&self, table: &TableName) -> Defaults {
        let inherited = self.catalog.database_charset(&table.database);
        let of_session = || self.catalog.database_charset(self.session.database.as_deref()?);
        Defaults { inherited, conversion: if self.session.version.is_mariadb() { inherited } else { of_session() } }
    }
}
