//! Chooses how the bytes of a statement are to be read.
//!
//! An event gives the character set and `sql_mode` of its session, and nearly always those are the ones that the
//! text was read with. There are two exceptions, and neither is flagged:
//!
//! - The server writes some statements itself, in UTF-8 and with backslash escapes whatever the session's settings:
//!   savepoints, the emptying of a MEMORY table, and the `CREATE TABLE` for a `SELECT`, a temporary model or a generated
//!   primary key. (Its `DROP TABLE` is in the client's character set, except after a failed `CREATE OR REPLACE`.) Only
//!   their layout gives them away.
//! - Under MariaDB's `SET STATEMENT sql_mode = …` the event has the new mode, but the text was read with the old.
//!
//! Where the evidence leaves several readings, all are parsed. Those that parse must agree, or the statement is
//! unclear for every table that any of them names.

use std::borrow::Cow;

use rowtide_binlog::QueryEvent;
use rowtide_charset::Charset;

use crate::ast::{Action, Body, CharsetOption, DeclaredColumn, DeclaredType, Label};
use crate::labels::may_be_spoilt;
use crate::session::Mode;
use crate::{NotUnderstood, Scope, Session, lookalike, parse};

pub(crate) struct Reading<'a> {
    pub(crate) sql: Cow<'a, str>,
    pub(crate) session: Session,
    pub(crate) action: Action,
}

impl<'a> Reading<'a> {
    fn of_client(text: &[u8], session: &Session) -> Self {
        let sql = session.client_charset.decode(text, &mut String::new()).to_owned();
        let masked = lookalike::masked(text, session.client_charset);
        let mut parsing = session.clone();
        if session.client_charset.is_utf8() && sql.as_bytes() != text {
            // So U+FFFD in a name counts as damage, for which MySQL 5.7 would have put question marks.
            parsing.client_charset = Charset::BINARY;
        }
        let action = parse::statement(masked.as_ref().unwrap_or(&sql), &parsing);
        Self { sql: sql.into(), session: session.clone(), action }
    }

    fn of_server(sql: &'a str, session: &Session) -> Self {
        let session = Session {
            sql_mode: session.sql_mode & !(Mode::NoBackslashEscapes as u64),
            client_charset: Charset::UTF8MB4,
            connection_charset: Charset::UTF8MB4,
            is_description: true,
            ..session.clone()
        };
        Self { action: parse::statement(sql, &session), sql: sql.into(), session }
    }
}

pub(crate) fn read<'a>(text: &'a [u8], session: &Session) -> Reading<'a> {
    let utf8 = str::from_utf8(text).unwrap_or_default();
    match author(utf8, session) {
        Author::Server => unless_lossy(Reading::of_server(utf8, session)),
        Author::Either => {
            let reading = agreed(Reading::of_client(text, session), [Reading::of_server(utf8, session)]);
            if is_like_dump(utf8, session) { reading } else { unless_lossy(reading) }
        }
        Author::Client => {
            let reading = Reading::of_client(text, session);
            if !parse::overrides_sql_mode(&reading.sql, session) {
                return reading;
            }
            agreed(reading, possible_sessions(session).iter().map(|session| Reading::of_client(text, session)))
        }
    }
}

/// The truncation that `query` stands for, if the server has logged it on opening a MEMORY table that a restart emptied.
///
/// Newer servers log a `TRUNCATE` with a comment, and older ones a `DELETE`. A client may send the very same `DELETE`, but
/// MySQL lists the databases of that, and MariaDB flags only its own.
pub(crate) fn emptying_of_memory_table<'a>(query: &'a QueryEvent<'_>, session: &Session) -> Option<Reading<'a>> {
    let is_servers = if query.text.starts_with(b"DELETE FROM ") {
        if session.version.is_mariadb() { query.ignores_database } else { !query.session().lists_databases }
    } else {
        const ENDS: [&[u8]; 2] = [b"emptying in-memory table */", b"for memory table after a restart */"];
        query.text.starts_with(b"TRUNCATE TABLE ") && ENDS.iter().any(|end| query.text.ends_with(end))
    };
    if !is_servers {
        return None;
    }
    let mut reading = Reading::of_server(str::from_utf8(&query.text).ok()?, session);
    reading.action = Action::Truncate(parse::emptied_table(&reading.sql, &reading.session)?);
    Some(reading)
}

/// The session under every combination of the modes that a statement may have overridden.
fn possible_sessions(session: &Session) -> Vec<Session> {
    let mut modes = vec![session.sql_mode];
    for mode in [Mode::AnsiQuotes, Mode::NoBackslashEscapes, Mode::RealAsFloat] {
        modes = modes.iter().flat_map(|&others| [others, others ^ mode as u64]).collect();
    }
    modes.into_iter().map(|sql_mode| Session { sql_mode, ..session.clone() }).collect()
}

enum Author {
    Client,
    Server,
    Either,
}

pub(crate) fn is_laid_out_by_server(sql: &str, session: &Session) -> bool {
    !matches!(author(sql, session), Author::Client)
}

fn author(sql: &str, session: &Session) -> Author {
    let undoes_replacement = sql.starts_with("DROP ") && sql.ends_with("handle failed CREATE OR REPLACE */");
    if sql.starts_with("SAVEPOINT ") || sql.starts_with("ROLLBACK TO ") || undoes_replacement {
        return Author::Server;
    }
    let Some((first_column, rest)) = first_column_of_shown_table(sql) else { return Author::Client };
    if starts_transaction(sql) {
        return Author::Server;
    }
    if !rest.contains(" NULL") && !rest.contains(" DEFAULT ") {
        // The server spells nullability out, except that MySQL does not for long strings and generated columns.
        let type_name = rest.split([' ', ',', '\n']).next().unwrap_or_default();
        let is_long = type_name.ends_with("text") || type_name.ends_with("blob");
        let may_be_shown = is_long || rest.contains(" GENERATED ALWAYS AS (");
        return if may_be_shown { Author::Either } else { Author::Client };
    }
    let unlike_dump = !is_like_dump(sql, session);
    let quoted = first_column.starts_with(['`', '"']);
    if quoted && unlike_dump { Author::Server } else { Author::Either }
}

/// MySQL 8 puts this among the options of the table for a `SELECT`, and not always last.
fn starts_transaction(sql: &str) -> bool {
    sql.rsplit_once("\n)").is_some_and(|(_, options)| options.contains(" START TRANSACTION"))
}

/// Clients send the server's layout too, when they restore a dump; but a dump always names the character set.
fn is_like_dump(sql: &str, session: &Session) -> bool {
    !session.thread_specific && sql.contains(" DEFAULT CHARSET=")
}

/// The first column's name and all that follows it, if `sql` is laid out as by `SHOW CREATE TABLE`.
fn first_column_of_shown_table(sql: &str) -> Option<(&str, &str)> {
    let (head, body) = split_outside_names(sql.strip_prefix("CREATE ")?, '\n')?;
    let (name, rest) = split_outside_names(body.strip_prefix("  ")?, ' ')?;
    let fits = head.contains("TABLE ") && head.ends_with(" (") && rest.starts_with(|c: char| c.is_ascii_lowercase());
    fits.then_some((name, rest))
}

/// Splits at the first `separator` that is not within a quoted name.
fn split_outside_names(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut quote = None;
    text.split_once(|c| {
        match quote {
            None if matches!(c, '`' | '"') => quote = Some(c),
            Some(open) if open == c => quote = None,
            _ => {}
        }
        quote.is_none() && c == separator
    })
}

fn agreed<'a>(likeliest: Reading<'a>, others: impl IntoIterator<Item = Reading<'a>>) -> Reading<'a> {
    let mut others = others.into_iter().filter(|reading| !reading.action.is_unclear());
    let mut chosen = if likeliest.action.is_unclear() { others.next().unwrap_or(likeliest) } else { likeliest };
    let rivals = others.filter(|other| other.action != chosen.action).map(|other| Scope::of(&other.action));
    if let Some(scope) = rivals.reduce(Scope::union).filter(|scope| !scope.is_empty()) {
        let reason = NotUnderstood::Outcome("the statement can be read in more than one way");
        chosen.action = Action::Unclear { scope: scope.union(Scope::of(&chosen.action)), reason };
    }
    chosen
}

/// A `CREATE TABLE` that the server writes may say less than the table has.
fn unless_lossy(mut reading: Reading<'_>) -> Reading<'_> {
    let Reading { sql, session, action: Action::CreateTable { body, .. } } = &mut reading else { return reading };
    let Body::Clauses(clauses) = body else { return reading };
    // The one for a `LIKE` of a temporary table differs from the one for a `SELECT` in that it always names the engine.
    let names_engine = sql.split_once("\n)").is_some_and(|(_, options)| options.contains(" ENGINE="));
    let copies_temporary = session.thread_specific && names_engine && !starts_transaction(sql);
    if clauses.encoding.charset == CharsetOption::Absent && (copies_temporary || session.hides_charsets()) {
        *body = Body::Unclear(NotUnderstood::Outcome("the log omits the character set of the copy"));
    } else if clauses.columns.iter().any(|clause| may_have_lost_label(&clause.column, None)) {
        *body = Body::Unclear(NotUnderstood::Outcome("the log may have put ? for a character of a label"));
    }
    reading
}

/// The server writes in `utf8mb3`, with `?` for each character above U+FFFF and for bytes that are no text.
pub(crate) fn may_have_lost_label(column: &DeclaredColumn, table_charset: Option<Charset>) -> bool {
    let (DeclaredType::Enum(labels) | DeclaredType::Set(labels)) = &column.data_type else { return false };
    let charset = column.charset.or(table_charset).unwrap_or(Charset::UTF8MB4);
    labels.iter().any(|label| matches!(label, Label::Text(text) if may_be_spoilt(text, charset)))
}
