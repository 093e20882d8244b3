//! Each plugin, and each way in which a login fails.

use std::io::Write;
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use rowtide_mysql::{ConnectOptions, Connection, SslMode};
use rowtide_testkit::{Kind, PASSWORD, Port, Server};

use crate::{assert_refused, assert_transient, on, on_every_server, options_of};

/// Longer than the nonce that it is mixed with, and not ASCII.
const LONG_PASSWORD: &str = "pässwörd-that-is-longer-than-20-bytes";

fn check_plugin(server: &Server, plugin: &str, modes: &[SslMode]) {
    // MariaDB makes no key of an empty password.
    for &password in if plugin == "ed25519" { &[LONG_PASSWORD][..] } else { &[LONG_PASSWORD, ""] } {
        for &mode in modes {
            server.sql("DROP USER IF EXISTS plugged");
            server.sql(match server.kind() {
                Kind::MariaDb => format!("CREATE USER plugged IDENTIFIED VIA {plugin} USING PASSWORD('{password}')"),
                _ => format!("CREATE USER plugged IDENTIFIED WITH {plugin} BY '{password}'"),
            });
            let open = |password| {
                let mut options = options_of(server, "plugged", password);
                options.tls.mode = mode;
                Connection::open(&options)
            };
            println!("{plugin}, {mode:?}, {password:?}");
            assert_refused(open(PASSWORD), &["denied"]);
            // The second time, caching_sha2_password takes its short way.
            for _ in 0..2 {
                assert_eq!(open(password).unwrap().is_encrypted(), mode == SslMode::Required);
            }
        }
    }
}

#[test]
fn native_password() {
    for kind in [Kind::MySql57, Kind::MySql80, Kind::MariaDb] {
        on(kind, |server| check_plugin(server, "mysql_native_password", &[SslMode::Disabled]));
    }
}

#[test]
fn sha2_passwords_with_and_without_tls() {
    for kind in [Kind::MySql80, Kind::MySql84, Kind::MySql96] {
        for plugin in ["caching_sha2_password", "sha256_password"] {
            on(kind, |server| check_plugin(server, plugin, &[SslMode::Disabled, SslMode::Required]));
        }
    }
}

#[test]
fn ed25519() {
    on(Kind::MariaDb, |server| {
        server.sql("INSTALL SONAME 'auth_ed25519'");
        check_plugin(server, "ed25519", &[SslMode::Disabled]);
    });
}

#[test]
fn a_wrong_login_is_denied() {
    on_every_server(|server| {
        let address = server.options().address();
        assert_refused(Connection::open(&options_of(server, "root", PASSWORD)), &["denied", &address]);
        // MySQL answers an unknown user with a plugin that depends on the name.
        for user in ["a", "b", "c", "d", "e", "f"] {
            assert_refused(Connection::open(&options_of(server, user, PASSWORD)), &["denied"]);
        }
    });
}

#[test]
fn an_expired_password_is_named() {
    on_every_server(|server| {
        server.sql("CREATE USER expired IDENTIFIED BY 'old' PASSWORD EXPIRE");
        assert_refused(Connection::open(&options_of(server, "expired", "old")), &["new password"]);
    });
}

#[test]
fn too_many_connections_pass() {
    on_every_server(|server| {
        server.sql("CREATE USER single WITH MAX_USER_CONNECTIONS 1");
        let _first = Connection::open(&options_of(server, "single", "")).unwrap();
        assert_transient(Connection::open(&options_of(server, "single", "")), &["1226"]);
    });
}

#[test]
fn a_host_may_be_a_name() {
    on(Kind::MariaDb, |server| {
        Connection::open(&ConnectOptions { host: "localhost".to_owned(), ..server.options() }).unwrap();
    });
}

fn at_port(port: u16) -> ConnectOptions {
    ConnectOptions { host: "127.0.0.1".to_owned(), port, ..ConnectOptions::default() }
}

#[test]
fn a_closed_port_is_named() {
    let port = Port::reserve();
    assert_transient(Connection::open(&at_port(port.number())), &[&format!("127.0.0.1:{}", port.number())]);
}

#[test]
fn a_port_that_never_greets_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = at_port(listener.local_addr().unwrap().port());
    let options = ConnectOptions { connect_timeout: Duration::from_millis(100), ..options };
    assert_transient(Connection::open(&options), &["silent"]);
}

#[test]
fn a_garbled_greeting_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = at_port(listener.local_addr().unwrap().port());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut greeting = vec![0; random.usize(0..100)];
        random.fill(&mut greeting);
        let greeting = [b"\x0a8.4.2\0", &greeting[..]].concat();
        let packet = [&[greeting.len() as u8, 0, 0, 0], &greeting[..]].concat();
        thread::scope(|scope| {
            scope.spawn(|| listener.accept().unwrap().0.write_all(&packet).unwrap());
            Connection::open(&options).unwrap_err();
        });
    }
}
