//! Which topics Kafka compacts, for the encoder, which asks from the decoder's thread.
//!
//! Where the answer cannot be had, a topic counts as compacted: what an encoder then sends is right on any topic.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Once, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::admin::ResourceSpecifier;
use tracing::warn;

use super::admin::{Admin, Presence, Setting, look_up};
use super::creation::{CLEANUP_POLICY, NewTopics};
use super::session::{LONGEST_TICK, REQUEST_TIME, poll_once};
use super::topics::MAX_TOPICS;
use crate::broker::{Signals, Watchdog};

const POLL_INTERVAL: Duration = Duration::from_millis(1);

pub(super) struct CleanupPolicies {
    /// Whether each topic is compacted. The sink keeps those up to date that it sends to.
    known: Mutex<HashMap<String, bool>>,
    /// That of the latest sink. A tool that opens none asks nothing.
    link: Mutex<Option<Link>>,
    /// What rowtide's new topics get, if not the broker's default.
    given: Option<bool>,
    warning: Once,
}

#[derive(Clone)]
pub(super) struct Link {
    pub(super) admin: Weak<Admin>,
    pub(super) servers: String,
    pub(super) ack_timeout: Option<Duration>,
    pub(super) signals: Signals,
}

impl Link {
    /// Repeats `ask` until it has an answer, for as long as the sink would wait.
    pub(super) fn persist<T>(self, ask: impl Fn(&Admin) -> Option<T>) -> Option<T> {
        let mut watchdog = Watchdog::new("Kafka", &self.servers, self.ack_timeout, self.signals);
        watchdog.arm(Instant::now());
        watchdog.restart();
        while let Some(admin) = self.admin.upgrade().filter(|_| watchdog.check().is_ok()) {
            if let Some(answer) = ask(&admin) {
                return Some(answer);
            }
            thread::sleep(LONGEST_TICK);
        }
        None
    }
}

impl CleanupPolicies {
    pub(super) fn new(new_topics: Option<&NewTopics>) -> Arc<Self> {
        let given = new_topics.and_then(|new_topics| new_topics.setting(CLEANUP_POLICY)).map(compacts);
        Arc::new(Self { known: Mutex::default(), link: Mutex::default(), given, warning: Once::new() })
    }

    pub(super) fn connect(&self, link: Link) {
        *self.link.lock() = Some(link);
    }

    /// Notes a topic's `cleanup.policy`.
    pub(super) fn learn(&self, topic: &str, policy: &str) {
        self.remember(topic, compacts(policy));
    }

    /// Waits for Kafka as long as the sink would.
    pub(super) fn is_compacted(&self, topic: &str) -> bool {
        if let Some(&is_compacted) = self.known.lock().get(topic) {
            return is_compacted;
        }
        let Some(link) = self.link() else { return self.given.unwrap_or(false) };
        let answer = link.persist(|admin| self.ask(admin, topic));
        answer.inspect(|&is_compacted| self.remember(topic, is_compacted)).unwrap_or(true)
    }

    pub(super) fn link(&self) -> Option<Link> {
        self.link.lock().clone()
    }

    /// `None` if no broker answers.
    fn ask(&self, admin: &Admin, topic: &str) -> Option<bool> {
        match look_up(admin.client(), topic) {
            Ok(Presence::Unknown) => None,
            Ok(Presence::Missing) => self.given.or_else(|| {
                let cluster = admin.client().fetch_metadata(Some(topic), REQUEST_TIME).ok()?;
                let broker = ResourceSpecifier::Broker(cluster.brokers().first()?.id());
                // Kafka's own default is not to compact.
                Some(policy(admin, broker, "log.cleanup.policy").unwrap_or(false))
            }),
            Ok(Presence::Partitions(_)) => {
                let is_compacted = policy(admin, ResourceSpecifier::Topic(topic), CLEANUP_POLICY);
                Some(is_compacted.unwrap_or_else(|| self.assume_compacted(topic)))
            }
            // The sink stops with the remedy, if a message goes there.
            Err(_) => Some(true),
        }
    }

    fn assume_compacted(&self, topic: &str) -> bool {
        self.warning.call_once(|| {
            warn!(
                "cannot tell whether the Kafka topic {topic:?} is compacted, so changed keys are sent as if it were. \
                 Grant rowtide's user DescribeConfigs, or set key_changes"
            );
        });
        true
    }

    fn remember(&self, topic: &str, is_compacted: bool) {
        let mut known = self.known.lock();
        if known.len() >= MAX_TOPICS && !known.contains_key(topic) {
            known.clear();
        }
        known.insert(topic.to_owned(), is_compacted);
    }
}

impl fmt::Debug for CleanupPolicies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CleanupPolicies")
    }
}

fn compacts(policy: &str) -> bool {
    policy.contains("compact")
}

/// Whether the setting `name` says to compact, if the broker tells.
fn policy(admin: &Admin, of: ResourceSpecifier<'_>, name: &str) -> Option<bool> {
    read_setting(admin, of, name).map(|policy| compacts(&policy))
}

/// The setting `name`, if the broker tells. The client ends a request that takes too long.
pub(super) fn read_setting(admin: &Admin, of: ResourceSpecifier<'_>, name: &str) -> Option<String> {
    let mut answer = std::pin::pin!(admin.settings(of, [name]));
    loop {
        match poll_once(answer.as_mut()) {
            Some([Setting::Value(value)]) => return Some(value),
            Some([Setting::Withheld | Setting::Unanswered]) => return None,
            None => thread::sleep(POLL_INTERVAL),
        }
    }
}
