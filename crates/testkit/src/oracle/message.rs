//! A row message, read without losing the order of its columns or the digits of its numbers.

use std::fmt;

use anyhow::{Context, Result};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// An insert, update or delete, borrowed from its line.
#[derive(Debug, Deserialize)]
pub struct Message<'a> {
    pub(super) database: String,
    pub(super) table: String,
    #[serde(rename = "type")]
    pub(super) action: Action,
    #[serde(borrow)]
    pub(super) data: Object<'a>,
    #[serde(borrow, default)]
    pub(super) old: Object<'a>,
    #[serde(skip)]
    line: &'a str,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    #[serde(alias = "bootstrap-insert")]
    Insert,
    Update,
    Delete,
}

impl<'a> Message<'a> {
    /// Reads one line of output.
    ///
    /// # Errors
    /// If it is not a row message.
    pub fn parse(line: &'a str) -> Result<Self> {
        Ok(Self { line, ..serde_json::from_str(line).with_context(|| format!("not a row message: {line:.700}"))? })
    }

    /// Reads the rows among `lines` that the binlog has. Truncations and loads stand for those that it lacks.
    ///
    /// # Errors
    /// If a line is none of these.
    pub fn parse_logged(lines: &'a [String]) -> Result<Vec<Self>> {
        let is_logged = |line: &&String| {
            ![r#","type":"truncate","#, r#","type":"bootstrap-"#].iter().any(|kind| line.contains(kind))
        };
        lines.iter().filter(is_logged).map(|line| Self::parse(line)).collect()
    }

    /// The database of the row.
    pub fn database(&self) -> &str {
        &self.database
    }

    /// Its table and its values, exactly as it has them.
    pub(crate) fn spelling(&self) -> (String, String, Vec<&'a str>) {
        (self.database.clone(), self.table.clone(), self.data.0.iter().map(|(_, value)| value.get()).collect())
    }
}

/// The start of its line.
impl fmt::Display for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.700}", self.line)
    }
}

/// The members of a JSON object, in order and unparsed.
#[derive(Debug, Default)]
pub(super) struct Object<'a>(pub(super) Vec<(String, &'a RawValue)>);

impl<'de: 'a, 'a> Deserialize<'de> for Object<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Object<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
