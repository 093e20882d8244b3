//! What a table is called in messages, and by which columns its rows are keyed. It is resolved once for each table map.

mod keys;
mod listed_keys;
mod rename;
mod rules;
mod split;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rowtide_binlog::ColumnType;
use rowtide_schema::{Change, Table, TableName};

pub use keys::KeyColumns;
pub use listed_keys::ListedKeys;
pub use rename::Renames;
pub use rules::RuleError;
pub(crate) use rules::Rules;
pub use split::KeyChanges;

use crate::{TablePlan, ValueUse};

/// The rules for names and keys. The default changes none.
#[derive(Debug, Clone, Default)]
pub struct Routing {
    /// What tells this server's rows from those of others.
    pub source: Option<Arc<str>>,
    /// The new names of tables.
    pub renames: Renames,
    /// The keys that are chosen for tables.
    pub key_columns: KeyColumns,
    /// Those that patterns choose for the other tables.
    pub listed_keys: ListedKeys,
    /// Whether a table without a primary key is keyed by a unique key whose columns are NOT NULL.
    pub by_unique_key: bool,
    /// What becomes of an update that changes a key.
    pub key_changes: KeyChanges,
    /// Which numbers are written as strings.
    pub number_strings: NumberStrings,
}

/// The numbers that are written as strings, for consumers that would read them as doubles.
#[derive(Debug, Clone, Copy, Default)]
pub struct NumberStrings {
    /// Those of `BIGINT` columns, and of `BIT` columns that are wider than a double's digits.
    pub bigint: bool,
    /// Those of `DECIMAL` columns.
    pub decimal: bool,
    /// Whether that holds for a broker's keys too.
    pub in_keys: bool,
}

impl NumberStrings {
    pub(crate) fn covers(self, stored: ColumnType, usage: ValueUse) -> bool {
        let is_chosen = match stored {
            ColumnType::Int { bytes: 8 } => self.bigint,
            ColumnType::Bit { bits } => self.bigint && u32::from(bits) > f64::MANTISSA_DIGITS,
            ColumnType::Decimal { .. } => self.decimal,
            _ => false,
        };
        match usage {
            ValueUse::MessageKey => is_chosen && self.in_keys,
            _ => is_chosen,
        }
    }
}

/// Whose rows a message is about. Two rows are the same if they agree in this and in their keys.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    /// The table's name in messages.
    pub name: TableName,
    /// The name of the server.
    pub source: Option<Arc<str>>,
    /// The table's own name, if others may have the same `name`.
    pub shard: Option<TableName>,
}

impl Route {
    /// The names and values of the fields that tell its rows from others under the same name.
    pub fn qualifiers(&self) -> impl Iterator<Item = (&'static str, String)> {
        let source = self.source.iter().map(|source| ("source", source.to_string()));
        let shard = self.shard.iter().map(|shard| match shard.table.is_empty() {
            true => ("shard", shard.database.clone()),
            false => ("shard", shard.to_string()),
        });
        source.chain(shard)
    }
}

impl Routing {
    /// Whether any rule renames tables or chooses their keys.
    pub fn has_rules(&self) -> bool {
        !(self.renames.0.all().is_empty() && self.key_columns.0.all().is_empty())
    }

    /// The route of the table `name`, or of a database if the table's name is empty.
    pub fn route(&self, name: &TableName) -> Route {
        let (new, is_shared) = self.renames.of(name).unwrap_or_else(|| (name.clone(), false));
        Route { name: new, source: self.source.clone(), shard: is_shared.then(|| name.clone()) }
    }

    /// `change` with the names that messages have.
    pub fn renamed(&self, change: &Change) -> Change {
        let mut renamed = change.clone();
        let rename = |table: &mut Arc<Table>| {
            if let Some((name, _)) = self.renames.of(&table.name) {
                Arc::make_mut(table).name = name;
            }
        };
        match &mut renamed {
            Change::DatabaseCreate { database, .. }
            | Change::DatabaseAlter { database, .. }
            | Change::DatabaseDrop { database } => *database = self.route(&change.name()).name.database,
            Change::TableCreate(table) => rename(table),
            Change::TableAlter { old, new } => [old, new].into_iter().for_each(rename),
            Change::TableDrop(name) => *name = self.route(name).name,
        }
        renamed
    }

    /// The columns by which the messages of `table` are keyed.
    pub fn key(&self, table: &Table) -> Vec<usize> {
        match self.key_columns.of(table) {
            Some(chosen) => chosen.unwrap_or_default(),
            None => self.listed_keys.of(table).unwrap_or_else(|| self.own_key(table)),
        }
    }

    /// Whether the messages of `new` are keyed by other columns than those of `old`. A table that lacks a column of its
    /// rule has no messages.
    pub fn has_other_key(&self, old: &Table, new: &Table) -> bool {
        let names = |table: &Table| match self.key_columns.of(table) {
            Some(Err(_)) => None,
            _ => Some(Vec::from_iter(self.key(table).iter().map(|&column| table.columns[column].name.to_lowercase()))),
        };
        names(old).zip(names(new)).is_some_and(|(old, new)| old != new)
    }

    /// The columns by which the messages of `table` are keyed where no rule names it.
    pub fn own_key(&self, table: &Table) -> Vec<usize> {
        match table.primary_key.is_empty() && self.by_unique_key {
            true => keys::unique_key(table).unwrap_or_default().into(),
            false => table.primary_key.clone(),
        }
    }
}

/// What the rules say of one table.
#[derive(Debug)]
pub(crate) struct TableRoute {
    route: Route,
    key: Box<[usize]>,
    /// Whether `key` is not the primary key.
    is_key_chosen: bool,
    /// A column that a rule names for the key, and that DDL has taken away.
    lacked_key_column: Option<Box<str>>,
    /// The columns whose change splits an update, if any is split.
    split_by: Option<Box<[usize]>>,
    pub(crate) number_strings: NumberStrings,
}

impl TableRoute {
    pub(crate) fn new(table: &Table, routing: &Routing) -> Self {
        let key = routing.key(table);
        let lacked_key_column = routing.key_columns.of(table).and_then(Result::err).map(Box::from);
        Self {
            route: routing.route(&table.name),
            is_key_chosen: key != table.primary_key || lacked_key_column.is_some(),
            key: key.into(),
            lacked_key_column,
            split_by: None,
            number_strings: routing.number_strings,
        }
    }
}

impl TablePlan {
    /// Has `routing` name the table and choose its key.
    pub fn route_by(&mut self, routing: &Routing) {
        self.route = TableRoute::new(self.table(), routing);
    }

    /// Whose rows the table's messages are about.
    #[inline]
    pub fn route(&self) -> &Route {
        &self.route.route
    }

    /// The table's name in messages, keys and topics, which a rule may have changed.
    #[inline]
    pub fn name(&self) -> &TableName {
        &self.route().name
    }

    /// The columns by which the table's messages are keyed, as indexes into its columns. A keyless table has none.
    #[inline]
    pub fn key(&self) -> &[usize] {
        &self.route.key
    }
}
