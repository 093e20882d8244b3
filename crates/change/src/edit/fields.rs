//! The entries of `data`, `old` or the extra fields, in the order of their insertion.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use rowtide_binlog::Cell as RowCell;
use rowtide_schema::{TableName, same_identifier};

use super::EditError;
use crate::escape::write_string;
use crate::row::Entries;
use crate::value::{Shape, write_double};
use crate::{ColumnReader, RowError, TablePlan, ValueUse};

/// A buffer that one large row has grown is cut back to this before it is used again.
const KEPT_BYTES: usize = 1 << 20;

/// A value of a [`Draft`](super::Draft).
#[derive(Debug, Clone, PartialEq)]
pub enum Datum<'a> {
    /// SQL NULL, and not the JSON literal.
    Null,
    /// No column has one.
    Boolean(bool),
    /// Also `BIT` and `YEAR`.
    Integer(i128),
    /// A `FLOAT` has the value of its shortest digits.
    Float(f64),
    /// As a message spells it.
    Decimal(&'a str),
    /// Whatever a message spells as a string.
    Text(Cow<'a, str>),
    /// A JSON array of labels.
    Set(&'a str),
    /// JSON text on one line, which is written as it is. Also a `VECTOR`.
    Json(&'a str),
}

/// The columns of a table as an editor sees them.
#[derive(Debug)]
pub struct DraftColumns {
    pub(super) table: Arc<TableName>,
    pub(super) readers: Box<[ColumnReader]>,
    /// For each reader, whether it gives what a message may not have.
    is_hidden: Box<[bool]>,
}

impl DraftColumns {
    /// For the table of `plan`. Each column is written behind the `label` that is made of its name.
    pub fn new(plan: &TablePlan, label: impl Fn(&str) -> Vec<u8>) -> Arc<Self> {
        let readers = plan.readers(0..plan.table().columns.len(), ValueUse::Script, label);
        let rules = readers.iter().map(|reader| &plan.rules[reader.index]);
        let is_hidden = rules.map(|rule| rule.exposure(ValueUse::Script) != rule.exposure(ValueUse::Body)).collect();
        Arc::new(Self { table: Arc::new(plan.table().name.clone()), readers, is_hidden })
    }
}

/// Named values, in the order of their insertion.
#[derive(Debug, Clone, Default)]
pub struct Fields {
    columns: Option<Arc<DraftColumns>>,
    /// The values that come from the row, as JSON.
    logged: Vec<u8>,
    entries: Vec<Entry>,
    pub(super) added_bytes: usize,
    /// Where the last search ended. The next begins there, so going through all names in turn takes linear time.
    last_found: Cell<usize>,
}

#[derive(Debug, Clone)]
struct Entry {
    name: Name,
    value: Stored,
}

#[derive(Debug, Clone)]
enum Name {
    Column(usize),
    Added(Box<str>),
}

#[derive(Debug, Clone)]
pub(super) enum Stored {
    Logged(Range<usize>, Shape),
    Edited(Box<[u8]>, Shape),
    /// An excluded column, whose damage matters only if it is read.
    Unreadable(Box<str>),
}

impl Fields {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Their names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| self.name_of(entry))
    }

    /// Whether there is an entry `name`. Case matters.
    pub fn contains(&self, name: &str) -> bool {
        self.place_of(name).is_some()
    }

    /// Whether there is such an entry, and [`get`](Self::get) can give its value.
    pub fn is_readable(&self, name: &str) -> bool {
        self.stored(name).is_some_and(|stored| !matches!(stored, Stored::Unreadable(_)))
    }

    /// The value of `name`, if there is such an entry.
    pub fn get(&self, name: &str) -> Result<Option<Datum<'_>>, EditError> {
        match self.stored(name) {
            Some(Stored::Unreadable(why)) => Err(EditError(why.to_string())),
            stored => Ok(stored.map(|stored| self.json_of(stored)).map(|(json, shape)| parse(json, shape))),
        }
    }

    /// Replaces the value of `name` in its place, or else adds an entry at the end.
    pub fn put(&mut self, name: &str, datum: &Datum<'_>) {
        let (json, shape) = spell(datum);
        let place = self.place_of(name).unwrap_or_else(|| {
            self.added_bytes += size_of::<Entry>() + name.len();
            self.entries.push(Entry { name: Name::Added(name.into()), value: Stored::Edited([].into(), Shape::Null) });
            self.entries.len() - 1
        });
        let stored = &mut self.entries[place].value;
        match stored {
            // It counts as left alone, since a key may spell it in another way.
            Stored::Logged(range, logged)
                if self.logged[range.clone()] == json && (*logged == Shape::Null) == (shape == Shape::Null) => {}
            _ => {
                self.added_bytes = self.added_bytes + json.len() - stored.added_bytes();
                *stored = Stored::Edited(json.into(), shape);
            }
        }
    }

    /// Removes the entry `name`, if there is one.
    pub fn remove(&mut self, name: &str) {
        let Some(Entry { name, value }) = self.place_of(name).map(|place| self.entries.remove(place)) else { return };
        self.added_bytes -= value.added_bytes();
        if let Name::Added(name) = name {
            self.added_bytes -= size_of::<Entry>() + name.len();
        }
    }

    pub(super) fn clear(&mut self) {
        self.logged.clear();
        self.logged.shrink_to(KEPT_BYTES);
        self.entries.clear();
        self.entries.shrink_to(KEPT_BYTES / size_of::<Entry>());
        self.added_bytes = 0;
    }

    pub(super) fn size(&self) -> usize {
        self.logged.len() + self.entries.len() * size_of::<Entry>() + self.added_bytes
    }

    /// Has the entries that are added from now on be those of `columns`.
    pub(super) fn use_columns(&mut self, columns: &Arc<DraftColumns>) {
        if !self.columns.as_ref().is_some_and(|known| Arc::ptr_eq(known, columns)) {
            self.columns = Some(Arc::clone(columns));
        }
    }

    pub(super) fn stored(&self, name: &str) -> Option<&Stored> {
        self.place_of(name).map(|place| &self.entries[place].value)
    }

    /// Appends a label and a value for each entry that a message may have. Of the added ones, those are the ones that
    /// `is_shown`. Returns whether there is any, even if as a NULL it is not written.
    pub(super) fn write_columns(
        &self,
        nulls: bool,
        is_shown: impl Fn(&str) -> bool,
        write_label: impl Fn(&mut Vec<u8>, &str),
        out: &mut Vec<u8>,
    ) -> bool {
        let mut has_any = false;
        for Entry { name, value } in &self.entries {
            let is_hidden = match name {
                Name::Column(nth) => self.is_hidden(*nth),
                Name::Added(name) => !is_shown(name),
            };
            has_any |= !is_hidden;
            let (json, shape) = self.json_of(value);
            if is_hidden || !nulls && shape == Shape::Null {
                continue;
            }
            match name {
                Name::Column(nth) => {
                    if let Some(column) = self.column(*nth) {
                        column.write_label(out);
                    }
                }
                Name::Added(name) => write_label(out, name),
            }
            out.extend_from_slice(json);
        }
        has_any
    }

    /// Appends `,"name":value` for every entry.
    pub(super) fn write_all(&self, out: &mut Vec<u8>) {
        for entry in &self.entries {
            out.push(b',');
            write_string(out, self.name_of(entry));
            out.push(b':');
            out.extend_from_slice(self.json_of(&entry.value).0);
        }
    }

    fn json_of<'a>(&'a self, stored: &'a Stored) -> (&'a [u8], Shape) {
        match stored {
            Stored::Logged(range, shape) => (&self.logged[range.clone()], *shape),
            Stored::Edited(json, shape) => (json, *shape),
            Stored::Unreadable(_) => (b"null", Shape::Null),
        }
    }

    fn column(&self, nth: usize) -> Option<&ColumnReader> {
        self.columns.as_ref()?.readers.get(nth)
    }

    /// Whether the row's table has a column `name` that an editor sees and a message may not have.
    pub(super) fn has_hidden_column(&self, name: &str) -> bool {
        let readers = self.columns.iter().flat_map(|columns| &columns.readers);
        readers.filter(|reader| self.is_hidden(reader.nth)).any(|reader| same_identifier(&reader.name, name))
    }

    fn is_hidden(&self, nth: usize) -> bool {
        self.columns.as_ref().is_none_or(|columns| columns.is_hidden[nth])
    }

    fn name_of<'a>(&'a self, entry: &'a Entry) -> &'a str {
        match &entry.name {
            Name::Column(nth) => self.column(*nth).map_or("", |column| &column.name),
            Name::Added(name) => name,
        }
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        let first = self.last_found.get().min(self.entries.len());
        let mut places = (first..self.entries.len()).chain(0..first);
        places.find(|place| self.name_of(&self.entries[*place]) == name).inspect(|place| self.last_found.set(*place))
    }
}

impl Entries for Fields {
    #[inline]
    fn add(
        &mut self,
        column: &ColumnReader,
        cell: RowCell<'_>,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), RowError>,
    ) -> Result<Range<usize>, RowError> {
        let start = self.logged.len();
        let shape = if column.is_null(cell) { Shape::Null } else { column.value.shape() };
        let value = match write(&mut self.logged) {
            Ok(()) => Stored::Logged(start..self.logged.len(), shape),
            Err(error) if self.is_hidden(column.nth) => Stored::Unreadable(error.to_string().into()),
            Err(error) => return Err(error),
        };
        self.entries.push(Entry { name: Name::Column(column.nth), value });
        Ok(start..self.logged.len())
    }

    fn json(&self) -> &[u8] {
        &self.logged
    }

    fn end(&self) -> usize {
        self.entries.len()
    }

    fn cut_back_to(&mut self, end: usize) {
        self.entries.truncate(end);
    }
}

impl Stored {
    fn added_bytes(&self) -> usize {
        if let Self::Edited(json, _) = self { json.len() } else { 0 }
    }
}

/// Reads back what a column's writer or [`spell`] has written.
pub(super) fn parse(json: &[u8], shape: Shape) -> Datum<'_> {
    let json = str::from_utf8(json).unwrap_or("null");
    match shape {
        Shape::Null => Datum::Null,
        Shape::Boolean => Datum::Boolean(json == "true"),
        Shape::Integer => json.parse().map_or(Datum::Decimal(json), Datum::Integer),
        // NaN and the infinities are in quotes.
        Shape::Float => json.trim_matches('"').parse().map_or(Datum::Json(json), Datum::Float),
        Shape::Decimal => Datum::Decimal(json),
        Shape::Text => match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(bare) if !bare.contains('\\') => Datum::Text(bare.into()),
            _ => serde_json::from_str(json).map_or(Datum::Json(json), |text: String| Datum::Text(text.into())),
        },
        Shape::Set => Datum::Set(json),
        Shape::Json => Datum::Json(json),
    }
}

fn spell(datum: &Datum<'_>) -> (Vec<u8>, Shape) {
    let written = |room, write: &dyn Fn(&mut Vec<u8>)| {
        let mut json = Vec::with_capacity(room + 32);
        write(&mut json);
        json
    };
    match datum {
        Datum::Null => ("null".into(), Shape::Null),
        Datum::Boolean(truth) => (truth.to_string().into(), Shape::Boolean),
        Datum::Integer(number) => (itoa::Buffer::new().format(*number).into(), Shape::Integer),
        Datum::Float(number) => (written(0, &|json| write_double(json, *number)), Shape::Float),
        Datum::Decimal(json) => ((*json).into(), Shape::Decimal),
        Datum::Text(text) => (written(text.len(), &|json| write_string(json, text)), Shape::Text),
        Datum::Set(json) => ((*json).into(), Shape::Set),
        Datum::Json(json) => ((*json).into(), Shape::Json),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_put_is_read_back() {
        let data = [
            Datum::Null,
            Datum::Boolean(true),
            Datum::Integer(u64::MAX.into()),
            Datum::Float(1e-7),
            Datum::Float(f64::NEG_INFINITY),
            Datum::Decimal("1.50"),
            Datum::Text("plain é".into()),
            Datum::Text("\"\\\n\0🍵".into()),
            Datum::Set(r#"["a"]"#),
            Datum::Json("null"),
        ];
        let mut fields = Fields::default();
        for datum in data {
            fields.put("x", &datum);
            assert_eq!(fields.get("x").unwrap(), Some(datum));
        }
    }

    #[test]
    fn a_replaced_entry_keeps_its_place_and_a_removed_one_frees_its_bytes() {
        let mut fields = Fields::default();
        ["a", "b", "c", "a"].into_iter().for_each(|name| fields.put(name, &Datum::Text(name.into())));
        fields.remove("b");
        fields.put("b", &Datum::Null);
        assert!(fields.names().eq(["a", "c", "b"]));
        ["c", "a", "b", "d"].into_iter().for_each(|name| fields.remove(name));
        assert_eq!((fields.len(), fields.added_bytes), (0, 0));
    }
}
