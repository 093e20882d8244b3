//! A rustls configuration from [`TlsOptions`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys};

use crate::verifier::Verifier;
use crate::{SslMode, TlsOptions};

/// Why TLS cannot be set up, before any server is spoken to.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A private key was given without its certificate.
    #[error("TLS failed: --{0}_key has no certificate. Add --{0}_cert")]
    KeyAlone(&'static str),
    /// A file is missing, or does not hold what it should.
    #[error("cannot use --{option} {path:?}: {why}. It must be a readable PEM file, not encrypted")]
    File {
        /// The option that names it.
        option: String,
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// The library does not work.
    #[error("TLS failed: {0}")]
    Library(#[from] rustls::Error),
}

/// Reads the files of `options`. Errors call them `PREFIX_ca`, `PREFIX_cert` and `PREFIX_key`.
pub fn client_config(options: &TlsOptions, prefix: &'static str) -> Result<ClientConfig, SetupError> {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = Arc::new(ring::default_provider());
    let trusted = match (options.mode, &options.ca) {
        (SslMode::Disabled | SslMode::Preferred | SslMode::Required, _) => Vec::new(),
        (_, Some(path)) => certificates(format!("{prefix}_ca"), path)?,
        (_, None) => rustls_native_certs::load_native_certs().certs,
    };
    let verifier = Verifier::new(options.mode, trusted, provider.signature_verification_algorithms);
    let identity = identity(options, prefix, &provider)?;

    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
        None => builder.with_no_client_auth(),
    })
}

fn identity(
    options: &TlsOptions,
    prefix: &'static str,
    provider: &CryptoProvider,
) -> Result<Option<CertifiedKey>, SetupError> {
    let Some(cert) = &options.cert else {
        return options.key.as_ref().map_or(Ok(None), |_| Err(SetupError::KeyAlone(prefix)));
    };
    let chain = certificates(format!("{prefix}_cert"), cert)?;
    let path = options.key.as_ref().unwrap_or(cert);
    let unusable = |why: String| SetupError::File { option: format!("{prefix}_key"), path: path.clone(), why };
    let key = PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(describe(error, "private key")))?;
    let key = provider.key_provider.load_private_key(key).map_err(|error| unusable(error.to_string()))?;
    let identity = CertifiedKey::new(chain, key);
    // Any other complaint is about a certificate that rustls cannot read, X.509 v1 say, and the server can.
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        return Err(unusable(format!("it is not the key of --{prefix}_cert")));
    }
    Ok(Some(identity))
}

fn certificates(option: String, path: &Path) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|found| if found.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(found) })
        .map_err(|error| SetupError::File { option, path: path.to_owned(), why: describe(error, "certificate") })
}

/// The parser's own messages may quote the file, which may hold a key.
fn describe(error: pem::Error, wanted: &str) -> String {
    match error {
        pem::Error::Io(error) => error.to_string(),
        _ => format!("it holds no readable {wanted}"),
    }
}
