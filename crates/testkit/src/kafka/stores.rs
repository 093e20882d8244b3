//! Key stores and trust stores as users have them: written by Java's `keytool`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};

use super::KafkaPrograms;
use crate::process::run;
use crate::{Certificates, Folder};

/// The client's identity and the authority of some [`Certificates`], in each of Java's formats.
#[derive(Debug)]
pub struct JavaStores {
    /// A key store whose passwords are [`Self::JKS_PASSWORD`] and [`Self::KEY_PASSWORD`].
    pub jks_keys: PathBuf,
    /// A trust store whose password is [`Self::JKS_PASSWORD`].
    pub jks_trust: PathBuf,
    /// Both in one, encrypted with AES under [`Self::PKCS12_PASSWORD`].
    pub pkcs12: PathBuf,
    /// The same with RC2 and triple DES, as Java wrote it before version 12.
    pub legacy_pkcs12: PathBuf,
    _folder: Folder,
}

impl JavaStores {
    /// It goes beyond Latin-1, as one of JKS may.
    pub const JKS_PASSWORD: &str = "störe-密码";
    /// The password of the key in [`Self::jks_keys`].
    pub const KEY_PASSWORD: &str = "key-s3cret";
    /// The password of both PKCS12 stores.
    pub const PKCS12_PASSWORD: &str = "p12-s3cret";

    /// Makes them all.
    #[track_caller]
    pub fn generate(certificates: &Certificates) -> Self {
        Self::write(certificates, Folder::create()).expect("the stores are written")
    }

    fn write(certificates: &Certificates, folder: Folder) -> Result<Self> {
        // keytool cannot import a key from PEM.
        fs::write(folder.join("seed"), seed(certificates)?)?;
        let convert = |name: &str, kind: &str, password: &str, more: &[&str]| -> Result<PathBuf> {
            let mut keytool = KafkaPrograms::obtain()?.keytool();
            keytool.current_dir(folder.path()).env("LC_ALL", "C.UTF-8").args(["-importkeystore", "-noprompt"]);
            keytool.args(["-srckeystore", "seed", "-srcstorepass", Self::PKCS12_PASSWORD]);
            run(keytool.args(["-destkeystore", name, "-deststoretype", kind, "-deststorepass", password]).args(more))?;
            Ok(folder.join(name))
        };
        let key_alone = ["-srcalias", "client", "-destkeypass", Self::KEY_PASSWORD];
        Ok(Self {
            jks_keys: convert("keys.jks", "JKS", Self::JKS_PASSWORD, &key_alone)?,
            jks_trust: convert("trust.jks", "JKS", Self::JKS_PASSWORD, &["-srcalias", "ca"])?,
            pkcs12: convert("modern.p12", "PKCS12", Self::PKCS12_PASSWORD, &[])?,
            legacy_pkcs12: convert("legacy.p12", "PKCS12", Self::PKCS12_PASSWORD, &["-J-Dkeystore.pkcs12.legacy"])?,
            _folder: folder,
        })
    }
}

fn seed(certificates: &Certificates) -> Result<Vec<u8>> {
    let der = |path: &Path| -> Result<_> { Ok(pem::parse(fs::read(path)?)?.into_contents()) };
    let ca = Certificate::from_der(&der(&certificates.ca)?)?;
    let chain = [Certificate::from_der(&der(&certificates.client.cert)?)?, ca.clone()];
    let key = PrivateKey::from_der(&der(&certificates.client.key)?)?;
    let mut store = KeyStore::new();
    store.add_entry("client", KeyStoreEntry::PrivateKeyChain(PrivateKeyChain::new("client", key, chain)));
    store.add_entry("ca", KeyStoreEntry::Certificate(ca));
    Ok(store.writer(JavaStores::PKCS12_PASSWORD).write()?)
}
