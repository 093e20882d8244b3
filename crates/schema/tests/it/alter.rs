//! `ALTER TABLE` with several clauses, and keys.

use crate::support::*;

const TABLE: &str = "CREATE TABLE t (a INT, b INT, c INT, PRIMARY KEY (A))";

#[track_caller]
fn check_clauses(cases: &[(&str, &str)]) {
    for (clauses, expected) in cases {
        for version in [MYSQL84, MARIADB] {
            check(version, TABLE, &[(&format!("ALTER TABLE t {clauses}"), expected)]);
        }
    }
}

#[test]
fn clauses_name_the_old_table_and_places_the_new_one() {
    check_clauses(&[
        ("CHANGE b c INT, CHANGE c b BIGINT", "a int, c int, b bigint | key a"),
        ("RENAME COLUMN a TO b, RENAME COLUMN b TO a", "b int, a int, c int | key b"),
        ("ADD x INT AFTER y, CHANGE b y INT", "a int, y int, x int, c int | key a"),
        ("ADD x INT AFTER y, CHANGE b y INT FIRST", "y int, a int, x int, c int | key a"),
        ("ADD b TEXT FIRST, DROP b", "b text, a int, c int | key a"),
        ("ADD x INT AFTER a, MODIFY a INT AFTER c", "x int, b int, c int, a int | key a"),
        ("ADD x INT, ADD y INT AFTER x, ADD z INT AFTER x", "a int, b int, c int, x int, z int, y int | key a"),
        ("ADD x INT FIRST, ADD y INT FIRST, MODIFY c INT FIRST", "c int, y int, x int, a int, b int | key a"),
        ("ADD COLUMN (x INT, KEY (x), y INT), DROP COLUMN b CASCADE", "a int, c int, x int, y int | key a"),
        ("MODIFY B BIGINT AFTER C", "a int, c int, B bigint | key a"),
        ("DROP t.b, ADD d.t.x INT, MODIFY .c TEXT", "a int, c text, x int | key a"),
        ("ADD first INT AFTER a, ADD after INT AFTER first", "a int, first int, after int, b int, c int | key a"),
    ]);
}

#[test]
fn the_primary_key_follows_its_columns() {
    check_clauses(&[
        ("CHANGE a z INT, CHANGE b a INT", "z int, a int, c int | key z"),
        ("DROP a", "b int, c int"),
        ("DROP a, ADD a INT", "b int, c int, a int | key a"),
        ("DROP a, CHANGE b a INT", "a int, c int"),
        ("CHANGE a z INT, ADD a INT", "z int, b int, c int, a int | key z"),
        ("CHANGE a z INT, ADD a INT FIRST", "a int, z int, b int, c int | key a"),
        ("ADD CONSTRAINT k PRIMARY KEY USING BTREE (c DESC, b(1)), DROP PRIMARY KEY", "a int, b int, c int | key c b"),
        ("DROP INDEX `primary`, MODIFY b INT KEY", "a int, b int, c int | key b"),
        ("DROP CONSTRAINT `PRIMARY`", "a int, b int, c int"),
    ]);
    check(MYSQL84, TABLE, &[("DROP INDEX `PRIMARY` ON t ALGORITHM=COPY", "a int, b int, c int")]);
}

#[test]
fn clauses_that_shape_nothing_do_not_hide_those_that_do() {
    let clauses = [
        "ALGORITHM=COPY, LOCK DEFAULT, FORCE, DISABLE KEYS, WITHOUT VALIDATION",
        "ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE 8 COMMENT 'CHARSET=latin1' UNION=(p, q) PAGE_COMPRESSED=1",
        "ALTER COLUMN b SET DEFAULT (1), ALTER c DROP DEFAULT, ALTER INDEX i INVISIBLE, ALTER CHECK b NOT ENFORCED",
        "DROP CHECK b, DROP FOREIGN KEY b, DROP INDEX b, DROP CONSTRAINT b, RENAME INDEX b TO c",
        "ADD INDEX b (b DESC) COMMENT ',', ADD FULLTEXT (c), ADD UNIQUE u (b, (LOWER(c))), ADD CONSTRAINT CHECK (b)",
        "ADD CONSTRAINT f FOREIGN KEY (b) REFERENCES p (id) ON DELETE CASCADE",
    ];
    let grown = "a int, b int, c int, x int | key a";
    clauses.iter().for_each(|clauses| check_clauses(&[(&format!("{clauses}, ADD x INT"), grown)]));
    check_clauses(&[
        ("ADD x INT, ORDER BY b, c DESC", grown),
        ("ADD x INT REMOVE PARTITIONING", grown),
        (
            "ADD x INT PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (1), PARTITION q VALUES LESS THAN (2))",
            grown,
        ),
    ]);
}

#[test]
fn a_statement_that_does_not_fit_marks_the_table_unknown() {
    let misfits = ["DROP x", "MODIFY x INT", "ADD b INT", "ADD x INT AFTER y", "ADD PRIMARY KEY (b)", "NOVEL CLAUSE"];
    check_clauses(&misfits.map(|clauses| (clauses, "unknown")));

    let mut follower = Follower::new(MYSQL84);
    let applied = follower.run(TABLE).apply("ALTER TABLE t NOVEL 'secret', RENAME TO u");
    let reasons: Vec<_> = applied.unknown.iter().map(|(name, reason)| format!("{name}: {reason}")).collect();
    assert_eq!(reasons, ["t", "u"].map(|name| format!("d.{name}: the DDL parser did not expect \"NOVEL\"")));
}

#[test]
fn only_a_new_definition_clears_the_mark() {
    let cases = [
        ("CREATE TABLE IF NOT EXISTS t (x INT)", "unknown"),
        ("ALTER TABLE t ADD x INT", "unknown"),
        ("RENAME TABLE t TO u; CREATE TABLE t LIKE u", "unknown"),
        ("RENAME TABLE t TO u", "absent"),
        ("ALTER TABLE t RENAME u", "absent"),
        ("DROP TABLE t; CREATE TABLE IF NOT EXISTS t (x INT)", "x int"),
    ];
    check(MYSQL84, "CREATE TABLE t (a NOVEL)", &cases);
}

#[test]
fn a_generated_primary_key_stays_in_front() {
    let setup = "CREATE TABLE t (my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY, a INT)";
    let cases = [
        ("ALTER TABLE t ADD b DATE FIRST", "my_row_id bigint unsigned, b date, a int | key my_row_id"),
        ("ALTER TABLE t ADD b BIGINT FIRST", "unknown"),
    ];
    check(MYSQL84, setup, &cases);
}

#[test]
fn mysql_converts_to_the_default_of_the_session() {
    for (version, expected) in [(MYSQL84, "a char"), (MARIADB, "a char koi8r")] {
        let script = "CREATE TABLE o.t (a CHAR); ALTER TABLE o.t CONVERT TO CHARSET DEFAULT; RENAME TABLE o.t TO t";
        check(version, "CREATE DATABASE o CHARSET koi8r", &[(script, expected)]);
    }
}

#[test]
fn a_collation_option_keeps_mariadb_from_converting_the_default() {
    let script = "ALTER TABLE t CONVERT TO CHARSET ujis, COLLATE DEFAULT; ALTER TABLE t ADD b CHAR";
    check(MARIADB, "CREATE TABLE t (a CHAR) CHARSET latin1", &[(script, "a char ujis, b char latin1")]);
}

#[test]
fn a_conditional_drop_of_a_constraint_spares_keys() {
    let mut follower = Follower::new(MARIADB);
    follower.run("CREATE TABLE t (a BLOB, UNIQUE k (a)); ALTER TABLE t DROP CONSTRAINT IF EXISTS k");
    assert_eq!(follower.catalog.table("d", "t").unwrap().max_hash_columns(), 1);
}
