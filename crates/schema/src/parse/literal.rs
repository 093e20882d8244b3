//! The values of string, hex and bit literals.

/// The value of a string whose `body` stood between two `quote`s.
pub(super) fn unescape(body: &str, quote: char, backslash_escapes: bool) -> String {
    let mut value = String::with_capacity(body.len());
    let mut chars = body.chars();
    while let Some(next) = chars.next() {
        if next == quote {
            value.extend(chars.next());
        } else if next == '\\' && backslash_escapes {
            match chars.next() {
                Some('0') => value.push('\0'),
                Some('b') => value.push('\u{8}'),
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some('t') => value.push('\t'),
                Some('Z') => value.push('\u{1a}'),
                // These two keep their backslash, for the sake of LIKE patterns.
                Some(wildcard @ ('%' | '_')) => value.extend(['\\', wildcard]),
                other => value.extend(other),
            }
        } else {
            value.push(next);
        }
    }
    value
}

/// The bytes of a literal with `bits` to a digit, padded with zeros in front. `None` if a digit is invalid.
pub(super) fn bytes(digits: &str, bits: u32) -> Option<Vec<u8>> {
    let byte = |digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 1 << bits).ok();
    digits.as_bytes().rchunks((u8::BITS / bits) as usize).rev().map(byte).collect()
}
