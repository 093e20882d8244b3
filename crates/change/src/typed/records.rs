//! The typed changes of one batch, in a few buffers that are reused.
//!
//! Each change has a slot for every column of each of its images. A slot points into the change's own stretch of
//! `bytes` or `text`, counted from that stretch's start, so a change can be moved to another batch by plain copying.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::{fmt, iter, mem};

use rowtide_schema::Truncation;

use super::{ChangeKind, Changes, Position, RecordPlan, SchemaChange};
use crate::value::{Content, Scratch, ValueError};
use crate::{Reference, TransactionInfo, Version};

/// What a schema change is taken to weigh, besides its statement.
const SCHEMA_CHANGE_BYTES: usize = 1 << 10;

/// Changes and schema changes, in stream order.
#[derive(Default)]
pub struct Records {
    pub(super) changes: Vec<Record>,
    /// One for each change, or none at all.
    pub(super) versions: Vec<Version>,
    pub(super) sources: Vec<Source>,
    pub(super) slots: Vec<Slot>,
    pub(super) bytes: Vec<u8>,
    pub(super) text: String,
    /// Each with the number of changes before it.
    schema_changes: Vec<(usize, SchemaChange)>,
    schema_bytes: usize,
    /// Whether the newest change may yet turn out to be the last of its transaction.
    is_open: bool,
    /// Kept up to date, since the decoder asks after every row.
    size: usize,
    /// For each slot, what a consumer has had converted on demand. It is made at the first need.
    converted: OnceLock<Box<[OnceLock<Converted>]>>,
}

/// One change.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub(super) kind: ChangeKind,
    pub(super) is_commit: bool,
    pub(super) index: u64,
    /// Its place in `sources`.
    pub(super) source: usize,
    pub(super) start: Start,
}

/// Where a change's stretch of each buffer begins.
#[derive(Clone, Copy, Default)]
pub(super) struct Start {
    pub(super) slots: usize,
    pub(super) bytes: usize,
    pub(super) text: usize,
}

/// What the changes of one event share.
#[derive(Debug, Clone)]
pub(super) struct Source {
    pub(super) plan: RecordPlan,
    pub(super) position: Position,
    pub(super) timestamp: u32,
    pub(super) transaction: TransactionInfo,
    pub(super) truncation: Option<Arc<Truncation>>,
    pub(super) references: Option<Arc<[Reference]>>,
    pub(super) is_bootstrap: bool,
}

/// One column of one image.
#[derive(Clone)]
pub(super) enum Slot {
    Absent,
    Null,
    /// A cell as the binlog has it.
    Logged(Range<usize>),
    Text(Range<usize>),
    Bytes(Range<usize>),
}

enum Converted {
    Text(Box<str>),
    Bytes(Box<[u8]>),
    Failed(ValueError),
}

/// What a consumer is given in one call.
#[derive(Debug)]
pub enum Part<'a> {
    /// At least one change.
    Changes(Changes<'a>),
    /// News of a table.
    Schema(&'a SchemaChange),
}

impl Records {
    /// All that it holds, in order.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let mut schema_changes = self.schema_changes.iter().peekable();
        let mut given = 0;
        iter::from_fn(move || {
            let end = schema_changes.peek().map_or(self.len(), |(before, _)| *before);
            if given < end {
                return Some(Part::Changes(Changes::new(self, mem::replace(&mut given, end)..end)));
            }
            schema_changes.next().map(|(_, change)| Part::Schema(change))
        })
    }

    /// Adds a change of a definition.
    pub(crate) fn push_schema_change(&mut self, change: SchemaChange) {
        self.schema_bytes += weight(&change);
        self.schema_changes.push((self.len(), change));
        self.measure();
    }

    /// The number of changes, without those of the schema.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.changes.len()
    }

    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// About how much memory it holds.
    pub(crate) fn capacity(&self) -> usize {
        fn of<T>(entries: &Vec<T>) -> usize {
            entries.capacity() * size_of::<T>()
        }
        let entries =
            of(&self.changes) + of(&self.versions) + of(&self.sources) + of(&self.slots) + of(&self.schema_changes);
        entries + self.bytes.capacity() + self.text.capacity()
    }

    /// Keeps only the first `count` changes, and the schema changes before the last of them.
    pub(crate) fn truncate(&mut self, count: usize) {
        if let Some(first_dropped) = self.changes.get(count) {
            self.cut_back_to(first_dropped.start);
        }
        self.changes.truncate(count);
        self.versions.truncate(count);
        self.sources.truncate(self.changes.last().map_or(0, |last| last.source + 1));
        self.schema_changes.retain(|(before, _)| *before < count);
        self.schema_bytes = self.schema_changes.iter().map(|(_, change)| weight(change)).sum();
        self.is_open = false;
        self.converted = OnceLock::new();
        self.measure();
    }

    /// Keeps at most `kept_bytes` in each buffer that one large value can grow.
    pub(crate) fn shrink_to(&mut self, kept_bytes: usize) {
        self.bytes.shrink_to(kept_bytes);
        self.text.shrink_to(kept_bytes);
    }

    /// Moves the open change, if there is one, and the schema changes behind it to `next`, which is empty.
    pub(crate) fn hand_over_open_change(&mut self, next: &mut Self) {
        let Some(open) = self.changes.pop_if(|_| self.is_open) else { return };
        next.versions.extend(self.versions.pop());
        next.slots.extend(self.slots.drain(open.start.slots..));
        next.bytes.extend(self.bytes.drain(open.start.bytes..));
        next.text.push_str(self.text.drain(open.start.text..).as_str());
        next.sources.push(self.sources[open.source].clone());
        next.push(Record { source: 0, start: Start::default(), ..open });
        let kept = self.len();
        for (_, change) in self.schema_changes.extract_if(.., |(before, _)| *before > kept) {
            self.schema_bytes -= weight(&change);
            next.push_schema_change(change);
        }
        self.is_open = false;
        self.measure();
    }

    /// Where the next change will start.
    #[inline]
    pub(super) fn end(&self) -> Start {
        Start { slots: self.slots.len(), bytes: self.bytes.len(), text: self.text.len() }
    }

    pub(super) fn cut_back_to(&mut self, start: Start) {
        self.slots.truncate(start.slots);
        self.bytes.truncate(start.bytes);
        self.text.truncate(start.text);
    }

    /// Adds the change whose slots have been written, and leaves it open.
    #[inline]
    pub(super) fn push(&mut self, record: Record) {
        self.changes.push(record);
        self.is_open = true;
        self.measure();
    }

    /// Makes the open change, if there is one, the last of its transaction.
    #[inline]
    pub(super) fn close(&mut self) {
        if mem::take(&mut self.is_open)
            && let Some(last) = self.changes.last_mut()
        {
            last.is_commit = true;
        }
    }

    /// What `convert` makes of a slot. That is kept with the batch, so that it can be borrowed and is made only once.
    pub(super) fn converted<'s>(
        &self,
        slot: usize,
        scratch: &'s mut Scratch,
        convert: impl FnOnce(&'s mut Scratch) -> Result<Content<'s>, ValueError>,
    ) -> Result<Content<'_>, ValueError> {
        let all = self.converted.get_or_init(|| iter::repeat_with(OnceLock::new).take(self.slots.len()).collect());
        let converted = all[slot].get_or_init(|| match convert(scratch) {
            Ok(Content::Text(text)) => Converted::Text(text.into()),
            Ok(Content::Bytes(bytes)) => Converted::Bytes(bytes.into()),
            Err(error) => Converted::Failed(error),
        });
        match converted {
            Converted::Text(text) => Ok(Content::Text(text)),
            Converted::Bytes(bytes) => Ok(Content::Bytes(bytes)),
            Converted::Failed(error) => Err(*error),
        }
    }

    #[inline]
    fn measure(&mut self) {
        let entries = size_of_val(&*self.changes) + size_of_val(&*self.sources) + size_of_val(&*self.slots);
        self.size = entries + self.bytes.len() + self.text.len() + self.schema_bytes;
    }
}

fn weight(change: &SchemaChange) -> usize {
    SCHEMA_CHANGE_BYTES + change.sql().map_or(0, str::len)
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.parts()).finish()
    }
}
