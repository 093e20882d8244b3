//! The server that is followed: its binlog as it grows, looks along it, and its table definitions.

mod backlog;
mod capture;
mod comparison;
mod domains;
mod fitness;
mod heartbeat;
mod identity;
mod lineage;
mod order;
mod reader;
mod scan;
mod server_reader;
mod state_writes;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_binlog::{EventError, LogReader, Position};
use rowtide_mysql::{ConnectOptions, Connection, Dump, DumpMode, ServerInfo};
use uuid::Uuid;

pub use fitness::{OtherReplica, Unlogged, hidden_databases, unlogged_changes, versioned_by_transaction};
#[cfg(test)]
pub(crate) use reader::{Events, Reader};
pub(crate) use server_reader::{Hangup, ServerReader};
pub(crate) use state_writes::StateWrites;

use crate::Config;
use crate::error::{Cause, Error, Result};
use crate::progress::SharedEvidence;
use crate::stop::Stop;

const LONGEST_PULSE: Duration = Duration::from_secs(5);

/// The way to the server. It holds no connection, since each job opens its own.
#[derive(Debug, Clone)]
pub struct Source {
    replication: ConnectOptions,
    schema: ConnectOptions,
    gtid_mode: bool,
    accepts_loss: bool,
    ignores_gaps: bool,
    state_database: String,
    pub(crate) state_writes: StateWrites,
    pub(crate) evidence: SharedEvidence,
    /// When all definitions are to be compared with the server's. It outlasts a sink that is interrupted.
    next_full_comparison: Arc<Mutex<Instant>>,
    hidden_databases_warning: Arc<Mutex<Option<String>>>,
    /// How often an idle server is to show that it is there.
    pulse: Duration,
    stop: Stop,
    /// Nil until the stream is known.
    stream_id: Uuid,
    /// The folder of the stream's segments and their owner, once the stream is known.
    segments: Option<(PathBuf, String)>,
    /// The server as it was at the start.
    pub info: ServerInfo,
}

impl Source {
    /// Logs in, and checks that the server's binlog can be followed.
    pub fn open(config: &Config, stop: &Stop) -> Result<Self> {
        let (_, info) = connect_checked(&config.replication, config.gtid_mode)?;
        let replication = config.replication.clone();
        let schema = config.schema.clone();
        let pulse = LONGEST_PULSE.min(config.metrics.stall_timeout / 3);
        Ok(Self {
            replication,
            schema,
            gtid_mode: config.gtid_mode,
            accepts_loss: config.failover.accepts_loss,
            ignores_gaps: config.ignore_missed_changes,
            state_database: config.schema_database.clone(),
            state_writes: StateWrites::default(),
            evidence: SharedEvidence::default(),
            next_full_comparison: Arc::new(Mutex::new(Instant::now())),
            hidden_databases_warning: Arc::default(),
            pulse,
            stop: stop.clone(),
            stream_id: Uuid::nil(),
            segments: None,
            info,
        })
    }

    /// The same, for work that `stop` ends.
    pub(crate) fn under(&self, stop: &Stop) -> Self {
        Self { stop: stop.clone(), ..self.clone() }
    }

    /// The server's host and port.
    pub(crate) fn address(&self) -> String {
        self.replication.address()
    }

    fn dump(&self, from: &Position, mode: DumpMode) -> Result<(Dump, LogReader)> {
        start_dump(self.connect_for(from)?, from, mode)
    }

    /// Logs in, and checks that this is still a server in whose binlog `from` has its meaning.
    pub fn connect_for(&self, from: &Position) -> Result<Connection> {
        Ok(self.connect_with_info(from)?.0)
    }

    fn connect_with_info(&self, from: &Position) -> Result<(Connection, ServerInfo)> {
        let (connection, info) = connect_checked(&self.replication, self.gtid_mode)?;
        let expected = identity(&self.info);
        let found = identity(&info);
        if !self.gtid_mode && found != expected {
            return Err(Cause::OtherServer { address: self.address(), expected, found, position: from.clone() }.into());
        }
        Ok((connection, info))
    }
}

fn start_dump(connection: Connection, from: &Position, mode: DumpMode) -> Result<(Dump, LogReader)> {
    let dump = connection.dump(from, mode)?;
    let log = LogReader::new(from.clone(), dump.checksums());
    Ok((dump, log))
}

fn connect_checked(options: &ConnectOptions, gtid_mode: bool) -> Result<(Connection, ServerInfo)> {
    let mut connection = Connection::open(options)?;
    let info = connection.server_info()?;
    info.check_source(gtid_mode)?;
    Ok((connection, info))
}

fn identity(info: &ServerInfo) -> String {
    match &info.uuid {
        Some(uuid) => format!("server_id {} with server_uuid {uuid}", info.server_id),
        None => format!("server_id {}", info.server_id),
    }
}

fn unreadable(log: &LogReader, error: EventError) -> Error {
    Cause::Unreadable { file: log.position().file.to_string(), offset: log.offset(), error }.into()
}
