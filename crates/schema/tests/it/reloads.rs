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
fn a_statement_that_failed_halfway_may_have_removed_rows() {
    let mut follower = Follower::new(MARIADB);
    follower.run("CREATE TABLE t (id INT KEY); CREATE TABLE u (id INT KEY)").session.failed = true;
    assert_eq!(follower.apply("TRUNCATE u").reloads[0].cause, ReloadCause::RowsLost);
    follower.run("DROP TABLE t, missing").session.failed = false;
    assert_eq!(follower.apply("CREATE TABLE t (id INT KEY)").truncated.len(), 1);
}

#[test]
fn a_tools_swap_needs_no_load_unless_it_may_have_dropped_rows() {
    check_all(
        "CREATE TABLE t (id INT KEY, n INT); CREATE TABLE _t_gho LIKE t; CREATE TABLE __t_new LIKE t",
        &[
            ("CREATE TABLE _t_del (a INT); DROP TABLE _t_del; RENAME TABLE t TO _t_del, _t_gho TO t", ""),
            ("ALTER TABLE _t_gho ADD x INT UNIQUE, ADD UNIQUE (n, id); RENAME TABLE t TO _t_del, _t_gho TO t", ""),
            ("ALTER TABLE t RENAME _t_del; ALTER TABLE _t_gho RENAME t", "t was _t_gho"),
            ("ALTER TABLE _t_gho ADD UNIQUE (n); RENAME TABLE t TO _t_del, _t_gho TO t", "t lost rows"),
            ("ALTER TABLE _t_gho ADD x INT DEFAULT 1; RENAME TABLE t TO _t_del, _t_gho TO t", "new values"),
            ("DROP TABLE t; RENAME TABLE __t_new TO t", "empty t, load t"),
        ],
    );
}

#[test]
fn a_name_that_people_use_too_is_a_tools_only_with_its_trigger_or_checkpoint() {
    let trigger = "CREATE DEFINER=`root`@`localhost` TRIGGER `pt_osc_d_t_ins` AFTER INSERT ON `d`.`t` FOR EACH ROW \
        REPLACE INTO `d`.`_t_new` (`id`) VALUES (NEW.`id`)";
    let swap = "RENAME TABLE t TO _t_old, _t_new TO t";
    let again = "DROP TABLE _t_old; CREATE TABLE _t_new LIKE t";
    check_all(
        "CREATE TABLE t (id INT KEY); CREATE TABLE _t_new LIKE t",
        &[
            (swap, "empty t, load t"),
            (&format!("{trigger}; {swap}"), ""),
            (&format!("{}; {swap}", trigger.replace("pt_osc", "own")), "empty t, load t"),
            (&format!("{trigger}; {swap}; {again}; {swap}"), "empty t, load t"),
            (&format!("{trigger}; DROP TABLE _t_new; CREATE TABLE _t_new LIKE t; {swap}"), "empty t, load t"),
            (&format!("CREATE TABLE _t_chkpnt (id INT); {swap}"), ""),
        ],
    );
}

#[test]
fn a_copy_that_may_refuse_rows_is_loaded() {
    let setup = "CREATE TABLE p (id INT KEY); \
        CREATE TABLE t (id INT KEY, n INT, u INT UNIQUE, s VARCHAR(9) COLLATE latin1_bin UNIQUE, w TEXT, UNIQUE (w(5))); \
        CREATE TABLE _t_gho LIKE t";
    let swap = |change| outcome(setup, &format!("ALTER TABLE _t_gho {change}; RENAME TABLE t TO _t_del, _t_gho TO t"));
    for change in [
        "MODIFY s VARCHAR(9) COLLATE latin1_swedish_ci",
        "MODIFY s VARCHAR(3) COLLATE latin1_bin",
        "MODIFY u INT NOT NULL",
        "MODIFY id TINYINT",
        "ADD UNIQUE (s(3))",
        "ADD UNIQUE (w(2))",
        "CHANGE n m INT, ADD UNIQUE (m)",
        "DROP PRIMARY KEY, ADD PRIMARY KEY (n)",
        "ADD CONSTRAINT c CHECK (n > 0)",
        "MODIFY n INT CHECK (n > 0)",
        "ADD FOREIGN KEY (n) REFERENCES p (id)",
        "PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (5))",
        "PARTITION BY LIST (id) (PARTITION a VALUES IN (5))",
        "FROBNICATE",
    ] {
        assert_eq!(swap(change), "t lost rows", "{change}");
    }
    for change in [
        "MODIFY id BIGINT, MODIFY s VARCHAR(20) COLLATE latin1_bin",
        "CHANGE n m INT, ADD KEY (s(3))",
        "DROP PRIMARY KEY, ADD UNIQUE (id, n)",
        "PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (5), PARTITION b VALUES LESS THAN MAXVALUE)",
        "PARTITION BY HASH (id)",
    ] {
        assert_eq!(swap(change), "", "{change}");
    }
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
