//! From a declared type to the one that the server makes of it, once the character set is settled.

use std::sync::Arc;

use rowtide_binlog::ServerVersion;
use rowtide_charset::{Charset, Collation};

use crate::ast::{DeclaredColumn, DeclaredType, Label};
use crate::error::Result;
use crate::{
    Column, DataType, DefaultValue, Expression, Generated, Labels, NotUnderstood, Session, TextSize, default, parse,
};

/// The digits of a `DECIMAL` that declares none.
const DECIMAL_DIGITS: u32 = 10;
/// The dimensions of a `VECTOR` that declares none.
const VECTOR_DIMENSIONS: u32 = 2048;

/// A row of `information_schema.COLUMNS`, as a session in UTC reads it.
#[derive(Debug, Clone, Copy, Default)]
pub struct DescribedColumn<'a> {
    /// `COLUMN_NAME`.
    pub name: &'a str,
    /// `COLUMN_TYPE`.
    pub column_type: &'a str,
    /// `CHARACTER_SET_NAME`.
    pub charset: Option<Charset>,
    /// `COLLATION_NAME`.
    pub collation: Option<Collation>,
    /// `IS_NULLABLE`.
    pub nullable: bool,
    /// `COLUMN_DEFAULT`.
    pub default: Option<&'a str>,
    /// `EXTRA`.
    pub extra: &'a str,
    /// `GENERATION_EXPRESSION`.
    pub generation: &'a str,
}

impl DescribedColumn<'_> {
    /// The column that it describes. MariaDB reports `JSON` as text: see [`DataType::with_json_check`].
    pub fn resolve(&self, version: ServerVersion) -> Result<Column, NotUnderstood> {
        let session = Session { is_in_utc: true, is_description: true, ..Session::new(version, None) };
        let declared = parse::column_type(self.name, self.column_type, &session)?;
        let mut column = declared.resolve_type(declared.charset.or(self.charset).unwrap_or(Charset::BINARY), &session);
        if let DataType::Enum { labels, charset } | DataType::Set { labels, charset } = &mut column.data_type {
            *labels = Labels::described(labels.to_vec(), *charset);
        }
        column.collation = self.collation.filter(|_| column.holds_text());
        column.nullable = Some(self.nullable);
        column.auto_increment = self.extra.contains("auto_increment");
        column.on_update_now = self.extra.contains("on update");
        if matches!(self.generation, "" | "ROW START" | "ROW END") {
            column.default = self.default.and_then(|default| self.resolve_default(default, &column, &session));
        } else {
            let expression = parse::described_expression(self.generation, version);
            column.generated = Some(Arc::new(Generated { expression, stored: self.extra.contains("STORED") }));
        }
        Ok(column)
    }

    /// MariaDB shows each default as SQL. MySQL shows only expressions and some types so, and otherwise the bare value.
    fn resolve_default(&self, shown: &str, column: &Column, session: &Session) -> Option<Arc<DefaultValue>> {
        let version = session.version;
        let is_binary = column.data_type.charset() == Some(Charset::BINARY);
        let is_sql = version.is_mariadb()
            || self.extra.contains("DEFAULT_GENERATED")
            || column.data_type == DataType::Bit
            || column.data_type.charset().is_none() && shown.starts_with("CURRENT_TIMESTAMP");
        let declared = match shown {
            _ if is_sql => parse::described_expression(shown, version),
            // MySQL cuts these off: 5.7 at the first byte that is no text, and later releases at the first zero.
            _ if is_binary && (version.is_mysql57() || !shown.is_empty()) => {
                return Some(Arc::new(DefaultValue::Unknown));
            }
            _ => Expression(parse::quoted_text(shown).into()),
        };
        default::resolve(&declared, column, session)
    }
}

impl DataType {
    /// What this type is on MariaDB if the column's own check is `json_valid` of itself.
    #[must_use]
    pub fn with_json_check(self) -> Self {
        match self {
            Self::Text { size, charset } if charset != Charset::BINARY => Self::JsonText { size, charset },
            other => other,
        }
    }
}

impl DeclaredColumn {
    /// Gives `column`, which has this declaration's type, all else that it declares.
    pub(crate) fn resolve_attributes(&self, column: &mut Column, collation: Option<Collation>, session: &Session) {
        let attributes = &self.attributes.0;
        column.collation = collation.filter(|_| column.holds_text());
        column.nullable = Some(attributes.nullable.unwrap_or(!self.has_implicit_timestamp_rules(session)));
        column.respell(attributes.synonym.clone(), None);
        column.set_default(attributes.default.as_ref(), session);
        column.generated = attributes.generated.clone().map(Arc::new);
        column.auto_increment = attributes.auto_increment;
        column.on_update_now = attributes.on_update_now;
    }

    /// Whether the server makes it `NOT NULL` and gives it a default, unless it says otherwise.
    pub(crate) fn has_implicit_timestamp_rules(&self, session: &Session) -> bool {
        let attributes = &self.attributes.0;
        matches!(self.data_type, DeclaredType::Final(DataType::Timestamp { .. }))
            && !session.explicit_timestamp_defaults
            && attributes.generated.is_none()
            && !attributes.is_row_time
    }

    /// The column with its name, type and sizes.
    pub(crate) fn resolve_type(&self, charset: Charset, session: &Session) -> Column {
        let bytes = |length| u64::from(length) * u64::from(charset.max_char_bytes());
        let stored = |labels: &[Label]| labels.iter().map(|label| label.stored(charset, session)).collect::<Labels>();
        let max_varchar_bytes = if session.version.is_mariadb() { 65_532 } else { 65_535 };
        let (data_type, length) = match self.data_type {
            DeclaredType::Final(ref data_type) => (data_type.clone(), None),
            DeclaredType::Char(length) => (DataType::Char { charset }, Some(length)),
            DeclaredType::VarChar(length) if bytes(length) <= max_varchar_bytes => {
                (DataType::VarChar { charset }, Some(length))
            }
            // In a strict mode the long VARCHAR would have been refused, and so not logged.
            DeclaredType::VarChar(length) | DeclaredType::TextFor(length) => {
                (DataType::Text { size: TextSize::holding(bytes(length)), charset }, None)
            }
            DeclaredType::Text(size) => (DataType::Text { size, charset }, None),
            DeclaredType::Enum(ref labels) => (DataType::Enum { labels: stored(labels), charset }, None),
            DeclaredType::Set(ref labels) => (DataType::Set { labels: stored(labels), charset }, None),
        };
        let width = self.sizes.first().filter(|&&width| width > 0 && matches!(data_type, DataType::Int { .. }));
        let is_fractional = matches!(data_type, DataType::Decimal | DataType::Float | DataType::Double);
        let (precision, scale) = self.digits(&data_type);
        Column {
            length: length.and_then(|length| length.try_into().ok()),
            precision: precision.and_then(|precision| precision.try_into().ok()),
            scale: scale.and_then(|scale| scale.try_into().ok()),
            display_width: width.and_then(|&width| width.try_into().ok()),
            unsigned: self.attributes.0.unsigned && is_fractional,
            zerofill: self.attributes.0.zerofill && data_type != DataType::Year,
            ..Column::new(&self.name, if self.json_check { data_type.with_json_check() } else { data_type })
        }
    }

    /// The precision and the scale.
    fn digits(&self, data_type: &DataType) -> (Option<u32>, Option<u32>) {
        let first = self.sizes.first().copied().filter(|&size| size > 0);
        let second = self.sizes.get(1).copied();
        match data_type {
            DataType::Decimal => (first.or(Some(DECIMAL_DIGITS)), second.or(Some(0))),
            DataType::Float | DataType::Double if second.is_some() => (first, second),
            DataType::Bit => (first.or(Some(1)), None),
            DataType::Vector => (first.or(Some(VECTOR_DIMENSIONS)), None),
            _ => (None, None),
        }
    }

    /// Fails if a label reached the server as bytes that decoding has lost, and that it kept or replaced one by one.
    pub(crate) fn check_labels(&self, charset: Charset, session: &Session) -> Result<()> {
        let (DeclaredType::Enum(labels) | DeclaredType::Set(labels)) = &self.data_type else { return Ok(()) };
        let (client, connection) = (session.client_charset, session.connection_charset);
        let keeps_text = |charset: Charset| charset.is_utf8() || charset == Charset::BINARY;
        let unconverted = [client, connection, charset].contains(&Charset::BINARY);
        let reinterpreted = unconverted && ![client, connection, charset].into_iter().all(keeps_text);
        let survives = |c: char| c.is_ascii() && charset.is_ascii_compatible();
        let is_lost =
            |c: char| c == char::REPLACEMENT_CHARACTER || !client.can_encode(c) || reinterpreted && !survives(c);
        if labels.iter().any(|label| matches!(label, Label::Text(text) if text.contains(is_lost))) {
            return Err(NotUnderstood::Outcome("an ENUM or SET label is not text in its character set"));
        }
        Ok(())
    }
}

impl Label {
    /// The label as the server keeps it: `?` for what a character set on the way lacks, and no spaces at its end.
    fn stored(&self, charset: Charset, session: &Session) -> String {
        let unit = match charset.name() {
            "ucs2" | "utf16" | "utf16le" => 2,
            "utf32" => 4,
            _ => 1,
        };
        let mut label = match self {
            Self::Text(text) => {
                text.replace(|c| !session.connection_charset.can_encode(c) || !charset.can_encode(c), "?")
            }
            Self::Bytes(bytes) => {
                // Zeros in front make up whole characters.
                let padding = vec![0; bytes.len().next_multiple_of(unit) - bytes.len()];
                charset.decode(&[&padding[..], bytes].concat(), &mut String::new()).to_owned()
            }
        };
        if charset != Charset::BINARY {
            label.truncate(label.trim_end_matches(' ').len());
        }
        // MySQL 5.7 writes labels to the table's file as C strings, unless their character set is wide.
        let is_cut = session.version.is_mysql57() && unit == 1;
        if let Some(end) = label.find('\0').filter(|_| is_cut) {
            label.truncate(end);
        }
        label
    }
}
