//! Sizes, times and compression, where the two clients differ in name, unit or range.

use std::ops::RangeInclusive;

use super::report::Result;
use super::translation::{Setting, Translation};

const INT: i64 = i32::MAX as i64;

/// The Java client's defaults.
const MAX_REQUEST_BYTES: i64 = 1 << 20;
const BUFFER_BYTES: i64 = 32 << 20;
const RECONNECT_BACKOFF_MS: i64 = 50;
const RECONNECT_BACKOFF_MAX_MS: i64 = 1000;

/// Numbers that mean the same to both: the least that the Java client takes, and librdkafka's range.
/// Where the former has -1 for "the system's" or "never", the latter has 0.
const SAME_MEANING: &[(&str, i64, RangeInclusive<i64>)] = &[
    ("batch.size", 0, 1..=INT),
    ("connections.max.idle.ms", -1, 0..=INT),
    ("metadata.recovery.rebootstrap.trigger.ms", 0, 0..=INT),
    ("retry.backoff.max.ms", 0, 1..=300_000),
    ("retry.backoff.ms", 0, 1..=300_000),
    ("socket.connection.setup.timeout.ms", 0, 1000..=INT),
    ("socket.receive.buffer.bytes", -1, 0..=100_000_000),
    ("socket.send.buffer.bytes", -1, 0..=100_000_000),
];

/// The bounds that the sink keeps itself.
#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    pub(super) request_bytes: usize,
    pub(super) buffer_bytes: usize,
}

pub(super) fn translate(work: &mut Translation) -> Result<Limits> {
    for (name, least, range) in SAME_MEANING {
        if let Some(number) = take_within(work, name, *least, range.clone())? {
            work.set(name, number);
        }
    }
    // Java's way to place a message that names no partition.
    work.set_default("partitioner", "murmur2_random");
    timing(work)?;
    compression(work)?;
    limits(work)
}

fn take_within(work: &mut Translation, name: &str, least: i64, range: RangeInclusive<i64>) -> Result<Option<i64>> {
    work.take(name).map(|setting| within(work, &setting, least, range)).transpose()
}

/// Sets `name` to the user's value or else to `default`, and returns that.
fn take_or(work: &mut Translation, name: &str, range: RangeInclusive<i64>, default: i64) -> Result<i64> {
    work.set_default(name, default);
    let number = take_within(work, name, 0, range)?;
    Ok(number.inspect(|number| work.set(name, number)).unwrap_or(default))
}

/// The value, which is at least `least`, moved into librdkafka's `range`.
fn within(work: &mut Translation, setting: &Setting, least: i64, range: RangeInclusive<i64>) -> Result<i64> {
    let asked = setting.number(least..=i64::MAX)?;
    let number = asked.clamp(*range.start(), *range.end());
    if number != asked && asked > 0 {
        work.warn(setting, format!("is changed to {number}, the nearest that librdkafka takes"));
    }
    Ok(number)
}

fn timing(work: &mut Translation) -> Result<()> {
    // In Java it is also how long the client waits for any answer.
    if let Some(timeout) = take_within(work, "request.timeout.ms", 0, 10..=300_000)? {
        work.set("request.timeout.ms", timeout);
        if work.peek("socket.timeout.ms").is_none() {
            work.set("socket.timeout.ms", timeout);
        }
    }
    // In Java it is how often metadata is refreshed. Beside librdkafka's name for that, it has librdkafka's meaning.
    const REFRESH: &str = "topic.metadata.refresh.interval.ms";
    if work.peek(REFRESH).is_none()
        && let Some(interval) = take_within(work, "metadata.max.age.ms", 0, 100..=3_600_000)?
    {
        work.set(REFRESH, interval);
    }
    // Java lets the first pause exceed the longest, which librdkafka refuses.
    let first = take_or(work, "reconnect.backoff.ms", 0..=3_600_000, RECONNECT_BACKOFF_MS)?;
    if take_or(work, "reconnect.backoff.max.ms", 0..=3_600_000, RECONNECT_BACKOFF_MAX_MS)? < first {
        work.set("reconnect.backoff.max.ms", first);
    }
    Ok(())
}

/// Java has a level for each codec, and librdkafka one for all.
fn compression(work: &mut Translation) -> Result<()> {
    let chosen = work.peek("compression.type").map(Setting::keyword);
    for (codec, least, range) in [("gzip", -1, -1..=9), ("lz4", 1, 1..=12), ("zstd", -(1 << 17), 1..=12)] {
        let Some(level) = work.take(&format!("compression.{codec}.level")) else { continue };
        if chosen.as_deref() != Some(codec) {
            work.note_idle(&level, &format!("`kafka.compression.type` is not {codec}"));
        } else if work.peek("compression.level").is_some() {
            return Err(level.error("is the same setting as `kafka.compression.level`; remove one"));
        } else {
            let level = within(work, &level, least, range)?;
            work.set("compression.level", level);
        }
    }
    Ok(())
}

fn limits(work: &mut Translation) -> Result<Limits> {
    let request = take_or(work, "message.max.bytes", 1000..=1_000_000_000, MAX_REQUEST_BYTES)?;
    let buffer = match (work.take("buffer.memory"), work.take("queue.buffering.max.kbytes")) {
        (Some(bytes), Some(_)) => {
            return Err(bytes.error("is the same setting as `kafka.queue.buffering.max.kbytes`; remove one"));
        }
        (Some(bytes), None) => bytes.number(1..=i64::MAX)?,
        (None, Some(kibibytes)) => kibibytes.number(1..=INT)? * 1024,
        (None, None) => BUFFER_BYTES,
    };
    let size = |bytes| usize::try_from(bytes).unwrap_or(usize::MAX);
    Ok(Limits { request_bytes: size(request), buffer_bytes: size(buffer) })
}
