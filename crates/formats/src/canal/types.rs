//! A column's `mysqlType` and `sqlType`.

use rowtide_change::json::{enclose, write_signed};
use rowtide_change::{ColumnRule, Mask};
use rowtide_schema::{Column, DataType, GeometryKind, IntSize};

/// The codes of `java.sql.Types`.
mod jdbc {
    pub(super) const BIT: i16 = -7;
    pub(super) const TINYINT: i16 = -6;
    pub(super) const BIGINT: i16 = -5;
    pub(super) const CHAR: i16 = 1;
    pub(super) const DECIMAL: i16 = 3;
    pub(super) const INTEGER: i16 = 4;
    pub(super) const SMALLINT: i16 = 5;
    pub(super) const REAL: i16 = 7;
    pub(super) const DOUBLE: i16 = 8;
    pub(super) const VARCHAR: i16 = 12;
    pub(super) const DATE: i16 = 91;
    pub(super) const TIME: i16 = 92;
    pub(super) const TIMESTAMP: i16 = 93;
    pub(super) const OTHER: i16 = 1111;
    pub(super) const BLOB: i16 = 2004;
    pub(super) const CLOB: i16 = 2005;
}

/// A JDBC code. For some types, Canal lets the last row of an event choose between two.
#[derive(Debug, Clone, Copy)]
pub(super) enum SqlType {
    Fixed(i16),
    /// `wide` is for a value that is `least_wide` or more.
    Unsigned {
        narrow: i16,
        wide: i16,
        least_wide: u64,
    },
    OtherIfNull {
        usual: i16,
        of_null: i16,
    },
}

impl SqlType {
    /// The code for a column whose last value is spelled so.
    fn code(self, value: &[u8]) -> i16 {
        let number = || str::from_utf8(value).ok()?.trim_matches('"').parse::<u64>().ok();
        match self {
            Self::Unsigned { wide, least_wide, .. } if number() >= Some(least_wide) => wide,
            Self::OtherIfNull { of_null, .. } if value == b"null" => of_null,
            Self::Fixed(code) | Self::Unsigned { narrow: code, .. } | Self::OtherIfNull { usual: code, .. } => code,
        }
    }
}

/// A table's `sqlType`, of which all but the codes that values choose is spelled once.
#[derive(Debug, Default)]
pub(super) struct SqlTypes {
    /// The members, each behind a comma.
    text: Vec<u8>,
    /// Where in `text` each of those codes goes, with its column's place.
    gaps: Vec<(usize, usize, SqlType)>,
}

impl SqlTypes {
    /// Adds the column at `place` in a message's rows.
    pub(super) fn push(&mut self, place: usize, label: &[u8], sql_type: SqlType) {
        self.text.extend_from_slice(label);
        match sql_type {
            SqlType::Fixed(code) => write_signed(&mut self.text, code.into()),
            _ => self.gaps.push((self.text.len(), place, sql_type)),
        }
    }

    /// Appends the object. `value_at` gives the last row's value in a column.
    #[inline]
    pub(super) fn write<'a>(&self, value_at: impl Fn(usize) -> &'a [u8], out: &mut Vec<u8>) {
        let start = out.len();
        let mut copied = 0;
        for &(gap, place, sql_type) in &self.gaps {
            out.extend_from_slice(&self.text[copied..gap]);
            write_signed(out, sql_type.code(value_at(place)).into());
            copied = gap;
        }
        out.extend_from_slice(&self.text[copied..]);
        enclose(out, start, *b"{}");
    }
}

/// The types of what is sent for `column` under `rule`.
pub(super) fn of(column: &Column, rule: &ColumnRule) -> (String, SqlType) {
    match rule {
        ColumnRule::Mask(Mask::Integer(_)) => ("bigint".to_owned(), SqlType::Fixed(jdbc::BIGINT)),
        ColumnRule::Mask(mask) if !matches!(mask, Mask::Null | Mask::Paths(_)) => {
            ("text".to_owned(), SqlType::Fixed(jdbc::CLOB))
        }
        _ => (mysql_type(column), sql_type(column)),
    }
}

/// As `SHOW CREATE TABLE` has it since MySQL 8.0.19, without the character set.
fn mysql_type(column: &Column) -> String {
    let list = |parts: &[Option<u16>]| Vec::from_iter(parts.iter().flatten().map(u16::to_string)).join(",");
    let arguments = match &column.data_type {
        DataType::Int { size, unsigned } => {
            let is_boolean = (*size, *unsigned, column.display_width) == (IntSize::Tiny, false, Some(1));
            list(&[column.display_width.filter(|_| is_boolean || column.zerofill).map(u16::from)])
        }
        DataType::Time { fraction } | DataType::DateTime { fraction } | DataType::Timestamp { fraction } => {
            list(&[Some(u16::from(*fraction)).filter(|digits| *digits > 0)])
        }
        DataType::Enum { labels, .. } | DataType::Set { labels, .. } => {
            let quote = |label: &String| format!("'{}'", label.replace('\\', r"\\").replace('\'', "''"));
            Vec::from_iter(labels.iter().map(quote)).join(",")
        }
        _ => list(&[column.length, column.precision, column.scale.map(u16::from)]),
    };
    let mut text = match column.data_type {
        DataType::Geometry(GeometryKind::GeometryCollection) => "geomcollection",
        DataType::JsonText { size, charset } => DataType::Text { size, charset }.name(),
        ref other => other.name(),
    }
    .to_owned();
    if !arguments.is_empty() {
        text += &format!("({arguments})");
    }
    if column.unsigned || matches!(column.data_type, DataType::Int { unsigned: true, .. }) {
        text += " unsigned";
    }
    if column.zerofill {
        text += " zerofill";
    }
    text
}

fn sql_type(column: &Column) -> SqlType {
    SqlType::Fixed(match column.data_type {
        DataType::Int { size, unsigned } => {
            let (narrow, wide, bits) = match size {
                IntSize::Tiny => (jdbc::TINYINT, jdbc::SMALLINT, 8),
                IntSize::Small => (jdbc::SMALLINT, jdbc::INTEGER, 16),
                IntSize::Medium => return SqlType::Fixed(jdbc::INTEGER),
                IntSize::Normal => (jdbc::INTEGER, jdbc::BIGINT, 32),
                IntSize::Big => (jdbc::BIGINT, jdbc::DECIMAL, 64),
            };
            if unsigned {
                return SqlType::Unsigned { narrow, wide, least_wide: 1 << (bits - 1) };
            }
            narrow
        }
        DataType::Set { .. } => return SqlType::OtherIfNull { usual: jdbc::BIT, of_null: jdbc::BLOB },
        DataType::Json => return SqlType::OtherIfNull { usual: jdbc::VARCHAR, of_null: jdbc::OTHER },
        DataType::Float => jdbc::REAL,
        DataType::Double => jdbc::DOUBLE,
        DataType::Decimal => jdbc::DECIMAL,
        DataType::Bit => jdbc::BIT,
        DataType::Date => jdbc::DATE,
        DataType::Time { .. } => jdbc::TIME,
        DataType::DateTime { .. } | DataType::Timestamp { .. } => jdbc::TIMESTAMP,
        DataType::Enum { .. } => jdbc::INTEGER,
        DataType::Char { .. } | DataType::VarChar { .. } | DataType::Text { .. } if !column.holds_text() => jdbc::BLOB,
        DataType::Geometry(_) | DataType::Vector => jdbc::BLOB,
        DataType::Char { .. } => jdbc::CHAR,
        DataType::VarChar { .. } | DataType::Year | DataType::Uuid | DataType::Inet4 | DataType::Inet6 => jdbc::VARCHAR,
        DataType::Text { .. } | DataType::JsonText { .. } => jdbc::CLOB,
    })
}
