//! Reads messages back, for `verify`. Each is checked for UTF-8 once and parsed once, its `data` and `old` included.

pub(super) mod bounds;
mod key;
#[cfg(test)]
mod tests;

use rowtide_change::{MessageReader, ReadChange, ReadKind, Unreadable};
use rowtide_schema::Bounds;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Encryption, Naming};
use crate::OutputOptions;
use crate::json::{Members, Text};

/// Reads what a [`MaxwellEncoder`](super::MaxwellEncoder) with the same options has written.
#[derive(Debug)]
struct MaxwellReader {
    naming: Naming,
    has_nulls: bool,
    encryption: Option<Encryption>,
    decrypted: Vec<u8>,
}

/// The fields of a message that say what becomes of rows.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    database: Text<'a>,
    table: Text<'a>,
    source: Text<'a>,
    shard: Text<'a>,
    #[serde(rename = "type")]
    kind: Text<'a>,
    ts: u64,
    version: Option<Text<'a>>,
    data: Members<'a>,
    old: Members<'a>,
    encrypted: Option<Encrypted<'a>>,
    /// Only a dead letter has it.
    reason: Option<IgnoredAny>,
    partitions: Option<IgnoredAny>,
    bounds: Option<&'a RawValue>,
    share: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Encrypted<'a> {
    iv: Text<'a>,
    bytes: Text<'a>,
}

/// The reader for messages that are shaped by `options`.
pub(crate) fn reader(options: &OutputOptions) -> Option<Box<dyn MessageReader>> {
    let encryption = options.encryption.clone();
    Some(Box::new(MaxwellReader {
        naming: options.naming,
        has_nulls: options.nulls,
        encryption,
        decrypted: Vec::new(),
    }))
}

impl MessageReader for MaxwellReader {
    /// Dead letters have the names as they are, and keys have them in lower case.
    fn names_of(&self, column: &str) -> Vec<String> {
        vec![self.naming.apply(column).into_owned(), column.to_owned(), column.to_lowercase()]
    }

    fn read(&mut self, key: &[u8], body: &[u8], visit: &mut dyn FnMut(&ReadChange<'_>)) -> Result<(), Unreadable> {
        if body.is_empty() {
            key::read_tombstone(key, visit);
            return Ok(());
        }
        let Some(mut fields) = Fields::parse(body)? else { return Ok(()) };
        if let Some(encrypted) = fields.encrypted.take() {
            match self.encryption.as_ref().and_then(|it| encrypted.decrypt(it, &mut self.decrypted)) {
                // Under `encrypt=data`, the rest has been left in the clear.
                Some(inner) if inner.table.0.is_empty() => (fields.data, fields.old) = (inner.data, inner.old),
                Some(inner) => fields = Fields { share: fields.share, ..inner },
                None => {
                    visit(&fields.change(ReadKind::Undecrypted, None));
                    return Ok(());
                }
            }
        }
        let bounds = fields.bounds.map(|json| bounds::read(json).ok_or(Unreadable)).transpose()?;
        if let Some(kind) = fields.kind(self.has_nulls) {
            visit(&fields.change(kind, bounds.as_ref()));
        }
        Ok(())
    }
}

impl<'a> Fields<'a> {
    /// JSON of another shape, such as an outbox's event, gives `None`.
    #[inline]
    fn parse(body: &'a [u8]) -> Result<Option<Self>, Unreadable> {
        match serde_json::from_str(str::from_utf8(body).map_err(|_| Unreadable)?) {
            Ok(fields) => Ok(Some(fields)),
            Err(error) if error.is_data() => Ok(None),
            Err(_) => Err(Unreadable),
        }
    }

    #[inline]
    fn kind(&self, has_nulls: bool) -> Option<ReadKind> {
        let is_dead_letter = self.reason.is_some();
        Some(match &*self.kind.0 {
            "insert" | "bootstrap-insert" | "update" | "delete" if is_dead_letter => ReadKind::DeadLetter,
            _ if is_dead_letter => return None,
            // A column that an update lacks has been left as it was, unless NULLs are left out.
            "update" if has_nulls => ReadKind::Patch,
            "insert" | "bootstrap-insert" | "update" => ReadKind::Put,
            "delete" => ReadKind::Delete,
            // A consumer cannot tell which rows those partitions have held.
            "truncate" | "shard-truncate" if self.partitions.is_some() && self.bounds.is_none() => return None,
            "truncate" | "shard-truncate" => ReadKind::Truncate,
            "cascade-delete" => ReadKind::CascadeDelete,
            "cascade-update" => ReadKind::CascadeUpdate,
            "table-drop" | "database-drop" => ReadKind::Drop,
            _ => return None,
        })
    }

    #[inline]
    fn change<'c>(&'c self, kind: ReadKind, bounds: Option<&'c Bounds>) -> ReadChange<'c> {
        ReadChange {
            kind,
            database: &self.database.0,
            table: &self.table.0,
            source: &self.source.0,
            shard: &self.shard.0,
            version: self.version.as_ref().and_then(|digits| u128::from_str_radix(&digits.0, 16).ok()),
            is_share: self.share.is_some(),
            bounds,
            logged_at: u32::try_from(self.ts).ok().filter(|_| self.kind.0 != "bootstrap-insert"),
            data: &self.data.0,
            old: &self.old.0,
        }
    }
}

impl Encrypted<'_> {
    fn decrypt<'t>(&self, encryption: &Encryption, text: &'t mut Vec<u8>) -> Option<Fields<'t>> {
        encryption.decrypt(self.iv.0.as_bytes(), self.bytes.0.as_bytes(), text)?;
        Fields::parse(text).ok()?
    }
}
