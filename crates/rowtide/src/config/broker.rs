//! The options that mean the same for every broker.

use std::time::Duration;

use rowtide_format::PartitionBy;

use super::report::{ConfigError, Note};
use super::settings::Settings;

pub(super) fn ack_timeout(settings: &Settings) -> Result<Option<Duration>, ConfigError> {
    let milliseconds = settings.parsed::<i64>("producer_ack_timeout")?.try_into().ok();
    Ok(milliseconds.filter(|&ms| ms > 0).map(Duration::from_millis))
}

pub(super) fn partition_by(settings: &Settings, notes: &mut Vec<Note>) -> Result<PartitionBy, ConfigError> {
    const BY: &str = "producer_partition_by";
    const COLUMNS: &str = "producer_partition_columns";
    const FALLBACK: &str = "producer_partition_by_fallback";
    let plain = |name| match settings.text(name) {
        Some("table") => PartitionBy::Table,
        Some("primary_key") => PartitionBy::PrimaryKey,
        Some("transaction_id") => PartitionBy::TransactionId,
        Some("thread_id") => PartitionBy::ThreadId,
        Some("random") => PartitionBy::Random,
        _ => PartitionBy::Database,
    };
    if settings.text(BY) != Some("column") {
        let idle = [COLUMNS, FALLBACK].into_iter().filter(|name| settings.is_set(name));
        notes.extend(idle.map(|name| settings.warning(name, format!("is ignored without `{BY}=column`"))));
        return Ok(plain(BY));
    }
    if let Some(missing) = [COLUMNS, FALLBACK].into_iter().find(|name| !settings.is_set(name)) {
        return Err(settings.invalid(BY, format!("is `column`, which needs `{missing}`")));
    }
    let names = settings.text(COLUMNS).unwrap_or_default().split(',').map(|name| name.trim().to_owned()).collect();
    Ok(PartitionBy::Columns { names, fallback: Box::new(plain(FALLBACK)) })
}
