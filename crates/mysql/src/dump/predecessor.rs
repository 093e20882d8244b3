//! Knows rowtide's own dumps by their server ids, and clears away one that would keep a new one out of MariaDB.
//!
//! The process list does not show server ids, so each dump holds a named lock that tells its own. A second one tells its
//! stream, since a server shows the dump of an instance that has ended until it next tries to send there.
//!
//! MariaDB starts a dump only once any other with the same server id has ended. One that is stuck in a write, as after
//! a connection went silent, does not end before `net_write_timeout`, unless KILL closes its socket. A dump that is
//! not stuck is left for the server to end, which tells its reader that the id is taken.

use crate::connection::Connection;
use crate::error::{Result, if_allowed};

impl Connection {
    /// Marks a session that is about to become a dump as that of `stream`.
    pub fn sign(&mut self, stream: u128) -> Result<()> {
        if_allowed(self.execute(&format!("DO GET_LOCK({}, 0)", signature(stream, "CONNECTION_ID()")))).map(drop)
    }

    /// The sessions in which other streams than `stream` follow the binlog as the replica `server_id`. Without the
    /// PROCESS privilege, only those of this account.
    pub fn rival_dumps(&mut self, server_id: u32, stream: u128) -> Result<Vec<u64>> {
        sessions(self, server_id, &format!("IS_USED_LOCK({}) IS NULL", signature(stream, "ID")))
    }
}

/// Marks the session as a dump with `server_id`.
pub(super) fn take_place(connection: &mut Connection, server_id: u32) -> Result<()> {
    if connection.version().is_mariadb() {
        for session in sessions(connection, server_id, "STATE = 'Writing to net'")? {
            // It may have ended by now.
            if_allowed(connection.execute(&format!("KILL {session}")))?;
        }
    }
    if_allowed(connection.execute(&format!("DO GET_LOCK({}, 0)", lock_of(server_id, "CONNECTION_ID()")))).map(drop)
}

fn sessions(connection: &mut Connection, server_id: u32, condition: &str) -> Result<Vec<u64>> {
    let rows = if_allowed(connection.query(&format!(
        "SELECT ID FROM information_schema.PROCESSLIST WHERE {condition} AND IS_USED_LOCK({}) = ID",
        lock_of(server_id, "ID")
    )))?;
    Ok(rows.iter().flatten().filter_map(|row| row.parse(0)).collect())
}

fn lock_of(server_id: u32, session: &str) -> String {
    format!("CONCAT('rowtide-dump-{server_id}-', {session})")
}

fn signature(stream: u128, session: &str) -> String {
    format!("CONCAT('rowtide-{stream:032x}-', {session})")
}
