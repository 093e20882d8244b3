//! The options of the three servers, which have the same parts.

use std::path::PathBuf;

use rowtide_options::{Opt, Spec, Text};

use super::options::*;

/// The options that describe one server.
pub(super) struct ServerOptions {
    pub(super) host: Opt<Option<Text>>,
    pub(super) port: Opt<u16>,
    pub(super) user: Opt<Option<Text>>,
    pub(super) password: Opt<Option<Text>>,
    pub(super) password_file: Opt<Option<PathBuf>>,
    pub(super) ssl: Opt<Option<SslModes>>,
    pub(super) ssl_ca: Opt<Option<PathBuf>>,
    pub(super) ssl_cert: Opt<Option<PathBuf>>,
    pub(super) ssl_key: Opt<Option<PathBuf>>,
    pub(super) jdbc_options: Opt<Option<Text>>,
}

pub(super) const MAIN: ServerOptions = ServerOptions {
    host: HOST.optional(),
    port: PORT,
    user: USER,
    password: PASSWORD,
    password_file: PASSWORD_FILE,
    ssl: SSL,
    ssl_ca: SSL_CA,
    ssl_cert: SSL_CERT,
    ssl_key: SSL_KEY,
    jdbc_options: JDBC_OPTIONS,
};
pub(super) const REPLICATION: ServerOptions = ServerOptions {
    host: REPLICATION_HOST,
    port: REPLICATION_PORT,
    user: REPLICATION_USER,
    password: REPLICATION_PASSWORD,
    password_file: REPLICATION_PASSWORD_FILE,
    ssl: REPLICATION_SSL,
    ssl_ca: REPLICATION_SSL_CA,
    ssl_cert: REPLICATION_SSL_CERT,
    ssl_key: REPLICATION_SSL_KEY,
    jdbc_options: REPLICATION_JDBC_OPTIONS,
};
pub(super) const SCHEMA: ServerOptions = ServerOptions {
    host: SCHEMA_HOST,
    port: SCHEMA_PORT,
    user: SCHEMA_USER,
    password: SCHEMA_PASSWORD,
    password_file: SCHEMA_PASSWORD_FILE,
    ssl: SCHEMA_SSL,
    ssl_ca: SCHEMA_SSL_CA,
    ssl_cert: SCHEMA_SSL_CERT,
    ssl_key: SCHEMA_SSL_KEY,
    jdbc_options: SCHEMA_JDBC_OPTIONS,
};

impl ServerOptions {
    pub(super) fn all(&self) -> [&Spec; 10] {
        let Self { host, port, user, password, password_file, ssl, ssl_ca, ssl_cert, ssl_key, jdbc_options } = self;
        [host, port, user, password, password_file, ssl, ssl_ca, ssl_cert, ssl_key, jdbc_options]
    }
}
