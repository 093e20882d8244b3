//! The DDL parser: text to an [`Action`].
//!
//! Only statements that a server accepted reach the log, so the parser need not tell valid from invalid. It must
//! only never misread a valid one. Hence two rules: what cannot change a row's shape (expressions, checks,
//! plain indexes) is passed by balanced tokens, and any other word that it does not know makes the statement
//! unclear for the tables that it names. Nothing here recurses, so nesting has no limit.

mod alter;
mod column;
mod create;
mod cursor;
mod data_type;
mod dml;
mod element;
mod expression;
mod foreign_key;
mod lexer;
mod literal;
mod options;
mod partition;
mod quoted_name;
mod redact;

pub use redact::Redaction;

use self::cursor::Cursor;
pub(crate) use self::expression::{backticked, constant, described_expression, quoted_text, replace_names};
use self::lexer::Token;
pub(crate) use self::partition::{limits, partition_key};
use crate::ast::{Action, Alter, DeclaredColumn};
use crate::error::Result;
use crate::{Control, Scope, Session, TableName};

/// Reads a statement. If not even the names in it are clear, it may have changed any table.
pub(crate) fn statement(text: &str, session: &Session) -> Action {
    let mut cursor = Cursor::new(text, session);
    skip_settings(&mut cursor);
    dispatch(&mut cursor)
        .unwrap_or_else(|reason| Action::Unclear { scope: Scope { everything: true, ..Scope::default() }, reason })
}

/// Whether the statement starts with a `SET STATEMENT` that sets `sql_mode`.
pub(crate) fn overrides_sql_mode(text: &str, session: &Session) -> bool {
    skip_settings(&mut Cursor::new(text, session))
}

/// The database that a script's `USE` names.
pub(crate) fn used_database(text: &str, session: &Session) -> Option<String> {
    let mut cursor = Cursor::new(text, session);
    cursor.eat("USE").then(|| cursor.name().ok())?.filter(|_| cursor.at_end())
}

/// The table that the statement empties, if it says no more than that, and names the database too.
pub(crate) fn emptied_table(text: &str, session: &Session) -> Option<TableName> {
    let mut cursor = Cursor::new(text, session);
    let is_qualified = cursor.eat_any(&["DELETE FROM", "TRUNCATE TABLE"]) && cursor.ahead().at_symbol('.');
    cursor.table_name().ok().filter(|_| is_qualified && cursor.at_end())
}

/// Reads a type with its attributes, and nothing more.
pub(crate) fn column_type(name: &str, text: &str, session: &Session) -> Result<DeclaredColumn> {
    let mut cursor = Cursor::new(text, session);
    let (column, _) = column::definition(&mut cursor, name.to_owned())?;
    cursor.expect_end()?;
    Ok(column)
}

/// Skips MariaDB's `SET STATEMENT … FOR`, and tells whether it sets `sql_mode`.
fn skip_settings(cursor: &mut Cursor<'_>) -> bool {
    let mut sets_sql_mode = false;
    while cursor.eat("SET STATEMENT") {
        while !cursor.eat("FOR") {
            sets_sql_mode |= { *cursor }.name().is_ok_and(|name| name.eq_ignore_ascii_case("sql_mode"));
            if cursor.skip().is_err() {
                return sets_sql_mode;
            }
        }
    }
    sets_sql_mode
}

fn dispatch(cursor: &mut Cursor<'_>) -> Result<Action> {
    if cursor.eat("CREATE") {
        create::create(cursor)
    } else if cursor.eat("ALTER") {
        alter::alter(cursor)
    } else if cursor.eat("DROP") {
        drop(cursor)
    } else if cursor.eat_any(&["RENAME TABLE", "RENAME TABLES"]) {
        rename(cursor)
    } else if cursor.eat_any(&["TRUNCATE TABLE", "TRUNCATE"]) {
        Ok(Action::Truncate(cursor.table_name()?))
    } else if let Some(control) = control(*cursor) {
        Ok(Action::Control(control))
    } else {
        Ok(dml::written_tables(*cursor).map_or(Action::Other, Action::WriteRows))
    }
}

fn control(mut cursor: Cursor<'_>) -> Option<Control> {
    if cursor.eat("SAVEPOINT") {
        return cursor.name().ok().map(Control::Savepoint);
    }
    if !cursor.eat_any(&["ROLLBACK TO", "ROLLBACK WORK TO"]) {
        return None;
    }
    if !cursor.ahead().at_end() {
        cursor.eat("SAVEPOINT");
    }
    cursor.name().ok().map(Control::RollbackTo)
}

fn drop(cursor: &mut Cursor<'_>) -> Result<Action> {
    let temporary = cursor.eat("TEMPORARY");
    let only_sequences = cursor.eat("SEQUENCE");
    if only_sequences || cursor.eat_any(&["TABLE", "TABLES"]) {
        let if_exists = cursor.eat("IF EXISTS");
        let names = cursor.list(Cursor::table_name)?;
        // The server rewrites a DROP TABLE, and says TEMPORARY whenever that is what it dropped.
        Ok(if temporary {
            Action::DropTemporary(names)
        } else {
            Action::DropTables { names, if_exists, only_sequences }
        })
    } else if cursor.eat_any(&["DATABASE", "SCHEMA"]) {
        Ok(Action::DropDatabase { if_exists: cursor.eat("IF EXISTS"), name: cursor.name()? })
    } else if cursor.eat_any(&["INDEX IF EXISTS", "INDEX"]) {
        let key = cursor.name()?;
        cursor.expect("ON")?;
        let mut alter = Alter::new(cursor.table_name()?);
        alter.clauses.dropped_keys.push(key);
        Ok(Action::AlterTable(Box::new(alter)))
    } else if cursor.eat_any(&["VIEW IF EXISTS", "VIEW"]) {
        Ok(cursor.list(Cursor::table_name).map_or(Action::Other, Action::DropViews))
    } else {
        other_object(cursor)
    }
}

fn rename(cursor: &mut Cursor<'_>) -> Result<Action> {
    let if_exists = cursor.eat("IF EXISTS");
    let pairs = cursor.list(|cursor| -> Result<(TableName, TableName)> {
        let old = cursor.table_name()?;
        cursor.skip_lock_wait()?;
        cursor.expect("TO")?;
        Ok((old, cursor.table_name()?))
    })?;
    cursor.expect_end()?;
    Ok(Action::RenameTables { pairs, if_exists })
}

/// Reads the rest of a `CREATE`, `ALTER` or `DROP` of a view, routine, user or the like, unless it turns out to be
/// one of a table after all, with a word or two in front that some later release has added.
fn other_object(cursor: &mut Cursor<'_>) -> Result<Action> {
    let reason = cursor.unexpected();
    for _ in 0..2 {
        if !matches!(cursor.token, Token::Word(_)) {
            break;
        }
        cursor.advance();
        if cursor.eat_any(&["TABLE IF NOT EXISTS", "TABLE IF EXISTS", "TABLE"]) {
            return Ok(Action::unclear(cursor.list(Cursor::table_name)?, reason));
        }
    }
    Ok(Action::Other)
}
