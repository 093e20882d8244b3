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

/// The same holds for the details, which later releases store too.
const STORED_DETAILS: &str = r#"
{"reset":{"name_case":"sensitive"}}
{"drop_table":{"database":"d","table":"gone"}}
{"put_database":{"name":"d","charset":"utf8mb4","collation":"utf8mb4_general_ci"}}
{"put_table":{"name":{"database":"d","table":"t"},"charset":"utf8mb4","columns":[{"name":"a","type":{"int":{"size":"normal"}},"display_width":4,"nullable":false,"auto_increment":true},{"name":"b","type":"decimal","precision":5,"scale":2,"unsigned":true,"zerofill":true,"nullable":true,"default":{"literal":"1.00"},"spelling":{"default":"1"}},{"name":"c","type":{"char":{"charset":"binary"}},"length":2,"nullable":true,"default":{"bytes":[1,0]}},{"name":"d","type":{"date_time":{"fraction":0}},"nullable":true,"default":"current_timestamp","on_update_now":true},{"name":"e","type":{"char":{"charset":"utf8mb4"}},"length":9,"nullable":true,"collation":"utf8mb4_general_ci","default":{"expression":"(a + 1)"}},{"name":"f","type":"date","nullable":true,"generated":{"expression":"d","stored":true}}],"unique_keys":[{"columns":[4],"is_certain":true,"is_partial":true,"named_after":"e"}],"collation":"utf8mb4_general_ci","foreign_keys":[{"name":"t_ibfk_1","columns":[0],"parent":{"database":"d","table":"p"},"parent_columns":["id"],"on_delete":"cascade","on_update":"set_null"}],"partitioning":{"method":"list","expression":"a","partitions":[{"name":"p","limits":[{"number":1},"null",{"text":"x"},"max_value"]},{"name":"q","limits":["unknown"]}]},"is_detailed":true}}
"#;

/// The catalog that `stored` gives, which must store itself in the same words.
fn reopened(stored: &str) -> Catalog {
    let mut catalog = Catalog::new(NameCase::Lowered);
    catalog.replay(&Edit::MarkDatabaseUnknown { name: "stale".into() });
    stored.trim().lines().for_each(|line| catalog.replay(&serde_json::from_str(line).unwrap()));
    let lines: Vec<_> = catalog.snapshot().map(|edit| serde_json::to_string(&edit).unwrap()).collect();
    assert_eq!(lines.join("\n"), stored.trim());
    catalog
}

#[test]
fn a_snapshot_without_details_opens_and_admits_to_that() {
    let mut follower = Follower::new(MARIADB);
    follower.run(
        "CREATE TABLE t (a SERIAL PRIMARY KEY, b NVARCHAR(9), c ENUM('x'), d DATETIME(3), e JSON, f MULTIPOINT, \
         g INET6, UNIQUE k (b) USING HASH) WITH SYSTEM VERSIONING",
    );
    let catalog = reopened(STORED);
    let stored = catalog.table("d", "t").unwrap();
    let followed = follower.catalog.table("d", "t").unwrap();
    assert_eq!(stored.difference_from(followed), None);
    assert!(stored.lacks_details() && !followed.lacks_details());
    assert_eq!(stored.with_details_of(followed), **followed);
}

#[test]
fn a_snapshot_is_stored_in_a_fixed_format_and_rebuilds_the_catalog() {
    let mut follower = Follower::new(MARIADB);
    follower.run(
        "CREATE TABLE gone (a INT); DROP TABLE gone; \
         CREATE TABLE t (a INT(4) AUTO_INCREMENT REFERENCES p (id) ON DELETE CASCADE ON UPDATE SET NULL, \
         b DEC(5,2) ZEROFILL DEFAULT 1, c BINARY(2) DEFAULT x'01', d DATETIME DEFAULT NOW() ON UPDATE NOW(), \
         e CHAR(9) DEFAULT (a + 1), f DATE AS (d) STORED, UNIQUE (e(3))) \
         PARTITION BY LIST (a) (PARTITION p VALUES IN (1, NULL, 'x', MAXVALUE), PARTITION q DEFAULT)",
    );
    assert_eq!(reopened(STORED_DETAILS), follower.catalog);
}
