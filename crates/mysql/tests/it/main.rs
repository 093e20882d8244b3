//! The connection against real servers.

mod capture;
mod dump;
mod login;
mod queries;
mod read;
mod refusals;
mod tls;

use std::fmt::Debug;
use std::sync::{Mutex, OnceLock, PoisonError};

use rowtide_mysql::{ConnectOptions, Connection, Error, Result, Secret};
use rowtide_testkit::{Kind, PASSWORD, Server};

/// Runs `check` with the shared server of `kind` to itself, and no databases left by others.
fn on(kind: Kind, check: impl FnOnce(&Server)) {
    static SERVERS: [OnceLock<Mutex<Server>>; Kind::ALL.len()] = [const { OnceLock::new() }; Kind::ALL.len()];
    let server = SERVERS[kind as usize].get_or_init(|| Mutex::new(Server::builder(kind).gtids().start()));
    let server = server.lock().unwrap_or_else(PoisonError::into_inner);
    println!("on {kind}");
    server.drop_databases();
    check(&server);
}

fn on_every_server(check: impl Fn(&Server)) {
    for kind in Kind::ALL {
        on(kind, &check);
    }
}

/// A session with the grants that Maxwell documents.
fn connect(server: &Server) -> Connection {
    Connection::open(&server.options()).unwrap()
}

fn options_of(server: &Server, user: &str, password: &str) -> ConnectOptions {
    ConnectOptions { user: user.to_owned(), password: Secret::new(password), ..server.options() }
}

#[track_caller]
fn assert_refused(result: Result<impl Debug>, words: &[&str]) {
    let error = assert_fails(result, words);
    assert!(!error.is_transient(), "{error}");
}

#[track_caller]
fn assert_transient(result: Result<impl Debug>, words: &[&str]) {
    let error = assert_fails(result, words);
    assert!(error.is_transient(), "{error}");
}

#[track_caller]
fn assert_fails(result: Result<impl Debug>, words: &[&str]) -> Error {
    let error = result.unwrap_err();
    let message = error.to_string();
    println!("{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
    assert!(!format!("{message} {error:?}").contains(PASSWORD));
    error
}
