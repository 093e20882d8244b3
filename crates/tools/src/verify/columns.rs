//! A table's columns as messages have them, and the way from a message's `data` to a key and digests.

use std::borrow::Cow;

use foldhash::HashMap;
use rowtide_change::{MessageReader, ReadValues, ValueUse};
use rowtide_formats::OutputOptions;
use rowtide_schema::{Catalog, Table};

use super::bulk::NewValue;
use super::digest::{ABSENT, Digest, Digester, NULL, Width};
use super::history::TableHistory;
use super::record::MAX_KEY_BYTES;

/// MariaDB's limit. MySQL's is 16.
const MAX_KEY_PARTS: usize = 32;

/// The text of each of a key's values; empty for one that has not been found.
pub(super) type KeyParts<'a> = [&'a [u8]; MAX_KEY_PARTS];

pub(super) struct Columns {
    shown: Vec<MessageColumn>,
    /// The place of a column, by any name that a message may have for it.
    places: HashMap<String, usize>,
    /// The places of the key's columns.
    key: Vec<usize>,
    width: Width,
}

struct MessageColumn {
    /// As the table has it.
    name: Box<str>,
    /// As most messages spell it.
    label: String,
    /// Its place in the key.
    part: Option<usize>,
    /// Whether the table is known to have been without it.
    is_added: bool,
    /// Whether a message that lacks it means NULL.
    is_null_if_absent: bool,
}

/// What the `data` of one message says. It is reused for the next.
#[derive(Default)]
pub(super) struct Data {
    /// Of each column.
    pub(super) digests: Vec<Digest>,
    /// The key's values as JSON, with commas between them.
    pub(super) key: Vec<u8>,
}

impl Columns {
    /// `key` are the names of columns that `options` do not exclude.
    pub(super) fn new(
        table: &Table,
        key: &[String],
        history: Option<&TableHistory>,
        options: &OutputOptions,
        catalog: &Catalog,
        reader: &dyn MessageReader,
    ) -> Self {
        let ruled = table.columns.iter().zip(options.column_rules.of_table(table, catalog));
        let names = ruled.filter(|(_, rule)| rule.allows(ValueUse::Body)).map(|(column, _)| &column.name);
        let is_added = |name: &str| history.is_some_and(|history| history.added.contains(name));
        let show = |name: &str| MessageColumn {
            name: name.into(),
            label: reader.names_of(name).into_iter().next().unwrap_or_default(),
            part: key.iter().take(MAX_KEY_PARTS).position(|part| part == name),
            is_added: is_added(name),
            is_null_if_absent: !options.nulls && !is_added(name),
        };
        let shown: Vec<_> = names.map(|name| show(name)).collect();
        let place_of = |name: &str| shown.iter().position(|column| *column.name == *name);
        let renamed = history.into_iter().flat_map(|history| &history.renamed);
        let former = renamed.filter_map(|(former, name)| Some((former, place_of(name)?)));
        // The later of two wins.
        let spellings = former
            .chain(shown.iter().map(|column| &column.name).zip(0..))
            .flat_map(|(name, place)| reader.names_of(name).into_iter().map(move |spelling| (spelling, place)));
        let places = spellings.collect();
        let key = key.iter().filter_map(|name| place_of(name)).collect();
        let has_had_foreign_keys = !table.foreign_keys.is_empty() || history.is_some_and(|it| it.has_had_foreign_keys);
        Self { shown, places, key, width: if has_had_foreign_keys { Width::Wide } else { Width::Narrow } }
    }

    pub(super) fn name(&self, place: usize) -> &str {
        &self.shown[place].name
    }

    /// The places of those that the table is known to have been without.
    pub(super) fn added(&self) -> impl Iterator<Item = usize> {
        (0..self.shown.len()).filter(|place| self.shown[*place].is_added)
    }

    pub(super) fn key_names(&self) -> impl Iterator<Item = &str> {
        self.key.iter().map(|place| self.name(*place))
    }

    /// The place in the key of the column that messages call `name`.
    pub(super) fn part_of(&self, name: &str) -> Option<usize> {
        self.shown[*self.places.get(name)?].part
    }

    /// The values of a cascade, unless the table lacks one of their columns.
    pub(super) fn read_all(&self, object: &ReadValues<'_>, digester: &mut Digester) -> Option<Vec<NewValue>> {
        let read = |(name, value): &(Cow<'_, str>, &str)| {
            let place = *self.places.get(&**name)?;
            let in_key = self.shown[place].part.map(|part| (part, Box::from(*value)));
            Some(NewValue { place, digest: digester.of(value.as_bytes(), self.width), in_key })
        };
        object.iter().map(read).collect()
    }

    /// Reads a message's `data` into `data`, and returns the parts of its key.
    #[inline]
    pub(super) fn read<'a>(&self, object: &ReadValues<'a>, digester: &mut Digester, data: &mut Data) -> KeyParts<'a> {
        let mut parts = KeyParts::default();
        data.digests.clear();
        data.digests.extend(self.shown.iter().map(|column| if column.is_null_if_absent { NULL } else { ABSENT }));
        self.visit(object, |place, value| {
            data.digests[place] = digester.of(value, self.width);
            if let Some(part) = self.shown[place].part {
                parts[part] = value;
            }
        });
        parts
    }

    /// Reads a message's `old` into the `parts` of the new key, and says whether it has any.
    pub(super) fn read_old<'a>(&self, object: &ReadValues<'a>, parts: &mut KeyParts<'a>) -> bool {
        let mut has_moved = false;
        self.visit(object, |place, value| {
            if let Some(part) = self.shown[place].part {
                has_moved |= std::mem::replace(&mut parts[part], value) != value;
            }
        });
        has_moved
    }

    /// Replaces `key` with the one that has these `parts`. `None` if one is lacking.
    #[inline]
    pub(super) fn join(&self, parts: &KeyParts<'_>, key: &mut Vec<u8>) -> Option<()> {
        key.clear();
        for (place, part) in self.key.iter().zip(parts) {
            let absent = self.shown[*place].is_null_if_absent.then_some(&b"null"[..]);
            key.extend_from_slice(if part.is_empty() { absent? } else { part });
            key.push(b',');
        }
        key.pop().filter(|_| key.len() <= MAX_KEY_BYTES).map(drop)
    }

    /// Shows `visit` each member of `object` that is a column.
    #[inline]
    fn visit<'a>(&self, object: &ReadValues<'a>, mut visit: impl FnMut(usize, &'a [u8])) {
        let mut next = 0;
        for (name, value) in object {
            let place = match self.shown.get(next) {
                Some(column) if column.label == **name => Some(next),
                _ => self.places.get(&**name).copied(),
            };
            if let Some(place) = place {
                visit(place, value.as_bytes());
                next = place + 1;
            }
        }
    }
}
