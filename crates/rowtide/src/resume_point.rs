//! The position that an exactly-once sink stores together with its messages.
//!
//! The state store's checkpoint follows a moment later, so after a crash it may be behind. The stream then starts from
//! that checkpoint all the same, which rebuilds the schema history and the prepared transactions, and keeps silent up to
//! the sink's position.

use rowtide_binlog::Position;
use rowtide_sinks::PositionKeeper;
use serde::{Deserialize, Serialize};
use tracing::info;

use crate::error::{Cause, Result};
use crate::start::Start;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct ResumePoint {
    format: u32,
    position: Position,
}

pub(crate) fn encode(position: &Position) -> Vec<u8> {
    serde_json::to_vec(&ResumePoint { format: FORMAT, position: position.clone() })
        .expect("a position holds only strings and numbers")
}

fn decode(bytes: &[u8]) -> Result<Position> {
    let point = serde_json::from_slice::<ResumePoint>(bytes).ok().filter(|point| point.format == FORMAT);
    Ok(point.ok_or(Cause::UnreadableResumePoint)?.position)
}

/// How far the sink's destination is ahead of `start`, unless an operator has chosen that.
///
/// An operator's choice goes to the sink before it goes to the state store. Otherwise a crash between the two would let
/// the sink's old position win.
pub(crate) fn reconcile(keeper: &dyn PositionKeeper, start: &Start) -> Result<Option<Position>> {
    let (Some(stored), position) = (keeper.delivered_to(), &start.checkpoint.position) else { return Ok(None) };
    if start.is_chosen {
        keeper.set_delivered_to(&encode(position))?;
        return Ok(None);
    }
    let ahead = Some(decode(stored)?).filter(|delivered| !position.covers(delivered));
    Ok(ahead.inspect(|delivered| info!("the sink already has all up to {delivered}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_is_read_and_a_newer_one_refused() {
        let sample = br#"{"format":1,"position":{"file":"binlog.000007","offset":1234,"gtids":"0-1-9"}}"#;
        let position = decode(sample).unwrap();
        assert_eq!(position.to_string(), "binlog.000007:1234 (GTID set \"0-1-9\")");
        assert_eq!(encode(&position), sample);
        assert!(decode(br#"{"format":2,"position":{"file":"binlog.000007","offset":1234}}"#).is_err());
    }
}
