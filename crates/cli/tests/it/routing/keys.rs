//! Which columns are a table's key, and what becomes of an update that changes them.

use super::{SERVER, changes, instance, lines_with};
use crate::operate::Checks;
use crate::scripts::set_script;

#[test]
fn a_changed_key_is_a_delete_and_a_whole_insert_or_else_stays_an_update() {
    let mut split = instance("moves").with("key_changes", "split").started();
    let mut scripted = instance("moves").with("key_changes", "split");
    set_script(&mut scripted, "function process_row(row) { row.data.get('id'); }").start();
    let mut plain = instance("moves").started();
    SERVER.script(
        r#"CREATE DATABASE moves; USE moves; CREATE TABLE t (id INT PRIMARY KEY, a CHAR(1), j JSON);
        INSERT INTO t VALUES (1, 'a', '[1,"a text that is longer than its change"]');
        SET binlog_row_value_options = PARTIAL_JSON;
        UPDATE t SET id = 2, j = JSON_REPLACE(j, '$[0]', 2);
        UPDATE t SET j = NULL;
        SET binlog_row_image = MINIMAL;
        UPDATE t SET id = 3;
        UPDATE t SET id = 4, a = 'b', j = '0';"#,
    );
    let expected = [
        "insert,commit:true,data:{id:1,a:a,j:[1,a text that is longer than its change]}",
        "delete,xoffset:0,data:{id:1,a:a,j:[1,a text that is longer than its change]}",
        "insert,commit:true,data:{id:2,a:a,j:[2,a text that is longer than its change]}",
        "update,commit:true,data:{id:2,a:a,j:null},old:{j:[2,a text that is longer than its change]}",
        "update,xoffset:0,data:{id:3},old:{id:2}",
        "delete,commit:true,data:{id:2}",
        "delete,xoffset:0,data:{id:3}",
        "insert,commit:true,data:{id:4,a:b,j:0}",
    ];
    assert_eq!(changes(&mut split, "moves"), expected);
    assert_eq!(changes(&mut scripted, "moves"), expected);
    assert!(split.log().contains("binlog_row_image=FULL"));
    assert!(changes(&mut plain, "moves")[1..].iter().all(|change| change.starts_with("update")));
}

#[test]
fn a_row_that_crosses_a_rule_on_values_is_deleted_or_inserted() {
    let filter = "exclude: *.*, include: probe.*, include: crossing.t.state=open";
    let filtered = || instance("crossing").with("filter", filter);
    let mut split = filtered().with("key_changes", "split").started();
    let mut as_maxwell = filtered().with("key_changes", "update").started();
    let mut plain = filtered().started();
    let mut debezium = filtered().with("format", "debezium").with("topic_prefix", "cdc").started();
    SERVER.script(
        "CREATE DATABASE crossing; USE crossing; CREATE TABLE t (id INT PRIMARY KEY, state CHAR(6));
        INSERT INTO t VALUES (1, 'secret'); UPDATE t SET id = 2; UPDATE t SET state = 'open';
        UPDATE t SET state = 'secret'; UPDATE t SET id = 3, state = 'open'; UPDATE t SET id = 4, state = 'secret';",
    );
    let expected = [("insert", 2), ("delete", 2), ("insert", 3), ("delete", 3)];
    let expected = expected.map(|(kind, id)| format!("{kind},commit:true,data:{{id:{id},state:open}}"));
    assert_eq!(changes(&mut split, "crossing"), expected);
    assert_eq!(changes(&mut plain, "crossing"), expected);
    let operation = |line: &String| line.split_once(",op:").unwrap().1[..1].to_owned();
    assert_eq!(String::from_iter(lines_with(&mut debezium, "crossing").iter().map(operation)), "cdcd");
    let changes_of_maxwell = changes(&mut as_maxwell, "crossing");
    assert!(changes_of_maxwell.len() == 2 && changes_of_maxwell.iter().all(|change| change.starts_with("update")));

    SERVER.script("INSERT INTO crossing.t VALUES (5, 'open'); UPDATE crossing.t SET id = 6 WHERE id = 5");
    assert_eq!(changes(&mut plain, "crossing")[5..], ["update,commit:true,data:{id:6,state:open},old:{id:5}"]);
}

#[test]
fn a_split_row_whose_label_is_looked_up_is_deleted_once() {
    SERVER.script("CREATE DATABASE labels; CREATE TABLE labels.t (id INT PRIMARY KEY, e ENUM('a'))");
    let mut rowtide = instance("labels").with("key_changes", "split").started();
    SERVER.sql("INSERT INTO labels.t VALUES (1, 'a')");
    rowtide.catch_up();
    SERVER.script(
        "SET sql_log_bin = 0; ALTER TABLE labels.t MODIFY e ENUM('a', 'b'); SET sql_log_bin = 1;
        UPDATE labels.t SET id = 2, e = 'b';",
    );
    let expected = ["delete,xoffset:0,data:{id:1,e:a}", "insert,commit:true,data:{id:2,e:b}"];
    assert_eq!(changes(&mut rowtide, "labels")[1..], expected);
}

#[test]
fn a_key_is_chosen_only_on_request_and_never_sent_without_its_values() {
    SERVER.script(
        "CREATE DATABASE chosen; USE chosen;
        CREATE TABLE u (a INT, b INT NOT NULL, c INT NOT NULL, UNIQUE (a), UNIQUE (b, c), UNIQUE (c));
        CREATE TABLE t (id INT PRIMARY KEY, tenant INT, code INT);",
    );
    let with_keys = || instance("chosen").with("output_primary_keys", true).with("output_commit_info", false);
    let mut rowtide = with_keys().with("key_by_unique_key", true).with("key_changes", "split");
    rowtide.set("key_columns", "chosen.T=code").launch().assert_fails_naming(&["`key_columns`", "no such table"]);
    rowtide.set("key_columns", "chosen.t=cod").launch().assert_fails_naming(&["`key_columns`", "no column \"cod\""]);
    assert!(Checks::of(&rowtide).text("routing").contains("no column \"cod\""));
    rowtide.set("key_columns", "chosen.t=code+tenant").start();
    let mut plain = with_keys().started();
    SERVER.script("USE chosen; INSERT INTO u VALUES (1, 2, 3); INSERT INTO t VALUES (1, 2, 3); UPDATE t SET code = 4");
    let keys =
        |changes: Vec<String>| Vec::from_iter(changes.iter().map(|it| it[..it.find(",data").unwrap()].to_owned()));
    assert_eq!(
        keys(changes(&mut rowtide, "chosen")),
        ["insert,primary_key:[3]", "insert,primary_key:[3,2]", "delete,primary_key:[3,2]", "insert,primary_key:[4,2]"]
    );
    assert_eq!(
        keys(changes(&mut plain, "chosen")),
        ["insert,primary_key:[]", "insert,primary_key:[1]", "update,primary_key:[1]"]
    );

    SERVER.script("SET binlog_row_image = MINIMAL; DELETE FROM chosen.t");
    rowtide.assert_fails_naming(&["column \"code\"", "binlog_row_image=FULL"]);
    let mut rowtide = with_keys().with("key_columns", "chosen.t=code").started();
    SERVER.script("ALTER TABLE chosen.t RENAME COLUMN code TO number; INSERT INTO chosen.t VALUES (5, 6, 7)");
    rowtide.assert_fails_naming(&["column \"code\"", "key_columns"]);
}
