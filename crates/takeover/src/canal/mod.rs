//! Canal's position, from its `meta.dat` or from the cursor that it keeps in ZooKeeper.
//!
//! A cursor names the last event that was acknowledged: a transaction's first or last, or DDL.

use std::path::Path;

use rowtide_engine::error::Result;
use rowtide_options::text_file;
use serde_json::Value;

use crate::last_position::LastPosition;
use crate::refusal;

/// The client as which Canal's own producers subscribe.
const PRODUCER_CLIENT: u64 = 1001;

pub(crate) fn last_position(path: &Path) -> Result<LastPosition> {
    let text = text_file::read(path).map_err(|error| error.to_string());
    text.and_then(|text| parse(&text)).map_err(|problem| {
        refusal(format!(
            "cannot take Canal's position from {path:?}: {problem}. Stop Canal, and give the `meta.dat` beside its \
             `instance.properties` as --takeover_canal_meta, or leave that option out to start at the present"
        ))
    })
}

fn parse(text: &str) -> Result<LastPosition, String> {
    let meta: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let cursor = match meta["clientDatas"].as_array().map(Vec::as_slice) {
        None => &meta,
        Some([only]) => &only["cursor"],
        Some(clients) => {
            let producer = clients.iter().find(|client| client["clientIdentity"]["clientId"] == PRODUCER_CLIENT);
            &producer.ok_or(format!("it has no client {PRODUCER_CLIENT}"))?["cursor"]
        }
    };
    // The misspelling is Canal's.
    let position = &cursor["postion"];
    let offset = position["position"].as_u64().ok_or("it has no cursor with a position")?;
    let text_of = |name: &str| position[name].as_str().unwrap_or_default().trim();
    LastPosition::new(text_of("journalName"), offset, text_of("gtid"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn client(id: u64, offset: u64) -> Value {
        let position = json!({"gtid": "", "included": false, "journalName": "binlog.000003", "position": offset});
        json!({"clientIdentity": {"clientId": id}, "cursor": {"postion": position}})
    }

    #[test]
    fn the_producers_cursor_is_taken_from_a_file_or_from_zookeeper() {
        let expected = LastPosition::new("binlog.000003", 900, "");
        assert_eq!(parse(&json!({"clientDatas": [client(7, 900)]}).to_string()), expected);
        assert_eq!(parse(&json!({"clientDatas": [client(7, 4), client(1001, 900)]}).to_string()), expected);
        assert_eq!(parse(&client(1001, 900)["cursor"].to_string()), expected);
    }

    #[test]
    fn a_file_without_a_cursor_is_refused() {
        for text in ["", "{}", r#"{"clientDatas":[]}"#, r#"{"clientDatas":[{"clientIdentity":{"clientId":1001}}]}"#] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
