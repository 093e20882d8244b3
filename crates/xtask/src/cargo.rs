//! Running cargo on the workspace.

use std::env;
use std::path::{self, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;

/// Cargo with the space-separated `arguments`. It finds the workspace from the current folder, as it found this program.
pub(crate) fn command(arguments: &str) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` describes this package in the environment. Build scripts that watch those variables would run again.
    let described = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(described)) {
        cargo.env_remove(name);
    }
    cargo.args(arguments.split(' '));
    cargo
}

/// Builds the `rowtide` binary under one of cargo's profiles, and returns its path.
pub(crate) fn build_rowtide(profile: &str) -> Result<PathBuf> {
    let mut build = command("build --package rowtide-cli --message-format json-render-diagnostics");
    let output = build.args(["--profile", profile]).stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "rowtide did not build");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let mut programs = messages.flatten().filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    programs.next().context("cargo built no program")
}

/// The program that `--binary` names, or else a release build.
pub(crate) fn given_or_release(flags: &ArgMatches) -> Result<PathBuf> {
    flags.get_one::<PathBuf>("binary").map_or_else(|| build_rowtide("release"), |binary| Ok(path::absolute(binary)?))
}
