//! Kafka Connect's schemas, and their text in a JSON message. Avro's schemas are made from these too.

use std::ops::Range;

use rowtide_change::json::{enclose, write_string, write_unsigned};

/// Connect's own name for a decimal.
pub(super) const DECIMAL: &str = "org.apache.kafka.connect.data.Decimal";
pub(super) const SCALE: &str = "scale";
pub(super) const PRECISION: &str = "connect.decimal.precision";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Type {
    Int8,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Boolean,
    String,
    Bytes,
    Array(Box<Schema>),
    /// From strings to strings.
    Map,
    Struct(Vec<Field>),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Schema {
    pub(super) of: Type,
    pub(super) is_optional: bool,
    pub(super) name: Option<String>,
    pub(super) version: Option<u8>,
    pub(super) doc: Option<&'static str>,
    pub(super) parameters: Vec<(&'static str, String)>,
    pub(super) default: Option<DefaultText>,
}

/// A default as JSON. Avro's schemas spell bytes in another way than Connect's.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct DefaultText {
    pub(super) connect: Vec<u8>,
    pub(super) avro: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) schema: Schema,
    /// If it stands for a table's column, that column's place among those of the message.
    pub(super) column: Option<usize>,
}

/// Where the fields that stand for columns are in a schema's text, each with its [`Field::column`].
pub(super) type ColumnPlaces = Vec<(Range<usize>, usize)>;

impl Type {
    pub(super) fn required(self) -> Schema {
        Schema {
            of: self,
            is_optional: false,
            name: None,
            version: None,
            doc: None,
            parameters: Vec::new(),
            default: None,
        }
    }

    pub(super) fn optional(self) -> Schema {
        self.required().optional()
    }

    /// A struct of the fields that have these names and schemas.
    pub(super) fn of_fields<'a>(fields: impl IntoIterator<Item = (&'a str, Schema)>) -> Self {
        Self::Struct(fields.into_iter().map(|(name, schema)| Field::new(name, schema)).collect())
    }

    pub(super) fn array(items: Schema) -> Self {
        Self::Array(Box::new(items))
    }

    /// As in JSON messages.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Int8 => "int8",
            Self::Int16 => "int16",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Float32 => "float",
            Self::Float64 => "double",
            Self::Boolean => "boolean",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Array(_) => "array",
            Self::Map => "map",
            Self::Struct(_) => "struct",
        }
    }
}

impl Field {
    pub(super) fn new(name: &str, schema: Schema) -> Self {
        Self { name: name.to_owned(), schema, column: None }
    }
}

impl Schema {
    pub(super) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(super) fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Names it as the first version of a logical type.
    pub(super) fn logical(self, name: impl Into<String>) -> Self {
        Self { version: Some(1), ..self.named(name) }
    }

    pub(super) fn with(mut self, parameter: &'static str, value: impl ToString) -> Self {
        self.parameters.push((parameter, value.to_string()));
        self
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str())
    }

    /// Its fields, if it is a struct.
    pub(super) fn fields(&self) -> &[Field] {
        if let Type::Struct(fields) = &self.of { fields } else { &[] }
    }

    /// Appends it as Connect's `JsonConverter` does, as the struct's field `field` if it is one.
    pub(super) fn write(&self, field: Option<&str>, out: &mut Vec<u8>, places: &mut ColumnPlaces) {
        out.extend_from_slice(b"{\"type\":");
        write_string(out, self.of.name());
        match &self.of {
            Type::Array(items) => {
                out.extend_from_slice(b",\"items\":");
                items.write(None, out, places);
            }
            Type::Map => {
                for label in [&b",\"keys\":"[..], b",\"values\":"] {
                    out.extend_from_slice(label);
                    Type::String.required().write(None, out, places);
                }
            }
            Type::Struct(fields) => {
                out.extend_from_slice(b",\"fields\":");
                let list = out.len();
                for Field { name, schema, column } in fields {
                    out.push(b',');
                    let start = out.len();
                    schema.write(Some(name), out, places);
                    places.extend(column.map(|column| (start..out.len(), column)));
                }
                enclose(out, list, *b"[]");
            }
            _ => {}
        }
        out.extend_from_slice(if self.is_optional { b",\"optional\":true" } else { b",\"optional\":false" });
        write_text_member(out, "name", self.name.as_deref());
        if let Some(version) = self.version {
            write_label(out, "version");
            write_unsigned(out, version.into());
        }
        write_text_member(out, "doc", self.doc);
        self.write_parameters("parameters", out);
        if let Some(default) = &self.default {
            write_label(out, "default");
            out.extend_from_slice(&default.connect);
        }
        write_text_member(out, "field", field);
        out.push(b'}');
    }

    /// Appends its parameters as the member `name`, if it has any.
    pub(super) fn write_parameters(&self, name: &str, out: &mut Vec<u8>) {
        if !self.parameters.is_empty() {
            write_label(out, name);
            let start = out.len();
            self.parameters.iter().for_each(|(name, value)| write_text_member(out, name, Some(value)));
            enclose(out, start, *b"{}");
        }
    }
}

/// Appends `,"name":`.
pub(super) fn write_label(out: &mut Vec<u8>, name: &str) {
    out.push(b',');
    write_string(out, name);
    out.push(b':');
}

/// Appends `,"name":"text"`, if there is text.
pub(super) fn write_text_member(out: &mut Vec<u8>, name: &str, text: Option<&str>) {
    if let Some(text) = text {
        write_label(out, name);
        write_string(out, text);
    }
}
