//! Debezium's three encodings into Kafka: rowtide beside the real Debezium in a Connect worker, with the same settings.
//!
//! One worker runs all of Debezium's turns, so its code is compiled from the second on.

use std::fs::File;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rowtide_testkit::{Connect, Folder, Kafka, Registry, Rowtide, Server, cpu_time, kcat, peak_memory};
use serde_json::{Value, json};

use super::backlog::{BATCHING, send};
use super::orders::BULK;
use super::outlet::{Outlet, PARTITIONS};
use super::{Setup, median};

/// With schemas, a message has over 4 KB.
const SHARE_OF_BULK: f64 = 0.25;
const LONGEST_WAIT: Duration = Duration::from_secs(1800);
const BETWEEN_MARKS: Duration = Duration::from_millis(250);
/// What kcat puts between two messages in a file. Avro has newlines.
const DELIMITER: &str = "<=end=>";

/// Both programs send one message for each change.
const SETTINGS: [(&str, &str); 3] = [
    ("table.include.list", r"bench\.orders,probe\.marks"),
    ("tombstones.on.delete", "false"),
    ("include.schema.changes", "false"),
];
const TUNING_OF_DEBEZIUM: [(&str, &str); 4] = [
    ("max.batch.size", "4096"),
    ("max.queue.size", "16384"),
    ("poll.interval.ms", "5"),
    ("database.ssl.mode", "disabled"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Json,
    JsonWithSchemas,
    Avro,
}

const ENCODINGS: [(Encoding, &str); 3] =
    [(Encoding::Json, "JSON"), (Encoding::JsonWithSchemas, "JSON with schemas"), (Encoding::Avro, "Avro")];

#[derive(Clone, Copy)]
struct Figures {
    rate: f64,
    microseconds_a_row: f64,
    megabytes: f64,
}

struct Site<'a> {
    setup: &'a Setup,
    server: &'a Server,
    kafka: &'a Kafka,
    connect: &'a Connect<'a>,
    registry: &'a Registry,
}

pub(super) fn run(setup: &Setup) -> Result<()> {
    let server = Server::builder(setup.kind).flag("--innodb-buffer-pool-size=2G").start();
    let kafka = Kafka::builder().tuned().start();
    let registry = Registry::start();
    let connect = Connect::start_tuned(&kafka);
    let site = Site { setup, server: &server, kafka: &kafka, connect: &connect, registry: &registry };
    BULK.prepare(&server);
    let mut turns = Vec::new();
    for (number, (encoding, _)) in ENCODINGS.into_iter().cycle().take(setup.runs * ENCODINGS.len()).enumerate() {
        let [ours, theirs] = ["rowtide", "debezium"].map(|name| format!("{name}{number}"));
        let instance = site.prepare_rowtide(&ours, encoding);
        site.prepare_debezium(&theirs, encoding);
        turns.push((encoding, instance, ours, theirs));
    }
    let changes = BULK.count(setup.scale * SHARE_OF_BULK);
    BULK.write(&server, setup.scale * SHARE_OF_BULK);

    let folder = Folder::create();
    let mut results = Vec::new();
    for (encoding, mut instance, ours, theirs) in turns {
        let id = instance.launch().id();
        let of_rowtide = site.drain(&ours, changes, id, Duration::ZERO, || {
            ensure!(instance.is_running(), "rowtide has ended:\n{}", instance.log());
            Ok(())
        })?;
        instance.stop();
        let limit = changes as f64 / site.resend(&ours, &folder.join("messages"))?;

        let used = cpu_time(connect.id()).unwrap_or_default();
        connect.call("PUT", &format!("/connectors/{theirs}/resume"), &Value::Null);
        let mut asked = Instant::now();
        let of_debezium = site.drain(&theirs, changes, connect.id(), used, || {
            // Each question costs the worker time.
            if asked.elapsed() > Duration::from_secs(5) {
                asked = Instant::now();
                ensure!(connect.failure(&theirs).is_none(), "Debezium has failed: {:?}", connect.failure(&theirs));
            }
            Ok(())
        })?;
        connect.call("DELETE", &format!("/connectors/{theirs}"), &Value::Null);
        kafka.delete_topic(&topic(&theirs));
        results.push((encoding, of_rowtide, of_debezium, limit));
    }
    println!("{changes} changes on {}, median of {} runs", setup.kind, setup.runs);
    report(&results);
    Ok(())
}

/// The flags that have rowtide write Avro.
pub(crate) fn avro_flags(registry: &Registry) -> [(&'static str, String); 4] {
    const CONVERTER: &str = "io.confluent.connect.avro.AvroConverter";
    [
        ("debezium.key.converter", CONVERTER.to_owned()),
        ("debezium.value.converter", CONVERTER.to_owned()),
        ("debezium.key.converter.schema.registry.url", registry.url()),
        ("debezium.value.converter.schema.registry.url", registry.url()),
    ]
}

fn topic(prefix: &str) -> String {
    format!("{prefix}.bench.orders")
}

impl<'a> Site<'a> {
    /// Returns the topic of the marks.
    fn create_topics(&self, prefix: &str) -> String {
        let marks = format!("{prefix}.probe.marks");
        self.kafka.create_topic(&topic(prefix), PARTITIONS, &[]);
        self.kafka.create_topic(&marks, 1, &[]);
        marks
    }

    /// An instance that has stored a position, and stopped.
    fn prepare_rowtide(&self, prefix: &str, encoding: Encoding) -> Rowtide<'a> {
        let marks = self.create_topics(prefix);
        let mut instance = Rowtide::new(&self.setup.program, self.server).with_state_dir().with("ssl", "DISABLED");
        instance = instance.with_kafka(self.kafka, &[&marks]).with("format", "debezium").with("topic_prefix", prefix);
        instance.unset("kafka_topic");
        for (name, value) in SETTINGS {
            instance.set(&format!("debezium.{name}"), value);
        }
        for (name, value) in BATCHING {
            instance.set(&format!("kafka.{name}"), value);
        }
        match encoding {
            Encoding::Avro => {
                avro_flags(self.registry).into_iter().for_each(|(name, value)| _ = instance.set(name, value))
            }
            _ => _ = instance.set("debezium.schemas.enable", encoding == Encoding::JsonWithSchemas),
        }
        instance.launch().wait_until_following().stop();
        instance
    }

    /// Adds a connector called `prefix`, and stops it once it has delivered a mark.
    fn prepare_debezium(&self, prefix: &str, encoding: Encoding) {
        let marks = self.create_topics(prefix);
        let mut settings = self.connect.source(self.server, prefix);
        for (name, value) in SETTINGS.into_iter().chain(TUNING_OF_DEBEZIUM) {
            settings[name] = json!(value);
        }
        for (name, value) in BATCHING {
            settings[format!("producer.override.{name}")] = json!(value);
        }
        for part in ["key", "value"] {
            settings[format!("{part}.converter")] = json!("org.apache.kafka.connect.json.JsonConverter");
            settings[format!("{part}.converter.schemas.enable")] = json!((encoding != Encoding::Json).to_string());
        }
        if encoding == Encoding::Avro {
            Connect::avro_settings(self.registry).into_iter().for_each(|(name, value)| settings[name] = json!(value));
        }
        self.connect.put(prefix, &settings);
        self.connect.wait_until(prefix, "a first message", || {
            self.server.set_mark();
            thread::sleep(BETWEEN_MARKS);
            self.kafka.stored_bytes(&marks, 0) > 0
        });
        self.connect.stop_connector(prefix);
    }

    /// Watches the process `id`, which had `used` so much time before. The rate runs from the first message to the last.
    fn drain(
        &self,
        prefix: &str,
        changes: u64,
        id: u32,
        used: Duration,
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<Figures> {
        let outlet = Outlet::topic(self.kafka, topic(prefix))?;
        let began = Instant::now();
        let mut wait_for = |count| {
            while outlet.size()? < count {
                check()?;
                ensure!(began.elapsed() < LONGEST_WAIT, "{prefix} has not delivered the backlog");
                thread::sleep(outlet.pause());
            }
            Ok(Instant::now())
        };
        let first = wait_for(1)?;
        let time = wait_for(changes)? - first;
        let figures = Figures {
            rate: changes as f64 / time.as_secs_f64(),
            microseconds_a_row: (cpu_time(id).unwrap_or(used) - used).as_secs_f64() * 1e6 / changes as f64,
            megabytes: peak_memory(id).unwrap_or(0) as f64 / 1e6,
        };
        ensure!(outlet.size()? == changes, "{prefix} has delivered more messages than there are changes");
        eprintln!("{prefix}: {:.0} rows a second", figures.rate);
        Ok(figures)
    }

    /// How many seconds kcat takes to send the values of a topic again, by way of `file`. The topic is deleted.
    fn resend(&self, prefix: &str, file: &Path) -> Result<f64> {
        let mut reader = kcat()?;
        reader.args(["-C", "-e", "-q", "-D", DELIMITER, "-b", &self.kafka.address(), "-t", &topic(prefix)]);
        ensure!(reader.stdout(File::create(file)?).status()?.success(), "kcat could not read the topic");
        self.kafka.delete_topic(&topic(prefix));
        send(self.kafka, file, DELIMITER)
    }
}

/// Each result has rowtide's figures, Debezium's, and the broker's limit.
fn report(results: &[(Encoding, Figures, Figures, f64)]) {
    println!("{:<50}{:>14}{:>13}{:>13}", "", "rows a second", "CPU µs a row", "peak MB");
    for (encoding, name) in ENCODINGS {
        let runs = Vec::from_iter(results.iter().filter(|result| result.0 == encoding));
        let medians = |figures: Vec<Figures>| {
            let parts: [fn(&Figures) -> f64; 3] = [|it| it.rate, |it| it.microseconds_a_row, |it| it.megabytes];
            parts.map(|part| median(figures.iter().map(part)))
        };
        let ours = medians(runs.iter().map(|run| run.1).collect());
        let theirs = medians(runs.iter().map(|run| run.2).collect());
        for (program, [rate, cpu, memory]) in [("rowtide", ours), ("Debezium", theirs)] {
            println!("{:<50}{rate:>14.0}{cpu:>13.2}{memory:>13.0}", format!("{name}: {program}"));
        }
        let limit = median(runs.iter().map(|run| run.3));
        println!("{:<50}{limit:>14.0}", format!("{name}: kcat sending ready-made messages"));
        let [rate, cpu, memory] = [0, 1, 2].map(|at| ours[at] / theirs[at]);
        println!("{:<50}{rate:>14.1}{cpu:>13.3}{memory:>13.2}", format!("{name}: rowtide over Debezium"));
    }
}
