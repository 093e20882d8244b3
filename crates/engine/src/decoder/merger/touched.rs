//! What a cascade means for the load at hand. Its rows are not in the log, so it is known by its foreign key's values.

use std::collections::BTreeSet;

use rowtide_binlog::{Image, RowBuffer};
use rowtide_change::Encoder;
use rowtide_mysql::Images;
use rowtide_schema::same_identifier;
use tracing::warn;

use super::window::Coverage;
use super::{Attempt, Merger, OpenTable};
use crate::bootstrap::keys_of;
use crate::decoder::Outbox;
use crate::decoder::cascades::Cascades;
use crate::decoder::observer::{Commit, Touch};

/// After this many attempts in a row have been ended by cascades of unknown rows, the next is let through.
const MAX_SPOILED_CHUNKS: u32 = 20;

impl<E: Encoder> Merger<E> {
    pub(super) fn follow_cascade(&mut self, touch: Touch<'_>, commit: Commit, is_xa: bool, outbox: &mut Outbox) {
        let open = self.attempt.as_mut().and_then(|Attempt { open, .. }| open.as_mut()).filter(|it| it.keys.is_some());
        match (touch, open) {
            (Touch::Changed(columns), _) => {
                let walk = self.progress.walk().filter(|walk| !walk.is_through);
                let mut key = walk.iter().flat_map(|walk| &walk.columns);
                if key.any(|name| columns.iter().any(|column| same_identifier(column, name))) {
                    self.start_over("a cascade has given other keys to rows that are not known", outbox);
                }
            }
            (Touch::Values(values), Some(open)) => {
                open.window.enter(commit, is_xa);
                open.window.note_cascade(values);
                if open.window.is_too_full() {
                    self.end_attempt(outbox);
                }
            }
            (Touch::Any, Some(_)) if self.spoiled_chunks < MAX_SPOILED_CHUNKS => {
                self.spoiled_chunks += 1;
                self.end_attempt(outbox);
                if let Some(load) = self.progress.load.as_ref().filter(|_| self.spoiled_chunks == MAX_SPOILED_CHUNKS) {
                    let table = load.request.table.to_string();
                    warn!(
                        "cascades keep changing rows of {table:?} that are not known, so the next rows that are read of it \
                         may be older than a message about those. Check the table with `rowtide verify`"
                    );
                }
            }
            // Nothing has been read, or the stream waits for a snapshot.
            (Touch::Values(_) | Touch::Any, _) => {}
        }
    }
}

impl<E: Encoder> OpenTable<E> {
    /// Notes the rows of a chunk that may have been read before a cascade, as if a change had not carried them.
    pub(super) fn note_touched(&mut self, images: &Images, cascades: &mut Cascades<E>) {
        let Some(keys) = self.keys.as_ref().filter(|_| self.window.has_cascade()) else { return };
        let mut touched = Vec::new();
        let is_noted = |values: &str| self.window.get(values).is_some();
        cascades.find_touched(&self.shape, images, is_noted, |image| {
            let mut key = String::new();
            touched.extend(keys.read(image, Image::default(), &mut key).map(|()| key));
        });
        touched.iter().for_each(|key| self.window.note(key, Coverage::Partial));
    }

    /// The keys of those `images` that are `wanted`.
    pub(super) fn keys_of(&self, images: &Images, wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let mut buffer = RowBuffer::new(&self.shape.layout.types);
        self.keys.as_ref().map(|keys| keys_of(images, &mut buffer, keys, |key, _| wanted(key))).unwrap_or_default()
    }
}
