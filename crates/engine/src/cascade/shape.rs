//! Which of a table's columns its index holds.

use std::collections::BTreeSet;

use rowtide_binlog::ColumnType;
use rowtide_change::{ColumnRule, TableFilter, TablePlan, ValueUse};
use rowtide_charset::Collation;
use rowtide_formats::OutputOptions;
use rowtide_mysql::stored_as;
use rowtide_schema::{Column, DataType, Table, TableKind, same_identifier};
use serde::{Deserialize, Serialize};

use super::collation::has_true_weights;

/// An entry's key has one byte for the number of its foreign key, and the last number is taken.
const MAX_KEYS: usize = u8::MAX as usize;

/// A column as records hold it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Field {
    /// Its place in the table.
    pub(crate) column: usize,
    pub(crate) stored: ColumnType,
    pub(crate) is_text: bool,
    /// `None` also where text cannot be compared under it.
    pub(crate) collation: Option<Collation>,
}

#[derive(Debug)]
pub(crate) struct Shape {
    /// Those of a record. The first `identity` of them tell rows apart. Without any, only the whole record does.
    pub(crate) fields: Vec<Field>,
    pub(crate) identity: usize,
    /// The places in a record of each foreign key's columns.
    pub(crate) keys: Vec<Vec<usize>>,
    /// The places of the columns whose change gives a row another address.
    pub(crate) address: Vec<usize>,
    /// Whether a record has all that a message shows, so that a changed row need not be read again.
    pub(crate) is_whole: bool,
    /// Whether it holds values that no message may show.
    pub(super) is_sealed: bool,
    pub(super) signature: Signature,
}

/// What is stored of a shape. An index can be used only under the one that it was made with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Signature {
    /// Each field's name, and the checksum of its type.
    pub(super) fields: Vec<(String, u32)>,
    pub(super) identity: usize,
    pub(super) keys: Vec<Vec<(usize, Option<Collation>)>>,
}

impl Field {
    /// `None` if the catalog does not say enough of its type.
    pub(crate) fn of(table: &Table, column: usize) -> Option<Self> {
        let definition = table.columns.get(column)?;
        let is_text = definition.holds_text() && definition.data_type.labels().is_none();
        let (length, scale) = match definition.data_type {
            DataType::Decimal => (definition.precision?, definition.scale?),
            DataType::Bit => (definition.precision?, 0),
            DataType::Char { .. } if !is_text => (definition.length?, 0),
            _ => (0, 0),
        };
        let stored = stored_as(definition, length.into(), scale);
        Some(Self {
            column,
            stored,
            is_text,
            collation: definition.collation.filter(|it| is_text && has_true_weights(it)),
        })
    }
}

impl Shape {
    /// For the table of `plan`, which has the foreign `keys` and to whose `referenced` columns others refer. The error says
    /// why it can have no index.
    pub(super) fn of(
        table: &Table,
        plan: &TablePlan,
        filter: &TableFilter,
        keys: &[Vec<usize>],
        referenced: &BTreeSet<usize>,
        options: &OutputOptions,
    ) -> Result<Self, &'static str> {
        let is_followed = !matches!(filter, TableFilter::Exclude);
        let identity = identity_of(table);
        let is_shown = |column: &usize| plan.rules()[*column].allows(ValueUse::Body);
        let shown: Vec<usize> = (0..table.columns.len()).filter(is_shown).collect();
        let mut others: BTreeSet<usize> = keys.iter().flatten().chain(referenced).copied().collect();
        if is_followed {
            others.extend(plan.key().iter().copied().chain(plan.tested_columns()));
            others.extend(options.addressing.iter().flat_map(|it| it.partition_by.columns_in(table)).filter(is_shown));
            others.extend(shown.iter().filter(|_| identity.is_empty()));
        }
        let columns: Vec<usize> =
            identity.iter().copied().chain(others.into_iter().filter(|it| !identity.contains(it))).collect();
        let definitions = || columns.iter().map(|&column| &table.columns[column]);
        // The server gives these new values when a cascade changes their row.
        let has_computed = table.kind != TableKind::Base || definitions().any(|column| column.generated.is_some());
        if identity.is_empty() && (has_computed || definitions().any(|column| column.data_type == DataType::Json)) {
            return Err("it has no key, and JSON, generated or versioned columns");
        }

        let fields: Option<Vec<Field>> = columns.iter().map(|&column| Field::of(table, column)).collect();
        let fields = fields.ok_or("the types of its columns are not yet known in full")?;
        let place_of = |column: &usize| columns.iter().position(|it| it == column);
        let keys: Vec<Vec<usize>> = keys.iter().map(|key| key.iter().filter_map(place_of).collect()).collect();
        if keys.iter().flatten().any(|&place| fields[place].is_text && fields[place].collation.is_none()) {
            return Err(
                "the collation of its foreign key is not known, or is an `_ai_cs` one, whose weights are not reliable",
            );
        }
        if keys.len() > MAX_KEYS {
            return Err("it has too many foreign keys");
        }
        let with_collation = |key: &Vec<usize>| key.iter().map(|&place| (place, fields[place].collation)).collect();
        Ok(Self {
            address: identity
                .iter()
                .chain(plan.key())
                .chain(&Vec::from_iter(plan.split_columns()))
                .filter_map(place_of)
                .collect(),
            // A script sees columns that a message does not show.
            is_whole: identity.is_empty()
                || !has_computed
                    && shown.iter().all(|column| columns.contains(column))
                    && (!options.edits_rows || columns.len() == table.columns.len()),
            is_sealed: !matches!(filter, TableFilter::Include)
                || options.encryption.is_some()
                || options.edits_rows
                || columns.iter().any(|&column| plan.rules()[column] != ColumnRule::Keep),
            signature: Signature {
                fields: definitions().zip(&fields).map(|(column, field)| signature_of(column, field)).collect(),
                identity: identity.len(),
                keys: keys.iter().map(with_collation).collect(),
            },
            identity: identity.len(),
            fields,
            keys,
        })
    }
}

impl Signature {
    /// Whether rows are told apart in the same way.
    pub(super) fn has_identity_of(&self, other: &Self) -> bool {
        self.identity > 0 && self.fields.get(..self.identity) == other.fields.get(..other.identity)
    }

    /// Where the records of `earlier` have each of the fields, if they have all, and if no two rows become one.
    pub(super) fn places_in(&self, earlier: &Self) -> Option<Vec<usize>> {
        let places = self.fields.iter().map(|field| earlier.fields.iter().position(|it| it == field));
        places.collect::<Option<_>>().filter(|_| self.identity > 0 && earlier.identity > 0)
    }

    pub(super) fn rename_columns<'a>(&mut self, new_name: impl Fn(&str) -> Option<&'a str>, table: &Table) {
        for (name, _) in &mut self.fields {
            let renamed = new_name(name).unwrap_or(name);
            if let Some(column) = table.columns.iter().find(|column| same_identifier(&column.name, renamed)) {
                *name = column.name.to_string();
            }
        }
    }
}

/// The columns that tell the table's rows apart.
pub(super) fn identity_of(table: &Table) -> &[usize] {
    if table.primary_key.is_empty() {
        table.candidate_keys().first().copied().unwrap_or_default()
    } else {
        &table.primary_key
    }
}

/// A checksum, since the labels of a masked column are values too.
fn signature_of(column: &Column, field: &Field) -> (String, u32) {
    let data_type = serde_json::to_string(&column.data_type).unwrap_or_default();
    (column.name.to_string(), crc32fast::hash(format!("{data_type} {:?}", field.stored).as_bytes()))
}
