//! One backlog to a file: as it is, through a small script, encrypted, and through Maxwell with that script.

use std::fs;

use anyhow::{Result, ensure};
use rowtide_testkit::{Kind, Rowtide, Server};

use super::Setup;
use super::drain::{Drain, drain};
use super::orders::BULK;

const SCRIPT: (&str, &str) = ("javascript", "tidy.js");
const CONTENDERS: [(&str, &[(&str, &str)]); 3] = [
    ("rowtide", &[]),
    ("rowtide with a script", &[SCRIPT]),
    ("rowtide with --encrypt=data", &[("encrypt", "data"), ("secret_key", "sixteen byte key")]),
];
/// What shows of the last message, even if that is encrypted.
const MARKS: &str = r#""table":"marks""#;

pub(super) fn run(setup: &Setup) -> Result<()> {
    let rounds = setup.runs;
    // The newest that the test kit's Maxwell can follow.
    let server = Server::start(Kind::MySql57);
    BULK.prepare(&server);
    let instance = |options: &[(&str, &str)]| -> Result<Rowtide<'_>> {
        let instance = Rowtide::new(&setup.program, &server);
        fs::write(instance.folder().join(SCRIPT.1), include_str!("tidy.js"))?;
        Ok(options.iter().fold(instance, |instance, (name, value)| instance.with(name, value)))
    };
    // Each stores its position, which no run moves under `--replay`.
    let mut maxwell = instance(&[SCRIPT])?;
    maxwell.start_maxwell().stop_maxwell().set("replay", true);
    let mut rowtides = Vec::new();
    for (_, options) in CONTENDERS {
        let rowtide = rowtides.push_mut(instance(options)?.with_state_dir());
        rowtide.launch().wait_until_following().stop().set("replay", true);
    }
    BULK.write(&server, setup.scale);
    let mark = server.set_mark();

    let mut drains: [Vec<Drain>; CONTENDERS.len() + 1] = Default::default();
    for _ in 0..rounds {
        for (rowtide, drains) in rowtides.iter_mut().zip(&mut drains) {
            drains.push(drain(rowtide, Rowtide::launch, MARKS)?);
            rowtide.stop();
        }
        drains[CONTENDERS.len()].push(drain(&mut maxwell, Rowtide::launch_maxwell_at_full_speed, &mark)?);
        maxwell.stop_maxwell();
    }
    let rows = BULK.count(setup.scale);
    // No message of an order is shorter.
    ensure!(drains.iter().flatten().all(|drain| drain.bytes > 200 * rows), "rows are missing");

    println!("{rows} changes to a file, median of {rounds} runs:");
    let names = CONTENDERS.iter().map(|(name, _)| *name).chain(["Maxwell with that script"]);
    for (name, mut runs) in names.zip(drains) {
        runs.sort_by_key(|drain| drain.time);
        let Drain { time, memory, bytes } = runs[rounds / 2];
        let (rate, [memory, bytes]) = (rows as f64 / time.as_secs_f64(), [memory, bytes].map(|it| it / 1_000_000));
        println!("{name:<28}{rate:>9.0} rows a second; {memory} MB of memory, {bytes} MB of messages");
    }
    Ok(())
}
