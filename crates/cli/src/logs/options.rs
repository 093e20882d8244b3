//! What the `rowtide` command logs, and where.

use std::path::PathBuf;

use rowtide_engine::config::options::{LOG_DAYS, LOG_FILE, LOG_FORMAT, LOG_LEVEL, OUTPUT_FILE};
use rowtide_options::{ConfigError, Settings};
use tracing::Level;

/// What the `rowtide` command logs, and where.
#[derive(Debug, Clone)]
pub(crate) struct LogOptions {
    /// The least severe level to log.
    pub(crate) level: Level,
    /// How a line is written.
    pub(crate) format: LogFormat,
    /// The file that takes the place of standard error.
    pub(crate) file: Option<PathBuf>,
    /// How many earlier days of that file to keep. `None` stands for all.
    pub(crate) days_kept: Option<u32>,
}

/// How a line of the log is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum LogFormat {
    /// The time, the level and the message.
    Text,
    /// The same as one JSON object.
    Json,
}

/// Warnings and errors, as text on standard error.
impl Default for LogOptions {
    fn default() -> Self {
        Self { level: Level::WARN, format: LogFormat::Text, file: None, days_kept: None }
    }
}

impl LogOptions {
    pub(crate) fn read(settings: &Settings) -> Result<Self, ConfigError> {
        let level = settings.get(&LOG_LEVEL);
        let format = if settings.get(&LOG_FORMAT) { LogFormat::Json } else { LogFormat::Text };
        // A subcommand that shares the stream's configuration speaks to whoever runs it, not into the stream's log.
        let file =
            settings.get(&LOG_FILE).filter(|_| settings.scope().subcommand.is_none() || settings.is_flag(&LOG_FILE));
        if file.is_some() && file == settings.get(&OUTPUT_FILE) {
            return Err(settings.invalid(&LOG_FILE, "is `output_file` too; messages need a file of their own"));
        }
        Ok(Self { level, format, file, days_kept: Some(settings.get(&LOG_DAYS)).filter(|&days| days > 0) })
    }
}
