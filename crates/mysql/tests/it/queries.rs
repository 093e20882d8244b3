//! Statements, results, and the session that they run in.

use std::time::Duration;

use rowtide_mysql::{Connection, Error, quote_bytes, quote_name, quote_text};
use rowtide_testkit::{Forwarder, Kind};

use crate::{assert_fails, assert_refused, assert_transient, connect, on, on_every_server};

#[test]
fn the_session_outlives_a_refused_statement() {
    on_every_server(|server| {
        let mut session = server.connect();
        session.execute("CREATE DATABASE q").unwrap();
        session.execute("CREATE TABLE q.t (id INT PRIMARY KEY, note TEXT)").unwrap();
        assert_eq!(session.execute("INSERT INTO q.t VALUES (1, NULL), (2, '')").unwrap(), 2);
        assert_eq!(assert_fails(session.execute("INSERT INTO q.t VALUES (1, '')"), &[]).code(), Some(1062));
        // This one fails after its first row.
        assert_refused(session.query("SELECT (SELECT 1 FROM q.t i WHERE i.id <= o.id) FROM q.t o"), &["1242"]);
        assert_refused(session.execute("DO 1; DROP TABLE q.t"), &["1064"]);
        assert_refused(session.execute("LOAD DATA LOCAL INFILE 'none' INTO TABLE q.t"), &[]);

        session.ping().unwrap();
        let rows = session.query("SELECT id, note, CONNECTION_ID() FROM q.t ORDER BY id").unwrap();
        let rows: Vec<_> = rows.iter().map(|row| (row.parse(0), row.text(1), row.parse(2))).collect();
        assert_eq!(rows, [(Some(1), None, Some(session.id())), (Some(2), Some(""), Some(session.id()))]);
    });
}

#[test]
fn global_settings_do_not_reach_the_session() {
    on_every_server(|server| {
        let set = |values: [&str; 4]| {
            for (name, value) in ["sql_mode", "time_zone", "sql_select_limit", "autocommit"].iter().zip(values) {
                server.sql(format!("SET GLOBAL {name} = {value}"));
            }
        };
        set(["'ANSI'", "'+05:00'", "1", "0"]);
        let mut session = connect(server);
        set(["DEFAULT", "DEFAULT", "DEFAULT", "1"]);
        let rows = session.query("SELECT \"😀\", FROM_UNIXTIME(0), @@autocommit UNION ALL SELECT 1, 2, 3").unwrap();
        assert_eq!(rows.len(), 2);
        assert_eq!([0, 1, 2].map(|index| rows[0].text(index).unwrap()), ["😀", "1970-01-01 00:00:00", "1"]);
    });
}

#[test]
fn quoting_holds_in_every_mode() {
    on_every_server(|server| {
        let mut session = connect(server);
        let special = if server.kind() == Kind::MariaDb { "EMPTY_STRING_IS_NULL" } else { "ANSI" };
        for mode in ["", "NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", special] {
            session.execute(&format!("SET sql_mode = '{mode}'")).unwrap();
            for text in ["", "it's", "\\'; --", "a\0b\n\"", "😀`%_"] {
                let query =
                    format!("SELECT {}, {} AS {}", quote_text(text), quote_bytes(b"\xff'\\"), quote_name("a`b"));
                let rows = session.query(&query).unwrap();
                assert_eq!((rows[0].text(0), rows[0].bytes(1)), (Some(text), Some(&b"\xff'\\"[..])));
            }
        }
    });
}

#[test]
fn packets_around_16_mb_go_both_ways() {
    const FRAME: usize = 0xff_ffff;
    on(Kind::MariaDb, |server| {
        let mut session = connect(server);
        // With these lengths the query fills a frame exactly, then the row does, then the row starts like an end mark.
        for length in [FRAME - "\x03SELECT '' a".len(), FRAME - 4, FRAME + 1] {
            let text = "x".repeat(length);
            assert!(session.query(&format!("SELECT '{text}' a")).unwrap()[0].text(0) == Some(&text));
        }
    });
}

#[test]
fn an_abandoned_result_is_never_taken_for_the_next() {
    on(Kind::MariaDb, |server| {
        let mut session = connect(server);
        let stop = |_: &_| Err::<(), Box<dyn std::error::Error>>("enough".into());
        assert_eq!(session.query_each("SELECT 1 UNION SELECT 2", stop).unwrap_err().to_string(), "enough");
        assert_transient(session.query_each("SELECT 3", |_| Ok::<_, Error>(())), &["unfinished"]);
    });
}

#[test]
fn a_killed_session_is_transient() {
    on_every_server(|server| {
        let mut session = connect(server);
        assert_transient(session.execute(&format!("KILL {}", session.id())).and_then(|_| session.ping()), &[]);
        assert_transient(session.ping(), &[]);
    });
}

#[test]
fn a_silent_server_times_out() {
    on(Kind::MariaDb, |server| {
        let forwarder = Forwarder::to(server.port());
        let mut options = server.options();
        (options.port, options.read_timeout) = (forwarder.port(), Duration::from_millis(100));
        let mut session = Connection::open(&options).unwrap();
        forwarder.go_silent();
        assert_transient(session.ping(), &["silent"]);
    });
}
