//! A load beside the stream: DDL, tables without keys, held changes, and sizes.

use std::collections::BTreeMap;

use rowtide_testkit::{Kind, Rowtide, Server, Signal};
use serde_json::Value;

use super::{MARIADB, MYSQL, Shop, count, loaded_ids, outline, since_last_start, while_writing};

/// Begins a slow load of `items`, runs `statements` in its midst, and lets it end.
fn interrupted<'s>(shop: &Shop<'s>, statements: &[&str]) -> (Rowtide<'s>, Vec<Value>) {
    let mut rowtide = shop.instance().with("bootstrap_max_rows_per_second", 20).started();
    shop.request("items", None);
    shop.wait_for_rows(&mut rowtide, 4);
    // Chunks are then on their way that the statements have made stale.
    rowtide.signal(Signal::STOP);
    statements.iter().for_each(|statement| _ = shop.sql(statement));
    rowtide.signal(Signal::CONT).catch_up().stop().unset("bootstrap_max_rows_per_second").start();
    let messages = shop.served(&mut rowtide);
    (rowtide, messages)
}

#[test]
fn a_new_column_does_not_start_it_over() {
    let shop = Shop::new(&MARIADB, 3000);
    let (_, messages) = interrupted(&shop, &["ALTER TABLE $db.items DROP name, ADD size INT DEFAULT 7 FIRST"]);
    assert_eq!((loaded_ids(&messages), messages.len()), (Vec::from_iter(1..=3000), 3002));
    assert_eq!(messages[3000]["data"], serde_json::json!({"size": 7, "id": 3000}));
}

#[test]
fn another_key_or_another_table_starts_it_over() {
    // Under other names than a tool's, the stream would add a load of its own.
    let swap = ["CREATE TABLE $db._items_gho LIKE $db.items", "INSERT INTO $db._items_gho SELECT * FROM $db.items"];
    let swap = [swap[0], swap[1], "RENAME TABLE $db.items TO $db._items_del, $db._items_gho TO $db.items"];
    for statements in [&swap[..], &["ALTER TABLE $db.items DROP PRIMARY KEY, ADD PRIMARY KEY (name, id)"]] {
        let (_, messages) = interrupted(&Shop::new(&MARIADB, 3000), statements);
        assert_eq!(count(&messages, "bootstrap-start"), 2);
        assert_eq!(loaded_ids(since_last_start(&messages)), Vec::from_iter(1..=3000));
    }
}

#[test]
fn no_row_comes_back_after_truncate_and_a_dropped_table_fails() {
    let shop = Shop::new(&MARIADB, 3000);
    let (_, messages) = interrupted(&shop, &["TRUNCATE $db.items", "INSERT INTO $db.items VALUES (0, 'after')"]);
    assert!(outline(&messages).ends_with(&["live insert 0", "complete"].map(String::from)));

    let shop = Shop::new(&MARIADB, 3000);
    let (_, messages) = interrupted(&shop, &["DROP TABLE $db.items"]);
    assert!(count(&messages, "bootstrap-complete") == 0 && shop.failures()[0].contains("no such table"));
}

#[test]
fn a_table_without_a_key_is_sent_at_its_own_place_in_the_stream() {
    for server in [&*MARIADB, &*MYSQL] {
        let shop = Shop::new(server, 0);
        shop.sql("CREATE TABLE $db.bag (id INT)");
        shop.fill("bag", (0..600).map(|n| format!("({})", n % 50)));
        let mut rowtide = shop.instance().with("bootstrap_max_rows_per_second", 600).started();
        // The pause leaves MySQL moments in which the table does not change.
        let write = |turn: u64| {
            let (gone, new) = (turn * 7 % 50, turn * 11 % 50);
            format!("DELETE FROM $db.bag WHERE id = {gone} LIMIT 1;INSERT INTO $db.bag VALUES ({new});DO SLEEP(0.02)")
        };
        while_writing(&shop, write, || {
            shop.request("bag", None);
            shop.served(&mut rowtide)
        });
        let messages = rowtide.catch_up().messages(&shop.name);
        let messages = since_last_start(&messages);
        let end = messages.iter().position(|message| message["type"] == "bootstrap-complete").unwrap();
        assert_eq!(count(&messages[..end], "bootstrap-insert"), end - 1);
        let mut bag = BTreeMap::new();
        for message in messages.iter().filter(|message| message["data"]["id"].is_u64()) {
            *bag.entry(message["data"]["id"].as_u64().unwrap()).or_insert(0) +=
                if message["type"] == "delete" { -1 } else { 1 };
        }
        let folded: Vec<_> = bag.iter().filter(|(_, n)| **n != 0).map(|(id, n)| format!("{id}:{n}")).collect();
        assert_eq!(folded, shop.sql("SELECT CONCAT(id, ':', COUNT(*)) FROM $db.bag GROUP BY id ORDER BY id"));
    }
}

#[test]
fn under_sync_no_live_change_comes_between_the_first_message_and_the_last() {
    let shop = Shop::new(&MARIADB, 600);
    let rowtide = shop.instance().with("bootstrapper", "sync");
    let mut rowtide = rowtide.with("bootstrap_max_rows_per_second", 600).started();
    let write = |turn| format!("UPDATE $db.items SET name = {turn} WHERE id = {};DO SLEEP(0.002)", 1 + turn % 600);
    let messages = while_writing(&shop, write, || {
        shop.request("items", None);
        shop.served(&mut rowtide)
    });
    let messages = since_last_start(&messages);
    assert_eq!(loaded_ids(&messages[..=600]), Vec::from_iter(1..=600));
    assert_eq!(messages[601]["type"], "bootstrap-complete");
}

#[test]
fn a_row_that_partial_images_never_leave_alone_is_loaded_all_the_same() {
    let shop = Shop::new(&MARIADB, 3);
    shop.sql("ALTER TABLE $db.items ADD hits BIGINT");
    let mut rowtide = shop.instance().started();
    let write = |turn| match turn {
        0 => "SET binlog_row_image = MINIMAL".to_owned(),
        _ => format!("UPDATE $db.items SET hits = {turn} WHERE id = 2"),
    };
    while_writing(&shop, write, || {
        shop.request("items", None);
        rowtide.wait_until("the load", |_| shop.is_served());
    });
    let mut ids = loaded_ids(&rowtide.messages(&shop.name));
    ids.sort_unstable();
    assert_eq!(ids, [1, 2, 3]);
}

#[test]
fn an_idle_log_that_ends_in_no_transaction_holds_nothing_up() {
    for kind in [Kind::MySql57, Kind::MariaDb] {
        let server = Server::start(kind);
        let shop = Shop::new(&server, 2);
        server.sql("FLUSH BINARY LOGS");
        let (position, mut rowtide) = (server.position(), shop.instance().with_state_dir());
        rowtide.set("bootstrap_on_start", true).launch();
        shop.wait_for_rows(&mut rowtide, 2);
        rowtide.stop().unset("bootstrap_on_start").launch().wait_until_following();
        server.sql("FLUSH BINARY LOGS");
        let mut command = shop.instance().with_words(["bootstrap"]).with("database", &shop.name);
        assert!(command.set("state_dir", rowtide.folder().join("state").display()).launch().wait_for_exit().success());
        assert_eq!(loaded_ids(&rowtide.messages(&shop.name)), [1, 2, 1, 2]);
        // Nothing has been written, since the kit's own marks were not asked for either.
        let events = server.sql(format!("SHOW BINLOG EVENTS IN '{}'", position.0));
        assert!(events.iter().all(|event| event.text(2) != Some("Xid")));
    }
}

#[test]
fn slow_commits_cut_connections_and_a_restart_of_the_server_repeat_nothing() {
    let server = Server::start(Kind::MySql57);
    let shop = Shop::new(&server, 2000);
    let mut rowtide = shop.instance().with("bootstrap_max_rows_per_second", 500).started();
    // Without GTIDs, a watermark then takes a heartbeat.
    server.sql("SET GLOBAL binlog_group_commit_sync_delay = 50000");
    shop.request("items", None);
    let write = |turn| format!("INSERT INTO probe.marks (mark) VALUES ({turn})");
    while_writing(&shop, write, || shop.wait_for_rows(&mut rowtide, 300));
    server.cut_connections();
    shop.wait_for_rows(&mut rowtide, 800);
    server.stop();
    server.restart();
    let messages = shop.served(&mut rowtide);
    assert_eq!((loaded_ids(&messages), messages.len()), (Vec::from_iter(1..=2000), 2002));
}

#[test]
fn rows_that_are_suddenly_large_do_not_fill_the_memory() {
    let shop = Shop::new(&MARIADB, 0);
    shop.sql("ALTER TABLE $db.items MODIFY name LONGTEXT");
    shop.sql("SET STATEMENT sql_log_bin = 0 FOR INSERT INTO $db.items SELECT seq, IF(seq > 3000, REPEAT('x', 1 << 20), '') FROM $db.seq_1_to_3100");
    let mut rowtide = shop.instance().with("exclude_columns", "name").started();
    let before = rowtide.peak_memory();
    shop.request("items", None);
    assert_eq!(loaded_ids(&shop.served(&mut rowtide)), Vec::from_iter(1..=3100));
    assert!(rowtide.peak_memory() < before + (64 << 20));
}

#[test]
fn a_slow_search_goes_on_in_stretches() {
    for server in [&*MARIADB, &*MYSQL] {
        let shop = Shop::new(server, 1200);
        let mut rowtide = shop.instance().started();
        // No query for all of it ends within its second.
        shop.request("items", Some("IF(id % 100 = 0, SLEEP(0.1) + id % 600, 1) = 0"));
        assert_eq!(loaded_ids(&shop.served(&mut rowtide)), [600, 1200]);
    }
}

#[test]
fn long_keys_keep_their_order_when_the_server_sorts_them() {
    for server in [&*MARIADB, &*MYSQL] {
        let shop = Shop::new(server, 0);
        let key = "url VARCHAR(700) COLLATE utf8mb4_unicode_520_ci PRIMARY KEY";
        shop.sql(format!("CREATE TABLE $db.pages ({key}, id INT, KEY (id))"));
        // The keys differ only at their ends, and run against the index that the condition suggests.
        shop.fill("pages", (1..=3000).map(|id| format!("(CONCAT(REPEAT('a', 690), {}), {id})", 9999 - id)));
        shop.sql("ANALYZE TABLE $db.pages");
        let mut rowtide = shop.instance().started();
        shop.request("pages", Some("id <= 300"));
        let ids = loaded_ids(&shop.served(&mut rowtide));
        assert_eq!((shop.failures(), ids), (vec![], Vec::from_iter((1..=300).rev())));
    }
}

#[test]
fn a_search_loses_no_key_that_a_sort_puts_elsewhere() {
    let shop = Shop::new(&MARIADB, 0);
    let key = "code VARCHAR(9) COLLATE utf8mb4_general_nopad_ci PRIMARY KEY";
    shop.sql(format!("CREATE TABLE $db.codes ({key}, id INT, note INT, KEY (id))"));
    // A sort does not see the zero bytes at a key's end.
    shop.fill("codes", (1..=9000).map(|id| format!("(CONCAT({}, REPEAT(X'00', {})), {id}, 0)", id / 3, 2 - id % 3)));
    shop.sql("ANALYZE TABLE $db.codes");
    let mut rowtide = shop.instance().started();
    shop.request("codes", Some("id <= 400"));
    let mut ids = loaded_ids(&shop.served(&mut rowtide));
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(1..=400));
}

#[test]
fn a_condition_finds_rows_that_are_too_large_to_sort() {
    let shop = Shop::new(&MYSQL, 0);
    shop.sql("CREATE TABLE $db.docs (id INT PRIMARY KEY, size INT, doc JSON, KEY (size))");
    shop.fill("docs", (1..=3000).map(|id| format!("({id}, {id}, '0')")));
    shop.sql("UPDATE $db.docs SET doc = JSON_ARRAY(REPEAT('a', 3000000)) WHERE id = 2");
    shop.sql("ANALYZE TABLE $db.docs");
    let mut rowtide = shop.instance().started();
    shop.request("docs", Some("size <= 3"));
    assert_eq!(loaded_ids(&shop.served(&mut rowtide)), [1, 2, 3]);
}
