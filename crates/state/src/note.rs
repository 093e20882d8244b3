//! Notes: a little that a sink or the stream has to remember across restarts.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// What is kept under one name. It is written again with every checkpoint, and so has at most 1 MiB.
pub trait Note: Serialize + DeserializeOwned {
    /// What it is kept under.
    const NAME: &str;
    /// The version of its form. A note in another is refused.
    const FORMAT: u32;
}

/// Any note, as the state holds it. One that this release does not know is kept as it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredNote {
    /// Its [`Note::FORMAT`].
    pub format: u32,
    /// Its fields.
    pub content: serde_json::Value,
}

/// A note that cannot be read as what its name stands for.
#[derive(Debug, thiserror::Error)]
#[error(
    "the note {name:?} in the state is damaged or comes from a newer release ({why}). Use that release, or restore the state"
)]
pub struct UnreadableNote {
    name: &'static str,
    why: String,
}

impl StoredNote {
    /// The stored form of `note`.
    pub fn of<N: Note>(note: &N) -> Self {
        Self { format: N::FORMAT, content: serde_json::json!(note) }
    }

    /// Reads it as an `N`.
    pub fn parse<N: Note>(self) -> Result<N, UnreadableNote> {
        let unreadable = |why| UnreadableNote { name: N::NAME, why };
        if self.format != N::FORMAT {
            return Err(unreadable(format!("it has format {}, and not {}", self.format, N::FORMAT)));
        }
        serde_json::from_value(self.content).map_err(|error| unreadable(error.to_string()))
    }
}
