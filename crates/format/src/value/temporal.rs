//! Dates and times as strings, with the digits that are stored.

use rowtide_binlog::value::{Date, DateTime, Time};

use super::digits::{eight_digits, two_digits};
use crate::escape::push_word;

/// Appends `"YYYY-MM-DD"`.
#[inline]
pub(super) fn write_date(out: &mut Vec<u8>, date: Date) {
    out.extend_from_slice(&opening_date(date, b'"'));
}

/// Appends `"YYYY-MM-DD hh:mm:ss"`, with `fraction` digits of the second.
#[inline]
pub(super) fn write_date_time(out: &mut Vec<u8>, value: DateTime, fraction: u8) {
    out.extend_from_slice(&opening_date(value.date, b' '));
    write_closing_time(out, value.time, fraction);
}

/// Appends `"hh:mm:ss"`, with a sign and a third digit of the hours if needed, and `fraction` digits of the second.
#[inline]
pub(super) fn write_time(out: &mut Vec<u8>, time: Time, fraction: u8) {
    out.push(b'"');
    if time.negative {
        out.push(b'-');
    }
    if time.hours >= 100 {
        out.push(b'0' + (time.hours / 100) as u8);
    }
    write_closing_time(out, Time { hours: time.hours % 100, ..time }, fraction);
}

#[inline]
fn opening_date(date: Date, after: u8) -> [u8; 12] {
    let [[c0, c1], [y0, y1], [m0, m1], [d0, d1]] =
        [(date.year / 100) as u8, (date.year % 100) as u8, date.month, date.day].map(two_digits);
    [b'"', c0, c1, y0, y1, b'-', m0, m1, b'-', d0, d1, after]
}

#[inline]
fn write_closing_time(out: &mut Vec<u8>, time: Time, fraction: u8) {
    let [[h0, h1], [m0, m1], [s0, s1]] = [time.hours as u8, time.minutes, time.seconds].map(two_digits);
    out.extend_from_slice(&[h0, h1, b':', m0, m1, b':', s0, s1]);
    if fraction > 0 {
        let six_digits = eight_digits(time.micros.into()) >> 16;
        push_word(out, u64::from(b'.') | six_digits << 8, 1 + usize::from(fraction));
    }
    out.push(b'"');
}
