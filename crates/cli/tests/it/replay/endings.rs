//! Signals, closed and full outputs, large transactions, and a stream's own segments.

use std::fs;
use std::io::{self, BufRead, BufReader};

use rowtide_testkit::{Audit, Kind, Ledger, Server, Signal, wait_until};

use super::gaps::advised;
use super::{complete, replay, replaying, rotate};
use crate::rowtide;

#[test]
fn only_a_complete_replay_ends_with_status_0() {
    let server = Server::start(Kind::MariaDb);
    let ledger = Ledger::create(&server);
    (0..400).for_each(|_| ledger.touch_all());
    let mut replay = replay(&server, &[&rotate(&server)]).with("producer", "stdout");
    replay.unset("output_file");

    // The unread pipe holds it in the middle.
    let (output, pipe) = io::pipe().unwrap();
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    replay.launch_with_stdout(pipe);
    let mut delivered = vec![lines.next().unwrap()];
    replay.signal(Signal::INT).wait_until("the signal to arrive", |replay| replay.log().contains("second signal"));
    delivered.extend(lines);
    assert_eq!(replay.wait_for_exit().code(), Some(130));
    assert!(ledger.audit(&delivered).lost > 0);
    let rest = advised(&replay.log(), "start");
    delivered.extend_from_slice(complete(replay.set("start", rest)).lines());
    assert_eq!(ledger.audit(&delivered), Audit::default());

    let (output, pipe) = io::pipe().unwrap();
    drop(output);
    assert_eq!(replay.launch_with_stdout(pipe).wait_for_exit().code(), Some(141));
    replay.set("producer", "file").set("output_file", "/dev/full").launch().assert_fails_naming(&["not complete"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_transaction_far_larger_than_memory() {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.pages (body MEDIUMTEXT) ENGINE = InnoDB", "USE shop"]);
    server.sql("INSERT INTO pages SELECT REPEAT('x', 50000) FROM seq_1_to_2000");
    let mut replay = replay(&server, &[&rotate(&server)]).with("producer", "stdout").with("buffer_size", "1MiB");
    let (output, pipe) = io::pipe().unwrap();
    replay.unset("output_file").set("buffer_dir", "spill").launch_with_stdout(pipe);

    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    assert!(lines.nth(1900).unwrap().contains(r#""xoffset":1900"#));
    assert!(replay.peak_memory() < 64 << 20, "a transaction of 100 MB took {} MB", replay.peak_memory() >> 20);
    assert!(lines.last().unwrap().contains(r#""commit":true"#) && replay.wait_for_exit().success());
    assert_eq!(fs::read_dir(replay.folder().join("spill")).unwrap().count(), 0);
}

#[test]
fn the_segments_of_a_stream_whose_sink_hangs() {
    let server = Server::start(Kind::MariaDb);
    let ledger = Ledger::create(&server);
    let mut witness = rowtide(&server).with_state_dir().with("output_binlog_position", true).started();
    let mut hung = rowtide(&server).with_state_dir().with("producer", "stdout").with("buffer_dir", "segments");
    let (output, pipe) = io::pipe().unwrap();
    hung.unset("output_file").set("buffer_size", "64KiB").set("buffer_disk_limit", "8MiB");
    hung.launch_with_stdout(pipe).wait_until_following();
    for _ in 0..3 {
        (0..25).for_each(|_| ledger.touch_all());
        rotate(&server);
    }
    let (stop, mark, segments) = (super::place(&server), server.set_mark(), hung.folder().join("segments"));
    let files = || {
        let folders = fs::read_dir(&segments).into_iter().flatten();
        let mut files: Vec<_> = folders
            .flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap())
            .map(|file| file.unwrap().path())
            .collect();
        files.sort();
        files
    };
    let has_mark = |bytes: Vec<u8>| bytes.windows(mark.len()).any(|window| window == mark.as_bytes());
    wait_until("all to be on disk", || files().last().is_some_and(|last| has_mark(fs::read(last).unwrap())));
    hung.kill();
    let piped = io::read_to_string(output).unwrap();

    let mut replay =
        replay(&server, &[&segments]).with("state_dir", witness.catch_up().stop().folder().join("state").display());
    complete(replay.set("output_binlog_position", true).set("stop", stop));
    assert!(witness.messages("bank").ends_with(&replay.messages("bank")));
    let whole_lines = piped.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(str::to_owned);
    assert_eq!(ledger.audit(&whole_lines.chain(replay.lines().to_vec()).collect::<Vec<_>>()).lost, 0);

    fs::remove_file(&files()[1]).unwrap();
    replay.launch().assert_fails_naming(&["a segment", "missing"]);
}

#[test]
fn a_bootstrap_request_is_only_a_row() {
    let server = Server::start(Kind::MariaDb);
    Ledger::create(&server);
    rotate(&server);
    rowtide(&server).started().stop();
    server.sql("INSERT INTO maxwell.bootstrap (database_name, table_name) VALUES ('bank', 'ledger')");
    let mut replay = replaying(rowtide(&server), &[&rotate(&server)]);
    assert_eq!([complete(&mut replay).messages("maxwell").len(), replay.messages("bank").len()], [1, 0]);
    assert_eq!(server.value("SELECT started_at IS NULL FROM maxwell.bootstrap"), "1");
}
