//! Random DDL and rows against real servers. `docs/testing.md` says what is checked, and how to run more.
//!
//! A seed stands for one episode on an empty server. It also decides the server's settings, so a seed and the name of
//! a server are all that is needed to see a failure again.

mod details;
mod episode;
mod follower;
mod generator;
mod grammar;
mod observed;
mod session;
mod shrink;
mod spelling;

use std::env;

use rowtide_testkit::cases::{is_selected, tell};
use rowtide_testkit::{Kind, Server};

use self::episode::{Check, Episode, Tally};
use self::generator::Language;

/// Accepted statements for each seed.
const EPISODE: u64 = 200;

/// Shrinking takes a while, and later faults mostly repeat the first. Those are told without a script.
const MAX_SHRUNK: usize = 4;

/// InnoDB's background work and spinning take much of the time of DDL on small tables.
pub(crate) const LIGHT_FLAGS: [&str; 5] = [
    "--innodb-adaptive-hash-index=0",
    "--innodb-purge-threads=1",
    "--innodb-stats-persistent=0",
    "--innodb-sync-spin-loops=0",
    "--performance-schema=0",
];

on_every_kind!(statements, run);

fn run(kind: Kind) {
    if !is_selected("ROWTIDE_SERVERS", kind.name()) {
        return tell(&format!("{kind}: not selected"));
    }
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let first = number("ROWTIDE_SEED", 0);
    let count: u64 = number("ROWTIDE_STATEMENTS", EPISODE * if kind == Kind::MariaDb { 12 } else { 2 });
    let seeds = first..first + count.div_ceil(EPISODE);

    let (mut tally, mut faults) = (Tally::new(), 0);
    for name_case in seeds.clone().take(2).map(|seed| seed % 2) {
        let server =
            Server::builder(kind).flags(LIGHT_FLAGS).flag(format!("--lower-case-table-names={name_case}")).start();
        // Each seed starts rowtide, whose capture would spend most of its time on these views.
        server.sql("DROP DATABASE IF EXISTS sys");
        // On MySQL, the capture needs a place for a temporary table to recover labels above U+FFFF.
        server.sql("CREATE DATABASE maxwell");
        let language = Language::of(&server);
        for seed in seeds.clone().filter(|seed| seed % 2 == name_case) {
            let metadata = if (seed + seed / 2) % 2 == 0 { "DEFAULT" } else { "FULL" };
            if kind != Kind::MySql57 {
                server.sql(format!("SET GLOBAL binlog_row_metadata = {metadata}"));
            }
            match Episode::generate(&server, &language, seed, EPISODE as usize) {
                Ok(counts) => counts.into_iter().for_each(|(what, count)| *tally.entry(what).or_default() += count),
                Err(fault) => {
                    faults += 1;
                    let is_told = faults <= MAX_SHRUNK;
                    let fault =
                        if is_told && fault.check != Check::Panic { shrink::shrink(&server, fault) } else { fault };
                    tell(&format!(
                        "FAILED ROWTIDE_SERVERS={kind} ROWTIDE_SEED={seed} ROWTIDE_STATEMENTS={EPISODE}\n\
                         -- lower_case_table_names={name_case}, binlog_row_metadata={metadata}\n{}{:?}: {:#}\n",
                        if is_told { shrink::script(&fault) } else { String::new() },
                        fault.check,
                        fault.error
                    ));
                }
            }
        }
    }
    tell(&format!("{kind}, seeds {seeds:?}: {tally:?}"));
    assert_eq!(faults, 0, "some seeds failed");
}
