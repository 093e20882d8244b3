//! By which columns a table's messages are keyed.

use std::str::FromStr;

use rowtide_schema::Table;

use super::rules::{RuleError, Rules};
use crate::filter::{NamePattern, RuleReader};

/// The rules `DATABASE.TABLE=COLUMN[+COLUMN]...`.
#[derive(Debug, Clone, Default)]
pub struct KeyColumns(pub(super) Rules<Vec<String>>);

impl FromStr for KeyColumns {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let read = |reader: &mut RuleReader<'_>| {
            let mut columns = Vec::new();
            loop {
                let NamePattern::Name(name) = reader.pattern()? else {
                    return Err("a key's columns are names with `+` between them, not patterns".to_owned());
                };
                columns.push(name);
                if !reader.eat('+') {
                    return Ok(columns);
                }
            }
        };
        Rules::parse(text, read).map(Self)
    }
}

impl KeyColumns {
    /// The columns that a rule chooses for `table`, or the name of one that it lacks.
    pub(super) fn of(&self, table: &Table) -> Option<Result<Vec<usize>, &str>> {
        let names = &self.0.of(&table.name)?.value;
        Some(names.iter().map(|name| table.column_index(name).ok_or(name.as_str())).collect())
    }

    /// Refuses a rule that names a column which its table lacks, or spells out a table that is not among `tables`.
    pub fn check(&self, tables: &[&Table]) -> Result<(), RuleError> {
        for rule in self.0.all().iter().filter(|rule| rule.tables.is_plain()) {
            if !tables.iter().any(|table| rule.tables.matches(&table.name)) {
                return Err(rule.error(
                    "no such table is followed. Check its spelling and letter case, or write a /regex/ for a table \
                     that is yet to be created",
                ));
            }
        }
        for table in tables {
            if let (Some(rule), Some(Err(name))) = (self.0.of(&table.name), self.of(table)) {
                return Err(rule.error(format!("{:?} has no column {name:?}", table.name.to_string())));
            }
        }
        Ok(())
    }
}

/// The narrowest unique key without NULLs. The choice does not depend on the order in which the keys were declared,
/// which a capture does not keep.
pub(super) fn unique_key(table: &Table) -> Option<&[usize]> {
    table.candidate_keys().into_iter().min_by_key(|columns| (columns.len(), *columns))
}
