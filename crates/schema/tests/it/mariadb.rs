//! What only MariaDB has.

use crate::support::*;

#[test]
fn conditions_look_at_the_old_table() {
    let cases = [
        (
            "ALTER TABLE t ADD IF NOT EXISTS b TEXT FIRST, ADD COLUMN IF NOT EXISTS (a TEXT, c INT)",
            "a int, b int, c int",
        ),
        ("ALTER TABLE t ADD IF NOT EXISTS c INT, ADD IF NOT EXISTS c TEXT", "a int, b int, c int"),
        ("ALTER TABLE t DROP b, ADD IF NOT EXISTS b TEXT", "a int"),
        ("ALTER TABLE t CHANGE IF EXISTS z c INT, ADD IF NOT EXISTS c TEXT", "a int, b int"),
        ("ALTER TABLE t CHANGE b c INT, ADD IF NOT EXISTS c TEXT, ADD IF NOT EXISTS b TEXT", "a int, c int"),
        ("ALTER TABLE t ADD c INT, MODIFY IF EXISTS c TEXT, RENAME COLUMN IF EXISTS x TO y", "a int, b int, c int"),
        ("ALTER TABLE t DROP IF EXISTS b, DROP COLUMN IF EXISTS b, DROP IF EXISTS x", "a int"),
        ("ALTER TABLE t ADD c INT FIRST, MODIFY c TEXT", "a int, b int, c text"),
        ("ALTER TABLE t ADD IF NOT EXISTS a INT PRIMARY KEY", "a int, b int | key a"),
        ("ALTER TABLE t ADD PRIMARY KEY (a); ALTER TABLE t ADD PRIMARY KEY IF NOT EXISTS (b)", "a int, b int | key a"),
        (
            "ALTER TABLE t ADD PRIMARY KEY (a); ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY IF NOT EXISTS (b)",
            "a int, b int",
        ),
        ("RENAME TABLE IF EXISTS missing TO t; ALTER TABLE IF EXISTS missing RENAME t", "a int, b int"),
    ];
    check(MARIADB, "CREATE TABLE t (a INT, b INT)", &cases);
}

#[test]
fn statement_forms() {
    let cases = [
        ("CREATE OR REPLACE TABLE t (x INT AS (1) PERSISTENT)", "x int"),
        ("SET STATEMENT a = 5, b = (1) FOR ALTER ONLINE IGNORE TABLE t WAIT 5 ADD x INT", "a int, x int"),
        ("SET STATEMENT sql_mode = '' FOR ALTER TABLE t NOWAIT ADD x ENUM(\"y\")", "a int, x enum(y)"),
        ("SET STATEMENT sql_mode = '' FOR ALTER TABLE t ADD x REAL", "unknown"),
        ("RENAME TABLE t WAIT 5 TO u", "absent"),
        ("CREATE OR REPLACE DATABASE d", "absent"),
        ("RENAME TABLE t TO u; ALTER TABLE u CONVERT PARTITION p TO TABLE t", "a int"),
        ("ALTER TABLE u CONVERT TABLE t TO PARTITION p VALUES LESS THAN (9)", "absent"),
        ("ALTER TABLE u EXCHANGE PARTITION p WITH TABLE t", "a int"),
        ("DROP SEQUENCE IF EXISTS t; DROP VIEW IF EXISTS t", "a int"),
        ("CREATE OR REPLACE SEQUENCE t START WITH 5; ALTER SEQUENCE t RESTART", "sequence"),
        ("CREATE OR REPLACE SEQUENCE t; DROP SEQUENCE IF EXISTS t", "absent"),
        ("ALTER TABLE t SEQUENCE=1", "sequence"),
    ];
    check(MARIADB, "CREATE TABLE t (a INT)", &cases);
}

#[test]
fn json_is_text_with_its_own_check() {
    let cases = [
        ("CREATE TABLE t (j JSON) CHARSET latin1", "j json"),
        ("CREATE TABLE t (j TEXT ASCII CHECK ((json_valid(t.`J`))))", "j json latin1"),
        ("CREATE TABLE t (j JSON CHECK (length(j) < 9))", "j longtext"),
        ("CREATE TABLE t (j TEXT, k TEXT CHECK (json_valid(j)), CHECK (json_valid(j)))", "j text, k text"),
        ("CREATE TABLE t (j TEXT CHECK (json_valid(j) OR 1))", "j text"),
        (
            "CREATE TABLE t (j JSON, k JSON); ALTER TABLE t RENAME COLUMN j TO i, MODIFY k LONGTEXT",
            "i json, k longtext",
        ),
        ("CREATE TABLE t (j JSON); ALTER TABLE t CONVERT TO CHARSET latin1", "j json latin1"),
        ("CREATE TABLE t (j JSON); ALTER TABLE t CONVERT TO CHARSET binary", "j longblob"),
    ];
    check(MARIADB, "", &cases);
    check(MYSQL84, "", &[("CREATE TABLE t (j TEXT CHECK (json_valid(j)))", "j text")]);
}

#[test]
fn system_versioning_and_periods() {
    let cases = [
        (
            "CREATE TABLE t (a INT KEY) WITH SYSTEM VERSIONING; ALTER TABLE t ADD b INT",
            "a int, b int | key a | versioned",
        ),
        ("CREATE TABLE t (a INT WITH SYSTEM VERSIONING)", "a int | versioned"),
        ("CREATE TABLE t (a INT WITHOUT SYSTEM VERSIONING); ALTER TABLE t ADD SYSTEM VERSIONING", "a int | versioned"),
        ("CREATE TABLE t (a INT) WITH SYSTEM VERSIONING; ALTER TABLE t DROP SYSTEM VERSIONING", "a int"),
        (
            "CREATE TABLE t (a INT, s DATE, e DATE, PERIOD FOR p (s, e), PRIMARY KEY (a, p WITHOUT OVERLAPS))",
            "a int, s date, e date | key a e s",
        ),
        (
            "CREATE TABLE t (a INT, s DATE, e DATE, PERIOD FOR p (s, e), PRIMARY KEY (a, p WITHOUT OVERLAPS)); \
             ALTER TABLE t DROP a",
            "unknown",
        ),
    ];
    check(MARIADB, "", &cases);

    let explicit = "CREATE TABLE t (a INT KEY, s BIGINT AS ROW START, e BIGINT GENERATED ALWAYS AS ROW END, \
                    PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING";
    let cases = [
        (
            "ALTER TABLE t RENAME COLUMN e TO z, ADD b INT FIRST",
            "b int, a int, s bigint, z bigint | key a | versioned by z",
        ),
        ("ALTER TABLE t DROP s, DROP e, DROP PERIOD FOR SYSTEM_TIME, DROP SYSTEM VERSIONING", "a int | key a"),
        (
            "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (a, e)",
            "a int, s bigint, e bigint | key a | versioned by e",
        ),
        ("ALTER TABLE t DROP s, DROP e", "unknown"),
    ];
    check(MARIADB, explicit, &cases);
}

#[test]
fn hash_columns_are_never_underestimated() {
    let mut follower = Follower::new(MARIADB);
    let steps = [
        ("CREATE TABLE t (a INT UNIQUE, v VARCHAR(99) UNIQUE, h TEXT, UNIQUE KEY k (h))", 1),
        ("CREATE UNIQUE INDEX IF NOT EXISTS k ON t (h); ALTER TABLE t ADD CONSTRAINT c UNIQUE (a) USING HASH", 2),
        ("ALTER TABLE t MODIFY v VARCHAR(300), RENAME INDEX k TO l", 3),
        ("DROP INDEX k ON t; DROP INDEX c ON t", 2),
        ("CREATE OR REPLACE INDEX l ON t (a)", 1),
        // The server chose the name of this key, so `v` may as well be that of a plain index.
        ("DROP INDEX v ON t", 1),
        ("ALTER TABLE t DROP v", 0),
    ];
    for (script, expected) in steps {
        assert_eq!(follower.run(script).catalog.table("d", "t").unwrap().max_hash_columns(), expected, "{script}");
    }
}

#[test]
fn a_second_change_of_one_name_goes_to_the_added_column() {
    let script = "ALTER TABLE t CHANGE a b INT, ADD a DOUBLE, CHANGE a a TIME, CHANGE a a TEXT";
    check(MARIADB, "CREATE TABLE t (a DATE)", &[(script, "b int, a text")]);
}

#[test]
fn a_conditional_drop_of_a_constraint_finds_the_primary_key() {
    check(MARIADB, "CREATE TABLE t (a INT KEY)", &[("ALTER TABLE t DROP CONSTRAINT IF EXISTS `PRIMARY`", "a int")]);
}

#[test]
fn a_key_that_is_passed_over_may_name_columns_that_are_gone() {
    let script = "ALTER TABLE t ADD UNIQUE IF NOT EXISTS (a), CHANGE a b DATE";
    check(MARIADB, "CREATE TABLE t (a INT UNIQUE)", &[(script, "b date")]);
}

#[test]
fn a_condition_sees_hidden_columns() {
    let script = "ALTER TABLE t ADD IF NOT EXISTS (ROW_START INT, row_end INT, b INT)";
    check(MARIADB, "CREATE TABLE t (a INT) WITH SYSTEM VERSIONING", &[(script, "a int, b int | versioned")]);
    let script = "ALTER TABLE t ADD IF NOT EXISTS DB_ROW_HASH_1 INT";
    check(MARIADB, "CREATE TABLE t (a BLOB UNIQUE)", &[(script, "unknown")]);
    check(MARIADB, "CREATE TABLE t (a BLOB)", &[(script, "a blob, DB_ROW_HASH_1 int")]);
}
