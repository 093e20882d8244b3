//! How much is asked of TLS, and with which files.

use std::path::PathBuf;

/// How much is asked of TLS. The modes are those of the `mysql` client's `--ssl-mode`, and a stricter one is greater.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    /// No TLS.
    #[default]
    Disabled,
    /// TLS if the server has it, with any certificate.
    Preferred,
    /// TLS, with any certificate.
    Required,
    /// TLS, with a certificate from a trusted authority.
    VerifyCa,
    /// TLS, with a certificate from a trusted authority that names the host.
    VerifyIdentity,
}

impl SslMode {
    /// Whether the server has to prove who it is.
    pub fn verifies(self) -> bool {
        matches!(self, Self::VerifyCa | Self::VerifyIdentity)
    }
}

/// The TLS mode and its PEM files. They are read at each connection, so renewed files need no restart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TlsOptions {
    /// How much is asked.
    pub mode: SslMode,
    /// The file of trusted authorities. Without it, the system's are trusted.
    pub ca: Option<PathBuf>,
    /// The client's certificate, followed by any intermediates.
    pub cert: Option<PathBuf>,
    /// The client's private key. Without it, the key is looked for in `cert`.
    pub key: Option<PathBuf>,
}
