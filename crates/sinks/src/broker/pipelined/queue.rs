//! The messages that the broker has yet to confirm, oldest first.

use std::collections::VecDeque;
use std::time::Instant;

use rowtide_change::Headers;

use super::receivers::Receivers;
use super::{Publisher, Rejection, Report, size_of_headers};
use crate::Parcel;
use crate::broker::{DeliveryError, Fate, RejectionPolicy, Ticket, Window};

/// Of the bodies and headers in a round. A larger message goes alone.
const ROUND_BYTES: usize = 512 << 10;

pub(super) struct Queue {
    pub(super) window: Window,
    /// Each with the reason of the dead letter that goes in its place, if one does.
    tickets: VecDeque<(Ticket, Option<&'static str>)>,
    policy: RejectionPolicy,
}

impl Queue {
    pub(super) fn new(policy: RejectionPolicy) -> Self {
        Self { window: Window::default(), tickets: VecDeque::new(), policy }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tickets.is_empty()
    }

    pub(super) fn push(&mut self, parcel: Parcel, now: Instant) {
        let tickets = self.window.push(parcel, now);
        if self.window.stops_at().is_none() {
            self.tickets.extend(tickets.map(|ticket| (ticket, None)));
        }
    }

    /// Adds up to `limit` of the oldest messages to the next round. Returns `false` if the first was refused instead.
    ///
    /// With `receivers`, a message to a place that is not among them goes alone.
    pub(super) fn fill_round<P: Publisher>(
        &mut self,
        publisher: &mut P,
        limit: usize,
        receivers: Option<&mut Receivers>,
    ) -> bool {
        let mut bytes = 0;
        let mut last_place = None;
        for (index, &(ticket, reason)) in self.tickets.iter().take(limit).enumerate() {
            let message = self.window.message(ticket);
            let skeleton = reason.map(|reason| message.dead_letter(reason));
            let body = skeleton.as_deref().or(message.body).unwrap_or_default();
            let headers = if skeleton.is_some() { Headers::default() } else { message.headers };
            bytes += body.len() + size_of_headers(headers);
            let place = self.place(ticket);
            let is_unknown = |known: &Receivers| last_place.replace(place) != Some(place) && !known.knows(place);
            let goes_alone = receivers.as_deref().is_some_and(is_unknown);
            if index > 0 && (goes_alone || bytes > ROUND_BYTES) {
                break;
            }
            match publisher.add(place, headers, body) {
                Ok(true) if goes_alone => {
                    if let Some(receivers) = receivers {
                        receivers.try_place(place);
                    }
                    break;
                }
                Ok(true) => {}
                Err(rejection) if index == 0 => {
                    self.settle::<P>(&Report { rejected: vec![(0, rejection)], ..Report::default() });
                    return false;
                }
                Ok(false) | Err(_) => break,
            }
        }
        true
    }

    /// Lets go of what `report` has settled.
    pub(super) fn settle<P: Publisher>(&mut self, report: &Report) {
        let mut settled = report.settled;
        let mut skipped = Vec::new();
        let mut dead_letters = Vec::new();
        for &(index, ref rejection) in &report.rejected {
            match self.give_up::<P>(index, rejection) {
                Ok(true) if index < settled => dead_letters.push(index),
                Ok(false) if index >= settled => skipped.push(index),
                Ok(_) => {}
                Err(error) => {
                    self.window.stop_at(self.tickets[index].0, error);
                    settled = settled.min(index);
                    self.tickets.truncate(index);
                    break;
                }
            }
        }
        for (ticket, _) in skipped.into_iter().rev().filter_map(|index| self.tickets.remove(index)) {
            self.window.count(ticket);
        }
        // Dead letters of settled messages go back to the front.
        let returning = Vec::from_iter(dead_letters.iter().map(|&index| self.tickets[index]));
        for (index, (ticket, _)) in self.tickets.drain(..settled).enumerate() {
            if dead_letters.binary_search(&index).is_err() {
                self.window.count(ticket);
            }
        }
        returning.into_iter().rev().for_each(|entry| self.tickets.push_front(entry));
    }

    /// Returns whether a dead letter has taken the place of the message at `index`. If not, it is to be skipped.
    #[cold]
    fn give_up<P: Publisher>(&mut self, index: usize, rejection: &Rejection) -> Result<bool, DeliveryError> {
        let ticket = self.tickets[index].0;
        let message = self.window.message(ticket);
        // Its key and values stay out of the log.
        let description = format!(
            "a message of {} bytes ({} on {:?}) to the {} {} {:?}, as {}",
            message.body.unwrap_or_default().len(),
            message.subject.kind,
            message.subject.name.to_string(),
            P::BROKER,
            P::TOPIC_TERM,
            self.place(ticket),
            rejection.why
        );
        let fate = self.policy.give_up(message.subject, ticket.is_dead_letter, &description)?;
        let (ticket, reason) = &mut self.tickets[index];
        ticket.is_dead_letter = true;
        *reason = Some(rejection.reason);
        Ok(fate != Fate::Skip)
    }

    #[inline]
    fn place(&self, ticket: Ticket) -> &str {
        let subject = self.window.message(ticket).subject;
        subject.dead_letter_topic.as_ref().filter(|_| ticket.is_dead_letter).unwrap_or(&subject.topic)
    }
}
