//! What to follow, and where to deliver it.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use rowtide_engine::config::{options, sources};
use rowtide_engine::replay;

use crate::command::REGISTRY;
use crate::{ConfigError, Note, Origin, Replay};

/// What to follow and where to deliver it, checked and with every fallback resolved. `Debug` shows no secret.
#[derive(Debug, Clone)]
pub struct Config(pub(crate) rowtide_engine::Config);

impl Config {
    /// Starts a configuration in which every option has its default.
    pub fn builder() -> ConfigBuilder {
        ConfigBuilder::default()
    }

    /// Builds a configuration from options' full names and their values, and gives the notes that belong in a log.
    ///
    /// Neither the environment nor a properties file is read. An unknown or repeated name is an error.
    ///
    /// ```
    /// let pairs = [("host", "db.example.com"), ("user", "cdc"), ("filter", "exclude: *.*, include: shop.*")];
    /// let (config, notes) = rowtide::Config::from_pairs(pairs)?;
    /// assert!(notes.is_empty());
    /// # Ok::<(), rowtide::ConfigError>(())
    /// ```
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<(Self, Vec<Note>), ConfigError> {
        let (config, notes) = rowtide_engine::Config::from_pairs(pairs)?;
        Ok((Self(config), notes))
    }
}

/// Collects options for a [`Config`] or a [`Replay`]. Each method sets the option of its name, and replaces an earlier
/// value. Neither the environment nor a properties file is read.
///
/// ```
/// let builder = rowtide::Config::builder().host("db.example.com").port(3307).user("cdc").gtid_mode(true);
/// let (config, notes) = builder.option("exclude_columns", "shop.users.password").build()?;
/// assert!(notes.is_empty());
/// # Ok::<(), rowtide::ConfigError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ConfigBuilder(Vec<(String, OsString)>);

impl ConfigBuilder {
    /// The server to follow, and to keep the state in.
    pub fn host(self, text: impl Into<String>) -> Self {
        self.option(options::HOST.name, text.into())
    }

    /// Its TCP port.
    pub fn port(self, port: u16) -> Self {
        self.option(options::PORT.name, port.to_string())
    }

    /// The user to log in as.
    pub fn user(self, text: impl Into<String>) -> Self {
        self.option(options::USER.name, text.into())
    }

    /// The user's password.
    pub fn password(self, text: impl Into<String>) -> Self {
        self.option(options::PASSWORD.name, text.into())
    }

    /// A PEM file of authorities. The server must then use TLS, with a certificate from one of them.
    pub fn ssl_ca(self, path: impl AsRef<Path>) -> Self {
        self.option(options::SSL_CA.name, path.as_ref())
    }

    /// The name of the stream. Each name has its own position.
    pub fn client_id(self, text: impl Into<String>) -> Self {
        self.option(options::CLIENT_ID.name, text.into())
    }

    /// Keeps the state in this directory, and writes nothing to any server.
    pub fn state_dir(self, path: impl AsRef<Path>) -> Self {
        self.option(options::STATE_DIR.name, path.as_ref())
    }

    /// Where changes wait while the sink or the consumer is behind.
    pub fn buffer_dir(self, path: impl AsRef<Path>) -> Self {
        self.option(options::BUFFER_DIR.name, path.as_ref())
    }

    /// Whether to follow by GTID.
    pub fn gtid_mode(self, is_on: bool) -> Self {
        self.option(options::GTID_MODE.name, is_on.to_string())
    }

    /// Rules such as `exclude: *.*, include: shop.orders`.
    pub fn filter(self, text: impl Into<String>) -> Self {
        self.option(options::FILTER.name, text.into())
    }

    /// Rules such as `shop.people.email=hash, shop.*.phone=drop`.
    pub fn mask(self, text: impl Into<String>) -> Self {
        self.option("mask", text.into())
    }

    /// A file whose one line is the key of hashes.
    pub fn mask_key_file(self, path: impl AsRef<Path>) -> Self {
        self.option("mask_key_file", path.as_ref())
    }

    /// Whether the stream's first start loads every table that the filter includes.
    pub fn bootstrap_on_start(self, is_on: bool) -> Self {
        self.option(options::BOOTSTRAP_ON_START.name, is_on.to_string())
    }

    /// Any other option, by its full name.
    pub fn option(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.0.retain(|(earlier, _)| earlier != name);
        self.0.push((name.to_owned(), value.into()));
        self
    }

    /// Checks the options, and gives the configuration with the notes that belong in a log.
    pub fn build(self) -> Result<(Config, Vec<Note>), ConfigError> {
        Config::from_pairs(self.into_pairs()?)
    }

    /// Like [`build`](Self::build), for a replay of these binlog files, segments or directories of them.
    ///
    /// It needs no server. The options of `rowtide replay`, such as `start`, `stop` and `schema_file`, apply too.
    pub fn replay(
        self,
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<(Replay, Vec<Note>), ConfigError> {
        let settings = sources::from_pairs(REGISTRY.scope_of(&replay::COMMAND), self.into_pairs()?)?;
        let mut notes = Vec::new();
        let replay = rowtide_engine::Replay::of(inputs.into_iter().map(Into::into).collect(), &settings, &mut notes)?;
        Ok((Replay(replay), notes))
    }

    fn into_pairs(self) -> Result<Vec<(String, String)>, ConfigError> {
        let as_text = |((option, value), number): ((String, OsString), usize)| match value.into_string() {
            Ok(value) => Ok((option, value)),
            Err(_) => {
                Err(ConfigError::Invalid { option, origin: Origin::Pair(number), problem: "is not valid UTF-8".into() })
            }
        };
        self.0.into_iter().zip(1..).map(as_text).collect()
    }
}

/// Shows only the names, since a value may be a secret.
impl fmt::Debug for ConfigBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}
