//! Starts at positions in the forms of Debezium and Canal, which the tests write themselves.

use std::fs;

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::{Value, json};

use crate::{create_items, rowtide};

const OFFSETS: &str = "takeover_debezium_offsets_file";
const META: &str = "takeover_canal_meta";

pub(super) fn run(server: &Server) {
    create_items(server);
    for gtid_mode in [false, true] {
        a_transaction_is_repeated_unless_its_end_is_stored(server, gtid_mode);
    }
    an_offset_of_another_log_is_not_trusted(server);
    an_unfinished_snapshot_is_refused_or_loaded_again(server);
    rows_from_before_ddl_need_a_definition(server);
}

/// An instance with a state of its own, whose `option` names a file with `content`.
fn successor<'s>(server: &'s Server, option: &str, content: &Value) -> Rowtide<'s> {
    with_file(rowtide(server).with_state_dir(), option, &content.to_string())
}

fn with_file<'s>(instance: Rowtide<'s>, option: &str, text: &str) -> Rowtide<'s> {
    fs::write(instance.folder().join(option), text).unwrap();
    instance.with(option, option)
}

fn served(offset: Value) -> Value {
    json!({"offsets": [{"partition": {"server": "shop"}, "offset": offset}]})
}

fn meta(file: &str, offset: u64, gtids: &str) -> Value {
    let position = json!({"gtid": gtids, "included": false, "journalName": file, "position": offset, "serverId": 1});
    json!({"clientDatas": [{"clientIdentity": {"clientId": 1001}, "cursor": {"postion": position}}]})
}

fn gtids(server: &Server) -> String {
    server.value(if server.kind() == Kind::MariaDb { "SELECT @@gtid_binlog_pos" } else { "SELECT @@gtid_executed" })
}

fn names(instance: &mut Rowtide<'_>) -> Vec<String> {
    let name = |message: &Value| Some(message["data"]["name"].as_str()?.to_owned());
    instance.messages("shop").iter().filter_map(name).collect()
}

fn a_transaction_is_repeated_unless_its_end_is_stored(server: &Server, gtid_mode: bool) {
    server.sql_all(["DELETE FROM shop.items", "INSERT INTO shop.items VALUES (1, 'sent')"]);
    let (file, start) = server.position();
    let before = gtids(server);
    server.sql("INSERT INTO shop.items VALUES (2, 'last')");
    let after = gtids(server);
    let events = server.sql(format!("SHOW BINLOG EVENTS IN '{file}' FROM {start}"));
    let offsets = Vec::from_iter(events.iter().map(|event| event.parse::<u64>(1).unwrap()));
    let begin = offsets[usize::from(server.kind() != Kind::MariaDb)];
    let commit = offsets[offsets.len() - 1];
    server.sql("INSERT INTO shop.items VALUES (3, 'new')");

    for (option, content, expected) in [
        (OFFSETS, served(json!({"file": file, "pos": begin, "row": 1, "event": 2})), &["last", "new"][..]),
        (OFFSETS, served(json!({"file": file, "pos": begin, "gtids": before})), &["last", "new"]),
        // Debezium's set has the transaction at hand if that is the first which it has read.
        (OFFSETS, served(json!({"file": file, "pos": begin, "gtids": after})), &["last", "new"]),
        (META, meta(&file, begin, ""), &["last", "new"]),
        (META, meta(&file, commit, &after), &["new"]),
    ] {
        let mut instance = successor(server, option, &content).with("gtid_mode", gtid_mode).started();
        assert_eq!(names(&mut instance), expected, "{content}");
        // The stream's own position counts from now on.
        fs::remove_file(instance.folder().join(option)).unwrap();
        assert_eq!(names(instance.stop().start()), expected, "{content}");
    }
}

fn an_offset_of_another_log_is_not_trusted(server: &Server) {
    let delivered = gtids(server);
    server.sql_all(["INSERT INTO shop.items VALUES (4, 'a')", "INSERT INTO shop.items VALUES (5, 'b')"]);
    let (file, end) = server.position();
    for (file, offset) in [("other.000077", 900), (&file, end - 1), (&file, end)] {
        let content = served(json!({"file": file, "pos": offset, "gtids": delivered}));
        let mut instance = successor(server, OFFSETS, &content);
        instance.launch().assert_fails_naming(&["no place in this server's binlog", "--gtid_mode"]);
        assert_eq!(names(instance.set("gtid_mode", true).start()), ["a", "b"], "{content}");
    }
    successor(server, META, &meta(&file, end - 1, "")).launch().assert_fails_naming(&["Canal", "position set"]);
    let mut without_file = rowtide(server).with_state_dir().with(META, "meta.dat");
    without_file.launch().assert_fails_naming(&["meta.dat", "Stop Canal"]);
}

fn an_unfinished_snapshot_is_refused_or_loaded_again(server: &Server) {
    server.sql_all(["DELETE FROM shop.items", "INSERT INTO shop.items VALUES (1, 'unsent')"]);
    let (file, offset) = server.position();
    let content = served(json!({"file": file, "pos": offset, "snapshot": "INITIAL", "snapshot_completed": false}));
    let mut instance = successor(server, OFFSETS, &content);
    instance.launch().assert_fails_naming(&["middle of a snapshot", "--bootstrap_on_start"]);
    instance.set("bootstrap_on_start", true).start().wait_until("the load", |it| names(it) == ["unsent"]);
}

fn rows_from_before_ddl_need_a_definition(server: &Server) {
    const CREATE: &str = "CREATE TABLE shop.pairs (id INT PRIMARY KEY, a INT, b INT) CHARSET latin1";
    const SWAP: &str = "ALTER TABLE shop.pairs CHANGE a b INT, CHANGE b a INT";
    server.sql(CREATE);
    let (file, created) = server.position();
    server.sql_all(["INSERT INTO shop.pairs VALUES (1, 10, 20)", SWAP]);
    let (_, swapped) = server.position();
    server.sql("INSERT INTO shop.pairs VALUES (2, 30, 40)");
    let expected = json!([{"id": 1, "a": 10, "b": 20}, {"id": 2, "b": 30, "a": 40}]);

    let mut after_debezium = successor(server, OFFSETS, &served(json!({"file": file, "pos": created})));
    after_debezium.launch().assert_fails_naming(&["shop.pairs", "--takeover_debezium_history_topic"]);
    let record = |offset, ddl| json!({"position": {"file": file, "pos": offset}, "databaseName": "shop", "ddl": ddl});
    let history = [record(4, "CREATE DATABASE shop CHARSET latin1"), record(created, CREATE), record(swapped, SWAP)];
    let history = history.map(|record| format!("{record}\n")).concat();
    let mut after_debezium = with_file(after_debezium, "takeover_debezium_history_file", &history);
    assert_eq!(after_debezium.start().rows("shop"), expected);

    let mut after_canal = successor(server, META, &meta(&file, created, ""));
    after_canal.launch().assert_fails_naming(&["shop.pairs", "Start Canal again", "--takeover_schema_file"]);
    let dump = format!("CREATE DATABASE shop CHARSET latin1;\n{CREATE};\n");
    assert_eq!(with_file(after_canal, "takeover_schema_file", &dump).start().rows("shop"), expected);
}
