//! Why a server ended a dump, and what to do about it.
//!
//! Nearly every reason has the number 1236, so only the text tells them apart. The texts matched here are fixed in
//! the servers' code. MySQL takes those about GTIDs from its message file, which may be in another language or
//! missing, so these refusals are known by comparing the GTID sets.

use rowtide_binlog::{GtidSet, Position};

use super::DumpMode;
use crate::code;
use crate::connection::Connection;
use crate::error::{Cause, Error, Result, if_allowed};
use crate::quote::quote_text;
use crate::server_error::ServerError;

const NEW_START: &str = "choose a new start with `rowtide position set` or --init_position";

/// What a refusal is explained with. It is noted beforehand, as a session that dumps takes no more queries.
pub(super) struct RefusalContext {
    pub(super) mode: DumpMode,
    address: String,
    account: String,
    from: Position,
    /// The start of the oldest file and the end of the newest, if the account may see them.
    extent: Option<(Position, Position)>,
    gtid_fault: Option<GtidFault>,
}

/// Why MySQL will not dump from a GTID set.
enum GtidFault {
    /// It has purged these transactions, which the set lacks.
    Purged(String),
    /// The set has transactions of this server's that it does not know.
    Ahead,
    /// Its `gtid_mode` is not `ON`.
    Off,
}

impl GtidFault {
    fn find(connection: &mut Connection, gtids: &GtidSet) -> Result<Option<Self>> {
        let gtids = quote_text(&gtids.to_string());
        let row = connection.query_row(&format!(
            "SELECT @@global.gtid_mode, GTID_SUBTRACT(@@global.gtid_purged, {gtids}), \
             GTID_SUBTRACT({gtids}, @@global.gtid_executed), @@global.server_uuid"
        ))?;
        let [mode, purged, unknown, uuid] = [0, 1, 2, 3].map(|index| row.text(index).unwrap_or_default());
        Ok(if mode != "ON" {
            Some(Self::Off)
        } else if unknown.contains(uuid) {
            Some(Self::Ahead)
        } else {
            (!purged.is_empty()).then(|| Self::Purged(purged.replace('\n', "")))
        })
    }
}

impl RefusalContext {
    pub(super) fn note(connection: &mut Connection, from: &Position, mode: DumpMode) -> Result<Self> {
        let files = if_allowed(connection.binlog_files())?.unwrap_or_default();
        let extent = files.first().zip(files.last()).map(|((oldest, _), (newest, size))| {
            (Position::in_file(&**oldest, Position::FIRST_OFFSET), Position::in_file(&**newest, *size))
        });
        let gtid_fault = match from.gtids.as_ref().filter(|_| !connection.version().is_mariadb()) {
            Some(gtids) => if_allowed(GtidFault::find(connection, gtids))?.flatten(),
            None => None,
        };
        let address = connection.address.clone();
        let account = connection.account.clone();
        Ok(Self { mode, address, account, from: from.clone(), extent, gtid_fault })
    }

    #[cold]
    pub(super) fn explain(&self, cause: Cause) -> Error {
        Error::new(&self.address, cause).explained(|error| match error.code {
            code::FATAL_ERROR_READING_BINLOG | code::MARIADB_SLAVE_SAME_ID => self.judge(error),
            _ => error.needing("REPLICATION SLAVE", &self.account),
        })
    }

    pub(super) fn no_such_offset(&self) -> Cause {
        Cause::NoSuchPlace(self.not_in_file())
    }

    fn judge(&self, error: ServerError) -> Cause {
        let message = error.message.to_lowercase();
        let says = |texts: &[&str]| texts.iter().any(|text| message.contains(text));
        let from = &self.from;

        let remedy = if says(&["my_net_write", "flush_net", "net error", "memory allocation failed"]) {
            return Cause::Passing(error);
        } else if error.code == code::MARIADB_SLAVE_SAME_ID && place_of_failure(&message).is_none() {
            // This dump never began, because the one before it is slow to end.
            return Cause::Passing(error);
        } else if error.code == code::MARIADB_SLAVE_SAME_ID || says(&["same server_uuid/server_id"]) {
            let id = if let DumpMode::Follow { server_id, .. } = self.mode { server_id } else { 0 };
            format!("Another replica uses the id {id}. Give each its own --replica_server_id, or leave that out")
        } else if let Some(GtidFault::Purged(gtids)) = &self.gtid_fault {
            self.purged(&format!(" The missing transactions are {gtids}."))
        } else if says(&["purged", "could not find first log file"]) {
            self.purged("")
        } else if says(&["position > file size", "position < 4", "impossible position"]) {
            self.not_in_file()
        } else if matches!(self.gtid_fault, Some(GtidFault::Ahead)) || says(&["not in the master's binlog"]) {
            format!(
                "The server lacks transactions that {from} has seen: it is behind, has lost them in a crash, or is \
                 another server. Connect to one that has them, or {NEW_START}"
            )
        } else if matches!(self.gtid_fault, Some(GtidFault::Off)) || says(&["anonymous transaction"]) {
            format!("Following by GTID needs gtid_mode ON from {from} on. Run without --gtid_mode, or {NEW_START}")
        } else if self.failed_in_new_bytes(&error) {
            return Cause::Passing(error);
        } else {
            format!(
                "The server cannot read its binlog from {from} on. Either no event starts at that offset, or the file \
                 is damaged. Check it with mysqlbinlog, and the server's disk for space; restore it, or {NEW_START}"
            )
        };
        error.with_remedy(remedy)
    }

    fn purged(&self, missing: &str) -> String {
        let extent = self.extent.as_ref().map(|(start, end)| format!(" Its binlog runs from {start} to {end}."));
        let gtids = self.from.gtids.as_ref().map(GtidSet::to_string).filter(|gtids| !gtids.is_empty());
        let start = gtids.unwrap_or_else(|| self.from.without_gtids().to_string());
        format!(
            "The binlog that follows {} has been purged, or is not this server's.{missing}{} rowtide never jumps \
             ahead by itself: close the gap from archived binlogs by running `rowtide replay --start={start} DIR` \
             with this stream's options, which names the place to go on from; or accept the gap and {NEW_START}",
            self.from,
            extent.unwrap_or_default()
        )
    }

    fn not_in_file(&self) -> String {
        format!(
            "No event starts at {}: the offset is wrong or beyond the file's end. The binlog was reset or lost its end \
             in a crash, or this is another server. Connect to the right one, or {NEW_START}",
            self.from
        )
    }

    /// A server that trips over bytes written since the dump began may have read an event that a full disk held up.
    /// The next dump finds out: to it those bytes are old, and a fault in them is final.
    fn failed_in_new_bytes(&self, error: &ServerError) -> bool {
        let end = self.extent.as_ref().map(|(_, end)| end);
        place_of_failure(&error.message).zip(end).is_some_and(|(failure, end)| failure.covers(end))
    }
}

/// Reads `… the last event read from './binlog.000007' at 1234, …`.
fn place_of_failure(message: &str) -> Option<Position> {
    let (file, rest) = message.split_once("the last event read from '")?.1.split_once("' at ")?;
    Some(Position::in_file(file, rest.split_once(',')?.0.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_event_passes_only_in_bytes_newer_than_the_dump() {
        let at = |file, offset| Position::in_file(file, offset);
        let context = RefusalContext {
            mode: DumpMode::ToEnd,
            address: "db:3306".to_owned(),
            account: String::new(),
            from: at("binlog.000006", 4),
            extent: Some((at("binlog.000001", 4), at("binlog.000007", 500))),
            gtid_fault: None,
        };
        let passes = |file: u8, offset: u64| {
            let message = format!(
                "binlog truncated in the middle of event; consider out of disk space on source; the first event \
                 'binlog.000006' at 4, the last event read from './binlog.00000{file}' at {offset}, the last byte read \
                 from './binlog.00000{file}' at 999."
            );
            context.explain(ServerError { code: code::FATAL_ERROR_READING_BINLOG, message }.into()).is_transient()
        };
        assert!(passes(7, 500) && passes(8, 4));
        assert!(!passes(7, 499) && !passes(6, 900));
    }
}
