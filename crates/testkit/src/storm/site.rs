//! The parts of a storm's installation, and what can happen to each.

use std::path::Path;

use rustix::process::Signal;

use super::{Destination, Storm, family};
use crate::copy::{self, tables::Tables};
use crate::wait::poll;
use crate::{Forwarder, Kafka, RocketBroker, RocketMq, RocketMqVersion, Rowtide, Server, wait_until};

const PARTITIONS: u16 = 4;

/// In the order in which they can be healed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Server,
    Broker,
    Disk,
    Rowtide,
}

impl Part {
    pub(super) const ALL: [Self; 4] = [Self::Server, Self::Broker, Self::Disk, Self::Rowtide];
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    KillRowtide,
    StopRowtide,
    FreezeRowtide,
    KillServer,
    FreezeServer,
    CutOffServer,
    /// The open connections stay open and carry nothing, as when a firewall has forgotten them.
    SilenceServer,
    KillBroker,
    FreezeBroker,
    CutOffBroker,
    FillDisk,
}

impl Fault {
    pub(super) const ALL: [Self; 11] = [
        Self::KillRowtide,
        Self::StopRowtide,
        Self::FreezeRowtide,
        Self::KillServer,
        Self::FreezeServer,
        Self::CutOffServer,
        Self::SilenceServer,
        Self::KillBroker,
        Self::FreezeBroker,
        Self::CutOffBroker,
        Self::FillDisk,
    ];

    pub(super) fn is_brief(self) -> bool {
        !matches!(self, Self::SilenceServer | Self::KillBroker)
    }

    fn part(self) -> Part {
        match self {
            Self::KillRowtide | Self::StopRowtide | Self::FreezeRowtide => Part::Rowtide,
            Self::KillServer | Self::FreezeServer | Self::CutOffServer | Self::SilenceServer => Part::Server,
            Self::KillBroker | Self::FreezeBroker | Self::CutOffBroker => Part::Broker,
            Self::FillDisk => Part::Disk,
        }
    }
}

/// The servers, which outlive rowtide.
pub(super) struct Ground {
    pub(super) server: Server,
    to_server: Forwarder,
    broker: Broker,
}

enum Broker {
    Kafka(Box<Kafka>, Forwarder),
    RocketMq(Box<RocketMq>, Box<RocketBroker>),
}

impl Ground {
    pub(super) fn start(storm: &Storm) -> Self {
        let server = Server::builder(storm.kind).gtids().flag("--max-binlog-size=4M").start();
        let broker = if storm.destination == Destination::RocketMq {
            let rocket = RocketMq::start(RocketMqVersion::V5);
            let broker = rocket.broker("storm", "broker-a").start();
            Broker::RocketMq(Box::new(rocket), Box::new(broker))
        } else {
            let path = Forwarder::to(0);
            let kafka = Kafka::builder().reached_through(&path).start();
            path.point_at(Some(kafka.forwarded_port()));
            Broker::Kafka(Box::new(kafka), path)
        };
        Self { to_server: Forwarder::to(server.port()), server, broker }
    }
}

pub(super) struct Site<'g> {
    ground: &'g Ground,
    rowtide: Rowtide<'g>,
    storm: Storm,
    topic: String,
    /// At most one for each part.
    ailments: Vec<Fault>,
}

impl<'g> Site<'g> {
    pub(super) fn start(ground: &'g Ground, program: &Path, storm: &Storm) -> Self {
        let mut rowtide = Rowtide::new(program, &ground.server).with("port", ground.to_server.port());
        let topic = match &ground.broker {
            Broker::Kafka(kafka, _) => kafka.new_topic(PARTITIONS.into()),
            Broker::RocketMq(rocket, broker) => rocket.new_topic(&[broker], PARTITIONS),
        };
        rowtide = match &ground.broker {
            Broker::Kafka(kafka, path) => {
                let rowtide = rowtide.with_kafka(kafka, &[&topic]);
                let rowtide = rowtide.with("kafka.bootstrap.servers", format!("127.0.0.1:{}", path.port()));
                rowtide.with("kafka_exactly_once", storm.destination == Destination::ExactlyOnce)
            }
            Broker::RocketMq(rocket, _) => rowtide.with_rocketmq(rocket, &topic),
        };
        rowtide.set("producer_partition_by", "primary_key").set("gtid_mode", uses_gtids(storm));
        rowtide.set("output_version", true).set("output_primary_key_columns", true);
        // Big transactions and outages reach the disk, and a load lasts long enough to meet a fault.
        rowtide.set("buffer_size", "1MiB").set("bootstrap_max_rows_per_second", 1000).set("max_schemas", 10);
        if uses_state_dir(storm) {
            rowtide = rowtide.with_state_dir();
        }
        rowtide.start();
        super::traffic::fill_table(&ground.server);
        family::create_tables(&ground.server);
        Self { ground, rowtide, storm: *storm, topic, ailments: Vec::new() }
    }

    pub(super) fn describe(&self) -> String {
        let Storm { seed, kind, destination, .. } = self.storm;
        let position = if uses_gtids(&self.storm) { "GTID" } else { "file position" };
        let store = if uses_state_dir(&self.storm) { "a directory" } else { "the database" };
        format!("seed {seed}: {kind} by {position} to {}, with the state in {store}", destination.name())
    }

    /// Whether a bootstrap can be asked for by SQL.
    pub(super) fn takes_requests(&self) -> bool {
        !uses_state_dir(&self.storm)
    }

    /// A RocketMQ broker announces the port that it listens on, so nothing can be put in between.
    pub(super) fn allows(&self, fault: Fault) -> bool {
        match fault {
            Fault::CutOffBroker => matches!(self.ground.broker, Broker::Kafka(..)),
            Fault::FillDisk => cfg!(target_os = "linux"),
            _ => true,
        }
    }

    pub(super) fn inflict(&mut self, fault: Fault) {
        self.heal(fault.part());
        let Ground { server, to_server, broker } = self.ground;
        match (fault, broker) {
            (Fault::KillRowtide, _) => _ = self.rowtide.kill(),
            // It may be left with nowhere to deliver or store, which its status then tells.
            (Fault::StopRowtide, _) => _ = self.rowtide.signal(Signal::TERM),
            (Fault::FreezeRowtide, _) => _ = self.rowtide.signal(Signal::STOP),
            (Fault::KillServer, _) => server.kill(),
            (Fault::FreezeServer, _) => server.freeze(),
            (Fault::CutOffServer, _) => to_server.point_at(None),
            (Fault::SilenceServer, _) => to_server.go_silent(),
            (Fault::KillBroker, Broker::Kafka(kafka, _)) => kafka.kill(),
            (Fault::KillBroker, Broker::RocketMq(_, broker)) => broker.kill(),
            (Fault::CutOffBroker, Broker::Kafka(_, path)) => path.point_at(None),
            (Fault::FreezeBroker, Broker::Kafka(kafka, _)) => kafka.freeze(),
            (Fault::FreezeBroker | Fault::CutOffBroker, Broker::RocketMq(_, broker)) => broker.freeze(),
            (Fault::FillDisk, _) => self.rowtide.limit_file_size(Some(100)),
        }
        self.ailments.push(fault);
    }

    pub(super) fn heal(&mut self, part: Part) {
        let Some(fault) = self.ailments.extract_if(.., |fault| fault.part() == part).next() else { return };
        let Ground { server, to_server, broker } = self.ground;
        match (fault, broker) {
            (Fault::KillRowtide | Fault::StopRowtide, _) => self.relaunch(),
            (Fault::FreezeRowtide, _) => _ = self.rowtide.signal(Signal::CONT),
            (Fault::KillServer, _) => server.restart(),
            (Fault::FreezeServer, _) => server.thaw(),
            (Fault::CutOffServer, _) => to_server.point_at(Some(server.port())),
            (Fault::SilenceServer, _) => {}
            (Fault::KillBroker, Broker::Kafka(kafka, _)) => kafka.restart(),
            (Fault::KillBroker, Broker::RocketMq(_, broker)) => broker.restart(),
            (Fault::CutOffBroker, Broker::Kafka(kafka, path)) => path.point_at(Some(kafka.forwarded_port())),
            (Fault::FreezeBroker, Broker::Kafka(kafka, _)) => kafka.thaw(),
            (Fault::FreezeBroker | Fault::CutOffBroker, Broker::RocketMq(_, broker)) => broker.thaw(),
            (Fault::FillDisk, _) => self.rowtide.limit_file_size(None),
        }
    }

    /// A start needs the server and the disk, and under exactly-once the broker.
    fn relaunch(&mut self) {
        self.heal(Part::Server);
        self.heal(Part::Disk);
        if self.storm.destination == Destination::ExactlyOnce {
            self.heal(Part::Broker);
        }
        let status = self.rowtide.wait_for_exit();
        assert_ne!(status.code(), Some(101), "rowtide has crashed");
        self.rowtide.launch().wait_until_following();
    }

    pub(super) fn assert_no_exit(&mut self) {
        let is_ended = self.ailments.iter().any(|fault| matches!(fault, Fault::KillRowtide | Fault::StopRowtide));
        assert!(is_ended || self.rowtide.is_running(), "rowtide has exited by itself");
    }

    /// Waits until a consumer's copy of the family's tables equals them, and returns the differences that remain.
    pub(super) fn await_copy(&mut self) -> Vec<String> {
        self.rowtide.catch_up();
        let selected = copy::select(&self.ground.server, family::DATABASE);
        let mut differences = Vec::new();
        poll(|| {
            let mut tables = Tables::new(|_, text| text.to_owned());
            for (lane, body) in self.records().iter().filter(|(_, body)| body.contains(family::DATABASE)) {
                tables.apply(lane, b"", body.as_bytes()).expect("a message");
            }
            tables.remove_orphans();
            differences = copy::differences(&selected, &tables, |name| name.database == family::DATABASE);
            differences.is_empty().then_some(())
        });
        differences
    }

    /// The topic's messages, each after the name of its partition or queue.
    fn records(&self) -> Vec<(String, String)> {
        match &self.ground.broker {
            Broker::Kafka(kafka, _) => {
                let mut reader = kafka.reader(&[&self.topic]);
                reader.read_to_end().iter().map(|it| (it.partition.to_string(), it.value.clone())).collect()
            }
            Broker::RocketMq(rocket, _) => {
                rocket.reader(&self.topic).read().iter().map(|it| (it.queue.to_string(), it.body.clone())).collect()
            }
        }
    }

    /// All messages, once nothing more is to come.
    pub(super) fn catch_up(&mut self) -> &[String] {
        self.rowtide.catch_up();
        if self.takes_requests() {
            let open = "SELECT COUNT(*) FROM maxwell.bootstrap WHERE is_complete = 0";
            wait_until("the bootstraps to end", || self.ground.server.value(open) == "0");
        }
        self.rowtide.catch_up().stop().settle().lines()
    }
}

fn uses_gtids(storm: &Storm) -> bool {
    storm.seed % 2 == 1
}

fn uses_state_dir(storm: &Storm) -> bool {
    storm.seed.is_multiple_of(5)
}
