//! The linter of the project's shell scripts.

use std::process::Command;

use anyhow::{Context, Result};

use crate::cache;
use crate::programs::from_conda;

/// ShellCheck 0.11 from conda-forge, which is installed into the cache first.
///
/// # Errors
/// If it is not to be had. The error says what to install.
pub fn shellcheck() -> Result<Command> {
    let prefix = cache::entry("shellcheck", |prefix| from_conda(prefix, &["shellcheck=0.11"]));
    let prefix = prefix.context("no ShellCheck is to be had: install micromamba, which fetches it from conda-forge")?;
    Ok(Command::new(prefix.join("bin/shellcheck")))
}
