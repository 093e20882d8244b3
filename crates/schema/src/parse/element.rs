//! The items between the parentheses of a table's definition, which `ADD` takes too: columns, keys and periods.

use super::column::column_clause;
use super::cursor::Cursor;
use super::foreign_key::foreign_key;
use crate::ast::{Clauses, Key, Period};
use crate::error::Result;

/// The reserved words that start a constraint.
const CONSTRAINTS: &[&str] = &["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"];

/// The reserved words that start an index that is no constraint.
const INDEXES: &[&str] = &["KEY", "INDEX", "FULLTEXT", "SPATIAL"];

/// From this release of MariaDB on, `VECTOR` is reserved and starts an index.
const VECTOR_INDEX_SINCE: u32 = 110_700;

/// Reads one item into `clauses`. `if_not_exists` is for a column, and comes from the `ADD` in front of it.
pub(super) fn element(cursor: &mut Cursor<'_>, if_not_exists: bool, clauses: &mut Clauses) -> Result<()> {
    let mut key = Key::default();
    if cursor.eat("CONSTRAINT") {
        key.if_not_exists = cursor.eat("IF NOT EXISTS");
        if !cursor.at_any(CONSTRAINTS) {
            key.name = Some(cursor.unqualified_name()?);
        }
    }
    let version = cursor.session().version;
    let vector_index = version.is_mariadb() && version.number >= VECTOR_INDEX_SINCE && cursor.at_any(&["VECTOR"]);
    key.primary = cursor.eat("PRIMARY KEY");
    if key.primary || cursor.eat_any(&["UNIQUE KEY", "UNIQUE INDEX", "UNIQUE"]) {
        key_head(cursor, &mut key)?;
        key_body(cursor, &mut key)?;
        clauses.keys.push(key);
    } else if cursor.eat("FOREIGN KEY") {
        match foreign_key(&mut { *cursor }, key.name, key.if_not_exists) {
            Ok(key) => clauses.foreign_keys.0.push(key),
            Err(_) => clauses.has_unread_detail.0 = true,
        }
        cursor.skip_clause()?;
    } else if cursor.at_any(CONSTRAINTS) || cursor.at_any(INDEXES) || vector_index {
        cursor.skip_clause()?;
    } else if cursor.eat_any(&["PERIOD FOR", "PERIOD IF NOT EXISTS FOR"]) {
        clauses.periods.push(period(cursor)?);
    } else {
        column_clause(cursor, None, if_not_exists, clauses)?;
    }
    Ok(())
}

/// Reads a key's name and type, up to its parts or to the `ON` of `CREATE INDEX`.
pub(super) fn key_head(cursor: &mut Cursor<'_>, key: &mut Key) -> Result<()> {
    key.if_not_exists |= cursor.eat("IF NOT EXISTS");
    while !cursor.at_symbol('(') && !cursor.at_any(&["ON"]) {
        if !eat_index_type(cursor, key) {
            key.name = Some(cursor.unqualified_name()?);
        }
    }
    Ok(())
}

/// Reads a key's parts and options.
pub(super) fn key_body(cursor: &mut Cursor<'_>, key: &mut Key) -> Result<()> {
    cursor.list_in_parentheses(|cursor| {
        if cursor.at_symbol('(') {
            key.has_expression = true;
        } else {
            let name = cursor.name()?;
            if cursor.eat("WITHOUT OVERLAPS") {
                key.period = Some(name);
            } else {
                key.columns.push(name);
                key.prefixes.push(cursor.at_symbol('(').then(|| cursor.ahead().number().unwrap_or(0)));
            }
        }
        cursor.skip_item()
    })?;
    while !cursor.at_clause_end() {
        if !eat_index_type(cursor, key) {
            cursor.skip()?;
        }
    }
    Ok(())
}

fn eat_index_type(cursor: &mut Cursor<'_>, key: &mut Key) -> bool {
    let hash = cursor.eat_any(&["USING HASH", "TYPE HASH"]);
    key.using_hash |= hash;
    hash || cursor.eat_any(&["USING BTREE", "TYPE BTREE", "USING RTREE", "TYPE RTREE"])
}

fn period(cursor: &mut Cursor<'_>) -> Result<Period> {
    let name = cursor.name()?;
    let [start, end] = cursor.list_in_parentheses(Cursor::name)?.try_into().map_err(|_| cursor.unexpected())?;
    Ok(Period { name, start, end })
}
