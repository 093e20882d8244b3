//! Why a stream stops. Each message names the cause, the position and the remedy.

use rowtide_binlog::{EventError, Gtid, Position, XaId};
use rowtide_buffer::BufferError;
use rowtide_change::{EditError, RowError, RuleError};
use rowtide_mysql::code;
use rowtide_schema::TableName;
use rowtide_sinks::SinkError;
use rowtide_state::StateError;

use crate::logged::Logged;
const OTHER_SERVER_REMEDY: &str = "After a failover, start with --master_recovery, which finds the last heartbeat on the \
    new server; a stream under --gtid_mode follows one by itself. Otherwise go back to the old server and setting, or \
    name a place to start with `rowtide position set` or --init_position";

/// Why a stream could not start or go on. Nothing is lost: the stored position is before whatever was not delivered.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

/// The result of the engine's work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of failure an [`Error`] is, for a program that acts on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A server, the state store or the sink cannot be reached just now. Trying again may help.
    Unavailable,
    /// A server has refused the login, or TLS has failed.
    Login,
    /// The account lacks a privilege.
    Permission,
    /// The server's settings keep its binlog from being followed, or it has refused a statement.
    Server,
    /// The binlog does not have the position, as after a purge.
    PositionUnavailable,
    /// The binlog is not the one that was followed, or lacks a part of it: after a reset, a restore or a failover.
    OtherLog,
    /// The binlog is damaged, or holds what rowtide cannot read.
    UnreadableLog,
    /// One transaction cannot be delivered. `rowtide position skip` gives it up.
    Transaction,
    /// Another instance has the stream.
    AlreadyRunning,
    /// The state is damaged, comes from a newer release, or could not be stored.
    State,
    /// The sink refuses to go on.
    Sink,
    /// The program's own consumer has given up.
    Consumer,
    /// A local file cannot be read or written, or the system lacks a resource.
    Io,
    /// What was asked for cannot be done with these options.
    Invalid,
    /// A bug in rowtide.
    Internal,
}

impl Error {
    /// A failure of a part that builds on the stream, with its own words.
    pub fn new(kind: ErrorKind, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Cause::Other(kind, error.into()).into()
    }

    /// Not a failure: it unwinds work that a stop has cut short.
    pub fn stopped() -> Self {
        Cause::Stopped.into()
    }

    /// What sort of failure it is.
    pub fn kind(&self) -> ErrorKind {
        match self.cause() {
            Cause::Other(kind, _) => *kind,
            Cause::Server(error) => kind_of_server_error(error),
            Cause::State(error) => kind_of_state_error(error),
            Cause::ScanCut(_) | Cause::Lost(_) | Cause::Sink(SinkError::Interrupted(_)) => ErrorKind::Unavailable,
            Cause::Sink(SinkError::Consumer(_)) => ErrorKind::Consumer,
            Cause::Sink(_) | Cause::UnreadableResumePoint => ErrorKind::Sink,
            Cause::Buffer(BufferError::Locked(_)) | Cause::AnotherLeads(_) => ErrorKind::AlreadyRunning,
            Cause::Buffer(_) | Cause::Thread(_) => ErrorKind::Io,
            Cause::Irreplaceable { refusal, .. } => refusal.kind(),
            Cause::PastFileEnd { .. } => ErrorKind::PositionUnavailable,
            Cause::Unfit { .. } => ErrorKind::Server,
            Cause::Unreadable { .. } => ErrorKind::UnreadableLog,
            Cause::Undeliverable { .. } | Cause::Refused { .. } | Cause::Script(_) => ErrorKind::Transaction,
            Cause::OtherServer { .. }
            | Cause::OtherLog { .. }
            | Cause::Lacking { .. }
            | Cause::Diverged(_)
            | Cause::NoHeartbeat { .. }
            | Cause::PositionElsewhere { .. } => ErrorKind::OtherLog,
            Cause::StoreSilent | Cause::Unstored(_) | Cause::UnreadablePrepared(_) | Cause::UnreadableNote(_) => {
                ErrorKind::State
            }
            Cause::NotForConsumers(_) => ErrorKind::Invalid,
            Cause::Stopped | Cause::Crashed(_) => ErrorKind::Internal,
        }
    }

    /// The status that a program should exit with: as in Maxwell, 2 if the server refuses the binlog, and else 1.
    pub fn exit_code(&self) -> u8 {
        match self.cause() {
            Cause::Server(error)
                if error.has_code(&[code::FATAL_ERROR_READING_BINLOG, code::SPECIFIC_ACCESS_DENIED]) =>
            {
                2
            }
            Cause::Irreplaceable { refusal, .. } => refusal.exit_code(),
            Cause::Lacking { .. } | Cause::OtherLog { .. } => 2,
            _ => 1,
        }
    }

    pub(crate) fn cause(&self) -> &Cause {
        &self.0
    }

    pub(crate) fn into_cause(self) -> Cause {
        *self.0
    }

    /// Whether trying again may help. This is the one place that decides between a retry and a stop.
    pub(crate) fn is_transient(&self) -> bool {
        self.kind() == ErrorKind::Unavailable && !self.is_loss()
    }

    /// Whether the server has said that it cannot give that part of its binlog.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self.cause(), Cause::Server(error) if error.is_refused_binlog())
    }

    /// Whether events are missing that the server may still have.
    pub(crate) fn is_loss(&self) -> bool {
        matches!(self.cause(), Cause::Lost(_))
    }

    /// Whether the server has turned out to be another, in a way that takes more than a new connection.
    pub(crate) fn is_failover(&self) -> bool {
        matches!(
            self.cause(),
            Cause::OtherServer { .. } | Cause::OtherLog { .. } | Cause::Lacking { .. } | Cause::Diverged(_)
        )
    }

    /// Whether it only unwinds work that a stop has cut short.
    pub fn is_stop_request(&self) -> bool {
        matches!(self.cause(), Cause::Stopped)
    }
}

/// The outcome of a scan, or `None` if that part of the log is purged or damaged.
///
/// Any other failure, such as a missing grant, says nothing about what the log holds.
pub fn if_readable<T>(scanned: Result<T>) -> Result<Option<T>> {
    let is_unreadable = |error: &Error| {
        error.is_loss() || matches!(error.kind(), ErrorKind::PositionUnavailable | ErrorKind::UnreadableLog)
    };
    match scanned {
        Err(error) if is_unreadable(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn kind_of_server_error(error: &rowtide_mysql::Error) -> ErrorKind {
    match error {
        _ if error.is_transient() => ErrorKind::Unavailable,
        _ if error.is_missing_binlog() => ErrorKind::PositionUnavailable,
        _ if error.is_missing_grant() => ErrorKind::Permission,
        _ if error.is_refused_login() => ErrorKind::Login,
        _ => ErrorKind::Server,
    }
}

fn kind_of_state_error(error: &StateError) -> ErrorKind {
    match error {
        _ if error.is_transient() => ErrorKind::Unavailable,
        StateError::Server(error) => kind_of_server_error(error),
        StateError::MissingGrant { .. } => ErrorKind::Permission,
        StateError::AlreadyRunning { .. } | StateError::TakenOver { .. } | StateError::MaxwellRunning { .. } => {
            ErrorKind::AlreadyRunning
        }
        StateError::File { .. } => ErrorKind::Io,
        _ => ErrorKind::State,
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}

impl From<rowtide_mysql::Error> for Error {
    fn from(error: rowtide_mysql::Error) -> Self {
        Cause::Server(error).into()
    }
}

impl From<StateError> for Error {
    fn from(error: StateError) -> Self {
        Cause::State(error).into()
    }
}

impl From<BufferError> for Error {
    fn from(error: BufferError) -> Self {
        match error {
            BufferError::Closed => Cause::Stopped.into(),
            error if error.is_loss() => Cause::Lost(error.to_string()).into(),
            error => Cause::Buffer(error).into(),
        }
    }
}

impl From<SinkError> for Error {
    fn from(error: SinkError) -> Self {
        Cause::Sink(error).into()
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    /// Not a failure: it only unwinds work that a stop has cut short.
    #[error("stopped")]
    Stopped,
    #[error(transparent)]
    Server(rowtide_mysql::Error),
    #[error(transparent)]
    State(StateError),
    #[error(transparent)]
    Sink(SinkError),
    #[error(transparent)]
    Buffer(BufferError),
    #[error("{1}")]
    Other(ErrorKind, Box<dyn std::error::Error + Send + Sync>),
    /// Events that were read once are not to be had from where they were left.
    #[error("{0}")]
    Lost(String),
    #[error(
        "there is a gap after {position}: {loss}, and the server cannot fill it. {refusal}. Any later changes that are \
         still in {folder:?} can first be delivered with `rowtide replay`"
    )]
    Irreplaceable { position: Position, loss: Error, refusal: Error, folder: std::path::PathBuf },
    #[error("the server stopped sending its binlog before {0}")]
    ScanCut(Position),
    #[error("the state store does not answer, so the next start repeats what was sent since the last checkpoint")]
    StoreSilent,
    #[error("the position could not be stored, so the next start repeats what was sent since the last checkpoint: {0}")]
    Unstored(Error),
    #[error("cannot follow the server at {address}: {problem}")]
    Unfit { address: String, problem: String },
    #[error("cannot start a thread: {0}. Raise the limit on processes or on memory")]
    Thread(std::io::Error),
    #[error("the {0} thread has crashed. This is a bug in rowtide: please report it, with the message above")]
    Crashed(&'static str),
    #[error(
        "cannot read the event at {file}:{offset}: {error}. Check the file with `mysqlbinlog --verify-binlog-checksum`. \
         If it is damaged, restore it, follow another server with --gtid_mode, or give up its changes by naming a \
         later place with `rowtide position set` or --init_position (under --gtid_mode, in a later file)"
    )]
    Unreadable { file: String, offset: u64, error: EventError },
    #[error(
        "cannot deliver the transaction at {file}:{offset}: {fault}. To give up this one transaction, run \
         `rowtide position skip`. One start with --init_position={file}:{end_offset} passes it too, and with it any \
         earlier change that the sink still lacks"
    )]
    Undeliverable { file: String, offset: u64, end_offset: u64, gtid: Option<Gtid>, timestamp: u32, fault: Fault },
    /// The sink will never take a message of this transaction.
    #[error("{error}. To give up the whole transaction at {transaction}, run `rowtide position skip`")]
    Refused { transaction: Logged, error: Error },
    #[error(
        "the server at {address} is now another one ({found}, no longer {expected}), in whose binlog {position} means \
         nothing. {OTHER_SERVER_REMEDY}"
    )]
    OtherServer { address: String, expected: String, found: String, position: Position },
    #[error(
        "the binlog at {address} is not the one in which {position} was read: {why}. The server has been reset or restored, \
         has lost the end of its log, or is another with the same server_id. Go back to the right server if there is \
         one; --master_recovery finds the place on another node of a cluster. Otherwise name a place in this binlog with \
         `rowtide position set` or --init_position, and bring consumers in line with `rowtide verify --repair` or a \
         bootstrap"
    )]
    OtherLog { address: String, position: Position, why: String },
    #[error(
        "the server at {address} lacks transactions that rowtide has read, and may have delivered: \
         {missing}. Point rowtide at a server that has them, or apply them to this one. {otherwise}"
    )]
    Lacking { address: String, missing: String, otherwise: &'static str },
    /// Not a failure: the server lacks transactions that do not count, and the stream is to start again without them.
    #[error("the server's binlog parts from the one that was followed after {0}")]
    Diverged(Position),
    #[error(
        "--master_recovery cannot find the position {position} in the binlog at {address}: {why}. Otherwise, name a place \
         in that binlog with `rowtide position set` or --init_position"
    )]
    NoHeartbeat { address: String, position: Position, why: String },
    #[error(
        "--{0} is for one start, and another instance is leading. Stop all instances, start this one, and then the \
         others without that flag"
    )]
    AnotherLeads(&'static str),
    #[error(
        "client {client_id:?} has no position {wanted}, but it has the position {position} {stored}. Starting from the \
         present would lose the changes in between. {OTHER_SERVER_REMEDY}. A new stream needs another --client_id"
    )]
    PositionElsewhere { client_id: String, wanted: String, stored: String, position: Position },
    #[error("{position} is past the end of that file, which has {size} bytes. Name an earlier place")]
    PastFileEnd { position: Position, size: u64 },
    #[error(
        "a prepared XA transaction in the state (key {0}) is damaged or comes from a newer release. Use that release, or \
         start once with --init_position at the stored position, which looks such transactions up in the binlog"
    )]
    UnreadablePrepared(String),
    #[error(
        "the position that the sink holds is damaged or comes from a newer release. Use that release, or give the stream \
         another --kafka_position_topic, which repeats what was sent since the last checkpoint"
    )]
    UnreadableResumePoint,
    #[error("the note {0:?} in the state is damaged or comes from a newer release. Use that release")]
    UnreadableNote(&'static str),
    #[error(transparent)]
    Script(ScriptFailure),
    #[error("`{0}` acts on JSON messages, and a consumer gets none. Remove it, and do that work in the consumer")]
    NotForConsumers(&'static str),
}

/// What is wrong with one transaction.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("{0}{advice}", advice = if .0.is_damage() { ". Check the file with `mysqlbinlog --verify-binlog-checksum`" } else { "" })]
    Event(#[from] EventError),
    #[error("cannot read the map of table {table:?}: {error}. Upgrade rowtide, or leave the table out with --filter")]
    TableMap { table: String, error: EventError },
    #[error("table {table:?}, {error}")]
    Row { table: String, error: RowError },
    #[error("{0}")]
    Unfit(String),
    #[error("`rename` {0}")]
    Rename(RuleError),
    #[error(transparent)]
    Script(ScriptFailure),
    #[error(
        "the definition of table {table:?} at that point is not known ({why}), and the server's present one cannot stand \
         in ({doubt}). Leave the table out with --filter, and load it again later. With binlog_row_metadata=FULL on the \
         server, rows carry their own definition and this cannot happen",
        table = table.to_string()
    )]
    UnknownTable { table: TableName, why: String, doubt: String },
    #[error(
        "table {table:?} was changed by DDL that is not in the binlog ({difference}), and nothing shows whether that was \
         before these rows. If it was, start once with --recapture_schema. If it was later, start once with \
         --ignore_missed_changes, which delivers them under the stored names"
    )]
    UnloggedDdl { table: String, difference: String },
    #[error("{0}. To count such gaps and go on, set --ignore_missed_changes")]
    Missed(Gap),
}

#[derive(Debug, thiserror::Error)]
#[error("the script has failed on {occasion}: {error}. Correct it and start again, and nothing is lost")]
pub(crate) struct ScriptFailure {
    pub(crate) occasion: String,
    pub(crate) error: EditError,
}

/// Changes that happened, and whose rows the binlog does not hold.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Gap {
    #[error(
        "a change to {0} was logged as a statement, without its rows. Have every session use binlog_format=ROW, or leave \
         the table out with --filter"
    )]
    Statement(String),
    #[error(
        "a change to table {parent:?} was logged as a statement, without its rows, and foreign keys may have carried it to \
         table {child:?}. Have every session use binlog_format=ROW, or leave both tables out with --filter"
    )]
    CascadingStatement { parent: String, child: String },
    #[error("the server has logged an INCIDENT, so some changes are missing from its binlog: {0:?}")]
    Incident(String),
    #[error(
        "a trigger or function may have set a savepoint with the name of an outer one, so the binlog does not show whether \
         a rollback has undone changes to table {0:?}. Give such savepoints names of their own, and check the table with \
         `rowtide verify`"
    )]
    Savepoint(String),
    #[error("the XA transaction {0} commits, but no binlog file that is left holds its rows")]
    UnknownXa(XaId),
}

#[cfg(test)]
mod tests {
    use rowtide_mysql::{Connection, DumpMode};
    use rowtide_testkit::{Kind, Server, USER};

    use super::*;

    #[test]
    fn a_missing_grant_is_not_taken_for_a_purged_binlog() {
        let server = Server::start(Kind::MariaDb);
        let dump = || {
            let purged = Position::in_file("binlog.000000", Position::FIRST_OFFSET);
            if_readable(
                Connection::open(&server.options()).unwrap().dump(&purged, DumpMode::ToEnd).map_err(Error::from),
            )
        };
        assert!(dump().unwrap().is_none());
        server.sql(format!("REVOKE REPLICATION SLAVE ON *.* FROM {USER}"));
        assert!(dump().unwrap_err().to_string().contains("GRANT REPLICATION SLAVE"));
    }
}
