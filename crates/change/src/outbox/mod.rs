//! Outbox tables, whose inserts are events that an application has written for others.
//!
//! An event is the same in every format, since the application has chosen its bytes. So it is written beside the encoder,
//! and through the plan's readers like any other value.

mod murmur2;
#[cfg(test)]
mod tests;
mod topic;
mod writer;

use std::fmt;
use std::sync::Arc;

use rowtide_schema::{Table, TableName};

pub use murmur2::hash as murmur2;
pub use topic::EventTopic;
pub(crate) use writer::EventPlan;
pub use writer::{ConvertedEvent, EventWriter};

use crate::filter::{RuleReader, TablePattern};

/// Which tables are outboxes, and what their columns mean.
#[derive(Debug, Clone)]
pub struct OutboxRules {
    /// The tables.
    pub tables: OutboxTables,
    /// Where an event goes.
    pub topic: EventTopic,
    /// The column of its key. Events with one key keep their order.
    pub key: String,
    /// The column of its value.
    pub payload: String,
    /// The name of each header, and its column.
    pub headers: Vec<(String, String)>,
}

/// `DATABASE.TABLE` patterns.
#[derive(Clone)]
pub struct OutboxTables {
    patterns: Vec<TablePattern>,
    is_spared: Option<Arc<IsSpared>>,
}

type IsSpared = dyn Fn(&TableName) -> bool + Send + Sync;

impl fmt::Debug for OutboxTables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.patterns.fmt(f)
    }
}

impl OutboxTables {
    /// Reads a list with commas. An error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut reader = RuleReader::new(text.trim());
        let mut patterns = vec![reader.table()?];
        while reader.eat(',') && !reader.rest.is_empty() {
            patterns.push(reader.table()?);
        }
        if reader.rest.is_empty() {
            Ok(Self { patterns, is_spared: None })
        } else {
            Err("expected a comma before the next table".to_owned())
        }
    }

    /// Whether the table `name` is among them.
    pub fn contains(&self, name: &TableName) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(name)) && !self.is_spared.as_ref().is_some_and(|it| it(name))
    }

    /// The same without each table that `is_spared`.
    pub fn except(self, is_spared: impl Fn(&TableName) -> bool + Send + Sync + 'static) -> Self {
        Self { is_spared: Some(Arc::new(is_spared)), ..self }
    }

    /// Those that are spelled out.
    pub fn names(&self) -> impl Iterator<Item = TableName> {
        self.patterns.iter().filter_map(|pattern| Some(TableName::new(pattern.database.name()?, pattern.table.name()?)))
    }
}

/// What a column gives an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventPart {
    /// A part of its topic's name.
    Topic,
    /// Its key.
    Key,
    /// Its value.
    Payload,
    /// A header.
    Header,
}

impl EventPart {
    /// The option that names such columns.
    pub fn option(self) -> &'static str {
        match self {
            Self::Topic => "outbox_topic",
            Self::Key => "outbox_key_column",
            Self::Payload => "outbox_payload_column",
            Self::Header => "outbox_headers",
        }
    }
}

impl OutboxRules {
    /// Each column that is named, with its use.
    pub fn columns(&self) -> impl Iterator<Item = (&str, EventPart)> {
        let topic = self.topic.columns().map(|column| (column, EventPart::Topic));
        let headers = self.headers.iter().map(|(_, column)| (&**column, EventPart::Header));
        topic.chain([(&*self.key, EventPart::Key), (&*self.payload, EventPart::Payload)]).chain(headers)
    }

    /// Those of them that `table` does not have.
    pub fn lacked_columns<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = (&'a str, EventPart)> {
        self.columns().filter(|(column, _)| table.column_index(column).is_none())
    }
}
