//! What only a reader of binlog files needs to know, since a server's dump hides it.

use crate::event::{HEADER_BYTES, IGNORABLE_FLAG, stated_size};
use crate::{Event, EventError, EventKind};

/// The first bytes of a binlog file.
pub const FILE_MAGIC: [u8; 4] = *b"\xfebin";
/// The first bytes of one that MySQL has encrypted.
pub const ENCRYPTED_FILE_MAGIC: [u8; 4] = *b"\xfdbin";

const STOP: u8 = 3;
const START_ENCRYPTION: u8 = 164;
const IN_USE_FLAG: u16 = 0x01;
const RELAY_LOG_FLAG: u16 = 0x40;

impl Event<'_> {
    /// The size of the header that all events share.
    pub const HEADER_BYTES: usize = HEADER_BYTES;

    /// The size that the event at the front of `bytes` claims. Its header is enough.
    #[inline]
    pub fn stated_size(bytes: &[u8]) -> Result<usize, EventError> {
        stated_size(bytes)
    }

    /// Whether a server writes it last, when it closes a file.
    pub fn closes_file(&self) -> bool {
        self.kind == EventKind::Rotate || self.code == STOP
    }

    /// Of a format description: whether the server had not closed the file, because it still wrote it or had crashed.
    pub fn is_file_in_use(&self) -> bool {
        self.flags & IN_USE_FLAG != 0
    }

    /// Of a format description: whether the file is a replica's relay log.
    pub fn opens_relay_log(&self) -> bool {
        self.flags & RELAY_LOG_FLAG != 0
    }

    /// Whether MariaDB has encrypted the events that follow. A dump decrypts them, and flags this one as ignorable.
    pub fn starts_encryption(&self) -> bool {
        self.code == START_ENCRYPTION && self.flags & IGNORABLE_FLAG == 0
    }
}
