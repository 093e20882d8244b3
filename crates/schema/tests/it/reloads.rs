//! What a statement does to rows without logging them.

use rowtide_schema::{Bounds, ReloadCause};

use crate::support::*;

/// What the last statement of `script` reports, in short.
fn outcome(setup: &str, script: &str) -> String {
    let (earlier, last) = script.rsplit_once("; ").unwrap_or(("", script));
    let applied = Follower::new(MARIADB).run(setup).run(earlier).apply(last);
    let within = |bounds: &Option<Bounds>| bounds.as_ref().map_or_else(String::new, |it| format!(" [{}]", it.to_sql()));
    let emptied = applied.truncated.iter().map(|gone| {
        let part = if gone.partitions.is_empty() { "" } else { "part of " };
        format!("empty {part}{}{}", gone.table.table, within(&gone.bounds))
    });
    let reloads = applied.reloads.iter().map(|reload| match &reload.cause {
        ReloadCause::Arrived(bounds) => format!("load {}{}", reload.table.table, within(bounds)),
        ReloadCause::Renamed(from) => format!("{} was {}", reload.table.table, from.table),
        ReloadCause::RowsLost => format!("{} lost rows", reload.table.table),
        ReloadCause::ValuesChanged { in_key } => format!("new {}", if *in_key { "keys" } else { "values" }),
    });
    emptied.chain(reloads).collect::<Vec<_>>().join(", ").replace('`', "")
}

#[track_caller]
fn check_all(setup: &str, cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        assert_eq!(outcome(setup, script), *expected, "{script}");
    }
}

#[test]
fn bounds_are_values_of_one_column() {
    let cases = [
        ("RANGE (n) (PARTITION a VALUES LESS THAN (-5), PARTITION b VALUES LESS THAN MAXVALUE)", " [n >= -5]"),
        ("RANGE (n) (PARTITION b VALUES LESS THAN (5))", " [n < 5 OR n <=> NULL]"),
        ("LIST (n) (PARTITION b VALUES IN (1, NULL))", " [n <=> NULL OR n <=> 1]"),
        ("LIST (YEAR(d)) (PARTITION b VALUES IN (2020, 2021))", " [d >= '2020-01-01' AND d < '2022-01-01']"),
        (
            "RANGE COLUMNS (t) (PARTITION b VALUES LESS THAN ('2020-02-29'))",
            " [t < '2020-02-29 00:00:00.00' OR t <=> NULL]",
        ),
        (
            "RANGE (TO_DAYS(d)) (PARTITION a VALUES LESS THAN (737790), PARTITION b VALUES LESS THAN (TO_DAYS('2020-03-01')))",
            " [d >= '2020-01-01' AND d < '2020-03-01']",
        ),
        (
            "RANGE (UNIX_TIMESTAMP(s)) (PARTITION b VALUES LESS THAN (86401))",
            " [s < '1970-01-02 00:00:01' OR s <=> NULL]",
        ),
        ("RANGE (UNIX_TIMESTAMP(s)) (PARTITION b VALUES LESS THAN (UNIX_TIMESTAMP('2020-01-01')))", ""),
        ("RANGE (n % 7) (PARTITION b VALUES LESS THAN (5))", ""),
        ("RANGE (n) (PARTITION b VALUES LESS THAN (5 + 1))", ""),
        ("RANGE COLUMNS (n, d) (PARTITION b VALUES LESS THAN (5, MAXVALUE))", ""),
        ("LIST COLUMNS (c) (PARTITION b VALUES IN ('2020-01-01'))", ""),
        ("LIST (n) (PARTITION b DEFAULT)", ""),
        ("HASH (n) (PARTITION b)", ""),
    ];
    for (partitioning, bounds) in cases {
        let setup = format!(
            "CREATE TABLE t (n INT, d DATE, t DATETIME(2), s TIMESTAMP, c CHAR(10)) PARTITION BY {partitioning}"
        );
        assert_eq!(
            outcome(&setup, "ALTER TABLE t TRUNCATE PARTITION B"),
            format!("empty part of t{bounds}"),
            "{setup}"
        );
    }
}

#[test]
fn partitions_come_and_go() {
    let setup = "CREATE TABLE u (n INT); CREATE TABLE t (n INT) PARTITION BY RANGE (n) \
        (PARTITION a VALUES LESS THAN (1), PARTITION b VALUES LESS THAN (2), PARTITION c VALUES LESS THAN (3))";
    check_all(
        setup,
        &[
            (
                "ALTER TABLE t DROP PARTITION b; ALTER TABLE t CHANGE n m INT; ALTER TABLE t DROP PARTITION c",
                "empty part of t [m >= 1 AND m < 3]",
            ),
            ("ALTER TABLE t DROP PARTITION IF EXISTS z", ""),
            (
                "ALTER TABLE t EXCHANGE PARTITION b WITH TABLE u",
                "empty part of t [n >= 1 AND n < 2], empty u, load t [n >= 1 AND n < 2], load u",
            ),
            ("ALTER TABLE t CONVERT PARTITION c TO TABLE v", "empty part of t [n >= 2 AND n < 3], load v"),
            ("ALTER TABLE t CONVERT TABLE u TO PARTITION d VALUES LESS THAN (9)", "load t [n >= 3 AND n < 9]"),
            ("ALTER TABLE t REORGANIZE PARTITION b, c INTO (PARTITION d VALUES LESS THAN (4))", ""),
            (
                "ALTER TABLE u PARTITION BY LIST (n) (PARTITION a VALUES IN (1, 2)); ALTER TABLE u REORGANIZE PARTITION a INTO (PARTITION a VALUES IN (1))",
                "u lost rows",
            ),
            ("ALTER TABLE u DISCARD TABLESPACE", "empty u"),
            ("ALTER TABLE u IMPORT TABLESPACE", "empty u, load u"),
        ],
    );
}

#[test]
fn a_name_that_is_used_again_is_emptied() {
    check_all(
        "CREATE TABLE t (id INT KEY); CREATE TABLE u (id INT KEY)",
        &[
            ("DROP TABLE t", ""),
            ("DROP TABLE t; CREATE TABLE t (a INT)", "empty t"),
            ("CREATE OR REPLACE TABLE t (a INT)", "empty t"),
            ("DROP DATABASE d; CREATE DATABASE d; CREATE TABLE u (a INT)", "empty u"),
            ("CREATE VIEW v AS SELECT 1; DROP VIEW v; CREATE TABLE v (a INT)", ""),
            ("RENAME TABLE t TO v", "v was t"),
            ("RENAME TABLE t TO v, v TO t", ""),
            ("DROP TABLE t; ALTER TABLE u RENAME t", "empty t, load t"),
            ("RENAME TABLE t TO v, u TO t, v TO u", "empty t, empty u, load t, load u"),
        ],
    );
}

#[test]
fn a_tools_swap_needs_no_load_unless_it_may_have_dropped_rows() {
    check_all(
        "CREATE TABLE t (id INT KEY, n INT); CREATE TABLE _t_gho LIKE t; CREATE TABLE __t_new LIKE t",
        &[
            ("CREATE TABLE _t_del (a INT); DROP TABLE _t_del; RENAME TABLE t TO _t_del, _t_gho TO t", ""),
            ("ALTER TABLE __t_new ADD x INT UNIQUE, ADD UNIQUE (n, id); RENAME TABLE t TO _t_old, __t_new TO t", ""),
            ("ALTER TABLE t RENAME _t_del; ALTER TABLE _t_gho RENAME t", "t was _t_gho"),
            ("ALTER TABLE _t_gho ADD UNIQUE (n); RENAME TABLE t TO _t_del, _t_gho TO t", "t lost rows"),
            ("ALTER TABLE _t_gho ADD x INT DEFAULT 1; RENAME TABLE t TO _t_del, _t_gho TO t", "new values"),
            ("DROP TABLE t; RENAME TABLE __t_new TO t", "empty t, load t"),
        ],
    );
}

#[test]
fn alter_tells_when_values_may_have_changed() {
    check_all(
        "CREATE TABLE t (id INT KEY, n INT, s VARCHAR(9) CHARSET latin1, e ENUM('a'), d DECIMAL(5,2))",
        &[
            ("ALTER TABLE t ADD x INT, DROP d, CHANGE n m BIGINT, MODIFY s TEXT, MODIFY e ENUM('b', 'a')", ""),
            ("ALTER TABLE t CONVERT TO CHARSET utf8mb4, ALTER n SET DEFAULT 1", ""),
            ("ALTER TABLE t ADD x INT NOT NULL", "new values"),
            ("ALTER TABLE t ADD x INT AS (n + 1)", "new values"),
            ("ALTER TABLE t MODIFY n INT NOT NULL", "new values"),
            ("ALTER TABLE t MODIFY d DECIMAL(6,3)", "new values"),
            ("ALTER TABLE t CONVERT TO CHARSET ascii", "new values"),
            ("ALTER TABLE t MODIFY id CHAR(9)", "new keys"),
            ("ALTER IGNORE TABLE t ADD UNIQUE (n)", "t lost rows"),
        ],
    );
}
