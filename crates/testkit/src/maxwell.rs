//! The real Maxwell, in the place of a stopped rowtide: with the same flags, folder and output.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use rustix::process::Signal;

use crate::java::{Java, QUICK_START};
use crate::programs::from_conda;
use crate::{Rowtide, cache};

/// The last release on Maven Central. It needs MySQL 5.7, and a Java that still has Nashorn.
const VERSION: &str = "1.22.6";
/// What the Java runtime exits with after SIGTERM.
const TERMINATED: i32 = 143;

/// An installation of Maxwell.
#[derive(Debug)]
pub struct Maxwell {
    java: PathBuf,
    jars: PathBuf,
}

impl Maxwell {
    /// The one in the cache, where it is installed first.
    ///
    /// # Errors
    /// If there is none to be had. The error says what to install.
    pub fn obtain() -> Result<&'static Self> {
        static OBTAINED: OnceLock<Result<Maxwell>> = OnceLock::new();
        OBTAINED.get_or_init(Self::install).as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn install() -> Result<Self> {
        let runtime = cache::entry("java11", |prefix| {
            eprintln!("installing Java 11 into {}", prefix.display());
            from_conda(prefix, &["openjdk=11"])
        });
        let runtime =
            runtime.context("Maxwell needs Java 11: install micromamba, which fetches it from conda-forge")?;
        let artifacts = [["com.zendesk", "maxwell", VERSION], ["org.apache.kafka", "kafka-clients", "3.7.1"]];
        let jars = Java::obtain().and_then(|java| java.jars(&format!("maxwell-{VERSION}"), &artifacts));
        Ok(Self { java: runtime.join("bin/java"), jars: jars.map_err(|error| Java::explain("Maxwell", &error))? })
    }

    fn command(&self, java_flags: &[&str]) -> Command {
        let mut java = Command::new(&self.java);
        java.args(java_flags).args(["-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-cp"]).arg(self.jars.join("*"));
        java.arg("com.zendesk.maxwell.Maxwell");
        java
    }
}

impl Rowtide<'_> {
    /// Launches [`Maxwell`] instead of rowtide, and waits until it has [caught up](Self::catch_up).
    #[track_caller]
    pub fn start_maxwell(&mut self) -> &mut Self {
        self.launch_maxwell(&QUICK_START);
        self.wait_until("Maxwell to connect", |this| this.log().contains("Binlog connected")).catch_up()
    }

    /// Launches [`Maxwell`] with Java's own choice of compilers and collector, for a measurement, and waits for nothing.
    #[track_caller]
    pub fn launch_maxwell_at_full_speed(&mut self) -> &mut Self {
        self.launch_maxwell(&[])
    }

    #[track_caller]
    fn launch_maxwell(&mut self, java_flags: &[&str]) -> &mut Self {
        let (command, log) = (Maxwell::obtain().expect("Maxwell is installed").command(java_flags), self.open_log());
        self.launch_command(command, log)
    }

    /// Sends Maxwell SIGTERM, and requires it to end by that.
    #[track_caller]
    pub fn stop_maxwell(&mut self) -> &mut Self {
        let status = self.signal(Signal::TERM).wait_for_exit();
        assert_eq!(status.code(), Some(TERMINATED), "on SIGTERM Maxwell ended with {status}");
        self
    }
}
