//! The schemas, labels and addresses of one table's messages.

use std::sync::Arc;

use rowtide_change::{Subject, TablePlan, ValueUse};
use rowtide_schema::TableName;

use super::event::EventPlan;
use super::frame::Frame;
use super::metadata::{EventFacts, Meta, Trailer, TrailerBuilder};
use super::options::{Converter, Deletes, Options, Part, Unwrap};
use super::record::{Columns, Record};
use super::route::{Route, subject};
use super::schema::{Field, Schema, Type};
use crate::OutputOptions;

/// How to write the rows of one table.
#[derive(Debug)]
pub struct Plan {
    pub(super) name: TableName,
    /// `database.table`, as a transaction's END names it.
    pub(super) collection: Arc<str>,
    pub(super) value: ValuePlan,
    pub(super) key: Option<KeyPlan>,
    /// For an insert, an update and a delete, if the sink has addresses.
    pub(super) subjects: Option<[Arc<Subject>; 3]>,
    /// Set if the table is an outbox whose events go through the converters. An error says why they cannot.
    pub(super) events: Option<Box<Result<EventPlan, String>>>,
}

#[derive(Debug)]
pub(super) struct ValuePlan {
    pub(super) frame: Frame,
    pub(super) row: Record,
    pub(super) trailer: Trailer,
    /// The schema of the row's struct, which says only that it is optional.
    pub(super) image: Schema,
    pub(super) unwrap: Option<Arc<Unwrap>>,
    /// That of an unwrapped delete, if its payload is JSON's null.
    pub(super) null_frame: Option<Frame>,
}

#[derive(Debug)]
pub(super) struct KeyPlan {
    pub(super) frame: Frame,
    pub(super) columns: Record,
    /// The fields that a router adds, with their values.
    pub(super) added: Vec<u8>,
}

impl Plan {
    /// `kinds` are what a template calls its inserts, updates and deletes.
    pub(super) fn new(output: &OutputOptions, options: &Options, table: &TablePlan, kinds: [&'static str; 3]) -> Self {
        let name = table.name();
        let addressing = output.addressing.as_ref();
        let route = options.route(name, kinds[0], addressing);
        Self {
            name: name.clone(),
            collection: name.to_string().into(),
            value: ValuePlan::new(output, options, Columns::of(table), Some(table), &route),
            events: route
                .outbox
                .as_ref()
                .filter(|_| table.is_outbox())
                .map(|outbox| Box::new(EventPlan::new(options, outbox, table, &route.value_namespace))),
            key: KeyPlan::new(options, table, &route),
            subjects: addressing.map(|to| kinds.map(|kind| subject(to, name, kind, options.topic_of(name, kind, to)))),
        }
    }
}

impl ValuePlan {
    /// Without a `plan` it can write only messages that have no row.
    pub(super) fn new(
        output: &OutputOptions,
        options: &Options,
        columns: Columns<'_>,
        plan: Option<&TablePlan>,
        route: &Route,
    ) -> Self {
        let row = Record::new(options, columns, 0..columns.table.columns.len(), ValueUse::Body, plan);
        let row_schema = |added: &[Field]| {
            let fields = row.fields().chain(added.iter().cloned());
            Type::Struct(fields.collect()).optional().named(format!("{}.Value", route.value_namespace))
        };
        let no_event = EventFacts::default();
        let builder = TrailerBuilder::new(options, &columns.table.name, &no_event, output.version);
        let (trailer, schema) = match &route.unwrap {
            None => {
                let trailer = builder.envelope().build();
                let images = ["before", "after"].map(|name| Field::new(name, row_schema(&[])));
                let fields = images.into_iter().chain(trailer.fields.iter().cloned());
                let envelope =
                    Type::Struct(fields.collect()).required().named(format!("{}.Envelope", route.value_namespace));
                (trailer, Schema { version: Some(if options.has_fine_times() { 2 } else { 1 }), ..envelope })
            }
            Some(unwrap) => {
                let deleted = (unwrap.deletes == Deletes::Rewritten).then_some(("__deleted", Meta::Deleted));
                let added = deleted.into_iter().chain(unwrap.fields.iter().map(|(name, meta)| (&**name, *meta)));
                let optional = |meta: Meta| Schema { default: None, ..meta.schema().optional() };
                let trailer =
                    added.fold(builder, |builder, (name, meta)| builder.field(name, meta, optional(meta))).build();
                let schema = Schema { is_optional: false, ..row_schema(&trailer.fields) };
                (trailer, schema)
            }
        };
        let frame = |schema: &Schema| Frame::new(options.value, schema, &route.topic, Part::Value);
        let has_null_deletes = route.unwrap.as_ref().is_some_and(|unwrap| unwrap.deletes == Deletes::Null);
        Self {
            frame: frame(&schema),
            image: Type::Struct(Vec::new()).optional(),
            unwrap: route.unwrap.clone(),
            null_frame: (has_null_deletes && matches!(options.value, Converter::Json { .. }))
                .then(|| frame(&row_schema(&[]))),
            row,
            trailer,
        }
    }
}

impl KeyPlan {
    fn new(options: &Options, table: &TablePlan, route: &Route) -> Option<Self> {
        let columns =
            Record::new(options, Columns::of(table), table.key().iter().copied(), ValueUse::PrimaryKey, Some(table));
        if columns.is_empty() {
            return None;
        }
        let wire = options.key.wire().of_fields();
        let mut added = Vec::new();
        for (name, value) in &route.key_fields {
            added.extend(wire.label(name));
            wire.text(value, &mut added);
        }
        let added_fields = route.key_fields.iter().map(|(name, _)| Field::new(name, Type::String.required()));
        let schema = Type::Struct(columns.fields().chain(added_fields).collect()).required();
        let schema = schema.named(format!("{}.Key", route.key_namespace));
        Some(Self { frame: Frame::new(options.key, &schema, &route.topic, Part::Key), columns, added })
    }
}
