//! Everything that a change must pass.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use rowtide_testkit::{
    BrokerPrograms, Chromium, ConfluentReader, Connect, Flink, KafkaPrograms, Kind, Maxwell, Programs, Promtool,
    Registry, RocketMqPrograms, ScriptTools, shellcheck,
};

use crate::cargo;

/// Cargo's arguments for each check, the quickest first.
const CHECKS: [&str; 7] = [
    "fmt --all --check",
    "fmt --manifest-path fuzz/Cargo.toml --check",
    "clippy --manifest-path fuzz/Cargo.toml --no-default-features -- --deny warnings",
    "clippy --workspace --all-targets --locked -- --deny warnings",
    "clippy --package rowtide-cli --no-default-features --locked -- --deny warnings",
    "doc --workspace --no-deps --document-private-items --locked",
    "test --workspace --no-fail-fast --locked",
];

/// The dashboard's scripts, and the program and arguments of each check that they get.
const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/src/http/dashboard/web");
const SCRIPT_CHECKS: [(&str, &str); 2] = [("eslint", "--max-warnings 0 ."), ("tsc", "--project .")];
const SHELL_SCRIPTS: [&str; 3] = [".ci/run", "packaging/debian/postinst", "packaging/debian/prerm"];

const THREADS: &str = "RUST_TEST_THREADS";
/// Each may have servers and brokers of a gigabyte in all.
const MOST_THREADS: usize = 8;

pub(crate) fn run() -> Result<()> {
    install_components()?;
    for kind in Kind::ALL {
        eprintln!("{kind}: {}", Programs::obtain(kind)?.version());
    }
    eprintln!("Kafka: {}", KafkaPrograms::obtain()?.version());
    RocketMqPrograms::obtain()?;
    BrokerPrograms::obtain()?;
    Maxwell::obtain()?;
    Connect::obtain()?;
    Registry::obtain()?;
    // Only `cargo xtask peers` runs it. Installing it lints its Java.
    Flink::obtain()?;
    Promtool::obtain()?;
    Chromium::obtain()?;
    let tools = ScriptTools::obtain()?;
    let of_scripts = SCRIPT_CHECKS.map(|(name, arguments)| {
        let mut command = tools.command(name, Path::new(SCRIPTS));
        command.args(arguments.split(' '));
        (format!("{name} {arguments}"), command)
    });
    let mut of_shell = shellcheck()?;
    of_shell.args(SHELL_SCRIPTS).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let of_crates = CHECKS.map(|check| (format!("cargo {check}"), cargo::command(check)));
    // Tests spend half their time waiting for a server, a lease or a heartbeat.
    let threads = 2 * thread::available_parallelism().map_or(1, usize::from);
    let threads = env::var(THREADS).unwrap_or_else(|_| threads.min(MOST_THREADS).to_string());
    // One failed check does not hide the others.
    let mut failed = Vec::new();
    let of_scripts = of_scripts.into_iter().chain(ConfluentReader::obtain()?.checks());
    for (check, mut command) in of_scripts.chain([("shellcheck".to_owned(), of_shell)]).chain(of_crates) {
        eprintln!("\n$ {check}");
        let started = Instant::now();
        let status = command.env("RUSTDOCFLAGS", "--deny warnings").env(THREADS, &threads).status();
        let status = status.with_context(|| format!("cannot run `{check}`"))?;
        eprintln!("{} after {:.0?}", if status.success() { "passed" } else { "FAILED" }, started.elapsed());
        if !status.success() {
            failed.push(format!("`{check}`"));
        }
    }
    ensure!(failed.is_empty(), "{} failed", failed.join(" and "));
    Ok(())
}

/// Rustup's minimal profile leaves these out.
fn install_components() -> Result<()> {
    for (probe, component) in [("fmt --version", "rustfmt"), ("clippy --version", "clippy")] {
        if !cargo::command(probe).output().context("cannot run cargo")?.status.success() {
            let added = Command::new("rustup").args(["component", "add", component]).status();
            ensure!(added.is_ok_and(|status| status.success()), "{component} is missing: install it beside cargo");
        }
    }
    Ok(())
}
