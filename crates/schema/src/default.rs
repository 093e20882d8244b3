//! From the default that a column declares to the value that the server keeps.
//!
//! A literal becomes a value only where its meaning for the column's type is plain. Whatever the server would round or
//! reinterpret stays an expression, so no value is ever guessed.

use std::sync::Arc;

use rowtide_charset::Charset;

use crate::constant::{Constant, fits};
use crate::labels::may_be_spoilt;
use crate::session::Mode;
use crate::{Column, DataType, DefaultValue, Expression, Session, parse};

const ZERO_DATE: &str = "0000-00-00";

/// The default of `column`, which `session` has declared as `declared`.
pub(crate) fn resolve(declared: &Expression, column: &Column, session: &Session) -> Option<Arc<DefaultValue>> {
    let value = match parse::constant(declared) {
        Some(Constant::Null) => return None,
        Some(Constant::Text(text))
            if text.is_empty() && session.has_mode(Mode::EmptyStringIsNull) && !session.is_description =>
        {
            return None;
        }
        Some(Constant::Now) => Some(DefaultValue::CurrentTimestamp).filter(|_| has_date_and_time(column)),
        Some(Constant::Text(text)) if is_lossy(&text, column, session) => Some(DefaultValue::Unknown),
        Some(constant) => value(constant, column, session),
        None => None,
    };
    Some(Arc::new(value.unwrap_or_else(|| DefaultValue::Expression(declared.clone()))))
}

/// What a `TIMESTAMP NOT NULL` without a default gets while `explicit_defaults_for_timestamp` is off.
pub(crate) fn zero_timestamp(fraction: u8) -> Option<Arc<DefaultValue>> {
    date_and_time("0", fraction).map(|zero| Arc::new(DefaultValue::Literal(zero.into())))
}

fn has_date_and_time(column: &Column) -> bool {
    matches!(column.data_type, DataType::DateTime { .. } | DataType::Timestamp { .. })
}

/// Whether the server may keep other characters or bytes than `text` has.
fn is_lossy(text: &str, column: &Column, session: &Session) -> bool {
    let Some(charset) = column.data_type.charset() else { return false };
    let way = [session.client_charset, session.connection_charset, charset];
    let is_reinterpreted =
        way.contains(&Charset::BINARY) && !way.iter().all(|it| it.is_utf8() || *it == Charset::BINARY);
    let is_lost = |c: char| {
        c == char::REPLACEMENT_CHARACTER || is_reinterpreted && !c.is_ascii() || way.iter().any(|it| !it.can_encode(c))
    };
    text.contains(is_lost) || session.is_description && may_be_spoilt(text, charset)
}

fn value(constant: Constant, column: &Column, session: &Session) -> Option<DefaultValue> {
    use Constant::{Bytes, Number, Text};
    let scale = usize::from(column.scale.unwrap_or(0));
    let text = match (&column.data_type, constant) {
        (DataType::Int { .. } | DataType::Decimal, Number(text) | Text(text)) => fixed_point(&text, scale)?,
        (DataType::Bit, Number(text)) => fixed_point(&text, 0)?,
        (DataType::Int { .. } | DataType::Bit, Bytes(bytes)) => big_endian(&bytes)?.to_string(),
        (DataType::Float | DataType::Double, Number(text) | Text(text)) if column.scale.is_some() => {
            fixed_point(&text, scale)?
        }
        (DataType::Float | DataType::Double, Number(text) | Text(text)) => {
            text.parse::<f64>().ok().filter(|number| number.is_finite())?.to_string()
        }
        (DataType::Year, Number(text)) if text == "0" => "0000".to_owned(),
        (DataType::Year, Number(text) | Text(text)) => fits(&text, "####").then_some(text)?,
        (DataType::Date, Number(text) | Text(text)) if text == "0" => ZERO_DATE.to_owned(),
        (DataType::Date, Text(text)) => fits(&text, "####-##-##").then_some(text)?,
        (DataType::Time { fraction }, Text(text)) => with_fraction(&text, "##:##:##", *fraction)?,
        (DataType::DateTime { fraction }, Number(text) | Text(text)) => date_and_time(&text, *fraction)?,
        // The session's time zone decides what any other time means.
        (DataType::Timestamp { fraction }, Number(text) | Text(text)) => {
            date_and_time(&text, *fraction).filter(|time| session.is_in_utc || time.starts_with(ZERO_DATE))?
        }
        (DataType::Enum { labels, .. }, Text(text)) => labels.contains(&text).then_some(text)?,
        (DataType::Set { labels, .. }, Text(text)) => set_members(&text, labels)?,
        (DataType::Uuid | DataType::Inet4 | DataType::Inet6, Text(text)) if session.is_description => text,
        (DataType::Char { .. } | DataType::VarChar { .. } | DataType::Text { .. } | DataType::JsonText { .. }, any) => {
            return string(any, column);
        }
        _ => return None,
    };
    Some(DefaultValue::Literal(text.into()))
}

fn string(constant: Constant, column: &Column) -> Option<DefaultValue> {
    let is_padded = matches!(column.data_type, DataType::Char { .. });
    let mut bytes = match constant {
        Constant::Text(text) => text.into_bytes(),
        Constant::Number(text) if fixed_point(&text, 0).as_ref() == Some(&text) => text.into_bytes(),
        Constant::Bytes(bytes) if !column.holds_text() => bytes,
        _ => return None,
    };
    let capacity = usize::try_from(column.capacity()?).ok()?;
    if !column.holds_text() {
        let length = if is_padded { capacity } else { bytes.len().min(capacity) };
        bytes.resize(length, 0);
        return Some(DefaultValue::Bytes(bytes.into()));
    }
    // The server refuses a longer default, unless only spaces are too many.
    let text: String = str::from_utf8(&bytes).ok()?.chars().take(capacity).collect();
    Some(DefaultValue::Literal(if is_padded { text.trim_end_matches(' ').into() } else { text.into() }))
}

/// The number with `scale` digits after its point, unless that takes rounding.
fn fixed_point(text: &str, scale: usize) -> Option<String> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    let is_number = digits.peek().is_some() && digits.all(|digit| digit.is_ascii_digit());
    let whole = whole.trim_start_matches('0');
    let fraction = fraction.trim_end_matches('0');
    let sign = if text.starts_with('-') && !(whole.is_empty() && fraction.is_empty()) { "-" } else { "" };
    let point = if scale > 0 { "." } else { "" };
    (is_number && fraction.len() <= scale).then(|| format!("{sign}{whole:0>1}{point}{fraction:0<scale$}"))
}

fn big_endian(bytes: &[u8]) -> Option<u64> {
    bytes.iter().try_fold(0_u64, |number, &byte| Some(number.checked_mul(256)? + u64::from(byte)))
}

fn date_and_time(text: &str, fraction: u8) -> Option<String> {
    let text = if text == "0" { ZERO_DATE } else { text };
    let midnight = if fits(text, "####-##-##") { " 00:00:00" } else { "" };
    with_fraction(&format!("{text}{midnight}"), "####-##-## ##:##:##", fraction)
}

/// `text` with `digits` digits after its seconds, if it has the form of `pattern` and needs no rounding.
fn with_fraction(text: &str, pattern: &str, digits: u8) -> Option<String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fixed_point(&format!("0.{fraction}"), digits.into())?;
    fits(whole, pattern).then(|| format!("{whole}{}", &fraction[1..]))
}

/// The members that `text` lists, in the order of `labels`.
fn set_members(text: &str, labels: &[String]) -> Option<String> {
    let members: Vec<_> = text.split_terminator(',').collect();
    let listed: Vec<_> = labels.iter().map(String::as_str).filter(|label| members.contains(label)).collect();
    (listed.len() == members.len()).then(|| listed.join(","))
}
