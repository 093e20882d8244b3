//! `--output_truncate`.

use rowtide_testkit::Server;
use serde_json::{Value, json};

use crate::rowtide;
use crate::steps::{fresh_shop, insert};

on_every_kind!(is_announced_in_its_place_if_asked_for, |kind| {
    let server = Server::start(kind);
    fresh_shop(&server);
    server.sql_all([
        "CREATE TABLE shop.scratch (id INT)",
        "CREATE TABLE shop.sales (id INT) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (10),
           PARTITION p1 VALUES LESS THAN (20), PARTITION `p 2` VALUES LESS THAN (30), PARTITION p3 VALUES LESS THAN (40))",
        "CREATE PROCEDURE shop.reload() BEGIN
           CREATE TEMPORARY TABLE staged (id INT); INSERT INTO staged VALUES (2);
           TRUNCATE items; INSERT INTO items (id) SELECT id FROM staged;
         END",
    ]);
    let instance = || rowtide(&server).with_state_dir().with("filter", "exclude: shop.scratch");
    let (mut asking, mut silent) = (instance().with("output_truncate", true).started(), instance().started());
    server.sql_all([
        &insert(1),
        "TRUNCATE TABLE shop.items",
        "TRUNCATE shop.scratch",
        "ALTER TABLE shop.sales TRUNCATE PARTITION p0, `p 2`",
        "ALTER TABLE shop.sales DROP PARTITION p1",
        "ALTER TABLE shop.sales REORGANIZE PARTITION p3 INTO (PARTITION p4 VALUES LESS THAN (50))",
        "ALTER TABLE shop.sales TRUNCATE PARTITION ALL",
        "CALL shop.reload()",
        "CREATE TEMPORARY TABLE shop.items (id INT)",
        "TRUNCATE shop.items",
    ]);

    let outline = |message: &Value| json!([message["type"], message["table"], message["partitions"]]);
    let expected = json!([
        ["insert", "items", null],
        ["truncate", "items", null],
        ["truncate", "sales", ["p0", "p 2"]],
        ["truncate", "sales", ["p1"]],
        ["truncate", "sales", null],
        ["truncate", "items", null],
        ["insert", "items", null],
    ]);
    assert_eq!(asking.catch_up().messages("shop").iter().map(outline).collect::<Value>(), expected);
    assert_eq!(silent.catch_up().messages("shop").len(), 2);
});
