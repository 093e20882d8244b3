//! A table loaded to a file, against the server's own client, at two sizes.

use std::fs::File;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rowtide_testkit::{Kind, Rowtide, Server};

use super::Setup;
use super::drain::{ends_with, poll};
use super::orders::{self, BULK};

const ROWS: f64 = 5e6;
const RUNS: usize = 3;

pub(super) fn run(setup: &Setup) -> Result<()> {
    // The table stays in memory, so that the disk slows neither reader.
    let server = Server::builder(Kind::MySql84).flag("--innodb-buffer-pool-size=1500M").start();
    BULK.prepare(&server);
    println!("bench.orders to a file, and through `mysql --quick` to /dev/null; medians of {RUNS} runs:");
    let mut rows = 0;
    for share in [0.1, 1.0] {
        rows = orders::fill(&server, rows, (ROWS * setup.scale * share) as u64);
        let (mut dumps, mut loads) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            dumps.push(dump(&server)?);
            loads.push(load(setup, &server, rows)?);
        }
        let memory = loads.iter().map(|(_, memory)| memory).max().unwrap_or(&0) / 1_000_000;
        let [dump, load] = [dumps, loads.iter().map(|(time, _)| *time).collect()].map(|mut times| {
            times.sort();
            rows as f64 / times[RUNS / 2].as_secs_f64()
        });
        let share = 100.0 * load / dump;
        println!("{rows:>9} rows: mysql {dump:>8.0} a second, rowtide {load:>8.0}, {share:>3.0}%; {memory} MB");
    }
    Ok(())
}

fn dump(server: &Server) -> Result<Duration> {
    let (mut client, began) = (server.client(), Instant::now());
    client.args(["--quick", "--execute=SELECT * FROM bench.orders ORDER BY id"]).stdout(Stdio::null());
    ensure!(client.status()?.success(), "the client has failed");
    Ok(began.elapsed())
}

/// The time from the first message to the last, and the most memory.
fn load(setup: &Setup, server: &Server, rows: u64) -> Result<(Duration, u64)> {
    let rowtide = Rowtide::new(&setup.program, server).with_state_dir().with("bootstrap_on_start", true);
    let mut rowtide = rowtide.with("filter", "exclude: *.*, include: bench.orders");
    let output = rowtide.output_file();
    File::create(&output)?;
    poll(rowtide.launch(), || output.metadata().is_ok_and(|found| found.len() > 0))?;
    let began = Instant::now();
    poll(&mut rowtide, || ends_with(&output, "bootstrap-complete"))?;
    let measured = (began.elapsed(), rowtide.peak_memory());
    ensure!(rowtide.stop().log().contains(&format!("with {rows} rows")), "rows are missing:\n{}", rowtide.log());
    Ok(measured)
}
