//! Follows a stream of raw events: checks each, and knows the position after the last whole group.

use std::sync::Arc;

use crate::cursor::Cursor;
use crate::event::{CHECKSUM_BYTES, CRC32, FLAGS_AT, is_format_description};
use crate::framer::Framer;
use crate::{Description, Event, EventError, EventKind, Gtid, Position, Role};

/// Reads the events of one dump, in order.
#[derive(Debug, Clone)]
pub struct LogReader {
    position: Position,
    description: Option<Description>,
    checksums: bool,
    framer: Framer,
    aside_end: u64,
    /// Made once, because making one looks up the processor's features.
    hasher: crc32fast::Hasher,
}

impl LogReader {
    /// For a dump from `start`. `checksums` says whether the events before the first format description have one.
    pub fn new(start: Position, checksums: bool) -> Self {
        let framer = Framer::at(start.offset);
        Self { position: start, description: None, checksums, framer, aside_end: 0, hasher: crc32fast::Hasher::new() }
    }

    /// Where to resume: after the last whole group, or at the start of a later file.
    pub fn position(&self) -> &Position {
        &self.position
    }

    /// The offset of the next event in the position's file.
    pub fn offset(&self) -> u64 {
        self.framer.offset
    }

    /// The end of the last event of the position's file that belongs to no group, or 0.
    pub fn aside_end(&self) -> u64 {
        self.aside_end
    }

    /// Whether all events before `end` have been read.
    pub fn has_reached(&self, end: &Position) -> bool {
        self.position.covers(end) || (self.position.file == end.file && self.aside_end >= end.offset)
    }

    /// The description of the position's file, once it has been read.
    pub fn description(&self) -> Option<Description> {
        self.description
    }

    /// The global id of the group that is being read, or has just ended.
    pub fn gtid(&self) -> Option<&Gtid> {
        self.framer.opening.gtid.as_ref()
    }

    /// Whether the statement being read is one that changes nothing yet: see [`Group::is_tentative`](crate::Group).
    pub fn is_tentative(&self) -> bool {
        self.framer.opening.is_tentative
    }

    /// Whether the last event is inside a transaction, and no statement on its own.
    pub fn is_in_transaction(&self) -> bool {
        self.framer.is_in_transaction()
    }

    /// Checks and takes in the next event.
    #[inline(always)]
    pub fn read<'a>(&mut self, raw: &'a [u8]) -> Result<(Event<'a>, Role), EventError> {
        if is_format_description(raw) {
            self.describe(raw)?;
        } else if self.checksums {
            // First, because damage explains any other fault.
            self.verify(raw)?;
        }
        let mut event = Event::parse(raw, self.checksums, self.framer.offset)?;
        let role = self.framer.step(&mut event, raw.len())?;
        match role {
            Role::OpensFile if event.kind == EventKind::Rotate => self.rotate(&event)?,
            Role::Inside | Role::Ends if self.description.is_none() => {
                return Err(EventError::Malformed("changes that no format description came before"));
            }
            Role::Ends => self.position.pass(self.framer.offset, self.framer.opening.gtid.as_ref()),
            Role::Aside => self.aside_end = event.stated_end.into(),
            _ => {}
        }
        Ok((event, role))
    }

    #[inline]
    fn verify(&self, raw: &[u8]) -> Result<(), EventError> {
        let (covered, stored) = raw.split_last_chunk::<CHECKSUM_BYTES>().ok_or(EventError::Truncated)?;
        let mut hasher = self.hasher.clone();
        hasher.update(covered);
        let stored = u32::from_le_bytes(*stored);
        let computed = hasher.finalize();
        if stored == computed { Ok(()) } else { Err(EventError::Checksum { stored, computed }) }
    }

    #[cold]
    fn describe(&mut self, raw: &[u8]) -> Result<(), EventError> {
        let description = Description::parse(&Event::parse(raw, self.checksums, self.framer.offset)?)?;
        // The checksum is that of the closed file: without the flag that says that it is in use.
        let mut closed = raw.to_vec();
        closed[FLAGS_AT] &= !1;
        closed[raw.len() - CHECKSUM_BYTES - 1] = CRC32;
        let verified = self.verify(&closed);
        if description.checksums {
            verified?;
        } else if verified.is_ok() {
            // One flipped bit must not switch off the checks of a whole file.
            return Err(EventError::Malformed("a damaged checksum algorithm"));
        }
        self.checksums = description.checksums;
        self.description = Some(description);
        Ok(())
    }

    fn rotate(&mut self, event: &Event<'_>) -> Result<(), EventError> {
        let mut body = Cursor(event.body);
        let offset = body.u64()?;
        let file = str::from_utf8(body.0).map_err(|_| EventError::Malformed("a file name that is not UTF-8"))?;
        // A dump opens with a rotation to the file that it is in, which must not take the position back.
        if file != &*self.position.file {
            self.position.file = Arc::from(file);
            self.position.offset = offset;
            self.description = None;
            self.aside_end = 0;
        }
        // A dump by GTID picks its own place to begin.
        self.framer.offset = if self.position.gtids.is_some() { offset } else { self.position.offset };
        Ok(())
    }
}
