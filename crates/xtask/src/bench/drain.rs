//! Timing a backlog on its way into a file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rowtide_testkit::Rowtide;

const TAIL_BYTES: u64 = 4096;

pub(super) struct Drain {
    pub(super) time: Duration,
    pub(super) memory: u64,
    pub(super) bytes: u64,
}

/// From the first message to the last. What `launch` has started is left running.
pub(super) fn drain<'s>(
    rowtide: &mut Rowtide<'s>,
    launch: for<'a> fn(&'a mut Rowtide<'s>) -> &'a mut Rowtide<'s>,
    mark: &str,
) -> Result<Drain> {
    let output = rowtide.output_file();
    File::create(&output)?;
    launch(rowtide);
    poll(rowtide, || output.metadata().is_ok_and(|found| found.len() > 0))?;
    let began = Instant::now();
    poll(rowtide, || ends_with(&output, mark))?;
    Ok(Drain { time: began.elapsed(), memory: rowtide.peak_memory(), bytes: output.metadata()?.len() })
}

/// The kit's own pauses are too long for a measurement.
pub(super) fn poll(rowtide: &mut Rowtide<'_>, condition: impl Fn() -> bool) -> Result<()> {
    while !condition() {
        ensure!(rowtide.is_running(), "rowtide has ended:\n{}", rowtide.log());
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

pub(super) fn ends_with(path: &Path, mark: &str) -> bool {
    let read_tail = || {
        let (mut file, mut tail) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.take(TAIL_BYTES).read_to_end(&mut tail).map(|_| tail)
    };
    read_tail().is_ok_and(|tail| String::from_utf8_lossy(&tail).contains(mark))
}
