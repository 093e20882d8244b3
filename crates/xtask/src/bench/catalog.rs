//! What the number of tables costs: at the first start, at a restart, and for each DDL statement.

use std::time::Instant;

use anyhow::Result;
use rowtide_testkit::{Kind, Rowtide, Server};

use super::Setup;

const FEW: u64 = 20;
const MANY: f64 = 20_000.0;
const COLUMNS: usize = 20;
/// Enough for the clock of the processor's time, which ticks a hundred times a second.
const RENAMES: u32 = 4000;

pub(super) fn run(setup: &Setup) -> Result<()> {
    let server = Server::start(Kind::MySql84);
    let columns: String = (2..=COLUMNS).map(|column| format!(", c{column} VARCHAR(20)")).collect();
    server.sql("CREATE DATABASE bench");
    println!("{:>7}{:>14}{:>12}{:>12}{:>20}", "tables", "first start", "restart", "peak MB", "CPU for one DDL");
    let mut made = 0;
    for tables in [FEW, FEW.max((MANY * setup.scale) as u64)] {
        server.sql_all((made..tables).map(|at| format!("CREATE TABLE bench.t{at} (c1 INT PRIMARY KEY{columns})")));
        made = tables;
        server.sql("DROP DATABASE IF EXISTS maxwell");
        let mut rowtide = Rowtide::new(&setup.program, &server);
        let (first, memory) = (time_start(&mut rowtide), rowtide.peak_memory());
        let restart = time_start(rowtide.stop());

        let before = rowtide.cpu_time();
        let rename = |[from, to]: [&str; 2]| format!("ALTER TABLE bench.t0 RENAME COLUMN {from} TO {to}");
        server.sql_all([["c2", "other"], ["other", "c2"]].map(rename).iter().cycle().take(RENAMES as usize));
        let each = ((rowtide.catch_up().cpu_time() - before) / RENAMES).as_secs_f64() * 1e3;
        let megabytes = memory.max(rowtide.peak_memory()) / 1_000_000;
        println!("{tables:>7}{first:>12.2} s{restart:>10.2} s{megabytes:>12}{each:>17.3} ms");
        rowtide.stop();
    }
    Ok(())
}

/// The seconds from its launch to its first message.
fn time_start(rowtide: &mut Rowtide<'_>) -> f64 {
    let began = Instant::now();
    rowtide.start();
    began.elapsed().as_secs_f64()
}
