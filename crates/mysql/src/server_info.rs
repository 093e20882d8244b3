//! The server's settings, and whether it can be followed with them.

use std::collections::HashMap;

use rowtide_binlog::ServerVersion;
use rowtide_schema::NameCase;

use crate::connection::Connection;
use crate::error::{Cause, Error, Result};

/// SHOW passes over the names that a server does not have, where SELECT would fail.
const VARIABLES: &str = "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('server_id', 'server_uuid', 'log_bin', \
    'lower_case_table_names', 'binlog_format', 'binlog_row_image', 'gtid_mode', 'read_only', \
    'binlog_rows_query_log_events', 'binlog_annotate_row_events', 'log_slave_updates', 'log_replica_updates', \
    'wsrep_on', 'wsrep_provider', 'hostname', 'port', 'binlog_storage_engine', 'innodb_native_foreign_keys')";

pub(crate) const BINLOG_IS_OFF: &str =
    "log_bin is OFF, and must be ON. Restart the server with --log-bin, --binlog-format=ROW and a --server-id";

/// The server's global settings, as they were when read. Sessions may override those of the binlog.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServerInfo {
    /// The family and release.
    pub version: ServerVersion,
    /// `server_id`.
    pub server_id: u32,
    /// `server_uuid`, which MariaDB does not have.
    pub uuid: Option<String>,
    /// `lower_case_table_names`.
    pub name_case: NameCase,
    /// Whether rows are logged with all of their columns (`binlog_row_image`).
    pub full_row_image: bool,
    /// Whether rows are logged with the statement that changed them.
    pub logs_row_queries: bool,
    /// Whether the rows that foreign keys change are logged, as MySQL does from 9.6 on unless it is told not to.
    pub logs_cascades: bool,
    /// `read_only`, as on a replica that has not been promoted.
    pub read_only: bool,
    /// Whether the changes that it replicates go into its own binlog (`log_slave_updates`).
    pub logs_replicated: bool,
    /// Whether it takes changes from the other nodes of a Galera cluster.
    pub is_galera_node: bool,
    address: String,
    /// Its own idea of its host and port, which tells the servers behind one address apart.
    own_address: String,
    log_bin: bool,
    /// Whether MariaDB keeps its binlog inside a storage engine.
    is_binlog_in_engine: bool,
    binlog_format: String,
    gtid_mode: String,
}

impl Connection {
    /// Reads the settings. It needs no privilege.
    pub fn server_info(&mut self) -> Result<ServerInfo> {
        let rows = self.query(VARIABLES)?;
        let variables: HashMap<_, _> = rows.iter().filter_map(|row| row.text(0).zip(row.text(1))).collect();
        let get = |name| variables.get(name).copied().unwrap_or_default();
        let is_on = |name| get(name) == "ON";
        Ok(ServerInfo {
            version: self.version(),
            server_id: get("server_id").parse().map_err(|_| self.unreadable("server_id"))?,
            uuid: variables.get("server_uuid").map(ToString::to_string),
            name_case: match get("lower_case_table_names") {
                "0" => NameCase::Sensitive,
                "1" => NameCase::Lowered,
                "2" => NameCase::Insensitive,
                _ => return Err(self.unreadable("lower_case_table_names")),
            },
            full_row_image: get("binlog_row_image") == "FULL",
            logs_row_queries: is_on("binlog_rows_query_log_events") || is_on("binlog_annotate_row_events"),
            logs_cascades: get("innodb_native_foreign_keys") == "OFF",
            read_only: is_on("read_only"),
            logs_replicated: is_on("log_slave_updates") || is_on("log_replica_updates"),
            is_galera_node: is_on("wsrep_on") && !matches!(get("wsrep_provider"), "" | "none"),
            address: self.address.clone(),
            own_address: format!("{}:{}", get("hostname"), get("port")),
            log_bin: is_on("log_bin"),
            is_binlog_in_engine: !get("binlog_storage_engine").is_empty(),
            binlog_format: get("binlog_format").to_owned(),
            gtid_mode: get("gtid_mode").to_owned(),
        })
    }
}

impl ServerInfo {
    /// Checks that the server's binlog can be followed: by GTID if `gtid_mode`, else by file and offset.
    pub fn check_source(&self, gtid_mode: bool) -> Result<()> {
        if let Some(fault) = self.binlog_faults().chain(self.gtid_fault().filter(|_| gtid_mode)).next() {
            return Err(Error::new(&self.address, Cause::Unfit(fault)));
        }
        Ok(())
    }

    /// Each setting that keeps the binlog from being followed, with its remedy.
    pub fn binlog_faults(&self) -> impl Iterator<Item = String> {
        let binlog_format = self.binlog_format.as_str();
        let faults = [
            (!self.log_bin).then(|| BINLOG_IS_OFF.to_owned()),
            self.is_binlog_in_engine.then(|| {
                "binlog_storage_engine is set, and rowtide cannot follow a binlog inside InnoDB, whose events have no file \
                 offsets. Restart the server without that option, or follow a replica that has log_slave_updates and not \
                 that option"
                    .to_owned()
            }),
            (self.server_id == 0).then(|| {
                "server_id is 0, with which a server refuses replicas. Give it a --server-id of its own".to_owned()
            }),
            // MySQL has announced that it will drop the setting, and keep only rows.
            (!matches!(binlog_format, "ROW" | "")).then(|| {
                format!(
                    "binlog_format is {binlog_format}, and must be ROW. Run SET GLOBAL binlog_format = 'ROW', put that \
                     in the server's configuration too, and have its clients reconnect"
                )
            }),
        ];
        faults.into_iter().flatten()
    }

    /// What keeps it from being followed by GTID, with the remedy.
    pub fn gtid_fault(&self) -> Option<String> {
        (!self.version.is_mariadb() && self.gtid_mode != "ON").then(|| {
            format!(
                "gtid_mode is {}, and must be ON for --gtid_mode. Turn on enforce_gtid_consistency and gtid_mode on \
                 the server, or run without --gtid_mode",
                self.gtid_mode
            )
        })
    }

    /// Whether `other` has been read from this very server, and not from one that shares its address or its id.
    pub fn is_same_server(&self, other: &Self) -> bool {
        (&self.own_address, self.server_id, &self.uuid) == (&other.own_address, other.server_id, &other.uuid)
    }
}
