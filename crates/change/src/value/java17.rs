//! Floating-point numbers as Java spelled them before release 19, which Canal's and Debezium's messages have.
//!
//! The difference is in large whole numbers, of which Java kept more digits than tell them apart: `1.50000005E10` for the
//! FLOAT 1.5e10. Both spellings read back as the same value.

use super::float::{write_double, write_float, write_scientific};

/// Smaller numbers have no exponent, and larger ones do not fit Java's `long`.
const KEPT_LONGER: std::ops::Range<f64> = 1e7..(1_u64 << 63) as f64;

/// Appends a finite `value` as `Float.toString` of Java 17 spells it.
#[inline]
pub fn write_float_as_java17(out: &mut Vec<u8>, value: f32) {
    if !write_large_whole(out, value.into(), f32::MANTISSA_DIGITS) {
        write_float(out, value);
    }
}

/// Appends a finite `value` as `Double.toString` of Java 17 spells it.
#[inline]
pub fn write_double_as_java17(out: &mut Vec<u8>, value: f64) {
    if !write_large_whole(out, value, f64::MANTISSA_DIGITS) {
        write_double(out, value);
    }
}

/// Says whether `value` is such a number. Java rounds off the digits that are below a quarter of its last bit.
#[inline]
fn write_large_whole(out: &mut Vec<u8>, value: f64, bits: u32) -> bool {
    if !KEPT_LONGER.contains(&value.abs()) || value.fract() != 0.0 {
        return false;
    }
    let whole = value.abs() as u64;
    let unit = 10_u64.pow((1_u64 << whole.ilog2().saturating_sub(bits + 1)).ilog10());
    if value < 0.0 {
        out.push(b'-');
    }
    write_scientific(out, itoa::Buffer::new().format((whole + unit / 2) / unit * unit));
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_whole_numbers_have_the_digits_of_java_17() {
        let mut out = Vec::new();
        for value in [-1.5e10, 1e10, 3e7, 1e18, 1.234e15, 0.1] {
            write_float_as_java17(&mut out, value);
            out.push(b' ');
        }
        for value in [1e10, 2.82879384806159e17, 12345678.5] {
            write_double_as_java17(&mut out, value);
            out.push(b' ');
        }
        assert_eq!(
            str::from_utf8(&out),
            Ok(
                "-1.50000005E10 1.0E10 3.0E7 9.9999998E17 1.23399994E15 0.1 1.0E10 2.82879384806159008E17 1.23456785E7 "
            )
        );
    }
}
