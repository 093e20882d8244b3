//! The choice of a spelling, made once for each column.

use rowtide_binlog::value::{self, Date, DateTime, Decimal, Json, ShortDecimalFormat, TemporalFormat};
use rowtide_binlog::{ColumnType, TemporalKind};
use rowtide_charset::Charset;
use rowtide_schema::DataType;

use super::binary::{write_inet4, write_inet6, write_uuid};
use super::decimal::{write_decimal, write_short_decimal};
use super::digits::{write_signed, write_unsigned};
use super::float::{write_double, write_float};
use super::geometry::write_geometry;
use super::json::write_json;
use super::labels::Labels;
use super::masked::{Masked, Source};
use super::string::{StringColumn, write_ascii_based};
use super::temporal::{write_date, write_date_time, write_time};
use super::{Scratch, ValueError, write_array, write_patched_json};
use crate::{Mask, MaskKey};

/// Writes the cells of one column.
#[derive(Debug, Clone)]
pub(crate) struct ValueWriter {
    pub(super) kind: Kind,
    null_zerodates: bool,
}

#[derive(Debug, Clone)]
// An explicit tag is read with one load; a niche would have to be decoded for every cell.
#[repr(u8)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Bit,
    Year,
    /// As Maxwell spells them in keys: BIT(32) with a sign, and the year 0000 as 1900.
    SignedBit,
    YearSince1900,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// The common case of `Decimal`.
    ShortDecimal(ShortDecimalFormat),
    Date,
    Time(TemporalFormat),
    DateTime(TemporalFormat),
    Timestamp(TemporalFormat),
    /// The common case of `String`.
    AsciiBased(Charset),
    String(StringColumn),
    Enum(Labels),
    Set(Labels),
    Json,
    Geometry,
    Vector,
    Uuid,
    Inet4,
    Inet6,
    /// A number as a string.
    Quoted(Box<ValueWriter>),
    Masked(Box<Masked>),
}

/// What a piece of JSON stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Null,
    Boolean,
    Integer,
    Float,
    Decimal,
    Text,
    Set,
    Json,
}

impl ValueWriter {
    /// The writer for a column that is logged as `stored`. The caller has checked that `declared` fits that, and
    /// has filled in the fraction of a legacy temporal type.
    pub(crate) fn new(stored: ColumnType, declared: &DataType, null_zerodates: bool) -> Self {
        Self { kind: Kind::new(stored, declared), null_zerodates }
    }

    /// The writer for keys and partition strings. They keep Maxwell's spelling even where it is wrong, as long as it
    /// tells values apart.
    pub(crate) fn for_key(stored: ColumnType, declared: &DataType, null_zerodates: bool) -> Self {
        let kind = match stored {
            ColumnType::Bit { bits: 32 } => Kind::SignedBit,
            ColumnType::Year => Kind::YearSince1900,
            // Without the padding of BINARY(n).
            ColumnType::Char { max_bytes } => Kind::new(ColumnType::VarChar { max_bytes, compressed: false }, declared),
            _ => Kind::new(stored, declared),
        };
        Self { kind, null_zerodates }
    }

    /// The writer that puts `mask` over its values.
    pub(crate) fn masked(self, mask: &Mask, key: &MaskKey) -> Self {
        let masked = Masked { clear: self, mask: mask.clone(), key: key.clone() };
        Self { kind: Kind::Masked(Box::new(masked)), null_zerodates: false }
    }

    /// The same with each number in quotes.
    pub(crate) fn quoted(self) -> Self {
        match self.kind {
            Kind::Signed | Kind::Unsigned | Kind::Bit | Kind::Decimal { .. } | Kind::ShortDecimal(_) => {
                Self { kind: Kind::Quoted(Box::new(self)), null_zerodates: false }
            }
            _ => self,
        }
    }

    /// Whether it gives the values themselves, and nothing in their place.
    #[inline]
    pub(crate) fn is_clear(&self) -> bool {
        !matches!(self.kind, Kind::Masked(_))
    }

    /// Whether it gives the same for all values, and so never reads a cell.
    pub(crate) fn is_constant(&self) -> bool {
        matches!(&self.kind, Kind::Masked(masked) if masked.is_constant())
    }

    /// That of all values but NULL.
    #[inline]
    pub(crate) fn shape(&self) -> Shape {
        match self.kind {
            Kind::Signed | Kind::Unsigned | Kind::Bit | Kind::Year | Kind::SignedBit | Kind::YearSince1900 => {
                Shape::Integer
            }
            Kind::Float | Kind::Double => Shape::Float,
            Kind::Decimal { .. } | Kind::ShortDecimal(_) => Shape::Decimal,
            Kind::Set(_) => Shape::Set,
            Kind::Json | Kind::Vector | Kind::String(StringColumn { json: true, .. }) => Shape::Json,
            Kind::Masked(ref masked) => masked.shape(),
            _ => Shape::Text,
        }
    }

    /// Whether the cell counts as SQL NULL: an ENUM's error value, a spatial value that was never set and, under
    /// `null_zerodates`, a date whose year, month or day is 0. The JSON literal `null` does not.
    #[inline]
    pub(crate) fn is_null(&self, cell: &[u8]) -> bool {
        match self.kind {
            Kind::Enum(_) => value::unsigned(cell) == 0,
            Kind::Geometry => cell.is_empty(),
            Kind::Masked(ref masked) => masked.is_null(cell),
            _ => self.null_zerodates && self.is_zero_date(cell),
        }
    }

    /// Appends the cell as JSON: `null` if it [counts as that](Self::is_null). An error may leave a part behind.
    #[inline(always)]
    pub(crate) fn write(&self, cell: &[u8], out: &mut Vec<u8>, scratch: &mut Scratch) -> Result<(), ValueError> {
        // The commonest kinds cost less than a call to the function that has room for all.
        match &self.kind {
            Kind::Signed => write_signed(out, value::signed(cell)),
            Kind::Unsigned => write_unsigned(out, value::unsigned(cell)),
            Kind::AsciiBased(charset) => write_ascii_based(out, cell, *charset, &mut scratch.text),
            Kind::Enum(labels) => labels.write_enum(out, value::unsigned(cell))?,
            Kind::Double => write_double(out, value::double(cell)?),
            Kind::ShortDecimal(format) => write_short_decimal(out, format.read(cell)?, format.scale().into()),
            Kind::DateTime(format) => self.write_date_time(out, format.date_time(cell)?, format.fraction()),
            Kind::Timestamp(format) => self.write_date_time(out, format.timestamp(cell)?, format.fraction()),
            Kind::Json => write_json(out, &mut Json::read(cell)?, &mut scratch.text.decoded)?,
            _ => return self.write_other(cell, out, scratch),
        }
        Ok(())
    }

    /// [`write`](Self::write) as a call, for all but the innermost loop.
    #[inline(never)]
    pub(crate) fn write_uninlined(
        &self,
        cell: &[u8],
        out: &mut Vec<u8>,
        scratch: &mut Scratch,
    ) -> Result<(), ValueError> {
        self.write(cell, out, scratch)
    }

    /// Appends what the partial cell `diffs` makes of the whole JSON cell `before`.
    pub(crate) fn write_patched(
        &self,
        before: &[u8],
        diffs: &[u8],
        out: &mut Vec<u8>,
        scratch: &mut Scratch,
    ) -> Result<(), ValueError> {
        match &self.kind {
            Kind::Masked(masked) => masked.write(Source::Patch { before, diffs }, out, scratch),
            _ => write_patched_json(before, diffs, out, scratch),
        }
    }

    #[inline(always)]
    fn write_date_time(&self, out: &mut Vec<u8>, value: DateTime, fraction: u8) {
        if self.null_zerodates && value.date.has_zero_part() {
            out.extend_from_slice(b"null");
        } else {
            write_date_time(out, value, fraction);
        }
    }

    #[inline(never)]
    fn write_other(&self, cell: &[u8], out: &mut Vec<u8>, scratch: &mut Scratch) -> Result<(), ValueError> {
        match &self.kind {
            Kind::Signed
            | Kind::Unsigned
            | Kind::AsciiBased(_)
            | Kind::Enum(_)
            | Kind::Double
            | Kind::ShortDecimal(_)
            | Kind::DateTime(_)
            | Kind::Timestamp(_)
            | Kind::Json => self.write_uninlined(cell, out, scratch)?,
            Kind::Date | Kind::Geometry if self.is_null(cell) => out.extend_from_slice(b"null"),
            Kind::Bit => write_unsigned(out, value::bits(cell)),
            Kind::Year => write_unsigned(out, value::year(cell)?.into()),
            Kind::SignedBit => write_signed(out, (value::bits(cell) as i32).into()),
            Kind::YearSince1900 => write_unsigned(out, value::year(cell)?.max(1900).into()),
            Kind::Float => write_float(out, value::float(cell)?),
            Kind::Decimal { precision, scale } => write_decimal(out, &Decimal::read(cell, *precision, *scale)?),
            Kind::Date => write_date(out, Date::read(cell)?),
            Kind::Time(format) => write_time(out, format.time(cell)?, format.fraction()),
            Kind::String(column) => column.write(cell, out, &mut scratch.text)?,
            Kind::Set(labels) => labels.write_set(out, value::unsigned(cell))?,
            Kind::Geometry => write_geometry(out, cell, &mut scratch.open_groups)?,
            Kind::Vector => write_array(out, value::vector(cell)?, |out, element| {
                write_float(out, element);
                Ok(())
            })?,
            Kind::Uuid => write_uuid(out, value::padded(cell)?),
            Kind::Inet4 => write_inet4(out, value::padded(cell)?),
            Kind::Inet6 => write_inet6(out, value::padded(cell)?),
            Kind::Quoted(number) => {
                out.push(b'"');
                number.write_uninlined(cell, out, scratch)?;
                out.push(b'"');
            }
            Kind::Masked(masked) => masked.write(Source::Cell(cell), out, scratch)?,
        }
        Ok(())
    }

    /// Appends the cell as Java would print Maxwell's value: as in JSON, but a string bare and a SET as `[a, b]`.
    pub(crate) fn write_text(&self, cell: &[u8], out: &mut String, scratch: &mut Scratch) -> Result<(), ValueError> {
        let mut digits = itoa::Buffer::new();
        let text = match &self.kind {
            Kind::Signed => Some(digits.format(value::signed(cell))),
            Kind::Unsigned => Some(digits.format(value::unsigned(cell))),
            Kind::Enum(labels) => return labels.write_enum_text(out, value::unsigned(cell)),
            Kind::Set(labels) => return labels.write_set_text(out, value::unsigned(cell)),
            Kind::AsciiBased(charset) => Some(charset.decode(cell, &mut scratch.text.decoded)),
            Kind::String(column) => column.text(cell, &mut scratch.text)?,
            Kind::Masked(masked) => Some(masked.text(Source::Cell(cell), scratch)?),
            _ => None,
        };
        if let Some(text) = text {
            out.push_str(text);
            return Ok(());
        }
        let mut spelled = std::mem::take(&mut scratch.spelled);
        spelled.clear();
        self.write_uninlined(cell, &mut spelled, scratch)?;
        // No string of the remaining types has anything to escape, and a JSON column's text is its JSON.
        let bare = match spelled.as_slice() {
            [b'"', inner @ .., b'"'] if !matches!(self.kind, Kind::Json) => inner,
            whole => whole,
        };
        out.push_str(&String::from_utf8_lossy(bare));
        scratch.spelled = spelled;
        Ok(())
    }

    fn is_zero_date(&self, cell: &[u8]) -> bool {
        let date = match self.kind {
            Kind::Date => Date::read(cell),
            Kind::DateTime(format) => format.date_time(cell).map(|value| value.date),
            Kind::Timestamp(format) => format.timestamp(cell).map(|value| value.date),
            _ => return false,
        };
        date.is_ok_and(Date::has_zero_part)
    }
}

impl Kind {
    fn new(stored: ColumnType, declared: &DataType) -> Self {
        match stored {
            ColumnType::Int { .. } if matches!(declared, DataType::Int { unsigned: true, .. }) => Self::Unsigned,
            ColumnType::Int { .. } => Self::Signed,
            ColumnType::Float => Self::Float,
            ColumnType::Double => Self::Double,
            ColumnType::Decimal { precision, scale } => {
                ShortDecimalFormat::new(precision, scale).map_or(Self::Decimal { precision, scale }, Self::ShortDecimal)
            }
            ColumnType::Bit { .. } => Self::Bit,
            ColumnType::Year => Self::Year,
            ColumnType::Date => Self::Date,
            ColumnType::Temporal { kind, fraction, legacy } => {
                let format = TemporalFormat::new(fraction, legacy);
                match kind {
                    TemporalKind::Time => Self::Time(format),
                    TemporalKind::DateTime => Self::DateTime(format),
                    TemporalKind::Timestamp => Self::Timestamp(format),
                }
            }
            ColumnType::Char { .. } | ColumnType::VarChar { .. } | ColumnType::Blob { .. } => {
                Self::of_string(stored, declared)
            }
            ColumnType::Enum { .. } => Self::Enum(Labels::new(declared)),
            ColumnType::Set { .. } => Self::Set(Labels::new(declared)),
            ColumnType::Json { .. } => Self::Json,
            ColumnType::Geometry { .. } => Self::Geometry,
            ColumnType::Vector { .. } => Self::Vector,
        }
    }

    fn of_string(stored: ColumnType, declared: &DataType) -> Self {
        let column = match *declared {
            DataType::Uuid => return Self::Uuid,
            DataType::Inet4 => return Self::Inet4,
            DataType::Inet6 => return Self::Inet6,
            // MariaDB logs its vectors as VARBINARY.
            DataType::Vector => return Self::Vector,
            DataType::JsonText { charset, .. } => StringColumn::new(stored, charset, true),
            DataType::Char { charset } | DataType::VarChar { charset } | DataType::Text { charset, .. } => {
                StringColumn::new(stored, charset, false)
            }
            _ => StringColumn::new(stored, Charset::BINARY, false),
        };
        column.ascii_based().map_or(Self::String(column), Self::AsciiBased)
    }
}
