//! What to select from a table, and how its rows are then laid out.

use rowtide_binlog::{ColumnType, TemporalKind};
use rowtide_charset::Charset;
use rowtide_schema::{Column, DataType, IntSize, Layout, Table};

use super::{Key, labels};
use crate::connection::Connection;
use crate::error::Result;
use crate::quote::{quote_name, quote_text};

const MAX_DECIMAL_DIGITS: u8 = 65;
/// 255 characters of four bytes.
const MAX_CHAR_BYTES: u16 = 1020;

/// All that it takes to read one table, for as long as no DDL changes it.
#[derive(Debug)]
pub struct TableShape {
    /// Its definition.
    pub table: Table,
    /// How the rows that are read are laid out. It need not be how the server logs them.
    pub layout: Layout,
    /// The key that tells its rows apart, if it has one.
    pub key: Option<Key>,
    /// Its name and all its columns, as SQL.
    pub(super) name: String,
    pub(super) columns: String,
}

impl Connection {
    /// Finds out how to read `table`, which must be the server's present definition. The session must have been
    /// [set up for reading](Self::set_up_for_reading).
    pub fn table_shape(&mut self, table: Table) -> Result<TableShape> {
        self.table_shape_along(table, &[])
    }

    /// The same, with the key that has the columns `preferred` if there is one.
    pub fn table_shape_along(&mut self, table: Table, preferred: &[String]) -> Result<TableShape> {
        let name = format!("{}.{}", quote_name(&table.name.database), quote_name(&table.name.table));
        let columns = table.columns.iter().map(expression).collect::<Vec<_>>().join(", ");
        let mut rows = self.query_binary(&format!("SELECT {columns} FROM {name} LIMIT 0"))?;
        while rows.next_row(|_| Ok(()))? {}
        let types = table
            .columns
            .iter()
            .zip(rows.fields)
            .map(|(column, field)| stored_as(column, field.length, field.decimals))
            .collect();
        let key = Key::find(self, &table, &name, preferred)?;
        let mut shape = TableShape { table, layout: Layout { types, row_end: None }, key, name, columns };
        labels::learn(self, &mut shape)?;
        Ok(shape)
    }
}

impl TableShape {
    /// The key along which it can be read in parts, if it has one.
    pub fn walkable_key(&self) -> Option<&Key> {
        self.key.as_ref().filter(|key| key.is_walkable())
    }

    /// A query for a `column` of the table's row in `information_schema.TABLES`.
    pub(super) fn status_query(&self, column: &str) -> String {
        format!(
            "SELECT {column} FROM information_schema.TABLES WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}",
            quote_text(&self.table.name.database),
            quote_text(&self.table.name.table)
        )
    }
}

/// Labels come as their numbers, since a label's text need not tell which it is.
fn expression(column: &Column) -> String {
    let name = quote_name(&column.name);
    match column.data_type {
        DataType::Enum { .. } | DataType::Set { .. } => format!("CAST({name} AS UNSIGNED)"),
        DataType::Uuid | DataType::Inet6 => format!("CAST({name} AS BINARY(16))"),
        DataType::Inet4 => format!("CAST({name} AS BINARY(4))"),
        _ => name,
    }
}

/// A type that holds every value of the column, in the current formats and without compression. `length` and `scale`
/// are those of a decimal, or else `length` is that of a `BIT` or a `BINARY`.
pub fn stored_as(column: &Column, length: u32, scale: u8) -> ColumnType {
    let temporal = |kind, fraction| ColumnType::Temporal { kind, fraction, legacy: false };
    let at_most = |most: u8| u8::try_from(length).unwrap_or(most).clamp(1, most);
    match column.data_type {
        DataType::Int { size: IntSize::Tiny, .. } => ColumnType::Int { bytes: 1 },
        DataType::Int { size: IntSize::Small, .. } => ColumnType::Int { bytes: 2 },
        DataType::Int { size: IntSize::Medium, .. } => ColumnType::Int { bytes: 3 },
        DataType::Int { size: IntSize::Normal, .. } => ColumnType::Int { bytes: 4 },
        DataType::Int { size: IntSize::Big, .. } => ColumnType::Int { bytes: 8 },
        DataType::Float => ColumnType::Float,
        DataType::Double => ColumnType::Double,
        // The length also counts the sign and the point. Digits to spare do no harm.
        DataType::Decimal => {
            let precision = at_most(MAX_DECIMAL_DIGITS);
            ColumnType::Decimal { precision, scale: scale.min(precision) }
        }
        DataType::Bit => ColumnType::Bit { bits: at_most(64) },
        DataType::Year => ColumnType::Year,
        DataType::Date => ColumnType::Date,
        DataType::Time { fraction } => temporal(TemporalKind::Time, fraction),
        DataType::DateTime { fraction } => temporal(TemporalKind::DateTime, fraction),
        DataType::Timestamp { fraction } => temporal(TemporalKind::Timestamp, fraction),
        DataType::Char { charset: Charset::BINARY } => ColumnType::Char { max_bytes: length.min(255) as u16 },
        DataType::Char { .. } => ColumnType::Char { max_bytes: MAX_CHAR_BYTES },
        DataType::Uuid | DataType::Inet6 => ColumnType::Char { max_bytes: 16 },
        DataType::Inet4 => ColumnType::Char { max_bytes: 4 },
        DataType::VarChar { .. } => ColumnType::VarChar { max_bytes: u16::MAX, compressed: false },
        DataType::Text { .. } | DataType::JsonText { .. } => ColumnType::Blob { length_bytes: 4, compressed: false },
        DataType::Enum { .. } => ColumnType::Enum { bytes: 2 },
        DataType::Set { .. } => ColumnType::Set { bytes: 8 },
        DataType::Json => ColumnType::Json { length_bytes: 4 },
        DataType::Geometry(_) => ColumnType::Geometry { length_bytes: 4 },
        DataType::Vector => ColumnType::Vector { length_bytes: 4 },
    }
}
