//! Reads Debezium's messages back, as a consumer of a table's own topic would.
//!
//! Avro is first turned into the JSON of the same values, so that it compares with rows that no registry has seen.

mod avro;
mod key_text;

use std::borrow::Cow;
use std::sync::Arc;

use rowtide_change::{MessageReader, ReadChange, ReadKind, Unreadable};
use rowtide_schema::{Column, TableName};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::frame::MAGIC;
use super::metadata::Meta;
use super::options::{Converter, Deletes, Options, Unwrap};
use crate::OutputOptions;
use crate::json::{Members, Text};
use avro::AvroReader;

pub(crate) fn reader(output: &OutputOptions, options: &Arc<Options>) -> Option<Box<dyn MessageReader>> {
    Some(Box::new(Reader {
        options: Arc::clone(options),
        output: output.clone(),
        table: None,
        avro: AvroReader::new(options.registry.clone()),
        decoded: Default::default(),
    }))
}

struct Reader {
    options: Arc<Options>,
    output: OutputOptions,
    /// The one table of the topic at hand, with how its rows are unwrapped if they are.
    table: Option<(TableName, Option<Arc<Unwrap>>)>,
    avro: AvroReader,
    /// The JSON of an Avro key and value.
    decoded: [Vec<u8>; 2],
}

#[derive(Deserialize)]
struct WithSchema<'a> {
    #[serde(borrow)]
    payload: &'a RawValue,
}

/// Any message of the stream but an unwrapped row.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    before: Option<Members<'a>>,
    #[serde(borrow)]
    after: Option<Members<'a>>,
    #[serde(borrow)]
    source: Option<Source<'a>>,
    op: Option<&'a str>,
}

#[derive(Deserialize)]
struct Source<'a> {
    name: &'a str,
    #[serde(borrow)]
    db: Text<'a>,
    #[serde(borrow)]
    table: Option<Text<'a>>,
    ts_ms: u64,
    sequence: Option<&'a str>,
    gtid: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DeadLetter<'a> {
    #[serde(borrow)]
    database: Text<'a>,
    #[serde(borrow)]
    table: Text<'a>,
    #[serde(rename = "type")]
    _kind: &'a str,
    #[serde(rename = "reason")]
    _reason: &'a str,
    #[serde(borrow)]
    data: Members<'a>,
}

type Visit<'v> = &'v mut dyn FnMut(&ReadChange<'_>);

impl MessageReader for Reader {
    fn names_of(&self, column: &str) -> Vec<String> {
        vec![self.options.field_names.of_field(column)]
    }

    fn enter_topic(&mut self, table: Option<&TableName>) {
        let unwrap = |name| self.options.route(name, "insert", self.output.addressing.as_ref()).unwrap;
        self.table = table.map(|name| (name.clone(), unwrap(name)));
    }

    fn read(&mut self, key: &[u8], body: &[u8], visit: Visit<'_>) -> Result<(), Unreadable> {
        let Self { options, output, table, avro, decoded: [decoded_key, decoded_body] } = self;
        if body.starts_with(b"{\"database\":")
            && let Ok(DeadLetter { database, table, data, .. }) = serde_json::from_slice(body)
        {
            visit(&ReadChange { data: &data.0, ..ReadChange::new(ReadKind::DeadLetter, &database.0, &table.0) });
            return Ok(());
        }
        match (payload(body, options.value, avro, decoded_body)?, &*table) {
            ("" | "null", Some((name, _))) if !key.is_empty() => {
                let Members(data) = parse(payload(key, options.key, avro, decoded_key)?)?;
                visit(&ReadChange { data: &data, ..ReadChange::new(ReadKind::Tombstone, &name.database, &name.table) });
            }
            ("" | "null", _) => {}
            (row, Some((name, Some(unwrap)))) => read_unwrapped(parse(row)?, name, unwrap, visit),
            (envelope, _) => {
                let is_share = output.addressing.as_ref().is_some_and(|addressing| addressing.has_partitions);
                read_envelope(&parse(envelope)?, &options.prefix, is_share, visit);
            }
        }
        Ok(())
    }

    fn failure(&self) -> Option<&str> {
        self.avro.failure.as_deref()
    }

    fn key_text(&self, column: &Column, text: String) -> Option<String> {
        key_text::of(&self.options, column, text)
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Unreadable> {
    serde_json::from_str(json).map_err(|_| Unreadable)
}

/// The JSON of a key or a value, without its schema.
fn payload<'a>(
    bytes: &'a [u8],
    converter: Converter,
    avro: &mut AvroReader,
    decoded: &'a mut Vec<u8>,
) -> Result<&'a str, Unreadable> {
    let json = match bytes {
        [MAGIC, rest @ ..] if converter.is_avro() => {
            decoded.clear();
            avro.read(rest, decoded).ok_or(Unreadable)?;
            decoded
        }
        _ => bytes,
    };
    let json = str::from_utf8(json).map_err(|_| Unreadable)?;
    match converter {
        Converter::Json { has_schemas: true, .. } if !json.is_empty() => {
            Ok(parse::<WithSchema<'_>>(json)?.payload.get())
        }
        _ => Ok(json),
    }
}

fn read_envelope(envelope: &Envelope<'_>, prefix: &str, is_share: bool, visit: Visit<'_>) {
    let Envelope { before, after, source: Some(source), op: Some(operation) } = envelope else { return };
    let Some(Text(table)) = source.table.as_ref().filter(|_| source.name == prefix) else { return };
    let [before, after] = [before, after].map(|image| image.as_ref().map_or(&[][..], |members| &members.0));
    let changed = before.iter().zip(after).filter(|(old, new)| old != new).map(|(old, _)| old.clone());
    let (kind, data, old) = match *operation {
        "c" | "r" | "u" => (ReadKind::Put, after, Vec::from_iter(changed)),
        "d" => (ReadKind::Delete, before, Vec::new()),
        "t" => (ReadKind::Truncate, before, Vec::new()),
        _ => return,
    };
    // With a GTID the time may be that of the commit, which the row's own event does not have.
    let logged_at = u32::try_from(source.ts_ms / 1000).ok().filter(|_| *operation != "r" && source.gtid.is_none());
    visit(&ReadChange {
        version: source.sequence.and_then(version),
        is_share: is_share && kind == ReadKind::Truncate,
        logged_at,
        data,
        old: &old,
        ..ReadChange::new(kind, &source.db.0, table)
    });
}

fn read_unwrapped(Members(mut data): Members<'_>, name: &TableName, unwrap: &Unwrap, visit: Visit<'_>) {
    let mut take =
        |wanted: &str| data.iter().rposition(|(name, _)| *name == Cow::Borrowed(wanted)).map(|at| data.remove(at).1);
    let is_deleted = unwrap.deletes == Deletes::Rewritten && take("__deleted") == Some("\"true\"");
    let mut sequence = None;
    for (field, meta) in &unwrap.fields {
        sequence = take(field).filter(|_| *meta == Meta::Sequence).or(sequence);
    }
    let kind = if is_deleted { ReadKind::Delete } else { ReadKind::Put };
    visit(&ReadChange {
        data: &data,
        version: sequence.and_then(version),
        ..ReadChange::new(kind, &name.database, &name.table)
    });
}

fn version(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits.trim_matches('"'), 16).ok()
}

impl Options {
    /// The same values in envelopes of JSON, and no other message.
    pub(crate) fn for_comparison(&self) -> Self {
        Self {
            value: if self.value.is_avro() { Converter::PLAIN } else { self.value },
            skipped: Vec::new(),
            skips_unchanged: false,
            transactions: false,
            transforms: Vec::new(),
            ..self.clone()
        }
    }
}
