//! RocketMQ's part in the delivery loop. It alone changes lanes and the window; requests are tasks that report to it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use rowtide_change::Share;
use rowtide_rocketmq::{Client, Destination, Error, ErrorKind};
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout_at};
use tracing::{info, warn};

use super::RocketMqOptions;
use super::diagnostic::BrokersInUse;
use super::error::Fault;
use super::lane::Packer;
use super::layout_store::LayoutStore;
use super::lookup::{self, TopicRoute};
use super::topic::Topic;
use crate::broker::{Fate, Halt, RejectionPolicy, Step, Ticket, Transport, Watchdog, Window};
use crate::{Backoff, Parcel, SinkError};

/// How often pauses, lookups and the watchdog are seen to when nothing else happens.
const TICK: Duration = Duration::from_millis(50);
/// After a failure to reach the state store, or any name server at the start.
const PAUSES: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(2));

/// The in-flight list bounds the parcels, and each lane, topic and the note have at most one report outstanding.
pub(super) enum Event {
    /// A parcel has come, or no more will.
    Input,
    Contacted(Result<(), Error>),
    Found {
        topic: usize,
        outcome: Result<TopicRoute, Error>,
    },
    Sent {
        topic: usize,
        lane: usize,
        outcome: Result<(), Error>,
    },
    Stored(Result<(), SinkError>),
}

pub(super) struct RocketMqTransport<'a> {
    options: Arc<RocketMqOptions>,
    policy: RejectionPolicy,
    watchdog: Watchdog,
    layouts: LayoutStore,
    brokers_in_use: BrokersInUse,
    runtime: &'a Runtime,
    pub(super) reports: UnboundedSender<Event>,
    events: UnboundedReceiver<Event>,
    next_tick: Instant,
    client: Client,
    packer: Packer,
    window: Window,
    topics: Vec<Topic>,
    /// Each topic's index, by its name and by any text that has been made into that.
    indexes: HashMap<String, usize>,
    /// The topics that may have something to start.
    touched: BTreeSet<usize>,
    /// The brokers whose messages count as delivered although they are not confirmed.
    unconfirming: BTreeSet<String>,
    contact_backoff: Backoff,
    store_backoff: Backoff,
}

impl Transport for RocketMqTransport<'_> {
    fn window(&mut self) -> &mut Window {
        &mut self.window
    }

    fn watchdog(&mut self) -> &mut Watchdog {
        &mut self.watchdog
    }

    fn accept(&mut self, parcel: Parcel, now: Instant) -> Step {
        // The last message's subject, and its topic.
        let mut last = None;
        for ticket in self.window.push(parcel, now) {
            let subject = self.window.message(ticket).subject;
            let topic = match last {
                Some((last, topic)) if last == Arc::as_ptr(subject) => topic,
                _ if subject.fan_out.is_some() => {
                    self.fan_out(ticket)?;
                    continue;
                }
                _ => {
                    let subject = Arc::clone(subject);
                    let topic = self.topic_named(&subject.topic)?;
                    last = Some((Arc::as_ptr(&subject), topic));
                    topic
                }
            };
            self.topics[topic].add(ticket, &self.window);
        }
        Ok(())
    }

    /// Waits for the next event, which a parcel is too.
    fn advance(&mut self) -> Step<Duration> {
        let now = Instant::now();
        if now >= self.next_tick {
            self.next_tick = now + TICK;
            self.touched.extend(0..self.topics.len());
        }
        for topic in mem::take(&mut self.touched) {
            self.advance_topic(topic, now);
        }
        self.write_note();

        let mut next =
            self.runtime.block_on(async { timeout_at(self.next_tick.into(), self.events.recv()).await }).ok().flatten();
        let now = Instant::now();
        // All that has come is taken in first, so that batches are as large as they can be without waiting.
        while let Some(event) = next {
            self.handle(event, now)?;
            next = self.events.try_recv().ok();
        }
        Ok(Duration::ZERO)
    }
}

impl<'a> RocketMqTransport<'a> {
    /// Starts the requests that show a wrong address or topic at the start rather than at the first change.
    pub(super) fn start(
        options: &Arc<RocketMqOptions>,
        policy: RejectionPolicy,
        watchdog: Watchdog,
        layouts: LayoutStore,
        brokers_in_use: BrokersInUse,
        runtime: &'a Runtime,
    ) -> Result<Self, Fault> {
        let (reports, events) = mpsc::unbounded_channel();
        let mut transport = Self {
            options: Arc::clone(options),
            policy,
            watchdog,
            layouts,
            brokers_in_use,
            runtime,
            reports,
            events,
            next_tick: Instant::now(),
            client: Client::new(options.client.clone()),
            packer: Packer::new(options.tags.clone()),
            window: Window::default(),
            topics: Vec::new(),
            indexes: HashMap::new(),
            touched: BTreeSet::new(),
            unconfirming: BTreeSet::new(),
            contact_backoff: PAUSES,
            store_backoff: PAUSES,
        };
        transport.contact_name_server(Duration::ZERO);
        if let Some(name) = options.addressing.topic.literal() {
            let index = transport.topic_named(name)?;
            transport.topics[index].is_needed = true;
        }
        Ok(transport)
    }

    fn handle(&mut self, event: Event, now: Instant) -> Step {
        match event {
            Event::Input => {}
            Event::Contacted(Ok(())) => self.watchdog.note_answer(),
            Event::Contacted(Err(error)) if error.kind() == ErrorKind::Tls => return Err(Fault::Tls(error).into()),
            // The proxy of a hosted service lists no brokers, but has answered.
            Event::Contacted(Err(error))
                if error.kind() == ErrorKind::Invalid && self.client.options().namespace.is_some() =>
            {
                self.watchdog.note_answer();
            }
            Event::Contacted(Err(error)) => {
                self.watchdog.note(error.to_string());
                let pause = self.contact_backoff.next_pause();
                self.contact_name_server(pause);
            }
            Event::Found { topic, outcome } => self.found(topic, outcome, now)?,
            Event::Sent { topic, lane, outcome } => self.sent(topic, lane, outcome, now)?,
            Event::Stored(outcome) => self.stored(outcome)?,
        }
        Ok(())
    }

    /// Gives each of a message's topics a copy, which that passes on to all its queues.
    #[cold]
    fn fan_out(&mut self, ticket: Ticket) -> Result<(), Fault> {
        let subject = Arc::clone(self.window.message(ticket).subject);
        self.window.replace_by_copies(ticket, subject.topics().count());
        for (place, name) in subject.topics().enumerate() {
            let index = self.topic_named(name)?;
            self.topics[index].add(ticket.copy_for(place, None), &self.window);
        }
        Ok(())
    }

    /// The index of the topic that `text` stands for, which is about to get a message.
    fn topic_named(&mut self, text: &str) -> Result<usize, Fault> {
        let index = match self.indexes.get(text) {
            Some(&index) => index,
            None => self.add_topic(text)?,
        };
        self.touched.insert(index);
        Ok(index)
    }

    #[cold]
    fn add_topic(&mut self, text: &str) -> Result<usize, Fault> {
        let name = lookup::checked_name(text)?;
        let next = self.topics.len();
        let index = *self.indexes.entry(name.clone()).or_insert(next);
        self.indexes.insert(text.to_owned(), index);
        if index == next {
            let layout = self.layouts.layout_of(&name);
            self.topics.push(Topic::new(name, layout));
            self.look_up(index);
        }
        Ok(index)
    }

    fn found(&mut self, index: usize, outcome: Result<TopicRoute, Error>, now: Instant) -> Result<(), Fault> {
        let topic = &mut self.topics[index];
        topic.end_lookup(now);
        let hint = match outcome {
            Ok(found) => {
                self.brokers_in_use.lock().insert(topic.name.clone(), found.brokers());
                topic.learn(found, &self.window, now)?
            }
            Err(error) => match Fault::of(&topic.name, &error) {
                Some(fault) => return Err(fault),
                None => Some(error.to_string()),
            },
        };
        if let Some(hint) = hint {
            self.watchdog.note(hint);
        }
        self.touched.insert(index);
        Ok(())
    }

    fn sent(&mut self, index: usize, lane: usize, outcome: Result<(), Error>, now: Instant) -> Result<(), Fault> {
        self.touched.insert(index);
        let topic = &mut self.topics[index];
        match outcome {
            Ok(()) => {
                let lane = &mut topic.lanes[lane];
                lane.confirm();
                if self.unconfirming.remove(&lane.broker) {
                    info!("the RocketMQ broker {:?} confirms messages again", lane.broker);
                }
                lane.finish_request().for_each(|ticket| self.window.count(ticket));
            }
            Err(error) if error.kind() == ErrorKind::Unconfirmed && topic.lanes[lane].accept_unconfirmed() => {
                let lane = &mut topic.lanes[lane];
                if self.unconfirming.insert(lane.broker.clone()) {
                    warn!(
                        "RocketMQ at {error}. Until its disk or replica is repaired, messages are only as safe as it is"
                    );
                }
                lane.finish_request().for_each(|ticket| self.window.count(ticket));
            }
            Err(error) if error.kind() == ErrorKind::Unfit => {
                if let Some(rejected) = topic.lanes[lane].isolate_rejected() {
                    self.give_up(index, lane, rejected, &error)?;
                }
            }
            Err(error) => {
                if let Some(fault) = Fault::of(&topic.name, &error) {
                    return Err(fault);
                }
                topic.lanes[lane].fail(now);
                self.watchdog.note(error.to_string());
            }
        }
        Ok(())
    }

    /// Has a dead letter sent under the message's ticket, or skips the message, or has the stream stop at it.
    #[cold]
    fn give_up(&mut self, topic: usize, lane: usize, mut ticket: Ticket, error: &Error) -> Result<(), Fault> {
        let message = self.window.message(ticket);
        let subject = Arc::clone(message.subject);
        // Its key and values stay out of the log.
        let description = format!(
            "a message of {} bytes ({} on {:?}) to the RocketMQ topic {:?}, as {error}. It has to fit the broker's \
             maxMessageSize, and its headers 32 KiB",
            message.body.unwrap_or_default().len(),
            subject.kind,
            subject.name.to_string(),
            self.topics[topic].name
        );
        let fate = match self.policy.give_up(&subject, ticket.is_dead_letter, &description) {
            Ok(fate) => fate,
            Err(error) => {
                self.window.stop_at(ticket, error);
                if ticket.is_dead_letter {
                    // That of an earlier parcel may come behind it, and the stop waits for that one.
                    self.topics[topic].lanes[lane].finish_request().for_each(drop);
                }
                return Ok(());
            }
        };

        self.topics[topic].lanes[lane].finish_request().for_each(drop);
        ticket.is_dead_letter = true;
        match fate {
            Fate::DeadLetter(name) => {
                let index = self.topic_named(name)?;
                self.topics[index].add(ticket, &self.window);
            }
            Fate::Skip => self.window.count(ticket),
        }
        Ok(())
    }

    fn stored(&mut self, outcome: Result<(), SinkError>) -> Step {
        for index in self.layouts.end_write(outcome.is_ok()) {
            self.topics[index].end_storing(&self.window);
            self.touched.insert(index);
        }
        match outcome {
            Err(SinkError::Interrupted(why)) => self.watchdog.note(format!("cannot store a list of queues: {why}")),
            Err(error) => return Err(Halt::Fatal(error.into())),
            Ok(()) => self.store_backoff.reset(),
        }
        Ok(())
    }

    /// Starts whatever a topic is ready for.
    fn advance_topic(&mut self, index: usize, now: Instant) {
        if self.topics[index].start_lookup(now) {
            self.look_up(index);
        }
        let topic = &mut self.topics[index];
        if let Some(layout) = topic.start_storing() {
            self.layouts.insert(index, &topic.name, layout);
        }
        (0..topic.lanes.len()).for_each(|lane| self.send(index, lane, now));
    }

    fn send(&mut self, index: usize, lane_index: usize, now: Instant) {
        let topic = &mut self.topics[index];
        let ready = Some(&topic.lanes[lane_index]).filter(|lane| lane.is_ready(now));
        let Some((broker, address)) = ready.and_then(|lane| topic.broker_of(lane)) else { return };
        let broker = broker.to_owned();
        let address = address.to_owned();
        let share = Share { index: lane_index as u32, count: topic.lanes.len() as u32 };
        let lane = &mut topic.lanes[lane_index];
        let messages = lane.start_request(&self.window, &self.packer, share);
        let name = topic.name.clone();
        let queue = lane.queue;
        let queues = topic.layout.queues_on(&lane.broker);
        let client = self.client.clone();
        let options = Arc::clone(&self.options);
        self.spawn(async move {
            let to = Destination { group: &options.group, topic: &name, broker: &broker, queue, queues };
            Event::Sent { topic: index, lane: lane_index, outcome: client.send(&address, to, messages).await }
        });
    }

    fn look_up(&self, topic: usize) {
        let client = self.client.clone();
        let options = Arc::clone(&self.options);
        let name = self.topics[topic].name.clone();
        let layout = self.topics[topic].layout.clone();
        self.spawn(async move {
            Event::Found { topic, outcome: lookup::find(&client, &name, layout, &options.retired_brokers).await }
        });
    }

    fn contact_name_server(&self, pause: Duration) {
        let client = self.client.clone();
        self.spawn(async move {
            sleep(pause).await;
            Event::Contacted(client.brokers().await.map(drop))
        });
    }

    fn write_note(&mut self) {
        let Some(write) = self.layouts.start_write() else { return };
        let pause = self.store_backoff.next_pause();
        let pausing = move || write().inspect_err(|_| thread::sleep(pause));
        self.spawn(async move {
            let crashed = |error| Err(Fault::Start(io::Error::from(error)).into());
            Event::Stored(spawn_blocking(pausing).await.unwrap_or_else(crashed))
        });
    }

    fn spawn(&self, task: impl Future<Output = Event> + Send + 'static) {
        let reports = self.reports.clone();
        // Nobody listens once delivery has ended.
        self.runtime.spawn(async move { drop(reports.send(task.await)) });
    }
}
