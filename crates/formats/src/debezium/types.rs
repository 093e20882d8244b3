//! The one mapping from a column's type to its field, which JSON and Avro share.

use rowtide_binlog::ColumnType;
use rowtide_change::typed::{Date, DateTime, Time, Value};
use rowtide_change::{Exposure, Mask};
use rowtide_charset::Charset;
use rowtide_schema::{Column, DataType, DefaultValue, GeometryKind, IntSize, TableName};

use super::conversion::{Conversion, Unit};
use super::definition::SqlType;
use super::options::{BinaryMode, BooleanMode, DecimalMode, Options, TimeMode, ZeroDates};
use super::schema::{DECIMAL, DefaultText, PRECISION, SCALE, Schema, Type};
use super::wire::Wire;

pub(super) const EPOCH: &str = "1970-01-01 00:00:00";
pub(super) const JSON: &str = "io.debezium.data.Json";
pub(super) const ENUM: &str = "io.debezium.data.Enum";

/// A field's schema, and how its values are made.
#[derive(Debug, Clone)]
pub(super) struct FieldType {
    pub(super) schema: Schema,
    pub(super) conversion: Conversion,
    /// What can hold the values that it cannot, if it has any such.
    pub(super) wider: Option<Box<WiderType>>,
}

#[derive(Debug, Clone)]
pub(super) struct WiderType {
    pub(super) schema: Schema,
    pub(super) conversion: Conversion,
    /// The setting that gives it to all messages.
    pub(super) mode: &'static str,
}

/// A column as one use sees it.
#[derive(Clone, Copy)]
pub(super) struct Exposed<'a> {
    pub(super) table: &'a TableName,
    pub(super) column: &'a Column,
    /// How the binlog has it, which tells what a catalog without details does not.
    pub(super) stored: Option<ColumnType>,
    pub(super) exposure: Exposure<'a>,
    pub(super) is_in_primary_key: bool,
}

impl FieldType {
    fn new(schema: Schema, conversion: Conversion) -> Self {
        Self { schema, conversion, wider: None }
    }

    fn or_else(self, schema: Schema, conversion: Conversion, mode: &'static str) -> Self {
        Self { wider: Some(Box::new(WiderType { schema: schema.optional(), conversion, mode })), ..self }
    }
}

impl Options {
    pub(super) fn field_type(&self, exposed: Exposed<'_>) -> FieldType {
        let Exposed { column, exposure, .. } = exposed;
        let mut field = match exposure {
            Exposure::Masked(mask) if *mask != Mask::Null => masked(mask, column),
            _ => self.clear(column, exposed.stored),
        };
        let is_date =
            matches!(column.data_type, DataType::Date | DataType::DateTime { .. } | DataType::Timestamp { .. });
        field.schema.is_optional = column.nullable.unwrap_or(!exposed.is_in_primary_key)
            || exposure == Exposure::Masked(&Mask::Null)
            || exposure == Exposure::Clear && is_date && self.modes.zero_dates == ZeroDates::Optional;
        // A default is the value of many rows, so a masked column has none.
        if exposure == Exposure::Clear {
            field.schema.default = default_text(column, &field);
        }
        self.propagate(exposed, &mut field.schema);
        field
    }

    fn clear(&self, column: &Column, stored: Option<ColumnType>) -> FieldType {
        let text = |name: &str| FieldType::new(Type::String.required().logical(name), Conversion::Text);
        let labelled = |name: &str, labels: &[String]| {
            let allowed = Vec::from_iter(labels.iter().map(|label| label.replace(',', "\\,"))).join(",");
            FieldType::new(text(name).schema.with("allowed", allowed), Conversion::Text)
        };
        let (precision, scale) = match stored {
            // A load stores its decimals with room to spare, and its rows need the schema that the stream's have.
            Some(ColumnType::Decimal { precision, scale }) => {
                (column.precision.filter(|_| column.scale == Some(scale)).unwrap_or(precision.into()), scale)
            }
            Some(ColumnType::Bit { bits }) => (bits.into(), 0),
            _ => (column.precision.unwrap_or(1), column.scale.unwrap_or(0)),
        };
        match &column.data_type {
            DataType::Int { size, unsigned } => self.integer(column, *size, *unsigned),
            DataType::Float if column.scale.is_none() => FieldType::new(Type::Float32.required(), Conversion::Float),
            DataType::Float | DataType::Double => FieldType::new(Type::Float64.required(), Conversion::Double),
            DataType::Decimal => {
                let schema = match self.modes.decimal {
                    DecimalMode::Precise => decimal(precision, scale),
                    DecimalMode::String => Type::String.required(),
                    DecimalMode::Double => Type::Float64.required(),
                };
                FieldType::new(schema, Conversion::Decimal(self.modes.decimal))
            }
            DataType::Bit if precision == 1 => FieldType::new(Type::Boolean.required(), Conversion::Boolean),
            DataType::Bit => FieldType::new(
                Type::Bytes.required().logical("io.debezium.data.Bits").with("length", precision),
                Conversion::Bits(precision.div_ceil(8).into()),
            ),
            DataType::Year => FieldType::new(time(Type::Int32, "Year"), Conversion::Integer),
            DataType::Date => self.date(),
            DataType::Time { .. } => self.time(),
            DataType::DateTime { fraction } => self.date_time(*fraction),
            DataType::Timestamp { fraction } => {
                FieldType::new(time(Type::String, "ZonedTimestamp"), Conversion::Iso(Some(*fraction)))
            }
            DataType::Char { charset } | DataType::VarChar { charset } | DataType::Text { charset, .. }
                if *charset == Charset::BINARY =>
            {
                let of = if self.modes.binary == BinaryMode::Bytes { Type::Bytes } else { Type::String };
                FieldType::new(of.required(), Conversion::Binary(self.modes.binary))
            }
            DataType::Char { .. }
            | DataType::VarChar { .. }
            | DataType::Text { .. }
            | DataType::Inet4
            | DataType::Inet6 => FieldType::new(Type::String.required(), Conversion::Text),
            DataType::Enum { labels, .. } => labelled(ENUM, labels),
            DataType::Set { labels, .. } => labelled("io.debezium.data.EnumSet", labels),
            DataType::Json | DataType::JsonText { .. } => text(JSON),
            DataType::Uuid => text("io.debezium.data.Uuid"),
            DataType::Geometry(kind) => self.geometry(*kind),
            DataType::Vector => FieldType::new(
                Type::array(Type::Float32.required()).required().logical("io.debezium.data.FloatVector"),
                Conversion::Vector,
            ),
        }
    }

    fn integer(&self, column: &Column, size: IntSize, is_unsigned: bool) -> FieldType {
        let of = match (size, is_unsigned) {
            (IntSize::Tiny, false) if self.release.series >= (3, 7) => Type::Int8,
            (IntSize::Tiny, _) | (IntSize::Small, false) => Type::Int16,
            (IntSize::Small | IntSize::Medium, _) | (IntSize::Normal, false) => Type::Int32,
            (IntSize::Normal | IntSize::Big, _) => Type::Int64,
        };
        let is_boolean = match self.modes.boolean {
            BooleanMode::Declared => column.synonym().is_some_and(|synonym| synonym.starts_with("BOOL")),
            BooleanMode::WidthOne => size == IntSize::Tiny && column.display_width == Some(1),
            BooleanMode::Never => false,
        };
        let plain = FieldType::new(of.required(), Conversion::Integer);
        match (size, is_unsigned) {
            _ if is_boolean => FieldType::new(Type::Boolean.required(), Conversion::Boolean).or_else(
                plain.schema,
                plain.conversion,
                "debezium.boolean.handling.mode=never",
            ),
            (IntSize::Big, true) if self.modes.has_precise_unsigned => {
                FieldType::new(decimal(20, 0), Conversion::Decimal(DecimalMode::Precise))
            }
            (IntSize::Big, true) => plain.or_else(
                decimal(20, 0),
                Conversion::DecimalNumber,
                "debezium.bigint.unsigned.handling.mode=precise",
            ),
            _ => plain,
        }
    }

    fn date(&self) -> FieldType {
        match self.modes.time {
            TimeMode::Adaptive | TimeMode::Micros | TimeMode::Nanos => {
                FieldType::new(time(Type::Int32, "Date"), Conversion::Days)
            }
            TimeMode::Connect => FieldType::new(connect_time(Type::Int32, "Date"), Conversion::Days),
            TimeMode::Iso => FieldType::new(time(Type::String, "IsoDate"), Conversion::Iso(None)),
        }
    }

    fn time(&self) -> FieldType {
        let micros = FieldType::new(time(Type::Int64, "MicroTime"), Conversion::Ticks(Unit::Micro));
        match self.modes.time {
            TimeMode::Adaptive | TimeMode::Micros => micros,
            TimeMode::Connect => FieldType::new(connect_time(Type::Int32, "Time"), Conversion::TimeOfDay).or_else(
                micros.schema,
                micros.conversion,
                "debezium.time.precision.mode=adaptive_time_microseconds",
            ),
            TimeMode::Nanos => FieldType::new(time(Type::Int64, "NanoTime"), Conversion::Ticks(Unit::Nano)),
            TimeMode::Iso => FieldType::new(time(Type::String, "IsoTime"), Conversion::Iso(None)),
        }
    }

    fn date_time(&self, fraction: u8) -> FieldType {
        let micros = FieldType::new(time(Type::Int64, "MicroTimestamp"), Conversion::Ticks(Unit::Micro));
        match self.modes.time {
            TimeMode::Adaptive if fraction <= 3 => {
                FieldType::new(time(Type::Int64, "Timestamp"), Conversion::Ticks(Unit::Milli))
            }
            TimeMode::Adaptive | TimeMode::Micros => micros,
            TimeMode::Connect => FieldType::new(connect_time(Type::Int64, "Timestamp"), Conversion::Ticks(Unit::Milli)),
            TimeMode::Nanos => FieldType::new(time(Type::Int64, "NanoTimestamp"), Conversion::Ticks(Unit::Nano))
                .or_else(micros.schema, micros.conversion, "debezium.time.precision.mode=microseconds"),
            TimeMode::Iso => FieldType::new(time(Type::String, "IsoTimestamp"), Conversion::Iso(None)),
        }
    }

    fn geometry(&self, kind: GeometryKind) -> FieldType {
        let srid = ("srid", Type::Int32.optional());
        if kind == GeometryKind::Point {
            let [x, y] = ["x", "y"].map(|name| (name, Type::Float64.required()));
            let schema = Type::of_fields([x, y, ("wkb", Type::Bytes.optional()), srid]).required();
            let schema = Schema { doc: Some("Geometry (POINT)"), ..schema.logical("io.debezium.data.geometry.Point") };
            return FieldType::new(schema, Conversion::Point);
        }
        let extensions = (self.release.series >= (3, 7)).then(|| ("extensions", Type::Map.optional()));
        let version = Some(if extensions.is_some() { 2 } else { 1 });
        let schema = Type::of_fields([("wkb", Type::Bytes.required()), srid].into_iter().chain(extensions)).required();
        let schema = Schema { version, doc: Some("Geometry"), ..schema.named("io.debezium.data.geometry.Geometry") };
        FieldType::new(schema, Conversion::Geometry)
    }

    /// Names the column's own type in its schema, if that is wanted.
    fn propagate(&self, Exposed { table, column, exposure, .. }: Exposed<'_>, schema: &mut Schema) {
        if self.propagated_columns.is_empty() && self.propagated_types.is_empty() || exposure != Exposure::Clear {
            return;
        }
        let SqlType { name, length, scale, .. } = SqlType::of(column);
        if self.propagated_columns.matches(&format!("{table}.{}", column.name), false)
            || self.propagated_types.matches(&format!("{table}.{name}"), false)
        {
            let parameters = [
                ("__debezium.source.column.type", Some(name)),
                ("__debezium.source.column.length", length.map(|length| length.to_string())),
                ("__debezium.source.column.scale", scale.map(|scale| scale.to_string())),
                ("__debezium.source.column.name", Some(column.name.to_string())),
            ];
            schema.parameters.extend(parameters.into_iter().filter_map(|(name, value)| Some((name, value?))));
        }
    }
}

fn masked(mask: &Mask, column: &Column) -> FieldType {
    let text = Type::String.required();
    let schema = match mask {
        Mask::Integer(_) => return FieldType::new(Type::Int64.required().with("masked", true), Conversion::Integer),
        Mask::First(length) => text.with("truncateLength", length),
        Mask::Paths(_) if matches!(column.data_type, DataType::Json | DataType::JsonText { .. }) => text.logical(JSON),
        _ => text.with("masked", true),
    };
    FieldType::new(schema, Conversion::Text)
}

fn decimal(precision: u16, scale: u8) -> Schema {
    Type::Bytes.required().logical(DECIMAL).with(SCALE, scale).with(PRECISION, precision)
}

fn time(of: Type, name: &str) -> Schema {
    of.required().logical(format!("io.debezium.time.{name}"))
}

fn connect_time(of: Type, name: &str) -> Schema {
    of.required().logical(format!("org.apache.kafka.connect.data.{name}"))
}

/// The column's default as its field's, if it is a value that the field can hold.
fn default_text(column: &Column, field: &FieldType) -> Option<DefaultText> {
    let spell = |value: Option<Value<'_>>| {
        let [connect, avro] = [Wire::Json, Wire::AvroDefault].map(|wire| {
            let mut text = Vec::new();
            field.conversion.write(value?, wire, &field.schema, &mut String::new(), &mut text).ok().map(|()| text)
        });
        Some(DefaultText { connect: connect?, avro: avro? })
    };
    // A NOT NULL column needs some default, or a registry would not let it be added.
    let is_required_date = !field.schema.is_optional && column.default.is_some();
    let epoch = || literal(&column.data_type, EPOCH).filter(|it| matches!(it, Value::Date(_) | Value::DateTime(_)));
    spell(default_value(column)).or_else(|| spell(default_value(column).and(epoch()).filter(|_| is_required_date)))
}

/// The default of `column`, unless that is an expression. As in Debezium, the present time counts as 1970.
pub(super) fn default_value(column: &Column) -> Option<Value<'_>> {
    match column.default.as_deref()? {
        DefaultValue::Literal(text) => literal(&column.data_type, text),
        DefaultValue::Bytes(bytes) => Some(Value::Bytes(bytes)),
        DefaultValue::CurrentTimestamp => literal(&column.data_type, EPOCH),
        DefaultValue::Expression(_) | DefaultValue::Unknown => None,
    }
}

/// The value that SELECT shows as `text`. A decimal or a set stays text.
pub(super) fn literal<'a>(data_type: &DataType, text: &'a str) -> Option<Value<'a>> {
    let date = |text: &str| {
        let part = |range: std::ops::Range<usize>| text.get(range)?.parse::<u16>().ok();
        Some(Date { year: part(0..4)?, month: part(5..7)? as u8, day: part(8..10)? as u8 })
    };
    let time = |text: &str| {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let mut parts = whole.trim_start_matches('-').split(':').map(|part| part.parse::<u16>().ok());
        let micros = fraction.parse::<u32>().ok()? * 10_u32.pow(6_u32.checked_sub(fraction.len() as u32)?);
        let [hours, minutes, seconds] = [parts.next()??, parts.next()??, parts.next()??];
        Some(Time { negative: text.starts_with('-'), hours, minutes: minutes as u8, seconds: seconds as u8, micros })
    };
    Some(match data_type {
        DataType::Int { unsigned: true, .. } => Value::UInt(text.parse().ok()?),
        DataType::Int { .. } | DataType::Year => Value::Int(text.parse().ok()?),
        DataType::Float => Value::Float(text.parse().ok()?),
        DataType::Double => Value::Double(text.parse().ok()?),
        DataType::Bit => Value::Bit(text.parse().ok()?),
        DataType::Date => Value::Date(date(text)?),
        DataType::Time { .. } => Value::Time(time(text)?),
        DataType::DateTime { .. } | DataType::Timestamp { .. } => {
            Value::DateTime(DateTime { date: date(text)?, time: time(text.get(11..)?)? })
        }
        _ => Value::Text(text),
    })
}

/// The start of 1970, as a value of the kind that the ISO text of `schema` stands for.
pub(super) fn epoch_for(schema: &Schema) -> Option<Value<'static>> {
    match schema.name.as_deref()?.rsplit('.').next()? {
        "IsoDate" => literal(&DataType::Date, EPOCH),
        "IsoTime" => Some(Value::Time(Time::default())),
        _ => literal(&DataType::DateTime { fraction: 0 }, EPOCH),
    }
}
