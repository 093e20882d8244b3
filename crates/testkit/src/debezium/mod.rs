//! The real Debezium: in a Connect worker, beside a schema registry, and as an embedded engine behind Maxwell's flags.

#[cfg(feature = "kafka")]
mod connect;
mod http;
mod readers;
mod registry;

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;

#[cfg(feature = "kafka")]
pub use self::connect::Connect;
pub use self::readers::{ConfluentReader, Flink};
pub use self::registry::Registry;
use crate::java::Java;
use crate::{Folder, Rowtide};

const VERSION: &str = "3.7.1.Final";
const RUNNER: &str = "DebeziumRunner";
const JAVA_FLAGS: [&str; 3] = ["-Xmx1g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"];

/// An installation of Debezium.
#[derive(Debug)]
pub struct Debezium {
    java: Java,
    jars: PathBuf,
    classes: Folder,
}

impl Debezium {
    /// Debezium from the cache, where it is installed first.
    ///
    /// # Errors
    /// If it is not to be had, or the kit's class does not compile without a warning.
    pub fn obtain() -> Result<&'static Self> {
        static OBTAINED: OnceLock<Result<Debezium>> = OnceLock::new();
        OBTAINED.get_or_init(Self::install).as_ref().map_err(|error| Java::explain("Debezium", error))
    }

    fn install() -> Result<Self> {
        let artifacts = [
            ["io.debezium", "debezium-embedded", VERSION],
            ["io.debezium", "debezium-connector-mysql", VERSION],
            ["org.slf4j", "slf4j-api", "1.7.36"],
            ["org.slf4j", "slf4j-simple", "1.7.36"],
        ];
        let java = Java::obtain()?;
        let jars = java.jars(&format!("debezium-{VERSION}"), &artifacts)?;
        let classes = java.compile(&[("DebeziumRunner.java", include_str!("DebeziumRunner.java"))], &jars)?;
        Ok(Self { java, jars, classes })
    }
}

impl Rowtide<'_> {
    /// Launches [`Debezium`] instead of rowtide, and waits for nothing. It delivers to a file or to Kafka.
    #[track_caller]
    pub fn launch_debezium(&mut self) -> &mut Self {
        let Debezium { java, jars, classes } = Debezium::obtain().expect("Debezium is installed");
        let (mut command, log) = (java.tool("java"), self.open_log());
        command.args(JAVA_FLAGS).arg("-cp").arg(format!("{}:{}/*", classes.path().display(), jars.display()));
        command.arg(RUNNER);
        self.launch_command(command, log)
    }
}
