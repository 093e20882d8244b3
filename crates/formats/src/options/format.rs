//! `--format`: which format is chosen, what it implies, and whose options do not go with it.

use rowtide_options::{Choices, ConfigError, Layer, Note, Settings, Value, choices};

use super::FORMAT;
use crate::OutputOptions;

choices!(pub FormatName: FormatSpec {
    "maxwell" => MAXWELL,
    "debezium" => crate::debezium::SPEC,
    "canal" => crate::canal::SPEC,
});

/// One value of `--format`.
#[derive(Debug, Clone, Copy)]
pub struct FormatSpec {
    /// The options that only this format has. A final `*` stands for any ending.
    pub(crate) options: &'static [&'static str],
    /// The defaults that it gives to other options, such as the sink's topic.
    pub(crate) defaults: fn(&Settings) -> Result<Defaults, ConfigError>,
    /// Reads its options.
    pub(crate) read: ReadFormat,
}

/// Names of options, with their values.
pub(crate) type Defaults = Vec<(&'static str, String)>;

/// Sets [`OutputOptions::format`], and adds what the format's options say to the common rules.
pub(crate) type ReadFormat = fn(&Settings, &mut OutputOptions, &mut Vec<Note>) -> Result<(), ConfigError>;

const MAXWELL: FormatSpec = FormatSpec {
    options: &[
        "output_commit_info",
        "output_xoffset",
        "output_nulls",
        "output_binlog_position",
        "output_gtid_position",
        "output_server_id",
        "output_thread_id",
        "output_schema_id",
        "output_row_query",
        "row_query_max_length",
        "output_primary_keys",
        "output_primary_key_columns",
        "output_push_timestamp",
        "output_ddl",
        "output_ddl_details",
        "output_naming_strategy",
        "secret_key",
        "secret_key_file",
        "javascript",
        "kafka_key_format",
        "kafka_partition_hash",
    ],
    defaults: |_| Ok(Defaults::new()),
    read: |_, _, _| Ok(()),
};

/// The defaults that the chosen format gives to other options. They rank below all sources.
pub fn format_defaults(settings: &Settings) -> Result<Layer, ConfigError> {
    Layer::from_pairs(settings.scope(), (settings.get(&FORMAT).defaults)(settings)?)
}

/// Gives `output` the chosen format.
///
/// An option of another format is refused, since it may be one that hides values.
pub(super) fn read_format(
    settings: &Settings,
    output: &mut OutputOptions,
    notes: &mut Vec<Note>,
) -> Result<(), ConfigError> {
    let chosen = settings.given(&FORMAT).or(FORMAT.spec.default).unwrap_or_default();
    for &other in FormatName::WORDS.iter().filter(|&&name| name != chosen) {
        let problem = format!("is an option of `format={other}`, and the format is `{chosen}`; remove one of the two");
        refuse_any(settings, FormatName::convert(Some(other)).options, &problem)?;
    }
    (settings.get(&FORMAT).read)(settings, output, notes)
}

/// Refuses the first of the options `names` that has been given. `problem` continues a sentence that starts with its name.
pub(crate) fn refuse_any(settings: &Settings, names: &[&str], problem: &str) -> Result<(), ConfigError> {
    for spec in settings.scope().registry.all().filter(|spec| names.contains(&spec.name)) {
        if spec.name.ends_with('*') {
            if let Some((ending, _)) = settings.family(&spec).find(|(_, value)| !value.is_empty()) {
                return Err(settings.invalid_member(&spec, ending, problem));
            }
        } else if settings.is_set(&spec) {
            return Err(settings.invalid(&spec, problem));
        }
    }
    Ok(())
}
