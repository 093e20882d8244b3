//! The ways in which a handshake fails, sorted by their remedies.

use std::io;

use rustls::AlertDescription::{
    CloseNotify, HandshakeFailure, InsufficientSecurity, InternalError, ProtocolVersion, UserCanceled,
};
use rustls::CertificateError as Certificate;
use rustls::Error::{AlertReceived, DecryptError, InvalidCertificate, InvalidMessage, PeerIncompatible};

/// Why a handshake has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The two sides share no version or cipher.
    NothingInCommon,
    /// The server's certificate does not name its host.
    WrongName,
    /// The server's certificate has expired, or is not valid yet.
    OutOfDate,
    /// No trusted authority vouches for the server's certificate.
    Untrusted,
    /// The server does not accept the client's certificate, or the lack of one.
    ClientRejected,
    /// What the server sent is not TLS.
    NotTls,
    /// Anything else.
    Other,
}

impl Refusal {
    /// The kind of `error`.
    pub fn of(error: &rustls::Error) -> Self {
        match error {
            AlertReceived(HandshakeFailure | InsufficientSecurity | ProtocolVersion) | PeerIncompatible(_) => {
                Self::NothingInCommon
            }
            InvalidCertificate(Certificate::NotValidForName | Certificate::NotValidForNameContext { .. }) => {
                Self::WrongName
            }
            InvalidCertificate(
                Certificate::Expired
                | Certificate::ExpiredContext { .. }
                | Certificate::NotValidYet
                | Certificate::NotValidYetContext { .. },
            ) => Self::OutOfDate,
            InvalidCertificate(_) => Self::Untrusted,
            AlertReceived(_) => Self::ClientRejected,
            InvalidMessage(_) => Self::NotTls,
            _ => Self::Other,
        }
    }

    /// The refusal behind a failed read or write, with its cause. `None` if the connection was merely lost.
    pub fn within(error: &io::Error) -> Option<(Self, &rustls::Error)> {
        match error.get_ref()?.downcast_ref()? {
            DecryptError | AlertReceived(CloseNotify | InternalError | UserCanceled) => None,
            cause => Some((Self::of(cause), cause)),
        }
    }
}
