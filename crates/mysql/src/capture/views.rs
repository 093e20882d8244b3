//! The queries on `information_schema`.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rowtide_charset::Charset;
use rowtide_schema::{DataType, DescribedColumn, HIDDEN_ROW_ID, Table, TableKind, TableName};

use super::draft::{Draft, Flaw, KeyPart};
use super::text_collation;
use crate::connection::Connection;
use crate::error::{Error, Result, if_allowed};
use crate::quote::{quote_name, quote_text};
use crate::row::Row;

const VIRTUAL_DATABASES: &str = "('information_schema', 'performance_schema')";
/// The first MariaDB whose `CHECK_CONSTRAINTS` has the column `LEVEL`.
const FIRST_WITH_CHECK_LEVEL: u32 = 100_510;

/// A table, or why it is not known.
pub(super) type Definition = Result<Table, Flaw>;

#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    All,
    Database(&'a str),
    /// This table, and maybe others whose names differ in case or accents.
    Table(&'a TableName),
}

/// Each database's name, default character set and default collation.
pub(super) fn databases(connection: &mut Connection) -> Result<Vec<(String, String, String)>> {
    let rows = connection.query(&format!(
        "SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA \
         WHERE CAST(SCHEMA_NAME AS BINARY) NOT IN {VIRTUAL_DATABASES}"
    ))?;
    Ok(rows
        .iter()
        .filter_map(|row| Some((row.parse(0)?, row.parse(1).unwrap_or_default(), row.parse(2).unwrap_or_default())))
        .collect())
}

/// The tables in `scope`, ordered by name.
pub(super) fn tables<'a>(
    connection: &mut Connection,
    scope: Scope<'a>,
) -> Result<impl Iterator<Item = (TableName, Definition)> + use<'a>> {
    let mut reader = Reader { connection, scope, drafts: BTreeMap::new() };
    reader.read_tables()?;
    if !reader.drafts.is_empty() {
        reader.read_columns()?;
        reader.read_keys()?;
        reader.read_json_checks()?;
        reader.read_foreign_keys()?;
        reader.read_partitions()?;
    }
    Ok(reader.drafts.into_iter().map(|(name, draft)| (name.clone(), draft.finish(name))))
}

/// `None` if the table is gone, or closed to the account.
pub(super) fn show_create_table(connection: &mut Connection, database: &str, table: &str) -> Result<Option<String>> {
    let show = format!("SHOW CREATE TABLE {}.{}", quote_name(database), quote_name(table));
    let shown = if_allowed(connection.query_row(&show))?;
    Ok(shown.as_ref().and_then(|row| row.bytes(1)).map(|text| String::from_utf8_lossy(text).into_owned()))
}

pub(super) struct Reader<'a> {
    pub(super) connection: &'a mut Connection,
    scope: Scope<'a>,
    pub(super) drafts: BTreeMap<TableName, Draft>,
}

impl Reader<'_> {
    fn read_tables(&mut self) -> Result<()> {
        let query = self.select("TABLES", "TABLE_SCHEMA", "TABLE_TYPE, TABLE_COLLATION, ENGINE, CREATE_OPTIONS");
        self.connection.query_each(&query, |row| {
            let mut draft = match row.text(2) {
                Some("BASE TABLE") => Draft::new(TableKind::Base, row.text(3)),
                Some("SEQUENCE") => Draft::new(TableKind::Sequence, row.text(3)),
                Some("SYSTEM VERSIONED") => Draft::new(TableKind::Versioned { row_end: None }, row.text(3)),
                Some("VIEW") => Draft::view(),
                _ => return Ok(()),
            };
            draft.ignores_foreign_keys = row.text(4).is_some_and(Table::engine_ignores_foreign_keys);
            draft.is_partitioned = row.text(5).is_some_and(|options| options.contains("partitioned"));
            if let Some((database, table)) = row.text(0).zip(row.text(1)) {
                self.drafts.insert(TableName::new(database, table), draft);
            }
            Ok::<_, Error>(())
        })
    }

    fn read_columns(&mut self) -> Result<()> {
        let version = self.connection.version();
        let fields = "ORDINAL_POSITION, COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, IS_NULLABLE, \
                      COLUMN_DEFAULT, EXTRA, GENERATION_EXPRESSION";
        // Servers with a database for each customer repeat the same labels and defaults thousands of times.
        let mut known_labels = HashSet::new();
        let mut known_defaults = HashSet::new();
        self.for_each(&self.select("COLUMNS", "TABLE_SCHEMA", fields), |draft, row| {
            let (Some(position), Some(name), Some(column_type)) = (row.parse(2), row.text(3), row.text(4)) else {
                return draft.spoil(Flaw::Unreadable);
            };
            if name == HIDDEN_ROW_ID {
                return;
            }
            let charset = match row.text(5).map(|name| Charset::from_name(name).ok_or(name)).transpose() {
                Ok(charset) => charset,
                Err(charset) => return draft.spoil(Flaw::Charset(charset.to_owned())),
            };
            let [default, generation] = [8, 10].map(|index| row.bytes(index).map(String::from_utf8_lossy));
            let described = DescribedColumn {
                name,
                column_type,
                charset,
                collation: text_collation(row.text(6)),
                nullable: row.text(7) == Some("YES"),
                default: default.as_deref(),
                extra: row.text(9).unwrap_or_default(),
                generation: generation.as_deref().unwrap_or_default(),
            };
            let mut column = match described.resolve(version) {
                Ok(column) => column,
                Err(error) => return draft.spoil(Flaw::Type { column: name.to_owned(), why: error.to_string() }),
            };
            if let DataType::Enum { labels, .. } | DataType::Set { labels, .. } = &mut column.data_type {
                known_labels.insert(labels.clone());
                *labels = known_labels.get(labels).unwrap_or(labels).clone();
            }
            if let Some(default) = &mut column.default {
                known_defaults.insert(Arc::clone(default));
                *default = Arc::clone(known_defaults.get(default).unwrap_or(default));
            }
            draft.add_column(position, column, described.generation == "ROW END");
        })
    }

    fn read_keys(&mut self) -> Result<()> {
        // Only MariaDB hashes keys, and asking MySQL 5.7 makes it open each table in its engine.
        let is_hashed = if self.connection.version().is_mariadb() { "INDEX_TYPE = 'HASH'" } else { "FALSE" };
        let fields = format!("INDEX_NAME, SEQ_IN_INDEX, COLUMN_NAME, {is_hashed}, NON_UNIQUE, SUB_PART");
        let query = self.select("STATISTICS", "TABLE_SCHEMA", &fields) + " AND (NON_UNIQUE = 0 OR COLUMN_NAME IS NULL)";
        self.for_each(&query, |draft, row| {
            let (Some(key), Some(position)) = (row.text(2), row.parse(3)) else { return draft.spoil(Flaw::Unreadable) };
            let column = row.text(4).map(Into::into);
            let is_hashed = row.text(5) == Some("1");
            if row.bytes(4).is_none() {
                draft.add_key_expression();
            }
            if row.text(6) == Some("0") && row.text(4) != Some(HIDDEN_ROW_ID) {
                draft.add_key_part(KeyPart {
                    key: key.into(),
                    position,
                    column,
                    is_hashed,
                    is_prefix: row.bytes(7).is_some(),
                });
            }
        })
    }

    /// MariaDB's JSON is a text column with a check.
    fn read_json_checks(&mut self) -> Result<()> {
        if !self.connection.version().is_mariadb() {
            return Ok(());
        }
        let query = self.select("CHECK_CONSTRAINTS", "CONSTRAINT_SCHEMA", "CHECK_CLAUSE, CONSTRAINT_NAME");
        if self.connection.version().number < FIRST_WITH_CHECK_LEVEL {
            return self.read_json_checks_without_level(&query);
        }
        let query = query + " AND LEVEL = 'Column'";
        self.for_each(&query, |draft, row| draft.add_column_check(row.text(2).unwrap_or_default()))
    }

    /// Tells a column's checks from its table's by `SHOW CREATE TABLE`, which prints the names of the latter alone.
    fn read_json_checks_without_level(&mut self, query: &str) -> Result<()> {
        // Releases without the view have no such checks either.
        let rows = if_allowed(self.connection.query(&format!("{query} AND CHECK_CLAUSE LIKE 'json_valid(%'")))?;
        for row in rows.unwrap_or_default() {
            let [database, table, clause, check] = [0, 1, 2, 3].map(|index| row.text(index).unwrap_or_default());
            let Some(draft) = self.drafts.get_mut(&TableName::new(database, table)) else { continue };
            let Some(definition) = show_create_table(self.connection, database, table)? else {
                draft.spoil(Flaw::Unopened);
                continue;
            };
            if !definition.contains(&format!("\n  CONSTRAINT {} CHECK ({clause})", quote_name(check))) {
                draft.add_column_check(clause);
            }
        }
        Ok(())
    }

    /// A query whose rows are the database, the table and `fields`. It ends in a condition.
    pub(super) fn select(&self, view: &str, database: &str, fields: &str) -> String {
        let condition = match self.scope {
            Scope::All => format!("CAST({database} AS BINARY) NOT IN {VIRTUAL_DATABASES}"),
            // Only these plain forms keep the server from opening every table.
            Scope::Database(name) => format!("{database} = {}", quote_text(name)),
            Scope::Table(name) => {
                format!("{database} = {} AND TABLE_NAME = {}", quote_text(&name.database), quote_text(&name.table))
            }
        };
        format!("SELECT {database}, TABLE_NAME, {fields} FROM information_schema.{view} WHERE {condition}")
    }

    /// Shows `each` the rows of tables that are being captured. The others are of newer tables.
    pub(super) fn for_each(&mut self, query: &str, mut each: impl FnMut(&mut Draft, &Row)) -> Result<()> {
        let mut name = TableName::new("", "");
        self.connection.query_each(query, |row| {
            row.text(0).unwrap_or_default().clone_into(&mut name.database);
            row.text(1).unwrap_or_default().clone_into(&mut name.table);
            if let Some(draft) = self.drafts.get_mut(&name) {
                each(draft, row);
            }
            Ok(())
        })
    }
}
