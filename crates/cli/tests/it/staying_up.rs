//! Once started, rowtide outlasts its server and the network, without repeating a row.

use rowtide_testkit::{Audit, Forwarder, Kind, Ledger, Server};

use crate::rowtide;

fn outlasts_a_crash_and_a_shutdown(server: &Server, gtid_mode: bool) {
    let ledger = Ledger::create(server);
    let mut rowtide = rowtide(server).with("gtid_mode", gtid_mode).started();
    ledger.under_load(|| {
        for end in [Server::kill, Server::stop] {
            ledger.wait_for_commits(20);
            end(server);
            server.restart();
            ledger.wait_for_commits(20);
            rowtide.catch_up();
        }
    });
    // The position is stored again too, or a restart would repeat rows.
    assert_eq!(ledger.audit(rowtide.catch_up().stop().start().lines()), Audit::default());
}

/// Makes a crash keep exactly the transactions that a reader may have seen.
const DURABLE: [&str; 2] = ["--sync-binlog=1", "--innodb-flush-log-at-trx-commit=1"];

#[test]
fn waits_for_mysql_to_restart() {
    outlasts_a_crash_and_a_shutdown(&Server::builder(Kind::MySql84).flags(DURABLE).start(), false);
}

#[test]
fn waits_for_mariadb_to_restart_and_resumes_by_gtid() {
    outlasts_a_crash_and_a_shutdown(&Server::builder(Kind::MariaDb).flags(DURABLE).start(), true);
}

#[test]
fn reconnects_when_connections_are_cut() {
    let server = Server::start(Kind::MySql80);
    let (ledger, path) = (Ledger::create(&server), Forwarder::to(server.port()));
    let mut rowtide = rowtide(&server).with("port", path.port()).started();
    ledger.under_load(|| {
        for _ in 0..2 {
            ledger.wait_for_commits(10);
            path.cut();
            rowtide.catch_up();
            ledger.wait_for_commits(10);
            server.cut_connections();
            rowtide.catch_up();
        }
    });
    assert_eq!(ledger.audit(rowtide.catch_up().lines()), Audit::default());
}

/// Takes as long as the default patience with a silent server, so there is only this one.
#[test]
fn notices_a_silent_connection() {
    let server = Server::start(Kind::MariaDb);
    let (ledger, path) = (Ledger::create(&server), Forwarder::to(server.port()));
    let mut rowtide = rowtide(&server).with("port", path.port()).started();
    ledger.touch_all();
    path.go_silent();
    ledger.touch_all();
    assert_eq!(ledger.audit(rowtide.catch_up().lines()), Audit::default());
}

#[test]
fn stops_when_asked_while_the_server_is_away() {
    let server = Server::start(Kind::MariaDb);
    let ledger = Ledger::create(&server);
    let mut rowtide = rowtide(&server).with_state_dir().started();
    ledger.touch_all();
    rowtide.catch_up();
    server.kill();
    rowtide.stop();
    server.restart();
    assert_eq!(ledger.audit(rowtide.start().lines()), Audit::default());
}
