//! The project's tasks, as `cargo xtask NAME`.

mod bench;
mod cargo;
mod demo;
mod dist;
mod licences;
mod peers;
mod storm;
mod test;

use std::process::ExitCode;

use clap::{Arg, ArgAction, Command};

fn main() -> ExitCode {
    let kafka = Arg::new("kafka").long("kafka").action(ArgAction::SetTrue).help("Send it through a throw-away Kafka");
    let task = Command::new("cargo xtask")
        .about("rowtide's tasks. Each installs the servers that it needs.")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(Command::new("demo").about("Show the stream of a small shop on a throw-away server").arg(kafka))
        .subcommand(Command::new("test").about("Check format, lints and docs, and run every test"))
        .subcommand(bench::command())
        .subcommand(storm::command())
        .subcommand(peers::command())
        .subcommand(dist::command())
        .get_matches();
    let outcome = match task.subcommand() {
        Some(("demo", flags)) => demo::run(flags.get_flag("kafka")),
        Some(("bench", flags)) => bench::run(flags),
        Some(("storm", flags)) => storm::run(flags),
        Some(("peers", flags)) => peers::run(flags),
        Some(("dist", flags)) => dist::run(flags),
        _ => test::run(),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
