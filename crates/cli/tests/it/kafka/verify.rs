//! `rowtide verify` on topics.

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Offset, TopicPartitionList};
use rowtide_testkit::{Kind, PATIENCE, Server};

use super::{KAFKA, by_key};
use crate::verify::{expect, finds_and_repairs, logged};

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
