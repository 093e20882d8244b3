//! `rowtide doctor` and `rowtide position`, with Kafka as the sink.

use rowtide_testkit::{Kind, PASSWORD, Port, Server, USER};
use serde_json::json;

use super::{KAFKA, ids};
use crate::operate::{Checks, position};
use crate::rowtide;
use crate::steps::{insert, log_end};

fn shop() -> Server {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name LONGTEXT)"]);
    server
}

/// The refused message shares its batch with earlier transactions, so the stored position is well before it.
#[test]
fn a_transaction_with_a_row_that_is_too_large_is_skipped_and_no_other() {
    let server = shop();
    let mut instances = [false, true].map(|exactly_once| {
        let rowtide = rowtide(&server).with_kafka(&KAFKA, &[&KAFKA.new_topic(1)]).with_state_dir();
        let mut rowtide = rowtide.with("kafka_exactly_once", exactly_once).with("kafka.max.request.size", 20_000);
        rowtide.start().stop();
        rowtide
    });
    let start = log_end(&server);
    server.sql_all([
        &insert(1),
        "CREATE TABLE shop.copy (id INT PRIMARY KEY) SELECT 2 AS id, REPEAT('x', 30000) AS name",
        "INSERT INTO shop.copy VALUES (3, 'after its DDL')",
        // This one fills more than a batch before its large row.
        "INSERT INTO shop.items SELECT seq, REPEAT('x', IF(seq = 190, 30000, 5000)) FROM shop.seq_100_to_199",
        &insert(4),
    ]);
    let small = |ids: Vec<u64>| Vec::from_iter(ids.into_iter().filter(|id| *id < 100));

    for rowtide in &mut instances {
        for (table, rows) in [("shop.copy", 1), ("shop.items", 100)] {
            rowtide.launch().assert_fails_naming(&["kafka.max.request.size", "`rowtide position skip`"]);
            assert_eq!(position(rowtide, &["skip"])["content"]["tables"][table]["insert"], rows);
        }
        let mut delivered = small(ids(rowtide.start().stop()));
        delivered.sort_unstable();
        delivered.dedup();
        assert_eq!(delivered, [1, 3, 4]);
        assert!(rowtide.messages("shop").iter().any(|row| row["data"] == json!({"id": 3, "name": "after its DDL"})));
    }

    // The position in Kafka is ahead of this one, and must not undo the move.
    let exactly_once = &mut instances[1];
    assert_eq!(ids(exactly_once), [1, 3, 4]);
    position(exactly_once, &["set", &start]);
    let all = ids(exactly_once.set("kafka.max.request.size", 100_000).start().stop());
    assert_eq!((all.len(), small(all)), (107, vec![1, 3, 4, 1, 2, 3, 4]));
}

#[test]
fn the_doctor_creates_no_topic_and_fences_no_instance() {
    let (server, topic) = (shop(), KAFKA.new_topic(1));
    let mut rowtide = rowtide(&server).with_kafka(&KAFKA, &[&topic]).with("kafka_exactly_once", true).started();
    assert_eq!(Checks::of(&rowtide).assert_problems(&[]).text("kafka-topics"), "1 topic in place");
    rowtide.catch_up();

    rowtide.set("kafka_topic", "doctor.%{table}").set("kafka_position_topic", &topic);
    rowtide.set("kafka_create_topics", false);
    let words = ["2 of 2 topics missing", "doctor.items", "kafka_create_topics", "cleanup.policy=compact"];
    Checks::of(&rowtide).assert_problems(&[("kafka-topics", &words)]);

    rowtide.set("kafka.bootstrap.servers", KAFKA.address_of("sasl")).set("kafka.security.protocol", "SASL_PLAINTEXT");
    rowtide.set("kafka.sasl.mechanism", "PLAIN").set("kafka.sasl.username", USER).set("kafka.sasl.password", PASSWORD);
    Checks::of(&rowtide).assert_problems(&[("kafka-topics", &["does not authorize"])]);
    let checks = Checks::of(rowtide.set("kafka.sasl.password", "not-the-Pw"));
    checks.assert_problems(&[("kafka-producer", &["does not accept the login"])]);
    assert_eq!(checks.needs("kafka-topics"), Some("kafka-producer"));

    let closed = Port::reserve();
    rowtide.set("kafka.bootstrap.servers", format!("127.0.0.1:{}", closed.number()));
    // Under load, the timeout may come first.
    let checks = Checks::of(rowtide.set("timeout", 2));
    assert!(["no broker answers", "did not return"].iter().any(|words| checks.text("kafka-producer").contains(words)));
}
