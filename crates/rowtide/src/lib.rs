//! Follows the binlog of MySQL or MariaDB and delivers every committed row change.
//!
//! A [`Config`] says what to follow. [`consume`] gives its changes to a [`Consumer`] of your own, as typed values: the
//! module [`consumer`] is the place to start. [`run`] delivers them to a built-in sink instead. A [`Control`] stops
//! either, and a [`Monitor`] watches it. A [`Replay`] takes binlog files in the place of a server.
//!
//! `docs/library.md` is the guide, and `docs/architecture.md` describes the way of the data.

// A type of the engine that has more public items than the library promises is wrapped, and the others are exported.
mod command;
mod config;
pub mod consumer;
mod control;
mod error;
mod replay;

pub use rowtide_change::FilterError;
pub use rowtide_engine::{ErrorKind, Progress, Replayed};
pub use rowtide_monitor::{CheckResult, Diagnosis, Diagnostic, Outcome, Role, Snapshot, Stall};
pub use rowtide_options::{ConfigError, Note, Origin};

pub use command::{Command, Task};
pub use config::{Config, ConfigBuilder};
pub use consumer::{Consumer, consume};
pub use control::{Control, Monitor};
pub use error::Error;
pub use replay::Replay;

/// Follows the server and delivers its changes to the configured producer, until `control` stops it or a failure does.
///
/// A failure at the start is returned at once. Later, lost connections are made again for as long as it takes. Under
/// `ha` it delivers only while it leads.
///
/// ```no_run
/// let (config, _notes) = rowtide::Config::from_pairs([("host", "db.example.com"), ("user", "cdc")])?;
/// let control = rowtide::Control::default(); // a clone of it can stop the stream from another thread
/// rowtide::run(config, &control)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn run(config: Config, control: &Control) -> Result<(), Error> {
    rowtide_engine::run(config.0, &control.0, &rowtide_takeover::Configured).map_err(Error)
}

/// Keeps the guide's programs compiling.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Guide;
