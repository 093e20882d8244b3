//! The work in hand: the settings that no step has taken yet, and what the steps have made of the others.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::report::{Result, SettingError, SettingNote};

/// Names that mean the same. Each group goes by its first.
///
/// A `ClientConfig` applies its entries in no fixed order, so it must never hold two names of one setting.
const SYNONYMS: &[&[&str]] = &[
    &["acks", "request.required.acks"],
    &["bootstrap.servers", "metadata.broker.list"],
    &["compression.type", "compression.codec"],
    &["linger.ms", "queue.buffering.max.ms"],
    &["max.in.flight.requests.per.connection", "max.in.flight"],
    &["message.max.bytes", "max.request.size"],
    &["message.timeout.ms", "delivery.timeout.ms"],
    &["retries", "message.send.max.retries"],
    &["sasl.mechanism", "sasl.mechanisms"],
    &["sasl.oauthbearer.assertion.jwt.template.file", "sasl.oauthbearer.assertion.template.file"],
    &["sasl.oauthbearer.client.id", "sasl.oauthbearer.client.credentials.client.id"],
    &["sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret"],
    &["socket.receive.buffer.bytes", "receive.buffer.bytes"],
    &["socket.send.buffer.bytes", "send.buffer.bytes"],
];

/// The only setting for which being empty differs from being absent.
pub(super) const HOST_CHECK: &str = "ssl.endpoint.identification.algorithm";

/// The name that a setting goes by here.
pub(super) fn main_name(name: &str) -> &str {
    // librdkafka takes each setting of a topic with this prefix too.
    let name = name.strip_prefix("topic.").filter(|rest| !rest.starts_with("metadata.")).unwrap_or(name);
    SYNONYMS.iter().find(|names| names.contains(&name)).and_then(|names| names.first().copied()).unwrap_or(name)
}

/// One setting as it was given. It may hold a secret, so it has no `Debug`.
pub(super) struct Setting {
    /// As the user spelt it.
    pub(super) name: String,
    pub(super) value: String,
}

impl Setting {
    pub(super) fn error(&self, problem: impl Into<String>) -> SettingError {
        SettingError::new(&self.name, problem)
    }

    /// The value in lower case, since neither client minds the case of a keyword.
    pub(super) fn keyword(&self) -> String {
        self.value.to_lowercase()
    }

    pub(super) fn number(&self, range: RangeInclusive<i64>) -> Result<i64> {
        self.value.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| match *range.end() {
            i64::MAX => self.error(format!("must be a whole number, at least {}", range.start())),
            most => self.error(format!("must be a whole number from {} to {most}", range.start())),
        })
    }
}

#[derive(Default)]
pub(super) struct Translation {
    /// By main name.
    pending: BTreeMap<String, Setting>,
    /// librdkafka's settings that follow from the user's.
    pub(super) given: BTreeMap<String, String>,
    pub(super) defaults: BTreeMap<String, String>,
    pub(super) notes: Vec<SettingNote>,
}

impl Translation {
    pub(super) fn new(pairs: impl Iterator<Item = (String, String)>) -> Result<Self> {
        let mut pending = BTreeMap::<_, Setting>::new();
        for (name, value) in pairs {
            // The Java client trims every value, passwords too.
            let setting = Setting { name, value: value.trim().to_owned() };
            if setting.value.is_empty() && setting.name != HOST_CHECK {
                continue;
            }
            if setting.value.contains('\0') {
                return Err(setting.error("holds a NUL character"));
            }
            let name = main_name(&setting.name).to_owned();
            if let Some(other) = pending.get(&name).filter(|other| other.value != setting.value) {
                return Err(setting.error(format!("is the same setting as `kafka.{}`; remove one", other.name)));
            }
            pending.insert(name, setting);
        }
        Ok(Self { pending, ..Self::default() })
    }

    /// Claims the setting with this main name for the calling step.
    pub(super) fn take(&mut self, name: &str) -> Option<Setting> {
        self.pending.remove(name)
    }

    /// Claims the setting with this main name if it `fits`.
    pub(super) fn take_if(&mut self, name: &str, fits: impl FnOnce(&Setting) -> bool) -> Option<Setting> {
        self.peek(name).is_some_and(fits).then(|| self.take(name)).flatten()
    }

    /// Claims each setting whose main name `fits`.
    pub(super) fn take_all(&mut self, fits: impl Fn(&str) -> bool) -> Vec<Setting> {
        self.pending.extract_if(.., |name, _| fits(name)).map(|(_, setting)| setting).collect()
    }

    /// The setting with this main name, if no step has claimed it.
    pub(super) fn peek(&self, name: &str) -> Option<&Setting> {
        self.pending.get(name)
    }

    /// Whether librdkafka's setting `name` has a value from the user, or is about to get one.
    pub(super) fn has(&self, name: &str) -> bool {
        self.pending.contains_key(name) || self.given.contains_key(name)
    }

    pub(super) fn set(&mut self, name: &str, value: impl ToString) {
        self.given.insert(name.to_owned(), value.to_string());
    }

    pub(super) fn set_default(&mut self, name: &str, value: impl ToString) {
        self.defaults.insert(name.to_owned(), value.to_string());
    }

    /// Says `why` the setting changes nothing.
    pub(super) fn note_idle(&mut self, setting: &Setting, why: &str) {
        self.notes.push(SettingNote {
            name: setting.name.clone(),
            text: format!("has no effect: {why}"),
            is_warning: false,
        });
    }

    pub(super) fn warn(&mut self, setting: &Setting, text: impl Into<String>) {
        self.notes.push(SettingNote { name: setting.name.clone(), text: text.into(), is_warning: true });
    }
}
