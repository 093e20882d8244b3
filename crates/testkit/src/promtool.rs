//! Prometheus' own judge of its text format.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::run;
use crate::programs::from_debian;
use crate::{Folder, cache};

/// The program `promtool`.
#[derive(Debug)]
pub struct Promtool(PathBuf);

impl Promtool {
    /// From `PATH`, or else from Debian's package, which is unpacked into the cache.
    ///
    /// # Errors
    /// If it is not to be had. The error says what to install.
    pub fn obtain() -> Result<Self> {
        if Command::new("promtool").arg("--version").output().is_ok() {
            return Ok(Self("promtool".into()));
        }
        let root = cache::entry("prometheus", |root| from_debian(root, &["prometheus"]));
        let root = root.context("no promtool is to be had: put it on PATH, or use a system with Debian's packages")?;
        Ok(Self(root.join("usr/bin/promtool")))
    }

    /// Requires `promtool check rules` to accept `text`.
    #[track_caller]
    pub fn assert_valid_rules(&self, text: &str) {
        let folder = Folder::create();
        fs::write(folder.join("rules"), text).expect("a file");
        run(Command::new(&self.0).args(["check", "rules"]).arg(folder.join("rules"))).expect("the rules are valid");
    }

    /// What `promtool check metrics` objects to in `text`, a line each: errors of syntax, and lapses of style.
    #[track_caller]
    pub fn objections(&self, text: &str) -> Vec<String> {
        let folder = Folder::create();
        let input = fs::write(folder.join("metrics"), text).and_then(|()| File::open(folder.join("metrics")));
        let output = Command::new(&self.0).args(["check", "metrics"]).stdin(input.expect("a file")).output();
        let output = output.expect("promtool runs");
        let objections: Vec<_> = String::from_utf8_lossy(&output.stderr).lines().map(str::to_owned).collect();
        assert_eq!(output.status.success(), objections.is_empty(), "promtool ended with {}", output.status);
        objections
    }
}
