//! What the options of the Kafka producer mean together.

use std::sync::Arc;
use std::time::Instant;

use rowtide_change::{Addressing, Compaction, TopicTemplate};
use rowtide_options::{ConfigError, Note, Opt, Settings, Text};
use rowtide_schema::TableName;

use super::compaction::CleanupPolicies;
use super::creation::NewTopics;
use super::readback::KafkaReadback;
use super::sink::KafkaSink;
use super::spec::*;
use super::{KafkaOptions, KafkaSettings, size_limit};
use crate::options::broker::{ack_timeout, partition_by};
use crate::options::{DEAD_LETTER_TOPIC, IGNORE_PRODUCER_ERROR, with_source};
use crate::spec::Configured;
use crate::{
    NoteStore, OpenReadback, Patience, Readback, ReadbackError, Sink, SinkConfig, SinkContext, SinkError, StreamMode,
    SurveyTopics,
};

const LONGEST_TOPIC: usize = 249;

impl SinkConfig for KafkaOptions {
    fn addressing(&self) -> Option<&Addressing> {
        Some(&self.addressing)
    }

    fn open(&self, context: SinkContext) -> Result<Arc<dyn Sink>, SinkError> {
        Ok(Arc::new(KafkaSink::open(self, context)?))
    }

    fn resource(&self) -> String {
        self.settings.bootstrap_servers().to_owned()
    }

    fn check(&self, deadline: Instant) -> Result<String, String> {
        self.probe(deadline)
    }

    fn topics(&self) -> Option<&dyn SurveyTopics> {
        Some(self)
    }

    fn readback(&self) -> Option<&dyn OpenReadback> {
        Some(self)
    }
}

impl OpenReadback for KafkaOptions {
    fn open_readback(&self, _: &dyn NoteStore, patience: Patience) -> Result<Box<dyn Readback>, ReadbackError> {
        Ok(Box::new(KafkaReadback::new(&self.settings, patience)?))
    }
}

pub(super) fn read(settings: &Settings, mode: StreamMode, notes: &mut Vec<Note>) -> Configured {
    let exactly_once = settings.get(&KAFKA_EXACTLY_ONCE);
    if exactly_once && mode.is_replay {
        let problem = "cannot be used with `replay`: it would fence the running instance, and move its position";
        return Err(settings.invalid(&KAFKA_EXACTLY_ONCE, problem));
    }
    let new_topics = NewTopics::read(settings)?;
    let policies = CleanupPolicies::new(new_topics.as_ref());
    let mut addressing = addressing(settings, Arc::clone(&policies), notes)?;
    let takes_turns = mode.takes_turns;
    let client = client_settings(settings, exactly_once || takes_turns, notes)?;
    addressing.size_limit = size_limit::new(Arc::clone(&policies), new_topics.as_ref(), client.max_request_bytes());
    Ok(Arc::new(KafkaOptions {
        settings: client,
        position_topic: position_topic(settings, &addressing, exactly_once, notes)?,
        addressing,
        new_topics,
        policies,
        exactly_once,
        takes_turns,
        skips_failures: settings.get(&IGNORE_PRODUCER_ERROR),
        ack_timeout: ack_timeout(settings),
    }))
}

fn client_settings(
    settings: &Settings,
    is_transactional: bool,
    notes: &mut Vec<Note>,
) -> Result<KafkaSettings, ConfigError> {
    let (client, remarks) = KafkaSettings::translate(settings.family(&KAFKA_SETTINGS), is_transactional)
        .map_err(|error| settings.invalid_member(&KAFKA_SETTINGS, &error.name, error.problem))?;
    notes.extend(remarks.into_iter().map(|remark| {
        let text = settings.invalid_member(&KAFKA_SETTINGS, &remark.name, remark.text).to_string();
        if remark.is_warning { Note::Warning(text) } else { Note::Info(text) }
    }));
    Ok(client)
}

fn addressing(
    settings: &Settings,
    policies: Arc<CleanupPolicies>,
    notes: &mut Vec<Note>,
) -> Result<Addressing, ConfigError> {
    let given = |name: &Opt<Option<Text>>| settings.is_set(name).then(|| topic(settings, name)).transpose();
    let topic = topic(settings, &KAFKA_TOPIC.optional())?;
    Ok(Addressing {
        ddl_topic: given(&DDL_KAFKA_TOPIC)?.unwrap_or_else(|| topic.clone()),
        dead_letter_topic: given(&DEAD_LETTER_TOPIC)?,
        key_format: settings.get(&KAFKA_KEY_FORMAT),
        partition_by: partition_by(settings, notes)?,
        hash: settings.get(&KAFKA_PARTITION_HASH),
        compaction: Compaction::new(move |topic| policies.is_compacted(topic)),
        ..Addressing::to(topic)
    })
}

fn topic(settings: &Settings, name: &Opt<Option<Text>>) -> Result<TopicTemplate, ConfigError> {
    let template = TopicTemplate::new(&with_source(settings, name)?);
    let sample = template.render(&TableName::new("d", "t"), "ddl");
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    if !sample.chars().all(is_allowed) || sample.len() > LONGEST_TOPIC || ["", ".", ".."].contains(&&*sample) {
        let problem = format!(
            "must be up to {LONGEST_TOPIC} of a-z, A-Z, 0-9, `.`, `_` and `-`, \
             with no placeholders but %{{database}}, %{{table}}, %{{type}} and %{{source}}"
        );
        return Err(settings.invalid(name, problem));
    }
    Ok(template)
}

fn position_topic(
    settings: &Settings,
    addressing: &Addressing,
    exactly_once: bool,
    notes: &mut Vec<Note>,
) -> Result<String, ConfigError> {
    let template = topic(settings, &KAFKA_POSITION_TOPIC.optional())?;
    let name = template.literal().ok_or_else(|| settings.invalid(&KAFKA_POSITION_TOPIC, "takes no placeholders"))?;
    let others = [Some(&addressing.topic), Some(&addressing.ddl_topic), addressing.dead_letter_topic.as_ref()];
    if exactly_once && others.contains(&Some(&template)) {
        return Err(
            settings.invalid(&KAFKA_POSITION_TOPIC, "is a topic of messages too; positions need one of their own")
        );
    }
    if !exactly_once && settings.is_set(&KAFKA_POSITION_TOPIC) {
        notes.push(settings.warning(&KAFKA_POSITION_TOPIC, "is ignored without `kafka_exactly_once`"));
    }
    Ok(name.to_owned())
}

#[cfg(test)]
mod tests {
    use rowtide_change::{KeyFormat, PartitionHash};

    use std::time::Duration;

    use rowtide_change::PartitionBy;

    use super::*;
    use crate::spec::tests::{Reading, flags};

    fn kafka(line: &str) -> Reading {
        flags(&format!("--producer=kafka --kafka.bootstrap.servers=127.0.0.1:9092 {line}"))
    }

    #[test]
    fn the_defaults_are_maxwells_except_that_nothing_is_skipped() {
        let options = kafka("").config::<KafkaOptions>();
        let expected = Addressing {
            ddl_topic: TopicTemplate::new("maxwell"),
            dead_letter_topic: None,
            key_format: KeyFormat::Hash,
            partition_by: PartitionBy::Database,
            hash: PartitionHash::Java,
            ..Addressing::to(TopicTemplate::new("maxwell"))
        };
        assert_eq!(options.addressing, expected);
        assert_eq!((options.exactly_once, options.skips_failures, options.ack_timeout), (false, false, None));
        assert_eq!(options.position_topic, "rowtide-positions");
        assert_eq!(kafka("").notes(), []);
    }

    #[test]
    fn each_option_arrives() {
        let start = kafka(
            "--kafka_topic=c.%{database} --ddl_kafka_topic=ddl --dead_letter_topic=dead --kafka_key_format=array \
         --kafka_partition_hash=murmur3 --producer_partition_by=column --producer_partition_by_fallback=primary_key \
         --kafka_exactly_once --kafka_position_topic=here --ignore_producer_error=true --producer_ack_timeout=1500 \
         --producer_partition_columns=a , b",
        );
        let options = start.config::<KafkaOptions>();
        let names = vec!["a".to_owned(), "b".to_owned()];
        let expected = Addressing {
            ddl_topic: TopicTemplate::new("ddl"),
            dead_letter_topic: Some(TopicTemplate::new("dead")),
            key_format: KeyFormat::Array,
            partition_by: PartitionBy::Columns { names, fallback: Box::new(PartitionBy::PrimaryKey) },
            hash: PartitionHash::Murmur3,
            ..Addressing::to(TopicTemplate::new("c.%{database}"))
        };
        assert_eq!(options.addressing, expected);
        assert!(options.exactly_once && options.skips_failures && options.position_topic == "here");
        assert_eq!(options.ack_timeout, Some(Duration::from_millis(1500)));
    }

    #[test]
    fn options_that_do_not_fit_together_are_refused() {
        kafka("--kafka_exactly_once --kafka_position_topic=maxwell").fails(&["`kafka_position_topic`", "of their own"]);
        kafka("--kafka_position_topic=%{table}").fails(&["no placeholders"]);
        kafka("--producer_partition_by=column").fails(&["needs `producer_partition_columns`"]);
        kafka("--producer_partition_by=column --producer_partition_columns=a")
            .fails(&["`producer_partition_by_fallback`"]);
        kafka("--producer_partition_by_fallback=column").fails(&["must be database, table"]);
        kafka("--kafka_create_topics=false --kafka_topic_replicas=3").fails(&["needs `kafka_create_topics`"]);
        kafka("--kafka_topic_config=compact").fails(&["`kafka_topic_config`", "cleanup.policy=compact"]);
        kafka("--kafka_topic=%{schema}").fails(&["`kafka_topic`", "%{database}"]);
        assert!(kafka("--producer_partition_columns=a").warns("`producer_partition_by=column`"));
    }
}
