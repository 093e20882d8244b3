//! The contract between the pipeline and a destination.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use rowtide_monitor::Diagnostic;

use crate::Parcel;

/// A destination.
///
/// The stored position passes a transaction only when every parcel up to it has been acknowledged, and [`sync`] has
/// returned since.
///
/// [`sync`]: Sink::sync
pub trait Sink: Send + Sync {
    /// Delivers parcels, which come in stream order, on a thread of its own. It acknowledges each once the destination
    /// has all of it, in any order, and returns when the channel has closed and all are acknowledged.
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError>;

    /// Makes all that has been acknowledged outlast a power cut. It runs beside `deliver`, on the checkpoint's thread.
    fn sync(&self) -> Result<(), SinkError> {
        Ok(())
    }

    /// Opens its files anew, after something else has moved them away.
    fn reopen(&self) -> Result<(), SinkError> {
        Ok(())
    }

    /// Has `deliver` return soon, whatever is still unacknowledged.
    fn abort(&self) {}

    /// The most bytes of messages that it is to be given before it acknowledges any.
    fn in_flight_bytes(&self) -> usize {
        // Some milliseconds of a backlog, so that the decoder works on while the sink waits for a core.
        8 << 20
    }

    /// Whether it commits at [resume points](Parcel::resume_point), which it may store together with the messages.
    fn wants_resume_points(&self) -> bool {
        false
    }

    /// The resume point that the destination held when the sink was opened.
    fn delivered_to(&self) -> Option<&[u8]> {
        None
    }

    /// A check that the destination answers, if it can fail to.
    fn diagnostic(&self) -> Option<Arc<dyn Diagnostic>> {
        None
    }
}

/// Delivers to a destination that has a parcel as soon as `write` returns.
pub(crate) fn write_each(
    parcels: &Receiver<Parcel>,
    mut write: impl FnMut(&[u8]) -> Result<(), SinkError>,
) -> Result<(), SinkError> {
    for parcel in parcels {
        write(parcel.batch().lines())?;
        parcel.acknowledge();
    }
    Ok(())
}

/// Why a sink cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SinkError {
    /// Whatever read the output has gone, as `head` does once it has its lines.
    #[error(
        "the reader of the output has gone. Start both again: rowtide resumes before the first line that was not read"
    )]
    Closed,
    /// A passing failure that leaves open what has arrived. The stream opens a new sink, and goes on from its last
    /// checkpoint.
    #[error("{0}")]
    Interrupted(String),
    /// A program's own consumer cannot go on, and trying again will not help.
    #[error("the consumer has given up: {0}. The next start goes on from its last commit")]
    Consumer(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The destination or the state refuses something, and will until someone acts.
    #[error(transparent)]
    Fatal(Box<dyn std::error::Error + Send + Sync>),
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

impl SinkError {
    /// For a failure to `action` the output `target`.
    pub(crate) fn of_output(action: &'static str, target: &str, source: io::Error) -> Self {
        match source.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Self::Closed,
            _ => Self::Io { action, target: target.to_owned(), source },
        }
    }

    /// For an output whose path now names something that takes a new sink.
    pub(crate) fn replaced(target: &str) -> Self {
        Self::Interrupted(format!("{target} has been replaced"))
    }
}
