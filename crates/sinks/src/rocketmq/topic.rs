//! One topic: its lanes, the addresses of their brokers, and the change from one layout to the next.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::error::Fault;
use super::lane::Lane;
use super::layout::{ANY_BROKER, Layout};
use super::lookup::TopicRoute;
use crate::broker::{Ticket, Window};

const LOOKUP_INTERVAL: Duration = Duration::from_secs(10);
/// While its messages cannot be sent.
const URGENT_LOOKUP_INTERVAL: Duration = Duration::from_millis(300);
/// How long it may seem not to exist, since name servers learn of brokers one by one.
const MISSING_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Topic {
    pub(super) name: String,
    /// As in the state.
    pub(super) layout: Layout,
    /// One for each queue of `layout`, once that has been compared with a route.
    pub(super) lanes: Vec<Lane>,
    /// Whether the stream stops if it does not exist. Otherwise its messages are dropped then.
    pub(super) is_needed: bool,
    phase: Phase,
    /// The messages that have come in any phase but `Open`, in stream order.
    held: Vec<Ticket>,
    addresses: BTreeMap<String, Address>,
    /// For a static topic, the name of the broker that each queue was last seen on.
    static_brokers: BTreeMap<u16, Arc<str>>,
    /// `None` while a lookup is under way.
    looked_up: Option<Instant>,
    missing_since: Option<Instant>,
}

enum Phase {
    /// No route has been seen yet.
    Unknown,
    Open,
    /// This layout is taken up once the lanes are empty.
    Draining(Layout),
    Storing(Layout),
}

struct Address {
    text: String,
    /// Whether the latest route has it. If not, it serves until it fails: a name server that restarts knows nothing.
    is_listed: bool,
}

impl Topic {
    /// Its first lookup counts as under way.
    pub(super) fn new(name: String, layout: Layout) -> Self {
        Self {
            name,
            is_needed: !layout.is_empty(),
            layout,
            lanes: Vec::new(),
            phase: Phase::Unknown,
            held: Vec::new(),
            addresses: BTreeMap::new(),
            static_brokers: BTreeMap::new(),
            looked_up: None,
            missing_since: None,
        }
    }

    #[inline]
    pub(super) fn add(&mut self, ticket: Ticket, window: &Window) {
        let Phase::Open = self.phase else {
            self.is_needed |= !window.is_optional(ticket);
            return self.held.push(ticket);
        };
        let message = window.message(ticket);
        if message.subject.fan_out.is_some() && !ticket.is_dead_letter {
            return self.add_to_all_lanes(ticket, window);
        }
        let lane = message.partition(self.lanes.len().try_into().unwrap_or(i32::MAX));
        self.lanes[lane as usize].push(ticket);
    }

    #[cold]
    fn add_to_all_lanes(&mut self, ticket: Ticket, window: &Window) {
        if ticket.partition.is_some() {
            // Its queue has been removed. In another it would stand behind later rows, and apply to those.
            return window.count(ticket);
        }
        window.replace_by_copies(ticket, self.lanes.len());
        for (index, lane) in (0..).zip(&mut self.lanes) {
            lane.push(ticket.copy_for(ticket.topic.into(), Some(index)));
        }
    }

    /// The name and the address of the broker that a lane's messages can be sent to. An address that is no longer listed
    /// may have passed to another broker.
    pub(super) fn broker_of(&self, lane: &Lane) -> Option<(&str, &str)> {
        let name = if lane.broker == ANY_BROKER { self.static_brokers.get(&lane.queue)? } else { &*lane.broker };
        let (name, address) = self.addresses.get_key_value(name)?;
        (address.is_listed || !lane.has_failed()).then_some((name, &address.text))
    }

    /// Whether to start a lookup, which then counts as under way.
    pub(super) fn start_lookup(&mut self, now: Instant) -> bool {
        let is_stuck = |lane: &Lane| !lane.is_empty() && (lane.has_failed() || self.broker_of(lane).is_none());
        let is_awaited = matches!(self.phase, Phase::Unknown) && (self.is_needed || !self.held.is_empty());
        let is_urgent = is_awaited || self.lanes.iter().any(is_stuck);
        let interval = if is_urgent { URGENT_LOOKUP_INTERVAL } else { LOOKUP_INTERVAL };
        self.looked_up.take_if(|last| now >= *last + interval).is_some()
    }

    pub(super) fn end_lookup(&mut self, now: Instant) {
        self.looked_up = Some(now);
    }

    /// Takes in what a lookup has found, and returns why messages may have to wait, if they may.
    pub(super) fn learn(&mut self, found: TopicRoute, window: &Window, now: Instant) -> Result<Option<String>, Fault> {
        if found.remedy.is_some() && !self.is_needed {
            self.held.drain(..).for_each(|ticket| window.count(ticket));
            return Ok(None);
        }
        let absent = found.brokers().into_iter().find(|broker| !found.addresses.contains_key(broker));
        let TopicRoute { basis, layout, addresses, static_brokers, remedy } = found;
        let hint = match (&remedy, absent) {
            (Some(command), _) => Some(format!("the topic {:?} does not exist; `{command}` creates it", self.name)),
            (None, _) if static_brokers.len() < layout.queues_on(ANY_BROKER).into() => Some(format!(
                "a queue of the static topic {:?} is on no broker that is up; `mqadmin remappingStaticTopic` moves it",
                self.name
            )),
            (None, Some(broker)) => Some(format!(
                "the broker {broker:?} has queues of the topic {:?}, and is down or read-only; if it is gone for good, \
                 name it in rocketmq_retired_brokers",
                self.name
            )),
            (None, None) => {
                layout.is_empty().then(|| format!("no broker takes messages for the topic {:?}", self.name))
            }
        };
        self.missing_since = remedy.as_ref().map(|_| self.missing_since.unwrap_or(now));
        if let Some(command) =
            remedy.filter(|_| self.missing_since.is_some_and(|since| now >= since + MISSING_PATIENCE))
        {
            return Err(Fault::NoTopic { topic: self.name.clone(), command });
        }

        self.static_brokers.extend(static_brokers);
        let has_static_queue = |broker: &str| self.static_brokers.values().any(|other| **other == *broker);
        self.addresses.retain(|broker, _| self.layout.queues_on(broker) > 0 || has_static_queue(broker));
        self.addresses.values_mut().for_each(|address| address.is_listed = false);
        self.addresses.extend(addresses.into_iter().map(|(broker, text)| (broker, Address { text, is_listed: true })));
        match self.phase {
            Phase::Storing(_) => {}
            // A lookup that a change of layout has overtaken would, during an outage, undo that change.
            _ if layout.is_empty() || basis != self.layout => {}
            _ if layout == self.layout => self.open(window),
            _ => self.phase = Phase::Draining(layout),
        }
        Ok(hint)
    }

    /// The layout to store, if one waits and nothing is in flight any longer.
    pub(super) fn start_storing(&mut self) -> Option<Layout> {
        let Phase::Draining(next) = &self.phase else { return None };
        // A queue that has been removed would never take its messages.
        for lane in self.lanes.iter_mut().filter(|lane| !lane.is_empty() && lane.queue >= next.queues_on(&lane.broker))
        {
            self.held.extend(lane.recall());
            self.held.sort();
        }
        let next = self.lanes.iter().all(Lane::is_empty).then(|| next.clone())?;
        self.phase = Phase::Storing(next.clone());
        Some(next)
    }

    /// Takes up the layout that has been stored.
    pub(super) fn end_storing(&mut self, window: &Window) {
        let Phase::Storing(next) = &mut self.phase else { return };
        let name = &self.name;
        let old = mem::replace(&mut self.layout, mem::take(next));
        if old.is_empty() {
            info!("the queues of the RocketMQ topic {name:?} are {}", self.layout);
        } else {
            warn!(
                "the queues of the RocketMQ topic {name:?} are now {}, and were {old}. Most keys move to another queue; \
                 all their earlier messages have arrived",
                self.layout
            );
        }
        self.lanes.clear();
        self.open(window);
    }

    fn open(&mut self, window: &Window) {
        if self.lanes.is_empty() {
            self.lanes.extend(self.layout.queues().map(|(broker, queue)| Lane::new(broker, queue)));
        }
        self.phase = Phase::Open;
        self.is_needed = true;
        mem::take(&mut self.held).into_iter().for_each(|ticket| self.add(ticket, window));
    }
}
