//! A replay writes the bytes that the stream has written.

use std::fs;
use std::io::Write;
use std::path::Path;

use rowtide_testkit::{Folder, Kind, Rowtide, Server};

use super::{complete, dump, replay, rotate, tool};
use crate::rowtide;

const CASES: [&str; 10] = [
    "ddl_charset_inheritance",
    "ddl_odd_identifiers",
    "ddl_partitions",
    "ddl_type_synonyms",
    "maria_system_versioning",
    "maria_uuid_inet",
    "txn_compressed",
    "txn_xa",
    "val_json_shapes",
    "val_latin1",
];
const FIELDS: [&str; 7] =
    ["binlog_position", "gtid_position", "server_id", "thread_id", "row_query", "primary_keys", "ddl"];
const ROUTINES: &str = "CREATE DATABASE shop CHARSET latin1; USE shop;
    CREATE TABLE items (id INT UNSIGNED PRIMARY KEY, name TEXT COMMENT ';''', kind ENUM('é', 'x;y'), doc JSON,
        mark VARBINARY(2) DEFAULT 0xFF80);
    CREATE VIEW names AS SELECT name FROM items;
DELIMITER //
    CREATE TRIGGER naming BEFORE INSERT ON items FOR EACH ROW BEGIN SET NEW.name = 'ü;'; /* it's */ END//
    CREATE PROCEDURE remake() BEGIN DROP TABLE items; CREATE TABLE items (other INT); END//";
const ROW: &str = r#"INSERT INTO shop.items (id, kind, doc) VALUES (4000000000, 'é', '{"a": [1]}')"#;

/// The name, the body and the closing updates of each case that runs on `kind`.
fn cases(kind: Kind) -> Vec<(&'static str, String, String)> {
    let read = |name: &'static str| {
        let text = fs::read_to_string(format!("{}/../../cases/{name}.sql", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let (body, closing) = text.split_once("-- touch every row").unwrap();
        body.contains(kind.name()).then(|| (name, body.to_owned(), format!("USE {name};{closing}")))
    };
    CASES.into_iter().filter_map(read).collect()
}

fn with_every_field(instance: Rowtide<'_>) -> Rowtide<'_> {
    FIELDS
        .iter()
        .fold(instance.with("gtid_mode", true), |instance, field| instance.with(&format!("output_{field}"), true))
}

/// All but the marks, whose table the binlog does not define.
fn lines(instance: &mut Rowtide<'_>) -> Vec<String> {
    instance.lines().iter().filter(|line| !line.starts_with(r#"{"database":"probe""#)).cloned().collect()
}

#[track_caller]
fn assert_writes(replay: Rowtide<'_>, expected: &[String]) {
    let written = lines(complete(&mut with_every_field(replay).with("filter", "exclude: probe.*")));
    written.iter().zip(expected).for_each(|(written, expected)| assert_eq!(written, expected));
    assert!(written.len() == expected.len() && !expected.is_empty(), "{} lines of {}", written.len(), expected.len());
}

fn compress(from: &Path, to: &Folder, in_gzip: bool) {
    let (bytes, name) = (fs::read(from).unwrap(), from.file_name().unwrap().display());
    if in_gzip {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&bytes).unwrap();
        fs::write(to.join(format!("{name}.gz")), encoder.finish().unwrap()).unwrap();
    } else {
        fs::write(to.join(format!("{name}.zst")), zstd::encode_all(&*bytes, 1).unwrap()).unwrap();
    }
}

fn as_the_stream(kind: Kind) {
    let queries = if kind == Kind::MariaDb { "--binlog-annotate-row-events" } else { "--binlog-rows-query-log-events" };
    let (server, cases, copies) = (Server::builder(kind).gtids().flag(queries).start(), cases(kind), Folder::create());
    // A replay loads no tables.
    let mut live = with_every_field(rowtide(&server).with_state_dir().with("bootstrapper", "none")).started();
    let mut files = Vec::new();
    for body in cases.iter().map(|(_, body, _)| body.as_str()).chain([ROUTINES]) {
        server.script(body);
        files.push(rotate(&server));
    }
    let before_dumps = lines(live.catch_up()).len();
    let names: Vec<_> = cases.iter().map(|(name, ..)| *name).chain(["shop"]).collect();
    let whole_dump = dump(&server, &copies, &[&["--routines", "--databases"], &names[..]].concat());
    let shop_dump = dump(&server, &copies, &["shop"]);
    cases.iter().for_each(|(.., closing)| server.script(closing));
    server.sql(ROW);
    let expected = lines(live.catch_up());
    let last = rotate(&server);
    files.push(last.clone());

    // From DDL alone: in the data directory, whose last file is open; compressed; and fetched by the server's tool.
    assert_writes(replay(&server, &[&server.data_dir()]), &expected);
    files.iter().enumerate().for_each(|(index, file)| compress(file, &copies, index % 2 == 0));
    assert_writes(replay(&server, &[copies.path()]), &expected);
    let (fetched, first) = (Folder::create(), files[0].file_name().unwrap().to_str().unwrap());
    let target = format!("--result-file={}/", fetched.path().display());
    tool(&server, "mysqlbinlog", &["--read-from-remote-server", "--raw", "--to-last-log", &target, first]);
    assert_writes(replay(&server, &[fetched.path()]).with("stop", server.position().0), &expected);

    // The last file alone: from the state of the running stream, which a stop has brought up to date, and from dumps.
    let state_dir = live.stop().start().folder().join("state");
    assert_writes(replay(&server, &[&last]).with("state_dir", state_dir.display()), &expected[before_dumps..]);
    assert_writes(replay(&server, &[&last]).with("schema_file", whole_dump), &expected[before_dumps..]);
    let mut one = with_every_field(replay(&server, &[&last]).with("schema_file", shop_dump));
    assert_eq!(complete(one.set("filter", "exclude: *.*, include: shop.*")).lines(), &expected[expected.len() - 1..]);
}

on_every_kind!(as_the_stream, as_the_stream);
