//! Reading topics back, as a `read_committed` consumer sees them.

use std::collections::HashMap;
use std::fmt::Display;
use std::iter;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Instant;

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{ClientContext, Message, Offset, Timestamp, TopicPartitionList};

use super::KafkaSettings;
use super::admin::{Presence, look_up};
use super::error::Fault;
use super::position::consumer_config;
use super::session::{LONGEST_TICK, REQUEST_TIME};
use crate::readback::{Kept, LOOSE_CLOCK_MS, Lane, Patience, Readback, ReadbackError, Visit};

/// How many are taken at a time.
const MAX_ERRORS: usize = 100;

/// Reads what the sink has sent. It joins no group.
pub(super) struct KafkaReadback {
    reader: BaseConsumer<ConnectionErrors>,
    /// Tells where partitions end, with the transactions that are open.
    end_reader: BaseConsumer<ConnectionErrors>,
    patience: Patience,
    has_broker_times: bool,
}

/// The last trouble with a connection, and whether it will last.
#[derive(Default)]
struct ConnectionErrors(Mutex<(String, Option<Fault>)>);

impl ConsumerContext for ConnectionErrors {}

impl ClientContext for ConnectionErrors {
    fn error(&self, error: KafkaError, reason: &str) {
        let Some(code) = error.rdkafka_error_code() else { return };
        if !matches!(code, Code::PartitionEOF | Code::AllBrokersDown) {
            let mut last = self.0.lock();
            *last = (reason.to_owned(), last.1.take().or(Fault::of_connection(code, reason)));
        }
    }
}

impl KafkaReadback {
    /// Connects in the background.
    pub(super) fn new(settings: &KafkaSettings, patience: Patience) -> Result<Self, ReadbackError> {
        let mut config = consumer_config(settings);
        // A start that retention has overtaken is an error, and no reason to go on elsewhere.
        config.set("auto.offset.reset", "error").set_log_level(RDKafkaLogLevel::Emerg);
        let reader = config.create_with_context(ConnectionErrors::default()).map_err(Fault::setup)?;
        config.set("isolation.level", "read_uncommitted");
        let end_reader = config.create_with_context(ConnectionErrors::default()).map_err(Fault::setup)?;
        Ok(Self { reader, end_reader, patience, has_broker_times: false })
    }

    fn partitions(&self, topic: &str) -> Result<u32, ReadbackError> {
        self.patience.persist(|| match look_up(self.end_reader.client(), topic) {
            Ok(Presence::Partitions(count)) => Ok(Ok(count.unsigned_abs())),
            Ok(Presence::Missing) => Ok(Ok(0)),
            Ok(Presence::Unknown) => explain(&self.end_reader, format_args!("no answer about the topic {topic:?}")),
            Err(Fault::Unauthorized { .. }) => Err(unauthorized(topic)),
            Err(fault) => Err(fault.into()),
        })
    }

    /// The first or the last offset of each of `lanes`.
    fn borders(
        &self,
        client: &BaseConsumer<ConnectionErrors>,
        lanes: &[Lane],
        of: Offset,
    ) -> Result<Vec<u64>, ReadbackError> {
        self.patience.persist(|| {
            let found = list(lanes, |_| of).and_then(|asked| client.offsets_for_times(asked, REQUEST_TIME));
            let offsets = found.map(|found| {
                let offset = |lane: &Lane| found.find_partition(&lane.topic, lane.number as i32)?.offset().to_raw();
                lanes.iter().map(|lane| u64::try_from(offset(lane)?).ok()).collect::<Option<Vec<_>>>()
            });
            match offsets {
                Ok(Some(offsets)) => Ok(Ok(offsets)),
                Ok(None) => explain(client, "a partition has no leader"),
                Err(error) => explain(client, error),
            }
        })
    }

    /// The library does not say of which topic a partition has ended, so this reads one at a time.
    fn read_topic(
        &mut self,
        lanes: &[Lane],
        first: usize,
        visit: &mut Visit<'_>,
    ) -> Result<ControlFlow<()>, ReadbackError> {
        let held = || lanes.iter().zip(first..).filter(|(lane, _)| !lane.offsets.is_empty());
        let mut open: HashMap<_, _> = held().map(|(lane, index)| (lane.number as i32, (lane, index))).collect();
        let starts = list(held().map(|(lane, _)| lane), |lane| Offset::Offset(lane.offsets.start as i64));
        starts.and_then(|starts| self.reader.assign(&starts)).map_err(Fault::setup)?;
        let mut silent_since = None;
        while !open.is_empty() {
            let ended = match self.reader.poll(LONGEST_TICK) {
                Some(Ok(record)) => {
                    let offset = record.offset() as u64;
                    let time = record.timestamp();
                    match open.get(&record.partition()) {
                        Some(&(lane, index)) if offset < lane.offsets.end => {
                            self.has_broker_times |= matches!(time, Timestamp::LogAppendTime(_));
                            let time_ms = time.to_millis().unwrap_or(0).max(0) as u64;
                            let key = record.key().unwrap_or_default();
                            let body = record.payload().unwrap_or_default();
                            if visit(Kept { lane: index, offset, time_ms, key, body }).is_break() {
                                return Ok(Break(()));
                            }
                            silent_since = None;
                            continue;
                        }
                        _ => record.partition(),
                    }
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => partition,
                trouble => {
                    self.bear(
                        &lanes[0].topic,
                        trouble.and_then(Result::err),
                        silent_since.get_or_insert_with(Instant::now),
                    )?;
                    continue;
                }
            };
            if let Some((lane, _)) = open.remove(&ended) {
                list([lane], |_| Offset::Invalid).and_then(|it| self.reader.pause(&it)).map_err(Fault::setup)?;
            }
        }
        Ok(Continue(()))
    }

    /// Fails unless it is worth waiting on.
    fn bear(&self, topic: &str, error: Option<KafkaError>, since: &Instant) -> Result<(), ReadbackError> {
        match error.as_ref().and_then(KafkaError::rdkafka_error_code) {
            Some(Code::TopicAuthorizationFailed) => Err(unauthorized(topic)),
            Some(Code::AutoOffsetReset | Code::OffsetOutOfRange) => Err(ReadbackError(format!(
                "messages of the Kafka topic {topic:?} were deleted while it was read. Try again"
            ))),
            // The library passes over what it cannot unpack.
            Some(code @ (Code::BadCompression | Code::BadMessage | Code::NotImplemented)) => {
                Err(ReadbackError(format!("the Kafka topic {topic:?} has messages that cannot be read: {code}")))
            }
            _ if self.patience.has_run_out(*since) => {
                explain(&self.reader, format_args!("the topic {topic:?} has stopped short"))?.map_err(ReadbackError)
            }
            _ => Ok(()),
        }
    }
}

impl Readback for KafkaReadback {
    fn lanes(&mut self, topics: &[String]) -> Result<Vec<Lane>, ReadbackError> {
        let mut lanes = Vec::new();
        for topic in topics {
            let lane = |number| Lane { topic: topic.clone(), broker: String::new(), number, offsets: 0..0 };
            lanes.extend((0..self.partitions(topic)?).map(lane));
        }
        if !lanes.is_empty() {
            let starts = self.borders(&self.end_reader, &lanes, Offset::Beginning)?;
            let ends = self.borders(&self.end_reader, &lanes, Offset::End)?;
            lanes.iter_mut().zip(starts).zip(ends).for_each(|((lane, start), end)| lane.offsets = start..end);
        }
        Ok(lanes)
    }

    fn read(&mut self, lanes: &[Lane], visit: &mut Visit<'_>) -> Result<(), ReadbackError> {
        let mut first = 0;
        for lanes in lanes.chunk_by(|one, next| one.topic == next.topic) {
            // To this reader, a partition ends at the first transaction that is open.
            self.patience.persist(|| {
                let readable = self.borders(&self.reader, lanes, Offset::End)?;
                let is_whole = lanes.iter().zip(readable).all(|(lane, readable)| readable >= lane.offsets.end);
                Ok(is_whole.then_some(()).ok_or_else(|| {
                    let topic = &lanes[0].topic;
                    format!(
                        "a transaction stays open in the Kafka topic {topic:?}. Start the instance that has left it"
                    )
                }))
            })?;
            if self.read_topic(lanes, first, visit)?.is_break() {
                break;
            }
            first += lanes.len();
        }
        Ok(())
    }

    /// A producer stamps its messages as it is handed them, and a broker as they arrive.
    fn clock_slack_ms(&self) -> u64 {
        if self.has_broker_times { LOOSE_CLOCK_MS } else { 0 }
    }
}

impl From<Fault> for ReadbackError {
    fn from(fault: Fault) -> Self {
        Self(fault.to_string())
    }
}

fn list<'a>(
    lanes: impl IntoIterator<Item = &'a Lane>,
    offset: impl Fn(&Lane) -> Offset,
) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    lanes.into_iter().try_for_each(|lane| list.add_partition_offset(&lane.topic, lane.number as i32, offset(lane)))?;
    Ok(list)
}

/// Adds to `what` the trouble that `client` has met, and fails if that will last.
fn explain<T>(client: &BaseConsumer<ConnectionErrors>, what: impl Display) -> Result<Result<T, String>, ReadbackError> {
    // Trouble is reported only to a client that is polled. No partition is being read, or else the read is over.
    iter::from_fn(|| client.poll(LONGEST_TICK / 10)).take(MAX_ERRORS).for_each(drop);
    let (error, fault) = &mut *client.context().0.lock();
    let why = format!("cannot read from Kafka: {what}. Check kafka.bootstrap.servers and the brokers. {error}");
    fault.take().map_or_else(|| Ok(Err(why.trim_end().to_owned())), |fault| Err(fault.into()))
}

fn unauthorized(topic: &str) -> ReadbackError {
    Fault::Unauthorized { resource: format!("the topic {topic:?}"), needs: "Read" }.into()
}
