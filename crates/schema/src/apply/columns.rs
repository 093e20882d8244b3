//! The columns of a table after a statement, in the server's order of work.
//!
//! Clauses do not run one after another. `DROP`, `CHANGE`, `MODIFY`, `RENAME` and `IF [NOT] EXISTS` all name columns
//! of the old table, and are done in one pass over it; that is why two columns can swap names, and why one can be
//! dropped and added again in either order. Only then are new and moved columns placed, in the order written, and
//! `AFTER` names a column of the new table.

use std::sync::Arc;

use rowtide_charset::{Charset, Collation};

use super::convert;
use crate::ast::{Clauses, ColumnClause, ColumnPlacement, ColumnReference, DeclaredColumn};
use crate::error::{Result, quoted};
use crate::{
    Column, DataType, DefaultValue, Generated, IntSize, NotUnderstood, Session, Table, TableKind, default,
    same_identifier,
};

/// The servers allow 4,096 columns. Twice that leaves room, and bounds the quadratic searches here.
const MAX_CLAUSES: usize = 8192;

#[derive(Clone, Copy)]
pub(super) struct Charsets {
    /// For columns that are declared without one.
    pub(super) default: Charset,
    /// From `CONVERT TO`: for all columns that are not binary, whatever they declare.
    pub(super) conversion: Option<Charset>,
    /// The collation that goes with `default`.
    pub(super) collation: Option<Collation>,
    /// The one that goes with `conversion`.
    pub(super) converted_collation: Option<Collation>,
}

/// The new columns, each with where it came from.
pub(super) struct Layout<'a> {
    old: &'a Table,
    slots: Vec<Slot>,
}

struct Slot {
    column: Column,
    /// Its index in the old table.
    origin: Option<usize>,
    declared_row_end: bool,
    /// It is a `TIMESTAMP` that this statement declares while `explicit_defaults_for_timestamp` is off.
    takes_implicit_default: bool,
}

impl<'a> Layout<'a> {
    pub(super) fn new(old: &'a Table, clauses: &Clauses, charsets: Charsets, session: &Session) -> Result<Self> {
        if clauses.columns.len() + clauses.dropped_columns.len() + clauses.renamed_columns.len() > MAX_CLAUSES {
            return Err(NotUnderstood::Outcome("it has more columns than a server allows"));
        }
        if clauses.columns.iter().any(may_meet_hash_column) && old.max_hash_columns() > 0 {
            return Err(NotUnderstood::Outcome("a hidden hash column may have the name of a new column"));
        }
        let mut layout = Self { old, slots: Vec::with_capacity(old.columns.len() + clauses.columns.len()) };
        let effective = effective_clauses(old, &clauses.columns);
        layout.carry_over(clauses, &effective, charsets, session)?;
        for (index, clause) in effective.iter().enumerate() {
            let replaced = clause.replaces.as_deref();
            // Only the first clause that names an old column gets it.
            let is_free = |name: &&str| !effective.iter().take(index).any(|earlier| replaces(earlier, name));
            let origin = replaced.filter(is_free).and_then(|name| old.column_index(name));
            layout.place(clause, origin, charsets, session)?;
        }
        layout.settle_defaults(clauses, session);
        if session.version.is_mysql_since(80030) {
            layout.keep_generated_key_first(clauses)?;
        }
        let mut names = layout.slots.iter().map(|slot| &*slot.column.name).enumerate();
        match names.find(|&(index, name)| layout.position(name) != Some(index)) {
            Some((_, repeated)) => Err(mismatch(repeated)),
            None if layout.slots.is_empty() => Err(NotUnderstood::Outcome("the statement leaves it no column")),
            None => Ok(layout),
        }
    }

    /// The pass over the old table.
    fn carry_over(
        &mut self,
        clauses: &Clauses,
        effective: &[&ColumnClause],
        charsets: Charsets,
        session: &Session,
    ) -> Result<()> {
        let mut references = clauses.dropped_columns.iter().chain(clauses.renamed_columns.iter().map(|(old, _)| old));
        if let Some(missing) = references.find(|old| !old.if_exists && self.old.column_index(&old.name).is_none()) {
            return Err(mismatch(&missing.name));
        }
        let renames = clauses.column_renames();
        for (index, old) in self.old.columns.iter().enumerate() {
            let is_old = |reference: &ColumnReference| same_identifier(&reference.name, &old.name);
            if clauses.dropped_columns.iter().any(is_old) {
                continue;
            }
            let declared = effective.iter().find(|clause| replaces(clause, &old.name)).map(|clause| &clause.column);
            let mut column = match (declared, charsets.conversion) {
                (Some(declared), _) => declare(declared, Some(old), charsets, session)?,
                (None, Some(to)) => convert::column(old, to, charsets.converted_collation, session)?,
                (None, None) => old.clone(),
            };
            if declared.is_none() && !renames.is_empty() {
                rename_in_expressions(&mut column, &renames);
            }
            let takes_implicit_default = declared.is_some_and(|it| it.has_implicit_timestamp_rules(session));
            if let Some((_, name)) = clauses.renamed_columns.iter().find(|(reference, _)| is_old(reference)) {
                column.name = name.as_str().into();
            }
            self.slots.push(Slot { column, origin: Some(index), declared_row_end: false, takes_implicit_default });
        }
        Ok(())
    }

    fn place(
        &mut self,
        clause: &ColumnClause,
        origin: Option<usize>,
        charsets: Charsets,
        session: &Session,
    ) -> Result<()> {
        let slot = if let Some(index) = origin.and_then(|origin| self.successor(origin)) {
            if clause.place.is_none() {
                return Ok(());
            }
            self.slots.remove(index)
        } else {
            if let Some(name) = &clause.replaces {
                // MariaDB lets a column be declared again that this statement has added. It goes by the new name.
                let added =
                    |slot: &Slot| slot.origin.is_none() && same_identifier(&slot.column.name, &clause.column.name);
                let index = self.slots.iter().position(added).ok_or_else(|| mismatch(name))?;
                self.slots.remove(index);
            }
            let column = declare(&clause.column, None, charsets, session)?;
            let takes_implicit_default = clause.column.has_implicit_timestamp_rules(session);
            Slot { column, origin: None, declared_row_end: clause.column.row_end, takes_implicit_default }
        };
        let index = match &clause.place {
            None => self.slots.len(),
            Some(ColumnPlacement::First) => 0,
            Some(ColumnPlacement::After(name)) => self.index_of(name)? + 1,
        };
        self.slots.insert(index, slot);
        Ok(())
    }

    /// Applies the defaults that the server gives to `TIMESTAMP` columns unasked, and then `ALTER COLUMN`.
    fn settle_defaults(&mut self, clauses: &Clauses, session: &Session) {
        let mut is_first = true;
        for Slot { column, takes_implicit_default, .. } in &mut self.slots {
            let DataType::Timestamp { fraction } = column.data_type else { continue };
            if *takes_implicit_default && column.nullable == Some(false) && column.default.is_none() {
                let is_promoted = is_first && !column.on_update_now;
                column.on_update_now |= is_promoted;
                column.default = match is_promoted {
                    true => Some(Arc::new(DefaultValue::CurrentTimestamp)),
                    false => default::zero_timestamp(fraction),
                };
            }
            is_first = false;
        }
        for (name, declared) in &clauses.defaults.0 {
            let of_old_table = self.old.column_index(name).and_then(|origin| self.successor(origin));
            let Some(index) = of_old_table.or_else(|| self.position(name)) else { continue };
            let column = &mut self.slots[index].column;
            // MariaDB accepts this for a generated column, and ignores it.
            let declared = declared.as_ref().filter(|_| column.generated.is_none());
            column.set_default(declared, session);
        }
    }

    /// MySQL lets no column go before its generated invisible primary key. A key of the user's may look the same, but
    /// the next table map shows which it was, unless the other column is a `BIGINT` too.
    fn keep_generated_key_first(&mut self, clauses: &Clauses) -> Result<()> {
        const NAME: &str = "my_row_id";
        let is_generated = self.old.primary_key == [0]
            && self.old.column_index(NAME) == Some(0)
            && self.old.columns[0].data_type == DataType::Int { size: IntSize::Big, unsigned: true };
        let is_moved = |clause: &ColumnClause| clause.place.is_some() && same_identifier(&clause.column.name, NAME);
        let stays = is_generated && !clauses.columns.iter().any(is_moved) && self.position(NAME) == self.successor(0);
        let Some(index @ 1..) = self.successor(0).filter(|_| stays) else { return Ok(()) };
        if matches!(self.slots[0].column.data_type, DataType::Int { size: IntSize::Big, .. }) {
            return Err(NotUnderstood::Outcome("my_row_id stays in front only if the server generated it"));
        }
        self.slots[..=index].rotate_right(1);
        Ok(())
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.slots.iter().position(|slot| same_identifier(&slot.column.name, name))
    }

    pub(super) fn index_of(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| mismatch(name))
    }

    /// Where a column of the old table has gone, under whatever name.
    pub(super) fn successor(&self, old_index: usize) -> Option<usize> {
        self.slots.iter().position(|slot| slot.origin == Some(old_index))
    }

    /// The column that takes an old one's place in a key: the first that is either it or a new one of its name.
    pub(super) fn key_successor(&self, old_index: usize) -> Option<usize> {
        let name = &self.old.columns.get(old_index)?.name;
        self.slots.iter().position(|slot| match slot.origin {
            Some(origin) => origin == old_index,
            None => same_identifier(&slot.column.name, name),
        })
    }

    pub(super) fn column(&self, index: usize) -> &Column {
        &self.slots[index].column
    }

    pub(super) fn declared_row_end(&self) -> Option<usize> {
        self.slots.iter().position(|slot| slot.declared_row_end)
    }

    pub(super) fn into_columns(self) -> Vec<Column> {
        let mut columns: Vec<_> = self.slots.into_iter().map(|slot| slot.column).collect();
        columns.shrink_to_fit();
        columns
    }
}

/// The clauses that `IF [NOT] EXISTS` lets through. A new name is also taken if an earlier clause has it, even one
/// that is not let through.
fn effective_clauses<'c>(old: &Table, clauses: &'c [ColumnClause]) -> Vec<&'c ColumnClause> {
    let mut effective: Vec<&ColumnClause> = Vec::with_capacity(clauses.len());
    for (index, clause) in clauses.iter().enumerate() {
        let name = &clause.column.name;
        let holds = || match &clause.replaces {
            Some(replaced) => old.column_index(replaced).is_some(),
            None => {
                old.column_index(name).is_none()
                    && !is_hidden_period(old, name)
                    && !clauses[..index].iter().any(|earlier| same_identifier(&earlier.column.name, name))
            }
        };
        if !clause.conditional || holds() {
            effective.push(clause);
        }
    }
    effective
}

fn is_hidden_period(table: &Table, name: &str) -> bool {
    table.kind == TableKind::Versioned { row_end: None }
        && ["row_start", "row_end"].iter().any(|hidden| same_identifier(hidden, name))
}

/// `IF NOT EXISTS` also sees MariaDB's hidden hash columns, of which the catalog has only an upper bound.
fn may_meet_hash_column(clause: &ColumnClause) -> bool {
    clause.conditional && clause.replaces.is_none() && clause.column.name.to_uppercase().starts_with("DB_ROW_HASH_")
}

fn replaces(clause: &ColumnClause, name: &str) -> bool {
    clause.replaces.as_ref().is_some_and(|replaced| same_identifier(replaced, name))
}

fn declare(declared: &DeclaredColumn, old: Option<&Column>, charsets: Charsets, session: &Session) -> Result<Column> {
    let own = declared.charset.unwrap_or(charsets.default);
    let conversion = charsets.conversion.filter(|_| declared.charset != Some(Charset::BINARY));
    let charset = conversion.unwrap_or(own);
    declared.check_labels(charset, session)?;
    let mut column = match old.filter(|_| charsets.conversion.is_some()) {
        Some(old) => convert::redeclared_column(declared, old, charset, session)?,
        None => declared.resolve_type(charset, session),
    };
    let attributes = &declared.attributes.0;
    let collation = match attributes.collation.as_deref() {
        None if attributes.compares_bytes && conversion.is_none() => session.collation(charset, Some("bin")),
        // The servers differ in whether BINARY wins over another collation.
        _ if attributes.compares_bytes => None,
        _ if conversion.is_some() => charsets.converted_collation,
        None if declared.charset.is_none() => charsets.collation,
        named => session.collation(charset, named),
    };
    declared.resolve_attributes(&mut column, collation, session);
    Ok(column)
}

/// MariaDB renames a column in the expressions that use it. MySQL refuses to rename such a column.
fn rename_in_expressions(column: &mut Column, renames: &[(&str, &str)]) {
    if let Some(generated) = &mut column.generated {
        *generated =
            Arc::new(Generated { expression: generated.expression.renamed(renames), stored: generated.stored });
    }
    if let Some(DefaultValue::Expression(expression)) = column.default.as_deref() {
        column.default = Some(Arc::new(DefaultValue::Expression(expression.renamed(renames))));
    }
}

pub(super) fn mismatch(name: &str) -> NotUnderstood {
    NotUnderstood::Mismatch(quoted(name))
}
