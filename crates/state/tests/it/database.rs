//! The database store beside Maxwell's tables, tools and grants.

use std::thread;

use rowtide_binlog::{GtidSet, Position};
use rowtide_mysql::quote_name;
use rowtide_state::{Checkpoint, Location, State, StoreOptions};
use rowtide_testkit::{Kind, USER, wait_until};

use crate::relay::Relay;
use crate::site::{CLIENT, Database, Site, assert_refused, on_each_server};
use crate::values::*;

on_each_server!(
    maxwells_database_is_used_as_it_is,
    a_restart_only_reads_and_takes_few_requests,
    tools_may_read_and_edit_the_position,
    a_widened_gtid_column_is_filled,
    a_reader_never_takes_a_save_for_damage,
    heartbeats_ascend,
    a_missing_grant_is_named,
    any_text_is_a_database_name,
    a_newer_format_is_refused_untouched,
    damaged_rows_are_named,
);

/// The columns are in the order of an upgraded installation, and its Maxwell stopped 11.5 s ago.
fn maxwells_database_is_used_as_it_is(site: &Database) {
    for statement in [
        "CREATE DATABASE $db",
        "CREATE TABLE $db.positions (server_id INT UNSIGNED NOT NULL, binlog_file VARCHAR(255), \
         binlog_position INT UNSIGNED, client_id VARCHAR(255) CHARSET latin1 NOT NULL, heartbeat_at BIGINT, \
         last_heartbeat_read BIGINT, gtid_set VARCHAR(4096), PRIMARY KEY (server_id, client_id))",
        "CREATE TABLE $db.heartbeats (heartbeat BIGINT NOT NULL, server_id INT UNSIGNED NOT NULL, \
         client_id VARCHAR(255) CHARSET latin1 NOT NULL, PRIMARY KEY (server_id, client_id))",
        "INSERT INTO $db.positions VALUES (1, 'binlog.000002', 70, 'Search', NULL, 5, '0-1-8'), \
         (0, NULL, NULL, 'search', NULL, NULL, '0-1-9'), (1, 'binlog.000009', 4, 'other', NULL, 9, NULL)",
        "INSERT INTO $db.heartbeats VALUES (UNIX_TIMESTAMP(NOW(3)) * 1000 - 11500, 1, 'Search')",
    ] {
        site.sql(statement);
    }
    let mut state = site.open();
    let stored = state.stored().unwrap();
    assert_eq!(stored.checkpoint, Some(Checkpoint::new(at(70), 5)));
    assert_eq!(stored.followed_to, None);
    let by_gtid = Position { gtids: GtidSet::parse("0-1-9").ok(), ..Position::in_file("", 4) };
    let elsewhere: Vec<_> = stored.elsewhere.into_iter().map(|row| (row.server_id, row.checkpoint.position)).collect();
    assert_eq!(elsewhere, [(0, by_gtid)]);

    state.save(&full_update()).unwrap();
    state.heartbeat().unwrap();
    assert_eq!(site.sql("SELECT binlog_position FROM $db.positions WHERE server_id = 1 ORDER BY 1"), ["4", "200"]);
    assert_eq!(site.sql("SELECT client_id FROM $db.heartbeats"), [CLIENT]);
    site.sql("INSERT INTO $db.bootstrap (database_name, table_name) VALUES ('shop', 'orders')");
}

/// With no right but SELECT, a restart can neither write nor run DDL. Waiting for a Maxwell would add requests.
fn a_restart_only_reads_and_takes_few_requests(site: &Database) {
    let mut update = full_update();
    update.history.extend((3..100).map(|id| create(id, at(200))));
    site.open_with(|options| options.server_id = 0).heartbeat().unwrap();
    let mut state = site.open();
    state.save(&update).unwrap();
    state.heartbeat().unwrap();
    drop(state);
    site.sql(&format!("REVOKE ALL ON $db.* FROM {USER}@'%'"));

    let relay = Relay::to(site.server.port());
    let mut state = site.open_through(relay.port, None);
    state.stored().unwrap();
    assert_eq!(id_at(&mut state, &at(200)), Some(99));
    assert!(relay.requests() <= 15, "{} requests, with the login", relay.requests());
    assert_refused(state.heartbeat(), &["GRANT ALL ON"]);
}

fn tools_may_read_and_edit_the_position(site: &Database) {
    let open = || site.open_with(|options| options.server_id = 0);
    let saved = after(9, "binlog.000002", 200);
    open().save(&update(saved.clone(), [])).unwrap();
    let row = "SELECT CONCAT_WS(' ', server_id, binlog_file, binlog_position, gtid_set, last_heartbeat_read) FROM $db.positions";
    assert_eq!(site.sql(row), [format!("0 binlog.000002 200 {SOURCE}:1-9 1700000000000")]);

    site.sql(&format!("UPDATE $db.positions SET gtid_set = '{SOURCE}:1-5'"));
    let stored = open().stored().unwrap();
    assert_eq!(stored.checkpoint, Some(checkpoint(after(5, "binlog.000002", 200))));
    assert_eq!(stored.followed_to, Some(saved));

    site.sql("UPDATE $db.positions SET gtid_set = 'soon'");
    assert_refused(open().stored(), &["positions", "server_id 0", "--init_position"]);
    site.sql("DELETE FROM $db.positions");
    assert_eq!(open().stored().unwrap().checkpoint, None);
}

fn a_widened_gtid_column_is_filled(site: &Database) {
    let domains: Vec<_> = (0..1000).map(|domain| format!("{domain}-1-100")).collect();
    let gtids = GtidSet::parse(&domains.join(",")).unwrap();
    let update = update(Position { gtids: Some(gtids.clone()), ..at(4) }, []);
    let mut state = site.open_with(|options| options.server_id = 0);
    state.save(&update).unwrap();
    assert_eq!(site.sql("SELECT gtid_set IS NULL FROM $db.positions"), ["1"]);
    site.sql("ALTER TABLE $db.positions MODIFY gtid_set TEXT");
    state.save(&update).unwrap();
    assert_eq!(site.sql("SELECT gtid_set FROM $db.positions"), [gtids.to_string()]);
}

fn heartbeats_ascend(site: &Database) {
    let mut state = site.open();
    let beat = |_| {
        state.heartbeat().unwrap();
        site.sql("SELECT heartbeat FROM $db.heartbeats WHERE server_id = 1")[0].parse().unwrap()
    };
    let times: Vec<u64> = (0..5).map(beat).collect();
    assert!(times[0] > 1_700_000_000_000 && times.is_sorted_by(|a, b| a < b), "{times:?}");
}

fn a_missing_grant_is_named(site: &Database) {
    site.sql(&format!("REVOKE ALL ON $db.* FROM {USER}@'%'"));
    let grant = format!("GRANT ALL ON `{}`.* TO `{USER}`@`%`", site.name);
    assert_refused(State::open(site.options()), &[&grant, "--state_dir"]);
    site.sql(&grant);
    site.open();
}

fn any_text_is_a_database_name(site: &Database) {
    let database = format!("{} `a'; -- \u{641c}.b", site.name);
    site.sql(&format!("GRANT ALL ON {}.* TO {USER}@'%'", quote_name(&database)));
    let options =
        StoreOptions { location: Location::Database { server: site.server.options(), database }, ..site.options() };
    let _same_client_in_another_database = site.open();
    State::open(options.clone()).unwrap().save(&full_update()).unwrap();
    assert_holds(&mut State::open(options).unwrap(), &full_update());
}

fn a_newer_format_is_refused_untouched(site: &Database) {
    site.open().save(&full_update()).unwrap();
    for table in ["rowtide_prepared", "rowtide_history", "rowtide_streams"] {
        site.sql(&format!("UPDATE $db.{table} SET format = 99"));
        if table == "rowtide_streams" {
            site.sql("DROP TABLE $db.rowtide_prepared");
        }
        let before = site.contents();
        assert_refused(site.read_all(), &[table, "format 99", "newer release"]);
        assert_eq!(site.contents(), before);
    }
}

fn damaged_rows_are_named(site: &Database) {
    let mut update = full_update();
    update.history.push(create(3, at(200)));
    update.prepared = vec![prepared(1, 1_500_000)];
    for (table, damage) in [
        ("rowtide_streams", "UPDATE % SET record = '{}'"),
        ("rowtide_history", "DELETE FROM % WHERE id = 2"),
        ("rowtide_history", "DELETE FROM % WHERE id = 3"),
        ("rowtide_history", "UPDATE % SET header = NULL WHERE id = 2"),
        ("rowtide_history", "UPDATE % SET id = 9 WHERE id = 2"),
        ("rowtide_history", "UPDATE % SET data = '' WHERE id = 2"),
        ("rowtide_history", "UPDATE % SET data = INSERT(data, 30, 2, 'xx') WHERE id = 1"),
        ("rowtide_prepared", "DELETE FROM % WHERE part = 1"),
        ("rowtide_prepared", "DELETE FROM %"),
    ] {
        site.open().save(&update).unwrap();
        site.sql(&damage.replace('%', &format!("$db.{table}")));
        assert_refused(site.read_all(), &["damaged", table, CLIENT, "backup"]);
        for table in ["rowtide_streams", "rowtide_history", "rowtide_prepared"] {
            site.sql(&format!("DELETE FROM $db.{table}"));
        }
    }
}

#[test]
fn without_named_locks_heartbeats_keep_a_second_instance_out() {
    let site = Database::new(Kind::MySql84);
    let (relay, mut options) = (Relay::without_locks(site.server.port()), site.options());
    if let Location::Database { server, .. } = &mut options.location {
        server.port = relay.port;
    }
    assert!(!options.is_in_use().unwrap());
    let mut first = State::open(options.clone()).unwrap();
    first.save(&full_update()).unwrap();
    first.heartbeat().unwrap();
    thread::scope(|scope| {
        let second = scope.spawn(|| (options.is_in_use().unwrap(), State::open(options.clone())));
        wait_until("the second instance to give up", || first.heartbeat().is_ok() && second.is_finished());
        let (is_in_use, opened) = second.join().unwrap();
        assert!(is_in_use);
        assert_refused(opened, &["another instance is running"]);
    });

    // The first has been silent for long enough, and finds out at its next write.
    site.sql("UPDATE $db.heartbeats SET heartbeat = heartbeat - 60000");
    State::open(options).unwrap().heartbeat().unwrap();
    assert_refused(first.save(&full_update()), &["took over"]);
}

fn a_reader_never_takes_a_save_for_damage(site: &Database) {
    let mut state = site.open();
    state.save(&full_update()).unwrap();
    thread::scope(|scope| {
        let save = move |id| state.save(&update(at(100 * id), [create(id, at(100 * id))])).unwrap();
        let writer = scope.spawn(|| (3..200).for_each(save));
        while !writer.is_finished() {
            let mut reader = State::open(StoreOptions { read_only: true, ..site.options() }).unwrap();
            assert!(reader.stored().unwrap().checkpoint.is_some());
        }
    });
}
