//! The SQL cases in this format. Each row has to agree with Maxwell's message, which the cases judge against SELECT.

use std::path::Path;

use rowtide_testkit::{Kind, Server, cases};
use serde_json::Value;

use super::debezium;
use crate::rowtide;

/// Whether a field that has `schema` says what Maxwell's value does.
fn agrees(schema: &Value, ours: &Value, maxwells: &Value) -> bool {
    let name = schema["name"].as_str().unwrap_or_default().rsplit('.').next().unwrap();
    let trimmed = |time: &str| {
        if time.contains('.') { time.trim_end_matches('0').trim_end_matches('.') } else { time }.to_owned()
    };
    match (name, ours, maxwells) {
        // Their bytes are compared with Debezium's own.
        ("Geometry" | "Point" | "Bits", ..) => ours.is_null() == maxwells.is_null(),
        ("Json", Value::String(text), _) => serde_json::from_str::<Value>(text).is_ok_and(|value| value == *maxwells),
        ("EnumSet", Value::String(text), Value::Array(labels)) => {
            *text == Vec::from_iter(labels.iter().filter_map(Value::as_str)).join(",")
        }
        ("Enum", _, Value::Null) => ours.is_null() || ours == "",
        ("IsoDate" | "IsoTimestamp" | "ZonedTimestamp", Value::Null, Value::String(date)) => {
            date[..10].parse::<jiff::civil::Date>().is_err() || date.starts_with("0000")
        }
        ("IsoDate" | "IsoTime" | "IsoTimestamp" | "ZonedTimestamp", Value::String(iso), Value::String(time)) => {
            trimmed(&iso.trim_end_matches('Z').replace('T', " ")) == trimmed(time)
        }
        (_, Value::Bool(truth), _) => *maxwells == u8::from(*truth),
        (_, Value::Number(ours), Value::Number(theirs)) if schema["type"] == "double" || schema["type"] == "float" => {
            ours.as_f64().map(|it| it as f32) == theirs.as_f64().map(|it| it as f32)
        }
        _ => ours == maxwells,
    }
}

#[test]
fn each_row_has_the_values_of_select() {
    let server = Server::start(Kind::MariaDb);
    let modes = "time.precision.mode=isostring decimal.format=NUMERIC include.schema.changes=false";
    let mut ours = debezium(&server, modes).with("cascades", "off").with("bootstrapper", "none").started();
    let maxwell = rowtide(&server).with_state_dir().with("key_by_unique_key", true).with("key_changes", "split");
    let mut maxwell = maxwell.with("cascades", "off").with("bootstrapper", "none").started();
    let scripts = cases::named_scripts(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cases"), server.kind());
    let is_whole = |script: &[u8]| !String::from_utf8_lossy(script).contains("binlog_row_image");
    let chosen = scripts.iter().filter(|(name, script)| cases::is_selected("ROWTIDE_CASES", name) && is_whole(script));
    chosen.for_each(|(_, script)| server.script(script));

    let parse = |line: &String| serde_json::from_str::<Value>(line).unwrap();
    let is_case = |database: &Value| database != "probe";
    let theirs =
        maxwell.catch_up().lines().iter().map(parse).filter(|it| is_case(&it["database"]) && it["type"] != "truncate");
    let ours = ours.catch_up().lines().iter().map(parse);
    let mut ours = ours.filter(|it| it["payload"]["op"].is_string() && is_case(&it["payload"]["source"]["db"]));
    let mut count = 0;
    for theirs in theirs {
        let Value::Object(message) = ours.next().unwrap() else { panic!("no object") };
        let payload = &message["payload"];
        let row = &payload[if theirs["type"] == "delete" { "before" } else { "after" }];
        assert_eq!(
            (&payload["source"]["table"], row.as_object().map(|it| it.len())),
            (&theirs["table"], theirs["data"].as_object().map(|it| it.len()))
        );
        for schema in message["schema"]["fields"][1]["fields"].as_array().unwrap() {
            let name = schema["field"].as_str().unwrap();
            assert!(schema["optional"] == true || !row[name].is_null(), "{schema} is null");
            assert!(
                agrees(schema, &row[name], &theirs["data"][name]),
                "{}: {schema} {} {}",
                theirs["database"],
                row[name],
                theirs["data"][name]
            );
        }
        count += 1;
    }
    assert!(count > 0 && ours.next().is_none());
}
