//! The parcels that are on their way. They are acknowledged in order, so the in-flight list bounds all that refers to them.

use std::collections::VecDeque;
use std::iter;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rowtide_change::Message;

use super::{DeliveryError, Step};
use crate::Parcel;

/// The most parcels. Under load they are large, and the in-flight list's bound in bytes comes first.
const SLOTS: usize = 8192;

/// Names a message in the window, until it is [counted](Window::count). Tickets sort in stream order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    parcel: u64,
    index: u32,
    /// Of a message that [fans out](rowtide_change::FanOut): which of its subject's topics this copy is for, and which
    /// partition, once those are known.
    pub(crate) topic: u8,
    pub(crate) partition: Option<u32>,
    /// Whether the message's skeleton is to be sent in its place.
    pub(crate) is_dead_letter: bool,
}

impl Ticket {
    #[inline]
    fn new(parcel: u64, index: usize) -> Self {
        Self { parcel, index: index as u32, topic: 0, partition: None, is_dead_letter: false }
    }

    /// That of the message's copy for one of its subject's topics.
    pub(crate) fn copy_for(self, topic: usize, partition: Option<u32>) -> Self {
        Self { topic: topic as u8, partition, ..self }
    }

    /// It leaves out which copy it is for.
    #[inline]
    pub(crate) fn pack(self) -> PackedTicket {
        PackedTicket(self.index as usize * SLOTS + slot(self.parcel))
    }
}

/// A ticket in the one word that a client library carries along with a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PackedTicket(pub(crate) usize);

impl PackedTicket {
    /// For a record that belongs to no parcel.
    pub(crate) const NONE: Self = Self(usize::MAX);
}

/// For each parcel, how many of its messages are not done with. A library's callback can count here without a lock.
#[derive(Clone)]
pub(crate) struct Countdowns(Arc<[AtomicUsize]>);

impl Default for Countdowns {
    fn default() -> Self {
        Self(iter::repeat_with(AtomicUsize::default).take(SLOTS).collect())
    }
}

impl Countdowns {
    /// Notes that a message is done with.
    #[inline]
    pub(crate) fn count(&self, ticket: PackedTicket) {
        if ticket != PackedTicket::NONE {
            self.0[ticket.0 % SLOTS].fetch_sub(1, Relaxed);
        }
    }
}

#[derive(Default)]
pub(crate) struct Window {
    entries: VecDeque<Entry>,
    countdowns: Countdowns,
    /// The number of the oldest parcel.
    first: u64,
    /// How many messages there have been.
    end: u64,
    /// The earliest message that cannot be delivered, and why.
    stop: Option<(Ticket, DeliveryError)>,
}

struct Entry {
    parcel: Parcel,
    /// The number of its first message.
    start: u64,
    arrived: Instant,
}

impl Window {
    pub(crate) fn new(countdowns: Countdowns) -> Self {
        Self { entries: VecDeque::new(), countdowns, first: 0, end: 0, stop: None }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.entries.len() == SLOTS
    }

    /// When the oldest parcel came.
    pub(crate) fn waiting_since(&self) -> Option<Instant> {
        self.entries.front().map(|entry| entry.arrived)
    }

    /// The number of the oldest parcel's first message. All before it are done with.
    pub(crate) fn start(&self) -> u64 {
        self.entries.front().map_or(self.end, |entry| entry.start)
    }

    /// Whether all parcels before that of `ticket` have left.
    pub(crate) fn has_reached(&self, ticket: Ticket) -> bool {
        self.first >= ticket.parcel
    }

    /// Adds a parcel, and returns the tickets of its messages. The window must not be full.
    pub(crate) fn push(&mut self, parcel: Parcel, arrived: Instant) -> impl Iterator<Item = Ticket> + use<> {
        let number = self.first + self.entries.len() as u64;
        let count = parcel.batch().len();
        self.countdowns.0[slot(number)].store(count, Relaxed);
        self.entries.push_back(Entry { parcel, start: self.end, arrived });
        self.end += count as u64;
        (0..count).map(move |index| Ticket::new(number, index))
    }

    /// `None` for [`PackedTicket::NONE`].
    pub(crate) fn unpack(&self, packed: PackedTicket) -> Option<Ticket> {
        let parcel = self.first + ((packed.0 % SLOTS + SLOTS - slot(self.first)) % SLOTS) as u64;
        (packed != PackedTicket::NONE).then_some(Ticket::new(parcel, packed.0 / SLOTS))
    }

    #[inline]
    pub(crate) fn message(&self, ticket: Ticket) -> Message<'_> {
        self.entry(ticket).parcel.batch().message(ticket.index as usize)
    }

    /// How many messages the sink was given before this one.
    #[inline]
    pub(crate) fn number(&self, ticket: Ticket) -> u64 {
        self.entry(ticket).start + u64::from(ticket.index)
    }

    /// Notes that a message is done with.
    #[inline]
    pub(crate) fn count(&self, ticket: Ticket) {
        self.countdowns.count(ticket.pack());
    }

    /// Has the parcel wait for so many `copies` in place of `ticket`.
    pub(crate) fn replace_by_copies(&self, ticket: Ticket, copies: usize) {
        self.countdowns.0[slot(ticket.parcel)].fetch_add(copies, Relaxed);
        self.count(ticket);
    }

    /// Whether the message may be dropped if its topic does not exist and cannot be created.
    pub(crate) fn is_optional(&self, ticket: Ticket) -> bool {
        !ticket.is_dead_letter && (ticket.topic > 0 || self.message(ticket).subject.is_optional)
    }

    /// Takes the oldest parcels out, as far as all their messages are done with.
    pub(crate) fn take_finished(&mut self) -> impl Iterator<Item = Parcel> {
        iter::from_fn(|| {
            let entry = self.entries.pop_front_if(|_| self.countdowns.0[slot(self.first)].load(Relaxed) == 0)?;
            self.first += 1;
            Some(entry.parcel)
        })
    }

    /// See [`Parcel::blame`].
    pub(crate) fn blame(&self, ticket: Ticket) {
        self.entry(ticket).parcel.blame(ticket.index as usize);
    }

    /// Has the stream stop at this message. What comes before it is delivered first, so that not every start which
    /// fails here again repeats that.
    pub(crate) fn stop_at(&mut self, ticket: Ticket, error: DeliveryError) {
        self.blame(ticket);
        if self.stops_at().is_none_or(|other| ticket < other) {
            self.stop = Some((ticket, error));
        }
    }

    pub(crate) fn stops_at(&self) -> Option<Ticket> {
        self.stop.as_ref().map(|(ticket, _)| *ticket)
    }

    /// Fails if the stream is to stop at a message.
    pub(super) fn take_stop(&mut self) -> Step {
        self.stop.take().map_or(Ok(()), |(_, error)| Err(error.into()))
    }

    #[inline]
    fn entry(&self, ticket: Ticket) -> &Entry {
        &self.entries[(ticket.parcel - self.first) as usize]
    }
}

#[inline]
fn slot(parcel: u64) -> usize {
    (parcel % SLOTS as u64) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packed_ticket_names_its_message_where_the_slots_wrap_around() {
        let window = Window { first: SLOTS as u64 * 3 - 2, ..Window::default() };
        for ahead in [0, 1, 2, SLOTS as u64 - 1] {
            let ticket = Ticket::new(window.first + ahead, 70_000);
            assert_eq!(window.unpack(ticket.pack()), Some(ticket));
        }
        assert_eq!(window.unpack(PackedTicket::NONE), None);
    }
}
