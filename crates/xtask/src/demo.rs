//! A small shop's day, and what rowtide makes of it.
//!
//! Ctrl-C needs no handler: the test kit removes its processes and files however this program ends.

use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};
use rowtide_testkit::{Kafka, Kind, Port, Programs, Record, Rowtide, Server};

use crate::cargo;

/// Exists before rowtide starts.
const SHOP: [&str; 4] = [
    "CREATE DATABASE shop CHARACTER SET utf8mb4",
    "USE shop",
    "CREATE TABLE products (sku VARCHAR(12) PRIMARY KEY, price DECIMAL(8,2), stock INT, details JSON)",
    "CREATE TABLE orders (id INT PRIMARY KEY, customer VARCHAR(40), sku VARCHAR(12), state ENUM('new','paid','sent'))",
];

/// Each scene's title and statements.
const SCENES: [(&str, &[&str]); 6] = [
    (
        "The shelves are filled",
        &[r#"INSERT INTO products VALUES ('tea', 4.50, 20, '{"origin": "Uji"}'), ('cup', 12.00, 5, NULL)"#],
    ),
    (
        "An order: one transaction, whose last row has \"commit\"",
        &[
            "BEGIN",
            "INSERT INTO orders VALUES (1, 'Zoë', 'tea', 'new')",
            "UPDATE products SET stock = stock - 1 WHERE sku = 'tea'",
            "COMMIT",
        ],
    ),
    ("It is paid: \"old\" holds what changed", &["UPDATE orders SET state = 'paid' WHERE id = 1"]),
    (
        "An order that is rolled back never shows",
        &["BEGIN", "INSERT INTO orders VALUES (2, 'Sam', 'cup', 'new')", "ROLLBACK"],
    ),
    (
        "The table changes, and the messages with it",
        &["ALTER TABLE orders ADD sent_at DATETIME", "UPDATE orders SET state = 'sent', sent_at = NOW() WHERE id = 1"],
    ),
    ("Cups are taken off the shelf", &["DELETE FROM products WHERE sku = 'cup'"]),
];

/// Time to read a scene.
const PAUSE: Duration = Duration::from_millis(1200);
/// The time between two groups of customers.
const ROUND: Duration = Duration::from_millis(250);

/// The topic of each table, and that of the test kit's marks.
const TOPICS: [&str; 3] = ["shop.products", "shop.orders", "probe.marks"];
const PARTITIONS: i32 = 3;

pub(crate) fn run(through_kafka: bool) -> Result<()> {
    let kind = easiest_server()?;
    let program = cargo::build_rowtide("dev")?;
    eprintln!("starting a throw-away {kind} server");
    let server = Server::builder(kind).try_start()?;
    server.sql_all(SHOP);
    let kafka = through_kafka.then(start_kafka).transpose()?;
    let port = Port::reserve();
    let mut rowtide = Rowtide::new(program, &server).with("client_id", "shop").with("http_diagnostic", true);
    rowtide.set("http_bind_address", "127.0.0.1").set("http_port", port.number());
    let dashboard = format!("http://127.0.0.1:{}/", port.number());
    if let Some(kafka) = &kafka {
        rowtide = rowtide.with_kafka(kafka, &TOPICS).with("kafka_topic", "%{database}.%{table}");
        rowtide.set("producer_partition_by", "primary_key");
    }
    let mut consumer = kafka.as_ref().map(|kafka| kafka.reader(&TOPICS[..2]));
    rowtide.start();
    eprintln!("rowtide is following 127.0.0.1:{}, and its dashboard is at {dashboard}", server.port());

    let mut out = io::stdout().lock();
    let mut shown = 0;
    for (title, statements) in SCENES {
        writeln!(out, "\n-- {title}")?;
        for statement in statements {
            writeln!(out, "sql> {statement};")?;
            server.sql(statement);
        }
        let lines = rowtide.catch_up().lines();
        let messages: Vec<_> = match &mut consumer {
            Some(consumer) => consumer.read_to_end().iter().map(describe).collect(),
            None => lines.iter().filter(|line| line.starts_with(r#"{"database":"shop""#)).cloned().collect(),
        };
        for message in &messages[shown..] {
            writeln!(out, "{message}")?;
        }
        shown = messages.len();
        if out.is_terminal() {
            thread::sleep(PAUSE);
        }
    }
    if out.is_terminal() && io::stdin().is_terminal() {
        writeln!(out, "\nThe shop stays open: watch it at {dashboard}, and press Enter to end")?;
        trade_until_enter(&server);
    }
    rowtide.stop();
    eprintln!("\ndone; removing the servers and their files");
    Ok(())
}

/// Customers come in waves, so that the dashboard has something to draw.
fn trade_until_enter(server: &Server) {
    let enter = thread::spawn(|| io::stdin().read_line(&mut String::new()));
    let mut ids = 2_u64..;
    for round in (0_u32..).take_while(|_| !enter.is_finished()) {
        let customers = 6.0 + 5.0 * (f64::from(round) / 20.0).sin();
        for id in ids.by_ref().take(customers as usize) {
            server.sql_all([
                "BEGIN",
                &format!("INSERT INTO orders VALUES ({id}, 'Guest {id}', 'tea', 'new', NULL)"),
                &format!("UPDATE orders SET state = 'paid' WHERE id = {id} - 1"),
                &format!("DELETE FROM orders WHERE id = {id} - 100"),
                "UPDATE products SET stock = IF(stock > 0, stock - 1, 20) WHERE sku = 'tea'",
                "COMMIT",
            ]);
        }
        thread::sleep(ROUND);
    }
}

fn start_kafka() -> Result<Kafka> {
    eprintln!("starting a throw-away Kafka");
    let kafka = Kafka::builder().try_start()?;
    TOPICS.iter().for_each(|topic| kafka.create_topic(topic, PARTITIONS, &[]));
    eprintln!("what follows is read back from {}: a topic for each table, partitioned by primary key", kafka.address());
    Ok(kafka)
}

fn describe(Record { topic, partition, key, value, .. }: &Record) -> String {
    format!("topic {topic}, partition {partition}, key {key}\n  {value}")
}

/// One that is here already, or else the first that can be installed.
fn easiest_server() -> Result<Kind> {
    const PREFERRED: [Kind; 5] = [Kind::MySql84, Kind::MariaDb, Kind::MySql80, Kind::MySql96, Kind::MySql57];
    if let Some(kind) = PREFERRED.into_iter().find(|&kind| Programs::present(kind).is_some()) {
        return Ok(kind);
    }
    Programs::obtain(Kind::MySql84).map(|_| Kind::MySql84).or_else(|mysql| {
        let mariadb = Programs::obtain(Kind::MariaDb);
        mariadb.map(|_| Kind::MariaDb).map_err(|mariadb| anyhow!("either server would do:\n- {mysql}\n- {mariadb}"))
    })
}
