//! `cargo xtask peers`: rowtide's messages before other projects' readers, and beside the real Debezium's.

mod cases;
mod readers;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command, value_parser};
use rowtide_testkit::{Kafka, Kind, Rowtide, Server};

use crate::cargo;

const PREFIX: &str = "peer";

pub(crate) fn command() -> Command {
    Command::new("peers").about("Have Flink and Confluent's client read rowtide, and compare it with Debezium").args([
        Arg::new("part").help("Only this one").value_parser(["readers", "cases"]),
        Arg::new("binary").long("binary").help("Use this, and build nothing").value_parser(value_parser!(PathBuf)),
    ])
}

pub(crate) fn run(flags: &ArgMatches) -> Result<()> {
    let program = cargo::given_or_release(flags)?;
    let is_wanted = |part| flags.get_one::<String>("part").is_none_or(|given| given == part);
    let server = Server::start(Kind::MySql84);
    let kafka = Kafka::builder().setting("message.max.bytes", cases::MAX_MESSAGE_BYTES).start();
    if is_wanted("readers") {
        readers::run(&program, &server, &kafka)?;
    }
    if is_wanted("cases") {
        cases::run(&program, &server, &kafka)?;
    }
    Ok(())
}

/// `instance`, with a state of its own and Debezium's format.
fn as_debezium(instance: Rowtide<'_>) -> Rowtide<'_> {
    instance.with_state_dir().with("format", "debezium").with("topic_prefix", PREFIX)
}
