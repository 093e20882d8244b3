//! Memory and open files of one process, over 20 million rows and 10,000 DDL statements.

use std::fs;

use anyhow::{Context, Result};
use rowtide_testkit::{Kind, Port, Rowtide, Server};

use super::orders::{self, BULK};
use super::{Setup, acknowledged};

const ROUNDS: u64 = 10;
/// Of each round.
const STEPS: f64 = 200.0;
/// Of each step, which has five DDL statements too.
const ROWS: u64 = 10_000;

pub(super) fn run(setup: &Setup) -> Result<()> {
    let (server, port) = (Server::start(Kind::MySql84), Port::reserve());
    BULK.prepare(&server);
    orders::fill(&server, 0, ROWS);
    let mut rowtide = Rowtide::new(&setup.program, &server).with("output_file", "/dev/null").with("output_ddl", true);
    rowtide.set("http_bind_address", "127.0.0.1").set("http_port", port.number()).launch().wait_until_following();

    let steps = (STEPS * setup.scale).ceil() as u64;
    println!("{:>10} {:>6} {:>11} {:>10} {:>7}", "rows", "DDL", "resident MB", "open files", "threads");
    for round in 0..ROUNDS {
        let done = (round + 1) * steps;
        for step in round * steps..done {
            // Each name is new, and the engine logs rows without keeping them.
            server.sql_all([
                format!("CREATE TABLE bench.new{step} LIKE bench.orders"),
                format!("ALTER TABLE bench.new{step} ENGINE = BLACKHOLE, ADD c{step} INT FIRST"),
                format!("RENAME TABLE bench.new{step} TO bench.t{step}"),
                format!("INSERT INTO bench.t{step} SELECT 1, orders.* FROM bench.orders"),
                format!("ALTER TABLE bench.t{step} DROP c{step}"),
                format!("DROP TABLE bench.t{step}"),
            ]);
        }
        rowtide.wait_until("the round", |_| acknowledged(&port) >= Some(done * (ROWS + 5)));
        let process = format!("/proc/{}", rowtide.id());
        let [files, threads] =
            ["fd", "task"].map(|list| fs::read_dir(format!("{process}/{list}")).map(Iterator::count));
        let status = fs::read_to_string(format!("{process}/status"))?;
        let kibibytes = status.split_whitespace().skip_while(|word| *word != "VmRSS:").nth(1).context("no VmRSS")?;
        let megabytes = kibibytes.parse::<f64>()? * 1024e-6;
        println!("{:>10} {:>6} {megabytes:>11.1} {:>10} {:>7}", done * ROWS, done * 5, files?, threads?);
        server.sql(format!("PURGE BINARY LOGS TO '{}'", server.position().0));
    }
    println!("at the peak, {} MB", rowtide.peak_memory() / 1_000_000);
    rowtide.stop();
    Ok(())
}
