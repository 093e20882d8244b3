//! Foreign keys through DDL: those of the table that a statement changes, and those of others that refer to it.
//!
//! A key that is listed must exist, since rows are deleted by it. So where the outcome is in doubt, the key is left out and
//! the table ceases to be [detailed](Table::is_detailed), until the server has been asked.

use std::sync::Arc;

use super::Applier;
use super::columns::Layout;
use super::definition::Place;
use crate::ast::{Clauses, DeclaredForeignKey};
use crate::expression::new_name;
use crate::{Edit, ForeignKey, NameCase, Session, Table, TableName, same_identifier};

/// The keys of `old`, with their columns where `layout` has put them.
pub(super) fn carried_over(old: &Table, layout: &Layout<'_>) -> Vec<ForeignKey> {
    let carry = |key: &ForeignKey| {
        let columns = key.columns.iter().map(|&index| layout.key_successor(index).unwrap_or(usize::MAX)).collect();
        ForeignKey { columns, ..key.clone() }
    };
    old.foreign_keys.iter().map(carry).collect()
}

/// Drops and adds the keys that `clauses` name. `table` has its new columns and its old name.
pub(super) fn alter(table: &mut Table, clauses: &Clauses, place: Place<'_>, session: &Session) {
    if table.ignores_foreign_keys {
        return table.foreign_keys.clear();
    }
    let case = place.catalog.name_case();
    let old_names: Vec<_> = table.foreign_keys.iter().map(|key| key.name.clone()).collect();
    let is_old = |name: &str| old_names.iter().any(|old| same_identifier(old, name));
    let prefix = generated_prefix(&table.name);
    let number_in = |name: &str| name.strip_prefix(&prefix)?.parse::<u32>().ok();
    let mut number = old_names.iter().filter_map(|name| number_in(name)).max().unwrap_or(0);

    for dropped in &clauses.dropped_constraints.0 {
        table.foreign_keys.retain(|key| !same_identifier(&key.name, &dropped.name));
        if dropped.is_foreign_key && !is_old(&dropped.name) {
            // The server has named one of its keys otherwise than was assumed.
            table.foreign_keys.retain(|key| number_in(&key.name).is_none());
            table.is_detailed = false;
        }
    }
    // A key whose column is gone has been dropped, under whatever name.
    table.foreign_keys.retain(|key| key.columns.iter().all(|&index| index < table.columns.len()));
    let own_name = table.name.clone();
    follow_parent(table, &own_name, &own_name, &clauses.column_renames(), case);

    let is_new_table = !place.catalog.has_name(&table.name);
    for declared in &clauses.foreign_keys.0 {
        let given =
            declared.name.as_ref().or(declared.index_name.as_ref().filter(|_| takes_index_name(is_new_table, session)));
        if declared.if_not_exists && given.is_some_and(|name| is_old(name)) {
            continue;
        }
        let name = given.cloned().unwrap_or_else(|| {
            number = number.saturating_add(1);
            format!("{prefix}{number}")
        });
        table.foreign_keys.retain(|key| !same_identifier(&key.name, &name));
        // Without a name, the condition may be that of a column, or depend on the names of indexes.
        match resolve(declared, name, table, place, session).filter(|_| !declared.if_not_exists || given.is_some()) {
            Some(key) => table.foreign_keys.push(key),
            None => table.is_detailed = false,
        }
    }
    if !table.foreign_keys.is_empty() && may_lose_keys(&table.name, place.name, clauses, session) {
        table.foreign_keys.clear();
        table.is_detailed = false;
    }
}

/// MariaDB and MySQL 5.7 can lose the keys of a table that they copy to another database, or to a name beyond ASCII.
fn may_lose_keys(old: &TableName, new: &TableName, clauses: &Clauses, session: &Session) -> bool {
    let is_far = old.database != new.database || old != new && !new.table.is_ascii();
    is_far && clauses.redefine() && !session.version.is_mysql_since(80000)
}

/// Whether the name after `FOREIGN KEY` names the constraint too. MySQL 5.7 has it so where it adds a key in place.
fn takes_index_name(is_new_table: bool, session: &Session) -> bool {
    session.version.is_mariadb() || session.version.is_mysql57() && !is_new_table && !session.checks_foreign_keys
}

fn resolve(
    declared: &DeclaredForeignKey,
    name: String,
    table: &Table,
    place: Place<'_>,
    session: &Session,
) -> Option<ForeignKey> {
    let case = place.catalog.name_case();
    let is_ascii = declared.parent_table.is_ascii() && declared.parent_database.as_deref().is_none_or(str::is_ascii);
    // MariaDB decodes the parent's name a second time.
    let may_be_garbled = session.version.is_mariadb() && !session.client_charset.is_utf8() && !is_ascii;
    if may_be_garbled || declared.may_be_overlooked && session.has_innodb_parse_foreign_keys() {
        return None;
    }
    let own = if session.version.is_mysql_since(80000) { place.name } else { &table.name };
    let database = declared.parent_database.as_ref().unwrap_or(&own.database);
    let parent = place.catalog.stored_name(&TableName::new(database, &declared.parent_table));
    let parent_columns: Vec<_> = if !declared.parent_columns.is_empty() {
        declared.parent_columns.iter().map(|name| name.as_str().into()).collect()
    } else if session.version.is_mariadb() {
        declared.columns.iter().map(|name| name.as_str().into()).collect()
    } else {
        let is_itself = case.same_table(&parent, own);
        let parent = if is_itself { table } else { place.catalog.table(&parent.database, &parent.table)? };
        parent.primary_key.iter().map(|&index| parent.columns[index].name.clone()).collect()
    };
    let columns = declared.columns.iter().map(|name| table.column_index(name)).collect::<Option<Vec<_>>>()?;
    let DeclaredForeignKey { on_delete, on_update, .. } = *declared;
    (columns.len() == parent_columns.len()).then(|| ForeignKey {
        name: name.into(),
        columns,
        parent,
        parent_columns,
        on_delete,
        on_update,
    })
}

fn generated_prefix(table: &TableName) -> String {
    format!("{}_ibfk_", table.table)
}

/// Gives `table` the name `new`. The servers rename with it each key that is named as if they had named it.
pub(super) fn renamed(mut table: Table, new: TableName, case: NameCase) -> Table {
    let old = std::mem::replace(&mut table.name, new.clone());
    let prefix = generated_prefix(&old);
    for key in &mut table.foreign_keys {
        if let Some(rest) = key.name.strip_prefix(&prefix) {
            key.name = format!("{}{rest}", generated_prefix(&new)).into();
        }
    }
    follow_parent(&mut table, &old, &new, &[], case);
    table
}

/// Makes the keys of `child` that refer to `old` refer to `new`, and to its columns after `renames`.
fn follow_parent(child: &mut Table, old: &TableName, new: &TableName, renames: &[(&str, &str)], case: NameCase) {
    for key in child.foreign_keys.iter_mut().filter(|key| case.same_table(&key.parent, old)) {
        key.parent = new.clone();
        for column in &mut key.parent_columns {
            if let Some(name) = new_name(renames, column) {
                *column = name.into();
            }
        }
    }
}

impl Applier<'_> {
    /// Has the other tables that refer to `old` follow its new name and those of its columns. Without `is_sure`, the server
    /// may have left them as they were.
    pub(super) fn update_children(
        &mut self,
        old: &TableName,
        new: &TableName,
        renames: &[(&str, &str)],
        is_sure: bool,
    ) {
        let case = self.catalog.name_case();
        if old == new && renames.is_empty() {
            return;
        }
        let others = self.catalog.children_of(old).filter(|child| !case.same_table(&child.name, old));
        let new = if old == new { self.catalog.stored_name(old) } else { self.stored(new) };
        for before in others.cloned().collect::<Vec<_>>() {
            let mut child = Table::clone(&before);
            if is_sure {
                follow_parent(&mut child, old, &new, renames, case);
            } else {
                child.foreign_keys.retain(|key| !case.same_table(&key.parent, old));
                child.is_detailed = false;
            }
            if child != *before {
                self.edit(Edit::PutTable(Arc::new(child)));
            }
        }
    }
}
