//! What a stream stores in order to resume is encrypted, and still serves.

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::json;

use super::masked;
use super::search::{holds, state};
use crate::bootstrap::{MYSQL, Shop, count};
use crate::steps::purge;

/// An empty `key` is none.
fn set_key<'a, 's>(instance: &'a mut Rowtide<'s>, key: &str) -> &'a mut Rowtide<'s> {
    instance.unset("mask_key_file");
    if key.is_empty() { instance.unset("mask_key") } else { instance.set("mask_key", key) }
}

#[test]
fn a_load_goes_on_from_its_sealed_key_or_else_starts_over() {
    for (key_before, key_after) in [("one", "one"), ("", ""), ("", "one")] {
        let shop = Shop::new(&MYSQL, 1000);
        shop.sql("CREATE TABLE $db.people (PRIMARY KEY (email)) SELECT CONCAT('someone', id) AS email FROM $db.items");
        let mut instance = masked(&shop, "$db.people.email=null").with("bootstrap_max_rows_per_second", 50);
        set_key(&mut instance, key_before).start();
        shop.request("people", None);
        shop.wait_for_rows(&mut instance, 1);
        instance.stop();
        let stored = state(&shop, &instance);
        assert!(holds(&stored, "\"sealed\"") && !holds(&stored, "someone"), "{}", String::from_utf8_lossy(&stored));

        let messages = shop.served(set_key(&mut instance, key_after).unset("bootstrap_max_rows_per_second").start());
        assert_eq!(count(&messages, "bootstrap-start"), if key_before == key_after { 1 } else { 2 });
        assert_eq!(count(&messages, "bootstrap-insert") == 1000, key_before == key_after);
    }
}

#[test]
fn prepared_rows_outlast_a_restart_and_a_purge_also_without_a_key() {
    let server = Server::start(Kind::MariaDb);
    let shop = Shop::new(&server, 0);
    let mut instance = masked(&shop, "$db.items.name=first(1)");
    set_key(&mut instance, "").start();
    server.script(format!(
        "XA START 'x'; INSERT INTO {}.items VALUES (1, 'someone'); XA END 'x'; XA PREPARE 'x';",
        shop.name
    ));
    instance.catch_up();
    purge(&server);
    instance.catch_up().stop();
    assert!(!holds(&state(&shop, &instance), "someone"));
    server.sql("XA COMMIT 'x'");
    assert_eq!(instance.start().catch_up().rows(&shop.name), json!([{"id": 1, "name": "s"}]));
}
