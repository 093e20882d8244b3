//! Follows the binlog of MySQL or MariaDB and delivers every committed row change as JSON.

mod config;

pub use config::{Command, Config, ConfigError, Note, Origin};
