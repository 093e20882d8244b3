//! Made-up schemas with foreign keys, writes and DDL. On every server, a consumer's copy must come to equal the tables.
//!
//! MySQL 9.6 logs what its foreign keys do, so it shows that a script and its judge are sound, and that nothing is sent
//! twice. `docs/testing.md` says how to run more seeds.

mod episode;
mod schema;
mod script;
mod writes;

use std::env;
use std::time::Duration;

use rowtide_testkit::cases::{is_selected, tell};
use rowtide_testkit::{Kind, PATIENCE, Server};

use episode::{Follower, Tally};
use script::Step;

/// How long a shorter script's copy is given to come right. Too little only makes for a script that shows no fault.
const SHRINKING_PATIENCE: Duration = Duration::from_millis(2500);

on_every_kind!(seeds, run);

fn run(kind: Kind) {
    if !is_selected("ROWTIDE_SERVERS", kind.name()) {
        return tell(&format!("{kind}: not selected"));
    }
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let first: u64 = number("ROWTIDE_SEED", 0);
    let seeds = first..first + number("ROWTIDE_SEEDS", 3);
    let patience = Duration::from_secs(number("ROWTIDE_PATIENCE", PATIENCE.as_secs()));

    let server = Server::builder(kind).flags(crate::random::LIGHT_FLAGS).start();
    server.sql("DROP DATABASE IF EXISTS sys");
    let mut follower = Follower::new(&server);
    let mut tally = Tally::new();
    let mut faults = 0;
    for seed in seeds.clone() {
        let mut steps = script::make_up(seed);
        let Err(mut fault) = follower.run(&mut steps, patience, &mut tally) else { continue };
        faults += 1;
        let heading = format!("FAILED ROWTIDE_SERVERS={kind} ROWTIDE_SEED={seed} ROWTIDE_SEEDS=1");
        tell(&format!("{heading}\n{fault}\n"));
        // That takes a while, and later faults mostly repeat the first.
        if faults <= number("ROWTIDE_SHRUNK", 1) {
            shrink(&mut follower, &mut steps, &mut fault);
            tell(&format!("{heading}\n{}{fault}\n", String::from_iter(steps.iter().map(|step| format!("{step}\n")))));
        }
    }
    tell(&format!("{kind}, seeds {seeds:?}: {tally:?}"));
    assert_eq!(faults, 0, "some seeds failed");
    assert!(tally.get("delete").is_some_and(|count| *count > 0), "no row was deleted");
}

/// Leaves out ever smaller runs of steps, for as long as a fault remains. The last step is the check that shows it.
fn shrink(follower: &mut Follower<'_>, steps: &mut Vec<Step>, fault: &mut String) {
    let mut run = steps.len();
    while run > 1 {
        run = run.div_ceil(2);
        let mut end = steps.len() - 1;
        while end > 0 {
            let start = end.saturating_sub(run);
            let mut fewer = [&steps[..start], &steps[end..]].concat();
            if let Err(found) = follower.run(&mut fewer, SHRINKING_PATIENCE, &mut Tally::new()) {
                *steps = fewer;
                *fault = found;
            }
            end = start.min(steps.len() - 1);
        }
    }
}
