//! The definition that a statement's clauses make of an old one, or of none.

use std::sync::Arc;

use rowtide_charset::Charset;

use super::columns::{Charsets, Layout};
use super::{foreign_keys, keys, partitions};
use crate::ast::{CharsetOption, Clauses, Encoding};
use crate::error::Result;
use crate::{Catalog, NotUnderstood, Session, Table, TableKind, TableName};

const UNKNOWN_DEFAULT: NotUnderstood = NotUnderstood::Outcome("the character set of its database is not known");
const UNKNOWN_CONVERSION: NotUnderstood = NotUnderstood::Outcome("the log does not say what DEFAULT converts it to");

/// What `DEFAULT` stands for as a character set, where that is known.
#[derive(Clone, Copy)]
pub(super) struct Defaults {
    /// As a table option.
    pub(super) inherited: Option<Charset>,
    /// After `CONVERT TO`, where MySQL goes by the session's database instead of the table's.
    pub(super) conversion: Option<Charset>,
}

/// A new table, whose database is in `catalog`.
pub(super) fn created(name: TableName, clauses: &Clauses, catalog: &Catalog, session: &Session) -> Result<Table> {
    let inherited = catalog.database_charset(&name.database);
    let charset = chosen(clauses.encoding.charset, inherited)?.or(inherited).ok_or(UNKNOWN_DEFAULT)?;
    let collation = catalog.database_collation(&name.database);
    let empty = Table { collation, is_detailed: true, ..Table::new(name, charset, Vec::new(), Vec::new()) };
    let place = Place { catalog, name: &empty.name, defaults: Defaults { inherited, conversion: None } };
    altered(&empty, clauses, place, session)
}

/// Where a table is after a statement.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) catalog: &'a Catalog,
    /// Its name then, as the server keeps it.
    pub(super) name: &'a TableName,
    pub(super) defaults: Defaults,
}

/// The table after an `ALTER`, still under its old name.
pub(super) fn altered(old: &Table, clauses: &Clauses, place: Place<'_>, session: &Session) -> Result<Table> {
    let charsets = charsets(old, clauses, place.defaults, session)?;
    let layout = Layout::new(old, clauses, charsets, session)?;
    let kind = kind(old, clauses, &layout)?;
    if session.version.is_mariadb() {
        keys::refuse_lone_period(old, clauses, &layout)?;
    }
    let partitioning = match (&clauses.partitioning.0, &old.partitioning) {
        (Some(new), _) => new.clone().map(Arc::new),
        (None, kept) => kept.as_ref().map(|kept| partitions::after_renames(kept, &clauses.column_renames())),
    };
    let mut table = Table {
        name: old.name.clone(),
        charset: charsets.default,
        collation: charsets.collation,
        primary_key: keys::primary_key(old, clauses, &layout, kind)?,
        unique_keys: keys::unique_keys(old, clauses, &layout, kind)?,
        kind,
        ignores_foreign_keys: clauses
            .engine
            .as_deref()
            .map_or(old.ignores_foreign_keys, Table::engine_ignores_foreign_keys),
        partitioning,
        is_detailed: old.is_detailed && !clauses.has_unread_detail.0,
        migration: old.migration,
        foreign_keys: foreign_keys::carried_over(old, &layout),
        columns: layout.into_columns(),
    };
    let periods = clauses.periods.iter().flat_map(|period| [&period.start, &period.end]);
    let never_null: Vec<_> =
        periods.filter_map(|name| table.column_index(name)).chain(table.primary_key.clone()).collect();
    for index in never_null {
        let column = &mut table.columns[index];
        column.nullable = column.nullable.and(Some(false));
    }
    foreign_keys::alter(&mut table, clauses, place, session);
    Ok(table)
}

fn charsets(old: &Table, clauses: &Clauses, defaults: Defaults, session: &Session) -> Result<Charsets> {
    let Clauses { encoding, convert_to, .. } = clauses;
    let option = chosen(encoding.charset, defaults.inherited)?;
    let conversion = chosen(convert_to.charset, defaults.conversion).or(Err(UNKNOWN_CONVERSION))?;
    let conversion_sets_default = match session.version {
        version if version.is_mariadb() => *encoding == Encoding::default(),
        version if version.is_mysql57() => option.is_none(),
        _ => true,
    };
    // The servers differ in the collation that comes with `DEFAULT`, and the comparison with the server tells it.
    let collation_of = |charset, encoding: &Encoding| match (encoding.charset, encoding.collation.as_deref()) {
        (CharsetOption::Absent, None) => old.collation,
        (CharsetOption::Inherited, _) => None,
        (_, name) => session.collation(charset, name),
    };
    let converted_collation = conversion.and_then(|charset| collation_of(charset, convert_to));
    let (default, collation) = match conversion.filter(|_| conversion_sets_default) {
        Some(charset) => (charset, converted_collation),
        None => {
            let charset = option.unwrap_or(old.charset);
            (charset, collation_of(charset, encoding))
        }
    };
    Ok(Charsets { default, conversion, collation, converted_collation })
}

fn chosen(option: CharsetOption, inherited: Option<Charset>) -> Result<Option<Charset>> {
    match option {
        CharsetOption::Absent => Ok(None),
        CharsetOption::Named(charset) => Ok(Some(charset)),
        CharsetOption::Inherited | CharsetOption::Unclear => inherited.map(Some).ok_or(UNKNOWN_DEFAULT),
    }
}

fn kind(old: &Table, clauses: &Clauses, layout: &Layout<'_>) -> Result<TableKind> {
    Ok(match (old.kind, clauses.versioned, clauses.sequence) {
        (_, _, Some(true)) => TableKind::Sequence,
        (_, Some(false), _) | (TableKind::Sequence, _, Some(false)) => TableKind::Base,
        (TableKind::Versioned { row_end: Some(old_index) }, ..) => {
            // Dropping a period column only hides it, where it stands, and a definition cannot express that.
            let hidden = NotUnderstood::Outcome("its period columns were hidden");
            TableKind::Versioned { row_end: Some(layout.successor(old_index).ok_or(hidden)?) }
        }
        (TableKind::Base, Some(true), _) => TableKind::Versioned { row_end: layout.declared_row_end() },
        (kind, ..) => kind,
    })
}
