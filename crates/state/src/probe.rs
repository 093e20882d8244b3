//! Questions about a state that create, lock and write nothing.

use crate::error::Result;
use crate::types::{Location, StoreOptions};
use crate::{database, directory};

impl StoreOptions {
    /// Whether an instance has this state open for writing just now.
    pub fn is_in_use(&self) -> Result<bool> {
        match &self.location {
            Location::Database { server, database } => database::probe::is_locked(server, database, self),
            Location::Directory(root) => directory::is_locked(root, &self.client_id),
        }
    }

    /// Fails as a start would if the state's server is read-only, or the account lacks a grant. A directory passes.
    pub fn check_grants(&self) -> Result<()> {
        match &self.location {
            Location::Database { server, database } => database::probe::check_grants(server, database, self),
            Location::Directory(_) => Ok(()),
        }
    }
}
