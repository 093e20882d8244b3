//! A logged statement, and what can be asked of it without a catalog.

use std::{fmt, slice};

use rowtide_binlog::{QueryEvent, ServerVersion};
use rowtide_charset::Charset;

use crate::ast::{Action, Body, IfPresent};
use crate::reading::{self, Reading};
use crate::{NameCase, NotUnderstood, Scope, Session, TableName, same_identifier};

/// A statement, decoded and parsed.
#[derive(Clone)]
pub struct Statement {
    sql: String,
    pub(crate) session: Session,
    pub(crate) action: Action,
    /// Whether it is part of a transaction with rows.
    pub(crate) is_filled: bool,
    /// Whether MySQL has logged it without the names of its databases, which a client's `CREATE TABLE` has.
    pub(crate) lacks_databases: bool,
}

/// A statement that steers a transaction from within. Savepoint names are unquoted, and their case does not count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Control {
    /// `SAVEPOINT name`.
    Savepoint(String),
    /// `ROLLBACK TO name`.
    RollbackTo(String),
}

impl Statement {
    /// Reads the statement of an event that a server of this `version` wrote.
    pub fn from_event(query: &QueryEvent<'_>, version: ServerVersion) -> Self {
        let session = Session::of_event(query, version);
        if let Some(reading) = reading::emptying_of_memory_table(query, &session) {
            return Self::of_reading(reading);
        }
        let mut statement = Self::new(&query.text, &session);
        statement.lacks_databases = !version.is_mariadb() && !query.session().names_databases;
        let is_decoded =
            query.text.is_ascii() || query.session().client_collation.and_then(Charset::from_collation_id).is_some();
        if !is_decoded && !statement.scope().is_empty() {
            let reason = NotUnderstood::Outcome("the character set of the statement is not known");
            statement.action = Action::Unclear { scope: statement.scope(), reason };
        }
        statement
    }

    /// Reads `text`, which is in the client character set of `session`.
    pub fn new(text: &[u8], session: &Session) -> Self {
        Self::of_reading(reading::read(text, session))
    }

    fn of_reading(Reading { sql, session, action }: Reading<'_>) -> Self {
        let sql = if action == Action::Other { String::new() } else { sql.into_owned() };
        Self { sql, session, action, is_filled: false, lacks_databases: false }
    }

    /// Says whether it is part of a transaction with rows, as only the `CREATE TABLE` for a `SELECT` can be among DDL.
    pub fn with_rows(self, is_filled: bool) -> Self {
        Self { is_filled, ..self }
    }

    /// One that has been parsed already, and is never announced.
    pub(crate) fn of_action(action: Action, session: &Session) -> Self {
        Self { sql: String::new(), session: session.clone(), action, is_filled: false, lacks_databases: false }
    }

    /// The text in UTF-8. It is not kept for statements that concern no table or database: they may hold passwords.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// Whether it could create, change, rename or drop the definition of `table`. Comments, partitions and indexes
    /// other than the primary key do not count.
    pub fn may_redefine(&self, table: &TableName, case: NameCase) -> bool {
        self.scope().contains(table, case)
    }

    /// All that it could redefine.
    pub fn scope(&self) -> Scope {
        Scope::of(&self.action)
    }

    /// The table that it alters, even if only in details such as foreign keys, unique keys, defaults or partitions.
    pub fn altered_table(&self) -> Option<&TableName> {
        match &self.action {
            Action::AlterTable(alter) => Some(&alter.name),
            _ => None,
        }
    }

    /// The tables whose own foreign keys it may change, or those that refer to them.
    pub fn foreign_key_scope(&self) -> Scope {
        let Action::AlterTable(alter) = &self.action else { return self.scope() };
        let clauses = &alter.clauses;
        let keeps_keys = clauses.foreign_keys.0.is_empty()
            && clauses.dropped_constraints.0.is_empty()
            && !clauses.has_unread_detail.0
            && clauses.column_renames().is_empty()
            && alter.new_name.is_none();
        let names = [&alter.name].into_iter().chain(&alter.new_name).filter(|_| !keeps_keys);
        Scope { tables: names.cloned().collect(), ..Scope::default() }
    }

    /// The table that it copies with `CREATE TABLE … LIKE`, unless `IF NOT EXISTS` leaves that in doubt.
    pub fn copied_table(&self) -> Option<&TableName> {
        match &self.action {
            Action::CreateTable { body: Body::Like(model), if_present, .. } if *if_present != IfPresent::Keep => {
                Some(model)
            }
            _ => None,
        }
    }

    /// The name that it gives to `column` of the table that it alters, if it has a clause that can.
    pub fn new_column_name(&self, column: &str) -> Option<&str> {
        let Action::AlterTable(alter) = &self.action else { return None };
        let renamed = alter.clauses.renamed_columns.iter().map(|(old, new)| (&old.name, new));
        let changed = alter.clauses.columns.iter().filter_map(|it| Some((it.replaces.as_ref()?, &it.column.name)));
        renamed.chain(changed).find(|(old, _)| same_identifier(old, column)).map(|(_, new)| new.as_str())
    }

    /// The old and new names of a `RENAME TABLE` of MariaDB's. They may be those of temporary tables, which it renames
    /// in the same words and without a flag, although it has not logged their making.
    pub fn ambiguous_renames(&self) -> impl Iterator<Item = &TableName> {
        let pairs: &[_] = match &self.action {
            Action::RenameTables { pairs, .. } if self.session.version.is_mariadb() => pairs,
            _ => &[],
        };
        pairs.iter().flat_map(|(old, new)| [old, new])
    }

    /// If it changes rows without row events: the tables or views that it may write, or none if its text does not
    /// tell, as with `SELECT f()`. Triggers and functions may write to others as well.
    pub fn row_changes(&self) -> Option<&[TableName]> {
        match &self.action {
            Action::WriteRows(tables) => Some(tables),
            Action::CreateTable { name, body: Body::Query, .. } => Some(slice::from_ref(name)),
            _ => None,
        }
    }

    /// What it does to savepoints, if anything.
    pub fn control(&self) -> Option<Control> {
        match &self.action {
            Action::Control(control) => Some(control.clone()),
            _ => None,
        }
    }
}

/// Leaves out the text, whose options may hold passwords.
impl fmt::Debug for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Statement")
            .field("session", &self.session)
            .field("action", &self.action)
            .finish_non_exhaustive()
    }
}
