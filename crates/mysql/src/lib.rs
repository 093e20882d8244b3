//! The connection to MySQL or MariaDB: login, TLS, queries, binlog dump and schema capture.

mod binlog_status;
mod capture;
mod connection;
mod dump;
mod error;
mod login;
mod options;
mod quote;
mod row;
mod server_error;
mod server_info;
mod tls;
mod wire;

pub use capture::{capture_catalog, capture_tables, tables_under_ddl};
pub use connection::Connection;
pub use dump::{Dump, DumpMode, Interrupter};
pub use error::{Error, Result};
pub use options::{ConnectOptions, Secret, SslMode, TlsOptions};
pub use quote::{quote_bytes, quote_name, quote_text};
pub use row::Row;
pub use server_info::ServerInfo;
