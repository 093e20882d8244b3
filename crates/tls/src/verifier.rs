//! Judges the server's certificate as the `mysql` client does.
//!
//! rustls holds certificates to the rules of the web. Those of databases and brokers often predate them, so three more kinds
//! are accepted, none of which widens whom the user trusts:
//!
//! - X.509 v1, which MySQL 5.7 and the recipe in its manual make, if a trusted certificate signed it directly;
//! - a self-signed certificate that is itself among the trusted ones;
//! - a host name in the subject's common name, if there are no alternative names.
//!
//! In every mode the server must prove that it holds the certificate's key.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::prelude::{FromDer, X509Certificate, X509Version};

use crate::SslMode;

#[derive(Debug)]
pub(super) struct Verifier {
    mode: SslMode,
    trusted: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub(super) fn new(
        mode: SslMode,
        trusted: Vec<CertificateDer<'static>>,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        Self { mode, trusted, algorithms }
    }

    fn check_chain(&self, der: &CertificateDer, intermediates: &[CertificateDer], now: UnixTime) -> Result<(), Error> {
        let certificate = parse(der)?;
        if self.trusted.contains(der) {
            return check_dates(&certificate, now);
        }
        if certificate.version() == X509Version::V1 {
            let mut authorities = self.trusted.iter().filter_map(|der| parse(der).ok());
            if !authorities.any(|authority| has_signed(&authority, &certificate)) {
                return Err(CertificateError::UnknownIssuer.into());
            }
            return check_dates(&certificate, now);
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.trusted.iter().cloned());
        let certificate = ParsedCertificate::try_from(der)?;
        verify_server_cert_signed_by_trust_anchor(&certificate, &roots, intermediates, now, self.algorithms.all)
    }

    fn check_name(
        &self,
        der: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
    ) -> Result<(), Error> {
        let certificate = parse(der)?;
        if !matches!(certificate.subject_alternative_name(), Ok(None)) {
            return verify_server_name(&ParsedCertificate::try_from(der)?, host);
        }
        // Name constraints are enforced on alternative names only, so a common name must not get around them.
        let constrained = (self.trusted.iter().chain(intermediates))
            .filter_map(|der| parse(der).ok())
            .any(|authority| !matches!(authority.name_constraints(), Ok(None)));
        let names = certificate.subject().iter_common_name().filter_map(|name| name.as_str().ok());
        let presented: Vec<_> = names.map(str::to_owned).collect();
        if !constrained && presented.iter().any(|name| name.eq_ignore_ascii_case(&host.to_str())) {
            return Ok(());
        }
        let presented = presented.iter().map(|name| format!("{name:?}")).collect();
        Err(CertificateError::NotValidForNameContext { expected: host.to_owned(), presented }.into())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.mode {
            SslMode::Disabled | SslMode::Preferred | SslMode::Required => {}
            SslMode::VerifyCa => self.check_chain(certificate, intermediates, now)?,
            SslMode::VerifyIdentity => {
                self.check_chain(certificate, intermediates, now)?;
                self.check_name(certificate, intermediates, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.tbs_certificate.subject_pki.raw.into();
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        // Under TLS 1.2 a scheme does not fix the curve, so it may stand for several algorithms.
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| algorithms.iter());
        if algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok()) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.tbs_certificate.subject_pki.raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse<'a>(der: &'a CertificateDer) -> Result<X509Certificate<'a>, Error> {
    X509Certificate::from_der(der).map(|(_, certificate)| certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn has_signed(authority: &X509Certificate, certificate: &X509Certificate) -> bool {
    authority.subject().as_raw() == certificate.issuer().as_raw()
        && certificate.verify_signature(Some(authority.public_key())).is_ok()
}

fn check_dates(certificate: &X509Certificate, now: UnixTime) -> Result<(), Error> {
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    match certificate.validity() {
        validity if now < validity.not_before.timestamp() => Err(CertificateError::NotValidYet.into()),
        validity if now > validity.not_after.timestamp() => Err(CertificateError::Expired.into()),
        _ => Ok(()),
    }
}
