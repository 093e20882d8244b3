//! The first capture fits the position at which the stream starts, even while DDL runs.

use std::sync::mpsc::{self, TryRecvError};
use std::thread;

use rowtide_testkit::{Kind, Server};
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
