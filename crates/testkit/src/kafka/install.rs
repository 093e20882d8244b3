//! Apache Kafka from Maven Central, and a Java that runs it.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};

use crate::process::run;
use crate::programs::from_conda;
use crate::{Folder, cache};

const VERSION: &str = "4.1.0";
const OLDEST_JAVA: u32 = 17;

/// For a quick start and a small process, at the cost of the speed that only a long run would reach.
const JAVA_FLAGS: [&str; 8] = [
    "-Xmx768m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
];

/// An installation of Kafka.
#[derive(Debug)]
pub struct KafkaPrograms {
    java_home: PathBuf,
    jars: PathBuf,
}

impl KafkaPrograms {
    /// Kafka from the cache, where it is installed first. Java and Maven come from `PATH`, or else from conda-forge.
    ///
    /// # Errors
    /// If it is not to be had. The error says what to install.
    pub fn obtain() -> Result<&'static Self> {
        static OBTAINED: OnceLock<Result<KafkaPrograms>> = OnceLock::new();
        OBTAINED.get_or_init(Self::install).as_ref().map_err(|error| {
            anyhow!(
                "no Kafka is to be had: put Java {OLDEST_JAVA} or later and Maven on PATH, \
                 or install micromamba, which fetches them from conda-forge: {error:#}"
            )
        })
    }

    fn install() -> Result<Self> {
        let java_home = java_home("java".as_ref()).or_else(|_| java_home(&conda_tool("java")?))?;
        let entry = cache::entry(&format!("kafka-{VERSION}"), |entry| {
            eprintln!("installing Kafka {VERSION} into {}", entry.display());
            fetch_jars(entry, &java_home)
        })?;
        Ok(Self { java_home, jars: entry.join("lib") })
    }

    /// Kafka's version.
    pub fn version(&self) -> &str {
        VERSION
    }

    /// Java's `keytool`.
    pub(super) fn keytool(&self) -> Command {
        let mut keytool = Command::new(self.java_home.join("bin/keytool"));
        keytool.arg("-J-XX:TieredStopAtLevel=1");
        keytool
    }

    /// A command that runs Kafka's class `main` in `folder`, which takes its temporary files too.
    pub(super) fn java(&self, main: &str, folder: &Folder) -> Command {
        let mut java = Command::new(self.java_home.join("bin/java"));
        java.current_dir(folder.path()).arg(format!("-Djava.io.tmpdir={}", folder.path().display()));
        java.args(JAVA_FLAGS).arg("-cp").arg(self.jars.join("*")).arg(main);
        java
    }
}

/// The home of the program `java`, if that is new enough.
fn java_home(java: &Path) -> Result<PathBuf> {
    let output = Command::new(java).args(["-XshowSettings:properties", "-version"]).output()?;
    let properties = String::from_utf8_lossy(&output.stderr);
    let property = |name| properties.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "));
    let version = property("java.specification.version").and_then(|version| version.parse::<u32>().ok());
    property("java.home").filter(|_| version >= Some(OLDEST_JAVA)).map(PathBuf::from).context("Java is too old")
}

fn conda_tool(name: &str) -> Result<PathBuf> {
    let prefix = cache::entry("java", |prefix| {
        eprintln!("installing Java and Maven into {}", prefix.display());
        from_conda(prefix, &["openjdk=21", "maven=3"])
    })?;
    Ok(prefix.join("bin").join(name))
}

fn fetch_jars(entry: &Path, java_home: &Path) -> Result<()> {
    let dependency = |group, artifact, version| {
        format!(
            "<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>\
             <version>{version}</version></dependency>"
        )
    };
    let project = format!(
        "<project><modelVersion>4.0.0</modelVersion><groupId>rowtide</groupId><artifactId>kafka</artifactId>\
         <version>1</version><dependencies>{}{}</dependencies></project>",
        dependency("org.apache.kafka", "kafka_2.13", VERSION),
        dependency("org.slf4j", "slf4j-simple", "1.7.36"),
    );
    fs::create_dir(entry)?;
    fs::write(entry.join("pom.xml"), project)?;

    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).map(|folder| folder.join("mvn")).find(|maven| maven.exists());
    let mut maven = Command::new(on_path.map_or_else(|| conda_tool("mvn"), Ok)?);
    maven.env("JAVA_HOME", java_home).current_dir(entry).args(["--quiet", "--batch-mode"]);
    run(maven.args(["dependency:copy-dependencies", "-DoutputDirectory=lib", "-DincludeScope=runtime"])).map(drop)
}
