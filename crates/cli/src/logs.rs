//! The log: plain lines on stderr, since stdout may carry messages.

use rowtide::{LogOptions, Note};
use tracing::{info, warn};

use crate::progress::Stderr;

/// Starts logging, beginning with what reading the configuration had to say.
pub(crate) fn start(options: &LogOptions, notes: &[Note]) {
    tracing_subscriber::fmt()
        .with_writer(|| Stderr)
        .with_max_level(options.level)
        .with_target(false)
        .with_ansi(false)
        // It would report a closed stderr on stderr, and panic.
        .log_internal_errors(false)
        .init();
    for note in notes {
        match note {
            Note::Info(text) => info!("{text}"),
            Note::Warning(text) => warn!("{text}"),
        }
    }
}
