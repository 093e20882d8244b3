//! The case of names, snapshots, and the stored format.

use rowtide_schema::{Catalog, Edit, NameCase};

use crate::support::*;

#[test]
fn names_follow_lower_case_table_names() {
    let cases = [
        (NameCase::Sensitive, "create d.Éa", "", None),
        (NameCase::Lowered, "create d.éa", "alter d.éa d.éa", Some("d.éa")),
        (NameCase::Insensitive, "create d.Éa", "alter d.Éa d.Éa", Some("d.Éa")),
    ];
    for (name_case, created, altered, found) in cases {
        let mut follower = Follower::with_name_case(MYSQL84, name_case);
        assert_eq!(follower.messages("CREATE TABLE Éa (Id INT)"), created);
        assert_eq!(follower.messages("ALTER TABLE D.ÉA ADD b INT"), altered);
        assert_eq!(follower.catalog.table("D", "éA").map(|table| table.name.to_string()).as_deref(), found);
    }
    let mut follower = Follower::with_name_case(MARIADB, NameCase::Insensitive);
    assert_eq!(follower.run("CREATE TABLE t (a INT)").messages("RENAME TABLE t TO T"), "alter d.t d.T");
    assert_eq!(follower.shape("t"), "a int");
}

#[test]
fn a_statement_that_changes_nothing_gives_no_edits() {
    let mut follower = Follower::new(MYSQL84);
    follower.run("CREATE TABLE t (a INT)");
    for sql in ["ALTER TABLE t MODIFY a INT COMMENT 'c'", "ALTER DATABASE d CHARSET utf8mb4", "DROP TABLE IF EXISTS u"]
    {
        assert_eq!(follower.apply(sql).edits, [], "{sql}");
    }
}

/// History that earlier releases stored must stay readable: this text may gain lines, but never lose or change one.
const STORED: &str = r#"
{"reset":{"name_case":"sensitive"}}
{"put_database":{"name":"d","charset":"utf8mb4"}}
{"put_table":{"name":{"database":"d","table":"t"},"charset":"utf8mb4","columns":[{"name":"a","type":{"int":{"size":"big","unsigned":true}}},{"name":"b","type":{"var_char":{"charset":"utf8"}},"length":9},{"name":"c","type":{"enum":{"labels":["x"],"charset":"utf8mb4"}}},{"name":"d","type":{"date_time":{"fraction":3}}},{"name":"e","type":{"json_text":{"size":"long","charset":"utf8mb4"}}},{"name":"f","type":{"geometry":"multi_point"}},{"name":"g","type":"inet6"}],"primary_key":[0],"kind":{"versioned":{"row_end":null}},"unique_keys":[{"name":"k","columns":[1],"using_hash":true}]}}
{"mark_unknown":{"database":"d","table":"u"}}
{"mark_database_unknown":{"name":"o"}}
{"put_temporary_table":{"thread_id":0,"name":{"database":"d","table":"v"}}}
"#;

#[test]
fn a_snapshot_is_stored_in_a_fixed_format_and_rebuilds_the_catalog() {
    let mut follower = Follower::new(MARIADB);
    follower.run(
        "CREATE TABLE t (a SERIAL PRIMARY KEY, b NVARCHAR(9), c ENUM('x'), d DATETIME(3), e JSON, f MULTIPOINT, \
         g INET6, UNIQUE k (b) USING HASH) WITH SYSTEM VERSIONING; \
         CREATE TABLE u (a NOVEL); CREATE DATABASE o NOVEL; CREATE TEMPORARY TABLE v (a INT)",
    );
    let lines: Vec<_> = follower.catalog.snapshot().map(|edit| serde_json::to_string(&edit).unwrap()).collect();
    assert_eq!(lines.join("\n"), STORED.trim());

    let mut other = Catalog::new(NameCase::Lowered);
    other.replay(&Edit::MarkDatabaseUnknown { name: "stale".into() });
    lines.iter().for_each(|line| other.replay(&serde_json::from_str(line).unwrap()));
    assert_eq!(other, follower.catalog);
}
