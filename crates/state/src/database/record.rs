//! A client's row of `rowtide_streams`, and the check that it is still this instance's to write.

use rowtide_mysql::{Connection, Row, quote_text};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::client::Client;
use super::heartbeats::{self, Heartbeats};
use super::tables::STREAMS;
use crate::error::{Result, StateError};
use crate::store::{Commit, FORMAT, Stream, check_format};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) stream: Stream,
    /// The instance that wrote this revision.
    writer: Uuid,
    /// Goes up with every write.
    revision: u64,
    /// The last revision that changed history, prepared transactions or notes.
    payload_revision: u64,
    /// The client's rows of `heartbeats` as rowtide left them.
    pub(super) heartbeats: Heartbeats,
    /// Whether others were found there since rowtide last moved the position.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_maxwell_run: bool,
}

impl Record {
    pub(super) fn fresh() -> Self {
        Self {
            stream: Stream::fresh(),
            writer: Uuid::nil(),
            revision: 0,
            payload_revision: 0,
            heartbeats: Heartbeats::new(),
            has_maxwell_run: false,
        }
    }

    pub(super) fn read(connection: &mut Connection, client: &Client) -> Result<Option<Self>> {
        let rows = connection.query(&format!("SELECT format, record {}", client.rows(STREAMS)))?;
        let parse = |row: &Row| {
            let json = versioned(row, client, STREAMS)?;
            serde_json::from_slice(json).map_err(|why| client.damaged(STREAMS, why))
        };
        rows.first().map(parse).transpose()
    }

    pub(super) fn write(&self, connection: &mut Connection, client: &Client) -> Result<()> {
        connection.execute(&format!(
            "INSERT INTO {} (client_id, format, record) VALUES ({}, {FORMAT}, {}) \
             ON DUPLICATE KEY UPDATE format = VALUES(format), record = VALUES(record)",
            client.table(STREAMS),
            client.key,
            quote_json(self)?,
        ))?;
        Ok(())
    }

    /// Lets any earlier revision pass for its successor.
    pub(super) fn forget_payload_revision(&mut self) {
        self.payload_revision = 0;
    }

    pub(super) fn set_stream(&mut self, commit: &Commit<'_>) {
        if commit.changes_payloads() || commit.stream.notes != self.stream.notes {
            self.payload_revision = self.revision;
        }
        self.has_maxwell_run &= commit.stream.saved == self.stream.saved;
        self.stream = commit.stream.clone();
    }
}

/// Tells this instance's writes from those of others. It holds whether or not a failed commit was stored.
#[derive(Clone, Copy)]
pub(super) struct Fence {
    writer: Uuid,
    revision_at_start: u64,
}

impl Fence {
    pub(super) fn new(at_start: &Record) -> Self {
        Self { writer: Uuid::new_v4(), revision_at_start: at_start.revision }
    }

    /// Turns `record` into its next revision.
    pub(super) fn sign(self, record: &mut Record) {
        record.writer = self.writer;
        record.revision = record.revision.saturating_add(1);
    }

    /// The stored record, if it is safe to build on. `known` is the last one that this instance has seen.
    pub(super) fn check(self, connection: &mut Connection, client: &Client, known: &Record) -> Result<Record> {
        let record = Record::read(connection, client)?.ok_or_else(|| client.lost())?;
        if record.writer != self.writer && record.revision > self.revision_at_start {
            return Err(client.taken_over());
        }
        if record.stream.id != known.stream.id {
            return Err(client.lost());
        }
        // A failover or a crash may undo the last commits. Checkpoints are simply written again; but later history on
        // top of a gap would give wrong tables after the next restart.
        if record.revision < known.payload_revision {
            return Err(StateError::Undone);
        }
        if heartbeats::foreign(&heartbeats::read(connection, client)?, &record.heartbeats).next().is_some() {
            return Err(client.maxwell_running());
        }
        Ok(record)
    }
}

/// The second column of a row whose first is a format, unless that is newer.
pub(super) fn versioned<'a>(row: &'a Row, client: &Client, table: &str) -> Result<&'a [u8]> {
    let format = row.parse(0).ok_or_else(|| client.damaged(table, "a row has no format"))?;
    check_format(format, || client.describe(table))?;
    Ok(row.bytes(1).unwrap_or_default())
}

pub(super) fn quote_json(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value).map_err(|why| StateError::InvalidUpdate(why.to_string()))?;
    Ok(quote_text(&json))
}
