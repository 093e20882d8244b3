//! One table, put together from rows that come in any order.

use std::collections::BTreeMap;
use std::sync::Arc;

use rowtide_charset::{Charset, Collation};
use rowtide_schema::{
    Column, ForeignKey, PartitionMethod, Partitioning, ReferentialAction, Table, TableKind, TableName, UniqueKey,
};

use super::text_collation;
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
    pub(super) is_prefix: bool,
}

/// One column of a foreign key.
pub(super) struct ForeignKeyPart {
    pub(super) key: Box<str>,
    pub(super) position: u32,
    pub(super) column: Box<str>,
    pub(super) parent: TableName,
    pub(super) parent_column: Box<str>,
}

pub(super) struct PartitionRow {
    pub(super) name: String,
    pub(super) values: String,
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
    collation: Option<Collation>,
    pub(super) ignores_foreign_keys: bool,
    pub(super) foreign_key_parts: Vec<ForeignKeyPart>,
    /// Each foreign key's name, with what it does on delete and on update.
    pub(super) actions: Vec<(String, ReferentialAction, ReferentialAction)>,
    pub(super) is_partitioned: bool,
    /// The method and the expression, for RANGE and LIST.
    pub(super) partition_key: Option<(PartitionMethod, String)>,
    /// By their positions.
    pub(super) partitions: BTreeMap<u32, PartitionRow>,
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
            collation: text_collation(collation),
            ignores_foreign_keys: false,
            foreign_key_parts: Vec::new(),
            actions: Vec::new(),
            is_partitioned: false,
            partition_key: None,
            partitions: BTreeMap::new(),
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
        // All tables are held at once, so the spare room of a list that doubles would be a third of the memory.
        if self.columns.len() == self.columns.capacity() {
            self.columns.reserve_exact(self.columns.len() / 8 + 2);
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
        let partitions = self.partitions.values().map(|row| (&*row.name, &*row.values));
        let partitioning = self.partition_key.map(|(method, key)| Partitioning::described(method, &key, partitions));
        let mut table = Table {
            kind: self.kind,
            collation: self.collation,
            ignores_foreign_keys: self.ignores_foreign_keys,
            partitioning: partitioning.map(Arc::new),
            is_detailed: true,
            ..Table::new(name, charset, columns, Vec::new())
        };

        self.key_parts.sort_by(|left, right| (&left.key, left.position).cmp(&(&right.key, right.position)));
        for parts in self.key_parts.chunk_by(|left, right| left.key == right.key) {
            let columns = key_columns(&table, parts)?;
            match parts.first() {
                Some(part) if &*part.key != "PRIMARY" => {
                    table.unique_keys.push(UniqueKey {
                        name: Some(part.key.clone()),
                        columns,
                        using_hash: part.is_hashed,
                        is_certain: true,
                        is_partial: parts.iter().any(|part| part.is_prefix || part.column.is_none()),
                        named_after: None,
                    });
                }
                _ => table.primary_key = columns,
            }
        }

        self.foreign_key_parts.sort_by(|left, right| (&left.key, left.position).cmp(&(&right.key, right.position)));
        for parts in self.foreign_key_parts.chunk_by(|left, right| left.key == right.key) {
            match foreign_key(&table, parts, &self.actions) {
                Some(key) => table.foreign_keys.push(key),
                None => table.is_detailed = false,
            }
        }
        Ok(table)
    }
}

/// `None` if the table has been altered between the queries.
fn foreign_key(
    table: &Table,
    parts: &[ForeignKeyPart],
    actions: &[(String, ReferentialAction, ReferentialAction)],
) -> Option<ForeignKey> {
    let first = parts.first()?;
    let &(_, on_delete, on_update) = actions.iter().find(|(name, ..)| **name == *first.key)?;
    Some(ForeignKey {
        name: first.key.clone(),
        columns: parts.iter().map(|part| table.column_index(&part.column)).collect::<Option<_>>()?,
        parent: first.parent.clone(),
        parent_columns: parts.iter().map(|part| part.parent_column.clone()).collect(),
        on_delete,
        on_update,
    })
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
                is_prefix: false,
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
