//! The settings that delivery depends on, as the client library understands them.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;

use super::KafkaOptions;
use super::error::Fault;

/// How soon a topic that gains partitions is noticed, unless `kafka.metadata.max.age.ms` says otherwise.
const REFRESH_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Profile {
    config: ClientConfig,
    /// Set if messages are sent in transactions.
    pub(super) transactional_id: Option<String>,
    pub(super) transaction_timeout: Duration,
    /// The most bytes of a batch that has several messages.
    pub(super) batch_bytes: usize,
    pub(super) max_request_bytes: usize,
    pub(super) compresses: bool,
    pub(super) refresh_interval: Duration,
    /// How long the broker gets to create a topic.
    pub(super) creation_time: Duration,
}

impl Profile {
    /// `name` is the transactional id without its prefix.
    pub(super) fn new(options: &KafkaOptions, name: &str) -> Result<Self, Fault> {
        let settings = &options.settings;
        let mut config = options.settings.producer();
        config.set_log_level(if settings.is_given("debug") {
            RDKafkaLogLevel::Debug
        } else {
            RDKafkaLogLevel::Warning
        });
        config.set("log.thread.name", "false");
        // The library batches by itself while a partition's last request is unanswered, so lingering only adds delay.
        if !settings.is_given("linger.ms") {
            config.set("linger.ms", "0");
        }
        if options.new_topics.as_ref().is_some_and(|new_topics| !new_topics.are_plain()) {
            // The broker would be first, with its own defaults.
            config.set("allow.auto.create.topics", "false");
        }
        // A given id is a prefix, so that streams which share their settings do not fence each other.
        let prefix = config.get("transactional.id").unwrap_or("rowtide");
        let transactional_id = options.is_transactional().then(|| format!("{prefix}-{name}"));
        match &transactional_id {
            Some(id) => config.set("transactional.id", id),
            // Otherwise the client would go on with a partition's next batch after one has been refused.
            None => config.set("enable.gapless.guarantee", "true"),
        };

        let native = config.create_native_config().map_err(Fault::setup)?;
        let text = |name| native.get(name).map_err(Fault::setup);
        let number = |name| text(name).map(|value| value.parse::<u64>().ok());
        let time = |name| number(name).map(|millis| millis.map(Duration::from_millis));
        let refresh = "topic.metadata.refresh.interval.ms";
        let max_request_bytes = settings.max_request_bytes();
        Ok(Self {
            transactional_id,
            transaction_timeout: time("transaction.timeout.ms")?.unwrap_or_default(),
            batch_bytes: number("batch.size")?.map_or(max_request_bytes, |bytes| max_request_bytes.min(bytes as usize)),
            max_request_bytes,
            compresses: text("compression.codec")? != "none",
            refresh_interval: time(refresh)?.filter(|_| settings.is_given(refresh)).unwrap_or(REFRESH_INTERVAL),
            creation_time: time("topic.metadata.propagation.max.ms")?.unwrap_or_default(),
            config,
        })
    }

    /// For a producer whose batches have at most `batch_bytes`, unless they hold a single message.
    pub(super) fn producer_config(&self, batch_bytes: usize) -> ClientConfig {
        let mut config = self.config.clone();
        config.set("batch.size", batch_bytes.max(1).to_string());
        config
    }
}
