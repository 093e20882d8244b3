//! Finding the message at fault when a broker refuses a whole batch.
//!
//! The messages of such a batch are sent again one by one, and only one that is refused alone is given up on. So
//! every refusal settles something, and none can recur for ever. A batch may also be too large through no single
//! message's fault, so a refusal for size halves the batches as well, until they are tried at their size again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::error::{is_about_size, refusal_name};
use super::regrowth::Regrowth;

/// Of messages that are refused for size, only so many of the largest are sent alone, since each costs a round trip.
/// Smaller batches sort out the rest.
const MAX_SENT_ALONE: usize = 100;

/// What a Kafka sink has learned about refused messages, for the next sink of the same stream.
///
/// In a transaction, a refusal aborts that and ends the sink. Its successor is given the same messages
/// again, and without this would fail in the same way.
#[derive(Debug, Default)]
pub(super) struct KafkaCarryover {
    rejected: Mutex<RejectedMessages>,
    /// That of the transactional id, once it is settled, so that a later sink needs no state store.
    pub(super) id_ending: OnceLock<String>,
    /// Whether a broker has accepted the login.
    pub(super) has_logged_in: AtomicBool,
}

impl KafkaCarryover {
    pub(super) fn batch_bytes(&self) -> usize {
        self.rejected.lock().batch_bytes
    }

    /// What is known for a sink whose first message is the one after `origin`.
    pub(super) fn take(&self, origin: Option<&[u8]>) -> RejectedMessages {
        let mut rejected = mem::take(&mut *self.rejected.lock());
        if rejected.origin.as_deref() != origin {
            rejected = RejectedMessages {
                statuses: BTreeMap::new(),
                origin: origin.map(<[u8]>::to_vec),
                first: 0,
                ..rejected
            };
        }
        rejected
    }

    /// Keeps what is known, with the messages numbered as the next sink will number them.
    pub(super) fn keep(&self, mut rejected: RejectedMessages) {
        let first = mem::take(&mut rejected.first);
        rejected.statuses =
            rejected.statuses.split_off(&first).into_iter().map(|(number, status)| (number - first, status)).collect();
        *self.rejected.lock() = rejected;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// It was in a batch that was refused.
    InRejectedBatch,
    /// It cannot be delivered.
    Rejected(Code),
    /// It cannot be delivered, and has been logged and counted, and its dead letter sent if there is a topic for those.
    Replaced(Code),
    /// Its dead letter has been refused too.
    DeadLetterRejected(Code),
}

/// Tells a message from all others in a stream that is read again from the same point.
#[derive(Debug, Clone, Copy)]
pub(super) struct MessageId {
    pub(super) number: u64,
    /// Guards against a stream that differs all the same, say because the filter has changed.
    pub(super) size: usize,
}

#[derive(Debug)]
pub(super) struct RejectedMessages {
    /// The size and the status of a message, by its number. None is older than the open transaction or the window.
    statuses: BTreeMap<u64, (usize, Status)>,
    /// The resume point that Kafka holds, and the number of the message after it.
    origin: Option<Vec<u8>>,
    first: u64,
    /// What batches should be limited to.
    pub(super) batch_bytes: usize,
    pub(super) regrowth: Regrowth,
}

impl Default for RejectedMessages {
    fn default() -> Self {
        Self {
            statuses: BTreeMap::new(),
            origin: None,
            first: 0,
            batch_bytes: usize::MAX,
            regrowth: Regrowth::default(),
        }
    }
}

impl RejectedMessages {
    #[inline]
    pub(super) fn status(&self, message: MessageId) -> Option<Status> {
        self.statuses.get(&message.number).filter(|(size, _)| *size == message.size).map(|(_, status)| *status)
    }

    pub(super) fn record(&mut self, message: MessageId, status: Status) {
        self.statuses.insert(message.number, (message.size, status));
    }

    /// Classifies the messages that a producer with batches of `batch_bytes` has failed on, and returns how many of them
    /// were refused rather than unlucky.
    pub(super) fn classify(&mut self, failures: &[(MessageId, Code)], batch_bytes: usize) -> usize {
        let mut refused: Vec<_> = failures.iter().copied().filter(|(_, code)| refusal_name(*code).is_some()).collect();
        refused.sort_by_key(|(message, _)| (Reverse(message.size), message.number));
        // The copies of a message in several partitions share its status.
        refused.dedup_by_key(|(message, _)| message.number);
        // The bytes that were refused for size though they fit a batch, which shows that batches are too large.
        let mut excess = 0;
        for (rank, &(message, code)) in refused.iter().enumerate() {
            let fits_a_batch = message.size < batch_bytes;
            match self.status(message) {
                Some(Status::Replaced(code) | Status::DeadLetterRejected(code)) => {
                    self.record(message, Status::DeadLetterRejected(code));
                    continue;
                }
                None if fits_a_batch && is_about_size(code) && rank >= MAX_SENT_ALONE => {}
                None if fits_a_batch && refused.len() > 1 => self.record(message, Status::InRejectedBatch),
                _ => self.record(message, Status::Rejected(code)),
            }
            if fits_a_batch && is_about_size(code) {
                excess += message.size;
            }
        }
        if excess > 0 {
            self.batch_bytes = self.batch_bytes.min(batch_bytes.min(excess) / 2);
        }
        refused.len()
    }

    /// Forgets the messages before the message `first`, since they will not be sent again.
    pub(super) fn forget_before(&mut self, first: u64) {
        self.first = first;
        while self.statuses.first_key_value().is_some_and(|(number, _)| *number < first) {
            self.statuses.pop_first();
        }
    }

    /// Notes that `point` has been committed, and with it the messages before `first`.
    pub(super) fn move_origin(&mut self, point: Vec<u8>, first: u64) {
        self.origin = Some(point);
        self.forget_before(first);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOO_LARGE: Code = Code::MessageSizeTooLarge;

    fn message(number: u64, size: usize) -> MessageId {
        MessageId { number, size }
    }

    #[test]
    fn only_a_message_that_was_refused_alone_is_given_up() {
        let small = message(0, 100);
        let large = message(1, 700);
        let huge = message(2, 5000);
        let bystander = message(3, 100);
        let mut rejected = RejectedMessages::default();
        let failures = [(small, TOO_LARGE), (large, TOO_LARGE), (huge, TOO_LARGE), (bystander, Code::PurgeQueue)];
        assert_eq!(rejected.classify(&failures, 1000), 3);
        let statuses = [small, large, huge, bystander].map(|message| rejected.status(message));
        assert_eq!(
            statuses,
            [Some(Status::InRejectedBatch), Some(Status::InRejectedBatch), Some(Status::Rejected(TOO_LARGE)), None]
        );
        assert_eq!(rejected.batch_bytes, 400);

        rejected.classify(&[(large, TOO_LARGE)], rejected.batch_bytes);
        assert_eq!((rejected.status(large), rejected.batch_bytes), (Some(Status::Rejected(TOO_LARGE)), 400));
        rejected.record(large, Status::Replaced(TOO_LARGE));
        rejected.classify(&[(large, Code::InvalidRecord)], 400);
        assert_eq!(rejected.status(large), Some(Status::DeadLetterRejected(TOO_LARGE)));
    }

    #[test]
    fn a_large_batch_is_halved_and_only_its_largest_messages_go_singly() {
        let failures: Vec<_> = (0..1000).map(|number| (message(number, 100 + number as usize), TOO_LARGE)).collect();
        let mut rejected = RejectedMessages::default();
        rejected.classify(&failures, 500_000);
        assert!(rejected.statuses.keys().copied().eq(900..1000));
        assert_eq!(rejected.batch_bytes, 250_000);
    }

    #[test]
    fn a_status_outlasts_the_sink_only_for_the_same_message_after_the_same_point() {
        let carryover = KafkaCarryover::default();
        let mut rejected = carryover.take(None);
        rejected.move_origin(b"point".to_vec(), 10);
        rejected.classify(&[(message(12, 500), TOO_LARGE)], 1000);
        carryover.keep(rejected);

        let rejected = carryover.take(Some(b"point"));
        assert_eq!(rejected.status(message(2, 500)), Some(Status::Rejected(TOO_LARGE)));
        assert_eq!((rejected.status(message(2, 499)), rejected.status(message(12, 500))), (None, None));
        carryover.keep(rejected);
        assert_eq!(carryover.take(Some(b"later")).status(message(2, 500)), None);
    }
}
