//! What rowtide adds to Maxwell's history.

use rowtide_testkit::{Kind, Server};
use serde_json::json;

use super::left_behind::{ITEMS, LeftBehind};
use crate::rowtide;
use crate::steps::{ids, insert, log_end};

pub(super) fn each_position_finds_its_schema(server: &Server, gtid_mode: bool) {
    let changes = || server.value("SELECT COUNT(*) FROM maxwell.schemas WHERE deltas <> '[]'");
    let maxwell = LeftBehind::anew(server, gtid_mode);
    maxwell.snapshot(&[ITEMS]);
    maxwell.stop_at(&maxwell.here());
    let mut rowtide = rowtide(server).with("gtid_mode", gtid_mode).with("output_schema_id", true).started();
    let (start, mut places) = (log_end(server), Vec::new());
    for id in 1..=3 {
        server.sql(format!("ALTER TABLE shop.items RENAME COLUMN {} TO n{id}", ["name", "n1", "n2"][id - 1]));
        places.push(log_end(server));
        server.sql(format!("INSERT INTO shop.items VALUES ({id}, 'x')"));
    }
    rowtide.catch_up().stop();
    for message in rowtide.messages("shop") {
        let deltas = server.value(format!("SELECT deltas FROM maxwell.schemas WHERE id = {}", message["schema_id"]));
        let delta = &serde_json::from_str::<serde_json::Value>(&deltas).unwrap()[0];
        assert_eq!(delta["def"]["columns"][1]["name"], format!("n{}", message["data"]["id"]));
    }
    let place = "server_id, binlog_file, binlog_position, last_heartbeat_read";
    let distinct =
        server.value(format!("SELECT COUNT(DISTINCT {place}) = COUNT(*) FROM maxwell.schemas WHERE NOT deleted"));
    assert_eq!(distinct, "1", "Maxwell would choose at random between two rows at one place");

    // Passing the same DDL again adds nothing.
    let before = changes();
    let heartbeat = server.value("SELECT last_heartbeat_read FROM maxwell.positions");
    rowtide.set("init_position", format!("{start}:{heartbeat}")).start().stop().unset("init_position");
    assert_eq!(changes(), before);

    // With the table gone, only Maxwell's history can name the columns.
    server.sql("DROP TABLE shop.items");
    let reader = crate::rowtide(server).with_state_dir().with("gtid_mode", gtid_mode).with("init_position", &places[1]);
    assert_eq!(reader.started().rows("shop"), json!([{"id": 2, "n2": "x"}, {"id": 3, "n3": "x"}]));

    rowtide.start();
    server.sql_all([
        "DROP TABLE maxwell.schemas",
        "CREATE TABLE shop.late (id INT)",
        "INSERT INTO shop.late VALUES (4)",
    ]);
    assert!(rowtide.catch_up().stop().log().contains("no longer kept up to date"));
    assert_eq!(rowtide.start().messages("shop").last().unwrap()["data"], json!({"id": 4}));
}

pub(super) fn a_crash_after_a_delta_does_not_repeat_it(server: &Server, gtid_mode: bool) {
    let deltas = || server.value(r#"SELECT COUNT(*) FROM maxwell.schemas WHERE deltas LIKE '%"table":"items"%'"#);
    let maxwell = LeftBehind::anew(server, gtid_mode);
    maxwell.snapshot(&[ITEMS]);
    maxwell.stop_at(&maxwell.here());
    let mut rowtide = rowtide(server).with("gtid_mode", gtid_mode).started();
    rowtide.stop();
    server.sql_all(["INSERT INTO shop.items VALUES (1, 'x')", "ALTER TABLE shop.items RENAME COLUMN name TO title"]);
    let altered = maxwell.here().offset;
    server.sql_all([
        "INSERT INTO shop.items VALUES (2, 'x')",
        "DO GET_LOCK('hold', 60)",
        &format!(
            "CREATE TRIGGER maxwell.hold BEFORE INSERT ON maxwell.positions FOR EACH ROW \
             SET @held = IF(NEW.binlog_position < {altered}, 0, GET_LOCK('hold', 60))"
        ),
    ]);
    rowtide.launch().wait_until("the delta", |_| deltas() == "1").kill();
    server.sql_all(["DO RELEASE_LOCK('hold')", "DROP TRIGGER maxwell.hold"]);
    assert_eq!(server.value(format!("SELECT binlog_position < {altered} FROM maxwell.positions")), "1");

    // The delta lies ahead of the position, so it is not in force for whoever starts there.
    let last = json!({"id": 2, "title": "x"});
    let rows = crate::rowtide(server).with_state_dir().with("gtid_mode", gtid_mode).started().rows("shop");
    assert!(rows == json!([{"id": 1, "name": "x"}, last]) || rows == json!([last]), "{rows}");
    assert_eq!(rowtide.start().stop().messages("shop").last().unwrap()["data"], last);
    assert_eq!(deltas(), "1");
}

pub(super) fn the_history_stays_of_use_to_maxwell(server: &Server) {
    let newest =
        |columns: &str| server.value(format!("SELECT {columns} FROM maxwell.schemas ORDER BY id DESC LIMIT 1"));
    let maxwell = LeftBehind::anew(server, true);
    maxwell.snapshot(&[ITEMS]);
    maxwell.stop_at(&maxwell.here());

    // The server's own tables, which the snapshot lacks, do not fit one statement.
    server.sql("SET GLOBAL max_allowed_packet = 32768");
    let mut rowtide = rowtide(server).with("gtid_mode", true).started();
    server.sql("SET GLOBAL max_allowed_packet = 268435456");
    assert_ne!(server.value("SELECT COUNT(*) FROM maxwell.schemas WHERE deleted"), "0");

    // Another client's Maxwell replaces all rows with a snapshot, and then records DDL before rowtide gets there.
    let is_recorded = |table: &str| newest("COALESCE(deltas, '')").contains(&format!(r#""table":"{table}""#));
    rowtide.stop().start();
    server.sql("CREATE TABLE shop.early (id INT)");
    rowtide.wait_until("a delta", |_| is_recorded("early"));
    server.sql_all(["BEGIN", "DELETE FROM maxwell.schemas"]);
    maxwell.snapshot(&[ITEMS]);
    server.sql_all(["COMMIT", "CREATE TABLE shop.late (id INT)"]);
    rowtide.wait_until("a delta", |_| is_recorded("late")).catch_up().stop();
    maxwell.alter_items("ALTER TABLE shop.items DROP name", &["id"]);
    assert!(!rowtide.start().stop().log().contains("WARN"));
    assert_eq!(
        server
            .value("SELECT COUNT(*) FROM maxwell.schemas WHERE deltas LIKE '%items%' AND deltas LIKE '%table-alter%'"),
        "1"
    );

    // This leaves the table unknown, and Maxwell must not go on with what it had, even if the first save fails.
    server.sql_all([
        "CREATE TABLE shop.lost (size ENUM('é') CHARSET latin1)",
        "DO GET_LOCK('hold', 60)",
        "CREATE TRIGGER maxwell.hold BEFORE INSERT ON maxwell.schemas FOR EACH ROW \
         SET @held = IF(NEW.deltas LIKE '%table-drop%', GET_LOCK('hold', 60), 0)",
    ]);
    rowtide.start().wait_until("a delta", |_| is_recorded("lost"));
    server.sql("ALTER TABLE shop.lost CONVERT TO CHARACTER SET cp1251");
    let held = "SELECT id FROM information_schema.processlist WHERE state = 'User lock' AND info LIKE '%@held%'";
    rowtide.wait_until("the save", |_| !server.sql(held).is_empty());
    server.sql_all([&format!("KILL {}", server.value(held)), "DO RELEASE_LOCK('hold')", "DROP TRIGGER maxwell.hold"]);
    assert!(rowtide.catch_up().stop().log().contains("left out of Maxwell's schema history"));
    assert_eq!(newest("deltas"), r#"[{"type":"table-drop","database":"shop","table":"lost"}]"#);

    if server.kind() == Kind::MariaDb {
        // Maxwell takes only a row that names no other server than the position does.
        rowtide.start();
        server.script(format!("SET server_id = 2; {};", insert(1)));
        rowtide.wait_until("the row", |rowtide| ids(rowtide) == [1]).stop();
        let origin = "SUBSTRING_INDEX(gtid_set, '-', 2)";
        let rows =
            format!("SELECT COUNT(*) FROM maxwell.schemas WHERE {origin} = (SELECT {origin} FROM maxwell.positions)");
        assert_ne!(server.value(rows), "0");
    }
}
