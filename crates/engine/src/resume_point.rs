//! The position that an exactly-once sink stores together with its messages.
//!
//! The state store's checkpoint follows a moment later, so after a crash it may be behind. The stream then starts from
//! that checkpoint all the same, which rebuilds the schema history and the prepared transactions, and keeps silent up to
//! the sink's position.
//!
//! An operator who sets the position begins a new epoch in the state store. Whatever the sink holds from an earlier one
//! is void, even if it was not in use at the time: it may lie far ahead, or in another server's log.

use std::sync::Arc;

use rowtide_binlog::{Fingerprint, Group, GtidSet, Position};
use rowtide_state::loads;
use serde::{Deserialize, Serialize};

use crate::error::{Cause, Result};
use crate::progress::SharedEvidence;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct ResumePoint {
    format: u32,
    epoch: u64,
    pub(crate) position: Position,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bootstrap: Option<Arc<loads::Progress>>,
    /// A state that is restored with its server goes back in time and still fits the log, while this point does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<Fingerprint>,
}

impl ResumePoint {
    /// The one that a sink has `stored`, unless that is from before `epoch`.
    pub(crate) fn read(stored: Option<&[u8]>, epoch: u64) -> Result<Option<Self>> {
        let Some(stored) = stored else { return Ok(None) };
        let point = serde_json::from_slice::<Self>(stored).ok().filter(|point| point.format == FORMAT);
        Ok(Some(point.ok_or(Cause::UnreadableResumePoint)?).filter(|point| point.epoch >= epoch))
    }
}

/// Makes the points for a sink that stores them, and knows which transactions that sink already has.
pub(crate) struct ResumePoints {
    epoch: u64,
    /// How far the sink is ahead, until the stream has got there.
    ahead: Option<Position>,
    evidence: SharedEvidence,
    pub(crate) bootstrap: Option<Arc<loads::Progress>>,
}

impl ResumePoints {
    pub(crate) fn new(epoch: u64, ahead: Option<Position>, evidence: SharedEvidence) -> Self {
        Self { epoch, ahead, evidence, bootstrap: None }
    }

    /// Whether the sink has transactions after `position`.
    #[inline]
    pub(crate) fn is_ahead_of(&self, position: &Position) -> bool {
        self.ahead.as_ref().is_some_and(|ahead| !position.covers(ahead))
    }

    /// Whether the sink has the messages of `group`, which follows `position`, from an earlier run.
    #[inline]
    pub(crate) fn is_delivered(&mut self, position: &Position, group: &Group<'_>, file: &Arc<str>) -> bool {
        self.ahead.take_if(|ahead| position.covers(ahead));
        let Some(ahead) = &self.ahead else { return false };
        // The group is judged on its own, since another server may have the same transactions in another order.
        let mut alone =
            Position { gtids: group.gtid.map(|_| GtidSet::default()), ..Position::in_file(Arc::clone(file), 0) };
        alone.pass(group.end_offset, group.gtid.as_ref());
        ahead.covers(&alone)
    }

    /// The point for `position`. It replaces the sink's, so it includes what that has and the stream is yet to pass.
    pub(crate) fn encode(&self, position: &Position) -> Vec<u8> {
        let point = ResumePoint {
            format: FORMAT,
            epoch: self.epoch,
            position: self.ahead.as_ref().map_or_else(|| position.clone(), |ahead| position.joined(ahead)),
            bootstrap: self.bootstrap.clone(),
            fingerprint: self.evidence.lock().fingerprint.clone(),
        };
        serde_json::to_vec(&point).expect("a position holds only strings and numbers")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &[u8] =
        br#"{"format":1,"epoch":5,"position":{"file":"binlog.000007","offset":1234,"gtids":"0-1-9"}}"#;

    #[test]
    fn format_1_is_read_and_a_newer_one_refused() {
        let position = ResumePoint::read(Some(SAMPLE), 5).unwrap().unwrap().position;
        assert_eq!(position.to_string(), "binlog.000007:1234 (GTID set \"0-1-9\")");
        assert_eq!(ResumePoints::new(5, None, SharedEvidence::default()).encode(&position), SAMPLE);
        let newer = br#"{"format":2,"epoch":5,"position":{"file":"b.1","offset":4}}"#;
        assert!(ResumePoint::read(Some(newer), 5).is_err());
    }

    #[test]
    fn a_point_counts_unless_it_is_from_an_earlier_epoch() {
        let counts = |epoch| ResumePoint::read(Some(SAMPLE), epoch).unwrap().is_some();
        assert_eq!([4, 5, 6].map(counts), [true, true, false]);
    }
}
