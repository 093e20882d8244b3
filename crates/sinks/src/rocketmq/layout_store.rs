//! Keeping the topics' layouts in the state, one write at a time.

use std::mem;
use std::sync::Arc;

use super::layout::{Layout, LayoutNote, Layouts};
use crate::{NoteStore, SinkError};

pub(super) struct LayoutStore {
    /// `None` for a stream without a state.
    note_store: Option<Arc<dyn NoteStore>>,
    layouts: Layouts,
    /// The topics, by index, whose layouts wait for the next write, and those of the write that is under way.
    waiting: Vec<usize>,
    writing: Vec<usize>,
}

impl LayoutStore {
    pub(super) fn open(note_store: Option<Arc<dyn NoteStore>>) -> Result<Self, SinkError> {
        let note = note_store.as_ref().map(|note_store| note_store.get::<LayoutNote>()).transpose()?.flatten();
        let layouts = note.unwrap_or_default().into_layouts();
        Ok(Self { note_store, layouts, waiting: Vec::new(), writing: Vec::new() })
    }

    pub(super) fn layout_of(&self, topic: &str) -> Layout {
        self.layouts.get(topic).cloned().unwrap_or_default()
    }

    pub(super) fn insert(&mut self, index: usize, topic: &str, layout: Layout) {
        self.layouts.insert(topic.to_owned(), layout);
        self.waiting.push(index);
    }

    /// The write that is due, if any. It blocks, and no other is due until it has [ended](Self::end_write).
    pub(super) fn start_write(&mut self) -> Option<impl FnOnce() -> Result<(), SinkError> + Send + use<>> {
        if self.waiting.is_empty() || !self.writing.is_empty() {
            return None;
        }
        mem::swap(&mut self.waiting, &mut self.writing);
        let note_store = self.note_store.clone();
        let note = LayoutNote::from(&self.layouts);
        Some(move || note_store.map_or(Ok(()), |note_store| note_store.put(&note)))
    }

    /// Returns the topics whose layouts are now stored.
    pub(super) fn end_write(&mut self, is_stored: bool) -> Vec<usize> {
        if !is_stored {
            self.waiting.append(&mut self.writing);
        }
        mem::take(&mut self.writing)
    }
}
