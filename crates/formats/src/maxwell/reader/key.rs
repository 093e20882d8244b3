//! Reads a broker's key, which is all that a tombstone has.

use std::borrow::Cow;

use rowtide_change::{ReadChange, ReadKind};
use serde::Deserialize;

use super::Fields;
use crate::json::{Members, Text};

/// `["d","t",[{"id":4}]]`, which may end in an object with `source` and `shard`.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ArrayKey<'a>(Text<'a>, Text<'a>, Vec<Members<'a>>, #[serde(default)] Fields<'a>);

/// Shows `visit` the tombstone that has `key`, unless that is no key of a row.
pub(super) fn read_tombstone(key: &[u8], visit: &mut dyn FnMut(&ReadChange<'_>)) -> Option<()> {
    let fields = if key.starts_with(b"[") { read_array(key) } else { read_hash(key) }?;
    visit(&fields.change(ReadKind::Tombstone, None));
    Some(())
}

fn read_array(key: &[u8]) -> Option<Fields<'_>> {
    let ArrayKey(database, table, columns, rest) = serde_json::from_slice(key).ok()?;
    Some(Fields { database, table, data: Members(columns.into_iter().flat_map(|it| it.0).collect()), ..rest })
}

fn read_hash(key: &[u8]) -> Option<Fields<'_>> {
    let Members(members) = serde_json::from_slice(key).ok()?;
    let columns =
        members.iter().filter_map(|(name, value)| Some((Cow::from(name.strip_prefix("pk.")?.to_owned()), *value)));
    Some(Fields { data: Members(columns.collect()), ..serde_json::from_slice(key).ok()? })
}
