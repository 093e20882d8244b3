//! `cargo xtask storm`: the test kit's fault storm, over several servers and brokers.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Arg, ArgMatches, Command, value_parser};
use rowtide_testkit::Kind;
use rowtide_testkit::storm::{Destination, Length, Storm};

use crate::cargo;

const USUAL_SERVERS: [Kind; 2] = [Kind::MySql84, Kind::MariaDb];

pub(crate) fn command() -> Command {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help);
    Command::new("storm").about("Kill, freeze and cut off every part under load, and audit the topic").args([
        flag("seed", "That of the first storm; each further one has the next")
            .value_parser(value_parser!(u32))
            .default_value("1"),
        flag("minutes", "How long faults strike, in all")
            .value_parser(value_parser!(u32).range(1..))
            .default_value("12"),
        flag("server", "Only this one, rather than MySQL 8.4 and MariaDB").value_parser(Kind::ALL.map(Kind::name)),
        flag("sink", "Only this one").value_parser(Destination::ALL.map(Destination::name)),
        flag("binary", "Use this, and build nothing").value_parser(value_parser!(PathBuf)),
    ])
}

pub(crate) fn run(flags: &ArgMatches) -> Result<()> {
    let program = cargo::given_or_release(flags)?;
    let (text, number) = (|name| flags.get_one::<String>(name), |name| flags.get_one(name).copied().unwrap_or(1u32));
    let kinds = text("server").and_then(|name| Kind::from_name(name)).map_or(USUAL_SERVERS.into(), |kind| vec![kind]);
    let sinks = Destination::ALL.into_iter().filter(|sink| text("sink").is_none_or(|name| name == sink.name()));
    let pairs: Vec<_> = kinds.iter().flat_map(|&kind| sinks.clone().map(move |sink| (kind, sink))).collect();
    let length = Length::Time(Duration::from_secs(60) * number("minutes") / u32::try_from(pairs.len())?);

    let mut faults = 0;
    for (seed, (kind, destination)) in (number("seed").into()..).zip(pairs) {
        let report = Storm { seed, kind, destination, length }.run(&program, |step| eprintln!("{step}"));
        println!("seed {seed}, {kind}, {}: {report}", destination.name());
        let again = format!("--seed {seed} --server {kind} --sink {}", destination.name());
        ensure!(report.findings.flaws.is_empty(), "the stream is wrong; `{again}` brings the same faults again");
        faults += report.faults;
    }
    println!("{faults} faults, and no flaw");
    Ok(())
}
