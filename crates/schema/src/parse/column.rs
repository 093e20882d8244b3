//! A column's definition: its name, its type and its attributes.
//!
//! An attribute that is not known here might change how values are stored, so it is an error rather than skipped.

use rowtide_charset::Charset;

use super::cursor::Cursor;
use super::data_type::typed_column;
use super::expression::{between, in_parentheses};
use super::foreign_key::reference;
use super::lexer::Token;
use super::options::{charset_name, collation, eat_charset_keyword};
use crate::ast::{
    Attributes, Clauses, ColumnClause, ColumnPlacement, DeclaredColumn, DeclaredForeignKey, DeclaredType, Key,
};
use crate::error::Result;
use crate::{DataType, Expression, Generated, same_identifier};

/// Attributes that the catalog does not keep, and that take no value.
#[rustfmt::skip]
const PLAIN_ATTRIBUTES: &[&str] = &[
    "SIGNED", "VISIBLE", "INVISIBLE", "GENERATED ALWAYS", "VIRTUAL", "ENFORCED", "NOT ENFORCED", "NOT SECONDARY",
    "ENABLE", "WITHOUT SYSTEM VERSIONING",
];

/// The same, with a value. The table map says which columns are compressed.
#[rustfmt::skip]
const VALUED_ATTRIBUTES: &[&str] = &[
    "COMMENT", "SRID", "STORAGE", "COLUMN_FORMAT", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE",
];

/// Reads a column with its place, and adds it to `clauses` with the keys that it declares.
pub(super) fn column_clause(
    cursor: &mut Cursor<'_>,
    replaces: Option<String>,
    conditional: bool,
    clauses: &mut Clauses,
) -> Result<()> {
    let name = cursor.unqualified_name()?;
    let serial = cursor.at_any(&["SERIAL"]);
    let (column, attributes) = definition(cursor, name)?;
    let key =
        |primary| Key { primary, if_not_exists: conditional, columns: vec![column.name.clone()], ..Key::default() };
    let version = cursor.session().version;
    clauses.keys.extend(attributes.primary.then(|| key(true)));
    // MariaDB makes one key of the two.
    if (attributes.unique || serial) && !(attributes.primary && version.is_mariadb()) {
        clauses.keys.push(key(false));
    }
    // Older releases accept `REFERENCES` here, and ignore it.
    if version.is_mariadb() && !cursor.session().has_innodb_parse_foreign_keys() || version.is_mysql_since(90000) {
        clauses
            .foreign_keys
            .0
            .extend(attributes.foreign_key.map(|key| DeclaredForeignKey { if_not_exists: conditional, ..key }));
    }
    if attributes.versioned {
        clauses.versioned.get_or_insert(true);
    }
    let place = if cursor.eat("FIRST") {
        Some(ColumnPlacement::First)
    } else if cursor.eat("AFTER") {
        Some(ColumnPlacement::After(cursor.name()?))
    } else {
        None
    };
    clauses.columns.push(ColumnClause { replaces, conditional, column, place });
    Ok(())
}

/// What a column's attributes say about its table.
#[derive(Default)]
pub(super) struct TableAttributes {
    primary: bool,
    unique: bool,
    versioned: bool,
    foreign_key: Option<DeclaredForeignKey>,
}

/// Reads a type and all the attributes that follow it. What comes next is for the caller to judge.
pub(super) fn definition(cursor: &mut Cursor<'_>, name: String) -> Result<(DeclaredColumn, TableAttributes)> {
    let mut column = typed_column(cursor, name)?;
    let mut table = TableAttributes::default();
    let mut constraint_name = None;
    while !cursor.at_item_end() {
        if cursor.eat_any(&["PRIMARY KEY", "KEY"]) {
            table.primary = true;
        } else if cursor.eat_any(&["UNIQUE KEY", "UNIQUE"]) {
            table.unique = true;
        } else if cursor.eat("SERIAL DEFAULT VALUE") {
            table.unique = true;
            set_auto_increment(&mut column.attributes.0);
        } else if cursor.eat("CONSTRAINT") {
            constraint_name = (!cursor.at_any(&["CHECK", "REFERENCES"])).then(|| cursor.name()).transpose()?;
        } else if cursor.eat("REFERENCES") {
            let key = reference(cursor, vec![column.name.clone()])?;
            let name = constraint_name.take().filter(|_| cursor.session().version.is_mariadb());
            table.foreign_key = Some(DeclaredForeignKey { name, ..key });
        } else if cursor.eat("WITH SYSTEM VERSIONING") {
            table.versioned = true;
        } else if !(shaping_attribute(cursor, &mut column)?
            || value_attribute(cursor, &mut column.attributes.0)?
            || skip_attribute(cursor)?)
        {
            break;
        }
    }
    Ok((column, table))
}

fn shaping_attribute(cursor: &mut Cursor<'_>, column: &mut DeclaredColumn) -> Result<bool> {
    if cursor.at_any(&["UNSIGNED", "ZEROFILL"]) {
        column.attributes.0.zerofill |= cursor.at_any(&["ZEROFILL"]);
        column.attributes.0.unsigned = true;
        cursor.advance();
        if let DeclaredType::Final(DataType::Int { unsigned, .. }) = &mut column.data_type {
            *unsigned = true;
        }
    } else if eat_charset_keyword(cursor) {
        column.charset = Some(charset_name(cursor)?);
    } else if cursor.eat("COLLATE") {
        let (name, charset) = collation(cursor)?;
        column.charset = column.charset.or(charset);
        column.attributes.0.collation = Some(name);
    } else if cursor.eat("BINARY") {
        column.attributes.0.compares_bytes = true;
    } else if cursor.eat("ASCII") {
        column.charset = Some(Charset::LATIN1);
    } else if cursor.eat("UNICODE") {
        column.charset = Some(Charset::UCS2);
    } else if cursor.eat("BYTE") {
        column.charset = Some(Charset::BINARY);
    } else if cursor.eat("AS ROW") {
        column.row_end = cursor.at_any(&["END"]);
        cursor.advance();
        column.attributes.0.is_row_time = true;
        column.attributes.0.nullable = Some(false);
    } else if cursor.eat("CHECK") {
        // A column has one check at most, so this one replaces the one that MariaDB's JSON implies.
        column.json_check = cursor.session().version.is_mariadb() && is_json_check(*cursor, &column.name);
        cursor.skip()?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// Reads an attribute that says which values the column gets, if one comes next.
fn value_attribute(cursor: &mut Cursor<'_>, attributes: &mut Attributes) -> Result<bool> {
    if cursor.eat("NOT NULL") {
        attributes.nullable = Some(false);
    } else if cursor.eat("NULL") {
        attributes.nullable = Some(true);
    } else if cursor.eat("AUTO_INCREMENT") {
        set_auto_increment(attributes);
    } else if cursor.eat("DEFAULT") {
        attributes.default = Some(default_value(cursor)?);
    } else if cursor.eat("ON UPDATE") {
        skip_operand(cursor)?;
        attributes.on_update_now = true;
    } else if cursor.eat("AS") {
        let expression = in_parentheses(cursor)?;
        attributes.generated = Some(Generated { expression, stored: cursor.eat_any(&["STORED", "PERSISTENT"]) });
    } else {
        return Ok(false);
    }
    Ok(true)
}

fn set_auto_increment(attributes: &mut Attributes) {
    attributes.auto_increment = true;
    attributes.nullable = Some(false);
}

/// Reads what follows `DEFAULT`.
pub(super) fn default_value(cursor: &mut Cursor<'_>) -> Result<Expression> {
    let start = *cursor;
    skip_operand(cursor)?;
    Ok(between(start, cursor))
}

fn skip_attribute(cursor: &mut Cursor<'_>) -> Result<bool> {
    if cursor.eat_any(PLAIN_ATTRIBUTES) {
        return Ok(true);
    }
    if cursor.eat_any(VALUED_ATTRIBUTES) {
        cursor.eat_symbol('=');
        cursor.skip()?;
    } else if cursor.session().version.is_mariadb() && cursor.ahead().at_symbol('=') {
        // An attribute that a storage engine defines, REF_SYSTEM_ID, or COMPRESSED with a method.
        *cursor = cursor.ahead().ahead();
        cursor.skip()?;
    } else {
        return Ok(cursor.eat("COMPRESSED"));
    }
    Ok(true)
}

/// Skips a default value. Without parentheses it has no operators, so it ends with its first operand.
fn skip_operand(cursor: &mut Cursor<'_>) -> Result<()> {
    // Signs, and the marks of `@variable` and `\N`.
    while matches!(cursor.token, Token::Symbol('+' | '-' | '@' | '\\')) {
        cursor.advance();
    }
    if cursor.at_any(&["CASE"]) {
        return skip_case(cursor);
    }
    cursor.eat_any(&["NEXT VALUE FOR", "PREVIOUS VALUE FOR"]);
    match cursor.token {
        Token::Word(_) | Token::Name(_) | Token::QuotedName { .. } => {
            cursor.unqualified_name()?;
            skip_arguments(cursor)?;
        }
        _ => cursor.skip()?,
    }
    // The literal behind `_utf8mb4` or `DATE`, or further pieces of a string.
    while matches!(cursor.token, Token::Text { .. } | Token::Bytes { .. }) {
        cursor.advance();
    }
    Ok(())
}

fn skip_case(cursor: &mut Cursor<'_>) -> Result<()> {
    let mut open = 0_usize;
    loop {
        if cursor.eat("CASE") {
            open += 1;
        } else if !cursor.eat("END") {
            cursor.skip()?;
        } else if open > 1 {
            open -= 1;
        } else {
            return Ok(());
        }
    }
}

fn skip_arguments(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.at_symbol('(') { cursor.skip() } else { Ok(()) }
}

/// Whether the parentheses at `cursor` hold `json_valid(column)` and nothing else.
fn is_json_check(mut cursor: Cursor<'_>, column: &str) -> bool {
    let mut open = 0_usize;
    let mut enter = |cursor: &mut Cursor<'_>| {
        while cursor.eat_symbol('(') {
            open += 1;
        }
    };
    enter(&mut cursor);
    let is_call = cursor.name().is_ok_and(|function| function.eq_ignore_ascii_case("json_valid"));
    enter(&mut cursor);
    is_call
        && cursor.unqualified_name().is_ok_and(|name| same_identifier(&name, column))
        && (0..open).all(|_| cursor.eat_symbol(')'))
}
