//! The connection to MySQL or MariaDB: login, TLS, queries, binlog dump, schema capture and table reads.
//!
//! All I/O blocks, and no wait for a server is without a limit. Every failure is an [`Error`] that is either
//! [transient](Error::is_transient) or names its remedy; retrying is the caller's business.
//!
//! ```no_run
//! use rowtide_mysql::{ConnectOptions, Connection, DumpMode, Secret};
//!
//! let options = ConnectOptions { user: "cdc".into(), password: Secret::new("secret"), ..ConnectOptions::default() };
//! let mut connection = Connection::open(&options)?;
//! connection.server_info()?.check_source(false)?;
//! let start = connection.current_position(false)?;
//! let mode = DumpMode::Follow { server_id: 6379, heartbeat: std::time::Duration::from_secs(5) };
//! let mut dump = connection.dump(&start, mode)?;
//! while let Some(event) = dump.next_event()? {
//!     println!("an event of {} bytes", event.len());
//! }
//! # Ok::<(), rowtide_mysql::Error>(())
//! ```

mod binlog_status;
mod capture;
pub mod code;
mod connection;
mod dump;
mod error;
mod login;
mod options;
mod password;
mod prepared;
mod quote;
mod read;
mod replication;
mod row;
mod server_error;
mod server_info;
mod shortfall;
mod tls;
mod watermark;
mod wire;

pub use capture::{capture_catalog, capture_tables, holding_off_ddl, tables_under_ddl};
pub use connection::Connection;
pub use dump::{Dump, DumpMode, Interrupter};
pub use error::{Error, Result};
pub use options::{ConnectOptions, Secret};
pub use password::PasswordFile;
pub use quote::{quote_bytes, quote_name, quote_text};
pub use read::{Images, Key, KeyReader, Selection, TableRows, TableShape, stored_as};
pub use replication::Replication;
pub use row::Row;
pub use rowtide_tls::{SslMode, TlsOptions};
pub use server_info::ServerInfo;
pub use watermark::PendingWatermark;
