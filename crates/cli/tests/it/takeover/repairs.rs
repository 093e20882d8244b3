//! Tables that Maxwell has wrong, or only in part.

use rowtide_testkit::Server;
use serde_json::{Value, json};

use super::left_behind::{ITEMS, LeftBehind};
use crate::rowtide;

#[track_caller]
fn assert_logs(log: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(log.contains(part), "the log lacks `{part}`"));
}

pub(super) fn what_the_server_shows_is_repaired(server: &Server) {
    let maxwell = LeftBehind::anew(server, false);
    server.sql_all([
        "CREATE TABLE shop.still (id INT PRIMARY KEY, b INT, a INT UNSIGNED, code BINARY(3))",
        "CREATE TABLE shop.moving (id INT PRIMARY KEY, n INT UNSIGNED, city VARCHAR(9) CHARSET latin1, size ENUM('s','m'))",
        "CREATE TABLE shop.doomed (id INT PRIMARY KEY, size ENUM('s','m'))",
        "CREATE TABLE shop.unseen (id INT PRIMARY KEY)",
        "CREATE TABLE shop.online (id INT PRIMARY KEY, n INT UNSIGNED)",
        "CREATE VIEW shop.glimpse AS SELECT 1 AS id",
    ]);
    maxwell.snapshot(&[
        ITEMS,
        ("still", "id int, a int, b int, code binary"),
        ("moving", "id int, n int, city varchar utf8mb4, size enum s,m"),
        ("doomed", "id int, size enum s,m"),
        ("online", "id int, n int"),
        ("glimpse", "id int"),
        ("ghost", "id int, x int"),
    ]);
    maxwell.stop_at(&maxwell.here());
    server.sql_all([
        "INSERT INTO shop.still VALUES (1, -1, 4000000000, 'a')",
        "INSERT INTO shop.moving VALUES (2, 4000000000, 'Köln', 'm')",
        "INSERT INTO shop.doomed VALUES (3, 'm')",
        "INSERT INTO shop.unseen VALUES (4)",
        "ALTER TABLE shop.moving DROP size, RENAME TO shop.moved",
        "DROP TABLE shop.doomed",
        "INSERT INTO shop.moved VALUES (5, 4000000001, 'Malmö')",
        // After an online schema change, only the copy is left to show what the table was.
        "INSERT INTO shop.online VALUES (7, 4000000000)",
        "CREATE TABLE shop.fresh LIKE shop.online",
        "ALTER TABLE shop.fresh ADD x INT",
        "RENAME TABLE shop.online TO shop.stale, shop.fresh TO shop.online",
        "DROP TABLE shop.stale",
        "INSERT INTO shop.online VALUES (8, 4000000000, 0)",
    ]);
    let mut rowtide = rowtide(server).started();
    assert_logs(
        &rowtide.log(),
        &[
            r#"repaired table "shop.still", which Maxwell has wrong: its columns are ["id", "b", "a", "code"]"#,
            r#"repaired table "shop.moving", which Maxwell has wrong: column "n" is int unsigned, not int"#,
            r#"took table "shop.unseen" from the server"#,
            r#"Maxwell has "shop.ghost", which the server has not"#,
        ],
    );
    server.sql_all([
        "CREATE TABLE IF NOT EXISTS shop.ghost (id INT, y INT)",
        "INSERT INTO shop.ghost VALUES (6, 6)",
        // This needs the length that Maxwell does not keep.
        "ALTER TABLE shop.moved CONVERT TO CHARACTER SET utf8mb4",
    ]);
    let expected = json!([
        {"id": 1, "b": -1, "a": 4_000_000_000_u32, "code": "YQAA"},
        {"id": 2, "n": 4_000_000_000_u32, "city": "Köln", "size": "m"},
        {"id": 3, "size": "m"},
        {"id": 4},
        {"id": 5, "n": 4_000_000_001_u32, "city": "Malmö"},
        {"id": 7, "n": 4_000_000_000_u32},
        {"id": 8, "n": 4_000_000_000_u32, "x": 0},
        {"id": 6, "y": 6},
    ]);
    // The swap brings a `truncate` and a load too, at a time of their own.
    let messages = rowtide.catch_up().stop().messages("shop");
    let inserts = messages.iter().filter(|message| message["type"] == "insert");
    assert_eq!(Value::from_iter(inserts.map(|message| message["data"].clone())), expected);
    assert_logs(&rowtide.log(), &["unknown_tables=0 replaced_definitions=0"]);
}

pub(super) fn what_it_refutes_is_not_guessed(server: &Server) {
    let maxwell = LeftBehind::anew(server, false);
    server.sql("CREATE TABLE shop.pairs (id INT PRIMARY KEY, b INT, a INT)");
    maxwell.snapshot(&[ITEMS, ("pairs", "id int, a int, b int")]);
    maxwell.stop_at(&maxwell.here());
    server.sql_all(["INSERT INTO shop.pairs VALUES (1, 2, 3)", "ALTER TABLE shop.pairs ADD c INT"]);
    let mut rowtide = rowtide(server).with_state_dir();
    rowtide.launch().assert_fails_naming(&[r#"Maxwell has table "shop.pairs" wrong"#, "--filter"]);
    assert_eq!(rowtide.rows("shop"), json!([]));

    // A history with a hole is of no use, but the position still is.
    maxwell.alter_items("ALTER TABLE shop.items DROP name", &["id"]);
    server.sql("DELETE FROM maxwell.schemas WHERE base_schema_id IS NULL");
    maxwell.stop_at(&maxwell.here());
    server.sql("INSERT INTO shop.pairs VALUES (4, 5, 6, 7)");
    let mut rowtide = crate::rowtide(server).started();
    assert_eq!(rowtide.rows("shop"), json!([{"id": 4, "b": 5, "a": 6, "c": 7}]));
    assert_logs(&rowtide.log(), &["row 1 of the table schemas is missing", "no longer kept up to date"]);
}

pub(super) fn what_only_mariadb_has_is_found(server: &Server) {
    const TOKEN: &str = "123e4567-e89b-12d3-a456-426614174000";
    let maxwell = LeftBehind::anew(server, true);
    server.sql(
        "CREATE TABLE shop.odd (id INT PRIMARY KEY, doc JSON, token UUID, page TEXT UNIQUE, x INT) WITH SYSTEM VERSIONING",
    );
    maxwell.snapshot(&[ITEMS, ("odd", "id int, doc longtext, token binary, page text, x int")]);
    maxwell.stop_at(&maxwell.here());
    server.script(format!(
        "INSERT INTO shop.odd VALUES (1, '[1]', '{TOKEN}', 'p', 2);
         SET system_versioning_alter_history = KEEP;
         ALTER TABLE shop.odd DROP x;
         DELETE FROM shop.odd;"
    ));
    let mut rowtide = rowtide(server).with("gtid_mode", true).started();
    let row = json!({"id": 1, "doc": [1], "token": TOKEN, "page": "p"});
    let mut first = row.clone();
    first["x"] = json!(2);
    assert_eq!(rowtide.rows("shop"), json!([first, row]));
    assert_eq!(rowtide.messages("shop")[1]["type"], "delete");
}
