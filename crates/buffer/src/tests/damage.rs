//! What a buffer makes of the files that it finds, and of a disk that it cannot write to.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rowtide_binlog::Position;
use rowtide_monitor::BufferGauge;
use tempfile::TempDir;

use super::server::{Server, Written};
use super::{Follower, eager};
use crate::{Backlog, Buffer, BufferError, Home, Options, Segment, Trust};

fn open(options: Options, start: &Position) -> (Buffer, crate::Appender, Follower) {
    let (buffer, appender) = Buffer::open(options, start, Arc::default()).unwrap();
    let follower = Follower { cursor: buffer.cursor(buffer.start()), position: start.clone() };
    (buffer, appender, follower)
}

/// Groups of which every tenth is long.
fn server(seed: u64, count: u64) -> Server {
    let mut number = 0;
    Server::new(seed, count, |_| {
        number += 1;
        vec![300; if number % 10 == 0 { 15 } else { 1 }]
    })
}

/// A folder that holds all of `server`.
fn archived(server: &Server) -> (TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let (buffer, mut appender, _) = open(eager(folder.path()), &server.start);
    server.dump(&mut appender, |_| true).unwrap();
    drop(buffer);
    let segments = Segment::list(folder.path()).unwrap();
    (folder, segments)
}

/// What is delivered from `start` on without a server.
fn drained(options: Options, start: &Position) -> (Vec<Written>, Option<BufferError>) {
    let (_buffer, appender, mut follower) = open(options, start);
    drop(appender);
    follower.rest()
}

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn every_position_between_groups_is_found_and_no_other() {
    for seed in 0..4 {
        let server = server(seed, 90);
        let (folder, segments) = archived(&server);
        assert!(segments.len() > 2);
        assert!(segments.iter().all(|path| path.metadata().unwrap().permissions().mode() & 0o777 == 0o600));
        for (index, group) in server.groups.iter().enumerate() {
            let backlog = Backlog::find(folder.path(), "test", &Position { gtids: None, ..group.end.clone() }).unwrap();
            assert_eq!((backlog.start(), backlog.end()), (&group.end, &server.groups[89].end));
            let mut bytes = Vec::<u8>::new();
            let read = backlog.read(|run| {
                bytes.extend(run.events);
                Ok::<_, BufferError>(std::ops::ControlFlow::Continue(()))
            });
            assert!(read.unwrap().is_continue());
            assert!(bytes == server.groups[index + 1..].iter().flat_map(|it| it.bytes.clone()).collect::<Vec<_>>());

            let inside = Position { offset: group.end.offset - 1, ..group.end.clone() };
            assert!(Backlog::find(folder.path(), "test", &inside).is_none());
        }
        assert_eq!(drained(eager(folder.path()), &server.groups[44].end).0, server.groups[45..]);
    }
}

#[test]
fn no_flipped_byte_goes_unnoticed_even_without_the_servers_checksums() {
    let server = Server::new(2, 3, |_| vec![10]);
    let (folder, segments) = archived(&server);
    let sound = fs::read(&segments[0]).unwrap();
    assert_eq!(drained(eager(folder.path()), &server.start).0, server.groups);
    for place in 0..sound.len() {
        let mut bytes = sound.clone();
        bytes[place] ^= 1;
        fs::write(&segments[0], bytes).unwrap();
        assert_eq!(drained(eager(folder.path()), &server.start).0, [], "at {place}");
    }
}

#[test]
fn a_cut_leaves_whole_groups_and_the_log_goes_on_from_them() {
    let server = server(1, 40);
    for part in 1..20 {
        let (folder, segments) = archived(&server);
        let last = fs::File::options().write(true).open(segments.last().unwrap()).unwrap();
        last.set_len(last.metadata().unwrap().len() * part / 20).unwrap();
        let (buffer, mut appender, _) = open(eager(folder.path()), &server.start);
        assert!(server.count_before(appender.position()) < 40);
        server.dump(&mut appender, |_| true).unwrap();
        drop(buffer);
        assert_eq!(drained(eager(folder.path()), &server.start).0, server.groups);
    }
}

#[test]
fn the_segments_of_others_are_not_read_and_go_only_once_the_server_has_answered() {
    let server = server(0, 60);
    let (folder, segments) = archived(&server);
    let of = |owner: &str, epoch| {
        let home = Home::Lasting { path: folder.path().to_owned(), owner: owner.to_owned(), epoch };
        Options { home, disk_bytes: 0, ..eager(folder.path()) }
    };
    let reach = |trust, options| {
        let (_buffer, appender) = Buffer::open_trusting(trust, options, &server.start, Arc::default()).unwrap();
        server.count_before(appender.position())
    };
    assert_eq!([reach(Trust::AnyEpoch, of("other", 1)), reach(Trust::Epoch, of("test", 2))], [0, 0]);
    assert_eq!([reach(Trust::Nothing, of("test", 1)), reach(Trust::AnyEpoch, of("test", 2))], [0, 60]);
    assert_eq!(Segment::list(folder.path()).unwrap(), segments);

    let (buffer, mut appender, _) = open(of("test", 2), &server.start);
    server.dump(&mut appender, |_| false).unwrap();
    drop(buffer);
    assert!(Segment::list(folder.path()).unwrap().is_empty());
}

#[test]
fn format_1_is_read_and_a_newer_one_refused_untouched() {
    const SAMPLE: &[u8] = include_bytes!("format-1.segment");
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::new(1, 3, |_| vec![10]));
    let path = folder.path().join(format!("segment-{:020}", 0));
    fs::write(&path, SAMPLE).unwrap();
    assert_eq!(drained(eager(folder.path()), &server.start).0, server.groups);

    let title = SAMPLE.windows(17).position(|bytes| bytes == b"rowtide segment 1").unwrap();
    let (mut newer, header) = (SAMPLE.to_vec(), title - 19);
    newer[title + 16] = b'2';
    let end = header + rowtide_binlog::Event::first_of(&newer[header..]).len();
    let crc = crc32fast::hash(&newer[header..end - 4]);
    newer[end - 4..end].copy_from_slice(&crc.to_le_bytes());
    fs::write(&path, &newer).unwrap();
    let refusal = Buffer::open(eager(folder.path()), &server.start, Arc::default()).unwrap_err();
    assert!(matches!(refusal, BufferError::NewerFormat { found: 2, .. }), "{refusal}");
    assert_eq!(fs::read(&path).unwrap(), newer);
}

#[test]
fn a_folder_that_cannot_be_made_holds_the_appender_back_until_it_can() {
    let (directory, server) = (tempfile::tempdir().unwrap(), server(0, 90));
    let obstacle = directory.path().join("buffer");
    fs::write(&obstacle, "").unwrap();
    let (buffer, mut appender, mut follower) = open(eager(&obstacle.join("stream")), &server.start);
    thread::scope(|scope| {
        let dumping = scope.spawn(|| server.dump(&mut appender, |_| true));
        let is_held = || buffer.handle().0.log.lock().wanted_weight.is_some();
        wait_until(|| buffer.handle().0.figures().is_disk_failing && is_held());
        fs::remove_file(&obstacle).unwrap();
        dumping.join().unwrap().unwrap();
    });
    drop(appender);
    assert_eq!(follower.rest().0, server.groups);
}

#[test]
fn events_that_are_at_hand_use_the_disk_only_for_a_large_group_and_leave_nothing() {
    let is_empty = |folder: &Path| fs::read_dir(folder).unwrap().next().is_none();
    let (directory, server) = (tempfile::tempdir().unwrap(), Server::new(0, 1, |_| vec![1000; 100]));
    let abandoned = directory.path().join(format!("temporary-{}", uuid::Uuid::new_v4()));
    fs::create_dir_all(abandoned.join("anything")).unwrap();
    let options = Options { home: Home::Temporary(directory.path().to_owned()), patience: None, ..eager("".as_ref()) };

    let (buffer, mut appender, mut follower) = open(options.clone(), &server.start);
    server.dump(&mut appender, |_| true).unwrap();
    drop(appender);
    assert_eq!(follower.rest().0, server.groups);
    assert!(!is_empty(buffer.folder()) && !buffer.handle().is_archiving());
    drop(buffer);
    assert!(is_empty(directory.path()));

    let (_buffer, mut appender, mut follower) = open(Options { disk_bytes: 0, ..options }, &server.start);
    assert!(matches!(server.dump(&mut appender, |_| true), Err(BufferError::NoRoom(_))));
    drop(appender);
    assert_eq!(follower.rest().0, []);
}

#[test]
fn a_wake_ends_a_wait_even_if_it_comes_first() {
    let folder = tempfile::tempdir().unwrap();
    let (buffer, _appender, mut follower) = open(eager(folder.path()), &Position::in_file("binlog.000001", 4));
    buffer.handle().wake();
    follower.cursor.wait(None).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| buffer.handle().dismiss_cursor());
        assert!(matches!(follower.cursor.wait(None), Err(BufferError::Closed)));
    });
}
