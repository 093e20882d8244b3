//! What stands around a key's or a value's payload: nothing, its schema, or its schema's id.

use std::cell::Cell;
use std::collections::BTreeSet;

use rowtide_change::EncodeError;

use super::avro::{Registrar, Registration, text_of};
use super::options::{Converter, Part, SubjectStrategy};
use super::record::{Fits, Record};
use super::schema::{ColumnPlaces, Schema};
use super::wire::Datum;

/// The first byte of a message in the registry's wire format. The schema's id follows, big-endian.
pub(super) const MAGIC: u8 = 0;

#[derive(Debug)]
pub(super) struct Frame {
    pub(super) converter: Converter,
    opening: Opening,
}

#[derive(Debug)]
enum Opening {
    Bare,
    /// `{"schema":…,"payload":`
    Schema(Box<[u8]>, ColumnPlaces),
    /// The id is known once the schema has been used.
    Id(Registration, Cell<Option<u32>>),
    /// No message can be written, for this reason.
    Unfit(String),
}

impl Frame {
    /// For that `part` of the messages in `topic`.
    pub(super) fn new(converter: Converter, schema: &Schema, topic: &str, part: Part) -> Self {
        let opening = match converter {
            _ if let Some(name) = repeated_name(schema) => Opening::Unfit(format!(
                "two fields for the topic {topic:?} would be called {name:?}. Set \
                 `debezium.field.name.adjustment.mode=avro_unicode`, or rename a column or an added field"
            )),
            Converter::Json { has_schemas: false, .. } | Converter::String => Opening::Bare,
            Converter::Json { .. } => {
                let mut text = b"{\"schema\":".to_vec();
                let mut places = ColumnPlaces::new();
                schema.write(None, &mut text, &mut places);
                text.extend_from_slice(b",\"payload\":");
                Opening::Schema(text.into(), places)
            }
            Converter::Avro { registers, subjects } => match text_of(schema) {
                Ok(text) => {
                    let record = schema.name.as_deref().unwrap_or(schema.of.name());
                    let subject = match subjects {
                        SubjectStrategy::Topic => format!("{topic}-{}", part.name()),
                        SubjectStrategy::Record => record.to_owned(),
                        SubjectStrategy::TopicAndRecord => format!("{topic}-{record}"),
                    };
                    Opening::Id(Registration { subject, schema: text, registers }, Cell::new(None))
                }
                Err(name) => Opening::Unfit(format!(
                    "Avro forbids the name {name:?}, which the topic {topic:?} needs. Set \
                     `debezium.field.name.adjustment.mode` and `debezium.schema.name.adjustment.mode` to `avro`"
                )),
            },
        };
        Self { converter, opening }
    }

    /// Appends what comes before the payload. A schema's first use may wait for the registry.
    #[inline]
    pub(super) fn open(&self, registrar: &mut Registrar, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        match &self.opening {
            Opening::Bare => {}
            Opening::Schema(text, _) => out.extend_from_slice(text),
            Opening::Id(registration, known) => {
                let id = known.get().map_or_else(|| registrar.id_of(registration), Ok)?;
                known.set(Some(id));
                out.push(MAGIC);
                out.extend_from_slice(&id.to_be_bytes());
            }
            Opening::Unfit(problem) => return Err(EncodeError::Unfit(problem.clone())),
        }
        Ok(())
    }

    /// Appends it again, with the fields of `record` as `fits` has them.
    pub(super) fn reopen(&self, record: &Record, fits: &Fits, out: &mut Vec<u8>) {
        let Opening::Schema(text, places) = &self.opening else { return };
        let mut copied = 0;
        for (place, index) in places {
            if let Some(respelled) = record.respelled(*index, fits.of_fields[*index]) {
                out.extend_from_slice(&text[copied..place.start]);
                out.extend_from_slice(respelled);
                copied = place.end;
            }
        }
        out.extend_from_slice(&text[copied..]);
    }

    #[inline]
    pub(super) fn close(&self, out: &mut Vec<u8>) {
        if matches!(self.opening, Opening::Schema(..)) {
            out.push(b'}');
        }
    }

    /// Appends all of a key or a value that has `schema`.
    pub(super) fn write(
        &self,
        schema: &Schema,
        datum: Datum<'_>,
        registrar: &mut Registrar,
        out: &mut Vec<u8>,
    ) -> Result<(), EncodeError> {
        self.open(registrar, out)?;
        self.converter.wire().write(schema, datum, out);
        self.close(out);
        Ok(())
    }
}

fn repeated_name(schema: &Schema) -> Option<&str> {
    let mut names = BTreeSet::new();
    schema
        .fields()
        .iter()
        .find_map(|field| if names.insert(&field.name) { repeated_name(&field.schema) } else { Some(&field.name) })
}
