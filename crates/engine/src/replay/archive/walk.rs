//! One pass along the files, checking each event and each join between two files.
//!
//! What must hold: a walk that ends well has left nothing out. Numbers show a missing file. A server ends each file with
//! an event that says so, and one without it is cut short, unless the server crashed there; then the next file says that
//! the server has just started. Numbers do not show a file of another log, so at each join the next file's list of
//! earlier GTIDs must have none that the walk has not seen, and a rotation must have the next file's `server_id`.

use std::mem;
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::Path;
use std::sync::atomic::Ordering;

use rowtide_binlog::{Event, EventError, EventKind, LogReader, Position, Role};
use rowtide_buffer::Segment;
use tracing::warn;

use super::Archive;
use super::input::{Events, Flaw};
use super::inventory::{Part, log_name, stem, unreadable};
use crate::error::{Cause, Error, Result};
use crate::lookup::Seen;
use crate::replay::Bound;
use crate::replay::error::ReplayError;

/// Where a walk has ended.
pub(in crate::replay) struct End {
    /// After the last whole transaction, with all GTIDs up to there if the files tell them.
    pub(in crate::replay) position: Position,
    /// Whether that is for the bound or the visitor, rather than for the end of the files.
    pub(in crate::replay) is_reached: bool,
}

/// The walk along one part.
struct Walk<'a, V> {
    archive: &'a Archive,
    until: Option<&'a Bound>,
    visit: V,
    log: LogReader,
    /// After the last whole group, and any events that follow it and belong to none.
    at: Position,
    /// The events of groups before this offset are not shown.
    hidden_before: u64,
    is_in_group: bool,
}

impl Archive {
    /// Shows `visit` the groups from the boundary `from` on, and the events of their files that belong to none.
    pub(in crate::replay) fn walk(
        &self,
        from: &Position,
        until: Option<&Bound>,
        mut visit: impl FnMut(Seen<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<End> {
        let is_reached = |position: &Position| until.is_some_and(|bound| bound.is_reached_at(position));
        let by_name = self.parts.iter().position(|part| part.start.file == from.file);
        let by_number = self.parts.iter().rposition(|part| part.start.file_number() < from.file_number());
        let (first, mut hidden_before) = match (by_name, by_number) {
            (Some(index), _) => (index, from.offset),
            (None, Some(index)) => (index, u64::MAX),
            (None, None) => (0, 0),
        };
        let mut position = from.clone();
        for (index, part) in self.parts.iter().enumerate().skip(first) {
            self.meter.enter(&self.parts, index);
            let log = LogReader::new(part.start.clone(), false);
            let at = part.start.clone();
            let next = self.parts.get(index + 1);
            let visit = &mut visit;
            let hidden_before = mem::take(&mut hidden_before);
            let mut walk = Walk { archive: self, until, visit, log, at, hidden_before, is_in_group: false };
            let outcome = if part.is_segments { walk.segments(part, next) } else { walk.file(part, next) };
            position = walk.at;
            match outcome {
                Ok(Continue(())) => {}
                // A bound may be named to stop short of a flaw.
                Err(error) if error.is_stop_request() || !is_reached(&position) => return Err(error),
                Ok(Break(())) | Err(_) => return Ok(End { position, is_reached: true }),
            }
        }
        Ok(End { is_reached: is_reached(&position), position })
    }
}

impl<V: FnMut(Seen<'_>) -> Result<ControlFlow<()>>> Walk<'_, V> {
    fn file(&mut self, part: &Part, next: Option<&Part>) -> Result<ControlFlow<()>> {
        let path = &part.paths[0];
        let (_, mut events) = Events::open(path, &self.archive.meter.bytes).map_err(unreadable(path))?;
        let mut is_closed = false;
        let mut rotated_by = None;
        let is_torn = loop {
            let offset = events.offset;
            let damaged = |error| Error::from(ReplayError::of_event(path, offset, error));
            let raw = match events.next() {
                Ok(Some(raw)) => raw,
                Ok(None) => break false,
                Err(Flaw::Torn) => break true,
                Err(Flaw::Io(cause)) => return Err(unreadable(path)(cause)),
                Err(Flaw::Event(error)) => return Err(damaged(error)),
            };
            let (event, role) = self.log.read(raw).map_err(damaged)?;
            if matches!(role, Role::Inside | Role::Ends) && event.offset != offset {
                return Err(damaged(EventError::Malformed(
                    "another offset than its own, so bytes are missing or added",
                )));
            }
            if event.closes_file() {
                self.check_closing(part)?;
                is_closed = true;
                rotated_by = (event.kind == EventKind::Rotate).then_some(event.server_id);
            }
            if self.step(raw, event, role)?.is_break() {
                return Ok(Break(()));
            }
        };
        if is_torn || !is_closed {
            self.judge_open_end(part, next, is_torn.then_some(events.offset))?;
        }
        if let Some(Bound::At(at)) = self.until.filter(|_| is_closed)
            && at.file == part.start.file
            && at.offset > events.offset
        {
            return Err(ReplayError::PastFileEnd { position: at.clone(), size: events.offset }.into());
        }
        if is_closed {
            // A server that shuts down does not name the next file.
            let named = Some(&self.log.position().file).filter(|named| **named != part.start.file);
            self.at.file = named.cloned().unwrap_or_else(|| successor(&part.start).into());
            self.at.offset = Position::FIRST_OFFSET;
        }
        next.map_or(Ok(()), |next| self.check_next(part, next, rotated_by)).map(Continue)
    }

    /// Whether `next` goes on from the end of `part`. A restart may change the `server_id`, but a rotation does not.
    fn check_next(&self, part: &Part, next: &Part, rotated_by: Option<u32>) -> Result<()> {
        check_join(part, next)?;
        let why = if rotated_by.is_some_and(|server_id| server_id != next.server_id) {
            "they have different server ids"
        } else if !self.has_seen_all_before(next) {
            "the second follows GTIDs that the first does not reach"
        } else {
            return Ok(());
        };
        Err(ReplayError::Disjoint { before: part.paths[0].clone(), after: next.paths[0].clone(), why }.into())
    }

    /// Whether the walk has seen every transaction before `next`, as far as GTIDs tell.
    fn has_seen_all_before(&self, next: &Part) -> bool {
        self.at.gtids.as_ref().zip(next.start.gtids.as_ref()).is_none_or(|(seen, before)| seen.covers(before))
    }

    fn check_closing(&self, part: &Part) -> Result<()> {
        let path = &part.paths[0];
        let next = self.log.position();
        // A prefix that a backup has added to the name does no harm, but another number would hide a gap.
        let is_in_step =
            next.file == part.start.file || next.file_number().checked_sub(1) == Some(part.start.file_number());
        if self.is_in_group {
            Err(self.cut(path, "a transaction lacks its end".to_owned()))
        } else if is_in_step || log_name(path).is_none() {
            Ok(())
        } else {
            Err(ReplayError::Misnamed { path: path.clone(), next: next.file.to_string() }.into())
        }
    }

    /// Accepts a file without its last event only if that is how the server has left it.
    fn judge_open_end(&self, part: &Part, next: Option<&Part>, torn_at: Option<u64>) -> Result<()> {
        let is_whole = torn_at.is_none() && !self.is_in_group;
        let has_crashed =
            |next: &Part| follows(part, next) && next.description.after_restart && self.has_seen_all_before(next);
        let why = match next {
            Some(next) if has_crashed(next) && (is_whole || part.is_in_use) => "the server crashed there",
            None if is_whole && part.is_in_use => "the server was still writing it, or crashed there",
            _ => {
                let how = match torn_at {
                    Some(offset) => format!("it ends inside the event at offset {offset}"),
                    None if self.is_in_group => "it ends inside a transaction".to_owned(),
                    None => "it lacks the event with which a server closes a file".to_owned(),
                };
                return Err(self.cut(&part.paths[0], how));
            }
        };
        part.open_end_reported
            .call_once(|| warn!("{:?} is not closed after offset {}: {why}", part.paths[0], self.at.offset));
        Ok(())
    }

    fn segments(&mut self, part: &Part, next: Option<&Part>) -> Result<ControlFlow<()>> {
        for (path, index) in part.paths.iter().zip(0..) {
            let mut segment = Segment::open(path)?;
            // Another format description would end a transaction that goes on from one segment to the next.
            if index == 0 && self.run(path, segment.format_event())?.is_break() {
                return Ok(Break(()));
            }
            while let Some((_, events)) = segment.next_events()? {
                self.archive.meter.bytes.fetch_add(events.len() as u64, Ordering::Relaxed);
                if self.run(path, events)?.is_break() {
                    return Ok(Break(()));
                }
            }
        }
        match part.paths.last().filter(|_| self.is_in_group && next.is_none()) {
            Some(path) => Err(self.cut(path, "it ends inside a transaction".to_owned())),
            None => Ok(Continue(())),
        }
    }

    /// Takes in events that lie end to end in a segment.
    fn run(&mut self, path: &Path, mut events: &[u8]) -> Result<ControlFlow<()>> {
        while !events.is_empty() {
            let offset = self.log.offset();
            let damaged = |error| ReplayError::of_event(path, offset, error);
            let size = Event::stated_size(events).map_err(damaged)?;
            let raw = events.split_off(..size).ok_or(EventError::Truncated).map_err(damaged)?;
            let (event, role) = self.log.read(raw).map_err(damaged)?;
            if self.step(raw, event, role)?.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    #[inline]
    fn step(&mut self, raw: &[u8], event: Event<'_>, role: Role) -> Result<ControlFlow<()>> {
        if self.archive.stop.is_requested() {
            return Err(Cause::Stopped.into());
        }
        let seen = Seen { raw, event, role, log: &self.log };
        let is_shown = matches!(role, Role::OpensFile | Role::Aside) || event.offset >= self.hidden_before;
        if is_shown
            && let Some(bound) = self.until
            && bound.is_passed_by(&seen, !self.is_in_group)?
        {
            return Ok(Break(()));
        }
        if is_shown && (self.visit)(seen)?.is_break() {
            return Ok(Break(()));
        }
        match role {
            Role::Inside => self.is_in_group = true,
            Role::Ends => {
                self.at.pass(self.log.offset(), self.log.gtid());
                self.is_in_group = false;
            }
            // A stream's history may begin behind such events, and would not reach back to the end of the last group.
            Role::Aside if !self.is_in_group => self.at.offset = self.at.offset.max(self.log.aside_end()),
            Role::Aside | Role::OpensFile => {}
        }
        Ok(Continue(()))
    }

    fn cut(&self, path: &Path, how: String) -> Error {
        ReplayError::Cut { path: path.to_owned(), how, whole: self.at.without_gtids() }.into()
    }
}

/// The name of the file after that of `position`.
fn successor(position: &Position) -> String {
    format!("{}.{:06}", stem(&position.file), position.file_number().saturating_add(1))
}

pub(super) fn follows(part: &Part, next: &Part) -> bool {
    // The inventory has checked segments. A stream that follows by GTID may pass over files, or change servers.
    part.is_segments || next.start.file_number() - part.start.file_number() == 1
}

pub(super) fn check_join(part: &Part, next: &Part) -> Result<()> {
    if follows(part, next) {
        return Ok(());
    }
    let missing = match (successor(&part.start), next.start.file_number() - part.start.file_number() - 1) {
        (name, 1) => name,
        (name, count) => format!("a run of {count} files from {name} on"),
    };
    Err(ReplayError::Missing { missing, before: part.paths[0].clone(), after: next.paths[0].clone() }.into())
}
