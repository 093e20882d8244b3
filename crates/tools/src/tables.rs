//! The tables that `--database` and `--table` choose, for `bootstrap` and `verify`.

use rowtide_change::Filter;
use rowtide_engine::Config;
use rowtide_engine::error::{Error, ErrorKind, Result};
use rowtide_mysql::{Connection, quote_name};
use rowtide_schema::{NameCase, TableName};

/// The values of `--database` and `--table`.
#[derive(Debug, Clone)]
pub(crate) struct TableChoice {
    /// Names and patterns, with commas between them.
    pub(crate) databases: String,
    /// Without one, all that are wanted.
    pub(crate) table: Option<String>,
}

impl TableChoice {
    /// The tables, each once. Every name and pattern must give at least one.
    ///
    /// A table that is named in full is taken unseen. Of any other, `is_wanted` decides.
    pub(crate) fn resolve(
        &self,
        config: &Config,
        is_wanted: impl Fn(&TableName, NameCase) -> bool,
    ) -> Result<Vec<TableName>> {
        if let Some(table) = self.table.as_ref().filter(|_| !self.databases.contains([',', '*'])) {
            return Ok(vec![TableName::new(&self.databases, table)]);
        }
        let mut connection = Connection::open(&config.schema)?;
        let case = connection.server_info()?.name_case;
        let existing: Vec<String> = connection.query("SHOW DATABASES")?.iter().filter_map(|it| it.parse(0)).collect();
        let is_named = |name: &str| existing.iter().any(|database| case.same(database, name));
        // A database's own name may have a comma or a star.
        let entries = if is_named(&self.databases) { vec![&*self.databases] } else { split(&self.databases) };
        let mut tables = Vec::new();
        for entry in entries {
            let before = tables.len();
            if entry.contains('*') && !is_named(entry) {
                let is_ordinary =
                    |name: &str| !Filter::is_system_database(name) && !case.same(name, &config.schema_database);
                for database in existing.iter().filter(|name| is_ordinary(name) && matches(entry, name, case)) {
                    let is_chosen = |name: &TableName| self.table.as_ref().is_none_or(|it| case.same(it, &name.table));
                    let listed = list(&mut connection, database)?;
                    tables.extend(listed.into_iter().filter(|name| is_chosen(name) && is_wanted(name, case)));
                }
            } else if let Some(table) = &self.table {
                tables.push(TableName::new(entry, table));
            } else {
                tables.extend(list(&mut connection, entry)?.into_iter().filter(|name| is_wanted(name, case)));
            }
            if tables.len() == before {
                return Err(self.no_tables(entry));
            }
        }
        let mut seen = std::collections::HashSet::new();
        tables.retain(|name| seen.insert(case.table_key(name)));
        if tables.is_empty() { Err(self.no_tables(&self.databases)) } else { Ok(tables) }
    }

    fn no_tables(&self, entry: &str) -> Error {
        let table = self.table.as_ref().map_or_else(String::new, |table| format!(" {table:?}"));
        let why = format!("--database {entry:?} has no table{table} that the filter includes and the account may read");
        Error::new(ErrorKind::Invalid, why)
    }
}

fn split(list: &str) -> Vec<&str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).collect()
}

/// The tables of `database` that have rows of their own.
fn list(connection: &mut Connection, database: &str) -> Result<Vec<TableName>> {
    let rows = connection.query(&format!("SHOW FULL TABLES FROM {}", quote_name(database)))?;
    let tables = rows.iter().filter(|row| matches!(row.text(1), Some("BASE TABLE" | "SYSTEM VERSIONED")));
    Ok(tables.filter_map(|row| Some(TableName::new(database, row.text(0)?))).collect())
}

/// Whether `name` is `pattern`, in which each `*` stands for any text.
fn matches(pattern: &str, name: &str, case: NameCase) -> bool {
    let fold = |text: &str| case.table_key(&TableName::new(text, "")).database;
    let pattern = fold(pattern);
    let name = fold(name);
    let mut pieces = pattern.split('*');
    let first = pieces.next().unwrap_or_default();
    let last = pieces.next_back().unwrap_or_default();
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        let names = ["shard_", "shard_12", "shardx1", "Shard_1", "a_shard_1", "aba", "abba"];
        for (pattern, expected) in
            [("shard_*", "shard_ shard_12"), ("*_1", "Shard_1 a_shard_1"), ("*a*_*2", "shard_12"), ("ab*ba", "abba")]
        {
            let found = Vec::from_iter(names.into_iter().filter(|name| matches(pattern, name, NameCase::Sensitive)));
            assert_eq!(found.join(" "), expected, "{pattern}");
        }
    }
}
