//! What an operator runs beside a stream. Each tool declares its subcommand and reads its own options.
//!
//! Nothing here prints or exits: a tool returns a report, which the `rowtide` command shows.

pub mod bootstrap;
#[cfg(feature = "rocketmq")]
pub mod cluster;
pub mod doctor;
pub mod fleet;
pub mod import;
pub mod position;
mod tables;
pub mod verify;

use rowtide_options::{Opt, Settings, Text, number};

/// The option of the subcommands that print a list.
const INTERVAL: Opt<Option<u64>> =
    number("interval", 1..=86_400, "Show it again after this many seconds, without end.");

/// The value of `option`, unless it has only blanks.
fn unless_blank(settings: &Settings, option: &Opt<Option<Text>>) -> Option<String> {
    settings.get(option).filter(|text| !text.trim().is_empty()).map(str::to_owned)
}
