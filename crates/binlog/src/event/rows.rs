//! Rows events, split into images and those into cells.

use super::Event;
use super::table_map::table_id_and_flags;
use crate::cursor::Cursor;
use crate::inflate::inflate_mariadb;
use crate::value::unsigned;
use crate::{ColumnType, EventError, Width};

const PARTIAL_UPDATE: u8 = 39;
const FIRST_COMPRESSED: u8 = 166;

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
    #[inline]
    pub fn parse(event: &Event<'a>) -> Result<Self, EventError> {
        let code = event.code;
        let operation = match code {
            23 | 30 | 166 | 169 => Operation::Insert,
            25 | 32 | 168 | 171 => Operation::Delete,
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

    /// Whether it carries no bytes of rows, as the event does that a server may write only to end a statement.
    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// Its rows, laid out as `buffer` says.
    #[inline]
    pub fn rows<'r>(&self, buffer: &'r mut RowBuffer) -> Result<Rows<'r>, EventError>
    where
        'a: 'r,
    {
        if self.column_count != buffer.widths.len() {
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
    widths: Box<[Width]>,
    json_columns: Box<[usize]>,
    before: Box<[Span]>,
    after: Box<[Span]>,
}

impl RowBuffer {
    /// For rows with columns of these types.
    pub fn new(types: &[ColumnType]) -> Self {
        let absent: Box<[Span]> = vec![Span::Absent; types.len()].into();
        Self {
            widths: types.iter().map(|stored| stored.width()).collect(),
            json_columns: (0..types.len()).filter(|&index| matches!(types[index], ColumnType::Json { .. })).collect(),
            before: absent.clone(),
            after: absent,
        }
    }
}

/// A [`Cell`] as offsets into the event's rows, so that it can outlive the event.
#[derive(Debug, Clone, Copy)]
enum Span {
    Absent,
    Null,
    Value(u32, u32),
    JsonDiffs(u32, u32),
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
    /// The bytes of a column's [`Cell::Value`], if it is one. Cheaper than [`cell`](Self::cell), which has to jump.
    #[inline(always)]
    pub fn value(&self, column: usize) -> Option<&'a [u8]> {
        let &Span::Value(start, end) = self.spans.get(column)? else { return None };
        self.data.get(start as usize..end as usize)
    }

    /// The cell of a column, by its place in the table.
    #[inline]
    pub fn cell(&self, column: usize) -> Cell<'a> {
        match self.spans.get(column) {
            Some(&Span::Value(start, end)) => Cell::Value(&self.data[start as usize..end as usize]),
            Some(Span::Null) => Cell::Null,
            Some(&Span::JsonDiffs(start, end)) => Cell::JsonDiffs(&self.data[start as usize..end as usize]),
            Some(Span::Absent) | None => Cell::Absent,
        }
    }
}

/// One changed row.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    /// As it was.
    pub before: Image<'a>,
    /// As it is.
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
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, EventError> {
        let (event, buffer) = (&self.event, &mut *self.buffer);
        let data = if event.code >= FIRST_COMPRESSED { &self.inflated } else { event.data };
        let start = self.at;
        if start == data.len() && !std::mem::take(&mut self.has_empty_row) {
            return Ok(None);
        }
        let (mut rest, mut row) = (Cursor(&data[start..]), Row { before: Image::default(), after: Image::default() });
        let split = |rest: &mut _, columns: &[u8], count: usize, spans: &mut [Span]| {
            split_image(rest, data, &buffer.widths, columns, count, spans)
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
    widths: &[Width],
    columns: &[u8],
    count: usize,
    spans: &mut [Span],
) -> Result<(), EventError> {
    let nulls = rest.take(count.div_ceil(8))?;
    let (is_whole, mut seen, mut at) = (count == widths.len(), 0, data.len() - rest.0.len());
    for (index, (width, span)) in widths.iter().zip(spans).enumerate() {
        if !is_whole && !bit(columns, index) {
            *span = Span::Absent;
            continue;
        }
        seen += 1;
        if bit(nulls, seen - 1) {
            *span = Span::Null;
            continue;
        }
        let length = match *width {
            Width::Fixed(bytes) => usize::from(bytes),
            Width::Prefixed(bytes) => {
                let prefix = data.get(at..).ok_or(EventError::Truncated)?;
                at += usize::from(bytes);
                (unsigned(prefix) & ((1 << (8 * bytes)) - 1)) as usize
            }
        };
        // `at` only grows, so one check at the end covers all cells.
        let start = at;
        at = at.saturating_add(length);
        *span = Span::Value(start as u32, at as u32);
    }
    rest.0 = data.get(at..).ok_or(EventError::Truncated)?;
    Ok(())
}

/// There is a bit for each JSON column of the table, whether the image has it or not.
fn mark_diffs(diff_bits: &[u8], json_columns: &[usize], spans: &mut [Span]) {
    for (nth, &column) in json_columns.iter().enumerate() {
        if let (true, Span::Value(start, end)) = (bit(diff_bits, nth), spans[column]) {
            spans[column] = Span::JsonDiffs(start, end);
        }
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
