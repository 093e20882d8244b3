//! One producer of the client library, and every way of waiting for it.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, PurgeConfig};
use rowtide_change::Headers;
use tracing::warn;

use super::error::Fault;
use super::logins::Logins;
use super::profile::Profile;
use super::reports::{Failure, Reports};
use crate::broker::{Countdowns, Halt, PackedTicket, Step, Watchdog};

/// How long one request may block the sink's thread.
pub(super) const REQUEST_TIME: Duration = Duration::from_secs(2);
/// The shortest and the longest time between two looks at the reports. The library cannot wake us for one.
const SHORTEST_TICK: Duration = Duration::from_millis(1);
pub(super) const LONGEST_TICK: Duration = Duration::from_millis(100);

pub(super) struct Record<'a> {
    pub(super) topic: &'a str,
    /// `None` leaves the choice to the client.
    pub(super) partition: Option<i32>,
    /// An empty one is sent as none.
    pub(super) key: &'a [u8],
    /// A tombstone has none.
    pub(super) body: Option<&'a [u8]>,
    pub(super) headers: Headers<'a>,
    pub(super) ticket: PackedTicket,
}

pub(super) struct Session {
    pub(super) producer: BaseProducer<Reports>,
    pub(super) profile: Profile,
    pub(super) watchdog: Watchdog,
    pub(super) logins: Logins,
    pub(super) countdowns: Countdowns,
    /// The most bytes of this producer's batches.
    pub(super) batch_bytes: usize,
    /// How many records this producer has been given.
    sent: u64,
    /// How many of the first records are known to have all arrived.
    arrived: u64,
    /// Whether the next record has to wait for the last.
    is_held: bool,
}

impl Session {
    /// Makes a producer, which connects in the background.
    pub(super) fn new(profile: Profile, watchdog: Watchdog, batch_bytes: usize) -> Step<Self> {
        let countdowns = Countdowns::default();
        let batch_bytes = batch_bytes.min(profile.batch_bytes);
        let producer = create(&profile, batch_bytes, &countdowns)?;
        Ok(Self {
            producer,
            profile,
            watchdog,
            logins: Logins::default(),
            countdowns,
            batch_bytes,
            sent: 0,
            arrived: 0,
            is_held: false,
        })
    }

    /// Goes on with a new producer, after the old one's records have been [recalled](Self::recall).
    pub(super) fn replace_producer(&mut self, batch_bytes: usize) -> Step {
        self.note_login();
        self.batch_bytes = batch_bytes.min(self.profile.batch_bytes);
        self.producer = create(&self.profile, self.batch_bytes, &self.countdowns)?;
        self.sent = 0;
        self.arrived = 0;
        self.is_held = false;
        Ok(())
    }

    /// Hands a record to the producer, and returns its serial number. A report on it follows unless this fails.
    #[inline]
    pub(super) fn send(&mut self, record: &Record<'_>) -> Step<u64> {
        if self.is_held || self.reports().has_failures() {
            self.drain()?;
        }
        loop {
            let mut native = BaseRecord::with_opaque_to(record.topic, record.ticket.0);
            native.key = Some(record.key).filter(|key| !key.is_empty());
            native.payload = record.body;
            if !record.headers.is_empty() {
                let add = |headers: OwnedHeaders, (key, value)| headers.insert(Header { key, value: Some(value) });
                native.headers = Some(record.headers.fold(OwnedHeaders::new(), add));
            }
            native.partition = record.partition;
            let code = match self.producer.send(native).map_err(|(error, _)| error.rdkafka_error_code()) {
                Ok(()) => break,
                Err(Some(Code::QueueFull)) if self.is_busy() => {
                    self.pause()?;
                    continue;
                }
                Err(Some(Code::QueueFull)) => Code::MessageSizeTooLarge,
                Err(code) => code.unwrap_or(Code::InvalidTopic),
            };
            self.reports().fail(record.ticket, record.topic, record.partition.unwrap_or(0), code);
            break;
        }
        self.sent += 1;
        Ok(self.sent)
    }

    /// Like [`send`](Self::send), with no other record on its way at the same time.
    pub(super) fn send_alone(&mut self, record: &Record<'_>) -> Step {
        self.drain()?;
        self.send(record)?;
        self.is_held = true;
        Ok(())
    }

    /// Waits until the record with this serial number has arrived.
    #[inline]
    pub(super) fn wait_for_record(&mut self, serial: u64) -> Step {
        if serial <= self.arrived { Ok(()) } else { self.drain() }
    }

    /// Waits until every record has arrived.
    pub(super) fn drain(&mut self) -> Step {
        self.drain_while(|| {})
    }

    /// Like [`drain`](Self::drain), and calls `after_reports` whenever some may have come.
    pub(super) fn drain_while(&mut self, mut after_reports: impl FnMut()) -> Step {
        self.serve()?;
        after_reports();
        while self.is_busy() {
            self.pause()?;
            after_reports();
        }
        self.is_held = false;
        Ok(())
    }

    /// Takes the reports that have come, and fails if there is trouble or the wait has to end.
    pub(super) fn serve(&mut self) -> Step {
        self.take_reports();
        self.check_logins()?;
        if let Some((code, reason)) = self.producer.client().fatal_error() {
            return Err(self.interpret(code, &reason));
        }
        if self.reports().has_failures() {
            return Err(Halt::Retry("the Kafka producer has dropped messages".to_owned()));
        }
        if !self.is_busy() && self.arrived < self.sent {
            self.arrived = self.sent;
            self.watchdog.restart();
        }
        self.watchdog.check()
    }

    /// Waits a moment, and serves.
    pub(super) fn pause(&mut self) -> Step {
        self.producer.poll(self.tick());
        self.serve()
    }

    /// How long to leave the reports alone. It grows with the wait, so that an outage keeps no core busy.
    pub(super) fn tick(&self) -> Duration {
        (self.watchdog.waited() / 32).clamp(SHORTEST_TICK, LONGEST_TICK)
    }

    /// Repeats `attempt` until it gives something.
    pub(super) fn persist<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Step<Option<T>>) -> Step<T> {
        loop {
            match attempt(self)? {
                Some(value) => return Ok(value),
                None => self.pause()?,
            }
        }
    }

    /// Waits for the answer to a request of the admin client, which ends the request itself if it takes too long.
    pub(super) fn wait_for<T>(&mut self, answer: impl Future<Output = T>) -> Step<T> {
        let mut answer = pin!(answer);
        self.persist(|_| Ok(poll_once(answer.as_mut())))
    }

    /// Ends all sending, and returns the records that may not have arrived.
    ///
    /// Requests that are under way are waited for until they are answered or time out, since they could otherwise arrive
    /// behind those of the next producer. With transactions the next producer fences them, so they get only a moment.
    pub(super) fn recall(&mut self) -> Vec<Failure> {
        let began = Instant::now();
        let mut gives_up = false;
        while self.is_busy() {
            gives_up = gives_up
                || began.elapsed() >= REQUEST_TIME
                    && (self.profile.transactional_id.is_some() || self.watchdog.check().is_err());
            let waiting = PurgeConfig::default().queue();
            self.producer.purge(if gives_up { waiting.inflight() } else { waiting });
            self.producer.poll(if gives_up { SHORTEST_TICK } else { self.tick() });
            self.take_reports();
        }
        self.reports().take_failures()
    }

    /// What an error of the producer as a whole means.
    pub(super) fn interpret(&self, code: Code, reason: &str) -> Halt {
        let retry = || Halt::Retry(format!("the Kafka producer has failed ({reason})"));
        self.fault(code, reason).map_or_else(retry, Halt::from)
    }

    /// The same, if a new producer would meet it too.
    pub(super) fn fault(&self, code: Code, reason: &str) -> Option<Fault> {
        let id = self.profile.transactional_id.as_deref().unwrap_or_default();
        Some(match code {
            Code::Fenced | Code::ProducerFenced if !id.is_empty() => Fault::Fenced(id.to_owned()),
            Code::TransactionalIdAuthorizationFailed => {
                Fault::Unauthorized { resource: format!("the transactional id {id:?}"), needs: "Write" }
            }
            Code::TopicAuthorizationFailed => Fault::Unauthorized {
                resource: "one of kafka_topic, ddl_kafka_topic, dead_letter_topic and kafka_position_topic".to_owned(),
                needs: "Write",
            },
            Code::ClusterAuthorizationFailed => Fault::Unauthorized {
                resource: "the cluster for idempotent writes".to_owned(),
                needs: "Write on the topics, and before Kafka 2.8 IdempotentWrite on the cluster",
            },
            Code::InvalidTransactionTimeout => Fault::TransactionTimeoutRefused(self.profile.transaction_timeout),
            Code::UnsupportedFeature => Fault::Unsupported(reason.to_owned()),
            _ => return None,
        })
    }

    fn check_logins(&mut self) -> Result<(), Fault> {
        let refusal = self.reports().take_refusal();
        if refusal.is_none() && !self.logins.are_refused() {
            return Ok(());
        }
        self.note_login();
        let now = Instant::now();
        if let Some(fault) = refusal {
            let description = fault.to_string();
            if self.logins.note_refusal(fault, now) && self.logins.have_succeeded {
                warn!("{description}. It has worked before, so rowtide keeps trying");
            }
        }
        self.logins.take_fault(now, self.watchdog.waited()).map_or(Ok(()), Err)
    }

    /// A client knows the cluster's id once a broker has let it in.
    fn note_login(&mut self) {
        if !self.logins.have_succeeded {
            self.logins.have_succeeded = self.producer.client().fetch_cluster_id(Duration::ZERO).is_some();
        }
    }

    fn take_reports(&mut self) {
        loop {
            let before = self.reports().count();
            self.producer.poll(Duration::ZERO);
            if self.reports().count() == before {
                break;
            }
        }
        if let Some(error) = self.reports().take_last_error() {
            self.watchdog.note(error);
        }
    }

    fn is_busy(&self) -> bool {
        self.reports().messages() < self.sent
    }

    fn reports(&self) -> &Reports {
        self.producer.context()
    }
}

/// The answer to a request of the admin client, if it has come.
pub(super) fn poll_once<T>(answer: Pin<&mut impl Future<Output = T>>) -> Option<T> {
    match answer.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

fn create(profile: &Profile, batch_bytes: usize, countdowns: &Countdowns) -> Result<BaseProducer<Reports>, Fault> {
    profile.producer_config(batch_bytes).create_with_context(Reports::new(countdowns.clone())).map_err(Fault::setup)
}
