//! The processor's time for one backlog into a file: as it is, and under masks.

use anyhow::{Result, ensure};
use rowtide_testkit::{Rowtide, Server};

use super::drain::drain;
use super::orders::BULK;
use super::{Setup, median};

const CONTENDERS: [(&str, &str); 3] = [
    ("no mask", ""),
    ("a hash and a drop", "bench.orders.email=hash, bench.orders.note=drop"),
    ("a hash and a JSON path", "bench.orders.email=hash, bench.orders.details->$.channel=null"),
];

pub(super) fn run(setup: &Setup) -> Result<()> {
    let server = Server::start(setup.kind);
    BULK.prepare(&server);
    let mut instances = CONTENDERS.map(|(_, mask)| {
        let instance = Rowtide::new(&setup.program, &server).with_state_dir();
        let mut instance = instance.with("mask", mask).with("mask_key", "thirty-two bytes of a mask's key");
        // Each stores its position, which no run moves under `--replay`.
        instance.start().stop().set("replay", true);
        instance
    });
    BULK.write(&server, setup.scale);
    let mark = server.set_mark();
    let rows = BULK.count(setup.scale);

    let mut microseconds: [Vec<f64>; CONTENDERS.len()] = Default::default();
    for _ in 0..setup.runs {
        for (instance, runs) in instances.iter_mut().zip(&mut microseconds) {
            // No message of an order is shorter.
            ensure!(drain(instance, Rowtide::launch, &mark)?.bytes > 200 * rows, "rows are missing");
            runs.push(instance.cpu_time().as_secs_f64() * 1e6 / rows as f64);
            instance.stop();
        }
    }
    println!("{rows} changes to a file, median of {} runs:", setup.runs);
    let medians = microseconds.map(median);
    for ((name, _), own) in CONTENDERS.iter().zip(medians) {
        println!("{name:<24}{own:>6.3} µs of processor time a row; {:.2} times the plain path's", own / medians[0]);
    }
    Ok(())
}
