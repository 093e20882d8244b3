//! A clean stop repeats nothing and a kill loses nothing, by file position and by GTID, with either store.

use rowtide_testkit::{Audit, Kind, Ledger, Server};

use crate::rowtide;

/// An instance with each store follows the same load, over binlog files so small that they rotate all the time.
fn survives_stops_and_kills(kind: Kind, gtid_mode: bool) {
    let server = Server::builder(kind).flag("--max-binlog-size=100000");
    let server = if gtid_mode { server.gtids() } else { server }.start();
    let ledger = Ledger::create(&server);
    let stores = [("database", rowtide(&server)), ("directory", rowtide(&server).with_state_dir())];
    let mut instances = stores.map(|(store, rowtide)| (store, rowtide.with("gtid_mode", gtid_mode).started()));

    ledger.under_load(|| {
        for (_, rowtide) in &mut instances {
            for _ in 0..2 {
                ledger.wait_for_commits(15);
                rowtide.stop();
                ledger.wait_for_commits(5);
                rowtide.start();
            }
        }
    });
    for (store, rowtide) in &mut instances {
        assert_eq!(ledger.audit(rowtide.catch_up().lines()), Audit::default(), "with the state in a {store}");
    }

    ledger.under_load(|| {
        // The first kill comes before a checkpoint is due, and the second after one.
        for commits in [10, 120] {
            ledger.wait_for_commits(commits);
            instances.iter_mut().for_each(|(_, rowtide)| _ = rowtide.kill());
            ledger.wait_for_commits(5);
            instances.iter_mut().for_each(|(_, rowtide)| _ = rowtide.start());
        }
    });
    for (store, rowtide) in &mut instances {
        let audit = ledger.audit(rowtide.catch_up().lines());
        assert_eq!(Audit { repeated: 0, ..audit }, Audit::default(), "with the state in a {store}");
    }
}

on_every_kind!(by_file, |kind| survives_stops_and_kills(kind, false));
on_every_kind!(by_gtid, |kind| survives_stops_and_kills(kind, true));

#[test]
fn a_kill_right_after_the_first_start_loses_nothing() {
    let server = Server::start(Kind::MariaDb);
    let ledger = Ledger::create(&server);
    let mut instances = [rowtide(&server), rowtide(&server).with_state_dir()];
    for rowtide in &mut instances {
        rowtide.launch().wait_until_following().kill();
    }
    ledger.touch_all();
    for rowtide in &mut instances {
        assert_eq!(ledger.audit(rowtide.start().lines()), Audit::default());
    }
}

#[test]
fn a_stop_in_the_middle_of_a_backlog_repeats_nothing() {
    let server = Server::start(Kind::MariaDb);
    let ledger = Ledger::create(&server);
    let mut rowtide = rowtide(&server).started();
    rowtide.stop();
    (0..300).for_each(|_| ledger.touch_all());

    let size = |rowtide: &rowtide_testkit::Rowtide<'_>| rowtide.output_file().metadata().unwrap().len();
    let before = size(&rowtide);
    rowtide.launch().wait_until("the first of the backlog", |rowtide| size(rowtide) > before).stop();
    assert_eq!(ledger.audit(rowtide.start().lines()), Audit::default());
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_backlog() {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.pages (body MEDIUMTEXT) ENGINE = MyISAM"]);
    let mut rowtide = rowtide(&server).started();
    rowtide.stop();
    for _ in 0..1500 {
        server.sql("INSERT INTO shop.pages VALUES (REPEAT('x', 100000))");
    }
    let peak = rowtide.start().peak_memory();
    assert!(peak < 64 << 20, "a backlog of 150 MB took {} MB of memory", peak >> 20);
}

#[test]
fn memory_does_not_grow_with_the_ids_that_a_wide_table_has_had() {
    let server = Server::start(Kind::MariaDb);
    let columns = Vec::from_iter((0..1000).map(|number| format!("c{number} TINYINT"))).join(", ");
    server.sql_all(["CREATE DATABASE shop", &format!("CREATE TABLE shop.wide ({columns}) ENGINE = MyISAM")]);
    let mut rowtide = rowtide(&server).with("output_nulls", false).started();
    let before = rowtide.peak_memory();
    for _ in 0..1000 {
        server.sql_all(["FLUSH LOCAL TABLES shop.wide", "INSERT INTO shop.wide (c0) VALUES (1)"]);
    }
    let growth = rowtide.catch_up().peak_memory() - before;
    assert!(growth < 64 << 20, "1,000 table ids took {} MB of memory", growth >> 20);
}
