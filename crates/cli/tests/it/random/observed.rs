//! What `information_schema` says, read and compared without rowtide's capture or its parser of types.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Result, ensure};
use rowtide_charset::Charset;
use rowtide_mysql::{Row, quote_text};
use rowtide_schema::{Column, DataType, Table, TableKind, TableName};
use rowtide_testkit::Server;

const OTHERS: [&str; 6] = ["mysql", "sys", "information_schema", "performance_schema", "probe", "maxwell"];

#[derive(Default)]
pub(super) struct Observed {
    /// Each with its character set.
    pub(super) databases: BTreeMap<String, String>,
    /// With views and sequences.
    pub(super) tables: BTreeMap<TableName, ObservedTable>,
}

#[derive(Default, PartialEq)]
pub(super) struct ObservedTable {
    table_type: String,
    charset: String,
    pub(super) columns: Vec<ObservedColumn>,
    pub(super) keys: BTreeSet<String>,
    pub(super) foreign_keys: BTreeSet<String>,
    primary_key: BTreeMap<u32, String>,
    /// The rows that tell of its details, so that a change of any of those shows.
    details: BTreeSet<Vec<String>>,
}

#[derive(PartialEq)]
pub(super) struct ObservedColumn {
    position: u32,
    pub(super) name: String,
    /// `DATA_TYPE`.
    pub(super) family: String,
    pub(super) is_generated: bool,
    column_type: String,
    charset: String,
}

impl Observed {
    pub(super) fn read(server: &Server) -> Self {
        let schemata = server.sql("SELECT SCHEMA_NAME, DEFAULT_CHARACTER_SET_NAME FROM information_schema.SCHEMATA");
        let mut databases: BTreeMap<_, _> = schemata.iter().map(|row| (text(row, 0), text(row, 1))).collect();
        databases.retain(|name, _| !OTHERS.contains(&name.as_str()));
        let list = databases.keys().fold("''".to_owned(), |list, name| format!("{list}, {}", quote_text(name)));
        let view = |view: &str, fields: &str| {
            let rows = server.sql(format!(
                "SELECT TABLE_SCHEMA, TABLE_NAME, {fields} FROM information_schema.{view} WHERE TABLE_SCHEMA IN ({list})"
            ));
            rows.into_iter().map(|row| (TableName::new(text(&row, 0), text(&row, 1)), row))
        };

        let mut tables = BTreeMap::<_, ObservedTable>::new();
        for (name, row) in view("TABLES", "TABLE_TYPE, TABLE_COLLATION") {
            let table = tables.entry(name).or_default();
            table.table_type = text(&row, 2);
            table.charset = text(&row, 3).split('_').take(1).collect();
        }
        let fields = "ORDINAL_POSITION, COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, GENERATION_EXPRESSION, \
                      COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT, EXTRA";
        for (table, row) in view("COLUMNS", fields) {
            let [name, family, column_type, charset, formula] = [3, 4, 5, 6, 7].map(|index| text(&row, index));
            let (position, is_generated) = (row.parse(2).unwrap(), !formula.is_empty());
            let ObservedTable { columns, details, .. } = tables.entry(table).or_default();
            details.insert(texts(&row, 7..12));
            columns.push(ObservedColumn { position, name, family, is_generated, column_type, charset });
            columns.sort_by_key(|column| column.position);
        }
        for (name, row) in view("STATISTICS", "INDEX_NAME, SEQ_IN_INDEX, COLUMN_NAME") {
            let table = tables.entry(name).or_default();
            table.keys.insert(text(&row, 2));
            if text(&row, 2) == "PRIMARY" {
                table.primary_key.insert(row.parse(3).unwrap(), text(&row, 4));
            }
        }
        let fields =
            "CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME";
        for (name, row) in view("KEY_COLUMN_USAGE", fields) {
            let Some(table) = tables.get_mut(&name) else { continue };
            table.foreign_keys.extend(row.bytes(5).map(|_| text(&row, 2)));
            table.details.insert(texts(&row, 2..7));
        }
        for (name, row) in view("PARTITIONS", "PARTITION_NAME, PARTITION_EXPRESSION, PARTITION_DESCRIPTION") {
            tables.entry(name).or_default().details.insert(texts(&row, 2..5));
        }
        Self { databases, tables }
    }
}

impl ObservedTable {
    pub(super) fn is_view(&self) -> bool {
        self.table_type == "VIEW"
    }

    pub(super) fn holds_rows(&self) -> bool {
        !self.is_view() && self.table_type != "SEQUENCE"
    }

    /// MySQL 5.7 stops describing a binary column at a character above U+FFFF in a label.
    pub(super) fn is_cut_off(&self) -> bool {
        let is_cut_off = |column: &ObservedColumn| column.charset == "binary" && !column.column_type.ends_with("')");
        self.columns.iter().filter(|column| matches!(&*column.family, "enum" | "set")).any(is_cut_off)
    }

    pub(super) fn check(&self, table: &Table) -> Result<()> {
        let (table_type, row_end) = match table.kind {
            TableKind::Base => ("BASE TABLE", None),
            TableKind::Sequence => ("SEQUENCE", None),
            TableKind::Versioned { row_end } => ("SYSTEM VERSIONED", row_end.map(|index| &*table.columns[index].name)),
        };
        ensure!(table_type == self.table_type, "it is a {}", self.table_type);
        ensure!(!self.holds_rows() || is_called(table.charset, &self.charset), "its charset is {}", self.charset);
        let names: Vec<_> = self.columns.iter().map(|column| &*column.name).collect();
        ensure!(table.columns.iter().map(|column| &*column.name).eq(names.clone()), "its columns are {names:?}");
        for (observed, column) in self.columns.iter().zip(&table.columns) {
            let ObservedColumn { name, column_type, charset, .. } = observed;
            ensure!(observed.is(column), "{name:?} is {column_type:?} {charset}, not {column:?}");
        }
        // Keys may keep the case in which a column was once spelt.
        let mut key: Vec<_> = self.primary_key.values().map(|name| name.to_lowercase()).collect();
        if key.len() > 1 {
            key.pop_if(|last| row_end.is_some_and(|name| name.to_lowercase() == *last));
        }
        let ours = table.primary_key.iter().map(|&index| table.columns[index].name.to_lowercase());
        ensure!(ours.eq(key.clone()), "its key is {key:?}");
        Ok(())
    }
}

impl ObservedColumn {
    fn is(&self, column: &Column) -> bool {
        let data_type = match column.data_type {
            DataType::JsonText { size, charset } => &DataType::Text { size, charset },
            ref other => other,
        };
        let arguments = self.column_type.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
        let arguments = arguments.map_or("0", |(inside, _)| inside);
        let details_agree = match data_type {
            DataType::Int { unsigned, .. } => *unsigned == self.column_type.contains("unsigned"),
            DataType::Time { fraction } | DataType::DateTime { fraction } | DataType::Timestamp { fraction } => {
                arguments.parse() == Ok(*fraction)
            }
            DataType::Char { .. } | DataType::VarChar { .. } => arguments.parse().ok() == column.length,
            DataType::Enum { labels, .. } | DataType::Set { labels, .. } => are_shown_as(labels, arguments),
            _ => true,
        };
        let charset = if self.charset.is_empty() { "binary" } else { &self.charset };
        details_agree
            && data_type.name() == self.family.replace("geomcoll", "geometrycoll")
            && data_type.charset().is_none_or(|ours| is_called(ours, charset))
    }
}

/// The servers show a character above U+FFFF as question marks, so those are left out here and judged with the rows.
fn are_shown_as(labels: &[String], shown: &str) -> bool {
    let escapes = [("\\", "\\\\"), ("'", "''"), ("\0", "\\0"), ("\n", "\\n"), ("\r", "\\r")];
    let quote = |label: &String| format!("'{}'", escapes.iter().fold(label.clone(), |text, (a, b)| text.replace(a, b)));
    let plain = |text: &str| text.replace(|c| c == '?' || c > '\u{ffff}', "");
    plain(&labels.iter().map(quote).collect::<Vec<_>>().join(",")) == plain(shown)
}

pub(super) fn is_called(charset: Charset, name: &str) -> bool {
    charset.name().trim_end_matches("mb3") == name.trim_end_matches("mb3")
}

fn texts(row: &Row, indexes: Range<usize>) -> Vec<String> {
    indexes.map(|index| text(row, index)).collect()
}

fn text(row: &Row, index: usize) -> String {
    String::from_utf8_lossy(row.bytes(index).unwrap_or_default()).into_owned()
}
