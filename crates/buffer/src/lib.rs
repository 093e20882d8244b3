//! The ordered log of raw binlog events between the reader and the decoder: a ring in memory, and segments on disk.
//!
//! ```text
//!            stored          acknowledged        cursor          released      end
//! ───────────────┼─────────────────┼────────────────┼────────────────┼───────────┤
//!  deleted       │ kept on disk    │ kept in memory or on disk       │ open group
//! ```
//!
//! An [`Appender`] adds checked events, in chunks. A [`Cursor`] is given a group only once its end is known. An
//! archiver's thread copies chunks to disk while the sink is behind, and a chunk leaves memory when it has been
//! acknowledged, or when it is on disk and its room is needed.
//!
//! What must hold: the cursor sees every group once, whole and in order, with the same bytes and offsets wherever they
//! were kept. It does because there is one log. A chunk has one address for good, the ring and the segments are two
//! windows on those addresses, and a segment holds a chunk exactly as the ring did, behind a checksum. Nothing is handed
//! over between modes, so a mode cannot lose order.
//!
//! What a crash leaves: segments that may end anywhere. They are a cache of the server's log, used only from the very
//! position that the stream has stored and only as far as they follow on from each other. The rest is fetched again.

mod appender;
mod archiver;
mod buffer;
mod chunk;
mod cursor;
mod disk;
mod error;
mod log;
mod options;
#[cfg(test)]
mod tests;

pub use appender::Appender;
pub use buffer::{Buffer, Handle};
pub use chunk::Mark;
pub use cursor::{Bookmark, Cursor, Groups, LongGroup, Next};
pub use disk::{Backlog, Run, Segment, check_room};
pub use error::BufferError;
pub use options::{Home, Options, Patience, Trust};
