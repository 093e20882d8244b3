//! Maxwell's own state: reading it to take over, and adding to it so that Maxwell can take over again.

mod chain;
mod definition;
mod difference;
mod layout;
mod rows;
#[cfg(test)]
mod tests;
mod way_back;

use std::collections::BTreeSet;

use rowtide_mysql::{ConnectOptions, Connection, Row, ServerInfo};
use rowtide_schema::Catalog;

use self::chain::Chain;
use self::difference::Difference;
use self::layout::{Layout, is_out_of_reach};
use self::rows::{Place, Rows};
pub use self::way_back::Followed;
pub(super) use self::way_back::WayBack;
use super::client::Client;
use super::positions;
use super::tables::POSITIONS;
use crate::error::Result;
use crate::types::ServerCheckpoint;

/// What Maxwell has left in its database. Nothing is locked or written.
pub struct MaxwellState {
    connection: Connection,
    client: Client,
    layout: Layout,
}

/// A row of the table `positions`.
#[derive(Debug, Clone)]
pub struct MaxwellPosition {
    /// The position, which may lie inside a transaction.
    pub stored: ServerCheckpoint,
    /// Its GTIDs as they are spelt there. On MariaDB that has the last of each server, in no useful order.
    pub gtid_text: String,
    /// Whether it is this client's.
    pub is_own: bool,
}

/// The tables as Maxwell believes them to be at some position.
#[derive(Debug, Clone)]
pub struct MaxwellSchema {
    /// They have no lengths or unique keys, and labels have their table's character set.
    pub catalog: Catalog,
    /// Its `schema_id`.
    pub id: u64,
    free_id: u64,
}

impl MaxwellState {
    /// `None` if `database` lacks Maxwell's schema tables, or the account may not read them.
    pub fn open(server: &ConnectOptions, database: &str, client_id: &str) -> Result<Option<Self>> {
        let (mut connection, client) = (Connection::open(server)?, Client::named(server, database, client_id));
        Ok(Layout::find(&mut connection, &client)?.map(|layout| Self { connection, client, layout }))
    }

    /// The positions of all clients, the latest heartbeat first. Another client's that cannot be read is left out.
    pub fn positions(&mut self) -> Result<Vec<MaxwellPosition>> {
        let Self { connection, client, .. } = self;
        let (columns, table) = (positions::COLUMNS, client.table(POSITIONS));
        let sql =
            format!("SELECT {columns}, client_id = {} FROM {table} ORDER BY last_heartbeat_read DESC", client.key);
        let rows = match connection.query(&sql) {
            Err(error) if error.code().is_some_and(is_out_of_reach) => Vec::new(),
            rows => rows?,
        };
        let parse = |row: &Row| {
            let (gtid_text, is_own) = (row.parse(3).unwrap_or_default(), row.text(5) == Some("1"));
            let parsed = positions::parse(row, client, None);
            (is_own || parsed.is_ok()).then(|| Ok(MaxwellPosition { stored: parsed?, gtid_text, is_own }))
        };
        rows.iter().filter_map(parse).collect()
    }

    /// The schema of `source` that is in force at `place`, if Maxwell's history reaches there. It is chosen by GTIDs if
    /// the position has them, and else among the rows of that server id.
    pub fn schema_at(&mut self, place: &ServerCheckpoint, source: &ServerInfo) -> Result<Option<MaxwellSchema>> {
        let (Self { connection, layout, .. }, mut rows) = (self, Rows::default());
        // Another client's Maxwell may be compacting it.
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")?;
        connection.execute("START TRANSACTION")?;
        rows.refresh(connection, layout)?;
        let (position, heartbeat) = (&place.checkpoint.position, place.checkpoint.last_heartbeat_read);
        let found = rows.in_force(Place { server_id: place.server_id, position, heartbeat }).zip(rows.newest());
        let mut chain = Chain { connection, layout, rows: &rows, is_mariadb: source.version.is_mariadb() };
        let schema = found.map(|(id, newest)| {
            let mut catalog = Catalog::new(source.name_case);
            chain.restore(id, &mut catalog, &BTreeSet::new())?;
            Ok(MaxwellSchema { catalog, id, free_id: newest.saturating_add(1) })
        });
        connection.execute("ROLLBACK")?;
        schema.transpose()
    }
}

impl MaxwellSchema {
    /// The `schema_id` of `repaired`: this one's, unless Maxwell's history needs another row for it.
    pub fn id_of(mut self, repaired: &Catalog) -> u64 {
        let mut difference = Difference::between(&mut self.catalog, repaired);
        difference.settle_all();
        if difference.deltas.is_empty() { self.id } else { self.free_id }
    }
}
