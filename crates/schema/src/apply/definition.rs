//! The definition that a statement's clauses make of an old one, or of none.

use rowtide_charset::Charset;

use super::columns::{Charsets, Layout};
use super::keys;
use crate::ast::{CharsetOption, Clauses};
use crate::error::Result;
use crate::{NotUnderstood, Session, Table, TableKind, TableName};

const UNKNOWN_DEFAULT: NotUnderstood = NotUnderstood::Outcome("the character set of its database is not known");
const UNKNOWN_CONVERSION: NotUnderstood = NotUnderstood::Outcome("the log does not say what DEFAULT converts it to");

/// What `DEFAULT` stands for as a character set, where that is known.
#[derive(Clone, Copy)]
pub(super) struct Defaults {
    /// As a table option.
    pub(super) inherited: Option<Charset>,
    /// After `CONVERT TO`, where MySQL goes by the session's database instead of the table's.
    pub(super) conversion: Option<Charset>,
}

/// A new table, in a database whose default is `inherited`.
pub(super) fn created(
    name: TableName,
    clauses: &Clauses,
    inherited: Option<Charset>,
    session: &Session,
) -> Result<Table> {
    let charset = chosen(clauses.charset, inherited)?.or(inherited).ok_or(UNKNOWN_DEFAULT)?;
    altered(
        &Table::new(name, charset, Vec::new(), Vec::new()),
        clauses,
        Defaults { inherited, conversion: None },
        session,
    )
}

/// The table after an `ALTER`, still under its old name.
pub(super) fn altered(old: &Table, clauses: &Clauses, defaults: Defaults, session: &Session) -> Result<Table> {
    let option = chosen(clauses.charset, defaults.inherited)?;
    let conversion = chosen(clauses.convert_to, defaults.conversion).or(Err(UNKNOWN_CONVERSION))?;
    let new_default = match session.version {
        version if version.is_mariadb() && clauses.has_charset_option => option,
        version if version.is_mysql57() => option.or(conversion),
        _ => conversion.or(option),
    };
    let charset = new_default.unwrap_or(old.charset);
    let layout = Layout::new(old, clauses, Charsets { default: charset, conversion }, session)?;
    let kind = kind(old, clauses, &layout)?;
    if session.version.is_mariadb() {
        keys::refuse_lone_period(old, clauses, &layout)?;
    }
    Ok(Table {
        name: old.name.clone(),
        charset,
        primary_key: keys::primary_key(old, clauses, &layout, kind)?,
        unique_keys: keys::unique_keys(old, clauses, &layout)?,
        kind,
        columns: layout.into_columns(),
    })
}

fn chosen(option: CharsetOption, inherited: Option<Charset>) -> Result<Option<Charset>> {
    match option {
        CharsetOption::Absent => Ok(None),
        CharsetOption::Named(charset) => Ok(Some(charset)),
        CharsetOption::Inherited | CharsetOption::Unclear => inherited.map(Some).ok_or(UNKNOWN_DEFAULT),
    }
}

fn kind(old: &Table, clauses: &Clauses, layout: &Layout<'_>) -> Result<TableKind> {
    Ok(match (old.kind, clauses.versioned, clauses.sequence) {
        (_, _, Some(true)) => TableKind::Sequence,
        (_, Some(false), _) | (TableKind::Sequence, _, Some(false)) => TableKind::Base,
        (TableKind::Versioned { row_end: Some(old_index) }, ..) => {
            // Dropping a period column only hides it, where it stands, and a definition cannot express that.
            let hidden = NotUnderstood::Outcome("its period columns were hidden");
            TableKind::Versioned { row_end: Some(layout.successor(old_index).ok_or(hidden)?) }
        }
        (TableKind::Base, Some(true), _) => TableKind::Versioned { row_end: layout.declared_row_end() },
        (kind, ..) => kind,
    })
}
