//! A sink's notes, kept in the stream's state.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rowtide_sinks::{NoteStore, SinkError};
use rowtide_state::{State, StateError, StoredNote};

/// Weak, so that a sink that has been given up on does not hold the state's lock.
pub struct StateNoteStore(Weak<Mutex<State>>);

impl StateNoteStore {
    /// The notes in `state`.
    pub fn of(state: &Arc<Mutex<State>>) -> Arc<Self> {
        Arc::new(Self(Arc::downgrade(state)))
    }

    fn with_state<T>(&self, work: impl FnOnce(&mut State) -> Result<T, StateError>) -> Result<T, SinkError> {
        let state = self.0.upgrade().ok_or_else(|| SinkError::Interrupted("the state is closed".to_owned()))?;
        // The end of a lease is for the election to act on.
        work(&mut state.lock()).map_err(|error| match error.is_transient() || matches!(error, StateError::Deposed) {
            true => SinkError::Interrupted(error.to_string()),
            false => SinkError::Fatal(error.into()),
        })
    }
}

impl NoteStore for StateNoteStore {
    fn read(&self, name: &str) -> Result<Option<StoredNote>, SinkError> {
        self.with_state(|state| state.note(name))
    }

    fn write(&self, name: &str, note: StoredNote) -> Result<(), SinkError> {
        self.with_state(|state| state.save_note(name, &note))
    }
}
