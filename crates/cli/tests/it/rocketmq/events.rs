//! Messages that go to every queue, and an outbox's events.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Site, shop};
use crate::messages::outbox;

on_both_releases!(a_truncate_reaches_every_queue_and_events_have_properties);

fn a_truncate_reaches_every_queue_and_events_have_properties(site: &Site) {
    let server = shop();
    outbox::create(&server, "TEXT");
    let [rows, events, letters] = [3, 2, 1].map(|queues| site.new_topic(queues));
    let rowtide =
        site.producer(&server, &rows).with("producer_partition_by", "primary_key").with("output_truncate", true);
    let rowtide = rowtide.with("outbox_table", "shop.outbox").with("outbox_topic", "%{aggregatetype}");
    let mut rowtide = rowtide.with("outbox_headers", "type, DELAY=id").with("dead_letter_topic", &letters).started();
    server.sql_all([
        "INSERT INTO shop.items SELECT seq, 'old' FROM shop.seq_1_to_3",
        "TRUNCATE shop.items",
        "INSERT INTO shop.items SELECT seq, 'new' FROM shop.seq_1_to_3",
        &format!(
            "INSERT INTO shop.outbox VALUES ('18', '{events}', '42', 'placed', 'first'), ('e2', '{events}', '42', REPEAT('x', 40000), 'long'),
               ('e3', '{events}', '42', NULL, NULL), ('e0', '{events}', '42', '', ''), ('e4', '{events}', '42', REPEAT('x', 30000), 'last')"
        ),
    ]);
    rowtide.catch_up();

    let records = site.rocket.reader(&rows).wait_for(9, r#""table":"items""#);
    assert_eq!(BTreeSet::from_iter(records.iter().map(|record| &record.id)).len(), 9);
    for queue in 0..3 {
        let own = records
            .iter()
            .filter(|record| record.queue == queue)
            .map(|record| serde_json::from_str(&record.body).unwrap());
        let outline = own.map(|message: Value| json!([message["data"]["name"], message["share"]]));
        assert_eq!(
            outline.collect::<Value>(),
            json!([["old", null], [null, {"index": queue, "count": 3}], ["new", null]])
        );
    }

    let records = site.rocket.reader(&events).wait_for(4, "");
    assert_eq!(Vec::from_iter(records.iter().map(|record| &*record.body)), ["first", "null", " ", "last"]);
    let first = &records[0];
    assert_eq!(
        (first.keys.as_deref(), &*first.properties["type"], &*first.properties["_DELAY"]),
        (Some("42"), "placed", "18")
    );
    assert_eq!(records[3].properties["type"].len(), 30_000);
    assert!(site.rocket.reader(&letters).wait_for(1, "reason")[0].body.contains(r#""data":{"id":"e2"}"#));
}
