//! Messages that are about no one row: each kind has one topic, and fixed schemas for its key and its value.

use std::sync::Arc;

use rowtide_change::{Addressing, Batch, EncodeError, Subject};
use rowtide_schema::TableName;

use super::frame::Frame;
use super::options::{Options, Part};
use super::route::{Route, subject};
use super::rows::MessageWriter;
use super::schema::{Field, Schema, Type};
use super::wire::Datum;

/// One kind of such messages.
#[derive(Debug)]
pub(super) struct Notices {
    key: (Frame, Schema),
    /// The values of the fields that routers add to keys.
    added: Vec<String>,
    value: (Frame, Schema),
    subject: Option<Arc<Subject>>,
}

impl Notices {
    pub(super) fn new(
        options: &Options,
        addressing: Option<&Addressing>,
        (kind, topic): (&'static str, &str),
        [mut key, value]: [Schema; 2],
    ) -> Self {
        let Route { topic, key_namespace, key_fields, .. } = options.other_route(topic);
        if !key_namespace.is_empty() {
            let added = key_fields.iter().map(|(name, _)| Field::new(name, Type::String.required()));
            key.of = Type::Struct(key.fields().iter().cloned().chain(added).collect());
            key.name = Some(format!("{key_namespace}.Key"));
        }
        Self {
            added: key_fields.into_iter().map(|(_, value)| value).collect(),
            key: (Frame::new(options.key, &key, &topic, Part::Key), key),
            value: (Frame::new(options.value, &value, &topic, Part::Value), value),
            subject: addressing
                .map(|addressing| subject(addressing, &TableName::new(&options.prefix, ""), kind, topic)),
        }
    }

    pub(super) fn heartbeats(options: &Options, addressing: Option<&Addressing>) -> Self {
        let key = Type::of_fields([("serverName", Type::String.required())]).required();
        let value = Type::of_fields([("ts_ms", Type::Int64.required())]).required();
        let schemas = [
            key.logical("io.debezium.connector.common.ServerNameKey"),
            value.logical("io.debezium.connector.common.Heartbeat"),
        ];
        Self::new(options, addressing, ("heartbeat", &options.topics.heartbeats), schemas)
    }

    /// Adds one whose key and value have these fields. A failure leaves the batch as it was.
    pub(super) fn write(
        &self,
        key: &[Datum<'_>],
        value: &[Datum<'_>],
        writer: &mut MessageWriter,
        batch: &mut Batch,
    ) -> Result<(), EncodeError> {
        let count = batch.len();
        let longer: Vec<_>;
        let key = if self.added.is_empty() {
            key
        } else {
            longer = key.iter().copied().chain(self.added.iter().map(|value| Datum::Text(value))).collect();
            &longer[..]
        };
        let mut write = |(frame, schema): &(Frame, Schema), fields, out: &mut Vec<u8>| {
            let start = out.len();
            frame.write(schema, Datum::List(fields), &mut writer.registrar, out).map(|()| start..out.len())
        };
        let key = write(&self.value, value, batch.bodies())
            .and_then(|_| self.subject.as_ref().map(|_| write(&self.key, key, batch.keys())).transpose())
            .inspect_err(|_| batch.truncate(count))?;
        if let Some((subject, key)) = self.subject.as_ref().zip(key) {
            writer.set_address(subject, key, None, batch);
        }
        batch.end_message();
        Ok(())
    }
}
