//! What the two stores have in common: the records that they keep, and the few things that they must do.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rowtide_binlog::Position;
use rowtide_schema::Edit;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::{Result, StateError};
use crate::loads;
use crate::note::StoredNote;
use crate::types::{PreparedTransaction, ServerCheckpoint, SourceEvidence, Update, VersionClock};
use crate::way_back::OpenWayBack;

/// The version of everything that is stored. Raise it with any change that an older release would misread, or
/// would harm by rewriting a record without a field that it does not know. That includes a new kind of [`Edit`].
pub(crate) const FORMAT: u32 = 1;

/// By the name of the sink that keeps each.
pub(crate) type Notes = BTreeMap<String, StoredNote>;

/// A place to keep one client's state. It holds the client's lock, unless it was opened read-only.
pub(crate) trait StateStore: Send {
    /// Reads everything but the payloads.
    fn load(&mut self) -> Result<Contents>;

    /// This client's checkpoints, one for each server id.
    fn checkpoints(&mut self) -> Result<Vec<ServerCheckpoint>>;

    /// Copies compressed payloads to `out`, in order. An error from `out` means that they are damaged.
    fn read(&mut self, payloads: &Payloads<'_>, out: &mut dyn Write) -> Result<()>;

    /// Stores all of `commit` or nothing. After an error either may have happened, and `load` tells which.
    fn commit(&mut self, commit: &Commit<'_>) -> Result<()>;

    /// The error that names where `payloads` are kept, and the remedy.
    fn damaged(&self, payloads: &Payloads<'_>, why: String) -> StateError;

    /// Whether Maxwell has written this client's heartbeats since rowtide last moved its position.
    fn has_maxwell_run(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Takes up another tool's records, if the store is beside any.
    fn keep_way_back(&mut self, _open: OpenWayBack<'_>) -> Result<()> {
        Ok(())
    }

    /// Adds to those records what the tool needs to start at the checkpoint of `update`.
    fn prepare_way_back(&mut self, _update: &Update) -> Result<()> {
        Ok(())
    }

    /// Leaves a mark in the source's log, if the store is there, and returns it.
    fn heartbeat(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// After [`StateError::Undone`], goes on from what is left. Returns the notes as they were before.
    fn accept_loss(&mut self) -> Notes {
        Notes::new()
    }

    /// Does what it takes to keep the lock.
    fn keep_alive(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The root of a state, rewritten by every commit. It says what else must be there, so that a loss is noticed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Stream {
    pub(crate) id: Uuid,
    #[serde(default)]
    pub(crate) epoch: u64,
    pub(crate) saved: Option<ServerCheckpoint>,
    /// The last history entry in force at `saved`.
    pub(crate) schema_id: Option<u64>,
    pub(crate) history_entries: usize,
    pub(crate) prepared: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bootstrap: Option<Arc<loads::Progress>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) notes: Notes,
    #[serde(flatten)]
    pub(crate) source_evidence: SourceEvidence,
}

impl Stream {
    pub(crate) fn version_clock(&self) -> Option<VersionClock> {
        self.saved.as_ref()?.checkpoint.version_clock
    }

    pub(crate) fn fresh() -> Self {
        Self {
            id: Uuid::new_v4(),
            epoch: 0,
            saved: None,
            schema_id: None,
            history_entries: 0,
            prepared: BTreeSet::new(),
            bootstrap: None,
            notes: BTreeMap::new(),
            source_evidence: SourceEvidence::default(),
        }
    }
}

/// A history entry without its edits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct EntryHeader {
    pub(crate) id: u64,
    pub(crate) server_id: u32,
    pub(crate) position: Position,
    pub(crate) snapshot: bool,
    pub(crate) edits: usize,
}

impl EntryHeader {
    pub(crate) fn new(id: u64, server_id: u32, position: Position, edits: &[Edit]) -> Self {
        let snapshot = matches!(edits.first(), Some(Edit::Reset { .. }));
        Self { id, server_id, position, snapshot, edits: edits.len() }
    }
}

/// The small parts of a state, which are kept in memory.
pub(crate) struct Contents {
    pub(crate) stream: Stream,
    /// In ascending order of id.
    pub(crate) history: Vec<EntryHeader>,
}

/// Names the large parts of a state, which are streamed.
pub(crate) enum Payloads<'a> {
    History(RangeInclusive<u64>),
    Prepared(&'a str),
}

/// One atomic change to a store.
pub(crate) struct Commit<'a> {
    pub(crate) stream: Stream,
    /// Entries to remove, before any are added.
    pub(crate) dropped_history: Option<RangeInclusive<u64>>,
    /// In ascending order, with ids that are free. Unless some are dropped, they follow all others.
    pub(crate) history: Vec<(EntryHeader, &'a [Edit])>,
    /// With keys that are free.
    pub(crate) prepared: Vec<&'a PreparedTransaction>,
    /// Keys that are in use.
    pub(crate) resolved: Vec<&'a str>,
}

impl Commit<'_> {
    pub(crate) fn new(stream: Stream) -> Self {
        Self { stream, dropped_history: None, history: Vec::new(), prepared: Vec::new(), resolved: Vec::new() }
    }

    pub(crate) fn changes_payloads(&self) -> bool {
        self.dropped_history.is_some()
            || !(self.history.is_empty() && self.prepared.is_empty() && self.resolved.is_empty())
    }
}

/// Refuses what a newer release has written.
pub(crate) fn check_format(found: u32, what: impl FnOnce() -> String) -> Result<()> {
    if found > FORMAT { Err(StateError::NewerFormat { what: what(), found }) } else { Ok(()) }
}
