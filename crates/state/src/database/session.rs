//! The connection to the state server, and the lock that lives and dies with it.
//!
//! The server frees the lock when the socket closes, so a restart after a kill does not wait. If the peer vanishes
//! without closing it, the server hangs up after [`IDLE_SECONDS`], which is within [`LOCK_WAIT_SECONDS`].
//!
//! Each session first takes a second lock, whose name only this instance knows. Failing to get that one means that an
//! earlier session of its own lingers, which passes. Failing to get only the client's means that there is a rival.
//!
//! A leader's session is hung up on within its lease, so that its successor need not wait. Once that lease has ended it
//! does not ask for the lock again.
//!
//! Galera clusters may forbid named locks. There the heartbeats keep a second instance out, as they do Maxwell, and the
//! client's record stops one of two that have started together.

use std::time::{Duration, Instant};

use rowtide_mysql::{ConnectOptions, Connection, Row, code, quote_name, quote_text};
use uuid::Uuid;

use super::client::Client;
use super::lease::Tenure;
use crate::error::{Result, StateError};
use crate::names::digest;

const IDLE_SECONDS: u64 = 8;
const LOCK_WAIT_SECONDS: u64 = 10;

/// The time limit of a session that takes locks: two waits for a lock, and a margin.
const LOCKING_TIMEOUT: Duration = Duration::from_secs(2 * LOCK_WAIT_SECONDS + 2);

/// In hexadecimal, this fits the 4 MiB that MySQL 5.7 allows a statement by default.
const MAX_PART_BYTES: usize = 1 << 20;

/// How Percona XtraDB Cluster and MariaDB with Galera refuse `GET_LOCK`.
const NO_LOCKS: [u16; 2] = [code::UNKNOWN_ERROR, code::NOT_SUPPORTED_YET];
/// By `read_only`, `transaction_read_only` and `innodb_read_only`.
const READ_ONLY: [u16; 3] =
    [code::OPTION_PREVENTS_STATEMENT, code::CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, code::READ_ONLY_MODE];

pub(super) struct Session {
    pub(super) connection: Connection,
    last_used: Instant,
    /// After this long without use it is tested first, in case the server has hung up.
    suspect_after: Duration,
}

impl Session {
    pub(super) fn used(self) -> Self {
        Self { last_used: Instant::now(), ..self }
    }

    pub(super) fn if_alive(mut self) -> Option<Self> {
        (self.last_used.elapsed() < self.suspect_after || self.connection.ping().is_ok()).then_some(self)
    }
}

pub(super) struct Connector {
    server: ConnectOptions,
    writes: bool,
    /// `None` if nothing is locked.
    own_lock: Option<String>,
    /// Whether the server has refused to give named locks.
    pub(super) lacks_locks: bool,
    /// Set for a leader.
    pub(super) tenure: Option<Tenure>,
    /// What the server said at the last connection, if there has been one.
    pub(super) facts: Option<Facts>,
}

pub(super) struct Facts {
    /// The session's account, as GRANT spells it.
    account: String,
    pub(super) is_read_only: bool,
    /// The name of the client's lock.
    pub(super) client_lock: String,
    max_packet_bytes: usize,
}

impl Connector {
    pub(super) fn new(server: &ConnectOptions, read_only: bool) -> Self {
        let own_lock = (!read_only).then(|| format!("rowtide-instance-{}", Uuid::new_v4().simple()));
        Self { server: server.clone(), writes: !read_only, own_lock, lacks_locks: false, tenure: None, facts: None }
    }

    /// Makes a connector for writes beside those of the instance that holds the lock.
    pub(super) fn without_lock(server: &ConnectOptions) -> Self {
        Self { own_lock: None, ..Self::new(server, false) }
    }

    /// Has later connections wait no longer than `patience` for the server. Returns their read timeout.
    pub(super) fn limit_waits(&mut self, patience: Duration) -> Duration {
        self.server.connect_timeout = self.server.connect_timeout.min(patience);
        self.server.read_timeout = self.server.read_timeout.min(patience);
        self.server.read_timeout
    }

    /// Connects and, unless read-only, takes the client's lock.
    pub(super) fn connect(&mut self, client: &Client) -> Result<Session> {
        let mut connection = Connection::open(&self.server)?;
        // Ids that Maxwell's collation counts as equal share their rows, so they must share the lock.
        let row = query_row(
            &mut connection,
            &format!(
                "SELECT CURRENT_USER(), @@max_allowed_packet, @@global.read_only, @@global.innodb_read_only, \
                 IF(@@lower_case_table_names = 0, {database}, LOWER({database})), \
                 HEX(WEIGHT_STRING(RTRIM(CONVERT({} USING latin1)) COLLATE latin1_swedish_ci))",
                client.key,
                database = quote_text(&client.database),
            ),
        )?;
        let text = |column| row.text(column).unwrap_or_default();
        let (user, host) = text(0).rsplit_once('@').unwrap_or_default();
        let account = format!("{}@{}", quote_name(user), quote_name(host));
        let is_read_only = ![text(2), text(3)].iter().all(|setting| matches!(*setting, "0" | "OFF"));
        let client_lock = format!("rowtide-{}", digest(&format!("{}/{}", text(4), text(5))));
        let max_packet_bytes = row.parse(1).unwrap_or(usize::MAX);
        let facts = Facts { account, is_read_only, client_lock: client_lock.clone(), max_packet_bytes };
        let again = self.facts.replace(facts).is_some();

        // Checked rather than tried: a privileged account could write, and leave errant transactions on a replica.
        if self.writes && is_read_only {
            return Err(read_only(client, again));
        }
        let idle = self.tenure.map_or(IDLE_SECONDS, |tenure| tenure.length.as_secs().clamp(1, IDLE_SECONDS));
        if let Some(own_lock) = &self.own_lock {
            self.tenure.map_or(Ok(()), |tenure| tenure.check(&mut connection, client))?;
            connection.execute(&format!(
                "SET wait_timeout = {idle}, net_read_timeout = {idle}, net_write_timeout = {idle}"
            ))?;
            connection.set_read_timeout(LOCKING_TIMEOUT)?;
            let locked = if_locks_work(lock(&mut connection, client, own_lock, &client_lock))?;
            self.lacks_locks = locked.is_none();
            if locked == Some(false) {
                return Err(if again { client.taken_over() } else { client.already_running() });
            }
            connection.set_read_timeout(self.server.read_timeout)?;
        }
        Ok(Session { connection, last_used: Instant::now(), suspect_after: Duration::from_secs(idle) / 2 })
    }

    /// How much of a payload fits one statement.
    pub(super) fn part_bytes(&self) -> usize {
        self.facts.as_ref().map_or(MAX_PART_BYTES, |facts| (facts.max_packet_bytes / 4).clamp(1, MAX_PART_BYTES))
    }

    /// Adds the remedy to a refusal by the server. `claimed` says that the state has been opened for writing.
    pub(super) fn explain(&self, error: StateError, client: &Client, claimed: bool) -> StateError {
        let StateError::Server(cause) = error else { return error };
        match &self.facts {
            Some(facts) if cause.is_denied_table() => {
                client.missing_grant(if self.writes { "ALL" } else { "SELECT" }, &facts.account, cause)
            }
            _ if cause.has_code(&READ_ONLY) => read_only(client, claimed),
            _ if claimed && cause.is_missing_table() => client.lost(),
            _ => cause.into(),
        }
    }
}

/// Whether the client's lock could be had.
fn lock(connection: &mut Connection, client: &Client, own_lock: &str, client_lock: &str) -> Result<bool> {
    let get = |name| format!("GET_LOCK('{name}', {LOCK_WAIT_SECONDS})");
    let row = query_row(connection, &format!("SELECT IF({}, {}, NULL)", get(own_lock), get(client_lock)))?;
    let got = row.parse::<u8>(0).ok_or_else(|| StateError::LockPending { address: client.address.clone() })?;
    Ok(got == 1)
}

/// Gives `None` for the outcome of a function on named locks, if the server does not offer those.
pub(super) fn if_locks_work<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(StateError::Server(cause)) if cause.has_code(&NO_LOCKS) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn read_only(client: &Client, after_start: bool) -> StateError {
    let address = client.address.clone();
    if after_start { StateError::BecameReadOnly { address } } else { StateError::ReadOnly { address } }
}

/// The first row of a result; without one, every value reads as NULL.
pub(super) fn query_row(connection: &mut Connection, sql: &str) -> Result<Row> {
    Ok(connection.query(sql)?.into_iter().next().unwrap_or_default())
}
