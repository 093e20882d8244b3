//! What is known of the topics in use: how many partitions they have, and how large a message may be.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::admin::ResourceSpecifier;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::Producer;
use tracing::info;

use super::KafkaOptions;
use super::admin::{Admin, Presence, Setting, is_passing, look_up};
use super::compaction::CleanupPolicies;
use super::creation::{CLEANUP_POLICY, NewTopics, bad_name, refusal};
use super::error::Fault;
use super::session::{LONGEST_TICK, REQUEST_TIME, Session};
use crate::broker::Step;

/// With more topics than this, all are forgotten and looked up again as they are needed.
pub(super) const MAX_TOPICS: usize = 10_000;
/// Each topic adds this to the time between refreshes, which keeps those to about 1% of the sink's time.
const INTERVAL_PER_TOPIC: Duration = Duration::from_millis(200);
/// A broker forgets a producer that has not written to a partition for long: by default, for a day.
const PRODUCER_MEMORY: Duration = Duration::from_secs(3600);
/// How long an optional topic that could not be had is not asked for again.
const ABSENCE_MEMORY: Duration = Duration::from_secs(10);

/// The names of the topics in use, for the diagnostic.
pub(super) type TopicNames = Arc<Mutex<BTreeSet<String>>>;

pub(super) struct Topic {
    name: String,
    /// For each partition, the serial number of the first record that this producer has sent there.
    first_records: Vec<Option<u64>>,
    first_records_since: Instant,
    /// Its `max.message.bytes`, if we may read that.
    pub(super) limit: Option<usize>,
    refreshed: Instant,
}

impl Topic {
    pub(super) fn partitions(&self) -> i32 {
        self.first_records.len() as i32
    }

    /// Its name, and the first record of `partition`, which must be below [`partitions`](Self::partitions).
    pub(super) fn partition(&mut self, partition: i32) -> (&str, &mut Option<u64>) {
        (&self.name, &mut self.first_records[partition as usize])
    }

    /// Returns whether there was an answer.
    fn read_settings(&mut self, session: &mut Session, admin: &Admin, policies: &CleanupPolicies) -> Step<bool> {
        let request = admin.settings(ResourceSpecifier::Topic(&self.name), ["max.message.bytes", CLEANUP_POLICY]);
        let [limit, policy] = session.wait_for(request)?;
        if let Setting::Value(policy) = policy {
            policies.learn(&self.name, &policy);
        }
        self.limit = match limit {
            Setting::Value(bytes) => bytes.parse().ok(),
            Setting::Withheld => None,
            Setting::Unanswered => return Ok(false),
        };
        Ok(true)
    }
}

/// What a topic is wanted for, which matters if it is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Changes,
    /// The events of an outbox.
    Events,
    /// The markers of transactions.
    Markers,
    /// Messages that are dropped if it cannot be had.
    Optional,
}

/// A topic that is waited for.
struct Awaited {
    name: String,
    since: Instant,
    /// The answer to its creation, unless that is still to be asked for.
    creation: Option<Result<(), Code>>,
}

pub(super) struct Topics {
    new_topics: Option<NewTopics>,
    policies: Arc<CleanupPolicies>,
    admin: Arc<Admin>,
    names: TopicNames,
    topics: Vec<Topic>,
    places: HashMap<String, usize>,
    /// The place of the topic that was asked for last, if that was for the parcel at hand.
    last: Option<usize>,
    /// When the parcel at hand came.
    now: Instant,
    /// When a refresh last got no answer. The next topic's would only lose as much time again.
    unanswered: Option<Instant>,
    awaited: Option<Awaited>,
    /// When optional topics were last found absent.
    absent: HashMap<String, Instant>,
}

impl Topics {
    pub(super) fn new(admin: Arc<Admin>, names: TopicNames, options: &KafkaOptions) -> Self {
        Self {
            new_topics: options.new_topics.clone(),
            policies: Arc::clone(&options.policies),
            admin,
            names,
            topics: Vec::new(),
            places: HashMap::new(),
            last: None,
            now: Instant::now(),
            unanswered: None,
            awaited: None,
            absent: HashMap::new(),
        }
    }

    /// Sets the clock, once a parcel.
    pub(super) fn set_time(&mut self, now: Instant) {
        self.now = now;
        self.last = None;
    }

    pub(super) fn clear(&mut self) {
        self.topics.clear();
        self.places.clear();
        self.last = None;
    }

    /// The lowest `max.message.bytes` that is known.
    pub(super) fn lowest_limit(&self) -> Option<usize> {
        self.topics.iter().filter_map(|topic| topic.limit).min()
    }

    /// The topic of that name, which is created and waited for if it is new.
    #[inline]
    pub(super) fn get(&mut self, session: &mut Session, name: &str, need: Need) -> Step<&mut Topic> {
        let place = match self.last.filter(|place| self.topics[*place].name == name) {
            Some(place) => place,
            None => self.find(session, name, need)?,
        };
        self.last = Some(place);
        Ok(&mut self.topics[place])
    }

    /// Like [`get`](Self::get), and asks for its limit again, which an operator may just have raised.
    pub(super) fn get_with_fresh_limit(&mut self, session: &mut Session, name: &str, need: Need) -> Step<&mut Topic> {
        let place = self.find(session, name, need)?;
        self.topics[place].read_settings(session, &self.admin, &self.policies)?;
        Ok(&mut self.topics[place])
    }

    /// Whether a topic exists or can be created, for messages that are dropped otherwise.
    #[cold]
    pub(super) fn can_have(&mut self, session: &mut Session, name: &str) -> Step<bool> {
        if self.absent.get(name).is_some_and(|since| since.elapsed() < ABSENCE_MEMORY) {
            return Ok(false);
        }
        let Err(fault) = session.persist(|session| self.try_to_add(session, name, Need::Optional))? else {
            return Ok(true);
        };
        if self.absent.len() == MAX_TOPICS {
            self.absent.clear();
        }
        if self.absent.insert(name.to_owned(), Instant::now()).is_none() {
            info!("going on without a topic that holds no rows: {fault}");
        }
        Ok(false)
    }

    /// Makes one attempt to get to know a topic. Returns its place, or why it cannot be had, once that is clear.
    pub(super) fn try_to_add(
        &mut self,
        session: &mut Session,
        name: &str,
        need: Need,
    ) -> Step<Option<Result<usize, Fault>>> {
        if let Some(place) = self.places.get(name) {
            return Ok(Some(Ok(*place)));
        }
        let awaited = self.awaited.take().filter(|awaited| awaited.name == name);
        match look_up(session.producer.client(), name) {
            Ok(Presence::Partitions(count)) => Ok(Some(Ok(self.add(session, name, count)?))),
            Ok(Presence::Unknown) => Ok(None),
            Ok(Presence::Missing) => {
                let new = || Awaited { name: name.to_owned(), since: Instant::now(), creation: None };
                Ok(self.await_creation(session, awaited.unwrap_or_else(new), need)?.map(Err))
            }
            Err(Fault::TopicName(_)) => Ok(Some(Err(bad_name(&self.admin, name)))),
            Err(fault) => Ok(Some(Err(fault))),
        }
    }

    /// Has a missing topic created, and waits a moment for it. Returns why it will not come, once that is clear.
    fn await_creation(&mut self, session: &mut Session, mut awaited: Awaited, need: Need) -> Step<Option<Fault>> {
        let name = &*awaited.name;
        // A broker that is restarting may be missing for the replicas.
        let is_due = matches!(awaited.creation, None | Some(Err(Code::InvalidReplicationFactor)));
        if let Some(new_topics) = self.new_topics.as_ref().filter(|_| is_due) {
            let is_for_events = matches!(need, Need::Events | Need::Markers);
            awaited.creation = match self.admin.create_topic(session, &new_topics.request(name, is_for_events))? {
                Ok(()) => {
                    info!("created the Kafka topic {name:?}");
                    Some(Ok(()))
                }
                Err(Code::TopicAlreadyExists) => Some(Ok(())),
                Err(code) => Some(Err(code)).filter(|_| !is_passing(code)),
            };
        }
        let creation_time = session.profile.creation_time;
        let is_plain = self.new_topics.as_ref().is_none_or(NewTopics::are_plain);
        let patience = match awaited.creation {
            Some(Ok(())) => creation_time,
            Some(Err(code)) if code == Code::InvalidTopic || !is_plain && code != Code::InvalidReplicationFactor => {
                Duration::ZERO
            }
            // The broker may yet create it by itself.
            _ if need == Need::Optional => creation_time.min(REQUEST_TIME),
            _ => creation_time,
        };
        if awaited.since.elapsed() >= patience {
            return Ok(Some(match awaited.creation {
                Some(Err(code)) => refusal(&self.admin, name, code),
                Some(Ok(())) | None => Fault::NoTopic(awaited.name),
            }));
        }
        session.watchdog.note(format!("the topic {name:?} does not exist"));
        session.producer.poll(if awaited.creation == Some(Ok(())) { LONGEST_TICK / 10 } else { LONGEST_TICK });
        self.awaited = Some(awaited);
        Ok(None)
    }

    fn find(&mut self, session: &mut Session, name: &str, need: Need) -> Step<usize> {
        let place = match session.persist(|session| self.try_to_add(session, name, need))? {
            // No value in an outbox may stop the stream.
            Err(Fault::TopicCollides { other, .. }) if need == Need::Events => {
                info!(
                    "events for the Kafka topic {name:?} go to {other:?}, since Kafka takes `.` and `_` for the same"
                );
                let place = self.find(session, &other, Need::Changes)?;
                self.places.insert(name.to_owned(), place);
                place
            }
            outcome => outcome?,
        };
        let interval = session.profile.refresh_interval.max(INTERVAL_PER_TOPIC * self.topics.len() as u32);
        let refreshed = self.topics[place].refreshed;
        if self.now.saturating_duration_since(self.unanswered.map_or(refreshed, |time| time.max(refreshed))) > interval
        {
            self.refresh(session, place)?;
        }
        Ok(place)
    }

    fn add(&mut self, session: &mut Session, name: &str, partitions: i32) -> Step<usize> {
        if self.places.len() >= MAX_TOPICS {
            // A topic may have grown by the time that it is looked up again.
            session.drain()?;
            self.clear();
        }
        let first_records = vec![None; partitions as usize];
        let now = Instant::now();
        let place = self.topics.len();
        let mut topic =
            Topic { name: name.to_owned(), first_records, first_records_since: now, limit: None, refreshed: now };
        topic.read_settings(session, &self.admin, &self.policies)?;
        let mut names = self.names.lock();
        if names.len() < MAX_TOPICS {
            names.insert(name.to_owned());
        }
        self.places.insert(name.to_owned(), place);
        self.topics.push(topic);
        Ok(place)
    }

    /// Without an answer, what is known stays in use.
    fn refresh(&mut self, session: &mut Session, place: usize) -> Step {
        let topic = &mut self.topics[place];
        let Presence::Partitions(count) = look_up(session.producer.client(), &topic.name)? else {
            self.unanswered = Some(Instant::now());
            return Ok(());
        };
        // Topics do not shrink, so a lower count comes from a broker that has not caught up.
        if count > topic.partitions() {
            // Keys are about to move. Their earlier messages get into the old partitions before any is in a new one.
            session.drain()?;
            info!("the Kafka topic {:?} has grown from {} to {count} partitions", topic.name, topic.partitions());
            topic.first_records.resize(count as usize, None);
        }
        topic.refreshed = Instant::now();
        if topic.refreshed - topic.first_records_since > PRODUCER_MEMORY {
            topic.first_records.fill(None);
            topic.first_records_since = topic.refreshed;
        }
        if !topic.read_settings(session, &self.admin, &self.policies)? {
            self.unanswered = Some(Instant::now());
        }
        Ok(())
    }
}
