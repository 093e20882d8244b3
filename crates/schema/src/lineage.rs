//! Where each table and its columns have come from: their former names, and the tables of which they are copies.
//!
//! What must hold: whoever knows a column under some name can still find all columns that DDL has made of it. In doubt a
//! lineage therefore says too much. It is kept by name beside the definitions, so it outlasts a definition that becomes
//! unknown or is replaced, and a table that is dropped and made again, as the restore of a dump does.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ast::{Action, Alter, Body, PartitionChange};
use crate::reading::is_laid_out_by_server;
use crate::shadow::MAX_NAME;
use crate::{Applied, Catalog, Change, Edit, Statement, Table, TableName};

/// A table with more ancestors than this counts as a copy of any table. A column has as many possible sources.
const MAX_ANCESTORS: usize = 64;
/// A column with more former names than this counts as having had any name.
const MAX_FORMER_NAMES: usize = 256;
/// Stands for all of those names. No column can have it.
const ANY_NAME: &str = "";
/// Whenever the number of lineages reaches a multiple of this, those of tables that are gone are forgotten.
const SWEEP_INTERVAL: usize = 4096;

/// Where one table and its columns have come from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineage {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    ancestors: BTreeSet<TableName>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    may_copy_any_table: bool,
    /// The former names of columns, by their present ones in lower case.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    former_columns: BTreeMap<String, BTreeSet<String>>,
    /// The tables that a query may have filled it from, by the names that its columns had then, in lower case.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    possible_sources: BTreeMap<String, BTreeSet<TableName>>,
    /// While the table is unknown: the columns that it had before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    last_columns: Vec<String>,
}

impl Lineage {
    /// The table's former names, and those of the tables of which it is a copy.
    pub fn ancestors(&self) -> impl Iterator<Item = &TableName> {
        self.ancestors.iter()
    }

    /// Whether it may be a copy of a table that the log does not name, as after `CREATE TABLE … SELECT`.
    pub fn may_copy_any_table(&self) -> bool {
        self.may_copy_any_table
    }

    /// The tables that had a column named `column` when a query made this one, under all their names. They may be gone.
    pub fn possible_sources(&self, column: &str) -> impl Iterator<Item = &TableName> + use<'_> {
        self.possible_sources.get(&column.to_lowercase()).into_iter().flatten()
    }

    /// The names that `column` has had before, here or in an ancestor.
    pub fn former_names(&self, column: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.former_columns.get(&column.to_lowercase()).into_iter().flatten().map(String::as_str)
    }

    /// Whether `column` has had too many names to remember.
    pub fn may_have_had_any_name(&self, column: &str) -> bool {
        self.former_names(column).any(|name| name == ANY_NAME)
    }

    fn add(&mut self, other: &Self) {
        self.ancestors.extend(other.ancestors.iter().cloned());
        self.may_copy_any_table |= other.may_copy_any_table;
        for (column, names) in &other.former_columns {
            self.add_former_names(column, names.iter().cloned());
        }
        for (column, tables) in &other.possible_sources {
            self.add_possible_sources(column, tables.iter());
        }
        if !other.last_columns.is_empty() {
            self.last_columns.clone_from(&other.last_columns);
        }
    }

    fn add_former_names(&mut self, column: &str, names: impl IntoIterator<Item = String>) {
        let column = column.to_lowercase();
        for name in names.into_iter().filter(|name| name.to_lowercase() != column) {
            let known = self.former_columns.entry(column.clone()).or_default();
            known.insert(name);
            if known.len() > MAX_FORMER_NAMES || known.contains(ANY_NAME) {
                *known = BTreeSet::from([ANY_NAME.to_owned()]);
            }
        }
    }

    fn add_possible_sources<'a>(&mut self, column: &str, tables: impl Iterator<Item = &'a TableName>) {
        for table in tables {
            let known = self.possible_sources.entry(column.to_lowercase()).or_default();
            if known.len() == MAX_ANCESTORS {
                return;
            }
            known.insert(table.clone());
        }
    }

    fn all_names(&self, column: &str) -> Vec<String> {
        iter::once(column).chain(self.former_names(column)).map(str::to_owned).collect()
    }
}

impl Catalog {
    /// Where the table `name` has come from, unless it has always been what it is.
    pub fn lineage(&self, name: &TableName) -> Option<&Lineage> {
        self.lineages.get(&self.name_case().table_key(name)).map(Arc::as_ref)
    }

    /// The lineage of `table`, which need not be the catalog's own definition.
    pub fn lineage_of(&self, table: &Table) -> Option<Cow<'_, Lineage>> {
        let is_own = self.table(&table.name.database, &table.name.table).is_some_and(|own| std::ptr::eq(&**own, table));
        if !is_own && let Some(Edit::PutLineage { lineage, .. }) = self.lineage_of_replacement(table) {
            return Some(Cow::Owned(Arc::unwrap_or_clone(lineage)));
        }
        // A shadow table that was there before the first start has none of its own.
        self.lineage(&table.name).map(Cow::Borrowed).or_else(|| self.lineage_as_shadow(&table.name).map(Cow::Owned))
    }

    /// What `name` inherits if it is named as the shadow of a table that exists.
    fn lineage_as_shadow(&self, name: &TableName) -> Option<Lineage> {
        let mut origins: Vec<_> = name.shadow_origins().filter(|origin| self.has_name(origin)).collect();
        if name.table.starts_with('_') && name.table.len() >= MAX_NAME {
            origins.extend(self.tables().map(|table| &table.name).filter(|origin| name.is_shadow_of(origin)).cloned());
        }
        origins.iter().map(|origin| self.heir_of(origin)).reduce(|mut all, next| {
            all.add(&next);
            all
        })
    }

    fn heir_of(&self, source: &TableName) -> Lineage {
        let mut lineage = self.lineage(source).cloned().unwrap_or_default();
        lineage.ancestors.insert(self.stored_name(source));
        lineage
    }

    /// The edit that has to go with `new`, if that replaces a definition for a reason which the log does not show. Any column
    /// that is new may then be one that has gone.
    pub fn lineage_of_replacement(&self, new: &Table) -> Option<Edit> {
        let old = self.table(&new.name.database, &new.name.table);
        let mut lineage = self.lineage(&new.name).cloned().unwrap_or_default();
        let remembered = std::mem::take(&mut lineage.last_columns);
        let before = old.map_or(remembered, |old| column_names(old).collect());
        let gone = before.iter().filter(|name| new.column_index(name).is_none());
        let gone: Vec<_> = gone.flat_map(|name| lineage.all_names(name)).collect();
        for column in new.columns.iter().filter(|it| !before.iter().any(|name| crate::same_identifier(name, &it.name)))
        {
            lineage.add_former_names(&column.name, gone.iter().cloned());
        }
        self.lineage_edit(&new.name, lineage)
    }

    /// Takes over the lineages of `earlier`, which is an older catalog of the same tables.
    pub fn inherit_lineages(&mut self, earlier: &Self) {
        let replaced: Vec<_> = self.tables().filter_map(|table| earlier.lineage_of_replacement(table)).collect();
        earlier.lineage_snapshot().chain(replaced).for_each(|edit| self.replay(&edit));
    }

    pub(crate) fn lineage_snapshot(&self) -> impl Iterator<Item = Edit> {
        self.lineages.iter().map(|(table, lineage)| Edit::PutLineage { table: table.clone(), lineage: lineage.clone() })
    }

    pub(crate) fn put_lineage(&mut self, table: &TableName, lineage: &Arc<Lineage>) {
        let key = self.name_case().table_key(table);
        if **lineage == Lineage::default() {
            self.lineages.remove(&key);
        } else {
            self.lineages.insert(key, Arc::clone(lineage));
        }
    }

    pub(crate) fn definitions_in_scope(&self, statement: &Statement) -> Vec<Arc<Table>> {
        statement.scope().tables.iter().filter_map(|name| self.table(&name.database, &name.table)).cloned().collect()
    }

    /// Makes and notes the edits of lineages for a `statement` that has been `applied`. `before` are the definitions
    /// that its scope had.
    pub(crate) fn follow_lineage(&mut self, statement: &Statement, before: &[Arc<Table>], applied: &mut Applied) {
        let count = self.lineages.len();
        let mut tracer = Tracer { catalog: self, applied };
        match &statement.action {
            Action::CreateTable { name, body, .. } if !tracer.applied.edits.is_empty() => {
                tracer.create(name, body, statement.is_filled || may_stand_for_query(statement));
            }
            Action::AlterTable(alter) => tracer.alter(alter),
            Action::RenameTables { pairs, .. } => tracer.rename(pairs),
            _ => {}
        }
        tracer.remember_lost(before, statement.action.is_unclear());
        if tracer.catalog.lineages.len() / SWEEP_INTERVAL > count / SWEEP_INTERVAL {
            tracer.sweep();
        }
    }

    fn lineage_edit(&self, name: &TableName, mut lineage: Lineage) -> Option<Edit> {
        let case = self.name_case();
        lineage.ancestors.retain(|ancestor| !case.same_table(ancestor, name));
        lineage.may_copy_any_table |= lineage.ancestors.len() > MAX_ANCESTORS;
        while lineage.ancestors.len() > MAX_ANCESTORS {
            lineage.ancestors.pop_last();
        }
        let is_news = self.lineage(name).map_or_else(|| lineage != Lineage::default(), |known| *known != lineage);
        is_news.then(|| Edit::PutLineage { table: case.table_key(name), lineage: Arc::new(lineage) })
    }
}

struct Tracer<'a> {
    catalog: &'a mut Catalog,
    applied: &'a mut Applied,
}

impl Tracer<'_> {
    fn create(&mut self, name: &TableName, body: &Body, may_hold_query: bool) {
        if let Body::Like(model) = body {
            return self.put(name, self.catalog.heir_of(model));
        }
        // pt-online-schema-change spells its copy out.
        if let Some(lineage) = self.catalog.lineage_as_shadow(name) {
            return self.put(name, lineage);
        }
        if may_hold_query {
            let mut lineage = Lineage { may_copy_any_table: true, ..self.own(name) };
            for column in self.catalog.table(&name.database, &name.table).into_iter().flat_map(|it| &it.columns) {
                let names = self.catalog.lineages.values().flat_map(|other| other.former_names(&column.name));
                lineage.add_former_names(&column.name, names.map(str::to_owned));
                lineage.add_possible_sources(&column.name, self.tables_with(&column.name, name));
            }
            self.put(name, lineage);
        }
    }

    /// All names of the tables other than `copy` that have `column`, and of those from which they may have got it.
    fn tables_with<'s>(&'s self, column: &'s str, copy: &'s TableName) -> impl Iterator<Item = &'s TableName> {
        let case = self.catalog.name_case();
        let tables = self.catalog.tables().filter(move |table| table.column_index(column).is_some());
        tables.filter(move |table| !case.same_table(&table.name, copy)).flat_map(move |table| {
            let former = self.catalog.lineage(&table.name).into_iter();
            iter::once(&table.name).chain(former.flat_map(move |it| it.ancestors().chain(it.possible_sources(column))))
        })
    }

    fn alter(&mut self, alter: &Alter) {
        let Alter { name, clauses, new_name, partitions, .. } = alter;
        let renamed = clauses.renamed_columns.iter().map(|(old, new)| (&old.name, new));
        let changed = clauses.columns.iter().filter_map(|it| Some((it.replaces.as_ref()?, &it.column.name)));
        let mut lineage = self.own(name);
        let renames: Vec<_> = renamed.chain(changed).map(|(old, new)| (old, new, lineage.all_names(old))).collect();
        // Otherwise the statement may have meant a temporary table.
        if self.applied.changes.iter().any(|change| matches!(change, Change::TableAlter { .. })) {
            renames.iter().for_each(|(old, ..)| _ = lineage.former_columns.remove(&old.to_lowercase()));
        }
        renames.into_iter().for_each(|(_, new, names)| lineage.add_former_names(new, names));
        self.put(name, lineage);
        if let Some(new_name) = new_name {
            self.inherit(new_name, name);
        }
        match partitions {
            Some(PartitionChange::ToTable { table, .. }) => self.inherit(table, name),
            Some(PartitionChange::FromTable { table, .. }) => self.inherit(name, table),
            Some(PartitionChange::Exchange { table, .. }) => {
                self.inherit(table, name);
                self.inherit(name, table);
            }
            _ => {}
        }
    }

    /// A name keeps its lineage for the table that takes its place, unless it was only a step in a swap.
    fn rename(&mut self, pairs: &[(TableName, TableName)]) {
        pairs.iter().for_each(|(old, new)| self.inherit(new, old));
        for (_, new) in pairs {
            if !self.catalog.has_name(new) {
                self.put(new, Lineage::default());
            }
        }
    }

    /// Notes the columns of tables that have become unknown. A statement that `is_unclear` may have renamed any table that
    /// it names to any other.
    fn remember_lost(&mut self, before: &[Arc<Table>], is_unclear: bool) {
        for (name, _) in self.applied.unknown.clone() {
            let mut lineage = self.own(&name);
            let case = self.catalog.name_case();
            let is_source = |old: &&Arc<Table>| {
                is_unclear || iter::once(&name).chain(lineage.ancestors()).any(|it| case.same_table(it, &old.name))
            };
            let sources: Vec<_> = before.iter().filter(is_source).collect();
            sources.iter().for_each(|old| lineage.add(&self.catalog.heir_of(&old.name)));
            if !sources.is_empty() {
                lineage.last_columns = sources.iter().flat_map(|old| column_names(old)).collect();
            }
            self.put(&name, lineage);
        }
    }

    fn sweep(&mut self) {
        let gone: Vec<_> = self.catalog.lineages.keys().filter(|name| !self.catalog.has_name(name)).cloned().collect();
        gone.iter().for_each(|name| self.put(name, Lineage::default()));
    }

    fn own(&self, name: &TableName) -> Lineage {
        self.catalog.lineage(name).cloned().unwrap_or_default()
    }

    fn inherit(&mut self, heir: &TableName, source: &TableName) {
        let mut lineage = self.own(heir);
        lineage.add(&self.catalog.heir_of(source));
        self.put(heir, lineage);
    }

    fn put(&mut self, name: &TableName, lineage: Lineage) {
        if let Some(edit) = self.catalog.lineage_edit(name, lineage) {
            self.catalog.replay(&edit);
            self.applied.edits.push(edit);
        }
    }
}

/// Whether MySQL may have written this `CREATE TABLE` for a `SELECT`, or for a copy of a temporary table.
///
/// Since 8.0.21 it says so for InnoDB. Otherwise the event lacks its list of databases. A replica adds that list, and then
/// the text differs from a dump's only in that it has just the options which the client gave. MariaDB's text says nothing,
/// but the rows follow in the same transaction.
fn may_stand_for_query(statement: &Statement) -> bool {
    let (sql, session) = (statement.sql(), &statement.session);
    let Some((_, options)) = sql.rsplit_once("\n)").filter(|_| is_laid_out_by_server(sql, session)) else {
        return false;
    };
    if options.contains(" START TRANSACTION") || session.thread_specific || statement.lacks_databases {
        return true;
    }
    let engine = options.split_once(" ENGINE=").map(|(_, rest)| rest);
    let would_say_so = session.version.is_mysql_since(80021) && engine.is_none_or(|name| name.starts_with("InnoDB"));
    let is_like_dump = engine.is_some() && options.contains(" DEFAULT CHARSET=");
    !(session.version.is_mariadb() || would_say_so || is_like_dump)
}

fn column_names(table: &Table) -> impl Iterator<Item = String> {
    table.columns.iter().map(|column| column.name.to_string())
}
