//! What arrives, where, and what becomes of what cannot.

use std::collections::BTreeSet;

use rowtide_testkit::Port;
use serde_json::json;

use super::{MAX_MESSAGE_BYTES, Site, V4, V5, data, place_of, shop};
use crate::replay::{complete, replaying, rotate};

const SHOP: &str = r#""database":"shop""#;

on_both_releases!(rows_have_their_keys_tags_and_queues, only_what_is_too_large_by_itself_is_given_up);

fn rows_have_their_keys_tags_and_queues(site: &Site) {
    let (server, topic, dead) = (shop(), site.new_topic(3), Port::reserve());
    server.sql("CREATE TABLE shop.orders (region MEDIUMTEXT CHARSET utf8mb4, id INT, PRIMARY KEY (region(9), id))");
    let mut rowtide =
        site.producer(&server, &topic).with("producer_partition_by", "primary_key").with("output_ddl", true);
    rowtide.set("rocketmq_namesrv_addr", format!("127.0.0.1:{};{}", dead.number(), site.rocket.address())).start();
    server.sql_all([
        "INSERT INTO shop.orders SELECT 'far côte', seq FROM shop.seq_1_to_3000",
        "DELETE FROM shop.orders",
        // Uncut, this key would leave the entry of a batch unreadable.
        "INSERT INTO shop.orders SELECT CONCAT('a', CHAR(2), REPEAT('b', 32700)), seq FROM shop.seq_1_to_6",
        "CREATE TABLE shop.keyless (id INT)",
        "INSERT INTO shop.keyless VALUES (1)",
    ]);
    let records = site.rocket.reader(&topic).wait_for(6008, SHOP);
    assert_eq!(BTreeSet::from_iter(records.iter().map(|record| &record.id)).len(), 6008);

    let with_keys = |keys: &str| Vec::from_iter(records.iter().filter(|record| record.keys.as_deref() == Some(keys)));
    for id in (1..=3000).step_by(7) {
        let [insert, delete] = with_keys(&format!("shop.orders:far_côte,{id}"))[..] else { panic!("row {id}") };
        for (record, kind) in [(insert, "insert"), (delete, "delete")] {
            assert!(record.body.contains(kind) && record.tags.as_deref() == Some("orders"), "{record:?}");
            assert_eq!(data(record), json!({"region": "far côte", "id": id}));
            assert_eq!(usize::from(record.queue), place_of(&format!("far côte{id}"), 3));
        }
    }
    assert_eq!(with_keys(&format!("shop.orders:a_{}", "b".repeat(1010))).len(), 6);
    assert_eq!(with_keys("shop.keyless:").len(), 2);
}

fn only_what_is_too_large_by_itself_is_given_up(site: &Site) {
    let (server, topic, dead_letters) = (shop(), site.new_topic(1), site.new_topic(2));
    let mut rowtide = site.producer(&server, &topic).started();
    let insert = |first: usize, large: usize| {
        let name = format!("REPEAT('x', IF(seq = {first} + 150, {large}, 1000))");
        server.sql(format!("INSERT INTO shop.items SELECT seq, {name} FROM shop.seq_{first}_to_{}", first + 299));
    };
    insert(0, MAX_MESSAGE_BYTES);
    rowtide.assert_fails_naming(&["shop.items", "maxMessageSize", "dead_letter_topic", "ignore_producer_error"]);

    rowtide.set("dead_letter_topic", &dead_letters).start().stop();
    let [letter] = &site.rocket.reader(&dead_letters).wait_for(1, SHOP)[..] else { panic!("several dead letters") };
    let skeleton =
        r#"{"database":"shop","table":"items","type":"insert","reason":"RecordTooLargeException","data":{"id":150}}"#;
    assert_eq!((&*letter.body, letter.keys.as_deref()), (skeleton, Some("shop.items:150")));

    // This one does not even fit a frame.
    server.sql("SET GLOBAL max_allowed_packet = 1 << 26");
    server.script("INSERT INTO shop.items VALUES (9999, REPEAT('x', 17 << 20));");
    insert(300, MAX_MESSAGE_BYTES);
    rowtide.unset("dead_letter_topic").set("ignore_producer_error", true).start();
    assert_eq!(rowtide.log().matches("It is skipped").count(), 2);

    let mut seen = BTreeSet::new();
    let ids = rowtide.messages("shop").into_iter().map(|message| message["data"]["id"].as_u64().unwrap());
    assert_eq!(
        Vec::from_iter(ids.filter(|id| seen.insert(*id))),
        Vec::from_iter((0..600).filter(|id| id % 300 != 150))
    );
}

#[test]
fn templates_make_legal_topics() {
    let (site, server) = (&*V4, shop());
    ["cdc_probe_marks", "cdc_shop_a_b_c"].iter().for_each(|topic| site.rocket.set_queues(&site.broker, topic, 2));
    let mut rowtide = site.producer(&server, "cdc_probe_marks").with("rocketmq_topic", "cdc.%{database}.%{table}");
    rowtide.set("rocketmq_tags", "%{type} on %{table}").start();
    server.sql_all(["CREATE TABLE shop.`a$b c` (id INT PRIMARY KEY)", "INSERT INTO shop.`a$b c` VALUES (7)"]);
    let record = site.rocket.reader("cdc_shop_a_b_c").wait_for(1, SHOP).remove(0);
    assert_eq!((record.keys.unwrap(), record.tags.unwrap()), ("shop.a$b_c:7".into(), "insert on a$b c".into()));

    rowtide.stop().set("rocketmq_topic", "%{table}".repeat(30)).launch().wait_until_following();
    server.set_mark();
    rowtide.assert_fails_naming(&["127 characters", "rocketmq_topic"]);
}

#[test]
fn a_missing_topic_is_a_stop_that_gives_the_command_which_creates_it() {
    let (site, server) = (&*V5, shop());
    let mut rowtide = site.producer(&server, "absent");
    rowtide.launch().wait_until_following();
    server.sql("INSERT INTO shop.items VALUES (1, 'waiting')");
    let command = format!("mqadmin updateTopic -n {} -c west -t absent -r 4 -w 4", site.rocket.address());
    rowtide.assert_fails_naming(&[&command]);

    site.rocket.mqadmin(&Vec::from_iter(command.split(' ').skip(1)));
    assert_eq!(rowtide.start().rows("shop"), json!([{"id": 1, "name": "waiting"}]));
}

#[test]
fn a_replay_of_files_sends_each_row_to_the_queue_that_the_stream_did() {
    let (server, topic) = (shop(), V5.new_topic(3));
    let producer = || V5.producer(&server, &topic).with("producer_partition_by", "primary_key");
    let mut stream = producer().started();
    server.sql("INSERT INTO shop.items SELECT seq, 'tea' FROM shop.seq_1_to_50");
    stream.catch_up();
    complete(&mut replaying(producer(), &[&rotate(&server)]));

    let records = V5.rocket.reader(&topic).wait_for(100, SHOP);
    assert_eq!(BTreeSet::from_iter(records.iter().map(|record| (record.queue, &record.body))).len(), 50);
}

#[test]
fn a_changed_key_is_deleted_in_its_old_queue_and_counted_in_a_marker() {
    let (server, topic, markers) = (shop(), V5.new_topic(3), V5.new_topic(2));
    let rowtide = V5.producer(&server, &topic).with("producer_partition_by", "primary_key");
    let _rowtide = rowtide.with("source_name", "eu1").with("transaction_topic", &markers).started();
    server.sql_all(["INSERT INTO shop.items (id) VALUES (1)", "UPDATE shop.items SET id = 2"]);
    let records = V5.rocket.reader(&topic).wait_for(3, SHOP);
    let delete = records.iter().find(|record| record.body.contains("delete")).unwrap();
    assert_eq!((delete.keys.as_deref(), usize::from(delete.queue)), (Some("eu1/shop.items:1"), place_of("1", 3)));
    assert!(V5.rocket.reader(&markers).wait_for(2, SHOP)[1].body.contains(r#""count":2"#));
}
