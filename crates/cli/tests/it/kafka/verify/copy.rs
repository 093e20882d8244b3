//! The consumer of `docs/copy.md`, and `rowtide verify`, on a topic that two sources share.

#[path = "../../../../examples/copy/topics.rs"]
mod topics;

use std::collections::BTreeSet;

use rowtide_testkit::copy::{self, tables};
use rowtide_testkit::{Kind, Server, wait_until};
use serde_json::Value;

use super::{KAFKA, by_key};
use crate::verify::{expect, logged, unlogged};

const TABLES: [&str; 5] = [
    "CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(9))",
    "CREATE TABLE orders (id BIGINT PRIMARY KEY, customer INT, total DECIMAL(5, 2),
       FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE)",
    "CREATE TABLE items (order_id BIGINT, line INT, PRIMARY KEY (order_id, line),
       FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE ON UPDATE CASCADE)",
    "CREATE TABLE reviews (id INT PRIMARY KEY, customer INT,
       FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE SET NULL ON UPDATE CASCADE)",
    "CREATE TABLE visits (day DATE, id INT, PRIMARY KEY (day, id)) PARTITION BY RANGE (YEAR(day))
       (PARTITION old VALUES LESS THAN (2025), PARTITION new VALUES LESS THAN MAXVALUE)",
];

const ROWS: [&str; 5] = [
    "INSERT INTO customers SELECT seq, DATABASE() FROM seq_1_to_10",
    "INSERT INTO orders SELECT seq, seq % 10 + 1, seq / 4 FROM seq_1_to_30",
    "INSERT INTO items SELECT seq DIV 2, seq % 2 FROM seq_2_to_61",
    "INSERT INTO reviews SELECT seq, seq % 10 + 1 FROM seq_1_to_20",
    "INSERT INTO visits SELECT '2024-12-22' + INTERVAL seq DAY, seq FROM seq_0_to_19",
];

/// They leave 10 customers, 30 orders, 60 items, 3 reviews and 11 visits.
const CHANGES: [&str; 7] = [
    "UPDATE customers SET id = 11 WHERE id = 2",
    "UPDATE orders SET id = 40 WHERE id = 5",
    "UPDATE orders SET id = 41 WHERE id = 40",
    "TRUNCATE reviews",
    "INSERT INTO reviews VALUES (1, 1), (2, 3), (3, 1)",
    "ALTER TABLE visits TRUNCATE PARTITION old",
    "INSERT INTO visits VALUES ('2024-12-22', 0)",
];

#[test]
fn a_copy_of_two_sources_with_two_shards_each_comes_to_equal_the_tables() {
    let server = Server::start(Kind::MariaDb);
    let topic = KAFKA.new_topic(5);
    let instance = |source: &str| {
        let daemon = by_key(&server, &KAFKA, &topic).with_state_dir().with("source_name", source);
        let daemon = daemon.with("rename", "shard_*.*=shop.*").with("output_decimal_strings", true);
        let daemon = daemon.with("output_version", true).with("output_primary_key_columns", true);
        daemon.with("kafka_tombstones", true).with("transaction_topic", &topic)
    };
    let eu = instance("eu").with("output_bigint_strings", true).with("key_number_strings", true).started();
    let us = instance("us").with("cascades", "messages").started();
    for shard in ["shard_1", "shard_2"] {
        server.sql(format!("CREATE DATABASE {shard}"));
        logged(&server, shard, &[TABLES, ROWS].concat());
    }
    logged(&server, "shard_1", &CHANGES);
    let await_copy = |sources: &[&str]| {
        wait_until("the copy", || {
            let mut copy = tables::Tables::new(|_, text| text.to_owned());
            topics::read_to_end(&KAFKA.address(), std::slice::from_ref(&topic), &mut copy).unwrap();
            copy.remove_orphans();
            sources.iter().flat_map(|source| [(source, "shard_1"), (source, "shard_2")]).all(|(source, shard)| {
                let is_its = |name: &tables::Name| {
                    name.source.as_deref() == Some(source)
                        && name.shard.as_ref().is_some_and(|it| it.starts_with(shard))
                };
                let differences = copy::differences(&copy::select(&server, shard), &copy, is_its);
                differences.iter().take(3).for_each(|difference| println!("{source}, {shard}: {difference}"));
                differences.is_empty()
            })
        });
    };
    await_copy(&["eu", "us"]);
    for daemon in [&eu, &us] {
        expect(daemon, "shard_*", &[], 0, [114 + 140, 0, 0, 0]);
    }

    // No message tells `us` which items the three orders have had. The consumer finds them, and a plainer one does not.
    logged(&server, "shard_1", &["DELETE FROM customers WHERE id = 1"]);
    await_copy(&["eu", "us"]);
    let report = expect(&us, "shard_1", &["--repair"], 1, [104, 0, 0, 6]);
    assert!(report["tables"][1]["notes"][0].as_str().unwrap().contains("name no values"));
    expect(&us, "shard_1", &[], 0, [104, 0, 0, 0]);

    unlogged(&server, "shard_2", &["UPDATE visits SET id = 99 WHERE id = 0"]);
    expect(&eu, "shard_*", &["--repair"], 1, [243, 0, 1, 1]);
    await_copy(&["eu"]);
    expect(&us, "shard_2", &[], 1, [139, 0, 1, 1]);

    let mut records = KAFKA.reader(&[&topic]);
    let kind = |body: &str| serde_json::from_str::<Value>(body).map_or("tombstone".into(), |it| it["type"].clone());
    let kinds = BTreeSet::from_iter(records.read_to_end().iter().map(|record| kind(&record.value).to_string()));
    for kind in ["bootstrap-insert", "cascade-delete", "cascade-update", "shard-truncate", "tombstone", "transaction"] {
        assert!(kinds.contains(&format!("{kind:?}")), "no {kind} is among {kinds:?}");
    }
}
