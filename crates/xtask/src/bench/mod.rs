//! `cargo xtask bench NAME`. Each benchmark compares within one run, since rates differ much between runs.

mod backlog;
mod bootstrap;
mod brokers;
mod buffer;
mod cascades;
mod catalog;
mod chart;
mod contender;
mod drain;
mod endurance;
mod formats;
mod latency;
mod masks;
mod orders;
mod outlet;
mod rocketmq;
mod script;
mod verify;

use std::io::{self, Write};
use std::net::TcpStream;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};
use rowtide_testkit::{Kind, Port};

use self::contender::Sink;
pub(crate) use self::formats::avro_flags;
use crate::cargo;

/// What every benchmark is given.
struct Setup {
    /// The `rowtide` binary.
    program: PathBuf,
    /// Another binary, which `brokers` compares it with.
    baseline: Option<PathBuf>,
    /// The part of the usual workload to use.
    scale: f64,
    /// Of each contender. The median is reported.
    runs: usize,
    /// The server of a comparison with peers.
    kind: Kind,
    /// The destinations of such a comparison.
    sinks: Vec<Sink>,
    /// Where to draw it.
    chart: Option<PathBuf>,
}

type Benchmark = (&'static str, fn(&Setup) -> Result<()>);

const BENCHMARKS: &[Benchmark] = &[
    ("bulk", |setup| backlog::run(setup, &orders::BULK)),
    ("single", |setup| backlog::run(setup, &orders::SINGLE)),
    ("wide", |setup| backlog::run(setup, &orders::WIDE)),
    ("large", |setup| backlog::run(setup, &orders::LARGE)),
    ("tables", |setup| backlog::run(setup, &orders::TABLES)),
    ("formats", formats::run),
    ("latency", latency::run),
    ("catalog", catalog::run),
    ("endurance", endurance::run),
    ("bootstrap", bootstrap::run),
    ("cascades", cascades::run),
    ("buffer", buffer::run),
    ("rocketmq", rocketmq::run),
    ("brokers", brokers::run),
    ("script", script::run),
    ("masks", masks::run),
    ("verify", verify::run),
];

pub(crate) fn command() -> Command {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help);
    Command::new("bench").about("Measure speed on throw-away servers").args([
        Arg::new("name").required(true).value_parser(Vec::from_iter(BENCHMARKS.iter().map(|(name, _)| *name))),
        flag("scale", "Size of the workload").value_parser(value_parser!(f64)).default_value("1"),
        flag("runs", "Of each contender, for a median").value_parser(value_parser!(u8).range(1..)).default_value("3"),
        flag("server", "That of a backlog or of the latency. On mysql57, Maxwell takes part")
            .value_parser([Kind::MySql84, Kind::MySql57].map(Kind::name))
            .default_value(Kind::MySql84.name()),
        flag("sinks", "Those of a backlog, with commas")
            .value_parser(Sink::ALL.map(Sink::name))
            .value_delimiter(',')
            .default_value(Sink::File.name()),
        flag("chart", "Draw a backlog's rates into this SVG file").value_parser(value_parser!(PathBuf)),
        flag("binary", "Measure this, and build nothing").value_parser(value_parser!(PathBuf)),
        flag("baseline", "For a backlog or brokers: measure this binary too, and no peer")
            .value_parser(value_parser!(PathBuf)),
    ])
}

pub(crate) fn run(flags: &ArgMatches) -> Result<()> {
    let is_given = |flag, word: &str| flags.get_many::<String>(flag).into_iter().flatten().any(|given| given == word);
    let (_, benchmark) = BENCHMARKS.iter().find(|(name, _)| is_given("name", name)).context("no such benchmark")?;
    let scale = flags.get_one("scale").copied().unwrap_or(1.0);
    ensure!(scale > 0.0, "--scale must be more than 0");
    benchmark(&Setup {
        program: cargo::given_or_release(flags)?,
        baseline: flags.get_one::<PathBuf>("baseline").map(path::absolute).transpose()?,
        scale,
        runs: flags.get_one::<u8>("runs").map_or(1, |&runs| runs.into()),
        kind: Kind::ALL.into_iter().find(|kind| is_given("server", kind.name())).context("no such server")?,
        sinks: Sink::ALL.into_iter().filter(|sink| is_given("sinks", sink.name())).collect(),
        chart: flags.get_one("chart").cloned(),
    })
}

/// The upper one, if there are two.
fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// How many messages the sink has acknowledged. `None` until the port is open.
fn acknowledged(port: &Port) -> Option<u64> {
    let mut socket = TcpStream::connect(("127.0.0.1", port.number())).ok()?;
    socket.write_all(b"GET /prometheus HTTP/1.0\r\n\r\n").ok()?;
    io::read_to_string(socket)
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix("MaxwellMetrics_messages_succeeded ")?.parse().ok())
}
