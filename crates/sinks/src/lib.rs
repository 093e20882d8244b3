//! The destinations of rowtide's messages, behind one trait.

mod discard;
mod file;
mod in_flight;
mod sink;
mod stdout;

pub use discard::DiscardSink;
pub use file::FileSink;
pub use in_flight::{InFlight, Parcel, Progress, Receipt};
pub use sink::{PositionKeeper, Sink, SinkError};
pub use stdout::StdoutSink;
