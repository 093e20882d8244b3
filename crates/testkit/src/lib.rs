//! Throw-away real servers, and the judges that rowtide's tests share.
//!
//! ```no_run
//! use rowtide_testkit::{Kind, Server};
//!
//! let server = Server::builder(Kind::MySql84).gtids().flag("--binlog-row-metadata=FULL").start();
//! server.sql("CREATE DATABASE shop");
//! assert_eq!(server.value("SELECT @@gtid_mode"), "ON");
//! ```
//!
//! Being made for tests, most functions panic when they fail, with what is needed to see why.

pub mod cases;
pub mod copy;
pub mod oracle;
#[cfg(feature = "kafka")]
pub mod storm;

#[cfg(feature = "brokers")]
mod brokers;
mod cache;
mod certificates;
mod daemon;
mod debezium;
mod forwarder;
mod java;
#[cfg(feature = "kafka")]
mod kafka;
mod kcat;
mod kind;
mod ledger;
mod maxwell;
mod output;
mod port;
mod process;
mod programs;
mod promtool;
mod rocketmq;
mod rowtide;
mod server;
mod shellcheck;
mod template;
mod wait;
mod warden;
mod web;

#[cfg(feature = "brokers")]
pub use brokers::{BrokerNode, BrokerPrograms, Delivery, Inbox, Nats, NatsOperator, RabbitMq, Redis};
pub use certificates::{Certificates, Identity};
#[cfg(feature = "kafka")]
pub use debezium::Connect;
pub use debezium::{ConfluentReader, Debezium, Flink, Registry};
pub use forwarder::Forwarder;
#[cfg(feature = "kafka")]
pub use kafka::{JavaStores, Kafka, KafkaBuilder, KafkaPrograms, Protocol, Record, TopicReader};
pub use kcat::kcat;
pub use kind::Kind;
pub use ledger::{Audit, Ledger};
pub use maxwell::Maxwell;
pub use port::Port;
pub use process::{Detached, Running};
pub use programs::Programs;
pub use promtool::Promtool;
pub use rocketmq::{
    ACCESS_KEY, RocketBroker, RocketBrokerBuilder, RocketMq, RocketMqPrograms, RocketMqVersion, RocketNode,
    RocketReader, RocketRecord,
};
pub use rowtide::{Rowtide, cpu_time, peak_memory};
pub use rustix::process::Signal;
pub use server::{PASSWORD, Server, ServerBuilder, USER};
pub use shellcheck::shellcheck;
pub use wait::{PATIENCE, wait_for, wait_until};
pub use warden::Folder;
pub use web::{Browser, Chromium, ScriptTools};
