//! Reading topics as a careful consumer would.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::Headers;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::ATTEMPT;
use crate::output::Output;
use crate::wait::{wait_for, wait_until};

/// One committed record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Its topic.
    pub topic: String,
    /// Its partition.
    pub partition: i32,
    /// Its key, or nothing.
    pub key: String,
    /// Its value, or nothing.
    pub value: String,
    /// Whether its value is null.
    pub is_tombstone: bool,
    /// The name and the value of each header.
    pub headers: Vec<(String, String)>,
}

/// Reads committed records. Those of one partition keep their order.
pub struct TopicReader {
    consumer: BaseConsumer,
    partitions: Vec<Partition>,
    records: Vec<Record>,
}

struct Partition {
    topic: String,
    id: i32,
}

impl TopicReader {
    /// Reads the partitions that `topics` have now, from their start, in the cluster that `config` leads to.
    #[track_caller]
    pub fn new(mut config: ClientConfig, topics: &[&str]) -> Self {
        // librdkafka wants a group even for partitions that are assigned by hand.
        config.set("group.id", "unused").set("enable.auto.commit", "false").set("isolation.level", "read_committed");
        config.set("fetch.wait.max.ms", "10").set("fetch.error.backoff.ms", "20").set("fetch.queue.backoff.ms", "10");
        let consumer: BaseConsumer = config.set("auto.offset.reset", "earliest").create().expect("a consumer");

        let (mut assignment, mut partitions) = (TopicPartitionList::new(), Vec::new());
        for &topic in topics {
            let ids = wait_for("the topic to exist", || {
                let cluster = consumer.fetch_metadata(Some(topic), ATTEMPT).ok()?;
                let ids: Vec<_> = cluster.topics().first()?.partitions().iter().map(|it| it.id()).collect();
                (!ids.is_empty()).then_some(ids)
            });
            for id in ids {
                assignment.add_partition_offset(topic, id, Offset::Offset(0)).expect("a valid offset");
                partitions.push(Partition { topic: topic.to_owned(), id });
            }
        }
        consumer.assign(&assignment).expect("partitions can be assigned");
        Self { consumer, partitions, records: Vec::new() }
    }

    /// All records so far, after taking those that have arrived. It does not wait.
    #[track_caller]
    pub fn read(&mut self) -> &[Record] {
        while let Some(outcome) = self.consumer.poll(Duration::ZERO) {
            let text = |bytes: Option<&[u8]>| match bytes.unwrap_or_default() {
                // Of Avro, only the strings can be read.
                avro @ [0, ..] => String::from_utf8_lossy(avro).into_owned(),
                bytes => str::from_utf8(bytes).expect("UTF-8").to_owned(),
            };
            match outcome {
                Ok(message) => self.records.push(Record {
                    topic: message.topic().to_owned(),
                    partition: message.partition(),
                    key: text(message.key()),
                    value: text(message.payload()),
                    is_tombstone: message.payload().is_none(),
                    headers: message
                        .headers()
                        .iter()
                        .flat_map(|all| all.iter())
                        .map(|it| (it.key.to_owned(), text(it.value)))
                        .collect(),
                }),
                Err(error @ KafkaError::MessageConsumptionFatal(_)) => panic!("cannot read: {error}"),
                // A test may have stopped the broker.
                Err(_) => {}
            }
        }
        &self.records
    }

    /// All records that were committed before this call, and perhaps later ones. Every partition's leader must be up.
    #[track_caller]
    pub fn read_to_end(&mut self) -> &[Record] {
        let end = |Partition { topic, id }: &Partition| {
            wait_for("a partition's leader", || self.consumer.fetch_watermarks(topic, *id, ATTEMPT).ok()).1
        };
        let ends: Vec<_> = self.partitions.iter().map(end).collect();
        wait_until("the reader to reach the end", || {
            self.read();
            // Unlike the records, the position tells of the markers that end transactions too.
            let positions = self.consumer.position().expect("the consumer's position");
            self.partitions.iter().zip(&ends).all(|(Partition { topic, id }, &end)| {
                let position = positions.find_partition(topic, *id).and_then(|found| found.offset().to_raw());
                position.unwrap_or(0).max(0) >= end
            })
        });
        &self.records
    }
}

impl Output for TopicReader {
    fn read_into(&mut self, lines: &mut Vec<String>) {
        self.read();
        lines.extend(self.records.drain(..).map(|record| record.value));
    }

    /// One partition's reader may be ahead of another's. A message that the broker has yet to get is not waited for.
    fn settle(&mut self) {
        self.read_to_end();
    }
}
