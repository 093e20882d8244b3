//! What `rowtide replay` is to read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use rowtide_options::{
    ConfigError, Note, Operand, Operands, Opt, Origin, Settings, Subcommand, Text, choices, one_of, path, text,
};
use rowtide_schema::NameCase;
use rowtide_sinks::Output;

use super::{Bound, Meter};
use crate::config::Config;
use crate::config::options::{INIT_POSITION, RECAPTURE_SCHEMA, STATE_DIR, USER};

const START: Opt<Option<Text>> =
    text("start", "Begin at `FILE[:OFFSET]`, after a GTID set, or at a time such as `2025-03-01 14:30:00`.");
const STOP: Opt<Option<Text>> = text("stop", "End before `FILE[:OFFSET]`, after a GTID set, or before a time.");
const SCHEMA_FILE: Opt<Option<PathBuf>> =
    path("schema_file", "Output of `mysqldump --no-data`, with the tables as they were where the files begin.");
const LOWER_CASE_TABLE_NAMES: Opt<NameCases> =
    one_of("lower_case_table_names", "The server's setting, unless the state store tells.").default("0");

choices!(NameCases: NameCase { "0" => NameCase::Sensitive, "1" => NameCase::Lowered, "2" => NameCase::Insensitive });

/// `rowtide replay`.
pub const COMMAND: Subcommand = Subcommand {
    name: "replay",
    summary: "Deliver binlog files or buffer segments, without a server.",
    operands: Some(Operands { name: "FILE_OR_DIR", may_repeat: true }),
    options: &[START.spec, STOP.spec, SCHEMA_FILE.spec, LOWER_CASE_TABLE_NAMES.spec],
    letters: &[],
};

/// Which binlog files or segments to deliver, and where to. [`run`](Self::run) does so.
#[derive(Debug)]
pub struct Replay {
    /// What to deliver, and where to.
    pub config: Config,
    /// Files and directories.
    pub inputs: Vec<PathBuf>,
    pub(crate) start: Option<Bound>,
    pub(crate) stop: Option<Bound>,
    pub(crate) schema_file: Option<PathBuf>,
    pub(crate) name_case: NameCase,
    /// Whether the options say where a stream keeps its state.
    pub(crate) has_state: bool,
    pub(crate) meter: Arc<Meter>,
}

impl Replay {
    /// Whether its messages go to standard output.
    pub fn writes_to_stdout(&self) -> bool {
        self.config.producer.output() == Output::Stdout
    }

    /// The replay of the files that a command line names.
    pub fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        Self::of(settings.operands().iter().map(input).collect::<Result<_, _>>()?, settings, notes)
    }

    /// The replay of these files and directories.
    pub fn of(inputs: Vec<PathBuf>, settings: &Settings, notes: &mut Vec<Note>) -> Result<Self, ConfigError> {
        if inputs.is_empty() {
            let problem = "a replay needs at least one file or directory".to_owned();
            return Err(ConfigError::Syntax { origin: Origin::Default, problem });
        }
        for (option, instead) in [(&INIT_POSITION.spec, "start"), (&RECAPTURE_SCHEMA.spec, "schema_file")] {
            if settings.is_mentioned(option) {
                return Err(settings.invalid(option, format!("is for a stream from a server; see `{instead}`")));
            }
        }
        let mut bound = |option: &Opt<Option<Text>>| {
            let Some(text) = settings.get(option) else { return Ok(None) };
            let bound = Bound::parse(text, &TimeZone::system()).map_err(|problem| settings.invalid(option, problem))?;
            notes.extend(matches!(bound, Bound::Time(_)).then(|| Note::Info(format!("`{option}` is {bound}"))));
            Ok(Some(bound))
        };
        Ok(Self {
            inputs,
            start: bound(&START)?,
            stop: bound(&STOP)?,
            schema_file: settings.get(&SCHEMA_FILE),
            name_case: settings.get(&LOWER_CASE_TABLE_NAMES),
            meter: Arc::default(),
            has_state: settings.is_set(&STATE_DIR) || settings.is_set(&USER),
            config: Config { replay: true, ..Config::with_optional_servers(settings, notes)? },
        })
    }
}

fn input(Operand { text, origin, may_be_secret }: &Operand) -> Result<PathBuf, ConfigError> {
    if *may_be_secret && !Path::new(text).exists() {
        let problem = "no such file (and not shown, in case it is a part of the secret before it)".to_owned();
        return Err(ConfigError::Syntax { origin: origin.clone(), problem });
    }
    Ok(text.into())
}
