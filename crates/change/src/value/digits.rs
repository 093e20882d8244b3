//! Integers in decimal, eight digits at a time and without a loop over the digits.

use crate::block::{push_part, push_word};

const EIGHT_DIGITS: u64 = 100_000_000;
const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Appends `value`.
#[inline(always)]
pub fn write_unsigned(out: &mut Vec<u8>, value: u64) {
    if value < 100 {
        let skipped = usize::from(value < 10);
        let digits = u16::from_le_bytes(two_digits(value as u8)) >> (8 * skipped);
        push_part(out, &digits.to_le_bytes(), 2 - skipped);
    } else {
        write_longer(out, value);
    }
}

#[inline(never)]
fn write_longer(out: &mut Vec<u8>, value: u64) {
    if value >= EIGHT_DIGITS {
        return write_longest(out, value);
    }
    let digits = spread(value);
    let leading_zeros = digits.trailing_zeros() as usize / 8 % 8;
    push_word(out, (digits | ASCII_ZEROS) >> (8 * leading_zeros), 8 - leading_zeros);
}

#[inline(never)]
fn write_longest(out: &mut Vec<u8>, value: u64) {
    write_unsigned(out, value / EIGHT_DIGITS);
    push_word(out, eight_digits(value % EIGHT_DIGITS), 8);
}

/// Appends `value`, with a sign if it is negative.
#[inline(always)]
pub fn write_signed(out: &mut Vec<u8>, value: i64) {
    if value < 0 {
        out.push(b'-');
    }
    write_unsigned(out, value.unsigned_abs());
}

/// Appends `value` with leading zeros. `width` is 1 to 9, and enough for the value.
#[inline]
pub(super) fn write_padded(out: &mut Vec<u8>, value: u32, width: u8) {
    let mut value = u64::from(value);
    if width > 8 {
        out.push(b'0' + (value / EIGHT_DIGITS) as u8);
        value %= EIGHT_DIGITS;
    }
    let width = usize::from(width.min(8));
    push_word(out, eight_digits(value) >> (8 * (8 - width)), width);
}

/// A point and the six digits of `millionths`, as a little-endian word.
#[inline(always)]
pub(super) fn point_and_millionths(millionths: u32) -> u64 {
    let [a, b, c] = [millionths / 10_000, millionths / 100 % 100, millionths % 100];
    let pair = |value: u32| u64::from(u16::from_le_bytes(two_digits(value as u8)));
    u64::from(b'.') | pair(a) << 8 | pair(b) << 24 | pair(c) << 40
}

/// The text of a `value` below 10⁸, with leading zeros, as a little-endian word.
#[inline]
fn eight_digits(value: u64) -> u64 {
    spread(value) | ASCII_ZEROS
}

/// The text of a `value` below 100, with a leading zero.
#[inline]
pub(super) fn two_digits(value: u8) -> [u8; 2] {
    // One entry for every `u8`, so that the index needs no check.
    static PAIRS: [[u8; 2]; 256] = {
        let mut pairs = [[0; 2]; 256];
        let mut value = 0;
        while value < 100 {
            pairs[value as usize] = [b'0' + value / 10, b'0' + value % 10];
            value += 1;
        }
        pairs
    };
    PAIRS[usize::from(value)]
}

/// One digit in each byte, the most significant in the lowest. Each step halves all lanes of the word at once, dividing
/// by a multiplication and a shift that are exact for the lane's range.
#[inline]
fn spread(value: u64) -> u64 {
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (pairs - 10 * tens) << 8
}
