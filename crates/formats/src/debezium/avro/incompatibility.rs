//! Says which columns make a registry refuse a table's new schema, and how to go on.

use serde_json::Value;

/// More differences than this are only counted.
const MAX_NAMED: usize = 8;

/// `registry` has refused the schema `new` for `subject`, whose latest is `old`.
pub(super) fn describe(registry: &str, subject: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
    let mut differences = differences(columns(&old), columns(&new));
    if differences.len() > MAX_NAMED {
        let more = differences.drain(MAX_NAMED..).len();
        differences.push(format!("{more} more differ"));
    }
    let cause = match differences.is_empty() {
        true => "Its columns are those of the latest version, so an earlier one or another field differs".to_owned(),
        false => format!("Against the latest version, {}", differences.join("; ")),
    };
    format!(
        "{registry} finds the new schema of the subject {subject:?} incompatible. {cause}. Nothing is lost: do one of these, \
         and start again. Allow the change, with PUT /config/{subject} {{\"compatibility\":\"NONE\"}}, once the topic's \
         consumers can take it. Or leave a new column out, with `debezium.column.exclude.list`. Or send the table to a new \
         topic, with a RegexRouter or `topic_by_table`"
    )
}

/// The fields of a row's record, whether that is in an envelope or not.
fn columns(schema: &Value) -> &[Value] {
    fn fields(schema: &Value) -> &[Value] {
        let branches = schema.as_array().map_or(std::slice::from_ref(schema), Vec::as_slice);
        branches.iter().find_map(|branch| branch["fields"].as_array()).map_or(&[], Vec::as_slice)
    }
    match fields(schema) {
        [before, ..] if schema["name"] == "Envelope" => fields(&before["type"]),
        own => own,
    }
}

/// Only those that some level of compatibility forbids.
fn differences(old: &[Value], new: &[Value]) -> Vec<String> {
    fn namesake<'a>(field: &Value, others: &'a [Value]) -> Option<&'a Value> {
        others.iter().find(|other| other["name"] == field["name"])
    }
    let lacks_default = |field: &Value| field.get("default").is_none();
    let changed = new.iter().filter_map(|field| match namesake(field, old) {
        None => lacks_default(field).then(|| format!("column {} is new and has no default", field["name"])),
        Some(former) => {
            let [from, to] = [former, field].map(|field| type_name(&field["type"]));
            (from != to).then(|| format!("column {} has changed from {from} to {to}", field["name"]))
        }
    });
    let gone = old.iter().filter(|field| namesake(field, new).is_none() && lacks_default(field));
    changed.chain(gone.map(|field| format!("column {} is gone and had no default", field["name"]))).collect()
}

fn type_name(schema: &Value) -> String {
    match schema {
        Value::Array(branches) => {
            format!("optional {}", branches.iter().find(|it| *it != "null").map(type_name).unwrap_or_default())
        }
        Value::Object(_) if schema["logicalType"] == "decimal" => {
            format!("decimal({},{})", schema["precision"], schema["scale"])
        }
        Value::Object(members) => type_name(members.get("name").unwrap_or(&schema["type"])),
        _ => schema.as_str().and_then(|name| name.rsplit('.').next()).unwrap_or_default().to_owned(),
    }
}
