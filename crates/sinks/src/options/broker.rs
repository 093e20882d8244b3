//! The options that mean the same for every broker.
#![cfg_attr(
    not(all(feature = "kafka", feature = "pipelined", feature = "rocketmq")),
    allow(unused, reason = "no broker needs all that is here")
)]

use std::path::PathBuf;
use std::time::Duration;

use rowtide_change::{PartitionBy, Template};
use rowtide_options::{ConfigError, Note, Opt, Settings, Text};
use rowtide_schema::TableName;
use rowtide_tls::{SslMode, TlsOptions};

use super::{
    PRODUCER_ACK_TIMEOUT, PRODUCER_PARTITION_BY, PRODUCER_PARTITION_BY_FALLBACK, PRODUCER_PARTITION_COLUMNS, TlsVerify,
};

pub(crate) fn ack_timeout(settings: &Settings) -> Option<Duration> {
    let milliseconds = settings.get(&PRODUCER_ACK_TIMEOUT).try_into().ok();
    milliseconds.filter(|&ms| ms > 0).map(Duration::from_millis)
}

pub(crate) fn partition_by(settings: &Settings, notes: &mut Vec<Note>) -> Result<PartitionBy, ConfigError> {
    let chosen = settings.get(&PRODUCER_PARTITION_BY);
    let details = [&PRODUCER_PARTITION_COLUMNS.spec, &PRODUCER_PARTITION_BY_FALLBACK.spec];
    if !matches!(chosen, PartitionBy::Columns { .. }) {
        let idle = details.into_iter().filter(|name| settings.is_set(name));
        notes.extend(idle.map(|name| settings.warning(name, "is ignored without `producer_partition_by=column`")));
        return Ok(chosen);
    }
    if let Some(missing) = details.into_iter().find(|name| !settings.is_set(name)) {
        return Err(settings.invalid(&PRODUCER_PARTITION_BY, format!("is `column`, which needs `{missing}`")));
    }
    let names = settings
        .get(&PRODUCER_PARTITION_COLUMNS)
        .unwrap_or_default()
        .split(',')
        .map(|name| name.trim().to_owned())
        .collect();
    Ok(PartitionBy::Columns {
        names,
        fallback: Box::new(settings.get(&PRODUCER_PARTITION_BY_FALLBACK).unwrap_or_default()),
    })
}

/// The options with the details of a broker's TLS.
pub(crate) struct TlsDetails {
    pub(crate) verify: Opt<TlsVerify>,
    pub(crate) ca: Opt<Option<PathBuf>>,
    pub(crate) cert: Opt<Option<PathBuf>>,
    pub(crate) key: Opt<Option<PathBuf>>,
}

/// `switch` says what turns TLS on.
pub(crate) fn tls(
    settings: &Settings,
    details: &TlsDetails,
    is_on: bool,
    switch: &str,
) -> Result<TlsOptions, ConfigError> {
    let TlsDetails { verify, ca, cert, key } = details;
    if !is_on {
        // Whoever gives these expects encryption, and must not be left without it.
        let given = [&verify.spec, ca, cert, key].into_iter().find(|name| settings.is_set(name));
        return given.map_or(Ok(TlsOptions::default()), |name| Err(settings.invalid(name, format!("needs {switch}"))));
    }
    if settings.is_set(key) && !settings.is_set(cert) {
        return Err(settings.invalid(key, format!("needs `{cert}` too")));
    }
    let mode = settings.get(verify);
    if mode == SslMode::Required && settings.is_set(ca) {
        return Err(settings.invalid(ca, format!("is not used with `{verify}=none`")));
    }
    Ok(TlsOptions { mode, ca: settings.get(ca), cert: settings.get(cert), key: settings.get(key) })
}

/// A misspelt placeholder would otherwise pass as text.
pub(crate) fn template(settings: &Settings, name: &Opt<Option<Text>>) -> Result<String, ConfigError> {
    let text = super::with_source(settings, name)?;
    if Template::new(&text).pieces(&TableName::new("", ""), "").any(|(piece, _)| piece.contains("%{")) {
        return Err(settings.invalid(name, "takes no placeholders but %{database}, %{table}, %{type} and %{source}"));
    }
    Ok(text)
}
