//! Runs Maxwell's JavaScript on messages before they are written.
//!
//! The engine is QuickJS, with no files, network or timers. A script sees a [`Draft`] through
//! two native classes, `row` and `map`, which make a JavaScript value only for what is read. All else that Nashorn has
//! from Java, such as the methods of maps, lists and strings, is JavaScript in `prelude/`. So is the rewriting of what
//! only Nashorn's parser reads, in `prelude/source.js`. The module `operators` makes arithmetic exact.

mod engine;
mod failure;
mod hashes;
mod logger;
mod map;
mod operators;
mod row;
mod shared_draft;
mod syntax;
#[cfg(test)]
mod tests;
mod time_limit;
mod tools;
mod value;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rowtide_change::{Draft, EditError, Editor, MaskKey};
use send_wrapper::SendWrapper;

use engine::Engine;
use tools::Hook;

/// What a script may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// For one call, or for its top level.
    pub time: Duration,
    /// For all its values, in bytes. It may have as much again in rows that it has added to or kept.
    pub memory: usize,
}

/// A script whose top level is known to run. `Debug` does not show its text.
#[derive(Clone)]
pub struct Script {
    name: Arc<str>,
    source: Arc<str>,
    limits: Limits,
    mask_key: MaskKey,
    /// The functions that it defines.
    hooks: Vec<Hook>,
}

impl Script {
    /// Runs the top level of `source` once, with its log turned off. Errors call it `name`, and its `hash` has `mask_key`.
    pub fn load(name: &str, source: &str, limits: Limits, mask_key: MaskKey) -> Result<Self, EditError> {
        let script = Self { name: name.into(), source: source.into(), limits, mask_key, hooks: Vec::new() };
        Ok(Self { hooks: Engine::start(&script, false)?.hooks(), ..script })
    }

    /// Whether it defines `process_row`.
    pub fn edits_rows(&self) -> bool {
        self.hooks.contains(&Hook::Row)
    }

    /// What is likely to be a mistake in it. Each continues a sentence that starts with the script.
    pub fn doubts(&self) -> impl Iterator<Item = &'static str> {
        let doubts = [
            (self.hooks.is_empty(), "defines none of process_row, process_ddl and process_heartbeat"),
            (
                self.source.contains("Java.type("),
                "has `Java.type`, and stops the stream if it gets there: there is no Java",
            ),
        ];
        doubts.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt))
    }

    /// Runs it afresh, with an empty `state`. The editor panics if it is used or dropped on another thread.
    pub fn start(&self) -> Result<Box<dyn Editor>, EditError> {
        Ok(Box::new(Running(SendWrapper::new(Engine::start(self, true)?))))
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").field("name", &self.name).field("limits", &self.limits).finish_non_exhaustive()
    }
}

struct Running(SendWrapper<Engine>);

impl Editor for Running {
    fn edit(&mut self, draft: &mut Draft) -> Result<(), EditError> {
        self.0.edit(draft)
    }
}

impl fmt::Debug for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Running").finish_non_exhaustive()
    }
}
