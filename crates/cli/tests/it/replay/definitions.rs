//! Where table definitions come from, and when they must not be used.

use std::fs;

use rowtide_testkit::{Folder, Kind, Server};
use serde_json::json;

use super::{complete, dump, place, replay, replaying, rotate};
use crate::{create_items, rowtide};

#[test]
fn without_any_the_table_and_the_options_are_named_and_full_metadata_needs_none() {
    for kind in [Kind::MySql80, Kind::MariaDb] {
        let server = Server::start(kind);
        create_items(&server);
        rotate(&server);
        server.sql("INSERT INTO shop.items VALUES (1, 'tea')");
        let sparse = rotate(&server);
        let names = ["shop.items", "--schema_file", "--state_dir", "DDL", "binlog_row_metadata=FULL"];
        replay(&server, &[&sparse]).launch().assert_fails_naming(&names);

        server.sql_all(["SET GLOBAL binlog_row_metadata = FULL", "INSERT INTO shop.items VALUES (2, 'thé')"]);
        assert_eq!(complete(&mut replay(&server, &[&rotate(&server)])).rows("shop"), json!([{"id": 2, "name": "thé"}]));
    }
}

/// The rows fit either definition, so only a position tells which is right.
#[test]
fn a_snapshot_is_carried_forward_and_taken_back_only_as_far_as_it_is_true() {
    let (server, dumps) = (Server::start(Kind::MariaDb), Folder::create());
    server.sql_all([
        "CREATE DATABASE shop",
        "CREATE TABLE shop.pair (a INT, b INT)",
        "CREATE TABLE shop.still (c INT)",
    ]);
    let unplaced = dump(&server, &dumps, &["shop"]);
    rotate(&server);
    let early = dump(&server, &dumps, &["--master-data=2", "--single-transaction", "shop"]);
    server.sql_all(["INSERT INTO shop.still VALUES (0)", "INSERT INTO shop.pair VALUES (1, 2)"]);
    server.sql("ALTER TABLE shop.pair CHANGE a b INT, CHANGE b a INT");
    let swapped = place(&server);
    server.sql("INSERT INTO shop.pair VALUES (3, 4)");
    let late = dump(&server, &dumps, &["--master-data=2", "--single-transaction", "shop"]);
    // Its history begins in the file, and its position is beyond it.
    let mut stream = rowtide(&server).started();
    let file = rotate(&server);
    stream.catch_up().stop();
    let offline = |dump: &str| replay(&server, &[&file]).with("schema_file", dump).with("filter", "exclude: probe.*");
    let (before, after) = (json!({"a": 1, "b": 2}), json!({"b": 3, "a": 4}));

    for dump in [&unplaced, &early] {
        assert_eq!(complete(&mut offline(dump)).rows("shop"), json!([{"c": 0}, before, after]));
        assert_eq!(complete(offline(dump).set("start", &swapped)).rows("shop"), json!([after]));
    }
    for mut later in [offline(&late), replaying(rowtide(&server), &[&file])] {
        later.launch().assert_fails_naming(&["shop.pair", "from after the statement"]);
        assert_eq!(complete(later.set("start", &swapped)).rows("shop"), json!([{"c": 0}, after]));
    }

    // A state that the files do not reach is not used, and one that cannot be had is done without.
    rotate(&server);
    server.sql("INSERT INTO shop.still VALUES (5)");
    let mut beyond = replaying(rowtide(&server), &[&rotate(&server)]);
    beyond.launch().assert_fails_naming(&["do not reach", "shop.still"]);
    server.stop();
    assert_eq!(complete(beyond.set("schema_file", &late)).rows("shop"), json!([{"c": 5}]));
}

#[test]
fn a_snapshot_behind_a_missing_file_is_not_reached() {
    let (server, dumps) = (Server::start(Kind::MariaDb), Folder::create());
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.pair (a INT, b INT)"]);
    rotate(&server);
    server.sql("INSERT INTO shop.pair VALUES (1, 2)");
    let rows = rotate(&server);
    server.sql("ALTER TABLE shop.pair CHANGE a b INT, CHANGE b a INT");
    rotate(&server);
    let late = dump(&server, &dumps, &["--master-data=2", "--single-transaction", "shop"]);
    rowtide(&server).started().catch_up().stop();
    let files = [&*rows, &*rotate(&server)];

    let mut by_state = replaying(rowtide(&server), &files).with("stop", "binlog.000003");
    by_state.launch().assert_fails_naming(&["do not reach", "shop.pair"]);
    // A dump is still used, with a warning. A time in --stop leaves the gap to be found on the way.
    let mut by_dump = replay(&server, &files).with("schema_file", &late).with("stop", "2100-01-01");
    by_dump.launch().assert_fails_naming(&["goes unseen", "binlog.000003 is missing"]);
}

#[test]
fn names_are_compared_as_the_server_did_and_a_dump_may_come_from_windows() {
    let (server, folder) =
        (Server::builder(Kind::MariaDb).flag("--lower-case-table-names=1").start(), Folder::create());
    create_items(&server);
    let (text, path) = (fs::read_to_string(dump(&server, &folder, &["shop"])).unwrap(), folder.join("saved.sql"));
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    fs::write(&path, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    rotate(&server);
    server.sql_all(["ALTER TABLE Shop.Items RENAME COLUMN name TO title", "INSERT INTO shop.items VALUES (1, 'tea')"]);

    let mut replay = replay(&server, &[&rotate(&server)]).with("schema_file", path.display());
    assert_eq!(complete(replay.set("lower_case_table_names", 1)).rows("shop"), json!([{"id": 1, "title": "tea"}]));
    fs::write(&path, "mysqldump: Got error: 1045: Access denied").unwrap();
    replay.launch().assert_fails_naming(&["--schema_file", "defines no table"]);
}
