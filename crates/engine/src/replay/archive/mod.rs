//! The files of a replay, as one log.

mod input;
mod inventory;
mod later;
mod walk;

use std::ops::ControlFlow::Continue;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rowtide_binlog::{Position, ServerVersion};
use rowtide_schema::{Table, TableName};

pub(super) use input::open;
pub(super) use inventory::log_name;
pub(super) use walk::End;

use super::error::ReplayError;
use super::{Bound, Progress};
use crate::error::{Result, if_readable};
use crate::lookup::{Lookup, Visitor};
use crate::stop::Stop;
use inventory::{Part, stem};
pub(super) use later::Later;

pub(super) struct Archive {
    /// The binlog files in order. There is at least one.
    parts: Vec<Part>,
    /// What the first of them follows on from.
    begin: Position,
    meter: Arc<Meter>,
    stop: Stop,
    /// Definitions that are newer than the start of the replay.
    pub(super) later: Option<Later>,
}

/// Where a bound lies.
#[derive(PartialEq)]
pub(super) enum BoundLocation {
    Before,
    Within(Position),
    After(Position),
}

impl Archive {
    /// Reads the head of each file. Those that a missing one cuts off from `start` are left out.
    pub(super) fn open(inputs: &[PathBuf], start: Option<&Bound>, meter: Arc<Meter>, stop: Stop) -> Result<Self> {
        let (mut parts, mut begin) = inventory::take(inputs)?;
        let before_start = parts.iter().take_while(|part| start.is_some_and(|start| start.covers(&part.start))).count();
        if let Some(hole) = parts[..before_start].array_windows().rposition(|[part, next]| !walk::follows(part, next)) {
            parts.drain(..=hole);
            begin = parts[0].start.clone();
        }
        meter.total.store(parts.iter().map(|part| part.bytes).sum(), Ordering::Relaxed);
        Ok(Self { parts, begin, meter, stop, later: None })
    }

    /// Where the first file begins.
    pub(super) fn start(&self) -> &Position {
        &self.parts[0].start
    }

    /// The server that wrote the file of `position`, and its id.
    pub(super) fn server_at(&self, position: &Position) -> (ServerVersion, u32) {
        let part = self.parts.iter().find(|part| part.start.file == position.file).unwrap_or(&self.parts[0]);
        (part.description.version, part.server_id)
    }

    /// Whether `bound` can be a place in this log, to judge by its name.
    pub(super) fn is_log_of(&self, bound: &Bound) -> bool {
        !matches!(bound, Bound::At(at) if self.parts.iter().all(|part| stem(&part.start.file) != stem(&at.file)))
    }

    /// Finds the boundary between two transactions that `bound` names.
    pub(super) fn place(&self, bound: &Bound) -> Result<BoundLocation> {
        let is_comparable = match bound {
            Bound::At(_) => true,
            Bound::Gtids(_) => self.begin.gtids.is_some(),
            Bound::Time(_) => false,
        };
        if is_comparable && !bound.covers(&self.begin) {
            return Ok(BoundLocation::Before);
        }
        let part = self.parts.iter().take_while(|part| bound.covers(&part.start)).last().unwrap_or(&self.parts[0]);
        let End { position, is_reached } = self.walk(&part.start, Some(bound), |_| Ok(Continue(())))?;
        Ok(if is_reached { BoundLocation::Within(position) } else { BoundLocation::After(position) })
    }

    /// Like [`place`](Self::place), but `None` for a place in another log, or behind a flaw in this one.
    pub(super) fn try_place(&self, bound: &Bound) -> Result<Option<BoundLocation>> {
        if self.is_log_of(bound) { if_readable(self.place(bound)) } else { Ok(None) }
    }

    /// Reports a missing file before anything is delivered, if `stop` is known to lie behind it.
    pub(super) fn check_joins(&self, stop: Option<&Bound>) -> Result<()> {
        let is_needed = |[_, next]: &&[Part; 2]| stop.is_none_or(|stop| stop.covers(&next.start));
        self.parts.array_windows().take_while(is_needed).try_for_each(|[part, next]| walk::check_join(part, next))
    }
}

impl Lookup for Archive {
    fn scan(&self, from: &Position, visit: &mut Visitor<'_>) -> Result<()> {
        let walked = self.walk(from, None, |seen| {
            let file = &seen.log.position().file;
            let offset = seen.event.offset;
            visit(seen).map_err(|error| ReplayError::Damaged { path: (**file).into(), offset, error }.into())
        });
        walked.map(drop)
    }

    fn files_back_from(&self, last: &str) -> Result<Vec<String>> {
        Ok(self.parts.iter().rev().map(|part| part.start.file.to_string()).skip_while(|name| name != last).collect())
    }

    fn latest_definition(&self, name: &TableName, position: &Position) -> Result<Result<Table, String>> {
        Ok(self.later.as_ref().map_or(Err("nothing else does".to_owned()), |later| later.definition(name, position)))
    }
}

/// How far into the files the latest walk has come, in bytes on disk.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    file: Mutex<Arc<str>>,
    bytes: AtomicU64,
    total: AtomicU64,
}

impl Meter {
    fn enter(&self, parts: &[Part], index: usize) {
        *self.file.lock() = Arc::clone(&parts[index].start.file);
        self.bytes.store(parts[..index].iter().map(|part| part.bytes).sum(), Ordering::Relaxed);
    }

    pub(super) fn read(&self) -> Progress {
        let [bytes, total_bytes] = [&self.bytes, &self.total].map(|count| count.load(Ordering::Relaxed));
        Progress { file: self.file.lock().to_string(), bytes, total_bytes }
    }
}
