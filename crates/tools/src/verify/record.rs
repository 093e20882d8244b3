//! What is kept of a row or a message, as bytes whose order is the one in which they are judged.
//!
//! ```text
//! u32 table | u16 length of the key | key | u8 0 | u32 mark | u8 flags | u32 length | sealed key       | digests
//!                                           u8 1 | u64 time | u64 serial | u32 lane | u32 logged at
//!                                                | u32 mark | u8 kind | u8 flags | u128 version        | digests
//! ```
//!
//! Numbers are big-endian. So the records of a key come together: its row first, then its messages by time. The flags tell
//! whether the sealed key or the version is there, and whether a digest has 4 bytes or 8.

use super::digest::Digest;

/// No server's key is as long, even with each character escaped.
pub(super) const MAX_KEY_BYTES: usize = u16::MAX as usize;
/// In place of the time at which a change was logged.
const LOADED: u32 = u32::MAX;

const WIDE: u8 = 1;
const FILTERED: u8 = 2;
const SEALED: u8 = 4;
const VERSIONED: u8 = 8;
const FORMER_NAME: u8 = 16;

#[derive(Debug, Clone, Copy)]
pub(super) struct Record<'a> {
    /// The table's place among those that are compared.
    pub(super) slot: u32,
    pub(super) key: &'a [u8],
    pub(super) what: Content<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Content<'a> {
    /// SELECT gave it after this `mark`. Where messages hash its key, a repair names it by `sealed_key`.
    Row {
        mark: u32,
        is_filtered: bool,
        sealed_key: &'a [u8],
    },
    Message(Message),
}

/// A message about one row.
#[derive(Debug, Clone, Copy)]
pub(super) struct Message {
    pub(super) stamp: Stamp,
    pub(super) kind: Kind,
    /// When its change was logged, unless it is of a load.
    pub(super) logged_at: Option<u32>,
    pub(super) version: Option<u128>,
    /// Whether it has a name that the table has since given up.
    pub(super) has_former_name: bool,
}

/// What a message does to a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It replaces the row.
    Whole,
    /// It replaces the columns that it has.
    Patch,
    Gone,
    /// It stands in for a message that the broker has refused.
    DeadLetter,
    /// It is a `cascade-update` that brings a row here from another key.
    Moved,
}

/// A message's place in the sink.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    /// It never goes back within a lane.
    pub(super) time_ms: u64,
    /// Counts the messages as they are read.
    pub(super) serial: u64,
    pub(super) lane: u32,
    /// The first that it lies before.
    pub(super) mark: u32,
}

impl Stamp {
    /// Whether it was sent before `other` for certain.
    pub(super) fn is_before(&self, other: &Self, slack_ms: u64) -> bool {
        if self.lane == other.lane {
            self.serial < other.serial
        } else {
            self.time_ms.saturating_add(slack_ms) < other.time_ms
        }
    }
}

impl<'a> Record<'a> {
    #[inline]
    pub(super) fn write(&self, digests: &[Digest], out: &mut Vec<u8>) {
        let flag = |flag: u8, is_set: bool| if is_set { flag } else { 0 };
        let is_wide = digests.iter().fold(0, |all, digest| all | digest) > u32::MAX.into();
        out.extend_from_slice(&self.slot.to_be_bytes());
        out.extend_from_slice(&(self.key.len() as u16).to_be_bytes());
        out.extend_from_slice(self.key);
        match self.what {
            Content::Row { mark, is_filtered, sealed_key } => {
                out.push(0);
                out.extend_from_slice(&mark.to_be_bytes());
                out.push(flag(WIDE, is_wide) | flag(FILTERED, is_filtered) | flag(SEALED, !sealed_key.is_empty()));
                if !sealed_key.is_empty() {
                    out.extend_from_slice(&(sealed_key.len() as u32).to_be_bytes());
                    out.extend_from_slice(sealed_key);
                }
            }
            Content::Message(Message { stamp, kind, logged_at, version, has_former_name }) => {
                out.push(1);
                out.extend_from_slice(&stamp.time_ms.to_be_bytes());
                out.extend_from_slice(&stamp.serial.to_be_bytes());
                out.extend_from_slice(&stamp.lane.to_be_bytes());
                out.extend_from_slice(&logged_at.unwrap_or(LOADED).to_be_bytes());
                out.extend_from_slice(&stamp.mark.to_be_bytes());
                out.push(kind as u8);
                out.push(flag(WIDE, is_wide) | flag(VERSIONED, version.is_some()) | flag(FORMER_NAME, has_former_name));
                if let Some(version) = version {
                    out.extend_from_slice(&version.to_be_bytes());
                }
            }
        }
        if is_wide {
            out.extend(digests.iter().flat_map(|digest| digest.to_be_bytes()));
        } else {
            out.extend(digests.iter().flat_map(|digest| (*digest as u32).to_be_bytes()));
        }
    }

    /// Replaces `digests` with the record's.
    #[inline]
    pub(super) fn read(mut bytes: &'a [u8], digests: &mut Vec<Digest>) -> Option<Self> {
        let rest = &mut bytes;
        let slot = u32::from_be_bytes(take(rest)?);
        let length = u16::from_be_bytes(take(rest)?);
        let key = rest.split_off(..length.into())?;
        let flags;
        let what = if take(rest)? == [0] {
            let mark = u32::from_be_bytes(take(rest)?);
            [flags] = take(rest)?;
            let length = if flags & SEALED != 0 { u32::from_be_bytes(take(rest)?) } else { 0 };
            Content::Row { mark, is_filtered: flags & FILTERED != 0, sealed_key: rest.split_off(..length as usize)? }
        } else {
            let time_ms = u64::from_be_bytes(take(rest)?);
            let serial = u64::from_be_bytes(take(rest)?);
            let lane = u32::from_be_bytes(take(rest)?);
            let logged_at = u32::from_be_bytes(take(rest)?);
            let mark = u32::from_be_bytes(take(rest)?);
            let [kind] = take(rest)?;
            [flags] = take(rest)?;
            Content::Message(Message {
                stamp: Stamp { time_ms, serial, lane, mark },
                kind: *[Kind::Whole, Kind::Patch, Kind::Gone, Kind::DeadLetter, Kind::Moved].get(usize::from(kind))?,
                logged_at: (logged_at != LOADED).then_some(logged_at),
                version: if flags & VERSIONED != 0 { Some(u128::from_be_bytes(take(rest)?)) } else { None },
                has_former_name: flags & FORMER_NAME != 0,
            })
        };
        digests.clear();
        if flags & WIDE != 0 {
            digests.extend(rest.as_chunks().0.iter().map(|digest| Digest::from_be_bytes(*digest)));
        } else {
            digests.extend(rest.as_chunks().0.iter().map(|digest| Digest::from(u32::from_be_bytes(*digest))));
        }
        Some(Self { slot, key, what })
    }
}

#[inline]
fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}
