//! A second client, for questions about topics. It creates none unasked, and its requests never queue behind messages.

use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier};
use rdkafka::client::{Client, ClientContext, DefaultClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::KafkaSettings;
use super::error::Fault;
use super::session::{REQUEST_TIME, Session};
use crate::broker::Step;

/// A controller may take a while to create a topic.
const CREATION_TIME: Duration = Duration::from_secs(10);

pub(super) struct Admin(AdminClient<DefaultClientContext>);

/// What a broker says about a topic.
pub(super) enum Presence {
    Partitions(i32),
    Missing,
    /// No answer, or one that will change.
    Unknown,
}

/// What a broker says about one setting of its own, or of a topic.
pub(super) enum Setting {
    Value(String),
    /// Most likely for want of the DescribeConfigs permission.
    Withheld,
    Unanswered,
}

impl Admin {
    pub(super) fn new(settings: &KafkaSettings) -> Result<Self, Fault> {
        let mut config = settings.client();
        // Nothing polls this client, so its log would pile up.
        config.set_log_level(RDKafkaLogLevel::Emerg);
        // The end of a partition is to include open transactions.
        config.set("allow.auto.create.topics", "false").set("isolation.level", "read_uncommitted");
        config.create().map(Self).map_err(Fault::setup)
    }

    pub(super) fn client(&self) -> &Client {
        self.0.inner()
    }

    /// Several settings of a topic or a broker, in one request.
    pub(super) async fn settings<const N: usize>(&self, of: ResourceSpecifier<'_>, names: [&str; N]) -> [Setting; N] {
        let options = AdminOptions::new().request_timeout(Some(REQUEST_TIME));
        let Ok(resources) = self.0.describe_configs(&[of], &options).await else {
            return names.map(|_| Setting::Unanswered);
        };
        let value = |name| resources.iter().flatten().find_map(|resource| resource.get(name)?.value.clone());
        names.map(|name| value(name).map_or(Setting::Withheld, Setting::Value))
    }

    pub(super) fn setting(&self, session: &mut Session, of: ResourceSpecifier<'_>, name: &str) -> Step<Setting> {
        session.wait_for(self.settings(of, [name])).map(|[setting]| setting)
    }

    pub(super) fn create_topic(&self, session: &mut Session, topic: &NewTopic<'_>) -> Step<Result<(), Code>> {
        self.request_topic(session, topic, AdminOptions::new())
    }

    /// What [`create_topic`](Self::create_topic) would give. Nothing is created.
    pub(super) fn validate_topic(&self, session: &mut Session, topic: &NewTopic<'_>) -> Step<Result<(), Code>> {
        self.request_topic(session, topic, AdminOptions::new().validate_only(true))
    }

    fn request_topic(
        &self,
        session: &mut Session,
        topic: &NewTopic<'_>,
        options: AdminOptions,
    ) -> Step<Result<(), Code>> {
        let options = options.request_timeout(Some(CREATION_TIME)).operation_timeout(Some(CREATION_TIME));
        Ok(match session.wait_for(self.0.create_topics([topic], &options))? {
            Ok(topics) => topics.into_iter().try_for_each(|topic| topic.map(drop).map_err(|(_, code)| code)),
            Err(error) if error.rdkafka_error_code() == Some(Code::UnsupportedFeature) => Err(Code::UnsupportedFeature),
            Err(_) => Err(Code::RequestTimedOut),
        })
    }

    /// The topic that keeps one called `name` from being created, since Kafka takes `.` and `_` for the same there.
    pub(super) fn topic_like(&self, name: &str) -> Option<String> {
        let cluster = self.client().fetch_metadata(None, REQUEST_TIME).ok()?;
        let unified = name.replace('.', "_");
        let mut names = cluster.topics().iter().map(|topic| topic.name());
        names.find(|other| *other != name && other.replace('.', "_") == unified).map(str::to_owned)
    }
}

/// Whether a request to create a topic is worth repeating after this answer.
pub(super) fn is_passing(code: Code) -> bool {
    matches!(code, Code::RequestTimedOut | Code::NotController | Code::ThrottlingQuotaExceeded)
}

/// Asks a broker about `topic`. A producer's client has the broker create a missing one, where that is allowed.
pub(super) fn look_up(client: &Client<impl ClientContext>, topic: &str) -> Result<Presence, Fault> {
    let metadata = client.fetch_metadata(Some(topic), REQUEST_TIME).ok();
    let Some(found) = metadata.as_ref().and_then(|metadata| metadata.topics().first()) else {
        return Ok(Presence::Unknown);
    };
    match (found.error().map(Code::from), i32::try_from(found.partitions().len())) {
        (None, Ok(count @ 1..)) => Ok(Presence::Partitions(count)),
        (None, _) => Ok(Presence::Unknown),
        (Some(Code::UnknownTopicOrPartition | Code::InvalidReplicationFactor), _) => Ok(Presence::Missing),
        (Some(code), _) => Fault::of_topic(topic, code).map_or(Ok(Presence::Unknown), Err),
    }
}
