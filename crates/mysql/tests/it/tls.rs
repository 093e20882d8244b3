//! Each mode, with right and wrong certificates.

use std::fs;
use std::path::{Path, PathBuf};

use pem::Pem;
use rcgen::{CertificateParams, CertifiedIssuer, DnType, KeyPair, SigningKey, date_time_ymd};
use rowtide_mysql::SslMode::{Disabled, Preferred, Required, VerifyCa, VerifyIdentity};
use rowtide_mysql::{ConnectOptions, Connection, Result, SslMode, TlsOptions};
use rowtide_testkit::{Certificates, Folder, Identity, Kind, Port, Server, ServerBuilder};
use rustls::pki_types::CertificateDer;
use x509_parser::prelude::{FromDer, X509Certificate};

use crate::{assert_refused, on, options_of};

fn trusting(mode: SslMode, ca: &Path) -> TlsOptions {
    TlsOptions { mode, ca: Some(ca.to_owned()), ..TlsOptions::default() }
}

/// Whether the session is encrypted, by the server's account.
fn open(options: ConnectOptions, tls: TlsOptions) -> Result<bool> {
    let mut session = Connection::open(&ConnectOptions { tls, ..options })?;
    let has_cipher = session.query("SHOW SESSION STATUS LIKE 'Ssl_cipher'")?[0].text(1) != Some("");
    assert_eq!(session.is_encrypted(), has_cipher);
    Ok(has_cipher)
}

fn presenting(kind: Kind, ca: &Path, identity: &Identity, version: &str) -> ServerBuilder {
    let files = [("ca", ca), ("cert", &identity.cert), ("key", &identity.key)];
    let flags = files.map(|(name, file)| format!("--ssl-{name}={}", file.display()));
    Server::builder(kind).flags(flags).flag(format!("--tls-version={version}"))
}

#[test]
fn each_mode_checks_what_it_promises() {
    let made = Certificates::generate();
    for (kind, version) in [(Kind::MySql84, "TLSv1.3"), (Kind::MariaDb, "TLSv1.2")] {
        let server = presenting(kind, &made.ca, &made.server, version).start();
        let with = |mode, ca| open(server.options(), trusting(mode, ca));

        assert!(!with(Disabled, &made.ca).unwrap());
        for mode in [Preferred, Required] {
            assert!(with(mode, &made.stranger_ca).unwrap());
        }
        for mode in [VerifyCa, VerifyIdentity] {
            assert!(with(mode, &made.ca).unwrap());
            assert_refused(with(mode, &made.stranger_ca), &["--ssl_ca"]);
            assert_refused(open(server.options(), TlsOptions { mode, ..TlsOptions::default() }), &["--ssl_ca"]);
        }

        server.sql("CREATE USER certified REQUIRE X509");
        let as_client = |identity: Option<&Identity>| {
            let (cert, key) = identity.map(|identity| (identity.cert.clone(), identity.key.clone())).unzip();
            open(options_of(&server, "certified", ""), TlsOptions { cert, key, ..trusting(VerifyCa, &made.ca) })
        };
        assert!(as_client(Some(&made.client)).unwrap());
        assert_refused(as_client(None), &["denied", "client certificate"]);
        assert_refused(as_client(Some(&Certificates::generate().client)), &["--ssl_cert"]);

        server.sql("SET GLOBAL require_secure_transport = ON");
        assert_refused(with(Disabled, &made.ca), &[if kind == Kind::MariaDb { "TLS" } else { "--ssl=REQUIRED" }]);
    }

    let server = presenting(Kind::MariaDb, &made.ca, &made.misnamed_server, "TLSv1.3").start();
    let with = |mode| open(server.options(), trusting(mode, &made.ca));
    assert!(with(VerifyCa).unwrap());
    assert_refused(with(VerifyIdentity), &["elsewhere.invalid", "--ssl=VERIFY_CA"]);
}

#[test]
fn mysqls_own_certificates_pass_all_but_the_name_check() {
    for kind in [Kind::MySql80, Kind::MySql84, Kind::MySql96] {
        on(kind, |server| {
            let file = |name| server.data_dir().join(name);
            let (cert, key) = (Some(file("client-cert.pem")), Some(file("client-key.pem")));
            assert!(open(server.options(), TlsOptions { cert, key, ..trusting(VerifyCa, &file("ca.pem")) }).unwrap());
            assert_refused(open(server.options(), trusting(VerifyIdentity, &file("ca.pem"))), &["Auto_Generated"]);
        });
    }
}

#[test]
fn a_server_without_tls_passes_only_as_preferred() {
    on(Kind::MySql57, |server| {
        let with = |mode| open(server.options(), TlsOptions { mode, ..TlsOptions::default() });
        assert!(!with(Preferred).unwrap());
        for mode in [Required, VerifyCa, VerifyIdentity] {
            assert_refused(with(mode), &["does not offer TLS"]);
        }
    });
}

#[test]
fn a_server_with_only_old_ciphers_passes_only_as_preferred() {
    // They need an RSA key, which MySQL 8 makes for itself. yaSSL reads it only without its PKCS #8 wrapping.
    const WRAPPING: usize = 26;
    on(Kind::MySql80, |lender| {
        let (file, folder) = (|name| lender.data_dir().join(name), Folder::create());
        let identity = Identity { cert: file("server-cert.pem"), key: folder.join("key.pem") };
        let wrapped = pem::parse(fs::read(file("server-key.pem")).unwrap()).unwrap();
        fs::write(&identity.key, pem::encode(&Pem::new("RSA PRIVATE KEY", &wrapped.contents()[WRAPPING..]))).unwrap();
        for (kind, version) in [(Kind::MySql57, "TLSv1.1"), (Kind::MariaDb, "TLSv1.2")] {
            let server = presenting(kind, &file("ca.pem"), &identity, version).flag("--ssl-cipher=AES256-SHA").start();
            let with = |mode| open(server.options(), TlsOptions { mode, ..TlsOptions::default() });
            assert_refused(with(Required), &["in common", "Upgrade"]);
            assert!(!with(Preferred).unwrap());
        }
    });
}

#[test]
fn unusable_files_are_named() {
    let made = Certificates::generate();
    let with = |ca: &Path, cert: &PathBuf, key: &PathBuf| {
        let tls = TlsOptions { cert: Some(cert.clone()), key: Some(key.clone()), ..trusting(VerifyCa, ca) };
        let port = Port::reserve();
        open(ConnectOptions { host: "127.0.0.1".to_owned(), port: port.number(), ..ConnectOptions::default() }, tls)
    };
    let Identity { cert, key } = &made.client;
    assert_refused(with(&made.ca.with_extension("absent"), cert, key), &["--ssl_ca", "ca.absent"]);
    assert_refused(with(&made.ca, key, key), &["--ssl_cert", "no readable certificate"]);
    assert_refused(with(&made.ca, cert, cert), &["--ssl_key", "no readable private key"]);
    assert_refused(with(&made.ca, cert, &made.server.key), &["--ssl_key", "not the key"]);
}

#[test]
fn certificates_that_predate_the_webs_rules_are_verified_too() {
    let folder = Folder::create();
    let authority = || CertifiedIssuer::self_signed(named("old authority"), KeyPair::generate().unwrap()).unwrap();
    let (ca, namesake) = (authority(), authority());
    let save_authority =
        |name, der: &CertificateDer, key: &KeyPair| save(&folder, name, &as_version_1(der, key), key).cert;
    let (ca_file, namesake_file) =
        (save_authority("ca", ca.der(), ca.key()), save_authority("other", namesake.der(), namesake.key()));
    let issue = |name, params: CertificateParams| {
        let key = KeyPair::generate().unwrap();
        save(&folder, name, &as_version_1(params.signed_by(&key, &ca).unwrap().der(), ca.key()), &key)
    };

    let start = |identity: &Identity, version| presenting(Kind::MariaDb, &ca_file, identity, version).start();

    let (current, client) = (issue("current", named("127.0.0.1")), issue("client", named("client")));
    for version in ["TLSv1.2", "TLSv1.3"] {
        let server = start(&current, version);
        server.sql("CREATE USER certified REQUIRE X509");
        let with = |mode, ca: &Path| {
            let (cert, key) = (Some(client.cert.clone()), Some(client.key.clone()));
            open(options_of(&server, "certified", ""), TlsOptions { cert, key, ..trusting(mode, ca) })
        };
        assert!(with(Required, &namesake_file).unwrap() && with(VerifyIdentity, &ca_file).unwrap());
        assert!(with(VerifyIdentity, &current.cert).unwrap());
        assert_refused(with(VerifyCa, &namesake_file), &["--ssl_ca"]);
    }

    let server = start(&issue("misnamed", named("elsewhere.invalid")), "TLSv1.3");
    assert!(open(server.options(), trusting(VerifyCa, &ca_file)).unwrap());
    assert_refused(open(server.options(), trusting(VerifyIdentity, &ca_file)), &["elsewhere.invalid"]);

    let mut expired = named("127.0.0.1");
    expired.not_after = date_time_ymd(2001, 1, 1);
    let server = start(&issue("expired", expired), "TLSv1.3");
    assert_refused(open(server.options(), trusting(VerifyCa, &ca_file)), &["Renew"]);
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

/// Signs a certificate that has no extensions again, without its version field.
fn as_version_1(der: &CertificateDer, signer: &KeyPair) -> Vec<u8> {
    const VERSION_3: &[u8] = b"\xa0\x03\x02\x01\x02";
    let tagged = |tag: u8, content: &[u8]| match u16::try_from(content.len()).unwrap().to_be_bytes() {
        [0, length @ ..0x80] => [&[tag, length], content].concat(),
        [0, length] => [&[tag, 0x81, length], content].concat(),
        [high, low] => [&[tag, 0x82, high, low], content].concat(),
    };
    let (_, certificate) = X509Certificate::from_der(der).unwrap();
    let fields = certificate.tbs_certificate.as_ref();
    let version = fields.windows(VERSION_3.len()).position(|bytes| bytes == VERSION_3).unwrap();
    let signed = tagged(0x30, &fields[version + VERSION_3.len()..]);
    let signature = tagged(0x03, &[vec![0], signer.sign(&signed).unwrap()].concat());
    let algorithm = tagged(0x30, &tagged(0x06, certificate.signature_algorithm.algorithm.as_bytes()));
    tagged(0x30, &[signed, algorithm, signature].concat())
}

fn save(folder: &Folder, name: &str, certificate: &[u8], key: &KeyPair) -> Identity {
    let identity = Identity { cert: folder.join(format!("{name}.pem")), key: folder.join(format!("{name}-key.pem")) };
    fs::write(&identity.cert, pem::encode(&Pem::new("CERTIFICATE", certificate))).unwrap();
    fs::write(&identity.key, key.serialize_pem()).unwrap();
    identity
}
