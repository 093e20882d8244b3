//! Canal's and Debezium's messages in RocketMQ's queues.

use super::{V5, data, shop};
use crate::verify::expect;

#[test]
fn rows_go_to_canals_queues_in_messages_that_fit() {
    let (server, topic) = (shop(), V5.new_topic(3));
    let mut rowtide = V5.producer(&server, &topic).with("format", "canal").with("canal.max_message_size", "3KiB");
    rowtide.set("canal.mq.partitionHash", r"shop\..*:$pk$").set("canal.mq.partitionsNum", 3);
    rowtide.set("canal.mq.database.hash", false).start();
    server.sql("INSERT INTO shop.items SELECT seq, REPEAT('x', 2000) FROM shop.seq_1_to_9");

    let mut queues = [const { String::new() }; 3];
    // Two rows are too large for one message.
    for record in V5.rocket.reader(&topic).wait_for(9, "xxx") {
        queues[usize::from(record.queue)] += data(&record)[0]["id"].as_str().unwrap();
    }
    // The hash of a digit is its code, and that of `0` is a multiple of 3.
    assert_eq!(queues, ["369", "147", "258"]);
    expect(rowtide.catch_up(), "shop", &[], 0, [9, 0, 0, 0]);
}

#[test]
fn debeziums_messages_are_verified_and_repaired() {
    let (server, topic) = (shop(), V5.new_topic(3));
    let rowtide = V5.producer(&server, &topic).with("format", "debezium").with("topic_prefix", "cdc");
    crate::verify::finds_and_repairs(&server, &rowtide.started());
}
