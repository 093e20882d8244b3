//! Judging the stream of `storm.stock`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::traffic::{PAD_BYTES, letter};

/// How a stream compares with its table.
#[derive(Debug, Default)]
pub struct Findings {
    /// All that carry a row.
    pub messages: usize,
    /// Those of them that a bootstrap sent.
    pub bootstrapped: usize,
    /// Those of them that had come before.
    pub repeated: usize,
    /// Each broken promise, in words.
    pub flaws: Vec<String>,
}

#[derive(Deserialize)]
struct Message {
    r#type: String,
    comment: Option<String>,
    data: Map<String, Value>,
}

/// What has been delivered for one id.
#[derive(Default)]
struct Story {
    /// The version that the next new insert or update must have.
    next_version: u64,
    is_deleted: bool,
    /// What a consumer that applies every message has.
    folded: Option<u64>,
    /// The comments of the loads that have sent it.
    loads: BTreeSet<Option<String>>,
}

/// `lines` must be in order for each key. `table` has the version of each row.
pub(super) fn compare(lines: &[String], table: &BTreeMap<u64, u64>, is_exact: bool) -> Findings {
    let (mut findings, mut stories) = (Findings::default(), BTreeMap::<u64, Story>::new());
    for line in lines.iter().filter(|line| line.starts_with(r#"{"database":"storm","table":"stock""#)) {
        let Message { r#type: kind, comment, data } = serde_json::from_str(line).expect("a message");
        if matches!(&*kind, "bootstrap-start" | "bootstrap-complete") {
            continue;
        }
        findings.messages += 1;
        let Some((id, version)) = identify(&data) else {
            findings.flaws.push(format!("a wrong value in {line}"));
            continue;
        };
        let story = stories.entry(id).or_default();
        let (expected, was_deleted) = (story.next_version, story.is_deleted);
        let (is_repeat, is_in_order) = match &*kind {
            "bootstrap-insert" => {
                findings.bootstrapped += 1;
                (!story.loads.insert(comment), !was_deleted && version + 1 >= expected)
            }
            "delete" => {
                story.is_deleted = true;
                (was_deleted, version + 1 == expected)
            }
            _ => {
                story.next_version = expected.max(version + 1);
                (version < expected, version == expected && !was_deleted)
            }
        };
        story.folded = (kind != "delete").then_some(version);
        findings.repeated += usize::from(is_repeat);
        if is_repeat && is_exact {
            findings.flaws.push(format!("id {id}: the {kind} of version {version} is repeated"));
        } else if !is_repeat && !is_in_order {
            let due = if was_deleted { "nothing".to_owned() } else { format!("version {expected}") };
            findings.flaws.push(format!("id {id}: the {kind} of version {version} came when {due} was due"));
        }
    }
    for id in stories.keys().chain(table.keys()).collect::<BTreeSet<_>>() {
        let (folded, stored) = (stories.get(id).and_then(|story| story.folded), table.get(id).copied());
        if folded != stored {
            findings.flaws.push(format!("id {id}: the topic ends with version {folded:?}, the table with {stored:?}"));
        }
    }
    findings
}

/// The row's id and version, if all its values are right for those.
fn identify(data: &Map<String, Value>) -> Option<(u64, u64)> {
    let (id, version) = (data.get("id")?.as_u64()?, data.get("version")?.as_u64()?);
    let is_right = |(name, value): (&String, &Value)| match name.as_str() {
        "id" | "version" => true,
        "pad" => *value == letter(id, version).to_string().repeat(PAD_BYTES),
        _ => *name == format!("c{value}"),
    };
    (data.contains_key("pad") && data.iter().all(is_right)).then_some((id, version))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flaws(story: &[(&str, u64)], stored: Option<u64>, is_exact: bool) -> usize {
        let line = |&(kind, version): &(&str, u64)| {
            let pad = letter(7, version).to_string().repeat(PAD_BYTES);
            let data = format!(r#"{{"c5":5,"id":7,"version":{version},"pad":"{pad}"}}"#);
            format!(r#"{{"database":"storm","table":"stock","type":"{kind}","data":{data}}}"#)
        };
        let table = stored.map(|version| (7, version)).into_iter().collect();
        compare(&Vec::from_iter(story.iter().map(line)), &table, is_exact).flaws.len()
    }

    #[test]
    fn each_broken_promise_is_a_flaw() {
        let repeating = [("insert", 0), ("update", 1), ("insert", 0), ("update", 1)];
        assert_eq!([false, true].map(|is_exact| flaws(&repeating, Some(1), is_exact)), [0, 2]);
        assert_eq!(flaws(&[("insert", 0), ("bootstrap-insert", 0), ("delete", 0)], None, true), 0);
        assert_eq!(flaws(&[("insert", 0), ("update", 2)], Some(2), false), 1, "a loss");
        assert_eq!(flaws(&[("insert", 0)], Some(1), false), 1, "a loss at the end");
        assert_eq!(flaws(&[], Some(0), false), 1, "a missing row");
        assert_eq!(flaws(&[("insert", 0), ("update", 1), ("bootstrap-insert", 0)], Some(1), false), 2, "a step back");
        assert_eq!(flaws(&[("insert", 0), ("delete", 0), ("bootstrap-insert", 0)], None, false), 2, "a return");
    }

    #[test]
    fn a_value_under_another_name_is_wrong() {
        let row = |c5: u64| serde_json::json!({"c5": c5, "id": 0, "version": 1, "pad": "b".repeat(PAD_BYTES)});
        assert_eq!([5, 6].map(|c5| identify(row(c5).as_object().unwrap())), [Some((0, 1)), None]);
    }
}
