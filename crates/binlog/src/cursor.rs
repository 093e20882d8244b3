//! Checked reads from the front of a slice.

use crate::EventError;

/// The unread rest of an event.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cursor<'a>(pub(crate) &'a [u8]);

impl<'a> Cursor<'a> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(crate) fn take(&mut self, count: usize) -> Result<&'a [u8], EventError> {
        self.0.split_off(..count).ok_or(EventError::Truncated)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N], EventError> {
        let (head, rest) = self.0.split_first_chunk().ok_or(EventError::Truncated)?;
        self.0 = rest;
        Ok(*head)
    }

    #[inline]
    pub(crate) fn u8(&mut self) -> Result<u8, EventError> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u16(&mut self) -> Result<u16, EventError> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> Result<u32, EventError> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> Result<u64, EventError> {
        self.array().map(u64::from_le_bytes)
    }

    /// A little-endian number of up to eight bytes.
    #[inline]
    pub(crate) fn uint(&mut self, bytes: usize) -> Result<u64, EventError> {
        Ok(self.take(bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The client protocol's length-encoded number.
    #[inline]
    pub(crate) fn packed(&mut self) -> Result<u64, EventError> {
        match self.u8()? {
            small @ 0..=250 => Ok(u64::from(small)),
            252 => self.uint(2),
            253 => self.uint(3),
            254 => self.u64(),
            _ => Err(EventError::Malformed("an invalid length")),
        }
    }

    /// A length-encoded count or index.
    #[inline]
    pub(crate) fn packed_size(&mut self) -> Result<usize, EventError> {
        usize::try_from(self.packed()?).map_err(|_| EventError::Truncated)
    }

    /// Bytes behind a length-encoded length.
    pub(crate) fn packed_bytes(&mut self) -> Result<&'a [u8], EventError> {
        let length = self.packed_size()?;
        self.take(length)
    }

    /// Bytes behind a one-byte length.
    #[inline]
    pub(crate) fn short_bytes(&mut self) -> Result<&'a [u8], EventError> {
        let length = self.u8()?;
        self.take(usize::from(length))
    }
}
