//! What the options of NATS, RabbitMQ and Redis mean together.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rowtide_change::{Addressing, KeyFormat, Template, TopicTemplate};
use rowtide_monitor::Diagnostic;
use rowtide_options::{ConfigError, Opt, Settings, Text};

use super::Publisher;
use super::diagnostic::RoundTrip;
use super::sink::PipelinedSink;
use crate::options::broker::{ack_timeout, template};
use crate::options::{DEAD_LETTER_TOPIC, IGNORE_PRODUCER_ERROR, PRODUCER_MAX_IN_FLIGHT};
use crate::spec::Configured;
use crate::{OpenReadback, Sink, SinkConfig, SinkContext, SinkError, StreamMode, SurveyTopics};

pub(crate) struct PipelinedConfig<P: Publisher> {
    /// The options that only this broker has.
    pub(crate) broker: P::Options,
    shared: SharedOptions,
}

#[derive(Debug, Clone)]
pub(super) struct SharedOptions {
    /// A message's topic is its key, routing key or subject.
    addressing: Addressing,
    /// The most messages that are sent before the broker has answered.
    pub(super) depth: usize,
    /// Whether a message that the broker will never take is skipped.
    pub(super) skips_failures: bool,
    /// Whether it runs beside the stream's own instance, whose connections it must leave alone.
    pub(super) is_replay: bool,
    /// How long a message may go unacknowledged before rowtide stops.
    pub(super) ack_timeout: Option<Duration>,
}

impl<P: Publisher> fmt::Debug for PipelinedConfig<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(P::BROKER).field(&self.broker).field(&self.shared).finish()
    }
}

impl<P: Publisher> SinkConfig for PipelinedConfig<P> {
    fn addressing(&self) -> Option<&Addressing> {
        Some(&self.shared.addressing)
    }

    fn open(&self, context: SinkContext) -> Result<Arc<dyn Sink>, SinkError> {
        Ok(Arc::new(PipelinedSink::<P>::new(&self.broker, &self.shared, context)))
    }

    fn resource(&self) -> String {
        P::servers(&self.broker)
    }

    fn check(&self, deadline: Instant) -> Result<String, String> {
        RoundTrip::<P>::new(&self.broker).check(deadline)
    }

    fn topics(&self) -> Option<&dyn SurveyTopics> {
        None
    }

    fn readback(&self) -> Option<&dyn OpenReadback> {
        None
    }
}

type ReadTopic = fn(&Settings, &Opt<Option<Text>>) -> Result<TopicTemplate, ConfigError>;

/// `topic` is for rows and DDL alike.
pub(crate) fn configure<P: Publisher>(
    settings: &Settings,
    mode: StreamMode,
    broker: P::Options,
    topic: TopicTemplate,
    read_topic: ReadTopic,
) -> Configured {
    let addressing = Addressing {
        dead_letter_topic: settings
            .is_set(&DEAD_LETTER_TOPIC)
            .then(|| read_topic(settings, &DEAD_LETTER_TOPIC))
            .transpose()?,
        // These brokers have no keys, so this is the cheapest.
        key_format: KeyFormat::Plain,
        has_partitions: false,
        has_headers: P::has_headers(&broker),
        ..Addressing::to(topic)
    };
    let shared = SharedOptions {
        addressing,
        depth: settings.get(&PRODUCER_MAX_IN_FLIGHT),
        skips_failures: settings.get(&IGNORE_PRODUCER_ERROR),
        is_replay: mode.is_replay,
        ack_timeout: ack_timeout(settings),
    };
    Ok(Arc::new(PipelinedConfig::<P> { broker, shared }))
}

pub(crate) fn verbatim(settings: &Settings, name: &Opt<Option<Text>>) -> Result<TopicTemplate, ConfigError> {
    Ok(TopicTemplate::verbatim(Template::new(&template(settings, name)?)))
}
