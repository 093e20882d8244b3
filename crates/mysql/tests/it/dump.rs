//! Dumps of each kind, judged by the reader that consumes them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use rowtide_binlog::{EventKind, GtidSet, LogReader, Position};
use rowtide_mysql::{Connection, Dump, DumpMode, Result, SslMode};
use rowtide_testkit::{Forwarder, Kind, PATIENCE, Server, wait_for, wait_until};

use crate::{assert_transient, connect, on, on_every_server};

pub(crate) fn follow(server_id: u32) -> DumpMode {
    DumpMode::Follow { server_id, heartbeat: PATIENCE }
}

/// Takes events until the dump ends.
pub(crate) fn drain(mut dump: Dump) -> Result<()> {
    while dump.next_event()?.is_some() {}
    Ok(())
}

/// The row events from `from` to the end of the log, and the position there.
fn rows_since(server: &Server, from: &Position) -> (Vec<Vec<u8>>, Position) {
    let mut dump = connect(server).dump(from, DumpMode::ToEnd).unwrap();
    let mut reader = LogReader::new(from.clone(), dump.checksums());
    let mut rows = Vec::new();
    while let Some(raw) = dump.next_event().unwrap() {
        if reader.read(raw).unwrap().0.kind == EventKind::Rows {
            rows.push(raw.to_vec());
        }
    }
    assert!(dump.has_buffered_event() && dump.next_event().unwrap().is_none());
    (rows, reader.position().clone())
}

fn holds(event: &[u8], text: &str) -> bool {
    event.windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

#[track_caller]
fn assert_marks(rows: &[Vec<u8>], marks: &[String]) {
    assert_eq!(rows.len(), marks.len());
    assert!(rows.iter().zip(marks).all(|(row, mark)| holds(row, mark)));
}

#[test]
fn a_dump_has_exactly_what_follows_its_start() {
    on_every_server(|server| {
        for (by_gtid, checksum) in [(false, "NONE"), (true, "NONE"), (false, "CRC32"), (true, "CRC32")] {
            server.set_mark();
            let from = connect(server).current_position(by_gtid).unwrap();
            assert_eq!((from.file.to_string(), from.offset), server.position());
            assert_marks(&rows_since(server, &from).0, &[]);

            let first = server.set_mark();
            server.sql_all([&format!("SET GLOBAL binlog_checksum = {checksum}"), "FLUSH BINARY LOGS"]);
            let marks = [first, server.set_mark()];
            let (rows, end) = rows_since(server, &from);
            assert_marks(&rows, &marks);
            assert_eq!(end.gtids, connect(server).current_position(by_gtid).unwrap().gtids);
            assert_eq!(*end.file, connect(server).binlog_files().unwrap().pop().unwrap().0);
        }
    });
}

#[test]
fn tagged_gtids_and_several_domains_are_passed_over() {
    for (kind, other, usual) in [
        (Kind::MySql84, "gtid_next = 'AUTOMATIC:nightly'", "gtid_next = 'AUTOMATIC'"),
        (Kind::MySql96, "gtid_next = 'AUTOMATIC:nightly'", "gtid_next = 'AUTOMATIC'"),
        (Kind::MariaDb, "gtid_domain_id = 7", "gtid_domain_id = 0"),
    ] {
        on(kind, |server| {
            let write_both = || {
                [other, usual].map(|setting| {
                    server.sql(format!("SET {setting}"));
                    server.set_mark()
                })
            };
            write_both();
            let gtids = connect(server).current_position(true).unwrap().gtids;
            let marks = write_both();
            assert_marks(&rows_since(server, &Position { gtids, ..Position::in_file("", 0) }).0, &marks);
        });
    }
}

#[test]
fn offset_and_gtids_belong_together_under_writes() {
    on_every_server(|server| {
        let from = connect(server).current_position(true).unwrap();
        let done = AtomicBool::new(false);
        let positions: Result<Vec<_>> = thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    server.set_mark();
                }
            });
            let mut session = connect(server);
            let positions = (0..30).map(|_| session.current_position(true)).collect();
            done.store(true, Ordering::Relaxed);
            positions
        });

        let mut dump = connect(server).dump(&from, DumpMode::ToEnd).unwrap();
        let mut reader = LogReader::new(from.clone(), dump.checksums());
        let mut offsets: Vec<(Option<GtidSet>, u64)> = vec![(from.gtids, from.offset)];
        while let Some(raw) = dump.next_event().unwrap() {
            if reader.read(raw).unwrap().0.kind == EventKind::Xid {
                offsets.push((reader.position().gtids.clone(), reader.position().offset));
            }
        }
        for position in positions.unwrap() {
            let (_, offset) = offsets.iter().find(|(gtids, _)| *gtids == position.gtids).unwrap();
            // MySQL may never have been between commits.
            assert!(position.offset == *offset || (position.offset > *offset && server.kind() != Kind::MariaDb));
        }
    });
}

#[test]
fn events_over_16_mb_arrive_whole() {
    on_every_server(|server| {
        server.sql_all(["CREATE DATABASE big", "CREATE TABLE big.t (body LONGBLOB) ENGINE = MyISAM"]);
        let from = connect(server).current_position(false).unwrap();
        let insert = |length: usize| server.sql(format!("INSERT INTO big.t VALUES (REPEAT('x', {length}))"));
        insert(0);
        let overhead = rows_since(server, &from).0[0].len();
        // With the byte before it, the first fills one frame exactly.
        let sizes = [overhead, 0xff_fffe, 17 << 20, overhead];
        for size in &sizes[1..] {
            insert(size - overhead);
        }
        assert_eq!(rows_since(server, &from).0.iter().map(Vec::len).collect::<Vec<_>>(), sizes);
    });
}

#[test]
fn mariadb_sends_the_statement_with_its_rows() {
    on(Kind::MariaDb, |server| {
        let from = connect(server).current_position(true).unwrap();
        server.set_mark();
        let mut dump = connect(server).dump(&from, DumpMode::ToEnd).unwrap();
        while !holds(dump.next_event().unwrap().unwrap(), "INSERT INTO probe.marks") {}
    });
}

#[test]
fn readiness_is_right_with_and_without_tls() {
    on(Kind::MySql84, |server| {
        server.sql_all(["CREATE DATABASE ready", "CREATE TABLE ready.t (body LONGBLOB)"]);
        for (mode, server_id) in [(SslMode::Disabled, 11), (SslMode::Required, 12)] {
            let mut options = server.options();
            options.tls.mode = mode;
            let from = connect(server).current_position(false).unwrap();
            let mut dump = Connection::open(&options).unwrap().dump(&from, follow(server_id)).unwrap();
            let mut reader = LogReader::new(from, dump.checksums());

            // Within one TLS record, across several, and beyond every buffer.
            for length in [1, 40_000, 1_000_000] {
                server.sql(format!("INSERT INTO ready.t VALUES (REPEAT('x', {length}))"));
                let end = server.position().1;
                while reader.position().offset < end {
                    assert!(dump.wait_readable(PATIENCE).unwrap() && dump.has_buffered_event());
                    reader.read(dump.next_event().unwrap().unwrap()).unwrap();
                }
                assert!(!dump.has_buffered_event() && !dump.wait_readable(Duration::ZERO).unwrap());
            }

            let interrupter = dump.interrupter();
            let reading = thread::spawn(|| drain(dump));
            interrupter.interrupt();
            assert_transient(reading.join().unwrap(), &[]);
        }
    });
}

#[test]
fn an_idle_server_sends_heartbeats() {
    const HEARTBEAT: u8 = 27;
    on_every_server(|server| {
        let from = connect(server).current_position(false).unwrap();
        let mode = DumpMode::Follow { server_id: 13, heartbeat: Duration::from_millis(20) };
        let mut dump = connect(server).dump(&from, mode).unwrap();
        let mut reader = LogReader::new(from, dump.checksums());
        wait_for("a heartbeat", || {
            let raw = dump.next_event().unwrap().unwrap();
            reader.read(raw).unwrap();
            (raw[4] == HEARTBEAT).then_some(())
        });
    });
}

#[test]
fn silence_is_noticed_by_a_reader_that_only_polls() {
    on(Kind::MariaDb, |server| {
        let forwarder = Forwarder::to(server.port());
        let mut options = server.options();
        (options.port, options.read_timeout) = (forwarder.port(), Duration::from_secs(3));
        let from = connect(server).current_position(false).unwrap();
        let mut dump = Connection::open(&options).unwrap().dump(&from, follow(14)).unwrap();
        forwarder.go_silent();
        let mut poll =
            || dump.wait_readable(Duration::ZERO).and_then(|ready| Ok(ready && dump.next_event()?.is_some()));
        assert_transient(Err::<(), _>(wait_for("the silence to be noticed", || poll().err())), &["silent"]);
    });
}

#[test]
fn a_killed_dump_and_a_stopping_server_are_transient() {
    on_every_server(|server| {
        for end in [Server::cut_connections, Server::restart] {
            let from = connect(server).current_position(false).unwrap();
            let dump = connect(server).dump(&from, follow(15)).unwrap();
            end(server);
            assert_transient(drain(dump), &[]);
        }
    });
}

#[test]
fn a_stalled_dump_does_not_lock_out_its_successor() {
    on_every_server(|server| {
        server.sql_all(["CREATE DATABASE big", "CREATE TABLE big.t (body LONGBLOB) ENGINE = MyISAM"]);
        let from = connect(server).current_position(false).unwrap();
        let _unread = connect(server).dump(&from, follow(16)).unwrap();
        server.sql("INSERT INTO big.t VALUES (REPEAT('x', 12000000))");
        wait_until("the server to be stuck", || {
            let states = server.column("SELECT STATE FROM information_schema.PROCESSLIST WHERE COMMAND LIKE '%Dump'");
            server.kind() != Kind::MariaDb || states.iter().any(|state| state == "Writing to net")
        });
        let mut successor = connect(server).dump(&from, follow(16)).unwrap();
        while successor.next_event().unwrap().unwrap().len() < 12_000_000 {}
    });
}
