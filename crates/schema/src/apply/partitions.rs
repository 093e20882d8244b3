//! The clauses of `ALTER TABLE` on partitions and tablespaces: what they do to the definition, and to the rows.

use std::slice;
use std::sync::Arc;

use super::Applier;
use crate::ast::PartitionChange;
use crate::partition::{Limit, Partition};
use crate::{
    Edit, PartitionMethod, Partitioning, ReloadCause, Table, TableKind, TableName, Truncation, same_identifier,
};

/// `partitioning` after its table's columns have been renamed.
pub(super) fn after_renames(partitioning: &Arc<Partitioning>, renames: &[(&str, &str)]) -> Arc<Partitioning> {
    if renames.is_empty() {
        return Arc::clone(partitioning);
    }
    Arc::new(Partitioning { expression: partitioning.expression.renamed(renames), ..Partitioning::clone(partitioning) })
}

impl Applier<'_> {
    pub(super) fn change_partitions(&mut self, name: &TableName, change: &PartitionChange) {
        match change {
            PartitionChange::Truncate(names) | PartitionChange::Discard(names) => self.empty_partitions(name, names),
            PartitionChange::Drop(names) => self.drop_partitions(name, names),
            PartitionChange::Import(names) => self.refill_partitions(name, names),
            PartitionChange::Add(new) => self.add_partitions(name, &new.0),
            PartitionChange::Reorganize { old, new } => self.reorganize_partitions(name, old, &new.0),
            PartitionChange::Exchange { partition, table } => {
                self.refill_partitions(name, slice::from_ref(partition));
                self.refill_partitions(table, &[]);
            }
            // MariaDB logs this although it fails.
            PartitionChange::ToTable { table, .. } if self.catalog.name_case().same_table(name, table) => {}
            PartitionChange::ToTable { partition, table } => {
                let copy = self.copy(name, self.stored(table)).map(|copy| Table { partitioning: None, ..copy });
                self.drop_partitions(name, slice::from_ref(partition));
                self.put_new_table(table, copy);
                self.report_reload(table, ReloadCause::Arrived(None));
            }
            PartitionChange::FromTable { table, partition } => {
                self.drop_table(table, false, false);
                self.add_partitions(name, slice::from_ref(&partition.0));
                let bounds = self.known(name).and_then(|table| table.bounds_of(&[partition.0.name.to_string()]));
                self.report_reload(name, ReloadCause::Arrived(bounds));
            }
        }
    }

    pub(super) fn known(&self, name: &TableName) -> Option<&Arc<Table>> {
        self.catalog.table(&name.database, &name.table)
    }

    /// Reports that the partitions `names` have lost their rows, or the whole table if there are none.
    pub(super) fn empty_partitions(&mut self, name: &TableName, names: &[String]) {
        let bounds = self.known(name).filter(|_| !names.is_empty()).and_then(|table| table.bounds_of(names));
        let table = self.catalog.stored_name(name);
        self.applied.truncated.push(Truncation { table, partitions: names.to_vec(), bounds, refill: None });
    }

    fn refill_partitions(&mut self, name: &TableName, names: &[String]) {
        self.empty_partitions(name, names);
        let bounds = self.applied.truncated.last().and_then(|truncation| truncation.bounds.clone());
        self.report_reload(name, ReloadCause::Arrived(bounds));
    }

    fn drop_partitions(&mut self, name: &TableName, names: &[String]) {
        let mut names = names.to_vec();
        match self.known(name).map(|table| (&table.partitioning, table)) {
            // MariaDB logs `IF EXISTS` also for partitions that do not.
            Some((Some(partitioning), _)) => names.retain(|name| partitioning.position(name).is_some()),
            // That leaves the partitions of past rows, which are never delivered.
            Some((None, table)) if table.is_detailed && matches!(table.kind, TableKind::Versioned { .. }) => return,
            _ => {}
        }
        if !names.is_empty() {
            self.empty_partitions(name, &names);
            self.edit_partitions(name, |partitions| partitions.retain(|partition| !is_among(partition, &names)));
        }
    }

    fn add_partitions(&mut self, name: &TableName, new: &[Partition]) {
        let names: Vec<_> = new.iter().map(|partition| partition.name.to_string()).collect();
        self.edit_partitions(name, |partitions| {
            // Under `IF NOT EXISTS`, MariaDB adds none if one exists.
            if !partitions.iter().any(|partition| is_among(partition, &names)) {
                partitions.extend_from_slice(new);
            }
        });
    }

    /// The rows whose value no new LIST partition has are dropped without a word.
    fn reorganize_partitions(&mut self, name: &TableName, old: &[String], new: &[Partition]) {
        let is_kept = |limit: &Limit| limit.is_plain() && new.iter().any(|partition| partition.limits.contains(limit));
        let keeps_rows = self.known(name).is_some_and(|table| match &table.partitioning {
            Some(partitioning) if partitioning.method == PartitionMethod::List => {
                let replaced = partitioning.partitions.iter().filter(|partition| is_among(partition, old));
                table.bounds_of(old).is_some() && replaced.flat_map(|partition| &partition.limits).all(is_kept)
            }
            Some(_) => true,
            None => table.is_detailed,
        });
        if !keeps_rows {
            self.report_reload(name, ReloadCause::RowsLost);
        }
        self.edit_partitions(name, |partitions| {
            let first = partitions.iter().position(|partition| is_among(partition, old)).unwrap_or(partitions.len());
            partitions.retain(|partition| !is_among(partition, old));
            partitions.splice(first..first, new.iter().cloned());
        });
    }

    fn edit_partitions(&mut self, name: &TableName, edit: impl FnOnce(&mut Vec<Partition>)) {
        let Some(mut table) = self.known(name).map(|table| Table::clone(table)) else { return };
        let Some(partitioning) = &mut table.partitioning else { return };
        edit(&mut Arc::make_mut(partitioning).partitions);
        self.edit(Edit::PutTable(Arc::new(table)));
    }
}

fn is_among(partition: &Partition, names: &[String]) -> bool {
    names.iter().any(|name| same_identifier(name, &partition.name))
}
