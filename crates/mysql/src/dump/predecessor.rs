//! Clears away an earlier dump that would keep a new one out of MariaDB.
//!
//! MariaDB starts a dump only once any other with the same server id has ended. One that is stuck in a write, as after
//! a connection went silent, does not end before `net_write_timeout`, unless KILL closes its socket. The process list
//! does not show server ids, so each dump holds a named lock that tells its own.
//!
//! A dump that is not stuck is left for the server to end, which tells its reader that the id is taken.

use crate::connection::Connection;
use crate::error::{Result, if_allowed};

pub(super) fn end_if_stuck(connection: &mut Connection, server_id: u32) -> Result<()> {
    let lock_of = |session| format!("CONCAT('rowtide-dump-{server_id}-', {session})");
    let stuck = if_allowed(connection.query(&format!(
        "SELECT ID FROM information_schema.PROCESSLIST WHERE STATE = 'Writing to net' AND IS_USED_LOCK({}) = ID",
        lock_of("ID")
    )))?;
    for session in stuck.iter().flatten().filter_map(|row| row.parse::<u64>(0)) {
        // It may have ended by now.
        if_allowed(connection.execute(&format!("KILL {session}")))?;
    }
    if_allowed(connection.execute(&format!("DO GET_LOCK({}, 0)", lock_of("CONNECTION_ID()")))).map(drop)
}
