//! Seeded random actions against the simplest model: a list of groups, and an index into it.
//!
//! A reader appends, flushes and loses its connection at random. A follower reads, acknowledges, stores, fails and goes
//! back, and now and then all is dropped, the files are harmed, and a new buffer is opened at the stored position. The
//! seed fixes each side's choices; how the threads interleave is up to the system, and must not matter.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rowtide_binlog::Position;
use rowtide_monitor::{BufferGauge, Metrics};

use super::server::{Server, Written};
use super::{Follower, SMALL_RING, Step, eager};
use crate::{Appender, Buffer, BufferError, Mark, Options, Segment, Trust};

const GROUPS: u64 = 300;
const LARGEST_EVENT: usize = SMALL_RING as usize + 4096;
const LARGEST_GROUP: u64 = 210 << 10;
const PATIENCE: Duration = Duration::from_secs(120);

/// Mostly small; some longer than a chunk, the ring, a segment or the disk limit; some with an event beyond the ring.
fn sizes(chance: &mut Rng) -> Vec<usize> {
    match chance.u8(..50) {
        0 => vec![1000; chance.usize(20..190)],
        1 => vec![100, LARGEST_EVENT, 100],
        2..8 => vec![700; chance.usize(2..12)],
        _ => vec![chance.usize(..400)],
    }
}

struct Model<'a> {
    server: &'a Server,
    options: Options,
    chance: Rng,
    stored: Position,
    /// Whether a file has been harmed, without which no loss is allowed.
    is_harmed: bool,
    deadline: Instant,
}

enum Ending {
    Done,
    Crash,
    Loss,
}

impl Model<'_> {
    /// Follows one buffer from the stored position.
    fn follow(&mut self, buffer: &Buffer) -> Ending {
        let mut acknowledged = (buffer.start(), self.stored.clone());
        let rewind = |(mark, position): &(Mark, Position)| {
            let follower = Follower { cursor: buffer.cursor(*mark), position: position.clone() };
            (follower, self.server.count_before(position), Vec::<Step>::new())
        };
        let (mut follower, mut expected, mut in_flight) = rewind(&acknowledged);
        loop {
            assert!(Instant::now() < self.deadline, "no progress after {}", follower.position);
            let steps = match follower.advance() {
                Ok(Some(steps)) => steps,
                Ok(None) if expected == self.server.groups.len() => return Ending::Done,
                Err(error) if error.is_loss() && self.is_harmed => return Ending::Loss,
                other => panic!("{other:?} after {}", follower.position),
            };
            for step in &steps {
                let Some(group) = &step.group else { continue };
                let model = &self.server.groups[expected];
                let bytes = if step.is_elided { Vec::new() } else { model.bytes.clone() };
                assert_eq!(*group, Written { bytes, ..model.clone() });
                assert!(!step.is_elided || self.options.disk_bytes == 0, "a disk has room for any group");
                expected += 1;
            }
            // An idle follower always acknowledges in the end, as a sink does.
            let is_idle = steps.is_empty();
            in_flight.extend(steps);
            self.check_bounds(buffer);

            let mut bookmark = follower.cursor.bookmark();
            let action = if is_idle { self.chance.u16(..300) } else { self.chance.u16(..1000) };
            if let (0..300, Some(nth)) = (action, self.chance.choice(0..in_flight.len())) {
                acknowledged = in_flight.drain(..=nth).map(|step| (step.mark, step.position)).next_back().unwrap();
                bookmark.mark = acknowledged.0;
                bookmark.acknowledge();
            }
            bookmark.mark = acknowledged.0;
            match action {
                0..60 => {
                    self.stored = acknowledged.1.clone();
                    bookmark.note_stored();
                }
                300..330 => {
                    let stale = follower.cursor.bookmark();
                    buffer.handle().sink_failed();
                    (follower, expected, in_flight) = rewind(&acknowledged);
                    stale.acknowledge();
                }
                330..345 => return Ending::Crash,
                345..400 => thread::sleep(Duration::from_micros(self.chance.u64(..2000))),
                _ => {}
            }
        }
    }

    fn check_bounds(&self, buffer: &Buffer) {
        let figures = buffer.handle().0.figures();
        assert!(figures.max_used_bytes <= LARGEST_EVENT as u64 + 2048, "{figures:?}");
        // One group may pass the limit, with the segment that it begins in.
        let on_disk: u64 = buffer.handle().0.log.lock().segments.iter().map(|it| it.end - it.start).sum();
        assert!(on_disk <= self.options.disk_bytes + LARGEST_GROUP + LARGEST_EVENT as u64, "{figures:?}");
        assert!(self.options.disk_bytes > 0 || figures.disk_bytes == 0);
    }

    fn harm(&mut self, folder: &Path) {
        let Some(path) = self.chance.choice(Segment::list(folder).unwrap_or_default()) else { return };
        let mut bytes = fs::read(&path).unwrap();
        let place = self.chance.usize(..bytes.len().max(1));
        match self.chance.u8(..8) {
            0 => bytes.truncate(place),
            1 => bytes.iter_mut().skip(place).take(1).for_each(|byte| *byte ^= 0x10),
            2 => bytes.iter_mut().skip(place).for_each(|byte| *byte = 0),
            3 => return fs::remove_file(path).unwrap(),
            _ => return,
        }
        self.is_harmed = true;
        fs::write(path, bytes).unwrap();
    }
}

fn read_with_breaks(server: &Server, mut appender: Appender, mut chance: Rng) -> Result<(), BufferError> {
    while server.count_before(appender.position()) < server.groups.len() {
        server.dump(&mut appender, |appender| match chance.u16(..300) {
            0 => false,
            1..30 => appender.flush().is_ok(),
            _ => true,
        })?;
    }
    Ok(())
}

fn run(seed: u64) {
    let (server, directory) = (Server::new(seed, GROUPS, sizes), tempfile::tempdir().unwrap());
    let (folder, mut chance) = (directory.path().join("stream"), Rng::with_seed(seed));
    let mut options = eager(&folder);
    options.disk_bytes = chance.choice([0, 1, 40 << 10, 128 << 10, 1 << 30]).unwrap();
    options.patience = options.patience.map(|mut patience| {
        patience.waiting = chance.choice([Duration::ZERO, Duration::from_millis(2), Duration::MAX]).unwrap();
        (patience.caught_up, patience.settling) = (Duration::from_millis(2), Duration::ZERO);
        patience
    });
    let (stored, deadline) = (server.start.clone(), Instant::now() + PATIENCE);
    let mut model = Model { server: &server, options, chance, stored, is_harmed: false, deadline };
    let mut trust = Trust::Epoch;
    loop {
        let metrics = Arc::<Metrics>::default();
        let (buffer, appender) = Buffer::open_trusting(trust, model.options.clone(), &model.stored, metrics).unwrap();
        let ending = thread::scope(|scope| {
            let (server, chance) = (&server, model.chance.fork());
            scope.spawn(move || {
                let outcome = read_with_breaks(server, appender, chance);
                assert!(matches!(outcome, Ok(()) | Err(BufferError::Closed)), "{outcome:?}");
            });
            let buffer = buffer;
            model.follow(&buffer)
        });
        trust = match ending {
            Ending::Done => return,
            Ending::Crash => Trust::Epoch,
            Ending::Loss => Trust::Nothing,
        };
        if trust == Trust::Epoch {
            model.harm(&folder);
        }
    }
}

#[test]
fn the_cursor_gives_every_group_once_and_in_order_within_the_bounds() {
    let seeds = std::env::var("ROWTIDE_SEEDS").map_or(24, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        run(seed);
    }
}
