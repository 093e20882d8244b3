//! The bytes of a segment.
//!
//! ```text
//! magic number │ the server's format description │ header │ frame │ events │ frame │ events │ …
//! ```
//!
//! It is a binlog file. The header and the frames are events of the type that every reader passes over, and the other
//! events are the server's, untouched. Ours always end in a CRC32, which is their checksum if the file has checksums and
//! the end of their body if not. The header vouches for the format description and a frame for its events, so every
//! byte is checked whatever `binlog_checksum` is.
//!
//! | Event | Body, little-endian |
//! |---|---|
//! | Header | `rowtide segment FORMAT`, a line break, and [`Header`] as JSON |
//! | Frame | kind (1 byte), address (8), offset (8), end offset (8), length of the events (4), their CRC32 (4) |

use rowtide_binlog::{Description, Event, FILE_MAGIC, Position};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::chunk::{FRAME_BYTES, Frame, Kind, Origin};

const FORMAT: u32 = 1;
const TITLE: &str = "rowtide segment ";
const IGNORABLE_EVENT: u8 = 28;
const IGNORABLE_FLAG: u16 = 0x80;
const FLAGS_AT: usize = 17;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) owner: String,
    pub(super) epoch: u64,
    /// Addresses are those of this log.
    pub(super) log: Uuid,
    /// The address of the first chunk.
    pub(super) at: u64,
    /// The position after the last whole group before that.
    pub(super) start: Position,
    /// Whether that chunk is not the first of its group.
    pub(super) continues_group: bool,
    /// The server's file that the events come from.
    pub(super) file: String,
    pub(super) description: Description,
    pub(super) format_crc: u32,
    /// When the segment was made, in seconds since 1970.
    pub(super) created: u64,
}

/// Why an event is no header.
pub(super) enum Unfit {
    Other,
    Damaged,
    Newer(u32),
}

impl Header {
    /// All that comes before the first frame. It fills in `format_crc`.
    pub(super) fn encode(mut self, origin: &Origin) -> Vec<u8> {
        let mut format_event = origin.format_event.clone();
        if let Some(flags) = format_event.get_mut(FLAGS_AT) {
            // Says that the server has not closed the file. The event's checksum is that without it.
            *flags &= !1;
        }
        self.format_crc = crc32fast::hash(&format_event);
        let json = serde_json::to_string(&self).expect("a header holds only strings and numbers");
        [&FILE_MAGIC[..], &format_event, &event(format!("{TITLE}{FORMAT}\n{json}").as_bytes())].concat()
    }

    pub(super) fn decode(format_event: &[u8], raw: &[u8]) -> Result<Self, Unfit> {
        if !raw.get(Event::HEADER_BYTES..).is_some_and(|body| body.starts_with(TITLE.as_bytes())) {
            return Err(Unfit::Other);
        }
        let text = body(raw).and_then(|body| str::from_utf8(body).ok()?.strip_prefix(TITLE));
        let (format, json) = text.and_then(|text| text.split_once('\n')).ok_or(Unfit::Damaged)?;
        match format.parse() {
            Ok(FORMAT) => serde_json::from_str::<Self>(json)
                .ok()
                .filter(|header| header.format_crc == crc32fast::hash(format_event))
                .ok_or(Unfit::Damaged),
            Ok(found) if found > FORMAT => Err(Unfit::Newer(found)),
            _ => Err(Unfit::Damaged),
        }
    }
}

pub(super) fn encode_frame(frame: &Frame, events: &[u8]) -> Vec<u8> {
    let mut body = vec![frame.kind as u8];
    body.extend([frame.at, frame.offset, frame.end_offset].into_iter().flat_map(u64::to_le_bytes));
    body.extend([frame.length, crc32fast::hash(events)].into_iter().flat_map(u32::to_le_bytes));
    event(&body)
}

/// A frame, and the CRC32 of its events.
pub(super) fn decode_frame(raw: &[u8; FRAME_BYTES]) -> Option<(Frame, u32)> {
    let (&kind, body) = body(raw)?.split_first()?;
    let kind = [Kind::Groups, Kind::First, Kind::Middle, Kind::Last].into_iter().find(|known| *known as u8 == kind)?;
    let (&[at, offset, end_offset], rest) =
        body.split_first_chunk::<24>().map(|(wide, rest)| (wide.as_chunks().0, rest))?
    else {
        return None;
    };
    let &[length, crc] = rest.as_chunks().0 else { return None };
    let ([at, offset, end_offset], [length, crc]) =
        ([at, offset, end_offset].map(u64::from_le_bytes), [length, crc].map(u32::from_le_bytes));
    Some((Frame { at, kind, offset, end_offset, length }, crc))
}

/// An event of ours. It has no time, no server and no offset.
fn event(body: &[u8]) -> Vec<u8> {
    let size = Event::HEADER_BYTES + body.len() + size_of::<u32>();
    let mut raw = Vec::with_capacity(size);
    raw.extend([0, 0, 0, 0, IGNORABLE_EVENT, 0, 0, 0, 0]);
    raw.extend((size as u32).to_le_bytes());
    raw.extend([0; 4]);
    raw.extend(IGNORABLE_FLAG.to_le_bytes());
    raw.extend(body);
    raw.extend(crc32fast::hash(&raw).to_le_bytes());
    raw
}

/// The body of an event of ours, if it is sound.
fn body(raw: &[u8]) -> Option<&[u8]> {
    let (covered, crc) = raw.split_last_chunk()?;
    covered.get(Event::HEADER_BYTES..).filter(|_| crc32fast::hash(covered) == u32::from_le_bytes(*crc))
}
