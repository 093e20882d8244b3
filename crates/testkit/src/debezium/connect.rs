//! A throw-away Kafka Connect worker on loopback, with Debezium's MySQL source and its JDBC sink.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Debezium, JAVA_FLAGS, http};
use crate::java::{Java, QUICK_START};
use crate::process::run;
use crate::{Folder, Kafka, PASSWORD, Port, Registry, Running, Server, USER};

/// Each is a plugin with a class loader of its own, since the sink is of an older release than the source.
const PLUGINS: [[&str; 3]; 2] = [
    ["io.debezium", "debezium-connector-jdbc", "3.3.1.Final"],
    ["io.apicurio", "apicurio-registry-utils-converter", "2.6.13.Final"],
];

const AVRO_CONVERTER: &str = "io.apicurio.registry.utils.converter.AvroConverter";
const JSON_CONVERTER: &str = "org.apache.kafka.connect.json.JsonConverter";

/// A cluster of one worker. Its topics stay in Kafka, so a later worker goes on with its connectors.
///
/// Its converters write JSON with schemas, unless a connector says otherwise.
pub struct Connect<'k> {
    process: Running,
    kafka: &'k Kafka,
    port: Port,
    _folder: Folder,
}

impl<'k> Connect<'k> {
    /// The topic in which it stores its sources' offsets.
    pub const OFFSETS_TOPIC: &'static str = "connect-offsets";

    /// Installs its plugins into the cache, unless they are there, and returns their folders.
    ///
    /// # Errors
    /// If they are not to be had. The error says what to install.
    pub fn obtain() -> Result<Vec<PathBuf>> {
        let java = &Debezium::obtain()?.java;
        let install = |artifact @ [_, name, version]: [&str; 3]| java.jars(&format!("{name}-{version}"), &[artifact]);
        PLUGINS.into_iter().map(install).collect::<Result<_>>().map_err(|error| Java::explain("Connect", &error))
    }

    /// Starts it and waits until it takes connectors.
    #[track_caller]
    pub fn start(kafka: &'k Kafka) -> Self {
        Self::launch(kafka, &QUICK_START)
    }

    /// Like [`start`](Self::start), with Java's best compiler, for a measurement.
    #[track_caller]
    pub fn start_tuned(kafka: &'k Kafka) -> Self {
        Self::launch(kafka, &JAVA_FLAGS)
    }

    #[track_caller]
    fn launch(kafka: &'k Kafka, java_flags: &[&str]) -> Self {
        let Debezium { java, jars, .. } = Debezium::obtain().expect("Debezium is installed");
        let (port, folder) = (Port::reserve(), Folder::create());
        for (number, jars) in Self::obtain().expect("the plugins are installed").iter().enumerate() {
            link_plugin(jars, &folder.join(format!("plugins/{number}"))).expect("the folder is writable");
        }
        declare_avro_converter(java, folder.path()).expect("`jar` works");
        let mut settings = format!(
            "bootstrap.servers={}\nlisteners=http://127.0.0.1:{}\nrest.advertised.host.name=127.0.0.1\n\
             group.id=connect\nplugin.path=plugins\nplugin.discovery=service_load\n\
             key.converter={JSON_CONVERTER}\nvalue.converter={JSON_CONVERTER}\n\
             offset.storage.topic={}\nconfig.storage.topic=connect-configs\nstatus.storage.topic=connect-status\n\
             offset.storage.partitions=2\nstatus.storage.partitions=1\noffset.flush.interval.ms=200\n\
             scheduled.rebalance.max.delay.ms=0\nconsumer.metadata.max.age.ms=500\n",
            kafka.address(),
            port.number(),
            Self::OFFSETS_TOPIC,
        );
        settings.extend(["offset", "config", "status"].map(|topic| format!("{topic}.storage.replication.factor=1\n")));
        settings.extend(["", "producer.", "consumer."].map(|client| format!("{client}enable.metrics.push=false\n")));
        fs::write(folder.join("worker.properties"), settings).expect("the folder is writable");

        let mut command = java.tool("java");
        command.current_dir(folder.path()).arg(format!("-Djava.io.tmpdir={}", folder.path().display()));
        command.args(["-Xmx1g", "-Dfile.encoding=UTF-8", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]);
        command.args(["-Duser.timezone=UTC", "-Djava.net.preferIPv4Stack=true"]).args(java_flags);
        command.arg("-cp").arg(jars.join("*"));
        command.args(["org.apache.kafka.connect.cli.ConnectDistributed", "worker.properties"]);
        let mut process = Running::start(&mut command);
        process.wait_until("Connect to answer", || {
            http::call(&port, "GET", "/health", &Value::Null).is_ok_and(|(status, _)| status == 200)
        });
        Self { process, kafka, port, _folder: folder }
    }

    /// The settings of a source that follows `server` from its present on, and creates its topics with one partition.
    pub fn source(&self, server: &Server, topic_prefix: &str) -> Value {
        json!({
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "topic.prefix": topic_prefix,
            "database.hostname": "127.0.0.1",
            "database.port": server.port().to_string(),
            "database.user": USER,
            "database.password": PASSWORD,
            "database.server.id": fastrand::u32(100_000..1 << 30).to_string(),
            "schema.history.internal.kafka.bootstrap.servers": self.kafka.address(),
            "schema.history.internal.kafka.topic": format!("history-{topic_prefix}"),
            "topic.creation.default.partitions": "1",
            "topic.creation.default.replication.factor": "1",
            "snapshot.mode": "no_data",
            // The kit's account cannot lock tables.
            "snapshot.locking.mode": "none",
        })
    }

    /// The settings that make a connector write Avro in Confluent's wire format.
    pub fn avro_settings(registry: &Registry) -> Vec<(String, String)> {
        let url = format!("http://127.0.0.1:{}/apis/registry/v2", registry.port());
        let settings = [
            ("", AVRO_CONVERTER),
            (".apicurio.registry.url", &url),
            (".apicurio.registry.auto-register", "true"),
            (".apicurio.registry.as-confluent", "true"),
            (".apicurio.registry.use-id", "contentId"),
            (".apicurio.registry.headers.enabled", "false"),
        ];
        let of_part = |part| settings.map(|(name, value)| (format!("{part}.converter{name}"), value.to_owned()));
        ["key", "value"].into_iter().flat_map(of_part).collect()
    }

    /// The settings of a JDBC sink that keeps a copy of `topics` in `database`, each in a table of its name with `_` for `.`.
    pub fn jdbc_sink(target: &Server, database: &str, topics: &[&str]) -> Value {
        json!({
            "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
            "connection.url": format!("jdbc:mysql://127.0.0.1:{}/{database}", target.port()),
            "connection.username": "root",
            "connection.password": "",
            "topics": topics.join(","),
            "insert.mode": "upsert",
            "primary.key.mode": "record_key",
            "delete.enabled": "true",
            "schema.evolution": "basic",
        })
    }

    /// Calls its API and requires success. `Value::Null` sends no body.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Value {
        // While the worker shares out its tasks anew, it answers with a conflict.
        let attempt = || Some(http::call(&self.port, method, path, body).expect("Connect answers"));
        let (status, answer) = crate::wait_for("Connect to settle", || attempt().filter(|(status, _)| *status != 409));
        assert!(status < 300, "Connect refused {method} {path} with {status}: {answer}");
        answer
    }

    /// Adds a connector, or changes its settings.
    #[track_caller]
    pub fn put(&self, name: &str, settings: &Value) {
        self.call("PUT", &format!("/connectors/{name}/config"), settings);
    }

    /// Stops a connector, and waits until its task has ended and stored its offsets.
    #[track_caller]
    pub fn stop_connector(&self, name: &str) {
        self.call("PUT", &format!("/connectors/{name}/stop"), &Value::Null);
        crate::wait_until("the connector to stop", || {
            let status = self.status(name);
            status["connector"]["state"] == "STOPPED" && status["tasks"] == json!([])
        });
    }

    /// The stack trace of a connector whose task has failed.
    #[track_caller]
    pub fn failure(&self, name: &str) -> Option<String> {
        let status = self.status(name);
        status["tasks"][0]["trace"].as_str().or(status["connector"]["trace"].as_str()).map(str::to_owned)
    }

    /// Waits until `condition` holds, and fails at once if the connector `name` does.
    #[track_caller]
    pub fn wait_until(&self, name: &str, what: &str, mut condition: impl FnMut() -> bool) {
        crate::wait_until(what, || {
            assert_eq!(self.failure(name), None, "the connector has failed");
            condition()
        });
    }

    /// The id of its process.
    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Null until the connector has a status.
    #[track_caller]
    fn status(&self, name: &str) -> Value {
        let answer = http::call(&self.port, "GET", &format!("/connectors/{name}/status"), &Value::Null);
        Some(answer.expect("Connect answers")).filter(|(status, _)| *status == 200).unwrap_or_default().1
    }
}

impl Drop for Connect<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("Connect's log:\n{}", self.process.output());
        }
    }
}

/// Leaves out the jars of which an older copy would clash with the worker's.
fn link_plugin(jars: &Path, plugin: &Path) -> Result<()> {
    fs::create_dir_all(plugin)?;
    for jar in fs::read_dir(jars)? {
        let jar = jar?;
        let is_named = |start| jar.file_name().to_string_lossy().starts_with(start);
        if !["jackson-core", "jackson-databind", "jackson-annotations", "connect-json"].into_iter().any(is_named) {
            symlink(jar.path(), plugin.join(jar.file_name()))?;
        }
    }
    Ok(())
}

/// Its own jar does not declare it, and a worker that scans for plugins instead is slow to start.
fn declare_avro_converter(java: &Java, folder: &Path) -> Result<()> {
    let services = folder.join("META-INF/services");
    fs::create_dir_all(&services)?;
    fs::write(services.join("org.apache.kafka.connect.storage.Converter"), AVRO_CONVERTER)?;
    let jar = format!("plugins/{}/declared.jar", PLUGINS.len() - 1);
    run(java.tool("jar").current_dir(folder).args(["cf", &jar, "META-INF"])).map(drop)
}
