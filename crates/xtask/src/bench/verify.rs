//! A table compared with a file and with a Kafka topic, each of which has been loaded from it.

use std::io::Read;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rowtide_testkit::{Kafka, Kind, Rowtide, Server, peak_memory};
use serde_json::Value;

use super::Setup;
use super::orders::{self, BULK};

const ROWS: f64 = 5e6;
const PARTITIONS: i32 = 12;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);

pub(super) fn run(setup: &Setup) -> Result<()> {
    // The table stays in memory, so that the disk does not slow its read.
    let server = Server::builder(Kind::MySql84).flag("--innodb-buffer-pool-size=1500M").start();
    BULK.prepare(&server);
    let rows = orders::fill(&server, 0, (ROWS * setup.scale) as u64);
    let instance = || Rowtide::new(&setup.program, &server).with_state_dir().with("bootstrap_on_start", true);
    println!("bench.orders, with {rows} rows, against:");
    measure(setup, "a file", instance(), rows)?;

    let kafka = Kafka::start();
    let mut to_kafka = instance().with("producer", "kafka").with("kafka.bootstrap.servers", kafka.address());
    to_kafka.unset("output_file").set("kafka_topic", kafka.new_topic(PARTITIONS));
    measure(setup, "Kafka", to_kafka.with("producer_partition_by", "primary_key"), rows)
}

fn measure(setup: &Setup, sink: &str, instance: Rowtide<'_>, rows: u64) -> Result<()> {
    let mut instance = instance.with("filter", "exclude: *.*, include: bench.orders");
    let command = |words: &[&str], instance: &Rowtide<'_>| {
        let mut command = Command::new(&setup.program);
        command.args(words).args(instance.flags()).arg("--log_level=warn").current_dir(instance.folder());
        command
    };
    instance.launch().wait_until_following();
    ensure!(command(&["bootstrap", "--monitor=1"], &instance).status()?.success(), "the load has failed");

    let (began, mut memory) = (Instant::now(), 0);
    let mut verify = command(&["verify", "--database=bench", "--json"], &instance).stdout(Stdio::piped()).spawn()?;
    while verify.try_wait()?.is_none() {
        memory = peak_memory(verify.id()).unwrap_or(memory);
        thread::sleep(SAMPLE_INTERVAL);
    }
    let (time, mut report) = (began.elapsed().as_secs_f64(), String::new());
    verify.stdout.context("it has no output")?.read_to_string(&mut report)?;
    let found: Value = serde_json::from_str(&report)?;
    ensure!(found["verdict"] == "equal" && found["matching"] == rows, "the comparison has gone wrong: {report}");
    println!("{sink:>8}: {time:>5.1} s, {:>7.0} rows a second; {} MB", rows as f64 / time, memory / 1_000_000);
    Ok(())
}
