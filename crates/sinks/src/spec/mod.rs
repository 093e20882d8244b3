//! The list of producers, and what each has to provide.

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rowtide_change::Addressing;
use rowtide_monitor::Metrics;
use rowtide_options::{ConfigError, Group, Note, Settings};
use uuid::Uuid;

use crate::file::OUTPUT_FILE;
use crate::options::{PRODUCER, PRODUCER_GROUP, unsupported};
use crate::{NoteStore, Notes, Patience, Readback, ReadbackError, Sink, SinkError, TopicSurvey};

/// Every value of `--producer`, in the order of the help.
pub(crate) const SINKS: &[SinkSpec] = &[
    crate::stdout::SPEC,
    crate::file::SPEC,
    crate::kafka::SPEC,
    crate::rocketmq::SPEC,
    SinkSpec::unsupported("kinesis", Some(&unsupported::KINESIS_GROUP)),
    SinkSpec::unsupported("sqs", Some(&unsupported::SQS_GROUP)),
    SinkSpec::unsupported("sns", Some(&unsupported::SNS_GROUP)),
    crate::nats::SPEC,
    SinkSpec::unsupported("pubsub", Some(&unsupported::PUBSUB_GROUP)),
    SinkSpec::unsupported("bigquery", Some(&unsupported::BIGQUERY_GROUP)),
    crate::rabbitmq::SPEC,
    crate::redis::SPEC,
    crate::discard::SPEC,
    SinkSpec::unsupported("custom", Some(&unsupported::CUSTOM_GROUP)),
    SinkSpec::unsupported("profiler", None),
    SinkSpec::unsupported("buffer", None),
];

/// One value of `--producer`.
pub struct SinkSpec {
    pub(crate) name: &'static str,
    /// Its own. They are declared in every build, so that one configuration suits all.
    pub(crate) options: Option<&'static Group>,
    pub(crate) kind: Kind,
    pub(crate) build: Build,
}

/// Which of the shared options apply to a producer.
pub(crate) enum Kind {
    /// None does.
    Local,
    /// Those of acknowledgements and of partitions.
    Partitioned,
    /// Those of acknowledgements, and `producer_max_in_flight`.
    Pipelined,
}

/// Whether this build has a producer.
pub(crate) enum Build {
    /// It has, and this reads its options.
    Included(fn(&Settings, StreamMode, &mut Vec<Note>) -> Configured),
    /// It lacks the cargo feature of the producer's name.
    #[allow(dead_code, reason = "the default build has every feature")]
    LeftOut,
    /// Only Maxwell has it.
    Unsupported,
}

pub(crate) type Configured = Result<Arc<dyn SinkConfig>, ConfigError>;

/// The [`Build`] of a producer that needs a cargo feature.
macro_rules! if_built {
    ($feature:literal, $read:path) => {{
        #[cfg(feature = $feature)]
        let build = $crate::spec::Build::Included($read);
        #[cfg(not(feature = $feature))]
        let build = $crate::spec::Build::LeftOut;
        build
    }};
}
pub(crate) use if_built;

/// How the stream runs, as far as that changes a producer.
#[derive(Debug, Clone, Copy, Default)]
pub struct StreamMode {
    /// Whether it runs beside the stream's own instance, which it must leave alone.
    pub is_replay: bool,
    /// Whether instances take turns under `ha`, so that each has to fence the one before.
    pub takes_turns: bool,
}

impl SinkSpec {
    const fn unsupported(name: &'static str, options: Option<&'static Group>) -> Self {
        Self { name, options, kind: Kind::Local, build: Build::Unsupported }
    }

    /// The options of all producers.
    pub fn groups() -> impl Iterator<Item = &'static Group> {
        [&PRODUCER_GROUP].into_iter().chain(SINKS.iter().filter_map(|spec| spec.options))
    }

    /// Reads the options of the producer that `settings` select.
    pub fn configure(
        settings: &Settings,
        mode: StreamMode,
        notes: &mut Vec<Note>,
    ) -> Result<Arc<dyn SinkConfig>, ConfigError> {
        let name = settings.get(&PRODUCER);
        if name != crate::file::SPEC.name && settings.is_set(&OUTPUT_FILE) {
            notes.push(settings.warning(&OUTPUT_FILE, "is ignored without `producer=file`"));
        }
        let Some(Self { build: Build::Included(read), .. }) = SINKS.iter().find(|spec| spec.name == name) else {
            let problem = format!("is `{name}`, which this build lacks; build with `--features {name}`");
            return Err(settings.invalid(&PRODUCER, problem));
        };
        read(settings, mode, notes)
    }
}

/// A destination with its checked options. `Debug` shows no secret.
pub trait SinkConfig: Any + Debug + Send + Sync {
    /// The topic, key and partition of each message, if the destination has any.
    fn addressing(&self) -> Option<&Addressing>;

    /// Opens a sink. A stream opens another after each [`SinkError::Interrupted`].
    fn open(&self, context: SinkContext) -> Result<Arc<dyn Sink>, SinkError>;

    /// Its address or path, without any secret.
    fn resource(&self) -> String;

    /// For `rowtide doctor`: whether it would take messages. This changes nothing there, and fences nobody.
    fn check(&self, deadline: Instant) -> Result<String, String>;

    /// Set if it has topics, which `rowtide doctor` asks about and a script may choose.
    fn topics(&self) -> Option<&dyn SurveyTopics>;

    /// Set if it keeps its messages, so that `rowtide verify` can read them.
    fn readback(&self) -> Option<&dyn OpenReadback>;

    /// What becomes of changes.
    fn output(&self) -> Output {
        Output::Messages
    }
}

/// What becomes of a stream's changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// They are sent as messages.
    Messages,
    /// They are messages on standard output, where nothing else may be printed.
    Stdout,
    /// They are dropped.
    Dropped,
    /// They are passed on as typed records.
    Records,
}

/// A destination that has topics.
pub trait SurveyTopics {
    /// Asks about `topics`, and creates none.
    fn survey(&self, topics: &BTreeSet<String>, deadline: Instant) -> Result<TopicSurvey, String>;
}

/// A destination that keeps its messages.
pub trait OpenReadback {
    /// `notes` are those of the stream.
    fn open_readback(&self, notes: &dyn NoteStore, patience: Patience) -> Result<Box<dyn Readback>, ReadbackError>;
}

/// What a sink needs of the stream that it serves.
pub struct SinkContext {
    /// The same through restarts.
    pub stream_id: Uuid,
    /// Counts the messages that are given up on.
    pub metrics: Arc<Metrics>,
    /// The same for every sink that the stream opens.
    pub carryover: Carryover,
    /// What earlier sinks have written down.
    pub notes: Notes,
    /// Whether the stream has been asked to stop, so that a destination that is silent is waited for no longer.
    pub is_stopping: Arc<dyn Fn() -> bool + Send + Sync>,
}

/// What a sink that is interrupted leaves in memory for the next one.
#[derive(Clone, Default)]
pub struct Carryover(Arc<OnceLock<Arc<dyn Any + Send + Sync>>>);

impl Carryover {
    /// The stream's one value, which starts as the default.
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        Arc::clone(self.0.get_or_init(|| Arc::new(T::default()))).downcast().unwrap_or_default()
    }
}

#[cfg(test)]
pub(crate) mod tests;
