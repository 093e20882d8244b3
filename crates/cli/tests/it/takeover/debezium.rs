//! A swap from the real Debezium under writes, while Debezium's real JDBC sink keeps a copy.

use std::fs;
use std::process::Command;

use rowtide_testkit::{Audit, Connect, Kafka, Kind, Ledger, PASSWORD, Rowtide, Server};
use serde_json::{Value, json};

use crate::PROGRAM;

const LEDGER: &str = "shop.bank.ledger";
const ORDERS: &str = "shop.bank.orders";
const MARKS: &str = "shop.probe.marks";

const CREATE_ORDERS: &str = "CREATE TABLE bank.orders (id BIGINT PRIMARY KEY, customer VARCHAR(40), total DECIMAL(12,2), \
    gift BOOLEAN, state ENUM('new','paid'), day DATE, at DATETIME(6), seal VARBINARY(8), region CHAR(2)) CHARSET utf8mb4";
const COMPARED: &str = "id, customer, total, gift + 0, state, day, at, HEX(seal)";

#[test]
fn nothing_is_lost_and_the_copy_equals_its_source() {
    let server = Server::builder(Kind::MySql84).gtids().start();
    let kafka = Kafka::start();
    let connect = Connect::start(&kafka);
    let ledger = Ledger::create(&server);
    [LEDGER, ORDERS, MARKS].iter().for_each(|topic| kafka.create_topic(topic, 2, &[]));
    let mut settings = connect.source(&server, "shop");
    settings["database.include.list"] = json!("bank,probe");
    connect.put("bank", &settings);
    let mut topics = kafka.reader(&[LEDGER, ORDERS, MARKS]);
    connect.wait_until("bank", "Debezium to follow", || {
        server.set_mark();
        !topics.read().is_empty()
    });

    server.sql_all([CREATE_ORDERS, "CREATE DATABASE copy CHARSET utf8mb4"]);
    insert_orders(&server, 1);
    let mut successor = Rowtide::new(PROGRAM, &server).with_kafka(&kafka, &[MARKS]);
    ledger.under_load(|| {
        connect.wait_until("bank", "Debezium's rows", || topics.read().iter().any(|it| it.topic == LEDGER));
        connect.stop_connector("bank");
        // Only Debezium's history tells the columns of these rows.
        insert_orders(&server, 11);
        server.sql("ALTER TABLE bank.orders DROP region");
        ledger.wait_for_commits(5);
        import(&connect, &kafka, &mut successor);
        successor.start();
        ledger.wait_for_commits(5);
    });
    server.sql_all([
        "UPDATE bank.orders SET total = -total, customer = NULL WHERE id IN (1, 11)",
        "UPDATE bank.orders SET id = 99 WHERE id = 2",
        "DELETE FROM bank.orders WHERE id = 12",
    ]);
    assert!(successor.catch_up().log().contains("taking over from Debezium"));

    let records = topics.read_to_end();
    let values =
        |topic| records.iter().filter(move |it| it.topic == topic).flat_map(|it| serde_json::from_str(&it.value));
    let as_update = |it: Value| {
        format!(r#"{{"database":"bank","table":"ledger","type":"update","data":{}}}"#, it["payload"]["after"])
    };
    let audit = ledger.audit(&Vec::from_iter(values(LEDGER).map(as_update)));
    // Debezium's last transaction is repeated, and has at most 60 rows.
    assert!(audit.repeated <= 60 && audit == Audit { repeated: audit.repeated, ..Audit::default() }, "{audit:?}");
    let gifts = Vec::from_iter(values(ORDERS).map(|it: Value| it["payload"]["after"]["gift"].clone()));
    assert!(gifts.iter().all(|gift| gift.is_boolean() || gift.is_null()), "the type has changed: {gifts:?}");

    connect.put("copy", &Connect::jdbc_sink(&server, "copy", &[ORDERS]));
    let rows =
        |table| server.connect().query(&format!("SELECT CONCAT_WS('|', {COMPARED}) FROM {table} ORDER BY id")).ok();
    let texts = |table| Some(Vec::from_iter(rows(table)?.iter().map(|row| row.text(0).map(str::to_owned))));
    connect
        .wait_until("copy", "the copy to equal its source", || texts("copy.shop_bank_orders") == texts("bank.orders"));
}

/// Adds the orders `first` and the next.
fn insert_orders(server: &Server, first: u32) {
    let full = "'Zoë 🍵', 19.90, TRUE, 'paid', '2025-06-15', '2025-06-15 17:06:40.123456', x'00ff', 'EU'";
    server.sql(format!("INSERT INTO bank.orders VALUES ({first}, {full})"));
    server.sql(format!("INSERT INTO bank.orders (id) VALUES ({})", first + 1));
}

/// Leaves `successor` with no other options than those that `rowtide import` makes of what Connect serves.
fn import(connect: &Connect<'_>, kafka: &Kafka, successor: &mut Rowtide<'_>) {
    let folder = successor.folder().to_owned();
    let worker = format!("bootstrap.servers={}\noffset.storage.topic={}\n", kafka.address(), Connect::OFFSETS_TOPIC);
    fs::write(folder.join("worker"), worker).unwrap();
    for (file, path) in [("connector", "/connectors/bank"), ("offsets", "/connectors/bank/offsets")] {
        fs::write(folder.join(file), connect.call("GET", path, &Value::Null).to_string()).unwrap();
    }
    let run = |words: &str| {
        let output = Command::new(PROGRAM).args(words.split(' ')).current_dir(&folder).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && !said.contains(PASSWORD), "{said}");
        said
    };
    run("import connector worker");
    run("import connector offsets --output served.properties");
    // The topic and what Connect serves lead to one place, by GTID or not.
    let starts = ["rowtide", "served"].map(|name| {
        let checks = run(&format!("doctor --config {name}.properties"));
        checks.split_once("goes on from ").unwrap().1.split_whitespace().next().unwrap().to_owned()
    });
    assert_eq!(starts[0], starts[1]);

    for flag in Vec::from_iter(successor.flags()) {
        successor.unset(flag.trim_start_matches('-').split('=').next().unwrap());
    }
    successor.set("config", "rowtide.properties");
}
