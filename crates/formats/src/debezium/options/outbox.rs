//! The outbox router. Its tables, topics and headers become the stream's own `outbox_*` options.

use rowtide_options::ConfigError;

use super::converter::Converter;
use super::members::items;
use super::transforms::Scope;
use crate::options::format::Defaults;

const SETTINGS: &str = "route.by.field route.topic.replacement table.field.event.id table.field.event.key \
     table.field.event.payload table.fields.additional.placement table.expand.json.payload \
     route.tombstone.on.empty.payload table.op.invalid.behavior";
const PLACEMENT: &str = "table.fields.additional.placement";
const EXPAND: &str = "table.expand.json.payload";

/// `EventRouter`.
#[derive(Debug, Clone)]
pub(in crate::debezium) struct Outbox {
    pub(in crate::debezium) key: String,
    pub(in crate::debezium) payload: String,
    /// The columns that stand beside `payload` in a struct, each with its name there.
    pub(in crate::debezium) fields: Vec<(String, String)>,
    pub(in crate::debezium) expands_json: bool,
    /// Whether an empty payload is a tombstone.
    pub(in crate::debezium) has_tombstones: bool,
    topic: String,
    /// What stands in that template for the value which events are routed by.
    routed_by: String,
    headers: String,
}

impl Outbox {
    pub(super) fn read(scope: &Scope<'_>, value: Converter) -> Result<Self, ConfigError> {
        scope.allow_only(SETTINGS)?;
        let invalid = |setting, problem| scope.members.invalid(&scope.name(setting), problem);
        scope.members.choice(&scope.name("table.op.invalid.behavior"), &[("warn", ()), ("error", ())])?;
        let expands_json = scope.boolean(EXPAND)? == Some(true);
        if expands_json && matches!(value, Converter::Json { has_schemas: true, .. } | Converter::Avro { .. }) {
            let problem = "would need a schema for each payload, and rowtide guesses none. Write values as JSON with \
                           `debezium.value.converter.schemas.enable=false`, or remove it";
            return Err(invalid(EXPAND, problem));
        }
        let column = |setting, default: &str| scope.get(setting).unwrap_or(default).to_owned();
        let mut headers = format!("id={}", column("table.field.event.id", "id"));
        let mut fields = Vec::new();
        for item in items(scope.get(PLACEMENT)) {
            let parts = Vec::from_iter(item.split(':'));
            let name = parts.get(2).unwrap_or(&parts[0]);
            match parts[..] {
                [column, "header"] | [column, "header", _] => headers += &format!(",{name}={column}"),
                [column, "envelope"] | [column, "envelope", _] => fields.push((column.to_owned(), (*name).to_owned())),
                _ => {
                    return Err(invalid(
                        PLACEMENT,
                        "must be a list of `COLUMN:header[:NAME]` and `COLUMN:envelope[:NAME]`",
                    ));
                }
            }
        }
        let routed_by = format!("%{{{}}}", column("route.by.field", "aggregatetype"));
        Ok(Self {
            key: column("table.field.event.key", "aggregateid"),
            payload: column("table.field.event.payload", "payload"),
            fields,
            expands_json,
            has_tombstones: scope.boolean("route.tombstone.on.empty.payload")? == Some(true),
            topic: column("route.topic.replacement", "outbox.event.${routedByValue}")
                .replace("${routedByValue}", &routed_by),
            routed_by,
            headers,
        })
    }

    /// The value by which an event has been routed to `topic`, or all of that if the template does not show it.
    pub(in crate::debezium) fn routed_value<'a>(&self, topic: &'a str) -> &'a str {
        let ends = self.topic.split_once(&self.routed_by);
        ends.and_then(|(start, end)| topic.strip_prefix(start)?.strip_suffix(end)).unwrap_or(topic)
    }

    /// Every table is an outbox, unless the transform has a predicate or `outbox_table` names some.
    pub(super) fn defaults(&self) -> Defaults {
        vec![
            ("outbox_table", "*.*".to_owned()),
            ("outbox_topic", self.topic.clone()),
            ("outbox_key_column", self.key.clone()),
            ("outbox_payload_column", self.payload.clone()),
            ("outbox_headers", self.headers.clone()),
        ]
    }
}
