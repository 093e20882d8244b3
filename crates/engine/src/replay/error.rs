//! Why a replay stops. Each message names the file or the table, and the remedy.

use std::io;
use std::path::{Path, PathBuf};

use rowtide_binlog::{EventError, Position};
use rowtide_schema::TableName;

use super::Bound;
use crate::error::{Cause, Error, ErrorKind, Fault};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplayError {
    #[error("cannot read {path:?}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("{path:?} cannot be replayed: {why}")]
    Unfit { path: PathBuf, why: &'static str },
    #[error(
        "{0:?} is encrypted, and only its server has the key. Fetch it in the clear with `mysqlbinlog --raw \
         --read-from-remote-server`"
    )]
    Encrypted(PathBuf),
    #[error("{0:?} and {1:?} {2}. Name only the files of one log, each once")]
    Clash(PathBuf, PathBuf, &'static str),
    #[error(
        "{missing} is missing between {before:?} and {after:?}. Add it, or accept the gap and replay the files on each \
         side by themselves"
    )]
    Missing { missing: String, before: PathBuf, after: PathBuf },
    #[error(
        "{before:?} does not lead to {after:?}: {why}. One is from another server or from before a reset, or \
         gtid_purged was set between them. Name only the files of one log, or replay those on each side by themselves"
    )]
    Disjoint { before: PathBuf, after: PathBuf, why: &'static str },
    #[error(
        "{path:?} is cut short: {how}. Use a whole copy. If the server wrote no more, or the rest is lost, end the replay \
         with --stop={whole} and replay any later files by themselves"
    )]
    Cut { path: PathBuf, how: String, whole: Position },
    #[error(
        "{path:?} is damaged at offset {offset}: {error}. Use a sound copy, or give up the rest of the file and replay any \
         later ones by themselves"
    )]
    Damaged { path: PathBuf, offset: u64, error: EventError },
    #[error(
        "{path:?} cannot be read at offset {offset}: {error}. The file is from a server before MySQL 5.1.18, or from one \
         that is newer than this release of rowtide. Upgrade rowtide for the latter"
    )]
    Unsupported { path: PathBuf, offset: u64, error: EventError },
    #[error("{path:?} has been renamed: the server went on from it to {next}. Give it its own name back")]
    Misnamed { path: PathBuf, next: String },
    #[error("the transaction at {0} has no GTID. Give --start and --stop as FILE:OFFSET, or as times")]
    NoGtid(Position),
    #[error("--{option} is {bound}, but the files {extent}. Add those that are missing, or correct --{option}")]
    Outside { option: &'static str, bound: Bound, extent: String },
    #[error("{position} is past the end of that file, which has {size} bytes. Correct it, or check whose log this is")]
    PastFileEnd { position: Position, size: u64 },
    #[error("--stop is {stop}, which lies before the start at {start}")]
    Backwards { start: Bound, stop: Bound },
    #[error("cannot use --schema_file {path:?}: {problem}")]
    SchemaFile { path: PathBuf, problem: String },
    #[error(
        "the definition of table {table:?} at {at} is not known ({why}; {doubt}). Give a `mysqldump --no-data` of that \
         time in --schema_file, or the state store of a stream that followed it (--state_dir, or --host and --user), or \
         add the earlier files that hold its DDL, or leave it out with --filter. Files that are written under \
         binlog_row_metadata=FULL need none of these",
        table = table.to_string()
    )]
    UnknownTable { table: TableName, at: Position, why: String, doubt: String },
    #[error(
        "cannot deliver the transaction at {at}: {fault}. To give up this one transaction, go on with --start={next}"
    )]
    Undeliverable { at: Position, next: Position, fault: Fault },
}

impl ReplayError {
    /// The error for an event that cannot be read.
    pub(super) fn of_event(path: &Path, offset: u64, error: EventError) -> Self {
        let path = path.to_owned();
        if error.is_damage() {
            Self::Damaged { path, offset, error }
        } else {
            Self::Unsupported { path, offset, error }
        }
    }
}

impl From<ReplayError> for Error {
    fn from(error: ReplayError) -> Self {
        let kind = match error {
            ReplayError::Io { .. } => ErrorKind::Io,
            ReplayError::Outside { .. } | ReplayError::PastFileEnd { .. } => ErrorKind::PositionUnavailable,
            ReplayError::Backwards { .. } | ReplayError::SchemaFile { .. } => ErrorKind::Invalid,
            ReplayError::UnknownTable { .. } | ReplayError::Undeliverable { .. } => ErrorKind::Transaction,
            _ => ErrorKind::UnreadableLog,
        };
        Self::new(kind, error)
    }
}

/// Puts a replay's remedies in place of those that are meant for a stream.
pub(super) fn reworded(error: Error) -> Error {
    match error.into_cause() {
        Cause::Undeliverable { file, offset, end_offset, fault, .. } => {
            let [at, next] = [offset, end_offset].map(|offset| Position::in_file(&*file, offset));
            match fault {
                Fault::UnknownTable { table, why, doubt } => ReplayError::UnknownTable { table, at, why, doubt }.into(),
                fault => ReplayError::Undeliverable { at, next, fault }.into(),
            }
        }
        Cause::Refused { error, .. } => error,
        cause => cause.into(),
    }
}
