//! The server's error packets, and which of them pass by themselves.

use crate::code;
use crate::error::Cause;

/// The first byte of an error packet.
pub(crate) const ERROR: u8 = 0xff;

/// An error that the server reported.
#[derive(Debug, thiserror::Error)]
#[error("{} (error {code})", message.trim_end_matches('.'))]
pub(crate) struct ServerError {
    pub(crate) code: u16,
    pub(crate) message: String,
}

impl ServerError {
    /// Reads an error packet. Those that take the greeting's place have no SQL state.
    pub(crate) fn read(packet: &[u8]) -> Cause {
        let [ERROR, low, high, rest @ ..] = packet else { return Cause::Protocol("error packet") };
        let ([b'#', _, _, _, _, _, message @ ..] | message) = rest;
        // The message may quote users' names and data, which must not start a log line of their own.
        let message = String::from_utf8_lossy(message).replace(char::is_control, " ");
        Cause::Server(Self { code: u16::from_le_bytes([*low, *high]), message })
    }

    pub(crate) fn is_transient(&self) -> bool {
        matches!(
            self.code,
            // Out of memory, threads or connections.
            1037 | 1038 | 1040 | 1041 | 1135 | 1203 | 1226
            // Starting, stopping or offline; 1047 is a Galera node that is not ready.
            | 1047 | 1053 | 3032 | 3168
            // A member of a replication group that is leaving it, has lost a conflict, or is not online yet.
            | 3100 | 3101 | 3796 | 3797 | 3798 | 3799
            // The network or name lookup, as the server sees them; 1043 is a login that took too long.
            | 1042 | 1043 | 1152 | 1154 | 1155 | 1156 | 1157 | 1158 | 1159 | 1160 | 1161 | 1184
            // Lock wait timeout and deadlock.
            | 1205 | 1213
            // DDL has come between a snapshot or a preparation and its query.
            | 1412 | 1615
            // Killed, or idle for too long.
            | 1317 | 1927 | 3169 | 4031
            // A proxy that cannot reach its server.
            | 2002 | 2003 | 2006 | 2013 | 9001 | 9002
        )
    }

    pub(crate) fn with_remedy(self, remedy: impl Into<String>) -> Cause {
        Cause::Refused { error: self, remedy: remedy.into() }
    }

    /// Adds the GRANT statement, if this error is a denial.
    pub(crate) fn needing(self, privilege: &str, account: &str) -> Cause {
        use code::*;
        match self.code {
            DBACCESS_DENIED | ACCESS_DENIED | TABLEACCESS_DENIED | SPECIFIC_ACCESS_DENIED => {
                Cause::Denied { error: self, grant: format!("GRANT {privilege} ON *.* TO {account}") }
            }
            _ => self.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_errors_with_and_without_a_state() {
        let shown = |packet: &[u8]| ServerError::read(packet).to_string();
        assert_eq!(shown(b"\xff\x10\x04Too many connections"), "Too many connections (error 1040)");
        assert_eq!(shown(b"\xff\x7a\x04#42S02No table 'a\nb'."), "No table 'a b' (error 1146)");
        assert!(shown(b"\xff\x10").starts_with("unreadable error packet"));
    }
}
