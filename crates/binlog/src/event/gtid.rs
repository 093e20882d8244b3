//! The events that open a group, in their four encodings.

use uuid::Uuid;

use super::Event;
use crate::EventError;
use crate::cursor::Cursor;
use crate::gtid::{DomainGtid, Form, Gtid, Source, Tag};

pub(super) const PLAIN: u8 = 33;
pub(super) const ANONYMOUS: u8 = 34;
pub(super) const TAGGED: u8 = 42;
pub(super) const MARIADB: u8 = 162;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct GtidEvent {
    pub(crate) gtid: Option<Gtid>,
    /// MariaDB logs no BEGIN: this event stands for it.
    pub(crate) begins_transaction: bool,
    /// The start or the rollback of one of MariaDB's two-phase ALTERs, neither of which changes the table.
    pub(crate) is_tentative: bool,
}

impl GtidEvent {
    #[inline(always)]
    pub(crate) fn parse(event: &Event<'_>) -> Result<Self, EventError> {
        let mut body = Cursor(event.body);
        let (source, number) = match event.code {
            ANONYMOUS => return Ok(Self::default()),
            MARIADB => return mariadb(body, event.server_id),
            TAGGED => tagged(body)?,
            _ => {
                let _flags = body.u8()?;
                (Source { uuid: Uuid::from_bytes(body.array()?), tag: Tag::default() }, body.u64()?)
            }
        };
        if number == 0 || number > i64::MAX as u64 {
            return Err(EventError::Malformed("a GTID number out of range"));
        }
        Ok(Self { gtid: Some(Gtid(Form::MySql { source, number })), ..Self::default() })
    }
}

impl Event<'_> {
    /// When the transaction was committed on its first server, in microseconds since 1970, if this is a GTID event that tells.
    /// Those of MySQL 8.0 and later do, unless they have a tag.
    pub fn original_commit_micros(&self) -> Option<u64> {
        /// The flags, the GTID, and the logical clock.
        const BEFORE_TIMES: usize = 1 + 24 + 17;
        const TIME_BYTES: usize = 7;
        const ORIGINAL_FOLLOWS: u64 = 1 << 55;
        let mut body = Cursor(self.body.get(BEFORE_TIMES..).filter(|_| self.code == PLAIN)?);
        let immediate = body.uint(TIME_BYTES).ok()?;
        let original = if immediate & ORIGINAL_FOLLOWS == 0 { immediate } else { body.uint(TIME_BYTES).ok()? };
        Some(original).filter(|micros| *micros > 0)
    }
}

fn mariadb(mut body: Cursor<'_>, server: u32) -> Result<GtidEvent, EventError> {
    const STANDALONE: u8 = 1;
    const HAS_COMMIT_ID: u8 = 2;
    const HAS_XA_ID: u8 = 64 | 128;
    const STARTS_OR_ROLLS_BACK_ALTER: u8 = 2 | 8;

    let sequence = body.u64()?;
    let domain = body.u32()?;
    let flags = body.u8()?;
    if flags & HAS_COMMIT_ID != 0 {
        body.u64()?;
    }
    if flags & HAS_XA_ID != 0 {
        let _format = body.u32()?;
        let global = body.u8()?;
        let branch = body.u8()?;
        body.take(usize::from(global) + usize::from(branch))?;
    }
    Ok(GtidEvent {
        gtid: Some(Gtid(Form::MariaDb(DomainGtid { domain, server, sequence }))),
        begins_transaction: flags & STANDALONE == 0,
        is_tentative: body.u8().is_ok_and(|more_flags| more_flags & STARTS_OR_ROLLS_BACK_ALTER != 0),
    })
}

/// MySQL's serialization library: a header of three numbers, then each field behind its id.
fn tagged(mut body: Cursor<'_>) -> Result<(Source, u64), EventError> {
    let malformed = EventError::Malformed("an unreadable tagged GTID");
    let expect_field = |body: &mut Cursor<'_>, id: u64| if varint(body)? == id { Ok(()) } else { Err(malformed) };
    let _version = varint(&mut body)?;
    let _size = varint(&mut body)?;
    let _last_mandatory_field = varint(&mut body)?;

    expect_field(&mut body, 0)?;
    let _flags = varint(&mut body)?;
    expect_field(&mut body, 1)?;
    let mut uuid = [0; 16];
    for byte in &mut uuid {
        *byte = u8::try_from(varint(&mut body)?).map_err(|_| malformed)?;
    }
    expect_field(&mut body, 2)?;
    let number = varint(&mut body)? >> 1; // the lowest bit is the sign
    expect_field(&mut body, 3)?;
    let tag_length = usize::try_from(varint(&mut body)?).map_err(|_| malformed)?;
    let tag = Tag::new(body.take(tag_length)?).ok_or(malformed)?;
    Ok((Source { uuid: Uuid::from_bytes(uuid), tag }, number))
}

/// A little-endian number whose lowest bits count, in unary, the bytes that follow its first.
fn varint(body: &mut Cursor<'_>) -> Result<u64, EventError> {
    let bytes = body.0.first().ok_or(EventError::Truncated)?.trailing_ones() as usize + 1;
    if bytes > 8 { body.u8().and_then(|_| body.u64()) } else { Ok(body.uint(bytes)? >> bytes) }
}
