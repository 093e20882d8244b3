//! `--kafka_exactly_once`.

use std::fs;
use std::process::Command;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rowtide_testkit::{Audit, Kind, Ledger, PATIENCE, Record, Rowtide, Server};
use serde_json::json;

use super::{KAFKA, by_key, ids};
use crate::bootstrap::{Shop, loaded_ids};
use crate::monitoring::Http;
use crate::replay::{complete, replaying, rotate};
use crate::{cascades, create_items};

/// A position as it is stored, for `FILE` and `OFFSET`. Every later release has to read this.
const STORED_POSITION: &str = r#"{"format":1,"epoch":0,"position":{"file":"FILE","offset":OFFSET}}"#;

/// An instance with topics of its own.
fn exactly_once<'s>(server: &'s Server, topic: &str) -> Rowtide<'s> {
    by_key(server, &KAFKA, topic).with("kafka_exactly_once", true).with("kafka_position_topic", positions_of(topic))
}

fn positions_of(topic: &str) -> String {
    format!("{topic}-positions")
}

fn last_position(topic: &str) -> Record {
    KAFKA.reader(&[&positions_of(topic)]).read_to_end().last().unwrap().clone()
}

fn stored_position(server: &Server) -> String {
    let (file, offset) = server.position();
    STORED_POSITION.replace("FILE", &file).replace("OFFSET", &offset.to_string())
}

fn insert(server: &Server, id: u64) {
    server.sql(format!("INSERT INTO shop.items (id) VALUES ({id})"));
}

#[test]
fn kills_repeat_nothing() {
    let server = Server::builder(Kind::MariaDb).flag("--max-binlog-size=100000").start();
    let ledger = Ledger::create(&server);
    let mut rowtide = exactly_once(&server, &KAFKA.new_topic(12)).started();
    ledger.under_load(|| {
        for commits in [1, 5, 10, 20, 40, 120] {
            let delivered = rowtide.lines().len();
            rowtide.wait_until("a commit", |rowtide| rowtide.lines().len() > delivered);
            ledger.wait_for_commits(commits);
            rowtide.kill().launch();
        }
    });
    assert_eq!(ledger.audit(rowtide.catch_up().stop().settle().lines()), Audit::default());
}

#[test]
fn the_stored_position_wins_over_the_state_from_behind_other_streams_records() {
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(1));
    create_items(&server);
    let mut rowtide = exactly_once(&server, &topic).with_state_dir().started();
    insert(&server, 1);
    rowtide.catch_up().stop();
    let Record { key, value, partition, .. } = last_position(&topic);
    let (position, fingerprint) = value.split_once(r#","fingerprint":"#).expect("evidence of the log");
    assert_eq!((key.len(), format!("{position}}}"), partition), (36, stored_position(&server), 0));
    assert!(fingerprint.contains("binlog.000001"), "{fingerprint}");

    // Another stream's transaction is open before it, so it cannot be read yet.
    let positions = positions_of(&topic);
    let send = |producer: &BaseProducer, key: &str, value: &str, times| {
        (0..times).for_each(|_| producer.send(BaseRecord::to(&positions).key(key).payload(value)).unwrap());
        producer.flush(PATIENCE).unwrap();
    };
    let other: BaseProducer = KAFKA.client_config().set("transactional.id", &topic).create().unwrap();
    other.init_transactions(PATIENCE).and_then(|()| other.begin_transaction()).unwrap();
    send(&other, &key, "never committed", 1);
    insert(&server, 2);
    let plain = KAFKA.client_config().create().unwrap();
    send(&plain, &key, &stored_position(&server), 1);
    send(&plain, "another stream", "{}", 2000);
    insert(&server, 3);

    rowtide.launch().wait_until("a warning", |rowtide| rowtide.log().contains("another stream has a transaction open"));
    other.abort_transaction(PATIENCE).unwrap();
    assert_eq!(ids(rowtide.wait_until_following().catch_up()), [1, 3]);
}

#[test]
fn init_position_wins_over_the_stored_position_even_after_a_kill() {
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(1));
    create_items(&server);
    let mut rowtide = exactly_once(&server, &topic).started();
    insert(&server, 1);
    let (file, offset) = server.position();
    insert(&server, 2);
    rowtide.catch_up().stop();

    rowtide.set("init_position", format!("{file}:{offset}")).launch().wait_until_following().kill();
    insert(&server, 3);
    assert_eq!(ids(rowtide.unset("init_position").start()), [1, 2, 2, 3]);
}

#[test]
fn a_position_that_was_set_while_exactly_once_was_off_wins_too() {
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(1));
    create_items(&server);
    let mut rowtide = exactly_once(&server, &topic).started();
    rowtide.stop();
    let (key, positions) = (last_position(&topic).key, positions_of(&topic));
    let in_another_log = STORED_POSITION.replace("FILE", "binlog.000900").replace("OFFSET", "4");
    let producer: BaseProducer = KAFKA.client_config().create().unwrap();
    producer.send(BaseRecord::to(&positions).key(&key).payload(&in_another_log)).unwrap();
    producer.flush(PATIENCE).unwrap();

    let (file, offset) = server.position();
    rowtide.set("kafka_exactly_once", false).set("init_position", format!("{file}:{offset}")).start().stop();
    insert(&server, 1);
    assert_eq!(ids(rowtide.set("kafka_exactly_once", true).unset("init_position").start()), [1]);
}

#[test]
fn a_fenced_instance_stops_and_its_successor_goes_on() {
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(3));
    let ledger = Ledger::create(&server);
    let [mut older, mut newer] = [(); 2].map(|()| exactly_once(&server, &topic).with_state_dir());
    let state = older.start().stop().folder().join("state");
    assert!(Command::new("cp").arg("-R").arg(state).arg(newer.folder()).status().unwrap().success());

    older.start();
    ledger.under_load(|| {
        ledger.wait_for_commits(20);
        newer.launch();
        older.assert_fails_naming(&["fenced", "transactional id"]);
        ledger.wait_for_commits(20);
    });
    assert_eq!(ledger.audit(newer.catch_up().stop().settle().lines()), Audit::default());
}

#[test]
fn a_source_transaction_is_committed_whole_or_stops_the_stream_if_it_outlasts_the_timeout() {
    const ROWS: u64 = 80;
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(1));
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.pages (id INT PRIMARY KEY, body MEDIUMTEXT)"]);
    // One parcel of a few rows at a time, each of which lingers.
    let rowtide = exactly_once(&server, &topic).with("kafka.buffer.memory", 1).with("kafka.linger.ms", 200);
    let mut rowtide = rowtide.started();
    rowtide.stop();
    server.sql(format!("INSERT INTO shop.pages SELECT seq, REPEAT('x', 100000) FROM shop.seq_1_to_{ROWS}"));

    rowtide.set("kafka.transaction.timeout.ms", 3000).launch();
    rowtide.assert_fails_naming(&["kafka.transaction.timeout.ms (3000 ms)", "transaction.max.timeout.ms"]);
    assert!(ids(rowtide.settle()).is_empty());
    rowtide.unset("kafka.transaction.timeout.ms").unset("kafka.linger.ms");
    assert!(ids(rowtide.start()).into_iter().eq(1..=ROWS));
}

#[test]
fn a_replay_of_files_neither_fences_the_stream_nor_moves_its_position() {
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(1));
    create_items(&server);
    let mut stream = exactly_once(&server, &topic).started();
    insert(&server, 1);
    let file = rotate(&server);
    insert(&server, 2);
    stream.catch_up();

    complete(&mut replaying(exactly_once(&server, &topic), &[&file]));
    insert(&server, 3);
    assert!(!stream.catch_up().log().contains("trying again"));
    stream.kill().start();
    assert_eq!(ids(&mut stream), [1, 2, 1, 3]);
}

#[test]
fn kills_repeat_nothing_of_a_bootstrap() {
    let server = Server::start(Kind::MariaDb);
    let (shop, topic) = (Shop::new(&server, 6000), KAFKA.new_topic(1));
    let rowtide = exactly_once(&server, &topic).with("schema_database", format!("{}state", shop.name));
    let mut rowtide = rowtide.with("bootstrap_max_rows_per_second", 2000).started();
    shop.request("items", None);
    for rows in [1, 1500, 4000] {
        shop.wait_for_rows(&mut rowtide, rows);
        rowtide.kill().launch();
    }
    let messages = shop.served(&mut rowtide);
    assert_eq!((loaded_ids(&messages), messages.len()), (Vec::from_iter(1..=6000), 6002));

    let records = KAFKA.reader(&[&topic]).read_to_end().to_vec();
    let key_of = |kind: &str| &records.iter().find(|record| record.value.contains(kind)).unwrap().key;
    let head = format!(r#"{{"database":"{}","table":"items","#, shop.name);
    assert_eq!(*key_of("bootstrap-start"), format!(r#"{head}"pk.id":null}}"#));
    assert_eq!(*key_of("bootstrap-insert"), format!(r#"{head}"pk.id":1}}"#));
    assert!(key_of("bootstrap-complete").starts_with(&format!(r#"{head}"_uuid":"#)));
}

#[test]
fn the_index_of_cascades_catches_up_with_a_topic_that_is_ahead_and_repeats_nothing() {
    let server = Server::start(Kind::MariaDb);
    let http = Http::new();
    let mut rowtide = http.serve(exactly_once(&server, &KAFKA.new_topic(1))).with_state_dir().started();
    cascades::create(&server, "shop", cascades::FAMILY);
    let [state, copy] = ["state", "copy"].map(|name| rowtide.folder().join(name));
    let keep_state = || assert!(Command::new("cp").arg("-r").args([&state, &copy]).status().unwrap().success());
    // This is what a crash leaves before the checkpoint is stored.
    let restore_state = || fs::remove_dir_all(&state).and_then(|()| fs::rename(&copy, &state)).unwrap();
    rowtide.catch_up().stop();
    keep_state();

    cascades::run(
        &server,
        "shop",
        "DELETE FROM customers WHERE id = 1; UPDATE orders SET id = 31 WHERE id = 30;
         XA START 'a'; INSERT INTO items VALUES (31, 2, 'lid'); XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';",
    );
    cascades::settle(rowtide.start(), &http);
    let first = rowtide.stop().settle().messages("shop").len();
    restore_state();
    server.sql("DELETE FROM shop.orders WHERE id = 31");
    cascades::settle(rowtide.start(), &http);
    let expected = json!([
        ["delete", "items", {"order_id": 31, "line": 1}],
        ["delete", "items", {"order_id": 31, "line": 2}],
        ["delete", "orders", {"id": 31, "customer": 3, "note": "w"}],
    ]);
    assert!(rowtide.log().contains("the sink already has"));
    assert_eq!(cascades::outline(rowtide.stop().settle(), "shop", first), expected);
    cascades::assert_copied(&server, &mut rowtide, "shop", &[]);

    // A table that is younger than the checkpoint owes a row, which the lock keeps from being read.
    keep_state();
    let changed = "DELETE FROM orders; DELETE FROM customers WHERE id = 1;";
    cascades::create(&server, "young", &format!("{} {changed}", cascades::FAMILY));
    let mut writer = server.connect();
    writer.execute("LOCK TABLES young.reviews WRITE").unwrap();
    rowtide.start().catch_up().stop();
    drop(writer);
    restore_state();
    rowtide.start().wait_until_logged("a reload of \"young.reviews\" is complete");
    cascades::assert_copied(&server, rowtide.catch_up().stop().settle(), "young", &[]);
}
