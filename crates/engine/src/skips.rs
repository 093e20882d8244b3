//! The transaction that a stream has stopped at, and those that it is to leave out.
//!
//! What must hold: a skip leaves out that one transaction and nothing else. Moving the position could not ensure this,
//! since the stored one may lie well before it, with changes in between that the sink does not have. So a skip moves
//! nothing. The stream notes in its state which transaction it has stopped at, the command adds that to a list, and the
//! decoder mutes it when it comes there, as it does with what an exactly-once sink already has: its DDL is followed,
//! and a prepared transaction that it commits is let go. The epoch stays, and with it the buffer's segments and the
//! position in the sink.
//!
//! Both notes belong to one epoch. After the position has been set, a transaction that was skipped is tried again.

use jiff::Timestamp;
use rowtide_binlog::{Group, Position};
use rowtide_sinks::NoteStore;
use rowtide_state::{Note, State, StoredNote};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::error::{Cause, Error, Result};
use crate::logged::Logged;

/// A note is written again with every checkpoint.
const MAX_REASON_CHARS: usize = 1000;

/// What a stream has last stopped at.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Blocker {
    /// The transaction.
    pub transaction: Logged,
    /// When the stream stopped at it.
    pub stopped_at: String,
    /// The error that the stream stopped with.
    pub reason: String,
}

impl Blocker {
    /// The one that still lies ahead of `position`, unless it is to be skipped.
    pub fn read(state: &mut State, position: &Position) -> Result<Option<Self>> {
        let blocker = read::<Self>(state)?;
        let skips = Skips::read(state, position)?;
        let is_open = |transaction: &Logged| !transaction.is_behind(position) && !skips.pending.contains(transaction);
        Ok(blocker.filter(|blocker| is_open(&blocker.transaction)))
    }
}

/// Leaves word for `rowtide position skip`, if `error` is the fault of one transaction.
pub(crate) fn note_blocker(error: &Error, epoch: u64, note_store: &dyn NoteStore) {
    let (transaction, reason) = match error.cause() {
        Cause::Undeliverable { file, offset, end_offset, gtid, timestamp, fault } => {
            (Logged::new(file, *offset..*end_offset, *gtid, *timestamp), fault.to_string())
        }
        Cause::Refused { transaction, error } => (transaction.clone(), error.to_string()),
        _ => return,
    };
    let reason = reason.chars().take(MAX_REASON_CHARS).map(|letter| if letter.is_control() { ' ' } else { letter });
    let blocker = Blocker { transaction, stopped_at: format!("{:.0}", Timestamp::now()), reason: reason.collect() };
    if let Err(failure) = note_store.put(&OfEpoch { epoch, value: blocker }) {
        warn!("`rowtide position skip` will not know of this stop until it has happened again: {failure}");
    }
}

/// The transactions that an operator has given up.
#[derive(Debug, Clone, Default)]
pub struct Skips {
    /// Those that the stream has not passed yet.
    pub pending: Vec<Logged>,
    by_gtid: bool,
}

impl Skips {
    /// Those that lie ahead of `position`.
    pub fn read(state: &mut State, position: &Position) -> Result<Self> {
        let mut skips =
            Self { pending: read::<Vec<Logged>>(state)?.unwrap_or_default(), by_gtid: position.gtids.is_some() };
        skips.advance_to(position);
        Ok(skips)
    }

    pub(crate) fn advance_to(&mut self, position: &Position) {
        self.pending.retain(|transaction| !transaction.is_behind(position));
    }

    /// Adds `transaction`, and stores the list.
    pub fn add(mut self, transaction: Logged, state: &mut State) -> Result<()> {
        self.pending.push(transaction);
        let note = OfEpoch { epoch: state.epoch(), value: self.pending };
        Ok(state.save_note(OfEpoch::<Vec<Logged>>::NAME, &StoredNote::of(&note))?)
    }

    /// Whether `group` is one of them. Each answers once.
    #[inline]
    pub(crate) fn take(&mut self, group: &Group<'_>, file: &str) -> bool {
        !self.pending.is_empty()
            && self.take_logged(&Logged::new(file, group.offset..group.end_offset, group.gtid, group.timestamp()))
    }

    #[cold]
    fn take_logged(&mut self, found: &Logged) -> bool {
        // After a failover, the same transaction is at another place.
        let by_gtid = self.by_gtid && found.gtid.is_some();
        let is_it = |skip: &mut Logged| match by_gtid {
            true => skip.gtid == found.gtid && skip.timestamp == found.timestamp,
            false => skip == found,
        };
        self.pending.extract_if(.., is_it).count() > 0
    }
}

/// A note that holds for one epoch.
#[derive(Serialize, Deserialize)]
struct OfEpoch<T> {
    epoch: u64,
    value: T,
}

impl Note for OfEpoch<Blocker> {
    const NAME: &str = "blocker";
    const FORMAT: u32 = 1;
}

impl Note for OfEpoch<Vec<Logged>> {
    const NAME: &str = "skips";
    const FORMAT: u32 = 1;
}

/// The value of a note, unless that is from another epoch.
fn read<T>(state: &mut State) -> Result<Option<T>>
where
    OfEpoch<T>: Note,
{
    let name = OfEpoch::<T>::NAME;
    let Some(note) = state.note(name)? else { return Ok(None) };
    let OfEpoch { epoch, value } = note.parse().map_err(|_| Cause::UnreadableNote(name))?;
    Ok((epoch == state.epoch()).then_some(value))
}

#[cfg(test)]
mod tests {
    use rowtide_binlog::GtidSet;
    use serde_json::json;

    use super::*;

    fn logged(file: &str, gtid: Option<&str>) -> Logged {
        Logged { file: file.to_owned(), offset: 100, end_offset: 200, gtid: gtid.map(str::to_owned), timestamp: 7 }
    }

    /// Every later release has to read this.
    #[test]
    fn format_1_keeps_its_form() {
        let transaction =
            json!({"file": "b.000001", "offset": 100, "end_offset": 200, "gtid": "0-1-9", "timestamp": 7});
        let value = json!({"transaction": transaction, "stopped_at": "2026-01-02T03:04:05Z", "reason": "why"});
        let blocker = Blocker::deserialize(&value).unwrap();
        assert_eq!(blocker.transaction, logged("b.000001", Some("0-1-9")));
        assert_eq!(StoredNote::of(&OfEpoch { epoch: 3, value: blocker }).content, json!({"epoch": 3, "value": value}));
    }

    #[test]
    fn a_skip_is_known_by_its_gtid_on_another_server_and_answers_once() {
        let skips = |by_gtid| Skips { pending: vec![logged("old.000007", Some("0-1-9"))], by_gtid };
        let (moved, neighbour) = (logged("new.000002", Some("0-1-9")), logged("old.000007", Some("0-2-10")));
        assert!(!skips(false).take_logged(&moved) && !skips(false).take_logged(&neighbour));
        assert!(!skips(true).take_logged(&Logged { timestamp: 8, ..moved.clone() }));
        let mut skips = skips(true);
        assert!(!skips.take_logged(&neighbour) && skips.take_logged(&moved) && !skips.take_logged(&moved));
    }

    #[test]
    fn a_skip_is_kept_for_as_long_as_a_dump_may_bring_its_transaction() {
        let at = |offset, gtids: Option<&str>| Position {
            gtids: gtids.map(|gtids| GtidSet::parse(gtids).unwrap()),
            ..Position::in_file("b.000001", offset)
        };
        let (named, incident) = (logged("b.000001", Some("0-1-9")), logged("b.000001", None));
        assert!(!named.is_behind(&at(100, None)) && named.is_behind(&at(200, None)));
        assert!(!named.is_behind(&at(900, Some("0-1-8"))) && named.is_behind(&at(4, Some("0-1-9"))));
        assert!(incident.is_behind(&at(200, None)) && !incident.is_behind(&at(200, Some("0-1-8"))));
    }
}
