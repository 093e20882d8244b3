//! What Kafka would say to a sink, without one: no topic is created, no message sent, and no producer fenced.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rdkafka::admin::ResourceSpecifier;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::Producer;
use rowtide_monitor::Diagnostic;
use uuid::Uuid;

use super::KafkaOptions;
use super::admin::{Admin, Setting, is_passing, look_up};
use super::creation::{bad_name, refusal};
use super::diagnostic::RoundTrip;
use super::error::Fault;
use super::position::PositionTopic;
use super::profile::Profile;
use super::session::{LONGEST_TICK, Session};
use crate::broker::{Halt, Signals, Step, Watchdog};
use crate::{SinkError, SurveyTopics, TopicSurvey};

/// Of the topics that a broker does not list, so many are asked for by name, which tells if they are forbidden.
const MAX_LOOKUPS: usize = 10;

impl KafkaOptions {
    /// Logs in, and makes the round trip of the sink's diagnostic.
    pub(super) fn probe(&self, deadline: Instant) -> Result<String, String> {
        Probe::connect(self, deadline).map_err(describe)?.round_trip(BTreeSet::new())
    }
}

impl SurveyTopics for KafkaOptions {
    /// Asks about `topics`, and under exactly-once about that of the position.
    fn survey(&self, topics: &BTreeSet<String>, deadline: Instant) -> Result<TopicSurvey, String> {
        Probe::connect(self, deadline).and_then(|mut probe| probe.survey(topics)).map_err(describe)
    }
}

struct Probe<'a> {
    options: &'a KafkaOptions,
    session: Session,
    admin: Arc<Admin>,
    deadline: Instant,
}

impl<'a> Probe<'a> {
    /// Only a producer's client tells why it cannot log in.
    fn connect(options: &'a KafkaOptions, deadline: Instant) -> Step<Self> {
        let servers = options.settings.bootstrap_servers();
        let signals = Signals::new(Arc::new(|| false));
        let watchdog = Watchdog::new("Kafka", servers, None, signals);
        let mut session = Session::new(Profile::new(options, &Uuid::new_v4().to_string())?, watchdog, usize::MAX)?;
        session.persist(|session| match session.producer.client().fetch_cluster_id(LONGEST_TICK) {
            None if Instant::now() > deadline => Err(Halt::Retry(format!(
                "no broker answers at {servers}{}. Check kafka.bootstrap.servers and kafka.security.protocol, and that \
                 the brokers run",
                session.watchdog.hint()
            ))),
            answer => Ok(answer),
        })?;
        Ok(Self { options, session, admin: Arc::new(Admin::new(&options.settings)?), deadline })
    }

    fn round_trip(&self, topics: BTreeSet<String>) -> Result<String, String> {
        let servers = self.options.settings.bootstrap_servers();
        RoundTrip::new(servers, Arc::clone(&self.admin), Arc::new(Mutex::new(topics))).check(self.deadline)
    }

    fn survey(&mut self, topics: &BTreeSet<String>) -> Step<TopicSurvey> {
        let cluster = self.admin.client().fetch_metadata(None, self.deadline.saturating_duration_since(Instant::now()));
        let cluster = cluster.map_err(|error| Halt::Retry(format!("no broker lists its topics: {error}")))?;
        let listed: BTreeSet<_> = cluster.topics().iter().map(|topic| topic.name().to_owned()).collect();
        let mut survey =
            TopicSurvey { missing: topics.difference(&listed).cloned().collect(), ..TopicSurvey::default() };

        let refused = survey.missing.iter().take(MAX_LOOKUPS).find_map(|name| look_up(self.admin.client(), name).err());
        if let Some(fault) = refused {
            // What the user may not see need not be missing.
            survey.missing.clear();
            survey.faults.push(fault.to_string());
        } else if let Some((first, broker)) = survey.missing.first().zip(cluster.brokers().first()) {
            let creation = self.creation_of(first, broker.id())?;
            survey.creates_topics = creation.as_ref().map(Result::is_ok);
            survey.faults.extend(creation.and_then(Result::err).map(|fault| fault.to_string()));
            let unified: BTreeSet<_> = listed.iter().map(|name| name.replace('.', "_")).collect();
            let collides = survey.missing.iter().skip(1).find(|name| unified.contains(&name.replace('.', "_")));
            survey.faults.extend(collides.map(|name| bad_name(&self.admin, name).to_string()));
        }
        survey.faults.extend(self.round_trip(topics & &listed).err());
        if self.options.exactly_once {
            let name = &self.options.position_topic;
            let checked = match listed.contains(name) {
                true => PositionTopic::new(name, Uuid::nil(), Arc::clone(&self.admin)).check_policy(&mut self.session),
                false => look_up(self.admin.client(), name).map(drop).map_err(Halt::from),
            };
            survey.faults.extend(checked.err().map(describe));
        }
        Ok(survey)
    }

    /// Whether rowtide or else the broker would create the topic `name`, if that can be told.
    fn creation_of(&mut self, name: &str, broker: i32) -> Step<Option<Result<(), Fault>>> {
        let mut fault = Fault::NoTopic(name.to_owned());
        if let Some(new_topics) = &self.options.new_topics {
            match self.admin.validate_topic(&mut self.session, &new_topics.request(name, false))? {
                Ok(()) | Err(Code::TopicAlreadyExists) => return Ok(Some(Ok(()))),
                Err(code) if is_passing(code) => return Ok(None),
                // A broker that takes no such request may still create topics by itself.
                Err(code @ Code::UnsupportedFeature) if new_topics.are_plain() => {
                    fault = refusal(&self.admin, name, code)
                }
                Err(code) => return Ok(Some(Err(refusal(&self.admin, name, code)))),
            }
        }
        let broker = ResourceSpecifier::Broker(broker);
        Ok(match self.admin.setting(&mut self.session, broker, "auto.create.topics.enable")? {
            Setting::Value(creates) => Some(if creates == "true" { Ok(()) } else { Err(fault) }),
            Setting::Withheld | Setting::Unanswered => None,
        })
    }
}

fn describe(halt: Halt) -> String {
    SinkError::from(halt).to_string()
}
