//! The event that opens each binlog file.

use serde::{Deserialize, Serialize};

use super::{CHECKSUM_BYTES, Event, HEADER_BYTES};
use crate::cursor::Cursor;
use crate::{EventError, ServerVersion};

/// What is needed to read the events of one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// The server that wrote the file.
    pub version: ServerVersion,
    /// Whether each event ends in a CRC32.
    pub checksums: bool,
    /// Whether the server has just started, so that no session of earlier files is left.
    pub after_restart: bool,
}

impl Description {
    pub(crate) fn parse(event: &Event<'_>) -> Result<Self, EventError> {
        let mut body = Cursor(event.body);
        let (format, version, created, header_bytes) = (body.u16()?, body.take(50)?, body.u32()?, body.u8()?);
        if format != 4 || usize::from(header_bytes) != HEADER_BYTES {
            return Err(EventError::Malformed("a binlog format other than version 4"));
        }
        let version = ServerVersion::parse(&String::from_utf8_lossy(version))
            .ok_or(EventError::Malformed("an unreadable server version"))?;
        let checksums = match body.0.iter().nth_back(CHECKSUM_BYTES) {
            Some(0) => false,
            Some(1) => true,
            _ => return Err(EventError::Malformed("a checksum algorithm other than CRC32")),
        };
        Ok(Self { version, checksums, after_restart: created != 0 })
    }
}
