//! A table's topic, and each row's partition.
//!
//! A message's hash is its partition's number. The sink takes that modulo the topic's real count, as Canal's producer
//! for RocketMQ does.

use std::sync::Arc;

use rowtide_change::{Addressing, ColumnReader, PartitionHash, RowError, RowImage, Subject, TablePlan, ValueUse};
use rowtide_schema::{Column, DataType, TableName};

use super::Options;
use super::rules::Hashed;
use super::values::Values;

/// The server packs a decimal's digits in groups of nine.
const DECIMAL_GROUP: usize = 9;

impl Options {
    /// What the messages of one `kind` about the table `name` share.
    pub(crate) fn subject(&self, addressing: &Addressing, name: &TableName, kind: &'static str) -> Arc<Subject> {
        let mut subject = Arc::unwrap_or_clone(addressing.subject(name, kind));
        if let Some(topic) = self.dynamic_topic(name) {
            // Canal replaces only the dots, and fails on a name that its broker forbids.
            let is_forbidden = |letter: char| !letter.is_ascii_alphanumeric() && !"_-%|".contains(letter);
            let is_replaced = |letter: char| letter == '.' || (addressing.has_partitions && is_forbidden(letter));
            subject.topic = topic.replace(is_replaced, "_");
        }
        Arc::new(subject)
    }

    /// The partition of DDL, and of tables that no rule hashes.
    pub(super) fn first_partition(&self) -> i32 {
        if self.hashes.is_empty() { self.partition.cast_signed() } else { 0 }
    }

    /// The partition that has all rows of the table `name` in `topic`, unless their values spread them over several.
    pub(super) fn sole_partition(&self, name: &TableName, topic: &str) -> Option<i32> {
        match (self.hashed(name), self.partitions_of(topic)) {
            (None, _) => Some(self.first_partition()),
            (Some(Hashed::TableName), count) => Some(among(PartitionHash::Java.of(&name.table), count)),
            (Some(_), Some(1)) => Some(0),
            (Some(_), _) => None,
        }
    }

    /// A column outside `key` by which the rows of the table `name` are partitioned, so that they can change partitions.
    pub(crate) fn reordering_column(&self, name: &TableName, key: &[String]) -> Option<&str> {
        let Some(Hashed::Columns(names)) = self.hashed(name) else { return None };
        names.iter().find(|name| !key.contains(name)).map(String::as_str)
    }
}

/// Finds the partitions of one table's rows.
#[derive(Debug)]
pub(super) struct Partitioner {
    /// The hash of a row without `columns`.
    seed: i32,
    /// Each with its scale, if it is a decimal.
    columns: Vec<(ColumnReader, usize)>,
    count: Option<u32>,
}

impl Partitioner {
    /// `topic` is there if the sink divides it into partitions.
    pub(super) fn new(table: &TablePlan, options: &Options, topic: Option<&str>) -> Self {
        let name = table.name();
        let fixed = |seed, count| Self { seed, columns: Vec::new(), count };
        let Some((topic, hashed)) = topic.zip(options.hashed(name)) else {
            return fixed(options.first_partition(), None);
        };
        let count = options.partitions_of(topic);
        let all = &table.table().columns;
        let places = match hashed {
            Hashed::TableName => return fixed(PartitionHash::Java.of(&name.table), count),
            Hashed::Key => table.key().to_vec(),
            Hashed::Columns(names) => {
                names.iter().filter_map(|name| all.iter().position(|column| *column.name == **name)).collect()
            }
        };
        let column = |place: usize| {
            let usage = if table.key().contains(&place) { ValueUse::MessageKey } else { ValueUse::Partition };
            let reader = table.readers([place], usage, |_| Vec::new()).into_iter().next()?;
            Some((reader, decimal_scale(&all[place])))
        };
        let seed = if options.hashes_database { PartitionHash::Java.of(&name.database) } else { 0 };
        Self { seed, columns: places.into_iter().filter_map(column).collect(), count }
    }

    /// Whether a row's values count.
    pub(super) fn reads_rows(&self) -> bool {
        !self.columns.is_empty()
    }

    /// `text` is working space.
    #[inline]
    pub(super) fn partition(
        &self,
        row: &RowImage<'_>,
        values: &mut Values,
        text: &mut Vec<u8>,
    ) -> Result<i32, RowError> {
        let mut hash = self.seed;
        for (column, scale) in &self.columns {
            text.clear();
            values.write(column, row, text)?;
            if let [b'"', escaped @ .., b'"'] = &text[..] {
                hash ^= hash_of_escaped(as_canal_spells(escaped, *scale));
            }
        }
        Ok(among(hash, self.count))
    }
}

/// The partition that `hash` chooses. Without a `count`, that is left to the sink.
#[inline]
fn among(hash: i32, count: Option<u32>) -> i32 {
    count.map_or(hash, |count| (hash.unsigned_abs() % count).cast_signed())
}

fn decimal_scale(column: &Column) -> usize {
    column.scale.filter(|_| column.data_type == DataType::Decimal).map_or(0, usize::from)
}

/// Canal drops a decimal's last group of digits if they are zeros. The hash does too, so that no key moves at a swap.
fn as_canal_spells(digits: &[u8], scale: usize) -> &[u8] {
    let group = scale % DECIMAL_GROUP;
    let is_zero = digits.len() > group && digits.iter().rev().take(group).all(|digit| *digit == b'0');
    let dropped = if scale == group { group.saturating_sub(1) } else { group };
    if is_zero { &digits[..digits.len() - dropped] } else { digits }
}

/// Java's `hashCode` of the text inside a JSON string, which escapes only ASCII.
fn hash_of_escaped(escaped: &[u8]) -> i32 {
    let mut letters = str::from_utf8(escaped).unwrap_or_default().chars();
    let mut hash = 0_i32;
    while let Some(mut letter) = letters.next() {
        if letter == '\\' {
            letter = match letters.next().unwrap_or(letter) {
                'b' => '\x08',
                't' => '\t',
                'n' => '\n',
                'f' => '\x0c',
                'r' => '\r',
                'u' => {
                    let digits = letters.by_ref().take(4).filter_map(|digit| digit.to_digit(16));
                    char::from_u32(digits.fold(0, |code, digit| code * 16 + digit)).unwrap_or_default()
                }
                itself => itself,
            };
        }
        for unit in letter.encode_utf16(&mut [0; 2]) {
            hash = hash.wrapping_mul(31).wrapping_add((*unit).into());
        }
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_that_of_the_text_before_it_was_escaped() {
        let text = "a\"\\\n\u{1a}é🍵";
        let json = serde_json::to_vec(text).unwrap();
        assert_eq!(hash_of_escaped(&json[1..json.len() - 1]), PartitionHash::Java.of(text));
    }

    #[test]
    fn a_decimal_is_hashed_as_canal_spells_it() {
        for (digits, scale, expected) in
            [("1.00", 2, "1.0"), ("19.90", 2, "19.90"), ("100", 0, "100"), ("0.1200000000", 10, "0.120000000")]
        {
            assert_eq!(as_canal_spells(digits.as_bytes(), scale), expected.as_bytes());
        }
    }
}
