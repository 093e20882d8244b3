//! What `CONVERT TO CHARACTER SET` makes of a column: one that holds as many characters as before.

use std::sync::Arc;

use rowtide_charset::{Charset, Collation};

use crate::ast::{DeclaredColumn, DeclaredType, Detail};
use crate::error::Result;
use crate::{Column, DataType, DefaultValue, Labels, NotUnderstood, Session, TextSize};

/// A column that the statement does not mention.
pub(super) fn column(old: &Column, to: Charset, collation: Option<Collation>, session: &Session) -> Result<Column> {
    let Some(from) = old.data_type.charset().filter(|&from| from != Charset::BINARY) else { return Ok(old.clone()) };
    let unknown_length = || NotUnderstood::Outcome("the length of a converted column is not known");
    let is_exact = old.data_type.doubtful_labels().is_empty();
    let kept = |labels: &Labels| if is_exact { labels.iter().cloned().collect() } else { labels.clone() };
    let data_type = match &old.data_type {
        DataType::Enum { labels, .. } | DataType::Set { labels, .. }
            if !keeps_labels(labels, from, to) || !is_exact && from != to =>
        {
            return Err(NotUnderstood::Outcome("CONVERT TO garbles the labels of an ENUM or SET"));
        }
        DataType::Enum { labels, .. } => DeclaredType::Final(DataType::Enum { labels: kept(labels), charset: to }),
        DataType::Set { labels, .. } => DeclaredType::Final(DataType::Set { labels: kept(labels), charset: to }),
        DataType::Char { .. } => DeclaredType::Char(old.capacity().ok_or_else(unknown_length)?),
        DataType::VarChar { .. } => DeclaredType::VarChar(old.capacity().ok_or_else(unknown_length)?),
        _ => DeclaredType::TextFor(old.capacity().ok_or_else(unknown_length)?),
    };
    let json_check = matches!(old.data_type, DataType::JsonText { .. });
    let declared = DeclaredColumn {
        name: old.name.to_string(),
        data_type,
        charset: None,
        json_check,
        row_end: false,
        sizes: Vec::new(),
        attributes: Detail::default(),
    };
    let Column { data_type, length, .. } = declared.resolve_type(to, session);
    // The bytes of a default's text are another kind of value.
    let default = old
        .default
        .as_ref()
        .map(|kept| if to == Charset::BINARY { Arc::new(DefaultValue::Unknown) } else { Arc::clone(kept) });
    Ok(Column { data_type, length, collation, default, ..old.clone() })
}

/// A column that the statement also declares anew. Short of `LONGTEXT` and `LONGBLOB`, MySQL 8 then ignores the
/// declared size, and goes by the old column.
pub(super) fn redeclared_column(
    declared: &DeclaredColumn,
    old: &Column,
    to: Charset,
    session: &Session,
) -> Result<Column> {
    let resizable = matches!(declared.data_type, DeclaredType::Text(size) if size != TextSize::Long);
    if !resizable || !session.version.is_mysql_since(80000) {
        return Ok(declared.resolve_type(to, session));
    }
    let length = old.capacity().ok_or(NotUnderstood::Outcome("the size of a converted text column is not known"))?;
    Ok(DeclaredColumn { data_type: DeclaredType::TextFor(length), ..declared.clone() }.resolve_type(to, session))
}

/// The servers do not convert labels: they keep the bytes, and read them in the new character set.
fn keeps_labels(labels: &[String], from: Charset, to: Charset) -> bool {
    let all = |fits: &dyn Fn(char) -> bool| labels.iter().all(|label| label.chars().all(fits));
    // A backslash in `sjis` may be the one of two bytes.
    let is_plain = |c: char| c.is_ascii() && (c != '\\' || from.name() != "sjis");
    from == to
        || from.is_utf8() && (to.is_utf8() || to == Charset::BINARY) && all(&|c| to.can_encode(c))
        || from.is_ascii_compatible() && to.is_ascii_compatible() && all(&is_plain)
}
