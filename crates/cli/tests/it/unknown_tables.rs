//! A definition that does not fit its rows is replaced by one that is known to be right, or the stream stops.

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::json;

use crate::rowtide;
use crate::steps::{fresh_shop, ids, log_end, start_as_advised, unlogged};

fn following_shop(server: &Server) -> Rowtide<'_> {
    fresh_shop(server);
    rowtide(server).with_state_dir().started()
}

fn an_added_column_is_looked_up_and_kept(server: &Server) {
    let mut rowtide = following_shop(server);
    unlogged(server, "ALTER TABLE shop.items ADD size ENUM('s', 'm') AFTER id");
    server.sql_all(["INSERT INTO shop.items VALUES (1, 'm', 'tea')", "CREATE INDEX by_name ON shop.items (name)"]);
    rowtide.catch_up();
    unlogged(server, "ALTER TABLE shop.items MODIFY size ENUM('s', 'm', 'l')");
    server.sql("INSERT INTO shop.items VALUES (2, 's', 'cup'), (3, 'l', 'pot'), (4, 'm', 'lid')");
    rowtide.catch_up().stop();
    server.sql_all(["INSERT INTO shop.items VALUES (5, 'l', 'jar')", "DROP TABLE shop.items"]);

    let item = |id, size, name| json!({"id": id, "size": size, "name": name});
    let expected = [(1, "m", "tea"), (2, "s", "cup"), (3, "l", "pot"), (4, "m", "lid"), (5, "l", "jar")];
    assert_eq!(rowtide.start().rows("shop"), json!(expected.map(|(id, size, name)| item(id, size, name))));
}

/// The server's present definition fits these rows too, and would put their values under each other's names.
fn unlogged_then_logged_ddl(server: &Server) {
    unlogged(server, "ALTER TABLE shop.items ADD note VARCHAR(20)");
    server.sql_all([
        "INSERT INTO shop.items VALUES (1, 'tea', 'green')",
        "ALTER TABLE shop.items MODIFY note VARCHAR(20) AFTER id",
        "INSERT INTO shop.items VALUES (2, 'white', 'cup')",
    ]);
}

fn later_ddl_is_a_stop_whose_remedies_work(server: &Server) {
    let mut skipping = following_shop(server);
    let mut filtering = rowtide(server).with_state_dir().started();
    skipping.stop();
    filtering.stop();
    unlogged_then_logged_ddl(server);
    for rowtide in [&mut skipping, &mut filtering] {
        rowtide.launch().assert_fails_naming(&["shop.items", "--filter", "binlog_row_metadata=FULL"]);
    }

    start_as_advised(&mut skipping);
    assert_eq!(skipping.rows("shop"), json!([{"id": 2, "note": "white", "name": "cup"}]));
    filtering.set("filter", "exclude: shop.items").start().stop().unset("filter");
    server.sql("INSERT INTO shop.items VALUES (3, 'blue', 'pot')");
    assert_eq!(filtering.start().rows("shop"), json!([{"id": 3, "note": "blue", "name": "pot"}]));
}

fn a_table_made_without_logging_is_looked_up(server: &Server) {
    let mut rowtide = following_shop(server);
    rowtide.stop();
    unlogged(server, "CREATE TABLE shop.hidden (id INT UNSIGNED PRIMARY KEY)");
    server.sql_all([
        "CREATE TABLE shop.copy LIKE shop.hidden",
        "RENAME TABLE shop.hidden TO shop.shown",
        "INSERT INTO shop.copy VALUES (4000000000)",
        "INSERT INTO shop.shown VALUES (4000000001)",
    ]);
    assert_eq!(ids(rowtide.start()), [4_000_000_000, 4_000_000_001]);
    assert!(rowtide.log().contains("leaves table \"shop.copy\" unknown"));
}

fn full_metadata_needs_no_lookup(server: &Server) {
    server.sql("SET GLOBAL binlog_row_metadata = FULL");
    let mut rowtide = following_shop(server);
    rowtide.stop();
    unlogged_then_logged_ddl(server);
    unlogged(server, "ALTER TABLE shop.items MODIFY name VARCHAR(20) AFTER id");
    server.sql_all(["INSERT INTO shop.items VALUES (3, 'pot', 'blue')", "DROP TABLE shop.items"]);
    let expected = json!([
        {"id": 1, "name": "tea", "note": "green"},
        {"id": 2, "name": "cup", "note": "white"},
        {"id": 3, "name": "pot", "note": "blue"},
    ]);
    assert_eq!(rowtide.start().rows("shop"), expected);
}

on_every_kind!(after_unlogged_ddl, |kind| {
    let server = Server::start(kind);
    an_added_column_is_looked_up_and_kept(&server);
    later_ddl_is_a_stop_whose_remedies_work(&server);
    a_table_made_without_logging_is_looked_up(&server);
    if kind != Kind::MySql57 {
        full_metadata_needs_no_lookup(&server);
    }
});

#[test]
fn a_first_start_in_the_past_trusts_only_tables_that_have_not_changed_since() {
    let server = Server::start(Kind::MariaDb);
    fresh_shop(&server);
    server.sql("CREATE TABLE shop.pairs (id INT, a INT, b INT)");
    let past = log_end(&server);
    server.sql_all([
        "INSERT INTO shop.items VALUES (1, 'tea')",
        "INSERT INTO shop.pairs VALUES (2, 10, 20)",
        "ALTER TABLE shop.pairs CHANGE a b INT, CHANGE b a INT",
    ]);
    let mut rowtide = rowtide(&server).with("init_position", past);
    rowtide.launch().assert_fails_naming(&["shop.pairs", "has changed the table since"]);
    assert_eq!(ids(&mut rowtide), [1]);
}
