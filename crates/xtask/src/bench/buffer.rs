//! One backlog, drained from the buffer's segments and from the server.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rowtide_testkit::{Kind, Rowtide, Server, wait_until};

use super::Setup;
use super::drain::{Drain, drain, ends_with};
use super::orders::BULK;

const SOURCES: [&str; 3] = ["the server", "segments", "segments that are not in the page cache"];

pub(super) fn run(setup: &Setup) -> Result<()> {
    let rounds = setup.runs;
    let server = Server::start(Kind::MySql84);
    BULK.prepare(&server);
    let mut rowtide = Rowtide::new(&setup.program, &server).with_state_dir();
    rowtide.launch().wait_until_following().stop();
    let (state, start) = (rowtide.folder().join("state"), rowtide.folder().join("start"));
    link_files(&state, &start)?;
    BULK.write(&server, setup.scale);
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
    for source in (0..SOURCES.len()).cycle().take(rounds * SOURCES.len()) {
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
    println!("{} MB of messages to a file, median of {rounds} runs:", megabytes(drains[0][0].bytes));
    drains.iter_mut().for_each(|runs| runs.sort_by_key(|drain| drain.time));
    let medians = drains.each_ref().map(|runs| &runs[rounds / 2]);
    for (source, Drain { time, memory, .. }) in SOURCES.into_iter().zip(medians) {
        let (rate, share) =
            (BULK.count(setup.scale) as f64 / time.as_secs_f64(), medians[0].time.div_duration_f64(*time));
        println!("from {source:<42}{rate:>9.0} rows a second, {:>3.0}%; {} MB", 100.0 * share, megabytes(*memory));
    }
    Ok(())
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
