//! The Kafka producer against real brokers.

mod addresses;
mod canal;
mod debezium;
mod exactly_once;
mod exclusion;
mod failover;
mod hosted;
mod keys;
mod operate;
mod outages;
mod outbox;
mod oversized;
mod refusals;
mod scripts;
mod topics;
mod verify;

use std::sync::LazyLock;

use rowtide_testkit::{Kafka, Protocol, Rowtide, Server};

use crate::rowtide;

/// For the tests that leave it running. On its `sasl` listener, the user may log in and do nothing else.
static KAFKA: LazyLock<Kafka> = LazyLock::new(|| {
    Kafka::builder()
        .hosted()
        .listener("sasl", Protocol::Sasl)
        .setting("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer")
        .setting("super.users", "User:ANONYMOUS")
        .start()
});

/// An instance that spreads the rows of a table over the partitions of `topic`.
fn by_key<'s>(server: &'s Server, kafka: &Kafka, topic: &str) -> Rowtide<'s> {
    rowtide(server).with_kafka(kafka, &[topic]).with("producer_partition_by", "primary_key")
}

/// The `id` of each row of the database `shop` that has been delivered.
fn ids(rowtide: &mut Rowtide<'_>) -> Vec<u64> {
    rowtide.messages("shop").iter().map(|message| message["data"]["id"].as_u64().unwrap()).collect()
}
