//! The configuration that is being written, and what is to be said of it.

use std::collections::BTreeMap;
use std::path::Path;

use rowtide_engine::Config;
use rowtide_engine::config::options::format_defaults;
use rowtide_options::{ConfigError, Note, Origin, Registry, Settings, properties};

/// Neither tool needs a database to write to, so its account may have none.
const STATE_DIR: &str = "rowtide-state";

#[derive(Debug, Default)]
pub(super) struct Remarks {
    /// What has to be done before the configuration can be used.
    pub(super) tasks: Vec<String>,
    pub(super) differences: Vec<String>,
    /// The settings that are not carried over, by the reason.
    pub(super) unused: BTreeMap<&'static str, Vec<String>>,
}

#[derive(Debug)]
pub(super) struct Draft {
    /// In the order of the file.
    settings: Vec<(String, String)>,
    /// Those that keep a stream from starting, and whose tasks have been listed.
    refused: Vec<(String, String)>,
    remarks: Remarks,
}

impl Draft {
    pub(super) fn new(format: &str) -> Self {
        let mut draft = Self { settings: Vec::new(), refused: Vec::new(), remarks: Remarks::default() };
        draft.set("format", format);
        draft.set("state_dir", STATE_DIR);
        draft.differs(format!(
            "The position and the schema history are kept in the folder `{STATE_DIR}`, which must last. To keep them in a \
             database instead, remove `state_dir`"
        ));
        draft
    }

    /// Gives an option its value, in place of any earlier one.
    pub(super) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.unset(name);
        self.settings.push((name.to_owned(), value.into()));
    }

    pub(super) fn unset(&mut self, name: &str) {
        self.settings.retain(|(other, _)| other != name);
    }

    pub(super) fn set_if_any(&mut self, name: &str, value: Option<String>) {
        value.into_iter().for_each(|value| self.set(name, value));
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Writes a setting that no stream starts with. `task` continues a sentence that starts with its name.
    pub(super) fn refuse(&mut self, name: &str, value: String, task: &str) {
        self.task(format!("`{name}` {task}. Then remove its line"));
        self.refused.push((name.to_owned(), value));
    }

    pub(super) fn task(&mut self, text: impl Into<String>) {
        self.remarks.tasks.push(text.into());
    }

    pub(super) fn differs(&mut self, text: impl Into<String>) {
        self.remarks.differences.push(text.into());
    }

    pub(super) fn leave_out(&mut self, name: &str, why: &'static str) {
        // What does not look like a name may be the second line of a password.
        let is_name = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
        let shown = if is_name && name.contains('.') { name } else { "a line that is no setting" };
        self.remarks.unused.entry(why).or_default().push(shown.to_owned());
    }

    /// The text of the file at `path`. The remarks gain all that a start would say of it.
    pub(super) fn check(mut self, registry: &'static Registry, path: &Path) -> (String, Remarks) {
        let line = |(name, value): &(String, String)| properties::line(name, value);
        let text = self.settings.iter().chain(&self.refused).map(line).collect();
        let mut lines = Vec::from_iter(self.settings.iter().map(line));
        let mut notes = Vec::new();
        // A start names only its first mistake, so each line at fault is blanked to find the next.
        while let Err(mistake) = try_reading(&lines.concat(), registry, path, &mut notes) {
            self.task(mistake.to_string());
            let (ConfigError::Invalid { origin: Origin::File { line, .. }, .. }
            | ConfigError::Syntax { origin: Origin::File { line, .. }, .. }
            | ConfigError::Unsupported { origin: Origin::File { line, .. }, .. }) = mistake
            else {
                break;
            };
            lines[line - 1] = "\n".to_owned();
        }
        for note in notes {
            let (Note::Info(text) | Note::Warning(text)) = note;
            self.differs(text);
        }
        (text, self.remarks)
    }
}

fn try_reading(text: &str, registry: &'static Registry, path: &Path, notes: &mut Vec<Note>) -> Result<(), ConfigError> {
    notes.clear();
    let layer = properties::read(registry.scope(), text, path, notes)?;
    let mut settings = Settings::new(registry.scope(), [layer], Vec::new())?;
    settings.add_weaker(format_defaults(&settings)?)?;
    Config::from_settings(&settings, notes).map(drop)
}
