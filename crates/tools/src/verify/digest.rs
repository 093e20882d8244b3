//! A hash for a column's value. The seed is new in each run, so two values that agree by chance will not do so again.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use memchr::memchr2;

pub(super) type Digest = u64;

/// Stands for a column that a message says nothing of. No value has it.
pub(super) const ABSENT: Digest = 0;
pub(super) const NULL: Digest = 1;

/// How many bits the digests of a table have.
#[derive(Debug, Clone, Copy)]
pub(super) enum Width {
    /// 32, which is enough to hold a value against one other.
    Narrow,
    /// 64, for values that are looked up among those of all cascades.
    Wide,
}

#[derive(Default)]
pub(super) struct Digester {
    seed: RandomState,
    plain: Vec<u8>,
}

impl Digester {
    /// Numbers count by their value: inside JSON, SELECT cannot tell the decimal `0.0001` from the double `1.0E-4`.
    #[inline]
    pub(super) fn of(&mut self, value: &[u8], width: Width) -> Digest {
        let hash = match value.first() {
            Some(b'n') => return NULL,
            Some(b'-' | b'0'..=b'9' | b'{' | b'[') => {
                self.plain.clear();
                respell_numbers(value, &mut self.plain);
                self.seed.hash_one(&self.plain[..])
            }
            _ => self.seed.hash_one(value),
        };
        let kept = match width {
            Width::Narrow => hash & Digest::from(u32::MAX),
            Width::Wide => hash,
        };
        kept.max(NULL + 1)
    }
}

fn respell_numbers(mut rest: &[u8], out: &mut Vec<u8>) {
    while let Some(first) = rest.first() {
        let length = match first {
            b'"' => string_length(rest).unwrap_or(rest.len()),
            b'-' | b'0'..=b'9' => {
                let is_part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
                let number;
                (number, rest) = rest.split_at(rest.iter().take_while(is_part).count());
                respell(number, out);
                continue;
            }
            _ => 1,
        };
        out.extend_from_slice(&rest[..length]);
        rest = &rest[length..];
    }
}

/// The length of the string that `text` starts with, quotes included.
#[inline]
fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Writes a number as its digits without the zeros at either end, its sign, and the place of its point.
fn respell(number: &[u8], out: &mut Vec<u8>) {
    let (mantissa, exponent) = number.split_at(number.iter().take_while(|byte| !matches!(byte, b'e' | b'E')).count());
    let exponent = exponent.get(1..).map_or(Some(0), |digits| str::from_utf8(digits).ok()?.parse::<i32>().ok());
    let Some(exponent) = exponent else { return out.extend_from_slice(number) };
    let start = out.len();
    let mut point = i64::from(exponent);
    let mut is_fraction = false;
    for &byte in mantissa {
        match byte {
            b'-' => {}
            b'.' => is_fraction = true,
            b'0' if out.len() == start => point -= i64::from(is_fraction),
            digit => {
                out.push(digit);
                point += i64::from(!is_fraction);
            }
        }
    }
    while out.len() > start && out.last() == Some(&b'0') {
        out.pop();
    }
    if out.len() == start {
        return out.push(b'0');
    }
    out.push(if number.starts_with(b"-") { b'-' } else { b'+' });
    out.extend_from_slice(&point.to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_spelling_of_a_number_is_free() {
        let alike = [
            &["0", "-0.0", "0E-8"][..],
            &["1", "1.0", "0.1e+1"],
            &["-1"],
            &["10", "1.0E1"],
            &["101"],
            &["10.1", "10.10"],
            &["0.0001", "1.0E-4"],
            &["18446744073709551615"],
            &["18446744073709551614"],
            &[r#"{"1.0":[1.50,true]}"#, r#"{"1.0":[1.5,true]}"#],
            &[r#"{"1":[1.5,true]}"#],
            &[r#""1""#],
            &[r#""1.0""#],
            &["null"],
        ];
        let mut digester = Digester::default();
        let all = alike.iter().flat_map(|group| group.iter().map(move |text| (group[0], *text)));
        let all: Vec<_> = all.map(|(group, text)| (group, text, digester.of(text.as_bytes(), Width::Narrow))).collect();
        for (one, other) in all.iter().flat_map(|one| all.iter().map(move |other| (one, other))) {
            assert_eq!(one.0 == other.0, one.2 == other.2, "{} and {}", one.1, other.1);
        }
    }
}
