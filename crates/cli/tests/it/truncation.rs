//! Rows that come or go without being logged.

use std::fs;

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::{Value, json};

use crate::rowtide;
use crate::steps::{fresh_shop, insert};

on_every_kind!(reaches_a_copy, |kind| {
    let server = Server::start(kind);
    is_announced_in_its_place(&server);
    partitions_carry_bounds_or_are_loaded(&server);
    a_name_that_is_used_again_is_emptied(&server);
});

fn is_announced_in_its_place(server: &Server) {
    fresh_shop(server);
    server.sql_all([
        "CREATE TABLE shop.scratch (id INT)",
        "CREATE TABLE shop.sales (id INT) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (10),
           PARTITION p1 VALUES LESS THAN (20), PARTITION `p 2` VALUES LESS THAN (30), PARTITION p3 VALUES LESS THAN (40))",
        "CREATE PROCEDURE shop.reload() BEGIN
           CREATE TEMPORARY TABLE staged (id INT); INSERT INTO staged VALUES (2);
           TRUNCATE items; INSERT INTO items (id) SELECT id FROM staged;
         END",
    ]);
    let instance = || rowtide(server).with_state_dir().with("filter", "exclude: shop.scratch");
    let mut usual = instance().started();
    let mut silent = instance().with("output_truncate", false).started();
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
        "DROP TEMPORARY TABLE shop.items, shop.staged",
    ]);

    let outline =
        |message: &Value| json!([message["type"], message["table"], message["partitions"], message["bounds"]]);
    let expected = json!([
        ["insert", "items", null, null],
        ["truncate", "items", null, null],
        ["truncate", "sales", ["p0", "p 2"], {"column": "id", "ranges": [{"below": 10}, {"from": 20, "below": 30}], "values": [null]}],
        ["truncate", "sales", ["p1"], {"column": "id", "ranges": [{"from": 10, "below": 20}], "values": []}],
        ["truncate", "sales", null, null],
        ["truncate", "items", null, null],
        ["insert", "items", null, null],
    ]);
    assert_eq!(usual.catch_up().messages("shop").iter().map(outline).collect::<Value>(), expected);
    assert_eq!(silent.catch_up().messages("shop").len(), 2);
}

/// Runs `script`, waits for so many `loads`, and gives the truncations, loaded rows and DDL messages that follow, in short.
#[track_caller]
fn outcome(server: &Server, instance: &mut Rowtide<'_>, script: &str, loads: usize) -> String {
    let seen = instance.catch_up().messages("shop").len();
    server.script(format!("USE shop; {script}"));
    let has_loaded = |instance: &mut Rowtide<'_>| {
        instance.messages("shop")[seen..].iter().filter(|it| it["type"] == "bootstrap-complete").count() >= loads
    };
    let short = |message: &Value| {
        let table = message["table"].as_str()?;
        let part = if message["bounds"].is_object() {
            " within bounds"
        } else if message["partitions"].is_array() {
            " in part"
        } else {
            ""
        };
        let reload = message["reload"].as_str().map_or_else(String::new, |reload| format!(" ({reload})"));
        match message["type"].as_str()? {
            "truncate" => Some(format!("truncate {table}{part}{reload}")),
            "bootstrap-insert" => Some(format!("{table} {}", message["data"]["id"])),
            "table-alter" => Some(format!("alter {table} to {}", message["def"]["table"].as_str()?)),
            _ => None,
        }
    };
    let messages = instance.wait_until("the loads", has_loaded).catch_up().messages("shop");
    messages[seen..].iter().filter_map(short).collect::<Vec<_>>().join(", ")
}

fn partitions_carry_bounds_or_are_loaded(server: &Server) {
    fresh_shop(server);
    server.script(
        "USE shop;
         CREATE TABLE staged (id INT, sold_on DATE, PRIMARY KEY (id, sold_on));
         CREATE TABLE sales (id INT, sold_on DATE, PRIMARY KEY (id, sold_on)) PARTITION BY RANGE (TO_DAYS(sold_on))
           (PARTITION a VALUES LESS THAN (TO_DAYS('2024-01-01')), PARTITION b VALUES LESS THAN (TO_DAYS('2025-01-01')));
         CREATE TABLE hashed (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2;
         INSERT INTO sales VALUES (1, '2023-12-31'), (2, '2024-01-01');
         INSERT INTO staged VALUES (3, '2024-12-31');
         INSERT INTO hashed VALUES (1), (2);",
    );
    let mut usual =
        rowtide(server).with_state_dir().with("output_naming_strategy", "underscore_to_camelcase").started();
    let mut unable = rowtide(server).with_state_dir().with("bootstrapper", "none").started();
    let mut masking = rowtide(server).with_state_dir().with("exclude_columns", "sold_on").started();

    assert_eq!(
        outcome(server, &mut usual, "ALTER TABLE sales EXCHANGE PARTITION b WITH TABLE staged", 2),
        "truncate sales within bounds (follows), truncate staged (follows), sales 3, staged 2"
    );
    let bounds = json!({"column": "soldOn", "ranges": [{"from": "2024-01-01", "below": "2025-01-01"}], "values": []});
    assert_eq!(usual.messages("shop")[0]["bounds"], bounds);
    masking.wait_until("the loads", |it| {
        it.lines().iter().filter(|line| line.contains("bootstrap-complete")).count() == 2
    });
    assert!(masking.lines().iter().all(|line| !line.contains("2024-") && !line.contains("partitions")));
    assert_eq!(masking.messages("shop").iter().filter(|it| it["type"] == "bootstrap-insert").count(), 3);

    let script = "ALTER TABLE hashed TRUNCATE PARTITION p0";
    assert_eq!(outcome(server, &mut usual, script, 1), "truncate hashed (follows), hashed 1");
    let told = unable.catch_up().messages("shop");
    let told: Value = told.iter().map(|it| json!([it["table"], it["partitions"], it["reload"]])).collect();
    assert_eq!(told, json!([["sales", ["b"], "needed"], ["staged", null, "needed"], ["hashed", ["p0"], "needed"]]));
    assert_eq!(unable.log().matches("this instance loads no tables").count(), 3);

    if server.kind().is_mariadb() {
        let script = "ALTER TABLE sales CONVERT PARTITION b TO TABLE moved";
        assert_eq!(outcome(server, &mut usual, script, 1), "truncate sales within bounds, moved 3");
        let script = "ALTER TABLE sales CONVERT TABLE moved TO PARTITION c VALUES LESS THAN MAXVALUE";
        assert_eq!(outcome(server, &mut usual, script, 1), "sales 3");
        let script = "INSERT INTO staged VALUES (4, '2024-01-01'); ALTER IGNORE TABLE staged ADD UNIQUE (sold_on)";
        assert_eq!(outcome(server, &mut usual, script, 1), "truncate staged (follows), staged 2");
    }
}

fn a_name_that_is_used_again_is_emptied(server: &Server) {
    fresh_shop(server);
    server.script("USE shop; CREATE TABLE hidden LIKE items; INSERT INTO items (id) VALUES (1); INSERT INTO hidden (id) VALUES (2);");
    let mut instance = rowtide(server).with_state_dir().with("filter", "exclude: shop.hidden").started();
    assert_eq!(outcome(server, &mut instance, "RENAME TABLE hidden TO other", 1), "truncate other (follows), other 2");
    assert_eq!(
        outcome(server, &mut instance, "RENAME TABLE items TO t, other TO items, t TO other", 2),
        "truncate items (follows), truncate other (follows), items 2, other 1"
    );
    let rebuild = "CREATE TABLE _items_new LIKE items; INSERT INTO _items_new (id) VALUES (3);
        RENAME TABLE items TO _items_old, _items_new TO items";
    assert_eq!(outcome(server, &mut instance, rebuild, 1), "truncate items (follows), items 3");
    assert_eq!(outcome(server, &mut instance, "DROP TABLE items", 0), "");
    instance.stop().start();
    assert_eq!(outcome(server, &mut instance, "RENAME TABLE other TO items", 1), "truncate items (follows), items 1");
    let script =
        "DROP DATABASE shop; CREATE DATABASE shop; CREATE TABLE shop.items (id INT); CREATE TABLE shop.fresh (id INT)";
    assert_eq!(outcome(server, &mut instance, script, 0), "truncate items");
}

#[test]
fn migrations_and_imports() {
    let server = Server::start(Kind::MySql84);
    a_tools_swap_is_no_reason_to_load(&server);
    an_imported_tablespace_is_loaded(&server);
    names_that_are_given_up_are_emptied_if_asked_for(&server);
    a_load_within_bounds_outlasts_their_column(&server);
    a_reload_follows_a_rename_and_ends_with_a_drop(&server);
}

fn migration(copy: &str, retired: &str, change: &str) -> String {
    let trigger = format!(
        "CREATE TRIGGER `pt_osc_shop_items_ins` AFTER INSERT ON `shop`.`items` FOR EACH ROW \
         REPLACE INTO `shop`.`{copy}` (`id`, `name`) VALUES (NEW.`id`, NEW.`name`);"
    );
    let trigger = if copy.ends_with("_new") { &trigger } else { "" };
    format!(
        "CREATE TABLE {copy} LIKE items; ALTER TABLE {copy} {change}; {trigger}
         INSERT IGNORE INTO {copy} (id, name) SELECT id, name FROM items;
         RENAME TABLE items TO {retired}, {copy} TO items; DROP TABLE {retired};"
    )
}

fn a_tools_swap_is_no_reason_to_load(server: &Server) {
    fresh_shop(server);
    server.sql("INSERT INTO shop.items VALUES (1, 'a'), (2, 'a')");
    let mut instance = rowtide(server).with_state_dir().with("ignore_shadow_tables", true).with("output_ddl", true);
    instance.start();
    let mut usual = rowtide(server).with_state_dir().started();
    for (copy, retired, change) in
        [("_items_gho", "_items_del", "ADD a INT DEFAULT 1"), ("__items_new", "_items_old", "DROP a")]
    {
        assert_eq!(outcome(server, &mut instance, &migration(copy, retired, change), 0), "alter items to items");
    }
    assert_eq!(instance.messages("shop").len(), 2);
    let kinds = usual.catch_up().messages("shop");
    assert!(kinds.len() == 4 && kinds.iter().all(|message| message["type"] == "insert"), "{kinds:?}");

    instance.stop().set("reload_on_alter", true).start();
    let cases = [
        ("ALTER TABLE items ADD a INT".to_owned(), 0, ""),
        ("ALTER TABLE items ADD b INT DEFAULT 7".to_owned(), 1, ", items 1, items 2"),
        (migration("_items_gho", "_items_del", "ADD c INT NOT NULL DEFAULT 0"), 1, ", items 1, items 2"),
        (migration("_items_gho", "_items_del", "ADD UNIQUE (name)"), 1, ", truncate items (follows), items 1"),
    ];
    for (script, loads, expected) in cases {
        assert_eq!(outcome(server, &mut instance, &script, loads), format!("alter items to items{expected}"));
    }

    // The load that is owed to the table stays with its name through a swap.
    instance.stop().unset("reload_on_alter");
    let swap = migration("_items_gho", "_items_del", "FORCE");
    server.script(format!("USE shop; RENAME TABLE items TO away; RENAME TABLE away TO items; {swap}"));
    let seen = instance.messages("shop").len();
    instance.start().wait_until("the load", |it| {
        it.messages("shop")[seen..].iter().any(|it| it["type"] == "bootstrap-complete" && it["table"] == "items")
    });
}

fn an_imported_tablespace_is_loaded(server: &Server) {
    fresh_shop(server);
    server.sql_all([&insert(1), "CREATE TABLE shop.model LIKE shop.items", "INSERT INTO shop.model (id) VALUES (2)"]);
    let mut instance = rowtide(server).with_state_dir().started();
    assert_eq!(outcome(server, &mut instance, "ALTER TABLE items DISCARD TABLESPACE", 0), "truncate items");
    let folder = server.data_dir().join("shop");
    server.sql("FLUSH TABLES shop.model FOR EXPORT");
    fs::copy(folder.join("model.ibd"), folder.join("items.ibd")).unwrap();
    server.sql("UNLOCK TABLES");
    assert_eq!(
        outcome(server, &mut instance, "ALTER TABLE items IMPORT TABLESPACE", 1),
        "truncate items (follows), items 2"
    );
}

fn names_that_are_given_up_are_emptied_if_asked_for(server: &Server) {
    fresh_shop(server);
    server.sql_all([&insert(1), "CREATE TABLE shop.a (id INT)", "CREATE TABLE shop.b (id INT)"]);
    let mut instance = rowtide(server).with_state_dir().with("truncate_on_drop", true).started();
    let cases = [
        ("RENAME TABLE items TO other", 1, "truncate items, truncate other (follows), other 1"),
        ("CREATE VIEW v AS SELECT 1; DROP VIEW v; DROP TABLE a", 0, "truncate a"),
        ("DROP DATABASE shop", 0, "truncate b, truncate other"),
    ];
    for (script, loads, expected) in cases {
        assert_eq!(outcome(server, &mut instance, script, loads), expected);
    }
}

fn a_load_within_bounds_outlasts_their_column(server: &Server) {
    fresh_shop(server);
    server.script(
        "USE shop; CREATE TABLE staged (id INT, n INT, PRIMARY KEY (id, n)); INSERT INTO staged VALUES (1, 1);
         CREATE TABLE sales LIKE staged; ALTER TABLE sales PARTITION BY RANGE (n) (PARTITION a VALUES LESS THAN (5));",
    );
    let mut instance = rowtide(server).with_state_dir().started();
    instance.stop();
    server.script(
        "USE shop; ALTER TABLE sales EXCHANGE PARTITION a WITH TABLE staged;
         ALTER TABLE sales REMOVE PARTITIONING; ALTER TABLE sales RENAME COLUMN n TO m;",
    );
    instance.start().wait_until("the exchanged row", |it| {
        it.messages("shop").iter().any(|message| message["data"] == json!({"id": 1, "m": 1}))
    });
}

fn a_reload_follows_a_rename_and_ends_with_a_drop(server: &Server) {
    fresh_shop(server);
    server.script("USE shop; CREATE TABLE dropped LIKE items; CREATE TABLE moved LIKE items;");
    server.sql(insert(1));
    let mut instance =
        rowtide(server).with_state_dir().with("reload_on_alter", true).with("filter", "exclude: shop.away");
    instance.start().stop();
    let alters =
        ["dropped", "moved", "items"].map(|table| format!("ALTER TABLE {table} ADD a INT DEFAULT 7;")).concat();
    server.script(format!("USE shop; {alters} DROP TABLE dropped; RENAME TABLE moved TO away, items TO renamed;"));
    let log = instance.start().wait_until_logged("a reload of \"shop.renamed\" is complete, with 1 rows").log();
    assert!(!log.contains("has failed"), "{log}");
}
