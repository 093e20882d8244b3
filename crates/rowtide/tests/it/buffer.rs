//! The reader and the buffer outlast a consumer that refuses or flaps, and a server that purges or is down meanwhile.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rowtide::Monitor;
use rowtide::consumer::{Change, Commit};
use rowtide_testkit::{Kind, Server, wait_until};

use crate::stream::{Notes, Scribe, Stream};

fn figure(monitor: &Monitor, series: &str) -> u64 {
    let text = monitor.metrics().to_prometheus();
    text.lines().find_map(|line| line.strip_prefix(&format!("rowtide_{series} "))?.parse().ok()).expect(series)
}

/// A row with all its values, which shows the definition that it was read with.
fn describe(change: Change<'_>) -> String {
    let values = change.row().fields().map(|field| format!("{}={}", field.name(), field.value().unwrap()));
    format!("row {}", values.collect::<Vec<_>>().join(" "))
}

fn first_deliveries(notes: &Notes) -> Vec<String> {
    let mut seen = HashSet::new();
    notes.all().into_iter().filter(|note| note.starts_with("row ") && seen.insert(note.clone())).collect()
}

/// Returns how many rows it has written. They take several times the ring.
fn write_backlog(server: &Server) -> usize {
    for round in 0..4 {
        server.sql_all((0..50).map(|_| "INSERT INTO shop.pages (body) VALUES (REPEAT('x', 2000))"));
        server.sql_all([&format!("ALTER TABLE shop.pages ADD c{round} INT DEFAULT {round} FIRST"), "FLUSH LOGS"]);
    }
    200
}

/// A server, an undisturbed stream with its notes, and a stream with a small ring that is yet to be started.
fn set_up() -> (Server, Stream, Notes, Stream) {
    let server = Server::start(Kind::MariaDb);
    server.script("CREATE DATABASE shop; CREATE TABLE shop.pages (id INT AUTO_INCREMENT PRIMARY KEY, body TEXT)");
    let of_shop = || Stream::new(&server).with("filter", "exclude: *.*, include: shop.*");
    let (mut reference, stream) = (of_shop(), of_shop().with("buffer_size", "64KiB"));
    let notes = reference.start(Scribe { describe, ..Scribe::new() });
    (server, reference, notes, stream)
}

#[test]
fn a_consumer_that_refuses_from_the_start_gets_all_although_the_server_has_purged_it_and_is_down() {
    let (server, _reference, expected, stream) = set_up();
    // With the state in the server's database, it is out of reach too.
    let folder = stream.folder.join("buffer");
    let mut stream = stream.with("state_dir", "").with("buffer_dir", folder.display());
    stream.start(Scribe::new());
    stream.stop();

    let (is_refusing, monitor) = (Arc::new(AtomicBool::new(true)), Monitor::new(&stream.config(), &stream.control));
    let refuses = Arc::clone(&is_refusing);
    let check = Box::new(move |_: &str| if refuses.load(Ordering::Relaxed) { Err("away".into()) } else { Ok(()) });
    let notes = stream.start(Scribe { describe, check, ..Scribe::new() });
    let rows = write_backlog(&server);
    stream.wait_until("the reader", || figure(&monitor, "last_collected_segment_index") == 5);
    wait_until("the reference", || first_deliveries(&expected).len() == rows);
    assert_eq!(figure(&monitor, r#"cdc_mode_switches_total{cause="sink_error"}"#), 1);
    assert_eq!(figure(&monitor, r#"cdc_mode{mode="archive"}"#), 1);
    wait_until("the purge", || {
        server.sql(format!("PURGE BINARY LOGS TO '{}'", server.position().0));
        server.sql("SHOW BINARY LOGS").len() == 1
    });
    server.stop();

    is_refusing.store(false, Ordering::Relaxed);
    stream.wait_until("the backlog", || first_deliveries(&notes).len() == rows);
    assert_eq!(first_deliveries(&notes), first_deliveries(&expected));
    stream.wait_until("live mode", || figure(&monitor, r#"cdc_mode{mode="live"}"#) == 1);
    server.restart();
    stream.wait_until("the segments to go", || figure(&monitor, "buffer_disk_bytes") == 0);
    stream.stop();
}

#[test]
fn a_consumer_that_flaps_goes_back_across_ddl_without_a_new_dump() {
    let (server, _reference, expected, mut stream) = set_up();
    let (monitor, mut failures) = (Monitor::new(&stream.config(), &stream.control), 0);
    // It fails soon after each ALTER, and commits only when it is flushed.
    let notes = stream.start(Scribe {
        describe,
        ..Scribe::deciding(move |_, notes| {
            if failures < 3 && notes.all().last().unwrap().contains(&format!("c{failures}=")) {
                failures += 1;
                return Err("once more".into());
            }
            Ok(Commit::Within(std::time::Duration::from_millis(500)))
        })
    });
    let rows = write_backlog(&server);
    stream.wait_until("three failures and all rows", || {
        notes.count("start") == 4 && [&notes, &expected].map(|notes| first_deliveries(notes).len()) == [rows; 2]
    });
    assert_eq!(first_deliveries(&notes), first_deliveries(&expected));
    stream.wait_until("live mode", || figure(&monitor, r#"cdc_mode{mode="live"}"#) == 1);
    assert!(figure(&monitor, r#"cdc_mode_switches_total{cause="sink_error"}"#) > 0);
    assert_eq!(figure(&monitor, r#"reconnects_total{stage="source"}"#), 0);
    stream.stop();
}
