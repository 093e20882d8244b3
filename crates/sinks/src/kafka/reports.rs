//! What the client library reports back: the fate of each message, and trouble with connections.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message};
use rowtide_change::Subject;
use tracing::debug;

use super::error::Fault;
use crate::broker::{Countdowns, PackedTicket, Ticket};

/// A message that may not have arrived.
#[derive(Debug)]
pub(super) struct Failure {
    pub(super) ticket: PackedTicket,
    pub(super) topic: String,
    pub(super) partition: i32,
    pub(super) code: Code,
}

impl Failure {
    /// Completes the `ticket` that it has been unpacked to with the copy that it is about, if its message fans out.
    pub(super) fn copy_of(&self, ticket: Ticket, subject: &Subject) -> Ticket {
        if subject.fan_out.is_none() {
            return ticket;
        }
        let topic = subject.topics().position(|topic| topic == self.topic);
        // A dead letter is in neither of those topics, and takes any partition.
        ticket.copy_for(topic.unwrap_or(0), Some(topic.map_or(0, |_| self.partition.max(0).unsigned_abs())))
    }

    /// What went wrong, unless it only follows from something else.
    pub(super) fn cause(&self) -> Option<String> {
        let Self { topic, code, .. } = self;
        let is_cause = !matches!(code, Code::PurgeQueue | Code::PurgeInflight | Code::Fatal | Code::State);
        let hint = match code {
            Code::PolicyViolation => ", as Azure Event Hubs answers above its throughput",
            _ => "",
        };
        is_cause.then(|| format!("Kafka has not taken messages for the topic {topic:?}: {code}{hint}"))
    }
}

/// The library calls this only while it is polled, so on the sink's thread. A message that arrives costs no lock.
pub(super) struct Reports {
    countdowns: Countdowns,
    /// How many messages have been reported on.
    messages: AtomicU64,
    /// How many reports of other kinds there have been.
    notices: AtomicU64,
    has_failures: AtomicBool,
    problems: Mutex<Problems>,
}

#[derive(Default)]
struct Problems {
    /// At most one for each copy of a message in the window.
    failures: Vec<Failure>,
    /// Of a login, or of a certificate.
    refusal: Option<Fault>,
    last_error: Option<String>,
}

impl Reports {
    pub(super) fn new(countdowns: Countdowns) -> Self {
        Self {
            countdowns,
            messages: AtomicU64::new(0),
            notices: AtomicU64::new(0),
            has_failures: AtomicBool::new(false),
            problems: Mutex::default(),
        }
    }

    pub(super) fn messages(&self) -> u64 {
        self.messages.load(Relaxed)
    }

    /// Grows with every report.
    pub(super) fn count(&self) -> u64 {
        self.messages() + self.notices.load(Relaxed)
    }

    /// Whether a message has failed.
    pub(super) fn has_failures(&self) -> bool {
        self.has_failures.load(Relaxed)
    }

    pub(super) fn fail(&self, ticket: PackedTicket, topic: &str, partition: i32, code: Code) {
        self.messages.fetch_add(1, Relaxed);
        self.has_failures.store(true, Relaxed);
        self.problems.lock().failures.push(Failure { ticket, topic: topic.to_owned(), partition, code });
    }

    pub(super) fn take_failures(&self) -> Vec<Failure> {
        mem::take(&mut self.problems.lock().failures)
    }

    pub(super) fn take_refusal(&self) -> Option<Fault> {
        self.problems.lock().refusal.take()
    }

    /// The library's latest word on why something does not work.
    pub(super) fn take_last_error(&self) -> Option<String> {
        self.problems.lock().last_error.take()
    }
}

impl ClientContext for Reports {
    /// The library repeats itself all through an outage, so the sink words its own warnings.
    fn log(&self, level: RDKafkaLogLevel, facility: &str, text: &str) {
        self.notices.fetch_add(1, Relaxed);
        debug!("librdkafka {facility}: {text}");
        if level as i32 <= RDKafkaLogLevel::Warning as i32 && facility != "CONFWARN" {
            self.problems.lock().last_error = Some(text.to_owned());
        }
    }

    fn stats_raw(&self, _: &[u8]) {
        self.notices.fetch_add(1, Relaxed);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.notices.fetch_add(1, Relaxed);
        debug!("librdkafka: {error}: {reason}");
        let Some(code) = error.rdkafka_error_code().filter(|code| *code != Code::AllBrokersDown) else { return };
        let mut problems = self.problems.lock();
        problems.last_error = Some(reason.to_owned());
        if let Some(fault) = Fault::of_connection(code, reason) {
            problems.refusal = Some(fault);
        }
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, ticket: usize) {
        match result {
            Ok(_) => {
                self.messages.fetch_add(1, Relaxed);
                self.countdowns.count(PackedTicket(ticket));
            }
            Err((error, message)) => {
                let code = error.rdkafka_error_code().unwrap_or(Code::Fail);
                self.fail(PackedTicket(ticket), message.topic(), message.partition(), code);
            }
        }
    }
}
