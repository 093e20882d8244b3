//! What counts as a difference, and what cannot be judged.

use std::fs::{self, OpenOptions};
use std::io::Write;

use rowtide_testkit::{Kind, Ledger, Server};
use serde_json::json;

use super::{MARIADB, expect, expect_refusal, logged, run, run_sql, side_by_side, unlogged};
use crate::bootstrap::{Shop, count, while_writing};
use crate::rowtide;

#[test]
fn a_database_is_reported_table_by_table() {
    let shop = Shop::new(&MARIADB, 0);
    let (db, mut daemon) = (&*shop.name, shop.instance().started());
    logged(
        shop.server,
        db,
        &[
            "INSERT INTO items SELECT seq, 'first' FROM seq_1_to_900",
            "UPDATE items SET id = -id WHERE id < 3",
            "DELETE FROM items WHERE id = 900",
            "CREATE TABLE `p\"é` (a VARCHAR(9) NOT NULL, b BIGINT UNSIGNED NOT NULL, `c\"` INT, d INT, UNIQUE (b, a))",
            "INSERT INTO `p\"é` VALUES ('x,\"y', 18446744073709551615, 1, 2)",
        ],
    );
    daemon.catch_up().stop();
    OpenOptions::new().append(true).open(daemon.output_file()).unwrap().write_all(b"notes\n{\"torn").unwrap();
    expect(&daemon, db, &[], 0, [900, 0, 0, 0]);

    let harm = ["UPDATE `p\"é` SET `c\"` = NULL, d = 3", "UPDATE items SET id = 1000 WHERE id = 7"];
    unlogged(shop.server, db, &[&harm[..], &["CREATE TABLE loose (a INT)"]].concat());
    let outcome = run(&daemon, db, &[]);
    let expected = r#"$db.items: 898 matching, 0 different, 1 missing, 1 extra
  missing    {"id":1000}
  extra      {"id":7}
$db.loose: not compared
  cannot judge: it has no key. Give it a primary key, or a unique one without NULLs
$db.p"é: 0 matching, 1 different, 0 missing, 0 extra
  different  {"b":18446744073709551615,"a":"x,\"y"} in c", d
3 tables: 898 matching, 1 different, 1 missing, 1 extra
The sink differs. With --repair, the running instance corrects it.
"#;
    assert_eq!((outcome.code, outcome.text), (1, expected.replace("$db", db)));

    unlogged(shop.server, db, &["DELETE FROM items"]);
    let report = expect(&daemon, db, &["--table=items"], 1, [0, 0, 0, 899]);
    let samples = report["tables"][0]["samples"].as_array().unwrap();
    assert_eq!(samples[0], json!({"kind": "extra", "key": {"id": 3}, "columns": [], "dead_letter": false}));
    assert_eq!((samples.len(), &report["verdict"]), (10, &json!("different")));
}

#[test]
fn several_databases_are_loaded_and_compared() {
    let shop = Shop::new(&MARIADB, 2);
    let db = &*shop.name;
    for shard in ["1", "2", "x"] {
        shop.sql(format!("CREATE DATABASE $db_part{shard}"));
    }
    shop.sql("CREATE TABLE $db_part1.items (id INT PRIMARY KEY) SELECT 1 AS id");
    shop.sql("CREATE TABLE $db_part2.more (id INT PRIMARY KEY) SELECT 1 AS id");
    let daemon =
        shop.instance().with("filter", format!("exclude: *.*, include: probe.*, include: /^{db}(_|$)/.*")).started();
    let all = format!("{db}_part*, {db} ,{db}_part1");
    expect(&daemon, &all, &[], 1, [0, 0, 4, 0]);
    assert!(
        daemon.command_line(&["bootstrap", "--database", &all, "--table=more"]).status().unwrap().code() == Some(1)
    );
    expect(&daemon, &format!("{db}_part*"), &["--table=more"], 0, [1, 0, 0, 0]);
    assert!(daemon.command_line(&["bootstrap", "--database", &all]).status().unwrap().success());
    assert_eq!(expect(&daemon, &all, &[], 0, [4, 0, 0, 0])["tables"].as_array().unwrap().len(), 3);
    expect_refusal(&daemon, &format!("{db},{db}_none*"), &[], "_none*\" has no table");
}

#[test]
fn what_cannot_be_judged_has_its_reason() {
    let shop = Shop::new(&MARIADB, 0);
    let (db, mut daemon) = (&*shop.name, shop.instance());
    expect_refusal(&daemon, db, &[], "has no position");
    daemon.start().stop();
    let rocket = ["--producer=rocketmq", "--rocketmq_namesrv_addr=127.0.0.1:1"];
    let by_name = ["--producer_partition_by=column", "--producer_partition_columns=id,name"];
    fs::write(daemon.folder().join("edit.js"), "function process_row(row) {}").unwrap();
    for (flags, words) in [
        (&["--table=gone"][..], "no such table"),
        (&["--table=items", "--filter=exclude: *.*"], "the filter excludes it"),
        (&["--exclude_columns=id"], "a part of its key"),
        (&["--javascript=edit.js"], "a script"),
        (&["--producer=stdout"], "can be read back"),
        (&["--output_file=/dev/null"], "no regular file"),
        (&["--spill_dir=absent"], "--spill_dir"),
        (&[&rocket[..], &["--rocketmq_topic=%{type}"]].concat(), "%{type}"),
        (&[&rocket[..], &["--producer_partition_by=transaction_id"]].concat(), "by transaction"),
        (&[&rocket[..], &by_name, &["--producer_partition_by_fallback=table"]].concat(), "by the column \"name\""),
    ] {
        expect_refusal(&daemon, db, flags, words);
    }
    logged(shop.server, db, &["INSERT INTO items VALUES (1, 'late')"]);
    expect_refusal(&daemon, db, &["--wait=0"], "has not reached");
    daemon.set("bootstrapper", "none").set("exclude_columns", "name").launch();
    expect(&daemon, db, &[], 0, [1, 0, 0, 0]);
    expect_refusal(daemon.unset("exclude_columns"), db, &[], "values that no message has told");
    unlogged(shop.server, db, &["CREATE TABLE emptied (id INT PRIMARY KEY)"]);
    let keyless = format!(r#"{{"database":"{db}","table":"emptied","type":"insert","data":{{"no":1}}}}"#);
    daemon.stop();
    writeln!(OpenOptions::new().append(true).open(daemon.output_file()).unwrap(), "{keyless}").unwrap();
    expect_refusal(&daemon, db, &["--table=emptied"], "lacks its key");

    unlogged(shop.server, db, &["INSERT INTO items VALUES (2, 'old')"]);
    shop.request("items", None);
    expect_refusal(&daemon, db, &[], "bootstrap 1 has not ended");
}

#[test]
fn output_options_and_ddl_are_followed() {
    let shop = Shop::new(&MARIADB, 0);
    let db = &*shop.name;
    let daemon = shop.instance().with_state_dir().with("output_nulls", false).with("exclude_columns", "secret");
    let daemon = daemon.with("output_naming_strategy", "underscore_to_camelcase").with("output_null_zerodates", true);
    let daemon = daemon.with("output_truncate", true).with("output_ddl", true).with("output_primary_keys", true);
    let daemon =
        daemon.with("filter", format!("exclude: *.*, include: probe.*, include: {db}.*, exclude: {db}.*.state=draft"));
    let daemon = daemon.started();
    logged(
        shop.server,
        db,
        &[
            "INSERT INTO items VALUES (1, 'dropped')",
            "DROP TABLE items",
            "CREATE TABLE items (id INT PRIMARY KEY)",
            "CREATE TABLE first (row_id INT PRIMARY KEY, old_name TEXT, state TEXT, secret INT, due DATE, gone INT)",
            "INSERT INTO first (row_id) VALUES (99)",
            "TRUNCATE first",
            "INSERT INTO first SELECT seq, 'a', IF(seq = 1, 'draft', 'new'), 1, '0000-00-00', 1 FROM seq_1_to_6",
            "UPDATE first SET state = 'draft' WHERE row_id = 2",
            "UPDATE first SET old_name = NULL WHERE row_id = 3",
            "ALTER TABLE first CHANGE old_name new_name TEXT, DROP gone",
            "ALTER TABLE first ADD added INT DEFAULT 7 FIRST",
            "RENAME TABLE first TO second",
            "UPDATE second SET added = 8 WHERE row_id = 4",
        ],
    );
    unlogged(shop.server, db, &["UPDATE second SET secret = 2"]);
    let report = expect(&daemon, db, &[], 0, [4, 0, 0, 0]);
    assert_eq!((&report["filtered"], &report["incomplete"]), (&json!(2), &json!(3)));

    unlogged(shop.server, db, &["UPDATE second SET added = 9 WHERE row_id = 6"]);
    assert_eq!(expect(&daemon, db, &[], 2, [3, 0, 0, 0])["unjudged"], 1);

    let harm = [
        "UPDATE second SET new_name = 'b' WHERE row_id IN (3, 5)",
        "DELETE FROM second WHERE row_id = 2",
        "UPDATE second SET state = 'draft' WHERE row_id = 4",
    ];
    unlogged(shop.server, db, &harm);
    let report = expect(&daemon, db, &["--repair"], 1, [0, 2, 0, 1]);
    assert_eq!(report["tables"][1]["samples"][1]["columns"], json!(["new_name"]));
    expect(&daemon, db, &[], 0, [3, 0, 0, 0]);
}

#[test]
fn encrypted_messages_need_their_key() {
    side_by_side(["data", "all"], |scope| {
        let shop = Shop::new(&MARIADB, 0);
        let mut daemon = shop.instance().with("encrypt", scope).with("secret_key", "k".repeat(24));
        let db = &*shop.name;
        daemon.launch().wait_until_following();
        logged(
            shop.server,
            db,
            &["INSERT INTO items VALUES (1, 'a'), (2, 'b')", "UPDATE items SET id = 3 WHERE id = 2"],
        );
        unlogged(shop.server, db, &["DELETE FROM items WHERE id = 1"]);
        expect(&daemon, db, &["--repair"], 1, [1, 0, 0, 1]);
        expect(&daemon, db, &[], 0, [1, 0, 0, 0]);
        // Only the messages that cannot be read tell of a difference now.
        unlogged(shop.server, db, &["DELETE FROM items"]);
        for other in ["--secret_key=another 16 bytes", "--encrypt=none"] {
            expect_refusal(&daemon, db, &[other], "not with this secret_key");
        }
    });
}

#[test]
fn rows_that_keep_changing_are_no_differences() {
    let server = Server::builder(Kind::MySql84).gtids().start();
    let mut daemon = rowtide(&server).with("gtid_mode", true).started();
    let ledger = Ledger::create(&server);
    let numbers = "INSERT INTO numbers VALUES (1, JSON_ARRAY(0.0001, 1e0, 1.50, 12345678901234567890.5))";
    let added = "ALTER TABLE numbers ADD a VARCHAR(3) CHARSET latin1 NOT NULL DEFAULT 'é', ADD b INT";
    logged(&server, "bank", &["CREATE TABLE numbers (id INT PRIMARY KEY, j JSON)", numbers, added]);
    ledger.under_load(|| {
        // Slowly enough for a second mark.
        expect(&daemon, "bank", &["--bootstrap_max_rows_per_second=150"], 0, [201, 0, 0, 0]);
        daemon.kill();
        ledger.wait_for_commits(20);
        expect(daemon.launch(), "bank", &[], 0, [201, 0, 0, 0]);
    });

    server.sql("SET GLOBAL binlog_row_image = MINIMAL");
    let partial = ["UPDATE ledger SET version = -1 WHERE id < 9", "UPDATE ledger SET id = 500 WHERE id = 0"];
    let partial = [&partial[..], &["UPDATE numbers SET a = 'a', b = 1"]].concat();
    run_sql(&server, "bank", "binlog_row_image = MINIMAL", &partial);
    expect_refusal(&daemon, "bank", &["--output_nulls=false"], "looks like no change");
    assert_eq!(expect(&daemon, "bank", &["--repair"], 2, [200, 0, 0, 0])["unjudged"], 1);
    expect(&daemon, "bank", &[], 0, [201, 0, 0, 0]);
}

#[test]
fn a_key_whose_index_has_another_order_is_loaded_compared_and_repaired() {
    let shop = Shop::new(&MARIADB, 0);
    let (db, mut daemon) = (&*shop.name, shop.instance().started());
    let fill = "INSERT INTO codes SELECT CONCAT(seq DIV 2, IF(seq % 2, '\t', '')) FROM seq_1_to_900";
    logged(shop.server, db, &["CREATE TABLE codes (k CHAR(8) COLLATE utf8mb4_nopad_bin PRIMARY KEY)"]);
    unlogged(shop.server, db, &[fill]);
    expect(&daemon, db, &["--repair"], 1, [0, 0, 900, 0]);
    expect(&daemon, db, &[], 0, [900, 0, 0, 0]);
    shop.request("codes", None);
    assert_eq!(count(&shop.served(&mut daemon), "bootstrap-insert"), 2 * 900);
}

#[test]
fn rows_that_the_read_has_missed_show_in_the_count() {
    let shop = Shop::new(&MARIADB, 0);
    let (db, daemon) = (&*shop.name, shop.instance().started());
    logged(shop.server, db, &["INSERT INTO items SELECT seq, '' FROM seq_1_to_40"]);
    // Each new row lies behind the read, as one does that a faulty index hides.
    let verify_while_inserting = |prefix: &str, first: u64| {
        let write = |turn| format!("{prefix}INSERT INTO $db.items VALUES (-{}, '');DO SLEEP(0.05)", first + turn);
        while_writing(&shop, write, || run(&daemon, db, &["--bootstrap_max_rows_per_second=30"]))
    };
    assert_eq!(verify_while_inserting("", 1).code, 0);
    let outcome = verify_while_inserting("SET STATEMENT sql_log_bin = 0 FOR ", 1_000_000);
    assert!(outcome.code != 0 && outcome.text.contains("a count finds more rows"));
}
