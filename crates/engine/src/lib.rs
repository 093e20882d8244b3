//! The stream itself: reader, decoder, bootstrap, checkpoint and supervisor. `docs/architecture.md` has the way of the data.

pub mod bootstrap;
mod cascade;
mod checkpoint;
pub mod column_check;
pub mod config;
pub mod consumer;
mod decoder;
pub mod error;
mod heartbeats;
#[cfg(test)]
mod layers;
pub mod logged;
pub mod lookup;
mod monitor;
pub mod notes;
mod pipeline;
mod place;
mod predecessor;
pub mod progress;
mod recovery;
pub mod replay;
mod resume_point;
pub mod retry;
pub mod selection;
pub mod skips;
pub mod source;
pub mod start;
pub mod stop;
pub mod threads;
mod versions;
pub mod wording;

pub use cascade::index_obstacles;
pub use config::Config;
pub use consumer::{Consumer, consume};
pub use decoder::as_followed;
pub use error::{Error, ErrorKind};
pub use monitor::{BootstrapSummary, Control, Monitor, Overview};
pub use pipeline::run;
pub use predecessor::Predecessor;
pub use replay::{Progress, Replay, Replayed};
