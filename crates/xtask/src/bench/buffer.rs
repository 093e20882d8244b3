//! One backlog, drained from the buffer's segments and from the server.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rowtide_testkit::{Kind, Rowtide, Server, wait_until};

use super::{Setup, orders};

pub(super) const RUNS: usize = 3;
const TAIL_BYTES: u64 = 4096;
const SOURCES: [&str; 3] = ["the server", "segments", "segments that are not in the page cache"];

pub(super) struct Drain {
    pub(super) time: Duration,
    pub(super) memory: u64,
    pub(super) bytes: u64,
}

pub(super) fn run(setup: &Setup) -> Result<()> {
    let server = Server::start(Kind::MySql84);
    orders::prepare(&server);
    let mut rowtide = Rowtide::new(&setup.program, &server).with_state_dir();
    rowtide.launch().wait_until_following().stop();
    let (state, start) = (rowtide.folder().join("state"), rowtide.folder().join("start"));
    link_files(&state, &start)?;
    orders::write(&server, setup.scale);
    let mark = server.set_mark();

    // A standard output that nobody reads is a sink that hangs.
    let (archive, (_unread, pipe)) = (rowtide.folder().join("archive"), io::pipe()?);
    rowtide.unset("output_file").set("producer", "stdout").launch_with_stdout(pipe);
    wait_until("the segments", || segments(&state).last().is_some_and(|last| ends_with(last, &mark)));
    let archiving_memory = rowtide.peak_memory();
    rowtide.kill();
    link_files(&state, &archive)?;
    let output = rowtide.output_file();
    rowtide.set("producer", "file").set("output_file", output.display());

    let mut drains: [Vec<Drain>; 3] = Default::default();
    for source in (0..SOURCES.len()).cycle().take(RUNS * SOURCES.len()) {
        fs::remove_dir_all(&state)?;
        link_files(if source == 0 { &start } else { &archive }, &state)?;
        segments(&state).iter().try_for_each(|segment| set_cached(segment, source == 1))?;
        drains[source].push(drain(&mut rowtide, Rowtide::launch, &mark)?);
        rowtide.stop();
        ensure!(rowtide.log().contains("restart") == (source > 0), "it did not read {}", SOURCES[source]);
    }
    ensure!(drains.iter().flatten().all(|drain| drain.bytes == drains[0][0].bytes), "the outputs differ in size");

    let sizes = segments(&archive).into_iter().map(|segment| segment.metadata().map(|found| found.len()));
    let (on_disk, megabytes) = (sizes.sum::<io::Result<u64>>()?, |bytes: u64| bytes / 1_000_000);
    println!("{} MB of segments were written in {} MB of memory", megabytes(on_disk), megabytes(archiving_memory));
    println!("{} MB of messages to a file, median of {RUNS} runs:", megabytes(drains[0][0].bytes));
    drains.iter_mut().for_each(|runs| runs.sort_by_key(|drain| drain.time));
    let medians = drains.each_ref().map(|runs| &runs[RUNS / 2]);
    for (source, Drain { time, memory, .. }) in SOURCES.into_iter().zip(medians) {
        let (rate, share) =
            (orders::count(setup.scale) as f64 / time.as_secs_f64(), medians[0].time.div_duration_f64(*time));
        println!("from {source:<42}{rate:>9.0} rows a second, {:>3.0}%; {} MB", 100.0 * share, megabytes(*memory));
    }
    Ok(())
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

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn segments(state: &Path) -> Vec<PathBuf> {
    let mut segments: Vec<_> = entries(state.join("rowtide-buffer")).flat_map(entries).collect();
    segments.sort();
    segments
}

/// Copies a state directory. Segments, which are only read and deleted, are linked.
fn link_files(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        match entry.file_name().to_string_lossy() {
            _ if source.is_dir() => link_files(&source, &target),
            name if name.starts_with("segment-") => fs::hard_link(source, target),
            _ => fs::copy(source, target).map(drop),
        }
    })
}

/// Has the page cache hold all of a file, as it holds the server's binlog, or on Linux none.
fn set_cached(path: &Path, is_cached: bool) -> io::Result<()> {
    let mut file = File::open(path)?;
    file.sync_data()?;
    if is_cached {
        return io::copy(&mut file, &mut io::sink()).map(drop);
    }
    #[cfg(target_os = "linux")]
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
    Ok(())
}
