//! The rows of an XA transaction are delivered when it commits, whatever has happened since they were logged.

use rowtide_testkit::{Kind, Server, wait_until};

use crate::rowtide;
use crate::steps::{fresh_shop, ids, insert, log_end, purge, start_as_advised};

/// Prepares an insert in a session that then ends, so that any other can settle it.
pub(crate) fn prepare(server: &Server, xid: &str, id: i64) {
    prepare_after(server, "DO 0", xid, id);
}

fn prepare_after(server: &Server, setting: &str, xid: &str, id: i64) {
    let mut session = server.connect();
    for statement in
        [setting, &format!("XA START {xid}"), &insert(id), &format!("XA END {xid}"), &format!("XA PREPARE {xid}")]
    {
        session.execute(statement).unwrap();
    }
    let is_there = format!("SELECT 1 FROM information_schema.processlist WHERE id = {}", session.id());
    drop(session);
    wait_until("the session to end", || server.sql(&is_there).is_empty());
}

fn outlasts_restarts_and_purges(server: &Server) {
    fresh_shop(server);
    let mut instances = [rowtide(server).started(), rowtide(server).with_state_dir().with("gtid_mode", true).started()];
    // MariaDB's format numbers have 31 bits.
    let odd =
        format!("X'00ff27', X'{}', {}", "2c".repeat(64), if server.kind() == Kind::MariaDb { 7 } else { u32::MAX });
    prepare(server, "'kept'", 1);
    prepare(server, "'undone'", -1);
    prepare(server, &odd, 2);
    server.sql(insert(3));
    for rowtide in &mut instances {
        assert_eq!(ids(rowtide.catch_up().stop().start()), [3], "others are not held back");
    }

    server.sql("XA ROLLBACK 'undone'");
    prepare(server, "'undone'", 4);
    server.sql("FLUSH LOGS");
    instances.iter_mut().for_each(|rowtide| _ = rowtide.catch_up().kill().start());
    server.sql(format!("XA COMMIT {odd}"));
    server.restart();
    instances.iter_mut().for_each(|rowtide| _ = rowtide.catch_up());
    purge(server);
    instances.iter_mut().for_each(|rowtide| _ = rowtide.catch_up().stop());
    server.sql_all(["XA COMMIT 'undone'", &insert(5), "XA COMMIT 'kept'"]);
    for rowtide in &mut instances {
        assert_eq!(ids(rowtide.start().stop().start()), [3, 2, 4, 5, 1]);
        assert!(rowtide.messages("shop").iter().all(|message| message["commit"] == true));
    }
}

fn is_found_from_before_the_first_start(server: &Server) {
    fresh_shop(server);
    prepare(server, "'lost'", -1);
    prepare(server, "'undone'", -2);
    purge(server);
    prepare(server, "'old'", -3);
    server.sql("XA ROLLBACK 'old'");
    prepare(server, "'old'", 1);
    server.sql_all(["FLUSH LOGS", "FLUSH LOGS"]);
    prepare(server, "'recent'", 2);

    let mut rowtide = rowtide(server).with_state_dir().started();
    server.sql_all(["XA ROLLBACK 'undone'", "XA COMMIT 'old'", "XA COMMIT 'recent'", "XA COMMIT 'lost'", &insert(3)]);
    rowtide.assert_fails_naming(&["XA", "X'6c6f7374'", "--ignore_missed_changes"]);
    assert_eq!(ids(&mut rowtide), [1, 2]);
    start_as_advised(&mut rowtide);
    assert_eq!(ids(&mut rowtide), [1, 2, 3]);
}

on_every_kind!(is_held_until_it_commits, |kind| {
    let server = Server::builder(kind).gtids().start();
    outlasts_restarts_and_purges(&server);
    is_found_from_before_the_first_start(&server);
});

#[test]
fn stored_rows_outlast_a_jump_ahead_and_a_change_of_mode() {
    let server = Server::builder(Kind::MySql84).gtids().start();
    fresh_shop(&server);
    let mut rowtide = rowtide(&server).started();
    prepare_after(&server, "SET binlog_transaction_compression = ON", "'kept'", 1);
    prepare(&server, "'reused'", -1);
    rowtide.catch_up();
    purge(&server);
    rowtide.catch_up().stop().set("gtid_mode", true).start().stop();

    server.sql_all([&insert(-2), "XA ROLLBACK 'reused'"]);
    prepare(&server, "'reused'", 2);
    rowtide.set("init_position", log_end(&server)).start();
    server.sql_all(["XA COMMIT 'kept'", "XA COMMIT 'reused'"]);
    assert_eq!(ids(rowtide.catch_up()), [1, 2]);
}

#[test]
fn a_rewind_between_the_two_phases_delivers_the_rows_again() {
    let server = Server::start(Kind::MariaDb);
    fresh_shop(&server);
    let mut rowtide = rowtide(&server).started();
    prepare(&server, "'x'", 1);
    let between = log_end(&server);
    server.sql("XA COMMIT 'x'");
    prepare(&server, "'x'", -1);
    rowtide.catch_up().stop().set("init_position", between).start();
    server.sql("XA ROLLBACK 'x'");
    assert_eq!(ids(rowtide.catch_up()), [1, 1]);
}

/// A server logs a transaction that is rolled back before its PREPARE if part of it cannot be undone.
#[test]
fn a_logged_rollback_ends_a_transaction_that_was_never_prepared() {
    let server = Server::start(Kind::MySql57);
    fresh_shop(&server);
    let mut rowtide = rowtide(&server).started();
    server.sql_all(["CREATE TEMPORARY TABLE shop.scratch (n INT)", "XA START 'x'", &insert(-1)]);
    server.sql_all(["DROP TEMPORARY TABLE shop.scratch", "XA END 'x'", "XA ROLLBACK 'x'", &insert(1)]);
    assert_eq!(ids(rowtide.catch_up()), [1]);
}
