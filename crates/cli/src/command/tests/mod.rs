//! Tests of the configuration as a user gives it. None connects to anything.

#[cfg(feature = "kafka")]
mod debezium;
mod declarations;
mod editing;
mod failover;
mod file;
mod flags;
mod from_maxwell;
#[cfg(feature = "kafka")]
mod kafka;
mod monitoring;

mod reference;
#[cfg(feature = "rocketmq")]
mod rocketmq;
mod routing;
mod secrets;
mod security;
mod servers;
mod sources;
mod subcommands;
mod values;

use std::ffi::OsString;

use rowtide_engine::Config;
use rowtide_options::{ConfigError, Note};

use crate::command::{Command, Task};
use crate::http::HttpOptions;

/// One start of the program.
#[derive(Default)]
struct Start {
    arguments: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    file: Vec<u8>,
}

/// Starts with these flags, split at spaces, and with a user unless they name one.
fn flags(line: &str) -> Start {
    Start::default().words(line.split_whitespace()).file("user=someone")
}

/// Starts with this file, and with a user.
fn file(content: impl AsRef<[u8]>) -> Start {
    Start::default().words(["--user=someone"]).file(content)
}

impl Start {
    fn words<'a>(mut self, words: impl IntoIterator<Item = &'a str>) -> Self {
        self.arguments.extend(words.into_iter().map(OsString::from));
        self
    }

    fn variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    fn file(self, content: impl AsRef<[u8]>) -> Self {
        Self { file: content.as_ref().to_vec(), ..self }
    }

    fn read(&self) -> (Result<Command, ConfigError>, Vec<Note>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("test.properties");
        std::fs::write(&path, &self.file).unwrap();
        let arguments = self.arguments.iter().cloned().chain([format!("--config={}", path.display()).into()]);
        let mut notes = Vec::new();
        (Command::read(arguments, self.variables.clone(), &mut notes), notes)
    }

    #[track_caller]
    fn config(&self) -> Config {
        match self.read().0.unwrap().task {
            Task::Follow(config, _) => *config,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn http(&self) -> Option<HttpOptions> {
        match self.read().0.unwrap().task {
            Task::Follow(_, http) => http.map(|http| *http),
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn printed(&self) -> String {
        match self.read().0.unwrap().task {
            Task::Print(text) => text,
            other => panic!("{other:?}"),
        }
    }

    /// The notes of a start that succeeds, a line each.
    #[track_caller]
    fn log(&self) -> String {
        let (command, notes) = self.read();
        command.unwrap();
        let line = |note| match note {
            Note::Info(text) => format!("INFO {text}\n"),
            Note::Warning(text) => format!("WARN {text}\n"),
        };
        notes.into_iter().map(line).collect()
    }

    #[track_caller]
    fn logs(&self, parts: &[&str]) {
        assert_has(&self.log(), parts);
    }

    #[track_caller]
    fn fails(&self, parts: &[&str]) {
        assert_has(&self.read().0.unwrap_err().to_string(), parts);
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text:?}");
    }
}
