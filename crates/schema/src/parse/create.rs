//! `CREATE` statements.

use super::cursor::Cursor;
use super::element::{element, key_body, key_head};
use super::lexer::Token;
use super::options::{database_options, table_option};
use super::other_object;
use crate::TableName;
use crate::ast::{Action, Alter, Body, Clauses, Encoding, IfPresent, Key};
use crate::error::Result;

/// Reads what follows `CREATE`.
pub(super) fn create(cursor: &mut Cursor<'_>) -> Result<Action> {
    let replace = cursor.eat("OR REPLACE");
    let temporary = cursor.eat("TEMPORARY");
    let sequence = cursor.eat("SEQUENCE");
    if sequence || cursor.eat("TABLE") {
        let if_present = if_present(cursor, replace);
        let name = cursor.table_name()?;
        if temporary {
            return Ok(Action::CreateTemporary(name));
        }
        let body = if sequence { Body::Sequence } else { table_body(cursor).unwrap_or_else(Body::Unclear) };
        return Ok(Action::CreateTable { name, if_present, body });
    }
    if cursor.eat_any(&["DATABASE", "SCHEMA"]) {
        let if_present = if_present(cursor, replace);
        let name = cursor.name()?;
        let encoding = database_options(*cursor).unwrap_or(Encoding::UNCLEAR);
        return Ok(Action::CreateDatabase { name, if_present, encoding });
    }
    let unique = cursor.eat("UNIQUE INDEX");
    if unique || cursor.eat_any(&["INDEX", "FULLTEXT INDEX", "SPATIAL INDEX", "VECTOR INDEX"]) {
        return index(cursor, unique, replace);
    }
    if let Some(copy) = mirror(*cursor) {
        return Ok(Action::Mirror(copy));
    }
    view_name(*cursor).map_or_else(|| other_object(cursor), |name| Ok(Action::CreateView(name)))
}

/// The table into which a trigger of pt-online-schema-change's repeats inserts. The server puts the definer in front.
fn mirror(mut cursor: Cursor<'_>) -> Option<TableName> {
    let skip_past = |cursor: &mut Cursor<'_>, phrase| {
        while !cursor.eat(phrase) {
            cursor.skip().ok()?;
        }
        Some(())
    };
    skip_past(&mut cursor, "TRIGGER")?;
    cursor.name().ok().filter(|name| name.starts_with("pt_osc_") && name.ends_with("_ins"))?;
    skip_past(&mut cursor, "REPLACE INTO")?;
    cursor.table_name().ok()
}

/// The server logs a view with its algorithm, its definer and its kind of security spelt out.
fn view_name(mut cursor: Cursor<'_>) -> Option<TableName> {
    if cursor.eat("ALGORITHM") {
        while !cursor.eat_any(&["SQL SECURITY DEFINER", "SQL SECURITY INVOKER"]) {
            cursor.skip().ok()?;
        }
    }
    cursor.eat_any(&["VIEW IF NOT EXISTS", "VIEW"]).then(|| cursor.table_name().ok())?
}

fn if_present(cursor: &mut Cursor<'_>, replace: bool) -> IfPresent {
    match (cursor.eat("IF NOT EXISTS"), replace) {
        (true, _) => IfPresent::Keep,
        (false, true) => IfPresent::Replace,
        (false, false) => IfPresent::Fail,
    }
}

fn table_body(cursor: &mut Cursor<'_>) -> Result<Body> {
    let mut like = *cursor;
    like.eat_symbol('(');
    if like.eat("LIKE") {
        let source = like.table_name()?;
        like.eat_symbol(')');
        like.expect_end()?;
        return Ok(Body::Like(source));
    }
    if holds_query(*cursor) {
        return Ok(Body::Query);
    }
    let mut clauses = Clauses::default();
    cursor.list_in_parentheses(|cursor| element(cursor, false, &mut clauses))?;
    while !cursor.at_end() {
        table_option(cursor, &mut clauses)?;
        cursor.eat_symbol(',');
    }
    Ok(Body::Clauses(Box::new(clauses)))
}

/// Whether a query follows. Its first words are reserved, and a definition has no use for them but for the `VALUES`
/// of a partition.
fn holds_query(mut cursor: Cursor<'_>) -> bool {
    while cursor.token != Token::End {
        if cursor.at_any(&["SELECT", "TABLE"]) || cursor.eat("VALUES") && !cursor.at_any(&["LESS", "IN"]) {
            return true;
        }
        cursor.advance();
    }
    false
}

fn index(cursor: &mut Cursor<'_>, unique: bool, replace: bool) -> Result<Action> {
    let mut key = Key::default();
    key_head(cursor, &mut key)?;
    cursor.expect("ON")?;
    let mut alter = Alter::new(cursor.table_name()?);
    alter.clauses.dropped_keys.extend(key.name.clone().filter(|_| replace));
    if unique {
        if let Err(reason) = key_body(cursor, &mut key) {
            return Ok(Action::unclear(vec![alter.name], reason));
        }
        alter.clauses.keys.push(key);
    }
    Ok(Action::AlterTable(Box::new(alter)))
}
