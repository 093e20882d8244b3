//! Requests to bootstrap a table: rows of Maxwell's `bootstrap` table, or files beside a state in a directory.
//!
//! Anyone may add, read or withdraw one, so no lock is taken. What is reported here only shows a load's progress. The
//! progress that it resumes from is stored with the checkpoint.

use rowtide_schema::TableName;
use serde::{Deserialize, Serialize};

use crate::database::RequestTable;
use crate::directory::RequestFolder;
use crate::error::Result;
use crate::types::Location;

/// The most requests that are listed at once.
pub(crate) const MAX_PENDING: usize = 1000;

/// What to load.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The table, as the request spells it.
    pub table: TableName,
    /// SQL that chooses its rows.
    pub condition: Option<String>,
    /// Text for each of the load's messages.
    pub comment: Option<String>,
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

    /// Notes how far a request has got, unless it has been withdrawn.
    fn report(&mut self, id: u64, report: &Report) -> Result<()>;

    /// Withdraws a request that has not ended, and says whether there was one.
    fn withdraw(&mut self, id: u64) -> Result<bool>;
}

/// The requests to `client_id`, whose state is at `location`. Nothing is opened before the first call.
pub fn requests(location: &Location, client_id: &str) -> Box<dyn Requests> {
    match location {
        Location::Database { server, database } => Box::new(RequestTable::new(server, database, client_id)),
        Location::Directory(root) => Box::new(RequestFolder::new(root, client_id)),
    }
}
