//! Row counts by table and type, for a bounded number of tables.

use std::collections::BTreeMap;

use super::{RowKind, TableRows};

/// Later tables share the label with empty names, which no table can have.
const MAX_TABLES: usize = 500;

/// The name under which a table's rows are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TableLabel(usize);

#[derive(Debug, Default)]
pub(super) struct Tables {
    labels: BTreeMap<(String, String), TableLabel>,
    /// The counts of rows, by label and then by [`RowKind`].
    rows: Vec<[u64; RowKind::NAMES.len()]>,
}

impl Tables {
    pub(super) fn label(&mut self, database: &str, table: &str) -> TableLabel {
        let mut name = (database.to_owned(), table.to_owned());
        if self.labels.len() >= MAX_TABLES && !self.labels.contains_key(&name) {
            name = Default::default();
        }
        *self.labels.entry(name).or_insert_with(|| {
            self.rows.push(Default::default());
            TableLabel(self.rows.len() - 1)
        })
    }

    pub(super) fn add(&mut self, table: TableLabel, kind: RowKind, rows: u64) {
        if let Some(counts) = self.rows.get_mut(table.0) {
            counts[kind as usize] += rows;
        }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = TableRows> {
        self.labels.iter().map(|(name, label)| {
            let (database, table) = name.clone();
            TableRows { database, table, rows: self.rows[label.0] }
        })
    }

    /// Database, table, type and count. Zeros are among them, so that a rate shows a table's first delete too. Only
    /// the type of a bootstrap is left out until it is used, as for most tables it never is.
    pub(super) fn counts(&self) -> impl Iterator<Item = (&str, &str, &'static str, u64)> {
        self.labels.iter().flat_map(|((database, table), label)| {
            let by_kind = RowKind::NAMES.into_iter().zip(self.rows[label.0]);
            let used = by_kind.filter(|(kind, rows)| *rows > 0 || *kind != RowKind::NAMES[RowKind::Bootstrap as usize]);
            used.map(|(kind, rows)| (database.as_str(), table.as_str(), kind, rows))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_beyond_the_bound_share_one_label() {
        let mut tables = Tables::default();
        for number in (0..MAX_TABLES + 100).chain([7]) {
            let label = tables.label("shop", &number.to_string());
            tables.add(label, RowKind::Update, 1);
        }
        assert_eq!(tables.counts().count(), 3 * (MAX_TABLES + 1));
        assert!(tables.counts().any(|count| count == ("", "", "update", 100)));
        assert!(tables.counts().any(|count| count == ("shop", "7", "update", 2)));
    }
}
