//! The text of an Avro schema, as Connect's Avro converters make it of one of Connect's.

use rowtide_change::json::{enclose, write_string, write_unsigned};

use crate::debezium::schema::{DECIMAL, Field, PRECISION, SCALE, Schema, Type, write_label, write_text_member};

/// The name that the converters give to a struct without one.
const DEFAULT_NAME: &str = "io.confluent.connect.avro.ConnectDefault";

/// The Avro schema of a key or a value that has `schema`, or else a name in it that Avro forbids.
pub(in crate::debezium) fn text_of(schema: &Schema) -> Result<String, String> {
    let mut writer = Writer { out: Vec::new(), records: Vec::new() };
    writer.union(schema, "")?;
    Ok(String::from_utf8_lossy(&writer.out).into_owned())
}

struct Writer<'a> {
    out: Vec<u8>,
    /// The full names of the records that have been defined. A second use is by name.
    records: Vec<&'a str>,
}

impl<'a> Writer<'a> {
    /// `namespace` is that of the enclosing record.
    fn union(&mut self, schema: &'a Schema, namespace: &str) -> Result<(), String> {
        let (opening, closing) = match (schema.is_optional, &schema.default) {
            (false, _) => ("", ""),
            (true, None) => ("[\"null\",", "]"),
            (true, Some(_)) => ("[", ",\"null\"]"),
        };
        self.out.extend_from_slice(opening.as_bytes());
        self.branch(schema, namespace)?;
        self.out.extend_from_slice(closing.as_bytes());
        Ok(())
    }

    fn branch(&mut self, schema: &'a Schema, namespace: &str) -> Result<(), String> {
        let kind = match &schema.of {
            Type::Int8 | Type::Int16 | Type::Int32 => "int",
            Type::Int64 => "long",
            Type::Struct(_) => "record",
            other => other.name(),
        };
        let start = self.out.len();
        write_text_member(&mut self.out, "type", Some(kind));
        let bare_end = self.out.len();
        match &schema.of {
            Type::Struct(fields) => {
                let full_name = schema.name.as_deref().unwrap_or(DEFAULT_NAME);
                let (own_namespace, name) = full_name.rsplit_once('.').unwrap_or(("", full_name));
                if self.records.contains(&full_name) {
                    self.out.truncate(start);
                    write_string(&mut self.out, if own_namespace == namespace { name } else { full_name });
                    return Ok(());
                }
                if !full_name.split('.').all(is_name) {
                    return Err(full_name.to_owned());
                }
                self.records.push(full_name);
                write_text_member(&mut self.out, "name", Some(name));
                write_text_member(&mut self.out, "namespace", Some(own_namespace).filter(|own| *own != namespace));
                self.fields(fields, own_namespace)?;
            }
            Type::Array(items) => {
                write_label(&mut self.out, "items");
                self.union(items, namespace)?;
            }
            Type::Map => write_text_member(&mut self.out, "values", Some("string")),
            _ => {}
        }
        write_properties(schema, &mut self.out);
        if self.out.len() == bare_end {
            self.out.truncate(start);
            write_string(&mut self.out, kind);
        } else {
            enclose(&mut self.out, start, *b"{}");
        }
        Ok(())
    }

    fn fields(&mut self, fields: &'a [Field], namespace: &str) -> Result<(), String> {
        write_label(&mut self.out, "fields");
        let start = self.out.len();
        for Field { name, schema, .. } in fields {
            if !is_name(name) {
                return Err(name.clone());
            }
            self.out.extend_from_slice(b",{\"name\":");
            write_string(&mut self.out, name);
            write_label(&mut self.out, "type");
            self.union(schema, namespace)?;
            let default = schema.default.as_ref().map(|default| &*default.avro);
            if let Some(default) = default.or(schema.is_optional.then_some(b"null")) {
                write_label(&mut self.out, "default");
                self.out.extend_from_slice(default);
            }
            self.out.push(b'}');
        }
        enclose(&mut self.out, start, *b"[]");
        Ok(())
    }
}

/// Appends what Connect knows and Avro has no place for.
fn write_properties(schema: &Schema, out: &mut Vec<u8>) {
    let logical_type = match schema.name.as_deref() {
        Some(DECIMAL) => Some("decimal"),
        Some("org.apache.kafka.connect.data.Date") => Some("date"),
        Some("org.apache.kafka.connect.data.Time") => Some("time-millis"),
        Some("org.apache.kafka.connect.data.Timestamp") => Some("timestamp-millis"),
        _ => None,
    };
    for (name, parameter) in [("scale", SCALE), ("precision", PRECISION)] {
        if let Some(digits) = schema.parameter(parameter) {
            write_label(out, name);
            out.extend_from_slice(digits.as_bytes());
        }
    }
    write_text_member(out, "connect.doc", schema.doc);
    if let Some(version) = schema.version {
        write_label(out, "connect.version");
        write_unsigned(out, version.into());
    }
    schema.write_parameters("connect.parameters", out);
    if let Some(default) = &schema.default {
        write_label(out, "connect.default");
        out.extend_from_slice(&default.avro);
    }
    write_text_member(out, "connect.name", schema.name.as_deref());
    write_text_member(out, "connect.type", matches!(schema.of, Type::Int8 | Type::Int16).then(|| schema.of.name()));
    write_text_member(out, "logicalType", logical_type);
}

fn is_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_allowed)
}
