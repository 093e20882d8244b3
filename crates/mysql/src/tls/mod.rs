//! TLS sessions from [`TlsOptions`], and what their failures mean.

mod verifier;

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{AlertDescription, CertificateError, ClientConfig, ClientConnection, InconsistentKeys};

use self::verifier::Verifier;
use crate::error::Cause;
use crate::options::{ConnectOptions, SslMode, TlsOptions};

/// A session that has not sent anything yet.
pub(crate) fn session(options: &ConnectOptions) -> Result<ClientConnection, Cause> {
    let tls = &options.tls;
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(ring::default_provider());
    let verifies = matches!(tls.mode, SslMode::VerifyCa | SslMode::VerifyIdentity);
    let trusted = if verifies { authorities(tls)? } else { Vec::new() };
    let verifier = Verifier::new(tls.mode, trusted, provider.signature_verification_algorithms);
    let identity = identity(tls, &provider)?;

    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| explain(&error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
        None => builder.with_no_client_auth(),
    };
    let name = ServerName::try_from(options.bare_host().to_owned())
        .map_err(|error| Cause::Tls { why: error.to_string(), remedy: "Give the host as a DNS name or an address" })?;
    ClientConnection::new(Arc::new(config), name).map_err(|error| explain(&error))
}

fn authorities(tls: &TlsOptions) -> Result<Vec<CertificateDer<'static>>, Cause> {
    match &tls.ca {
        Some(path) => certificates("ssl_ca", path),
        None => Ok(rustls_native_certs::load_native_certs().certs),
    }
}

fn identity(tls: &TlsOptions, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, Cause> {
    let Some(cert) = &tls.cert else {
        let alone = || Cause::Tls { why: "--ssl_key has no certificate".to_owned(), remedy: "Add --ssl_cert" };
        return tls.key.as_ref().map_or(Ok(None), |_| Err(alone()));
    };
    let chain = certificates("ssl_cert", cert)?;
    let path = tls.key.as_ref().unwrap_or(cert);
    let unusable = |why: String| Cause::TlsFile { option: "ssl_key", path: path.clone(), why };
    let key = PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(describe(error, "private key")))?;
    let key = provider.key_provider.load_private_key(key).map_err(|error| unusable(error.to_string()))?;
    let identity = CertifiedKey::new(chain, key);
    // Any other complaint is about a certificate that rustls cannot read, X.509 v1 say, and the server can.
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(unusable("it is not the key of --ssl_cert".to_owned()));
    }
    Ok(Some(identity))
}

fn certificates(option: &'static str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Cause> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) })
        .map_err(|error| Cause::TlsFile { option, path: path.to_owned(), why: describe(error, "certificate") })
}

/// The parser's own messages may quote the file, which may hold a key.
fn describe(error: pem::Error, wanted: &str) -> String {
    match error {
        pem::Error::Io(error) => error.to_string(),
        _ => format!("it holds no readable {wanted}"),
    }
}

/// Tells a refused handshake from a lost connection. It is for the whole login, since under TLS 1.3 the server's
/// verdict on the client's certificate comes after the handshake.
pub(crate) fn explain_io(error: io::Error, may_use_yassl: bool) -> Cause {
    use AlertDescription::{CloseNotify, InternalError, UserCanceled};
    use rustls::Error::{AlertReceived, DecryptError, InvalidMessage};

    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        // yaSSL sends no alert, and the server goes on in the clear. So does any server that is tired of waiting.
        Some(garbled @ InvalidMessage(_)) if may_use_yassl => Cause::NoCommonTls(garbled.to_string()),
        Some(InvalidMessage(_) | DecryptError | AlertReceived(CloseNotify | InternalError | UserCanceled)) => {
            error.into()
        }
        Some(refusal) => explain(refusal),
        None if error.kind() == ErrorKind::WouldBlock => Cause::Lost(ErrorKind::TimedOut.into()),
        None => error.into(),
    }
}

fn explain(error: &rustls::Error) -> Cause {
    use AlertDescription::{HandshakeFailure, InsufficientSecurity, ProtocolVersion};
    use rustls::Error::{AlertReceived, InvalidCertificate, PeerIncompatible};

    let remedy = match error {
        AlertReceived(HandshakeFailure | InsufficientSecurity | ProtocolVersion) | PeerIncompatible(_) => {
            return Cause::NoCommonTls(error.to_string());
        }
        InvalidCertificate(CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. }) => {
            "Connect by a name that the server's certificate holds, or set --ssl=VERIFY_CA"
        }
        InvalidCertificate(
            CertificateError::Expired
            | CertificateError::ExpiredContext { .. }
            | CertificateError::NotValidYet
            | CertificateError::NotValidYetContext { .. },
        ) => "Renew the server's certificate, or correct this machine's clock",
        InvalidCertificate(_) => "Point --ssl_ca at the authority that signed the server's certificate",
        AlertReceived(_) => "Check that --ssl_cert is current, and signed by an authority in the server's ssl_ca",
        _ => "Check the server's TLS settings",
    };
    Cause::Tls { why: error.to_string(), remedy }
}
