//! Whether a rename is a tool's swap of a table for its altered copy, and whether that copy has all the table's rows.
//!
//! What must hold: a swap goes without a load only if both are so. A name such as `_t_new` does not show the first, since
//! people give it to tables that they fill with other rows. The tools copy with `INSERT IGNORE`, so the second fails
//! wherever the copy may refuse a row that the table has.

use super::Applier;
use super::reloads::{changed_values, is_filled, keeps_values};
use crate::ast::Clauses;
use crate::catalog::Entry;
use crate::partition::Limit;
use crate::shadow::{Role, checkpoint_names};
use crate::{Column, Edit, ForeignKey, Migration, ReloadCause, Table, TableName, same_identifier};

impl Applier<'_> {
    /// Notes that pt-online-schema-change has begun to repeat a table's changes in `copy`.
    pub(super) fn note_mirror(&mut self, copy: &TableName) {
        if let Some(table) = self.known(copy).filter(|table| table.migration == Migration::Unmarked) {
            self.edit(Edit::PutTable(Table { migration: Migration::Mirrored, ..Table::clone(table) }.into()));
        }
    }

    /// The table that has had `name`, if a tool has replaced it with `copy`. Each comes with its entry before the statement.
    ///
    /// With `--cut-over=two-step`, gh-ost has moved the table away in a statement of its own.
    pub(super) fn swapped_for(
        &self,
        (name, former): (&TableName, &Entry),
        (copy, copied): (&TableName, &Entry),
    ) -> Option<Entry> {
        if !copy.has_role(name, Role::Copy) {
            return None;
        }
        let is_ghosts = copy.table.ends_with("_gho");
        let is_perconas = matches!(copied, Entry::Known(table) if table.migration == Migration::Mirrored);
        let is_spirits = checkpoint_names(name).iter().any(|checkpoint| self.catalog.has_name(checkpoint));
        let retired = match former {
            Entry::Absent if is_ghosts => {
                self.catalog.entry(&TableName::new(&name.database, format!("_{}_del", name.table)))
            }
            _ => former.clone(),
        };
        let is_tools = is_ghosts || is_perconas || is_spirits;
        (is_tools && matches!(retired, Entry::Known(_) | Entry::Unknown)).then_some(retired)
    }
}

/// What a tool has done to the rows of `retired` by putting `copy` in its place.
pub(super) fn effect(retired: &Entry, copy: &Entry) -> Option<ReloadCause> {
    match (retired, copy) {
        (Entry::Known(old), Entry::Known(new)) if takes_all_rows(old, new) => {
            changed_values(old, new, new.columns.iter().map(|column| (namesake(old, column), column)))
        }
        _ => Some(ReloadCause::RowsLost),
    }
}

/// The mark of `table` after an `ALTER` with `clauses`.
pub(super) fn migration_after(table: &Table, clauses: &Clauses) -> Migration {
    let mut keys = clauses.keys.iter();
    let adds_partial_key = keys.any(|key| key.has_expression || key.prefixes.iter().any(Option::is_some));
    if table.name.is_shadow() && (clauses.adds_check.0 || adds_partial_key) {
        Migration::Constrained
    } else {
        table.migration
    }
}

fn takes_all_rows(old: &Table, new: &Table) -> bool {
    new.is_detailed
        && new.migration != Migration::Constrained
        && keys(new)
            .all(|key| is_distinct_by_itself(old, new, key) || keys(old).any(|it| implies((old, it), (new, key))))
        && new.foreign_keys.iter().all(|key| old.foreign_keys.iter().any(|it| refer_alike((old, it), (new, key))))
        && has_partition_for_all(old, new)
}

/// A primary or unique key.
#[derive(Clone, Copy)]
struct Key<'a> {
    columns: &'a [usize],
    is_certain: bool,
    is_partial: bool,
}

fn keys(table: &Table) -> impl Iterator<Item = Key<'_>> {
    let primary = Key { columns: &table.primary_key, is_certain: true, is_partial: false };
    let unique = table.unique_keys.iter();
    let unique =
        unique.map(|key| Key { columns: &key.columns, is_certain: key.is_certain, is_partial: key.is_partial });
    unique.chain((!primary.columns.is_empty()).then_some(primary))
}

/// A new column that is numbered, or NULL, tells all rows apart. Where a column is gone, a new one may be its new name.
fn is_distinct_by_itself(old: &Table, new: &Table, key: Key<'_>) -> bool {
    let is_distinct =
        |column: &Column| namesake(old, column).is_none() && (column.auto_increment || !is_filled(column));
    key.columns.iter().any(|&index| is_distinct(&new.columns[index]))
        && old.columns.iter().all(|column| namesake(new, column).is_some())
}

/// Whether rows that differ in the old key differ in the new one. A partial key counts only as itself, carried over.
fn implies((old, old_key): (&Table, Key<'_>), (new, key): (&Table, Key<'_>)) -> bool {
    let is_kept =
        |&index: &usize| key.columns.iter().any(|&part| compares_alike(&old.columns[index], &new.columns[part]));
    let is_carried_over = old_key.is_partial == key.is_partial && old_key.columns.len() == key.columns.len();
    old_key.is_certain
        && (is_carried_over || !old_key.is_partial && !key.is_partial)
        && old_key.columns.iter().all(is_kept)
}

fn refer_alike((old, old_key): (&Table, &ForeignKey), (new, key): (&Table, &ForeignKey)) -> bool {
    let mut pairs = old_key.columns.iter().zip(&key.columns);
    let is_same_parent = old_key.parent == key.parent || old_key.parent == old.name && key.parent == new.name;
    is_same_parent
        && old_key.parent_columns == key.parent_columns
        && pairs.all(|(&was, &is)| compares_alike(&old.columns[was], &new.columns[is]))
}

fn has_partition_for_all(old: &Table, new: &Table) -> bool {
    let Some(partitioning) = &new.partitioning else { return true };
    let last = partitioning.partitions.last().and_then(|partition| partition.limits.first());
    let has_same_limits = old.partitioning.as_ref().is_some_and(|it| it.partitions == partitioning.partitions);
    last == Some(&Limit::MaxValue) || has_same_limits && old.is_partitioned_like(new)
}

fn compares_alike(old: &Column, new: &Column) -> bool {
    same_identifier(&old.name, &new.name) && old.collation == new.collation && keeps_values(old, new)
}

fn namesake<'a>(table: &'a Table, column: &Column) -> Option<&'a Column> {
    table.column_index(&column.name).map(|index| &table.columns[index])
}
