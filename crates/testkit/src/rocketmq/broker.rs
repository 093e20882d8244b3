//! A broker, and its settings.

use std::fmt::Display;
use std::fs;
use std::ops::Deref;

use anyhow::Result;

use super::node::Plan;
use super::{RocketMq, RocketMqVersion, RocketNode};
use crate::{ACCESS_KEY, PASSWORD};

/// One small broker that is quick to start, and does not mind a full or slow machine.
const SETTINGS: [(&str, &str); 14] = [
    ("brokerIP1", "127.0.0.1"),
    ("brokerIP2", "127.0.0.1"),
    ("fetchNamesrvAddrByAddressServer", "false"),
    ("registerNameServerPeriod", "10000"),
    ("autoCreateTopicEnable", "false"),
    ("timerWheelEnable", "false"),
    ("mappedFileSizeCommitLog", "67108864"),
    ("mappedFileSizeConsumeQueue", "600000"),
    ("maxHashSlotNum", "10000"),
    ("maxIndexNum", "400000"),
    ("maxTransferCountOnMessageInMemory", "1024"),
    ("maxTransferCountOnMessageInDisk", "1024"),
    ("waitTimeMillsInSendQueue", "30000"),
    ("osPageCacheBusyTimeOutMills", "30000"),
];

/// A real broker. It creates no topic unasked.
pub struct RocketBroker {
    pub(super) name: String,
    node: RocketNode,
}

impl Deref for RocketBroker {
    type Target = RocketNode;

    fn deref(&self) -> &RocketNode {
        &self.node
    }
}

/// The settings of a [`RocketBroker`] that is yet to start.
#[must_use]
pub struct RocketBrokerBuilder<'r> {
    rocket: &'r RocketMq,
    name: String,
    version: RocketMqVersion,
    has_acl: bool,
    settings: Vec<(&'static str, String)>,
}

impl<'r> RocketBrokerBuilder<'r> {
    pub(super) fn new(rocket: &'r RocketMq, cluster: &str, name: &str) -> Self {
        let settings = SETTINGS.map(|(name, value)| (name, value.to_owned())).into();
        let builder = Self { rocket, name: name.to_owned(), version: rocket.version, has_acl: false, settings };
        builder
            .setting("namesrvAddr", rocket.address())
            .setting("brokerClusterName", cluster)
            .setting("brokerName", name)
    }

    /// Adds a setting of the broker's. It overrides the kit's own.
    pub fn setting(mut self, name: &'static str, value: impl Display) -> Self {
        self.settings.push((name, value.to_string()));
        self
    }

    /// Makes it another release than the name server.
    pub fn version(self, version: RocketMqVersion) -> Self {
        Self { version, ..self }
    }

    /// Makes it a slave of the broker that has its name.
    pub fn slave(self) -> Self {
        self.setting("brokerId", 1).setting("brokerRole", "SLAVE")
    }

    /// Has it take only requests that are signed with [`ACCESS_KEY`] and [`PASSWORD`].
    pub fn acl(self) -> Self {
        Self { has_acl: true, ..self }
    }

    /// Starts the broker, and waits until the name server knows it.
    #[track_caller]
    pub fn start(self) -> RocketBroker {
        let rocket = self.rocket;
        let broker = self.launch().expect("the broker starts");
        rocket.wait_until_registered(&broker);
        broker
    }

    fn launch(mut self) -> Result<RocketBroker> {
        let (RocketMq { is_tuned, properties, .. }, version) = (self.rocket, self.version);
        let node = RocketNode::new(Plan {
            version,
            class: "broker.BrokerStartup",
            is_tuned: *is_tuned,
            properties: properties.clone(),
        });
        if self.has_acl && version == RocketMqVersion::V4 {
            let accounts = format!(
                "accounts:\n  - accessKey: {ACCESS_KEY}\n    secretKey: {PASSWORD}\n    admin: true\n    defaultTopicPerm: PUB|SUB\n    defaultGroupPerm: PUB|SUB\n"
            );
            fs::create_dir(node.folder.join("conf"))?;
            fs::write(node.folder.join("conf/plain_acl.yml"), accounts)?;
            self = self.setting("aclEnable", true);
        } else if self.has_acl {
            let provider = "org.apache.rocketmq.auth.authentication.provider.LocalAuthenticationMetadataProvider";
            self = self
                .setting("authenticationEnabled", true)
                .setting("authenticationMetadataProvider", provider)
                .setting("initAuthenticationUser", serde_json::json!({"username": ACCESS_KEY, "password": PASSWORD}))
                .setting(
                    "innerClientAuthenticationCredentials",
                    serde_json::json!({"accessKey": ACCESS_KEY, "secretKey": PASSWORD}),
                );
        }
        node.start(&self.settings)?;
        Ok(RocketBroker { name: self.name, node })
    }
}
