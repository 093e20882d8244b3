//! The rows that Maxwell leaves in its database, written here by the tests.

use rowtide_testkit::{Kind, Server};
use serde_json::{Value, json};

/// As an upgraded installation has them: with late columns at the end, and no comment on a bootstrap.
const TABLES: [&str; 7] = [
    "`schemas` (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, binlog_file VARCHAR(255), binlog_position INT UNSIGNED, \
     server_id INT UNSIGNED, charset VARCHAR(255), deleted TINYINT NOT NULL DEFAULT 0, base_schema_id INT UNSIGNED, \
     deltas MEDIUMTEXT CHARSET utf8, version SMALLINT NOT NULL DEFAULT 0, position_sha CHAR(40) UNIQUE, \
     gtid_set VARCHAR(4096), last_heartbeat_read BIGINT DEFAULT 0)",
    "`databases` (id INT AUTO_INCREMENT PRIMARY KEY, schema_id INT, name VARCHAR(255), charset VARCHAR(255))",
    "`tables` (id INT AUTO_INCREMENT PRIMARY KEY, schema_id INT, database_id INT, name VARCHAR(255), \
     charset VARCHAR(255), pk VARCHAR(1024))",
    "`columns` (id INT AUTO_INCREMENT PRIMARY KEY, schema_id INT, table_id INT, name VARCHAR(255), \
     charset VARCHAR(255), coltype VARCHAR(255), is_signed TINYINT, enum_values TEXT)",
    "positions (server_id INT UNSIGNED NOT NULL, binlog_file VARCHAR(255), binlog_position INT UNSIGNED, \
     client_id VARCHAR(255) CHARSET latin1 NOT NULL DEFAULT 'maxwell', heartbeat_at BIGINT, last_heartbeat_read BIGINT, \
     gtid_set VARCHAR(4096), PRIMARY KEY (server_id, client_id))",
    "heartbeats (server_id INT UNSIGNED NOT NULL, client_id VARCHAR(255) CHARSET latin1 NOT NULL DEFAULT 'maxwell', \
     heartbeat BIGINT NOT NULL, PRIMARY KEY (server_id, client_id))",
    "bootstrap (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, database_name VARCHAR(255), table_name VARCHAR(255), \
     where_clause VARCHAR(255), is_complete TINYINT NOT NULL DEFAULT 0, inserted_rows BIGINT NOT NULL DEFAULT 0, \
     total_rows BIGINT NOT NULL DEFAULT 0, created_at DATETIME, started_at DATETIME, completed_at DATETIME, \
     client_id VARCHAR(255) CHARSET latin1 NOT NULL DEFAULT 'maxwell')",
];

/// The columns of `shop.items`, as [`LeftBehind::snapshot`] takes them.
pub(super) const ITEMS: (&str, &str) = ("items", "id int, name varchar");

/// A place in the binlog.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) file: String,
    pub(super) offset: u64,
    pub(super) gtids: String,
}

pub(super) struct LeftBehind<'s> {
    server: &'s Server,
    gtid_mode: bool,
}

impl<'s> LeftBehind<'s> {
    /// Empties the server, and creates Maxwell's tables and the database `shop`.
    pub(super) fn anew(server: &'s Server, gtid_mode: bool) -> Self {
        server.drop_databases();
        server.sql_all(["CREATE DATABASE maxwell", "CREATE DATABASE shop CHARSET utf8mb4"]);
        server.sql_all(TABLES.map(|table| format!("CREATE TABLE maxwell.{table}")));
        server.sql_all(["CREATE TABLE shop.items (id INT PRIMARY KEY, name VARCHAR(20))", "FLUSH LOGS"]);
        server.set_mark();
        Self { server, gtid_mode }
    }

    pub(super) fn here(&self) -> Place {
        let (file, offset) = self.server.position();
        let variable = if self.server.kind() == Kind::MariaDb { "gtid_binlog_state" } else { "gtid_executed" };
        Place { file, offset, gtids: self.server.value(format!("SELECT @@global.{variable}")) }
    }

    /// Stores a snapshot of version 3 with the tables of `shop`, whose first column is the key. Each column is a name
    /// and a type, perhaps followed by a character set or by labels.
    pub(super) fn snapshot(&self, tables: &[(&str, &str)]) {
        let schema =
            self.insert("`schemas`", &format!("{}, version = 3, charset = 'utf8mb4'", self.columns(&self.here())));
        let database = self.insert("`databases`", &format!("schema_id = {schema}, name = 'shop', charset = 'utf8mb4'"));
        for (name, columns) in tables {
            let key = columns.split(' ').next().unwrap();
            let values = format!("database_id = {database}, name = '{name}', charset = 'utf8mb4', pk = '{key}'");
            let table = self.insert("`tables`", &format!("schema_id = {schema}, {values}"));
            for column in columns.split(", ") {
                let detail = match column.split(' ').collect::<Vec<_>>()[..] {
                    [name, "enum", labels] => format!("name = '{name}', coltype = 'enum', enum_values = '{labels}'"),
                    [name, kind, charset] => format!("name = '{name}', coltype = '{kind}', charset = '{charset}'"),
                    [name, kind] => format!("name = '{name}', coltype = '{kind}'"),
                    _ => panic!("not a column: {column}"),
                };
                self.insert("`columns`", &format!("schema_id = {schema}, table_id = {table}, is_signed = 1, {detail}"));
            }
        }
    }

    /// Runs `ddl`, and stores it as a delta that leaves `shop.items` with these columns of integers.
    pub(super) fn alter_items(&self, ddl: &str, columns: &[&str]) {
        let offset = self.here().offset + 1;
        self.server.sql(ddl);
        let columns: Value = columns.iter().map(|name| json!({"type": "int", "name": name, "signed": true})).collect();
        let def = json!({"database": "shop", "charset": "utf8mb4", "table": "items", "primary-key": ["id"], "columns": columns});
        let deltas = json!([{"type": "table-alter", "database": "shop", "table": "items", "def": def}]);
        let (base, place) = (self.server.value("SELECT MAX(id) FROM maxwell.schemas"), Place { offset, ..self.here() });
        self.insert(
            "`schemas`",
            &format!("{}, version = 4, base_schema_id = {base}, deltas = '{deltas}'", self.columns(&place)),
        );
    }

    /// Stores a position, and a heartbeat from long ago.
    pub(super) fn stop_at(&self, Place { file, offset, gtids }: &Place) {
        let key = u8::from(!self.gtid_mode);
        self.server.sql_all([
            format!(
                "REPLACE INTO maxwell.positions SET server_id = {key}, binlog_file = '{file}', binlog_position = {offset}, \
                 gtid_set = '{gtids}', last_heartbeat_read = (SELECT COALESCE(MAX(heartbeat), 0) FROM maxwell.heartbeats)"
            ),
            format!("REPLACE INTO maxwell.heartbeats SET server_id = {key}, heartbeat = {offset}"),
        ]);
    }

    fn columns(&self, Place { file, offset, gtids }: &Place) -> String {
        let gtids = if self.gtid_mode { format!("'{gtids}'") } else { "NULL".to_owned() };
        format!("server_id = 1, binlog_file = '{file}', binlog_position = {offset}, gtid_set = {gtids}")
    }

    fn insert(&self, table: &str, values: &str) -> String {
        self.server.sql(format!("INSERT INTO maxwell.{table} SET {values}"));
        self.server.value("SELECT LAST_INSERT_ID()")
    }
}
