//! The options of the RabbitMQ producer. A build without it has only this file of the folder.

use std::path::PathBuf;

use rowtide_options::{Support, Text, group, path, port, positive, secret, switch, text};

use crate::options::{TlsVerify, WaitsForReceiver, tls_ca, tls_cert, tls_key, tls_verify, unroutable};
use crate::spec::{Kind, SinkSpec, if_built};

/// `--producer=rabbitmq`.
pub const SPEC: SinkSpec = SinkSpec {
    name: "rabbitmq",
    options: Some(&RABBITMQ_GROUP),
    kind: Kind::Pipelined,
    build: if_built!("rabbitmq", super::config::read),
};

group! {
    pub const RABBITMQ_GROUP = ("rabbitmq", "RabbitMQ", Support::Only(&["rabbitmq"]));
    RABBITMQ_URI: Option<Text> =
        secret("rabbitmq_uri", "`amqp://user:password@host:port/vhost`. Options that are given override its parts.");
    RABBITMQ_HOST: Text = text("rabbitmq_host", "Broker host.").default("localhost");
    RABBITMQ_PORT: Option<u16> = port("rabbitmq_port", "Broker port. Without it 5672, or 5671 with TLS.");
    RABBITMQ_USER: Text = text("rabbitmq_user", "User.").default("guest");
    RABBITMQ_PASS: Option<Text> = secret("rabbitmq_pass", "Password. Without it, `guest`.");
    RABBITMQ_PASS_FILE: Option<PathBuf> = path("rabbitmq_pass_file", "File that holds the password.").own();
    RABBITMQ_VIRTUAL_HOST: Text = text("rabbitmq_virtual_host", "Virtual host.").default("/");
    RABBITMQ_HANDSHAKE_TIMEOUT: u64 =
        positive("rabbitmq_handshake_timeout", "Milliseconds for each step of connecting.").default("10000");
    RABBITMQ_EXCHANGE: Text =
        text("rabbitmq_exchange", "Exchange. Empty for the default one, which cannot be declared.")
            .default("maxwell").may_be_empty();
    RABBITMQ_DECLARE_EXCHANGE: bool =
        switch("rabbitmq_declare_exchange", "Declare the exchange, on each connection.").on();
    RABBITMQ_EXCHANGE_TYPE: Text =
        text("rabbitmq_exchange_type", "Its type, such as `fanout`, `topic` or `direct`.").default("fanout");
    RABBITMQ_EXCHANGE_DURABLE: bool =
        switch("rabbitmq_exchange_durable", "Declare it durable. Unless this is given, one that exists need not be.")
            .on();
    RABBITMQ_EXCHANGE_AUTODELETE: bool =
        switch("rabbitmq_exchange_autodelete", "Have it deleted with its last binding.");
    RABBITMQ_ROUTING_KEY_TEMPLATE: Text =
        text("rabbitmq_routing_key_template", "Routing key. It may hold `%db%` and `%table%`, or be empty.")
            .default("%db%.%table%").may_be_empty();
    RABBITMQ_MESSAGE_PERSISTENT: bool =
        switch("rabbitmq_message_persistent", "Have durable queues keep messages through a restart.").on();
    RABBITMQ_UNROUTABLE: WaitsForReceiver = unroutable("rabbitmq_unroutable", "For a message that no queue is bound for.");
    RABBITMQ_USE_SSL: bool = switch("rabbitmq_use_ssl", "Use TLS, as an `amqps://` URI does.");
    RABBITMQ_TLS_VERIFY: TlsVerify = tls_verify("rabbitmq_tls_verify");
    RABBITMQ_TLS_CA: Option<PathBuf> = tls_ca("rabbitmq_tls_ca");
    RABBITMQ_TLS_CERT: Option<PathBuf> = tls_cert("rabbitmq_tls_cert");
    RABBITMQ_TLS_KEY: Option<PathBuf> = tls_key("rabbitmq_tls_key");
}
