//! The `rowtide` binary against real servers.

/// Makes a module of one test for each kind of server, from a function that takes the kind.
macro_rules! on_every_kind {
    ($name:ident, $test:expr) => {
        mod $name {
            use super::*;
            on_every_kind!(@ $test; mysql57 MySql57, mysql80 MySql80, mysql84 MySql84, mysql96 MySql96, mariadb MariaDb);
        }
    };
    (@ $test:expr; $($name:ident $kind:ident),*) => {
        $(#[test] fn $name() { $test(rowtide_testkit::Kind::$kind) })*
    };
}

mod bootstrap;
#[cfg(all(feature = "nats", feature = "rabbitmq", feature = "redis"))]
mod brokers;
mod buffer;
mod capture;
mod cascades;
mod cases;
mod checkpoints;
mod configuration;
mod copies;
mod details;
mod drift;
mod events;
mod failover;
mod fitness;
mod fleet;
mod identity;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "kafka")]
mod kafka_login;
mod logs;
mod masks;
mod messages;
mod missed_changes;
mod monitoring;
mod operate;
mod positions;
mod random;
mod refusals;
mod replay;
mod resuming;
#[cfg(feature = "rocketmq")]
mod rocketmq;
mod routing;
mod scripts;
mod shipping;
mod sinks;
mod state;
mod staying_up;
mod steps;
#[cfg(feature = "kafka")]
mod storm;
mod takeover;
mod truncation;
mod unknown_tables;
mod verify;
mod xa;

use rowtide_testkit::{Rowtide, Server};

const PROGRAM: &str = env!("CARGO_BIN_EXE_rowtide");

/// An instance that is yet to be started.
fn rowtide(server: &Server) -> Rowtide<'_> {
    Rowtide::new(PROGRAM, server)
}

/// Creates `shop.items (id, name)`.
fn create_items(server: &Server) {
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name VARCHAR(20))"]);
}
