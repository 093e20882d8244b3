//! `--repair`, and how the instance serves it.

use std::collections::HashMap;
use std::{fs, thread};

use rowtide_mysql::quote_text;
use serde_json::{Value, json};

use super::{MARIADB, expect, expect_refusal, logged, side_by_side, unlogged};
use crate::bootstrap::{MYSQL, Shop};

/// Each type that a key may have, with two values.
const KEYS: [(&str, &str, &str); 15] = [
    ("MEDIUMINT", "-8388608", "7"),
    ("BIGINT UNSIGNED", "18446744073709551615", "0"),
    ("DECIMAL(30, 10)", "-0.00000012", "12345678901234567890.5"),
    ("BIT(12)", "4095", "1"),
    ("YEAR", "0", "2155"),
    ("DATE", "'2021-00-15'", "'9999-12-31'"),
    ("DATETIME(3)", "'2025-06-15 17:06:40.120'", "'0000-00-00'"),
    ("TIMESTAMP(6)", "'2030-01-01 00:00:00.000001'", "'1999-03-01'"),
    ("TIME(1)", "'-838:59:58.5'", "'00:00:01'"),
    ("ENUM('z', 'é', '1')", "'é'", "'1'"),
    ("VARCHAR(20) CHARSET latin1", r#"'é'') OR 1, \\ "'"#, "''"),
    ("CHAR(4) CHARSET utf16", "'🍵'", "'a'"),
    ("VARCHAR(4) CHARSET utf8mb4", "'🍵'", "'null'"),
    ("BINARY(3)", "X'FF'", "X'000001'"),
    ("VARBINARY(3)", "X'0000'", "''"),
];
const MARIADB_KEYS: [(&str, &str, &str); 3] = [
    ("UUID", "'123e4567-e89b-12d3-a456-426655440000'", "'00000000-0000-0000-0000-000000000100'"),
    ("INET4", "'10.0.0.0'", "'1.2.3.4'"),
    ("INET6", "'2001:db8::'", "'::ffff:1.2.3.4'"),
];

#[test]
fn keys_of_every_type_are_sent_and_deleted() {
    side_by_side([(&MARIADB, [&KEYS[..], &MARIADB_KEYS].concat()), (&MYSQL, KEYS.into())], |(server, keys)| {
        let shop = Shop::new(server, 0);
        let (db, daemon, mut harm) = (&*shop.name, shop.instance().started(), Vec::new());
        for (keys, table) in keys.chunks(6).zip(0..) {
            let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..keys.len()).map(item)).join(", ");
            let (columns, names) = (list(&|n| format!("k{n} {} NOT NULL", keys[n].0)), list(&|n| format!("k{n}")));
            let [first, second] = [list(&|n| keys[n].1.to_owned()), list(&|n| keys[n].2.to_owned())];
            let create = format!("CREATE TABLE t{table} (v INT, n INT, {columns}, PRIMARY KEY ({names}, n))");
            let insert = format!("INSERT INTO t{table} VALUES (0, 1, {first}), (0, 2, {second})");
            logged(server, db, &[&create, &insert]);
            harm.push(format!("UPDATE t{table} SET n = n + 2"));
        }
        unlogged(server, db, &Vec::from_iter(harm.iter().map(String::as_str)));
        expect(&daemon, db, &["--repair"], 1, [0, 0, 6, 6]);
        expect(&daemon, db, &[], 0, [6, 0, 0, 0]);
        let left = "SELECT id FROM $state.bootstrap UNION SELECT id FROM $state.rowtide_repairs";
        assert_eq!(shop.sql(left), [""; 0]);
    });
}

#[test]
fn many_differences_are_repaired_through_a_crash() {
    let shop = Shop::new(&MARIADB, 2500);
    let daemon = shop.instance().with_state_dir().with("bootstrapper", "sync");
    let (db, mut daemon) = (&*shop.name, daemon.with("bootstrap_max_rows_per_second", 2000).started());
    logged(shop.server, db, &["INSERT INTO items SELECT -CAST(seq AS SIGNED), 'x' FROM seq_1_to_500"]);
    unlogged(shop.server, db, &["DELETE FROM items WHERE id < 0"]);
    daemon.catch_up().stop();
    let unlimited = "--bootstrap_max_rows_per_second=0";
    expect_refusal(&daemon, db, &["--repair", "--wait=0", unlimited], "no instance has worked on it");
    let requests = daemon.folder().join("state/maxwell/bootstrap");
    let left = || Vec::from_iter(fs::read_dir(&requests).unwrap().map(|entry| entry.unwrap().file_name()));
    assert_eq!(left(), ["lock"]);

    let (state, file) = (daemon.folder().join("state"), daemon.output_file());
    let (state, file) = (format!("--state_dir={}", state.display()), format!("--output_file={}", file.display()));
    thread::scope(|scope| {
        let command = || expect(&shop.instance(), db, &["--repair", &state, &file], 1, [0, 0, 2500, 500]);
        let command = scope.spawn(command);
        shop.wait_for_rows(daemon.launch(), 600);
        daemon.kill().launch();
        assert_eq!(command.join().unwrap()["tables"][0]["repaired"], 3000);
    });
    expect(&daemon, db, &[unlimited], 0, [2500, 0, 0, 0]);
    assert_eq!(left(), ["lock"]);

    let mut messages = daemon.messages(db);
    messages.iter_mut().for_each(|message| message["ts"] = json!(0));
    let head = |kind| json!({"database": db, "table": "items", "type": kind, "ts": 0});
    let (mut row, mut delete) = (head("bootstrap-insert"), head("delete"));
    (row["comment"], row["data"]) = (json!("repair"), json!({"id": 1, "name": "first"}));
    (delete["commit"], delete["data"]) = (json!(true), json!({"id": -1}));
    assert!(messages.contains(&row) && messages.contains(&delete));
    assert!(messages.iter().all(|message| message["data"] != json!({})), "a repair has no first or last message");
}

/// The stream has every change, so each message of a repair must say what its reader knows already.
#[test]
fn a_repair_neither_turns_a_row_back_nor_deletes_one_that_exists() {
    const KEYS: u64 = 400;
    let shop = Shop::new(&MARIADB, 0);
    let mut daemon = shop.instance().with("bootstrap_max_rows_per_second", 4000).started();
    let (mut session, mut chance, mut version) = (shop.server.connect(), fastrand::Rng::with_seed(1), 0);
    session.execute(&format!("USE {}", shop.name)).unwrap();
    let mut write = || {
        let (id, other) = (chance.u64(..KEYS), chance.u64(..KEYS));
        version += 1;
        let statement = match chance.u8(..4) {
            0 => format!("DELETE FROM items WHERE id BETWEEN {id} AND {id} + 2"),
            1 => format!("UPDATE IGNORE items SET id = {other}, name = {version} WHERE id = {id}"),
            _ => format!("REPLACE INTO items VALUES ({id}, {version}), ({other}, {version})"),
        };
        session.execute(&statement).unwrap();
    };
    let extra = (0..KEYS).map(|id| id.to_string()).chain(["1) OR (1".to_owned()]).map(|key| [key]);
    let repair = json!({"columns": ["id"], "wanted": [], "extra": Vec::from_iter(extra)});
    let request =
        quote_text(&json!({"table": {"database": shop.name, "table": "items"}, "repair": repair}).to_string());
    let report = r#"'{"stage":"waiting","rows":0,"total":0}'"#;
    shop.sql(format!(
        "INSERT INTO $state.rowtide_repairs SELECT 'maxwell', (1 << 62) + seq, 1, {request}, {report}, 0 FROM $db.seq_1_to_12"
    ));
    let lost = request.replace("items", "lost");
    shop.sql(format!("INSERT INTO $state.rowtide_repairs VALUES ('maxwell', (1 << 62) + 13, 1, {lost}, {report}, 0)"));
    daemon.wait_until("the repairs", |_| {
        (0..300).for_each(|_| write());
        shop.sql("SELECT id FROM $state.rowtide_repairs WHERE has_ended = 0").is_empty()
    });

    let (mut rows, mut resent, mut deleted) = (HashMap::new(), 0, 0);
    for message in daemon.catch_up().messages(&shop.name) {
        let (id, data) = (message["data"]["id"].as_u64().unwrap(), &message["data"]);
        match (message["type"].as_str().unwrap(), &message["xid"]) {
            ("bootstrap-insert", _) => {
                assert_eq!(rows.get(&id), Some(data));
                resent += 1;
            }
            ("delete", Value::Null) => {
                assert_eq!(rows.get(&id), None);
                deleted += 1;
            }
            ("delete", _) => _ = rows.remove(&id),
            _ => {
                message["old"]["id"].as_u64().and_then(|old| rows.remove(&old));
                rows.insert(id, data.clone());
            }
        }
    }
    assert!(resent > 0 && deleted > 0 && daemon.log().contains("leaves out 1 keys"));
    assert!(daemon.log().contains(&format!(r#"a repair of "{}.lost" has failed"#, shop.name)));
}
