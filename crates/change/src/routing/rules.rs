//! A list of rules `DATABASE.TABLE=VALUE`, of which the last that matches a table counts.

use std::sync::Arc;

use rowtide_schema::TableName;

use crate::filter::{RuleReader, TablePattern};

/// A rule that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("has a rule that cannot be used (`{rule}`): {problem}")]
pub struct RuleError {
    rule: String,
    problem: String,
}

#[derive(Debug)]
pub(crate) struct Rule<T> {
    pub(crate) written: String,
    pub(crate) tables: TablePattern,
    pub(crate) value: T,
}

impl<T> Rule<T> {
    pub(crate) fn error(&self, problem: impl Into<String>) -> RuleError {
        RuleError { rule: self.written.clone(), problem: problem.into() }
    }
}

/// It is cheap to clone.
#[derive(Debug)]
pub(crate) struct Rules<T>(Arc<[Rule<T>]>);

impl<T> Rules<T> {
    /// `read_value` reads what follows each `=`.
    pub(crate) fn parse(
        text: &str,
        read_value: impl Fn(&mut RuleReader<'_>) -> Result<T, String>,
    ) -> Result<Self, RuleError> {
        let mut reader = RuleReader::new(text.trim());
        let mut rules = Vec::new();
        while !reader.rest.is_empty() {
            let start = reader.rest;
            let read = read_rule(&mut reader, &read_value);
            let unread = reader.rest.find(',').map_or("", |comma| &reader.rest[comma..]);
            let written = start[..start.len() - unread.len()].trim().to_owned();
            match read {
                Ok((tables, value)) => rules.push(Rule { written, tables, value }),
                Err(problem) => return Err(RuleError { rule: written, problem }),
            }
            reader.eat(',');
        }
        Ok(Self(rules.into()))
    }

    pub(crate) fn all(&self) -> &[Rule<T>] {
        &self.0
    }

    pub(crate) fn of(&self, name: &TableName) -> Option<&Rule<T>> {
        self.0.iter().rfind(|rule| rule.tables.matches(name))
    }
}

fn read_rule<T>(
    reader: &mut RuleReader<'_>,
    read_value: impl Fn(&mut RuleReader<'_>) -> Result<T, String>,
) -> Result<(TablePattern, T), String> {
    let tables = reader.table()?;
    if !reader.eat('=') {
        return Err("expected `=` behind DATABASE.TABLE".to_owned());
    }
    let value = read_value(reader)?;
    if !matches!(reader.rest.trim_start().chars().next(), None | Some(',')) {
        return Err("expected a comma before the next rule".to_owned());
    }
    Ok((tables, value))
}

impl<T> Clone for Rules<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Default for Rules<T> {
    fn default() -> Self {
        Self(Arc::new([]))
    }
}

impl<T> PartialEq for Rules<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(|rule| &rule.written).eq(other.0.iter().map(|rule| &rule.written))
    }
}

impl<T> Eq for Rules<T> {}
