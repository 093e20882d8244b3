//! What the state's server would say to an instance, without being one.

use rowtide_mysql::{ConnectOptions, Connection, quote_text};

use super::client::Client;
use super::heartbeats;
use super::session::{Connector, if_locks_work, query_row};
use super::tables::{Existing, HEARTBEATS, names};
use crate::error::{Result, StateError};
use crate::types::StoreOptions;

pub(crate) fn is_locked(server: &ConnectOptions, database: &str, options: &StoreOptions) -> Result<bool> {
    let client = Client::new(server, database, options);
    let mut connector = Connector::new(server, true);
    let connection = &mut connector.connect(&client)?.connection;
    let lock = connector.facts.map(|facts| facts.client_lock).unwrap_or_default();
    // A server that gives no locks may still answer that none is held. This one is nobody else's, and ends with the session.
    let sql = format!("SELECT IS_USED_LOCK('{lock}'), GET_LOCK(CONCAT('rowtide-probe-', CONNECTION_ID()), 0)");
    match if_locks_work(query_row(connection, &sql))? {
        Some(row) => Ok(row.bytes(0).is_some()),
        None => {
            Ok(Existing::find(connection, &client)?.has(HEARTBEATS) && heartbeats::has_writer(connection, &client)?)
        }
    }
}

pub(crate) fn check_grants(server: &ConnectOptions, database: &str, options: &StoreOptions) -> Result<()> {
    let client = Client::new(server, database, options);
    let mut connector = Connector::new(server, true);
    let connection = &mut connector.connect(&client)?.connection;
    if connector.facts.is_some_and(|facts| facts.is_read_only) {
        return Err(StateError::ReadOnly { address: client.address });
    }
    match rehearse(connection, &client) {
        Err(StateError::Server(cause)) if cause.is_denied_table() => {
            Err(client.missing_grant("ALL", connection.account(), cause))
        }
        outcome => outcome,
    }
}

/// Has the server prepare what an instance would run, and runs none of it.
///
/// A server checks privileges at that point, and before it looks for the table. So roles, wildcards and grants on
/// single tables count just as they will later.
fn rehearse(connection: &mut Connection, client: &Client) -> Result<()> {
    let existing = Existing::find(connection, client)?;
    for name in names() {
        let table = client.table(name);
        let uses = [
            format!("SELECT 1 FROM {table}"),
            format!("INSERT INTO {table} () VALUES ()"),
            format!("UPDATE {table} SET client_id = client_id WHERE FALSE"),
            format!("DELETE FROM {table} WHERE FALSE"),
        ];
        for statement in uses.into_iter().chain((!existing.has(name)).then(|| format!("CREATE TABLE {table} (a INT)")))
        {
            connection.execute(&format!("SET @rehearsal = {}", quote_text(&statement)))?;
            match connection.execute("PREPARE rehearsal FROM @rehearsal") {
                Err(cause) if cause.is_denied_table() || cause.code().is_none() => return Err(cause.into()),
                _ => {}
            }
        }
    }
    Ok(())
}
