//! The tables that cascades pass through on their way to a followed one.
//!
//! A change of a definition concerns only that table and its ancestors, so the work does not grow with the catalog.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use rowtide_binlog::ColumnType;
use rowtide_change::{ColumnRule, TableFilter};
use rowtide_formats::OutputOptions;
use rowtide_schema::{Catalog, ForeignKey, Layout, ReferentialAction, Table, TableName};

use super::shape::identity_of;
use super::{Field, Shape};

/// Each name in it is a table's [key](rowtide_schema::NameCase::table_key).
#[derive(Default)]
pub(crate) struct Graph {
    /// Every table with a foreign key that changes rows, followed or not.
    declared: HashMap<TableName, Arc<Table>>,
    /// Those of them that refer to each parent.
    children: HashMap<TableName, BTreeSet<TableName>>,
    /// Those of them that are followed, or have a descendant that is.
    wanted: BTreeSet<TableName>,
    nodes: HashMap<TableName, Arc<Node>>,
}

/// A table that is wanted, or the parent of one.
#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) name: TableName,
    pub(crate) table: Arc<Table>,
    pub(crate) filter: TableFilter,
    /// That of rows which are made from records.
    pub(crate) layout: Layout,
    /// Whether the rules leave each column as it is.
    pub(crate) is_clear: Vec<bool>,
    /// The columns of each of its own foreign keys.
    pub(crate) keys: Vec<Vec<usize>>,
    pub(crate) links: Vec<Link>,
    /// Its index's shape, or why it can have none.
    pub(crate) shape: Result<Shape, &'static str>,
    /// A parent needs one only for the referenced values that a partial image leaves out.
    pub(crate) needs_index: bool,
}

/// A foreign key, as its parent has it.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Link {
    pub(crate) child: TableName,
    pub(crate) columns: Vec<usize>,
    pub(crate) parent_columns: Vec<usize>,
    pub(crate) on_delete: ReferentialAction,
    pub(crate) on_update: ReferentialAction,
}

/// What a graph is made from.
pub(crate) struct Surroundings<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) options: &'a OutputOptions,
    pub(crate) filter: &'a dyn Fn(&TableName) -> TableFilter,
    /// The tables that keep their nodes even without foreign keys.
    pub(crate) pinned: &'a BTreeSet<TableName>,
}

impl Graph {
    /// The tables of `catalog` that a first [update](Self::update) has to be given.
    pub(crate) fn children_in(catalog: &Catalog) -> BTreeSet<TableName> {
        let children = catalog.tables().filter(|table| cascading(table).next().is_some());
        children.map(|table| catalog.name_case().table_key(&table.name)).collect()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    #[inline]
    pub(crate) fn node(&self, name: &TableName) -> Option<&Arc<Node>> {
        self.nodes.get(name)
    }

    /// Whether the rows of `name` matter. A parent may lack a node, since its definition may be unknown.
    pub(crate) fn concerns(&self, name: &TableName) -> bool {
        self.nodes.contains_key(name) || self.wanted_children(name).next().is_some()
    }

    /// All tables that have a node, or might under another filter.
    pub(crate) fn names(&self) -> BTreeSet<TableName> {
        self.declared.keys().chain(self.nodes.keys()).cloned().collect()
    }

    /// The tables that `name` refers to.
    pub(crate) fn parents<'a>(
        &'a self,
        name: &TableName,
        catalog: &'a Catalog,
    ) -> impl Iterator<Item = TableName> + use<'a> {
        let keys = self.declared.get(name).into_iter().flat_map(|table| cascading(table));
        keys.map(|key| catalog.name_case().table_key(&key.parent))
    }

    /// `names` and all tables whose changes can reach them.
    pub(crate) fn with_ancestors(&self, names: BTreeSet<TableName>, catalog: &Catalog) -> BTreeSet<TableName> {
        closure(names, |name| self.parents(name, catalog).collect())
    }

    /// `names` and all wanted tables that their changes can reach.
    pub(crate) fn with_descendants(&self, names: BTreeSet<TableName>) -> BTreeSet<TableName> {
        closure(names, |name| self.wanted_children(name).cloned().collect())
    }

    /// Takes in the present definitions of the tables that have `changed`, and returns those whose nodes may have.
    pub(crate) fn update(&mut self, changed: BTreeSet<TableName>, around: &Surroundings<'_>) -> BTreeSet<TableName> {
        let catalog = around.catalog;
        let mut affected = self.with_ancestors(changed.clone(), catalog);
        changed.iter().for_each(|name| self.declare(name, catalog));
        affected = self.with_ancestors(affected, catalog);

        affected.iter().for_each(|name| _ = self.wanted.remove(name));
        let is_followed = |table: &Table| !matches!((around.filter)(&table.name), TableFilter::Exclude);
        let is_wanted = |name: &&TableName| {
            self.declared.get(name).is_some_and(|it| is_followed(it) || self.wanted_children(name).next().is_some())
        };
        let reached = self.with_ancestors(affected.iter().filter(is_wanted).cloned().collect(), catalog);
        self.wanted.extend(reached.into_iter().filter(|name| self.declared.contains_key(name)));

        for name in &affected {
            match self.make_node(name, around) {
                Some(node) => self.nodes.insert(name.clone(), Arc::new(node)),
                None => self.nodes.remove(name),
            };
        }
        affected
    }

    /// A table whose definition has been lost keeps its last foreign keys, which is better than to say nothing of it.
    fn declare(&mut self, name: &TableName, catalog: &Catalog) {
        let table = catalog.table(&name.database, &name.table);
        if table.is_none() && catalog.has_name(name) {
            return;
        }
        for parent in self.parents(name, catalog).collect::<Vec<_>>() {
            if self.children.get_mut(&parent).is_some_and(|children| children.remove(name) && children.is_empty()) {
                self.children.remove(&parent);
            }
        }
        self.declared.remove(name);
        if let Some(table) = table.filter(|table| cascading(table).next().is_some()) {
            self.declared.insert(name.clone(), Arc::clone(table));
            for parent in self.parents(name, catalog).collect::<Vec<_>>() {
                self.children.entry(parent).or_default().insert(name.clone());
            }
        }
    }

    fn wanted_children(&self, name: &TableName) -> impl Iterator<Item = &TableName> {
        self.children.get(name).into_iter().flatten().filter(|child| self.wanted.contains(child))
    }

    fn make_node(&self, name: &TableName, around: &Surroundings<'_>) -> Option<Node> {
        let Surroundings { catalog, options, .. } = *around;
        let is_wanted = self.wanted.contains(name);
        if !is_wanted && self.wanted_children(name).next().is_none() && !around.pinned.contains(name) {
            return None;
        }
        let known = catalog.table(&name.database, &name.table);
        let table = known.or(self.declared.get(name)).or(self
            .nodes
            .get(name)
            .map(|node| &node.table)
            .filter(|_| catalog.has_name(name)))?;
        let links = self.links(name, table, catalog);
        let keys: BTreeSet<_> = cascading(table).filter(|_| is_wanted).map(|key| key.columns.clone()).collect();
        let keys = Vec::from_iter(keys);
        let referenced: BTreeSet<_> = links.iter().flat_map(|link| &link.parent_columns).copied().collect();
        // No record has a column whose type is not known, so any will do for that.
        let stored = |column| Field::of(table, column).map_or(ColumnType::Year, |field| field.stored);
        let layout = Layout { types: (0..table.columns.len()).map(stored).collect(), row_end: None };
        let filter = (around.filter)(&table.name);
        let plan = options.table_plan(table, &layout, filter.value_rules(), catalog);
        let identity = identity_of(table);
        Some(Node {
            name: name.clone(),
            table: Arc::clone(table),
            is_clear: plan.rules().iter().map(|rule| *rule == ColumnRule::Keep).collect(),
            shape: known
                .ok_or("its definition is not known")
                .and_then(|_| Shape::of(table, &plan, &filter, &keys, &referenced, options)),
            needs_index: is_wanted || !identity.is_empty() && referenced.iter().any(|it| !identity.contains(it)),
            filter,
            layout,
            keys,
            links,
        })
    }

    /// InnoDB carries them out in the order of their names.
    fn links(&self, name: &TableName, table: &Table, catalog: &Catalog) -> Vec<Link> {
        let mut links = Vec::new();
        for child in self.wanted_children(name) {
            let keys = self.declared.get(child).into_iter().flat_map(|child| cascading(child));
            for key in keys.filter(|key| catalog.name_case().same_table(&key.parent, name)) {
                let ForeignKey { on_delete, on_update, .. } = *key;
                if let Some(parent_columns) = key.parent_columns.iter().map(|it| table.column_index(it)).collect() {
                    let columns = key.columns.clone();
                    let link = Link { child: child.clone(), columns, parent_columns, on_delete, on_update };
                    links.push(((&child.database, &key.name), link));
                }
            }
        }
        links.sort_by_key(|(name, _)| *name);
        links.into_iter().map(|(_, link)| link).collect()
    }
}

impl Node {
    #[inline]
    pub(crate) fn is_followed(&self) -> bool {
        !matches!(self.filter, TableFilter::Exclude)
    }

    /// Whether an entry of a row that is gone, or that has lost its parent, can lead no cascade to a row that is not meant.
    ///
    /// Such an entry is replaced when its key is used again. So it must not stand for other values that children refer
    /// to, nor for a column that two foreign keys share. Nor may its key be text, which can come back in another spelling.
    pub(crate) fn bears_stale_entries(&self) -> bool {
        let identity = identity_of(&self.table);
        let is_identity = |columns: &[usize]| {
            columns.len() == identity.len() && columns.iter().all(|column| identity.contains(column))
        };
        let mut nullable = self.keys.iter().flatten().filter(|&&it| self.table.columns[it].nullable != Some(false));
        let mut seen = BTreeSet::new();
        !identity.is_empty()
            && identity.iter().all(|&column| Field::of(&self.table, column).is_some_and(|field| !field.is_text))
            && self.links.iter().all(|link| is_identity(&link.parent_columns))
            && nullable.all(|column| seen.insert(column))
    }
}

/// `names` and all that `next` leads to from them.
fn closure(mut names: BTreeSet<TableName>, next: impl Fn(&TableName) -> Vec<TableName>) -> BTreeSet<TableName> {
    let mut unvisited: Vec<_> = names.iter().cloned().collect();
    while let Some(name) = unvisited.pop() {
        unvisited.extend(next(&name).into_iter().filter(|found| names.insert(found.clone())));
    }
    names
}

fn cascading(table: &Table) -> impl Iterator<Item = &ForeignKey> {
    table.foreign_keys.iter().filter(|key| key.changes_children())
}
