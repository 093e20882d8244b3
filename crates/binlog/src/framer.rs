//! Where groups of events begin and end.
//!
//! A *group* is a transaction, or a statement on its own. The server writes each group in one piece, so the end of one
//! is the only safe place to stop or to resume.
//!
//! ```text
//! MySQL     GTID  BEGIN | XA START  …  XID | COMMIT | ROLLBACK | XA ROLLBACK | XA_PREPARE
//!           GTID  payload (the same, compressed)
//!           GTID  statement
//! MariaDB   GTID  …  XID | COMMIT | ROLLBACK | XA_PREPARE
//!           GTID (standalone)  statement
//! ```

use crate::event::GtidEvent;
use crate::{Event, EventError, EventKind, QueryEvent};

/// An event's place in its group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It belongs to no group, and says nothing that a follower needs.
    Aside,
    /// It opens a file. A group that is open here was cut off by a crash of the server, and never committed.
    OpensFile,
    /// It is part of a group that goes on.
    Inside,
    /// It is the last of its group.
    Ends,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Between,
    /// Whether a transaction or a single statement follows is not known yet.
    AfterGtid,
    InTransaction,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Framer {
    place: Phase,
    /// What opened the group that is being read, or has just ended.
    pub(crate) opening: GtidEvent,
    /// The offset of the next event.
    pub(crate) offset: u64,
}

impl Framer {
    pub(crate) fn at(offset: u64) -> Self {
        Self { offset, ..Self::default() }
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.place == Phase::InTransaction
    }

    /// Takes in `event`, of `size` bytes, and corrects its offset if the server has skipped ahead.
    #[inline(always)]
    pub(crate) fn step(&mut self, event: &mut Event<'_>, size: usize) -> Result<Role, EventError> {
        let role = self.role_of(event)?;
        if matches!(role, Role::Inside | Role::Ends) {
            self.offset = end_of(event, self.offset, size);
            event.offset = self.offset.saturating_sub(size as u64);
        }
        Ok(role)
    }

    #[inline(always)]
    fn role_of(&mut self, event: &Event<'_>) -> Result<Role, EventError> {
        if self.place == Phase::Between && !matches!(event.kind, EventKind::Gtid | EventKind::Ignorable) {
            // Resumed inside a transaction, as Maxwell's stored positions are, or on a server that logs no GTID events.
            self.opening = GtidEvent::default();
        }
        self.place = match event.kind {
            EventKind::Ignorable => return Ok(Role::Aside),
            EventKind::Rotate | EventKind::FormatDescription => {
                self.place = Phase::Between;
                return Ok(Role::OpensFile);
            }
            EventKind::Gtid if self.place == Phase::InTransaction => {
                return Err(EventError::Malformed("the start of a transaction inside another"));
            }
            EventKind::Gtid => {
                self.opening = GtidEvent::parse(event)?;
                if self.opening.begins_transaction { Phase::InTransaction } else { Phase::AfterGtid }
            }
            EventKind::Query if event.is_begin() => Phase::InTransaction,
            EventKind::Query => match &*QueryEvent::parse(event)?.text {
                b"BEGIN" => Phase::InTransaction,
                b"COMMIT" | b"ROLLBACK" => Phase::Between,
                text if text.starts_with(b"XA ROLLBACK ") => Phase::Between,
                text if self.place == Phase::InTransaction || text.starts_with(b"XA START ") => Phase::InTransaction,
                _ => Phase::Between,
            },
            EventKind::QueryContext if self.place != Phase::InTransaction => Phase::AfterGtid,
            EventKind::QueryContext | EventKind::RowsQuery | EventKind::TableMap | EventKind::Rows => {
                Phase::InTransaction
            }
            EventKind::Xid | EventKind::XaPrepare | EventKind::Payload | EventKind::Incident => Phase::Between,
        };
        Ok(if self.place == Phase::Between { Role::Ends } else { Role::Inside })
    }
}

/// Where `event` ends, given that it starts at or after `offset`.
///
/// Headers hold only the low 32 bits of that, while a huge transaction takes a file past 4 GiB; and since MariaDB 11.4
/// those inside a transaction hold nothing.
#[inline]
pub(crate) fn end_of(event: &Event<'_>, offset: u64, size: usize) -> u64 {
    let expected = offset.saturating_add(size as u64);
    match event.stated_end {
        0 => expected,
        stated if expected <= u64::from(u32::MAX) => u64::from(stated),
        stated => expected.saturating_add(u64::from(stated.wrapping_sub(expected as u32))),
    }
}
