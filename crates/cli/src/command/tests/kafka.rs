//! The options of the Kafka producer. Here they come from every source; its folder tests what they mean.

use std::any::Any;

use rowtide_sinks::kafka::KafkaOptions;

use super::{Start, flags};

fn kafka(line: &str) -> Start {
    flags(&format!("--producer=kafka --kafka.bootstrap.servers=127.0.0.1:9092 {line}"))
}

#[track_caller]
pub(super) fn options(start: &Start) -> KafkaOptions {
    let config = start.config();
    let options: &KafkaOptions = (&*config.producer as &dyn Any).downcast_ref().unwrap();
    assert_eq!(config.output.addressing.as_ref().map(|of| &of.topic), Some(&options.addressing.topic));
    options.clone()
}

#[test]
fn client_settings_come_from_every_source_by_rank() {
    let start = kafka("--kafka.linger.ms 1 --env_config_prefix=CDC_ --env_config=JSON")
        .variable("CDC_KAFKA.BATCH.SIZE", "2")
        .variable("JSON", r#"{"kafka.batch.size": 9, "kafka.client.id": "3"}"#)
        .file("user=a\nkafka.linger.ms=9\nkafka.client.id=9\nkafka.client.rack=4");
    let producer = options(&start).settings.producer();
    let values = ["linger.ms", "batch.size", "client.id", "client.rack"].map(|name| producer.get(name).unwrap());
    assert_eq!(values, ["1", "2", "3", "4"]);
}

#[test]
fn what_is_said_of_a_client_setting_names_its_place() {
    kafka("").file("user=a\nkafka.acks=1").logs(&["WARN `kafka.acks`", "line 2", "not followed"]);
    kafka("--kafka.max.block.ms=1").logs(&["INFO `kafka.max.block.ms`", "argument 3"]);
    kafka("").file("user=a\nkafka.ack=all").fails(&["`kafka.ack`", "line 2", "neither"]);
    flags("--producer=kafka").fails(&["`kafka.bootstrap.servers`", "is not set"]);
}

#[test]
fn a_secret_is_shown_neither_in_its_place_nor_out_of_it() {
    let login = "--kafka.security.protocol=SASL_PLAINTEXT --kafka.sasl.mechanism=PLAIN --kafka.sasl.username=a";
    for flag in ["sasl.password=hunter2", "sasl.passwordhunter2", "sasl.pasword=hunter2", "sasl.jaas.config=hunter2"] {
        let shown = format!("{:?}", kafka(&format!("{login} --kafka.{flag}")).read());
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn exactly_once_is_refused_in_a_replay() {
    kafka("--kafka_exactly_once --replay").fails(&["`kafka_exactly_once`", "`replay`"]);
}
