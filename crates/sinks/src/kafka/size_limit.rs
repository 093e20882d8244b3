//! The largest message that a topic takes, for the encoder, which asks from the decoder's thread.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rdkafka::admin::ResourceSpecifier;
use rowtide_change::SizeLimit;

use super::admin::{Admin, Presence, look_up};
use super::compaction::{CleanupPolicies, read_setting};
use super::creation::NewTopics;
use super::topics::MAX_TOPICS;

const SETTING: &str = "max.message.bytes";

/// Each topic is asked about once, through the link that `policies` have to the latest sink.
pub(super) fn new(
    policies: Arc<CleanupPolicies>,
    new_topics: Option<&NewTopics>,
    max_request_bytes: usize,
) -> SizeLimit {
    let of_new_topics = new_topics.and_then(|new_topics| new_topics.setting(SETTING)?.parse().ok());
    let known = Mutex::new(HashMap::new());
    SizeLimit::new(move |topic| {
        if let Some(&limit) = known.lock().get(topic) {
            return limit;
        }
        let limit = policies.link().and_then(|link| link.persist(|admin| ask(admin, topic, of_new_topics))?);
        let limit = limit.map_or(max_request_bytes, |limit| limit.min(max_request_bytes));
        let mut known = known.lock();
        if known.len() >= MAX_TOPICS {
            known.clear();
        }
        known.insert(topic.to_owned(), limit);
        limit
    })
}

/// `None` if no broker answers. The inner one is `None` if Kafka does not tell.
fn ask(admin: &Admin, topic: &str, of_new_topics: Option<usize>) -> Option<Option<usize>> {
    match look_up(admin.client(), topic) {
        Ok(Presence::Unknown) => None,
        Ok(Presence::Partitions(_)) => {
            Some(read_setting(admin, ResourceSpecifier::Topic(topic), SETTING).and_then(|limit| limit.parse().ok()))
        }
        Ok(Presence::Missing) | Err(_) => Some(of_new_topics),
    }
}
