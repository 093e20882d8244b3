//! Definitions that are wrong although they fit their rows are found, corrected and told of.

use rowtide_testkit::{Kind, PASSWORD, Rowtide, Server, USER};
use serde_json::{Value, json};

use crate::rowtide;
use crate::steps::{fresh_shop, unlogged};

const CORRECTED: &str = "was changed in a way that the binlog does not show";

fn following_pairs(server: &Server) -> Rowtide<'_> {
    fresh_shop(server);
    server.sql("CREATE TABLE shop.pairs (id INT PRIMARY KEY, a INT, b INT, size ENUM('s', 'm'))");
    // Only the logged rows are judged, also where a table is replaced.
    let instance = rowtide(server).with_state_dir().with("output_truncate", false).with("bootstrapper", "none");
    instance.with("log_level", "debug").started()
}

fn add_pair(server: &Server, id: u32) {
    server.sql(format!("INSERT INTO shop.pairs (id, a, b, size) VALUES ({id}, 1, 2, 's')"));
}

fn pair(id: u32) -> Value {
    json!({"id": id, "a": 1, "b": 2, "size": "s"})
}

/// How many comparisons have confirmed a table whose name has `part`.
fn comparisons(rowtide: &Rowtide<'_>, part: &str) -> usize {
    rowtide.log().lines().filter(|line| line.contains("a comparison has confirmed") && line.contains(part)).count()
}

const UNPLACED: &[&str] = &[r#""shop.pairs""#, "--recapture_schema", "--ignore_missed_changes"];

fn a_change_during_a_stop_is_a_stop_before_its_first_row(server: &Server) {
    let mut rowtide = following_pairs(server);
    rowtide.stop();
    unlogged(server, "ALTER TABLE shop.pairs MODIFY b INT AFTER id");
    (1..=2).for_each(|id| add_pair(server, id));
    rowtide.launch().assert_fails_naming(UNPLACED);
    assert_eq!(rowtide.rows("shop"), json!([]));

    rowtide.set("recapture_schema", true).start().stop().unset("recapture_schema");
    add_pair(server, 3);
    server.sql("DROP TABLE shop.pairs");
    assert_eq!(rowtide.start().rows("shop"), (1..=3).map(pair).collect::<Value>());
}

fn rows_from_before_a_change_keep_their_names(server: &Server) {
    let mut rowtide = following_pairs(server);
    rowtide.stop();
    add_pair(server, 1);
    unlogged(server, "ALTER TABLE shop.pairs MODIFY b INT AFTER id");
    // The log then ends in events that belong to no transaction.
    server.sql("FLUSH LOGS");
    rowtide.launch().assert_fails_naming(UNPLACED);

    rowtide.set("ignore_missed_changes", true).launch().wait_until_logged(CORRECTED);
    for words in [r#""shop.pairs""#, "Its rows from ", "rowtide bootstrap"] {
        assert!(rowtide.log().contains(words), "{words}: {}", rowtide.log());
    }
    add_pair(server, 2);
    assert_eq!(rowtide.catch_up().rows("shop"), json!([pair(1), pair(2)]));
}

fn a_change_under_way_is_found_before_its_first_row(server: &Server) {
    let mut rowtide = following_pairs(server);
    add_pair(server, 1);
    rowtide.wait_until("a comparison", |rowtide| comparisons(rowtide, "shop.pairs") > 0);
    unlogged(server, "ALTER TABLE shop.pairs MODIFY size ENUM('m', 's')");
    (2..=3).for_each(|id| add_pair(server, id));
    assert_eq!(rowtide.catch_up().rows("shop"), (1..=3).map(pair).collect::<Value>());
    assert!(rowtide.log().contains(CORRECTED), "{}", rowtide.log());
}

fn logged_ddl_is_never_taken_for_drift(server: &Server) {
    let (mut rowtide, mut count) = (following_pairs(server), 0);
    rowtide.wait_until("comparisons amid DDL", |rowtide| {
        for column in ["b", "a", "b", "a"] {
            server.sql(format!("ALTER TABLE shop.pairs MODIFY {column} INT AFTER id"));
            add_pair(server, count);
            count += 1;
        }
        comparisons(rowtide, "") >= 2
    });
    assert_eq!(rowtide.catch_up().rows("shop"), (0..count).map(pair).collect::<Value>());
    assert!(!rowtide.log().contains("WARN"), "{}", rowtide.log());
}

/// MariaDB logs these renames, and not the making of the temporary tables that they mean.
fn a_rename_of_temporary_tables_leaves_the_real_ones_alone(server: &Server) {
    let swap = "USE shop; CREATE TEMPORARY TABLE pairs (x INT); CREATE TEMPORARY TABLE twin (x INT);
        RENAME TABLE pairs TO spare, twin TO pairs, spare TO twin;";
    let mut rowtide = following_pairs(server);
    rowtide.stop();
    server.sql("CREATE TABLE shop.twin (id INT PRIMARY KEY, b INT, a INT, size ENUM('s', 'm'))");
    server.script(swap);
    add_pair(server, 1);
    assert_eq!(rowtide.start().rows("shop"), json!([pair(1)]));

    // Here the server's present cannot tell, and the id of the table does.
    rowtide.stop();
    add_pair(server, 2);
    server.script(swap);
    add_pair(server, 3);
    server.script("USE shop; CREATE TEMPORARY TABLE pairs (x INT); RENAME TABLE pairs TO gone;");
    add_pair(server, 4);
    server.sql("DROP TABLE shop.pairs");
    assert_eq!(rowtide.start().rows("shop"), (1..=4).map(pair).collect::<Value>());
}

/// The account may not create temporary tables, by which MySQL would show the labels.
fn labels_are_found_or_the_stream_stops(server: &Server) {
    fresh_shop(server);
    server.sql_all([
        "CREATE TABLE shop.votes (id INT PRIMARY KEY, vote ENUM('👍', '👎', 'why?', 'none', '🤷'), tags SET('🍎', 'b', '🍐'))
         CHARSET utf8mb4 COLLATE utf8mb4_bin",
        "CREATE USER reader IDENTIFIED BY 'pw'",
        "GRANT SELECT, REPLICATION CLIENT, REPLICATION SLAVE ON *.* TO reader",
    ]);
    let mut rowtide = rowtide(server).with_state_dir().with("user", "reader").with("password", "pw").started();
    server.sql("INSERT INTO shop.votes VALUES (1, '👍', '🍐'), (2, '👎', '🍎,b'), (3, 'why?', '')");
    rowtide.catch_up().stop();
    server.sql_all(["DELETE FROM shop.votes WHERE id = 1", "INSERT INTO shop.votes VALUES (4, 'none', 'b')"]);
    let vote = |id, vote, tags: &[&str]| json!({"id": id, "vote": vote, "tags": tags});
    let first = vote(1, "👍", &["🍐"]);
    let mut expected =
        vec![first.clone(), vote(2, "👎", &["🍎", "b"]), vote(3, "why?", &[]), first, vote(4, "none", &["b"])];
    assert_eq!(rowtide.start().stop().rows("shop"), json!(expected));

    server.sql_all(["INSERT INTO shop.votes VALUES (5, '🤷', '')", "DELETE FROM shop.votes WHERE id = 5"]);
    if !server.kind().is_mariadb() {
        rowtide.launch().assert_fails_naming(&["shop.votes", "label number 5", "CREATE TEMPORARY TABLES"]);
        assert_eq!(rowtide.rows("shop"), json!(expected));
    }
    match server.kind() {
        Kind::MySql57 => server.sql("INSERT INTO shop.votes VALUES (6, '🤷', '')"),
        _ => server.sql("GRANT CREATE TEMPORARY TABLES ON probe.* TO reader"),
    };
    expected.extend([vote(5, "🤷", &[]), vote(5, "🤷", &[])]);
    assert_eq!(rowtide.start().rows("shop").as_array().unwrap()[..7], expected);
}

fn is_mended_on(kind: Kind) {
    let server = Server::start(kind);
    a_change_during_a_stop_is_a_stop_before_its_first_row(&server);
    rows_from_before_a_change_keep_their_names(&server);
    a_change_under_way_is_found_before_its_first_row(&server);
    logged_ddl_is_never_taken_for_drift(&server);
    labels_are_found_or_the_stream_stops(&server);
    if kind.is_mariadb() {
        a_rename_of_temporary_tables_leaves_the_real_ones_alone(&server);
    }
}

on_every_kind!(is_mended, is_mended_on);

#[test]
fn is_mended_on_mariadb118() {
    is_mended_on(Kind::MariaDb118);
}

#[test]
fn a_table_without_rows_is_found_among_many() {
    let server = Server::start(Kind::MariaDb);
    let mut rowtide = following_pairs(&server);
    server.sql_all((0..250).map(|number| format!("CREATE TABLE shop.t{number} (id INT) ENGINE = MyISAM")));
    rowtide.catch_up().stop();
    unlogged(&server, "ALTER TABLE shop.pairs MODIFY b INT AFTER id");
    rowtide.launch().wait_until_logged("It has had no rows since this start");
    add_pair(&server, 1);
    assert_eq!(rowtide.catch_up().rows("shop"), json!([pair(1)]));
}

#[test]
fn a_migration_meets_no_lock_and_its_table_is_compared_afterwards() {
    let server = Server::start(Kind::MariaDb);
    let mut rowtide = following_pairs(&server);
    // InnoDB's own threads take such locks too.
    server.sql(
        "CREATE OR REPLACE TABLE shop.pairs (id INT PRIMARY KEY, a INT, b INT, size ENUM('s', 'm')) ENGINE = MyISAM",
    );
    for (id, column) in (0..30).zip(["b", "a"].iter().cycle()) {
        add_pair(&server, id);
        server.sql(format!("ALTER TABLE shop.pairs NOWAIT MODIFY {column} INT AFTER id"));
    }
    add_pair(&server, 30);
    unlogged(&server, "ALTER TABLE shop.pairs MODIFY b INT AFTER id");
    add_pair(&server, 31);
    assert_eq!(rowtide.catch_up().rows("shop"), (0..32).map(pair).collect::<Value>());
    assert!(rowtide.log().contains(CORRECTED), "{}", rowtide.log());
}

#[test]
fn a_schema_host_that_lags_corrects_nothing() {
    let (server, replica) =
        (Server::start(Kind::MariaDb), Server::builder(Kind::MariaDb).flag("--server-id=2").start());
    let mut rowtide = following_pairs(&server);
    rowtide.stop();
    fresh_shop(&replica);
    replica.sql("CREATE TABLE shop.pairs (id INT PRIMARY KEY, a INT, b INT, size ENUM('s', 'm'))");
    server.sql("ALTER TABLE shop.pairs MODIFY b INT AFTER id");
    rowtide.start().stop();

    rowtide.set("schema_host", "127.0.0.1").set("schema_port", replica.port());
    rowtide.set("schema_user", USER).set("schema_password", PASSWORD);
    rowtide.start().wait_until("a comparison", |rowtide| comparisons(rowtide, "") > 0);
    add_pair(&server, 1);
    assert_eq!(rowtide.catch_up().rows("shop"), json!([pair(1)]));
    assert!(!rowtide.log().contains(CORRECTED));
}
