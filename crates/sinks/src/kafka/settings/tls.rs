//! TLS. Java's stores are read here and handed to librdkafka as PEM, in memory.

use pem::{EncodeConfig, LineEnding, Pem};

use super::report::{Result, SettingError};
use super::stores::{self, Identity, Store, StoreError};
use super::translation::{HOST_CHECK, Setting, Translation};

const TRUST_STORE: &str = "ssl.truststore.location";
const TRUST_PASSWORD: &str = "ssl.truststore.password";
const KEY_STORE: &str = "ssl.keystore.location";
const STORE_PASSWORD: &str = "ssl.keystore.password";
const KEY_PASSWORD: &str = "ssl.key.password";
const INLINE_KEY: &str = "ssl.keystore.key";
const INLINE_CHAIN: &str = "ssl.keystore.certificate.chain";

pub(super) fn translate(work: &mut Translation) -> Result<()> {
    if let Some(check) = work.take(HOST_CHECK) {
        match check.keyword().as_str() {
            "" | "none" => work.set(HOST_CHECK, "none"),
            "https" => work.set(HOST_CHECK, "https"),
            _ => return Err(check.error("must be https, or empty to accept a certificate for any name")),
        }
    }
    protocols(work)?;
    for kind in work.take_all(|name| ["ssl.truststore.type", "ssl.keystore.type"].contains(&name)) {
        if !["jks", "pkcs12", "pem"].contains(&&*kind.keyword()) {
            return Err(kind.error("must be JKS, PKCS12 or PEM; `keytool -importkeystore` converts other stores"));
        }
    }
    trust(work)?;
    identity(work)
}

/// librdkafka cannot narrow OpenSSL's choice of versions, nor of the ciphers of TLS 1.3.
fn protocols(work: &mut Translation) -> Result<()> {
    const OFFERED: &str = "TLS 1.2 and 1.3 are both offered";
    if let Some(protocol) = work.take("ssl.protocol") {
        work.note_idle(&protocol, OFFERED);
    }
    if let Some(versions) = work.take("ssl.enabled.protocols") {
        if !versions.keyword().split(',').any(|version| version.trim() == "tlsv1.2") {
            return Err(versions.error(format!("cannot be honoured: {OFFERED}; remove it, and restrict the broker")));
        }
        work.note_idle(&versions, OFFERED);
    }
    match work.peek("ssl.cipher.suites") {
        Some(suites) if suites.value.contains("TLS_") || suites.value.contains("SSL_") => Err(suites.error(
            "has Java's names; give OpenSSL's, such as ECDHE-RSA-AES256-GCM-SHA384, which bind only TLS 1.2, or remove it",
        )),
        _ => Ok(()),
    }
}

fn trust(work: &mut Translation) -> Result<()> {
    const INLINE: &str = "ssl.truststore.certificates";
    const NATIVE: [&str; 2] = ["ssl.ca.location", "ssl.ca.pem"];
    at_most_one(work, &[&[TRUST_STORE], &[INLINE], &NATIVE])?;
    let password = work.take(TRUST_PASSWORD);
    let (source, store) = if let Some(file) = work.take(TRUST_STORE) {
        let store = Store::read(&file.value);
        (file, store)
    } else if let Some(text) = work.take(INLINE) {
        let store = Store::from_pem(text.value.as_bytes());
        (text, store)
    } else {
        return if NATIVE.iter().any(|name| work.has(name)) { Ok(()) } else { system_roots(work) };
    };
    let trusted = store.and_then(|store| store.trusted(value(&password)));
    let trusted = trusted.map_err(|error| blame(&error, &source, TRUST_PASSWORD))?;
    if trusted.is_empty() {
        return Err(source.error("holds no certificate"));
    }
    work.set("ssl.ca.pem", encode(&trusted));
    Ok(())
}

/// The OpenSSL that is built in does not know where this system keeps them.
fn system_roots(work: &mut Translation) -> Result<()> {
    if work.peek("enable.ssl.certificate.verification").is_some_and(|setting| setting.keyword() == "false") {
        return Ok(());
    }
    let roots: Vec<_> =
        rustls_native_certs::load_native_certs().certs.iter().map(|der| stores::certificate(der)).collect();
    if roots.is_empty() {
        let problem = "is not set, and this system has no root certificates; set it, or install `ca-certificates`";
        return Err(SettingError::new(TRUST_STORE, problem));
    }
    work.set_default("ssl.ca.pem", encode(&roots));
    Ok(())
}

fn identity(work: &mut Translation) -> Result<()> {
    let native = ["ssl.key.location", "ssl.key.pem", "ssl.certificate.location", "ssl.certificate.pem"];
    at_most_one(work, &[&[KEY_STORE], &[INLINE_KEY, INLINE_CHAIN], &native])?;
    let password = work.take(STORE_PASSWORD);
    let (source, store) = match (work.take(KEY_STORE), work.take(INLINE_KEY), work.take(INLINE_CHAIN)) {
        (Some(file), ..) => {
            let store = Store::read(&file.value);
            (file, store)
        }
        (None, Some(key), Some(chain)) => {
            Store::from_pem(chain.value.as_bytes()).map_err(|error| chain.error(error.to_string()))?;
            let store = Store::from_pem(format!("{}\n{}", key.value, chain.value).as_bytes());
            (key, store)
        }
        (None, Some(key), None) => return Err(key.error(format!("needs `kafka.{INLINE_CHAIN}`"))),
        (None, None, Some(chain)) => return Err(chain.error(format!("needs `kafka.{INLINE_KEY}`"))),
        (None, None, None) => return Ok(()),
    };
    let key_password = work.take(KEY_PASSWORD);
    let identities = store.and_then(|store| store.identities(value(&password), value(&key_password)));
    let identities = identities.map_err(|error| blame(&error, &source, STORE_PASSWORD))?;
    let Some(Identity { key, chain }) = identities.first().filter(|first| !first.chain.is_empty()) else {
        return Err(source.error("holds no private key with a certificate"));
    };
    if identities.len() > 1 {
        work.warn(&source, "holds several keys, of which rowtide uses the first");
    }
    work.set("ssl.key.pem", encode(std::slice::from_ref(key)));
    work.set("ssl.certificate.pem", encode(chain));
    if let Some(password) = key_password {
        work.set(KEY_PASSWORD, password.value);
    }
    Ok(())
}

/// Refuses settings from more than one of several `ways` to say a thing.
fn at_most_one(work: &Translation, ways: &[&[&str]]) -> Result<()> {
    let mut given = ways.iter().filter_map(|names| names.iter().find_map(|name| work.peek(name)));
    match (given.next(), given.next()) {
        (Some(one), Some(other)) => Err(one.error(format!("cannot be used with `kafka.{}`; remove one", other.name))),
        _ => Ok(()),
    }
}

/// Names the setting that has to change.
fn blame(error: &StoreError, source: &Setting, store_password: &str) -> SettingError {
    let name = match error {
        StoreError::StorePassword => store_password,
        StoreError::KeyPassword => KEY_PASSWORD,
        StoreError::Unreadable(_) | StoreError::Malformed | StoreError::Unsupported => &source.name,
    };
    SettingError::new(name, error.to_string())
}

fn value(setting: &Option<Setting>) -> Option<&str> {
    setting.as_ref().map(|setting| setting.value.as_str())
}

fn encode(blocks: &[Pem]) -> String {
    pem::encode_many_config(blocks, EncodeConfig::new().set_line_ending(LineEnding::LF))
}
