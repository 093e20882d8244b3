//! From Avro to JSON, by the schema that the registry has under a message's id.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use rowtide_registry::Registry;
use serde_json::Value;

use crate::debezium::schema::write_label;
use crate::debezium::wire::Wire;

/// The most schemas that are kept. With more, all are asked for again.
const MAX_SCHEMAS: usize = 4096;

/// What Avro's bytes are read as. Only what Connect's converters write is known.
#[derive(Debug)]
enum Shape {
    Null,
    Boolean,
    Integer,
    Float,
    Double,
    Bytes,
    String,
    Array(Rc<Self>),
    Map(Rc<Self>),
    Record(Vec<(String, Rc<Self>)>),
    Union(Vec<Rc<Self>>),
}

pub(super) struct AvroReader {
    registry: Option<Arc<Registry>>,
    /// `None` for an id that has no schema which can be read.
    shapes: HashMap<u32, Option<Rc<Shape>>>,
    /// Why the registry could not be asked.
    pub(super) failure: Option<String>,
}

impl AvroReader {
    pub(super) fn new(registry: Option<Arc<Registry>>) -> Self {
        Self { registry, shapes: HashMap::new(), failure: None }
    }

    /// Appends the JSON of a schema's id and a value.
    pub(super) fn read(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let (id, mut rest) = bytes.split_first_chunk()?;
        self.shape(u32::from_be_bytes(*id))?.read(&mut rest, out)?;
        rest.is_empty().then_some(())
    }

    fn shape(&mut self, id: u32) -> Option<Rc<Shape>> {
        if let Some(known) = self.shapes.get(&id) {
            return known.clone();
        }
        let registry = self.registry.as_ref().filter(|_| self.failure.is_none())?;
        let failed = |error: &_| self.failure = Some(format!("the schema registry at {} {error}", registry.resource()));
        let schema = registry.schema(id).inspect_err(failed).ok()?;
        let shape = schema.and_then(|text| Shape::of(&serde_json::from_str(&text).ok()?, &mut HashMap::new()));
        if self.shapes.len() == MAX_SCHEMAS {
            self.shapes.clear();
        }
        self.shapes.insert(id, shape.clone());
        shape
    }
}

impl Shape {
    /// `records` are those that have been defined, by their names without a namespace. So none can hold itself.
    fn of<'s>(schema: &'s Value, records: &mut HashMap<&'s str, Rc<Self>>) -> Option<Rc<Self>> {
        let shape = match (schema, schema.as_str().or(schema["type"].as_str())) {
            (Value::Array(branches), _) => {
                Self::Union(branches.iter().map(|it| Self::of(it, records)).collect::<Option<_>>()?)
            }
            (_, Some("null")) => Self::Null,
            (_, Some("boolean")) => Self::Boolean,
            (_, Some("int" | "long")) => Self::Integer,
            (_, Some("float")) => Self::Float,
            (_, Some("double")) => Self::Double,
            (_, Some("bytes")) => Self::Bytes,
            (_, Some("string")) => Self::String,
            (_, Some("array")) => Self::Array(Self::of(&schema["items"], records)?),
            (_, Some("map")) => Self::Map(Self::of(&schema["values"], records)?),
            (_, Some("record")) => {
                let field =
                    |field: &'s Value| Some((field["name"].as_str()?.to_owned(), Self::of(&field["type"], records)?));
                let record =
                    Rc::new(Self::Record(schema["fields"].as_array()?.iter().map(field).collect::<Option<_>>()?));
                records.insert(schema["name"].as_str()?, Rc::clone(&record));
                return Some(record);
            }
            (_, name) => return records.get(name?.rsplit('.').next()?).cloned(),
        };
        Some(Rc::new(shape))
    }

    fn read(&self, rest: &mut &[u8], out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Boolean => Wire::Json.boolean(*rest.split_off_first()? != 0, out),
            Self::Integer => Wire::Json.int(zigzag(rest)?, out),
            Self::Float => Wire::Json.float(f32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?), out),
            Self::Double => Wire::Json.double(f64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?), out),
            Self::Bytes => Wire::Json.bytes(counted(rest)?, out),
            Self::String => Wire::Json.text(str::from_utf8(counted(rest)?).ok()?, out),
            Self::Union(branches) => branches.get(usize::try_from(zigzag(rest)?).ok()?)?.read(rest, out)?,
            Self::Record(fields) => {
                for (name, shape) in fields {
                    write_label(out, name);
                    shape.read(rest, out)?;
                }
                Wire::Json.close(out, start);
            }
            Self::Array(items) | Self::Map(items) => {
                let is_map = matches!(self, Self::Map(_));
                // Connect's converters give no block its size, and no item is empty.
                while let count @ 1.. = usize::try_from(zigzag(rest)?).ok().filter(|count| *count <= rest.len())? {
                    for _ in 0..count {
                        if is_map {
                            write_label(out, str::from_utf8(counted(rest)?).ok()?)
                        } else {
                            out.push(b',')
                        }
                        items.read(rest, out)?;
                    }
                }
                rowtide_change::json::enclose(out, start, if is_map { *b"{}" } else { *b"[]" });
            }
        }
        Some(())
    }
}

fn zigzag(rest: &mut &[u8]) -> Option<i64> {
    let mut bits = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *rest.split_off_first()?;
        bits |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed());
        }
    }
    None
}

fn counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = zigzag(rest)?.try_into().ok()?;
    rest.split_off(..length)
}
