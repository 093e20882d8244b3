//! The bytes of a value that has one of Connect's types: in JSON, in Avro, or as bare text.

use rowtide_change::json::{
    enclose, write_base64, write_double_as_java17, write_float_as_java17, write_signed, write_string,
};

use super::schema::{Schema, Type, write_label};

/// How values are spelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    Json,
    /// JSON with decimals as numbers.
    NumericJson,
    /// JSON as in the defaults of an Avro schema, where bytes are Latin-1 text.
    AvroDefault,
    Avro,
    /// A header's value, or what `StringConverter` makes of one that is no struct.
    Text,
}

/// A value, with the fields of a struct or the items of an array in order.
#[derive(Debug, Clone, Copy)]
pub(super) enum Datum<'a> {
    Null,
    Boolean(bool),
    Int(i64),
    Double(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    List(&'a [Self]),
    /// One that has been written in the right form already.
    Spelled(&'a [u8]),
}

impl<'a> From<&'a str> for Datum<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl From<i64> for Datum<'_> {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<bool> for Datum<'_> {
    fn from(truth: bool) -> Self {
        Self::Boolean(truth)
    }
}

impl<T: Into<Self>> From<Option<T>> for Datum<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Wire {
    /// That of a struct's fields. Bare text could not be told apart there.
    #[inline]
    pub(super) fn of_fields(self) -> Self {
        if self == Self::Text { Self::Json } else { self }
    }

    /// What stands before a field's value in a struct that [`close`](Self::close) ends.
    pub(super) fn label(self, name: &str) -> Vec<u8> {
        let mut label = Vec::new();
        if self != Self::Avro {
            write_label(&mut label, name);
        }
        label
    }

    /// Ends the struct whose fields have been written from `start` on.
    #[inline]
    pub(super) fn close(self, out: &mut Vec<u8>, start: usize) {
        if self != Self::Avro {
            enclose(out, start, *b"{}");
        }
    }

    /// Appends `datum`, which fits `schema`.
    #[inline(always)]
    pub(super) fn write(self, schema: &Schema, datum: Datum<'_>, out: &mut Vec<u8>) {
        if !matches!(datum, Datum::Null) {
            self.begin_value(schema, out);
        }
        match datum {
            Datum::Null => self.null(schema, out),
            Datum::Boolean(truth) => self.boolean(truth, out),
            Datum::Int(number) => self.int(number, out),
            Datum::Double(number) => self.double(number, out),
            Datum::Text(text) => self.text(text, out),
            Datum::Bytes(bytes) => self.bytes(bytes, out),
            Datum::List(items) => self.list(schema, items, out),
            Datum::Spelled(bytes) => out.extend_from_slice(bytes),
        }
    }

    /// Avro has null first in a union, unless there is a default, which must be of the first type.
    #[inline(always)]
    pub(super) fn null(self, schema: &Schema, out: &mut Vec<u8>) {
        match self {
            Self::Avro => out.push(if schema.default.is_some() { 2 } else { 0 }),
            Self::Text => {}
            Self::Json | Self::NumericJson | Self::AvroDefault => out.extend_from_slice(b"null"),
        }
    }

    /// To be called before any value but null.
    #[inline(always)]
    pub(super) fn begin_value(self, schema: &Schema, out: &mut Vec<u8>) {
        if self == Self::Avro && schema.is_optional {
            out.push(if schema.default.is_some() { 0 } else { 2 });
        }
    }

    #[inline]
    pub(super) fn boolean(self, truth: bool, out: &mut Vec<u8>) {
        match self {
            Self::Avro => out.push(truth.into()),
            _ => out.extend_from_slice(if truth { b"true" } else { b"false" }),
        }
    }

    #[inline]
    pub(super) fn int(self, number: i64, out: &mut Vec<u8>) {
        match self {
            Self::Avro => write_zigzag(out, number),
            _ => write_signed(out, number),
        }
    }

    #[inline]
    pub(super) fn float(self, number: f32, out: &mut Vec<u8>) {
        match self {
            Self::Avro => out.extend_from_slice(&number.to_le_bytes()),
            _ => write_float_as_java17(out, number),
        }
    }

    #[inline]
    pub(super) fn double(self, number: f64, out: &mut Vec<u8>) {
        match self {
            Self::Avro => out.extend_from_slice(&number.to_le_bytes()),
            _ => write_double_as_java17(out, number),
        }
    }

    #[inline]
    pub(super) fn text(self, text: &str, out: &mut Vec<u8>) {
        match self {
            Self::Avro => write_counted(out, text.as_bytes()),
            Self::Text => out.extend_from_slice(text.as_bytes()),
            Self::Json | Self::NumericJson | Self::AvroDefault => write_string(out, text),
        }
    }

    pub(super) fn bytes(self, bytes: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Avro => write_counted(out, bytes),
            Self::Json | Self::NumericJson => write_base64(out, bytes),
            Self::AvroDefault => write_string(out, &String::from_iter(bytes.iter().copied().map(char::from))),
            Self::Text => out.extend_from_slice(bytes),
        }
    }

    /// Appends an array, each of whose `items` is written by `write`.
    pub(super) fn array<T>(
        self,
        items: impl ExactSizeIterator<Item = T>,
        out: &mut Vec<u8>,
        mut write: impl FnMut(T, &mut Vec<u8>),
    ) {
        let start = out.len();
        if self == Self::Avro && items.len() > 0 {
            write_zigzag(out, items.len() as i64);
        }
        for item in items {
            out.extend((self != Self::Avro).then_some(b','));
            write(item, out);
        }
        if self == Self::Avro { out.push(0) } else { enclose(out, start, *b"[]") }
    }

    /// Appends a struct or an array.
    pub(super) fn list(self, schema: &Schema, items: &[Datum<'_>], out: &mut Vec<u8>) {
        let wire = self.of_fields();
        if let Type::Array(of) = &schema.of {
            return wire.array(items.iter(), out, |item, out| wire.write(of, *item, out));
        }
        let start = out.len();
        for (field, item) in schema.fields().iter().zip(items) {
            if wire != Self::Avro {
                write_label(out, &field.name);
            }
            wire.write(&field.schema, *item, out);
        }
        wire.close(out, start);
    }

    /// Appends what stands for a value that is not known: null, or else the emptiest value of the type.
    #[cold]
    pub(super) fn placeholder(self, schema: &Schema, out: &mut Vec<u8>) {
        match &schema.of {
            _ if schema.is_optional => self.null(schema, out),
            Type::Int8 | Type::Int16 | Type::Int32 | Type::Int64 => self.int(0, out),
            Type::Float32 => self.float(0.0, out),
            Type::Float64 => self.double(0.0, out),
            Type::Boolean => self.boolean(false, out),
            Type::String => self.text("", out),
            Type::Bytes => self.bytes(&[], out),
            Type::Array(_) | Type::Map => self.list(schema, &[], out),
            Type::Struct(fields) => {
                let start = out.len();
                for field in fields {
                    out.extend(self.label(&field.name));
                    self.placeholder(&field.schema, out);
                }
                self.close(out, start);
            }
        }
    }
}

#[inline(always)]
fn write_zigzag(out: &mut Vec<u8>, number: i64) {
    let mut rest = ((number << 1) ^ (number >> 63)).cast_unsigned();
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

#[inline(always)]
fn write_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    write_zigzag(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}
