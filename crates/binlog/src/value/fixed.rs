//! Values of a fixed size: integers, floats, and MariaDB's UUID and address types.

use super::CellError;

/// An unsigned integer, an ENUM's label number or a SET's mask: up to the first eight bytes, little-endian.
#[inline]
pub fn unsigned(cell: &[u8]) -> u64 {
    // Loads that overlap serve several widths each, without a loop or a call to `memcpy`.
    if let Some(word) = cell.first_chunk() {
        u64::from_le_bytes(*word)
    } else if let (Some(low), Some(high)) = (cell.first_chunk(), cell.last_chunk()) {
        u64::from(u32::from_le_bytes(*low)) | u64::from(u32::from_le_bytes(*high)) << (8 * (cell.len() - 4))
    } else if let (Some(low), Some(high)) = (cell.first_chunk(), cell.last()) {
        u64::from(u16::from_le_bytes(*low)) | u64::from(*high) << (8 * (cell.len() - 1))
    } else {
        cell.first().map_or(0, |byte| u64::from(*byte))
    }
}

/// A signed integer: up to the first eight bytes, little-endian.
#[inline]
pub fn signed(cell: &[u8]) -> i64 {
    let unused = unused_bits(cell);
    (unsigned(cell) << unused).cast_signed() >> unused
}

/// A BIT value: up to the first eight bytes, big-endian.
#[inline]
pub fn bits(cell: &[u8]) -> u64 {
    unsigned(cell).swap_bytes() >> unused_bits(cell)
}

#[inline]
fn unused_bits(cell: &[u8]) -> usize {
    64 - 8 * cell.len().clamp(1, 8)
}

/// A YEAR: 1901 to 2155, or 0.
#[inline]
pub fn year(cell: &[u8]) -> Result<u16, CellError> {
    match *cell {
        [0] => Ok(0),
        [since_1900] => Ok(1900 + u16::from(since_1900)),
        _ => Err(CellError::Malformed("YEAR")),
    }
}

/// A FLOAT.
#[inline]
pub fn float(cell: &[u8]) -> Result<f32, CellError> {
    cell.try_into().map(f32::from_le_bytes).or(Err(CellError::Malformed("FLOAT")))
}

/// A DOUBLE.
#[inline]
pub fn double(cell: &[u8]) -> Result<f64, CellError> {
    cell.try_into().map(f64::from_le_bytes).or(Err(CellError::Malformed("DOUBLE")))
}

/// The elements of a VECTOR.
pub fn vector(cell: &[u8]) -> Result<impl ExactSizeIterator<Item = f32>, CellError> {
    match cell.as_chunks() {
        (elements, []) => Ok(elements.iter().copied().map(f32::from_le_bytes)),
        _ => Err(CellError::Malformed("VECTOR")),
    }
}

/// A UUID, INET6 or INET4 in the order of its text, with the trailing zero bytes that the log leaves out.
///
/// MariaDB reorders the parts of some UUID versions in its tables, but not in its log.
pub fn padded<const N: usize>(cell: &[u8]) -> Result<[u8; N], CellError> {
    let mut bytes = [0; N];
    bytes.get_mut(..cell.len()).ok_or(CellError::Malformed("UUID or address"))?.copy_from_slice(cell);
    Ok(bytes)
}
