//! Reads flat messages back, for `verify`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::tz::{Offset, TimeZone};
use rowtide_change::{MessageReader, ReadChange, ReadKind, Unreadable};
use rowtide_schema::{Column, DataType};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::envelope::ID_OF_LOADS;
use super::values::shift;
use super::{CASCADE_DELETE, CASCADE_UPDATE, Options, SHARD_TRUNCATE, ddl};
use crate::OutputOptions;
use crate::json::{Members, Text};
use crate::maxwell::read_bounds;

struct CanalReader {
    zone: Option<TimeZone>,
}

/// The fields of a message that say what becomes of rows.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    data: Option<Vec<Members<'a>>>,
    old: Option<Vec<Members<'a>>>,
    database: Text<'a>,
    table: Text<'a>,
    source: Text<'a>,
    shard: Text<'a>,
    #[serde(rename = "type")]
    kind: Text<'a>,
    es: u64,
    id: u64,
    sql: Text<'a>,
    /// Only a dead letter has it.
    reason: Option<IgnoredAny>,
    share: Option<IgnoredAny>,
    bounds: Option<&'a RawValue>,
}

/// The reader for messages that are shaped by `options`.
pub(crate) fn reader(_: &OutputOptions, options: &Options) -> Option<Box<dyn MessageReader>> {
    Some(Box::new(CanalReader { zone: options.time_zone.clone() }))
}

impl MessageReader for CanalReader {
    fn names_of(&self, column: &str) -> Vec<String> {
        vec![column.to_owned()]
    }

    fn read(&mut self, _: &[u8], body: &[u8], visit: &mut dyn FnMut(&ReadChange<'_>)) -> Result<(), Unreadable> {
        let fields: Fields<'_> = match serde_json::from_str(str::from_utf8(body).map_err(|_| Unreadable)?) {
            Ok(fields) => fields,
            // It is JSON of another shape, such as an outbox's event.
            Err(error) if error.is_data() => return Ok(()),
            Err(_) => return Err(Unreadable),
        };
        let Some(kind) = fields.kind() else { return Ok(()) };
        let bounds = fields.bounds.map(|json| read_bounds(json).ok_or(Unreadable)).transpose()?;
        let change = ReadChange {
            bounds: bounds.as_ref(),
            source: &fields.source.0,
            shard: &fields.shard.0,
            is_share: fields.share.is_some(),
            logged_at: u32::try_from(fields.es / 1000).ok().filter(|_| fields.id != ID_OF_LOADS),
            ..ReadChange::new(kind, &fields.database.0, &fields.table.0)
        };
        if matches!(kind, ReadKind::Truncate | ReadKind::Drop) {
            visit(&change);
        }
        let mut old = fields.old.iter().flatten();
        for data in fields.data.iter().flatten() {
            visit(&ReadChange { data: &data.0, old: old.next().map_or(&[], |old| &old.0), ..change });
        }
        Ok(())
    }

    fn key_text(&self, column: &Column, text: String) -> Option<String> {
        match &column.data_type {
            DataType::Enum { labels, .. } => match text.parse::<usize>().ok()? {
                0 => Some(String::new()),
                number => labels.get(number - 1).cloned(),
            },
            DataType::Char { .. } | DataType::VarChar { .. } if !column.holds_text() => {
                Some(STANDARD.encode(text.chars().map(u8::try_from).collect::<Result<Vec<_>, _>>().ok()?))
            }
            DataType::Timestamp { .. } if let Some(zone) = &self.zone => {
                let mut bytes = text.into_bytes();
                shift(&mut bytes, |local| Some(Offset::UTC.to_datetime(zone.to_timestamp(local).ok()?)));
                String::from_utf8(bytes).ok()
            }
            _ => Some(text),
        }
    }
}

impl Fields<'_> {
    /// A statement that removes some partitions tells which rows are gone only by its `bounds`.
    fn kind(&self) -> Option<ReadKind> {
        Some(match &*self.kind.0 {
            "insert" | "bootstrap-insert" | "update" | "delete" if self.reason.is_some() => ReadKind::DeadLetter,
            "INSERT" => ReadKind::Put,
            "UPDATE" => ReadKind::Patch,
            "DELETE" => ReadKind::Delete,
            CASCADE_DELETE => ReadKind::CascadeDelete,
            CASCADE_UPDATE => ReadKind::CascadeUpdate,
            ddl::TRUNCATE | SHARD_TRUNCATE => ReadKind::Truncate,
            ddl::ALTER if self.bounds.is_some() => ReadKind::Truncate,
            ddl::DROP => ReadKind::Drop,
            ddl::OTHER if self.table.0.is_empty() && ddl::starts_with(&self.sql.0, "DROP") => ReadKind::Drop,
            _ => return None,
        })
    }
}
