//! Which rule each column has: `mask`, `include_columns` and `exclude_columns`.
//!
//! A column is known by all names that it and its table have had, which the catalog's lineage holds. For each pair of such
//! names the last mask that matches counts, as in the filter, and of all those the strictest. So no rename or copy can
//! uncover a value. Only a `keep` for the present names undoes what former ones bring.

mod coverage;
mod ddl;
mod entry;
mod listed;
mod parse;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use rowtide_schema::{Catalog, Lineage, NameCase, Table, TableName};

use super::java::Budget;
use crate::{ColumnRule, Mask, MaskKey};
pub use coverage::{Coverage, IdleRule};
pub(crate) use ddl::without_values;
use entry::{Effect, Entry, Part};
pub use listed::ListEffect;
use listed::Listed;
pub use parse::ColumnRulesError;

/// The rules for all columns. The default keeps each as it is. It is cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct ColumnRules {
    entries: Arc<Vec<Entry>>,
    lists: Arc<Vec<Listed>>,
    key: MaskKey,
    budget: Budget,
}

impl ColumnRules {
    /// Adds `exclude_columns`: a list of `[[DATABASE.]TABLE.]COLUMN`, each part of which is a name or a `/pattern/`.
    pub fn excluding(mut self, list: &str) -> Result<Self, ColumnRulesError> {
        Arc::make_mut(&mut self.entries).extend(parse::columns(list, &Effect::Exclude, &mut self.budget)?);
        Ok(self)
    }

    /// Adds `include_columns`: such a list of the only columns to deliver of the tables that it names.
    pub fn including(mut self, list: &str) -> Result<Self, ColumnRulesError> {
        Arc::make_mut(&mut self.entries).extend(parse::columns(list, &Effect::Include, &mut self.budget)?);
        Ok(self)
    }

    /// Adds `mask`: a list of `[[DATABASE.]TABLE.]COLUMN[->PATH]=ACTION`.
    pub fn masking(mut self, list: &str) -> Result<Self, ColumnRulesError> {
        Arc::make_mut(&mut self.entries).extend(parse::masks(list, &mut self.budget)?);
        Ok(self)
    }

    /// Has hashes made under `key`.
    pub fn with_key(self, key: MaskKey) -> Self {
        Self { key, ..self }
    }

    /// The key of its hashes.
    pub fn key(&self) -> &MaskKey {
        &self.key
    }

    /// The same rules on the server that `catalog` describes.
    ///
    /// Where that server tells tables apart by letter case, so does each entry that names one of them exactly.
    pub fn on_server(mut self, catalog: &Catalog) -> Self {
        if catalog.name_case() == NameCase::Sensitive {
            for entry in Arc::make_mut(&mut self.entries) {
                let is_plain = [&entry.database, &entry.table].iter().any(|part| matches!(part, Part::Name(_)));
                entry.minds_case = is_plain && catalog.tables().any(|table| entry.names_exactly(&table.name));
            }
        }
        self
    }

    /// Whether there is no rule.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.lists.is_empty()
    }

    /// Whether any rule keeps values from scripts too, as those of `exclude_columns` do not.
    pub fn has_masks(&self) -> bool {
        !self.lists.is_empty()
            || self
                .entries
                .iter()
                .any(|entry| !matches!(entry.effect, Effect::Exclude | Effect::Rule(ColumnRule::Keep)))
    }

    /// Whether any rule asks for a hash.
    pub fn has_hashes(&self) -> bool {
        self.entries.iter().any(|entry| match &entry.effect {
            Effect::Rule(rule) | Effect::Path(crate::PathRule { rule, .. }) => *rule == ColumnRule::Mask(Mask::Hash),
            Effect::Exclude | Effect::Include => false,
        })
    }

    /// The rule for each column of `table`, whose former names are in `catalog`.
    pub fn of_table(&self, table: &Table, catalog: &Catalog) -> Box<[ColumnRule]> {
        let named = NamedTable::new(self, table, catalog);
        let mut rules = named.rules();
        if named.may_copy_any_table() {
            self.add_possible_sources(&named, catalog, &mut rules);
        }
        rules
    }

    /// Whether any column of `table` has a rule that keeps its values back.
    pub fn affects(&self, table: &Table, catalog: &Catalog) -> bool {
        !self.is_empty() && self.of_table(table, catalog).iter().any(|rule| *rule != ColumnRule::Keep)
    }

    /// Whether `exclude_columns` covers `name`, which a script has given to an entry of a row of `table`.
    pub(crate) fn excludes_name(&self, table: &TableName, name: &str) -> bool {
        let mut excluding = self.entries.iter().filter(|entry| entry.effect == Effect::Exclude);
        excluding.any(|entry| entry.is_for_column(name) && entry.is_for_table(table) || entry.is_dotted_name(name))
    }

    /// Whether the statement `sql` may name a column that has a rule. Words in its strings and comments count too.
    ///
    /// `sql` is in lower case.
    pub fn is_mentioned_in(&self, sql: &str) -> bool {
        // The pattern of a list has no part that is the column's alone.
        !self.lists.is_empty() || self.entries.iter().any(|entry| entry.withholds() && entry.is_mentioned_in(sql))
    }

    /// A table that a query has filled may have got each column from any table that has or had one of that name.
    fn add_possible_sources(&self, copy: &NamedTable<'_>, catalog: &Catalog, rules: &mut [ColumnRule]) {
        let is_by_name = |entry: &&Entry| entry.withholds() && matches!(entry.column, Part::Name(_));
        let by_name = NamedTable {
            entries: self.entries.iter().filter(is_by_name).map(|it| vec![it]).collect(),
            lineage: copy.lineage.clone(),
            ..*copy
        };
        let mut add = |index: usize, rule: &ColumnRule| {
            if !copy.is_kept(&copy.table.columns[index].name) {
                rules[index] = NamedTable::joined(&rules[index], rule);
            }
        };
        by_name.rules().iter().enumerate().for_each(|(index, rule)| add(index, rule));
        if self.lists.is_empty() && self.entries.iter().all(|entry| is_by_name(&entry)) {
            return;
        }
        // The lineage remembers only so many, and so the present tables count too.
        for source in catalog.tables().map(|table| NamedTable::new(self, table, catalog)).filter(NamedTable::is_named) {
            let of_source = source.rules();
            for (index, column) in copy.table.columns.iter().enumerate() {
                let places = copy.names_of(&column.name).filter_map(|name| source.table.column_index(name));
                places.for_each(|place| add(index, &of_source[place]));
            }
        }
        for (name, columns) in copy.possible_sources() {
            let table = Table { name: name.clone(), ..copy.table.clone() };
            let entries = vec![self.entries.iter().filter(|entry| entry.is_for_table(name)).collect()];
            let of_source = NamedTable { table: &table, entries, lineage: copy.lineage.clone(), ..*copy }.rules();
            columns.into_iter().for_each(|index| add(index, &of_source[index]));
        }
    }
}

/// A table with the entries that are for it.
struct NamedTable<'a> {
    all: &'a [Entry],
    lists: &'a [Listed],
    table: &'a Table,
    lineage: Option<Cow<'a, Lineage>>,
    /// For each name of the table, its present one first.
    entries: Vec<Vec<&'a Entry>>,
}

impl<'a> NamedTable<'a> {
    fn new(rules: &'a ColumnRules, table: &'a Table, catalog: &'a Catalog) -> Self {
        let all = &rules.entries[..];
        let lineage = if rules.is_empty() { None } else { catalog.lineage_of(table) };
        let names = iter::once(&table.name).chain(lineage.iter().flat_map(|lineage| lineage.ancestors()));
        let entries = names.map(|name| all.iter().filter(|entry| entry.is_for_table(name)).collect()).collect();
        Self { all, lists: &rules.lists, table, lineage, entries }
    }

    fn may_copy_any_table(&self) -> bool {
        self.lineage.as_deref().is_some_and(Lineage::may_copy_any_table)
    }

    /// Each table from which a query may have filled this one, with the columns that may have come from there.
    fn possible_sources(&self) -> BTreeMap<&TableName, Vec<usize>> {
        let mut sources = BTreeMap::<_, Vec<_>>::new();
        let Some(lineage) = self.lineage.as_deref() else { return sources };
        for (index, column) in self.table.columns.iter().enumerate() {
            for source in self.names_of(&column.name).flat_map(|name| lineage.possible_sources(name)) {
                sources.entry(source).or_default().push(index);
            }
        }
        sources
    }

    fn is_named(&self) -> bool {
        !self.lists.is_empty() || self.entries.iter().any(|entries| !entries.is_empty())
    }

    fn rules(&self) -> Box<[ColumnRule]> {
        let is_listed = self.listed();
        let rule = |(index, column): (usize, &rowtide_schema::Column)| match self.rule(&column.name) {
            _ if self.is_kept(&column.name) => ColumnRule::Keep,
            _ if self.may_fall_under_any_rule(&column.name) => ColumnRule::Drop,
            _ if is_listed.as_ref().is_some_and(|is_listed| !is_listed[index]) => ColumnRule::Drop,
            rule => self.with_lists(column, rule),
        };
        self.table.columns.iter().enumerate().map(rule).collect()
    }

    fn may_fall_under_any_rule(&self, column: &str) -> bool {
        self.is_named() && self.lineage.as_deref().is_some_and(|lineage| lineage.may_have_had_any_name(column))
    }

    /// The present name of a column, then its former ones.
    fn names_of<'n>(&'n self, column: &'n str) -> impl Iterator<Item = &'n str> {
        iter::once(column).chain(self.lineage.iter().flat_map(|lineage| lineage.former_names(column)))
    }

    /// Whether the last mask for the present names is `keep`, with the column's name spelled out.
    fn is_kept(&self, column: &str) -> bool {
        let last = self.entries.first().and_then(|entries| last_mask(entries, column));
        last.is_some_and(|entry| !entry.withholds() && matches!(entry.column, Part::Name(_)))
    }

    /// What `mask` and `exclude_columns` say of `column`.
    fn rule(&self, column: &str) -> ColumnRule {
        let mut rule = ColumnRule::Keep;
        for name in self.names_of(column) {
            if self.all.iter().any(|entry| entry.is_dotted_name(name)) {
                rule = Self::joined(&rule, &ColumnRule::Exclude);
            }
            for entries in &self.entries {
                let others =
                    entries.iter().filter(|it| !matches!(it.effect, Effect::Rule(_)) && it.is_for_column(name));
                for entry in others.copied().chain(last_mask(entries, name)) {
                    rule = match &entry.effect {
                        Effect::Include => continue,
                        Effect::Exclude => Self::joined(&rule, &ColumnRule::Exclude),
                        Effect::Rule(own) => Self::joined(&rule, own),
                        Effect::Path(path) => {
                            Self::joined(&rule, &ColumnRule::Mask(Mask::Paths([path.clone()].into())))
                        }
                    };
                }
            }
        }
        rule
    }

    fn joined(one: &ColumnRule, other: &ColumnRule) -> ColumnRule {
        match (one, other) {
            (ColumnRule::Mask(Mask::Paths(known)), ColumnRule::Mask(Mask::Paths(more))) => {
                let more = more.iter().filter(|path| !known.contains(path));
                ColumnRule::Mask(Mask::Paths(known.iter().chain(more).cloned().collect()))
            }
            _ => one.stricter(other).clone(),
        }
    }

    /// For each column, whether `include_columns` lists it, unless that is not for this table.
    fn listed(&self) -> Option<Vec<bool>> {
        let mut is_listed = None;
        for entry in self.entries.iter().flatten().filter(|entry| entry.effect == Effect::Include) {
            let is_listed = is_listed.get_or_insert_with(|| vec![false; self.table.columns.len()]);
            self.columns_of(entry).into_iter().for_each(|index| is_listed[index] = true);
        }
        is_listed
    }

    /// The columns that `entry` names. One of `include_columns` goes by former names only if no column has its name now.
    fn columns_of(&self, entry: &Entry) -> Vec<usize> {
        let matching = |is_for: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.table.columns.len()).filter(|&index| is_for(&self.table.columns[index].name)).collect()
        };
        let present = matching(&|name| entry.is_for_column(name));
        if entry.effect == Effect::Include && !present.is_empty() {
            return present;
        }
        matching(&|name| self.names_of(name).any(|name| entry.is_for_column(name)))
    }
}

fn last_mask<'a>(entries: &[&'a Entry], column: &str) -> Option<&'a Entry> {
    entries.iter().rev().find(|entry| matches!(entry.effect, Effect::Rule(_)) && entry.is_for_column(column)).copied()
}
