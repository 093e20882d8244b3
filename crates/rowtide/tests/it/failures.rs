//! After an error or a panic, delivery repeats from the last commit.

use std::error::Error;
use std::io;
use std::time::Duration;

use rowtide::consumer::{Commit, Failure};

use crate::stream::{SHARED, Scribe, Stream, insert};

const KNOWN: &str = "Known items(id,name)";

fn repeats_from_the_last_commit(database: &str, fail: fn() -> Result<Commit, Failure>) {
    let mut stream = Stream::of_database(database);
    let notes = stream.start(Scribe::deciding(move |_, notes| match notes.all().last().unwrap().as_str() {
        "Insert 2" => Ok(Commit::Within(Duration::MAX)),
        "Insert 3" if notes.count("Insert 3") <= 2 => fail(),
        _ => Ok(Commit::Now),
    }));
    for id in 1..=3 {
        insert(database, id);
        stream.wait_for(&notes, &format!("Insert {id}"));
    }
    stream.wait_until("the third try", || notes.count("Insert 3") == 3);
    stream.stop();
    let again = ["start", KNOWN, "Insert 2", "Insert 3", "stop"];
    let first = ["start", KNOWN, "Insert 1", "Insert 2", "Insert 3", "stop"];
    assert_eq!(notes.all(), [&first[..], &again, &again].concat());
}

#[test]
fn an_error_repeats_from_the_last_commit() {
    repeats_from_the_last_commit("erring", || Err("the index is away".into()));
}

#[test]
fn a_panic_repeats_from_the_last_commit() {
    repeats_from_the_last_commit("panicking", || panic!("a bug in the consumer"));
}

#[test]
fn every_other_call_may_fail_too() {
    let mut stream = Stream::of_database("calls");
    stream.start(Scribe::new());
    stream.stop();
    insert("calls", 1);
    SHARED.sql("ALTER TABLE calls.items DROP name");

    let altered = "Altered items(id,name) to items(id)";
    let mut failing = vec!["start", KNOWN, "flush", altered];
    let check = Box::new(move |note: &str| match failing.iter().position(|other| *other == note) {
        Some(index) => Err(failing.remove(index).into()),
        None => Ok(()),
    });
    let notes = stream.start(Scribe { check, ..Scribe::deciding(|_, _| Ok(Commit::Within(Duration::ZERO))) });
    stream.wait_until("the ALTER to be repeated", || notes.count(altered) == 2);
    stream.stop();
    let tries: [&[&str]; 5] = [
        &["start"],
        &["start", KNOWN, "stop"],
        &["start", KNOWN, "Insert 1", "flush", "stop"],
        &["start", KNOWN, "Insert 1", "flush", altered, "stop"],
        &["start", KNOWN, altered, "stop"],
    ];
    assert_eq!(notes.all(), tries.concat());
}

#[test]
fn a_fatal_failure_ends_the_stream_with_its_cause_and_keeps_the_last_commit() {
    let mut stream = Stream::of_database("fatal");
    let notes = stream.start(Scribe::deciding(|_, notes| match notes.count("Insert 2") {
        0 => Ok(Commit::Now),
        _ => Err(Failure::fatal(io::Error::from(io::ErrorKind::PermissionDenied))),
    }));
    insert("fatal", 1);
    stream.wait_for(&notes, "Insert 1");
    insert("fatal", 2);
    let error = stream.outcome().unwrap_err();
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::PermissionDenied), "{error}");
    assert_eq!(notes.all(), ["start", KNOWN, "Insert 1", "Insert 2", "stop"]);

    let notes = stream.start(Scribe::new());
    stream.wait_for(&notes, "Insert 2");
    assert_eq!(notes.all(), ["start", KNOWN, "Insert 2"]);
}

#[test]
fn a_consumer_that_keeps_failing_can_be_stopped() {
    let mut stream = Stream::of_database("hopeless");
    let notes = stream.start(Scribe::deciding(|_, _| Err("no".into())));
    insert("hopeless", 1);
    stream.wait_until("a second try", || notes.count("Insert 1") >= 2);
    stream.stop();
    assert_eq!(notes.count("start"), notes.count("stop"));
}
