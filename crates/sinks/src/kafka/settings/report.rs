//! What translating has to say. Any value may be a secret in the wrong place, so none is ever shown.

/// A setting that cannot be honoured.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`kafka.{name}` {problem}")]
pub struct SettingError {
    /// The setting, without `kafka.`.
    pub name: String,
    /// What is wrong and what to do. It continues a sentence that starts with the name.
    pub problem: String,
}

impl SettingError {
    pub(super) fn new(name: &str, problem: impl Into<String>) -> Self {
        Self { name: name.to_owned(), problem: problem.into() }
    }
}

/// Something about an accepted setting that belongs in the log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SettingNote {
    /// The setting, without `kafka.`.
    pub name: String,
    /// It continues a sentence that starts with the name.
    pub text: String,
    /// Whether rowtide does something other than what the setting asks for.
    pub is_warning: bool,
}

pub(super) type Result<T, E = SettingError> = std::result::Result<T, E>;
