//! Each reason why a server cannot be followed, with its remedy.

use rowtide_binlog::{GtidSet, Position};
use rowtide_mysql::{Connection, DumpMode, Result};
use rowtide_testkit::{Kind, Server, wait_until};

use crate::dump::{drain, follow};
use crate::{assert_refused, connect, on, on_every_server, options_of};

fn dump_from(server: &Server, from: &Position) -> Result<()> {
    drain(connect(server).dump(from, DumpMode::ToEnd)?)
}

#[test]
fn a_missing_grant_is_spelt_out() {
    on_every_server(|server| {
        server.sql("CREATE USER 'bare'@'127.%'");
        let session = || Connection::open(&options_of(server, "bare", "")).unwrap();
        let grant = |privilege| format!("GRANT {privilege} ON *.* TO `bare`@`127.%`");
        session().server_info().unwrap().check_source(true).unwrap();

        let from = connect(server).current_position(true).unwrap();
        assert_refused(session().dump(&from, DumpMode::ToEnd), &[&grant("REPLICATION SLAVE")]);
        server.sql(grant("REPLICATION SLAVE"));
        drain(session().dump(&from, DumpMode::ToEnd).unwrap()).unwrap();

        assert_refused(session().current_position(false), &[&grant("REPLICATION CLIENT")]);
        assert_refused(session().binlog_files(), &[&grant("REPLICATION CLIENT")]);
        server.sql(grant("REPLICATION CLIENT"));
        session().current_position(true).unwrap();
    });
}

#[test]
fn a_purged_position_is_never_jumped() {
    on_every_server(|server| {
        server.set_mark();
        let by_gtid = connect(server).current_position(true).unwrap();
        let by_file = Position { gtids: None, ..by_gtid.clone() };
        server.set_mark();
        let lost = connect(server).current_position(true).unwrap().gtids.unwrap();
        server.sql("FLUSH BINARY LOGS");
        wait_until("the purge", || {
            server.set_mark();
            server.sql(format!("PURGE BINARY LOGS TO '{}'", server.position().0));
            server.column("SHOW BINARY LOGS").len() == 1
        });

        for from in [&by_file, &by_gtid] {
            let words = [&from.to_string(), &server.position().0, "never jumps ahead", "--init_position"];
            assert_refused(dump_from(server, from), &words);
        }
        if server.kind() != Kind::MariaDb {
            let missing =
                server.value(format!("SELECT GTID_SUBTRACT('{lost}', '{}')", by_gtid.gtids.as_ref().unwrap()));
            assert_refused(dump_from(server, &by_gtid), &[&format!("missing transactions are {missing}.")]);
        }
    });
}

#[test]
fn a_position_that_the_server_never_had_is_refused() {
    on_every_server(|server| {
        server.set_mark();
        let (file, end) = server.position();
        for offset in [end + 1000, 5 << 30] {
            let from = Position::in_file(&*file, offset);
            assert_refused(dump_from(server, &from), &[&from.to_string(), "beyond the file's end"]);
            let followed = connect(server).dump(&from, DumpMode::Follow { server_id: 21, heartbeat: <_>::default() });
            assert_refused(followed.and_then(drain), &["beyond the file's end"]);
        }
        assert_refused(
            dump_from(server, &Position::in_file(&*file, end - 25)),
            &["no event starts", "--init_position"],
        );
        assert_refused(dump_from(server, &Position::in_file("", 4)), &["no binlog file"]);

        let by_gtid = |text: &str| Position { gtids: Some(GtidSet::parse(text).unwrap()), ..Position::in_file("", 0) };
        let (ahead, foreign) = match connect(server).server_info().unwrap().uuid {
            Some(uuid) => (format!("{uuid}:1-99999999"), "0-1-5"),
            None => ("0-1-99999999".to_owned(), "3e11fa47-71ca-11e1-9e33-c80aa9429562:1"),
        };
        assert_refused(dump_from(server, &by_gtid(&ahead)), &[&ahead, "lacks transactions"]);
        assert_refused(dump_from(server, &by_gtid(foreign)), &["other family"]);
    });
}

#[test]
fn a_second_replica_with_the_same_id_is_named() {
    on_every_server(|server| {
        let from = connect(server).current_position(false).unwrap();
        let mut first = connect(server).dump(&from, follow(22)).unwrap();
        dump_from(server, &from).unwrap();
        let mark = server.set_mark();
        while !String::from_utf8_lossy(first.next_event().unwrap().unwrap()).contains(&mark) {}

        let _second = connect(server).dump(&from, follow(22)).unwrap();
        assert_refused(drain(first), &["22", "--replica_server_id"]);
    });
}

#[test]
fn unfit_settings_are_named() {
    let check = |server: &Server, by_gtid| connect(server).server_info().unwrap().check_source(by_gtid);
    on_every_server(|server| {
        server.sql("SET GLOBAL binlog_format = MIXED");
        let result = check(server, false);
        server.sql("SET GLOBAL binlog_format = ROW");
        assert_refused(result, &["binlog_format", "MIXED", "ROW"]);
    });
    on(Kind::MySql57, |server| {
        server.sql("SET GLOBAL server_id = 0");
        let result = check(server, false);
        server.sql("SET GLOBAL server_id = 1");
        assert_refused(result, &["server_id is 0"]);
    });

    let without_gtids = Server::start(Kind::MySql57);
    check(&without_gtids, false).unwrap();
    assert_refused(check(&without_gtids, true), &["gtid_mode is OFF"]);
    let from = Position { gtids: Some(GtidSet::default()), ..Position::in_file("", 0) };
    assert_refused(dump_from(&without_gtids, &from), &["--gtid_mode"]);

    let without_binlog = Server::builder(Kind::MariaDb).without_binlog().start();
    assert_refused(check(&without_binlog, false), &["log_bin is OFF"]);
    assert_refused(connect(&without_binlog).current_position(false), &["log_bin is OFF"]);
    assert_refused(connect(&without_binlog).binlog_files(), &["log_bin is OFF"]);
}
