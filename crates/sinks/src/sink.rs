//! The contract between the pipeline and a destination.

use std::io;

use crate::Parcel;

/// A destination.
///
/// The stored position passes a transaction only when every parcel up to it has been acknowledged, and [`sync`] has
/// returned since.
///
/// [`sync`]: Sink::sync
pub trait Sink: Send + Sync {
    /// Starts to deliver a parcel. One thread calls this, in stream order, and it may block.
    ///
    /// The sink acknowledges the parcel once the destination has all of it, from any thread and in any order.
    fn send(&self, parcel: Parcel) -> Result<(), SinkError>;

    /// Makes all that has been acknowledged outlast a power cut. It runs beside `send`, on the checkpoint's thread.
    fn sync(&self) -> Result<(), SinkError> {
        Ok(())
    }

    /// Opens its files anew, after something else has moved them away.
    fn reopen(&self) -> Result<(), SinkError> {
        Ok(())
    }
}

/// Why a sink cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SinkError {
    /// Whatever read the output has gone, as `head` does once it has its lines.
    #[error("the output was closed by its reader")]
    Closed,
    /// A file cannot be opened, written or synced.
    #[error(
        "cannot {action} {target}: {source}. Check its folder, permissions and free space, then start again: \
         rowtide resumes before the first message that was not written"
    )]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file, and the option that names it.
        target: String,
        /// The system's error.
        source: io::Error,
    },
}
