//! The first capture fits the position at which the stream starts, even while DDL runs.

use std::net::TcpListener;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;

use rowtide_testkit::{Kind, PASSWORD, Server, USER};
use serde_json::json;

use crate::rowtide;

/// Row `n` is written while the table's second column is called `c{n}`. Every shape has the same types, so only a
/// capture that is tied to its position can give the right name.
fn is_tied_to_its_position(kind: Kind) {
    let server = Server::start(kind);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.moving (id INT PRIMARY KEY, c0 INT)"]);

    let mut root = server.connect();
    let (instances, last) = thread::scope(|scope| {
        let (running, is_running) = mpsc::channel::<()>();
        let writer = scope.spawn(move || {
            let mut n = 0;
            while is_running.try_recv() == Err(TryRecvError::Empty) {
                root.execute(&format!("ALTER TABLE shop.moving CHANGE c{n} c{} INT", n + 1)).unwrap();
                n += 1;
                root.execute(&format!("INSERT INTO shop.moving VALUES ({n}, {n})")).unwrap();
            }
            n
        });
        let instances = [(); 5].map(|()| {
            let mut rowtide = rowtide(&server).with_state_dir();
            rowtide.launch().wait_until("a row", |rowtide| !rowtide.lines().is_empty()).stop();
            rowtide
        });
        drop(running);
        (instances, writer.join().unwrap())
    });

    for mut rowtide in instances {
        let messages = rowtide.start().messages("shop");
        let first = messages[0]["data"]["id"].as_u64().unwrap();
        assert_eq!(messages.len() as u64, last + 1 - first);
        for (message, n) in messages.iter().zip(first..) {
            assert_eq!(message["data"], json!({"id": n, format!("c{n}"): n}));
        }
    }
}

on_every_kind!(while_ddl_runs, is_tied_to_its_position);

/// The state's server would otherwise hang up, and free the lock for another instance.
#[test]
fn the_lock_is_kept_alive_however_long_it_takes() {
    let (server, silent) = (Server::start(Kind::MariaDb), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut rowtide = rowtide(&server).with("schema_host", "127.0.0.1").with("schema_user", USER);
    rowtide.set("schema_password", PASSWORD).set("schema_port", silent.local_addr().unwrap().port());
    silent.set_nonblocking(true).unwrap();
    let mut held = None;
    rowtide.set("schema_jdbc_options", "connectTimeout=600000").launch().wait_until("the capture", |_| {
        held = silent.accept().ok();
        held.is_some()
    });

    let pings = || server.sql("SHOW GLOBAL STATUS LIKE 'Com_admin_commands'")[0].parse::<u32>(1).unwrap();
    let before = pings();
    rowtide.wait_until("two pings", |_| pings() >= before + 2).kill();
}
