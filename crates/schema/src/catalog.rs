//! The databases and tables of a server at one point in its log.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::sync::Arc;

use rowtide_charset::{Charset, Collation};

use crate::{Edit, Lineage, NameCase, Table, TableKind, TableName};

/// The most temporary tables that are remembered. Beyond it, those of the oldest sessions are forgotten, and later
/// DDL on one of them marks the real table of that name unknown.
const MAX_TEMPORARY_TABLES: usize = 10_000;

/// The most names of dropped and renamed tables that are remembered. From then on, every name counts as one of them.
const MAX_FORMER_NAMES: usize = 50_000;

/// The databases and tables of a server at one point in its log.
///
/// [`replay`](Self::replay) is the only code that changes a catalog, so its stored edits always rebuild it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Catalog {
    name_case: NameCase,
    /// Every name that serves as a key, here and below, is in the form of [`NameCase::key`].
    databases: BTreeMap<String, Database>,
    temporary: BTreeSet<(u32, TableName)>,
    pub(crate) lineages: BTreeMap<TableName, Arc<Lineage>>,
    /// The names that tables have given up. Consumers may still have rows under them.
    former_names: BTreeSet<TableName>,
    /// The parent and the child of each foreign key.
    references: BTreeSet<(TableName, TableName)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Database {
    charset: Option<Charset>,
    collation: Option<Collation>,
    /// Never [`Entry::Absent`].
    tables: BTreeMap<String, Entry>,
}

/// What the catalog holds under a table's name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Entry {
    Absent,
    Unknown,
    View,
    Known(Arc<Table>),
}

impl Entry {
    fn table(&self) -> Option<&Arc<Table>> {
        match self {
            Self::Known(table) => Some(table),
            Self::Absent | Self::Unknown | Self::View => None,
        }
    }
}

impl Catalog {
    /// An empty catalog.
    pub fn new(name_case: NameCase) -> Self {
        Self {
            name_case,
            databases: BTreeMap::new(),
            temporary: BTreeSet::new(),
            lineages: BTreeMap::new(),
            former_names: BTreeSet::new(),
            references: BTreeSet::new(),
        }
    }

    /// How the names of databases and tables are compared.
    pub fn name_case(&self) -> NameCase {
        self.name_case
    }

    /// A table's definition; `None` if it is absent or marked unknown.
    pub fn table(&self, database: &str, table: &str) -> Option<&Arc<Table>> {
        self.database(database)?.tables.get(&*self.name_case.key(table))?.table()
    }

    /// The name of an existing table as the server keeps it, in whichever case a statement wrote it.
    pub fn stored_name(&self, name: &TableName) -> TableName {
        let known = self.table(&name.database, &name.table);
        known.map_or_else(|| self.name_case.stored_table(name), |table| table.name.clone())
    }

    /// Every known definition, ordered by database and name.
    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.databases.values().flat_map(|database| database.tables.values().filter_map(Entry::table))
    }

    /// The default character set of a database, if known.
    pub fn database_charset(&self, database: &str) -> Option<Charset> {
        self.database(database)?.charset
    }

    /// The default collation of a database, if known.
    pub fn database_collation(&self, database: &str) -> Option<Collation> {
        self.database(database)?.collation
    }

    /// The known tables that have a foreign key to `parent`, which need not exist.
    pub fn children_of(&self, parent: &TableName) -> impl Iterator<Item = &Arc<Table>> + use<'_> {
        let parent = self.name_case.table_key(parent);
        let pairs = self.references.range((parent.clone(), TableName::new("", ""))..);
        let children = pairs.take_while(move |(other, _)| *other == parent);
        children.filter_map(|(_, child)| self.table(&child.database, &child.table))
    }

    /// Remembers the names that tables of `earlier` have given up, as a capture cannot.
    pub fn keep_former_names_of(&mut self, earlier: &Self) {
        let gone = earlier.tables().map(|table| &table.name).filter(|name| !self.has_name(name));
        let names: Vec<_> = earlier.former_names.iter().chain(gone).collect();
        names.into_iter().for_each(|name| self.note_former_name(name));
    }

    /// Whether a table has had this name before, or may have.
    pub(crate) fn is_former_name(&self, name: &TableName) -> bool {
        self.former_names.len() == MAX_FORMER_NAMES || self.former_names.contains(&self.name_case.table_key(name))
    }

    /// The tables that `edit` would remove, less views and sequences.
    pub(crate) fn tables_removed_by(&self, edit: &Edit) -> Vec<TableName> {
        let mut names = match edit {
            Edit::DropTable(name) => vec![name.clone()],
            Edit::DropDatabase { name } => {
                let tables = self.database(name).into_iter().flat_map(|database| database.tables.keys());
                tables.map(|table| self.stored_name(&TableName::new(name, table))).collect()
            }
            _ => Vec::new(),
        };
        names.retain(|name| match self.entry(name) {
            Entry::Known(table) => table.kind != TableKind::Sequence,
            entry => entry == Entry::Unknown,
        });
        names
    }

    /// Whether `name` means a temporary table in the session `thread_id`.
    pub fn is_temporary(&self, thread_id: u32, name: &TableName) -> bool {
        self.temporary.contains(&(thread_id, self.name_case.table_key(name)))
    }

    /// Whether any session has a temporary table.
    pub fn has_temporary_tables(&self) -> bool {
        !self.temporary.is_empty()
    }

    /// Makes one edit.
    pub fn replay(&mut self, edit: &Edit) {
        let case = self.name_case;
        match edit {
            Edit::Reset { name_case } => *self = Self::new(*name_case),
            Edit::PutDatabase { name, charset, collation } => self.set_defaults(name, Some(*charset), *collation),
            Edit::MarkDatabaseUnknown { name } => self.set_defaults(name, None, None),
            Edit::DropDatabase { name } => {
                for (table, entry) in self.databases.remove(&*case.key(name)).unwrap_or_default().tables {
                    self.note_removal(&TableName::new(name, table), &entry);
                }
            }
            Edit::PutTable(table) => self.put(&table.name, Entry::Known(Arc::clone(table))),
            Edit::PutView(name) => self.put(name, Entry::View),
            Edit::MarkUnknown(name) => self.put(name, Entry::Unknown),
            Edit::DropTable(name) => {
                let database = self.databases.get_mut(&*case.key(&name.database));
                let entry = database.and_then(|database| database.tables.remove(&*case.key(&name.table)));
                self.note_removal(name, &entry.unwrap_or(Entry::Absent));
            }
            Edit::PutTemporaryTable { thread_id, name } => {
                self.temporary.insert((*thread_id, case.table_key(name)));
                if self.temporary.len() > MAX_TEMPORARY_TABLES {
                    self.temporary.pop_first();
                }
            }
            Edit::DropTemporaryTable { thread_id, name } => {
                self.temporary.remove(&(*thread_id, case.table_key(name)));
            }
            Edit::ForgetTemporaryTables => self.temporary.clear(),
            Edit::PutLineage { table, lineage } => self.put_lineage(table, lineage),
        }
    }

    /// The edits that turn any catalog into this one.
    pub fn snapshot(&self) -> impl Iterator<Item = Edit> {
        let databases = self.databases.iter().flat_map(|(name, database)| {
            let itself = match database.charset {
                Some(charset) => Edit::PutDatabase { name: name.clone(), charset, collation: database.collation },
                None => Edit::MarkDatabaseUnknown { name: name.clone() },
            };
            iter::once(itself).chain(database.tables.iter().map(move |(table, entry)| match entry {
                Entry::Known(definition) => Edit::PutTable(Arc::clone(definition)),
                Entry::View => Edit::PutView(TableName::new(name, table)),
                Entry::Absent | Entry::Unknown => Edit::MarkUnknown(TableName::new(name, table)),
            }))
        });
        let temporary =
            self.temporary.iter().cloned().map(|(thread_id, name)| Edit::PutTemporaryTable { thread_id, name });
        iter::once(Edit::Reset { name_case: self.name_case })
            .chain(self.former_names.iter().cloned().map(Edit::DropTable))
            .chain(databases)
            .chain(temporary)
            .chain(self.lineage_snapshot())
    }

    /// Whether the database exists or may exist.
    pub fn has_database(&self, name: &str) -> bool {
        self.database(name).is_some()
    }

    /// Whether `name` is that of a view or of a table, known or not.
    pub fn has_name(&self, name: &TableName) -> bool {
        !matches!(self.entry(name), Entry::Absent)
    }

    /// Whether a table may have `name`, with a definition that is not known.
    pub fn is_unknown(&self, name: &TableName) -> bool {
        self.entry(name) == Entry::Unknown
    }

    pub(crate) fn entry(&self, name: &TableName) -> Entry {
        let key = self.name_case.key(&name.table);
        self.database(&name.database).and_then(|database| database.tables.get(&*key)).cloned().unwrap_or(Entry::Absent)
    }

    fn database(&self, name: &str) -> Option<&Database> {
        self.databases.get(&*self.name_case.key(name))
    }

    fn database_entry(&mut self, name: &str) -> &mut Database {
        self.databases.entry(self.name_case.key(name).into_owned()).or_default()
    }

    fn put(&mut self, name: &TableName, entry: Entry) {
        let key = self.name_case.key(&name.table).into_owned();
        let added = self.references_of(&entry);
        if let Some(old) = self.database_entry(&name.database).tables.insert(key, entry) {
            self.forget_references(&old);
        }
        self.references.extend(added);
    }

    fn set_defaults(&mut self, name: &str, charset: Option<Charset>, collation: Option<Collation>) {
        let database = self.database_entry(name);
        database.charset = charset;
        database.collation = collation;
    }

    fn note_removal(&mut self, name: &TableName, entry: &Entry) {
        self.forget_references(entry);
        if *entry != Entry::View {
            self.note_former_name(name);
        }
    }

    fn note_former_name(&mut self, name: &TableName) {
        if self.former_names.len() < MAX_FORMER_NAMES {
            self.former_names.insert(self.name_case.table_key(name));
        }
    }

    fn forget_references(&mut self, entry: &Entry) {
        for pair in self.references_of(entry) {
            self.references.remove(&pair);
        }
    }

    fn references_of(&self, entry: &Entry) -> Vec<(TableName, TableName)> {
        let Some(table) = entry.table() else { return Vec::new() };
        let key = |name| self.name_case.table_key(name);
        table.foreign_keys.iter().map(|foreign| (key(&foreign.parent), key(&table.name))).collect()
    }
}
