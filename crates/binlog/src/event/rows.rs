//! Rows events, split into images and those into cells.

use super::Event;
use super::table_map::table_id_and_flags;
use crate::cursor::Cursor;
use crate::inflate::inflate_mariadb;
use crate::value::unsigned;
use crate::{ColumnType, EventError, ServerVersion, Width};

const PARTIAL_UPDATE: u8 = 39;
const FIRST_COMPRESSED: u8 = 166;
/// A piece of a rows event, from MariaDB 12.3 on. It has its place in a transaction, but is not read.
pub(super) const FRAGMENT: u8 = 172;

/// What happened to a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// It has only an after image.
    Insert,
    /// It has both images.
    Update,
    /// It has only a before image.
    Delete,
}

/// The changes that one statement made to one table, or some of them.
#[derive(Debug, Clone, Copy)]
pub struct RowsEvent<'a> {
    /// The table map that describes them.
    pub table_id: u64,
    /// What happened to each row.
    pub operation: Operation,
    code: u8,
    column_count: usize,
    before_columns: &'a [u8],
    after_columns: &'a [u8],
    data: &'a [u8],
}

impl<'a> RowsEvent<'a> {
    /// Reads an [`EventKind::Rows`](super::EventKind::Rows).
    #[inline(always)]
    pub fn parse(event: &Event<'a>) -> Result<Self, EventError> {
        let code = event.code;
        let operation = match code {
            23 | 30 | 166 | 169 => Operation::Insert,
            25 | 32 | 168 | 171 => Operation::Delete,
            FRAGMENT => return Err(EventError::FragmentedRows),
            _ => Operation::Update,
        };
        let mut body = Cursor(event.body);
        let table_id = table_id_and_flags(&mut body)?;
        if matches!(code, 30..=32 | PARTIAL_UPDATE | 169..=171) {
            let extra_length = body.u16()?; // counts its own two bytes
            body.take(usize::from(extra_length.saturating_sub(2)))?;
        }
        let column_count = body.packed_size()?;
        let before_columns = body.take(column_count.div_ceil(8))?;
        let after_columns =
            if operation == Operation::Update { body.take(before_columns.len())? } else { before_columns };
        Ok(Self { table_id, operation, code, column_count, before_columns, after_columns, data: body.0 })
    }

    /// The table id of the rows `event`, and whether the server has flagged it as the last of a statement.
    pub fn peek(event: &Event<'_>) -> Result<(u64, bool), EventError> {
        const STATEMENT_END: u64 = 1 << 48;
        let id_and_flags = Cursor(event.body).u64()?;
        Ok((id_and_flags & (STATEMENT_END - 1), id_and_flags & STATEMENT_END != 0))
    }

    /// Whether the storage engine may have changed further rows for these, through foreign keys, without logging them.
    ///
    /// It has not if the session made no checks of foreign keys, or if MySQL's SQL layer has made them, as it does from
    /// 9.6 on. MariaDB has no such flag.
    pub fn hides_cascades(event: &Event<'_>, version: ServerVersion) -> Result<bool, EventError> {
        const NO_FOREIGN_KEY_CHECKS: u64 = 1 << 49;
        const USE_SQL_FOREIGN_KEY: u64 = 1 << 52;
        let flags =
            if version.is_mariadb() { NO_FOREIGN_KEY_CHECKS } else { NO_FOREIGN_KEY_CHECKS | USE_SQL_FOREIGN_KEY };
        Ok(Cursor(event.body).u64()? & flags == 0)
    }

    /// An event that inserts whole `images` of this many `columns`, for rows that come from elsewhere than a log.
    pub fn inserting(columns: usize, images: &'a [u8]) -> Self {
        const WRITE_ROWS: u8 = 30;
        // No table has more than 4,096 columns.
        let all = &[0xff; 512][..columns.div_ceil(8).min(512)];
        Self {
            table_id: 0,
            operation: Operation::Insert,
            code: WRITE_ROWS,
            column_count: columns.min(8 * all.len()),
            before_columns: all,
            after_columns: all,
            data: images,
        }
    }

    /// Whether it carries no bytes of rows, as the event does that a server may write only to end a statement.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// Its rows, laid out as `buffer` says.
    #[inline(always)]
    pub fn rows<'r>(&self, buffer: &'r mut RowBuffer) -> Result<Rows<'r>, EventError>
    where
        'a: 'r,
    {
        if self.column_count != buffer.steps.len() {
            return Err(EventError::Malformed("a number of columns other than that of its table map"));
        }
        let mut inflated = Vec::new();
        if self.code >= FIRST_COMPRESSED {
            inflate_mariadb(self.data, &mut inflated)?;
        }
        let counts = [self.before_columns, self.after_columns].map(|bits| count_bits(bits, self.column_count));
        // An insert that sets no column at all takes no bytes under a MINIMAL image.
        let has_empty_row = self.operation == Operation::Insert && counts[1] == 0;
        Ok(Rows { event: *self, inflated, buffer, counts, at: 0, has_empty_row })
    }
}

/// The layout of a table's rows, and room to split one of them, reused from row to row.
#[derive(Debug, Clone)]
pub struct RowBuffer {
    steps: Box<[Step]>,
    json_columns: Box<[usize]>,
    before: Box<[Span]>,
    after: Box<[Span]>,
}

impl RowBuffer {
    /// Makes a buffer for rows with columns of these types.
    pub fn new(types: &[ColumnType]) -> Self {
        let absent: Box<[Span]> = vec![Span::ABSENT; types.len()].into();
        Self {
            steps: types.iter().map(|stored| Step::new(stored.width())).collect(),
            json_columns: (0..types.len()).filter(|&index| matches!(types[index], ColumnType::Json { .. })).collect(),
            before: absent.clone(),
            after: absent,
        }
    }
}

/// A [`Cell`] as offsets into the event's rows, so that it can outlive the event.
///
/// No event reaches the top bit of `start`. All but values have it set, so one check of the range tells values apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    const NO_VALUE: u32 = 1 << 31;
    const NULL: Self = Self { start: u32::MAX, end: 0 };
    const ABSENT: Self = Self { start: u32::MAX, end: 1 };
}

/// A [`Width`] in the form that is quickest to use.
#[derive(Debug, Clone, Copy)]
struct Step {
    /// The size of the whole cell if that is fixed, or else of its length prefix.
    bytes: u32,
    /// Picks the length from four bytes; 0 if there is none.
    length_mask: u32,
}

impl Step {
    fn new(width: Width) -> Self {
        match width {
            Width::Fixed(bytes) => Self { bytes: bytes.into(), length_mask: 0 },
            Width::Prefixed(bytes) => {
                Self { bytes: bytes.into(), length_mask: u32::MAX >> (32 - 8 * bytes.clamp(1, 4)) }
            }
        }
    }

    /// Passes the cell at `at`. That only grows, so one check at the image's end covers all its cells.
    #[inline(always)]
    fn cut(self, data: &[u8], at: &mut u64) -> Span {
        let mut start = *at;
        *at += u64::from(self.bytes);
        if self.length_mask != 0 {
            let rest = data.get(start as usize..).unwrap_or_default();
            let prefix = rest.first_chunk().map_or_else(|| last_bytes(rest), |bytes| u32::from_le_bytes(*bytes));
            start = *at;
            *at += u64::from(prefix & self.length_mask);
        }
        Span { start: start as u32, end: *at as u32 }
    }
}

#[cold]
fn last_bytes(rest: &[u8]) -> u32 {
    unsigned(rest) as u32
}

/// One column of a row image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cell<'a> {
    /// Left out of a MINIMAL or NOBLOB image.
    Absent,
    /// SQL NULL.
    Null,
    /// The value's bytes, without any length prefix.
    Value(&'a [u8]),
    /// The differences from the before image's JSON value.
    JsonDiffs(&'a [u8]),
}

/// A row before or after its change. The image that an operation lacks has no cells.
#[derive(Debug, Clone, Copy, Default)]
pub struct Image<'a> {
    data: &'a [u8],
    spans: &'a [Span],
}

impl<'a> Image<'a> {
    /// The bytes of a column's [`Cell::Value`], if it is one. Cheaper than [`cell`](Self::cell).
    #[inline(always)]
    pub fn value(&self, column: usize) -> Option<&'a [u8]> {
        let span = self.spans.get(column)?;
        self.data.get(span.start as usize..span.end as usize)
    }

    /// Whether a column's cell is [`Cell::Null`].
    #[inline(always)]
    pub fn is_null(&self, column: usize) -> bool {
        self.spans.get(column) == Some(&Span::NULL)
    }

    /// The cell of a column, by its place in the table.
    #[inline]
    pub fn cell(&self, column: usize) -> Cell<'a> {
        match (self.value(column), self.spans.get(column)) {
            (Some(bytes), _) => Cell::Value(bytes),
            (None, Some(&Span::NULL)) => Cell::Null,
            (None, Some(&Span::ABSENT) | None) => Cell::Absent,
            (None, Some(diffs)) => {
                Cell::JsonDiffs(&self.data[(diffs.start & !Span::NO_VALUE) as usize..diffs.end as usize])
            }
        }
    }
}

/// An image that is put together from cells, for a row that no event holds.
#[derive(Debug, Clone, Default)]
pub struct ImageBuffer {
    data: Vec<u8>,
    spans: Vec<Span>,
}

impl ImageBuffer {
    /// Begins an image of this many `columns`, which are all absent.
    #[inline]
    pub fn reset(&mut self, columns: usize) {
        self.data.clear();
        self.spans.clear();
        self.spans.resize(columns, Span::ABSENT);
    }

    /// Gives a column a value, or NULL.
    #[inline]
    pub fn set(&mut self, column: usize, value: Option<&[u8]>) {
        let start = self.data.len() as u32;
        self.data.extend_from_slice(value.unwrap_or_default());
        if let Some(span) = self.spans.get_mut(column) {
            *span = if value.is_some() { Span { start, end: self.data.len() as u32 } } else { Span::NULL };
        }
    }

    /// The image so far.
    #[inline]
    pub fn image(&self) -> Image<'_> {
        Image { data: &self.data, spans: &self.spans }
    }
}

/// One changed row.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    /// The row before the change.
    pub before: Image<'a>,
    /// The row after the change.
    pub after: Image<'a>,
}

/// The rows of one event.
#[derive(Debug)]
pub struct Rows<'a> {
    event: RowsEvent<'a>,
    inflated: Vec<u8>,
    buffer: &'a mut RowBuffer,
    /// How many columns the before and the after images have.
    counts: [usize; 2],
    at: usize,
    has_empty_row: bool,
}

impl Rows<'_> {
    /// The next row, which lives until the one after it is asked for.
    #[inline(always)]
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, EventError> {
        let (event, buffer) = (&self.event, &mut *self.buffer);
        let data = if event.code >= FIRST_COMPRESSED { &self.inflated } else { event.data };
        let start = self.at;
        if start == data.len() && !std::mem::take(&mut self.has_empty_row) {
            return Ok(None);
        }
        let mut rest = Cursor(&data[start..]);
        let mut row = Row { before: Image::default(), after: Image::default() };
        let split = |rest: &mut _, columns: &[u8], count: usize, spans: &mut [Span]| {
            split_image(rest, data, &buffer.steps, columns, count, spans)
        };
        if event.operation != Operation::Insert {
            split(&mut rest, event.before_columns, self.counts[0], &mut buffer.before)?;
            row.before = Image { data, spans: &buffer.before };
        }
        if event.operation != Operation::Delete {
            let has_diffs = event.code == PARTIAL_UPDATE && rest.packed()? & 1 != 0;
            let diff_bits = rest.take(if has_diffs { buffer.json_columns.len().div_ceil(8) } else { 0 })?;
            split(&mut rest, event.after_columns, self.counts[1], &mut buffer.after)?;
            if has_diffs {
                mark_diffs(diff_bits, &buffer.json_columns, &mut buffer.after);
            }
            row.after = Image { data, spans: &buffer.after };
        }
        self.at = data.len() - rest.0.len();
        if self.at == start && !rest.is_empty() {
            return Err(EventError::Malformed("rows without columns"));
        }
        Ok(Some(row))
    }
}

/// An image is one null bit for each of its `count` columns, then the cells of those that are not null.
#[inline]
fn split_image<'a>(
    rest: &mut Cursor<'a>,
    data: &'a [u8],
    steps: &[Step],
    columns: &[u8],
    count: usize,
    spans: &mut [Span],
) -> Result<(), EventError> {
    let nulls = rest.take(count.div_ceil(8))?;
    let mut at = (data.len() - rest.0.len()) as u64;
    if count == steps.len() && count <= 64 {
        cut_all(data, &mut at, steps, nulls, spans);
    } else if count == steps.len() {
        // Apart from the first case, so that narrow tables do not pay for the outer loop.
        for ((steps, nulls), spans) in steps.chunks(64).zip(nulls.chunks(8)).zip(spans.chunks_mut(64)) {
            cut_all(data, &mut at, steps, nulls, spans);
        }
    } else {
        let mut seen = 0;
        for (index, (step, span)) in steps.iter().zip(spans).enumerate() {
            *span = Span::ABSENT;
            if bit(columns, index) {
                *span = if bit(nulls, seen) { Span::NULL } else { step.cut(data, &mut at) };
                seen += 1;
            }
        }
    }
    rest.0 = usize::try_from(at).ok().and_then(|at| data.get(at..)).ok_or(EventError::Truncated)?;
    Ok(())
}

/// Passes up to 64 columns, none of which is absent.
#[inline(always)]
fn cut_all(data: &[u8], at: &mut u64, steps: &[Step], nulls: &[u8], spans: &mut [Span]) {
    let mut nulls = unsigned(nulls);
    for (step, span) in steps.iter().zip(spans) {
        *span = if nulls & 1 == 0 { step.cut(data, at) } else { Span::NULL };
        nulls >>= 1;
    }
}

/// There is a bit for each JSON column of the table, whether the image has it or not.
fn mark_diffs(diff_bits: &[u8], json_columns: &[usize], spans: &mut [Span]) {
    for (_, &column) in json_columns.iter().enumerate().filter(|(nth, _)| bit(diff_bits, *nth)) {
        spans[column].start |= Span::NO_VALUE;
    }
}

#[inline]
fn bit(bits: &[u8], index: usize) -> bool {
    bits.get(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 != 0)
}

/// Servers leave any value in the bits past the last column.
#[inline]
fn count_bits(bits: &[u8], count: usize) -> usize {
    let spare = bits.last().map_or(0, |last| last.checked_shr(8 - (bits.len() * 8 - count) as u32).unwrap_or(0));
    bits.iter().map(|byte| byte.count_ones() as usize).sum::<usize>() - spare.count_ones() as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_images_of_any_width_keep_their_cells_and_nulls() {
        for count in [1, 63, 64, 65, 72, 128, 129, 1000] {
            let (mut image, mut cells) = (vec![0; usize::div_ceil(count, 8)], Vec::new());
            for index in 0..count {
                let value = (index % 3 != 1).then(|| index.to_string().into_bytes());
                match &value {
                    Some(bytes) => image.extend([&[bytes.len() as u8][..], bytes].concat()),
                    None => image[index / 8] |= 1 << (index % 8),
                }
                cells.push(value);
            }
            let mut buffer = RowBuffer::new(&vec![ColumnType::VarChar { max_bytes: 9, compressed: false }; count]);
            let images = image.repeat(2);
            let mut rows = RowsEvent::inserting(count, &images).rows(&mut buffer).unwrap();
            for _ in 0..2 {
                let after = rows.next_row().unwrap().unwrap().after;
                for (index, cell) in cells.iter().enumerate() {
                    assert_eq!(
                        after.cell(index),
                        cell.as_deref().map_or(Cell::Null, Cell::Value),
                        "{index} of {count}"
                    );
                }
            }
            assert!(rows.next_row().unwrap().is_none());
        }
    }
}
