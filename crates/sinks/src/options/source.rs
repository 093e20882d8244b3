//! `source_name`, which names of topics may hold.

use rowtide_options::{ConfigError, Opt, Settings, Text};

use super::SOURCE_NAME;

const PLACEHOLDER: &str = "%{source}";
const LONGEST_NAME: usize = 64;

/// The server's name in messages. It has only what every broker takes in a name.
pub fn source_name(settings: &Settings) -> Result<Option<&str>, ConfigError> {
    let Some(name) = settings.get(&SOURCE_NAME).map(str::trim) else { return Ok(None) };
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_allowed) {
        return Err(
            settings.invalid(&SOURCE_NAME, format!("must be up to {LONGEST_NAME} of a-z, A-Z, 0-9, `_` and `-`"))
        );
    }
    Ok(Some(name))
}

/// The text of `option`, with that name in the place of `%{source}`.
pub fn with_source(settings: &Settings, option: &Opt<Option<Text>>) -> Result<String, ConfigError> {
    let text = settings.get(option).unwrap_or_default().trim();
    match source_name(settings)? {
        Some(name) => Ok(text.replace(PLACEHOLDER, name)),
        None if text.contains(PLACEHOLDER) => Err(settings.invalid(option, "has %{source}, which needs `source_name`")),
        None => Ok(text.to_owned()),
    }
}
