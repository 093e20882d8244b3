//! The options that keep columns' values out of messages.

use std::path::PathBuf;

use rowtide_change::{ColumnRules, ColumnRulesError, MaskKey};
use rowtide_options::{ConfigError, Opt, Settings, Text, group, path, secret, text};

group! {
    pub const MASK_GROUP = ("masks", "Masks");
    MASK: Option<Text> = text(
        "mask",
        "Rules such as `shop.people.email=hash`, between commas. Others are `drop`, `null`, `'text'`, `first(N)`, `last(N)` and `keep`."
    )
    .own();
    INCLUDE_COLUMNS: Option<Text> =
        text("include_columns", "The only columns to deliver of the tables that it names, between commas.").own();
    EXCLUDE_COLUMNS: Option<Text> =
        text("exclude_columns", "Columns to leave out, as `[[database.]table.]column`, between commas.");
    MASK_KEY: Option<Text> = secret("mask_key", "Key for the hashes of masked values.").own();
    MASK_KEY_FILE: Option<PathBuf> = path("mask_key_file", "File that holds that key.").own();
}

/// The value of `mask_key`, which may be none. Blanks around it do not count, since nobody sees them in a file.
pub fn read_mask_key(settings: &Settings) -> Result<MaskKey, ConfigError> {
    Ok(MaskKey::new(settings.secret(&MASK_KEY, &MASK_KEY_FILE, "key")?.unwrap_or_default().trim().as_bytes()))
}

pub(crate) fn read(settings: &Settings) -> Result<ColumnRules, ConfigError> {
    type Add = fn(ColumnRules, &str) -> Result<ColumnRules, ColumnRulesError>;
    let lists: [(&Opt<Option<Text>>, Add); 3] = [
        (&EXCLUDE_COLUMNS, ColumnRules::excluding),
        (&INCLUDE_COLUMNS, ColumnRules::including),
        (&MASK, ColumnRules::masking),
    ];
    let mut rules = ColumnRules::default().with_key(read_mask_key(settings)?);
    for (option, add) in lists {
        let added = add(rules, settings.get(option).unwrap_or_default());
        rules = added.map_err(|error| settings.invalid(option, format!("cannot be read: {error}")))?;
    }
    if rules.has_hashes() && !rules.key().is_secret() {
        let problem = "has a `hash`, which needs `mask_key_file`. Make one with: openssl rand -hex 32 > mask.key";
        return Err(settings.invalid(&MASK, problem));
    }
    Ok(rules)
}
