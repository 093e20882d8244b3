//! Finding one connector's offset among those that Connect has stored.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use rowtide_options::text_file;
use serde_json::Value;

/// How a stream of Java's serialized objects begins, as a standalone worker's file does.
const JAVA_MAGIC: [u8; 4] = [0xAC, 0xED, 0, 5];
const MAX_JAVA_FILE_BYTES: u64 = 16 << 20;

/// The latest offset of each connector and `topic.prefix`.
pub(super) struct Offsets<'a> {
    wanted: Option<&'a str>,
    latest: BTreeMap<(String, String), Value>,
}

impl<'a> Offsets<'a> {
    /// Keeps only those of the connector `wanted`, if one is named.
    pub(super) fn new(wanted: Option<&'a str>) -> Self {
        Self { wanted, latest: BTreeMap::new() }
    }

    /// Takes a record of the offsets topic. Those of other kinds of connectors are passed over.
    pub(super) fn note_record(&mut self, key: &[u8], value: &[u8]) {
        // Old workers and the embedded engine put an envelope around both.
        let parse = |bytes| {
            let mut parsed = serde_json::from_slice::<Value>(bytes).unwrap_or_default();
            parsed.get_mut("payload").map(Value::take).unwrap_or(parsed)
        };
        let key = parse(key);
        if let Some(connector) = key[0].as_str().filter(|name| self.wanted.is_none_or(|wanted| wanted == *name)) {
            self.note(connector, &key[1], parse(value));
        }
    }

    /// Reads what Connect serves for one connector, or the file of a standalone worker.
    pub(super) fn read_file(&mut self, path: &Path) -> Result<(), String> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_JAVA_FILE_BYTES).read_to_end(&mut bytes));
        read.map_err(|error| error.to_string())?;
        if bytes.starts_with(&JAVA_MAGIC) {
            self.note_java_map(&bytes);
            return Ok(());
        }
        self.note_served(&text_file::decode(&bytes).map_err(|error| error.to_string())?)
    }

    /// The offset, if exactly one is left.
    pub(super) fn only(mut self) -> Result<Value, String> {
        if self.latest.len() > 1 {
            let names = self.latest.keys().map(|(connector, prefix)| format!("{connector:?} with prefix {prefix:?}"));
            let names = Vec::from_iter(names).join(", ");
            return Err(format!(
                "it has several offsets ({names}), of which --takeover_debezium_connector must choose one"
            ));
        }
        let none = || match self.wanted {
            Some(name) => format!("it has no offset of the connector {name:?}"),
            None => "it has no offset of a Debezium connector".to_owned(),
        };
        self.latest.pop_first().map(|(_, offset)| offset).ok_or_else(none)
    }

    fn note_served(&mut self, text: &str) -> Result<(), String> {
        let served: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        for entry in served["offsets"].as_array().ok_or("it has no list `offsets`")? {
            self.note(self.wanted.unwrap_or_default(), &entry["partition"], entry["offset"].clone());
        }
        Ok(())
    }

    /// The map's keys and values are arrays of bytes, each a length and JSON. A key whose value is null is followed by
    /// the next key.
    fn note_java_map(&mut self, mut rest: &[u8]) {
        let mut key = None;
        while let Some((length, after)) = rest.split_first_chunk() {
            let array = after.get(..u32::from_be_bytes(*length) as usize).unwrap_or_default();
            let is_json = matches!(array, [b'[', .., b']'] | [b'{', .., b'}']);
            let parsed = is_json.then(|| serde_json::from_slice::<Value>(array).ok()).flatten();
            let Some(parsed) = parsed else {
                rest = &rest[1..];
                continue;
            };
            if parsed.is_array() || parsed["payload"].is_array() {
                key = Some(array);
            } else if let Some(key) = key.take() {
                self.note_record(key, array);
            }
            rest = &after[array.len()..];
        }
    }

    fn note(&mut self, connector: &str, partition: &Value, offset: Value) {
        let Some(prefix) = partition["server"].as_str() else { return };
        let key = (connector.to_owned(), prefix.to_owned());
        if offset.is_null() {
            self.latest.remove(&key);
        } else {
            self.latest.insert(key, offset);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: &[u8] = br#"["shop",{"server":"P"}]"#;
    const OTHER_KEY: &[u8] = br#"{"schema":null,"payload":["bank",{"server":"Q"}]}"#;

    fn offset_after(wanted: Option<&str>, records: &[(&[u8], &str)]) -> Result<Value, String> {
        let mut offsets = Offsets::new(wanted);
        records.iter().for_each(|(key, value)| offsets.note_record(key, value.as_bytes()));
        offsets.only()
    }

    #[test]
    fn the_last_record_of_the_connector_wins() {
        let records = [(KEY, r#"{"pos":1}"#), (OTHER_KEY, r#"{"pos":2}"#), (KEY, r#"{"pos":3}"#), (b"junk", "junk")];
        assert_eq!(offset_after(Some("shop"), &records), Ok(json!({"pos": 3})));
        assert_eq!(offset_after(Some("bank"), &records), Ok(json!({"pos": 2})));
        assert!(offset_after(None, &records).unwrap_err().contains(r#""bank" with prefix "Q", "shop""#));
    }

    #[test]
    fn an_offset_that_was_reset_is_gone() {
        assert!(offset_after(Some("shop"), &[(KEY, r#"{"pos":1}"#), (KEY, "")]).unwrap_err().contains("no offset"));
    }

    #[test]
    fn a_standalone_workers_file_is_read() {
        let mut file = [&JAVA_MAGIC[..], b"sr\0\x11java.util.HashMap"].concat();
        for array in [OTHER_KEY, KEY, br#"{"pos":9}"#] {
            file.extend([b"uq\0~\0\x02", &(array.len() as u32).to_be_bytes()[..], array].concat());
        }
        let mut offsets = Offsets::new(None);
        offsets.note_java_map(&file);
        assert_eq!(offsets.only(), Ok(json!({"pos": 9})));
    }
}
