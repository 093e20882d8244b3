//! Logins and TLS, against a server that says which login it has got.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::{fs, thread};

use rowtide_testkit::{Certificates, Folder};
use rowtide_tls::SslMode;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

/// Answers one request with `status`, and with its `Authorization` as the schema.
fn answer(stream: impl Read + Write, status: u16) {
    let mut stream = BufReader::new(stream);
    let head = Vec::from_iter((&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let login = head.iter().find_map(|line| line.strip_prefix("authorization: "));
    let body = json!({ "schema": login.unwrap_or("none") }).to_string();
    let _ = write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}", body.len());
}

/// The URL of a server that takes one connection.
fn serve(status: u16, tls: Option<Arc<ServerConfig>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
    thread::spawn(move || match (listener.accept().unwrap().0, tls) {
        (stream, None) => answer(stream, status),
        (stream, Some(tls)) => answer(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), status),
    });
    url
}

fn registry(urls: &[String], login: Option<Login>) -> Registry {
    let addresses = urls.iter().map(|url| Address::parse(url).unwrap()).collect();
    let tls = TlsOptions { mode: SslMode::VerifyIdentity, ..TlsOptions::default() };
    Registry { addresses, login, tls, timeout: Duration::from_secs(60) }
}

#[test]
fn each_login_is_sent_and_the_next_address_is_tried() {
    let folder = Folder::create();
    fs::write(folder.join("token"), "\u{feff}abc\r\n").unwrap();
    let logins = [
        (Login::Basic(Secret::Given("ann:pw".to_owned())), "Basic YW5uOnB3"),
        (Login::Bearer(Secret::InFile(folder.join("token"), "option")), "Bearer abc"),
    ];
    for (login, header) in logins {
        assert_eq!(registry(&[serve(503, None), serve(200, None)], Some(login)).schema(1).unwrap().unwrap(), header);
    }
    let may_pass = |status| registry(&[serve(status, None)], None).schema(1).unwrap_err().may_pass();
    assert_eq!([401, 409, 302, 429, 500].map(may_pass), [false, false, false, true, true]);
}

#[test]
fn only_a_server_that_the_authority_vouches_for_is_called() {
    let certificates = Certificates::generate();
    let call = |identity: &rowtide_testkit::Identity, ca: &std::path::Path| {
        let chain = vec![CertificateDer::from_pem_file(&identity.cert).unwrap()];
        let provider = Arc::clone(rowtide_tls::client_config(&TlsOptions::default(), "").unwrap().crypto_provider());
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config =
            config.with_no_client_auth().with_single_cert(chain, PrivateKeyDer::from_pem_file(&identity.key).unwrap());
        let mut registry = registry(&[serve(200, Some(Arc::new(config.unwrap())))], None);
        registry.tls.ca = Some(ca.to_owned());
        registry.schema(1)
    };
    assert_eq!(call(&certificates.server, &certificates.ca).unwrap().unwrap(), "none");
    for (identity, ca) in
        [(&certificates.server, &certificates.stranger_ca), (&certificates.misnamed_server, &certificates.ca)]
    {
        assert!(matches!(call(identity, ca), Err(RegistryError::Handshake(_))));
    }
}
