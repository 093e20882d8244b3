//! A backlog into one queue of one broker, against the Java client; and `cluster list`, against `mqadmin`.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rowtide_testkit::{Kind, Port, RocketMq, RocketMqVersion, Rowtide, Server, wait_until};

use super::orders::BULK;
use super::{Setup, acknowledged};

/// The second is about the size of rowtide's.
const JAVA_BATCHES: [usize; 2] = [128, 1024];
/// The kit's small files are for tests.
const BROKER_DEFAULTS: [(&str, u32); 4] = [
    ("mappedFileSizeCommitLog", 1 << 30),
    ("mappedFileSizeConsumeQueue", 6_000_000),
    ("maxHashSlotNum", 5_000_000),
    ("maxIndexNum", 20_000_000),
];
const LISTINGS: usize = 21;

pub(super) fn run(setup: &Setup) -> Result<()> {
    let rocket = RocketMq::tuned(RocketMqVersion::V5);
    let broker =
        BROKER_DEFAULTS.iter().fold(rocket.broker("bench", "a"), |it, (name, value)| it.setting(name, value)).start();
    let (server, topic, port) = (Server::start(Kind::MySql84), rocket.new_topic(&[&broker], 1), Port::reserve());
    BULK.prepare(&server);
    let instance = || Rowtide::new(&setup.program, &server).with_state_dir();
    let (mut to_file, mut to_broker) = (instance(), instance().with_rocketmq(&rocket, &topic));
    to_broker.set("http_bind_address", "127.0.0.1").set("http_port", port.number());
    for rowtide in [&mut to_file, &mut to_broker] {
        rowtide.launch().wait_until_following().stop();
    }
    BULK.write(&server, setup.scale);
    let (count, file) = (to_file.start().stop().lines().len() as u64, to_file.output_file());

    // The broker indexes a message after it has acknowledged it. Each sender waits for that, and is not charged for it.
    let wait_for_index = |topic: &str| wait_until("the broker's index", || rocket.count(topic) >= count);
    let java = |batch| {
        let topic = rocket.new_topic(&[&broker], 1);
        let time = rocket.send_lines(&topic, &file, batch);
        wait_for_index(&topic);
        time
    };
    // Lets both JVMs compile.
    java(JAVA_BATCHES[0]);
    let theirs = JAVA_BATCHES.map(java);
    let began = Instant::now();
    to_broker.launch().wait_until("the backlog", |_| acknowledged(&port) >= Some(count));
    let (ours, memory) = (began.elapsed(), to_broker.peak_memory());
    to_broker.stop();
    wait_for_index(&topic);
    ensure!([rocket.count(&topic), rocket.count_matching(&topic, &file)] == [count; 2], "the topic is not the stream");

    let rate = |time: Duration| count as f64 / time.as_secs_f64();
    println!("{count} messages into one queue, read back complete and in order");
    for (batch, time) in JAVA_BATCHES.into_iter().zip(theirs) {
        println!("{:<44}{:>9.0} a second", format!("Java client, ready-made batches of {batch}"), rate(time));
    }
    let share = 100.0 * rate(ours) / theirs.into_iter().map(rate).fold(0.0, f64::max);
    let label = "rowtide, from its start and the binlog";
    println!("{label:<44}{:>9.0} a second, {share:.0}% of the faster; {} MB", rate(ours), memory / 1_000_000);

    let _others = ["b", "c"].map(|name| rocket.broker("bench", name).start());
    compare_lists(setup, &rocket)
}

fn compare_lists(setup: &Setup, rocket: &RocketMq) -> Result<()> {
    let began = Instant::now();
    rocket.mqadmin(&["clusterList"]);
    let theirs = began.elapsed();
    let mut list = Command::new(&setup.program);
    list.args(["cluster", "list", "-n", &rocket.address()]).stdout(Stdio::null());
    let mut times = [Duration::ZERO; LISTINGS];
    for time in &mut times {
        let began = Instant::now();
        ensure!(list.status()?.success(), "rowtide cluster list failed");
        *time = began.elapsed();
    }
    times.sort();
    let [median, slowest] = [times[LISTINGS / 2], times[LISTINGS - 1]];
    println!(
        "three brokers listed: mqadmin {theirs:.1?}; rowtide {median:.1?}, and {slowest:.1?} at worst of {LISTINGS}"
    );
    Ok(())
}
