//! The tables of `family`, whose rows foreign keys and TRUNCATE change without their being logged.

use fastrand::Rng;

use crate::Server;

/// About this many customers exist at a time.
const CUSTOMERS: u64 = 40;

pub(super) const DATABASE: &str = "family";

pub(super) fn create_tables(server: &Server) {
    server.sql_all([
        "CREATE DATABASE family",
        "CREATE TABLE family.customers (id BIGINT PRIMARY KEY)",
        "CREATE TABLE family.orders (id BIGINT PRIMARY KEY, customer BIGINT NOT NULL, total INT,
           FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE)",
        "CREATE TABLE family.items (order_id BIGINT, line INT, PRIMARY KEY (order_id, line),
           FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE)",
        "CREATE TABLE family.reviews (id BIGINT PRIMARY KEY, customer BIGINT, stars INT,
           FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE SET NULL ON UPDATE CASCADE)",
    ]);
}

/// Makes up their writes. No id is used twice.
#[derive(Default)]
pub(super) struct Family {
    last_id: u64,
}

impl Family {
    pub(super) fn next_statements(&mut self, chance: &mut Rng) -> Vec<String> {
        let earlier = self.last_id.saturating_sub(chance.u64(..CUSTOMERS));
        self.last_id += 1;
        let id = self.last_id;
        match chance.u32(..100) {
            0..3 => vec!["TRUNCATE family.reviews".into()],
            3..20 => vec![format!("UPDATE family.customers SET id = {id} WHERE id = {earlier}")],
            20..30 => vec![format!("UPDATE family.orders SET customer = {earlier} WHERE customer = {}", earlier + 1)],
            30..50 => vec![format!("DELETE FROM family.customers WHERE id = {earlier} OR id + {CUSTOMERS} < {id}")],
            _ => vec![
                "BEGIN".into(),
                format!("INSERT INTO family.customers VALUES ({id})"),
                format!("INSERT INTO family.orders VALUES ({id}1, {id}, 10), ({id}2, {id}, 20)"),
                format!("INSERT INTO family.items VALUES ({id}1, 1), ({id}1, 2), ({id}2, 1)"),
                format!("INSERT INTO family.reviews VALUES ({id}, {id}, 5)"),
                "COMMIT".into(),
            ],
        }
    }
}
