//! Every kind of key and of change, with complete indexes.

use rowtide_testkit::{Kind, Server, Signal};
use serde_json::json;

use super::{FAMILY, assert_copied, create, outline, run, settle, watched};

/// Each has its tables with their rows, and then the changes.
const SCENES: &[(&str, &str, &str)] = &[
    (
        "family",
        FAMILY,
        "UPDATE orders SET customer = 3 WHERE id = 11; DELETE FROM customers WHERE id = 1;
         UPDATE customers SET id = 7 WHERE id = 2; UPDATE orders SET id = 31 WHERE id = 30;
         UPDATE orders SET id = 32 WHERE id = 31; INSERT INTO orders VALUES (30, 3, 'u'); INSERT INTO items VALUES (30, 1, 'new');
         SET foreign_key_checks = 0; DELETE FROM customers WHERE id = 4;",
    ),
    (
        "replaced",
        FAMILY,
        "REPLACE INTO customers VALUES (1, 'e'); INSERT INTO customers VALUES (2, 'f') ON DUPLICATE KEY UPDATE id = 8;
         BEGIN; SAVEPOINT a; DELETE FROM customers WHERE id = 3; ROLLBACK TO a; UPDATE orders SET id = 41 WHERE id = 40; COMMIT;
         XA START 'a'; DELETE FROM customers WHERE id = 4; XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a';
         XA START 'b'; DELETE FROM customers WHERE id = 3; XA END 'b'; XA PREPARE 'b'; XA COMMIT 'b';",
    ),
    (
        "tree",
        "CREATE TABLE nodes (id INT PRIMARY KEY, up INT, twin INT, note CHAR(1) DEFAULT 'n',
           FOREIGN KEY (up) REFERENCES nodes (id) ON DELETE CASCADE, FOREIGN KEY (twin) REFERENCES nodes (id) ON DELETE SET NULL);
         INSERT INTO nodes (id, up, twin) VALUES (1, 1, NULL), (2, 1, NULL), (3, 2, 2), (4, 3, 1), (5, NULL, 4), (6, 5, 3),
           (7, NULL, NULL), (8, 7, NULL), (9, 8, 7);
         UPDATE nodes SET up = 9 WHERE id = 7;",
        "DELETE FROM nodes WHERE id IN (1, 3); DELETE FROM nodes WHERE id = 8;",
    ),
    (
        "collated",
        "CREATE TABLE lands (code VARCHAR(9) COLLATE utf8mb4_unicode_ci, size DECIMAL(5,2), day DATE, PRIMARY KEY (code, size, day));
         CREATE TABLE towns (id CHAR(2) PRIMARY KEY, land VARCHAR(12) COLLATE utf8mb4_unicode_ci, size DECIMAL(5,2), day DATE, n INT,
           FOREIGN KEY (land, size, day) REFERENCES lands (code, size, day) ON DELETE CASCADE ON UPDATE CASCADE);
         INSERT INTO lands VALUES ('Straße', -1.25, '2020-01-01'), ('Straße', 2.75, '2020-01-01'), ('é', 300.01, '2020-01-02');
         INSERT INTO towns VALUES ('a', 'STRASSE ', -1.25, '2020-01-01', 1), ('b', 'strasse', 2.75, '2020-01-01', 2),
           ('c', 'E', 300.01, '2020-01-02', 3), ('d', 'e', NULL, '2020-01-02', 4), ('e', 'Straße', -1.25, '2020-01-01', 5);",
        "DELETE FROM lands WHERE size < 0; UPDATE lands SET size = -7.77 WHERE size = 2.75; UPDATE lands SET code = 'É' WHERE code = 'e';",
    ),
    (
        "other_keys",
        "CREATE TABLE teams (id INT PRIMARY KEY, tag INT UNIQUE, room INT, KEY (room));
         CREATE TABLE fans (nick CHAR(3) NOT NULL UNIQUE, tag INT, age INT, FOREIGN KEY (tag) REFERENCES teams (tag) ON DELETE CASCADE ON UPDATE SET NULL);
         CREATE TABLE notes (room INT, text VARCHAR(9), FOREIGN KEY (room) REFERENCES teams (room) ON DELETE CASCADE ON UPDATE CASCADE);
         CREATE TABLE pairs (a INT, b INT, PRIMARY KEY (a, b), FOREIGN KEY (a) REFERENCES teams (id) ON DELETE CASCADE ON UPDATE CASCADE,
           FOREIGN KEY (b) REFERENCES teams (id) ON DELETE CASCADE);
         INSERT INTO teams VALUES (1, 10, 5), (2, 20, 5), (3, NULL, 6), (4, 40, 7);
         INSERT INTO fans VALUES ('ann', 10, 1), ('bob', 20, 2), ('cy', NULL, 3), ('di', 40, 4);
         INSERT INTO notes VALUES (5, 'x'), (5, 'x'), (5, 'y'), (6, 'z'), (6, 'z'), (6, 'z'), (NULL, 'w');
         INSERT INTO pairs VALUES (1, 2), (2, 1), (1, 1), (3, 2), (4, 2);",
        "DELETE FROM notes WHERE room = 6 LIMIT 1; DELETE FROM teams WHERE id = 1; UPDATE teams SET tag = 21 WHERE id = 2;
         UPDATE teams SET id = 9, room = 8 WHERE id = 3;
         SET binlog_row_image = MINIMAL; DELETE FROM teams WHERE id = 4;",
    ),
    (
        "partial",
        FAMILY,
        "SET binlog_row_image = MINIMAL; UPDATE orders SET note = 'n' WHERE id = 10; UPDATE orders SET customer = 1 WHERE id = 20;
         INSERT INTO orders (id) VALUES (50); UPDATE orders SET customer = 4 WHERE id = 50; DELETE FROM orders WHERE id = 11;
         DELETE FROM customers WHERE id = 1; UPDATE customers SET id = 5 WHERE id = 4; UPDATE orders SET id = 51 WHERE id = 50;
         UPDATE orders SET id = 41 WHERE id = 40; UPDATE items SET line = 2 WHERE order_id = 41;",
    ),
    (
        "altered",
        FAMILY,
        "TRUNCATE reviews; INSERT INTO reviews VALUES (9, 2, 1);
         ALTER TABLE orders ADD early INT FIRST, CHANGE customer buyer INT; RENAME TABLE items TO parts;
         ALTER TABLE parts CHANGE line place INT; DELETE FROM customers WHERE id IN (1, 2); RENAME TABLE parts TO items;
         DELETE FROM items; INSERT INTO items VALUES (30, 2, 'tin');
         CREATE TABLE gifts (id INT PRIMARY KEY, customer INT, n INT);
         ALTER TABLE gifts ADD CONSTRAINT given FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE;
         INSERT INTO gifts VALUES (1, 3, 0), (2, 4, 0); UPDATE customers SET id = 6 WHERE id = 4; DELETE FROM customers WHERE id = 3;
         ALTER TABLE gifts DROP FOREIGN KEY given; DELETE FROM customers WHERE id = 6;",
    ),
];

/// The copy of a table that is renamed and back has the rows of both names, so it is not compared.
fn not_compared(scene: &str) -> &'static [&'static str] {
    if scene == "altered" { &["items"] } else { &[] }
}

/// One instance meets the tables in the stream, and the other has to fill its indexes. Both are behind at the cascades.
fn a_plain_consumer_has_the_tables(server: &Server) {
    let (born, born_http) = watched(server);
    let mut born = born.started();
    born.signal(Signal::STOP);
    SCENES.iter().for_each(|(name, tables, _)| create(server, name, tables));
    let (filled, filled_http) = watched(server);
    let mut filled = filled.with("bootstrap_on_start", true).started();
    let tables = server.value("SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'probe') AND TABLE_SCHEMA NOT LIKE '%schema'");
    filled.wait_until("the loads", |it| {
        let is_end = |line: &&String| line.contains("bootstrap-complete") && !line.contains("probe");
        it.lines().iter().filter(is_end).count().to_string() == tables
    });
    filled.stop();
    SCENES.iter().for_each(|(name, _, changes)| run(server, name, changes));
    born.signal(Signal::CONT);
    filled.start();
    for (rowtide, http) in [(&mut born, &born_http), (&mut filled, &filled_http)] {
        settle(rowtide, http);
        SCENES.iter().for_each(|(name, ..)| assert_copied(server, rowtide, name, not_compared(name)));
        assert_eq!(http.figure("rowtide_cascade_messages_total"), 0.0, "{}", rowtide.log());
    }
    let is_logged =
        server.sql("SHOW VARIABLES LIKE 'innodb_native_foreign_keys'").iter().any(|it| it.text(1) == Some("OFF"));
    assert_eq!(born_http.figure("rowtide_cascade_rows_total") == 0.0, is_logged);
}

fn server(kind: Kind) -> rowtide_testkit::ServerBuilder {
    let non_unique =
        (kind == Kind::MySql84 || kind == Kind::MySql96).then_some("--restrict-fk-on-non-standard-key=OFF");
    Server::builder(kind).flags(non_unique)
}

on_every_kind!(whatever_the_keys, |kind| a_plain_consumer_has_the_tables(&server(kind).start()));

#[test]
fn also_where_mysql96_leaves_them_to_innodb() {
    a_plain_consumer_has_the_tables(&server(Kind::MySql96).flag("--innodb-native-foreign-keys=ON").start());
}

#[test]
fn deletes_are_in_the_parents_transaction_and_updates_are_whole() {
    let server = Server::start(Kind::MariaDb);
    let (rowtide, http) = watched(&server);
    let mut rowtide = rowtide.started();
    create(&server, "shop", FAMILY);
    let first = rowtide.catch_up().messages("shop").len();
    server.sql("DELETE FROM shop.customers WHERE id = 2");
    settle(&mut rowtide, &http);
    server.sql("UPDATE shop.orders SET id = 31 WHERE id = 30");
    settle(&mut rowtide, &http);
    let expected = json!([
        ["delete", "items", {"order_id": 20, "line": 1}],
        ["delete", "orders", {"id": 20, "customer": 2}],
        ["delete", "customers", {"id": 2, "name": "b"}],
        ["update", "reviews", {"id": 2, "customer": null, "stars": 4}, {"customer": 2}],
        ["delete", "items", {"order_id": 30, "line": 1}],
        ["update", "orders", {"id": 31, "customer": 3, "note": "w"}, {"id": 30}],
        ["insert", "items", {"order_id": 31, "line": 1, "sku": "tin"}],
    ]);
    assert_eq!(outline(&mut rowtide, "shop", first), expected);
    let transaction = &rowtide.messages("shop")[first..first + 3];
    assert!(transaction.iter().all(|it| it["xid"].is_u64() && it["xid"] == transaction[0]["xid"]));
    assert_eq!(json!(Vec::from_iter(transaction.iter().map(|it| &it["commit"]))), json!([null, null, true]));

    let versioned = FAMILY.replace("VARCHAR(20));", "VARCHAR(20)) WITH SYSTEM VERSIONING;");
    create(&server, "past", &versioned.replace("ON UPDATE CASCADE);", "ON UPDATE CASCADE) WITH SYSTEM VERSIONING;"));
    run(
        &server,
        "past",
        "UPDATE customers SET name = 'n'; DELETE FROM customers WHERE id = 1; UPDATE customers SET id = 7 WHERE id = 2;",
    );
    settle(&mut rowtide, &http);
    assert_copied(&server, &mut rowtide, "past", &[]);
}
