//! Topics that rowtide creates, names that collide, and messages that go to every partition.

use std::collections::{BTreeMap, BTreeSet};

use rowtide_testkit::{Kind, PASSWORD, Record, Rowtide, Server, USER};
use serde_json::{Value, json};

use super::{KAFKA, by_key};
use crate::operate::Checks;
use crate::{create_items, rowtide};

/// An instance with a topic for each table, whose names start with `prefix`. Only that of the marks exists.
fn by_table<'s>(server: &'s Server, prefix: &str) -> Rowtide<'s> {
    let marks = format!("{prefix}.probe.marks");
    KAFKA.create_topic(&marks, 1, &[]);
    let rowtide = rowtide(server).with_kafka(&KAFKA, &[&marks]).with("client_id", prefix);
    rowtide.with("kafka_topic", format!("{prefix}.%{{database}}.%{{table}}"))
}

/// The messages about the database `shop` in `topics`, once there are `count`.
fn shop_messages(rowtide: &mut Rowtide<'_>, topics: &[&str], count: usize) -> Vec<(Record, Value)> {
    let mut reader = KAFKA.reader(topics);
    let is_wanted = |record: &&Record| record.value.contains(r#""database":"shop""#);
    rowtide.wait_until("the messages", |_| reader.read().iter().filter(is_wanted).count() >= count);
    let records = reader.read_to_end().iter().filter(is_wanted);
    records.map(|record| (record.clone(), serde_json::from_str(&record.value).unwrap())).collect()
}

#[test]
fn missing_topics_are_created_as_asked_and_known_to_be_compacted_beforehand() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    server.sql_all(["INSERT INTO shop.items VALUES (1, 'tea')", "CREATE TABLE shop.later (id INT PRIMARY KEY)"]);
    let mut rowtide = by_table(&server, "made").with("filter", "exclude: shop.later").with("bootstrap_on_start", true);
    rowtide
        .set("kafka_topic_partitions", 3)
        .set("kafka_topic_config", "cleanup.policy=compact,delete, retention.ms=-1");
    assert!(Checks::of(&rowtide).text("kafka-topics").contains("Each is created"));
    for (option, value, remedy) in
        [("kafka_topic_replicas", "2", "number of brokers"), ("kafka_topic_config", "no=1", "names and values")]
    {
        let mut other = rowtide_for(&server).with("kafka_topic", "never").with(option, value);
        other.set("kafka.topic.metadata.propagation.max.ms", 100);
        Checks::of(&other).assert_problems(&[("kafka-topics", &["cannot be created", option, remedy])]);
        other.launch().assert_fails_naming(&[r#""never" does not exist"#, option, remedy]);
    }

    rowtide.start();
    assert_eq!(shop_messages(&mut rowtide, &["made.shop.items"], 3)[1].1["data"], json!({"id": 1, "name": "tea"}));
    let settings = ["cleanup.policy", "retention.ms"].map(|name| KAFKA.topic_setting("made.shop.items", name).unwrap());
    assert_eq!(settings, ["compact,delete", "-1"]);
    let cluster = KAFKA.client_config().create::<rdkafka::producer::BaseProducer>().unwrap();
    let metadata = rdkafka::producer::Producer::client(&cluster).fetch_metadata(Some("made.shop.items"), None).unwrap();
    assert_eq!(metadata.topics()[0].partitions().len(), 3);

    // The table's plan is made before its topic is.
    rowtide.stop().unset("filter").set("kafka_tombstones", true).set("producer_headers", "from=test").start();
    server.sql_all(["BEGIN", "INSERT INTO shop.later VALUES (1)", "UPDATE shop.later SET id = 2", "COMMIT"]);
    shop_messages(&mut rowtide, &["made.shop.later"], 3);
    let mut reader = KAFKA.reader(&["made.shop.later"]);
    let records = reader.read_to_end();
    let kind =
        |record: &Record| serde_json::from_str::<Value>(&record.value).map_or(Value::Null, |it| it["type"].clone());
    assert_eq!(records.iter().map(kind).collect::<Value>(), json!(["insert", "delete", null, "insert"]));
    assert!(records[2].is_tombstone && records[2].key == records[0].key);
    assert_eq!(records[0].headers, [("from".to_owned(), "test".to_owned())]);
}

fn rowtide_for(server: &Server) -> Rowtide<'_> {
    rowtide(server).with_state_dir().with_kafka(&KAFKA, &[&KAFKA.new_topic(1)])
}

#[test]
fn a_load_needs_no_topic_for_its_request_and_colliding_names_are_refused() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    KAFKA.create_topic("kept.shop.items", 1, &[]);
    let mut rowtide = by_table(&server, "kept").with("kafka_create_topics", false).with("bootstrap_on_start", true);
    rowtide.set("kafka.topic.metadata.propagation.max.ms", 100).start();
    assert_eq!(shop_messages(&mut rowtide, &["kept.shop.items"], 2)[1].1["type"], "bootstrap-complete");
    rowtide.stop().unset("kafka_create_topics").unset("kafka.topic.metadata.propagation.max.ms").start();

    server.sql_all(["CREATE TABLE shop.`a.b` (id INT)", "CREATE TABLE shop.`a$b` (id INT)"]);
    let words = ["shop.a.b", "shop.a$b", "topic_by_table"];
    rowtide.assert_fails_naming(&words);
    assert!(words.iter().all(|word| Checks::of(&rowtide).text("topic-names").contains(word)));
    rowtide_for(&server).with("kafka_topic", "%{table}").launch().assert_fails_naming(&words);
    rowtide.set("topic_by_table", "shop.`a$b`=kept.shop.a.b").start();

    KAFKA.create_topic("kept.shop.c_d", 1, &[]);
    server.sql_all(["CREATE TABLE shop.`c.d` (id INT)", "INSERT INTO shop.`c.d` VALUES (1)"]);
    rowtide.assert_fails_naming(&[r#""kept.shop.c.d" cannot exist beside "kept.shop.c_d""#]);

    let mut stranger = rowtide_for(&server).with("kafka_topic", "forbidden");
    stranger.set("kafka.bootstrap.servers", KAFKA.address_of("sasl")).set("kafka.security.protocol", "SASL_PLAINTEXT");
    stranger.set("kafka.sasl.mechanism", "PLAIN").set("kafka.sasl.username", USER).set("kafka.sasl.password", PASSWORD);
    stranger.launch().assert_fails_naming(&["Create if it is missing"]);
}

#[test]
fn a_truncate_reaches_every_partition_in_its_place() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    let topics = [KAFKA.new_topic(4), KAFKA.new_topic(4)];
    for (kind, partitions) in [("insert", 2), ("update", 1), ("truncate", 1)] {
        KAFKA.create_topic(&format!("typed.{kind}"), partitions, &[]);
    }
    let typed = ["typed.insert", "typed.update", "typed.truncate"];
    let by_type = rowtide(&server).with_kafka(&KAFKA, &typed).with("kafka_topic", "typed.%{type}");
    let mut instances = [
        by_key(&server, &KAFKA, &topics[0]).with("kafka_key_format", "array"),
        by_key(&server, &KAFKA, &topics[1]).with("kafka_exactly_once", true),
        by_type.with("kafka_create_topics", false).with("kafka.topic.metadata.propagation.max.ms", 100),
    ]
    .map(|rowtide| rowtide.with_state_dir().with("output_truncate", true).started());
    server.sql_all([
        "INSERT INTO shop.items SELECT seq, 'old' FROM shop.seq_1_to_20",
        "UPDATE shop.items SET name = 'older' WHERE id = 20",
        "TRUNCATE shop.items",
        "TRUNCATE shop.items",
        "INSERT INTO shop.items SELECT seq, 'new' FROM shop.seq_1_to_8",
    ]);

    for (rowtide, topics) in instances.iter_mut().zip([&[&*topics[0]][..], &[&*topics[1]], &typed]) {
        let mut messages = shop_messages(rowtide, topics, 29 + 2 * 4);
        // A consumer may read one partition to its end before it begins the next.
        messages.sort_by_key(|(record, _)| (record.topic != "typed.update", record.topic.clone(), record.partition));
        let mut copy = BTreeMap::new();
        let mut keys = BTreeSet::new();
        for (record, message) in &messages {
            let partition = (&record.topic, record.partition);
            if message["type"] == "truncate" {
                assert_eq!(message["share"]["index"], record.partition);
                assert!(keys.insert((partition, &record.key)), "compaction would remove {record:?}");
                copy.retain(|_, (from, _)| *from != partition);
            } else {
                copy.insert(message["data"]["id"].as_u64().unwrap(), (partition, message["data"]["name"].clone()));
            }
        }
        let rows = Vec::from_iter(copy.into_iter().map(|(id, (_, name))| (id, name)));
        assert_eq!((rows, keys.len()), (Vec::from_iter((1..=8).map(|id| (id, json!("new")))), 2 * 4));
    }
}
