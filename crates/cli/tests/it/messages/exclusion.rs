//! What is excluded appears in no part of a message.

use rowtide_testkit::{Kind, Rowtide, Server, USER};
use serde_json::{Value, json};

use crate::{create_items, rowtide};

/// The HMAC-SHA256 of `ann@example.org` under `hunter2`.
pub(crate) const DIGEST: &str = "19a36029c923c949daa9c847c8b3bb1c4bbbe370472fb028fb9308a058ba646a";

/// One field of each message about `database`.
fn fields(rowtide: &mut Rowtide<'_>, database: &str, field: &str) -> Value {
    rowtide.messages(database).iter().map(|message| message[field].clone()).collect()
}

#[test]
fn the_servers_own_tables_need_a_rule_that_names_them() {
    let server = Server::start(Kind::MariaDb);
    let mut wide = rowtide(&server).with("filter", "include: *.*").with("output_ddl", true);
    wide.set("bootstrap_excluded_tables", true).start();
    let mut naming = rowtide(&server).with_state_dir().with("filter", "include: mysql.notes").started();
    server.sql_all(["CREATE TABLE mysql.notes (id INT PRIMARY KEY)", "INSERT INTO mysql.notes VALUES (1)"]);
    server.sql("UPDATE mysql.global_priv SET priv = JSON_SET(priv, '$.note', 1)");
    server.sql("INSERT INTO maxwell.bootstrap (database_name, table_name) VALUES ('mysql', 'global_priv')");

    wide.wait_until_logged("it is the server's own");
    assert_eq!(wide.catch_up().rows("mysql"), json!([]));
    assert_eq!(naming.catch_up().rows("mysql"), json!([{"id": 1}]));
}

#[test]
fn excluded_values_are_in_neither_query_nor_primary_key() {
    for (kind, logs_queries) in
        [(Kind::MySql84, "binlog_rows_query_log_events"), (Kind::MariaDb, "binlog_annotate_row_events")]
    {
        let server = Server::start(kind);
        server.script(
            "CREATE DATABASE shop; USE shop;
             CREATE TABLE people (email VARCHAR(40) PRIMARY KEY, Phone VARCHAR(20), city VARCHAR(20));
             CREATE TABLE firms (id INT PRIMARY KEY, phone VARCHAR(20));
             CREATE TRIGGER noted BEFORE INSERT ON people FOR EACH ROW INSERT INTO firms VALUES (1, NULL);",
        );
        let mut rowtide = rowtide(&server).with("exclude_columns", "shop.people.phone, people.EMAIL, shop.people.fxa");
        rowtide.set("output_row_query", true).set("output_primary_keys", true).set("mask_key", "hunter2").start();
        server.script(format!(
            "SET {logs_queries} = ON; USE shop; BEGIN;
             INSERT INTO people VALUES ('ann@example.org', '555-0100', 'Leeds');
             UPDATE firms SET phone = '1';
             UPDATE firms SET phone = '2' WHERE EXISTS (SELECT 1 FROM people p WHERE p.phone = '555-0100');
             UPDATE people SET city = 'York';
             UPDATE firms SET id = 2;
             COMMIT;"
        ));

        let rows = json!([
            {"id": 1, "phone": null}, {"city": "Leeds"}, {"id": 1, "phone": "1"}, {"id": 1, "phone": "2"}, {"city": "York"},
            {"id": 2, "phone": "2"}
        ]);
        assert_eq!(rowtide.catch_up().rows("shop"), rows);
        assert_eq!(
            fields(&mut rowtide, "shop", "query"),
            json!([null, null, null, null, null, "UPDATE firms SET id = 2"])
        );
        assert_eq!(fields(&mut rowtide, "shop", "primary_key"), json!([[1], [DIGEST], [1], [1], [DIGEST], [2]]));
        let log = rowtide.log();
        assert!(log.contains(r#""shop.people.fxa" matches no column"#) && !log.contains("EMAIL"), "{log}");
    }
}

#[test]
fn query_is_left_out_if_its_statement_touches_what_is_excluded() {
    for (kind, logs_queries) in
        [(Kind::MySql84, "binlog_rows_query_log_events"), (Kind::MariaDb, "binlog_annotate_row_events")]
    {
        let server = Server::start(kind);
        server.script(
            "CREATE DATABASE shop; CREATE DATABASE other; USE shop;
             CREATE TABLE seen (id INT PRIMARY KEY, user TEXT);
             CREATE TABLE other.seen (id INT, word TEXT);
             CREATE TABLE people (id INT, phone TEXT);
             CREATE TABLE hidden (id INT, word TEXT);
             CREATE TABLE mixed (id INT, word TEXT);
             CREATE VIEW plain AS SELECT * FROM people;
             CREATE VIEW inlet AS SELECT * FROM hidden;
             INSERT INTO people VALUES (1, 'SECRET');
             INSERT INTO other.seen VALUES (1, 'SECRET');
             CREATE TRIGGER noted AFTER INSERT ON hidden FOR EACH ROW INSERT INTO seen (id) VALUES (NEW.id);",
        );
        let instance = || rowtide(&server).with_state_dir().with("output_row_query", true);
        let mut by_column = instance().with("exclude_columns", "shop.people.phone").started();
        let filter = "exclude: other.*, exclude: shop.hidden, exclude: shop.mixed.word=SECRET";
        let mut by_filter = instance().with("filter", filter).started();
        let run = |statements: &str| server.script(format!("SET {logs_queries} = ON; USE shop; {statements}"));
        let harmless = ["INSERT INTO seen (id, user) VALUES (1, 'a')", "UPDATE `shop`.`seen` SET user = 'b'"];

        run(&harmless.join(";"));
        run("INSERT INTO seen (id) SELECT 2 FROM plain WHERE phone = 'SECRET';
             CREATE VIEW aliased AS SELECT phone AS tel FROM people;
             INSERT INTO seen (id) SELECT 3 FROM aliased WHERE tel = 'SECRET';");
        let queries = fields(by_column.catch_up(), "shop", "query");
        assert_eq!(queries, json!([harmless[0], harmless[1], null, null]));

        run("INSERT INTO hidden VALUES (4, 'SECRET');
             INSERT INTO seen (id) SELECT 5 FROM `hidden` WHERE word = 'SECRET';
             INSERT INTO seen (id) SELECT 6 FROM other.seen WHERE word = 'SECRET';
             INSERT INTO mixed VALUES (7, 'open'), (8, 'SECRET');
             XA START 'x'; INSERT INTO inlet VALUES (9, 'SECRET'); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
             USE other; INSERT INTO shop.seen (id) SELECT 10 FROM seen WHERE word = 'SECRET';");
        let queries = fields(by_filter.catch_up(), "shop", "query");
        assert_eq!(queries, json!([harmless[0], harmless[1], null, null, null, null, null, null, null, null]));
    }
}

#[test]
fn an_excluded_column_stays_so_under_new_names() {
    let server = Server::start(Kind::MariaDb);
    server.script("CREATE DATABASE shop; CREATE TABLE shop.people (id INT PRIMARY KEY, phone TEXT, city TEXT);");
    let mut rowtide = rowtide(&server).with_state_dir().with("exclude_columns", "shop.people.phone").started();
    for (id, rename, table) in [
        (1, "ALTER TABLE shop.people CHANGE phone tel TEXT", "people"),
        (2, "ALTER TABLE shop.people RENAME COLUMN tel TO mobile", "people"),
        (3, "RENAME TABLE shop.people TO shop.folk", "folk"),
    ] {
        server.sql(rename);
        rowtide.catch_up().stop().start();
        server.sql(format!("INSERT INTO shop.{table} VALUES ({id}, '555-0100', 'York')"));
    }
    assert_eq!(rowtide.catch_up().rows("shop"), json!([1, 2, 3].map(|id| json!({"id": id, "city": "York"}))));
}

#[test]
fn a_bootstrap_request_goes_only_to_its_own_stream_and_through_its_filter() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    server.sql(format!("GRANT ALL ON elsewhere.* TO {USER}"));
    let start = |replica: u32, client: &str, option: &str, value: &str| {
        rowtide(&server).with("replica_server_id", replica).with("client_id", client).with(option, value).started()
    };
    let mut streams = [
        start(11, "plain", "bootstrapper", "async"),
        start(12, "masked", "exclude_columns", "name"),
        start(13, "narrow", "filter", "exclude: *.*, include: shop.*, include: probe.*"),
        start(14, "apart", "schema_database", "elsewhere"),
    ];
    let requests = ["plain", "masked", "narrow"].map(|client| format!("('shop', 'items', 'id > 7', '{client}')"));
    server.sql(format!(
        "INSERT INTO maxwell.bootstrap (database_name, table_name, where_clause, client_id) VALUES {}",
        requests.join(", ")
    ));

    let delivered = streams.each_mut().map(|stream| {
        let messages = stream.catch_up().messages("maxwell");
        // To a stream with another state database, the others' heartbeats and positions are rows like any.
        let requests = messages.iter().filter(|it| it["table"] == "bootstrap");
        requests.map(|it| json!([it["data"]["client_id"], it["data"]["where_clause"]])).collect::<Value>()
    });
    assert_eq!(json!(delivered), json!([[["plain", "id > 7"]], [["masked", null]], [], []]));
    streams[2].wait_until("the load", |narrow| narrow.messages("shop").len() == 2);
}
