//! What can go wrong, sorted by what happens next: try again, or stop with a remedy.

use std::io;
use std::time::Duration;

use crate::code;
use crate::server_error::ServerError;

/// The result of talking to a server.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure in talking to a server. Its message names the server, the cause and the remedy, and never a password.
#[derive(Debug, thiserror::Error)]
#[error("server {server}: {cause}")]
pub struct Error {
    server: String,
    cause: Box<Cause>,
}

impl Error {
    pub(crate) fn new(server: &str, cause: impl Into<Cause>) -> Self {
        Self { server: server.to_owned(), cause: Box::new(cause.into()) }
    }

    /// Whether the same request may succeed on a new connection, with nobody changing anything.
    pub fn is_transient(&self) -> bool {
        match &*self.cause {
            Cause::Unreachable(_)
            | Cause::Lost(_)
            | Cause::Closed
            | Cause::Silent(_)
            | Cause::OutOfStep
            | Cause::Passing(_) => true,
            Cause::Server(error) => error.is_transient(),
            Cause::Refused { .. }
            | Cause::LoginRefused { .. }
            | Cause::Denied { .. }
            | Cause::Protocol(_)
            | Cause::PacketTooLarge
            | Cause::Plugin { .. }
            | Cause::CleartextUnverified
            | Cause::NoTls
            | Cause::NoCommonTls(_)
            | Cause::Tls { .. }
            | Cause::TlsSetup(_)
            | Cause::NoSuchPlace(_)
            | Cause::Unfit(_) => false,
        }
    }

    /// The server's error number, if the server reported the failure.
    pub fn code(&self) -> Option<u16> {
        self.server_error().map(|error| error.code)
    }

    /// Whether the server has said that it cannot give that part of its binlog.
    pub fn is_refused_binlog(&self) -> bool {
        self.code() == Some(code::FATAL_ERROR_READING_BINLOG) && !self.is_transient()
    }

    /// Whether the server's binlog lacks the part that was asked for, or cannot be read there.
    pub fn is_missing_binlog(&self) -> bool {
        self.is_refused_binlog() || matches!(*self.cause, Cause::NoSuchPlace(_))
    }

    /// Whether the server has reported one of these [`code`]s.
    pub fn has_code(&self, codes: &[u16]) -> bool {
        self.code().is_some_and(|code| codes.contains(&code))
    }

    /// Whether a table or its database is missing.
    pub fn is_missing_table(&self) -> bool {
        self.has_code(&[code::BAD_DB, code::NO_SUCH_TABLE])
    }

    /// Whether a database, a table or a column is closed to the account.
    pub fn is_denied_table(&self) -> bool {
        self.has_code(&[code::DBACCESS_DENIED, code::TABLEACCESS_DENIED, code::COLUMNACCESS_DENIED])
    }

    /// Whether a table or its database is missing, or is closed to the account.
    pub fn is_out_of_reach(&self) -> bool {
        self.is_missing_table() || self.is_denied_table()
    }

    /// Whether the account may not do what was asked.
    pub fn is_missing_grant(&self) -> bool {
        matches!(*self.cause, Cause::Denied { .. })
    }

    /// Whether the server would not let the account in, or TLS has failed.
    pub fn is_refused_login(&self) -> bool {
        use Cause::{CleartextUnverified, LoginRefused, NoCommonTls, NoTls, Plugin, Tls, TlsSetup};
        matches!(
            *self.cause,
            LoginRefused { .. }
                | Plugin { .. }
                | CleartextUnverified
                | NoTls
                | NoCommonTls(_)
                | Tls { .. }
                | TlsSetup(_)
        )
    }

    /// Whether the server gave a query up because it had run for as long as it was allowed.
    pub fn is_time_limit(&self) -> bool {
        matches!(self.code(), Some(code::QUERY_TIMEOUT | code::MARIADB_STATEMENT_TIMEOUT | code::FILSORT_ABORT))
    }

    /// Whether a row was too large for the server's sort buffer.
    pub fn is_out_of_sort_memory(&self) -> bool {
        self.code() == Some(code::OUT_OF_SORTMEMORY)
    }

    fn server_error(&self) -> Option<&ServerError> {
        match &*self.cause {
            Cause::Server(error)
            | Cause::Passing(error)
            | Cause::Refused { error, .. }
            | Cause::LoginRefused { error, .. }
            | Cause::Denied { error, .. } => Some(error),
            _ => None,
        }
    }

    /// Lets a caller that knows what was asked say what the server's error means.
    pub(crate) fn explained(self, explain: impl FnOnce(ServerError) -> Cause) -> Self {
        let cause = match *self.cause {
            Cause::Server(error) => explain(error),
            cause => cause,
        };
        Self { server: self.server, cause: Box::new(cause) }
    }
}

/// Turns the server's refusal into `None`, for requests that the caller can do without.
pub(crate) fn if_allowed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code().is_some() && !error.is_transient() => Ok(None),
        result => result.map(Some),
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("cannot connect: {0}. Check the host and port, and that the server is running and listens there")]
    Unreachable(io::Error),
    #[error("the connection was lost: {0}")]
    Lost(io::Error),
    #[error("the connection was closed")]
    Closed,
    #[error("the connection was silent for {0:?}")]
    Silent(Duration),
    #[error("the connection cannot be used after an unfinished request")]
    OutOfStep,

    /// The server's error, judged by its number alone.
    #[error(transparent)]
    Server(#[from] ServerError),
    /// The server's error, known to pass by itself.
    #[error(transparent)]
    Passing(ServerError),
    /// The server's error, known to need an operator.
    #[error("{error}. {remedy}")]
    Refused { error: ServerError, remedy: String },
    #[error("{error}. {remedy}")]
    LoginRefused { error: ServerError, remedy: &'static str },
    #[error("{error}. Run: {grant}")]
    Denied { error: ServerError, grant: String },

    #[error("unreadable {0}. Check that the port is that of a MySQL or MariaDB server's classic protocol")]
    Protocol(&'static str),
    #[error("a packet is larger than 1 GiB, the protocol's limit")]
    PacketTooLarge,
    #[error(
        "cannot log in with the plugin {name:?}: {why}. Use an account with caching_sha2_password, \
         mysql_native_password, sha256_password or ed25519"
    )]
    Plugin { name: String, why: String },
    #[error(
        "the account's login sends the password in the clear, which needs TLS with a verified certificate. Set \
         --ssl=VERIFY_IDENTITY, with --ssl_ca if the system does not trust the server's"
    )]
    CleartextUnverified,

    #[error("it does not offer TLS. Give the server a certificate (ssl_cert, ssl_key), or set --ssl=PREFERRED")]
    NoTls,
    #[error(
        "no TLS version and cipher in common ({0}). rowtide needs TLS 1.3, or TLS 1.2 with ECDHE and AES-GCM or \
         ChaCha20, which MySQL 5.7 has from 5.7.28 on. Upgrade the server, widen its tls_version and ssl_cipher, or \
         use a tunnel and --ssl=DISABLED"
    )]
    NoCommonTls(String),
    #[error("TLS failed: {why}. {remedy}")]
    Tls { why: String, remedy: &'static str },
    #[error(transparent)]
    TlsSetup(#[from] rowtide_tls::SetupError),

    /// A dump cannot begin where it is asked to. The text holds the remedy.
    #[error("{0}")]
    NoSuchPlace(String),
    /// The server works, but not in a way that rowtide can follow. The text holds the remedy.
    #[error("{0}")]
    Unfit(String),
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Closed,
            // How a socket reports its timeout. The system's words for it are "Resource temporarily unavailable".
            io::ErrorKind::WouldBlock => Self::Lost(io::ErrorKind::TimedOut.into()),
            _ => Self::Lost(error),
        }
    }
}
