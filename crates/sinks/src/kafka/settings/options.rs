//! All that the Kafka producer is told.

use std::sync::Arc;
use std::time::Duration;

use rowtide_change::Addressing;

use super::KafkaSettings;
use crate::kafka::compaction::CleanupPolicies;
use crate::kafka::creation::NewTopics;

/// The options of the Kafka producer. `Debug` shows no secret.
#[derive(Debug, Clone)]
pub struct KafkaOptions {
    /// `kafka.*`.
    pub settings: KafkaSettings,
    /// The topic, key and partition of each message.
    pub addressing: Addressing,
    /// Set if missing topics are created.
    pub(in crate::kafka) new_topics: Option<NewTopics>,
    /// What `addressing` asks about compaction.
    pub(in crate::kafka) policies: Arc<CleanupPolicies>,
    /// Whether messages and position are committed together, in Kafka's transactions.
    pub exactly_once: bool,
    /// Whether instances take turns under `ha`, so that each has to fence the one before.
    pub takes_turns: bool,
    /// The compacted topic that holds the position under `exactly_once`.
    pub position_topic: String,
    /// Whether a message that Kafka will never take is skipped: `ignore_producer_error=true` was given.
    pub skips_failures: bool,
    /// How long a message may go unacknowledged before rowtide stops.
    pub ack_timeout: Option<Duration>,
}

impl KafkaOptions {
    /// Whether messages are sent in transactions, which are also the only way to fence a producer.
    pub fn is_transactional(&self) -> bool {
        self.exactly_once || self.takes_turns
    }
}
