//! Keys that are chosen by patterns for whole names, as Debezium's are.

use rowtide_schema::Table;

use crate::NameList;

/// Patterns for `database.table`, each with those for the columns of such tables' keys.
#[derive(Debug, Clone, Default)]
pub struct ListedKeys(pub Vec<(NameList, NameList)>);

impl ListedKeys {
    /// The columns of `table` that match, in the order of their patterns, if any does.
    pub(super) fn of(&self, table: &Table) -> Option<Vec<usize>> {
        let name = table.name.to_string();
        let mut key = Vec::new();
        let lists = self.0.iter().filter(|(tables, _)| tables.matches(&name, false));
        for pattern in lists.flat_map(|(_, columns)| columns.patterns()) {
            for (index, column) in table.columns.iter().enumerate() {
                if !key.contains(&index) && pattern.matches(&column.name, false) {
                    key.push(index);
                }
            }
        }
        Some(key).filter(|key| !key.is_empty())
    }
}
