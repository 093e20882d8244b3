//! The lease in `rowtide_leases`, by which instances with one `client_id` take turns.
//!
//! What must hold: nothing is committed to a state in a term that has ended. Every time in the table is the database's
//! own, so no two clocks are ever compared. A term begins with one UPDATE that requires the last one to have expired,
//! and each transaction on the state ends by reading the row under a shared lock, which that UPDATE has to wait for. So
//! a transaction commits before the next term begins, or not at all.
//!
//! A database that fails over or crashes may forget renewals, and then shows a lease as expired on which its holder
//! still counts. So an instance that has lost its connection lets one length pass before it takes another's lease.

use std::time::{Duration, Instant};

use rowtide_mysql::{ConnectOptions, Connection};
use uuid::Uuid;

use super::client::Client;
use super::session::Connector;
use super::tables::{self, Existing};
use crate::error::{Result, StateError};
use crate::store::{FORMAT, check_format};

const LEASES: &str = "rowtide_leases";
const COLUMNS: &str = "client_id VARCHAR(255) CHARSET latin1 NOT NULL PRIMARY KEY,
    format INT UNSIGNED NOT NULL,
    term BIGINT UNSIGNED NOT NULL,
    holder CHAR(32) CHARSET latin1 NOT NULL,
    expires_at DATETIME(6) NOT NULL";

/// One instance's way to the lease of its `client_id`, through a connection of its own.
///
/// The first call may have to create the table, and has the server's usual timeouts. Once one has succeeded, none waits
/// longer than half the lease's length at a time. Any may be made again after an error.
pub struct Lease {
    connector: Connector,
    /// `None` after an error, until it is needed again.
    connection: Option<Connection>,
    client: Client,
    holder: Uuid,
    length: Duration,
    has_connected: bool,
    /// When the connection was last made again.
    reconnected: Option<Instant>,
}

/// One term of one instance. A [`State`](crate::State) that is opened with it can be written only while that lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tenure {
    /// The term's number, which counts from 1.
    pub term: u64,
    /// Whether the term before was this instance's too, so that no other has led in between.
    pub follows_own: bool,
    holder: Uuid,
    pub(super) length: Duration,
}

impl Lease {
    /// For terms that end `length` after their last renewal. It connects on first need.
    pub fn new(server: &ConnectOptions, database: &str, client_id: &str, length: Duration) -> Self {
        Self {
            connector: Connector::without_lock(server),
            connection: None,
            client: Client::named(server, database, client_id),
            holder: Uuid::new_v4(),
            length,
            has_connected: false,
            reconnected: None,
        }
    }

    /// Begins a term, unless another instance holds the lease. The table is created if it is missing.
    pub fn try_take(&mut self) -> Result<Option<Tenure>> {
        self.connect()?;
        let (holder, length) = (self.holder, self.length);
        let trusts_expiry = self.reconnected.is_none_or(|at| at.elapsed() >= length);
        self.run(|connection, client| {
            let last = Last::read(connection, client)?.map_or_else(|| Last::add(connection, client), Ok)?;
            let follows_own = last.holder == Some(holder);
            if !(follows_own || last.holder.is_none() || last.has_expired && trusts_expiry) {
                return Ok(None);
            }
            let next = Tenure { term: last.term.saturating_add(1), follows_own, holder, length };
            let changed = connection.execute(&format!(
                "UPDATE {} SET term = {}, holder = '{holder}', {} WHERE client_id = {} AND term = {} \
                 AND (holder IN ('', '{holder}') OR expires_at <= UTC_TIMESTAMP(6))",
                client.table(LEASES),
                next.term,
                next.expiry(),
                client.key,
                last.term,
                holder = holder.simple(),
            ))?;
            Ok((changed > 0).then_some(next))
        })
    }

    /// Makes the term last for another length. Returns `false` if a later one has begun.
    pub fn renew(&mut self, tenure: Tenure) -> Result<bool> {
        self.change(tenure, &tenure.expiry())
    }

    /// Ends the term, so that another instance may begin one at once.
    pub fn release(&mut self, tenure: Tenure) -> Result<()> {
        self.change(tenure, "holder = '', expires_at = UTC_TIMESTAMP(6)").map(drop)
    }

    fn change(&mut self, tenure: Tenure, values: &str) -> Result<bool> {
        self.run(|connection, client| {
            let table = client.table(LEASES);
            let key = &client.key;
            let row = tenure.condition();
            Ok(connection.execute(&format!("UPDATE {table} SET {values} WHERE client_id = {key} AND {row}"))? > 0)
        })
    }

    fn connect(&mut self) -> Result<()> {
        if self.connection.is_none() {
            self.connection = Some(self.connector.connect(&self.client)?.connection);
            self.reconnected = std::mem::replace(&mut self.has_connected, true).then(Instant::now);
        }
        Ok(())
    }

    fn run<T>(&mut self, work: impl FnOnce(&mut Connection, &Client) -> Result<T>) -> Result<T> {
        self.connect()?;
        let mut connection = self.connection.take().expect("it has just connected");
        let value = work(&mut connection, &self.client);
        let value = value.map_err(|error| self.connector.explain(error, &self.client, true))?;
        connection.set_read_timeout(self.connector.limit_waits(self.length / 2))?;
        self.connection = Some(connection);
        Ok(value)
    }
}

impl Tenure {
    /// Fails unless the term lasts. In a transaction, no later one can begin until that has ended.
    pub(super) fn check(self, connection: &mut Connection, client: &Client) -> Result<()> {
        let rows = client.rows(LEASES);
        let own = self.condition();
        let found = connection
            .query(&format!("SELECT 1 {rows} AND {own} AND expires_at > UTC_TIMESTAMP(6) LOCK IN SHARE MODE"))?;
        if found.is_empty() { Err(StateError::Deposed) } else { Ok(()) }
    }

    fn condition(self) -> String {
        format!("term = {} AND holder = '{}'", self.term, self.holder.simple())
    }

    fn expiry(self) -> String {
        format!("expires_at = UTC_TIMESTAMP(6) + INTERVAL {} MICROSECOND", self.length.as_micros())
    }
}

/// The latest term.
struct Last {
    term: u64,
    /// `None` if it has been released.
    holder: Option<Uuid>,
    has_expired: bool,
}

impl Last {
    fn read(connection: &mut Connection, client: &Client) -> Result<Option<Self>> {
        let sql = format!("SELECT format, term, holder, expires_at <= UTC_TIMESTAMP(6) {}", client.rows(LEASES));
        let rows = match connection.query(&sql) {
            Err(error) if error.is_missing_table() => {
                Existing::find(connection, client)?.create_database(connection, client)?;
                return tables::create(connection, client, LEASES, COLUMNS).map(|()| None);
            }
            rows => rows?,
        };
        let Some(row) = rows.first() else { return Ok(None) };
        check_format(row.parse(0).unwrap_or(FORMAT), || client.describe(LEASES))?;
        Ok(Some(Self {
            term: row.parse(1).unwrap_or_default(),
            holder: row.text(2).filter(|holder| !holder.is_empty()).map(|holder| holder.parse().unwrap_or_default()),
            has_expired: row.text(3) == Some("1"),
        }))
    }

    /// Adds the client's row as that of a released term, unless another instance has just done so.
    fn add(connection: &mut Connection, client: &Client) -> Result<Self> {
        connection.execute(&format!(
            "INSERT IGNORE INTO {} SET client_id = {}, format = {FORMAT}, term = 0, holder = '', \
             expires_at = UTC_TIMESTAMP(6)",
            client.table(LEASES),
            client.key
        ))?;
        Ok(Self { term: 0, holder: None, has_expired: true })
    }
}
