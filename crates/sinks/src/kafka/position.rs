//! The compacted topic that holds the position under exactly-once.
//!
//! A stream's records are in partition 0, whatever the topic grows to. Their key is the stream's id, and their value
//! the resume point as the pipeline gives it, which carries its own version. Several streams may share the topic.

use std::ops::Range;
use std::sync::Arc;

use rdkafka::admin::{NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};
use tracing::{info, warn};
use uuid::Uuid;

use super::KafkaSettings;
use super::admin::{Admin, Presence, Setting, is_passing, look_up};
use super::creation::{BROKER_DEFAULT, CLEANUP_POLICY};
use super::error::Fault;
use super::session::{LONGEST_TICK, REQUEST_TIME, Record, Session};
use crate::broker::{PackedTicket, Step};

const PARTITION: i32 = 0;
const MAX_REPLICAS: usize = 3;
/// Only full segments are compacted, and a record is written for every commit. Confluent Cloud allows no less than 50 MiB.
const SEGMENT_BYTES: &str = "52428800";
/// The search for the position begins with this many offsets at the end, and each next stretch is so many times longer.
const FIRST_STRETCH: i64 = 32;

pub(super) struct PositionTopic {
    name: String,
    key: String,
    admin: Arc<Admin>,
}

impl PositionTopic {
    pub(super) fn new(name: &str, stream_id: Uuid, admin: Arc<Admin>) -> Self {
        Self { name: name.to_owned(), key: stream_id.to_string(), admin }
    }

    /// Creates the topic if it is missing, and otherwise checks that it keeps its records.
    pub(super) fn prepare(&self, session: &mut Session) -> Step {
        let mut is_ours = false;
        session.persist(|session| match look_up(self.admin.client(), &self.name)? {
            Presence::Partitions(_) => Ok(Some(())),
            Presence::Missing if !is_ours => self.create(session).map(|is_made| is_ours = is_made).map(|()| None),
            Presence::Missing | Presence::Unknown => Ok(None),
        })?;
        if is_ours { Ok(()) } else { self.check_policy(session) }
    }

    /// Checks that the topic, which exists, keeps its records.
    pub(super) fn check_policy(&self, session: &mut Session) -> Step {
        let topic = ResourceSpecifier::Topic(&self.name);
        session.persist(|session| match self.admin.setting(session, topic, CLEANUP_POLICY)? {
            Setting::Value(policy) if policy == "compact" => Ok(Some(())),
            Setting::Value(policy) => Err(Fault::PositionTopicExpires { topic: self.name.clone(), policy }.into()),
            Setting::Withheld => {
                warn!(
                    "cannot check that the Kafka topic {:?} has cleanup.policy=compact without DescribeConfigs",
                    self.name
                );
                Ok(Some(()))
            }
            Setting::Unanswered => Ok(None),
        })
    }

    /// Adds `point` to the open transaction.
    pub(super) fn write(&self, session: &mut Session, point: &[u8]) -> Step {
        let topic = &*self.name;
        let key = self.key.as_bytes();
        session
            .send(&Record {
                topic,
                partition: Some(PARTITION),
                key,
                body: Some(point),
                headers: Default::default(),
                ticket: PackedTicket::NONE,
            })
            .map(drop)
    }

    /// The stream's last committed point. The transactional id must have been taken over.
    pub(super) fn read(&self, session: &mut Session, settings: &KafkaSettings) -> Step<Option<Vec<u8>>> {
        let (low, high) =
            session.persist(|_| Ok(self.admin.client().fetch_watermarks(&self.name, PARTITION, REQUEST_TIME).ok()))?;
        let reader = Reader::new(settings)?;
        // Nothing behind another stream's open transaction can be read yet, and the point may be just there.
        session.persist(|session| {
            let Ok((_, readable)) = reader.0.fetch_watermarks(&self.name, PARTITION, REQUEST_TIME) else {
                return Ok(None);
            };
            if readable < high {
                session.watchdog.note(format!("another stream has a transaction open in the topic {:?}", self.name));
            }
            Ok((readable >= high).then_some(()))
        })?;
        let mut end = high;
        let mut stretch = FIRST_STRETCH;
        while end > low {
            let start = end.saturating_sub(stretch).max(low);
            if let Some(value) = self.last_value(session, &reader.0, start..end)? {
                return Ok(value);
            }
            end = start;
            stretch = stretch.saturating_mul(FIRST_STRETCH);
        }
        Ok(None)
    }

    /// The value of the stream's last record among `offsets`, if there is such a record.
    fn last_value(
        &self,
        session: &mut Session,
        consumer: &BaseConsumer,
        offsets: Range<i64>,
    ) -> Step<Option<Option<Vec<u8>>>> {
        let mut start = TopicPartitionList::new();
        start.add_partition_offset(&self.name, PARTITION, Offset::Offset(offsets.start)).map_err(Fault::setup)?;
        consumer.assign(&start).map_err(Fault::setup)?;
        let mut last = None;
        loop {
            match consumer.poll(LONGEST_TICK) {
                Some(Ok(record)) if record.offset() >= offsets.end => return Ok(last),
                Some(Ok(record)) if record.key() == Some(self.key.as_bytes()) => {
                    last = Some(record.payload().map(<[u8]>::to_vec));
                }
                Some(Err(KafkaError::PartitionEOF(_))) => return Ok(last),
                Some(Err(error)) if error.rdkafka_error_code() == Some(Code::TopicAuthorizationFailed) => {
                    let resource = format!("the topic {:?}", self.name);
                    return Err(Fault::Unauthorized { resource, needs: "Read and Write" }.into());
                }
                Some(Ok(_)) => {}
                Some(Err(_)) | None => session.serve()?,
            }
        }
    }

    /// Returns whether this call has made the topic.
    fn create(&self, session: &mut Session) -> Step<bool> {
        let Ok(cluster) = self.admin.client().fetch_metadata(Some(&self.name), REQUEST_TIME) else { return Ok(false) };
        let replicas = TopicReplication::Fixed(cluster.brokers().len().clamp(1, MAX_REPLICAS) as i32);
        let compacted = |replicas| NewTopic::new(&self.name, 1, replicas).set(CLEANUP_POLICY, "compact");
        let mut outcome = self.admin.create_topic(session, &compacted(replicas).set("segment.bytes", SEGMENT_BYTES))?;
        if matches!(outcome, Err(Code::PolicyViolation | Code::InvalidConfig | Code::InvalidReplicationFactor)) {
            // A hosted service has rules of its own, which its defaults meet.
            outcome = self.admin.create_topic(session, &compacted(TopicReplication::Fixed(BROKER_DEFAULT)))?;
        }
        match outcome {
            Ok(()) => {
                info!("created the Kafka topic {:?}, for the position", self.name);
                Ok(true)
            }
            Err(code) if code == Code::TopicAlreadyExists || is_passing(code) => Ok(false),
            Err(code) => Err(Fault::NoPositionTopic { topic: self.name.clone(), code }.into()),
        }
    }
}

/// A consumer of committed records that joins no group.
struct Reader(BaseConsumer);

impl Reader {
    fn new(settings: &KafkaSettings) -> Result<Self, Fault> {
        consumer_config(settings).create().map(Self).map_err(Fault::setup)
    }
}

/// For a consumer of committed records that joins no group, and holds a few MiB.
pub(super) fn consumer_config(settings: &KafkaSettings) -> ClientConfig {
    let mut config = settings.client();
    // The library insists on a group, though it is never joined and needs no permission.
    config.set("group.id", "rowtide").set("enable.auto.commit", "false").set("auto.offset.reset", "earliest");
    config.set("isolation.level", "read_committed").set("enable.partition.eof", "true");
    config.set("fetch.wait.max.ms", "1").set("queued.max.messages.kbytes", "4096").set("fetch.queue.backoff.ms", "1");
    config
}

impl Drop for Reader {
    /// The library would do the same, but in steps of 100 ms.
    fn drop(&mut self) {
        if self.0.close_queue().is_ok() {
            while !self.0.closed() {
                self.0.poll(LONGEST_TICK / 100);
            }
        }
    }
}
