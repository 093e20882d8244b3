//! Apache RocketMQ from Maven Central, and the kit's own Java classes.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::Result;

use crate::java::{Java, QUICK_START};
use crate::{ACCESS_KEY, Folder, PASSWORD};

const SOURCES: [(&str, &str); 3] = [
    ("Desk.java", include_str!("java/Desk.java")),
    ("Loopback.java", include_str!("java/Loopback.java")),
    ("Race.java", include_str!("java/Race.java")),
];

/// RocketMQ reaches into the first four, and `Loopback` into the last.
const OPENED: [&str; 5] = ["java.nio", "java.lang", "sun.nio.ch", "jdk.internal.ref", "java.net"];

/// A release of RocketMQ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RocketMqVersion {
    /// 4.9.7, with ACL 1.0.
    V4,
    /// 5.3.3, with ACL 2.0.
    V5,
}

impl RocketMqVersion {
    /// Its number.
    pub fn number(self) -> &'static str {
        match self {
            Self::V4 => "4.9.7",
            Self::V5 => "5.3.3",
        }
    }
}

/// An installation of both releases.
#[derive(Debug)]
pub struct RocketMqPrograms {
    java: Java,
    /// By version.
    jars: [PathBuf; 2],
    classes: Folder,
}

impl RocketMqPrograms {
    /// RocketMQ from the cache, where it is installed first. Java and Maven come from `PATH`, or else from conda-forge.
    ///
    /// # Errors
    /// If it is not to be had, or the kit's classes do not compile without a warning.
    pub fn obtain() -> Result<&'static Self> {
        static OBTAINED: OnceLock<Result<RocketMqPrograms>> = OnceLock::new();
        OBTAINED.get_or_init(Self::install).as_ref().map_err(|error| Java::explain("RocketMQ", error))
    }

    fn install() -> Result<Self> {
        let java = Java::obtain()?;
        let fetch = |version: RocketMqVersion| {
            let parts = ["rocketmq-namesrv", "rocketmq-broker", "rocketmq-tools"];
            let artifacts = parts.map(|part| ["org.apache.rocketmq", part, version.number()]);
            java.jars(&format!("rocketmq-{}", version.number()), &artifacts)
        };
        let jars = [fetch(RocketMqVersion::V4)?, fetch(RocketMqVersion::V5)?];
        let classes = java.compile(&SOURCES, &jars[RocketMqVersion::V5 as usize])?;
        Ok(Self { java, jars, classes })
    }

    /// A JVM, still without its class, that has `home` for all its files.
    pub(super) fn java(&self, version: RocketMqVersion, home: &Folder, is_tuned: bool) -> Result<Command> {
        fs::create_dir_all(home.join("conf"))?;
        // Otherwise it logs hundreds of lines to standard output, or does not start.
        for part in ["namesrv", "broker", "tools"] {
            fs::write(
                home.join(format!("conf/logback_{part}.xml")),
                r#"<configuration><root level="OFF"/></configuration>"#,
            )?;
        }
        fs::write(home.join("conf/tools.yml"), format!("accessKey: {ACCESS_KEY}\nsecretKey: {PASSWORD}\n"))?;

        let mut java = self.java.tool("java");
        java.current_dir(home.path()).env_remove("NAMESRV_ADDR").env_remove("ROCKETMQ_HOME");
        if is_tuned {
            java.args(["-Xms1g", "-Xmx4g", "-XX:+UseParallelGC"]);
        } else {
            java.args(["-Xmx256m", "-XX:MaxDirectMemorySize=512m"]).args(QUICK_START);
        }
        java.args(OPENED.map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
        java.args(
            ["rocketmq.home.dir", "user.home", "java.io.tmpdir"]
                .map(|name| format!("-D{name}={}", home.path().display())),
        );
        java.args([
            "-Drmq.logback.configurationFile=conf/logback_tools.xml",
            "-Dlogback.configurationFile=conf/logback_tools.xml",
        ]);
        java.args(["-Djava.net.preferIPv4Stack=true", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-cp"]);
        java.arg(format!("{}:{}/*", self.classes.path().display(), self.jars[version as usize].display()));
        Ok(java)
    }
}
