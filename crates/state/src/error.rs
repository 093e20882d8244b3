//! Why a state cannot be used, and what to do about it.

use std::io;
use std::path::PathBuf;

use crate::store::FORMAT;

pub(crate) type Result<T, E = StateError> = std::result::Result<T, E>;

/// Server errors that pass once there is room again: a full disk, and a full table.
const FULL_CODES: [u16; 2] = [rowtide_mysql::code::DISK_FULL, rowtide_mysql::code::RECORD_FILE_FULL];

/// A failure to open, read or write a state.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// The state server could not be reached, or refused a statement.
    #[error("cannot use the state database: {0}")]
    Server(rowtide_mysql::Error),

    /// The account may not read or write the state database.
    #[error("cannot use the state database: {cause}. Run `{grant}`, or keep the state in local files with --state_dir")]
    MissingGrant {
        /// The statement that gives the privileges.
        grant: String,
        /// The server's refusal.
        cause: rowtide_mysql::Error,
    },

    /// The state server was read-only at the start.
    #[error(
        "the server at {address} is read-only, so it cannot hold the state. Keep the state in local files with \
         --state_dir, or give a writable server as --host and this one as --replication_host"
    )]
    ReadOnly {
        /// The server.
        address: String,
    },

    /// The state server turned read-only later, as it does during a failover.
    #[error("the server at {address} has become read-only; the position cannot be stored until it is writable again")]
    BecameReadOnly {
        /// The server.
        address: String,
    },

    /// The server has not yet closed an earlier connection of this instance, or interrupted the wait for the lock.
    #[error("the server at {address} has not yet given back the lock on the state")]
    LockPending {
        /// The server.
        address: String,
    },

    /// Another instance holds the lock.
    #[error(
        "another instance is running with client_id {client_id:?} and its state in {place}. Stop it, or give this one \
         its own --client_id"
    )]
    AlreadyRunning {
        /// The name that both use.
        client_id: String,
        /// The database or folder.
        place: String,
    },

    /// Another instance took the lock, or saved, while this one was disconnected.
    #[error(
        "another instance with client_id {client_id:?} took over the state in {place} while this one was \
         disconnected. Run only one of them, or give each its own --client_id"
    )]
    TakenOver {
        /// The name that both use.
        client_id: String,
        /// The database.
        place: String,
    },

    /// Something other than rowtide writes this client's heartbeats.
    #[error(
        "a Maxwell process is writing heartbeats for client_id {client_id:?} in {place}. Stop it, or give this \
         instance its own --client_id"
    )]
    MaxwellRunning {
        /// The name that both use.
        client_id: String,
        /// The database.
        place: String,
    },

    /// The lease that the state was opened under has ended.
    #[error("this instance's lease has ended, so it may no longer write the state")]
    Deposed,

    /// The database has gone back to before history, transactions or notes that it had acknowledged.
    /// [`State::save_anew`](crate::State::save_anew) mends that.
    #[error("the state database has lost its last saves, as after a failover to a server that was behind")]
    Undone,

    /// The database no longer holds the stream.
    #[error(
        "{place} has lost state that was saved for client_id {client_id:?}, as after a failover to a server that was \
         behind. If it still has a position for this client, start rowtide again to resume from there; otherwise \
         give one with --init_position"
    )]
    Lost {
        /// The stream.
        client_id: String,
        /// The database.
        place: String,
    },

    /// There is no state to leave a request with.
    #[error(
        "{place} holds no state of rowtide's for client_id {client_id:?}. Start rowtide once first, or give the \
         --client_id and the --schema_database or --state_dir that it runs with"
    )]
    NeverStarted {
        /// The stream.
        client_id: String,
        /// The database or folder.
        place: String,
    },

    /// There is no list of instances.
    #[error(
        "{place} holds no list of rowtide's instances. Start one first, or give the --schema_database or --state_dir \
         that they run with"
    )]
    NoFleet {
        /// The database or folder.
        place: String,
    },

    /// A newer release wrote the state. Nothing has been changed.
    #[error("{what} has format {found}, and this release of rowtide reads formats up to {FORMAT}. Run a newer release")]
    NewerFormat {
        /// The file or row.
        what: String,
        /// Its format version.
        found: u32,
    },

    /// Something stored is missing, or is not as it was written.
    #[error("{what} is damaged: {why}. {remedy}")]
    Damaged {
        /// The file or rows.
        what: String,
        /// What is wrong.
        why: String,
        /// What to do.
        remedy: String,
    },

    /// A file could not be read or written.
    #[error("cannot use {path:?}: {cause}. Check the free space and permissions there, or choose another --state_dir")]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },

    /// The caller broke a rule of [`Update`](crate::Update).
    #[error("cannot save the state: {0}. This is a bug in rowtide; please report it")]
    InvalidUpdate(String),
}

impl StateError {
    /// Whether the same call may succeed later. If not, the stream must stop.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Server(cause) => cause.is_transient() || cause.has_code(&FULL_CODES),
            Self::File { cause, .. } => {
                use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
                matches!(cause.kind(), StorageFull | QuotaExceeded | FileTooLarge)
            }
            Self::BecameReadOnly { .. } | Self::LockPending { .. } | Self::Undone => true,
            _ => false,
        }
    }
}

impl From<rowtide_mysql::Error> for StateError {
    fn from(cause: rowtide_mysql::Error) -> Self {
        Self::Server(cause)
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, StorageFull};

    use super::*;

    #[test]
    fn any_lack_of_room_may_pass() {
        let passes = |kind: io::ErrorKind| StateError::File { path: PathBuf::new(), cause: kind.into() }.is_transient();
        assert_eq!([StorageFull, QuotaExceeded, FileTooLarge, PermissionDenied].map(passes), [true, true, true, false]);
    }
}
