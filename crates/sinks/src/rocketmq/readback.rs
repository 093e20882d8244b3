//! Reading topics back from their masters.
//!
//! Name servers forget a broker that is down, and its messages would seem never to have been sent. So the brokers that
//! the stream has noted for a topic are all asked, whatever its route says.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{self, Break, Continue};

use futures_util::future::join_all;
use rowtide_rocketmq::{Client, Error, ErrorKind, Pulled, Queue};
use tokio::runtime::{self, Runtime};

use super::error::Fault;
use super::layout::{LayoutNote, Layouts};
use super::{RocketMqOptions, topic_name};
use crate::NoteStore;
use crate::readback::{Kept, LOOSE_CLOCK_MS, Lane, Patience, Readback, ReadbackError, Visit};

/// What a broker gives at once, unless it is set otherwise.
const MESSAGES_PER_PULL: u64 = 32;
/// Each may bring a frame of 16 MiB, though as a rule no more than 256 KiB.
const PULLS_AT_ONCE: usize = 8;

/// Reads what the sink has sent. It commits no offset.
pub(super) struct RocketMqReadback {
    client: Client,
    runtime: Runtime,
    layouts: Layouts,
    retired: BTreeSet<String>,
    /// Of the masters of the lanes, by their names.
    addresses: BTreeMap<String, String>,
    patience: Patience,
}

impl RocketMqReadback {
    /// Connects to nothing yet. `notes` are those of the stream.
    pub(super) fn new(
        options: &RocketMqOptions,
        notes: &dyn NoteStore,
        patience: Patience,
    ) -> Result<Self, ReadbackError> {
        let note = notes.get::<LayoutNote>().map_err(|error| ReadbackError(error.to_string()))?;
        Ok(Self {
            client: Client::new(options.client.clone()),
            runtime: runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .map_err(|error| ReadbackError(Fault::Start(error).to_string()))?,
            layouts: note.unwrap_or_default().into_layouts(),
            retired: options.retired_brokers.clone(),
            addresses: BTreeMap::new(),
            patience,
        })
    }

    /// Repeats `request` while it fails in a way that may pass.
    fn ask<T>(&self, topic: &str, request: impl AsyncFn() -> Result<T, Error>) -> Result<T, ReadbackError> {
        self.patience.persist(|| {
            self.runtime.block_on(request()).map(Ok).or_else(|error| {
                let why = format!("cannot read the topic {topic:?}, as RocketMQ at {error}");
                match error.kind() {
                    ErrorKind::Passing => Ok(Err(why)),
                    ErrorKind::Denied => Err(ReadbackError(format!(
                        "{why}. The account of rocketmq_access_key must be allowed to subscribe to it, in the group {}",
                        Client::READING_GROUP
                    ))),
                    _ => Err(ReadbackError(why)),
                }
            })
        })
    }

    /// The number of the topic's queues on each broker, whose address is noted.
    fn queues_of(&mut self, topic: &str) -> Result<BTreeMap<String, u16>, ReadbackError> {
        let route = self.ask(topic, async || self.client.route_for_reading(topic).await)?;
        if route.static_queues.is_some() {
            return Err(ReadbackError(format!(
                "cannot read the static topic {topic:?}, whose offsets have gaps. Compare what a consumer has stored instead"
            )));
        }
        let mut queues = BTreeMap::new();
        for (name, master) in route.masters {
            queues.insert(name.clone(), master.queues);
            self.addresses.insert(name, master.address);
        }
        let noted = self.layouts.get(topic).map(|layout| layout.without(&self.retired)).unwrap_or_default();
        for name in noted.brokers() {
            if !queues.contains_key(name) {
                let brokers = self.ask(topic, async || self.client.brokers().await)?;
                let master = brokers.into_iter().find(|broker| broker.name == *name && broker.is_master());
                let master = master.ok_or_else(|| {
                    ReadbackError(format!("the broker {name:?}, which has a part of the topic {topic:?}, is down"))
                })?;
                self.addresses.insert(master.name, master.address);
            }
            let count = queues.entry(name.clone()).or_default();
            *count = noted.queues_on(name).max(*count);
        }
        Ok(queues)
    }

    /// A broker acknowledges a message a moment before its queue shows it. One that does not tell is not waited for.
    fn await_dispatch(&self, address: &str) -> Result<(), ReadbackError> {
        let mut goal = None;
        self.patience.persist(|| {
            let figures = self.runtime.block_on(self.client.figures(address)).unwrap_or_default();
            let [stored, behind] = ["commitLogMaxOffset", "dispatchBehindBytes"].map(|name| figures.integer(name));
            let is_behind = stored
                .zip(behind)
                .is_some_and(|(stored, behind)| stored.saturating_sub(behind) < *goal.get_or_insert(stored));
            Ok(if is_behind { Err(format!("RocketMQ at {address} is behind with its queues")) } else { Ok(()) })
        })
    }

    fn read_lane(&self, index: usize, lane: &Lane, visit: &mut Visit<'_>) -> Result<ControlFlow<()>, ReadbackError> {
        let queue = Queue { topic: &lane.topic, broker: &lane.broker, id: lane.number as u16 };
        let address = self.addresses.get(&lane.broker).map_or("", String::as_str);
        let mut next = lane.offsets.start;
        let end = lane.offsets.end;
        let mut stride = MESSAGES_PER_PULL;
        while next < end {
            let starts: Vec<u64> = (next..end).step_by(stride as usize).take(PULLS_AT_ONCE).collect();
            let pull = |start: &u64| self.client.pull(address, queue, *start..end.min(start.saturating_add(stride)));
            let replies: Vec<_> =
                self.ask(&lane.topic, async || join_all(starts.iter().map(pull)).await.into_iter().collect())?;
            let garbled = |what: &str| ReadbackError(format!("RocketMQ at {address} has sent {what}"));
            let mut next_stride = MESSAGES_PER_PULL.min(stride + 1);
            for (start, reply) in starts.into_iter().zip(&replies) {
                let messages = Pulled::decode_all(reply).map_err(|what| garbled(&what.to_string()))?;
                if messages.is_empty() || (start..).zip(&messages).any(|(due, message)| message.offset != due) {
                    return Err(garbled("other messages than were asked for"));
                }
                for &Pulled { offset, born_ms, body } in messages.iter().take_while(|message| message.offset < end) {
                    if visit(Kept { lane: index, offset, time_ms: born_ms, key: b"", body }).is_break() {
                        return Ok(Break(()));
                    }
                }
                let count = messages.len() as u64;
                next = start.saturating_add(count);
                // The broker has a limit on bytes too, and the later replies do not join on.
                if count != stride {
                    next_stride = count.min(stride);
                    break;
                }
            }
            stride = next_stride;
        }
        Ok(Continue(()))
    }
}

impl Readback for RocketMqReadback {
    fn topic_named(&self, text: &str) -> String {
        topic_name(text)
    }

    fn lanes(&mut self, topics: &[String]) -> Result<Vec<Lane>, ReadbackError> {
        let mut lanes = Vec::new();
        let mut awaited = BTreeSet::new();
        for topic in topics {
            for (broker, count) in self.queues_of(topic)? {
                let address = &self.addresses[&broker];
                if awaited.insert(broker.clone()) {
                    self.await_dispatch(address)?;
                }
                for id in 0..count {
                    let queue = Queue { topic, broker: &broker, id };
                    let offsets = self.ask(topic, async || self.client.offsets(address, queue).await)?;
                    lanes.push(Lane { topic: topic.clone(), broker: broker.clone(), number: id.into(), offsets });
                }
            }
        }
        Ok(lanes)
    }

    fn read(&mut self, lanes: &[Lane], visit: &mut Visit<'_>) -> Result<(), ReadbackError> {
        for (index, lane) in lanes.iter().enumerate() {
            if self.read_lane(index, lane, visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Messages are stamped when their queue's turn comes.
    fn clock_slack_ms(&self) -> u64 {
        LOOSE_CLOCK_MS
    }
}
