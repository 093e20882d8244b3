//! Other projects' readers of Debezium's and Canal's messages: Flink's, and Confluent's for Python.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::java::{Java, QUICK_START};
use crate::process::run;
use crate::{Folder, cache};

const FLINK_VERSION: &str = "2.3.0";
const FLINK_PARTS: [&str; 6] = [
    "flink-json",
    "flink-clients",
    "flink-table-api-java",
    "flink-table-planner-loader",
    "flink-table-runtime",
    "flink-connector-files",
];

const PYTHON_PACKAGES: [&str; 3] = ["confluent-kafka[avro,schemaregistry]==2.16.2", "mypy==2.5.0", "ruff==0.17.8"];
const AVRO_SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/debezium/readers/read_avro.py");

/// Flink, in one process.
#[derive(Debug)]
pub struct Flink {
    java: Java,
    jars: PathBuf,
    classes: Folder,
}

impl Flink {
    /// Flink from the cache, where it is installed first.
    ///
    /// # Errors
    /// If it is not to be had, or the kit's class does not compile without a warning.
    pub fn obtain() -> Result<Self> {
        Self::install().map_err(|error| Java::explain("Flink", &error))
    }

    fn install() -> Result<Self> {
        let java = Java::obtain()?;
        let artifacts = FLINK_PARTS.map(|part| ["org.apache.flink", part, FLINK_VERSION]);
        let jars = java.jars(&format!("flink-{FLINK_VERSION}"), &artifacts)?;
        let classes = java.compile(&[("FlinkReader.java", include_str!("FlinkReader.java"))], &jars)?;
        Ok(Self { java, jars, classes })
    }

    /// The changelog that it makes of the messages in `file`, in lines such as `+I[1, tea]`.
    ///
    /// `columns` are those of a `CREATE TABLE`, and `options` its options besides the file, such as `'format'='canal-json'`.
    ///
    /// # Errors
    /// If Flink fails.
    pub fn changelog(&self, file: &Path, columns: &str, options: &str) -> Result<Vec<String>> {
        let folder = Folder::create();
        let mut java = self.java.tool("java");
        java.args(QUICK_START).args(["-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"]);
        java.arg(format!("-Djava.io.tmpdir={}", folder.path().display()));
        java.arg("-cp").arg(format!("{}:{}/*", self.classes.path().display(), self.jars.display())).arg("FlinkReader");
        let file = file.display();
        java.arg(format!(
            "CREATE TABLE changes ({columns}) WITH ('connector'='filesystem', 'path'='{file}', {options})"
        ));
        Ok(run(&mut java)?.lines().map(str::to_owned).collect())
    }
}

/// Confluent's client for Python, with the programs that judge the kit's script.
#[derive(Debug)]
pub struct ConfluentReader {
    programs: PathBuf,
}

impl ConfluentReader {
    /// Installs it into a virtual environment in the cache.
    ///
    /// # Errors
    /// If it is not to be had. The error says what to install.
    pub fn obtain() -> Result<Self> {
        let entry = cache::entry(&PYTHON_PACKAGES.join("+").replace(['[', ']', ',', '='], "-"), |entry| {
            eprintln!("installing Confluent's client into {}", entry.display());
            run(Command::new("python3").args(["-m", "venv"]).arg(entry))?;
            run(Command::new(entry.join("bin/pip")).args(["install", "--quiet"]).args(PYTHON_PACKAGES)).map(drop)
        });
        let entry =
            entry.context("Confluent's client is not to be had: put Python 3.10 or later, with venv, on PATH")?;
        Ok(Self { programs: entry.join("bin") })
    }

    /// The checks of the kit's script, each with its command line.
    pub fn checks(&self) -> [(String, Command); 3] {
        [
            ("ruff", "format --check --no-cache --line-length 120"),
            ("ruff", "check --no-cache"),
            ("mypy", "--strict --cache-dir /dev/null"),
        ]
        .map(|(name, arguments)| {
            let mut command = Command::new(self.programs.join(name));
            command.args(arguments.split(' ')).arg(AVRO_SCRIPT);
            (format!("{name} {arguments}"), command)
        })
    }

    /// The first `count` messages in a topic's first partition, each as a JSON array of its key and its value.
    ///
    /// # Errors
    /// If one cannot be read.
    pub fn read(&self, broker: &str, registry: &str, topic: &str, count: usize) -> Result<Vec<serde_json::Value>> {
        let mut python = Command::new(self.programs.join("python"));
        python.args([AVRO_SCRIPT, broker, registry, topic, &count.to_string()]).env("no_proxy", "127.0.0.1");
        run(&mut python)?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
    }
}
