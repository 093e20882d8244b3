//! The options of the buffer.

use std::path::PathBuf;

use rowtide_options::{ConfigError, Settings};

use super::options::{BUFFER_DIR, BUFFER_DISK_LIMIT, BUFFER_SIZE, STATE_DIR};

const FOLDER: &str = "rowtide-buffer";
const MIN_MEMORY_BYTES: u64 = 64 << 10;

/// How much the buffer holds, and where.
#[derive(Debug, Clone)]
pub struct Buffering {
    pub(crate) memory_bytes: u64,
    pub disk_bytes: u64,
    /// Each stream has a folder in it.
    pub directory: PathBuf,
}

impl Buffering {
    pub(super) fn read(settings: &Settings) -> Result<Self, ConfigError> {
        let memory_bytes = settings.size(&BUFFER_SIZE)?;
        let disk_bytes = settings.size(&BUFFER_DISK_LIMIT)?;
        if memory_bytes < MIN_MEMORY_BYTES {
            return Err(settings.invalid(&BUFFER_SIZE, format!("is {memory_bytes} bytes, but must be at least 64KiB")));
        }
        let beside_state = || settings.get(&STATE_DIR).unwrap_or_default().join(FOLDER);
        Ok(Self { memory_bytes, disk_bytes, directory: settings.get(&BUFFER_DIR).unwrap_or_else(beside_state) })
    }
}
