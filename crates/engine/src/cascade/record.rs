//! A record: some cells of a row, one after the other, each behind its length.
//!
//! A row is laid out in one way where it is logged, and in another where it is read. A record has each cell in the form that
//! its [`Field`] gives, so equal rows have equal records.

use rowtide_binlog::{Cell, ColumnType, Image, ImageBuffer, Width};

use super::Field;

const NULL: u8 = 0;
/// Four bytes of length follow.
const LONG: u8 = u8::MAX;

#[inline]
pub(crate) fn push(record: &mut Vec<u8>, cell: Option<&[u8]>) {
    let Some(cell) = cell else { return record.push(NULL) };
    match u8::try_from(cell.len() + 1) {
        Ok(length) if length < LONG => record.push(length),
        _ => {
            record.push(LONG);
            record.extend_from_slice(&(cell.len() as u32).to_le_bytes());
        }
    }
    record.extend_from_slice(cell);
}

/// Takes the first cell off `record`.
#[inline]
pub(crate) fn take<'a>(record: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let length = match *record.split_off_first()? {
        NULL => return Some(None),
        LONG => u32::from_le_bytes(record.split_off(..4)?.try_into().ok()?) as usize,
        length => usize::from(length) - 1,
    };
    record.split_off(..length).map(Some)
}

#[inline]
pub(crate) fn cells(mut record: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || take(&mut record))
}

/// The record of the first `count` cells alone.
#[inline]
pub(crate) fn first(record: &[u8], count: usize) -> &[u8] {
    let mut rest = record;
    for _ in 0..count {
        take(&mut rest);
    }
    &record[..record.len() - rest.len()]
}

/// Makes `image` a row of `width` columns that has only those in `record`.
#[inline]
pub(crate) fn to_image(record: &[u8], fields: &[Field], width: usize, image: &mut ImageBuffer) {
    image.reset(width);
    for (field, cell) in fields.iter().zip(cells(record)) {
        image.set(field.column, cell);
    }
}

/// Reads records from the rows of one layout.
#[derive(Debug, Default)]
pub(crate) struct Reader {
    /// Each field, with its place and its type in those rows.
    sources: Vec<(Field, usize, ColumnType)>,
    converted: Vec<u8>,
}

impl Reader {
    /// `place_of` gives the place that a column of the table has among `types`. It is `None` if a field cannot be read.
    pub(crate) fn new(
        fields: &[Field],
        types: &[ColumnType],
        place_of: impl Fn(usize) -> Option<usize>,
    ) -> Option<Self> {
        let source = |field: &Field| {
            let place = place_of(field.column)?;
            let stored = *types.get(place)?;
            fits(stored, field.stored).then_some((*field, place, stored))
        };
        Some(Self { sources: fields.iter().map(source).collect::<Option<_>>()?, converted: Vec::new() })
    }

    /// Whether `image` has any of the fields.
    pub(crate) fn has_any(&self, image: Image<'_>) -> bool {
        self.sources.iter().any(|(_, place, _)| image.cell(*place) != Cell::Absent)
    }

    /// Replaces `record` with that of `image`, and says how many fields it has. `otherwise` is asked for the cell of the
    /// nth field where the image lacks it, and the record ends where that has none either.
    #[inline]
    pub(crate) fn read<'a>(
        &mut self,
        image: Image<'_>,
        otherwise: impl Fn(usize) -> Option<Option<&'a [u8]>>,
        record: &mut Vec<u8>,
    ) -> usize {
        record.clear();
        for (nth, (field, place, stored)) in self.sources.iter().enumerate() {
            let cell = match image.cell(*place) {
                Cell::Value(cell) => Some(Some(convert(cell, *stored, field, &mut self.converted))),
                Cell::Null => Some(None),
                Cell::Absent => otherwise(nth),
                Cell::JsonDiffs(_) => None,
            };
            let Some(cell) = cell else { return nth };
            push(record, cell);
        }
        self.sources.len()
    }
}

/// Whether cells of the one type can be [converted](convert) to the other.
pub(crate) fn fits(from: ColumnType, to: ColumnType) -> bool {
    use ColumnType::{Blob, Char, Decimal, Enum, Geometry, Json, Set, VarChar, Vector};
    match (from, to) {
        (VarChar { compressed: true, .. } | Blob { compressed: true, .. }, _) => false,
        (Decimal { scale: one, .. }, Decimal { scale: other, .. }) => one == other,
        (Char { .. } | VarChar { .. }, Char { .. } | VarChar { .. })
        | (Blob { .. }, Blob { .. })
        | (Enum { .. }, Enum { .. })
        | (Set { .. }, Set { .. })
        | (Json { .. }, Json { .. })
        | (Geometry { .. }, Geometry { .. })
        | (Vector { .. }, Vector { .. }) => true,
        _ => from == to,
    }
}

/// A `cell` of a type that [fits] the field's, as the field holds it.
#[inline]
pub(crate) fn convert<'a>(cell: &'a [u8], from: ColumnType, to: &Field, converted: &'a mut Vec<u8>) -> &'a [u8] {
    if from == to.stored { cell } else { convert_unlike(cell, from, to, converted) }
}

fn convert_unlike<'a>(cell: &'a [u8], from: ColumnType, to: &Field, converted: &'a mut Vec<u8>) -> &'a [u8] {
    use ColumnType::{Char, Decimal, Enum, Set, VarChar};
    converted.clear();
    match (from, to.stored, to.stored.width()) {
        (Decimal { .. }, _, Width::Fixed(width)) => resize_decimal(cell, width.into(), converted),
        (Enum { .. } | Set { .. }, _, Width::Fixed(width)) => pad(cell, width.into(), converted),
        (Char { max_bytes }, VarChar { .. }, _) if !to.is_text => pad(cell, max_bytes.into(), converted),
        (VarChar { .. }, Char { .. }, _) => {
            let padding = if to.is_text { b' ' } else { 0 };
            return &cell[..cell.iter().rposition(|byte| *byte != padding).map_or(0, |last| last + 1)];
        }
        _ => return cell,
    }
    converted
}

fn pad(cell: &[u8], width: usize, converted: &mut Vec<u8>) {
    converted.extend_from_slice(cell);
    converted.resize(width, 0);
}

/// Under one scale, packed decimals differ only in their leading zeros. The first bit says that the number is not
/// negative, and all bits of a negative one are inverted.
fn resize_decimal(cell: &[u8], width: usize, converted: &mut Vec<u8>) {
    let zero = if cell.first().is_some_and(|first| first & 0x80 == 0) { 0xff } else { 0 };
    let added = width.saturating_sub(cell.len());
    converted.resize(added, zero);
    converted.extend_from_slice(cell);
    let flip_first_bit = |byte: Option<&mut u8>| byte.into_iter().for_each(|byte| *byte ^= 0x80);
    flip_first_bit(converted.get_mut(added));
    converted.drain(..converted.len() - width);
    flip_first_bit(converted.first_mut());
}
