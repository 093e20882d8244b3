//! Changes whose rows are not in the binlog stop the stream, unless they cannot concern a followed table.

use rowtide_testkit::{Kind, Server};

use crate::rowtide;
use crate::steps::{fresh_shop, ids, insert, start_as_advised};

fn in_statement_format(server: &Server, statements: &str) {
    server.script(format!("SET binlog_format = STATEMENT; USE shop; {statements};"));
}

fn statements_stop_the_stream(server: &Server) {
    fresh_shop(server);
    let file = server.data_dir().join("items.tsv");
    std::fs::write(&file, "-2\ttea\n").unwrap();
    server.sql_all([
        "CREATE TABLE shop.scratch (id INT)",
        "CREATE FUNCTION shop.add_item() RETURNS INT DETERMINISTIC BEGIN INSERT INTO items VALUES (-3, ''); RETURN 1; END",
    ]);
    let instance = || rowtide(server).with_state_dir().with("filter", "exclude: shop.scratch");
    let (mut strict, mut lenient) = (instance().started(), instance().with("ignore_missed_changes", true).started());

    in_statement_format(
        server,
        "INSERT INTO scratch SELECT id FROM items; UPDATE scratch SET id = RAND(); CREATE TEMPORARY TABLE items (id INT);
         INSERT INTO items VALUES (-9); DELETE FROM items",
    );
    strict.catch_up();
    let missed = [
        ("INSERT INTO items VALUES (-1, 'c0nfidential')", "shop.items"),
        (&format!("LOAD DATA INFILE '{}' INTO TABLE items", file.display()), "shop.items"),
        ("SELECT add_item()", "does not name"),
        ("SET @name = 'x'; UPDATE scratch RIGHT JOIN items USING (id) SET name = @name", "shop.items"),
    ];
    for (id, (statement, named)) in (1..).zip(missed) {
        in_statement_format(server, statement);
        server.sql(insert(id));
        strict.assert_fails_naming(&[named, "binlog_format=ROW", "--ignore_missed_changes", "binlog.0"]);
        assert!(!strict.log().contains("c0nfidential"));
        start_as_advised(&mut strict);
    }
    assert_eq!(ids(&mut strict), [1, 2, 3, 4]);
    assert_eq!(ids(lenient.catch_up()), [1, 2, 3, 4]);
    assert_eq!(lenient.log().matches("changes are missed").count(), 4);
}

/// A MyISAM write that outgrows the binlog's cache cannot be undone, and cannot be logged.
fn an_incident_stops_the_stream(server: &Server) {
    fresh_shop(server);
    server.sql("CREATE TABLE shop.pages (body MEDIUMTEXT) ENGINE = MyISAM");
    let instance = || rowtide(server).with_state_dir();
    let (mut strict, mut lenient) = (instance().started(), instance().with("ignore_missed_changes", true).started());
    server.sql("SET GLOBAL max_binlog_stmt_cache_size = 4096, GLOBAL binlog_stmt_cache_size = 4096");
    server.connect().execute("INSERT INTO shop.pages VALUES (REPEAT('x', 50000)), (REPEAT('y', 50000))").unwrap_err();
    server.sql_all(["SET GLOBAL max_binlog_stmt_cache_size = DEFAULT", &insert(1)]);

    strict.assert_fails_naming(&["INCIDENT", "--ignore_missed_changes"]);
    strict.launch().assert_fails_naming(&["INCIDENT"]);
    start_as_advised(&mut strict);
    assert_eq!((ids(&mut strict), ids(lenient.catch_up())), (vec![1], vec![1]));
    assert!(lenient.log().contains("INCIDENT"));
}

fn accounts_are_no_concern(server: &Server) {
    const SECRET: &str = "t0p-Secret";
    let mut rowtide = rowtide(server).with_state_dir().with("log_level", "debug");
    rowtide.set("output_ddl", true).set("output_row_query", true).start();
    server.sql_all([
        &format!("CREATE USER `table`@'%' IDENTIFIED BY '{SECRET}'"),
        &format!("ALTER USER `table`@'%' IDENTIFIED BY '{SECRET}2'"),
        &format!("SET PASSWORD FOR `table`@'%' = /*M! PASSWORD( */ '{SECRET}3' /*M! ) */"),
        &format!("CREATE SERVER far FOREIGN DATA WRAPPER mysql OPTIONS (HOST '127.0.0.1', PASSWORD '{SECRET}')"),
        "GRANT INSERT, UPDATE ON TABLE probe.marks TO `table`@'%'",
        "RENAME USER `table`@'%' TO clerk@'%'",
        "DROP USER clerk@'%'",
        "FLUSH PRIVILEGES",
    ]);
    let (output, log) = (rowtide.catch_up().stop().lines().to_vec(), rowtide.log());
    assert!(output.iter().all(|line| line.contains("\"probe\"")), "{output:?}");
    assert!(![SECRET, "IDENTIFIED", "clerk", "WARN"].iter().any(|word| log.contains(word)), "{log}");
}

/// A server logs a statement of its own when it first opens a MEMORY table that a restart has emptied.
fn an_emptied_memory_table_is_a_truncation(server: &Server) {
    fresh_shop(server);
    server.sql("CREATE TABLE shop.carts (id INT) ENGINE = MEMORY");
    let mut rowtide = rowtide(server).with_state_dir().with("output_truncate", true).started();
    server.restart();
    server.sql("INSERT INTO shop.carts VALUES (1)");
    if server.kind() == Kind::MySql57 {
        // It logs a DELETE, which reads like one of a session in statement format.
        return rowtide.assert_fails_naming(&["shop.carts", "logged as a statement"]);
    }
    let types: Vec<_> = rowtide.catch_up().messages("shop").iter().map(|message| message["type"].clone()).collect();
    assert!(types.ends_with(&["truncate".into(), "insert".into()]), "{types:?}");
}

on_every_kind!(are_told_from_harmless_statements, |kind| {
    let server = Server::builder(kind).flag("--secure-file-priv=").start();
    statements_stop_the_stream(&server);
    an_incident_stops_the_stream(&server);
    accounts_are_no_concern(&server);
    an_emptied_memory_table_is_a_truncation(&server);
});

#[test]
fn names_are_folded_as_the_server_folds_them() {
    let server = Server::builder(Kind::MariaDb).flag("--lower-case-table-names=1").start();
    let filter = "exclude: *.*, include: probe.*, include: shop.items";
    let mut rowtide = rowtide(&server).with("filter", filter).with("output_truncate", true).started();
    server.sql_all([
        "CREATE DATABASE Shop",
        "CREATE TABLE SHOP.Items (id INT PRIMARY KEY)",
        "ALTER TABLE shop.ITEMS ADD Name TEXT",
        "INSERT INTO Shop.iTems VALUES (1, 'tea')",
        "TRUNCATE SHOP.ITEMS",
    ]);
    in_statement_format(&server, "INSERT INTO SHOP.ITEMS VALUES (2, 'cup')");
    rowtide.assert_fails_naming(&["shop.items", "binlog_format=ROW"]);
    assert_eq!(rowtide.rows("shop"), serde_json::json!([{"id": 1, "Name": "tea"}, {}]));
}
