//! A message before it is written.

use std::sync::Arc;

use rowtide_schema::TableName;

use super::Fields;
use crate::TransactionInfo;

/// A message before it is written. Columns have their own names and their masks, and those of `exclude_columns` are still there.
#[derive(Debug, Clone, Default)]
pub struct Draft {
    /// Where it comes from. Changing these has no effect.
    pub metadata: DraftMetadata,
    /// What becomes `data`. Keys and partitions are taken from it too.
    pub data: Fields,
    /// What becomes `old`.
    pub old: Fields,
    /// Fields to add to the message itself.
    pub extra: Fields,
    /// The message's headers. One that is NULL is left out.
    pub headers: Fields,
    /// The key by which a broker knows a row's message, in place of the one that is made of its columns.
    pub key: Option<String>,
    /// The statement that changed the row, at full length.
    pub query: Option<Arc<str>>,
    /// A topic in place of the configured one.
    pub topic: Option<String>,
    /// Text to hash for the partition, in place of the configured choice.
    pub partition: Option<String>,
    /// Whether to send nothing.
    pub is_suppressed: bool,
}

/// Where a [`Draft`] comes from.
#[derive(Debug, Clone)]
pub struct DraftMetadata {
    /// What it is about.
    pub kind: DraftKind,
    /// The table. Its own name is empty for DDL on a database, and both are for a heartbeat.
    pub name: Arc<TableName>,
    /// In seconds since 1970.
    pub timestamp: u32,
    /// The binlog file. Empty for a bootstrap's row.
    pub file: String,
    /// The event's offset there.
    pub offset: u64,
    /// Its transaction, unless it is a bootstrap's row.
    pub transaction: Option<TransactionInfo>,
}

/// What a [`Draft`] is about.
#[derive(Debug, Clone)]
pub enum DraftKind {
    /// A row or a truncation, with its message's `type`.
    Row(&'static str),
    /// A change to a database or table. Only extra fields, the partition and suppression count.
    Ddl {
        /// The whole statement.
        sql: String,
        /// The message's fields before `ts`, as a JSON object.
        change: String,
    },
    /// The stream's own heartbeat, which gives no message.
    Heartbeat(u64),
}

impl Default for DraftMetadata {
    fn default() -> Self {
        let name = Arc::new(TableName::new("", ""));
        Self { kind: DraftKind::Heartbeat(0), name, timestamp: 0, file: String::new(), offset: 0, transaction: None }
    }
}

impl DraftMetadata {
    /// The transaction's GTID if it has one, else `file:offset`.
    pub fn position(&self) -> Option<String> {
        Some(self.transaction?.gtid.map_or_else(|| format!("{}:{}", self.file, self.offset), |gtid| gtid.to_string()))
    }
}

impl Draft {
    /// About how many bytes an editor has put into its fields.
    pub fn added_bytes(&self) -> usize {
        self.data.added_bytes + self.old.added_bytes + self.extra.added_bytes + self.headers.added_bytes
    }

    /// About how many bytes a clone of it takes.
    pub fn size(&self) -> usize {
        let statement =
            if let DraftKind::Ddl { sql, change } = &self.metadata.kind { sql.len() + change.len() } else { 0 };
        let texts = [self.key.as_deref(), self.topic.as_deref(), self.partition.as_deref()];
        // All rows of a statement share its text, with the writer and its own draft. The first clone bears it whole.
        let query = self.query.as_ref().map_or(0, |text| text.len() / Arc::strong_count(text).saturating_sub(2).max(1));
        size_of::<Self>()
            + statement
            + query
            + texts.into_iter().flatten().map(str::len).sum::<usize>()
            + [&self.data, &self.old, &self.extra, &self.headers].into_iter().map(Fields::size).sum::<usize>()
    }

    /// Forgets the last message, but for its metadata.
    pub(super) fn reset(&mut self, kind: DraftKind, name: &Arc<TableName>, query: Option<&Arc<str>>) {
        self.data.clear();
        self.old.clear();
        self.extra.clear();
        self.headers.clear();
        if !Arc::ptr_eq(&self.metadata.name, name) {
            self.metadata.name = Arc::clone(name);
        }
        if !self.has_query(query) {
            self.query = query.cloned();
        }
        self.metadata.kind = kind;
        self.key = None;
        self.topic = None;
        self.partition = None;
        self.is_suppressed = false;
    }

    /// Whether its query is that very one.
    pub(super) fn has_query(&self, query: Option<&Arc<str>>) -> bool {
        self.query.as_ref().map(Arc::as_ptr).map(<*const str>::addr) == query.map(Arc::as_ptr).map(<*const str>::addr)
    }
}
