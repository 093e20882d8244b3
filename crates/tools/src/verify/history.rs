//! What the schema history tells of a table's past: the names under which older messages have it and its columns.
//!
//! History holds results and no statements, and messages need not say under which entry they were written. So a former
//! name counts only where it cannot mean anything else.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rowtide_schema::{Edit, Table, TableName};

#[derive(Debug, Clone)]
pub(super) struct TableHistory {
    /// Its latest definition.
    pub(super) table: Arc<Table>,
    /// All names that it has had, the present one too.
    names: BTreeSet<TableName>,
    /// The present name of a column, by a former one.
    pub(super) renamed: BTreeMap<Box<str>, Box<str>>,
    /// The present names of the columns that it has not always had.
    pub(super) added: BTreeSet<Box<str>>,
    pub(super) has_had_foreign_keys: bool,
}

#[derive(Debug, Default)]
pub(super) struct TableHistories {
    existing: HashMap<TableName, TableHistory>,
    /// How many tables have had each name.
    uses: HashMap<TableName, usize>,
    /// The definitions that each name has had, oldest first.
    definitions: HashMap<TableName, Vec<Arc<Table>>>,
}

impl TableHistories {
    /// From the edits of each entry of a history.
    pub(super) fn trace(history: &[Vec<Edit>]) -> Self {
        let mut all = Self::default();
        for edits in history {
            // A rename drops one name, and at once puts the table under another.
            let mut dropped: Option<TableHistory> = None;
            for edit in edits {
                let just_dropped = dropped.take();
                match edit {
                    Edit::DropTable(name) => dropped = all.existing.remove(name),
                    Edit::DropDatabase { name } => all.existing.retain(|table, _| table.database != *name),
                    Edit::PutTable(table) => all.put(table, just_dropped.filter(|it| it.table.name != table.name)),
                    _ => {}
                }
            }
        }
        all
    }

    pub(super) fn of(&self, name: &TableName) -> Option<&TableHistory> {
        self.existing.get(name)
    }

    /// The names under which messages are about this table: its own first. After a swap of tables, messages are taken as
    /// a consumer takes them, by their name alone.
    pub(super) fn names_of(&self, name: &TableName) -> Vec<TableName> {
        let is_unshared = |name: &TableName| self.uses.get(name) == Some(&1);
        let former = self.of(name).filter(|_| is_unshared(name)).into_iter().flat_map(|history| &history.names);
        [name].into_iter().chain(former.filter(|former| *former != name && is_unshared(former))).cloned().collect()
    }

    /// The definitions that `name` has had, newest first.
    pub(super) fn definitions_of(&self, name: &TableName) -> impl Iterator<Item = &Arc<Table>> {
        self.definitions.get(name).into_iter().flatten().rev()
    }

    fn put(&mut self, table: &Arc<Table>, renamed: Option<TableHistory>) {
        self.definitions.entry(table.name.clone()).or_default().push(Arc::clone(table));
        let mut history = self.existing.remove(&table.name).or(renamed).unwrap_or_else(|| TableHistory {
            table: Arc::clone(table),
            names: BTreeSet::new(),
            renamed: BTreeMap::new(),
            added: BTreeSet::new(),
            has_had_foreign_keys: false,
        });
        if history.names.insert(table.name.clone()) {
            *self.uses.entry(table.name.clone()).or_default() += 1;
        }
        history.follow(table);
        self.existing.insert(table.name.clone(), history);
    }
}

impl TableHistory {
    /// A column that takes the place of one that has gone is that one renamed, if it has its type or its part in the key.
    fn follow(&mut self, new: &Arc<Table>) {
        let old = std::mem::replace(&mut self.table, Arc::clone(new));
        self.has_had_foreign_keys |= !new.foreign_keys.is_empty();
        let lacks = |table: &Table, name: &str| table.columns.iter().all(|column| *column.name != *name);
        let part = |table: &Table, place: usize| table.primary_key.iter().position(|part| *part == place);
        for (place, column) in new.columns.iter().enumerate().filter(|(_, column)| lacks(&old, &column.name)) {
            let former = old.columns.get(place).filter(|former| {
                let has_its_part = part(new, place).is_some_and(|it| part(&old, place) == Some(it));
                lacks(new, &former.name) && (former.data_type == column.data_type || has_its_part)
            });
            if let Some(former) = former {
                self.renamed
                    .values_mut()
                    .filter(|name| **name == former.name)
                    .for_each(|name| *name = column.name.clone());
                self.renamed.insert(former.name.clone(), column.name.clone());
            }
            if former.is_none_or(|former| self.added.contains(&former.name)) {
                self.added.insert(column.name.clone());
            }
        }
        self.renamed.retain(|_, name| !lacks(new, name));
        self.added.retain(|name| !lacks(new, name));
    }
}

#[cfg(test)]
mod tests {
    use rowtide_binlog::ServerVersion;
    use rowtide_schema::{Catalog, NameCase, Session, Statement};

    use super::*;

    fn trace(statements: &str) -> TableHistories {
        let session = Session::new(ServerVersion::parse("8.4.2").unwrap(), Some("d"));
        let mut catalog = Catalog::new(NameCase::Sensitive);
        let all = ["CREATE DATABASE d", "CREATE TABLE t (id INT PRIMARY KEY, a INT, b TEXT)"];
        let apply = |sql: &str| catalog.apply(&Statement::new(sql.as_bytes(), &session)).edits;
        TableHistories::trace(&Vec::from_iter(all.into_iter().chain(statements.split(';')).map(apply)))
    }

    #[test]
    fn a_former_name_counts_unless_another_table_has_had_either() {
        for (statements, name, expected) in [
            ("RENAME TABLE t TO u; ALTER TABLE u RENAME v", "v", "v t u"),
            ("RENAME TABLE t TO u; RENAME TABLE u TO t", "t", "t u"),
            ("RENAME TABLE t TO u; CREATE TABLE t LIKE u", "u", "u"),
            ("CREATE TABLE ghost LIKE t; RENAME TABLE t TO old, ghost TO t", "t", "t"),
            ("DROP TABLE t; CREATE TABLE u (id INT)", "u", "u"),
        ] {
            let names = trace(statements).names_of(&TableName::new("d", name));
            assert_eq!(Vec::from_iter(names.into_iter().map(|name| name.table)).join(" "), expected, "{statements}");
        }
    }

    #[test]
    fn columns_are_followed_through_renames() {
        let histories = trace(
            "ALTER TABLE t CHANGE a c INT; ALTER TABLE t CHANGE c d INT; ALTER TABLE t CHANGE id no BIGINT;
             ALTER TABLE t DROP b, ADD e INT; ALTER TABLE t CHANGE e f INT",
        );
        let TableHistory { renamed, added, .. } = histories.of(&TableName::new("d", "t")).unwrap();
        assert_eq!(format!("{renamed:?} {added:?}"), r#"{"a": "d", "c": "d", "e": "f", "id": "no"} {"f"}"#);
    }
}
