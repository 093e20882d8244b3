//! The details of definitions: in DDL messages, and for history that lacks them.

use std::fs;
use std::path::Path;

use rowtide_schema::{Catalog, Edit, NameCase};
use rowtide_state::{Location, State, StoreOptions};
use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::{Value, json};

use crate::rowtide;
use crate::steps::{fresh_shop, unlogged};

/// The tables of the sample `format-1-shop`, which the last release has captured at the start of an empty binlog.
const SAMPLE_TABLES: &str = "CREATE DATABASE shop CHARSET utf8mb4; USE shop;
    CREATE TABLE customers (id INT PRIMARY KEY, email VARCHAR(40) NOT NULL DEFAULT 'none', UNIQUE (email));
    CREATE TABLE orders (id INT PRIMARY KEY, customer INT, FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE);
    CREATE TABLE reviews (id INT PRIMARY KEY, customer INT);
    CREATE TABLE sales (id INT PRIMARY KEY) PARTITION BY RANGE (id)
      (PARTITION a VALUES LESS THAN (10), PARTITION b VALUES LESS THAN (20), PARTITION c VALUES LESS THAN (30));";
const SAMPLE_SERVER_UUID: &str = "11ba280c-06a3-11f2-8350-02fc00000001";

/// The catalog after each entry of the history.
fn history(instance: &Rowtide<'_>) -> Vec<Catalog> {
    let location = Location::Directory(instance.folder().join("state"));
    let options =
        StoreOptions { location, client_id: "maxwell".into(), server_id: 1, read_only: true, max_schemas: None };
    let mut catalog = Catalog::new(NameCase::Sensitive);
    let follow = |edits: Vec<Edit>| {
        edits.iter().for_each(|edit| catalog.replay(edit));
        catalog.clone()
    };
    State::open(options).unwrap().history().unwrap().into_iter().map(follow).collect()
}

fn foreign_key_counts(catalog: &Catalog) -> [usize; 2] {
    ["orders", "reviews"].map(|name| catalog.table("shop", name).unwrap().foreign_keys.len())
}

#[test]
fn history_of_the_last_release_gets_only_details_that_held_at_its_position() {
    let server = Server::builder(Kind::MySql57).flag("--server-id=1").start();
    server.stop();
    fs::write(server.data_dir().join("auto.cnf"), format!("[auto]\nserver-uuid={SAMPLE_SERVER_UUID}\n")).unwrap();
    server.restart();
    server.script(format!(
        "{SAMPLE_TABLES} RESET MASTER;
         ALTER TABLE orders ADD note TEXT;
         ALTER TABLE reviews ADD FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE;
         ALTER TABLE sales DROP PARTITION a;"
    ));
    let mut instance = rowtide(&server).with_state_dir();
    let folder = instance.folder().join("state/maxwell");
    fs::create_dir_all(&folder).unwrap();
    for name in ["position", "history-1"] {
        let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../state/tests/samples/format-1-shop");
        fs::copy(samples.join(name), folder.join(name)).unwrap();
    }

    instance.start().wait_until("the details of all tables", |instance| {
        history(instance).last().is_some_and(|catalog| catalog.tables().all(|table| !table.lacks_details()))
    });
    let catalogs = history(&instance);
    let [stored, completed, .., last] = &*catalogs else { panic!("{catalogs:?}") };
    assert_eq!([stored, completed, last].map(foreign_key_counts), [[0, 0], [1, 0], [1, 1]]);
    assert_eq!(completed.table("shop", "customers").unwrap().candidate_keys(), [[1]]);
    assert_eq!(completed.database_collation("shop").unwrap().name(), "utf8mb4_general_ci");
    assert!(instance.log().contains(r#"may have changed the foreign keys of "shop.reviews""#), "{}", instance.log());

    // The partition had gone before its bounds could be asked for. The next one's are known.
    server.sql("ALTER TABLE shop.sales DROP PARTITION b");
    let mut truncations = instance.catch_up().messages("shop");
    truncations.retain(|message| message["type"] == "truncate");
    assert_eq!((&truncations[0]["partitions"], &truncations[0]["reload"]), (&json!(null), &json!("follows")));
    assert_eq!(truncations[1]["bounds"]["ranges"], json!([{"below": 20}]));

    unlogged(&server, "ALTER TABLE shop.orders DROP FOREIGN KEY orders_ibfk_1");
    server.sql("INSERT INTO shop.orders (id) VALUES (1)");
    instance.wait_until("the key to go", |instance| history(instance).last().map(foreign_key_counts) == Some([0, 1]));

    ddl_messages_have_details_if_asked_for(&server);
    an_unknown_table_has_the_foreign_keys_of_its_time(&server);
}

fn ddl_messages_have_details_if_asked_for(server: &Server) {
    fresh_shop(server);
    let instance = rowtide(server).with_state_dir().with("output_ddl", true).with("output_ddl_details", true);
    let mut instance = instance.with("exclude_columns", "pin").with("mask", "shop.*.email=null").started();
    server.sql(
        "CREATE TABLE shop.t (id INT AUTO_INCREMENT KEY, price DECIMAL(6,2) UNSIGNED NOT NULL DEFAULT 1.5 UNIQUE,
           code BINARY(2) DEFAULT 'a', at DATETIME DEFAULT NOW() ON UPDATE NOW(), twice INT AS (price * 2) STORED,
           pin VARCHAR(9) COLLATE utf8mb4_bin DEFAULT 'secret', email CHAR(9) NOT NULL DEFAULT 'secret') CHARSET utf8mb4",
    );
    let message = instance.catch_up().messages("shop").pop().unwrap();
    let expected = json!([
        {"type": "int", "name": "id", "signed": true, "nullable": false, "auto-increment": true},
        {"type": "decimal", "name": "price", "precision": 6, "scale": 2, "signed": false, "nullable": false, "default": "1.50"},
        {"type": "binary", "name": "code", "charset": "binary", "length": 2, "nullable": true, "default": "YQA="},
        {"type": "datetime", "name": "at", "column-length": 0, "nullable": true,
         "default-expression": "CURRENT_TIMESTAMP", "on-update": "CURRENT_TIMESTAMP"},
        {"type": "int", "name": "twice", "signed": true, "nullable": true, "generated": "price * 2", "stored": true},
    ]);
    assert_eq!(json!(message["def"]["columns"].as_array().unwrap()[..5]), expected);
    assert_eq!(message["def"]["columns"][5]["collation"], "utf8mb4_bin");
    assert_eq!(message["def"]["unique-keys"], json!([["price"]]));
    assert!(!message.to_string().contains("secret"), "{message}");
}

fn an_unknown_table_has_the_foreign_keys_of_its_time(server: &Server) {
    const KEY: &str = "FOREIGN KEY (item) REFERENCES shop.items (id) ON DELETE CASCADE";
    fresh_shop(server);
    server.script(format!(
        "USE shop; INSERT INTO items (id) VALUES (1); CREATE TABLE early (id INT KEY, item INT, {KEY});
         INSERT INTO early VALUES (1, 1); CREATE TABLE late (id INT KEY, item INT);"
    ));
    let mut instance = rowtide(server).with_state_dir().started();
    instance.stop();
    // Dropping a column that the log has never shown leaves a table unknown.
    let blur = |table| {
        format!("SET sql_log_bin = 0; ALTER TABLE {table} ADD e INT; SET sql_log_bin = 1; ALTER TABLE {table} DROP e;")
    };
    server.script(format!(
        "USE shop; {} {} INSERT INTO late (id, item) VALUES (1, 1); DELETE FROM items;
         SET foreign_key_checks = 0; ALTER TABLE late ADD {KEY};",
        blur("early"),
        blur("late")
    ));
    let messages = instance.start().catch_up().messages("shop");
    assert_eq!(instance.log().matches("unknown until its next row").count(), 2);
    let is_deletion = |message: &&Value| message["type"].as_str().unwrap().ends_with("delete");
    let mut tables: Vec<_> = messages.iter().filter(is_deletion).map(|it| it["table"].as_str().unwrap()).collect();
    tables.sort_unstable();
    assert_eq!(tables, ["early", "items"]);
}
