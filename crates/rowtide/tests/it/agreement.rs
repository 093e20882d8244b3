//! Over all SQL cases, typed values are those of the messages, which other tests hold against SELECT.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use rowtide::consumer::{
    Change, ChangeKind, Changes, Commit, Consumer, Failure, Field, SchemaChange, SchemaChangeKind, Table, Value,
};
use rowtide_testkit::{Kind, Server, cases};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::stream::{Scribe, Stream};

/// What the cases have only for one family of servers, or not at all.
const MORE_TYPES: &str = r#"
    CREATE DATABASE more_types;
    CREATE TABLE more_types.t (f FLOAT, j JSON, g GEOMETRY, u TEXT CHARSET utf16, s TEXT CHARSET sjis, y YEAR);
    INSERT INTO more_types.t VALUES
        (0.1, '{"a": [1.5, "é\\n", null]}', ST_GeomFromText('LINESTRING(0 0, 1.5 -2)'), 'é🍵', 'お茶', 0),
        (-3e38, 'null', ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2))', 4326), '', 'tea', 2155);
    UPDATE more_types.t SET j = JSON_ARRAY(j), u = NULL;
"#;

#[test]
fn on_mysql() {
    typed_values_agree_with_messages(Kind::MySql96, &["Vector"]);
}

#[test]
fn on_mariadb() {
    typed_values_agree_with_messages(Kind::MariaDb, &["Uuid", "Ip"]);
}

fn typed_values_agree_with_messages(kind: Kind, own_types: &[&str]) {
    let server = Server::builder(kind).gtids().start();
    let [json, typed, binary] = [(); 3].map(|()| {
        // A load would come at another place in each stream.
        let mut stream = Stream::new(&server).with("gtid_mode", true).with("bootstrapper", "none");
        stream.start(Scribe::new());
        stream.stop();
        stream
    });
    run_cases(&server);
    server.script(MORE_TYPES);
    let lines = Arc::new(messages(json, &server.set_mark()));

    for (mut stream, keep_binary) in [(typed, false), (binary, true)] {
        let findings = Arc::new(Mutex::new(Findings::default()));
        let judge = Judge { keep_binary, lines: Arc::clone(&lines), findings: Arc::clone(&findings) };
        stream.spawn(move |config, control| rowtide::consume(config, control, judge));
        stream.wait_until("every change", || findings.lock().changes == lines.len());
        stream.stop();

        let Findings { types, tables, .. } = &*findings.lock();
        let common = "Null Int UInt Float Double Decimal Bit Year Date Time DateTime Timestamp Text Bytes Enum Set Json \
                      Geometry";
        let expected = common.split(' ').chain(own_types.iter().copied());
        assert_eq!(*types, expected.map(str::to_owned).collect());
        let is_ours = |name: &String| !name.starts_with("mysql.") && !name.starts_with("sys.");
        let existing = server.column(
            "SELECT CONCAT(table_schema, '.', table_name) FROM information_schema.tables \
             WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED') AND table_schema <> 'performance_schema'",
        );
        let existing: BTreeSet<_> = existing.into_iter().filter(is_ours).collect();
        let known: BTreeSet<_> = tables.keys().filter(|name| is_ours(name)).cloned().collect();
        assert_eq!(known.symmetric_difference(&existing).collect::<Vec<_>>(), [""; 0]);
    }
}

fn run_cases(server: &Server) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cases");
    for case in cases::scripts(&folder, server.kind()) {
        server.script(case);
    }
}

fn messages(stream: Stream, mark: &str) -> Vec<String> {
    let path = stream.folder.join("messages");
    let mut stream = stream.with("producer", "file").with("output_file", path.display());
    for option in ["output_truncate", "output_binlog_position", "output_gtid_position", "output_server_id"] {
        stream = stream.with(option, true);
    }
    stream.spawn(rowtide::run);
    stream.wait_until("the mark", || {
        fs::read(&path).is_ok_and(|all| String::from_utf8_lossy(&all[all.len().saturating_sub(100)..]).contains(mark))
    });
    stream.stop();
    fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect()
}

#[derive(Default)]
struct Findings {
    changes: usize,
    /// The variants of `Value` that were compared.
    types: BTreeSet<String>,
    tables: BTreeMap<String, Table>,
}

struct Judge {
    keep_binary: bool,
    lines: Arc<Vec<String>>,
    findings: Arc<Mutex<Findings>>,
}

impl Consumer for Judge {
    fn keep_binary(&self) -> bool {
        self.keep_binary
    }

    fn on_schema_change(&mut self, change: &SchemaChange) -> Result<(), Failure> {
        let (tables, table) = (&mut self.findings.lock().tables, change.table());
        let is_dropped = change.kind() == SchemaChangeKind::Dropped;
        let gone = change.previous().or(is_dropped.then_some(table));
        let was_known = gone.is_none_or(|gone| tables.remove(&gone.to_string()).as_ref() == Some(gone));
        let is_new = is_dropped || tables.insert(table.to_string(), table.clone()).is_none();
        if was_known && is_new { Ok(()) } else { Err(Failure::fatal(format!("{change:?} does not fit"))) }
    }

    fn on_changes(&mut self, changes: Changes<'_>) -> Result<Commit, Failure> {
        let findings = &mut *self.findings.lock();
        for change in changes {
            let line = self.lines.get(findings.changes).map_or("", String::as_str);
            if let Err(what) = compare(change, line, findings) {
                return Err(Failure::fatal(format!("{what}: {:.900}\n{line:.900}", format!("{change:?}"))));
            }
            findings.changes += 1;
        }
        Ok(Commit::Now)
    }
}

#[derive(Deserialize)]
struct Message<'a> {
    database: String,
    table: String,
    r#type: String,
    ts: u64,
    xid: Option<u64>,
    xoffset: Option<u64>,
    #[serde(default)]
    commit: bool,
    position: String,
    gtid: Option<String>,
    server_id: u32,
    #[serde(default)]
    partitions: Vec<String>,
    #[serde(borrow)]
    data: BTreeMap<String, &'a RawValue>,
    #[serde(borrow, default)]
    old: BTreeMap<String, &'a RawValue>,
}

fn compare(change: Change<'_>, line: &str, findings: &mut Findings) -> Result<(), String> {
    let message: Message<'_> = serde_json::from_str(line).map_err(|error| error.to_string())?;
    let table = change.table();
    let checks = [
        ("table", (table.database(), table.name()) == (&message.database, &message.table)),
        ("definition", findings.tables.get(&table.to_string()) == Some(table)),
        ("kind", format!("{:?}", change.kind()).to_lowercase() == message.r#type),
        ("time", change.time() == std::time::UNIX_EPOCH + std::time::Duration::from_secs(message.ts)),
        ("xid", change.xid() == message.xid),
        ("xoffset", message.xoffset.is_none_or(|xoffset| xoffset == change.xoffset())),
        ("commit", change.is_commit() == message.commit),
        ("position", change.position().to_string() == message.position),
        ("gtid", change.gtid().map(|gtid| gtid.to_string()) == message.gtid),
        ("server", change.server_id() == message.server_id),
        ("partitions", change.partitions().eq(&message.partitions)),
        ("columns", change.row().fields().count() == message.data.len()),
    ];
    if let Some((what, _)) = checks.iter().find(|(_, agrees)| !agrees) {
        return Err((*what).to_owned());
    }
    let new = change.row().fields().map(|field| (field, message.data.get(field.name())));
    let before = change.before().filter(|_| change.kind() == ChangeKind::Update);
    let old = before.iter().flat_map(|row| row.fields());
    for (field, json) in new.chain(old.map(|it| (it, message.old.get(it.name()).or(message.data.get(it.name()))))) {
        let value = field.value().map_err(|error| error.to_string())?;
        if json.and_then(|json| agrees(field, value, json.get())) != Some(true) {
            return Err(format!("column {}", field.name()));
        }
        if json.is_some_and(|json| json.get().len() < 100) {
            findings.types.insert(format!("{value:?}").split('(').next().unwrap_or_default().to_owned());
        }
    }
    Ok(())
}

fn agrees(field: Field<'_>, value: Value<'_>, json: &str) -> Option<bool> {
    let text = || serde_json::from_str::<String>(json).ok();
    Some(match value {
        Value::Null => json == "null" && field.is_null(),
        Value::Int(_) | Value::UInt(_) | Value::Bit(_) | Value::Year(_) | Value::Json(_) => json == value.to_string(),
        Value::Float(number) => json.parse() == Ok(number),
        Value::Double(number) => json.parse() == Ok(number),
        Value::Decimal(number) => {
            let plain = without_exponent(json)?;
            let unscaled = plain.replace('.', "").parse().ok();
            number.to_string() == plain && number.unscaled() == unscaled && json.parse() == Ok(number.to_f64())
        }
        Value::Time(_) | Value::DateTime(_) | Value::Timestamp(_) => {
            text()? == format!("{value:.*}", field.column().fraction_digits()?.into())
        }
        Value::Date(_) | Value::Text(_) | Value::Enum(_) | Value::Uuid(_) | Value::Geometry(_) => {
            text()? == value.to_string()
        }
        Value::Bytes(bytes) => BASE64_STANDARD.decode(text()?).ok()? == bytes,
        Value::Set(set) => set.iter().eq(serde_json::from_str::<Vec<String>>(json).ok()?),
        Value::Vector(vector) => {
            let elements = serde_json::from_str::<Vec<&RawValue>>(json).ok()?;
            vector.iter().map(Ok).eq(elements.iter().map(|element| element.get().parse()))
        }
        Value::Ip(address) => text()?.parse::<IpAddr>().ok()? == address,
        _ => false,
    })
}

/// `1.2E-7` as `0.00000012`.
fn without_exponent(number: &str) -> Option<String> {
    let Some((mantissa, places)) = number.split_once("E-") else { return Some(number.to_owned()) };
    let (sign, zeros) = (if number.starts_with('-') { "-" } else { "" }, places.parse::<usize>().ok()? - 1);
    Some(format!("{sign}0.{}{}", "0".repeat(zeros), mantissa.replace(['-', '.'], "")))
}
