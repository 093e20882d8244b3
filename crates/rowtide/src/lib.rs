//! Follows the binlog of MySQL or MariaDB and delivers every committed row change as JSON.
//!
//! A [`Config`] says what to follow and where to deliver it, [`run`] does so, and a [`Control`] stops it.
//! `docs/architecture.md` describes the way of the data.

mod checkpoint;
mod config;
mod control;
mod decoder;
mod destination;
mod error;
mod pipeline;
mod resume_point;
mod retry;
mod source;
mod start;

pub use config::{Command, Config, ConfigError, Note, Origin};
pub use control::Control;
pub use error::Error;
pub use pipeline::run;
