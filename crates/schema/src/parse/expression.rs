//! Expressions, which are kept as text. Only their names and the simplest constants are understood.

use std::sync::LazyLock;

use rowtide_binlog::{Flavor, ServerVersion};

use super::cursor::Cursor;
use super::lexer::Token;
use super::literal;
use crate::constant::{Constant, SECONDS_PER_DAY, parse_datetime, to_seconds};
use crate::error::Result;
use crate::{Expression, Session};

const NOW: &[&str] = &["CURRENT_TIMESTAMP", "NOW", "LOCALTIME", "LOCALTIMESTAMP"];

/// The session in which an [`Expression`] is read.
static PLAIN: LazyLock<Session> =
    LazyLock::new(|| Session::new(ServerVersion { flavor: Flavor::MySql, number: 80400 }, None));

pub(super) fn cursor_at(sql: &str) -> Cursor<'_> {
    Cursor::new(sql, &PLAIN)
}

/// The tokens from `start` up to `end`.
pub(super) fn between(start: Cursor<'_>, end: &Cursor<'_>) -> Expression {
    spell(start, Some(end), |_| None)
}

/// Reads parentheses, and returns what they hold.
pub(super) fn in_parentheses(cursor: &mut Cursor<'_>) -> Result<Expression> {
    cursor.expect_symbol('(')?;
    let start = *cursor;
    cursor.list(Cursor::skip_item)?;
    let expression = between(start, cursor);
    cursor.expect_symbol(')')?;
    Ok(expression)
}

/// An expression as `information_schema` shows it. MySQL 8 escapes it once more, as if it stood in a string.
pub(crate) fn described_expression(shown: &str, version: ServerVersion) -> Expression {
    Expression(if version.is_mysql_since(80000) { literal::unescape(shown, '\0', true).into() } else { shown.into() })
}

/// `expression`, with what `replace` gives in place of each name that may be a column's.
pub(crate) fn replace_names<'a>(expression: &Expression, replace: impl FnMut(&str) -> Option<&'a str>) -> Expression {
    spell(cursor_at(expression.sql()), None, replace)
}

fn spell<'a>(
    mut cursor: Cursor<'_>,
    end: Option<&Cursor<'_>>,
    mut replace: impl FnMut(&str) -> Option<&'a str>,
) -> Expression {
    let mut sql = String::new();
    while cursor.token != Token::End && end.is_none_or(|end| cursor.is_before(end)) {
        if cursor.is_spaced() && !sql.is_empty() {
            sql.push(' ');
        }
        let next = cursor.ahead();
        let mut name_of = |name: &str| if next.at_symbol('(') || next.at_symbol('.') { None } else { replace(name) };
        sql += &match cursor.token {
            Token::Word(word) | Token::Name(word) => name_of(word).map_or_else(|| word.to_owned(), backticked),
            Token::QuotedName { .. } => {
                let name = { cursor }.name().unwrap_or_default();
                backticked(name_of(&name).unwrap_or(&name))
            }
            Token::Text { .. } => quoted_text(&{ cursor }.text().unwrap_or_default()),
            Token::Number(number) => number.to_owned(),
            Token::Bytes { digits, bits: 1 } => format!("b'{digits}'"),
            Token::Bytes { digits, .. } => format!("x'{digits:0>width$}'", width = digits.len().next_multiple_of(2)),
            Token::Symbol(symbol) => symbol.to_string(),
            Token::Unclosed | Token::End => String::new(),
        };
        cursor = next;
    }
    Expression(sql.into())
}

pub(crate) fn backticked(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(crate) fn quoted_text(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', "''").replace('\0', r"\0"))
}

/// The constant that all of `expression` is, if it is one.
pub(crate) fn constant(expression: &Expression) -> Option<Constant> {
    let mut cursor = cursor_at(expression.sql());
    let mut open = 0_usize;
    while cursor.eat_symbol('(') {
        open += 1;
    }
    let constant = read_constant(&mut cursor)?;
    ((0..open).all(|_| cursor.eat_symbol(')')) && cursor.at_end()).then_some(constant)
}

/// Reads a literal, or a function of a date with which partitions are commonly limited.
pub(super) fn read_constant(cursor: &mut Cursor<'_>) -> Option<Constant> {
    if cursor.eat_any(NOW) {
        if cursor.at_symbol('(') {
            cursor.skip().ok()?;
        }
        return Some(Constant::Now);
    }
    let (Token::Word(function), true) = (cursor.token, cursor.ahead().at_symbol('(')) else {
        return read_literal(cursor);
    };
    *cursor = cursor.ahead().ahead();
    let Constant::Text(argument) = read_literal(cursor)? else { return None };
    let time = parse_datetime(&argument).filter(|_| cursor.eat_symbol(')'))?;
    let number = match &*function.to_ascii_lowercase() {
        "year" => time.year().into(),
        "to_days" => to_seconds(time) / SECONDS_PER_DAY,
        "to_seconds" => to_seconds(time),
        _ => return None,
    };
    Some(Constant::Number(number.to_string()))
}

fn read_literal(cursor: &mut Cursor<'_>) -> Option<Constant> {
    let sign = if cursor.eat_symbol('-') { "-" } else { "" };
    cursor.eat_symbol('+');
    if let Token::Number(number) = cursor.token {
        cursor.advance();
        return Some(Constant::Number(format!("{sign}{number}")));
    }
    let has_prefix = cursor.eat_any(&["DATE", "TIME", "TIMESTAMP", "N"]);
    // Under another character set than the client's, only ASCII is sure to mean what it seems to.
    let introducer = match cursor.token {
        Token::Word(word) if word.starts_with('_') => Some(word),
        _ => None,
    };
    if introducer.is_some() {
        cursor.advance();
    }
    let is_wide = introducer.is_some_and(|name| !name.starts_with("_utf8") && name != "_latin1" && name != "_binary");
    let constant = match cursor.token {
        _ if !sign.is_empty() || is_wide => return None,
        Token::Text { .. } => {
            let text: String = std::iter::from_fn(|| cursor.text().ok()).collect();
            return (introducer.is_none() || text.is_ascii()).then_some(Constant::Text(text));
        }
        Token::Bytes { digits, bits } => Constant::Bytes(literal::bytes(digits, bits)?),
        Token::Word(word) if !has_prefix && introducer.is_none() => match &*word.to_ascii_uppercase() {
            "NULL" => Constant::Null,
            "MAXVALUE" => Constant::MaxValue,
            "TRUE" => Constant::Number("1".into()),
            "FALSE" => Constant::Number("0".into()),
            _ => return None,
        },
        _ => return None,
    };
    cursor.advance();
    Some(constant)
}
