//! Reads the `bounds` of a truncation.

use rowtide_change::ReadChange;
use rowtide_schema::{Bounds, ValueRange};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Spelled<'a> {
    column: Box<str>,
    ranges: Vec<SpelledRange<'a>>,
    values: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct SpelledRange<'a> {
    from: Option<&'a RawValue>,
    below: Option<&'a RawValue>,
}

pub(crate) fn read(json: &RawValue) -> Option<Bounds> {
    let Spelled { column, ranges, values } = serde_json::from_str(json.get()).ok()?;
    let value = |json: &RawValue| ReadChange::bound_value(json.get());
    let range = |range: SpelledRange<'_>| ValueRange { from: range.from.map(value), below: range.below.map(value) };
    Some(Bounds {
        column,
        ranges: ranges.into_iter().map(range).collect(),
        values: values.into_iter().map(value).collect(),
    })
}
