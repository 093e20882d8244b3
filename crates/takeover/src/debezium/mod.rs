//! Debezium's position and its history of definitions, from Kafka Connect's topics or from files.

mod history;
mod offsets;
mod topic;

pub(crate) use history::catalog_at;
use rowtide_engine::Config;
use rowtide_engine::config::{DebeziumTakeover, Storage};
use rowtide_engine::error::Result;
use serde_json::Value;
use tracing::warn;

use self::offsets::Offsets;
use crate::last_position::LastPosition;
use crate::refusal;

pub(crate) fn last_position(options: &DebeziumTakeover, config: &Config) -> Result<LastPosition> {
    let unusable = |problem| {
        refusal(format!(
            "cannot take Debezium's position from {}: {problem}. Stop the connector, and save what Connect serves at \
             /connectors/NAME/offsets as --takeover_debezium_offsets_file; or leave the takeover options out to start at \
             the present",
            options.offsets
        ))
    };
    let mut offsets = Offsets::new(options.connector.as_deref());
    match &options.offsets {
        Storage::File(path) => offsets.read_file(path).map_err(unusable)?,
        Storage::Topic(name) => topic::read(name, config, &mut |key, value| offsets.note_record(key, value))?,
    }
    let offset = offsets.only().map_err(unusable)?;
    if is_in_snapshot(&offset) {
        if !config.bootstrap.on_start {
            return Err(refusal(
                "Debezium has stopped in the middle of a snapshot, so consumers lack rows. Start it again until that has \
                 ended, or add --bootstrap_on_start to load the tables again"
                    .to_owned(),
            ));
        }
        warn!("Debezium has stopped in the middle of a snapshot; all tables are loaded again");
    }
    position_of(&offset).map_err(unusable)
}

/// `offset` is that of a connector, or the `position` of a record in its history.
fn position_of(offset: &Value) -> Result<LastPosition, String> {
    let number = offset["pos"].as_u64().or_else(|| offset["pos"].as_str()?.parse().ok());
    let number = number.ok_or("the offset has no `pos`, so it is not one of the MySQL or MariaDB connector")?;
    let text_of = |name: &str| offset[name].as_str().unwrap_or_default().trim();
    LastPosition::new(text_of("file"), number, text_of("gtids"))
}

/// Older releases write `true` for `snapshot`, and newer ones its kind.
fn is_in_snapshot(offset: &Value) -> bool {
    let is_set = |name: &str| match &offset[name] {
        Value::Bool(flag) => *flag,
        Value::String(text) => !["", "false", "[]"].contains(&text.as_str()),
        _ => false,
    };
    (is_set("snapshot") && !is_set("snapshot_completed")) || is_set("incremental_snapshot_collections")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_snapshot_counts_until_it_is_completed() {
        for (offset, expected) in [
            (json!({"pos": 4}), false),
            (json!({"snapshot": true}), true),
            (json!({"snapshot": "INITIAL", "snapshot_completed": false}), true),
            (json!({"snapshot": "INITIAL", "snapshot_completed": true}), false),
            (json!({"incremental_snapshot_collections": "shop.orders"}), true),
        ] {
            assert_eq!(is_in_snapshot(&offset), expected, "{offset}");
        }
    }
}
