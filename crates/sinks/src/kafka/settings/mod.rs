//! `kafka.*`: settings in the names of the Java client or of librdkafka, made into librdkafka's.
//!
//! Each step takes the settings that it knows out of a `Translation`. What no step takes must be librdkafka's own, so
//! no setting is passed over in silence. `docs/kafka-settings.md` lists the outcome for each.

mod connection;
mod delivery;
mod jaas;
mod kerberos;
mod oidc;
mod options;
mod report;
mod rest;
mod sasl;
mod stores;
#[cfg(test)]
mod tests;
mod tls;
mod translation;
mod tuning;

use std::collections::BTreeMap;
use std::fmt;

pub use options::KafkaOptions;
use rdkafka::ClientConfig;
pub use report::{SettingError, SettingNote};
use translation::{Translation, main_name};
use tuning::Limits;

/// How the names of the settings start that concern reaching a broker and logging in.
const CONNECTION: &[&str] = &[
    "api.version.",
    "bootstrap.",
    "broker.",
    "client.",
    "connections.",
    "debug",
    "enable.metrics.",
    "enable.sasl.",
    "enable.ssl.",
    "https.",
    "log",
    "metadata.recovery.",
    "reconnect.",
    "sasl.",
    "security.",
    "socket.",
    "ssl.",
];

/// The checked settings of the Kafka client. `Debug` shows their names and no values.
#[derive(Clone)]
pub struct KafkaSettings {
    /// What follows from the user's settings, by librdkafka's main names.
    given: BTreeMap<String, String>,
    /// Where librdkafka's own defaults would not do.
    defaults: BTreeMap<String, String>,
    limits: Limits,
}

impl KafkaSettings {
    /// Translates settings whose names lack the `kafka.`, and gives the notes that belong in a log.
    ///
    /// Key stores and trust stores are read now. Nothing connects.
    ///
    /// # Errors
    /// If `bootstrap.servers` is missing, or a setting cannot be honoured.
    pub fn translate(
        pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
        is_transactional: bool,
    ) -> Result<(Self, Vec<SettingNote>), SettingError> {
        let mut work = Translation::new(pairs.into_iter().map(|(name, value)| (name.into(), value.into())))?;
        rest::sift(&mut work)?;
        connection::translate(&mut work)?;
        delivery::translate(&mut work, is_transactional)?;
        let limits = tuning::translate(&mut work)?;
        rest::pass_on(&mut work)?;
        Ok((Self { given: work.given, defaults: work.defaults, limits }, work.notes))
    }

    /// The configuration of a producer: idempotent, with `acks=all` and retries without end, whatever was given.
    ///
    /// It holds secrets, not all of which its `Debug` hides.
    pub fn producer(&self) -> ClientConfig {
        self.values().collect()
    }

    /// Only what it takes to connect and log in: for a consumer or an admin client.
    pub(super) fn client(&self) -> ClientConfig {
        self.values().filter(|(name, _)| CONNECTION.iter().any(|start| name.starts_with(start))).collect()
    }

    /// The brokers that are asked first, separated by commas.
    pub fn bootstrap_servers(&self) -> &str {
        self.given.get(connection::BOOTSTRAP_SERVERS).map_or("", String::as_str)
    }

    /// `max.request.size`.
    pub(super) fn max_request_bytes(&self) -> usize {
        self.limits.request_bytes
    }

    /// `buffer.memory`. librdkafka is not told: it is for the sink to keep.
    pub(super) fn buffer_bytes(&self) -> usize {
        self.limits.buffer_bytes
    }

    /// Whether the user's settings decide librdkafka's setting `name`, so that a default must not replace it.
    pub(super) fn is_given(&self, name: &str) -> bool {
        self.given.contains_key(main_name(name))
    }

    /// Of two values with one name, the later counts.
    fn values(&self) -> impl Iterator<Item = (String, String)> {
        self.defaults.iter().chain(&self.given).map(|(name, value)| (name.clone(), value.clone()))
    }
}

impl fmt::Debug for KafkaSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaSettings").field("given", &self.given.keys()).field("limits", &self.limits).finish()
    }
}
