//! Packed decimals.
//!
//! Each side of the point is cut into groups of nine digits, counted from the point, and each group is a big-endian
//! integer of as few bytes as its digits need. The first bit is flipped, and a negative number has every bit inverted.

use std::fmt;

use super::{CellError, bits};
use crate::column::packed_digits_bytes;

/// The servers' own limit. A column needs eight or nine; a computed value inside JSON may have more than 65 digits.
const MAX_GROUPS: usize = 9;
const POWERS_OF_TEN: [u32; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// A DECIMAL, as groups of up to nine digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    groups: [u32; MAX_GROUPS],
    integer_groups: u8,
    all_groups: u8,
    scale: u8,
    negative: bool,
}

impl Decimal {
    /// Reads a DECIMAL(`precision`, `scale`).
    #[inline]
    pub fn read(cell: &[u8], precision: u8, scale: u8) -> Result<Self, CellError> {
        Self::unpack(cell, precision, scale).ok_or(CellError::Malformed("DECIMAL"))
    }

    #[inline]
    fn unpack(mut cell: &[u8], precision: u8, scale: u8) -> Option<Self> {
        let integer_digits = precision.checked_sub(scale)?;
        let integer_groups = integer_digits.div_ceil(9);
        let all_groups = integer_groups + scale.div_ceil(9);
        let negative = cell.first()? & 0x80 == 0;

        let mut groups = [0; MAX_GROUPS];
        let mut any_digit = 0;
        for (index, group) in (0..).zip(groups.get_mut(..usize::from(all_groups))?) {
            let digits = match index {
                0 if integer_digits % 9 != 0 => integer_digits % 9,
                _ if index + 1 == all_groups && !scale.is_multiple_of(9) => scale % 9,
                _ => 9,
            };
            let bytes = packed_digits_bytes(digits);
            let all_ones = u32::MAX >> (32 - 8 * bytes);
            let sign_bit = if index == 0 { all_ones ^ (all_ones >> 1) } else { 0 };
            let stored = bits(cell.split_off(..usize::from(bytes))?) as u32;
            *group = stored ^ sign_bit ^ if negative { all_ones } else { 0 };
            if *group >= POWERS_OF_TEN[usize::from(digits)] {
                return None;
            }
            any_digit |= *group;
        }
        cell.is_empty().then_some(Self {
            groups,
            integer_groups,
            all_groups,
            scale,
            negative: negative && any_digit != 0,
        })
    }

    /// Whether the value is below zero.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.negative
    }

    /// The number of digits after the point.
    #[inline]
    pub fn scale(&self) -> u8 {
        self.scale
    }

    /// The digits before the point in base 10⁹, most significant first, without leading zeros: empty below one.
    #[inline]
    pub fn integer(&self) -> &[u32] {
        let mut groups = &self.groups[..usize::from(self.integer_groups)];
        while let [0, rest @ ..] = groups {
            groups = rest;
        }
        groups
    }

    /// The digits after the point, nine to a group. The last group holds what remains of [`scale`](Self::scale).
    #[inline]
    pub fn fraction(&self) -> &[u32] {
        &self.groups[usize::from(self.integer_groups)..usize::from(self.all_groups)]
    }

    /// Each group of the [`fraction`](Self::fraction), with the number of its digits.
    pub fn fraction_groups(&self) -> impl Iterator<Item = (u32, u8)> {
        self.fraction().iter().copied().zip((1..=self.scale).rev().step_by(9).map(|left| left.min(9)))
    }
}

/// As the server spells it: with every digit of its scale, and no exponent.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, rest) = self.integer().split_first().unwrap_or((&0, &[]));
        write!(f, "{}{first}", if self.negative { "-" } else { "" })?;
        rest.iter().try_for_each(|group| write!(f, "{group:09}"))?;
        f.write_str(if self.scale > 0 { "." } else { "" })?;
        self.fraction_groups().try_for_each(|(group, digits)| write!(f, "{group:0width$}", width = digits.into()))
    }
}

/// How a DECIMAL column with at most 18 digits before the point and 6 after it is stored. Most are such, and each side
/// of theirs is read as one integer.
#[derive(Debug, Clone, Copy)]
pub struct ShortDecimalFormat {
    precision: u8,
    scale: u8,
    integer_bytes: u8,
    fraction_bytes: u8,
    /// The first bit of the integer part.
    sign_bit: u64,
    /// The bits of the fraction.
    fraction_mask: u32,
    integer_limit: u64,
    fraction_limit: u32,
    millionths_per_unit: u32,
}

/// A value of a [`ShortDecimalFormat`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShortDecimal {
    /// Whether it is below zero.
    pub negative: bool,
    /// The digits before the point.
    pub integer: u64,
    /// The digits after the point, in millionths.
    pub millionths: u32,
}

impl ShortDecimalFormat {
    /// The format of DECIMAL(`precision`, `scale`), if that is short and has a digit before the point.
    pub fn new(precision: u8, scale: u8) -> Option<Self> {
        let integer_digits = precision.checked_sub(scale).filter(|digits| (1..=18).contains(digits) && scale <= 6)?;
        let integer_bytes = packed_digits_bytes(integer_digits);
        let fraction_bytes = packed_digits_bytes(scale);
        Some(Self {
            precision,
            scale,
            integer_bytes,
            fraction_bytes,
            sign_bit: 1 << (8 * integer_bytes - 1),
            fraction_mask: (1 << (8 * fraction_bytes)) - 1,
            integer_limit: 10_u64.pow(integer_digits.into()),
            fraction_limit: POWERS_OF_TEN[usize::from(scale)],
            millionths_per_unit: POWERS_OF_TEN[usize::from(6 - scale)],
        })
    }

    /// The number of digits after the point.
    #[inline]
    pub fn scale(&self) -> u8 {
        self.scale
    }

    /// Reads a cell in the form that any DECIMAL can take.
    #[inline]
    pub fn read_long(&self, cell: &[u8]) -> Result<Decimal, CellError> {
        Decimal::read(cell, self.precision, self.scale)
    }

    /// Reads a cell.
    #[inline(always)]
    pub fn read(&self, cell: &[u8]) -> Result<ShortDecimal, CellError> {
        const GROUP: u64 = POWERS_OF_TEN[9] as u64;
        let malformed = Err(CellError::Malformed("DECIMAL"));
        let Some((integer, fraction)) = cell.split_at_checked(self.integer_bytes.into()) else { return malformed };
        let mut groups = bits(integer) ^ self.sign_bit;
        let mut units = bits(fraction) as u32;
        let negative = groups & self.sign_bit != 0;
        if negative {
            groups ^= self.sign_bit | (self.sign_bit - 1);
            units ^= self.fraction_mask;
        }
        let low_group = groups & u64::from(u32::MAX);
        let integer = (groups >> 32) * GROUP + low_group;
        let is_valid = low_group < GROUP && integer < self.integer_limit && units < self.fraction_limit;
        if !is_valid || fraction.len() != usize::from(self.fraction_bytes) {
            return malformed;
        }
        let negative = negative && (integer, units) != (0, 0);
        Ok(ShortDecimal { negative, integer, millionths: units * self.millionths_per_unit })
    }
}
