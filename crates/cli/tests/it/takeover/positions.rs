//! Which position a start takes from Maxwell, and what it means.

use rowtide_testkit::{Kind, Rowtide, Server};
use serde_json::json;

use super::left_behind::{ITEMS, LeftBehind, Place};
use crate::operate::{assert_refuses, position};
use crate::rowtide;
use crate::scripts::set_script;
use crate::steps::{ids, insert, log_end};

/// Where Maxwell stands when it has sent the rows of each rows event of `statements`, which are one transaction.
fn places_in(maxwell: &LeftBehind<'_>, server: &Server, statements: &[&str]) -> Vec<Place> {
    let before = maxwell.here();
    server.sql_all(["BEGIN"].iter().chain(statements).chain(&["COMMIT"]));
    let gtids = if server.kind() == Kind::MariaDb { maxwell.here().gtids } else { before.gtids };
    let events = server.sql(format!("SHOW BINLOG EVENTS IN '{}' FROM {}", before.file, before.offset));
    let rows = events.iter().filter(|event| {
        ["Write_rows", "Transaction_payload"].iter().any(|kind| event.text(2).unwrap().starts_with(kind))
    });
    rows.map(|event| Place { file: before.file.clone(), offset: event.parse(4).unwrap(), gtids: gtids.clone() })
        .collect()
}

/// A stream that reads Maxwell's state and leaves it as it is.
fn guest(server: &Server, gtid_mode: bool) -> Rowtide<'_> {
    rowtide(server).with_state_dir().with("gtid_mode", gtid_mode).with("filter", "exclude: shop.notes")
}

pub(super) fn a_transaction_counts_once_its_last_message_is_out(server: &Server, gtid_mode: bool) {
    let maxwell = LeftBehind::anew(server, gtid_mode);
    server.sql("CREATE TABLE shop.notes (id INT)");
    maxwell.snapshot(&[ITEMS, ("notes", "id int")]);
    let between = maxwell.here();
    let places = places_in(&maxwell, server, &[&insert(1), &insert(2), "INSERT INTO shop.notes VALUES (0)"]);
    server.sql(insert(3));

    for (place, expected) in
        [(&between, &[1, 2, 3][..]), (&places[0], &[1, 2, 3]), (&places[1], &[3]), (&places[2], &[3])]
    {
        maxwell.stop_at(place);
        let plan = position(&guest(server, gtid_mode), &["set", "now", "--dry_run"]);
        assert_eq!(plan["left_out"]["tables"]["shop.items"]["insert"], expected.len(), "{plan}");
        let mut rowtide = guest(server, gtid_mode).started();
        assert_eq!(rowtide.log().contains("delivered again"), place.offset == places[0].offset);
        assert_eq!(ids(rowtide.stop().start()), expected);
    }
    if gtid_mode {
        // After a failover only the GTIDs count, and on MySQL they leave the last transaction out.
        maxwell.stop_at(&Place { file: "former.000007".into(), ..places[2].clone() });
        let expected = if server.kind() == Kind::MariaDb { &[3][..] } else { &[1, 2, 3] };
        assert_eq!(ids(&mut guest(server, true).started()), expected);
    }
}

/// Maxwell stores the end of the event as soon as a script has suppressed its first row.
pub(super) fn a_suppressed_row_hides_no_others(server: &Server, gtid_mode: bool) {
    let maxwell = LeftBehind::anew(server, gtid_mode);
    maxwell.snapshot(&[ITEMS]);
    let assert_delivers = |place: &Place, expected: &[i64]| {
        maxwell.stop_at(place);
        let mut rowtide = guest(server, gtid_mode);
        set_script(&mut rowtide, "function process_row(row) { if (row.data.id == 1) row.suppress(); }").start();
        assert_eq!(ids(&mut rowtide), expected);
        assert_eq!(rowtide.log().contains("delivered again"), !expected.is_empty());
    };
    let compressions = if server.kind() == Kind::MariaDb { &[""][..] } else { &["ON", "OFF"] };
    for compression in compressions {
        if !compression.is_empty() {
            server.sql(format!("SET binlog_transaction_compression = {compression}"));
        }
        server.sql("TRUNCATE shop.items");
        assert_delivers(&maxwell.here(), &[]);
        let insert = "INSERT INTO shop.items VALUES (1, REPEAT('a', 20)), (2, REPEAT('a', 20))";
        assert_delivers(&places_in(&maxwell, server, &[insert])[0], &[2]);
        let heartbeat = "INSERT INTO maxwell.heartbeats SET server_id = 7, client_id = UUID(), heartbeat = 1";
        assert_delivers(&places_in(&maxwell, server, &[heartbeat])[0], &[]);
    }
}

pub(super) fn servers_of_a_domain_come_in_any_order(server: &Server) {
    let maxwell = LeftBehind::anew(server, true);
    maxwell.snapshot(&[ITEMS]);
    server.script(format!("SET server_id = 2; {};", insert(1)));
    let mut place = places_in(&maxwell, server, &[&insert(2)]).remove(0);
    server.sql(insert(3));
    place.gtids = place.gtids.rsplit(',').collect::<Vec<_>>().join(",");
    assert!(place.gtids.starts_with("0-1-") && place.gtids.contains(",0-2-"), "{}", place.gtids);
    maxwell.stop_at(&place);
    assert_eq!(ids(&mut guest(server, true).started()), [3]);
}

/// Leaves rows on both sides of Maxwell's position, with DDL after each that only its history can undo.
fn leave_rows_between_swaps(server: &Server) -> (LeftBehind<'_>, [String; 2]) {
    const SWAP: &str = "ALTER TABLE shop.items CHANGE a b INT, CHANGE b a INT";
    let maxwell = LeftBehind::anew(server, false);
    maxwell.snapshot(&[ITEMS]);
    maxwell.alter_items("ALTER TABLE shop.items DROP name, ADD a INT, ADD b INT", &["id", "a", "b"]);
    let before = log_end(server);
    server.sql("INSERT INTO shop.items SET id = 1, a = 1");
    maxwell.alter_items(SWAP, &["id", "b", "a"]);
    maxwell.stop_at(&maxwell.here());
    server.sql_all(["INSERT INTO shop.items SET id = 2, a = 2", SWAP]);
    let beyond = log_end(server);
    server.sql_all(["INSERT INTO shop.items SET id = 3, a = 3", "DROP TABLE shop.items"]);
    (maxwell, [before, beyond])
}

fn assert_has_rows_from(first: u8, rowtide: Rowtide<'_>) {
    let expected: Vec<_> = (first..=3).map(|id| json!({"id": id, "a": id, "b": null})).collect();
    assert_eq!(rowtide.started().stop().rows("shop"), json!(expected));
}

pub(super) fn other_starts_find_maxwell_too(server: &Server) {
    let (_, [before, beyond]) = leave_rows_between_swaps(server);
    assert_has_rows_from(1, guest(server, false).with("init_position", before));
    assert_has_rows_from(3, guest(server, false).with("init_position", beyond));
    assert_has_rows_from(2, guest(server, true));
    assert_has_rows_from(2, rowtide(server).with("replay", true));
    assert_eq!(server.sql("SHOW TABLES FROM maxwell").len(), 7);
    assert_eq!(server.value("SELECT COUNT(*) FROM maxwell.schemas"), "3");
    assert_has_rows_from(2, rowtide(server).with("client_id", "newcomer"));
    assert_refuses(&rowtide(server), &["position", "skip"], &["has not stopped at a transaction"]);

    server.sql_all([
        "DELETE FROM maxwell.positions WHERE client_id = 'newcomer'",
        "UPDATE maxwell.positions SET server_id = 9",
    ]);
    guest(server, false).launch().assert_fails_naming(&["server_id 9", "--init_position"]);

    let (_, [before, _]) = leave_rows_between_swaps(server);
    let plan = position(&rowtide(server), &["set", &before]);
    assert_eq!(plan["repeated"]["tables"]["shop.items"]["insert"], 1, "{plan}");
    assert_has_rows_from(1, rowtide(server));

    // Maxwell has stopped on that server, after DDL that follows its heartbeat. An older row is from this one.
    let (maxwell, _) = leave_rows_between_swaps(server);
    maxwell.alter_items("DO 'the DDL after the heartbeat'", &["id", "a", "b"]);
    let Place { file, offset, .. } = maxwell.here();
    let heartbeat = server.value("SELECT heartbeat FROM maxwell.heartbeats");
    server.sql_all([
        format!("UPDATE maxwell.schemas SET server_id = 9, last_heartbeat_read = IF(id = 4, {heartbeat}, 0)"),
        "UPDATE maxwell.positions SET binlog_file = 'purged.000001', last_heartbeat_read = 1".to_owned(),
        format!(
            "INSERT INTO maxwell.positions SET server_id = 9, binlog_file = '{file}', binlog_position = {offset}, \
             last_heartbeat_read = {heartbeat}"
        ),
    ]);
    assert_has_rows_from(2, rowtide(server).with("master_recovery", true));
}

pub(super) fn an_edit_is_not_taken_for_maxwells(server: &Server) {
    let epoch = || -> u64 {
        server.value("SELECT JSON_EXTRACT(record, '$.stream.epoch') FROM maxwell.rowtide_streams").parse().unwrap()
    };
    let maxwell = LeftBehind::anew(server, false);
    maxwell.snapshot(&[ITEMS]);
    server.sql_all([&insert(1), "INSERT INTO maxwell.bootstrap SET database_name = 'shop', table_name = 'items', started_at = NOW(), inserted_rows = 7"]);
    maxwell.stop_at(&maxwell.here());
    let mut rowtide = rowtide(server).started();
    rowtide.wait_until("the load", |_| server.value("SELECT is_complete FROM maxwell.bootstrap") == "1").stop();
    assert_eq!((ids(&mut rowtide), server.value("SELECT inserted_rows FROM maxwell.bootstrap")), (vec![1], "1".into()));
    assert!(!rowtide.start().stop().log().contains("Maxwell"));

    server.sql(insert(-1));
    server.sql(format!("UPDATE maxwell.positions SET binlog_position = {}", maxwell.here().offset));
    let log = rowtide.start().stop().log();
    assert!(log.contains("passing over") && !log.contains("taking over"));

    // A start that fails in between must not use up the sign that Maxwell has run.
    let (place, before) = (places_in(&maxwell, server, &[&insert(-2)]).remove(0), epoch());
    maxwell.stop_at(&Place { file: "binlog.999999".into(), ..place.clone() });
    rowtide.launch().assert_fails_naming(&["binlog.999999"]);
    server.sql_all([format!("UPDATE maxwell.positions SET binlog_file = '{}'", place.file), insert(2)]);
    let log = rowtide.start().stop().log();
    assert!(log.contains("taking over") && !log.contains("passing over"));
    assert_eq!(ids(&mut rowtide), [1, 2]);
    assert!(epoch() > before, "a position in Kafka would still count");
}
