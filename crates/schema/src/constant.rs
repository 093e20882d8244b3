//! The constants that defaults and the limits of partitions are written with, and the dates among them.

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;

/// `TO_SECONDS('1970-01-01')`.
pub(crate) const EPOCH_SECONDS: i64 = 719_528 * SECONDS_PER_DAY;

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Constant {
    Null,
    /// As written, with its sign.
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    Now,
    MaxValue,
}

/// The time that `text` spells as `2025-01-31` or as `2025-01-31 23:59:59`.
pub(crate) fn parse_datetime(text: &str) -> Option<DateTime> {
    let is_plain = fits(text, "####-##-##") || fits(text, "####-##-## ##:##:##");
    text.parse().ok().filter(|time: &DateTime| is_plain && time.year() > 0)
}

/// What `TO_SECONDS` gives for `time`.
pub(crate) fn to_seconds(time: DateTime) -> i64 {
    time.duration_since(EPOCH).as_secs() + EPOCH_SECONDS
}

/// The time for which `TO_SECONDS` gives `seconds`, from the year 1 on.
pub(crate) fn from_seconds(seconds: i64) -> Option<DateTime> {
    let since_epoch = SignedDuration::from_secs(seconds.checked_sub(EPOCH_SECONDS)?);
    EPOCH.checked_add(since_epoch).ok().filter(|time| time.year() > 0)
}

/// Whether `text` is `pattern` with a digit for each `#`.
pub(crate) fn fits(text: &str, pattern: &str) -> bool {
    let agrees = |(byte, wanted): (u8, u8)| if wanted == b'#' { byte.is_ascii_digit() } else { byte == wanted };
    text.len() == pattern.len() && text.bytes().zip(pattern.bytes()).all(agrees)
}
