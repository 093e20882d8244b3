//! `kill -9` at each point that matters, and an operator who moves the position.

use rowtide_testkit::{Kind, Server};

use super::*;
use crate::steps::{log_end, start_as_advised};

#[test]
fn a_kill_in_each_mode_loses_nothing() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let (mut reference, mut subject) = (undisturbed(&server, true), Subject::new(&server, true));
    subject.set("buffer_disk_limit", "16MiB");
    let mut subject = subject.started();

    server.sql_all((0..30).map(|_| insert_pages(5)));
    subject.kill();
    // While segments are being written, while they are being read, and twice across the DDL in them.
    subject.launch(Flow::Hung).wait_until_following();
    write_backlog(&server);
    subject.wait_for_mode("archive").kill();
    subject.launch(Flow::Hung).wait_until_following();
    write_backlog(&server);
    subject.wait_until_archived().kill();
    for column in ["extra", "other"] {
        let seen = subject.finish_output().lines().len();
        subject
            .launch(Flow::Free)
            .wait_until(column, |it| it.lines()[seen..].iter().any(|line| line.contains(column)))
            .kill();
        write_backlog(&server);
    }
    subject.launch(Flow::Free).assert_same_as(&mut reference);
}

/// The windows are too short to hit, so what a kill in each would leave is put together from copies.
#[test]
fn a_kill_between_two_steps_loses_nothing() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let mut reference = undisturbed(&server, false);
    let (original, reached) = (killed_with_backlog(&server, false), server.position().0);

    // At a segment's end: before the next one is made, and before it has anything in it.
    for length in [None, Some(0)] {
        let mut subject = twin(&original, false);
        let last = subject.segments().pop().unwrap();
        length.map_or_else(|| fs::remove_file(&last), |length| File::create(&last)?.set_len(length)).unwrap();
        subject.launch(Flow::Free).assert_same_as(&mut reference);
    }

    let mut delivered = twin(&original, false);
    delivered.launch(Flow::Free).assert_same_as(&mut reference).stop();
    assert_eq!(delivered.finish_output().segments(), [] as [PathBuf; 0]);
    // After the checkpoint, before the deletion: nothing is repeated.
    let mut subject = twin(&delivered, false);
    copy_folder(&original.buffer_dir(), &subject.buffer_dir());
    subject.launch(Flow::Free).assert_same_as(&mut reference).stop();
    assert_eq!(subject.finish_output().messages("shop"), delivered.messages("shop"));
    assert!(subject.segments().is_empty());

    // After the acknowledgement, before the checkpoint: the segments are still there to repeat from.
    let mut subject = twin(&original, false);
    fs::copy(delivered.output_file(), subject.output_file()).unwrap();
    purge_to(&server, &reached);
    subject.launch(Flow::Free).assert_same_as(&mut reference);
    assert!(subject.messages("shop").len() > delivered.messages("shop").len());
}

#[test]
fn an_operator_gets_the_place_that_is_named_and_never_a_stale_segment() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let (mut reference, beginning) = (undisturbed(&server, false), log_end(&server));
    let original = killed_with_backlog(&server, false);
    let from = |place: &str| {
        let mut subject = twin(&original, false);
        fs::write(subject.output_file(), "").unwrap();
        subject.set("init_position", place);
        subject.launch(Flow::Free).wait_until_following().catch_up();
        subject
    };
    from(&beginning).assert_same_as(&mut reference);
    assert!(from(&log_end(&server)).messages("shop").is_empty());

    // A new log under the old names, in which the segments' positions mean other changes.
    reference.stop();
    server.sql("RESET MASTER");
    server.sql("INSERT INTO shop.pages (body) VALUES ('anew')");
    let mut subject = from("binlog.000001:4");
    assert_eq!(subject.rows("shop").as_array().unwrap().iter().map(|row| &row["body"]).collect::<Vec<_>>(), ["anew"]);
    wait_until("the stale segments to go", || subject.segments().is_empty());
}

#[test]
fn a_transaction_that_only_the_segments_have_can_be_given_up() {
    let server = Server::start(Kind::MariaDb);
    create_pages(&server);
    let mut subjects = [false, true, false, true].map(|gtid_mode| Subject::new(&server, gtid_mode).started());
    subjects.iter_mut().for_each(|subject| _ = subject.flow(Flow::Hung));
    server.sql(insert_pages(10 * OUTGROWING));
    server.sql_all(["SET binlog_format = STATEMENT", "INSERT INTO shop.ten VALUES (10)", "SET binlog_format = ROW"]);
    server.sql_all(["ALTER TABLE shop.pages ADD extra INT DEFAULT 7", &insert_pages(1), "FLUSH LOGS"]);
    subjects.iter_mut().for_each(|subject| _ = subject.wait_until_archived());
    purge_to(&server, &server.position().0);
    for subject in &mut subjects {
        subject.flow(Flow::Free).assert_fails_naming(&["statement", "--init_position"]);
        subject.finish_output();
    }
    for (index, subject) in subjects.iter_mut().enumerate() {
        if index < 2 {
            start_as_advised(subject.set("recapture_schema", true));
        } else {
            crate::operate::assert_says(subject, &["position", "skip"], &[r#"DML on "shop.ten""#, "Stored"]);
            subject.start();
        }
        assert_eq!(subject.messages("shop").pop().unwrap()["data"]["extra"], 7);
    }
}
