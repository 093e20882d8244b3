//! An outbox's event through the converters. The stream itself chooses its topic and its headers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::iter;
use std::sync::Arc;

use rowtide_change::{ConvertedEvent, EncodeError, RowImage, TablePlan, ValueUse};
use serde::de::IgnoredAny;

use super::frame::Frame;
use super::options::{Converter, Options, Outbox, Part};
use super::record::{Columns, Missing, Record};
use super::rows::{MessageWriter, framed};
use super::schema::{Field, Schema, Type};
use super::wire::Wire;

/// The most topics whose frames are kept. With more, all are made again as they are needed.
const MAX_TOPICS: usize = 1024;

/// How to convert the events of one table.
#[derive(Debug)]
pub(super) struct EventPlan {
    key: Record,
    /// The payload, and the fields that stand beside it.
    value: Record,
    names: Vec<String>,
    labels: Vec<Vec<u8>>,
    outbox: Arc<Outbox>,
    /// That of the table's own schemas.
    namespace: String,
    /// Those of each topic's keys and values.
    frames: RefCell<HashMap<String, [Frame; 2]>>,
}

impl EventPlan {
    /// An error names a column that the table lacks, or that a rule leaves out.
    pub(super) fn new(
        options: &Options,
        outbox: &Arc<Outbox>,
        table: &TablePlan,
        namespace: &str,
    ) -> Result<Self, String> {
        let record = |names: &[&String], usage| {
            let index = |name: &&String| {
                let index = table.table().column_index(name).filter(|&index| table.rules()[index].allows(usage));
                index.ok_or_else(|| {
                    format!(
                        "the outbox table {:?} has no column {name:?} to send. Add it, or change the EventRouter",
                        table.name().to_string()
                    )
                })
            };
            let indexes = names.iter().map(index).collect::<Result<Vec<_>, _>>()?;
            Ok::<_, String>(Record::new(options, Columns::of(table), indexes.into_iter(), usage, Some(table)))
        };
        let columns = iter::once(&outbox.payload).chain(outbox.fields.iter().map(|(column, _)| column));
        let names =
            Vec::from_iter(iter::once("payload".to_owned()).chain(outbox.fields.iter().map(|(_, name)| name.clone())));
        Ok(Self {
            key: record(&[&outbox.key], ValueUse::PrimaryKey)?,
            value: record(&Vec::from_iter(columns), ValueUse::Body)?,
            labels: names.iter().map(|name| options.value.wire().label(name)).collect(),
            names,
            outbox: Arc::clone(outbox),
            namespace: namespace.to_owned(),
            frames: RefCell::default(),
        })
    }

    pub(super) fn convert(
        &self,
        options: &Options,
        (image, topic): (&RowImage<'_>, &str),
        writer: &mut MessageWriter,
        event: &mut ConvertedEvent,
    ) -> Result<(), EncodeError> {
        let mut frames = self.frames.borrow_mut();
        if !frames.contains_key(topic) {
            if frames.len() == MAX_TOPICS {
                frames.clear();
            }
            frames.insert(topic.to_owned(), self.frames_of(options, topic));
        }
        let [key, value] = &frames[topic];
        let MessageWriter { registrar, records, text: payload, .. } = writer;
        if !image.is_null(&self.key.readers()[0]) {
            framed(key, &self.key, registrar, records, &mut event.key, |records, out| {
                records.write_value(&self.key, 0, image, key.converter, key.converter.wire(), Missing::Stop, out)
            })?;
        }

        // The payload's own text decides what it becomes.
        records.fits.reset();
        payload.clear();
        records.write_value(&self.value, 0, image, Converter::String, Wire::Text, Missing::Fill, payload)?;
        let text = payload.trim_ascii();
        let is_bare = self.names.len() == 1;
        let is_json = matches!(value.converter, Converter::Json { .. });
        event.has_body = !(self.outbox.has_tombstones && text.is_empty()
            || is_bare && !is_json && image.is_null(&self.value.readers()[0]));
        if !event.has_body {
            return Ok(());
        }
        let is_expanded = self.outbox.expands_json
            && matches!(text, [b'{' | b'[', ..])
            && serde_json::from_slice::<IgnoredAny>(text).is_ok();
        let wire = if is_bare { value.converter.wire() } else { value.converter.wire().of_fields() };
        framed(value, &self.value, registrar, records, &mut event.body, |records, out| {
            let start = out.len();
            for (index, label) in self.labels.iter().enumerate() {
                out.extend_from_slice(if is_bare { b"" } else { label });
                if index == 0 && is_expanded {
                    out.extend_from_slice(text);
                } else {
                    records.write_value(&self.value, index, image, value.converter, wire, Missing::Fill, out)?;
                }
            }
            if !is_bare {
                wire.close(out, start);
            }
            Ok(())
        })
    }

    fn frames_of(&self, options: &Options, topic: &str) -> [Frame; 2] {
        let bare =
            |record: &Record| record.fields().next().map_or_else(|| Type::String.optional(), |field| field.schema);
        let value: Schema = if self.names.len() == 1 {
            bare(&self.value)
        } else {
            // The fields have other names than their columns, so none can be given another form.
            let fields = self.value.fields().zip(&self.names).map(|(field, name)| Field::new(name, field.schema));
            let routed = options.schema_names.of_namespace(self.outbox.routed_value(topic));
            Type::Struct(fields.collect()).required().named(format!("{}.{routed}.Value", self.namespace))
        };
        [
            Frame::new(options.key, &bare(&self.key), topic, Part::Key),
            Frame::new(options.value, &value, topic, Part::Value),
        ]
    }
}
