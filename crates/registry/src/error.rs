//! The ways in which a call fails, sorted by what is to happen next.

use rowtide_tls::SetupError;

const CHECK_URL: &str = "Check `debezium.schema.registry.url`; Apicurio's ends in a path such as /apis/ccompat/v7";

/// Why a call has failed. The text continues a sentence that starts with the registry's name, and holds no secret.
#[derive(Debug, Clone, thiserror::Error)]
pub enum RegistryError {
    /// There was no answer.
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    /// It has answered that it cannot serve at present.
    #[error("is not serving (HTTP {0})")]
    Busy(u16),
    /// The login is missing or wrong, or lacks a right.
    #[error(
        "has refused the login (HTTP {0}). Check `debezium.basic.auth.user.info` or `debezium.bearer.auth.token`, and that \
         the account may read and write these subjects"
    )]
    Denied(u16),
    /// The schema does not agree with the subject's earlier ones.
    #[error("finds the schema incompatible")]
    Incompatible,
    /// There is no such subject, schema or path.
    #[error("does not know the path (HTTP 404). {CHECK_URL}")]
    NotFound,
    /// Any other refusal.
    #[error("has refused the request (HTTP {status}: {message:?}). Its log says more. {CHECK_URL}")]
    Refused {
        /// The status of its answer.
        status: u16,
        /// The start of its reason.
        message: String,
    },
    /// The answer is not a registry's.
    #[error("has given an answer that is not of Confluent's API. {CHECK_URL}")]
    Unintelligible,
    /// The two sides do not accept each other.
    #[error(
        "has failed the TLS handshake: {0}. Name its authority with `registry_ssl_ca`, use the host name in its certificate, \
         and give `registry_ssl_cert` if it wants one"
    )]
    Handshake(String),
    /// A file for TLS cannot be used.
    #[error("is not called: {0}")]
    TlsFile(#[from] SetupError),
    /// The login cannot be sent.
    #[error("is not called: {0}")]
    Login(String),
}

impl RegistryError {
    /// Whether the same call may succeed later, without anybody's help.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Busy(_))
    }
}
