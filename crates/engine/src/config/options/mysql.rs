//! Options of the three servers: the one with the state, the one with the binlog, and the one with the schema.

use std::path::PathBuf;

use rowtide_mysql::SslMode;
use rowtide_options::{Text, choices, group, one_of, path, port, secret, text};

choices!(pub SslModes: SslMode {
    "DISABLED" => SslMode::Disabled,
    "PREFERRED" => SslMode::Preferred,
    "REQUIRED" => SslMode::Required,
    "VERIFY_CA" => SslMode::VerifyCa,
    "VERIFY_IDENTITY" => SslMode::VerifyIdentity,
});

group! {
    pub const MYSQL_GROUP = ("mysql", "The server");
    HOST: Text = text("host", "Server to follow, and to keep the state in.").default("localhost");
    PORT: u16 = port("port", "Its TCP port.").default("3306");
    USER: Option<Text> = text("user", "User to log in as. Required.");
    PASSWORD: Option<Text> = secret("password", "The user's password.");
    PASSWORD_FILE: Option<PathBuf> =
        path("password_file", "File that holds the password, on one line. It is read for each connection.").own();
    SSL: Option<SslModes> = one_of(
        "ssl",
        "Use of TLS. By default VERIFY_CA with `ssl_ca`, REQUIRED with `ssl_cert`, else PREFERRED.",
    );
    SSL_CA: Option<PathBuf> = path("ssl_ca", "PEM file of the authorities to trust, in place of the system's.").own();
    SSL_CERT: Option<PathBuf> = path("ssl_cert", "PEM file of the client's certificate.").own();
    SSL_KEY: Option<PathBuf> =
        path("ssl_key", "PEM file of the client's private key, unless that is in `ssl_cert`.").own();
    JDBC_OPTIONS: Option<Text> =
        secret("jdbc_options", "Connector/J options, as `a=1&b=2`. Those for TLS and timeouts apply.");
}

group! {
    pub const REPLICATION_GROUP = ("replication", "A separate server for the binlog");
    REPLICATION_HOST: Option<Text> = text("replication_host", "Server to follow, leaving only the state to `host`.");
    REPLICATION_PORT: u16 = port("replication_port", "Its TCP port.").default("3306");
    REPLICATION_USER: Option<Text> = text("replication_user", "User to log in as. Required with `replication_host`.");
    REPLICATION_PASSWORD: Option<Text> = secret("replication_password", "The user's password.");
    REPLICATION_PASSWORD_FILE: Option<PathBuf> =
        path("replication_password_file", "File that holds the password.").own();
    REPLICATION_SSL: Option<SslModes> = one_of("replication_ssl", "Use of TLS. By default as `ssl`.");
    REPLICATION_SSL_CA: Option<PathBuf> =
        path("replication_ssl_ca", "Authorities to trust. By default as `ssl_ca`.").own();
    REPLICATION_SSL_CERT: Option<PathBuf> =
        path("replication_ssl_cert", "Client certificate. By default as `ssl_cert`.").own();
    REPLICATION_SSL_KEY: Option<PathBuf> = path("replication_ssl_key", "Its private key.").own();
    REPLICATION_JDBC_OPTIONS: Option<Text> = secret("replication_jdbc_options", "Connector/J options for this server.");
}

group! {
    pub const SCHEMA_GROUP = ("schema", "A separate server for table definitions");
    SCHEMA_HOST: Option<Text> =
        text("schema_host", "Server to read definitions from, where the binlog comes through a proxy.");
    SCHEMA_PORT: u16 = port("schema_port", "Its TCP port.").default("3306");
    SCHEMA_USER: Option<Text> = text("schema_user", "User to log in as. Required with `schema_host`.");
    SCHEMA_PASSWORD: Option<Text> =
        secret("schema_password", "The user's password. It, or its file, is required with `schema_host`.");
    SCHEMA_PASSWORD_FILE: Option<PathBuf> = path("schema_password_file", "File that holds the password.").own();
    SCHEMA_SSL: Option<SslModes> =
        one_of("schema_ssl", "Use of TLS. By default the stricter of `ssl` and `replication_ssl`.");
    SCHEMA_SSL_CA: Option<PathBuf> =
        path("schema_ssl_ca", "Authorities to trust. By default as for the binlog's server.").own();
    SCHEMA_SSL_CERT: Option<PathBuf> =
        path("schema_ssl_cert", "Client certificate. By default as for the binlog's server.").own();
    SCHEMA_SSL_KEY: Option<PathBuf> = path("schema_ssl_key", "Its private key.").own();
    SCHEMA_JDBC_OPTIONS: Option<Text> = secret("schema_jdbc_options", "Connector/J options for this server.");
}
