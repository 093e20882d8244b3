//! Sending one message: to its partition, or as a dead letter, or not at all.

use rdkafka::error::RDKafkaErrorCode as Code;
use rowtide_change::{Headers, Message, Share, Subject};

use super::error::{is_about_size, refusal_name};
use super::rejected::{MessageId, RejectedMessages, Status};
use super::session::{Record, Session};
use super::topics::{Need, Topics};
use crate::broker::{Fate, Halt, RejectionPolicy, Step, Ticket, Window};

pub(super) struct Dispatcher {
    pub(super) session: Session,
    pub(super) topics: Topics,
    pub(super) rejected: RejectedMessages,
    pub(super) policy: RejectionPolicy,
}

impl Dispatcher {
    /// The copies that are to be sent in place of a message that fans out. If this fails, nothing has changed.
    #[cold]
    pub(super) fn fan_out(&mut self, window: &Window, ticket: Ticket) -> Step<Vec<Ticket>> {
        let mut copies = Vec::new();
        for (place, name) in window.message(ticket).subject.topics().enumerate() {
            if window.is_optional(ticket.copy_for(place, None)) && !self.topics.can_have(&mut self.session, name)? {
                continue;
            }
            let partitions = self.topics.get(&mut self.session, name, Need::Changes)?.partitions().unsigned_abs();
            copies.extend((0..partitions).map(|partition| ticket.copy_for(place, Some(partition))));
        }
        window.replace_by_copies(ticket, copies.len());
        Ok(copies)
    }

    /// Deals with a message, or with one copy of it. If this fails, nothing has been sent for it.
    #[inline]
    pub(super) fn dispatch(&mut self, window: &Window, ticket: Ticket, message: Message<'_>) -> Step {
        let id = message_id(window.number(ticket), message);
        let status = self.rejected.status(id);
        let subject = &**message.subject;
        let name = if ticket.topic == 0 { &subject.topic } else { other_topic(subject, ticket) };
        if let Some(Status::Rejected(code) | Status::Replaced(code) | Status::DeadLetterRejected(code)) = status {
            return self.give_up(window, ticket, code);
        }

        let session = &mut self.session;
        if subject.is_optional && !self.topics.can_have(session, name)? {
            window.count(ticket);
            return Ok(());
        }
        let mut topic = self.topics.get(session, name, need_of(subject))?;
        // The topic's limit is on compressed bytes, which only the broker gets to see.
        let exceeds = |limit: Option<usize>, session: &Session| {
            !session.profile.compresses && limit.is_some_and(|limit| id.size > limit)
        };
        if exceeds(topic.limit, session) {
            topic = self.topics.get_with_fresh_limit(session, name, need_of(subject))?;
        }
        if id.size > session.profile.max_request_bytes || exceeds(topic.limit, session) {
            return self.give_up(window, ticket, Code::MessageSizeTooLarge);
        }
        if let Some(limit) = topic.limit.filter(|limit| *limit < session.batch_bytes) {
            session.drain()?;
            self.rejected.batch_bytes = limit;
            return Err(Halt::Retry(format!("the Kafka topic {name:?} needs batches of at most {limit} bytes")));
        }

        let count = topic.partitions().unsigned_abs();
        let share = ticket.partition.map(|index| Share { index, count });
        if share.is_some_and(|share| share.index >= count) {
            // A broker that has not caught up has listed too few partitions for a new producer.
            return Err(Halt::Retry(format!("the Kafka topic {name:?} has fewer partitions than it had")));
        }
        let partition = share.map_or_else(|| message.partition(topic.partitions()), |share| share.index.cast_signed());
        let body_of_copy = share.and_then(|share| message.body_with(share));
        let (name, first_record) = topic.partition(partition);
        let mut room = Vec::new();
        let record = Record {
            topic: name,
            partition: Some(partition),
            key: message.key,
            body: body_of_copy.as_deref().or(message.body),
            headers: message.headers_with(share, &mut room),
            ticket: ticket.pack(),
        };
        if status == Some(Status::InRejectedBatch) {
            return session.send_alone(&record);
        }
        // A broker takes any sequence number from a producer that it does not know yet. So a partition's second record
        // waits for the first, or it could be written while the first fails.
        if let Some(serial) = *first_record {
            session.wait_for_record(serial)?;
        }
        first_record.get_or_insert(session.send(&record)?);
        Ok(())
    }

    /// Sends a dead letter under the message's ticket, or skips the message, or stops.
    #[cold]
    fn give_up(&mut self, window: &Window, ticket: Ticket, code: Code) -> Step {
        let message = window.message(ticket);
        let id = message_id(window.number(ticket), message);
        let status = self.rejected.status(id);
        let is_dead_letter = matches!(status, Some(Status::DeadLetterRejected(_)));
        let description = self.describe(message, id.size, code)?;
        let fate = match status {
            // It has been logged and counted before.
            Some(Status::Replaced(_)) => self.policy.fate(message.subject, false, &description),
            _ => self.policy.give_up(message.subject, is_dead_letter, &description),
        };
        if fate.is_ok() && !is_dead_letter {
            self.rejected.record(id, Status::Replaced(code));
        }
        match fate {
            Ok(Fate::DeadLetter(topic)) => {
                self.topics.get(&mut self.session, topic, Need::Changes)?;
                let body = message.dead_letter(refusal_name(code).unwrap_or_default());
                self.session.send_alone(&Record {
                    topic,
                    partition: None,
                    key: message.key,
                    body: Some(&body),
                    headers: Headers::default(),
                    ticket: ticket.pack(),
                })
            }
            Ok(Fate::Skip) => {
                window.count(ticket);
                Ok(())
            }
            Err(error) => {
                // What came before it is then not repeated by every start that fails here again.
                self.session.drain()?;
                window.blame(ticket);
                Err(error.into())
            }
        }
    }

    /// Says which message cannot be delivered, why, and what would help. Its key and values stay out of the log.
    fn describe(&mut self, message: Message<'_>, size: usize, code: Code) -> Step<String> {
        let subject = message.subject;
        let table = subject.name.to_string();
        let topic = &subject.topic;
        let what = format!("a message of {size} bytes ({} on {table:?}) to the Kafka topic {topic:?}", subject.kind);
        if !is_about_size(code) {
            return Ok(format!("{what}: {code}. The broker's log says what it objects to"));
        }
        let ours = self.session.profile.max_request_bytes;
        let theirs = self
            .topics
            .get(&mut self.session, topic, need_of(subject))?
            .limit
            .map_or("unknown".to_owned(), |limit| limit.to_string());
        Ok(format!(
            "{what}: it has to fit both kafka.max.request.size ({ours}) and the topic's max.message.bytes ({theirs})"
        ))
    }
}

#[cold]
fn other_topic(subject: &Subject, ticket: Ticket) -> &str {
    subject.topics().nth(ticket.topic.into()).unwrap_or(&subject.topic)
}

#[inline]
fn need_of(subject: &Subject) -> Need {
    match subject.kind {
        Subject::EVENT => Need::Events,
        Subject::MARKER => Need::Markers,
        _ => Need::Changes,
    }
}

#[inline]
pub(super) fn message_id(number: u64, message: Message<'_>) -> MessageId {
    MessageId { number, size: size_in_kafka(&message) }
}

/// The bytes of a batch that holds just this record, which is what the broker compares with its limit.
#[inline]
fn size_in_kafka(message: &Message<'_>) -> usize {
    const BATCH_HEADER: usize = 61;
    /// Attributes, two deltas and the number of headers.
    const RECORD_FIELDS: usize = 4;
    // A length is a zigzag varint, so it takes one bit more.
    let with_length = |bytes: usize| bytes + (bytes * 2 + 1).ilog2() as usize / 7 + 1;
    let key = with_length(message.key.len());
    let body = with_length(message.body.unwrap_or_default().len());
    let headers: usize = message.headers.lengths().map(with_length).sum();
    BATCH_HEADER + with_length(RECORD_FIELDS + key + body + headers)
}
