//! The key along which a table is read, and its values as SQL.
//!
//! Only the server ever orders two keys. Here they are told apart by their bytes alone: a key's *text* is its columns'
//! values as literals, with commas between them. No literal holds a comma, and the text is the same for a row that was
//! read as for one that was logged.
//!
//! A server has three orders, which can disagree on text: that of an index, that of a comparison, and that of a sort. A
//! walk needs the first two to be one, and never relies on the third for text.

use std::fmt::Write;

use rowtide_binlog::value::{self, CellError, Date, DateTime, Decimal, TemporalFormat, Time};
use rowtide_binlog::{Cell, ColumnType, Image, TemporalKind};
use rowtide_charset::Charset;
use rowtide_schema::{DataType, Layout, Table, TableKind};

use crate::connection::Connection;
use crate::error::Result;
use crate::quote::quote_name;
use crate::row::Row;

/// The servers use an index for a list of an ENUM's numbers, but not for a range of them. Longer lists cost more
/// than they save.
const MAX_LISTED_LABELS: usize = 500;

/// The primary key, or else the first unique key without NULLs, if its index finds a row by its values.
#[derive(Debug)]
pub struct Key {
    /// The index's name, as SQL.
    pub(super) index: String,
    parts: Vec<Part>,
}

#[derive(Debug)]
struct Part {
    name: String,
    /// With its collation.
    declaration: String,
    is_descending: bool,
    /// How many labels it has, if it is an ENUM.
    labels: Option<usize>,
    is_text: bool,
    /// Whether its index has the order of its comparisons.
    is_walkable: bool,
}

impl Key {
    /// `name` is the table's, as SQL. A key of the columns `preferred`, in any order, goes before all others.
    pub(super) fn find(
        connection: &mut Connection,
        table: &Table,
        name: &str,
        preferred: &[String],
    ) -> Result<Option<Self>> {
        let version = connection.version();
        let columns = connection.query(&format!("SHOW FULL COLUMNS FROM {name}"))?;
        // The primary key comes first, and each index's parts are in order.
        let parts = connection.query(&format!("SHOW INDEX FROM {name}"))?;
        let part = |row: &Row| {
            let text = |column| row.text(column).unwrap_or_default();
            // MySQL says whether the index is visible, and MariaDB whether it is ignored.
            let is_hidden = text(13) == if version.is_mariadb() { "YES" } else { "NO" };
            let is_unique = text(1) == "0";
            let is_prefix = row.bytes(7).is_some();
            let is_nullable = text(9) == "YES";
            if !is_unique || is_prefix || is_nullable || is_hidden || text(10) == "HASH" {
                return None;
            }
            let column = table.columns.get(table.column_index(text(4))?).filter(|it| has_order(&it.data_type))?;
            let listed = columns.iter().find(|listed| listed.text(0) == Some(text(4)))?;
            let collation = listed.text(2).unwrap_or("");
            let declaration = String::from_utf8_lossy(listed.bytes(1)?).into_owned() + collation;
            let is_text = matches!(
                column.data_type,
                DataType::Char { charset } | DataType::VarChar { charset } if charset != Charset::BINARY
            );
            // MariaDB indexes a CHAR with its padding, and compares it without. So `x<TAB>` is both before and after `x`.
            let is_walkable = !(matches!(column.data_type, DataType::Char { .. }) && collation.contains("_nopad_"));
            let labels = if let DataType::Enum { labels, .. } = &column.data_type { Some(labels.len()) } else { None };
            let name = column.name.to_string();
            let is_descending = text(5) == "D";
            Some(Part { name, declaration, is_descending, labels, is_text, is_walkable })
        };
        // MariaDB adds the end of a versioned row's period to each unique key. Current rows all have the same.
        let is_row_end = |row: &&Row| match table.kind {
            TableKind::Versioned { row_end } => row.text(4).and_then(|name| table.column_index(name)) == row_end,
            TableKind::Base | TableKind::Sequence => false,
        };
        let keys = parts.chunk_by(|a, b| a.bytes(2) == b.bytes(2)).filter_map(|index| {
            let parts: Vec<_> = index.iter().filter(|row| !is_row_end(row)).map(part).collect::<Option<_>>()?;
            Some(Self { index: quote_name(index.first()?.text(2)?), parts }).filter(|key| !key.parts.is_empty())
        });
        let is_preferred = |key: &Self| {
            key.parts.len() == preferred.len() && key.parts.iter().all(|part| preferred.contains(&part.name))
        };
        Ok(keys.min_by_key(|key| !is_preferred(key)))
    }

    /// The names of its columns.
    pub fn columns(&self) -> Vec<String> {
        self.parts.iter().map(|part| part.name.clone()).collect()
    }

    /// Whether the server sorts rows by it as it compares them. Under many collations, a sort puts a few texts elsewhere.
    pub fn sorts_as_it_compares(&self) -> bool {
        self.parts.iter().all(|part| !part.is_text)
    }

    pub(super) fn is_walkable(&self) -> bool {
        self.parts.iter().all(|part| part.is_walkable)
    }

    /// Text that is the same for two keys only if they spell and order values alike.
    pub fn signature(&self) -> String {
        let declarations: Vec<_> = self.parts.iter().map(|part| part.declaration.as_str()).collect();
        format!("{} ({})", self.order(), declarations.join(", "))
    }

    /// The condition for rows that come after the key `after`, and not after the key `until`.
    pub fn between(&self, after: Option<&str>, until: Option<&str>) -> Option<String> {
        let until = until.map(|key| format!("{} OR {}", self.beyond(key, false), self.one_of([key])));
        match (after.map(|key| self.beyond(key, true)), until) {
            (Some(after), Some(until)) => Some(format!("({after}) AND ({until})")),
            (after, until) => after.or(until),
        }
    }

    /// The condition for rows that have one of `keys`.
    pub fn one_of<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> String {
        let equal = |key: &str| {
            let parts = self.parts.iter().zip(key.split(','));
            parts.map(|(part, value)| part.equals(value)).collect::<Vec<_>>().join(" AND ")
        };
        any_of(keys.into_iter().map(equal))
    }

    pub(super) fn order(&self) -> String {
        let term = |part: &Part| quote_name(&part.name) + if part.is_descending { " DESC" } else { "" };
        self.parts.iter().map(term).collect::<Vec<_>>().join(", ")
    }

    /// Spelled out, since the servers use no index for a comparison of rows.
    fn beyond(&self, key: &str, is_later: bool) -> String {
        let mut equal = String::new();
        any_of(self.parts.iter().zip(key.split(',')).map(|(part, value)| {
            let term = format!("{equal}{}", part.differs(value, is_later != part.is_descending));
            equal = format!("{equal}{} AND ", part.equals(value));
            term
        }))
    }
}

impl Part {
    fn equals(&self, value: &str) -> String {
        // An ENUM's error value cannot be looked up in an index.
        let plus = if self.labels.is_some() && value == "0" { " + 0" } else { "" };
        format!("{}{plus} = {value}", quote_name(&self.name))
    }

    fn differs(&self, value: &str, is_greater: bool) -> String {
        let name = quote_name(&self.name);
        match self.labels.filter(|labels| *labels <= MAX_LISTED_LABELS).zip(value.parse::<usize>().ok()) {
            Some((labels, number)) if is_greater => {
                format!("({})", any_of((number.saturating_add(1)..=labels).map(|later| format!("{name} = {later}"))))
            }
            _ => format!("{name} {} {value}", if is_greater { '>' } else { '<' }),
        }
    }
}

fn any_of(conditions: impl Iterator<Item = String>) -> String {
    conditions.reduce(|all, next| all + " OR " + &next).unwrap_or_else(|| "FALSE".to_owned())
}

/// Whether a comparison with a literal is exact, and agrees with the index.
fn has_order(data_type: &DataType) -> bool {
    use DataType::{Double, Float, Geometry, Json, JsonText, Set, Text, Vector};
    !matches!(data_type, Float | Double | Set { .. } | Text { .. } | Json | JsonText { .. } | Geometry(_) | Vector)
}

/// Reads the text of a key from rows of one layout.
#[derive(Debug)]
pub struct KeyReader(Vec<(usize, ColumnType, DataType)>);

impl KeyReader {
    /// `None` unless the table has all these `columns`.
    pub fn new(columns: &[String], table: &Table, layout: &Layout) -> Option<Self> {
        let column = |name: &String| {
            let index = table.column_index(name)?;
            Some((index, *layout.types.get(index)?, table.columns.get(index)?.data_type.clone()))
        };
        columns.iter().map(column).collect::<Option<_>>().map(Self)
    }

    /// Replaces `text` with the key in `image`, whose absent columns are taken from `earlier`. `None` if neither holds
    /// one of them.
    pub fn read(&self, image: Image<'_>, earlier: Image<'_>, text: &mut String) -> Option<()> {
        text.clear();
        for (index, stored, declared) in &self.0 {
            let cell = if image.cell(*index) == Cell::Absent { earlier.value(*index) } else { image.value(*index) };
            write_literal(text, cell?, *stored, declared).ok()?;
            text.push(',');
        }
        text.pop().map(drop)
    }
}

fn write_literal(out: &mut String, cell: &[u8], stored: ColumnType, declared: &DataType) -> Result<(), CellError> {
    // Writing to memory cannot fail.
    let _ = match stored {
        ColumnType::Int { .. } if matches!(declared, DataType::Int { unsigned: false, .. }) => {
            write!(out, "{}", value::signed(cell))
        }
        ColumnType::Int { .. } | ColumnType::Enum { .. } => write!(out, "{}", value::unsigned(cell)),
        ColumnType::Bit { .. } => write!(out, "{}", value::bits(cell)),
        ColumnType::Year => write!(out, "{}", value::year(cell)?),
        ColumnType::Decimal { precision, scale } => write!(out, "{}", Decimal::read(cell, precision, scale)?),
        ColumnType::Date => write!(out, "'{}'", date(Date::read(cell)?)),
        ColumnType::Temporal { kind, fraction, legacy } => {
            let format = TemporalFormat::new(fraction, legacy);
            let mut moment = |value: DateTime| write!(out, "'{} {}'", date(value.date), time(value.time));
            match kind {
                TemporalKind::DateTime => moment(format.date_time(cell)?),
                TemporalKind::Timestamp => moment(format.timestamp(cell)?),
                TemporalKind::Time => write!(out, "CAST('{}' AS TIME(6))", time(format.time(cell)?)),
            }
        }
        ColumnType::Char { .. } | ColumnType::VarChar { .. } => write_string(out, cell, stored, declared),
        _ => return Err(CellError::Malformed("key")),
    };
    Ok(())
}

fn write_string(out: &mut String, cell: &[u8], stored: ColumnType, declared: &DataType) -> std::fmt::Result {
    let charset = declared.charset().filter(|charset| *charset != Charset::BINARY);
    let mut padding = 0;
    match (charset, stored) {
        (Some(charset), _) => write!(out, "_{} ", charset.name())?,
        (None, ColumnType::Char { max_bytes }) => padding = usize::from(max_bytes).saturating_sub(cell.len()),
        (None, _) => {}
    }
    out.push_str("X'");
    let nibbles = cell.iter().chain(std::iter::repeat_n(&0, padding)).flat_map(|byte| [byte >> 4, byte & 15]);
    out.extend(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)));
    out.write_char('\'')
}

fn date(Date { year, month, day }: Date) -> impl std::fmt::Display {
    std::fmt::from_fn(move |f| write!(f, "{year:04}-{month:02}-{day:02}"))
}

fn time(Time { negative, hours, minutes, seconds, micros }: Time) -> impl std::fmt::Display {
    let sign = if negative { "-" } else { "" };
    std::fmt::from_fn(move |f| write!(f, "{sign}{hours:02}:{minutes:02}:{seconds:02}.{micros:06}"))
}
