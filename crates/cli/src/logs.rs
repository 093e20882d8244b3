//! The log: plain lines on stderr, since stdout may carry messages.

use std::io;

use rowtide::Note;
use tracing::{Level, info, warn};

/// Starts logging at `level`, beginning with what reading the configuration had to say.
pub(crate) fn start(level: Level, notes: &[Note]) {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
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
