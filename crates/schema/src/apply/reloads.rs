//! What renames and changes of columns mean for a copy of the rows, which a consumer keeps under the table's name.
//!
//! A table that is dropped or renamed leaves its rows in that copy. They do no harm until another table takes the name, so
//! that is when they are reported as truncated.

use std::collections::BTreeMap;

use rowtide_charset::Charset;

use super::{Applier, swaps};
use crate::ast::{CharsetOption, Clauses};
use crate::catalog::Entry;
use crate::shadow::Role;
use crate::{Column, DataType, Reload, ReloadCause, Table, TableKind, TableName, Truncation};

/// What each name of a renaming statement has stood for, by its key, and whether any table has ever had it.
pub(super) type Before = BTreeMap<TableName, (Entry, bool)>;

type Pair<'a> = (&'a TableName, &'a TableName);

impl Applier<'_> {
    pub(super) fn report_reload(&mut self, name: &TableName, cause: ReloadCause) {
        self.applied.reloads.push(Reload { table: self.catalog.stored_name(name), cause });
    }

    pub(super) fn before_renames<'a>(&self, pairs: impl Iterator<Item = Pair<'a>>) -> Before {
        let describe = |name| {
            let entry = self.catalog.entry(name);
            let is_used = matches!(entry, Entry::Known(_) | Entry::Unknown) || self.catalog.is_former_name(name);
            (self.catalog.name_case().table_key(name), (entry, is_used))
        };
        pairs.flat_map(|(old, new)| [old, new]).map(describe).collect()
    }

    /// Reports where the tables have ended up that a statement has moved, one of the `pairs` after the other.
    pub(super) fn report_renames(&mut self, pairs: &[Pair<'_>], before: &Before) {
        let case = self.catalog.name_case();
        let mut origins = BTreeMap::new();
        for (old, new) in pairs {
            let old = case.table_key(old);
            let origin = origins.remove(&old).unwrap_or(old);
            origins.insert(case.table_key(new), origin);
        }
        for (name, origin) in origins.iter().filter(|(name, origin)| name != origin) {
            let (former, is_used) = &before[name];
            let (moved, _) = &before[origin];
            let is_sequence = self.known(name).is_some_and(|table| table.kind == TableKind::Sequence);
            if is_sequence || name.has_role(origin, Role::Retired) {
                continue;
            }
            if let Some(retired) = self.swapped_for((name, former), (origin, moved)) {
                if *former == Entry::Absent {
                    // Whoever has not followed the copy has seen the table go.
                    self.report_reload(name, ReloadCause::Renamed(origin.clone()));
                }
                if let Some(cause) = swaps::effect(&retired, moved) {
                    self.report_reload(name, cause);
                }
            } else if *is_used {
                self.applied.truncated.push(Truncation::whole(self.catalog.stored_name(name)));
                self.report_reload(name, ReloadCause::Arrived(None));
            } else {
                let origin = if let Entry::Known(table) = moved { &table.name } else { origin };
                self.report_reload(name, ReloadCause::Renamed(origin.clone()));
            }
        }
    }
}

/// What `clauses`, which have made `new` of `old`, have done to the values of its rows.
pub(super) fn altered_values(old: &Table, new: &Table, clauses: &Clauses) -> Option<ReloadCause> {
    let column_in = |table, name| Table::column_index(table, name).map(|index| &table.columns[index]);
    let declared = clauses.columns.iter().filter_map(|clause| {
        let name = &*clause.column.name;
        let former_name = clause.replaces.as_deref().or(clause.conditional.then_some(name));
        Some((former_name.and_then(|name| column_in(old, name)), column_in(new, name)?))
    });
    let converted = new.columns.iter().filter(|_| clauses.convert_to.charset != CharsetOption::Absent);
    let converted = converted.filter_map(|column| Some((Some(column_in(old, &column.name)?), column)));
    changed_values(old, new, declared.chain(converted))
}

/// `columns` are some of `new`, each with what it was in `old`.
pub(super) fn changed_values<'a>(
    old: &Table,
    new: &Table,
    columns: impl Iterator<Item = (Option<&'a Column>, &'a Column)>,
) -> Option<ReloadCause> {
    let mut changed =
        columns.filter(|(was, is)| was.map_or_else(|| is_filled(is), |was| !keeps_values(was, is))).peekable();
    changed.peek()?;
    let is_in_key = |column: &Column| new.primary_key.iter().any(|&index| new.columns[index].name == column.name);
    let in_key =
        old.primary_key.is_empty() || new.primary_key.is_empty() || changed.any(|(_, column)| is_in_key(column));
    Some(ReloadCause::ValuesChanged { in_key })
}

/// Whether a column that is added has anything but NULL in the rows that exist.
pub(super) fn is_filled(column: &Column) -> bool {
    column.nullable != Some(true) || column.default.is_some() || column.generated.is_some() || column.auto_increment
}

/// Whether every value of `old` is sure to read the same in `new`.
pub(super) fn keeps_values(old: &Column, new: &Column) -> bool {
    use DataType::{Char, Decimal, Enum, Int, Set, Text, VarChar};
    let fills_nulls = old.nullable != Some(false) && new.nullable == Some(false);
    let is_recomputed = new.generated.is_some() && new.generated != old.generated;
    if fills_nulls || is_recomputed || new.auto_increment && !old.auto_increment {
        return false;
    }
    let keeps_characters =
        |from: Charset, to: Charset| from.same_encoding(to) || old.holds_text() && to == Charset::UTF8MB4;
    match (&old.data_type, &new.data_type) {
        (&Int { size: from, unsigned: was_unsigned }, &Int { size: to, unsigned }) => {
            was_unsigned == unsigned && from <= to || was_unsigned && from < to
        }
        (Decimal, Decimal) => old.scale == new.scale && old.precision <= new.precision,
        (Char { charset: Charset::BINARY }, Char { .. }) => old.data_type == new.data_type && old.length == new.length,
        (Char { charset: from }, Char { charset: to })
        | (
            Char { charset: from } | VarChar { charset: from } | Text { charset: from, .. },
            VarChar { charset: to } | Text { charset: to, .. },
        ) => keeps_characters(*from, *to) && old.capacity() <= new.capacity(),
        (Enum { labels: from, .. }, Enum { labels: to, .. }) => {
            to.starts_with(from) || from.iter().all(|label| to.contains(label))
        }
        (Set { labels: from, .. }, Set { labels: to, .. }) => to.starts_with(from),
        (from, to) => from == to && (old.precision, old.scale) == (new.precision, new.scale),
    }
}
