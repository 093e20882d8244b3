//! The options of the Redis producer. A build without it has only this file of the folder.

use std::path::PathBuf;

use rowtide_options::{Support, Text, choices, count, group, one_of, path, port, secret, switch, text};

use crate::options::{TlsVerify, WaitsForReceiver, tls_ca, tls_cert, tls_key, tls_verify, unroutable};
use crate::spec::{Kind, SinkSpec, if_built};

/// `--producer=redis`.
pub const SPEC: SinkSpec = SinkSpec {
    name: "redis",
    options: Some(&REDIS_GROUP),
    kind: Kind::Pipelined,
    build: if_built!("redis", super::config::read),
};

/// What Redis is given messages as.
#[derive(Debug, Clone, Copy)]
pub enum RedisType {
    /// Messages to a channel.
    Channel,
    /// Items at the head of a list.
    ListHead,
    /// Items at its tail.
    ListTail,
    /// Entries of a stream.
    Stream,
}

choices!(pub RedisTypes: RedisType {
    "pubsub" => RedisType::Channel,
    "lpush" => RedisType::ListHead,
    "rpush" => RedisType::ListTail,
    "xadd" => RedisType::Stream,
});

group! {
    pub const REDIS_GROUP = ("redis", "Redis", Support::Only(&["redis"]));
    REDIS_HOST: Text = text("redis_host", "Server host.").default("localhost");
    REDIS_PORT: u16 = port("redis_port", "Server port.").default("6379");
    REDIS_USER: Option<Text> = text("redis_user", "User, if not the default one.").own();
    REDIS_AUTH: Option<Text> = secret("redis_auth", "Password.");
    REDIS_AUTH_FILE: Option<PathBuf> = path("redis_auth_file", "File that holds the password.").own();
    REDIS_DATABASE: u32 = count("redis_database", "Database number.").default("0");
    REDIS_TYPE: RedisTypes =
        one_of("redis_type", "Whether to a channel, a list or a stream.")
            .default("pubsub");
    REDIS_KEY: Text =
        text("redis_key", "Channel or key. It may hold `%{database}`, `%{table}` and `%{type}`.").default("maxwell");
    REDIS_UNROUTABLE: WaitsForReceiver = unroutable("redis_unroutable", "For a message to a channel that nobody subscribes to.");
    REDIS_STREAM_JSON_KEY: Text =
        text("redis_stream_json_key", "Field of a stream's entry that holds the message.").default("message");
    REDIS_SENTINELS: Option<Text> =
        text("redis_sentinels", "Sentinels, as `host:port,host:port`, in place of `redis_host`.");
    REDIS_SENTINEL_MASTER_NAME: Option<Text> = text("redis_sentinel_master_name", "What they call the master.");
    REDIS_SENTINEL_AUTH: Option<Text> = secret("redis_sentinel_auth", "Password of the sentinels themselves.").own();
    REDIS_SENTINEL_AUTH_FILE: Option<PathBuf> =
        path("redis_sentinel_auth_file", "File that holds that password.").own();
    REDIS_CLUSTER: Option<Text> =
        text("redis_cluster", "Some nodes of a cluster, as `host:port,host:port`, in place of `redis_host`.").own();
    REDIS_WAIT_REPLICAS: Option<usize> = count(
        "redis_wait_replicas",
        "How many replicas must have a message. Without it, all that sentinels or a cluster see up, or else none.",
    ).own();
    REDIS_TLS: bool = switch("redis_tls", "Use TLS for servers and sentinels.").own();
    REDIS_TLS_VERIFY: TlsVerify = tls_verify("redis_tls_verify");
    REDIS_TLS_CA: Option<PathBuf> = tls_ca("redis_tls_ca");
    REDIS_TLS_CERT: Option<PathBuf> = tls_cert("redis_tls_cert");
    REDIS_TLS_KEY: Option<PathBuf> = tls_key("redis_tls_key");
}
