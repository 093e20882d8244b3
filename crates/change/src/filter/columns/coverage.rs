//! Which columns each rule covers, and the rules that cover none.

use std::fmt;
use std::sync::Arc;

use rowtide_schema::{Catalog, Change, DataType, Edit, Statement, Table, same_identifier};

use super::entry::{Effect, Entry, Part};
use super::{ColumnRules, NamedTable};
use crate::ColumnRule;
use crate::value::ValueError;

/// One entry of `mask`, `include_columns` or `exclude_columns`, with the columns that it is for.
#[derive(Debug)]
pub struct Coverage<'a> {
    entry: &'a Entry,
    /// Each as its table and its index there.
    pub columns: Vec<(&'a Arc<Table>, usize)>,
}

/// The option, and the entry without the text of a constant.
impl fmt::Display for Coverage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.entry.option(), self.entry.written)?;
        match &self.entry.effect {
            Effect::Rule(rule) => write!(f, " ({rule})"),
            Effect::Path(path) => write!(f, " ({} at a path)", path.rule),
            Effect::Exclude | Effect::Include => Ok(()),
        }
    }
}

/// An entry that matches no column. It is displayed with the nearest name.
#[derive(Debug)]
pub struct IdleRule {
    entry: Entry,
    nearest: Option<String>,
    /// Whether a table that it may be for is not known, so that nothing can be said for sure.
    is_in_doubt: bool,
}

impl IdleRule {
    /// Whether it is a reason not to start. A wildcard may be meant for what is yet to be made, and `exclude_columns` is
    /// as lenient as in Maxwell.
    pub fn is_refused(&self) -> bool {
        self.entry.is_exact() && self.entry.effect != Effect::Exclude && !self.is_in_doubt
    }

    /// Whether the `history` of a catalog has had a column that it matches, until that was dropped.
    pub fn was_dropped_in<'a>(&self, history: impl Iterator<Item = &'a Edit>) -> bool {
        let mut last_match: Option<&Table> = None;
        let mut was_dropped = false;
        for edit in history {
            let Edit::PutTable(table) = edit else { continue };
            if self.entry.is_for_table(&table.name) && table.columns.iter().any(|it| self.entry.is_for_column(&it.name))
            {
                last_match = Some(table);
                was_dropped = true;
            } else if let Some(old) = last_match.take_if(|old| old.name == table.name) {
                let is_new = |column: &&rowtide_schema::Column| old.column_index(&column.name).is_none();
                let gone = old.columns.iter().position(|column| self.entry.is_for_column(&column.name));
                // A release that kept no lineage may have passed a rename, which leaves a column in its place.
                was_dropped = gone.and_then(|index| table.columns.get(index)).filter(is_new).is_none();
            }
        }
        was_dropped
    }

    /// Whether `change` has made a column that it matches, other than by giving a new name to one that has no rule.
    ///
    /// `catalog` is the one before `statement`.
    pub fn is_met_by(&self, change: &Change, statement: &Statement, rules: &ColumnRules, catalog: &Catalog) -> bool {
        let (Change::TableCreate(new) | Change::TableAlter { new, .. }) = change else { return false };
        let is_matched =
            |table: &Table, column: &str| self.entry.is_for_table(&table.name) && self.entry.is_for_column(column);
        let mut matched = new.columns.iter().filter(|column| is_matched(new, &column.name));
        let Change::TableAlter { old, .. } = change else { return matched.next().is_some() };
        let was_clear = |name: &str| {
            let before = old.columns.iter().zip(rules.of_table(old, catalog));
            let mut clear = before.filter(|(_, rule)| *rule == ColumnRule::Keep).map(|(column, _)| &*column.name);
            clear.any(|old| same_identifier(statement.new_column_name(old).unwrap_or(old), name))
        };
        matched.any(|column| !was_clear(&column.name))
    }
}

impl fmt::Display for IdleRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?} matches no column", self.entry.option(), self.entry.written)?;
        match &self.nearest {
            Some(nearest) => write!(f, "; the nearest is {nearest:?}"),
            None => f.write_str("; check its spelling"),
        }
    }
}

impl ColumnRules {
    /// Each entry with the columns of `catalog` that it is for, under their present or former names.
    pub fn coverage<'a>(&'a self, catalog: &'a Catalog) -> Vec<Coverage<'a>> {
        let mut all: Vec<_> = self.entries.iter().map(|entry| Coverage { entry, columns: Vec::new() }).collect();
        for table in catalog.tables().filter(|_| !self.is_empty()) {
            let named = NamedTable::new(self, table, catalog);
            let is_any = named.may_copy_any_table();
            let has_dots = table.columns.iter().any(|column| column.name.contains('.'));
            for Coverage { entry, columns } in all.iter_mut().filter(|_| named.is_named() || is_any || has_dots) {
                let is_by_name = is_any && entry.withholds() && matches!(entry.column, Part::Name(_));
                if is_by_name || named.entries.iter().flatten().any(|own| std::ptr::eq(*own, *entry)) {
                    columns.extend(named.columns_of(entry).into_iter().map(|index| (table, index)));
                } else if let Some(index) = table.columns.iter().position(|column| entry.is_dotted_name(&column.name)) {
                    columns.push((table, index));
                }
            }
        }
        all
    }

    /// The entries that match no column of `catalog`.
    pub fn idle(&self, catalog: &Catalog) -> Vec<IdleRule> {
        let idle = self.coverage(catalog).into_iter().filter(|coverage| coverage.columns.is_empty());
        let describe = |Coverage { entry, .. }| IdleRule {
            entry: entry.clone(),
            nearest: entry.is_exact().then(|| nearest(entry, catalog)).flatten(),
            is_in_doubt: catalog.snapshot().any(|edit| {
                matches!(&edit, Edit::MarkUnknown(name) if {
                    let ancestors = catalog.lineage(name).into_iter().flat_map(|lineage| lineage.ancestors());
                    std::iter::once(name).chain(ancestors).any(|name| entry.is_for_table(name))
                })
            }),
        };
        idle.map(describe).collect()
    }

    /// Why messages cannot have the columns `key` of `table` as their key, if so.
    pub fn lacked_key(&self, table: &Table, key: &[usize], catalog: &Catalog) -> Option<String> {
        if !self.has_masks() || self.key.is_secret() {
            return None;
        }
        let rules = self.of_table(table, catalog);
        let &masked = key.iter().find(|&&index| rules[index].is_mask())?;
        Some(format!("the column {:?}: {}", full_name(table, masked), ValueError::NoMaskKey))
    }

    /// What may be other than intended in the `followed` tables of `catalog`, apart from idle entries. `sends_keys` says
    /// whether messages have keys.
    pub fn doubts(&self, followed: &[&Table], catalog: &Catalog, sends_keys: bool) -> Vec<String> {
        let mut doubts = self.idle_patterns(catalog);
        let mut can_be_guessed = sends_keys && !self.key.is_secret();
        for table in followed.iter().filter(|_| !self.is_empty()) {
            let rules = self.of_table(table, catalog);
            if can_be_guessed && table.primary_key.iter().any(|&index| rules[index] == ColumnRule::Exclude) {
                can_be_guessed = false;
                doubts.push(format!(
                    "a column in the key of {:?} is excluded, so keys hold its hash. Set mask_key_file, or a \
                     guess at a value can be checked against that",
                    table.name.to_string()
                ));
            }
            doubts.extend(self.copies_in(table, &rules, catalog));
        }
        for coverage in self.coverage(catalog).iter().filter(|it| matches!(it.entry.effect, Effect::Path(_))) {
            let is_text = |(table, index): &&(&Arc<Table>, usize)| {
                let data_type = &table.columns[*index].data_type;
                matches!(data_type, DataType::Json) || data_type.charset().is_some()
            };
            doubts.extend(coverage.columns.iter().find(|column| !is_text(column)).map(|(table, index)| {
                let column = full_name(table, *index);
                format!("{coverage} is for {column:?}, which cannot hold JSON, and so is always null")
            }));
        }
        doubts
    }

    /// The columns of `table` that have no rule, and that the server fills from one that has.
    fn copies_in(&self, table: &Table, rules: &[ColumnRule], catalog: &Catalog) -> Vec<String> {
        let notice = |index, relation: &str, source: String| {
            let column = full_name(table, index);
            format!("{column:?} {relation} {source:?}, whose values it may give away. Give it a mask too")
        };
        let mut notices = Vec::new();
        let generated = (0..rules.len()).filter(|&index| table.columns[index].generated.is_some());
        for index in generated.filter(|&index| rules[index] == ColumnRule::Keep) {
            let source = table.sources_of(index).into_iter().find(|&source| rules[source] != ColumnRule::Keep);
            notices.extend(source.map(|source| notice(index, "is generated from", full_name(table, source))));
        }
        for key in &table.foreign_keys {
            let Some(parent) = catalog.table(&key.parent.database, &key.parent.table) else { continue };
            let parent_rules = self.of_table(parent, catalog);
            for (&index, name) in key.columns.iter().zip(&key.parent_columns) {
                let is_hidden = |source: &usize| parent_rules[*source] != ColumnRule::Keep;
                let source = parent.column_index(name).filter(is_hidden).filter(|_| rules[index] == ColumnRule::Keep);
                notices.extend(source.map(|source| notice(index, "is a foreign key to", full_name(parent, source))));
            }
        }
        notices
    }
}

fn full_name(table: &Table, column: usize) -> String {
    format!("{}.{}", table.name, table.columns[column].name)
}

/// The column whose names differ least from those that `entry` spells out.
fn nearest(entry: &Entry, catalog: &Catalog) -> Option<String> {
    let distance = |part: &Part, name: &str| match part {
        Part::Name(own) => strsim::damerau_levenshtein(&own.to_lowercase(), &name.to_lowercase()),
        Part::Any | Part::Pattern(_) => 0,
    };
    let mut tables: Vec<_> = catalog
        .tables()
        .map(|table| {
            (distance(&entry.database, &table.name.database) + distance(&entry.table, &table.name.table), table)
        })
        .collect();
    let least = tables.iter().map(|(distance, _)| *distance).min()?;
    tables.retain(|(distance, _)| *distance == least);
    let columns = tables.iter().flat_map(|(_, table)| table.columns.iter().map(move |column| (table, &column.name)));
    let (table, column) = columns.min_by_key(|(_, column)| distance(&entry.column, column))?;
    Some(format!("{}.{column}", table.name))
}
