//! The options of the RocketMQ producer. A build without it has only this file of the folder.

use std::path::PathBuf;

use rowtide_options::{Support, Text, group, one_of, path, secret, switch, text};

use crate::options::TlsVerify;
use crate::spec::{Kind, SinkSpec, if_built};

/// `--producer=rocketmq`.
pub const SPEC: SinkSpec = SinkSpec {
    name: "rocketmq",
    options: Some(&ROCKETMQ_GROUP),
    kind: Kind::Partitioned,
    build: if_built!("rocketmq", super::config::read),
};

group! {
    pub const ROCKETMQ_GROUP = ("rocketmq", "RocketMQ", Support::Only(&["rocketmq"]));
    ROCKETMQ_NAMESRV_ADDR: Option<Text> =
        text("rocketmq_namesrv_addr", "Name servers, as `host:port;host:port`. Without it, `NAMESRV_ADDR`.").own();
    ROCKETMQ_NAMESPACE_V2: Option<Text> =
        text("rocketmq_namespace_v2", "A hosted service's instance, as the Java client's `namespaceV2`.").own();
    ROCKETMQ_TOPIC: Text =
        text("rocketmq_topic", "Topic. It may hold `%{database}`, `%{table}` and `%{type}`.").default("maxwell").own();
    ROCKETMQ_TAGS: Text =
        text("rocketmq_tags", "Tag of each message, with the same placeholders.").default("%{table}").own();
    ROCKETMQ_PRODUCER_GROUP: Text = text("rocketmq_producer_group", "Producer group.").default("maxwell").own();
    ROCKETMQ_RETIRED_BROKERS: Option<Text> =
        text("rocketmq_retired_brokers", "Names of brokers that are gone for good, with commas. Keys move.").own();
    ROCKETMQ_ACCESS_KEY: Option<Text> =
        text("rocketmq_access_key", "Access key, or the user's name under ACL 2.0.").own();
    ROCKETMQ_SECRET_KEY: Option<Text> = secret("rocketmq_secret_key", "Secret key, or the user's password.").own();
    ROCKETMQ_SECRET_KEY_FILE: Option<PathBuf> =
        path("rocketmq_secret_key_file", "File that holds the secret key.").own();
    ROCKETMQ_TLS: bool = switch("rocketmq_tls", "Use TLS for name servers and brokers.").own();
    ROCKETMQ_TLS_VERIFY: TlsVerify =
        one_of("rocketmq_tls_verify", "What is checked of their certificates.")
            .default("identity").own();
    ROCKETMQ_TLS_CA: Option<PathBuf> =
        path("rocketmq_tls_ca", "PEM file of the trusted authorities. Without it, the system's.").own();
    ROCKETMQ_TLS_CERT: Option<PathBuf> = path("rocketmq_tls_cert", "PEM file of the client's certificate.").own();
    ROCKETMQ_TLS_KEY: Option<PathBuf> = path("rocketmq_tls_key", "PEM file of its private key.").own();
    ROCKETMQ_METRICS: bool =
        switch("rocketmq_metrics", "Add the series of `rowtide cluster export` to `/prometheus`.").own();
    ROCKETMQ_METRICS_MIX_SLAVES: bool =
        switch("rocketmq_metrics_mix_slaves", "Give slaves the series of masters, rather than their own.").own();
}
