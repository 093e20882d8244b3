//! Foreign keys, unique keys, defaults and generated columns. The random statements check far more of them on real servers.

use rowtide_binlog::{Flavor, ServerVersion};
use rowtide_schema::{DefaultValue, NameCase, Script, Table, TableName};

use crate::support::*;

const MYSQL96: ServerVersion = ServerVersion { flavor: Flavor::MySql, number: 90600 };

fn table(version: ServerVersion, script: &str) -> Table {
    Table::clone(Follower::new(version).run(script).catalog.table("d", "t").unwrap())
}

fn foreign_keys(table: &Table) -> String {
    let keys = table.foreign_keys.iter().map(|key| {
        let columns: Vec<_> = key.columns.iter().map(|&index| &*table.columns[index].name).collect();
        format!("{}({}) {}({})", key.name, columns.join(" "), key.parent, key.parent_columns.join(" "))
    });
    keys.chain((!table.is_detailed).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ")
}

#[test]
fn foreign_keys_are_named_and_followed_as_each_server_does() {
    const SETUP: &str = "CREATE TABLE p (id INT KEY); CREATE TABLE c (a INT, b INT, FOREIGN KEY (a) REFERENCES p (id))";
    let inline = "CREATE TABLE t (id INT REFERENCES p)";
    let indexed = "CREATE TABLE t (a INT, FOREIGN KEY i (a) REFERENCES e.p (x))";
    let cases = [
        (MYSQL84, inline, ""),
        (MYSQL96, inline, "t_ibfk_1(id) d.p(id)"),
        (MARIADB, inline, "t_ibfk_1(id) d.p(id)"),
        (MYSQL84, indexed, "t_ibfk_1(a) e.p(x)"),
        (MARIADB, indexed, "i(a) e.p(x)"),
        (MYSQL84, "CREATE TABLE t LIKE c", ""),
        (MYSQL84, "CREATE TABLE t (a INT) ENGINE MyISAM; ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p (id)", ""),
        (MYSQL84, "RENAME TABLE c TO t, p TO q; ALTER TABLE q CHANGE id n INT", "t_ibfk_1(a) d.q(n)"),
        (MYSQL84, "DROP TABLE p; ALTER TABLE c RENAME t, CHANGE a z INT AFTER b", "t_ibfk_1(z) d.p(id)"),
        (
            MYSQL84,
            "ALTER TABLE c DROP CONSTRAINT C_IBFK_1, ADD FOREIGN KEY (b) REFERENCES c (a); RENAME TABLE c TO t",
            "t_ibfk_2(b) d.t(a)",
        ),
        // The key that was dropped may have been the one that is listed.
        (MARIADB, "ALTER TABLE c DROP FOREIGN KEY `1`, RENAME t", "…"),
    ];
    for (version, script, expected) in cases {
        assert_eq!(foreign_keys(&table(version, &format!("{SETUP}; {script}"))), expected, "{version}: {script}");
    }
}

#[test]
fn a_parent_knows_its_children_until_they_go() {
    let mut follower = Follower::with_name_case(MYSQL84, NameCase::Insensitive);
    follower.run("CREATE TABLE c (a INT, FOREIGN KEY (a) REFERENCES P (id), FOREIGN KEY (a) REFERENCES p (u))");
    for (sql, count) in [
        ("DO 1", 1),
        ("RENAME TABLE c TO e", 1),
        ("ALTER TABLE e DROP FOREIGN KEY e_ibfk_1", 1),
        ("DROP DATABASE d", 0),
    ] {
        assert_eq!(follower.run(sql).catalog.children_of(&TableName::new("D", "p")).count(), count, "{sql}");
    }
}

#[test]
fn only_a_certain_key_over_whole_columns_without_nulls_is_a_candidate() {
    const SETUP: &str = "CREATE TABLE t (a INT, b CHAR(9) NOT NULL, c INT NOT NULL UNIQUE, UNIQUE (a), UNIQUE (b(3)))";
    let cases: [(&str, &[&[usize]]); 6] = [
        ("DO 1", &[&[2]]),
        ("ALTER TABLE t MODIFY a INT NOT NULL, ADD UNIQUE k (b(9), c)", &[&[0], &[1, 2], &[2]]),
        ("ALTER TABLE t ADD UNIQUE (b, (c + 1)), DROP INDEX other", &[&[2]]),
        ("ALTER TABLE t RENAME COLUMN c TO z; DROP INDEX C ON t", &[]),
        ("ALTER TABLE t DROP KEY c_2", &[]),
        ("ALTER TABLE t RENAME KEY c TO k", &[]),
    ];
    for (script, expected) in cases {
        assert_eq!(table(MYSQL84, &format!("{SETUP}; {script}")).candidate_keys(), expected, "{script}");
    }
}

#[test]
fn a_default_is_a_value_only_where_its_meaning_is_plain() {
    let cases = [
        ("INT DEFAULT NULL", "none"),
        ("INT DEFAULT '-007'", "-7"),
        ("BOOL DEFAULT TRUE", "1"),
        ("INT DEFAULT 1.5", "SQL 1.5"),
        ("DECIMAL(5,2) DEFAULT .5", "0.50"),
        ("BIT(9) DEFAULT b'100000001'", "257"),
        ("CHAR(9) DEFAULT 'it''s' ' '", "it's"),
        ("VARCHAR(30) DEFAULT 'CURRENT_TIMESTAMP'", "CURRENT_TIMESTAMP"),
        ("VARCHAR(9) CHARSET ascii DEFAULT 'é'", "Unknown"),
        ("VARBINARY(9) DEFAULT 'a'", "Bytes([97])"),
        ("SET('a','b') DEFAULT 'b,a'", "a,b"),
        ("DATETIME(2) DEFAULT '2025-01-31'", "2025-01-31 00:00:00.00"),
        ("TIMESTAMP DEFAULT '2025-01-31'", "SQL '2025-01-31'"),
        ("DATETIME(3) DEFAULT NOW(3)", "CurrentTimestamp"),
        ("TEXT DEFAULT (CONCAT(\"a\", /* b */ UUID()))", "SQL (CONCAT('a', UUID()))"),
    ];
    for (declared, expected) in cases {
        let shown = match table(MYSQL84, &format!("CREATE TABLE t (c {declared})")).columns[0].default.as_deref() {
            None => "none".to_owned(),
            Some(DefaultValue::Literal(text)) => text.to_string(),
            Some(DefaultValue::Expression(expression)) => format!("SQL {expression}"),
            Some(other) => format!("{other:?}"),
        };
        assert_eq!(shown, expected, "{declared}");
    }
}

#[test]
fn a_generated_column_keeps_its_sources_through_renames() {
    let script = "CREATE TABLE t (a INT, length INT, c INT, g INT AS (a + LENGTH('c')), h INT AS (`g` * c)); \
                  ALTER TABLE t CHANGE a c INT, CHANGE c `a b` INT FIRST";
    let table = table(MARIADB, script);
    assert_eq!((table.sources_of(3), table.sources_of(4)), (vec![1], vec![0, 1, 3]));
}

#[test]
fn a_dump_gives_the_details() {
    let dump = "/*!40103 SET TIME_ZONE='+00:00' */; USE d;
        CREATE TABLE `t` (`a` char(3) NOT NULL DEFAULT '?', `b` timestamp NULL DEFAULT '2025-01-31 01:02:03',
          UNIQUE KEY `a` (`a`), CONSTRAINT `f` FOREIGN KEY (`a`) REFERENCES `p` (`id`) ON DELETE CASCADE
        ) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;";
    let script = Script::read(dump, MYSQL84, NameCase::Sensitive).unwrap();
    let table = script.catalog.table("d", "t").unwrap();
    assert_eq!((&*foreign_keys(table), table.candidate_keys()), ("f(a) d.p(id)", vec![&[0][..]]));
    assert_eq!(table.columns[0].collation.unwrap().name(), "utf8mb4_bin");
    let defaults: Vec<_> = table.columns.iter().map(|column| column.default.as_deref().unwrap()).collect();
    assert_eq!(defaults, [&DefaultValue::Unknown, &DefaultValue::Literal("2025-01-31 01:02:03".into())]);
}
