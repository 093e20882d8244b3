//! When a consumer's changes are committed, and what a commit covers.

use std::time::Duration;

use rowtide::consumer::{Changes, Commit, Consumer, Failure};
use rowtide_testkit::{Kind, Server};

use crate::stream::{SHARED, Scribe, Stream, insert};

const NEVER: Commit = Commit::Within(Duration::MAX);
const KNOWN: &str = "Known items(id,name)";

#[test]
fn a_stop_flushes_and_nothing_is_repeated() {
    let mut stream = Stream::of_database("stopping");
    let notes = stream.start(Scribe::deciding(|_, _| Ok(NEVER)));
    insert("stopping", 1);
    stream.wait_for(&notes, "Insert 1");
    stream.stop();
    assert_eq!(notes.all(), ["start", KNOWN, "Insert 1", "flush", "stop"]);

    insert("stopping", 2);
    let notes = stream.start(Scribe::new());
    stream.wait_for(&notes, "Insert 2");
    stream.stop();
    assert_eq!(notes.all(), ["start", KNOWN, "Insert 2", "stop"]);
}

#[test]
fn a_commit_that_is_put_off_falls_due_on_an_idle_stream_and_a_later_batch_cannot_delay_it() {
    let mut stream = Stream::of_database("due");
    let mut commits = [NEVER, Commit::Within(Duration::from_millis(300))].into_iter();
    let notes = stream.start(Scribe::deciding(move |_, _| Ok(commits.next().unwrap_or(NEVER))));
    for id in 1..=3 {
        insert("due", id);
        stream.wait_for(&notes, &format!("Insert {id}"));
    }
    stream.wait_for(&notes, "flush");
    assert_eq!(notes.all()[..4], ["start", KNOWN, "Insert 1", "Insert 2"]);
}

#[test]
fn a_commit_inside_a_transaction_covers_only_those_before_it() {
    let mut stream = Stream::of_database("halves");
    let notes = stream.start(Scribe::deciding(|changes, notes| {
        if notes.count("Insert 5000") == 1 && notes.count("start") == 1 {
            return Err("half way".into());
        }
        Ok(if changes.ends_transaction() { NEVER } else { Commit::Now })
    }));
    insert("halves", 0);
    stream.wait_for(&notes, "Insert 0");
    SHARED.sql("INSERT INTO halves.items SELECT seq, REPEAT('x', 500) FROM halves.seq_1_to_9000");
    stream.wait_for(&notes, "Insert 9000");
    stream.stop();

    let all = notes.all();
    let again = &all[all.iter().rposition(|note| note == "start").unwrap() + 2..];
    let whole = (1..=9000).map(|id| format!("Insert {id}")).chain(["flush", "stop"].map(str::to_owned));
    assert!(again.iter().cloned().eq(whole), "{:?}", &again[..3]);
    assert_eq!([notes.count("Insert 0"), notes.count("Insert 1")], [1, 2]);
}

#[test]
fn a_flush_waits_for_the_end_of_the_transaction() {
    let mut stream = Stream::of_database("flushing");
    let notes = stream.start(Scribe::deciding(|_, _| Ok(Commit::Within(Duration::ZERO))));
    SHARED.sql("INSERT INTO flushing.items SELECT seq, REPEAT('x', 500) FROM flushing.seq_1_to_3000");
    stream.wait_for(&notes, "flush");
    assert_eq!(notes.all().iter().position(|note| note == "flush"), Some(3002));
}

#[test]
fn a_consumer_that_never_commits_is_flushed_when_the_buffer_is_full() {
    for (database, disk) in [("full_ring", "0"), ("full_disk", "2MiB")] {
        let mut stream = Stream::of_database(database).with("buffer_size", "1MiB").with("buffer_disk_limit", disk);
        // After a failure the buffer goes to disk, if it may.
        let notes = stream.start(Scribe::deciding(|_, notes| match notes.count("Insert 1") {
            1 if notes.count("start") == 1 => Err("once".into()),
            _ => Ok(NEVER),
        }));
        for id in 1..=60 {
            SHARED.sql(format!(
                "INSERT INTO {database}.items SELECT {id} + seq * 100, REPEAT('x', 25000) FROM {database}.seq_0_to_3"
            ));
        }
        stream.wait_for(&notes, "Insert 360");
        assert!(notes.count("flush") > 0);
        assert_eq!(notes.count("start"), 2);
    }
}

#[test]
fn changes_that_have_been_taken_do_not_count_as_waiting() {
    let mut stream = Stream::of_database("taken");
    let monitor = rowtide::Monitor::new(&stream.config(), &stream.control);
    let notes = stream.start(Scribe::deciding(|_, _| Ok(NEVER)));
    insert("taken", 1);
    stream.wait_for(&notes, "Insert 1");
    let is_fresh = || monitor.metrics().to_prometheus().contains("\nrowtide_buffer_oldest_age_seconds 0\n");
    stream.wait_until("nothing to wait", is_fresh);
}

/// Prepared transactions are kept until a checkpoint passes them, and 64 MiB of them hold the decoder back.
#[test]
fn a_consumer_that_never_commits_is_flushed_when_too_much_waits_to_be_stored() {
    // They would hold back every other stream of a shared server too.
    let server = Server::start(Kind::MariaDb);
    let mut stream = Stream::of_database_on(&server, "holding");
    let notes = stream.start(Scribe::deciding(|_, _| Ok(NEVER)));
    let mut session = server.connect();
    for id in 1..=140 {
        let insert =
            format!("INSERT INTO holding.items SELECT {id}000 + seq, REPEAT('x', 64000) FROM holding.seq_0_to_7");
        for statement in ["XA START 'h'", &insert, "XA END 'h'", "XA PREPARE 'h'", "XA COMMIT 'h'"] {
            session.execute(statement).unwrap();
        }
    }
    stream.wait_for(&notes, "flush");
    server.sql("INSERT INTO holding.items VALUES (1, 'tea')");
    stream.wait_for(&notes, "Insert 1");
    assert_eq!([notes.count("start"), notes.count("Insert 1000"), notes.count("Insert 140007")], [1, 1, 1]);
}

#[test]
fn putting_a_commit_off_without_a_flush_is_a_stop_that_loses_nothing() {
    struct Forgetful;
    impl Consumer for Forgetful {
        fn on_changes(&mut self, _: Changes<'_>) -> Result<Commit, Failure> {
            Ok(Commit::Within(Duration::ZERO))
        }
    }
    let mut stream = Stream::of_database("forgetful");
    stream.start(Scribe::new());
    stream.stop();
    insert("forgetful", 1);
    stream.spawn(|config, control| rowtide::consume(config, control, Forgetful));
    assert!(stream.outcome().unwrap_err().to_string().contains("must implement `Consumer::flush`"));
    let notes = stream.start(Scribe::new());
    stream.wait_for(&notes, "Insert 1");
}
