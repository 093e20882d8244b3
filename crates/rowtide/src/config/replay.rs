//! What `rowtide replay` is to read.

use std::path::PathBuf;

use super::Config;
use super::report::{ConfigError, Note};
use super::settings::Settings;

/// Which files to replay, and where to deliver them.
#[derive(Debug, Clone)]
pub struct Replay {
    pub(crate) config: Config,
    /// Files and directories.
    pub(crate) inputs: Vec<PathBuf>,
}

impl Replay {
    pub(super) fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        let inputs = settings.operands().iter().map(|operand| PathBuf::from(&operand.text)).collect();
        Ok(Self { config: Config::from_settings(settings, notes)?, inputs })
    }
}
