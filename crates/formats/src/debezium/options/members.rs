//! The settings under `debezium.`, by the names that a connector has for them.

use std::collections::BTreeMap;

use rowtide_change::{NameList, NameRegex};
use rowtide_options::{ConfigError, Note, Settings, alternatives, excerpt};

use super::declared::ANY;
use super::treatment::{Treatment, treatment};

/// What follows this in the name of a mask is a secret.
pub(super) const SALT: &str = ".with.salt.";

/// It may hold secrets, so it has no `Debug`.
pub(super) struct Members<'a> {
    pub(super) settings: &'a Settings,
    values: BTreeMap<&'a str, &'a str>,
}

impl<'a> Members<'a> {
    pub(super) fn new(settings: &'a Settings) -> Self {
        let values = settings.family(&ANY).map(|(name, value)| (name, value.trim()));
        Self { settings, values: values.filter(|(_, value)| !value.is_empty()).collect() }
    }

    /// Refuses each that is not honoured, unless it has no meaning here.
    pub(super) fn check(&self, notes: &mut Vec<Note>) -> Result<(), ConfigError> {
        let mut meaningless: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (&name, value) in &self.values {
            match treatment(name, value) {
                Treatment::Honoured => {}
                Treatment::Meaningless(why) => meaningless.entry(why).or_default().push(name),
                Treatment::Replaced(option) => return Err(self.invalid(name, format!("is refused; use `{option}`"))),
                Treatment::Refused(problem) => return Err(self.invalid(name, problem)),
            }
        }
        let note =
            |(why, names): (_, Vec<_>)| format!("no effect from `debezium.{}`: {why}", names.join("`, `debezium."));
        notes.extend(meaningless.into_iter().map(note).map(Note::Info));
        Ok(())
    }

    pub(super) fn get(&self, name: &str) -> Option<&'a str> {
        self.values.get(name).copied()
    }

    /// Whether `name` is given, even as the empty text.
    pub(super) fn is_mentioned(&self, name: &str) -> bool {
        self.settings.family(&ANY).any(|(own, _)| own == name)
    }

    /// The names that start with `prefix`.
    pub(super) fn under(&self, prefix: &str) -> impl Iterator<Item = &'a str> {
        self.values.keys().copied().filter(move |name| name.starts_with(prefix))
    }

    pub(super) fn required(&self, name: &str) -> Result<&'a str, ConfigError> {
        self.get(name).ok_or_else(|| self.invalid(name, "is missing"))
    }

    /// What goes with the word that `name` has, in any case.
    pub(super) fn choice<T: Copy>(&self, name: &str, words: &[(&str, T)]) -> Result<Option<T>, ConfigError> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let chosen = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
        let allowed = || alternatives(&Vec::from_iter(words.iter().map(|(word, _)| *word)));
        let wrong = || self.invalid(name, format!("is {}, but must be {}", excerpt(value), allowed()));
        chosen.map(|(_, choice)| Some(*choice)).ok_or_else(wrong)
    }

    pub(super) fn boolean(&self, name: &str) -> Result<Option<bool>, ConfigError> {
        self.choice(name, &[("true", true), ("false", false)])
    }

    pub(super) fn list(&self, name: &str) -> Result<NameList, ConfigError> {
        NameList::parse(self.get(name).unwrap_or_default()).map_err(|error| self.invalid(name, error.to_string()))
    }

    pub(super) fn pattern(&self, name: &str, source: &str) -> Result<NameRegex, ConfigError> {
        NameRegex::new(source).map_err(|error| self.invalid(name, error.to_string()))
    }

    /// `problem` continues a sentence that starts with the option's name.
    pub(super) fn invalid(&self, name: &str, problem: impl Into<String>) -> ConfigError {
        let mut error = self.settings.invalid_member(&ANY, name, problem);
        if let ConfigError::Invalid { option, .. } = &mut error {
            *option = without_salt(option);
        }
        error
    }
}

pub(super) fn without_salt(name: &str) -> String {
    name.split_once(SALT).map_or_else(|| name.to_owned(), |(start, _)| format!("{start}{SALT}…"))
}

/// The items of a list between commas.
pub(super) fn items(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// A class's name without its package.
pub(super) fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}
