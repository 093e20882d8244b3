//! One JVM that runs a name server or a broker.

use std::fs::{self, File};
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::{RocketMqPrograms, RocketMqVersion};
use crate::daemon::Daemon;
use crate::process::{Process, read_log};
use crate::wait::poll;
use crate::{Certificates, Folder, Port};

const SETTINGS_FILE: &str = "server.properties";
const LOG_FILE: &str = "server.log";

/// What a node is started with.
pub(super) struct Plan {
    pub(super) version: RocketMqVersion,
    /// Under `org.apache.rocketmq`.
    pub(super) class: &'static str,
    pub(super) is_tuned: bool,
    /// Java's system properties.
    pub(super) properties: Vec<String>,
}

/// A name server or a broker. It and its files go on drop or with this process, so it may live in a static.
pub struct RocketNode {
    daemon: Daemon,
    plan: Plan,
    /// A broker has a second listener two below its port, and one for replication just above.
    ports: [Port; 4],
    pub(super) folder: Folder,
}

impl RocketNode {
    pub(super) fn new(plan: Plan) -> Self {
        Self { daemon: Daemon::default(), plan, ports: Port::reserve_adjacent(), folder: Folder::create() }
    }

    /// Where it listens, as `host:port`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port())
    }

    /// Ends it as a crash would.
    pub fn kill(&self) {
        self.daemon.kill();
    }

    /// Starts it again on the same ports and data, after killing it if it still runs.
    #[track_caller]
    pub fn restart(&self) {
        self.kill();
        self.launch().expect("RocketMQ starts again");
    }

    /// Suspends it: its connections stay open, and silent.
    pub fn freeze(&self) {
        self.daemon.freeze();
    }

    /// Undoes [`freeze`](Self::freeze).
    pub fn thaw(&self) {
        self.daemon.thaw();
    }

    /// Of two settings with one name, the later counts.
    pub(super) fn start(&self, settings: &[(&str, String)]) -> Result<()> {
        let own = format!("bindAddress=127.0.0.1\nlistenPort={}\nhaListenPort={}\n", self.port(), self.port() + 1);
        let lines: String = settings.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        fs::write(self.folder.join(SETTINGS_FILE), own + &lines)?;
        self.launch()
    }

    fn port(&self) -> u16 {
        self.ports[2].number()
    }

    fn launch(&self) -> Result<()> {
        let (Plan { version, class, is_tuned, properties }, log) =
            (&self.plan, File::create(self.folder.join(LOG_FILE))?);
        let mut java = RocketMqPrograms::obtain()?.java(*version, &self.folder, *is_tuned)?;
        java.args(properties).arg("Loopback").arg(format!("org.apache.rocketmq.{class}")).args(["-c", SETTINGS_FILE]);
        let mut process = Process::spawn(java.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log))?;
        let log = || read_log(&self.folder.join(LOG_FILE));
        let has_booted = poll(|| log().contains("boot success").then_some(true).or(process.status().map(|_| false)));
        ensure!(has_booted == Some(true), "{class} of RocketMQ {} did not start:\n{}", version.number(), log());
        self.daemon.adopt(process);
        Ok(())
    }
}

/// With these, a node serves clients with and without TLS, and those with TLS must show a certificate.
pub(super) fn tls_properties(certificates: &Certificates) -> Vec<String> {
    let Certificates { ca, server, .. } = certificates;
    let files = [("certPath", &server.cert), ("keyPath", &server.key), ("trustCertPath", ca)];
    let switches = ["test.mode.enable=false", "server.authClient=true", "server.need.client.auth=require"];
    let files = files.map(|(name, path)| format!("-Dtls.server.{name}={}", path.display()));
    switches.map(|switch| format!("-Dtls.{switch}")).into_iter().chain(files).collect()
}
