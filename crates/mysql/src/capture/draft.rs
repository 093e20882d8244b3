//! One table, put together from rows that come in any order.

use rowtide_charset::Charset;
use rowtide_schema::{Column, Table, TableKind, TableName, UniqueKey};

use crate::quote::quote_name;

/// Why a table's definition is not known.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Flaw {
    #[error("it is a view")]
    View,
    #[error("the server could not open it, or it was dropped meanwhile")]
    Unopened,
    #[error("the server describes it in a way that cannot be read")]
    Unreadable,
    #[error("the character set or collation {0:?} is not known")]
    Charset(String),
    #[error("column {column:?}: {why}")]
    Type { column: String, why: String },
    #[error("some columns are missing: it was altered meanwhile, or the account lacks SELECT on all of it")]
    MissingColumns,
}

/// One column of a primary or unique key.
pub(super) struct KeyPart {
    pub(super) key: Box<str>,
    pub(super) position: u32,
    /// `None` for an expression.
    pub(super) column: Option<Box<str>>,
    pub(super) is_hashed: bool,
}

pub(super) struct Draft {
    kind: TableKind,
    /// The table's character set, until the first flaw takes its place.
    charset: Result<Charset, Flaw>,
    /// Each with its position, counted from 1.
    columns: Vec<(usize, Column)>,
    key_parts: Vec<KeyPart>,
    /// MySQL keeps each in a hidden column, which has a position but is not in the binlog.
    key_expressions: usize,
}

impl Draft {
    pub(super) fn new(kind: TableKind, collation: Option<&str>) -> Self {
        let charset = |name| Charset::from_collation_name(name).ok_or_else(|| Flaw::Charset(name.to_owned()));
        Self {
            kind,
            charset: collation.map_or(Err(Flaw::Unopened), charset),
            columns: Vec::new(),
            key_parts: Vec::new(),
            key_expressions: 0,
        }
    }

    pub(super) fn view() -> Self {
        Self { charset: Err(Flaw::View), ..Self::new(TableKind::Base, None) }
    }

    pub(super) fn spoil(&mut self, flaw: Flaw) {
        if self.charset.is_ok() {
            self.charset = Err(flaw);
        }
    }

    pub(super) fn add_column(&mut self, position: usize, column: Column, is_row_end: bool) {
        if let (TableKind::Versioned { row_end }, true) = (&mut self.kind, is_row_end) {
            *row_end = position.checked_sub(1);
        }
        self.columns.push((position, column));
    }

    pub(super) fn add_key_part(&mut self, part: KeyPart) {
        self.key_parts.push(part);
    }

    pub(super) fn add_key_expression(&mut self) {
        self.key_expressions += 1;
    }

    /// Goes by the clause alone: a check keeps its name when its column is renamed.
    pub(super) fn add_column_check(&mut self, clause: &str) {
        let Some(argument) = clause.strip_prefix("json_valid(").and_then(|rest| rest.strip_suffix(')')) else { return };
        for (_, column) in &mut self.columns {
            if quote_name(&column.name) == argument {
                column.data_type = column.data_type.clone().with_json_check();
            }
        }
    }

    pub(super) fn finish(mut self, name: TableName) -> Result<Table, Flaw> {
        let charset = self.charset?;
        self.columns.sort_by_key(|(position, _)| *position);
        if self.columns.is_empty() {
            return Err(Flaw::Unopened);
        }
        let possible = 1..=self.columns.len() + self.key_expressions;
        let positions = self.columns.iter().map(|(position, _)| position);
        if !positions.clone().is_sorted_by(|a, b| a < b)
            || !positions.clone().all(|position| possible.contains(position))
        {
            return Err(Flaw::MissingColumns);
        }
        let mut columns: Vec<_> = self.columns.into_iter().map(|(_, column)| column).collect();
        columns.shrink_to_fit();
        let mut table = Table { kind: self.kind, ..Table::new(name, charset, columns, Vec::new()) };

        self.key_parts.sort_by(|left, right| (&left.key, left.position).cmp(&(&right.key, right.position)));
        for parts in self.key_parts.chunk_by(|left, right| left.key == right.key) {
            let columns = key_columns(&table, parts)?;
            match parts.first() {
                Some(part) if &*part.key != "PRIMARY" => {
                    let name = Some(part.key.clone());
                    table.unique_keys.push(UniqueKey { name, columns, using_hash: part.is_hashed });
                }
                _ => table.primary_key = columns,
            }
        }
        Ok(table)
    }
}

fn key_columns(table: &Table, parts: &[KeyPart]) -> Result<Vec<usize>, Flaw> {
    let names = parts.iter().filter_map(|part| part.column.as_deref());
    let mut columns: Vec<_> =
        names.map(|name| table.column_index(name).ok_or(Flaw::MissingColumns)).collect::<Result<_, _>>()?;
    table.kind.trim_key(&mut columns);
    Ok(columns)
}

#[cfg(test)]
mod tests {
    use rowtide_schema::DataType;

    use super::*;

    fn draft(columns: &[(usize, &str)], key: &[(u32, &str)]) -> Result<Table, Flaw> {
        let mut draft = Draft::new(TableKind::Base, Some("latin1_bin"));
        for &(position, name) in columns {
            draft.add_column(position, Column::new(name, DataType::Date), false);
        }
        for &(position, name) in key {
            draft.add_key_part(KeyPart {
                key: "PRIMARY".into(),
                position,
                column: Some(name.into()),
                is_hashed: false,
            });
        }
        draft.finish(TableName::new("d", "t"))
    }

    #[test]
    fn rows_may_come_in_any_order() {
        let table = draft(&[(2, "b"), (1, "a")], &[(2, "a"), (1, "b")]).unwrap();
        assert_eq!((&*table.columns[0].name, table.primary_key), ("a", vec![1, 0]));
    }

    #[test]
    fn a_table_that_changed_between_the_queries_is_unknown() {
        assert_eq!(draft(&[], &[]), Err(Flaw::Unopened));
        assert_eq!(draft(&[(1, "a"), (3, "c")], &[]), Err(Flaw::MissingColumns));
        assert_eq!(draft(&[(1, "a")], &[(1, "renamed")]), Err(Flaw::MissingColumns));
    }
}
