//! What a command line asks for, once every source of options has been read.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use tracing::Level;

use super::environment::Environment;
use super::report::{ConfigError, Note, excerpt};
use super::settings::{Layer, Settings};
use super::{Config, flags, help, properties, text_file};

const DEFAULT_FILE: &str = "config.properties";

/// What the `rowtide` command is to do.
#[derive(Debug)]
pub enum Command {
    /// Print this text, the help or the version, and end.
    Print(String),
    /// Follow a server.
    Follow {
        /// What to follow, and where to deliver it.
        config: Box<Config>,
        /// The least severe level to log.
        log_level: Level,
        /// Whether to go into the background first.
        daemon: bool,
    },
}

impl Command {
    /// Reads the `arguments` after the program's name, the environment's `variables`, and the files that they name.
    ///
    /// Whatever belongs in the log is added to `notes`, even on failure: a misspelt key often explains the error.
    pub fn read(
        arguments: impl IntoIterator<Item = OsString>,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        notes: &mut Vec<Note>,
    ) -> Result<Self, ConfigError> {
        let mut settings = Settings::new(flags::read(arguments)?);
        if settings.rank("help").is_some() {
            let section = settings.text("help");
            return help::text(section).map(Self::Print).map_err(|sections| {
                let found = excerpt(section.unwrap_or_default());
                settings.invalid("help", format!("is {found}, but must be {sections}"))
            });
        }
        if settings.is_true("version") {
            return Ok(Self::Print(format!("rowtide {}\n", env!("CARGO_PKG_VERSION"))));
        }
        add_other_sources(&mut settings, &Environment::new(variables), notes)?;
        settings.check(notes)?;
        Ok(Self::Follow {
            config: Box::new(Config::from_settings(&settings, notes)?),
            log_level: log_level(&settings)?,
            daemon: settings.is_true("daemon"),
        })
    }
}

/// Adds what ranks below the flags, strongest first.
fn add_other_sources(
    settings: &mut Settings,
    environment: &Environment,
    notes: &mut Vec<Note>,
) -> Result<(), ConfigError> {
    const PREFIX: &str = "env_config_prefix";
    let file = read_file(settings.path("config"), notes)?;
    let json = environment.json(settings, notes)?;
    // The prefix may come from sources that are weaker than the variables that it selects.
    let prefix = match settings.rank(PREFIX) {
        Some(_) => settings.text(PREFIX),
        None => json.value(PREFIX).or(file.value(PREFIX)).filter(|prefix| !prefix.is_empty()),
    };
    let prefixed = prefix.map(|prefix| environment.prefixed(prefix, notes)).transpose()?;
    prefixed.into_iter().chain([json, file]).for_each(|layer| settings.add_weaker(layer));
    settings.add_weaker(environment.defaults(settings, notes));
    Ok(())
}

fn read_file(named: Option<PathBuf>, notes: &mut Vec<Note>) -> Result<Layer, ConfigError> {
    let may_be_absent = named.is_none();
    let path = named.unwrap_or_else(|| DEFAULT_FILE.into());
    match text_file::read(&path) {
        Ok(text) => properties::read(&text, &path, notes),
        Err(cause) if may_be_absent && cause.kind() == io::ErrorKind::NotFound => Ok(Layer::default()),
        Err(cause) => Err(ConfigError::Unreadable { path, cause }),
    }
}

/// The levels are log4j's. None hides the error that ends the program.
fn log_level(settings: &Settings) -> Result<Level, ConfigError> {
    match settings.text("log_level") {
        Some("all") => Ok(Level::TRACE),
        Some("fatal" | "off") => Ok(Level::ERROR),
        _ => settings.parsed("log_level"),
    }
}
