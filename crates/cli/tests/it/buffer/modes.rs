//! To disk when the sink hangs or is slow, and back by itself. The library's tests have the sinks that fail.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rowtide_testkit::{Kind, Programs, Server, wait_until};

use super::*;

#[test]
fn a_hung_sink_is_outlasted_and_its_backlog_drained_while_the_server_is_down() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let (mut reference, mut subject) = (undisturbed(&server, false), Subject::new(&server, false));
    let folder = subject.buffer_dir();
    subject.unset("state_dir").set("buffer_dir", folder.display());
    let mut subject = subject.started();
    assert!(!folder.exists() || subject.log().contains("archive mode"), "a live stream needs no folder");

    subject.flow(Flow::Hung);
    server.sql("ALTER TABLE shop.pages ADD extra INT");
    server.sql_all((0..100).map(|_| insert_pages(10)));
    subject.wait_for_mode("archive").wait_until_archived();
    assert!(subject.log().contains("slow_sink") && subject.switches("slow_sink") > 0);
    assert!(subject.figure("buffer_oldest_age_seconds") >= 5 && subject.figure("buffer_disk_bytes") > 1_800_000);
    assert!(subject.figure("committed_segment_offset") + 1_800_000 < subject.figure("last_collected_segment_offset"));
    assert_eq!(subject.figure("last_collected_segment_index"), 1);

    let expected = first_deliveries(reference.catch_up()).len();
    server.stop();
    subject.flow(Flow::Free).wait_until("the backlog", |rowtide| first_deliveries(rowtide).len() == expected);
    subject.wait_for_mode("live");
    server.restart();
    subject.assert_same_as(&mut reference);
    wait_until("the segments to go", || subject.segments().is_empty() && subject.figure("buffer_disk_bytes") == 0);

    assert!(subject.log().contains("live mode") && subject.figure("buffer_max_used_bytes") <= RING_BYTES);
    assert!(
        subject.figure("events_consumption_seconds_count") > 0 && subject.figure("metadata_update_seconds_count") > 0
    );
    assert!(subject.figure("last_consumption_timestamp_seconds") > 1_600_000_000);
    let gauges = &subject.http.json("/metrics").1["gauges"];
    assert_eq!(gauges["rowtide_buffer_size_bytes"]["value"], RING_BYTES);
    assert!(gauges[r#"rowtide_cdc_mode{mode="live"}"#].is_object());
}

#[test]
fn a_slow_sink_is_live_again_while_writes_go_on() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let (mut reference, mut subject) = (undisturbed(&server, true), Subject::new(&server, true).started());
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let writing = scope.spawn(|| {
            let (mut session, began) = (server.connect(), std::time::Instant::now());
            while !is_over.load(Ordering::Relaxed) && began.elapsed() < 2 * rowtide_testkit::PATIENCE {
                session.execute(&insert_pages(1)).unwrap();
                session.execute("DO SLEEP(0.01)").unwrap();
            }
        });
        subject.flow(Flow::Slow);
        write_backlog(&server);
        wait_until("changes to wait", || subject.figure("buffer_oldest_age_seconds") >= 2);
        let returns = subject.wait_for_mode("archive").switches("caught_up");
        subject.flow(Flow::Free).wait_for_mode("live");
        assert!(!writing.is_finished() && subject.switches("caught_up") == returns + 1);
        is_over.store(true, Ordering::Relaxed);
    });
    subject.assert_same_as(&mut reference);
}

/// With file positions and with GTIDs, and half of it without the server's checksums.
fn the_disk_gives_what_memory_does(kind: Kind) {
    let server = Server::builder(kind).gtids().start();
    create_pages(&server);
    let mut pairs = [false, true].map(|gtid_mode| {
        let mut subject = Subject::new(&server, gtid_mode);
        subject.set("buffer_disk_limit", "1GiB");
        (subject.started(), undisturbed(&server, gtid_mode))
    });
    pairs.iter_mut().for_each(|(subject, _)| _ = subject.flow(Flow::Hung));
    write_backlog(&server);
    server.sql("SET GLOBAL binlog_checksum = NONE");
    write_backlog(&server);
    for (subject, reference) in &mut pairs {
        subject.wait_until_archived().wait_until_stored().kill();
        reference.catch_up();
    }

    let tool = if kind == Kind::MariaDb { "mariadb-binlog" } else { "mysqlbinlog" };
    let mut inserts = 0;
    for segment in pairs[0].0.segments() {
        let mut command = Programs::obtain(kind).unwrap().command(tool);
        let read =
            command.args(["--no-defaults", "--verify-binlog-checksum", "--verbose"]).arg(segment).output().unwrap();
        assert!(read.status.success() && read.stderr.is_empty(), "{}", String::from_utf8_lossy(&read.stderr));
        inserts += String::from_utf8_lossy(&read.stdout).matches("### INSERT INTO `shop`.`pages`").count();
    }
    assert_eq!(inserts.to_string(), server.value("SELECT COUNT(*) FROM shop.pages"));

    purge_to(&server, &server.position().0);
    server.sql(insert_pages(2));
    for (subject, reference) in &mut pairs {
        subject.launch(Flow::Free).assert_same_as(reference);
        assert_eq!(subject.switches("restart"), 1);
    }
}

on_every_kind!(segments_are_binlog_files_that_outlast_a_kill_and_a_purge, the_disk_gives_what_memory_does);
