//! What `rowtide bootstrap` is to do.

use rowtide_engine::Config;
use rowtide_options::{ConfigError, Note, Opt, Settings, Spec, Subcommand, Text, number, text};

use super::{Action, Bootstrap};
use crate::tables::TableChoice;
use crate::unless_blank;

/// Maxwell's column for it holds no more.
const MAX_COMMENT_CHARS: usize = 255;

const DATABASE: Opt<Option<Text>> =
    text("database", "The databases to load from, with commas between them. `*` stands for any text.");
const TABLE: Opt<Option<Text>> = text("table", "The table to load. Without it, each one that the filter includes.");
const WHERE: Opt<Option<Text>> = text("where", "An SQL condition that chooses the rows.");
const COMMENT: Opt<Option<Text>> = text("comment", "Text for the field `comment` of each message.");
const MONITOR: Opt<Option<u64>> = number("monitor", 0..=i64::MAX, "Show the progress of the request with this number.");
const ABORT: Opt<Option<u64>> = number("abort", 0..=i64::MAX, "Withdraw the request with this number.");

/// `rowtide bootstrap`.
pub const COMMAND: Subcommand = Subcommand {
    name: "bootstrap",
    summary: "Have a running instance load tables or databases, and show its progress.",
    operands: None,
    options: &[DATABASE.spec, TABLE.spec, WHERE.spec, COMMENT.spec, MONITOR.spec, ABORT.spec],
    letters: &[],
};

/// What `settings` ask for.
pub fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Bootstrap, ConfigError> {
    let comment = unless_blank(settings, &COMMENT);
    if comment.as_ref().is_some_and(|comment| comment.chars().count() > MAX_COMMENT_CHARS) {
        return Err(settings.invalid(&COMMENT, format!("has more than {MAX_COMMENT_CHARS} characters")));
    }
    let both = |second: &Spec, first: &Spec| Err(settings.invalid(second, format!("cannot be used with `{first}`")));
    let action = match (settings.get(&ABORT), settings.get(&MONITOR), unless_blank(settings, &DATABASE)) {
        (Some(id), None, None) => Action::Abort(id),
        (None, Some(id), None) => Action::Monitor(id),
        (None, None, Some(databases)) => Action::Load {
            tables: TableChoice { databases, table: unless_blank(settings, &TABLE) },
            condition: unless_blank(settings, &WHERE),
            comment,
        },
        (None, None, None) => {
            return Err(settings.invalid(&DATABASE, "is needed, unless `monitor` or `abort` is given"));
        }
        (Some(_), Some(_), _) => return both(&MONITOR, &ABORT),
        (Some(_), None, Some(_)) => return both(&DATABASE, &ABORT),
        (None, Some(_), Some(_)) => return both(&DATABASE, &MONITOR),
    };
    Ok(Bootstrap { config: Config::from_settings(settings, notes)?, action })
}
