//! `cargo xtask bench NAME`. Each benchmark compares within one run, since rates differ much between runs.

mod bootstrap;
mod buffer;
mod endurance;
mod orders;
mod rocketmq;
mod script;
mod verify;

use std::io::{self, Write};
use std::net::TcpStream;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};
use rowtide_testkit::Port;

use crate::cargo;

/// What every benchmark is given.
struct Setup {
    /// The `rowtide` binary.
    program: PathBuf,
    /// The part of the usual workload to use.
    scale: f64,
}

type Benchmark = (&'static str, fn(&Setup) -> Result<()>);

const BENCHMARKS: &[Benchmark] = &[
    // By name.
    ("bootstrap", bootstrap::run),
    ("buffer", buffer::run),
    ("endurance", endurance::run),
    ("rocketmq", rocketmq::run),
    ("verify", verify::run),
    ("script", script::run),
];

pub(crate) fn command() -> Command {
    Command::new("bench").about("Measure speed on throw-away servers").args([
        Arg::new("name").required(true).value_parser(Vec::from_iter(BENCHMARKS.iter().map(|(name, _)| *name))),
        Arg::new("scale")
            .long("scale")
            .value_parser(value_parser!(f64))
            .default_value("1")
            .help("Size of the workload"),
        Arg::new("binary").long("binary").value_parser(value_parser!(PathBuf)).help("Measure this, and build nothing"),
    ])
}

pub(crate) fn run(flags: &ArgMatches) -> Result<()> {
    let is_chosen = |name: &str| flags.get_one::<String>("name").is_some_and(|chosen| chosen == name);
    let (_, benchmark) = BENCHMARKS.iter().find(|(name, _)| is_chosen(name)).context("no such benchmark")?;
    let scale = flags.get_one("scale").copied().unwrap_or(1.0);
    ensure!(scale > 0.0, "--scale must be more than 0");
    let program = cargo::given_or_release(flags)?;
    benchmark(&Setup { program, scale })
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
