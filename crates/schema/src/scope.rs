//! Which definitions a statement may change, as told by its text alone.

use crate::ast::{Action, Alter, IfPresent, PartitionChange};
use crate::{NameCase, TableName};

/// The definitions that a statement may create, change, rename or drop. Names are as the statement wrote them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    /// These tables.
    pub tables: Vec<TableName>,
    /// These databases, with every table in them.
    pub databases: Vec<String>,
    /// The default character sets of these databases, but none of their tables.
    pub database_defaults: Vec<String>,
    /// Any table: the statement's names could not be read.
    pub everything: bool,
}

impl Scope {
    /// Whether `table` is in it.
    pub fn contains(&self, table: &TableName, case: NameCase) -> bool {
        self.everything
            || self.tables.iter().any(|name| case.same_table(name, table))
            || self.databases.iter().any(|name| case.same(name, &table.database))
    }

    /// Whether the statement leaves every definition alone.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn of(action: &Action) -> Self {
        let mut scope = Self::default();
        match action {
            Action::CreateDatabase { name, if_present: IfPresent::Replace, .. } | Action::DropDatabase { name, .. } => {
                scope.databases.push(name.clone());
            }
            Action::CreateDatabase { name, .. } | Action::AlterDatabase { name, .. } => {
                scope.database_defaults.push(name.clone());
            }
            Action::CreateTable { name, .. } => scope.tables.push(name.clone()),
            Action::AlterTable(alter) => scope.tables = altered_tables(alter),
            Action::RenameTables { pairs, .. } => {
                scope.tables.extend(pairs.iter().flat_map(|(old, new)| [old, new]).cloned());
            }
            Action::DropTables { names, .. } => scope.tables.clone_from(names),
            Action::Unclear { scope: unclear, .. } => scope.clone_from(unclear),
            Action::Other
            | Action::Control(_)
            | Action::WriteRows(_)
            | Action::Mirror(_)
            | Action::CreateView(_)
            | Action::DropViews(_)
            | Action::Truncate(_)
            | Action::CreateTemporary(_)
            | Action::DropTemporary(_) => {}
        }
        scope
    }

    pub(crate) fn union(mut self, other: Self) -> Self {
        self.tables.extend(other.tables);
        self.databases.extend(other.databases);
        self.database_defaults.extend(other.database_defaults);
        self.everything |= other.everything;
        self
    }
}

fn altered_tables(alter: &Alter) -> Vec<TableName> {
    let itself = (alter.clauses.redefine() || alter.new_name.is_some()).then_some(&alter.name);
    let converted = match &alter.partitions {
        Some(PartitionChange::ToTable { table, .. } | PartitionChange::FromTable { table, .. }) => Some(table),
        _ => None,
    };
    [itself, alter.new_name.as_ref(), converted].into_iter().flatten().cloned().collect()
}
