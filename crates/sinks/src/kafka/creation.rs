//! The topics that rowtide creates, and what it means if Kafka refuses one.

use std::collections::BTreeMap;

use rdkafka::admin::{NewTopic, TopicReplication};
use rdkafka::error::RDKafkaErrorCode as Code;
use rowtide_options::{ConfigError, Settings};

use super::admin::Admin;
use super::error::Fault;
use super::spec::{KAFKA_CREATE_TOPICS, KAFKA_TOPIC_CONFIG, KAFKA_TOPIC_PARTITIONS, KAFKA_TOPIC_REPLICAS};

/// Leaves the number of partitions or of replicas to the broker.
pub(super) const BROKER_DEFAULT: i32 = -1;
pub(super) const CLEANUP_POLICY: &str = "cleanup.policy";

/// What a missing topic is created with. What is not given is left to the broker.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct NewTopics {
    partitions: Option<i32>,
    replicas: Option<i32>,
    config: BTreeMap<String, String>,
}

impl NewTopics {
    /// `None` if rowtide is to create none.
    pub(super) fn read(settings: &Settings) -> Result<Option<Self>, ConfigError> {
        if !settings.get(&KAFKA_CREATE_TOPICS) {
            let details = [&KAFKA_TOPIC_PARTITIONS.spec, &KAFKA_TOPIC_REPLICAS.spec, &KAFKA_TOPIC_CONFIG.spec];
            let given = details.into_iter().find(|name| settings.is_set(name));
            return given.map_or(Ok(None), |name| Err(settings.invalid(name, "needs `kafka_create_topics`")));
        }
        let problem = "must look like `cleanup.policy=compact, min.insync.replicas=2`, with each name once";
        let config = parse_config(settings.get(&KAFKA_TOPIC_CONFIG).unwrap_or_default());
        Ok(Some(Self {
            partitions: settings.get(&KAFKA_TOPIC_PARTITIONS).map(i32::from),
            replicas: settings.get(&KAFKA_TOPIC_REPLICAS).map(i32::from),
            config: config.ok_or_else(|| settings.invalid(&KAFKA_TOPIC_CONFIG, problem))?,
        }))
    }

    /// Whether a topic that the broker creates by itself is just as good.
    pub(super) fn are_plain(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn setting(&self, name: &str) -> Option<&str> {
        self.config.get(name).map(String::as_str)
    }

    /// A topic of events is not compacted, since a later event under the same key does not replace an earlier one.
    /// Markers count as events: no two share a key, so compaction would keep them all for ever.
    pub(super) fn request<'a>(&'a self, name: &'a str, is_for_events: bool) -> NewTopic<'a> {
        let replicas = TopicReplication::Fixed(self.replicas.unwrap_or(BROKER_DEFAULT));
        let topic = NewTopic::new(name, self.partitions.unwrap_or(BROKER_DEFAULT), replicas);
        let config = self.config.iter().filter(|(name, _)| !is_for_events || *name != CLEANUP_POLICY);
        config.fold(topic, |topic, (name, value)| topic.set(name, value))
    }
}

/// Why Kafka has answered the creation of `topic` with `code`, and the remedy.
pub(super) fn refusal(admin: &Admin, topic: &str, code: Code) -> Fault {
    let remedy = match code {
        Code::InvalidTopic => return bad_name(admin, topic),
        Code::TopicAuthorizationFailed | Code::ClusterAuthorizationFailed => "grant rowtide's user Create on it",
        Code::InvalidReplicationFactor => "set kafka_topic_replicas to no more than the number of brokers that are up",
        Code::InvalidPartitions => "set kafka_topic_partitions to a number that the cluster allows",
        Code::InvalidConfig | Code::InvalidRequest => "check the names and values in kafka_topic_config",
        Code::UnsupportedFeature => {
            "set kafka_topic_partitions and kafka_topic_replicas, which brokers before 2.4 need"
        }
        _ => "have kafka_topic_partitions, kafka_topic_replicas and kafka_topic_config meet the cluster's rules",
    };
    Fault::TopicNotCreated { topic: topic.to_owned(), code, remedy }
}

/// Why Kafka takes no topic of this name.
pub(super) fn bad_name(admin: &Admin, topic: &str) -> Fault {
    match admin.topic_like(topic) {
        Some(other) => Fault::TopicCollides { topic: topic.to_owned(), other },
        None => Fault::TopicName(topic.to_owned()),
    }
}

/// A value may be a list, as in `cleanup.policy=compact,delete`, with or without the brackets of Kafka's own tools.
fn parse_config(text: &str) -> Option<BTreeMap<String, String>> {
    let mut entries: Vec<(String, String)> = Vec::new();
    let bare = |value: &str| value.trim().trim_matches(['[', ']']).trim().to_owned();
    for piece in text.split([',', '\n']).filter(|piece| !piece.trim().is_empty()) {
        match piece.split_once('=') {
            Some((name, value)) => entries.push((name.trim().to_owned(), bare(value))),
            None => entries.last_mut()?.1 += &format!(",{}", bare(piece)),
        }
    }
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_graphic());
    let is_sound = entries.iter().all(|(name, value)| is_name(name) && !value.contains(char::is_control));
    let count = entries.len();
    Some(BTreeMap::from_iter(entries)).filter(|config| is_sound && config.len() == count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_be_a_list() {
        for text in ["a=compact,delete,b=1", " a = [compact, delete] ,\r\n b=1,\n"] {
            let config = Vec::from_iter(parse_config(text).unwrap());
            assert_eq!(config, [("a".into(), "compact,delete".into()), ("b".into(), "1".into())]);
        }
        assert_eq!(["compact", "=1", "a=1,a=2", "a b=1"].map(parse_config), [const { None }; 4]);
    }
}
