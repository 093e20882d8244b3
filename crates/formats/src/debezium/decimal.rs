//! Decimals: as the shortest two's complement of their digits, as doubles, or as text.

use std::fmt::Write;

use rowtide_change::typed::Value;

use super::options::DecimalMode;
use super::wire::Wire;

/// The 65 digits of the longest DECIMAL take 216 bits, and a sign.
const MAX_BYTES: usize = 28;

/// Appends a decimal, an unsigned integer, or the text of a default. `text` is empty working space.
#[inline]
pub(super) fn write(
    value: Value<'_>,
    mode: DecimalMode,
    wire: Wire,
    text: &mut String,
    out: &mut Vec<u8>,
) -> Option<()> {
    let is_binary = mode == DecimalMode::Precise && !matches!(wire, Wire::NumericJson | Wire::Text);
    let short = match value {
        Value::Decimal(decimal) => decimal.unscaled().map(|unscaled| (unscaled, decimal.scale())),
        Value::UInt(number) => Some((number.into(), 0)),
        Value::Text(_) => None,
        _ => return None,
    };
    match short {
        Some((unscaled, _)) if is_binary => {
            wire.bytes(shortest(&unscaled.to_be_bytes()), out);
            return Some(());
        }
        Some((unscaled, scale)) => spell(unscaled, scale.into(), text),
        None => write!(text, "{value}").ok()?,
    }
    match mode {
        DecimalMode::Precise if is_binary => wire.bytes(shortest(&twos_complement(text)), out),
        DecimalMode::Precise => out.extend_from_slice(text.as_bytes()),
        DecimalMode::Double => wire.double(text.parse().ok()?, out),
        DecimalMode::String => wire.text(text, out),
    }
    Some(())
}

/// Appends the number with every digit of its scale.
fn spell(unscaled: i128, scale: usize, text: &mut String) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled.unsigned_abs());
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    text.extend((unscaled < 0).then_some('-'));
    text.push_str(if whole.is_empty() { "0" } else { whole });
    if scale > 0 {
        text.push('.');
        text.extend(std::iter::repeat_n('0', scale - fraction.len()));
        text.push_str(fraction);
    }
}

/// That of the digits in `text`, whatever its point, big-endian.
fn twos_complement(text: &str) -> [u8; MAX_BYTES] {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut bytes = [0; MAX_BYTES];
    for digit in text.bytes().filter(u8::is_ascii_digit) {
        let mut carry = sign * i32::from(digit - b'0');
        for byte in bytes.iter_mut().rev() {
            carry += 10 * i32::from(*byte);
            *byte = carry as u8;
            carry >>= 8;
        }
    }
    bytes
}

/// Takes off the leading bytes that only repeat the sign.
#[inline]
fn shortest(mut bytes: &[u8]) -> &[u8] {
    while let [0, 0..0x80, ..] | [0xff, 0x80..=0xff, ..] = bytes {
        bytes = &bytes[1..];
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_to_the_bytes_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let unscaled = random.i128(..) >> random.u32(..128);
            let mut text = String::new();
            spell(unscaled, random.usize(..31), &mut text);
            assert_eq!(text.replace('.', "").parse(), Ok(unscaled));
            assert_eq!(shortest(&twos_complement(&text)), shortest(&unscaled.to_be_bytes()), "{text}");
        }
        assert_eq!(shortest(&twos_complement("1.28")), [0, 128]);
        assert_eq!(shortest(&twos_complement(&format!("-{}", "9".repeat(65))))[..2], [0xff, 0x0c]);
    }
}
