//! No text makes the parser panic, or leaves the catalog out of step with its edits.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rowtide_charset::Charset;
use rowtide_schema::{NameCase, Statement, Table, TableKind};

use crate::support::*;

const SEEDS: &[&str] = &[
    "CREATE TABLE u ( a INT KEY , b ENUM ( 'x' , 0x41 ) CHARSET latin1 , c TEXT ( 9 ) , UNIQUE k ( c ) ) CHARSET gbk",
    "CREATE OR REPLACE TABLE t ( a INT KEY , b BIGINT AS ROW END , c JSON ) WITH SYSTEM VERSIONING",
    "ALTER TABLE t ADD x VARCHAR ( 9 ) DEFAULT 'x' AFTER a , CHANGE b y INT FIRST , DROP c , RENAME u",
    "ALTER TABLE t DROP PRIMARY KEY , ADD PRIMARY KEY ( b , a ) , CONVERT TO CHARSET utf8 , ADD UNIQUE ( c )",
    "ALTER TABLE t RENAME COLUMN a TO b , RENAME COLUMN b TO a /*!50100 PARTITION BY KEY ( a ) */",
    "SET STATEMENT sql_mode = '' FOR ALTER TABLE t CONVERT PARTITION p TO TABLE u",
    "ALTER TABLE t ADD FOREIGN KEY f ( b ) REFERENCES t ( a ) ON DELETE CASCADE , DROP FOREIGN KEY t_ibfk_1",
    "ALTER TABLE t ADD g INT AS ( a + b ) , ALTER b SET DEFAULT - 1.50 , ADD h TIME ( 2 ) DEFAULT '01:02:03.4'",
    "ALTER TABLE t PARTITION BY RANGE ( a ) ( PARTITION p VALUES LESS THAN ( TO_DAYS ( '2020-01-01' ) ) )",
    "ALTER TABLE t REORGANIZE PARTITION p INTO ( PARTITION q VALUES IN ( 1 , NULL ) , PARTITION p VALUES IN ( 2 ) )",
    "ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u",
    "CREATE TABLE IF NOT EXISTS u LIKE t",
    "CREATE TEMPORARY TABLE t ( a INT )",
    "RENAME TABLE t TO T , u TO t",
    "DROP TABLE IF EXISTS t , d . u",
    "CREATE DATABASE d COLLATE latin1_bin",
    "UPDATE t JOIN ( u , v ) SET a = 1",
];

#[rustfmt::skip]
const DEBRIS: &[&str] = &[
    "'", "\"", "`", "[", "\\", "/*", "/*!", "/*M!1", "/*!12345é", "*/", "--", "#", ".", "1e", ".5", "x'é", "b'2'", "(",
    ")", "{", ";", "é", "\0", "99999999999", "",
];

/// A valid statement with a few of its words replaced, or arbitrary bytes.
fn text() -> impl Strategy<Value = Vec<u8>> {
    let words: Vec<_> = SEEDS.iter().flat_map(|seed| seed.split(' ')).collect();
    let word = prop_oneof![prop::sample::select(words), prop::sample::select(DEBRIS)];
    let changes = prop::collection::vec((any::<prop::sample::Index>(), word), 0..3);
    let damaged = (prop::sample::select(SEEDS), changes).prop_map(|(seed, changes)| {
        let mut words: Vec<_> = seed.split(' ').collect();
        changes.into_iter().for_each(|(index, word)| *index.get_mut(&mut words) = word);
        words.join(" ").into_bytes()
    });
    prop_oneof![9 => damaged, 1 => any::<Vec<u8>>()]
}

fn indexes(table: &Table) -> impl Iterator<Item = usize> {
    let row_end = if let TableKind::Versioned { row_end } = table.kind { row_end } else { None };
    let foreign = table.foreign_keys.iter().flat_map(|key| &key.columns);
    table
        .unique_keys
        .iter()
        .flat_map(|key| &key.columns)
        .chain(foreign)
        .chain(&table.primary_key)
        .copied()
        .chain(row_end)
}

fn config() -> Config {
    Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_text_is_survived_and_changes_only_its_scope(
        version in prop::sample::select(&[MYSQL57, MYSQL84, MARIADB]),
        name_case in prop::sample::select(&[NameCase::Sensitive, NameCase::Lowered, NameCase::Insensitive]),
        client in prop::sample::select(&["utf8mb4", "latin1", "gbk", "binary"]),
        sql_mode: u64,
        script in prop::collection::vec((text(), prop::bool::weighted(0.1)), 1..6),
    ) {
        let mut follower = Follower::with_name_case(version, name_case);
        follower.run("CREATE TABLE t (a INT KEY, b INT, c TEXT UNIQUE)");
        follower.session.sql_mode = sql_mode;
        follower.session.client_charset = Charset::from_name(client).unwrap();
        for (text, thread_specific) in script {
            follower.session.thread_specific = thread_specific;
            let before = follower.catalog.clone();
            follower.apply(&text);
            let statement = Statement::new(&text, &follower.session);
            for table in follower.catalog.tables() {
                prop_assert!(indexes(table).all(|index| index < table.columns.len()));
                let old = before.table(&table.name.database, &table.name.table);
                let same = old.is_some_and(|old| old.difference_from(table).is_none());
                prop_assert!(same || statement.may_redefine(&table.name, name_case));
            }
        }
    }
}

#[test]
fn nesting_has_no_limit() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(200_000), close.repeat(200_000));
    let (brackets, cases) = (nested("(", ")"), nested("CASE ", " END "));
    let sql = format!("CREATE TABLE t (a INT CHECK {brackets}, b INT DEFAULT {cases})");
    assert_eq!(Follower::new(MARIADB).run(&sql).shape("t"), "a int, b int");
}

#[test]
fn an_absurd_number_of_columns_marks_the_table_unknown() {
    let sql = format!("CREATE TABLE t ({}z INT)", "a INT,".repeat(10_000));
    assert_eq!(Follower::new(MYSQL84).run(&sql).shape("t"), "unknown");
}
