//! One backlog, drained in turn by rowtide and its peers, beside what the server and the broker allow.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use rowtide_mysql::DumpMode;
use rowtide_testkit::{Certificates, Folder, Kafka, Kind, Server, kcat};

use super::chart::{self, Bar};
use super::contender::{Contender, Entry, Program, Sink};
use super::orders::Workload;
use super::outlet::{Outlet, PARTITIONS};
use super::{Setup, median};

/// Of every producer. Debezium's runner has the same.
pub(super) const BATCHING: [(&str, &str); 3] = [("acks", "all"), ("linger.ms", "5"), ("batch.size", "262144")];

struct Figures {
    rate: f64,
    microseconds_a_row: f64,
    megabytes: f64,
    seconds_to_start: f64,
}

pub(super) fn run(setup: &Setup, workload: &Workload) -> Result<()> {
    let certificates = Certificates::generate();
    let tls = certificates.server_flags(&certificates.server).into_iter().filter(|_| setup.kind != Kind::MySql57);
    let server = Server::builder(setup.kind).flag("--innodb-buffer-pool-size=2G").flags(tls).start();
    let kafka = (setup.sinks != [Sink::File]).then(|| Kafka::builder().tuned().start());
    workload.prepare(&server);

    let entries: Vec<_> = setup.sinks.iter().flat_map(|&sink| Entry::all(setup, sink)).collect();
    let mut contenders = Vec::new();
    for &entry in entries.iter().cycle().take(setup.runs * entries.len()) {
        let contender = contenders.push_mut(Contender::new(setup, &server, kafka.as_ref(), entry)?);
        if entry.1 != Sink::File {
            for (name, value) in BATCHING {
                contender.instance.set(&format!("kafka.{name}"), value);
            }
        }
        contender.start()?;
        contender.stop();
    }
    let (start, changes) = (server.connect().current_position(false)?, workload.count(setup.scale));
    workload.write(&server, setup.scale);
    let (mark, folder) = (server.set_mark(), Folder::create());

    let (messages, mut results) = (folder.join("messages"), Vec::new());
    for mut contender in contenders {
        let (entry, figures) = (contender.entry, drain(&mut contender, changes, &mark)?);
        eprintln!("{entry}: {:.0} rows a second", figures.rate);
        results.push((entry, figures));
        match contender.outlet {
            Outlet::File(file) if entry.0 == Program::Rowtide => fs::rename(file, &messages)?,
            outlet => outlet.remove()?,
        }
    }

    let rate_of = |action: &dyn Fn() -> Result<f64>| -> Result<f64> {
        Ok(changes as f64 / median((0..setup.runs).map(|_| action()).collect::<Result<Vec<_>>>()?))
    };
    let mut limits = Vec::new();
    if let Some(kafka) = kafka.as_ref().filter(|_| messages.exists()) {
        limits.push(("kcat sending ready-made messages", rate_of(&|| send(kafka, &messages, "\n"))?));
    }
    let dump = || {
        let (connection, began) = (server.connect(), Instant::now());
        let mut dump = connection.dump(&start, DumpMode::ToEnd)?;
        while dump.next_event()?.is_some() {}
        Ok(began.elapsed().as_secs_f64())
    };
    limits.push(("The server's dump, thrown away", rate_of(&dump)?));

    print!("{changes} changes on {}, median of {} runs", setup.kind, setup.runs);
    match messages.metadata() {
        Ok(found) => println!("; rowtide's messages have {} bytes on average", found.len() / changes),
        Err(_) => println!(),
    }
    let bars = report(&entries, &results, &limits);
    setup.chart.iter().try_for_each(|path| Ok(fs::write(path, chart::draw("Rows a second", &bars))?))
}

/// The rate runs from the first message to the last.
fn drain(contender: &mut Contender<'_>, changes: u64, mark: &str) -> Result<Figures> {
    let (before, launched) = (contender.outlet.size()?, Instant::now());
    contender.launch();
    contender.wait_until("a first message", |outlet| Ok(outlet.size()? > before))?;
    let first = Instant::now();
    contender.wait_until("the backlog", |outlet| outlet.has_reached(before + changes, mark))?;
    let figures = Figures {
        rate: changes as f64 / first.elapsed().as_secs_f64(),
        microseconds_a_row: contender.instance.cpu_time().as_secs_f64() * 1e6 / changes as f64,
        megabytes: contender.instance.peak_memory() as f64 / 1e6,
        seconds_to_start: (first - launched).as_secs_f64(),
    };
    // A topic's offsets count marks and the ends of transactions too, so its last few rows may be under way.
    let mut count = 0;
    contender
        .wait_until("every row", |outlet| outlet.count().inspect(|found| count = *found).map(|it| it >= changes))?;
    contender.stop();
    ensure!(count == changes, "{} has delivered {count} messages for {changes} changes", contender.entry);
    Ok(figures)
}

/// How many seconds `kcat` takes to send `messages`, each of which ends in `delimiter`, without keys.
pub(super) fn send(kafka: &Kafka, messages: &Path, delimiter: &str) -> Result<f64> {
    let (topic, mut sender) = (kafka.new_topic(PARTITIONS), kcat()?);
    sender.args(["-P", "-b", &kafka.address(), "-t", &topic, "-D", delimiter, "-X", "enable.idempotence=true"]);
    sender.args(BATCHING.map(|(name, value)| format!("-X{name}={value}"))).arg("-l").arg(messages);
    let began = Instant::now();
    ensure!(sender.status()?.success(), "kcat could not send");
    let time = began.elapsed();
    kafka.delete_topic(&topic);
    Ok(time.as_secs_f64())
}

/// Prints the medians, and returns those of the rates.
fn report(entries: &[Entry], results: &[(Entry, Figures)], limits: &[(&str, f64)]) -> Vec<Bar> {
    println!("{:<50}{:>14}{:>13}{:>13}{:>15}", "", "rows a second", "CPU µs a row", "peak MB", "first message");
    let mut bars = Vec::new();
    for entry in entries {
        let runs = || results.iter().filter(|(of, _)| of == entry).map(|(_, figures)| figures);
        let of = |figure: fn(&Figures) -> f64| median(runs().map(figure));
        let (rate, cpu) = (of(|it| it.rate), of(|it| it.microseconds_a_row));
        let (memory, start) = (of(|it| it.megabytes), of(|it| it.seconds_to_start));
        println!("{entry:<50}{rate:>14.0}{cpu:>13.2}{memory:>13.0}{start:>13.2} s");
        bars.push(Bar { label: entry.to_string(), value: rate, is_ours: !entry.0.is_peer() });
    }
    for (label, rate) in limits {
        println!("{label:<50}{rate:>14.0}");
    }
    bars
}
