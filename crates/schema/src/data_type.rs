//! Column types, as far as they decide how a value is read and named.

use rowtide_charset::Charset;
use serde::{Deserialize, Serialize};

use crate::Labels;

/// The type that the server gave a column, whichever synonym declared it.
///
/// A string type whose character set is [`Charset::BINARY`] is `BINARY`, `VARBINARY` or a blob.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DataType {
    /// `TINYINT` to `BIGINT`.
    Int {
        /// The width.
        size: IntSize,
        /// Declared `UNSIGNED` or `ZEROFILL`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unsigned: bool,
    },
    /// `FLOAT`.
    Float,
    /// `DOUBLE`.
    Double,
    /// `DECIMAL`.
    Decimal,
    /// `BIT`.
    Bit,
    /// `YEAR`.
    Year,
    /// `DATE`.
    Date,
    /// `TIME`.
    Time {
        /// Digits after the seconds.
        fraction: u8,
    },
    /// `DATETIME`.
    DateTime {
        /// Digits after the seconds.
        fraction: u8,
    },
    /// `TIMESTAMP`.
    Timestamp {
        /// Digits after the seconds.
        fraction: u8,
    },
    /// `CHAR` or `BINARY`.
    Char {
        /// The encoding of values.
        charset: Charset,
    },
    /// `VARCHAR` or `VARBINARY`.
    VarChar {
        /// The encoding of values.
        charset: Charset,
    },
    /// The text and blob types.
    Text {
        /// The capacity.
        size: TextSize,
        /// The encoding of values.
        charset: Charset,
    },
    /// `ENUM`.
    Enum {
        /// The labels as the server keeps them, in order.
        labels: Labels,
        /// The column's character set.
        charset: Charset,
    },
    /// `SET`.
    Set {
        /// The labels as the server keeps them, lowest bit first.
        labels: Labels,
        /// The column's character set.
        charset: Charset,
    },
    /// MySQL's binary `JSON`.
    Json,
    /// MariaDB's `JSON`: a text column whose own check is `json_valid` of itself.
    JsonText {
        /// The capacity.
        size: TextSize,
        /// The encoding of values.
        charset: Charset,
    },
    /// The spatial types.
    Geometry(GeometryKind),
    /// `VECTOR`.
    Vector,
    /// MariaDB's `UUID`.
    Uuid,
    /// MariaDB's `INET4`.
    Inet4,
    /// MariaDB's `INET6`.
    Inet6,
}

/// The width of an integer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntSize {
    /// One byte.
    Tiny,
    /// Two bytes.
    Small,
    /// Three bytes.
    Medium,
    /// Four bytes.
    Normal,
    /// Eight bytes.
    Big,
}

/// The capacity of a text or blob column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextSize {
    /// Under 2^8 bytes.
    Tiny,
    /// Under 2^16 bytes.
    Normal,
    /// Under 2^24 bytes.
    Medium,
    /// Under 2^32 bytes.
    Long,
}

/// The shapes that a spatial column takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GeometryKind {
    /// Any shape.
    Geometry,
    /// `POINT`.
    Point,
    /// `LINESTRING`.
    LineString,
    /// `POLYGON`.
    Polygon,
    /// `MULTIPOINT`.
    MultiPoint,
    /// `MULTILINESTRING`.
    MultiLineString,
    /// `MULTIPOLYGON`.
    MultiPolygon,
    /// `GEOMETRYCOLLECTION`.
    GeometryCollection,
}

impl TextSize {
    /// The smallest that holds `bytes`, or else the largest.
    pub(crate) fn holding(bytes: u64) -> Self {
        [Self::Tiny, Self::Normal, Self::Medium].into_iter().find(|size| bytes <= size.bytes()).unwrap_or(Self::Long)
    }

    pub(crate) fn bytes(self) -> u64 {
        match self {
            Self::Tiny => 0xff,
            Self::Normal => 0xffff,
            Self::Medium => 0xff_ffff,
            Self::Long => 0xffff_ffff,
        }
    }
}

impl DataType {
    /// The `type` of a column in DDL messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Int { size: IntSize::Tiny, .. } => "tinyint",
            Self::Int { size: IntSize::Small, .. } => "smallint",
            Self::Int { size: IntSize::Medium, .. } => "mediumint",
            Self::Int { size: IntSize::Normal, .. } => "int",
            Self::Int { size: IntSize::Big, .. } => "bigint",
            Self::Float => "float",
            Self::Double => "double",
            Self::Decimal => "decimal",
            Self::Bit => "bit",
            Self::Year => "year",
            Self::Date => "date",
            Self::Time { .. } => "time",
            Self::DateTime { .. } => "datetime",
            Self::Timestamp { .. } => "timestamp",
            Self::Char { charset: Charset::BINARY } => "binary",
            Self::Char { .. } => "char",
            Self::VarChar { charset: Charset::BINARY } => "varbinary",
            Self::VarChar { .. } => "varchar",
            Self::Text { size: TextSize::Tiny, charset: Charset::BINARY } => "tinyblob",
            Self::Text { size: TextSize::Normal, charset: Charset::BINARY } => "blob",
            Self::Text { size: TextSize::Medium, charset: Charset::BINARY } => "mediumblob",
            Self::Text { size: TextSize::Long, charset: Charset::BINARY } => "longblob",
            Self::Text { size: TextSize::Tiny, .. } => "tinytext",
            Self::Text { size: TextSize::Normal, .. } => "text",
            Self::Text { size: TextSize::Medium, .. } => "mediumtext",
            Self::Text { size: TextSize::Long, .. } => "longtext",
            Self::Enum { .. } => "enum",
            Self::Set { .. } => "set",
            Self::Json | Self::JsonText { .. } => "json",
            Self::Geometry(GeometryKind::Geometry) => "geometry",
            Self::Geometry(GeometryKind::Point) => "point",
            Self::Geometry(GeometryKind::LineString) => "linestring",
            Self::Geometry(GeometryKind::Polygon) => "polygon",
            Self::Geometry(GeometryKind::MultiPoint) => "multipoint",
            Self::Geometry(GeometryKind::MultiLineString) => "multilinestring",
            Self::Geometry(GeometryKind::MultiPolygon) => "multipolygon",
            Self::Geometry(GeometryKind::GeometryCollection) => "geometrycollection",
            Self::Vector => "vector",
            Self::Uuid => "uuid",
            Self::Inet4 => "inet4",
            Self::Inet6 => "inet6",
        }
    }

    /// The character set, for the types that have one.
    pub fn charset(&self) -> Option<Charset> {
        match self {
            Self::Char { charset }
            | Self::VarChar { charset }
            | Self::Text { charset, .. }
            | Self::Enum { charset, .. }
            | Self::Set { charset, .. }
            | Self::JsonText { charset, .. } => Some(*charset),
            _ => None,
        }
    }
}
