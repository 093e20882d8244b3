//! Certificates for TLS tests.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::Folder;

/// A certificate and its private key, as PEM files.
#[derive(Debug)]
pub struct Identity {
    /// The certificate.
    pub cert: PathBuf,
    /// The key.
    pub key: PathBuf,
}

/// A fresh authority and what it has signed, in a temporary folder. The keys are ECDSA, which the builds of MySQL 5.7
/// that use yaSSL cannot load.
#[derive(Debug)]
pub struct Certificates {
    /// The authority's certificate.
    pub ca: PathBuf,
    /// The certificate of an authority that has signed none of these.
    pub stranger_ca: PathBuf,
    /// For a server at `127.0.0.1` or `localhost`.
    pub server: Identity,
    /// For a server of another name.
    pub misnamed_server: Identity,
    /// For a client.
    pub client: Identity,
    _folder: Folder,
}

impl Certificates {
    /// Makes them all.
    pub fn generate() -> Self {
        Self::write(Folder::create()).expect("certificates are written")
    }

    /// The flags with which a server presents `identity` and trusts the authority's clients.
    pub fn server_flags(&self, identity: &Identity) -> [String; 3] {
        let files = [("ca", &self.ca), ("cert", &identity.cert), ("key", &identity.key)];
        files.map(|(name, path)| format!("--ssl-{name}={}", path.display()))
    }

    fn write(folder: Folder) -> Result<Self> {
        let save = |name: String, pem: String| {
            let path = folder.join(format!("{name}.pem"));
            fs::write(&path, pem).map(|()| path)
        };
        let ca = authority("rowtide test authority")?;
        let issue = |name: &str, hosts: &[&str]| -> Result<Identity> {
            let key = KeyPair::generate()?;
            let cert = subject(name, hosts)?.signed_by(&key, &ca)?;
            Ok(Identity {
                cert: save(name.into(), cert.pem())?,
                key: save(format!("{name}-key"), key.serialize_pem())?,
            })
        };
        Ok(Self {
            ca: save("ca".into(), ca.pem())?,
            stranger_ca: save("stranger-ca".into(), authority("a stranger")?.pem())?,
            server: issue("server", &["127.0.0.1", "localhost"])?,
            misnamed_server: issue("misnamed", &["elsewhere.invalid"])?,
            client: issue("client", &[])?,
            _folder: folder,
        })
    }
}

fn subject(name: &str, hosts: &[&str]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    params.distinguished_name.push(DnType::CommonName, name);
    Ok(params)
}

fn authority(name: &str) -> Result<CertifiedIssuer<'static, KeyPair>> {
    let mut params = subject(name, &[])?;
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    Ok(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?)
}
