//! One queue's messages, of which only the oldest are ever in flight.

use std::collections::VecDeque;
use std::mem;
use std::time::{Duration, Instant};

use rowtide_change::{Headers, Share, Template};
use rowtide_rocketmq::Messages;
use uuid::Uuid;

use crate::Backoff;
use crate::broker::{TOO_LARGE, Ticket, Window};

/// An eighth of what a broker takes by default. A larger message goes alone.
const BATCH_BYTES: usize = 512 << 10;
/// About what the body and the properties of a short message take.
const TYPICAL_BYTES: usize = 640;
/// Batches that have been made smaller double after this many requests in a row have gone well.
const REQUESTS_TO_GROW: u32 = 16;
/// How many copies of a request are stored in the hope that the broker confirms one.
const MAX_UNCONFIRMED_COPIES: u32 = 3;
const PAUSES: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(2));

pub(super) struct Lane {
    pub(super) broker: String,
    pub(super) queue: u16,
    /// In stream order, but for dead letters.
    tickets: VecDeque<Ticket>,
    /// How many of those are in flight, and their size.
    request: Option<(usize, usize)>,
    batch_bytes: usize,
    /// How many requests have gone well since `batch_bytes` last changed.
    requests_at_size: u32,
    /// How many requests the broker has stored without confirming them, since it last confirmed one.
    unconfirmed: u32,
    /// When to try again. `None` once a request has gone well.
    retry_at: Option<Instant>,
    backoff: Backoff,
}

/// Gives messages their properties.
pub(super) struct Packer {
    tags: Template,
    /// The random start of each id.
    origin: u128,
}

impl Lane {
    pub(super) fn new(broker: &str, queue: u16) -> Self {
        Self {
            broker: broker.to_owned(),
            queue,
            tickets: VecDeque::new(),
            request: None,
            batch_bytes: BATCH_BYTES,
            requests_at_size: 0,
            unconfirmed: 0,
            retry_at: None,
            backoff: PAUSES,
        }
    }

    #[inline]
    pub(super) fn push(&mut self, ticket: Ticket) {
        self.tickets.push_back(ticket);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tickets.is_empty()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.retry_at.is_some()
    }

    /// Whether it has a request to make.
    pub(super) fn is_ready(&self, now: Instant) -> bool {
        !self.is_empty() && self.request.is_none() && self.retry_at.is_none_or(|time| now >= time)
    }

    /// Packs the oldest messages, which are in flight from now on. `share` is this lane's place in its topic.
    pub(super) fn start_request(&mut self, window: &Window, packer: &Packer, share: Share) -> Messages {
        let mut messages = Messages::with_capacity(self.batch_bytes.min(self.tickets.len() * TYPICAL_BYTES));
        for &ticket in &self.tickets {
            let message = window.message(ticket);
            let own_body = match ticket.is_dead_letter {
                true => Some(message.dead_letter(TOO_LARGE)),
                false => ticket.partition.and_then(|_| message.body_with(share)),
            };
            // Brokers and clients fail on a message without a body.
            let body = match own_body.as_deref().or(message.body) {
                None => b"null",
                Some([]) => &b" "[..],
                Some(body) => body,
            };
            if !messages.is_empty() && messages.size() + body.len() > self.batch_bytes {
                break;
            }
            let tag = packer.tags.pieces(&message.subject.name, message.subject.kind).map(|(piece, _)| piece);
            let mut room = Vec::new();
            let headers = match ticket.is_dead_letter {
                true => Headers::default(),
                false => message.headers_with(ticket.partition.map(|_| share), &mut room),
            };
            if !messages.push(packer.id(window.number(ticket), ticket), message.key, tag, headers, body) {
                break;
            }
        }
        self.request = Some((messages.len(), messages.size()));
        messages
    }

    /// Notes that the broker has the request as safely as it is set to.
    pub(super) fn confirm(&mut self) {
        self.unconfirmed = 0;
    }

    /// Notes that the broker has stored the request, but not flushed or replicated it. Returns whether that has to do.
    ///
    /// Only another request can show that it has caught up, and each stores the messages again. So once a few have not,
    /// later messages go on, each once.
    pub(super) fn accept_unconfirmed(&mut self) -> bool {
        self.unconfirmed = self.unconfirmed.saturating_add(1);
        self.unconfirmed >= MAX_UNCONFIRMED_COPIES
    }

    /// Ends the request, and lets go of its messages.
    pub(super) fn finish_request(&mut self) -> impl Iterator<Item = Ticket> {
        self.retry_at = None;
        self.backoff.reset();
        self.requests_at_size += 1;
        if self.requests_at_size == REQUESTS_TO_GROW {
            self.resize(self.batch_bytes * 2);
        }
        self.tickets.drain(..self.request.take().unwrap_or_default().0)
    }

    /// Ends the request, and has its messages go again after a pause.
    pub(super) fn fail(&mut self, now: Instant) {
        self.request = None;
        self.retry_at = Some(now + self.backoff.next_pause());
    }

    /// After a refusal: returns the message if it went alone, and leaves it in flight. Otherwise has the messages go
    /// again in batches of half the size, so that only a message that is refused by itself is ever given up.
    pub(super) fn isolate_rejected(&mut self) -> Option<Ticket> {
        match self.request? {
            (1, _) => return self.tickets.front().copied(),
            (_, bytes) => self.resize(self.batch_bytes.min(bytes) / 2),
        }
        self.request = None;
        None
    }

    fn resize(&mut self, batch_bytes: usize) {
        self.batch_bytes = batch_bytes.clamp(1, BATCH_BYTES);
        self.requests_at_size = 0;
    }

    /// Gives all its messages back, unless some are in flight.
    pub(super) fn recall(&mut self) -> VecDeque<Ticket> {
        if self.request.is_none() { mem::take(&mut self.tickets) } else { VecDeque::new() }
    }
}

impl Packer {
    pub(super) fn new(tags: Template) -> Self {
        // The first six bytes of a UUID are all random.
        Self { tags, origin: Uuid::new_v4().as_u128() >> 80 << 80 }
    }

    /// The same each time that this sink sends a message. RocketMQ's tools take the four bytes before the last
    /// two for a time within the month, and search from then on, so those stay zero.
    ///
    /// The shares of a message that fans out differ, or a consumer that drops repeats would see only one of them.
    #[inline]
    fn id(&self, number: u64, ticket: Ticket) -> u128 {
        let share = u128::from(ticket.topic) << 32 | u128::from(ticket.partition.unwrap_or(0));
        (self.origin ^ share << 80) | u128::from((number >> 16) as u32) << 48 | u128::from(number as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_back_after_a_refusal() {
        let mut lane = Lane::new("b", 0);
        lane.request = Some((2, BATCH_BYTES / 2));
        assert!(lane.isolate_rejected().is_none());
        let sizes = [(); 4].map(|()| {
            let size = lane.batch_bytes;
            (0..REQUESTS_TO_GROW).for_each(|_| lane.finish_request().for_each(drop));
            size
        });
        assert_eq!(sizes, [BATCH_BYTES / 4, BATCH_BYTES / 2, BATCH_BYTES, BATCH_BYTES]);
    }
}
