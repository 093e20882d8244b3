//! A copy of tables in memory, kept by messages that have `version` and `primary_key_columns`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A row's values by the names of their columns.
pub type Row = BTreeMap<String, Value>;

/// Whose rows a message is about. Rows of two sources or shards are two rows, even with one key.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
pub struct Name {
    /// The database.
    pub database: String,
    /// The table.
    pub table: String,
    /// The server's `--source_name`.
    pub source: Option<String>,
    /// The table's own name, if a rule merges it with others.
    pub shard: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    #[serde(flatten)]
    name: Name,
    r#type: String,
    version: String,
    primary_key_columns: Vec<String>,
    data: Row,
    old: Row,
    share: Option<Value>,
    partitions: Option<Value>,
    bounds: Option<Bounds>,
    reload: String,
}

#[derive(Deserialize)]
struct Bounds {
    column: String,
    ranges: Vec<BTreeMap<String, Value>>,
    values: Vec<Value>,
}

/// What is known of one key. It outlasts its row, so that a late copy cannot bring that back.
#[derive(Default, Clone)]
struct Entry {
    row: Option<Row>,
    key_columns: Vec<String>,
    /// Of the latest message, with the partition that it came in.
    version: String,
    partition: String,
    /// The foreign keys under which a cascade may have deleted it since.
    doubts: Vec<Row>,
}

/// Gives two texts of a column the same key if its collation takes them for equal.
pub type CollationKey = fn(column: &str, text: &str) -> String;

/// The copy.
pub struct Tables {
    entries: BTreeMap<Name, BTreeMap<String, Entry>>,
    collation_key: CollationKey,
    /// The tables of which a message has said that they have changed, and not how.
    pub in_doubt: BTreeSet<Name>,
}

impl Tables {
    /// An empty copy.
    pub fn new(collation_key: CollationKey) -> Self {
        Self { entries: BTreeMap::new(), collation_key, in_doubt: BTreeSet::new() }
    }

    /// All rows.
    pub fn rows(&self) -> impl Iterator<Item = (&Name, &Row)> {
        self.entries
            .iter()
            .flat_map(|(name, table)| table.values().filter_map(move |it| Some((name, it.row.as_ref()?))))
    }

    /// Applies the next message of `partition`. An empty `body` is a tombstone.
    pub fn apply(&mut self, partition: &str, key: &[u8], body: &[u8]) -> serde_json::Result<()> {
        if body.is_empty() {
            return self.apply_tombstone(key);
        }
        let message: Message = serde_json::from_slice(body)?;
        match &*message.r#type {
            "insert" | "bootstrap-insert" | "update" | "delete" => self.apply_to_row(partition, &message),
            "truncate" | "shard-truncate" | "cascade-delete" | "cascade-update" => {
                self.apply_to_many(partition, &message)
            }
            // DDL, transaction markers, and the first and last message of a load change no row.
            _ => {}
        }
        Ok(())
    }

    /// Compaction may have removed the `delete` before it.
    fn apply_tombstone(&mut self, key: &[u8]) -> serde_json::Result<()> {
        let fields: Row = serde_json::from_slice(key)?;
        let values = fields.into_iter().filter_map(|(name, value)| Some((name.strip_prefix("pk.")?.to_owned(), value)));
        let key_text = serde_json::to_string(&Row::from_iter(values))?;
        self.entries.entry(serde_json::from_slice(key)?).or_default().entry(key_text).or_default().row = None;
        Ok(())
    }

    fn apply_to_row(&mut self, partition: &str, message: &Message) {
        let table = self.entries.entry(message.name.clone()).or_default();
        let key_columns = &message.primary_key_columns;
        let entry = |row| Entry {
            row,
            key_columns: key_columns.clone(),
            version: message.version.clone(),
            partition: partition.to_owned(),
            doubts: Vec::new(),
        };
        // Unless an update of the key is split into a delete and an insert, `old` has the key that it leaves.
        put(table, key_of(&overlay(&message.data, &message.old), key_columns), entry(None));
        if message.r#type != "delete" {
            put(table, key_of(&message.data, key_columns), entry(Some(message.data.clone())));
        }
    }

    fn apply_to_many(&mut self, partition: &str, message: &Message) {
        let is_update = message.r#type == "cascade-update";
        let lacks_values = message.data.values().any(Value::is_object);
        let lacks_bounds = message.partitions.is_some() && message.bounds.is_none();
        if lacks_bounds || lacks_values && is_update || message.reload == "needed" {
            self.in_doubt.insert(message.name.clone());
        }
        if lacks_bounds || lacks_values && is_update {
            return;
        }
        let chosen = overlay(&message.data, &message.old);
        let collation_key = self.collation_key;
        let table = self.entries.entry(message.name.clone()).or_default();
        let mut moved = Vec::new();
        // Each partition has its own copy of a message with `share`, for the rows that have come there.
        let is_reached =
            |it: &&mut Entry| it.version < message.version && (message.share.is_none() || it.partition == partition);
        for entry in table.values_mut().filter(is_reached) {
            let Some(row) = &entry.row else { continue };
            if lacks_values {
                entry.doubts.push(message.data.clone());
            } else if has_values(row, &chosen, collation_key) && message.bounds.as_ref().is_none_or(|it| it.hold(row)) {
                if is_update {
                    let row = overlay(row, &message.data);
                    let key = key_of(&row, &entry.key_columns);
                    moved.push((key, Entry { row: Some(row), version: message.version.clone(), ..entry.clone() }));
                }
                entry.row = None;
            }
        }
        moved.into_iter().for_each(|(key, entry)| put(table, key, entry));
    }

    /// Applies the cascades that have named no values: their rows are those whose parents are gone. It must wait until
    /// all partitions have been read to their ends, since a parent may be yet to come in another.
    pub fn remove_orphans(&mut self) {
        loop {
            let mut orphans = Vec::new();
            for (name, table) in &self.entries {
                for (key, entry) in table {
                    let Some(row) = &entry.row else { continue };
                    if entry.doubts.iter().any(|references| self.lacks_parent(name, row, references)) {
                        orphans.push((name.clone(), key.clone()));
                    }
                }
            }
            if orphans.is_empty() {
                return;
            }
            for (name, key) in orphans {
                self.entries.entry(name).or_default().entry(key).or_default().row = None;
            }
        }
    }

    /// Each of `references` says which `database`, `table` and `column` a column of `row` refers to.
    fn lacks_parent(&self, name: &Name, row: &Row, references: &Row) -> bool {
        // A shard is named `database.table`, and has its parents in the same database.
        let shard_of = |name: &Name| Some(name.shard.as_ref()?.split_once('.')?.0.to_owned());
        let is_parent = |other: &Name| {
            other.source == name.source
                && (other.shard.is_none() || shard_of(other) == shard_of(name))
                && references.values().all(|to| to["database"] == other.database && to["table"] == other.table)
        };
        let value = |(column, to): (&String, &Value)| {
            Some((to["column"].as_str()?.to_owned(), row.get(column).filter(|it| !it.is_null())?.clone()))
        };
        // A row with a NULL there has no parent to lose, and one whose parents are not copied cannot be judged.
        let Some(wanted) = references.iter().map(value).collect::<Option<Row>>() else { return false };
        self.entries.keys().any(is_parent)
            && !self.rows().any(|(other, parent)| is_parent(other) && has_values(parent, &wanted, self.collation_key))
    }
}

/// Drops a late copy. A repeat of the latest version is applied again, since a repeated tombstone may have come before it.
fn put(table: &mut BTreeMap<String, Entry>, key: String, entry: Entry) {
    let known = table.entry(key).or_default();
    if entry.version >= known.version {
        *known = entry;
    }
}

/// With names in lower case, as in Kafka's keys.
fn key_of(row: &Row, columns: &[String]) -> String {
    let values = BTreeMap::from_iter(columns.iter().map(|column| (column.to_lowercase(), row.get(column))));
    serde_json::to_string(&values).unwrap_or_default()
}

fn overlay(row: &Row, values: &Row) -> Row {
    row.clone().into_iter().chain(values.clone()).collect()
}

fn has_values(row: &Row, values: &Row, collation_key: CollationKey) -> bool {
    values.iter().all(|(column, wanted)| match (row.get(column), wanted) {
        (Some(Value::String(own)), Value::String(wanted)) => {
            collation_key(column, own) == collation_key(column, wanted)
        }
        (own, wanted) => own == Some(wanted),
    })
}

impl Bounds {
    fn hold(&self, row: &Row) -> bool {
        let value = row.get(&self.column).unwrap_or(&Value::Null);
        let own = order_of(value);
        let is_within = |range: &BTreeMap<String, Value>| {
            range.get("from").is_none_or(|from| own >= order_of(from))
                && range.get("below").is_none_or(|below| own < order_of(below))
        };
        self.values.iter().any(|it| order_of(it) == own) || !value.is_null() && self.ranges.iter().any(is_within)
    }
}

/// Integers compare by their values, also as strings, and dates and times by their text.
fn order_of(value: &Value) -> Result<i128, String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    text.parse().map_err(|_| text)
}
