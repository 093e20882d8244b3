//! Requests to bootstrap or repair a table: rows of Maxwell's `bootstrap` table and of one beside it, or files beside a
//! state in a directory.
//!
//! Anyone may add, read or withdraw one, so no lock is taken. What is reported here only shows a load's progress. The
//! progress that it resumes from is stored with the checkpoint.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rowtide_schema::TableName;
use serde::{Deserialize, Serialize};

use crate::database::RequestTable;
use crate::directory::RequestFolder;
use crate::error::Result;
use crate::types::Location;

/// The most requests that are listed at once.
pub(crate) const MAX_PENDING: usize = 1000;

/// The numbers of repairs count from here, in microseconds since 1970. So none is used twice, though requests are removed.
const FIRST_REPAIR_ID: u64 = 1 << 62;
/// Whoever has asked for a repair removes the request. One that is this old has been left behind.
const REPAIR_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

/// What to load.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The table, as the request spells it.
    pub table: TableName,
    /// SQL that chooses its rows.
    pub condition: Option<String>,
    /// Text for each of the load's messages.
    pub comment: Option<String>,
    /// The only keys to look at, if this is a repair.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repair: Option<Arc<Repair>>,
}

/// Keys of which a sink has not got the truth. Each is its columns' values, spelled as in a message but without quotes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// The names of the key's columns.
    pub columns: Vec<String>,
    /// Those whose rows are to be sent.
    pub wanted: Vec<Vec<String>>,
    /// Those that are to be deleted, unless they have a row.
    ///
    /// Each goes on with the values of any further columns by which its messages are keyed.
    pub extra: Vec<Vec<String>>,
    /// Whether each key is one text: the JSON array of its values, sealed under the key of the masks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_sealed: bool,
}

/// How far a request has got.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Where it stands.
    pub stage: Stage,
    /// The rows that have been delivered.
    pub rows: u64,
    /// About how many there will be; 0 if that is not known.
    pub total: u64,
}

/// Where a request stands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// No instance has taken it up.
    #[default]
    Waiting,
    /// Its rows are being sent.
    Loading,
    /// All its messages have been acknowledged.
    Complete,
    /// It has been given up, for this reason.
    Failed(String),
}

impl Stage {
    /// Whether nothing more will happen.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Complete | Self::Failed(_))
    }
}

/// The requests to one client, each under a number. After an error, any call may be made again.
pub trait Requests: Send {
    /// Adds a request, and returns its number.
    fn add(&mut self, request: &Request) -> Result<u64>;

    /// The first thousand of those that are due and have not ended, in the order of their turns.
    fn pending(&mut self) -> Result<Vec<(u64, Request)>>;

    /// A request with its last report, unless it has been withdrawn.
    fn find(&mut self, id: u64) -> Result<Option<(Request, Report)>>;

    /// At most `limit` requests and their reports, without repairs: those that have not ended, then the newest that have.
    fn list(&mut self, limit: usize) -> Result<Vec<(u64, Request, Report)>>;

    /// Notes how far a request has got, unless it has been withdrawn.
    fn report(&mut self, id: u64, report: &Report) -> Result<()>;

    /// Withdraws a request that has not ended, or removes any repair, and says whether there was one.
    fn withdraw(&mut self, id: u64) -> Result<bool>;
}

pub(crate) fn is_repair(id: u64) -> bool {
    id >= FIRST_REPAIR_ID
}

/// The number below which repairs have been left behind, and that of a new one.
pub(crate) fn repair_ids() -> (u64, u64) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let id = |time: Duration| FIRST_REPAIR_ID + time.as_micros() as u64;
    (id(now.saturating_sub(REPAIR_LIFE)), id(now))
}

/// The requests to `client_id`, whose state is at `location`. Nothing is opened before the first call.
pub fn requests(location: &Location, client_id: &str) -> Box<dyn Requests> {
    match location {
        Location::Database { server, database } => Box::new(RequestTable::new(server, database, client_id)),
        Location::Directory(root) => Box::new(RequestFolder::new(root, client_id)),
    }
}
