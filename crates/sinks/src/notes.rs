//! Where a sink keeps what it has to remember across restarts.

use std::sync::Arc;

use rowtide_state::{Note, StoredNote};

use crate::SinkError;

/// The notes in a stream's state, by name. Calls block, and after [`SinkError::Interrupted`] may be made again.
pub trait NoteStore: Send + Sync {
    /// The note that was last written under `name`.
    fn read(&self, name: &str) -> Result<Option<StoredNote>, SinkError>;

    /// Replaces that note, and returns once it is stored as safely as a checkpoint.
    fn write(&self, name: &str, note: StoredNote) -> Result<(), SinkError>;
}

impl dyn NoteStore + '_ {
    /// The note of this type, if one has been stored.
    pub fn get<N: Note>(&self) -> Result<Option<N>, SinkError> {
        self.read(N::NAME)?.map(StoredNote::parse).transpose().map_err(|error| SinkError::Fatal(error.into()))
    }

    /// Replaces it.
    pub fn put<N: Note>(&self, note: &N) -> Result<(), SinkError> {
        self.write(N::NAME, StoredNote::of(note))
    }
}

/// The notes that a sink is opened with.
#[derive(Clone)]
pub enum Notes {
    /// The stream has no state.
    None,
    /// Those of its own stream.
    Own(Arc<dyn NoteStore>),
    /// Those of a stream that is replayed. They tell where its keys have gone, and must not be used to fence it.
    Replayed(Arc<dyn NoteStore>),
}

impl Notes {
    /// Their store, whichever stream's they are.
    pub fn store(&self) -> Option<&Arc<dyn NoteStore>> {
        match self {
            Self::None => None,
            Self::Own(store) | Self::Replayed(store) => Some(store),
        }
    }
}
