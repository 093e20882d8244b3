//! Reading Kafka. Partitions are read side by side, and nothing is aligned between them.

use std::collections::BTreeSet;
use std::error::Error;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::tables::Tables;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Applies all that `topics` hold to `tables`.
pub(crate) fn read_to_end(brokers: &str, topics: &[String], tables: &mut Tables) -> Result<(), Box<dyn Error>> {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", brokers)
        .set("group.id", "copy")
        .set("enable.auto.commit", "false")
        .set("enable.partition.eof", "true")
        .set("isolation.level", "read_committed")
        .create()?;
    for topic in topics {
        let metadata = consumer.fetch_metadata(Some(topic), TIMEOUT)?;
        let mut open: BTreeSet<i32> =
            metadata.topics().iter().flat_map(|it| it.partitions()).map(|it| it.id()).collect();
        if open.is_empty() {
            return Err(format!("there is no topic {topic:?}").into());
        }
        let mut starts = TopicPartitionList::new();
        open.iter().try_for_each(|partition| starts.add_partition_offset(topic, *partition, Offset::Beginning))?;
        consumer.assign(&starts)?;
        while !open.is_empty() {
            match consumer.poll(TIMEOUT).ok_or("Kafka does not answer")? {
                Ok(record) => {
                    let partition = format!("{topic}/{}", record.partition());
                    tables.apply(&partition, record.key().unwrap_or_default(), record.payload().unwrap_or_default())?;
                }
                Err(KafkaError::PartitionEOF(partition)) => _ = open.remove(&partition),
                Err(error) => return Err(error.into()),
            }
        }
    }
    Ok(())
}
