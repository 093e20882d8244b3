//! Closing the gap after a purge, and XA transactions that span files.

use std::fs;

use regex::Regex;
use rowtide_testkit::{Audit, Kind, Ledger, Server, wait_until};

use super::{archive, complete, ids, insert, place, replay, rotate};
use crate::{create_items, rowtide};

/// Leaves the transaction prepared, without a session.
fn prepare(server: &Server, name: &str, id: u64) {
    server.script(format!(
        "XA START '{name}'; INSERT INTO shop.items (id) VALUES ({id}); XA END '{name}'; XA PREPARE '{name}'"
    ));
}

/// The server may take a moment to let go of the session that prepared it.
fn commit(server: &Server, name: &str) {
    wait_until("the XA commit", || server.connect().execute(&format!("XA COMMIT '{name}'")).is_ok());
}

/// The value that `log` tells the operator to give `option`.
#[track_caller]
pub(super) fn advised(log: &str, option: &str) -> String {
    Regex::new(&format!("--{option}=([^ `\n]+)")).unwrap().captures(log).expect("advice")[1].to_owned()
}

fn a_purge(kind: Kind, gtid_mode: bool) {
    let server = Server::builder(kind).gtids().start();
    let ledger = Ledger::create(&server);
    create_items(&server);
    let mut rowtide = rowtide(&server).with("gtid_mode", gtid_mode).started();
    prepare(&server, "early", 1);
    rotate(&server);
    ledger.touch_all();
    rowtide.catch_up().stop();

    // The archive begins with the stream's own file, so only the state has the tables and the prepared rows.
    ledger.touch_all();
    server.sql("ALTER TABLE bank.ledger ADD note INT FIRST");
    let first = rotate(&server);
    commit(&server, "early");
    ledger.touch_all();
    let archive = archive(&[first, rotate(&server)]);
    wait_until("the purge", || {
        server.sql(format!("PURGE BINARY LOGS TO '{}'", server.position().0));
        ledger.touch_all();
        server.column("SHOW BINARY LOGS").len() == 1
    });
    insert(&server, 2);

    rowtide.launch().assert_fails_naming(&["purged", "rowtide replay"]);
    let start = advised(&rowtide.log(), "start");
    rowtide.set_words(["replay", archive.path().to_str().unwrap()]);
    let end = advised(&complete(rowtide.set("start", start)).log(), "init_position");
    // The replay has not moved the position.
    rowtide.set_words([""; 0]).unset("start").launch().assert_fails_naming(&["purged"]);
    rowtide.set("init_position", end).start();
    assert_eq!(ledger.audit(rowtide.lines()), Audit::default());
    assert_eq!(ids(&mut rowtide), [1, 2]);
}

#[test]
fn a_purge_by_file() {
    a_purge(Kind::MySql57, false);
}

#[test]
fn a_purge_by_mysqls_gtids() {
    a_purge(Kind::MySql84, true);
}

#[test]
fn a_purge_by_mariadbs_gtids() {
    a_purge(Kind::MariaDb, true);
}

#[test]
fn prepared_rows_are_found_before_the_start_and_missed_ones_are_reported() {
    let server = Server::start(Kind::MySql80);
    create_items(&server);
    prepare(&server, "long", 1);
    let first = rotate(&server);
    insert(&server, 2);
    let start = place(&server);
    commit(&server, "long");
    let second = rotate(&server);

    assert_eq!(ids(complete(&mut replay(&server, &[&first, &second]))), [2, 1]);
    assert_eq!(ids(complete(replay(&server, &[&first, &second]).set("start", &start))), [1]);
    assert!(complete(&mut replay(&server, &[&first])).log().contains("still prepared"));
    let mut alone = replay(&server, &[&second]).with("start", start);
    alone.launch().assert_fails_naming(&["XA", "--start=binlog.000002"]);
    assert_eq!(fs::read(alone.output_file()).unwrap(), b"");
}
