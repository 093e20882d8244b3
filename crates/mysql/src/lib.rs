//! The connection to MySQL or MariaDB: login, TLS, queries, binlog dump and schema capture.

mod connection;
mod error;
mod login;
mod options;
mod quote;
mod row;
mod server_error;
mod tls;
mod wire;

pub use connection::Connection;
pub use error::{Error, Result};
pub use options::{ConnectOptions, Secret, SslMode, TlsOptions};
pub use quote::{quote_bytes, quote_name, quote_text};
pub use row::Row;
