//! What a stream stores in order to resume is encrypted, and still serves.

use rowtide_testkit::{Kind, Server};
use serde_json::json;

use super::masked;
use super::search::{holds, state};
use crate::bootstrap::{MYSQL, Shop, count};
use crate::steps::purge;

#[test]
fn a_load_goes_on_from_its_sealed_key_or_else_starts_over() {
    for (has_key, starts) in [(true, 1), (false, 2)] {
        let shop = Shop::new(&MYSQL, 1000);
        shop.sql("CREATE TABLE $db.people (PRIMARY KEY (email)) SELECT CONCAT('someone', id) AS email FROM $db.items");
        let mut instance = masked(&shop, "$db.people.email=null").with("bootstrap_max_rows_per_second", 50);
        if !has_key {
            instance.unset("mask_key_file");
        }
        instance.start();
        shop.request("people", None);
        shop.wait_for_rows(&mut instance, 1);
        instance.stop();
        let stored = state(&shop, &instance);
        assert!(holds(&stored, "\"sealed\"") && !holds(&stored, "someone"), "{}", String::from_utf8_lossy(&stored));

        let messages = shop.served(instance.unset("bootstrap_max_rows_per_second").start());
        assert_eq!(count(&messages, "bootstrap-start"), starts);
        assert_eq!(count(&messages, "bootstrap-insert") == 1000, has_key);
    }
}

#[test]
fn prepared_rows_outlast_a_restart_and_a_purge() {
    let server = Server::start(Kind::MariaDb);
    let shop = Shop::new(&server, 0);
    let mut instance = masked(&shop, "$db.items.name=first(1)").started();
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
