//! The RocketMQ producer and `rowtide cluster`, against real name servers and brokers of both releases.

/// Makes a module of one test for each release, from a function that takes its site.
macro_rules! on_both_releases {
    ($($name:ident),*) => {$(
        mod $name {
            #[test] fn v4() { super::$name(&crate::rocketmq::V4) }
            #[test] fn v5() { super::$name(&crate::rocketmq::V5) }
        }
    )*};
}

mod access;
mod canal;
mod cluster;
mod events;
mod fence;
mod messages;
mod operate;
mod outages;
mod verify;

use std::process::{Command, Output};
use std::sync::LazyLock;

use rowtide_testkit::{
    ACCESS_KEY, Certificates, Kind, PASSWORD, RocketBroker, RocketMq, RocketMqVersion, RocketRecord, Rowtide, Server,
    wait_for,
};
use serde_json::Value;

use crate::{PROGRAM, rowtide};

/// Far less than a batch, so that batches are refused too.
const MAX_MESSAGE_BYTES: usize = 100_000;

static CERTIFICATES: LazyLock<Certificates> = LazyLock::new(Certificates::generate);
static V4: LazyLock<Site> = LazyLock::new(|| Site::start(RocketMqVersion::V4));
static V5: LazyLock<Site> = LazyLock::new(|| Site::start(RocketMqVersion::V5));

/// A name server and a master with ACL, for the tests that leave them running.
struct Site {
    rocket: RocketMq,
    broker: RocketBroker,
}

impl Site {
    fn start(version: RocketMqVersion) -> Self {
        let rocket = RocketMq::with_certificates(version, &CERTIFICATES);
        let broker = rocket.broker("west", "broker-a").acl().setting("maxMessageSize", MAX_MESSAGE_BYTES).start();
        Self { rocket, broker }
    }

    fn new_topic(&self, queues: u16) -> String {
        self.rocket.new_topic(&[&self.broker], queues)
    }

    fn producer<'s>(&self, server: &'s Server, topic: &str) -> Rowtide<'s> {
        let rowtide = rowtide(server).with_rocketmq(&self.rocket, topic);
        rowtide.with("rocketmq_access_key", ACCESS_KEY).with("rocketmq_secret_key", PASSWORD)
    }
}

/// A server with `shop.items (id, name)`.
fn shop() -> Server {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE shop", "CREATE TABLE shop.items (id INT PRIMARY KEY, name LONGTEXT)"]);
    server
}

fn data(record: &RocketRecord) -> Value {
    serde_json::from_str::<Value>(&record.body).unwrap()["data"].take()
}

/// The place among `queues` that Maxwell's partitioner gives `text`.
fn place_of(text: &str, queues: usize) -> usize {
    let hash = text.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    hash.unsigned_abs() as usize % queues
}

/// `rowtide cluster` with `words`, and with the keys, which brokers without ACL ignore.
fn cluster_command(words: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.env_remove("NAMESRV_ADDR").arg("cluster").args(words);
    command.args(["--rocketmq_access_key", ACCESS_KEY, "--rocketmq_secret_key", PASSWORD]);
    command
}

/// The exit code, standard output and standard error.
fn try_outcome(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code().unwrap(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

/// The same of a run without a timeout, since on a loaded machine a server may take longer than the command waits. A
/// broker that has just started may also fail for want of a first sample of its figures.
fn outcome(command: &mut Command) -> (i32, String, String) {
    let is_early = |said: &str| said.contains("has not answered") || said.contains("LinkedList.getLast");
    wait_for("answers in time", || Some(try_outcome(command)).filter(|(.., said)| !is_early(said)))
}
