//! Where a contender's messages arrive, and cheap ways to watch them do so.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use rowtide_testkit::{Kafka, PATIENCE, kcat};

use super::drain::ends_with;

pub(super) const PARTITIONS: i32 = 12;
/// Every program has the database's name as a value in each message.
const OF_THE_WORKLOAD: &str = r#":"bench","#;

pub(super) enum Outlet<'k> {
    File(PathBuf),
    Topic { kafka: &'k Kafka, name: String, consumer: BaseConsumer },
}

impl<'k> Outlet<'k> {
    pub(super) fn topic(kafka: &'k Kafka, name: String) -> Result<Self> {
        // librdkafka wants a group even of a consumer that joins none.
        let consumer =
            kafka.client_config().set("group.id", "unused").set("isolation.level", "read_committed").create();
        Ok(Self::Topic { kafka, name, consumer: consumer? })
    }

    /// The file's bytes, or the topic's committed offsets.
    pub(super) fn size(&self) -> Result<u64> {
        match self {
            Self::File(path) => Ok(path.metadata().map_or(0, |found| found.len())),
            Self::Topic { name, consumer, .. } => {
                let mut ends = TopicPartitionList::new();
                (0..PARTITIONS).try_for_each(|partition| ends.add_partition_offset(name, partition, Offset::End))?;
                let ends = consumer.offsets_for_times(ends, PATIENCE)?;
                Ok(ends.elements().iter().flat_map(|end| u64::try_from(end.offset().to_raw()?).ok()).sum())
            }
        }
    }

    /// Whether a backlog has arrived that ends in `mark`, and brings a topic beyond `size`.
    pub(super) fn has_reached(&self, size: u64, mark: &str) -> Result<bool> {
        match self {
            Self::File(path) => Ok(ends_with(path, mark)),
            Self::Topic { .. } => Ok(self.size()? > size),
        }
    }

    /// How long to leave it alone between two looks, which cost a broker more.
    pub(super) fn pause(&self) -> Duration {
        Duration::from_millis(if matches!(self, Self::File(_)) { 2 } else { 20 })
    }

    /// How many of its messages are the workload's.
    pub(super) fn count(&self) -> Result<u64> {
        match self {
            Self::File(path) => count_in(File::open(path)?),
            Self::Topic { kafka, name, .. } => {
                let mut reader = kcat()?;
                reader.args(["-C", "-e", "-q", "-b", &kafka.address(), "-t", name]).stdout(Stdio::piped());
                let mut reader = reader.spawn()?;
                let count = count_in(reader.stdout.take().context("kcat has no output")?);
                ensure!(reader.wait()?.success(), "kcat could not read the topic");
                count
            }
        }
    }

    /// Frees its disk.
    pub(super) fn remove(self) -> Result<()> {
        match self {
            Self::File(path) => fs::remove_file(path)?,
            Self::Topic { kafka, name, .. } => kafka.delete_topic(&name),
        }
        Ok(())
    }
}

fn count_in(messages: impl Read) -> Result<u64> {
    let mut lines = BufReader::with_capacity(1 << 20, messages).lines();
    lines.try_fold(0, |count, line| Ok(count + u64::from(line?.contains(OF_THE_WORKLOAD))))
}
