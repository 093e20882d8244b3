//! The rows that foreign keys change, on servers that do not log them.

mod failover;
mod fallback;
mod filling;
mod hiding;
mod resuming;
mod rows;
mod unlogged;

use std::collections::BTreeMap;

use rowtide_testkit::{Rowtide, Server};
use serde_json::{Map, Value, json};

use crate::monitoring::Http;
use crate::rowtide;

pub(crate) const FAMILY: &str = "
    CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR(20));
    CREATE TABLE orders (id INT PRIMARY KEY, customer INT, note VARCHAR(20),
      FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE items (order_id INT, line INT, sku VARCHAR(20), PRIMARY KEY (order_id, line),
      FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE reviews (id INT PRIMARY KEY, customer INT, stars INT,
      FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE SET NULL ON UPDATE CASCADE);
    INSERT INTO customers VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
    INSERT INTO orders VALUES (10, 1, 'x'), (11, 1, 'y'), (20, 2, 'z'), (30, 3, 'w'), (40, 4, 'v');
    INSERT INTO items VALUES (10, 1, 'tea'), (10, 2, 'cup'), (11, 1, 'pot'), (20, 1, 'tea'), (30, 1, 'tin'), (40, 1, 'mug');
    INSERT INTO reviews VALUES (1, 1, 5), (2, 2, 4), (3, 3, 3);";

type Row = Map<String, Value>;

/// An instance that is yet to be started, and the port of its metrics.
fn watched(server: &Server) -> (Rowtide<'_>, Http) {
    let http = Http::new();
    (http.serve(rowtide(server).with_state_dir()), http)
}

/// Runs `script` in a new `database`.
pub(crate) fn create(server: &Server, database: &str, script: &str) {
    server.script(format!(
        "SET NAMES utf8mb4; CREATE DATABASE {database} CHARACTER SET utf8mb4; USE {database}; {script}"
    ));
}

pub(crate) fn run(server: &Server, database: &str, script: &str) {
    server.script(format!("SET NAMES utf8mb4; USE {database}; {script}"));
}

/// Waits until each index is filled, and each changed row has been sent.
#[track_caller]
pub(crate) fn settle(rowtide: &mut Rowtide<'_>, http: &Http) {
    rowtide.catch_up();
    for state in ["filling", "owing"] {
        http.wait_for_figure(&format!("rowtide_cascade_tables{{state=\"{state}\"}}"), |count| count == 0.0);
    }
    rowtide.catch_up();
}

/// The type, table, `data` and `old` of the messages about `database`, from the one at `first` on.
pub(crate) fn outline(rowtide: &mut Rowtide<'_>, database: &str, first: usize) -> Value {
    let messages = rowtide.messages(database);
    let parts =
        |message: &Value| ["type", "table", "data", "old"].iter().filter_map(|it| message.get(it)).cloned().collect();
    messages[first..].iter().map::<Value, _>(parts).collect()
}

/// Requires that the plainest consumer has each table of `database` but the `excluded`.
#[track_caller]
pub(crate) fn assert_copied(server: &Server, rowtide: &mut Rowtide<'_>, database: &str, excluded: &[&str]) {
    let messages = rowtide.messages(database);
    let tables = server.column(format!("SHOW TABLES FROM {database}"));
    for table in tables.iter().filter(|table| !excluded.contains(&table.as_str())) {
        let described = server.sql(format!("SHOW COLUMNS FROM {database}.{table}"));
        let name = |row: &rowtide_mysql::Row| row.text(0).unwrap().to_owned();
        let columns: Vec<_> = described.iter().map(name).collect();
        let key: Vec<_> = described.iter().filter(|row| row.text(3) == Some("PRI")).map(name).collect();
        let own = messages.iter().filter(|message| message["table"] == **table);
        let text = |cell: &Value| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned);
        let cells = |row: &Row| columns.iter().map(|it| text(row.get(it).unwrap_or(&json!(null)))).collect::<Vec<_>>();
        let mut copy: Vec<_> =
            fold(own, if key.is_empty() { &columns } else { &key }, key.is_empty()).iter().map(cells).collect();
        let selected = server.sql(format!("SELECT * FROM {database}.{table}"));
        let cells =
            |row: &rowtide_mysql::Row| (0..columns.len()).map(|it| row.text(it).unwrap_or("null").to_owned()).collect();
        let mut expected: Vec<Vec<_>> = selected.iter().map(cells).collect();
        copy.sort();
        expected.sort();
        assert_eq!(copy, expected, "{database}.{table} on {}\n{}", server.kind(), rowtide.log());
    }
}

/// A table without a key may have a row several times.
fn fold<'a>(messages: impl Iterator<Item = &'a Value>, key: &[String], is_keyless: bool) -> Vec<Row> {
    let mut rows: BTreeMap<String, Vec<Row>> = BTreeMap::new();
    let key_of = |row: &Row| json!(Vec::from_iter(key.iter().map(|column| row.get(column)))).to_string();
    for message in messages {
        let object = |name| message[name].as_object().cloned().unwrap_or_default();
        let kind = message["type"].as_str().unwrap();
        match kind {
            "truncate" => rows.clear(),
            "bootstrap-start" | "bootstrap-complete" => {}
            "insert" | "bootstrap-insert" | "update" | "delete" => {
                let before = key_of(&object("data").into_iter().chain(object("old")).collect());
                let is_added = is_keyless && kind.ends_with("insert");
                let earlier = rows.get_mut(&before).filter(|_| !is_added).and_then(Vec::pop);
                if kind != "delete" {
                    let row: Row = earlier.into_iter().flatten().chain(object("data")).collect();
                    let same = rows.entry(key_of(&row)).or_default();
                    same.retain(|_| is_keyless);
                    same.push(row);
                }
            }
            _ => panic!("a plain consumer cannot apply {message}"),
        }
    }
    rows.into_values().flatten().collect()
}
