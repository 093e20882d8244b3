//! Cells as typed values, for a consumer.
//!
//! The same [`Kind`] picks the same readers of `rowtide-binlog` as for a message, and strings and JSON go through the
//! message's own code, so the two cannot come to different values.

use rowtide_binlog::value::{self, CellError};
use rowtide_charset::Charset;

use super::json::write_json;
use super::masked::Source;
use super::string::{Content, Storage};
use super::writer::Kind;
use super::{Scratch, Shape, ValueError, ValueWriter};
use crate::typed::{Date, DateTime, Decimal, Geometry, Set, Time, Value, Vector};

impl ValueWriter {
    /// The value of a cell, unless that takes working space, and so [`convert`](Self::convert).
    #[inline(always)]
    pub(crate) fn read<'a>(&'a self, cell: &'a [u8]) -> Result<Option<Value<'a>>, ValueError> {
        Ok(Some(match &self.kind {
            Kind::Signed => Value::Int(value::signed(cell)),
            Kind::Unsigned => Value::UInt(value::unsigned(cell)),
            Kind::Bit | Kind::SignedBit => Value::Bit(value::bits(cell)),
            Kind::Year | Kind::YearSince1900 => Value::Year(value::year(cell)?),
            Kind::Float => Value::Float(value::float(cell)?),
            Kind::Double => Value::Double(value::double(cell)?),
            Kind::Decimal { precision, scale } => {
                Value::Decimal(Decimal(value::Decimal::read(cell, *precision, *scale)?))
            }
            Kind::ShortDecimal(format) => Value::Decimal(Decimal(format.read_long(cell)?)),
            Kind::Date => Value::Date(Date::of(value::Date::read(cell)?)),
            Kind::Time(format) => Value::Time(Time::of(format.time(cell)?)),
            Kind::DateTime(format) => Value::DateTime(DateTime::of(format.date_time(cell)?)),
            Kind::Timestamp(format) => Value::Timestamp(DateTime::of(format.timestamp(cell)?)),
            Kind::AsciiBased(charset) => return Ok(charset.borrow_text(cell).map(Value::Text)),
            Kind::String(column) if column.charset == Charset::BINARY && matches!(column.storage, Storage::Whole) => {
                Value::Bytes(cell)
            }
            Kind::String(_) | Kind::Json | Kind::Masked(_) => return Ok(None),
            Kind::Enum(labels) => match value::unsigned(cell) {
                0 => Value::Null,
                number => Value::Enum(labels.text(number)?),
            },
            Kind::Set(labels) => {
                let bits = value::unsigned(cell);
                Value::Set(Set { bits, labels: labels.covering(bits)? })
            }
            Kind::Geometry => {
                value::Geometry::read(cell)?.try_for_each(|shape| shape.map(drop))?;
                Value::Geometry(Geometry(cell))
            }
            Kind::Vector => value::vector(cell).map(|_| Value::Vector(Vector(cell)))?,
            Kind::Quoted(number) => return number.read_uninlined(cell),
            Kind::Uuid => Value::Uuid(value::padded(cell)?),
            Kind::Inet4 => Value::Ip(value::padded::<4>(cell)?.into()),
            Kind::Inet6 => Value::Ip(value::padded::<16>(cell)?.into()),
        }))
    }

    #[cold]
    fn read_uninlined<'a>(&'a self, cell: &'a [u8]) -> Result<Option<Value<'a>>, ValueError> {
        self.read(cell)
    }

    /// What a cell holds that [`read`](Self::read) has passed on.
    pub(crate) fn convert<'a>(&self, cell: &'a [u8], scratch: &'a mut Scratch) -> Result<Content<'a>, ValueError> {
        if let Kind::Masked(masked) = &self.kind {
            return masked.text(Source::Cell(cell), scratch).map(Content::Text);
        }
        let Scratch { text, spelled, .. } = scratch;
        spelled.clear();
        match &self.kind {
            Kind::AsciiBased(charset) => return Ok(Content::Text(charset.decode(cell, &mut text.decoded))),
            Kind::String(column) if !column.json => return Ok(column.content(cell, text)?),
            Kind::String(column) => column.write(cell, spelled, text)?,
            _ => write_json(spelled, &mut value::Json::read(cell)?, &mut text.decoded)?,
        }
        json_content(spelled)
    }

    /// What the partial cell `diffs` makes of the whole JSON cell `before`.
    pub(crate) fn patch<'a>(
        &self,
        before: &[u8],
        diffs: &[u8],
        scratch: &'a mut Scratch,
    ) -> Result<Content<'a>, ValueError> {
        if let Kind::Masked(masked) = &self.kind {
            return masked.text(Source::Patch { before, diffs }, scratch).map(Content::Text);
        }
        let mut spelled = std::mem::take(&mut scratch.spelled);
        spelled.clear();
        self.write_patched(before, diffs, &mut spelled, scratch)?;
        scratch.spelled = spelled;
        json_content(&scratch.spelled)
    }

    /// The value that converted `content` stands for in this column.
    #[inline]
    pub(crate) fn value_of<'a>(&self, content: Content<'a>) -> Value<'a> {
        match (content, &self.kind) {
            (Content::Bytes(bytes), _) => Value::Bytes(bytes),
            (Content::Text(text), Kind::Json) => Value::Json(text),
            (Content::Text(text), Kind::String(column)) if column.json => Value::Json(text),
            (Content::Text(text), Kind::Masked(masked)) => match masked.shape() {
                Shape::Json => Value::Json(text),
                Shape::Integer => text.parse().map_or(Value::Null, Value::Int),
                _ => Value::Text(text),
            },
            (Content::Text(text), _) => Value::Text(text),
        }
    }

    /// Whether its values can show that the column's definition is out of date.
    #[inline]
    pub(crate) fn has_labels(&self) -> bool {
        matches!(self.kind, Kind::Enum(_) | Kind::Set(_))
    }
}

fn json_content(spelled: &[u8]) -> Result<Content<'_>, ValueError> {
    Ok(Content::Text(Charset::UTF8MB4.borrow_text(spelled).ok_or(CellError::Malformed("JSON"))?))
}

/// The WKT of a spatial cell, as a message has it.
pub(crate) fn wkt(cell: &[u8]) -> Result<String, CellError> {
    let mut quoted = Vec::new();
    super::geometry::write_geometry(&mut quoted, cell, &mut Vec::new())?;
    Ok(String::from_utf8_lossy(&quoted).trim_matches('"').to_owned())
}
