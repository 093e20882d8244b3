//! RabbitMQ, as one node that opens no port for a cluster.

use std::ops::Deref;
use std::process::Command;
use std::{env, fs};

use lapin::options::{BasicGetOptions, ExchangeDeclareOptions, QueueBindOptions, QueueDeclareOptions};
use lapin::types::{AMQPValue, FieldTable};
use lapin::{Channel, Connection, ConnectionProperties, ExchangeKind};

use super::{BrokerNode, Delivery, Inbox, RUNTIME, install};
use crate::{Certificates, Folder, PASSWORD, Port, USER, wait_for, wait_until};

/// `rabbitmqctl` needs a cluster's port, and takes seconds. So the node itself carries out what it finds in a file.
const CONSOLE: &str = r#"spawn(fun Look() ->
    case file:eval("ORDERS") of {error, enoent} -> timer:sleep(50); _ -> file:delete("ORDERS") end, Look()
end)."#;

/// A broker, on whose virtual host `/` [`USER`] may do anything with [`PASSWORD`]. It takes seconds to start.
pub struct RabbitMq {
    node: BrokerNode,
    tls_port: Port,
}

impl Deref for RabbitMq {
    type Target = BrokerNode;

    fn deref(&self) -> &BrokerNode {
        &self.node
    }
}

impl RabbitMq {
    /// Starts one with further lines of configuration. On its port for TLS, clients must show a certificate.
    #[track_caller]
    pub fn start(settings: &str, Certificates { ca, server, .. }: &Certificates) -> Self {
        let (folder, port, tls_port) = (Folder::create(), Port::reserve(), Port::reserve());
        let [ca, cert, key] = [ca, &server.cert, &server.key].map(|path| path.display());
        let settings = format!(
            "listeners.tcp.1 = 127.0.0.1:{}\nlisteners.ssl.1 = 127.0.0.1:{}\nssl_options.cacertfile = {ca}\n\
             ssl_options.certfile = {cert}\nssl_options.keyfile = {key}\nssl_options.verify = verify_peer\n\
             ssl_options.fail_if_no_peer_cert = true\ndefault_user = {USER}\ndefault_pass = {PASSWORD}\n{settings}\n",
            port.number(),
            tls_port.number()
        );
        let console = CONSOLE.replace("ORDERS", &folder.join("orders").to_string_lossy());
        for (name, text) in [("rabbitmq.conf", &*settings), ("plugins", "[]."), ("console", &console)] {
            fs::write(folder.join(name), text).expect("the folder is writable");
        }
        let program = install::rabbitmq().expect("RabbitMQ");
        let mut command = Command::new(&program);
        let path = format!("{}:{}", program.with_file_name("").display(), env::var("PATH").unwrap_or_default());
        command.env("PATH", path).env("HOME", folder.path()).env("RABBITMQ_LOGS", "-");
        let files = [("CONFIG_FILE", "rabbitmq.conf"), ("ENABLED_PLUGINS_FILE", "plugins"), ("MNESIA_BASE", "data")];
        for (name, file) in files.into_iter().chain([("LOG_BASE", "logs")]) {
            command.env(format!("RABBITMQ_{name}"), folder.join(file));
        }
        // With this the script becomes the broker, so that signals reach it.
        command.env("RUNNING_UNDER_SYSTEMD", "true").env("RABBITMQ_NODENAME", "kit@localhost");
        let arguments = format!("-sname kit@localhost -run file eval {}", folder.join("console").display());
        command.env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", arguments);
        // The port of its own that is named here keeps it away from any port mapper of the machine.
        let unused = Port::reserve().number();
        command.env("ERL_AFLAGS", format!("-start_epmd false -dist_listen false -erl_epmd_port {unused}"));
        command.env("ERL_EPMD_PORT", unused.to_string());
        Self { node: BrokerNode::start(command, "Server startup complete", port, folder), tls_port }
    }

    /// Its port for TLS.
    pub fn tls_port(&self) -> u16 {
        self.tls_port.number()
    }

    /// Its URI, with the login of [`USER`].
    pub fn uri(&self) -> String {
        format!("amqp://{USER}:{PASSWORD}@{}/%2f", self.address())
    }

    /// Has it believe that it is short of memory, so that it blocks publishers, or that it no longer is.
    #[track_caller]
    pub fn set_memory_alarm(&self, is_on: bool) {
        self.order(&format!("vm_memory_monitor:set_vm_memory_high_watermark({}).", if is_on { 0.0 } else { 0.9 }));
    }

    /// Lets [`USER`] declare only the exchanges and queues whose names match `pattern`.
    #[track_caller]
    pub fn allow_configuring(&self, pattern: &str) {
        let arguments = [USER, "/", pattern, ".*", ".*", "kit"].map(|text| format!("<<{text:?}>>")).join(", ");
        self.order(&format!("rabbit_auth_backend_internal:set_permissions({arguments})."));
    }

    #[track_caller]
    fn order(&self, order: &str) {
        let (draft, orders) = (self.folder.join("draft"), self.folder.join("orders"));
        fs::write(&draft, order).and_then(|()| fs::rename(draft, &orders)).expect("the folder is writable");
        wait_until("RabbitMQ to obey", || !orders.exists());
    }

    /// Empties the queue `name`.
    #[track_caller]
    pub fn purge(&self, name: &str) {
        let (_connection, channel) = wait_for("RabbitMQ", || connect(&self.uri()));
        RUNTIME.block_on(channel.queue_purge(name.into(), <_>::default())).expect("RabbitMQ purges it");
    }

    /// Declares a durable topic exchange, and a durable queue of the same name that is bound for `pattern`. The queue
    /// rejects messages while it holds `capacity`.
    #[track_caller]
    pub fn queue(&self, name: &str, pattern: &str, capacity: Option<i32>) -> Inbox {
        let mut limits = FieldTable::default();
        if let Some(capacity) = capacity {
            limits.insert("x-max-length".into(), AMQPValue::LongInt(capacity));
            limits.insert("x-overflow".into(), AMQPValue::LongString("reject-publish".into()));
        }
        let (uri, queue) = (self.uri(), name.to_owned());
        let mut link = Some(wait_for("RabbitMQ", || connect(&uri)));
        let declare = async |(_, channel): &(Connection, Channel)| {
            let (durable, none) = (ExchangeDeclareOptions { durable: true, ..<_>::default() }, FieldTable::default);
            channel.exchange_declare(name.into(), ExchangeKind::Topic, durable, none()).await?;
            channel.queue_declare(name.into(), QueueDeclareOptions { durable: true, ..<_>::default() }, limits).await?;
            channel.queue_bind(name.into(), name.into(), pattern.into(), QueueBindOptions::default(), none()).await
        };
        RUNTIME.block_on(declare(link.as_ref().expect("a connection"))).expect("RabbitMQ declares them");
        Inbox::new(move |all| {
            link = link.take().or_else(|| connect(&uri));
            while let Some((_, channel)) = &link {
                match RUNTIME.block_on(channel.basic_get(queue.as_str().into(), BasicGetOptions { no_ack: true })) {
                    Ok(Some(got)) => all.push(Delivery {
                        is_persistent: *got.properties.delivery_mode() == Some(2),
                        headers: got.properties.headers().iter().flatten().map(header).collect(),
                        ..Delivery::new(&got.routing_key, &got.data)
                    }),
                    Ok(None) => return,
                    Err(_) => link = None,
                }
            }
        })
    }
}

fn header((name, value): (&lapin::types::ShortString, &AMQPValue)) -> (String, String) {
    (name.to_string(), value.as_long_string().map_or_else(|| format!("{value:?}"), ToString::to_string))
}

fn connect(uri: &str) -> Option<(Connection, Channel)> {
    RUNTIME.block_on(async {
        let connection = Connection::connect(uri, ConnectionProperties::default()).await.ok()?;
        let channel = connection.create_channel().await.ok()?;
        Some((connection, channel))
    })
}
