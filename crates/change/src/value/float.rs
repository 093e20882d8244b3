//! Floating-point numbers, in the shortest digits that read back as the same value.

use std::io::Write;
use std::ops::Range;

use super::digits::{point_and_millionths, write_signed, write_unsigned};
use crate::block::push_word;

/// The sizes that Java writes without an exponent. zmij spells these, and zero, exactly as Java does.
const PLAIN: Range<f64> = 1e-3..1e7;

/// Appends `value` as Java's `Double.toString` spells it.
pub(crate) fn write_double(out: &mut Vec<u8>, value: f64) {
    // Most doubles in tables were typed with a few decimal places. No two numbers of up to 15 digits read as the same
    // double, so one of 13 that reads as `value` is the shortest, and the search for that is spared.
    let millionths = (value.abs() * 1e6 + 0.5) as i64;
    if !PLAIN.contains(&value.abs()) || millionths as f64 / 1e6 != value.abs() {
        return write_java(out, value, value.is_subnormal());
    }
    if value < 0.0 {
        out.push(b'-');
    }
    let millionths = millionths.cast_unsigned();
    write_unsigned(out, millionths / 1_000_000);
    let fraction = point_and_millionths((millionths % 1_000_000) as u32);
    let counting = fraction ^ u64::from_le_bytes(*b".000000\0");
    push_word(out, fraction, 8 - (counting | 1 << 8).leading_zeros() as usize / 8);
}

/// Appends `value` as Java's `Float.toString` spells it.
#[inline]
pub(super) fn write_float(out: &mut Vec<u8>, value: f32) {
    write_java(out, value, value.is_subnormal());
}

/// Appends `value` with no exponent and no trailing zeros.
pub(super) fn write_coordinate(out: &mut Vec<u8>, value: f64) {
    if PLAIN.contains(&value.abs()) {
        let mut buffer = zmij::Buffer::new();
        let text = buffer.format_finite(value);
        out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    } else {
        // Writing to a vector cannot fail.
        let _ = write!(out, "{value}");
    }
}

#[inline(never)]
fn write_java<F: zmij::Float + Into<f64>>(out: &mut Vec<u8>, value: F, subnormal: bool) {
    let wide: f64 = value.into();
    if !wide.is_finite() {
        return write_non_finite(out, wide);
    }
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(value);
    if PLAIN.contains(&wide.abs()) || wide == 0.0 {
        out.extend_from_slice(shortest.as_bytes());
    } else if subnormal && !shortest.contains('.') {
        // Java always shows two digits, and takes the closest two. Only here is the second one not 0: 4.9E-324.
        let _ = write!(out, "{wide:.1E}");
    } else {
        write_scientific(out, shortest);
    }
}

/// Respells a number other than zero, with or without an exponent, as `d.dddEn`.
pub(super) fn write_scientific(out: &mut Vec<u8>, number: &str) {
    let (mantissa, exponent) = number.split_once('e').unwrap_or((number, "0"));
    if mantissa.starts_with('-') {
        out.push(b'-');
    }
    let mantissa = mantissa.trim_start_matches('-');
    let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = integer.bytes().chain(fraction.bytes());
    let leading_zeros = digits.clone().take_while(|digit| *digit == b'0').count();

    out.extend(digits.nth(leading_zeros));
    out.push(b'.');
    let point = out.len();
    out.extend(digits);
    while out.last() == Some(&b'0') {
        out.pop();
    }
    if out.len() == point {
        out.push(b'0');
    }
    out.push(b'E');
    write_signed(out, exponent.parse().unwrap_or(0) + integer.len() as i64 - 1 - leading_zeros as i64);
}

/// JSON has no such numbers, so they become strings. A VECTOR that was set from bytes can hold them.
#[cold]
fn write_non_finite(out: &mut Vec<u8>, value: f64) {
    out.extend_from_slice(match value {
        f64::INFINITY => b"\"Infinity\"",
        f64::NEG_INFINITY => b"\"-Infinity\"",
        _ => b"\"NaN\"",
    });
}
