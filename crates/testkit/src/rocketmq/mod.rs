//! Real RocketMQ name servers and brokers on loopback, with RocketMQ's own client and tool to judge by.

mod broker;
mod desk;
mod install;
mod node;
mod reader;

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use broker::{RocketBroker, RocketBrokerBuilder};
use desk::Desk;
pub use install::{RocketMqPrograms, RocketMqVersion};
use node::Plan;
pub use node::RocketNode;
pub use reader::{RocketReader, RocketRecord};

use crate::process::run;
use crate::{Certificates, Folder, wait_until};

/// The account of brokers with ACL, whose secret key is [`PASSWORD`](crate::PASSWORD). ACL 1.0 takes no shorter name.
pub const ACCESS_KEY: &str = "rowtide";

/// A real name server, to which [brokers](Self::broker) are added.
pub struct RocketMq {
    node: RocketNode,
    desk: Arc<Desk>,
    version: RocketMqVersion,
    is_tuned: bool,
    /// For its brokers too.
    properties: Vec<String>,
}

impl Deref for RocketMq {
    type Target = RocketNode;

    fn deref(&self) -> &RocketNode {
        &self.node
    }
}

impl RocketMq {
    /// Starts a name server. Under TLS, it and its brokers present a throw-away certificate.
    #[track_caller]
    pub fn start(version: RocketMqVersion) -> Self {
        Self::launch(version, false, Vec::new()).expect("the name server starts")
    }

    /// Like [`start`](Self::start), but under TLS both sides show a certificate of this authority.
    #[track_caller]
    pub fn with_certificates(version: RocketMqVersion, certificates: &Certificates) -> Self {
        Self::launch(version, false, node::tls_properties(certificates)).expect("the name server starts")
    }

    /// Like [`start`](Self::start), but its brokers and the Java client have large heaps and the optimizing compiler.
    #[track_caller]
    pub fn tuned(version: RocketMqVersion) -> Self {
        Self::launch(version, true, Vec::new()).expect("the name server starts")
    }

    fn launch(version: RocketMqVersion, is_tuned: bool, properties: Vec<String>) -> Result<Self> {
        let class = "namesrv.NamesrvStartup";
        let node = RocketNode::new(Plan { version, class, is_tuned: false, properties: properties.clone() });
        let desk = Arc::new(Desk::open(&node.address(), is_tuned)?);
        node.start(&[])?;
        Ok(Self { node, desk, version, is_tuned, properties })
    }

    /// Prepares a master of the name server's release.
    pub fn broker(&self, cluster: &str, name: &str) -> RocketBrokerBuilder<'_> {
        RocketBrokerBuilder::new(self, cluster, name)
    }

    /// Waits until the name server knows `broker`.
    #[track_caller]
    pub fn wait_until_registered(&self, broker: &RocketBroker) {
        wait_until("the broker to register", || self.knows(broker) == Ok(true));
    }

    /// Waits until the name server has dropped `broker`, which has been killed.
    #[track_caller]
    pub fn wait_until_dropped(&self, broker: &RocketBroker) {
        wait_until("the broker to be dropped", || self.knows(broker) == Ok(false));
    }

    /// Creates a topic of a new name, with `queues` on each of `masters`.
    #[track_caller]
    pub fn new_topic(&self, masters: &[&RocketBroker], queues: u16) -> String {
        let name = format!("t{}", uuid::Uuid::new_v4().simple());
        masters.iter().for_each(|master| self.set_queues(master, &name, queues));
        name
    }

    /// Creates `topic` on `master` or changes it, and waits until the name server knows.
    #[track_caller]
    pub fn set_queues(&self, master: &RocketBroker, topic: &str, queues: u16) {
        self.desk.ask::<bool>(&["create", &master.address(), topic, &queues.to_string()]).expect("the topic is made");
        wait_until("the topic's route", || self.queues(master, topic) == queues);
    }

    /// How many queues the name server knows `topic` to have on `master`.
    pub fn queues(&self, master: &RocketBroker, topic: &str) -> u16 {
        self.desk.ask(&["queues", topic, &master.name]).unwrap_or(0)
    }

    /// Changes a setting of a running broker.
    #[track_caller]
    pub fn configure(&self, broker: &RocketBroker, name: &str, value: &str) {
        self.desk.ask::<bool>(&["configure", &broker.address(), name, value]).expect("the broker takes the setting");
    }

    /// A reader of `topic`, which need not exist yet.
    pub fn reader(&self, topic: &str) -> RocketReader {
        RocketReader::new(Arc::clone(&self.desk), topic)
    }

    /// How many messages of `topic` can be read.
    #[track_caller]
    pub fn count(&self, topic: &str) -> u64 {
        self.desk.ask(&["count", topic]).expect("the brokers answer")
    }

    /// Has the Java client send the lines of `file` to a topic of one queue, in ready-made batches of `batch` messages.
    /// Returns how long the sends took.
    #[track_caller]
    pub fn send_lines(&self, topic: &str, file: &Path, batch: usize) -> Duration {
        let seconds = self.desk.ask(&["race", topic, &file.to_string_lossy(), &batch.to_string()]);
        Duration::from_secs_f64(seconds.expect("the Java client sends"))
    }

    /// How many of the first messages of a topic of one queue are the lines of `file`, in their order.
    #[track_caller]
    pub fn count_matching(&self, topic: &str, file: &Path) -> u64 {
        self.desk.ask(&["compare", topic, &file.to_string_lossy()]).expect("the Java client reads")
    }

    /// What `mqadmin` 5.x prints for `words`, which start with its subcommand.
    #[track_caller]
    pub fn mqadmin(&self, words: &[&str]) -> String {
        let home = Folder::create();
        let printed = RocketMqPrograms::obtain().and_then(|programs| {
            let mut java = programs.java(RocketMqVersion::V5, &home, false)?;
            run(java.arg("org.apache.rocketmq.tools.command.MQAdminStartup").args(words).args(["-n", &self.address()]))
        });
        printed.expect("mqadmin runs")
    }

    fn knows(&self, broker: &RocketBroker) -> Result<bool, String> {
        Ok(self.desk.ask::<Vec<String>>(&["brokers"])?.contains(&broker.address()))
    }
}
