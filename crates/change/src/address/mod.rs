//! Where a message goes on a broker: its topic, key and partition.
//!
//! Keys and partitions are Maxwell's to the byte, since a changed key breaks a compacted topic, and a changed partition
//! the order of a row's changes.

mod collision;
mod compaction;
mod fan_out;
mod headers;
mod partition;
mod size_limit;
mod template;
mod topic;

use std::sync::Arc;

use rowtide_schema::TableName;

pub use collision::{TakenTopics, TopicCollision};
pub use compaction::Compaction;
pub use fan_out::{FanOut, Share};
pub use headers::{Headers, SharedHeaders};
pub use partition::{PartitionBy, PartitionHash};
pub use size_limit::SizeLimit;
pub use template::Template;
pub use topic::{TopicRules, TopicTemplate};

use crate::escape::write_string;

/// How messages are given their topic, key and partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Addressing {
    /// For rows.
    pub topic: TopicTemplate,
    /// For DDL messages.
    pub ddl_topic: TopicTemplate,
    /// For the skeletons of messages that the broker refuses.
    pub dead_letter_topic: Option<TopicTemplate>,
    /// The shape of keys.
    pub key_format: KeyFormat,
    /// What is hashed to choose the partition.
    pub partition_by: PartitionBy,
    /// How it is hashed.
    pub hash: PartitionHash,
    /// Whether the broker divides a topic into partitions or queues.
    pub has_partitions: bool,
    /// Whether its messages have headers.
    pub has_headers: bool,
    /// Which topics it compacts.
    pub compaction: Compaction,
    /// How large a message it takes.
    pub size_limit: SizeLimit,
    /// The stream's own table of bootstrap requests, whose messages are not worth a stop for want of a topic.
    pub request_table: Option<TableName>,
}

/// The shape of a row's key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum KeyFormat {
    /// `{"database":"d","table":"t","pk.id":4}`
    #[default]
    Hash,
    /// `["d","t",[{"id":4}]]`
    Array,
    /// `d.t:4`, with commas between the values of several columns. It is for looking messages up, and not unique.
    Plain,
}

/// What all messages of one table and type share.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subject {
    /// The table. For DDL on a database, the table's name is empty.
    pub name: TableName,
    /// `insert`, `update`, `delete`, `truncate`, `ddl`, or one of the three types of a bootstrap.
    pub kind: &'static str,
    /// Their topic.
    pub topic: String,
    /// The topic of their dead letters, if there is one.
    pub dead_letter_topic: Option<String>,
    /// Set if each goes to all partitions.
    pub fan_out: Option<FanOut>,
    /// Whether they are dropped if their topic does not exist and cannot be created.
    pub is_optional: bool,
}

impl Subject {
    /// The kind of DDL messages, which have a topic of their own.
    pub const DDL: &str = "ddl";
    /// The kind of an outbox's events.
    pub const EVENT: &str = "event";
    /// The kind of transactions' markers.
    pub const MARKER: &str = "transaction";
}

impl Addressing {
    /// Sends rows and DDL to `topic`, with Maxwell's keys and partitions.
    pub fn to(topic: TopicTemplate) -> Self {
        Self {
            ddl_topic: topic.clone(),
            topic,
            dead_letter_topic: None,
            key_format: KeyFormat::default(),
            partition_by: PartitionBy::default(),
            hash: PartitionHash::default(),
            has_partitions: true,
            has_headers: true,
            compaction: Compaction::default(),
            size_limit: SizeLimit::default(),
            request_table: None,
        }
    }

    /// Whether the topic of the table `name` is compacted. It may have to ask the broker.
    pub fn compacts(&self, name: &TableName) -> bool {
        self.compaction.applies_to(&self.topic.render(name, "insert"))
    }

    /// What the messages of one `kind` about the table `name` share.
    pub fn subject(&self, name: &TableName, kind: &'static str) -> Arc<Subject> {
        let topic = if kind == Subject::DDL { &self.ddl_topic } else { &self.topic }.render(name, kind);
        // As in Maxwell, dead letters of all types share a topic.
        let dead_letter_topic = self.dead_letter_topic.as_ref().map(|template| template.render(name, ""));
        let is_optional = self.request_table.as_ref() == Some(name) && self.topic.literal().is_none();
        Arc::new(Subject { name: name.clone(), kind, topic, dead_letter_topic, fan_out: None, is_optional })
    }
}

/// One message of a [`Batch`](crate::Batch), with its address.
#[derive(Debug, Clone, Copy)]
pub struct Message<'a> {
    /// Without a newline. A tombstone has none.
    pub body: Option<&'a [u8]>,
    /// The key.
    pub key: &'a [u8],
    /// For a broker that can carry them.
    pub headers: Headers<'a>,
    /// The table, type and topic. Messages that follow each other and agree in these share the pointer.
    pub subject: &'a Arc<Subject>,
    pub(crate) hash: i32,
    /// The row's key as the `data` of a dead letter, and any fields behind it; empty if there is no topic for those.
    pub(crate) key_data: &'a [u8],
}

impl Message<'_> {
    /// Its place among a topic's `partitions`. Maxwell takes the remainder first, and then drops the sign.
    pub fn partition(&self, partitions: i32) -> i32 {
        (self.hash % partitions.max(1)).abs()
    }

    /// The skeleton that stands in for this message if the broker refuses it for `reason`.
    pub fn dead_letter(&self, reason: &str) -> Vec<u8> {
        let Subject { name, kind, .. } = &**self.subject;
        let fields = [
            ("{\"database\":", &*name.database),
            (",\"table\":", &name.table),
            (",\"type\":", kind),
            (",\"reason\":", reason),
        ];
        let mut out = Vec::new();
        for (label, text) in fields {
            out.extend_from_slice(label.as_bytes());
            write_string(&mut out, text);
        }
        out.extend_from_slice(b",\"data\":");
        out.extend_from_slice(if self.key_data.is_empty() { b"{}" } else { self.key_data });
        out.push(b'}');
        out
    }
}
