//! Where options come from: Maxwell's sources, in Maxwell's order.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use rowtide_options::{
    CommandLine, ConfigError, Environment, Layer, Note, Origin, Registry, Scope, Settings, excerpt, help, properties,
    text_file,
};

use super::options::{
    CONFIG, ENV_CONFIG, ENV_CONFIG_PREFIX, GTID_MODE, HELP, PRODUCER, PROGRAM_GROUP, ROCKETMQ_NAMESRV_ADDR, VERSION,
    format_defaults,
};

const DEFAULT_FILE: &str = "config.properties";

/// What a command line asks for.
pub enum Request {
    /// To print this text, the help or the version.
    Print(String),
    /// To run with these settings.
    Run(Settings),
}

/// Reads the `arguments` after the program's name, the environment's `variables`, and the files that they name.
///
/// Whatever belongs in the log is added to `notes`, even on failure: a misspelt key often explains the error.
pub fn read(
    registry: &'static Registry,
    arguments: impl IntoIterator<Item = OsString>,
    variables: impl IntoIterator<Item = (OsString, OsString)>,
    notes: &mut Vec<Note>,
) -> Result<Request, ConfigError> {
    let CommandLine { scope, flags, operands } = CommandLine::read(registry, arguments)?;
    if let Some(text) = text_to_print(scope, &flags)? {
        return Ok(Request::Print(text));
    }
    if let Some(subcommand) = scope.subcommand
        && let Some(expected) = subcommand.operands
        && operands.is_empty()
    {
        let problem = format!("{} is missing: {}", expected.name, subcommand.usage());
        return Err(ConfigError::Syntax { origin: Origin::Argument(scope.words()), problem });
    }
    let environment = Environment::new(variables);
    let file = read_file(scope, &flags, notes)?;
    let json = environment.json(scope, &flags, &ENV_CONFIG, notes)?;
    // The prefix may come from sources that are weaker than the variables that it selects.
    let prefixed = match [&flags, &json, &file].into_iter().find_map(|layer| layer.value(&ENV_CONFIG_PREFIX)) {
        None | Some("") => Layer::default(),
        Some(prefix) => environment.prefixed(scope, prefix, notes)?,
    };
    let mut settings = Settings::new(scope, [flags, prefixed, json, file], operands)?;
    settings.add_weaker(defaults(&environment, &settings, notes)?)?;
    settings.add_weaker(format_defaults(&settings)?)?;
    Ok(Request::Run(settings))
}

/// Takes a library user's options by their full names. Neither the environment nor a file is read.
pub fn from_pairs(
    scope: Scope,
    pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Result<Settings, ConfigError> {
    let layer = Layer::from_pairs(scope, pairs)?;
    if let Some(option) = PROGRAM_GROUP.specs().find(|option| layer.value(option).is_some()) {
        return Err(layer.invalid(&option, "is an option of the rowtide command, not of the library"));
    }
    let mut settings = Settings::new(scope, [layer], Vec::new())?;
    settings.add_weaker(format_defaults(&settings)?)?;
    Ok(settings)
}

/// The help or the version, if the flags ask for one.
fn text_to_print(scope: Scope, flags: &Layer) -> Result<Option<String>, ConfigError> {
    let Some(section) = flags.value(&HELP) else {
        return Ok((flags.value(&VERSION) == Some("true")).then(|| format!("rowtide {}\n", env!("CARGO_PKG_VERSION"))));
    };
    match help::text(scope, Some(section).filter(|section| !section.is_empty())) {
        Ok(text) => Ok(Some(text)),
        Err(sections) => Err(flags.invalid(&HELP, format!("is {}, but must be {sections}", excerpt(section)))),
    }
}

fn read_file(scope: Scope, flags: &Layer, notes: &mut Vec<Note>) -> Result<Layer, ConfigError> {
    let named = flags.value(&CONFIG).filter(|path| !path.is_empty());
    let path = PathBuf::from(named.unwrap_or(DEFAULT_FILE));
    match text_file::read(&path) {
        Ok(text) => properties::read(scope, &text, &path, notes),
        Err(cause) if named.is_none() && cause.kind() == io::ErrorKind::NotFound => Ok(Layer::default()),
        Err(cause) => Err(ConfigError::Unreadable { path, cause }),
    }
}

/// The default that Maxwell takes from the mere existence of a variable, and that of RocketMQ's own tools.
fn defaults(environment: &Environment, settings: &Settings, notes: &mut Vec<Note>) -> Result<Layer, ConfigError> {
    const GTID_VARIABLE: &str = "GTID_MODE";
    const NAME_SERVERS: &str = "NAMESRV_ADDR";
    let mut layer = Layer::default();
    if let Some(value) = environment.get(GTID_VARIABLE).filter(|_| !settings.is_set(&GTID_MODE)) {
        let origin = Origin::Variable(GTID_VARIABLE.to_owned());
        if ["", "0", "false", "no", "off"].iter().any(|denial| value.eq_ignore_ascii_case(denial)) {
            notes.push(Note::Warning(format!("{origin}: turns `gtid_mode` on, whatever its value")));
        }
        layer.insert_leniently(settings.scope(), GTID_MODE.name, "true".to_owned(), origin, notes)?;
    }
    // A machine may have it set for other programs.
    let uses_rocketmq = settings.get(&PRODUCER) == "rocketmq" || settings.is_under("cluster");
    if let Some(value) = environment.get(NAME_SERVERS).filter(|_| uses_rocketmq) {
        let origin = Origin::Variable(NAME_SERVERS.to_owned());
        layer.insert_leniently(
            settings.scope(),
            ROCKETMQ_NAMESRV_ADDR.name,
            value.to_string_lossy().into(),
            origin,
            notes,
        )?;
    }
    Ok(layer)
}
