//! Foreign keys, as constraints of their own and as attributes of a column.

use super::cursor::Cursor;
use crate::ReferentialAction;
use crate::ast::DeclaredForeignKey;
use crate::error::Result;

/// Reads what follows `FOREIGN KEY`. `name` and `if_not_exists` come from the `CONSTRAINT` in front.
pub(super) fn foreign_key(
    cursor: &mut Cursor<'_>,
    name: Option<String>,
    if_not_exists: bool,
) -> Result<DeclaredForeignKey> {
    let if_not_exists = cursor.eat("IF NOT EXISTS") || if_not_exists;
    let index_name = (!cursor.at_symbol('(')).then(|| cursor.unqualified_name()).transpose()?;
    let columns = column_list(cursor)?;
    cursor.expect("REFERENCES")?;
    Ok(DeclaredForeignKey { name, index_name, if_not_exists, ..reference(cursor, columns)? })
}

/// Reads what follows `REFERENCES`.
pub(super) fn reference(cursor: &mut Cursor<'_>, columns: Vec<String>) -> Result<DeclaredForeignKey> {
    cursor.eat_symbol('.');
    let first = cursor.name()?;
    let (parent_database, parent_table) =
        if cursor.eat_symbol('.') { (Some(first), cursor.name()?) } else { (None, first) };
    let parent_columns = if cursor.at_symbol('(') { column_list(cursor)? } else { Vec::new() };
    let mut key = DeclaredForeignKey {
        name: None,
        index_name: None,
        if_not_exists: false,
        columns,
        parent_database,
        parent_table,
        parent_columns,
        may_be_overlooked: cursor.eat_any(&["MATCH FULL", "MATCH PARTIAL", "MATCH SIMPLE"]),
        on_delete: ReferentialAction::Restrict,
        on_update: ReferentialAction::Restrict,
    };
    loop {
        if cursor.eat("ON DELETE") {
            key.on_delete = action(cursor)?;
        } else if cursor.eat("ON UPDATE") {
            key.on_update = action(cursor)?;
        } else {
            key.may_be_overlooked |= cursor.has_met_executable_comment();
            return Ok(key);
        }
    }
}

/// The columns may have a direction or a length, as those of an index may.
fn column_list(cursor: &mut Cursor<'_>) -> Result<Vec<String>> {
    cursor.list_in_parentheses(|cursor| {
        let name = cursor.name()?;
        cursor.skip_item().map(|()| name)
    })
}

fn action(cursor: &mut Cursor<'_>) -> Result<ReferentialAction> {
    let rule =
        ["CASCADE", "SET NULL", "RESTRICT", "NO ACTION", "SET DEFAULT"].into_iter().find(|rule| cursor.eat(rule));
    rule.map(ReferentialAction::from_rule).ok_or_else(|| cursor.unexpected())
}
