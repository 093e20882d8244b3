//! Reading a topic with RocketMQ's own client.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::desk::Desk;
use crate::output::Output;
use crate::wait_until;

/// `READ_SIZE` of `Desk.java`.
const FULL_ANSWER: usize = 4096;

/// One stored message.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct RocketRecord {
    /// The name of its broker.
    pub broker: String,
    /// Its queue there.
    pub queue: u16,
    /// The id that consumers are shown.
    pub id: String,
    /// Its `KEYS`.
    pub keys: Option<String>,
    /// Its `TAGS`.
    pub tags: Option<String>,
    /// All its properties, those two among them.
    pub properties: BTreeMap<String, String>,
    /// Its body.
    pub body: String,
}

/// Reads a topic from its start, on the brokers that are registered. The records of one queue keep their order.
pub struct RocketReader {
    desk: Arc<Desk>,
    topic: String,
    id: String,
    records: Vec<RocketRecord>,
}

impl RocketReader {
    pub(super) fn new(desk: Arc<Desk>, topic: &str) -> Self {
        Self { desk, topic: topic.to_owned(), id: uuid::Uuid::new_v4().to_string(), records: Vec::new() }
    }

    /// All records so far, after taking those that can be read now. A broker shows one a moment after it has stored it.
    pub fn read(&mut self) -> &[RocketRecord] {
        // The topic may be yet to come, and a test may have stopped a broker.
        let ask = || self.desk.ask::<Vec<_>>(&["read", &self.topic, &self.id]).unwrap_or_default();
        // One answer is bounded. A short one is all that there was, which ends this under a steady load too.
        loop {
            let answer: Vec<RocketRecord> = ask();
            let is_last = answer.len() < FULL_ANSWER;
            self.records.extend(answer);
            if is_last {
                break;
            }
        }
        &self.records
    }

    /// Waits until `count` records contain `text`, and returns all that do.
    #[track_caller]
    pub fn wait_for(&mut self, count: usize, text: &str) -> Vec<RocketRecord> {
        let is_wanted = |record: &&RocketRecord| record.body.contains(text);
        wait_until(&format!("{count} records with {text}"), || self.read().iter().filter(is_wanted).count() >= count);
        self.records.iter().filter(is_wanted).cloned().collect()
    }
}

impl Output for RocketReader {
    fn read_into(&mut self, lines: &mut Vec<String>) {
        self.read();
        lines.extend(self.records.drain(..).map(|record| record.body));
    }
}
