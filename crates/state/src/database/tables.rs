//! The tables of the state database.

use rowtide_mysql::{Connection, code, quote_name};

use super::client::Client;
use crate::error::Result;

pub(super) const POSITIONS: &str = "positions";
pub(super) const HEARTBEATS: &str = "heartbeats";
pub(super) const BOOTSTRAP: &str = "bootstrap";
pub(super) const STREAMS: &str = "rowtide_streams";
pub(super) const HISTORY: &str = "rowtide_history";
pub(super) const PREPARED: &str = "rowtide_prepared";
pub(super) const REPAIRS: &str = "rowtide_repairs";
pub(super) const FAILURES: &str = "rowtide_bootstrap_failures";
pub(super) const INSTANCES: &str = "rowtide_instances";

/// The first three are Maxwell's, column for column, since people's tools use them. The others take its `client_id`,
/// so that the same ids are equal in all of them.
const DEFINITIONS: [(&str, &str); 9] = [
    (
        POSITIONS,
        "server_id INT UNSIGNED NOT NULL,
         binlog_file VARCHAR(255),
         binlog_position INT UNSIGNED,
         gtid_set VARCHAR(4096),
         client_id VARCHAR(255) CHARSET latin1 NOT NULL DEFAULT 'maxwell',
         heartbeat_at BIGINT,
         last_heartbeat_read BIGINT,
         PRIMARY KEY (server_id, client_id)",
    ),
    (
        HEARTBEATS,
        "server_id INT UNSIGNED NOT NULL,
         client_id VARCHAR(255) CHARSET latin1 NOT NULL DEFAULT 'maxwell',
         heartbeat BIGINT NOT NULL,
         PRIMARY KEY (server_id, client_id)",
    ),
    (
        BOOTSTRAP,
        "id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
         database_name VARCHAR(255) CHARSET utf8 NOT NULL,
         table_name VARCHAR(255) CHARSET utf8 NOT NULL,
         where_clause TEXT,
         is_complete TINYINT(1) UNSIGNED NOT NULL DEFAULT 0,
         inserted_rows BIGINT UNSIGNED NOT NULL DEFAULT 0,
         total_rows BIGINT UNSIGNED NOT NULL DEFAULT 0,
         created_at DATETIME,
         started_at DATETIME,
         completed_at DATETIME,
         binlog_file VARCHAR(255),
         binlog_position INT UNSIGNED DEFAULT 0,
         client_id VARCHAR(255) CHARSET latin1 NOT NULL DEFAULT 'maxwell',
         comment VARCHAR(255) CHARSET utf8",
    ),
    (
        STREAMS,
        "client_id VARCHAR(255) CHARSET latin1 NOT NULL PRIMARY KEY,
         format INT UNSIGNED NOT NULL,
         record MEDIUMTEXT CHARSET utf8mb4 NOT NULL",
    ),
    (
        HISTORY,
        "client_id VARCHAR(255) CHARSET latin1 NOT NULL,
         id BIGINT UNSIGNED NOT NULL,
         part INT UNSIGNED NOT NULL,
         format INT UNSIGNED NOT NULL,
         header MEDIUMTEXT CHARSET utf8mb4,
         data MEDIUMBLOB NOT NULL,
         PRIMARY KEY (client_id, id, part)",
    ),
    (
        REPAIRS,
        "client_id VARCHAR(255) CHARSET latin1 NOT NULL,
         id BIGINT UNSIGNED NOT NULL,
         format INT UNSIGNED NOT NULL,
         request MEDIUMTEXT CHARSET utf8mb4 NOT NULL,
         report TEXT CHARSET utf8mb4 NOT NULL,
         has_ended TINYINT UNSIGNED NOT NULL DEFAULT 0,
         PRIMARY KEY (client_id, id)",
    ),
    (
        PREPARED,
        "client_id VARCHAR(255) CHARSET latin1 NOT NULL,
         id VARBINARY(64) NOT NULL,
         part INT UNSIGNED NOT NULL,
         format INT UNSIGNED NOT NULL,
         data MEDIUMBLOB NOT NULL,
         PRIMARY KEY (client_id, id, part)",
    ),
    (FAILURES, "id BIGINT NOT NULL PRIMARY KEY, reason TEXT CHARSET utf8mb4 NOT NULL"),
    (
        INSTANCES,
        "client_id VARCHAR(255) CHARSET latin1 NOT NULL,
         instance VARBINARY(32) NOT NULL,
         refreshed_at BIGINT UNSIGNED NOT NULL,
         format INT UNSIGNED NOT NULL,
         entry MEDIUMTEXT CHARSET utf8mb4 NOT NULL,
         PRIMARY KEY (client_id, instance)",
    ),
];

/// Which of the tables exist. Even `CREATE .. IF NOT EXISTS` is logged, so it is not run for those.
#[derive(Clone, Default)]
pub(super) struct Existing {
    database: bool,
    tables: Vec<&'static str>,
}

impl Existing {
    pub(super) fn all() -> Self {
        Self { database: true, tables: names().collect() }
    }

    pub(super) fn find(connection: &mut Connection, client: &Client) -> Result<Self> {
        match connection.query(&format!("SHOW TABLES FROM {}", quote_name(&client.database))) {
            Ok(rows) => {
                let tables = names().filter(|name| rows.iter().any(|row| row.text(0) == Some(name))).collect();
                Ok(Self { database: true, tables })
            }
            Err(error) if error.code() == Some(code::BAD_DB) => Ok(Self::default()),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn has(&self, table: &str) -> bool {
        self.tables.contains(&table)
    }

    /// Other clients may be doing the same, under their own locks.
    pub(super) fn create_missing(&self, connection: &mut Connection, client: &Client) -> Result<()> {
        self.create_database(connection, client)?;
        let mut missing = DEFINITIONS.iter().filter(|(name, _)| !self.has(name));
        missing.try_for_each(|(name, columns)| create(connection, client, name, columns))
    }

    pub(super) fn create_database(&self, connection: &mut Connection, client: &Client) -> Result<()> {
        if !self.database {
            tracing::info!(database = ?client.database, "creating the state database");
            connection.execute(&format!("CREATE DATABASE IF NOT EXISTS {}", quote_name(&client.database)))?;
        }
        Ok(())
    }
}

pub(super) fn create(connection: &mut Connection, client: &Client, name: &str, columns: &str) -> Result<()> {
    connection.execute(&format!("CREATE TABLE IF NOT EXISTS {} ({columns}) ENGINE = InnoDB", client.table(name)))?;
    Ok(())
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    DEFINITIONS.into_iter().map(|(name, _)| name)
}
