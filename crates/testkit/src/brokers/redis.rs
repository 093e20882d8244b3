//! Redis, and its sentinels.

use std::fs;
use std::ops::Deref;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use redis::{Client, FromRedisValue, RedisResult};

use super::{BrokerNode, Delivery, Inbox, install};
use crate::{Certificates, Folder, PASSWORD, Port, wait_for, wait_until};

/// A server that keeps what it has acknowledged through a kill, or a sentinel. Its password is [`PASSWORD`].
pub struct Redis {
    node: BrokerNode,
    tls_port: Port,
    client: Client,
    /// Where the other nodes of a cluster reach it.
    _bus_port: Option<Port>,
}

impl Deref for Redis {
    type Target = BrokerNode;

    fn deref(&self) -> &BrokerNode {
        &self.node
    }
}

impl Redis {
    /// Starts a server with further lines of configuration. With `certificates`, it has a port for TLS too, where
    /// clients must show a certificate.
    #[track_caller]
    pub fn start(settings: &str, certificates: Option<&Certificates>) -> Self {
        let settings = format!(
            "appendonly yes\nappendfsync no\nsave ''\nrepl-diskless-sync-delay 0\nmasterauth {PASSWORD}\n{settings}"
        );
        Self::launch(&settings, certificates, &[], "Ready to accept connections")
    }

    /// Starts a sentinel that decides alone and in a hurry. It calls the master `name`.
    #[track_caller]
    pub fn sentinel(name: &str, master: &Self) -> Self {
        let own = [("auth-pass", PASSWORD), ("down-after-milliseconds", "1500"), ("failover-timeout", "2000")];
        let lines: String = own.iter().map(|(setting, value)| format!("sentinel {setting} {name} {value}\n")).collect();
        let settings = format!("sentinel monitor {name} 127.0.0.1 {} 1\n{lines}", master.port());
        let sentinel = Self::launch(&settings, None, &["--sentinel"], "+monitor");
        sentinel.tell("SENTINEL DEBUG info-period 200 publish-period 200 ping-period 200 tilt-period 500");
        sentinel
    }

    /// Starts a cluster: a master of all slots but 0, the master of that one, and the second's replica. No node takes
    /// another for dead, so there is a failover only on command.
    #[track_caller]
    pub fn cluster() -> [Self; 3] {
        let mut meetings = Vec::new();
        let nodes = [1, 2, 3].map(|epoch| {
            let bus_port = Port::reserve();
            let settings =
                format!("cluster-enabled yes\ncluster-node-timeout 600000\ncluster-port {}", bus_port.number());
            let node = Self::start(&settings, None);
            node.tell(&format!("CLUSTER SET-CONFIG-EPOCH {epoch}"));
            for meeting in &meetings {
                node.tell(String::as_str(meeting));
            }
            meetings.push(format!("CLUSTER MEET 127.0.0.1 {} {}", node.port(), bus_port.number()));
            Self { _bus_port: Some(bus_port), ..node }
        });
        let [first, second, replica] = &nodes;
        first.tell("CLUSTER ADDSLOTSRANGE 1 16383");
        second.tell("CLUSTER ADDSLOTS 0");
        wait_for("a replica", || replica.ask::<()>(&format!("CLUSTER REPLICATE {}", second.id())).ok());
        // A node may hear that another is a replica before it hears whose.
        let known = format!("slave {}", second.id());
        let says =
            |node: &Self, command, words: &str| node.ask::<String>(command).is_ok_and(|reply| reply.contains(words));
        wait_until("the cluster", || {
            nodes.iter().all(|node| says(node, "CLUSTER INFO", "state:ok") && says(node, "CLUSTER NODES", &known))
                && says(replica, "INFO replication", "link_status:up")
        });
        nodes
    }

    /// What its cluster calls it.
    #[track_caller]
    pub fn id(&self) -> String {
        self.ask("CLUSTER MYID").expect("it is in a cluster")
    }

    #[track_caller]
    fn launch(settings: &str, certificates: Option<&Certificates>, flags: &[&str], greeting: &'static str) -> Self {
        let (folder, port, tls_port) = (Folder::create(), Port::reserve(), Port::reserve());
        let tls = certificates.map_or_else(String::new, |Certificates { ca, server, .. }| {
            let (number, cert, key) = (tls_port.number(), &server.cert, &server.key);
            format!("tls-port {number}\ntls-ca-cert-file {ca:?}\ntls-cert-file {cert:?}\ntls-key-file {key:?}\n")
        });
        let own = format!("bind 127.0.0.1\nport {}\nrequirepass {PASSWORD}\n", port.number());
        fs::write(folder.join("redis.conf"), own + &tls + settings).expect("the folder is writable");
        let mut command = Command::new(install::redis().expect("Redis"));
        command.arg(folder.join("redis.conf")).args(flags);
        let client = Client::open(format!("redis://:{PASSWORD}@127.0.0.1:{}", port.number())).expect("an address");
        Self { node: BrokerNode::start(command, greeting, port, folder), tls_port, client, _bus_port: None }
    }

    /// Its port for TLS.
    pub fn tls_port(&self) -> u16 {
        self.tls_port.number()
    }

    /// Runs a command, whose words have spaces between them.
    ///
    /// # Errors
    /// If it is down, or refuses.
    pub fn ask<T: FromRedisValue>(&self, command: &str) -> RedisResult<T> {
        ask(&self.client, command)
    }

    /// Runs a command that has to succeed.
    #[track_caller]
    pub fn tell(&self, command: &str) {
        self.ask::<()>(command).expect("Redis obeys");
    }

    /// Reads the stream `key`, whose entries must have just `field`.
    pub fn stream(&self, key: &str, field: &str) -> Inbox {
        let (client, key, field, mut last) = (self.client.clone(), key.to_owned(), field.to_owned(), "0".to_owned());
        Inbox::new(move |all| {
            let entries: Vec<(String, Vec<String>)> =
                ask(&client, &format!("XRANGE {key} ({last} +")).unwrap_or_default();
            for (id, entry) in entries {
                assert_eq!(entry[0], field);
                let headers = entry[2..].chunks(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
                all.push(Delivery { headers, ..Delivery::new(&key, entry[1].as_bytes()) });
                last = id;
            }
        })
    }

    /// Empties the list `key` of `database` by `pop`, which is `LPOP` or `RPOP`.
    pub fn list(&self, database: u32, pop: &str, key: &str) -> Inbox {
        let client = Client::open(format!("redis://:{PASSWORD}@{}/{database}", self.address())).expect("an address");
        let (key, command) = (key.to_owned(), format!("{pop} {key} 1000000"));
        Inbox::new(move |all| {
            let bodies: Vec<String> = ask(&client, &command).unwrap_or_default();
            all.extend(bodies.iter().map(|body| Delivery::new(&key, body.as_bytes())));
        })
    }

    /// Subscribes to the channels that match `pattern`.
    pub fn channels(&self, pattern: &'static str) -> Inbox {
        let (mut connection, (sender, receiver)) =
            (self.client.get_connection().expect("Redis is up"), mpsc::channel());
        thread::spawn(move || {
            let mut subscription = connection.as_pubsub();
            subscription.psubscribe(pattern).expect("a subscription");
            let mut next = None;
            while let (Ok(()), Ok(message)) = (sender.send(next), subscription.get_message()) {
                next = Some(Delivery::new(message.get_channel_name(), message.get_payload_bytes()));
            }
        });
        receiver.recv().expect("word that it has subscribed");
        Inbox::new(move |all| all.extend(receiver.try_iter().flatten()))
    }

    /// Subscribes to the shard channel `name`, whose slot it must have.
    pub fn shard_channel(&self, name: &str) -> Inbox {
        let mut connection = self.client.get_connection().expect("Redis is up");
        redis::cmd("SSUBSCRIBE").arg(name).exec(&mut connection).expect("a subscription");
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            while let Ok(reply) = connection.recv_response() {
                let (_, channel, body): (String, String, String) = redis::from_redis_value(reply).expect("a message");
                drop(sender.send(Delivery::new(channel, body.as_bytes())));
            }
        });
        Inbox::new(move |all| all.extend(receiver.try_iter()))
    }
}

fn ask<T: FromRedisValue>(client: &Client, command: &str) -> RedisResult<T> {
    redis::Cmd::new().arg(Vec::from_iter(command.split(' '))).query(&mut client.get_connection()?)
}
