//! What waiting would not cure stops the stream, with its remedy.

use rowtide_testkit::{Kind, PASSWORD, Rowtide, Server, USER};

use super::KAFKA;
use crate::rowtide;

/// Requires a start with `options` to fail with `words`, by default and under exactly-once.
#[track_caller]
fn assert_refused(options: &[(&str, &str)], words: [&[&str]; 2]) {
    let server = Server::start(Kind::MariaDb);
    for (exactly_once, words) in [false, true].into_iter().zip(words) {
        let rowtide = instance(&server).with("kafka_exactly_once", exactly_once);
        let mut rowtide = options.iter().fold(rowtide, |rowtide, (name, value)| rowtide.with(name, value));
        rowtide.launch().assert_fails_naming(words);
    }
}

fn instance(server: &Server) -> Rowtide<'_> {
    rowtide(server).with_kafka(&KAFKA, &[&KAFKA.new_topic(1)])
}

#[track_caller]
fn assert_login_refused(password: &str, words: [&[&str]; 2]) {
    let options = [
        ("kafka.bootstrap.servers", &*KAFKA.address_of("sasl")),
        ("kafka.security.protocol", "SASL_PLAINTEXT"),
        ("kafka.sasl.mechanism", "PLAIN"),
        ("kafka.sasl.username", USER),
        ("kafka.sasl.password", password),
    ];
    assert_refused(&options, words);
}

#[test]
fn a_wrong_password() {
    assert_login_refused("not-the-Pw", [&["does not accept the login", "kafka.sasl.jaas.config"]; 2]);
}

#[test]
fn a_missing_permission() {
    assert_login_refused(PASSWORD, [&["does not authorize", "Write"]; 2]);
}

#[test]
fn a_topic_that_the_broker_does_not_create() {
    let options = [
        ("kafka_topic", "absent"),
        ("kafka_create_topics", "false"),
        ("kafka.topic.metadata.propagation.max.ms", "100"),
    ];
    assert_refused(&options, [&[r#""absent" does not exist"#, "kafka_create_topics"]; 2]);
}

#[test]
fn a_position_topic_that_expires() {
    let (server, topic) = (Server::start(Kind::MariaDb), KAFKA.new_topic(1));
    let mut rowtide = instance(&server).with("kafka_exactly_once", true).with("kafka_position_topic", &topic);
    rowtide.launch().assert_fails_naming(&[&topic, "cleanup.policy=delete", "cleanup.policy=compact"]);
}

#[test]
fn a_transaction_timeout_beyond_the_brokers() {
    let server = Server::start(Kind::MariaDb);
    let mut rowtide = instance(&server).with("kafka_exactly_once", true).with("kafka.transaction.timeout.ms", 900_001);
    rowtide.launch().assert_fails_naming(&["900001 ms", "transaction.max.timeout.ms"]);
}
