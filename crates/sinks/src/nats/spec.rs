//! The options of the NATS producer. A build without it has only this file of the folder.

use std::path::PathBuf;

use rowtide_options::{Support, Text, group, path, secret, switch, text};

use crate::options::{TlsVerify, WaitsForReceiver, tls_ca, tls_cert, tls_key, tls_verify, unroutable};
use crate::spec::{Kind, SinkSpec, if_built};

/// `--producer=nats`.
pub const SPEC: SinkSpec = SinkSpec {
    name: "nats",
    options: Some(&NATS_GROUP),
    kind: Kind::Pipelined,
    build: if_built!("nats", super::config::read),
};

group! {
    pub const NATS_GROUP = ("nats", "NATS", Support::Only(&["nats"]));
    NATS_URL: Text =
        secret("nats_url", "Servers, with commas, each as `nats://user:password@host:port` or `tls://...`.")
            .default("nats://localhost:4222");
    NATS_NKEY: Option<Text> = secret("nats_nkey", "Seed of the user's NKey, which starts with `SU`.").own();
    NATS_NKEY_FILE: Option<PathBuf> = path("nats_nkey_file", "File that holds the seed.").own();
    NATS_CREDENTIALS: Option<PathBuf> =
        path("nats_credentials", "Credentials file, with the user's JWT and seed.").own();
    NATS_SUBJECT: Text =
        text("nats_subject", "Subject. It may hold `%{database}`, `%{table}` and `%{type}`.")
            .default("%{database}.%{table}");
    NATS_JETSTREAM: bool = switch("nats_jetstream", "Wait until a JetStream stream has stored each message.").own();
    NATS_UNROUTABLE: WaitsForReceiver =
        unroutable("nats_unroutable", "For a message that nobody subscribes to, without `nats_jetstream`.");
    NATS_TLS_HANDSHAKE_FIRST: bool =
        switch("nats_tls_handshake_first", "Start with TLS, for servers that have `handshake_first`.").own();
    NATS_TLS_VERIFY: TlsVerify = tls_verify("nats_tls_verify");
    NATS_TLS_CA: Option<PathBuf> = tls_ca("nats_tls_ca");
    NATS_TLS_CERT: Option<PathBuf> = tls_cert("nats_tls_cert");
    NATS_TLS_KEY: Option<PathBuf> = tls_key("nats_tls_key");
}
