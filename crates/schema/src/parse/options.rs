//! The options of tables and databases, of which little matters but the character set and the engine.

use rowtide_charset::Charset;

use super::cursor::Cursor;
use super::lexer::Token;
use super::partition::partitioning;
use crate::ast::{CharsetOption, Clauses, Encoding};
use crate::error::{NotUnderstood, Result, quoted};
use crate::session::spelled_by;

/// Table options that take one value, with or without `=`, and have no bearing on a row's shape.
#[rustfmt::skip]
const TABLE_OPTIONS: &[&str] = &[
    "COMMENT", "AUTO_INCREMENT", "ROW_FORMAT", "AUTOEXTEND_SIZE", "AVG_ROW_LENGTH", "CHECKSUM",
    "COMPRESSION", "CONNECTION", "DATA DIRECTORY", "DELAY_KEY_WRITE", "ENCRYPTION", "ENGINE_ATTRIBUTE",
    "INDEX DIRECTORY", "INSERT_METHOD", "KEY_BLOCK_SIZE", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM",
    "PASSWORD", "SECONDARY_ENGINE", "SECONDARY_ENGINE_ATTRIBUTE", "STATS_AUTO_RECALC", "STATS_PERSISTENT",
    "STATS_SAMPLE_PAGES", "STORAGE", "TABLESPACE", "TABLE_CHECKSUM", "TRANSACTIONAL", "UNION", "ALGORITHM", "LOCK",
];

/// Reads one table option, or the partitioning that ends a statement.
pub(super) fn table_option(cursor: &mut Cursor<'_>, clauses: &mut Clauses) -> Result<()> {
    if charset_option(cursor, &mut clauses.encoding)? {
        return Ok(());
    }
    if cursor.eat("ENGINE") {
        cursor.eat_symbol('=');
        clauses.engine = Some(name_or_text(cursor)?);
    } else if cursor.eat("PARTITION BY") {
        let read = partitioning(*cursor);
        clauses.has_unread_detail.0 |= read.is_err();
        clauses.partitioning.0 = Some(read.unwrap_or_default());
        cursor.skip_rest()?;
    } else if cursor.eat("WITH SYSTEM VERSIONING") {
        clauses.versioned = Some(true);
    } else if cursor.eat("SEQUENCE") {
        cursor.eat_symbol('=');
        clauses.sequence = Some(!cursor.eat("DEFAULT") && cursor.number()? != 0);
    } else if !cursor.eat("START TRANSACTION") {
        if !cursor.eat_any(TABLE_OPTIONS) {
            // Storage engines define options of their own, and those always have an equals sign.
            if !cursor.ahead().at_symbol('=') {
                return Err(cursor.unexpected());
            }
            cursor.name()?;
        }
        cursor.eat_symbol('=');
        cursor.eat_symbol('+');
        cursor.skip()?;
    }
    Ok(())
}

/// Reads the options of a database, to the end of the statement.
pub(super) fn database_options(mut cursor: Cursor<'_>) -> Result<Encoding> {
    let mut encoding = Encoding::default();
    while !cursor.at_end() {
        if cursor.eat_any(&["COMMENT", "ENCRYPTION", "DEFAULT ENCRYPTION"]) {
            cursor.eat_symbol('=');
            cursor.text()?;
        } else if cursor.eat("READ ONLY") {
            cursor.eat_symbol('=');
            cursor.skip()?;
        } else if !charset_option(&mut cursor, &mut encoding)? {
            return Err(cursor.unexpected());
        }
    }
    Ok(encoding)
}

/// Reads `[DEFAULT] CHARACTER SET` or `[DEFAULT] COLLATE`, if one comes next, and merges it into `encoding`.
pub(super) fn charset_option(cursor: &mut Cursor<'_>, encoding: &mut Encoding) -> Result<bool> {
    let option = &mut encoding.charset;
    let mut rest = *cursor;
    rest.eat("DEFAULT");
    let is_charset = eat_charset_keyword(&mut rest);
    if !is_charset && !rest.eat("COLLATE") {
        return Ok(false);
    }
    rest.eat_symbol('=');
    // MySQL takes COLLATE DEFAULT to mean the inherited character set too; MariaDB, that set's usual collation.
    if (is_charset || !rest.session().version.is_mariadb()) && rest.eat("DEFAULT") {
        *option = CharsetOption::Inherited;
    } else if is_charset {
        *option = CharsetOption::Named(charset_name(&mut rest)?);
    } else {
        let (name, charset) = collation(&mut rest)?;
        if let Some(charset) = charset.filter(|_| !matches!(option, CharsetOption::Named(_))) {
            *option = CharsetOption::Named(charset);
        }
        encoding.collation = Some(name);
    }
    *cursor = rest;
    Ok(true)
}

pub(super) fn eat_charset_keyword(cursor: &mut Cursor<'_>) -> bool {
    cursor.eat_any(&["CHARSET", "CHARACTER SET", "CHAR SET"])
}

pub(super) fn charset_name(cursor: &mut Cursor<'_>) -> Result<Charset> {
    let name = name_or_text(cursor)?;
    let charset = Charset::from_name(&name).ok_or_else(|| NotUnderstood::Charset(quoted(&name)))?;
    Ok(spelled_by(cursor.session().version, charset))
}

/// A collation's name in lower case, and the character set that it implies. Some of MariaDB's fit several.
pub(super) fn collation(cursor: &mut Cursor<'_>) -> Result<(String, Option<Charset>)> {
    let name = name_or_text(cursor)?.to_ascii_lowercase();
    if name == "default" || name.starts_with("uca") {
        return Ok((name, None));
    }
    let charset = Charset::from_collation_name(&name).ok_or_else(|| NotUnderstood::Charset(quoted(&name)))?;
    Ok((name, Some(spelled_by(cursor.session().version, charset))))
}

fn name_or_text(cursor: &mut Cursor<'_>) -> Result<String> {
    if matches!(cursor.token, Token::Text { .. }) { cursor.text() } else { cursor.name() }
}
