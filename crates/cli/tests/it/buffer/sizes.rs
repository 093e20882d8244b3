//! Events and transactions that are larger than the ring, a segment and the disk limit.

use rowtide_testkit::{Kind, Server, Signal, wait_until};

use super::*;

/// 30 MB.
const HUGE: u32 = 15_000;
/// What a transaction may add to the memory: the messages in flight, and a little.
const LEEWAY_BYTES: u64 = 16 << 20;

/// One with a disk, one without, and one whose folder cannot be made.
fn subjects(server: &Server) -> [Subject<'_>; 3] {
    let [with_disk, mut without, mut unwritable] =
        [true, false, false].map(|gtid_mode| Subject::new(server, gtid_mode));
    without.set("buffer_disk_limit", 0);
    let under_a_file = unwritable.output_file().join("buffer");
    unwritable.set("buffer_dir", under_a_file.display());
    [with_disk, without, unwritable].map(|mut subject| {
        subject.set("exclude_columns", "body");
        subject.started()
    })
}

fn of_any_size_in_bounded_memory(server: &Server, writes: &[&[&str]]) {
    create_pages(server);
    // The bulk has to pass the buffer, and would only slow the test down after that.
    let lean =
        |gtid_mode| telling(rowtide(server), gtid_mode).with("buffer_size", "3GiB").with("exclude_columns", "body");
    let (mut references, mut subjects) = ([true, false].map(|gtid_mode| lean(gtid_mode).started()), subjects(server));
    #[cfg(target_os = "linux")]
    let before = subjects.each_mut().map(|subject| subject.peak_memory());
    writes.iter().for_each(|statements| server.sql_all(*statements));
    for (index, subject) in subjects.iter_mut().enumerate() {
        subject.assert_same_as(&mut references[index.min(1)]);
        #[cfg(target_os = "linux")]
        assert!(subject.peak_memory() < before[index] + LEEWAY_BYTES, "{} MB", subject.peak_memory() >> 20);
    }
    assert!(subjects[0].switches("large_transaction") > 0 && !subjects[1].buffer_dir().exists());
    assert!(subjects[2].log().contains("--buffer_dir"));
    wait_until("the segments to go", || subjects[0].segments().is_empty());

    // The reference reads long transactions in parts too, so it is judged on its own.
    let rows: Vec<_> = references[0].messages("shop").into_iter().filter(|it| it["table"] == "pages").collect();
    assert_eq!(rows.len().to_string(), server.value("SELECT COUNT(*) FROM shop.pages"));
    let transactions: Vec<_> = rows.split_inclusive(|row| row["commit"] == true).collect();
    assert_eq!(transactions.len(), writes.len());
    for rows in transactions {
        let (last, earlier) = rows.split_last().unwrap();
        assert!(earlier.iter().enumerate().all(|(index, row)| row["xoffset"] == index && row["xid"] == last["xid"]));
    }
}

#[test]
fn plain_transactions_and_one_large_event() {
    let server = Server::builder(Kind::MariaDb).gtids().start();
    server.script("CREATE DATABASE side; CREATE TABLE side.notes (n INT) ENGINE = MyISAM");
    let (huge, some) = (insert_pages(HUGE), insert_pages(OUTGROWING));
    // A table without transactions makes the server log the rows that are rolled back.
    let undone =
        ["BEGIN", &some, "SAVEPOINT s", "INSERT INTO side.notes VALUES (1)", &some, "ROLLBACK TO s", &some, "COMMIT"];
    let large_event = "INSERT INTO shop.pages (body) VALUES (REPEAT('x', 1000000))";
    of_any_size_in_bounded_memory(&server, &[&[&huge], &[large_event], &undone, &[&insert_pages(1)]]);
}

#[test]
fn compressed_and_xa_transactions() {
    let server = Server::builder(Kind::MySql84).gtids().start();
    let huge = insert_pages(HUGE);
    let xa = ["XA START 'x'", &huge, "XA END 'x'", "XA PREPARE 'x'", "XA COMMIT 'x'"];
    let incompressible = insert_pages(500).replace("REPEAT('x', 2000)", "HEX(RANDOM_BYTES(1000))");
    let compressed = ["SET binlog_transaction_compression = ON", &huge];
    let compressed_xa = ["XA START 'y'", &incompressible, "XA END 'y'", "XA PREPARE 'y'", "XA COMMIT 'y'"];
    of_any_size_in_bounded_memory(&server, &[&xa, &compressed, &compressed_xa]);
}

#[test]
fn a_large_prepared_transaction_outlasts_a_kill_and_a_purge_or_the_loss_of_its_copy() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let (mut reference, mut subject) = (undisturbed(&server, false), Subject::new(&server, false).started());
    let mut session = server.connect();
    for statement in ["XA START 'x'", &insert_pages(3000), "XA END 'x'", "XA PREPARE 'x'"] {
        session.execute(statement).unwrap();
    }
    server.sql("FLUSH LOGS");
    subject.catch_up();
    subject.wait_until_stored().kill();
    assert!(
        subject
            .state_dir()
            .join("maxwell")
            .read_dir()
            .unwrap()
            .all(|file| file.unwrap().metadata().unwrap().len() < 1 << 20)
    );
    let [mut refetching, mut bereft] = [(); 2].map(|()| twin(subject.finish_output(), false));
    [&refetching, &bereft].iter().for_each(|twin| fs::remove_dir_all(twin.buffer_dir()).unwrap());

    refetching.launch(Flow::Free).catch_up();
    session.execute("XA COMMIT 'x'").unwrap();
    refetching.assert_same_as(&mut reference);
    purge_to(&server, &server.position().0);
    bereft.launch(Flow::Free).assert_fails_naming(&["XA", "no binlog file"]);
    subject.launch(Flow::Free).assert_same_as(&mut reference);
    wait_until("the copy to go", || subject.segments().is_empty());
}

#[test]
fn without_a_disk_a_stop_or_a_cut_inside_a_large_transaction_repeats_nothing() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let (mut reference, mut subject) = (undisturbed(&server, false), Subject::new(&server, false));
    subject.set("buffer_disk_limit", 0);
    let mut subject = subject.started();
    for is_cut in [true, false] {
        let seen = subject.flow(Flow::Slow).lines().len();
        // More than may be in flight, so that the second connection is still needed.
        server.sql(insert_pages(if is_cut { 10_000 } else { 5000 }));
        subject.wait_until("its first rows", |rowtide| rowtide.lines().len() > seen + 5);
        if is_cut {
            server.cut_connections();
        } else {
            subject.signal(Signal::TERM);
            assert!(subject.wait_for_log("stopping").flow(Flow::Free).wait_for_exit().success());
            subject.launch(Flow::Free);
        }
        subject.assert_same_as(&mut reference);
    }
    assert_eq!(subject.lines().iter().filter(|line| line.contains(r#""table":"pages""#)).count(), 15_000);
}
