//! Rules whose patterns match `database.table.column` as one name, as Debezium's do. They follow former names like the others.

use std::iter;
use std::sync::Arc;

use rowtide_schema::{Catalog, Column, TableName};

use super::{ColumnRules, NamedTable};
use crate::{ColumnRule, Mask, NameList, SaltedHash};

/// What becomes of the columns that a list names.
#[derive(Debug, Clone)]
pub enum ListEffect {
    /// They are left out.
    Drop,
    /// All others, of any table, are left out.
    DropOthers,
    /// This text takes their place.
    Text(Arc<str>),
    /// Those that hold text are cut to so many characters.
    Truncate(usize),
    /// They are hashed, and cut to their declared length.
    Hash(SaltedHash),
}

#[derive(Debug, Clone)]
pub(super) struct Listed {
    /// The option that it comes from.
    option: String,
    columns: NameList,
    effect: ListEffect,
}

impl ColumnRules {
    /// Adds the rule of `option` for the `columns` that it lists.
    pub fn listing(mut self, option: &str, columns: NameList, effect: ListEffect) -> Self {
        if !columns.is_empty() {
            Arc::make_mut(&mut self.lists).push(Listed { option: option.to_owned(), columns, effect });
        }
        self
    }

    /// Names each pattern of a list that matches no column of `catalog`.
    pub(super) fn idle_patterns(&self, catalog: &Catalog) -> Vec<String> {
        let mut idle =
            Vec::from_iter(self.lists.iter().flat_map(|list| iter::repeat(list).zip(list.columns.patterns())));
        for table in catalog.tables() {
            if idle.is_empty() {
                break;
            }
            let named = NamedTable::new(self, table, catalog);
            for name in table.columns.iter().flat_map(|column| named.whole_names(column)) {
                idle.retain(|(_, pattern)| !pattern.matches(&name, true));
            }
        }
        idle.iter()
            .map(|(list, pattern)| format!("{}: {pattern:?} matches no column; check its spelling", list.option))
            .collect()
    }
}

impl NamedTable<'_> {
    /// `rule`, or a stricter one if a list asks for that.
    pub(super) fn with_lists(&self, column: &Column, mut rule: ColumnRule) -> ColumnRule {
        let names = if self.lists.is_empty() { Vec::new() } else { self.whole_names(column) };
        for Listed { columns, effect, .. } in self.lists {
            let is_listed = |in_doubt| names.iter().any(|name| columns.matches(name, in_doubt));
            let own = match effect {
                ListEffect::DropOthers if is_listed(false) => continue,
                ListEffect::DropOthers => ColumnRule::Drop,
                _ if !is_listed(true) => continue,
                ListEffect::Drop => ColumnRule::Drop,
                ListEffect::Text(text) => ColumnRule::Mask(Mask::Text(Arc::clone(text))),
                ListEffect::Truncate(_) if !column.holds_text() => continue,
                ListEffect::Truncate(length) => ColumnRule::Mask(Mask::First(*length)),
                ListEffect::Hash(hash) => ColumnRule::Mask(Mask::Salted(hash.cut_to(column.length))),
            };
            rule = Self::joined(&rule, &own);
        }
        rule
    }

    /// Each name that `column` has had, behind each that its table has had or is a working copy of.
    fn whole_names(&self, column: &Column) -> Vec<String> {
        let own = iter::once(&self.table.name).chain(self.lineage.iter().flat_map(|lineage| lineage.ancestors()));
        let tables: Vec<TableName> =
            own.flat_map(|name| iter::once(name.clone()).chain(name.shadow_origins())).collect();
        let behind_each = |column| tables.iter().map(move |it| format!("{}.{}.{column}", it.database, it.table));
        self.names_of(&column.name).flat_map(behind_each).collect()
    }
}
