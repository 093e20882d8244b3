//! The session that runs the generated statements.

use rowtide_mysql::{Connection, quote_bytes};
use rowtide_testkit::Server;

/// What decides how a statement must be written.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) database: String,
    pub(super) sql_mode: String,
    charset: String,
}

pub(super) struct Session<'a> {
    server: &'a Server,
    connection: Connection,
}

impl<'a> Session<'a> {
    pub(super) const OPENING: &'static str =
        "SET NAMES utf8mb4, sql_mode = '', time_zone = '+00:00' /*M! , system_versioning_alter_history = KEEP */";

    pub(super) fn open(server: &'a Server) -> Self {
        let mut connection = server.connect();
        connection.execute(Self::OPENING).unwrap();
        Self { server, connection }
    }

    /// Whether the server accepts `sql`; `None` if it has crashed.
    pub(super) fn run(&mut self, sql: &[u8]) -> Option<bool> {
        match self.connection.execute_encoded(sql) {
            Ok(_) => Some(true),
            Err(_) => self.connection.ping().ok().map(|()| false),
        }
    }

    pub(super) fn settings(&mut self) -> Settings {
        let row = self.connection.query("SELECT DATABASE(), @@sql_mode, @@character_set_client").unwrap().remove(0);
        let [database, sql_mode, charset] = [0, 1, 2].map(|index| row.text(index).unwrap_or_default().to_owned());
        Settings { database, sql_mode, charset }
    }

    /// `sql` in the client character set, by the server's own conversion.
    pub(super) fn encode(&self, sql: String, Settings { charset, .. }: &Settings) -> Vec<u8> {
        if sql.is_ascii() || charset == "utf8mb4" {
            return sql.into_bytes();
        }
        let query = format!("SELECT CAST(CONVERT(_utf8mb4 {} USING {charset}) AS BINARY)", quote_bytes(sql.as_bytes()));
        self.server.sql(query)[0].bytes(0).expect("the text converts").to_vec()
    }
}
