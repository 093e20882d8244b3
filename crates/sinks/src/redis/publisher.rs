//! Rounds as transactions, for one master or those of a cluster.

use std::collections::HashMap;
use std::mem;

use redis::Cmd;
use redis::cluster_routing::Slot;
use rowtide_change::Headers;

use super::cluster::Cluster;
use super::master::{Fencing, Master};
use super::sentinel::{self, while_master};
use super::transaction::{Results, Transaction};
use super::{RedisCommand, RedisOptions, RedisServer};
use crate::Endpoint;
use crate::broker::pipelined::{Attempt, PublishError, Publisher, Rejection, Report, WaitReason, unreserved};

pub(crate) struct RedisPublisher {
    options: RedisOptions,
    servers: Servers,
    /// How many messages the next round has.
    count: usize,
    /// The key of its first.
    first_key: String,
}

/// Each with the messages of the next round.
enum Servers {
    One(Master, Transaction),
    Cluster(Cluster, HashMap<Slot, Transaction>),
}

impl Publisher for RedisPublisher {
    type Options = RedisOptions;
    /// The nodes that a cluster has had, since those in the options may be the ones that have failed.
    type Fence = Vec<Endpoint>;

    const BROKER: &'static str = "Redis";
    const TOPIC_TERM: &'static str = "key";

    fn servers(options: &RedisOptions) -> String {
        let endpoints = match &options.server {
            RedisServer::Standalone(endpoint) => return endpoint.to_string(),
            RedisServer::Sentinel(sentinels) => &sentinels.endpoints,
            RedisServer::Cluster(nodes) => nodes,
        };
        Vec::from_iter(endpoints.iter().map(Endpoint::to_string)).join(",")
    }

    fn waits_for_receivers(options: &RedisOptions) -> bool {
        options.waits_for_subscribers && options.command == RedisCommand::Publish
    }

    /// They are further fields of a stream's entry.
    fn has_headers(options: &RedisOptions) -> bool {
        matches!(options.command, RedisCommand::Append { .. })
    }

    async fn connect(options: &RedisOptions, attempt: Attempt<'_, Vec<Endpoint>>) -> Result<Self, PublishError> {
        let fencing = Fencing { name: attempt.name.to_owned(), warns: attempt.turn == 0 };
        let servers = Servers::open(options, attempt.fence, attempt.turn, Some(fencing)).await?;
        Ok(Self { options: options.clone(), servers, count: 0, first_key: String::new() })
    }

    async fn check(options: &RedisOptions) -> Result<(), PublishError> {
        match Servers::open(options, &[], 0, None).await? {
            Servers::One(..) => Ok(()),
            Servers::Cluster(mut cluster, _) => cluster.connect_to_every_master(options).await,
        }
    }

    #[inline]
    fn add(&mut self, key: &str, headers: Headers<'_>, body: &[u8]) -> Result<bool, Rejection> {
        if self.count == 0 {
            key.clone_into(&mut self.first_key);
        } else if !self.options.uses_transactions {
            return Ok(false);
        }
        let command = self.command(key, headers, body);
        let transaction = match &mut self.servers {
            Servers::One(_, transaction) => transaction,
            Servers::Cluster(_, transactions) => transactions.entry(Slot::for_key(key)).or_default(),
        };
        transaction.add(self.count, command);
        self.count += 1;
        Ok(true)
    }

    async fn send(&mut self, report: &mut Report, wait_reason: &WaitReason) -> Result<(), PublishError> {
        let count = mem::take(&mut self.count);
        let mut results = Results::default();
        let outcome = self.servers.write(&self.options, &mut results, wait_reason).await;
        // After a failure, the others of the round go again, and a dead letter would go ahead of them.
        if outcome.is_ok() || count == 1 {
            results.rejected.sort_by_key(|(index, _)| *index);
            report.rejected = results.rejected;
        }
        outcome?;
        let unreceived = results.first_unreceived.filter(|_| Self::waits_for_receivers(&self.options));
        report.settled = unreceived.unwrap_or(count);
        unreceived.map_or(Ok(()), |index| Err(self.lacks_subscriber(index)))
    }

    async fn keep_alive(&mut self) -> Result<(), PublishError> {
        match &self.servers {
            Servers::One(master, _) => master.ping(&self.options).await,
            Servers::Cluster(cluster, _) => cluster.ping(&self.options).await,
        }
    }

    fn abandon(self) -> Vec<Endpoint> {
        match self.servers {
            Servers::One(..) => Vec::new(),
            Servers::Cluster(cluster, _) => cluster.nodes,
        }
    }
}

impl RedisPublisher {
    #[inline]
    fn command(&self, key: &str, headers: Headers<'_>, body: &[u8]) -> Cmd {
        const MAX_WORDS: usize = 5;
        // Enough for the command's name, and a field of the usual length.
        const OTHER_BYTES: usize = 32;
        let mut command = Cmd::with_capacity(MAX_WORDS, key.len() + body.len() + OTHER_BYTES);
        match (&self.options.command, &self.servers) {
            (RedisCommand::Publish, Servers::One(..)) => command.arg("PUBLISH").arg(key),
            // `PUBLISH` would not count the subscribers of other nodes.
            (RedisCommand::Publish, Servers::Cluster(..)) => command.arg("SPUBLISH").arg(key),
            (RedisCommand::PushLeft, _) => command.arg("LPUSH").arg(key),
            (RedisCommand::PushRight, _) => command.arg("RPUSH").arg(key),
            (RedisCommand::Append { field }, _) => command.arg("XADD").arg(key).arg("*").arg(field),
        };
        command.arg(body);
        if let RedisCommand::Append { field } = &self.options.command {
            for (name, value) in headers {
                command.arg(&*unreserved(name, name == field)).arg(value);
            }
        }
        command
    }

    /// Nobody has received the message at `index`.
    fn lacks_subscriber(&self, index: usize) -> PublishError {
        let channel = if index == 0 { &format!("the channel {:?}", self.first_key) } else { "a channel" };
        let (server, remedy) = match &self.servers {
            Servers::One(master, _) => (master.endpoint(), "Start one"),
            Servers::Cluster(cluster, _) => (cluster.owner(&self.first_key), "Start one with SSUBSCRIBE"),
        };
        PublishError::Retry(format!("{server} has no subscriber for {channel}. {remedy}, or set redis_unroutable=drop"))
    }
}

impl Servers {
    /// `known_nodes` are those of a cluster that may be asked beside the ones in `options`.
    async fn open(
        options: &RedisOptions,
        known_nodes: &[Endpoint],
        turn: usize,
        fencing: Option<Fencing>,
    ) -> Result<Self, PublishError> {
        let master = match &options.server {
            RedisServer::Standalone(endpoint) => Master::open(options, endpoint, fencing.as_ref()).await?,
            RedisServer::Sentinel(sentinels) => {
                let topology = sentinel::topology(sentinels, &options.tls).await?;
                Master::open_named(options, &topology, fencing.as_ref()).await?
            }
            RedisServer::Cluster(given) => {
                let others = known_nodes.iter().filter(|node| !given.contains(node));
                let nodes = Vec::from_iter(given.iter().chain(others).cloned());
                return Ok(Self::Cluster(Cluster::discover(options, &nodes, turn, fencing).await?, HashMap::new()));
            }
        };
        Ok(Self::One(master, Transaction::default()))
    }

    /// Writes the round, and waits for the replicas.
    async fn write(
        &mut self,
        options: &RedisOptions,
        results: &mut Results,
        wait_reason: &WaitReason,
    ) -> Result<(), PublishError> {
        match self {
            Self::One(master, transaction) => {
                let transaction = mem::take(transaction);
                let outcome = while_master(options, master.endpoint(), transaction.execute(&master.connection)).await?;
                transaction.record(outcome, &master.connection, results)?;
                master.wait_for_replicas(options, wait_reason).await
            }
            Self::Cluster(cluster, transactions) => {
                cluster.write(options, mem::take(transactions), results, wait_reason).await
            }
        }
    }
}
