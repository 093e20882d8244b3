//! Kafka's part in the delivery loop: transactions, and a new producer after a failure.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rdkafka::producer::Producer;
use tracing::{info, warn};

use super::dispatch::{Dispatcher, message_id};
use super::error::Fault;
use super::position::PositionTopic;
use super::reports::Failure;
use super::session::{LONGEST_TICK, REQUEST_TIME};
use super::topics::Need;
use super::transaction::{self, Transaction};
use crate::broker::{Halt, Step, Ticket, Transport, Watchdog, Window};
use crate::{Backoff, Parcel};

/// How long the input has to be silent to count as idle.
const IDLE_TIME: Duration = Duration::from_millis(2);
/// The pauses before a new producer, after failures that have taught nothing.
const PAUSES: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(1));

pub(super) struct KafkaTransport {
    pub(super) dispatcher: Dispatcher,
    window: Window,
    /// The messages that are neither on their way nor done with, in stream order.
    unsent: VecDeque<Ticket>,
    /// Set under exactly-once.
    positions: Option<PositionTopic>,
    transaction: Option<Transaction>,
    /// The topic of rows, unless that depends on the row.
    main_topic: Option<String>,
    backoff: Backoff,
}

impl Transport for KafkaTransport {
    /// A transaction can end only behind the newest parcel, so each has to be looked at alone.
    const GATHERS_PARCELS: bool = false;

    fn window(&mut self) -> &mut Window {
        &mut self.window
    }

    fn watchdog(&mut self) -> &mut Watchdog {
        &mut self.dispatcher.session.watchdog
    }

    fn accept(&mut self, parcel: Parcel, now: Instant) -> Step {
        let session = &mut self.dispatcher.session;
        if !parcel.batch().is_empty() && session.profile.transactional_id.is_some() && self.transaction.is_none() {
            self.transaction = Some(Transaction::begin(session)?);
        }
        if let Some(transaction) = &mut self.transaction {
            transaction.check_age(session)?;
            transaction.extend_by(&parcel);
        }
        self.dispatcher.topics.set_time(now);
        self.unsent.extend(self.window.push(parcel, now));
        Ok(())
    }

    fn advance(&mut self) -> Step<Duration> {
        while let Some(&ticket) = self.unsent.front() {
            let message = self.window.message(ticket);
            if message.subject.fan_out.is_some() && ticket.partition.is_none() {
                let copies = self.dispatcher.fan_out(&self.window, ticket)?;
                self.unsent.pop_front();
                copies.into_iter().rev().for_each(|copy| self.unsent.push_front(copy));
                continue;
            }
            self.dispatcher.dispatch(&self.window, ticket, message)?;
            self.unsent.pop_front();
            self.watchdog().note_answer();
        }
        if self.transaction.as_ref().is_some_and(Transaction::is_due) {
            self.commit()?;
        }
        self.dispatcher.session.serve()?;
        self.release_finished();
        self.grow_batches()?;
        let session = &mut self.dispatcher.session;
        // The tick grows with the wait of the oldest parcel, which must not be one that has just been released.
        session.watchdog.watch(self.window.waiting_since());
        if !self.window.is_empty() {
            // The decoder may be waiting for the room that the next reports make.
            return Ok(session.tick());
        }
        let is_at_rest = self.transaction.is_none() && !session.watchdog.awaits_first_answer();
        Ok(if is_at_rest { LONGEST_TICK } else { session.tick().max(IDLE_TIME) })
    }

    fn release_finished(&mut self) {
        if let Some(transaction) = &mut self.transaction {
            transaction.collect(&mut self.window);
        } else {
            self.window.take_finished().for_each(Parcel::acknowledge);
            self.dispatcher.rejected.forget_before(self.window.start());
        }
    }

    fn on_idle(&mut self) -> Step {
        self.backoff.reset();
        self.commit()?;
        self.make_first_request()
    }

    fn on_end(&mut self) -> Step {
        self.dispatcher.session.drain()?;
        self.commit()
    }

    /// Learns from a producer's failure, and has a new one send what is missing. With transactions that is left to the
    /// next sink, since the transaction is lost.
    fn recover(&mut self, reason: String) -> Step {
        let Dispatcher { session, topics, rejected, .. } = &mut self.dispatcher;
        let failures = session.recall();
        if let Some(fault) = failures.iter().find_map(|failure| Fault::of_topic(&failure.topic, failure.code)) {
            return Err(fault.into());
        }
        let reason = failures.iter().find_map(Failure::cause).unwrap_or(reason);
        let mut tickets = Vec::new();
        let mut failed = Vec::new();
        for failure in &failures {
            if let Some(ticket) = self.window.unpack(failure.ticket) {
                let message = self.window.message(ticket);
                // Only the copy that has failed goes again. In another partition, later rows may have followed it.
                tickets.push(failure.copy_of(ticket, message.subject));
                failed.push((message_id(self.window.number(ticket), message), failure.code));
            }
        }
        let refused = rejected.classify(&failed, session.batch_bytes);
        let has_learned = refused > 0 || rejected.batch_bytes.min(session.profile.batch_bytes) != session.batch_bytes;
        if has_learned {
            rejected.regrowth.postpone(Instant::now());
        }
        if session.profile.transactional_id.is_some() {
            return Err(transaction::fault(session).map_or(Halt::Retry(reason), Halt::from));
        }

        self.unsent.extend(tickets);
        self.unsent.make_contiguous().sort_unstable();
        topics.clear();
        session.replace_producer(rejected.batch_bytes)?;
        if has_learned {
            info!("{reason}; going on with a new producer");
        } else {
            if !session.watchdog.has_warned() {
                warn!("{reason}; sending what is missing again");
            }
            session.watchdog.note(reason);
            session.producer.poll(self.backoff.next_pause());
        }
        self.release_finished();
        self.dispatcher.session.watchdog.watch(self.window.waiting_since());
        self.dispatcher.session.serve()
    }

    /// Aborts the transaction that `outcome` has left open, if it has.
    fn close(&mut self, outcome: Step) -> Step {
        let Some(transaction) = self.transaction.take() else { return outcome };
        let session = &mut self.dispatcher.session;
        let may_have_timed_out = match &outcome {
            Err(Halt::Retry(_)) => true,
            Err(Halt::Fatal(error)) => matches!(error.downcast_ref(), Some(Fault::Fenced(_))),
            Ok(()) | Err(Halt::Stopped(_)) => false,
        };
        let outcome = if may_have_timed_out { transaction.check_age(session).and(outcome) } else { outcome };
        transaction.abandon(session);
        outcome
    }
}

impl KafkaTransport {
    pub(super) fn new(dispatcher: Dispatcher, positions: Option<PositionTopic>, main_topic: Option<&str>) -> Self {
        Self {
            window: Window::new(dispatcher.session.countdowns.clone()),
            dispatcher,
            unsent: VecDeque::new(),
            positions,
            transaction: None,
            main_topic: main_topic.map(str::to_owned),
            backoff: PAUSES,
        }
    }

    /// Commits the open transaction, if there is one and it ends at a resume point.
    fn commit(&mut self) -> Step {
        let Some(transaction) = self.transaction.as_mut() else { return Ok(()) };
        let Dispatcher { session, rejected, .. } = &mut self.dispatcher;
        if let Some(point) = transaction.commit(session, &mut self.window, self.positions.as_ref())? {
            match self.positions {
                Some(_) => rejected.move_origin(point, self.window.start()),
                // The next sink reads no point back, and begins with the first message that is not acknowledged.
                None => rejected.forget_before(self.window.start()),
            }
            self.transaction = None;
        }
        Ok(())
    }

    /// Has a new producer go on with larger batches, if they have been made smaller and it is time to try.
    fn grow_batches(&mut self) -> Step {
        let Dispatcher { session, topics, rejected, .. } = &mut self.dispatcher;
        if session.batch_bytes == session.profile.batch_bytes || self.transaction.is_some() {
            return Ok(());
        }
        let now = Instant::now();
        if !rejected.regrowth.is_due(now) {
            return Ok(());
        }
        let bytes = topics.lowest_limit().unwrap_or(usize::MAX).min(session.profile.batch_bytes);
        if bytes <= session.batch_bytes {
            rejected.regrowth.postpone(now);
            return Ok(());
        }
        session.drain()?;
        rejected.batch_bytes = bytes;
        rejected.regrowth.note_try(now);
        Err(Halt::Retry(format!("Kafka's batches grow back to {bytes} bytes")))
    }

    /// Shows a wrong address, login or topic at the start rather than at the first change.
    fn make_first_request(&mut self) -> Step {
        let Dispatcher { session, topics, .. } = &mut self.dispatcher;
        if session.watchdog.awaits_first_answer() {
            let has_answered = match &self.main_topic {
                Some(topic) => topics.try_to_add(session, topic, Need::Changes)?.transpose()?.is_some(),
                None => session.producer.client().fetch_cluster_id(REQUEST_TIME).is_some(),
            };
            if has_answered {
                session.watchdog.note_answer();
            }
        }
        Ok(())
    }
}
