//! The options of Connector/J that mean something without Java. Values may be passwords: only names are shown.

use std::collections::BTreeMap;
use std::time::Duration;

use rowtide_mysql::SslMode;
use rowtide_options::{Choices, ConfigError, Kind, Note, Opt, Settings, Text, Value, protects_connection};

use super::options::SslModes;

/// A shorter `socketTimeout` would take the pause between two of the server's heartbeats for a dead connection.
const LEAST_READ_TIMEOUT: Duration = Duration::from_secs(15);

/// The options about security that are followed. A slip of the hand in one of them is refused.
const FOLLOWED: [&str; 4] = ["sslMode", "useSSL", "requireSSL", "verifyServerCertificate"];

/// Options that reroute the connection, perhaps through a tunnel.
const ROUTES: [&str; 2] = ["socksProxyHost", "socketFactory"];

/// Options that only say how Java is to read its stores or spell a password.
const OF_JAVA: [&str; 7] = [
    "trustCertificateKeyStoreType",
    "trustCertificateKeyStorePassword",
    "clientCertificateKeyStoreType",
    "clientCertificateKeyStorePassword",
    "fallbackToSystemTrustStore",
    "fallbackToSystemKeyStore",
    "passwordCharacterEncoding",
];

/// What one server's `jdbc_options` ask for.
pub(super) struct Jdbc {
    pub(super) mode: Option<SslMode>,
    /// The option that names a Java store of authorities, if it is given.
    pub(super) trust_store: Option<&'static str>,
    /// The same, for the client's certificate.
    pub(super) key_store: Option<&'static str>,
    pub(super) connect_timeout: Option<Duration>,
    pub(super) read_timeout: Option<Duration>,
}

impl Jdbc {
    /// Reads `option`, which is `jdbc_options` or one of its forms.
    pub(super) fn read(
        settings: &Settings,
        option: &Opt<Option<Text>>,
        notes: &mut Vec<Note>,
    ) -> Result<Self, ConfigError> {
        let refuse = |problem| settings.invalid(option, problem);
        let mut pairs = Pairs::new(settings.get(option).unwrap_or_default()).map_err(refuse)?;
        let jdbc = pairs.take_meaningful().map_err(refuse)?;
        pairs.check_rest().map_err(refuse)?;
        let rest: Vec<_> = pairs.0.into_values().map(|(name, _)| name).collect();
        if !rest.is_empty() {
            notes.push(Note::Info(format!("no effect from `{}` in `{option}`", rest.join("`, `"))));
        }
        Ok(jdbc)
    }
}

/// The pairs not yet dealt with, as written, by their names in lower case.
struct Pairs<'a>(BTreeMap<String, (&'a str, &'a str)>);

impl<'a> Pairs<'a> {
    fn new(text: &'a str) -> Result<Self, String> {
        let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '.');
        let mut pairs = BTreeMap::new();
        for piece in text.split('&') {
            let piece = piece.trim_start_matches(['?', '"', '\'', ' ']);
            let piece = piece.strip_prefix("amp;").unwrap_or(piece);
            let pair = piece.split_once('=').map(|(name, value)| (name.trim_end(), value.trim()));
            // What is no pair may be the part of a password after an `&`, so it is not shown.
            let unread = match pair.filter(|(name, _)| is_name(name)) {
                Some((name, value)) => {
                    pairs.insert(name.to_lowercase(), (name, value));
                    value.rsplit_once('=').map_or("", |(run_on, _)| run_on)
                }
                None => piece,
            };
            if protects_connection(unread) {
                return Err("has an option about security that cannot be read; write `a=1&b=2`".to_owned());
            }
        }
        Ok(Self(pairs))
    }

    /// Refuses what is left if going on without it could weaken the connection.
    fn check_rest(&self) -> Result<(), String> {
        let is_among = |name: &str, names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        for (key, &(name, value)) in &self.0 {
            let is_slip = |known: &&str| strsim::damerau_levenshtein(key, &known.to_lowercase()) <= 2;
            if let Some(meant) = FOLLOWED.into_iter().find(is_slip) {
                return Err(format!("has the unknown `{name}`; did you mean `{meant}`?"));
            }
            let is_met = match key.as_str() {
                "tlsversions" | "enabledtlsprotocols" => value.split(',').any(|version| version.trim() == "TLSv1.2"),
                "allowpublickeyretrieval" => is_among(value, &["true", "yes"]),
                _ => is_among(name, &OF_JAVA) || !(protects_connection(name) || is_among(name, &ROUTES)),
            };
            if !is_met {
                return Err(format!(
                    "has `{name}`, which cannot be followed: rowtide connects directly, with TLS 1.2 or 1.3. Remove \
                     it, and use the `ssl` and `password` options"
                ));
            }
        }
        Ok(())
    }

    fn take(&mut self, name: &str) -> Option<&'a str> {
        self.0.remove(&name.to_lowercase()).map(|(_, value)| value)
    }

    fn take_meaningful(&mut self) -> Result<Jdbc, String> {
        let mut store = |name| self.take(name).filter(|url| !url.is_empty()).map(|_| name);
        Ok(Jdbc {
            trust_store: store("trustCertificateKeyStoreUrl"),
            key_store: store("clientCertificateKeyStoreUrl"),
            mode: self.take_mode()?,
            connect_timeout: self.take_timeout("connectTimeout")?,
            read_timeout: self.take_timeout("socketTimeout")?.map(|timeout| timeout.max(LEAST_READ_TIMEOUT)),
        })
    }

    /// As Connector/J 8 decides: `sslMode` if it is there, else the three older options.
    fn take_mode(&mut self) -> Result<Option<SslMode>, String> {
        let enabled = self.take_boolean("useSSL")?;
        let required = self.take_boolean("requireSSL")?;
        let verified = self.take_boolean("verifyServerCertificate")?;
        if let Some(name) = self.take("sslMode") {
            let word = Kind::Choice(SslModes::WORDS).normalize(name);
            let word = word.map_err(|allowed| format!("has an `sslMode` that is not {allowed}"))?;
            return Ok(Some(SslModes::convert(Some(&word))));
        }
        Ok(match (enabled, required, verified) {
            (Some(false), _, _) => Some(SslMode::Disabled),
            (_, _, Some(true)) => Some(SslMode::VerifyCa),
            (_, Some(true), _) => Some(SslMode::Required),
            (Some(true), _, _) => Some(SslMode::Preferred),
            (None, _, _) => None,
        })
    }

    fn take_boolean(&mut self, name: &str) -> Result<Option<bool>, String> {
        match self.take(name).map(str::to_lowercase).as_deref() {
            None => Ok(None),
            Some("true" | "yes") => Ok(Some(true)),
            Some("false" | "no") => Ok(Some(false)),
            Some(_) => Err(format!("has a `{name}` that is not true or false")),
        }
    }

    /// 0 asks for no timeout, which leaves ours in force: nothing here waits for ever.
    fn take_timeout(&mut self, name: &str) -> Result<Option<Duration>, String> {
        match self.take(name).map(str::parse::<u32>) {
            None | Some(Ok(0)) => Ok(None),
            Some(Ok(milliseconds)) => Ok(Some(Duration::from_millis(milliseconds.into()))),
            Some(Err(_)) => Err(format!("has a `{name}` that is not a number of milliseconds")),
        }
    }
}
