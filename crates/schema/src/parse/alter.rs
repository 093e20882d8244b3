//! `ALTER` statements.

use super::column::{column_clause, default_value};
use super::cursor::Cursor;
use super::element::element;
use super::lexer::Token;
use super::options::{charset_option, database_options, table_option};
use super::other_object;
use super::partition::partition_change;
use crate::ast::{Action, Alter, Clauses, ColumnReference, DroppedConstraint, Encoding};
use crate::error::Result;
use crate::{Expression, TableName};

/// Whole clauses that have no bearing on a row's shape.
#[rustfmt::skip]
const PLAIN_CLAUSES: &[&str] = &[
    "DISABLE KEYS", "ENABLE KEYS", "FORCE", "WITH VALIDATION", "WITHOUT VALIDATION", "UPGRADE PARTITIONING",
];

/// Beginnings of such clauses, which reach to the next comma. `ALTER` sets visibility or enforcement.
const SKIPPED_CLAUSES: &[&str] = &["ALTER", "DROP CHECK", "DROP PERIOD FOR", "DROP PERIOD IF EXISTS FOR"];

/// Beginnings of such clauses, which no other clause may follow.
#[rustfmt::skip]
const FINAL_CLAUSES: &[&str] = &[
    "ANALYZE PARTITION", "CHECK PARTITION", "COALESCE PARTITION", "OPTIMIZE PARTITION", "REBUILD PARTITION",
    "REPAIR PARTITION", "SECONDARY_LOAD", "SECONDARY_UNLOAD",
];

/// Reads what follows `ALTER`.
pub(super) fn alter(cursor: &mut Cursor<'_>) -> Result<Action> {
    if cursor.eat_any(&["DATABASE", "SCHEMA"]) {
        return database(cursor);
    }
    cursor.eat("ONLINE");
    let ignores_errors = cursor.eat("IGNORE");
    cursor.eat("ONLINE");
    if !cursor.eat("TABLE") {
        return other_object(cursor);
    }
    let if_exists = cursor.eat("IF EXISTS");
    let mut alter = Alter { if_exists, announced: true, ignores_errors, ..Alter::new(cursor.table_name()?) };
    let start = *cursor;
    alter.clauses.adds_check.0 = adds_check(start);
    Ok(match all_clauses(cursor, &mut alter) {
        Ok(()) => Action::AlterTable(Box::new(alter)),
        Err(reason) => Action::unclear(named_tables(alter.name, start), reason),
    })
}

/// A check may be a clause of its own, or stand among a column's attributes.
fn adds_check(mut cursor: Cursor<'_>) -> bool {
    while cursor.token != Token::End {
        if cursor.at_any(&["ENFORCED"]) || cursor.at_any(&["CHECK"]) && cursor.ahead().at_symbol('(') {
            return true;
        }
        cursor.advance();
    }
    false
}

fn database(cursor: &mut Cursor<'_>) -> Result<Action> {
    // The name is optional, and may itself be a word such as `charset`.
    if let Ok(encoding) = database_options(*cursor) {
        return Ok(Action::AlterDatabase { name: cursor.default_database()?, encoding });
    }
    let nameless = cursor.at_any(&["DEFAULT", "CHARACTER", "CHAR", "COLLATE"]);
    let name = if nameless { cursor.default_database()? } else { cursor.name()? };
    Ok(Action::AlterDatabase { name, encoding: database_options(*cursor).unwrap_or(Encoding::UNCLEAR) })
}

fn all_clauses(cursor: &mut Cursor<'_>, alter: &mut Alter) -> Result<()> {
    cursor.skip_lock_wait()?;
    while !cursor.at_end() {
        if let Some(change) = partition_change(cursor)? {
            alter.partitions = Some(change);
            return cursor.skip_rest();
        }
        match new_table_name(cursor) {
            Some(name) => alter.new_name = Some(name?),
            None => clause(cursor, &mut alter.clauses)?,
        }
        // Table options and partitioning need no comma in front.
        cursor.eat_symbol(',');
    }
    Ok(())
}

fn clause(cursor: &mut Cursor<'_>, clauses: &mut Clauses) -> Result<()> {
    if cursor.eat_any(PLAIN_CLAUSES) {
        return Ok(());
    }
    if let Some(default) = new_default(cursor) {
        clauses.defaults.0.push(default?);
    } else if cursor.eat("REMOVE PARTITIONING") {
        clauses.partitioning.0 = Some(None);
    } else if cursor.eat("ORDER BY") {
        cursor.list(Cursor::skip_clause)?;
    } else if cursor.eat_any(SKIPPED_CLAUSES) {
        cursor.skip_clause()?;
    } else if cursor.eat_any(FINAL_CLAUSES) {
        cursor.skip_rest()?;
    } else if cursor.eat("ADD") {
        add(cursor, clauses)?;
    } else if cursor.eat("DROP") {
        drop(cursor, clauses)?;
    } else if cursor.eat("CHANGE") {
        let old = column_reference(cursor)?;
        column_clause(cursor, Some(old.name), old.if_exists, clauses)?;
    } else if cursor.eat("MODIFY") {
        cursor.eat("COLUMN");
        let if_exists = cursor.eat("IF EXISTS");
        let name = { *cursor }.unqualified_name()?;
        column_clause(cursor, Some(name), if_exists, clauses)?;
    } else if cursor.eat_any(&["RENAME INDEX", "RENAME KEY"]) {
        let old = column_reference(cursor)?;
        cursor.expect("TO")?;
        clauses.renamed_keys.push((old.name, cursor.unqualified_name()?));
    } else if cursor.eat("RENAME") {
        let old = column_reference(cursor)?;
        cursor.expect("TO")?;
        clauses.renamed_columns.push((old, cursor.name()?));
    } else if cursor.eat("CONVERT TO") {
        if cursor.session().version.is_mysql57() {
            // Of a conversion and an option, the later one sets the table's default.
            clauses.encoding = Encoding::default();
        }
        charset_option(cursor, &mut clauses.convert_to)?;
        // The collation may settle the character set if that is DEFAULT; a default collation adds nothing.
        if !cursor.eat("COLLATE DEFAULT") && cursor.at_any(&["COLLATE"]) {
            charset_option(cursor, &mut clauses.convert_to)?;
        }
    } else {
        table_option(cursor, clauses)?;
    }
    Ok(())
}

fn add(cursor: &mut Cursor<'_>, clauses: &mut Clauses) -> Result<()> {
    if cursor.eat("SYSTEM VERSIONING") {
        clauses.versioned = Some(true);
        return Ok(());
    }
    cursor.eat("COLUMN");
    let if_not_exists = cursor.eat("IF NOT EXISTS");
    if cursor.at_symbol('(') {
        cursor.list_in_parentheses(|cursor| element(cursor, if_not_exists, clauses))?;
        return Ok(());
    }
    element(cursor, if_not_exists, clauses)
}

fn drop(cursor: &mut Cursor<'_>, clauses: &mut Clauses) -> Result<()> {
    if cursor.eat("SYSTEM VERSIONING") {
        clauses.versioned = Some(false);
    } else if cursor.eat_any(&["PRIMARY KEY", "CONSTRAINT PRIMARY KEY"]) {
        clauses.dropped_keys.push("PRIMARY".to_owned());
    } else if cursor.eat("FOREIGN KEY") {
        let is_foreign_key = !cursor.eat("IF EXISTS");
        let name = cursor.unqualified_name()?;
        clauses.dropped_constraints.0.push(DroppedConstraint { name, is_foreign_key, may_be_unique: false });
    } else if cursor.eat("CONSTRAINT") {
        let if_exists = cursor.eat("IF EXISTS");
        let name = cursor.unqualified_name()?;
        // With IF EXISTS, MariaDB passes over a hashed key. Keeping any unique key only loosens the bound on those.
        clauses.dropped_keys.extend((!if_exists || name.eq_ignore_ascii_case("PRIMARY")).then(|| name.clone()));
        clauses.dropped_constraints.0.push(DroppedConstraint { name, is_foreign_key: false, may_be_unique: true });
    } else if cursor.eat_any(&["INDEX", "KEY"]) {
        cursor.eat("IF EXISTS");
        clauses.dropped_keys.push(cursor.unqualified_name()?);
    } else {
        clauses.dropped_columns.push(column_reference(cursor)?);
        cursor.eat_any(&["RESTRICT", "CASCADE"]);
    }
    Ok(())
}

/// Reads a clause that sets or drops a column's default, if one comes next.
fn new_default(cursor: &mut Cursor<'_>) -> Option<Result<(String, Option<Expression>)>> {
    let mut rest = *cursor;
    let column = rest.eat("ALTER").then(|| column_reference(&mut rest).ok())??.name;
    let default = if rest.eat("SET DEFAULT") {
        default_value(&mut rest).map(Some)
    } else {
        rest.eat("DROP DEFAULT").then_some(Ok(None))?
    };
    *cursor = rest;
    Some(default.and_then(|default| cursor.skip_clause().map(|()| (column, default))))
}

fn column_reference(cursor: &mut Cursor<'_>) -> Result<ColumnReference> {
    cursor.eat("COLUMN");
    Ok(ColumnReference { if_exists: cursor.eat("IF EXISTS"), name: cursor.unqualified_name()? })
}

/// Reads a clause that renames the table itself, if one comes next.
fn new_table_name(cursor: &mut Cursor<'_>) -> Option<Result<TableName>> {
    if cursor.at_any(&["RENAME COLUMN", "RENAME INDEX", "RENAME KEY"]) || !cursor.eat("RENAME") {
        return None;
    }
    if !cursor.eat_any(&["TO", "AS"]) {
        cursor.eat_symbol('=');
    }
    Some(cursor.table_name())
}

/// The altered table, and every other that clauses which were not understood seem to name.
fn named_tables(altered: TableName, mut cursor: Cursor<'_>) -> Vec<TableName> {
    let mut names = vec![altered];
    while cursor.token != Token::End {
        match new_table_name(&mut cursor).or_else(|| cursor.eat("TABLE").then(|| cursor.table_name())) {
            Some(name) => names.extend(name),
            None => cursor.advance(),
        }
    }
    names
}
