//! The unit that the reader hands to the decoder.

use std::sync::Arc;

use rowtide_binlog::Description;

/// Whole groups of events from one binlog file. A chunk without any says that the log has moved on to that file.
#[derive(Debug)]
pub struct Chunk {
    /// The file.
    pub file: Arc<str>,
    /// How to read its events.
    pub description: Description,
    /// The offset of the first event there.
    pub offset: u64,
    /// The raw events, end to end.
    pub events: Vec<u8>,
}
