//! From a column's value to the value of its field. This is the innermost loop, and allocates nothing.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use rowtide_change::json::write_unsigned;
use rowtide_change::typed::{Date, DateTime, Geometry, Time, Value};

use super::decimal;
use super::options::{BinaryMode, DecimalMode};
use super::schema::Schema;
use super::wire::{Datum, Wire};

const MICROS_PER_DAY: i64 = 86_400_000_000;

/// What is made of one column's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Conversion {
    Integer,
    Boolean,
    Float,
    Double,
    Decimal(DecimalMode),
    /// A decimal that JSON has as a number. Connect reads either spelling.
    DecimalNumber,
    /// To this many little-endian bytes.
    Bits(usize),
    Text,
    Binary(BinaryMode),
    Days,
    /// A duration, or a time since 1970.
    Ticks(Unit),
    /// Milliseconds within one day.
    TimeOfDay,
    /// ISO 8601 with this many digits after the seconds, or with as few as are needed.
    Iso(Option<u8>),
    Point,
    Geometry,
    Vector,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Milli,
    Micro,
    Nano,
}

/// Why a field cannot have a value. Nothing has been written for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Misfit {
    /// It is beyond the range of the field's type.
    Range,
    /// It is a zero date, or another that no calendar has.
    NoSuchDate,
}

impl Conversion {
    /// Appends `value`, which is not null, without the branch of an Avro union. `text` is working space.
    #[inline(always)]
    pub(super) fn write(
        self,
        value: Value<'_>,
        wire: Wire,
        schema: &Schema,
        text: &mut String,
        out: &mut Vec<u8>,
    ) -> Result<(), Misfit> {
        match (self, value) {
            (Self::Integer, Value::Int(number)) => wire.int(number, out),
            (Self::Integer, Value::UInt(number)) => wire.int(number.try_into().map_err(|_| Misfit::Range)?, out),
            (Self::Text, Value::Text(text) | Value::Enum(text) | Value::Json(text)) => wire.text(text, out),
            (Self::Double, Value::Double(number)) => wire.double(number, out),
            (Self::Ticks(unit), Value::DateTime(moment)) => {
                wire.int(unit.of(moment.unix_micros().ok_or(Misfit::NoSuchDate)?)?, out);
            }
            _ => return self.write_other(value, wire, schema, text, out),
        }
        Ok(())
    }

    #[inline(never)]
    fn write_other(
        self,
        value: Value<'_>,
        wire: Wire,
        schema: &Schema,
        text: &mut String,
        out: &mut Vec<u8>,
    ) -> Result<(), Misfit> {
        text.clear();
        match (self, value) {
            (Self::Decimal(mode), _) => decimal::write(value, mode, wire, text, out).ok_or(Misfit::Range)?,
            (Self::DecimalNumber, Value::UInt(number)) => write_unsigned(out, number),
            (Self::DecimalNumber, Value::Int(number)) => wire.int(number, out),
            (Self::Integer, Value::Year(year)) => wire.int(year.into(), out),
            (Self::Boolean, Value::Int(0) | Value::UInt(0) | Value::Bit(0)) => wire.boolean(false, out),
            (Self::Boolean, Value::Int(1) | Value::UInt(1) | Value::Bit(1)) => wire.boolean(true, out),
            (Self::Float, Value::Float(number)) => wire.float(number, out),
            (Self::Double, Value::Float(number)) => wire.double(number.into(), out),
            (Self::Bits(bytes), Value::Bit(bits)) => wire.bytes(&bits.to_le_bytes()[..bytes.min(8)], out),
            (Self::Binary(BinaryMode::Bytes), Value::Bytes(bytes)) => wire.bytes(bytes, out),
            (Self::Binary(mode), Value::Bytes(bytes)) => {
                match mode {
                    BinaryMode::Base64 => STANDARD.encode_string(bytes, text),
                    BinaryMode::UrlSafe => URL_SAFE.encode_string(bytes, text),
                    BinaryMode::Hex | BinaryMode::Bytes => {
                        text.extend(bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(hex_digit));
                    }
                }
                wire.text(text, out);
            }
            (Self::Text, other) => {
                // Writing to a string cannot fail.
                let _ = write!(text, "{other}");
                wire.text(text, out);
            }
            (Self::Days, Value::Date(date)) => wire.int(date.unix_days().ok_or(Misfit::NoSuchDate)?.into(), out),
            (Self::Ticks(unit), Value::Time(time)) => wire.int(unit.of(time.total_micros())?, out),
            (Self::TimeOfDay, Value::Time(time)) if (0..MICROS_PER_DAY).contains(&time.total_micros()) => {
                wire.int(time.total_micros() / 1000, out);
            }
            (Self::Iso(digits), _) => {
                spell_iso(value, digits, text)?;
                wire.text(text, out);
            }
            (Self::Point | Self::Geometry, Value::Geometry(geometry)) => {
                self.write_geometry(geometry, wire, schema, out)?
            }
            (Self::Vector, Value::Vector(vector)) => wire.array(vector.iter(), out, |item, out| wire.float(item, out)),
            _ => return Err(Misfit::Range),
        }
        Ok(())
    }

    fn write_geometry(
        self,
        geometry: Geometry<'_>,
        wire: Wire,
        schema: &Schema,
        out: &mut Vec<u8>,
    ) -> Result<(), Misfit> {
        /// A point's coordinates follow its byte order and its type. The servers store little-endian WKB.
        const COORDINATES: usize = 5;
        let wkb = geometry.wkb();
        let srid = Datum::from(Some(i64::from(geometry.srid().cast_signed())).filter(|&srid| srid != 0));
        if self == Self::Geometry {
            wire.list(schema, &[Datum::Bytes(wkb), srid, Datum::Null], out);
            return Ok(());
        }
        let ([x, y], []) = wkb.get(COORDINATES..).unwrap_or_default().as_chunks() else { return Err(Misfit::Range) };
        let [x, y] = [x, y].map(|bytes| Datum::Double(f64::from_le_bytes(*bytes)));
        wire.list(schema, &[x, y, Datum::Bytes(wkb), srid], out);
        Ok(())
    }
}

impl Unit {
    /// A time before 1970 is rounded down too.
    #[inline]
    fn of(self, micros: i64) -> Result<i64, Misfit> {
        match self {
            Self::Milli => Ok(micros.div_euclid(1000)),
            Self::Micro => Ok(micros),
            Self::Nano => micros.checked_mul(1000).ok_or(Misfit::Range),
        }
    }
}

fn hex_digit(nibble: u8) -> char {
    b"0123456789abcdef"[usize::from(nibble)].into()
}

fn spell_iso(value: Value<'_>, digits: Option<u8>, text: &mut String) -> Result<(), Misfit> {
    match value {
        Value::Date(date) => spell_date(date, text)?,
        Value::Time(time) => spell_time(time, digits, text),
        Value::DateTime(DateTime { date, time }) | Value::Timestamp(DateTime { date, time }) => {
            spell_date(date, text)?;
            text.push('T');
            spell_time(time, digits, text);
        }
        _ => return Err(Misfit::Range),
    }
    text.push('Z');
    Ok(())
}

fn spell_date(date: Date, text: &mut String) -> Result<(), Misfit> {
    date.unix_days().ok_or(Misfit::NoSuchDate)?;
    push_digits::<4>(text, date.year.into());
    for part in [date.month, date.day] {
        text.push('-');
        push_digits::<2>(text, part.into());
    }
    Ok(())
}

fn spell_time(time: Time, digits: Option<u8>, text: &mut String) {
    text.extend(time.negative.then_some('-'));
    if time.hours >= 100 {
        push_digits::<1>(text, (time.hours / 100).into());
    }
    push_digits::<2>(text, time.hours.into());
    for part in [time.minutes, time.seconds] {
        text.push(':');
        push_digits::<2>(text, part.into());
    }
    if digits == Some(0) {
        return;
    }
    text.push('.');
    push_digits::<6>(text, time.micros);
    let length = match digits {
        Some(digits) => text.len() - 6_usize.saturating_sub(digits.into()),
        None => text.trim_end_matches('0').trim_end_matches('.').len(),
    };
    text.truncate(length);
}

/// Appends the last `N` digits of `number`.
#[inline]
fn push_digits<const N: u32>(text: &mut String, number: u32) {
    text.extend((0..N).rev().map(|place| char::from(b'0' + (number / 10_u32.pow(place) % 10) as u8)));
}
