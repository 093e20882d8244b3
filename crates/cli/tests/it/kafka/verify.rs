//! `rowtide verify` on topics.

mod copy;

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Offset, TopicPartitionList};
use rowtide_testkit::{Kind, PATIENCE, Record, Server};

use super::{KAFKA, by_key};
use crate::verify::{expect, finds_and_repairs, logged, unlogged};

#[test]
fn partitions_transactions_dead_letters_and_retention() {
    let (server, topic, dead) = (Server::start(Kind::MariaDb), KAFKA.new_topic(4), KAFKA.new_topic(1));
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name LONGTEXT)"]);
    let daemon = by_key(&server, &KAFKA, &topic).with("kafka_exactly_once", true).with("dead_letter_topic", &dead);
    let daemon = daemon.with("kafka_position_topic", format!("{topic}-position")).started();

    let stranger: BaseProducer = KAFKA.client_config().set("transactional.id", &topic).create().unwrap();
    stranger.init_transactions(PATIENCE).and_then(|()| stranger.begin_transaction()).unwrap();
    let aborted = r#"{"database":"shop","table":"items","type":"insert","data":{"id":-1}}"#;
    stranger.send(BaseRecord::<(), _>::to(&topic).payload(aborted)).unwrap();
    stranger.flush(PATIENCE).and_then(|()| stranger.abort_transaction(PATIENCE)).unwrap();

    finds_and_repairs(&server, &daemon);
    let mut records = KAFKA.reader(&[&topic]);
    let records = records.read_to_end();
    for id in [3, 4] {
        let places = records.iter().filter(|it| it.key.ends_with(&format!(r#""items","pk.id":{id}}}"#)));
        let places: Vec<_> = places.map(|it| it.partition).collect();
        assert_eq!(places, [places[0]; 3]);
    }

    let mut cut = TopicPartitionList::new();
    cut.add_partition_offset(&topic, 0, Offset::End).unwrap();
    let admin: AdminClient<DefaultClientContext> = KAFKA.client_config().create().unwrap();
    // Otherwise the cut could take a move away, and leave its old key extra.
    logged(&server, "shop", &["DELETE FROM items WHERE id > 1000"]);
    logged(&server, "shop", &["INSERT INTO items SELECT seq, '' FROM seq_291_to_300"]);
    expect(&daemon, "shop", &[], 0, [300, 0, 0, 0]);
    block_on(admin.delete_records(&cut, &AdminOptions::new().request_timeout(Some(PATIENCE)))).unwrap();
    let outcome = crate::verify::run(&daemon, "shop", &["--repair"]);
    assert!(outcome.code == 2 && outcome.text.contains("retention") && outcome.text.contains("0 missing"));

    logged(&server, "shop", &["UPDATE items SET name = REPEAT('x', 2000000) WHERE id = 1"]);
    assert_eq!(expect(&daemon, "shop", &[], 1, [299, 1, 0, 0])["dead_letters"], 1);
}

#[test]
fn a_truncation_counts_for_its_partition_and_a_tombstone_for_its_key() {
    let server = Server::start(Kind::MariaDb);
    let topic = KAFKA.new_topic(4);
    crate::create_items(&server);
    let daemon = by_key(&server, &KAFKA, &topic).with("topic_by_table", format!("store.goods={topic}"));
    let daemon = daemon.with("output_truncate", true);
    let mut daemon = daemon.with("kafka_topic", KAFKA.new_topic(1)).with("rename", "shop.items=store.goods");
    daemon.launch().wait_until_following();
    let fill = "INSERT INTO items SELECT seq, '' FROM seq_1_to_40";
    logged(&server, "shop", &["INSERT INTO items SELECT seq, '' FROM seq_41_to_80", "TRUNCATE items", fill]);
    expect(&daemon, "shop", &[], 0, [40, 0, 0, 0]);

    let mut records = KAFKA.reader(&[&topic]);
    let is_filled = |row: &&Record| (1..=40).any(|id| row.key.ends_with(&format!(r#""pk.id":{id}}}"#)));
    let beyond_first = Vec::from_iter(records.read_to_end().iter().filter(is_filled).filter(|row| row.partition != 0));
    let other = beyond_first[0];
    let stranger: BaseProducer = KAFKA.client_config().create().unwrap();
    stranger.send(BaseRecord::<_, ()>::to(&topic).partition(other.partition).key(&other.key)).unwrap();
    stranger.flush(PATIENCE).unwrap();
    expect(&daemon, "shop", &["--repair"], 1, [39, 0, 1, 0]);

    // Earlier releases sent it to one partition.
    unlogged(&server, "shop", &["TRUNCATE items"]);
    let truncate = r#"{"database":"store","table":"goods","type":"truncate","data":{}}"#;
    stranger.send(BaseRecord::<(), _>::to(&topic).partition(0).payload(truncate)).unwrap();
    stranger.flush(PATIENCE).unwrap();
    let left = beyond_first.len() as u64;
    assert!((1..40).contains(&left));
    expect(&daemon, "shop", &["--repair"], 1, [0, 0, 0, left]);
    expect(&daemon, "shop", &[], 0, [0, 0, 0, 0]);
}

#[test]
fn a_repair_has_the_keys_that_have_been_chosen() {
    let server = Server::start(Kind::MariaDb);
    let topic = KAFKA.new_topic(4);
    server.sql("CREATE DATABASE shop");
    let tables = [
        "CREATE TABLE by_code (id INT PRIMARY KEY, code INT NOT NULL, UNIQUE (code))",
        "CREATE TABLE by_owner (id INT PRIMARY KEY, owner INT)",
        "CREATE TABLE by_unique (a INT NOT NULL, b INT NOT NULL, id INT NOT NULL, UNIQUE (a, b), UNIQUE (id))",
    ];
    logged(&server, "shop", &tables);
    let daemon = by_key(&server, &KAFKA, &topic).with("key_columns", "shop.by_code=code, shop.by_owner=owner");
    let mut daemon = daemon.with("key_by_unique_key", true).with("kafka_tombstones", true).started();
    let rows = ["by_code SELECT seq, seq + 10", "by_owner SELECT seq, seq % 2 + 20", "by_unique SELECT 0, seq, seq"];
    let inserts = rows.map(|rows| format!("INSERT INTO {rows} FROM seq_1_to_5"));
    logged(&server, "shop", &inserts.each_ref().map(String::as_str));
    logged(
        &server,
        "shop",
        &["UPDATE by_code SET code = 19 WHERE id = 5", "UPDATE by_owner SET owner = 22 WHERE id = 5"],
    );
    let harm = [
        "DELETE FROM by_code WHERE id = 1",
        "UPDATE by_code SET id = 9 WHERE id = 2",
        "DELETE FROM by_owner WHERE id = 1",
        "UPDATE by_unique SET id = 9 WHERE id = 1",
    ];
    unlogged(&server, "shop", &harm);
    expect(&daemon, "shop", &["--repair"], 1, [11, 1, 1, 3]);
    expect(&daemon, "shop", &[], 0, [13, 0, 0, 0]);

    daemon.catch_up();
    let mut records = KAFKA.reader(&[&topic]);
    let records = records.read_to_end();
    let deletes = records.iter().filter(|it| it.value.contains(r#""type":"delete""#) && !it.value.contains("xid"));
    let mut keys = Vec::new();
    for delete in deletes {
        assert!(records.iter().filter(|it| it.key == delete.key).all(|it| it.partition == delete.partition));
        keys.push(delete.key.split_once(r#""table":"#).unwrap().1);
    }
    keys.sort_unstable();
    assert_eq!(keys, [r#""by_code","pk.code":11}"#, r#""by_owner","pk.owner":21}"#, r#""by_unique","pk.id":1}"#]);
}
