//! The fleet's entries as rows, written on a connection that holds no lock and that the stream never waits for.

use std::time::Duration;

use rowtide_mysql::{ConnectOptions, Connection, Row, quote_text};

use super::client::Client;
use super::session::query_row;
use super::tables::INSTANCES;
use crate::error::{Result, StateError};
use crate::fleet::{FleetContents, FleetStore, KEPT_MS, MAX_ENTRIES, StoredEntry};
use crate::store::{FORMAT, check_format};

/// Short enough for a dead connection to be replaced before the entry counts as dead.
const TIMEOUT: Duration = Duration::from_secs(8);
/// A process that freezes inside a transaction holds its rows for no longer than the first.
const SESSION: &str = "SET wait_timeout = 20, lock_wait_timeout = 5, innodb_lock_wait_timeout = 5";

pub(crate) struct InstanceTable {
    server: ConnectOptions,
    client: Client,
    /// `None` after an error, until it is needed again.
    connection: Option<Connection>,
    /// Whether the server was read-only at the last read.
    is_read_only: bool,
}

impl InstanceTable {
    pub(crate) fn new(server: &ConnectOptions, database: &str, client_id: &str) -> Self {
        let client = Client::named(server, database, client_id);
        let server = ConnectOptions { read_timeout: TIMEOUT, ..server.clone() };
        Self { server, client, connection: None, is_read_only: false }
    }

    fn run<T>(&mut self, work: impl FnOnce(&mut Connection, &Client) -> Result<T>) -> Result<T> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => Connection::open(&self.server).and_then(|mut new| new.execute(SESSION).map(|_| new))?,
        };
        let value = work(&mut connection, &self.client).map_err(|error| match error {
            StateError::Server(cause) if cause.is_missing_table() => StateError::NoFleet { place: self.client.place() },
            error => error,
        })?;
        self.connection = Some(connection);
        Ok(value)
    }
}

impl FleetStore for InstanceTable {
    fn read(&mut self, is_of_all: bool) -> Result<FleetContents> {
        self.connection.take_if(|connection| connection.ping().is_err());
        let contents;
        (contents, self.is_read_only) = self.run(|connection, client| {
            let facts = query_row(connection, "SELECT FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000), @@global.read_only")?;
            let now: u64 = facts.parse(0).unwrap_or_default();
            let chosen = match is_of_all {
                true => {
                    format!("FROM {} WHERE refreshed_at >= {}", client.table(INSTANCES), now.saturating_sub(KEPT_MS))
                }
                false => client.rows(INSTANCES),
            };
            let rows = connection.query(&format!(
                "SELECT instance, refreshed_at, format, entry {chosen} ORDER BY refreshed_at DESC LIMIT {MAX_ENTRIES}"
            ))?;
            let entries = rows.iter().map(|row| stored(row, client)).collect();
            Ok((FleetContents { now, entries }, !matches!(facts.text(1), Some("0" | "OFF"))))
        })?;
        Ok(contents)
    }

    fn put(&mut self, own: &StoredEntry, retired: &[StoredEntry]) -> Result<bool> {
        // Checked rather than tried: a privileged account could write, and leave errant transactions on a replica.
        if self.is_read_only {
            // After a switchover the address leads to the new primary, but this connection never would.
            self.connection = None;
            return Err(StateError::BecameReadOnly { address: self.client.address.clone() });
        }
        let entry = quote_text(&serde_json::to_string(&own.entry).expect("an entry holds only text and numbers"));
        let values = format!("refreshed_at = {}, format = {FORMAT}, entry = {entry}", own.refreshed);
        self.run(|connection, client| {
            connection.execute("START TRANSACTION")?;
            for StoredEntry { id, refreshed, .. } in retired {
                let unchanged = format!("instance = {} AND refreshed_at = {refreshed}", quote_text(id));
                if connection.execute(&format!("DELETE {} AND {unchanged}", client.rows(INSTANCES)))? == 0 {
                    connection.execute("ROLLBACK")?;
                    return Ok(false);
                }
            }
            connection.execute(&format!(
                "INSERT INTO {} SET client_id = {}, instance = {}, {values} ON DUPLICATE KEY UPDATE {values}",
                client.table(INSTANCES),
                client.key,
                quote_text(&own.id),
            ))?;
            connection.execute("COMMIT")?;
            Ok(true)
        })
    }

    fn expire(&mut self, time: u64) -> Result<()> {
        self.run(|connection, client| {
            // Looked for first, since a DELETE locks every row that it passes.
            let expired =
                format!("FROM {} WHERE refreshed_at < {time} AND format <= {FORMAT}", client.table(INSTANCES));
            if !connection.query(&format!("SELECT 1 {expired} LIMIT 1"))?.is_empty() {
                connection.execute(&format!("DELETE {expired}"))?;
            }
            Ok(())
        })
    }
}

fn stored(row: &Row, client: &Client) -> Result<StoredEntry> {
    let id = row.text(0).unwrap_or_default().to_owned();
    let what = || format!("the instance {id:?} in the table {INSTANCES} of {}", client.place());
    check_format(row.parse(2).unwrap_or_default(), what)?;
    let entry = serde_json::from_slice(row.bytes(3).unwrap_or_default()).map_err(|why| StateError::Damaged {
        what: what(),
        why: why.to_string(),
        remedy: "Delete that row".to_owned(),
    })?;
    Ok(StoredEntry { id, refreshed: row.parse(1).unwrap_or_default(), entry })
}
