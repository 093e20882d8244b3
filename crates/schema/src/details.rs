//! A definition's *details*: all that it says besides the names, types and primary key, which alone decide how rows are read.
//!
//! Details may be missing, as in the history of an earlier release, in Maxwell's, or after a statement whose outcome the log
//! does not tell. The server's definition then fills them in, where it is known to hold at the same position.

use crate::{Column, ForeignKey, NameCase, Partitioning, Table, parse, same_identifier};

impl Table {
    /// Whether the server may know details that this definition lacks.
    pub fn lacks_details(&self) -> bool {
        !self.is_detailed
            || self.columns.iter().any(|column| column.holds_text() && column.collation.is_none())
            || self.unique_keys.iter().any(|key| !key.is_certain)
            || self.partitioning.as_ref().is_some_and(|partitioning| partitioning.has_unknown_limit())
    }

    /// The first difference from the server's definition `shown` in a detail that bears on which rows a copy has.
    ///
    /// Defaults and the texts of expressions do not count, since the server spells them in its own way.
    pub fn other_detail(&self, shown: &Self, case: NameCase) -> Option<&'static str> {
        let has_foreign_key = |key| shown.foreign_keys.iter().any(|other| same_foreign_key(key, other, case));
        let columns = || self.columns.iter().zip(&shown.columns);
        let is_generated =
            |(_, (ours, theirs)): &(usize, (&Column, &Column))| ours.generated.is_some() || theirs.generated.is_some();
        if shown.is_detailed && !self.is_detailed {
            Some("keys and other details")
        } else if self.foreign_keys.len() != shown.foreign_keys.len() || !self.foreign_keys.iter().all(has_foreign_key)
        {
            Some("foreign keys")
        } else if columns().any(|(ours, theirs)| ours.nullable != theirs.nullable) {
            Some("nullability")
        } else if columns().any(|(ours, theirs)| ours.collation != theirs.collation) {
            Some("collations")
        } else if columns().enumerate().filter(is_generated).any(|(at, _)| self.sources_of(at) != shown.sources_of(at))
        {
            Some("generated columns")
        } else if self.candidate_keys() != shown.candidate_keys() {
            Some("unique keys")
        } else {
            (!self.is_partitioned_like(shown)).then_some("partitions")
        }
    }

    pub(crate) fn is_partitioned_like(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.partitioning, &other.partitioning) else {
            return self.partitioning.is_none() && other.partitioning.is_none();
        };
        // Working out the bounds of each partition takes time that grows with the square of their number.
        let key = |partitioning: &Partitioning| (partitioning.method, parse::partition_key(&partitioning.expression));
        if ours.partitions == theirs.partitions && key(ours) == key(theirs) {
            return true;
        }
        let has_same_bounds = |name: &str| {
            let names = [name.to_owned()];
            self.bounds_of(&names) == other.bounds_of(&names)
        };
        ours.names().eq(theirs.names()) && ours.names().all(has_same_bounds)
    }

    /// This definition with the details of `shown`, from which it has no [difference](Self::difference_from).
    #[must_use]
    pub fn with_details_of(&self, shown: &Self) -> Self {
        let columns = self.columns.iter().zip(&shown.columns);
        let columns = columns.map(|(ours, theirs)| {
            let mut column = Column { data_type: ours.data_type.clone(), ..theirs.clone() };
            let spelled_default = ours.spelling.as_ref().filter(|_| ours.default == theirs.default);
            column.respell(ours.synonym().map(Box::from), spelled_default.and_then(|it| it.default.clone()));
            column
        });
        let Self { charset, migration, .. } = *self;
        Self { name: self.name.clone(), charset, migration, columns: columns.collect(), ..shown.clone() }
    }

    /// Takes the foreign keys of `other`, which is the same table at another time, with their columns' collations.
    pub fn take_foreign_keys_of(&mut self, other: &Self) {
        self.foreign_keys.clear();
        for key in &other.foreign_keys {
            let theirs = key.columns.iter().filter_map(|&index| other.columns.get(index));
            let places = theirs.clone().map(|column| self.column_index(&column.name));
            let Some(columns) = places.collect::<Option<Vec<_>>>() else { continue };
            for (&index, column) in columns.iter().zip(theirs) {
                let ours = &mut self.columns[index];
                ours.collation = column.collation.filter(|_| ours.data_type == column.data_type).or(ours.collation);
            }
            self.foreign_keys.push(ForeignKey { columns, ..key.clone() });
        }
    }

    /// Forgets what a statement may change without changing how rows are read.
    pub fn forget_constraints(&mut self) {
        self.is_detailed = false;
        self.foreign_keys.clear();
        self.partitioning = None;
        self.unique_keys.iter_mut().for_each(|key| key.is_certain = false);
    }
}

fn same_foreign_key(left: &ForeignKey, right: &ForeignKey, case: NameCase) -> bool {
    same_identifier(&left.name, &right.name)
        && left.columns == right.columns
        && case.same_table(&left.parent, &right.parent)
        && left.parent_columns.iter().zip(&right.parent_columns).all(|(left, right)| same_identifier(left, right))
        && (left.on_delete, left.on_update) == (right.on_delete, right.on_update)
}
