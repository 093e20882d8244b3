//! Packed decimals.
//!
//! Each side of the point is cut into groups of nine digits, counted from the point, and each group is a big-endian
//! integer of as few bytes as its digits need. The first bit is flipped, and a negative number has every bit inverted.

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
}
