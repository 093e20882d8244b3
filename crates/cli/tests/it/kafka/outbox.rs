//! An outbox's events on Kafka.

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};
use rowtide_testkit::{Kind, Server, wait_for};
use serde_json::{Value, json};

use super::KAFKA;
use crate::messages::outbox;
use crate::{create_items, rowtide};

#[test]
fn events_arrive_once_and_in_order_whatever_their_rows_hold() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    outbox::create(&server, "LONGBLOB");
    let letters = KAFKA.new_topic(1);
    KAFKA.create_topic("Order", 3, &[]);
    KAFKA.create_topic("ev_twin", 1, &[]);
    let rowtide = rowtide(&server).with_kafka(&KAFKA, &[&KAFKA.new_topic(1)]).with("kafka_exactly_once", true);
    let mut rowtide = rowtide.with("outbox_table", "shop.outbox").with("outbox_topic", "%{aggregatetype}");
    rowtide.set("dead_letter_topic", &letters).set("kafka_topic_config", "cleanup.policy=compact").start();
    // These fill several batches behind a row that stays open.
    server.sql_all([
        "BEGIN",
        "INSERT INTO shop.items VALUES (1, 'tea')",
        "INSERT INTO shop.outbox SELECT seq, 'Order', IF(seq % 2, '21', 'abc'), 'placed', RPAD(seq, 1000, ' ') FROM shop.seq_1_to_1000",
        "COMMIT",
    ]);
    rowtide.kill().start();
    server.sql(
        "INSERT INTO shop.outbox VALUES ('null', '..', NULL, NULL, NULL), ('twin', 'ev.twin', 'k', 't', 'text'),
           ('bytes', '__consumer_offsets', 'k', 't', X'00FF0A'), ('long', REPEAT('x', 300), 'k', 't', ''),
           ('large', 'Order', '21', 't', REPEAT('x', 2000000))",
    );
    assert_eq!(rowtide.catch_up().messages("shop").iter().map(|row| &row["commit"]).collect::<Vec<_>>(), [true]);

    let records = KAFKA.reader(&["Order"]).read_to_end().to_vec();
    assert_eq!(records.len(), 1000);
    // Kafka's Java producer has these keys in these partitions.
    for (key, first, partition) in [("21", 1, 0), ("abc", 2, 479_470_107 % 3)] {
        let own = records.iter().filter(|record| record.key == key && record.partition == partition);
        assert_eq!(
            Vec::from_iter(own.map(|it| it.value.trim().parse::<u32>().unwrap())),
            Vec::from_iter((first..=1000).step_by(2))
        );
    }
    let twin = KAFKA.reader(&["ev_twin"]).read_to_end()[0].clone();
    assert_eq!(
        (&*twin.value, twin.headers),
        ("text", [("id", "twin"), ("type", "t")].map(|(a, b)| (a.into(), b.into())).into())
    );
    let letter: Value = serde_json::from_str(&KAFKA.reader(&[&letters]).read_to_end()[0].value).unwrap();
    assert_eq!((&letter["type"], &letter["data"]), (&json!("event"), &json!({"id": "large"})));
    assert_eq!(first_record("event-.."), (None, None));
    assert_eq!(first_record("event-__consumer_offsets"), (Some(b"k".into()), Some(vec![0, 255, 10])));
    assert_eq!(KAFKA.topic_setting("event-..", "cleanup.policy").unwrap(), "delete");
}

/// Its key and its value, as bytes.
fn first_record(topic: &str) -> (Option<Vec<u8>>, Option<Vec<u8>>) {
    let consumer: BaseConsumer = KAFKA.client_config().set("group.id", "unused").create().unwrap();
    let mut start = TopicPartitionList::new();
    start.add_partition_offset(topic, 0, Offset::Beginning).unwrap();
    consumer.assign(&start).unwrap();
    let record = wait_for("a record", || consumer.poll(std::time::Duration::ZERO)?.ok().map(|record| record.detach()));
    (record.key().map(Vec::from), record.payload().map(Vec::from))
}
