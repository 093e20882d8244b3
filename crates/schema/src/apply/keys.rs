//! The keys of a table after a statement. Old keys follow their columns; new ones name columns of the new table.

use super::columns::{Layout, mismatch};
use crate::ast::{Clauses, Key};
use crate::error::Result;
use crate::{DataType, NotUnderstood, Table, TableKind, UniqueKey, same_identifier};

/// No build of a server allows a table more keys.
const MAX_KEYS: usize = 255;

pub(super) fn primary_key(old: &Table, clauses: &Clauses, layout: &Layout<'_>, kind: TableKind) -> Result<Vec<usize>> {
    let mut parts = if clauses.drops_primary_key() { Vec::new() } else { carried_over(&old.primary_key, layout) };
    // IF NOT EXISTS looks at the old table, even if this statement drops its key.
    for key in clauses.keys.iter().filter(|key| key.primary && (!key.if_not_exists || old.primary_key.is_empty())) {
        if parts.is_empty() {
            parts = columns_of(key, layout)?;
            parts.extend(period_columns(key, clauses, layout)?);
        } else if !key.if_not_exists {
            return Err(mismatch("PRIMARY"));
        }
    }
    kind.trim_key(&mut parts);
    Ok(parts)
}

/// MariaDB drops a key of which only its period is left. The catalog cannot tell a period from any two other dates.
pub(super) fn refuse_lone_period(old: &Table, clauses: &Clauses, layout: &Layout<'_>) -> Result<()> {
    let Some((others @ [_, ..], period)) = old.primary_key.split_last_chunk::<2>() else { return Ok(()) };
    let is_date = |&part: &usize| {
        let data_type = old.columns.get(part).map(|column| &column.data_type);
        matches!(data_type, Some(DataType::Date | DataType::DateTime { .. } | DataType::Timestamp { .. }))
    };
    let is_lone = carried_over(others, layout).is_empty() && carried_over(period, layout).len() == 2;
    if is_lone && period.iter().all(is_date) && !clauses.drops_primary_key() {
        return Err(NotUnderstood::Outcome("nothing may be left but a period in its primary key"));
    }
    Ok(())
}

pub(super) fn unique_keys(
    old: &Table,
    clauses: &Clauses,
    layout: &Layout<'_>,
    kind: TableKind,
) -> Result<Vec<UniqueKey>> {
    let mut keys = Vec::new();
    for key in &old.unique_keys {
        let columns = carried_over(&key.columns, layout);
        let emptied = columns.is_empty() && !key.columns.is_empty();
        if !emptied && !clauses.dropped_keys.iter().any(|name| is_called(key, name)) {
            let renamed = clauses.renamed_keys.iter().find(|(name, _)| is_called(key, name));
            let name = renamed.map(|(_, name)| name.as_str().into()).or_else(|| key.name.clone());
            let is_certain = key.is_certain && !may_be_gone(key, clauses);
            keys.push(UniqueKey { name, columns, is_certain, ..key.clone() });
        }
    }
    for key in clauses.keys.iter().filter(|key| !key.primary) {
        let name = key.name.as_deref();
        let columns = match columns_of(key, layout) {
            // The server found the key present, and so never looked for its columns.
            Err(_) if key.if_not_exists => continue,
            columns => columns?,
        };
        let new = declared(key, columns, layout, kind);
        let namesake = keys.iter().position(|other| name.is_some_and(|name| is_called(other, name)));
        let is_alike = |other: &UniqueKey| {
            (&other.name, &other.columns, other.using_hash) == (&new.name, &new.columns, new.using_hash)
        };
        if key.if_not_exists && (namesake.is_some() || keys.iter().any(is_alike)) {
            continue;
        }
        if let Some(stale) = namesake {
            keys.remove(stale);
        }
        if keys.len() == MAX_KEYS {
            return Err(NotUnderstood::Outcome("it has more keys than a server allows"));
        }
        keys.push(new);
    }
    Ok(keys)
}

fn declared(key: &Key, mut columns: Vec<usize>, layout: &Layout<'_>, kind: TableKind) -> UniqueKey {
    let is_prefix = |(&index, prefix): (&usize, &Option<u32>)| {
        prefix.is_some_and(|prefix| layout.column(index).length.is_none_or(|length| prefix < length.into()))
    };
    let is_partial = key.has_expression || key.period.is_some() || columns.iter().zip(&key.prefixes).any(is_prefix);
    let named_after = columns.first().filter(|_| key.name.is_none()).map(|&first| layout.column(first).name.clone());
    kind.trim_key(&mut columns);
    UniqueKey {
        name: key.name.as_deref().map(Box::from),
        columns,
        using_hash: key.using_hash,
        // An index that is not unique may have had the name. The server shows a period as two more columns.
        is_certain: !key.if_not_exists && key.period.is_none(),
        is_partial,
        named_after,
    }
}

/// Whether `clauses` drop or rename an index that may be `key`. Once renamed, it could be dropped unnoticed.
fn may_be_gone(key: &UniqueKey, clauses: &Clauses) -> bool {
    let constraints = clauses.dropped_constraints.0.iter().filter(|it| it.may_be_unique).map(|it| &it.name);
    let renamed = clauses.renamed_keys.iter().map(|(old, _)| old).filter(|_| key.name.is_none());
    let mut names = clauses.dropped_keys.iter().chain(constraints).chain(renamed);
    names
        .any(|name| is_called(key, name) || key.named_after.as_deref().is_some_and(|column| is_made_from(name, column)))
}

/// Whether the server may have given this `name` to an index on `column`. It shortens a long name to add a number.
fn is_made_from(name: &str, column: &str) -> bool {
    const SHORTENED_BYTES: usize = 58;
    let numbered = name.rsplit_once('_').filter(|(_, number)| number.parse::<u8>().is_ok());
    same_identifier(name, column)
        || numbered.is_some_and(|(stem, _)| same_identifier(stem, column) || stem.len() >= SHORTENED_BYTES)
}

fn is_called(key: &UniqueKey, name: &str) -> bool {
    key.name.as_deref().is_some_and(|own| same_identifier(own, name))
}

fn carried_over(parts: &[usize], layout: &Layout<'_>) -> Vec<usize> {
    parts.iter().filter_map(|&part| layout.key_successor(part)).collect()
}

fn columns_of(key: &Key, layout: &Layout<'_>) -> Result<Vec<usize>> {
    key.columns.iter().map(|name| layout.index_of(name)).collect()
}

/// A part `WITHOUT OVERLAPS` stands for the end and the start of its period. The catalog keeps no periods, so the
/// statement must declare it too.
fn period_columns(key: &Key, clauses: &Clauses, layout: &Layout<'_>) -> Result<Vec<usize>> {
    let Some(name) = &key.period else { return Ok(Vec::new()) };
    let period = clauses.periods.iter().find(|period| same_identifier(&period.name, name));
    let period = period.ok_or(NotUnderstood::Outcome("the columns of the period in its primary key are not known"))?;
    Ok(vec![layout.index_of(&period.end)?, layout.index_of(&period.start)?])
}
