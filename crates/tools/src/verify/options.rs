//! What `rowtide verify` is to do.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use rowtide_engine::{Config, bootstrap};
use rowtide_options::{ConfigError, Note, Opt, Settings, Subcommand, Text, count, path, switch, text};

use super::Verify;
use crate::tables::TableChoice;
use crate::unless_blank;

const DATABASE: Opt<Option<Text>> =
    text("database", "The databases to compare, with commas between them. `*` stands for any text.");
const TABLE: Opt<Option<Text>> = text("table", "The table to compare. Without it, each one that the filter includes.");
const REPAIR: Opt<bool> =
    switch("repair", "Have the running instance send the right rows, and deletes for its own extra ones.");
const SOLE_WRITER: Opt<bool> =
    switch("sole_writer", "No other stream sends these tables to the sink, so a repair may delete any extra key.");
const WAIT: Opt<u64> =
    count("wait", "Seconds to wait for an instance that is behind, or does not serve a repair.").default("120");
const SPILL_DIR: Opt<Option<PathBuf>> =
    path("spill_dir", "Folder for what does not fit into memory. Without it, that of `TMPDIR`.");
const JSON: Opt<bool> = switch("json", "Print one JSON object.");

/// `rowtide verify`.
pub const COMMAND: Subcommand = Subcommand {
    name: "verify",
    summary: "Compare what the sink holds with tables or databases, and repair it.",
    operands: None,
    options: &[DATABASE.spec, TABLE.spec, REPAIR.spec, SOLE_WRITER.spec, WAIT.spec, SPILL_DIR.spec, JSON.spec],
    letters: &[],
};

/// What `settings` ask for.
pub fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Verify, ConfigError> {
    let databases = unless_blank(settings, &DATABASE).ok_or_else(|| settings.invalid(&DATABASE, "is needed"))?;
    let config = Config::from_settings(settings, notes)?;
    let repairs = settings.get(&REPAIR);
    if repairs && !bootstrap::is_served(&config) {
        return Err(settings.invalid(&REPAIR, "is not served under `bootstrapper=none` or `replay`"));
    }
    Ok(Verify {
        is_sole_writer: settings.get(&SOLE_WRITER) || config.output.routing.source.is_some(),
        config,
        tables: TableChoice { databases, table: unless_blank(settings, &TABLE) },
        repairs,
        wait: Duration::from_secs(settings.get(&WAIT)),
        spill_dir: settings.get(&SPILL_DIR).unwrap_or_else(env::temp_dir),
        json: settings.get(&JSON),
    })
}
