//! A throw-away schema registry on loopback: Apicurio's, which also speaks Confluent's API.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::http;
use crate::java::{Java, QUICK_START};
use crate::process::run;
use crate::{Port, Running, cache};

const VERSION: &str = "2.3.1.Final";

/// A real registry. It keeps its schemas in memory, so an outage is made with a [`Forwarder`](crate::Forwarder).
///
/// Any new version of a subject is accepted until a test sets its compatibility.
pub struct Registry {
    _process: Running,
    port: Port,
}

impl Registry {
    /// The path under which it serves Confluent's API.
    pub const PATH: &str = "/apis/ccompat/v6";

    /// Installs it into the cache, unless it is there, and returns its jar.
    ///
    /// # Errors
    /// If it is not to be had. The error says what to install.
    pub fn obtain() -> Result<PathBuf> {
        Self::install().map_err(|error| Java::explain("schema registry", &error))
    }

    fn install() -> Result<PathBuf> {
        let entry = cache::entry(&format!("apicurio-{VERSION}"), |entry| {
            eprintln!("installing Apicurio's registry into {}", entry.display());
            fs::create_dir(entry)?;
            let artifact = format!("-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all");
            run(Java::obtain()?.maven(entry)?.args(["dependency:copy", "-DoutputDirectory=.", &artifact]))?;
            let archive = entry.join(format!("apicurio-registry-app-{VERSION}-all.tar.gz"));
            run(Command::new("tar").arg("-xzf").arg(&archive).current_dir(entry))?;
            fs::remove_file(archive).context("cannot remove the archive")
        })?;
        Ok(entry.join(format!("apicurio-registry-app-{VERSION}-runner.jar")))
    }

    /// Starts it and waits until it answers.
    #[track_caller]
    pub fn start() -> Self {
        let (jar, port) = (Self::obtain().expect("the registry is installed"), Port::reserve());
        let mut java = Java::obtain().expect("Java is installed").tool("java");
        java.args(QUICK_START).args(["-Xmx512m", "-Dquarkus.http.host=127.0.0.1", "-Dregistry.enable.sentry=false"]);
        java.arg(format!("-Dquarkus.http.port={}", port.number())).arg("-jar").arg(jar);
        let mut process = Running::start(&mut java);
        let subjects = format!("{}/subjects", Self::PATH);
        process.wait_until("the registry to answer", || {
            http::call(&port, "GET", &subjects, &Value::Null).is_ok_and(|(status, _)| status == 200)
        });
        Self { _process: process, port }
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// The address to give a client of Confluent's API.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port(), Self::PATH)
    }

    /// Calls Confluent's API, with a `path` such as `/subjects`, and requires success. `Value::Null` sends no body.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Value {
        let answer = http::call(&self.port, method, &format!("{}{path}", Self::PATH), body);
        let (status, answer) = answer.expect("the registry answers");
        assert!(status < 300, "the registry refused {method} {path} with {status}: {answer}");
        answer
    }
}
