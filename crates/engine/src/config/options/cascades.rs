//! The rows that foreign keys change without being logged.

use rowtide_options::{ConfigError, Settings, Text, choices, group, one_of, text};

/// What is sent for the rows that a foreign key changes, where the server does not log them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CascadeMode {
    /// Their own messages, as far as an index can tell them.
    Rows,
    /// A message with the foreign key's values.
    Messages,
    /// Nothing.
    Off,
}

choices!(pub CascadeModes: CascadeMode {
    "rows" => CascadeMode::Rows,
    "messages" => CascadeMode::Messages,
    "off" => CascadeMode::Off,
});

group! {
    pub const CASCADES_GROUP = ("cascades", "Cascades");
    CASCADES: CascadeModes = one_of(
        "cascades",
        "What is sent when a foreign key changes rows that the server does not log: those rows, a message with the \
         key's values, or nothing.",
    ).default("rows").own();
    CASCADE_INDEX_LIMIT: Text = text(
        "cascade_index_limit",
        "The most that the index of child rows holds, in `buffer_dir`. A table that does not fit gets messages.",
    ).default("10GiB").own();
}

/// What becomes of the rows that foreign keys change.
#[derive(Debug, Clone)]
pub struct CascadeOptions {
    /// What is sent for them.
    pub mode: CascadeMode,
    /// The most bytes of all entries in the indexes.
    pub index_bytes: u64,
}

impl CascadeOptions {
    pub(in crate::config) fn read(settings: &Settings) -> Result<Self, ConfigError> {
        Ok(Self { mode: settings.get(&CASCADES), index_bytes: settings.size(&CASCADE_INDEX_LIMIT)? })
    }
}
