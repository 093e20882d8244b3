//! A repair: a load of some keys only, which also deletes those that have no row.
//!
//! **What must hold.** A repair never turns a row back, and never deletes one that exists and passes the filter.
//!
//! **Why it does.** A request names keys and carries no values, so it does not matter how old it is, or who has made
//! it. It is served as a load whose walk is through, and which owes those keys. Each is therefore read between two
//! watermarks, and left alone if it has changed since the low one: that change has told the sink the truth. Any other key
//! is the same from the low mark to the place where the decoder stands. If SELECT gave a row that passes the
//! filter, that is sent. If not, the key has none at that very place of the stream, and a delete says so. Messages that
//! come later are of later changes, and all go to the key's partition, since they are addressed by the same code from the
//! same cells.
//!
//! "SELECT gave no such row" is told by the key's text, which must thus be spelled as a row's would be. It is, since the
//! request's values are first made into an image, from which come both that text and the delete. Only keys that the
//! request calls extra are ever deleted, so a row whose key does not survive the way through a message is safe too.
//!
//! A load may have changes wait for one of its reads, which can then be ahead of the stream. A repair never does, and
//! fails instead. It has no first and last message, at which a consumer might empty its copy.

use std::collections::BTreeSet;
use std::sync::Arc;

use rowtide_binlog::{Image, Row, RowBuffer, Rows};
use rowtide_change::Routing;
use rowtide_formats::OutputOptions;
use rowtide_mysql::{Connection, Images, KeyReader, TableShape};
use rowtide_schema::{Layout, Table, UniqueKey};
use rowtide_state::Repair;
use tracing::warn;

use super::Walk;
use super::session::AttemptEnd;

/// The keys of a repair.
pub(crate) struct RepairKeys {
    /// The walk that it starts with, which owes them all.
    pub(crate) walk: Walk,
    /// Those to delete unless they have a row, as rows of the table's [`key_alone`].
    pub(crate) extra: Arc<Images>,
}

impl RepairKeys {
    pub(super) fn read(
        repair: &Repair,
        shape: &TableShape,
        output: &OutputOptions,
        connection: &mut Connection,
    ) -> Result<Self, AttemptEnd> {
        let changed = || AttemptEnd::Failed("its key has changed since it was compared".to_owned());
        let key = shape.key.as_ref().filter(|key| key.columns() == repair.columns).ok_or_else(changed)?;
        let mut owed = BTreeSet::new();
        let mut read = |entries: &[Vec<String>], routing: Option<&Routing>| {
            let (table, layout) =
                key_alone(&shape.table, &shape.layout, &repair.columns, routing).ok_or_else(changed)?;
            let mut entries = if repair.is_sealed { unseal(entries, output)? } else { entries.to_vec() };
            if entries.iter().any(|values| values.len() < table.columns.len()) {
                return Err(AttemptEnd::Failed(
                    "it lacks a column of the messages' key. Give verify the instance's own options".to_owned(),
                ));
            }
            entries.iter_mut().for_each(|values| values.truncate(table.columns.len()));
            let images = connection.images_of(&entries, &table, &layout)?;
            let keys = KeyReader::new(&repair.columns, &table, &layout).ok_or_else(changed)?;
            owed.extend(keys_of(&images, &mut RowBuffer::new(&layout.types), &keys, |_, _| true));
            Ok(images)
        };
        let wanted = read(&repair.wanted, None)?;
        let extra = read(&repair.extra, Some(&output.routing))?;
        let unfit = repair.wanted.len() + repair.extra.len() - wanted.len() - extra.len();
        if unfit > 0 {
            warn!(
                "a repair of {:?} leaves out {unfit} keys that its columns cannot hold",
                shape.table.name.to_string()
            );
        }
        let columns = key.columns();
        let signature = key.signature();
        let walk = Walk { columns, signature, after: None, is_through: true, owed };
        if walk.owes_too_much() {
            return Err(AttemptEnd::Failed("it names more keys than one request may".to_owned()));
        }
        Ok(Self { walk, extra: Arc::new(extra) })
    }
}

fn unseal(entries: &[Vec<String>], output: &OutputOptions) -> Result<Vec<Vec<String>>, AttemptEnd> {
    let open = |entry: &Vec<String>| serde_json::from_slice(&output.column_rules.key().unseal(entry.first()?)?).ok();
    let why = "its keys are sealed under another key. Give verify the instance's own mask_key_file";
    entries.iter().map(open).collect::<Option<_>>().ok_or_else(|| AttemptEnd::Failed(why.to_owned()))
}

/// The table without all but the `columns` of the key along which it is read, and then any others by which `routing` keys
/// its messages. So its rows get the addresses of the whole table's.
pub fn key_alone(
    table: &Table,
    layout: &Layout,
    columns: &[String],
    routing: Option<&Routing>,
) -> Option<(Table, Layout)> {
    let mut places: Vec<usize> = columns.iter().map(|name| table.column_index(name)).collect::<Option<_>>()?;
    let message_key = routing.map(|routing| routing.key(table)).unwrap_or_default();
    places.extend(Vec::from_iter(message_key.iter().filter(|place| !places.contains(place))));
    let types = places.iter().map(|place| layout.types.get(*place).copied()).collect::<Option<_>>()?;
    let columns = places.iter().map(|place| table.columns[*place].clone()).collect();
    let kept = |key: &[usize]| key.iter().map(|part| places.iter().position(|place| place == part)).collect();
    let primary_key: Option<Vec<usize>> = kept(&table.primary_key);
    let mut alone = Table::new(table.name.clone(), table.charset, columns, primary_key.unwrap_or_default());
    let unique_keys = table.unique_keys.iter().filter(|key| key.columns == message_key);
    alone.unique_keys =
        unique_keys.filter_map(|key| Some(UniqueKey { columns: kept(&key.columns)?, ..key.clone() })).collect();
    Some((alone, Layout { types, row_end: None }))
}

/// The keys of `images` that are `wanted`. A row that cannot be read ends the list, as it will end the load.
pub(crate) fn keys_of(
    images: &Images,
    buffer: &mut RowBuffer,
    keys: &KeyReader,
    mut wanted: impl FnMut(&str, &Row<'_>) -> bool,
) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut key = String::new();
    let mut rows = images.all().rows(buffer);
    while let Ok(Ok(Some(row))) = rows.as_mut().map(Rows::next_row) {
        if keys.read(row.after, Image::default(), &mut key).is_some() && wanted(&key, &row) {
            found.insert(key.clone());
        }
    }
    found
}
