//! Debezium's hashes of masked values. Consumers have stored them, so they have to stay the same to the byte.

use std::fmt;
use std::sync::Arc;

use ring::digest::{self, Algorithm, Context};

/// A hash of a salt and a value's text, in hexadecimal. `Debug` does not show the salt.
#[derive(Clone, PartialEq, Eq)]
pub struct SaltedHash {
    algorithm: &'static Algorithm,
    salt: Arc<str>,
    /// Whether the text is first serialized as a Java object, as in the first version of that mask.
    is_serialized: bool,
    max_digits: usize,
}

impl SaltedHash {
    /// The names of the algorithms, as in Java.
    pub const ALGORITHMS: [&str; 4] = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];

    /// `None` unless `algorithm` is one of [`ALGORITHMS`](Self::ALGORITHMS), in any case.
    pub fn new(algorithm: &str, salt: &str, is_serialized: bool) -> Option<Self> {
        let index = Self::ALGORITHMS.iter().position(|known| known.eq_ignore_ascii_case(algorithm))?;
        let algorithm = [&digest::SHA1_FOR_LEGACY_USE_ONLY, &digest::SHA256, &digest::SHA384, &digest::SHA512][index];
        Some(Self { algorithm, salt: salt.into(), is_serialized, max_digits: usize::MAX })
    }

    pub(crate) fn cut_to(&self, length: Option<u16>) -> Self {
        Self { max_digits: length.map_or(usize::MAX, usize::from), ..self.clone() }
    }

    pub(crate) fn append(&self, text: &str, out: &mut String) {
        let mut context = Context::new(self.algorithm);
        context.update(self.salt.as_bytes());
        if self.is_serialized {
            serialize(text, &mut context)
        } else {
            context.update(text.as_bytes())
        }
        let hash = context.finish();
        let nibbles = hash.as_ref().iter().flat_map(|byte| [byte >> 4, byte & 15]).take(self.max_digits);
        out.extend(nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)));
    }
}

/// As Java's `ObjectOutputStream` writes a string: a header, a length, and each UTF-16 unit in one to three bytes.
fn serialize(text: &str, context: &mut Context) {
    let encoded = |unit: u16| {
        let tail = |shift: u16| 0x80 | (unit >> shift & 0x3F) as u8;
        match unit {
            1..0x80 => ([unit as u8, 0, 0], 1),
            0 | 0x80..0x800 => ([0xC0 | (unit >> 6) as u8, tail(0), 0], 2),
            _ => ([0xE0 | (unit >> 12) as u8, tail(6), tail(0)], 3),
        }
    };
    let length: usize = text.encode_utf16().map(|unit| encoded(unit).1).sum();
    let length_bytes = (length as u64).to_be_bytes();
    let (tag, length_bytes) =
        if length <= u16::MAX.into() { (0x74, &length_bytes[6..]) } else { (0x7C, &length_bytes[..]) };
    context.update(&[0xAC, 0xED, 0, 5, tag]);
    context.update(length_bytes);
    text.encode_utf16().map(encoded).for_each(|(bytes, count)| context.update(&bytes[..count]));
}

impl fmt::Debug for SaltedHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SaltedHash({:?})", self.algorithm)
    }
}
