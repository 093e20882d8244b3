//! How the values of a column are laid out in row images.

/// A column's physical type, as a table map gives it. Names, signs, charsets and labels are the catalog's business.
///
/// A *cell* is one value's bytes in a row image, without any length prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    /// A little-endian integer.
    Int {
        /// 1, 2, 3, 4 or 8.
        bytes: u8,
    },
    /// A 32-bit float.
    Float,
    /// A 64-bit float.
    Double,
    /// A packed decimal.
    Decimal {
        /// All digits: 1 to 65.
        precision: u8,
        /// Digits after the point, at most `precision`.
        scale: u8,
    },
    /// A big-endian bit string.
    Bit {
        /// 1 to 64.
        bits: u8,
    },
    /// Years since 1900, or 0.
    Year,
    /// A packed date.
    Date,
    /// TIME, DATETIME or TIMESTAMP.
    Temporal {
        /// Which of the three.
        kind: TemporalKind,
        /// Digits of the second's fraction: 0 to 6. The table map does not give them for a `legacy` column.
        fraction: u8,
        /// In the format from before MySQL 5.6.4 or, with a fraction, that of MariaDB 5.3.
        legacy: bool,
    },
    /// CHAR, BINARY, or one of MariaDB's UUID and INET types. Trailing padding is left out.
    Char {
        /// The full width.
        max_bytes: u16,
    },
    /// VARCHAR or VARBINARY.
    VarChar {
        /// The longest cell.
        max_bytes: u16,
        /// MariaDB's `COMPRESSED` attribute.
        compressed: bool,
    },
    /// One of the TEXT and BLOB types.
    Blob {
        /// The size of the length prefix: 1 for TINYBLOB to 4 for LONGBLOB.
        length_bytes: u8,
        /// MariaDB's `COMPRESSED` attribute.
        compressed: bool,
    },
    /// A little-endian label number, from 1.
    Enum {
        /// 1 or 2.
        bytes: u8,
    },
    /// A little-endian bit mask of labels.
    Set {
        /// 1 to 8.
        bytes: u8,
    },
    /// MySQL's binary JSON.
    Json {
        /// The size of the length prefix.
        length_bytes: u8,
    },
    /// An SRID and WKB.
    Geometry {
        /// The size of the length prefix.
        length_bytes: u8,
    },
    /// MySQL's array of 32-bit floats.
    Vector {
        /// The size of the length prefix.
        length_bytes: u8,
    },
}

/// The types that can have a fraction of a second.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TemporalKind {
    /// TIME.
    Time,
    /// DATETIME.
    DateTime,
    /// TIMESTAMP.
    Timestamp,
}

/// How to find the end of a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Width {
    /// Each value takes this many bytes.
    Fixed(u8),
    /// A little-endian length of this many bytes comes first.
    Prefixed(u8),
}

impl ColumnType {
    /// How to find the end of this column's cells.
    pub fn width(self) -> Width {
        match self {
            Self::Int { bytes } | Self::Enum { bytes } | Self::Set { bytes } => Width::Fixed(bytes),
            Self::Float => Width::Fixed(4),
            Self::Double => Width::Fixed(8),
            Self::Decimal { precision, scale } => {
                Width::Fixed(packed_digits_bytes(precision.saturating_sub(scale)) + packed_digits_bytes(scale))
            }
            Self::Bit { bits } => Width::Fixed(bits.div_ceil(8)),
            Self::Year => Width::Fixed(1),
            Self::Date => Width::Fixed(3),
            Self::Temporal { kind, fraction, legacy } => Width::Fixed(temporal_bytes(kind, fraction.min(6), legacy)),
            Self::Char { max_bytes } | Self::VarChar { max_bytes, .. } => {
                Width::Prefixed(if max_bytes > 255 { 2 } else { 1 })
            }
            Self::Blob { length_bytes, .. }
            | Self::Json { length_bytes }
            | Self::Geometry { length_bytes }
            | Self::Vector { length_bytes } => Width::Prefixed(length_bytes),
        }
    }
}

/// The bytes that one side of a decimal's point takes: four for nine digits, and as few as possible for the rest.
#[inline]
pub(crate) fn packed_digits_bytes(digits: u8) -> u8 {
    digits / 9 * 4 + (digits % 9).div_ceil(2)
}

pub(crate) fn temporal_bytes(kind: TemporalKind, fraction: u8, legacy: bool) -> u8 {
    match (kind, legacy) {
        (TemporalKind::Time, false) => 3 + fraction.div_ceil(2),
        (TemporalKind::DateTime, false) => 5 + fraction.div_ceil(2),
        (TemporalKind::Timestamp, _) => 4 + fraction.div_ceil(2),
        (TemporalKind::Time, true) => [3, 4, 4, 5, 5, 5, 6][usize::from(fraction)],
        (TemporalKind::DateTime, true) => [8, 6, 6, 7, 7, 7, 8][usize::from(fraction)],
    }
}
