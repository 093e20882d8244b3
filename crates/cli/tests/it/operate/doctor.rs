//! `rowtide doctor`.

use std::fs;

use rowtide_testkit::{Kind, PASSWORD, Rowtide, Server, USER, wait_until};

use super::{Checks, assert_has, run};
use crate::steps::{insert, purge, unlogged};
use crate::{create_items, rowtide};

/// Runs the statement that the check called `name` gives, from `start` to the end of its sentence.
#[track_caller]
fn follow_advice(server: &Server, checks: &Checks, name: &str, start: &str) {
    for advice in checks.text(name).lines().filter_map(|line| Some(&line[line.find(start)?..])) {
        let end = ["`, or", ", ", " ("].into_iter().filter_map(|mark| advice.find(mark)).min();
        server.sql(&advice[..end.unwrap_or(advice.len())]);
    }
}

fn files(rowtide: &Rowtide<'_>) -> usize {
    fs::read_dir(rowtide.folder()).unwrap().count()
}

on_every_kind!(from_a_misconfigured_server_to_a_purge, |kind| {
    let expiry = if kind == Kind::MySql57 { "--expire-logs-days=1" } else { "--binlog-expire-logs-seconds=6000" };
    let server = Server::builder(kind).flags(["--binlog-format=MIXED", "--binlog-row-image=MINIMAL", expiry]).start();
    create_items(&server);
    server.sql_all([
        "CREATE TABLE shop.lines (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES shop.items (id) ON DELETE CASCADE)",
        "CREATE TABLE shop.strict (id INT PRIMARY KEY, item INT, FOREIGN KEY (item) REFERENCES shop.items (id))",
        "CREATE TABLE shop.`no\nkey` (a INT)",
        "CREATE USER weak@'%'",
        "GRANT SELECT ON shop.* TO weak@'%'",
        "GRANT SELECT, INSERT, UPDATE, DELETE ON maxwell.* TO weak@'%'",
    ]);
    let mut rowtide = rowtide(&server).with("user", "weak").with("password", "").with("cascades", "off");
    let (before, databases) = (server.position(), server.column("SHOW DATABASES"));

    let mut expected: Vec<(&str, &[&str])> = vec![
        ("grants", &["GRANT REPLICATION CLIENT", "GRANT REPLICATION SLAVE"]),
        ("select-grant", &["GRANT SELECT ON *.* TO `weak`@`%`"]),
        ("binlog", &["binlog_format is MIXED"]),
        ("binlog-content", &["binlog_row_image is MINIMAL"]),
        ("state", &["GRANT ALL ON `maxwell`.*"]),
        ("primary-keys", &[r#"1 table without a primary key: "shop.no\nkey""#]),
    ];
    expected.extend((kind != Kind::MySql57).then_some(("retention", &["1h 40m", "binlog_expire_logs_seconds"][..])));
    expected.extend((kind != Kind::MySql96).then_some(("cascades", &[r#"1 table with"#, r#""shop.lines""#][..])));
    let checks = Checks::of(&rowtide);
    checks.assert_problems(&expected);
    assert_eq!((server.position(), server.column("SHOW DATABASES"), files(&rowtide)), (before, databases, 0));

    // The fixes are run as they are printed.
    for name in ["grants", "select-grant", "state"] {
        follow_advice(&server, &checks, name, "GRANT");
    }
    for name in ["binlog", "binlog-content", "retention"] {
        follow_advice(&server, &checks, name, "SET");
    }
    server.sql_all(["SET binlog_format = ROW", "SET binlog_row_image = FULL", "DROP TABLE shop.lines, shop.`no\nkey`"]);
    Checks::of(&rowtide).assert_problems(&[]);

    rowtide.set("replica_server_id", 7).start();
    assert_has(Checks::of(&rowtide).assert_problems(&[]).text("state"), &["an instance is running"]);
    Checks::of(rowtide.set("client_id", "other")).assert_problems(&[("replica-id", &["--replica_server_id"])]);
    rowtide.unset("client_id").catch_up().stop();
    assert!(!rowtide.log().contains("again"), "the instance was disturbed");

    // Only the first of these is lost to the stream.
    unlogged(&server, "ALTER TABLE shop.items CHANGE name title VARCHAR(20)");
    server.sql("ALTER TABLE shop.strict ADD later INT");
    let drift = ["1 table changed", r#""shop.items": the stored column "name""#, "--recapture_schema"];
    Checks::of(&rowtide).assert_problems(&[("stored-schema", &drift)]);

    purge(&server);
    let checks = Checks::of(&rowtide);
    checks.assert_problems(&[("position", &["purged", "rowtide replay", "rowtide position set"])]);
    assert_eq!(checks.needs("stored-schema"), Some("position"));
});

#[test]
fn separate_servers_replicas_and_a_state_directory() {
    let source = Server::builder(Kind::MariaDb).flag("--binlog-ignore-db=scratch").start();
    let replica = Server::builder(Kind::MariaDb).flags(["--server-id=6379", "--read-only"]).start();
    let (file, offset) = source.position();
    replica.sql_all([
        &format!(
            "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = 'root', \
             MASTER_LOG_FILE = '{file}', MASTER_LOG_POS = {offset}",
            source.port()
        ),
        "START SLAVE",
    ]);
    wait_until("the replica to register", || !source.sql("SHOW SLAVE HOSTS").is_empty());
    unlogged(&source, &format!("GRANT REPLICATION MASTER ADMIN ON *.* TO {USER}@'%'"));

    let mut split = rowtide(&replica).with("output_file", "absent/out").with("buffer_dir", "/dev/null/buffer");
    split.set("replica_server_id", 6379);
    for (prefix, password) in [("replication", PASSWORD), ("schema", "not-the-Pw")] {
        split.set(&format!("{prefix}_host"), "127.0.0.1").set(&format!("{prefix}_port"), source.port());
        split.set(&format!("{prefix}_user"), USER).set(&format!("{prefix}_password"), password);
    }
    fs::write(split.folder().join("config.properties"), "clint_id=a\njgroups_config=b").unwrap();
    let checks = Checks::of(&split);
    checks.assert_problems(&[
        ("schema-login", &["Access denied"]),
        ("binlog-content", &["scratch", "--binlog-ignore-db"]),
        ("replica-id", &["a replica of this server has the server_id 6379"]),
        ("state", &["read-only", "--state_dir"]),
        ("buffer", &["/dev/null/buffer", "--buffer_dir"]),
        ("file-producer", &["absent/out"]),
        ("options", &["did you mean `client_id`", "JGroups"]),
    ]);
    assert_eq!([checks.needs("tables"), checks.needs("primary-keys")], [Some("schema-login"); 2]);

    let (success, text, _) = run(&split, &["doctor"]);
    assert_has(&text, &["FAIL  schema-login", "WARN  buffer", "not checked, since `schema-login`", "4 failed"]);
    assert!(!success && text.matches("Access denied").count() == 1 && !text.contains("not-the-Pw"), "{text}");

    let mut local = rowtide(&replica).with_state_dir();
    Checks::of(&local).assert_problems(&[("replicated-changes", &["is a replica", "--log-slave-updates"])]);
    assert_eq!(files(&local), 0);
    Checks::of(local.set("state_dir", "/dev/null/state").set("buffer_disk_limit", 0).set("password", "wrong"))
        .assert_problems(&[("login", &["Access denied"]), ("state", &["/dev/null/state", "--state_dir"])]);
}

#[test]
fn a_parallel_replica_gtids_an_old_position_and_many_tables() {
    let flags = ["--replica-parallel-workers=4", "--replica-preserve-commit-order=OFF"];
    let server = Server::builder(Kind::MySql84).flags(flags).start();
    create_items(&server);
    let mut rowtide = rowtide(&server).with_state_dir().started();
    rowtide.stop();
    server.sql_all(["SET timestamp = UNIX_TIMESTAMP() - 20 * 86400", &insert(1), "SET timestamp = DEFAULT"]);
    server.sql_all((1..=12).map(|number| format!("CREATE TABLE shop.heap{number} (a INT)")));
    server.sql(format!("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {}", server.port()));
    rowtide.set("filter", "exclude: shop.heap1");

    let checks = Checks::of(&rowtide);
    checks.assert_problems(&[
        ("replication", &["4 workers", "SET PERSIST replica_preserve_commit_order = ON"]),
        ("retention", &["20days", "purged after 30days"]),
        ("primary-keys", &["11 tables", "and 1 more"]),
    ]);
    follow_advice(&server, &checks, "replication", "SET");
    let checks = Checks::of(rowtide.set("gtid_mode", true).set("filter", "exclude: shop./heap.*/"));
    checks.assert_problems(&[("gtid", &["gtid_mode is OFF"])]);
    assert_eq!(checks.needs("position"), Some("gtid"));
}

#[test]
fn a_table_versioned_by_transaction_id_is_named() {
    let server = Server::start(Kind::MariaDb);
    create_items(&server);
    for (table, time) in [("audited", "BIGINT UNSIGNED"), ("dated", "TIMESTAMP(6)")] {
        server.sql(format!(
            "CREATE TABLE shop.{table} (id INT PRIMARY KEY, born {time} AS ROW START, gone {time} AS ROW END,
             PERIOD FOR SYSTEM_TIME (born, gone)) WITH SYSTEM VERSIONING"
        ));
    }
    let mut rowtide = rowtide(&server);
    Checks::of(&rowtide).assert_problems(&[("versioned-tables", &["1 table versioned", r#""shop.audited""#])]);
    rowtide.launch().assert_fails_naming(&["1 table versioned", r#""shop.audited""#, "--filter"]);
    Checks::of(rowtide.set("filter", "exclude: shop.audited")).assert_problems(&[]);
    rowtide.start().stop().unset("filter");
    // The stored catalog still has the table.
    server.sql("DROP TABLE shop.audited");
    rowtide.start();
}

#[test]
fn generated_columns_that_the_server_leaves_out_are_named_and_absent() {
    let server = Server::start(Kind::MariaDb118);
    create_items(&server);
    server.sql("CREATE TABLE shop.boxes (id INT PRIMARY KEY, side INT, area INT AS (side * side) STORED)");
    let mut rowtide = rowtide(&server);
    Checks::of(&rowtide).assert_problems(&[("generated-columns", &["1 table with", r#""shop.boxes""#])]);
    rowtide.start();
    server.sql_all(["INSERT INTO shop.boxes (id, side) VALUES (1, 2)", "UPDATE shop.boxes SET side = 3"]);
    let expected = serde_json::json!([{"id": 1, "side": 2, "area": 4}, {"id": 1, "side": 3}]);
    assert_eq!(rowtide.catch_up().rows("shop"), expected);
}
