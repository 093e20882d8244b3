//! What rowtide will not start with. Each refusal names its cause and remedy, without a panic or a password.

use rowtide_testkit::{Kind, PASSWORD, Port, Server, USER, wait_until};

use crate::rowtide;

#[test]
fn bad_options() {
    let server = Server::start(Kind::MariaDb);
    let refuses = |name, value, words: &[&str]| rowtide(&server).with(name, value).launch().assert_fails_naming(words);
    refuses("output_dll", "true", &["output_dll", "output_ddl"]);
    refuses("pasword", PASSWORD, &["pasword", "password"]);
    refuses("filter", "exclude: shop./orders", &["filter"]);
    refuses("encrypt", "all", &["encrypt"]);
    refuses("config", "missing.properties", &["missing.properties"]);
    refuses("output_file", "missing/messages.jsonl", &["missing/messages.jsonl"]);
}

#[test]
fn a_closed_port_at_first_start() {
    let (server, closed) = (Server::start(Kind::MariaDb), Port::reserve());
    let address = format!("127.0.0.1:{}", closed.number());
    for rowtide in [rowtide(&server), rowtide(&server).with_state_dir()] {
        rowtide.with("port", closed.number()).launch().assert_fails_naming(&[&address]);
    }
}

fn a_wrong_login_or_a_missing_grant(kind: Kind) {
    let server = Server::start(kind);
    rowtide(&server).with("password", "an0ther-Secret").launch().assert_fails_naming(&["denied", "password"]);

    for (privilege, scope, named) in [
        ("ALL", "maxwell.*", "maxwell"),
        ("REPLICATION SLAVE", "*.*", "REPLICATION SLAVE"),
        ("REPLICATION CLIENT", "*.*", "REPLICATION CLIENT"),
    ] {
        server.drop_databases();
        server.sql(format!("REVOKE {privilege} ON {scope} FROM {USER}"));
        rowtide(&server).launch().assert_fails_naming(&["GRANT", named]);
        server.sql(format!("GRANT {privilege} ON {scope} TO {USER}"));
    }
}

on_every_kind!(a_wrong_login_or_a_missing_grant, a_wrong_login_or_a_missing_grant);

#[test]
fn a_server_without_a_binlog() {
    for kind in [Kind::MySql84, Kind::MariaDb] {
        rowtide(&Server::builder(kind).without_binlog().start()).launch().assert_fails_naming(&["log_bin"]);
    }
}

#[test]
fn a_binlog_of_statements() {
    let server = Server::builder(Kind::MariaDb).flag("--binlog-format=MIXED").start();
    rowtide(&server).launch().assert_fails_naming(&["binlog_format", "MIXED", "ROW"]);
}

#[test]
fn gtid_mode_on_a_server_without_gtids() {
    rowtide(&Server::start(Kind::MySql57)).with("gtid_mode", true).launch().assert_fails_naming(&["gtid_mode", "OFF"]);
}

fn a_purged_position(kind: Kind) {
    let server = Server::builder(kind).gtids().start();
    let mut by_file = rowtide(&server).started();
    let mut by_gtid = rowtide(&server).with_state_dir().with("gtid_mode", true).started();
    by_file.stop();
    by_gtid.stop();

    let (needed, _) = server.position();
    server.set_mark();
    server.sql("FLUSH LOGS");
    // A server keeps a file for as long as a session reads it, or its own recovery may need it.
    wait_until("the purge", || {
        server.set_mark();
        server.sql(format!("PURGE BINARY LOGS TO '{}'", server.position().0));
        server.value("SHOW BINARY LOGS") > needed
    });

    for (mut rowtide, named) in [(by_file, needed.as_str()), (by_gtid, "purged")] {
        let delivered = rowtide.lines().len();
        // The second start shows that the first has not moved the position.
        for _ in 0..2 {
            rowtide.launch().assert_fails_naming(&[named, "rowtide replay", "init_position"]);
        }
        assert_eq!(rowtide.lines().len(), delivered);
    }
}

on_every_kind!(a_purged_position, a_purged_position);
