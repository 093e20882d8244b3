//! Follows the binlog of MySQL or MariaDB and delivers every committed row change as JSON.
//!
//! A [`Config`] says what to follow and where to deliver it, [`run`] does so, a [`Control`] stops it, and a
//! [`Monitor`] watches it.
//! `docs/architecture.md` describes the way of the data.

mod checkpoint;
mod config;
pub mod consumer;
mod control;
mod decoder;
mod destination;
mod error;
mod lookup;
mod monitor;
mod pipeline;
mod resume_point;
mod retry;
mod source;
mod start;

pub use config::{
    Access, Command, Config, ConfigError, HttpOptions, LogFormat, LogOptions, Note, Origin, Replay, Task,
};
pub use consumer::{Consumer, consume};
pub use control::Control;
pub use error::Error;
pub use monitor::Monitor;
pub use pipeline::run;
pub use rowtide_format::FilterError;
pub use rowtide_monitor::{CheckResult, Diagnosis, Diagnostic, Outcome, Snapshot, Stall};
pub use rowtide_mysql::Secret;
