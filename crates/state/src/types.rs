//! What callers hand to a state, and get back.

use std::path::PathBuf;
use std::sync::Arc;

use rowtide_binlog::{Fingerprint, GtidSet, Position};
use rowtide_mysql::ConnectOptions;
use rowtide_schema::Edit;
use serde::{Deserialize, Serialize};

use crate::loads;

/// Where a state lives.
#[derive(Debug, Clone)]
pub enum Location {
    /// In a database, which Maxwell may have made.
    Database {
        /// The server that holds it.
        server: ConnectOptions,
        /// Its name.
        database: String,
    },
    /// In a subfolder of this directory.
    Directory(PathBuf),
}

/// Which state to open, and how.
#[derive(Debug, Clone)]
pub struct StoreOptions {
    /// Where it lives.
    pub location: Location,
    /// The name of the stream; any text.
    pub client_id: String,
    /// The source's server id; 0 under `gtid_mode`, as in Maxwell.
    pub server_id: u32,
    /// Nothing is created, locked or written.
    pub read_only: bool,
    /// History with more entries than this is compacted.
    pub max_schemas: Option<usize>,
}

/// A place to resume from: everything before it has been delivered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The place in the log.
    pub position: Position,
    /// The last of this client's heartbeats before that place; 0 for none.
    pub last_heartbeat_read: u64,
    /// What the versions of messages have come to there, if the stream gives any. A save without it keeps the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version_clock: Option<VersionClock>,
}

impl Checkpoint {
    /// One that has no versions.
    pub fn new(position: Position, last_heartbeat_read: u64) -> Self {
        Self { position, last_heartbeat_read, version_clock: None }
    }
}

/// The clock that the versions of messages are read from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VersionClock {
    /// The state's epoch when the clock was read. In another, the reading belongs to no position.
    pub epoch: u64,
    /// That of the last transaction.
    pub reading: u64,
}

/// A checkpoint with the server id that it is stored under.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerCheckpoint {
    /// The server whose log it points into; 0 if it was made under `gtid_mode`.
    pub server_id: u32,
    /// The checkpoint.
    pub checkpoint: Checkpoint,
}

/// The positions that a client has stored.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stored {
    /// The one under the current server id. In a database, Maxwell or a tool may have written it.
    pub checkpoint: Option<Checkpoint>,
    /// What rowtide itself last saved: history is complete up to here.
    pub followed_to: Option<Position>,
    /// The server id that `followed_to` was saved under, which need not be the current one.
    pub followed_server_id: Option<u32>,
    /// Those under other server ids, the latest heartbeat first.
    pub elsewhere: Vec<ServerCheckpoint>,
}

/// What tells that the server has become another, and whether and where to go on in that one's log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceEvidence {
    /// That of the server whose log the saved position points into, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server_uuid: Option<String>,
    /// The checkpoint right behind the last heartbeat that was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<ServerCheckpoint>,
    /// How far delivery had got beyond the saved position, if the server has been found to lack a part of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disputed: Option<Position>,
    /// What is known of the log that has been read.
    #[serde(flatten)]
    pub log: LogEvidence,
}

/// What tells the log that has been read from others, and from its own later self.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEvidence {
    /// Of the last that has been read, which may lie beyond the saved position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    /// The last transaction of each GTID domain that MariaDB has retired.
    #[serde(default, skip_serializing_if = "GtidSet::is_empty")]
    pub retired_domains: GtidSet,
}

/// One step in the history of the catalog.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryEntry {
    /// The `schema_id`. The caller chooses them, in ascending order.
    pub id: u64,
    /// The entry is in force from here on. Several may share a position.
    pub position: Position,
    /// What changed. A snapshot starts with [`Edit::Reset`].
    pub edits: Vec<Edit>,
}

/// An XA transaction that is prepared, but neither committed nor rolled back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PreparedTransaction {
    /// 16 to 64 hexadecimal digits, never used for other bytes.
    pub key: String,
    /// Its events, which mean nothing to this crate.
    pub bytes: Arc<[u8]>,
}

/// A checkpoint, with all that must be stored for it to be resumed from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    /// The new checkpoint.
    pub checkpoint: Checkpoint,
    /// Entries to append. They may lie beyond the checkpoint.
    pub history: Vec<HistoryEntry>,
    /// Transactions to keep.
    pub prepared: Vec<PreparedTransaction>,
    /// The keys of transactions to drop, including any in `prepared`.
    pub resolved: Vec<String>,
    /// How far bootstraps have got, if that has changed.
    pub bootstrap: Option<Arc<loads::Progress>>,
}

impl From<Checkpoint> for Update {
    fn from(checkpoint: Checkpoint) -> Self {
        Self { checkpoint, history: Vec::new(), prepared: Vec::new(), resolved: Vec::new(), bootstrap: None }
    }
}
