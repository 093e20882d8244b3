//! Single events: the header that all share, and a view of each body that matters.

mod description;
mod gtid;
mod query;
mod rows;
mod table_map;
mod table_metadata;
mod xa;

pub(crate) use description::CRC32;
pub use description::Description;
pub(crate) use gtid::GtidEvent;
pub use query::{QueryEvent, QuerySession};
pub use rows::{Cell, Image, ImageBuffer, Operation, Row, RowBuffer, Rows, RowsEvent};
pub use table_map::TableMap;
pub use table_metadata::{MappedColumn, MappedTable};
pub use xa::{XaId, XaOutcome, XaPrepare};

use crate::cursor::Cursor;
use crate::{EventError, GtidSet};

/// The largest event that a server can send, and so the bound on anything that is inflated.
pub(crate) const MAX_EVENT_BYTES: usize = 1 << 30;

pub(crate) const HEADER_BYTES: usize = 19;
pub(crate) const CHECKSUM_BYTES: usize = 4;
pub(crate) const FLAGS_AT: usize = 17;
const CODE_AT: usize = 4;
pub(crate) const SIZE_AT: usize = 9;
pub(crate) const IGNORABLE_FLAG: u16 = 0x80;

/// What an event means to a follower. Several type codes can share a kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// The log goes on in another file.
    Rotate,
    /// Opens each file: see [`Description`].
    FormatDescription,
    /// Opens a group, also where transactions are anonymous.
    Gtid,
    /// A statement: see [`QueryEvent`].
    Query,
    /// Variables or file contents for the statement that follows.
    QueryContext,
    /// The text of the statement whose rows follow.
    RowsQuery,
    /// Describes a table for the rows that follow: see [`TableMap`].
    TableMap,
    /// Changed rows: see [`RowsEvent`].
    Rows,
    /// Commits a transaction.
    Xid,
    /// Prepares an XA transaction, or commits it in one phase: see [`XaPrepare`].
    XaPrepare,
    /// A whole transaction, compressed.
    Payload,
    /// The server failed to log some changes.
    Incident,
    /// Heartbeats, and bookkeeping that changes no table.
    Ignorable,
}

impl EventKind {
    #[inline(always)]
    fn of(code: u8, flags: u16) -> Result<Self, EventError> {
        // A table, since a jump for every event costs more than the rest of its header.
        static KINDS: [Option<EventKind>; 256] = {
            let mut kinds = [None; 256];
            let mut code = 0;
            while code < kinds.len() {
                kinds[code] = EventKind::known(code as u8);
                code += 1;
            }
            kinds
        };
        match KINDS[usize::from(code)] {
            Some(kind) => Ok(kind),
            None if flags & IGNORABLE_FLAG != 0 => Ok(Self::Ignorable),
            None => Err(EventError::UnknownEvent(code.into())),
        }
    }

    const fn known(code: u8) -> Option<Self> {
        Some(match code {
            query::PLAIN | query::EXECUTE_LOAD | query::COMPRESSED => Self::Query,
            4 => Self::Rotate,
            5 | 9 | 11 | 13 | 14 | 17 => Self::QueryContext,
            FORMAT_DESCRIPTION => Self::FormatDescription,
            16 => Self::Xid,
            19 => Self::TableMap,
            23..=25 | 30..=32 | 39 | 166..=171 | rows::FRAGMENT => Self::Rows,
            26 => Self::Incident,
            MYSQL_ROWS_QUERY | 160 => Self::RowsQuery,
            gtid::PLAIN | gtid::ANONYMOUS | gtid::TAGGED | gtid::MARIADB => Self::Gtid,
            38 => Self::XaPrepare,
            40 => Self::Payload,
            3 | 27 | 28 | 35..=37 | 41 | 161 | 163 | 164 => Self::Ignorable,
            _ => return None,
        })
    }
}

const FORMAT_DESCRIPTION: u8 = 15;
const MYSQL_ROWS_QUERY: u8 = 29;

/// One event.
#[derive(Debug, Clone, Copy)]
pub struct Event<'a> {
    /// What it means.
    pub kind: EventKind,
    /// When its statement began, in seconds since 1970.
    pub timestamp: u32,
    /// The server that first logged it.
    pub server_id: u32,
    /// Where it starts in its file. The events inside a compressed transaction share that of the payload.
    pub offset: u64,
    pub(crate) code: u8,
    pub(crate) flags: u16,
    /// The low 32 bits of the offset at which it ends; 0 if the server does not say.
    pub(crate) stated_end: u32,
    pub(crate) body: &'a [u8],
}

impl<'a> Event<'a> {
    /// Reads the header of `raw`, which must be exactly one event. Its checksum is cut off, not checked.
    #[inline(always)]
    pub(crate) fn parse(raw: &'a [u8], checksums: bool, offset: u64) -> Result<Self, EventError> {
        let (header, rest) = raw.split_first_chunk::<HEADER_BYTES>().ok_or(EventError::Truncated)?;
        let mut header = Cursor(header);
        let timestamp = header.u32()?;
        let code = header.u8()?;
        let server_id = header.u32()?;
        let size = header.u32()?;
        let stated_end = header.u32()?;
        let flags = header.u16()?;
        if size as usize != raw.len() {
            return Err(EventError::Malformed("a size that is not its own"));
        }
        let kind = EventKind::of(code, flags)?;
        // A format description says for itself whether it has a checksum.
        let trailer = if checksums && kind != EventKind::FormatDescription { CHECKSUM_BYTES } else { 0 };
        let body = &rest[..rest.len().checked_sub(trailer).ok_or(EventError::Truncated)?];
        Ok(Self { kind, timestamp, server_id, offset, code, flags, stated_end, body })
    }

    /// The raw bytes of the first of `events`, which have been checked and lie end to end.
    pub fn first_of(mut events: &'a [u8]) -> &'a [u8] {
        split_event(&mut events).unwrap_or_default()
    }

    /// The number of the transaction that an [`EventKind::Xid`] commits.
    pub fn xid(&self) -> Result<u64, EventError> {
        Cursor(self.body).u64()
    }

    /// The statement of an [`EventKind::RowsQuery`].
    pub fn rows_query(&self) -> &'a [u8] {
        // MySQL puts the text's length first, in one byte however long the text is.
        self.body.get(usize::from(self.code == MYSQL_ROWS_QUERY)..).unwrap_or_default()
    }

    /// All transactions before its file, if this is the event that lists them.
    pub fn previous_gtids(&self) -> Result<Option<GtidSet>, EventError> {
        match self.code {
            35 => GtidSet::decode_mysql(Cursor(self.body)).map(Some),
            163 => GtidSet::decode_mariadb(Cursor(self.body)).map(Some),
            _ => Ok(None),
        }
    }

    /// The server's own words in an [`EventKind::Incident`].
    pub fn incident(&self) -> &'a [u8] {
        self.body.get(3..).unwrap_or_default()
    }
}

#[inline]
pub(crate) fn is_format_description(raw: &[u8]) -> bool {
    raw.get(CODE_AT) == Some(&FORMAT_DESCRIPTION)
}

/// The size that the event at the front of `bytes` claims.
#[inline]
pub(crate) fn stated_size(bytes: &[u8]) -> Result<usize, EventError> {
    let size = Cursor(bytes.get(SIZE_AT..).ok_or(EventError::Truncated)?).u32()? as usize;
    if (HEADER_BYTES..=MAX_EVENT_BYTES).contains(&size) {
        Ok(size)
    } else {
        Err(EventError::Malformed("an absurd size"))
    }
}

/// Splits the first event off `bytes`.
#[inline]
pub(crate) fn split_event<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], EventError> {
    bytes.split_off(..stated_size(bytes)?).ok_or(EventError::Truncated)
}
