//! Who is told the metrics.

use std::time::Duration;

use rowtide_monitor::{Datadog, DatadogError, Destination, MetricsOptions, Reporter};
use rowtide_options::{ConfigError, Note, Opt, Settings, excerpt};

use super::options::{
    METRICS_AGE_SLO, METRICS_DATADOG_APIKEY, METRICS_DATADOG_HOST, METRICS_DATADOG_INTERVAL, METRICS_DATADOG_PORT,
    METRICS_DATADOG_SITE, METRICS_DATADOG_TAGS, METRICS_DATADOG_TYPE, METRICS_DATADOG_URL, METRICS_PREFIX,
    METRICS_SLF4J_INTERVAL, METRICS_STALL_TIMEOUT, METRICS_TYPE,
};

pub(super) struct Monitoring {
    pub(super) metrics: MetricsOptions,
    pub(super) reporters: Vec<Reporter>,
}

impl Monitoring {
    pub(super) fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        let seconds = |option: &Opt<u64>| Duration::from_secs(settings.get(option));
        let metrics = MetricsOptions {
            prefix: settings.get(&METRICS_PREFIX).to_owned(),
            age_slo: settings.get(&METRICS_AGE_SLO).map_or(Duration::MAX, Duration::from_secs),
            stall_timeout: seconds(&METRICS_STALL_TIMEOUT),
        };
        let types = reporter_types(settings, notes);
        let mut reporters = Vec::new();
        if types.contains(&"slf4j") {
            reporters.push(Reporter { destination: Destination::Log, interval: seconds(&METRICS_SLF4J_INTERVAL) });
        }
        if types.contains(&"datadog") {
            let destination = Destination::Datadog(Box::new(datadog(settings)?));
            reporters.push(Reporter { destination, interval: seconds(&METRICS_DATADOG_INTERVAL) });
        }
        Ok(Self { metrics, reporters })
    }
}

/// As in Maxwell, a type counts wherever it stands in the text.
fn reporter_types(settings: &Settings, notes: &mut Vec<Note>) -> Vec<&'static str> {
    const TYPES: [&str; 3] = ["http", "slf4j", "datadog"];
    let Some(text) = settings.get(&METRICS_TYPE).map(str::to_ascii_lowercase) else { return Vec::new() };
    for word in text.split(|letter: char| !letter.is_alphanumeric()) {
        if word == "jmx" {
            notes.push(Note::Info("no effect from `jmx` in `metrics_type`: rowtide does not run on Java".to_owned()));
        } else if !word.is_empty() && !TYPES.iter().any(|known| word.contains(known)) {
            let problem = format!("has {}, which is ignored: the types are http, slf4j and datadog", excerpt(word));
            notes.push(settings.warning(&METRICS_TYPE, problem));
        }
    }
    TYPES.into_iter().filter(|known| text.contains(known)).collect()
}

fn datadog(settings: &Settings) -> Result<Datadog, ConfigError> {
    let tags = settings.get(&METRICS_DATADOG_TAGS).unwrap_or_default().split(',').map(str::trim);
    let tags = tags.filter(|tag| !tag.is_empty()).map(str::to_owned).collect();
    if !settings.get(&METRICS_DATADOG_TYPE) {
        let host = settings.get(&METRICS_DATADOG_HOST).trim();
        return Ok(Datadog::udp(host, settings.get(&METRICS_DATADOG_PORT), tags));
    }
    let api_key = settings.get(&METRICS_DATADOG_APIKEY);
    let api_key = api_key
        .ok_or_else(|| settings.invalid(&METRICS_DATADOG_TYPE, "is `http`, which needs `metrics_datadog_apikey`"))?;
    let url = settings.get(&METRICS_DATADOG_URL).unwrap_or(settings.get(&METRICS_DATADOG_SITE));
    Datadog::http(url.trim(), api_key, tags).map_err(|error| {
        let name = if error == DatadogError::Url { &METRICS_DATADOG_URL } else { &METRICS_DATADOG_APIKEY };
        settings.invalid(name, error.to_string())
    })
}
