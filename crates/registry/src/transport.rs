//! One request to one address.

use std::path::Path;
use std::sync::Arc;

use rowtide_tls::{Refusal, TlsOptions};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value;
use ureq::Agent;
use ureq::http::Request;
use ureq::tls::{Certificate, ClientCert, PrivateKey, TlsConfig};

use crate::{Address, Registry, RegistryError};

const CONTENT_TYPE: &str = "application/vnd.schemaregistry.v1+json";
/// The longest answer is the list of all subjects.
const MAX_ANSWER_BYTES: u64 = 32 << 20;
const MAX_MESSAGE_CHARS: usize = 200;

/// Posts `body`, or without one gets `path`.
pub(crate) fn call(
    registry: &Registry,
    address: &Address,
    path: &str,
    body: Option<&Value>,
) -> Result<Value, RegistryError> {
    let mut request = Request::builder().uri(format!("{}{path}", address.url()));
    request = request.header("Accept", format!("{CONTENT_TYPE}, application/json"));
    if let Some(login) = registry.login.as_ref().or(address.login.as_ref()) {
        request = request.header("Authorization", login.header()?);
    }
    // A redirect or a proxy would take the login elsewhere.
    let mut config = Agent::config_builder().max_redirects(0).proxy(None).http_status_as_error(false);
    if address.has_tls() {
        config = config.tls_config(tls_config(&registry.tls)?);
    }
    let agent = config.timeout_global(Some(registry.timeout)).build().new_agent();
    let answer = match body {
        Some(body) => {
            request.method("POST").header("Content-Type", CONTENT_TYPE).body(body.to_string()).map(|it| agent.run(it))
        }
        None => request.body(()).map(|it| agent.run(it)),
    };
    let mut answer = answer.map_err(|_| RegistryError::NotFound)?.map_err(failure)?;
    let status = answer.status().as_u16();
    let bytes = answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec().map_err(failure)?;
    let json = serde_json::from_slice::<Value>(&bytes);
    match status {
        200..300 => json.map_err(|_| RegistryError::Unintelligible),
        401 | 403 => Err(RegistryError::Denied(status)),
        404 => Err(RegistryError::NotFound),
        409 => Err(RegistryError::Incompatible),
        408 | 429 | 500.. => Err(RegistryError::Busy(status)),
        _ => {
            let json = json.unwrap_or_default();
            let message = json["message"].as_str().unwrap_or_default().chars().take(MAX_MESSAGE_CHARS).collect();
            Err(RegistryError::Refused { status, message })
        }
    }
}

fn failure(error: ureq::Error) -> RegistryError {
    match &error {
        ureq::Error::Io(cause) if let Some((_, refusal)) = Refusal::within(cause) => {
            RegistryError::Handshake(refusal.to_string())
        }
        ureq::Error::Rustls(_) | ureq::Error::Tls(_) => RegistryError::Handshake(error.to_string()),
        ureq::Error::Protocol(_) | ureq::Error::BodyExceedsLimit(_) => RegistryError::Unintelligible,
        _ => RegistryError::Unreachable(error.to_string()),
    }
}

fn tls_config(options: &TlsOptions) -> Result<TlsConfig, RegistryError> {
    // ureq takes no finished configuration. This one checks the files, and names what is wrong with them.
    let provider = Arc::clone(rowtide_tls::client_config(options, "registry_ssl")?.crypto_provider());
    let own = |certificates: Vec<CertificateDer<'_>>| {
        Vec::from_iter(certificates.iter().map(|certificate| Certificate::from_der(certificate).to_owned()))
    };
    let in_file = |path: &Path| own(CertificateDer::pem_file_iter(path).into_iter().flatten().flatten().collect());
    let roots = options.ca.as_deref().map_or_else(|| own(rustls_native_certs::load_native_certs().certs), in_file);
    let identity = options.cert.as_ref().and_then(|cert| {
        let key = PrivateKey::from_pem(&std::fs::read(options.key.as_ref().unwrap_or(cert)).ok()?).ok()?;
        Some(ClientCert::new_with_certs(&in_file(cert), key))
    });
    let config = TlsConfig::builder().root_certs(roots.into()).client_cert(identity);
    Ok(config.unversioned_rustls_crypto_provider(provider).build())
}
