//! Rules that rename databases and tables, and so may merge shards into one table.
//!
//! Whether a rule merges is told from the rules alone. If it depended on which tables exist, a table's keys would change
//! on the day that its second shard is created.

use std::collections::HashMap;
use std::str::FromStr;

use rowtide_schema::TableName;

use super::rules::{Rule, RuleError, Rules};
use crate::filter::{NamePattern, RuleReader};

/// The rules `DATABASE.TABLE=DATABASE.TABLE`. On the right, `*` keeps that part of the name.
#[derive(Debug, Clone, Default)]
pub struct Renames(pub(super) Rules<NewName>);

#[derive(Debug)]
pub(super) struct NewName {
    database: Option<String>,
    table: Option<String>,
}

impl FromStr for Renames {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let part = |pattern| match pattern {
            NamePattern::Any => Ok(None),
            NamePattern::Name(name) if !name.is_empty() => Ok(Some(name)),
            _ => Err("each part of a new name is a name, or `*` to keep the old one".to_owned()),
        };
        let read = |reader: &mut RuleReader<'_>| {
            let new = reader.table()?;
            Ok(NewName { database: part(new.database)?, table: part(new.table)? })
        };
        Rules::parse(text, read).map(Self)
    }
}

impl Renames {
    /// The new name of `table`, and whether other tables may have it too. A database has an empty table name.
    pub(super) fn of(&self, table: &TableName) -> Option<(TableName, bool)> {
        let rule = match table.table.is_empty() {
            true => self.0.all().iter().rfind(|rule| rule.renames_database(&table.database)),
            false => self.0.of(table),
        }?;
        let NewName { database, table: name } = &rule.value;
        let new = TableName::new(database.as_ref().unwrap_or(&table.database), name.as_ref().unwrap_or(&table.table));
        let is_shared = self.0.all().iter().any(|other| other.may_give_to_another(&new, table));
        Some((new, is_shared))
    }

    /// Refuses a rule that gives one of `tables` the name which another keeps, since their keys would be the same.
    pub fn check<'a>(&self, tables: impl Iterator<Item = &'a TableName>) -> Result<(), RuleError> {
        let mut taken = HashMap::new();
        for table in tables {
            let (name, false) = self.of(table).unwrap_or_else(|| (table.clone(), false)) else { continue };
            if let Some(other) = taken.insert(name, table)
                && let Some(rule) = self.0.of(table).or(self.0.of(other))
            {
                let [one, other] = [other, table].map(ToString::to_string);
                return Err(rule.error(format!(
                    "{one:?} and {other:?} would have one name. To merge them as shards, give each a rule"
                )));
            }
        }
        Ok(())
    }

    /// The same for `table` alone, among the tables that are `followed`.
    pub fn check_table(&self, table: &TableName, followed: impl Fn(&TableName) -> bool) -> Result<(), RuleError> {
        let name = self.of(table).map_or_else(|| table.clone(), |(name, _)| name);
        let renamed = self.0.all().iter().filter_map(|rule| rule.only_source_of(&name));
        let mut others = renamed.chain([name.clone()]).filter(|other| other != table && followed(other));
        others.try_for_each(|other| self.check([table, &other].into_iter()))
    }

    /// The rules that match none of `tables`.
    pub fn idle(&self, tables: &[&TableName]) -> Vec<&str> {
        let idle = self.0.all().iter().filter(|rule| !tables.iter().any(|table| rule.tables.matches(table)));
        idle.map(|rule| rule.written.as_str()).collect()
    }
}

impl Rule<NewName> {
    fn renames_database(&self, database: &str) -> bool {
        let is_for_all = matches!(self.tables.table, NamePattern::Any) && self.value.table.is_none();
        is_for_all && self.tables.database.matches(database)
    }

    /// The table to which it may give the name `new`, if that can be only one.
    fn only_source_of(&self, new: &TableName) -> Option<TableName> {
        let source = |from: &NamePattern, to: &Option<String>, new: &str| match to {
            Some(to) => from.name().filter(|_| to == new).map(str::to_owned),
            None => Some(new.to_owned()),
        };
        let database = source(&self.tables.database, &self.value.database, &new.database)?;
        Some(TableName::new(database, source(&self.tables.table, &self.value.table, &new.table)?))
    }

    /// Whether it could give the name `new` to a table other than `table`.
    fn may_give_to_another(&self, new: &TableName, table: &TableName) -> bool {
        // `None` if no name leads to `new`, and else whether one other than `own` does.
        let has_other = |from: &NamePattern, to: &Option<String>, new: &str, own: &str| match to {
            Some(to) => (to == new).then(|| from.name() != Some(own)),
            None => from.matches(new).then_some(new != own),
        };
        let database = has_other(&self.tables.database, &self.value.database, &new.database, &table.database);
        let name = has_other(&self.tables.table, &self.value.table, &new.table, &table.table);
        database.zip(name).is_some_and(|(database, name)| database || name)
    }
}
