//! Transforms, keys and truncations in topics, and `verify` of each kind of JSON.

use rowtide_testkit::{Kind, Server};
use serde_json::Value;

use super::{KAFKA, header, in_kafka, records};
use crate::messages::outbox;
use crate::verify::{expect, expect_refusal, finds_and_repairs, logged};

const UNWRAP: &str = "transforms=u transforms.u.type=io.debezium.transforms.ExtractNewRecordState";

#[test]
fn transforms_shape_topics_that_verify_reads() {
    let server = Server::start(Kind::MariaDb);
    let scenarios: [&dyn Fn(&Server); 5] = [
        &|server| a_copy_is_verified_and_repaired(server, UNWRAP),
        &each_partition_gets_a_truncate,
        &merged_tables_keep_their_keys_apart,
        &events_go_through_the_converters,
        &schemas_are_named_as_the_transforms_name_them,
    ];
    for scenario in scenarios {
        server.sql_all(["DROP DATABASE IF EXISTS shop", "CREATE DATABASE shop"]);
        server.sql("CREATE TABLE shop.items (id INT PRIMARY KEY, name TEXT)");
        scenario(&server);
    }
}

fn a_copy_is_verified_and_repaired(server: &Server, settings: &str) {
    let (instance, _) = in_kafka(server, &["items"], settings);
    finds_and_repairs(server, &instance.started());
}

fn each_partition_gets_a_truncate(server: &Server) {
    let (instance, prefix) = in_kafka(server, &["items"], "schemas.enable=false skipped.operations=none");
    let dead = KAFKA.new_topic(1);
    let instance = instance.with("kafka_exactly_once", true).with("kafka_position_topic", format!("{prefix}-position"));
    let instance = instance.with("dead_letter_topic", &dead).with("output_version", true).started();
    logged(server, "shop", &["INSERT INTO items SELECT seq, '' FROM seq_1000_to_1020", "TRUNCATE items"]);
    finds_and_repairs(server, &instance);
    let records = records(&format!("{prefix}.shop.items"));
    let truncates = records.iter().filter(|record| record.value.contains(r#""op":"t""#));
    let shares = Vec::from_iter(truncates.map(|record| (&*record.key, header(record, "__rowtide.share"))));
    assert_eq!(shares, [("", Some("0/2")), ("", Some("1/2"))]);

    logged(
        server,
        "shop",
        &["ALTER TABLE items MODIFY name LONGTEXT", "UPDATE items SET name = REPEAT('x', 2e6) WHERE id = 1"],
    );
    assert_eq!(expect(&instance, "shop", &[], 1, [299, 1, 0, 0])["dead_letters"], 1);
}

fn merged_tables_keep_their_keys_apart(server: &Server) {
    let router = r"transforms.m.type=io.debezium.transforms.ByLogicalTableRouter
        transforms.m.topic.regex=(.*)\.(items|goods) transforms.m.topic.replacement=$1.all
        transforms.m.key.field.name=from transforms.m.key.field.regex=.*\.(\w+) transforms.m.key.field.replacement=$1";
    let settings =
        format!("{UNWRAP} transforms=m,u {router} schemas.enable=false message.key.columns=shop.goods:name,i.");
    let (instance, prefix) = in_kafka(server, &[], &settings);
    let mut instance = instance.started();
    let inserts = ["INSERT INTO items VALUES (1, 'a')", "INSERT INTO goods VALUES (1, 'a')", "DELETE FROM items"];
    logged(server, "shop", &[&["CREATE TABLE goods LIKE items"], &inserts[..]].concat());
    instance.catch_up();
    expect_refusal(&instance, "shop", &[], "unwrapped");
    instance.stop();
    let mut messages =
        Vec::from_iter(records(&format!("{prefix}.shop.all")).into_iter().map(|it| it.key + " " + &it.value));
    messages.sort();
    let expected = [
        r#"{"id":1,"from":"items"} null"#,
        r#"{"id":1,"from":"items"} {"id":1,"name":"a"}"#,
        r#"{"name":"a","id":1,"from":"goods"} {"id":1,"name":"a"}"#,
    ];
    assert_eq!(messages, expected);
}

fn events_go_through_the_converters(server: &Server) {
    logged(
        server,
        "shop",
        &["CREATE TABLE outbox (id INT PRIMARY KEY, aggregatetype TEXT, aggregateid TEXT, type TEXT, payload TEXT)"],
    );
    let router = r"schemas.enable=false transforms=o transforms.o.type=io.debezium.transforms.outbox.EventRouter
        transforms.o.predicate=p predicates=p predicates.p.type=TopicNameMatches predicates.p.pattern=.*\.outbox";
    let expanded = "key.converter=org.apache.kafka.connect.storage.StringConverter transforms.o.table.expand.json.payload=true \
        transforms.o.table.fields.additional.placement=type:header:kind,type:envelope";
    let instances = ["", expanded].map(|more| {
        let (instance, prefix) = in_kafka(server, &[], &format!("{router} {more}"));
        let topic = format!("{prefix}.${{routedByValue}}");
        (instance.with("debezium.transforms.o.route.topic.replacement", topic).started(), prefix)
    });
    logged(
        server,
        "shop",
        &[r#"INSERT INTO outbox VALUES (7, 'order', '42', 'made', '{"a":1}')"#, "DELETE FROM outbox"],
    );
    let events = instances.map(|(mut instance, prefix)| {
        instance.catch_up().stop();
        let [event] = &records(&format!("{prefix}.order"))[..] else { panic!("not one event") };
        format!("{} {} {:?} {:?}", event.key, event.value, header(event, "id"), header(event, "kind"))
    });
    assert_eq!(
        events,
        [r#""42" "{\"a\":1}" Some("7") None"#, r#"42 {"payload":{"a":1},"type":"made"} Some("7") Some("made")"#]
    );
}

fn schemas_are_named_as_the_transforms_name_them(server: &Server) {
    outbox::create(server, "TEXT");
    let settings = format!(
        r"{UNWRAP} transforms=m,o,u transforms.u.add.fields=snapshot provide.transaction.metadata=true
        transforms.m.type=ByLogicalTableRouter transforms.m.topic.regex=(.*)\.transaction transforms.m.topic.replacement=$1.all
        transforms.o.type=EventRouter transforms.o.table.fields.additional.placement=type:envelope
        transforms.o.predicate=p predicates=p predicates.p.type=TopicNameMatches predicates.p.pattern=.*\.outbox"
    );
    let (instance, prefix) = in_kafka(server, &[], &settings);
    let events = format!("{prefix}.${{routedByValue}}");
    let mut instance = instance.with("debezium.transforms.o.route.topic.replacement", events).started();
    logged(server, "shop", &["INSERT INTO items VALUES (1, '')", "INSERT INTO outbox VALUES (7, 'order', 4, 'a', '')"]);
    instance.catch_up().stop();
    let first = |topic: &str| {
        let record = records(&format!("{prefix}.{topic}")).remove(0);
        [record.key, record.value].map(|json| serde_json::from_str::<Value>(&json).unwrap())
    };
    let ([key, _], [_, event], [_, row]) = (first("all"), first("order"), first("shop.items"));
    assert_eq!(key["schema"]["name"], format!("{prefix}.all.Key"));
    assert_eq!(key["payload"]["__dbz__physicalTableIdentifier"], format!("{prefix}.transaction"));
    assert_eq!(event["schema"]["name"], format!("{prefix}.shop.outbox.order.Value"));
    assert_eq!(row["schema"]["optional"], false);
    assert!(row["schema"]["fields"][2]["parameters"]["allowed"].is_string(), "{row}");
}
