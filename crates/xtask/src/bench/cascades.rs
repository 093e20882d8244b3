//! One parent with a million children is deleted, and then a backlog on an indexed child table is drained beside Debezium.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use rowtide_testkit::{Kind, Rowtide, Server};

use super::drain::drain;
use super::orders::{self, CHILDREN};
use super::{Setup, backlog, median};

const ROWS: f64 = 1e6;

pub(super) fn run(setup: &Setup) -> Result<()> {
    delete_a_parent(setup)?;
    println!();
    backlog::run(setup, &CHILDREN)
}

fn delete_a_parent(setup: &Setup) -> Result<()> {
    let server = Server::builder(Kind::MySql84).flag("--innodb-buffer-pool-size=1500M").start();
    orders::BULK.prepare(&server);
    server.sql_all(["CREATE TABLE bench.shops (id INT PRIMARY KEY)", "INSERT INTO bench.shops VALUES (1)"]);
    let rows = orders::fill(&server, 0, (ROWS * setup.scale) as u64);
    server.sql_all([
        "ALTER TABLE bench.orders ADD shop_id INT DEFAULT 1",
        "SET foreign_key_checks = 0",
        "ALTER TABLE bench.orders ADD FOREIGN KEY (shop_id) REFERENCES bench.shops (id) ON DELETE CASCADE",
        "SET foreign_key_checks = 1",
    ]);

    let mut instances = Vec::new();
    let mut fills = Vec::new();
    for _ in 0..setup.runs {
        let rowtide = instances.push_mut(Rowtide::new(&setup.program, &server).with_state_dir().started());
        let began = Instant::now();
        rowtide.wait_until_logged("the index of \"bench.orders\" is complete");
        fills.push((rows as f64 / began.elapsed().as_secs_f64(), rowtide.peak_memory()));
        rowtide.stop();
    }
    server.sql("DELETE FROM bench.shops");
    let mark = server.set_mark();
    let mut deletes = Vec::new();
    for rowtide in &mut instances {
        let drained = drain(rowtide, Rowtide::launch, &mark)?;
        let output = fs::read_to_string(rowtide.stop().output_file())?;
        let count = output.matches(r#""table":"orders","type":"delete""#).count() as u64;
        ensure!(count == rows, "{count} of {rows} rows are deleted:\n{}", rowtide.log());
        deletes.push((rows as f64 / drained.time.as_secs_f64(), drained.memory));
    }

    println!("{rows} children of one parent, to a file; medians of {} runs, and the most memory:", setup.runs);
    for (label, runs) in [("Filling the index", fills), ("Deleting the parent", deletes)] {
        let rate = median(runs.iter().map(|(rate, _)| *rate));
        let memory = runs.iter().map(|(_, memory)| memory).max().unwrap_or(&0) / 1_000_000;
        println!("{label:<22}{rate:>10.0} rows a second{memory:>6} MB");
    }
    Ok(())
}
