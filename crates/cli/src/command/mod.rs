//! What a command line asks for, once every source of options has been read.

mod generate;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::sync::LazyLock;

use rowtide_engine::config::options::{self, DAEMON, LOG_LEVEL};
use rowtide_engine::config::sources::{self, Request};
use rowtide_engine::{Config, Replay, replay};
use rowtide_options::{ConfigError, Note, Registry, Settings, Subcommand};
use rowtide_tools::bootstrap::{self, Bootstrap};
#[cfg(feature = "rocketmq")]
use rowtide_tools::cluster::{self, ClusterList};
use rowtide_tools::doctor::{self, Doctor};
use rowtide_tools::fleet::{self, FleetList};
use rowtide_tools::import::{self, Import};
use rowtide_tools::position::{self, PositionCommand};
use rowtide_tools::verify::{self, Verify};
use tracing::Level;

use crate::http::HttpOptions;
use crate::logs::LogOptions;

/// Turns a subcommand's settings into its task.
type ReadTask = fn(&Settings, &mut Vec<Note>) -> Result<Task, ConfigError>;

/// The subcommands, in the order of the help.
const SUBCOMMANDS: &[(Subcommand, ReadTask)] = &[
    (doctor::COMMAND, |settings, notes| {
        let doctor = doctor::read(settings, notes)?;
        // It refuses whatever a start would refuse.
        HttpOptions::read(settings)?;
        Ok(Task::Doctor(doctor.into()))
    }),
    (import::COMMAND, |settings, _| Ok(Task::Import(import::read(settings)?.into()))),
    (position::SHOW, |settings, notes| Ok(Task::Position(position::read_show(settings, notes)?.into()))),
    (position::SET, |settings, notes| Ok(Task::Position(position::read_set(settings, notes)?.into()))),
    (position::SKIP, |settings, notes| Ok(Task::Position(position::read_skip(settings, notes)?.into()))),
    (bootstrap::COMMAND, |settings, notes| Ok(Task::Bootstrap(bootstrap::read(settings, notes)?.into()))),
    (verify::COMMAND, |settings, notes| Ok(Task::Verify(verify::read(settings, notes)?.into()))),
    (replay::COMMAND, |settings, notes| Ok(Task::Replay(Replay::read(settings, notes)?.into()))),
    (fleet::COMMAND, |settings, notes| Ok(Task::Fleet(fleet::read(settings, notes)?.into()))),
    #[cfg(feature = "rocketmq")]
    (cluster::LIST, |settings, _| Ok(Task::ClusterList(ClusterList::read(settings)?.into()))),
    #[cfg(feature = "rocketmq")]
    (cluster::EXPORT, |settings, _| Ok(Task::ClusterExport(HttpOptions::of_exporter(settings)?.into()))),
    (generate::COMMAND, generate::read),
];

static REGISTRY: LazyLock<Registry> =
    LazyLock::new(|| options::registry(SUBCOMMANDS.iter().map(|(subcommand, _)| subcommand).collect()));

/// One start of the `rowtide` command.
#[derive(Debug)]
pub(crate) struct Command {
    /// What to do.
    pub(crate) task: Task,
    /// What to log meanwhile.
    pub(crate) log: LogOptions,
    /// Whether to go into the background first.
    pub(crate) daemon: bool,
}

/// What the `rowtide` command is to do.
#[derive(Debug)]
pub(crate) enum Task {
    /// Print this text, the help or the version, and end.
    Print(String),
    /// Follow a server. This is the task without a subcommand.
    Follow(Box<Config>, Option<Box<HttpOptions>>),
    Doctor(Box<Doctor>),
    Import(Box<Import>),
    Position(Box<PositionCommand>),
    Bootstrap(Box<Bootstrap>),
    Verify(Box<Verify>),
    Replay(Box<Replay>),
    Fleet(Box<FleetList>),
    #[cfg(feature = "rocketmq")]
    ClusterList(Box<ClusterList>),
    #[cfg(feature = "rocketmq")]
    ClusterExport(Box<HttpOptions>),
}

impl Command {
    /// Reads the `arguments` after the program's name, the environment's `variables`, and the files that they name.
    ///
    /// Whatever belongs in the log is added to `notes`, even on failure: a misspelt key often explains the error.
    pub(crate) fn read(
        arguments: impl IntoIterator<Item = OsString>,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
        notes: &mut Vec<Note>,
    ) -> Result<Self, ConfigError> {
        let settings = match sources::read(&REGISTRY, arguments, variables, notes)? {
            Request::Print(text) => {
                return Ok(Self { task: Task::Print(text), log: LogOptions::default(), daemon: false });
            }
            Request::Run(settings) => settings,
        };
        let name = settings.scope().subcommand.map(|subcommand| subcommand.name);
        let task = match SUBCOMMANDS.iter().find(|(subcommand, _)| name == Some(subcommand.name)) {
            Some((_, read)) => read(&settings, notes)?,
            None => Task::Follow(
                Box::new(Config::from_settings(&settings, notes)?),
                HttpOptions::read(&settings)?.map(Box::new),
            ),
        };
        let mut command = Self { task, log: LogOptions::read(&settings)?, daemon: settings.get(&DAEMON) };
        // These are given a daemon's whole command line, and answer whoever runs them.
        if matches!(command.task, Task::Doctor(_) | Task::Position(_)) {
            command.daemon = false;
            command.log.file = None;
        }
        // The doctor's report has all that a start would log, so its log is kept quiet.
        if matches!(command.task, Task::Doctor(_)) && !settings.is_flag(&LOG_LEVEL) {
            command.log.level = Level::ERROR;
        }
        Ok(command)
    }
}
