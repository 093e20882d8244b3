//! Readers of pipes, FIFOs and sockets that die, stall or are late. Only Linux tells a writer what is unread.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rowtide_testkit::{Kind, Rowtide, Server, Signal};
use rustix::fs::{CWD, Mode, OFlags};
use serde_json::Value;

use crate::cascades::{FAMILY, assert_copied, create, run, settle};
use crate::monitoring::Http;
use crate::rowtide;

const WAITING: &str = "waiting for the reader";

#[derive(Clone, Copy)]
enum Output {
    Pipe,
    Socket,
    Fifo,
}

const OUTPUTS: [Output; 3] = [Output::Pipe, Output::Socket, Output::Fifo];

impl Output {
    /// Launches an instance that writes to one, and returns its reading end too.
    fn launch(self, server: &Server) -> (Rowtide<'_>, File) {
        let mut rowtide = rowtide(server).with_state_dir();
        let (reader, stdout): (OwnedFd, OwnedFd) = match self {
            Self::Pipe => io::pipe().map(|(reader, writer)| (reader.into(), writer.into())).unwrap(),
            Self::Socket => UnixStream::pair().map(|(reader, writer)| (reader.into(), writer.into())).unwrap(),
            Self::Fifo => {
                let reader = open_fifo(&use_fifo(&mut rowtide));
                rowtide.launch().wait_until_following();
                return (rowtide, reader);
            }
        };
        rowtide.unset("producer").unset("output_file").launch_with_stdout(stdout).wait_until_following();
        (rowtide, reader.into())
    }
}

fn shop() -> Server {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name LONGTEXT)"]);
    server
}

fn insert(server: &Server, (first, last): (u64, u64), bytes: usize) {
    server.sql(format!("INSERT INTO shop.items SELECT seq, REPEAT('x', {bytes}) FROM shop.seq_{first}_to_{last}"));
}

fn use_fifo(rowtide: &mut Rowtide<'_>) -> PathBuf {
    let path = rowtide.folder().join("fifo");
    rustix::fs::mkfifoat(CWD, &path, Mode::RWXU).unwrap();
    rowtide.set("output_file", path.display());
    path
}

/// Opens it without waiting for a writer. Reads wait while there is one.
fn open_fifo(path: &Path) -> File {
    let reader = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).unwrap();
    rustix::fs::fcntl_setfl(&reader, OFlags::empty()).unwrap();
    reader.into()
}

/// The ids of the first `count` lines, which are waited for.
fn read_ids(rowtide: &mut Rowtide<'_>, reader: &File, count: usize) -> Vec<u64> {
    rowtide.wait_until("a line", |_| rustix::io::ioctl_fionread(reader).unwrap() > 0);
    BufReader::new(reader).lines().take(count).map(|line| id_of(&line.unwrap())).collect()
}

fn id_of(line: &str) -> u64 {
    serde_json::from_str::<Value>(line).unwrap()["data"]["id"].as_u64().unwrap()
}

/// The ids of what it delivers to a file from now on.
fn resume(rowtide: &mut Rowtide<'_>) -> Vec<u64> {
    let file = rowtide.output_file();
    rowtide.set("producer", "file").set("output_file", file.display()).start().stop();
    rowtide.messages("shop").iter().map(|message| message["data"]["id"].as_u64().unwrap()).collect()
}

#[test]
fn what_a_reader_leaves_unread_comes_again() {
    let server = shop();
    let instances = OUTPUTS.map(|output| output.launch(&server));
    // All of it fits into the pipe.
    insert(&server, (1, 100), 1);
    for (mut rowtide, mut reader) in instances {
        // By this time, a position past the lines would have been stored.
        rowtide.wait_until_logged(WAITING);
        reader.read_exact(&mut [0; 200]).unwrap();
        drop(reader);
        rowtide.assert_fails_naming(&["reader of the output has gone"]);
        assert_eq!(resume(&mut rowtide), Vec::from_iter(1..=100));
    }
}

#[test]
fn what_has_been_read_does_not_come_again() {
    let server = shop();
    let mut instances = OUTPUTS.map(|output| output.launch(&server));
    insert(&server, (1, 5000), 100);
    insert(&server, (5001, 5010), 300_000);
    for (rowtide, reader) in &mut instances {
        assert_eq!(read_ids(rowtide, reader, 5010), Vec::from_iter(1..=5010));
        rowtide.stop();
    }
    // Only now, since each sets a mark, which the others would leave unread.
    for (mut rowtide, _) in instances {
        assert!(resume(&mut rowtide).is_empty());
    }
}

#[test]
fn a_stalled_reader_does_not_hold_a_stop_up_and_is_left_whole_lines() {
    for (bytes, outputs) in [(300, &OUTPUTS[..]), (100_000, &[Output::Fifo])] {
        let server = shop();
        let mut instances = Vec::from_iter(outputs.iter().map(|output| output.launch(&server)));
        let last = 1_000_000 / bytes as u64;
        insert(&server, (1, last), bytes);
        for (rowtide, reader) in &mut instances {
            rowtide.wait_until("a line", |_| rustix::io::ioctl_fionread(&*reader).unwrap() > 0).signal(Signal::TERM);
        }
        for (mut rowtide, reader) in instances {
            assert!(rowtide.wait_for_exit().success());
            let log = rowtide.log();
            assert!(log.contains("stopping without the reader") && !log.contains("has not caught up"), "{log}");
            let left = io::read_to_string(reader).unwrap();
            assert!(left.ends_with('\n') && left.lines().map(id_of).eq(1..=left.lines().count() as u64));
            assert_eq!(BTreeSet::from_iter(resume(&mut rowtide)), BTreeSet::from_iter(1..=last));
        }
    }
}

#[test]
fn a_fifo_is_waited_for_until_it_has_a_reader_and_may_be_replaced() {
    let server = shop();
    let mut rowtide = rowtide(&server).with_state_dir();
    let path = use_fifo(&mut rowtide);
    rowtide.launch().wait_until_following();
    insert(&server, (1, 10), 1);
    rowtide.stop().launch().wait_until_following();
    let reader = open_fifo(&path);
    assert_eq!(read_ids(&mut rowtide, &reader, 10), Vec::from_iter(1..=10));

    fs::remove_file(&path).unwrap();
    let next = open_fifo(&use_fifo(&mut rowtide));
    rowtide.signal(Signal::HUP).wait_until_logged("has been replaced");
    insert(&server, (11, 11), 1);
    assert_eq!(read_ids(&mut rowtide, &next, 1), [11]);
    rowtide.stop();
}

#[test]
fn the_index_of_cascades_goes_back_with_a_sink_that_is_interrupted() {
    let (server, http) = (Server::start(Kind::MariaDb), Http::new());
    let mut rowtide = http.serve(rowtide(&server).with_state_dir()).started();
    create(&server, "shop", FAMILY);
    let path = use_fifo(rowtide.catch_up().stop());
    let _reader = open_fifo(&path);
    rowtide.launch().wait_until_following();
    // The index takes these in, while their messages stay unread.
    run(&server, "shop", "DELETE FROM customers WHERE id = 1; UPDATE orders SET id = 31 WHERE id = 30;");
    http.wait_for_figure("rowtide_cascade_rows_total", |rows| rows >= 6.0);

    fs::remove_file(&path).unwrap();
    fs::hard_link(rowtide.output_file(), &path).unwrap();
    settle(rowtide.signal(Signal::HUP).wait_until_logged("has been replaced"), &http);
    assert_copied(&server, &mut rowtide, "shop", &[]);
}
