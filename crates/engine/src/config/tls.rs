//! How strictly a server's connection uses TLS. No option ever weakens what another asks for.

use std::path::PathBuf;

use rowtide_mysql::{SslMode, TlsOptions};
use rowtide_options::{ConfigError, Note, Settings};

use super::jdbc::Jdbc;
use super::server_options::ServerOptions;

const DEFAULT_MODE: SslMode = SslMode::Preferred;

/// The `ssl*` options of one server, which the next server inherits.
#[derive(Clone, Default)]
pub(super) struct Tls {
    pub(super) mode: Option<SslMode>,
    ca: Option<PathBuf>,
    /// Certificate and key, which are inherited only together.
    identity: Option<(PathBuf, Option<PathBuf>)>,
}

impl Tls {
    /// These options, overridden by those of `server`.
    pub(super) fn overridden(&self, settings: &Settings, server: &ServerOptions) -> Result<Self, ConfigError> {
        let ServerOptions { ssl: mode, ssl_ca: ca, ssl_cert: cert, ssl_key: key, .. } = server;
        let identity = match (settings.get(cert), settings.get(key)) {
            (Some(cert), key) => Some((cert, key)),
            (None, Some(_)) => return Err(settings.invalid(key, format!("needs `{cert}` too"))),
            (None, None) => self.identity.clone(),
        };
        Ok(Self { mode: settings.get(mode).or(self.mode), ca: settings.get(ca).or_else(|| self.ca.clone()), identity })
    }

    /// What the connection does, once the server's `jdbc_options` have had their say.
    pub(super) fn resolve(
        &self,
        jdbc: &Jdbc,
        settings: &Settings,
        server: &ServerOptions,
        notes: &mut Vec<Note>,
    ) -> Result<TlsOptions, ConfigError> {
        let ServerOptions { ssl, ssl_ca, ssl_cert, ssl_key, jdbc_options, .. } = server;
        let unreadable = |store: &str, remedy: String| {
            let problem = format!("names a Java key store in `{store}`, which rowtide cannot read; {remedy}");
            Err(settings.invalid(jdbc_options, problem))
        };
        if let (Some(store), None) = (jdbc.trust_store, &self.ca) {
            return unreadable(store, format!("export it with `keytool -exportcert -rfc` and set `{ssl_ca}`"));
        }
        if let (Some(store), None) = (jdbc.key_store, &self.identity) {
            let options = format!("`{ssl_cert}` and `{ssl_key}` (`{ssl_ca}` for the authorities)");
            return unreadable(store, format!("export it as PEM and set {options}"));
        }

        // As with the mysql client, whoever names certificates wants them used.
        let implied = self.ca.as_ref().map(|_| SslMode::VerifyCa).or(self.identity.as_ref().map(|_| SslMode::Required));
        let mode = self.mode.or(implied).max(jdbc.mode).unwrap_or(DEFAULT_MODE);
        if jdbc.mode.is_some_and(|asked| asked != mode) {
            let problem = "asks for less TLS than the `ssl` options do; the stricter mode is used";
            notes.push(settings.warning(jdbc_options, problem));
        }
        for (file, needs) in [(ssl_ca, SslMode::VerifyCa), (ssl_cert, SslMode::Preferred)] {
            if settings.is_set(file) && needs > mode {
                let problem = format!("is not used in this `{ssl}` mode; set VERIFY_CA or VERIFY_IDENTITY");
                notes.push(settings.warning(file, problem));
            }
        }
        let (cert, key) = self.identity.clone().unzip();
        Ok(TlsOptions { mode, ca: self.ca.clone(), cert, key: key.flatten() })
    }
}
