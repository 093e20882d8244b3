//! Whose rows these are and where they live, spelt once for SQL and once for errors.

use std::fmt::Display;

use rowtide_mysql::{ConnectOptions, quote_name, quote_text};

use super::tables::{HISTORY, PREPARED, STREAMS};
use crate::error::StateError;
use crate::names::stored_client_id;
use crate::types::StoreOptions;

pub(super) struct Client {
    /// The `client_id` as the user gave it.
    id: String,
    /// The same id, as an SQL literal for the `client_id` columns.
    pub(super) key: String,
    pub(super) server_id: u32,
    pub(super) database: String,
    pub(super) address: String,
}

impl Client {
    pub(super) fn new(server: &ConnectOptions, database: &str, options: &StoreOptions) -> Self {
        Self { server_id: options.server_id, ..Self::named(server, database, &options.client_id) }
    }

    /// Makes a client for the rows that do not depend on which server is followed.
    pub(super) fn named(server: &ConnectOptions, database: &str, id: &str) -> Self {
        Self {
            id: id.to_owned(),
            key: quote_text(&stored_client_id(id)),
            server_id: 0,
            database: database.to_owned(),
            address: server.address(),
        }
    }

    pub(super) fn table(&self, name: &str) -> String {
        format!("{}.{}", quote_name(&self.database), quote_name(name))
    }

    /// The `FROM` and `WHERE` clauses for this client's rows of a table.
    pub(super) fn rows(&self, table: &str) -> String {
        format!("FROM {} WHERE client_id = {}", self.table(table), self.key)
    }

    pub(super) fn describe(&self, table: &str) -> String {
        format!("the state of client_id {:?} in the table {table} of {}", self.id, self.place())
    }

    pub(super) fn damaged(&self, table: &str, why: impl Display) -> StateError {
        let remedy = format!(
            "Restore the database from a backup, or delete this client's rows from {STREAMS}, {HISTORY} and \
             {PREPARED} and start with --recapture_schema"
        );
        StateError::Damaged { what: self.describe(table), why: why.to_string(), remedy }
    }

    pub(super) fn missing_grant(&self, privileges: &str, account: &str, cause: rowtide_mysql::Error) -> StateError {
        let grant = format!("GRANT {privileges} ON {}.* TO {account}", quote_name(&self.database));
        StateError::MissingGrant { grant, cause }
    }

    pub(super) fn already_running(&self) -> StateError {
        StateError::AlreadyRunning { client_id: self.id.clone(), place: self.place() }
    }

    pub(super) fn taken_over(&self) -> StateError {
        StateError::TakenOver { client_id: self.id.clone(), place: self.place() }
    }

    pub(super) fn maxwell_running(&self) -> StateError {
        StateError::MaxwellRunning { client_id: self.id.clone(), place: self.place() }
    }

    pub(super) fn lost(&self) -> StateError {
        StateError::Lost { client_id: self.id.clone(), place: self.place() }
    }

    pub(super) fn never_started(&self) -> StateError {
        StateError::NeverStarted { client_id: self.id.clone(), place: self.place() }
    }

    pub(super) fn place(&self) -> String {
        format!("the database {:?} at {}", self.database, self.address)
    }
}
