//! Compares the position that an exactly-once sink holds with the server.
//!
//! After a crash that position is the only trace of what was sent since the last checkpoint, and the stream keeps silent
//! up to it. If a failover has lost some of that, the operator has to know, and new transactions must not be taken for it.

use rowtide_binlog::Position;
use rowtide_sinks::Sink;

use crate::error::Result;
use crate::retry::retry;
use crate::source::Source;
use crate::{Control, resume_point};

/// What a stream's first sink held, and the part of it that the server has if that is not all.
///
/// Any other point is the stream's own, which its reader vouches for. So a later sink needs no server.
#[derive(Default)]
pub(super) struct Witness(Option<(Option<Vec<u8>>, Option<Position>)>);

impl Witness {
    /// The part of what `sink` holds beyond `start` that the server has, if that is not all.
    pub(super) fn hear(
        &mut self,
        sink: &dyn Sink,
        (start, epoch): (&Position, u64),
        source: &Source,
        control: &Control,
    ) -> Result<Option<Position>> {
        let point = sink.delivered_to();
        if let Some((first, common)) = &self.0 {
            return Ok(common.clone().filter(|_| first.as_deref() == point));
        }
        let ahead = point.map_or(Ok(None), |point| resume_point::ahead_of(start, epoch, point))?;
        let common = ahead.map_or(Ok(None), |ahead| retry(control, || source.confirm(&ahead)))?;
        self.0 = Some((point.map(<[u8]>::to_vec), common.clone()));
        Ok(common)
    }
}
