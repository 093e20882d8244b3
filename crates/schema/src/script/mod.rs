//! Table definitions from a script of DDL, such as `mysqldump --no-data` writes.
//!
//! Its statements are followed like those of a log. But a dump is the server's *description* of a table, which may say
//! less than the table has; such a table is left unknown.

mod split;

use std::collections::BTreeMap;

use rowtide_binlog::{GtidSet, Position, ServerVersion};

use crate::ast::{Action, Body, CharsetOption, DeclaredType, Label};
use crate::reading::may_have_lost_label;
use crate::{Catalog, NameCase, NotUnderstood, Session, Statement, TableName, parse};
use split::{Part, Splitter};

/// What a script defines.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Script {
    /// Its databases and tables.
    pub catalog: Catalog,
    /// The tables that it leaves unknown, each with the line and the reason.
    pub unknown: BTreeMap<TableName, (usize, String)>,
    /// Where in the binlog the dump was taken, if it says: a file and an offset, or else GTIDs.
    pub position: Option<Position>,
}

/// Why a script cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ScriptError {
    line: usize,
    problem: Problem,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error("a string, name or comment that starts in this statement never ends; the file may be cut short")]
    Unclosed,
    #[error("this statement has no delimiter; the dump is cut short, or has stray text here")]
    Cut,
    #[error("this table is in no database; put `USE name;` before it, or dump with --databases")]
    NoDatabase,
    #[error("the names in this statement cannot be read; dump without --compatible, and keep the file in UTF-8")]
    Unreadable,
}

impl Script {
    /// Follows the statements of `text`, as a server of this `version` would.
    pub fn read(text: &str, version: ServerVersion, name_case: NameCase) -> Result<Self, ScriptError> {
        let mut reader = Reader {
            script: Self { catalog: Catalog::new(name_case), unknown: BTreeMap::new(), position: None },
            session: Session { server_charset: None, is_description: true, ..Session::new(version, None) },
            is_dump: false,
        };
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut splitter = Splitter::new(&text);
        while let Some((line, part)) = splitter.next()? {
            match part {
                Part::Remark(remark) => reader.remark(remark),
                Part::Statement { is_ended: false, .. } if reader.is_dump => {
                    return Err(ScriptError { line, problem: Problem::Cut });
                }
                Part::Statement { sql, .. } => {
                    reader.statement(sql, line).map_err(|problem| ScriptError { line, problem })?
                }
            }
        }
        let mut script = reader.script;
        script.unknown.retain(|name, _| script.catalog.table(&name.database, &name.table).is_none());
        Ok(script)
    }
}

struct Reader {
    script: Script,
    session: Session,
    /// Whether a dump's header has been seen.
    is_dump: bool,
}

impl Reader {
    fn remark(&mut self, remark: &str) {
        // Without `--databases`, only the header names the database.
        if let Some((_, database)) = remark.strip_prefix("Host:").and_then(|header| header.split_once("Database:")) {
            self.session.database = Some(database.trim().to_owned()).filter(|name| !name.is_empty());
            self.is_dump = true;
        }
        self.note_position(remark);
    }

    fn note_position(&mut self, text: &str) {
        let position = &mut self.script.position;
        *position = coordinates(text).or(position.take()).or_else(|| purged_gtids(text));
    }

    fn statement(&mut self, sql: &str, line: usize) -> Result<(), Problem> {
        self.note_position(sql);
        self.session.is_in_utc |= sql.contains("SET TIME_ZONE='+00:00'");
        if let Some(database) = parse::used_database(sql, &self.session) {
            self.session.database = Some(database);
            return Ok(());
        }
        let action = self.unless_lossy(parse::statement(sql, &self.session));
        let statement = Statement::of_action(action, &self.session);
        if statement.scope().everything {
            return Err(if self.session.database.is_none() { Problem::NoDatabase } else { Problem::Unreadable });
        }
        let applied = self.script.catalog.apply(&statement);
        self.script.unknown.extend(applied.unknown.into_iter().map(|(name, why)| (name, (line, why))));
        Ok(())
    }

    fn unless_lossy(&self, mut action: Action) -> Action {
        let Action::CreateTable { body, .. } = &mut action else { return action };
        let Body::Clauses(clauses) = body else { return action };
        let is_garbled = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
        let mut columns = clauses.columns.iter().map(|clause| &clause.column);
        let has_garbled_text = columns.clone().any(|column| match &column.data_type {
            _ if is_garbled(&column.name) => true,
            DeclaredType::Enum(labels) | DeclaredType::Set(labels) => {
                labels.iter().any(|label| matches!(label, Label::Text(text) if is_garbled(text)))
            }
            _ => false,
        });
        let charset = if let CharsetOption::Named(charset) = clauses.encoding.charset { Some(charset) } else { None };
        let why = if has_garbled_text {
            "a name or a label is not in UTF-8"
        } else if self.is_dump && clauses.encoding.charset == CharsetOption::Absent {
            "the dump omits its character set, as it does under --skip-opt and --skip-create-options"
        } else if columns.any(|column| may_have_lost_label(column, charset)) {
            "a dump puts ? for some characters of a label; write that label in hexadecimal, as x'F09F9880'"
        } else {
            return action;
        };
        *body = Body::Unclear(NotUnderstood::Outcome(why));
        action
    }
}

/// Reads `CHANGE MASTER TO MASTER_LOG_FILE='binlog.000002', MASTER_LOG_POS=379`, or its newer spelling.
fn coordinates(text: &str) -> Option<Position> {
    let (file, rest) = text.strip_prefix("CHANGE ")?.split_once("_LOG_FILE='")?.1.split_once('\'')?;
    let offset = rest.split_once("_LOG_POS=")?.1.split(|letter: char| !letter.is_ascii_digit()).next()?;
    Some(Position::in_file(file, offset.parse().ok()?))
}

/// Reads `SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'UUID:1-5'`.
fn purged_gtids(text: &str) -> Option<Position> {
    let set = text.strip_prefix("SET @@GLOBAL.GTID_PURGED=")?.rsplit('\'').nth(1).filter(|set| !set.is_empty())?;
    GtidSet::parse(set).ok().map(Position::after)
}
