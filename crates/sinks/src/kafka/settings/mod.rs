//! `kafka.*`: settings in the names of the Java client or of librdkafka, made into librdkafka's.
//!
//! Each step takes the settings that it knows out of a `Translation`. What no step takes must be librdkafka's own, so
//! no setting is passed over in silence. `docs/kafka-settings.md` lists the outcome for each.

mod delivery;
mod options;
mod report;
mod rest;
mod translation;
mod tuning;

use std::collections::BTreeMap;
use std::fmt;

pub use options::KafkaOptions;
use rdkafka::ClientConfig;
pub use report::{SettingError, SettingNote};
use translation::{Translation, main_name};
use tuning::Limits;

const BOOTSTRAP_SERVERS: &str = "bootstrap.servers";

/// Where librdkafka's defaults are not the Java client's, or not fit for a daemon.
const CLIENT_DEFAULTS: [(&str, &str); 2] = [("client.id", "rowtide"), ("socket.keepalive.enable", "true")];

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
    native: BTreeMap<String, String>,
    limits: Limits,
    exactly_once: bool,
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
        exactly_once: bool,
    ) -> Result<(Self, Vec<SettingNote>), SettingError> {
        let mut work = Translation::new(pairs.into_iter().map(|(name, value)| (name.into(), value.into())))?;
        bootstrap_servers(&mut work)?;
        rest::sift(&mut work)?;
        delivery::translate(&mut work, exactly_once)?;
        let limits = tuning::translate(&mut work)?;
        rest::pass_on(&mut work)?;
        Ok((Self { native: work.native, limits, exactly_once }, work.notes))
    }

    /// The configuration of a producer: idempotent, with `acks=all` and retries without end, whatever was given.
    ///
    /// It holds secrets, not all of which its `Debug` hides.
    pub fn producer(&self) -> ClientConfig {
        let mut config = self.client();
        // Java's way to place a message that names no partition.
        config.set("partitioner", "murmur2_random");
        config.extend(delivery::defaults(self.exactly_once).map(|(name, value)| (name.to_owned(), value)));
        config.extend(self.native.clone());
        config
    }

    /// Only what it takes to connect and log in: for a consumer or an admin client.
    pub fn client(&self) -> ClientConfig {
        let defaults = CLIENT_DEFAULTS.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let connects = |(name, _): &(String, String)| CONNECTION.iter().any(|start| name.starts_with(start));
        defaults.into_iter().chain(self.native.clone().into_iter().filter(connects)).collect()
    }

    /// The brokers that are asked first, separated by commas.
    pub fn bootstrap_servers(&self) -> &str {
        self.native.get(BOOTSTRAP_SERVERS).map_or("", String::as_str)
    }

    /// `max.request.size`.
    pub fn max_request_bytes(&self) -> usize {
        self.limits.request_bytes
    }

    /// `buffer.memory`. librdkafka is not told: it is for the sink to keep.
    pub fn buffer_bytes(&self) -> usize {
        self.limits.buffer_bytes
    }

    /// Whether the user's settings decide librdkafka's setting `name`, so that a default must not replace it.
    pub fn is_given(&self, name: &str) -> bool {
        self.native.contains_key(main_name(name))
    }
}

impl fmt::Debug for KafkaSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KafkaSettings")
            .field("names", &self.native.keys())
            .field("limits", &self.limits)
            .field("exactly_once", &self.exactly_once)
            .finish()
    }
}

/// Java passes over a listener's name before an address, whereas librdkafka takes it for the protocol.
fn bootstrap_servers(work: &mut Translation) -> Result<(), SettingError> {
    let missing = || SettingError::new(BOOTSTRAP_SERVERS, "is not set; give the brokers as host:port,host:port");
    let setting = work.take(BOOTSTRAP_SERVERS).ok_or_else(missing)?;
    let entries = setting.value.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    let addresses: Vec<_> = entries.map(|entry| entry.split_once("://").map_or(entry, |(_, rest)| rest)).collect();
    // The addresses are logged, so they must not be able to hold a password.
    let is_address = |address: &&str| {
        let (host, port) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, "9092"));
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._:%[]".contains(letter);
        !host.is_empty() && host.chars().all(is_plain) && port.parse::<u16>().is_ok()
    };
    if addresses.is_empty() || !addresses.iter().all(is_address) {
        return Err(setting.error("must be a list such as host:port,host:port"));
    }
    work.set(BOOTSTRAP_SERVERS, addresses.join(","));
    Ok(())
}
