//! The three servers, and how each falls back on the one before it.
//!
//! As in Maxwell, a server is either described in full or not at all: no password is ever sent to a host other than
//! the one it was given for. Only TLS options are inherited singly.

use std::path::Path;

use rowtide_mysql::{ConnectOptions, PasswordFile, Secret, TlsOptions};
use rowtide_options::{ConfigError, Note, Settings, Spec, text_file};

use super::jdbc::Jdbc;
use super::options::*;
use super::server_options::{MAIN, REPLICATION, SCHEMA, ServerOptions};
use super::tls::Tls;

#[derive(Default)]
pub(super) struct Servers {
    pub(super) main: ConnectOptions,
    pub(super) replication: ConnectOptions,
    pub(super) schema: ConnectOptions,
}

impl Servers {
    /// For a task that can do without a server. If no user is named, these are never to be connected to.
    pub(super) fn read_if_any(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        match Self::read(settings, notes) {
            Err(ConfigError::NoUser) => Ok(Self::default()),
            outcome => outcome,
        }
    }

    pub(super) fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        let needs = |option: &Spec, other: &Spec| match settings.is_set(option) && !settings.is_set(other) {
            true => Err(settings.invalid(option, format!("needs `{other}` too"))),
            false => Ok(()),
        };
        for login in [&REPLICATION_USER.spec, &REPLICATION_PASSWORD.spec, &REPLICATION_PASSWORD_FILE.spec] {
            needs(login, &REPLICATION_HOST)?;
        }
        needs(&REPLICATION_HOST, &REPLICATION_USER)?;
        needs(&SCHEMA_HOST, &SCHEMA_USER)?;
        if !settings.is_mentioned(&SCHEMA_PASSWORD) && !settings.is_mentioned(&SCHEMA_PASSWORD_FILE) {
            needs(&SCHEMA_HOST, &SCHEMA_PASSWORD)?;
        }

        let [main, replication, schema] = [&MAIN, &REPLICATION, &SCHEMA].map(|options| Server { settings, options });
        let main_tls = Tls::default().overridden(settings, main.options)?;
        let main = settings.is_set(&USER).then(|| main.connect_options(&main_tls, notes)).transpose()?;
        let (replication, mut replication_tls) = replication.own_or(main.as_ref(), &main_tls, notes)?;
        replication_tls.mode = replication_tls.mode.max(main_tls.mode);
        let (schema, _) = schema.own_or(Some(&replication), &replication_tls, notes)?;
        // With the state in a directory, the main server only matters if it is named as the place of Maxwell's.
        let is_needless = settings.is_set(&STATE_DIR) && !(main.is_some() && settings.is_set(&HOST));
        let main = if is_needless { Some(replication.clone()) } else { main };
        Ok(Self { main: main.ok_or(ConfigError::NoUser)?, replication, schema })
    }
}

/// What the settings say of one server.
struct Server<'a> {
    settings: &'a Settings,
    options: &'a ServerOptions,
}

impl Server<'_> {
    /// This server if it has a host of its own, and else the one `before` it.
    fn own_or(
        &self,
        before: Option<&ConnectOptions>,
        inherited: &Tls,
        notes: &mut Vec<Note>,
    ) -> Result<(ConnectOptions, Tls), ConfigError> {
        if self.settings.is_set(&self.options.host) {
            let tls = inherited.overridden(self.settings, self.options)?;
            return Ok((self.connect_options(&tls, notes)?, tls));
        }
        let before = before.ok_or(ConfigError::NoUser)?;
        self.check_asks_no_more_than(&before.tls)?;
        for unused in self.options.all().into_iter().filter(|option| self.settings.is_set(option)) {
            let problem = format!("is ignored without `{}`", self.options.host);
            notes.push(self.settings.warning(unused, problem));
        }
        Ok((before.clone(), inherited.clone()))
    }

    /// Refuses TLS options that are ignored for want of a host, unless the connection that is `used` meets them anyway.
    fn check_asks_no_more_than(&self, used: &TlsOptions) -> Result<(), ConfigError> {
        let Self { settings, options } = *self;
        let refuse = |option: &Spec, of_main: &Spec| {
            let problem = format!("protects nothing without `{}`; set that, or `{of_main}` in its place", options.host);
            Err(settings.invalid(option, problem))
        };
        let jdbc = Jdbc::read(settings, &options.jdbc_options, &mut Vec::new())?;
        let mode = settings.get(&options.ssl);
        for (option, of_main, asked) in
            [(&*options.ssl, &*SSL, mode), (&options.jdbc_options, &JDBC_OPTIONS, jdbc.mode)]
        {
            if asked.is_some_and(|asked| asked > used.mode) {
                return refuse(option, of_main);
            }
        }
        for (option, of_main, used) in [
            (&options.ssl_ca, &SSL_CA, &used.ca),
            (&options.ssl_cert, &SSL_CERT, &used.cert),
            (&options.ssl_key, &SSL_KEY, &used.key),
        ] {
            if settings.is_set(option) && settings.get(option) != *used {
                return refuse(option, of_main);
            }
        }
        Ok(())
    }

    fn connect_options(&self, tls: &Tls, notes: &mut Vec<Note>) -> Result<ConnectOptions, ConfigError> {
        let jdbc = Jdbc::read(self.settings, &self.options.jdbc_options, notes)?;
        let defaults = ConnectOptions::default();
        let password = self.settings.secret(&self.options.password, &self.options.password_file, "password")?;
        let read_again = |path: &Path| text_file::read_secret(path).ok().flatten().map(Secret::new);
        // A pipe gives its text only once.
        let file = self
            .settings
            .secret_file(&self.options.password, &self.options.password_file)?
            .filter(|path| path.is_file());
        Ok(ConnectOptions {
            host: self.host()?,
            port: self.settings.get(&self.options.port),
            user: self.settings.get(&self.options.user).unwrap_or_default().to_owned(),
            password: Secret::new(password.unwrap_or_default()),
            password_file: file.map(|path| PasswordFile::new(path, read_again)),
            tls: tls.resolve(&jdbc, self.settings, self.options, notes)?,
            connect_timeout: jdbc.connect_timeout.unwrap_or(defaults.connect_timeout),
            read_timeout: jdbc.read_timeout.unwrap_or(defaults.read_timeout),
        })
    }

    /// The host appears in logs, so a URL, which may hold a password, is stopped here.
    fn host(&self) -> Result<String, ConfigError> {
        let host = self.settings.get(&self.options.host).unwrap_or_default().trim();
        let is_plain = host.chars().all(|letter| letter.is_alphanumeric() || "-_.:%[]".contains(letter));
        if host.is_empty() || !is_plain || host.matches(':').count() == 1 || host.contains("]:") {
            let problem = format!("must be a host name or address alone; the port goes in `{}`", self.options.port);
            return Err(self.settings.invalid(&self.options.host, problem));
        }
        Ok(host.to_owned())
    }
}
