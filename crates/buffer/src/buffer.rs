//! Opening and closing a buffer, and what other threads may ask of it.

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};
use rowtide_binlog::Position;
use rowtide_monitor::{Metrics, Switch};

use crate::archiver::{Archiver, announce};
use crate::disk::{Folder, Recovered};
use crate::error::{BufferError, Result};
use crate::log::{Log, Shared};
use crate::{Appender, Cursor, Mark, Options, Segment, Trust};

/// One stream's log. Dropping it ends all waiting, finishes the segments and lets go of their folder.
#[derive(Debug)]
pub struct Buffer {
    handle: Handle,
    start: Mark,
    archiver: Option<JoinHandle<()>>,
}

impl Buffer {
    /// A buffer whose log begins at `start`, with all that an earlier one has left on disk from there on.
    ///
    /// The appender's [`position`](Appender::position) says how far that reaches. Other segments are deleted only once
    /// something has been appended: until then they may be the only copy of their changes.
    pub fn open(options: Options, start: &Position, metrics: Arc<Metrics>) -> Result<(Self, Appender)> {
        Self::open_trusting(Trust::Epoch, options, start, metrics)
    }

    /// Like [`open`](Self::open), with more or less trust in what is on disk.
    pub fn open_trusting(
        trust: Trust,
        options: Options,
        start: &Position,
        metrics: Arc<Metrics>,
    ) -> Result<(Self, Appender)> {
        let folder = Folder::open(&options.home)?;
        let Recovered { segments, start, end: (end, end_position), leftovers } =
            Recovered::from(&folder, start, trust)?;
        let mut log = Log::new(&options, segments, start.at, end);
        if start.at < end {
            log.mode.is_archiving = true;
            announce(Switch::Restart, &folder, &metrics);
        }
        let (log, [room, filled, work]) = (Mutex::new(log), [const { Condvar::new() }; 3]);
        let shared = Arc::new(Shared { options, folder, metrics, log, room, filled, work });
        shared.metrics.watch_buffer(Arc::<Shared>::downgrade(&shared));
        let archiver = Archiver::new(Arc::clone(&shared), leftovers);
        let thread = thread::Builder::new().name("archiver".to_owned()).spawn(|| archiver.run());
        let archiver = Some(thread.map_err(BufferError::Thread)?);
        Ok((Self { handle: Handle(Arc::clone(&shared)), start, archiver }, Appender::new(shared, end_position)))
    }

    /// The place of the position that it was opened at.
    pub fn start(&self) -> Mark {
        self.start
    }

    /// The way to it for other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// The folder of its segments, which need not exist.
    pub fn folder(&self) -> &Path {
        self.handle.0.folder.path()
    }

    /// A cursor from `mark` on, in place of any earlier one. It finds all that has not been acknowledged.
    pub fn cursor(&self, mark: Mark) -> Cursor {
        let shared = &self.handle.0;
        self.handle.dismiss_cursor();
        let mut log = shared.log.lock();
        log.taken = mark.at;
        log.acknowledged = mark.at;
        log.mode.note_new_sink();
        Cursor::new(Arc::clone(shared), log.generation, mark)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let shared = &self.handle.0;
        self.handle.dismiss_cursor();
        shared.log.lock().is_closed = true;
        shared.room.notify_all();
        shared.work.notify_all();
        // A panic of the archiver has been reported already.
        let _ = self.archiver.take().map(JoinHandle::join);
        shared.folder.close();
    }
}

/// Tells a [`Buffer`] what has become of its events. After the buffer has gone, that has no effect.
#[derive(Debug, Clone)]
pub struct Handle(pub(crate) Arc<Shared>);

impl Handle {
    /// Ends the cursor's present [wait](Cursor::wait), or else its next one.
    pub fn wake(&self) {
        self.0.log.lock().is_cursor_woken = true;
        self.0.filled.notify_all();
    }

    /// Makes the cursor fail as closed from now on, and its bookmarks void.
    pub fn dismiss_cursor(&self) {
        self.0.log.lock().generation += 1;
        self.0.filled.notify_all();
    }

    /// Says that the sink has failed. The buffer archives until a new [cursor](Buffer::cursor) has caught up.
    pub fn sink_failed(&self) {
        self.0.log.lock().mode.note_sink_failure();
        self.0.work.notify_one();
    }

    /// Whether the appender waits for room while the cursor has been given all, so that only an acknowledgement helps.
    pub fn is_full_of_taken(&self) -> bool {
        let log = self.0.log.lock();
        log.wanted_weight.is_some() && log.taken >= log.released
    }

    /// How far the log is known to hold no group after `end`, which is the end of one in its file.
    pub fn past_asides(&self, end: &Position) -> Position {
        let asides = self.0.log.lock().asides.clone();
        let is_there =
            |(last_group, _): &(Position, u64)| last_group.file == end.file && last_group.offset == end.offset;
        Position::in_file(
            Arc::clone(&end.file),
            asides.filter(is_there).map_or(end.offset, |(_, offset)| offset.max(end.offset)),
        )
    }

    /// Whether the mode is `archive`.
    pub fn is_archiving(&self) -> bool {
        self.0.log.lock().mode.is_archiving
    }

    /// The group that was [kept](Cursor::keep) under `key`.
    pub fn kept(&self, key: &str) -> Result<Segment> {
        Segment::open(&self.0.folder.kept(key))
    }

    /// Deletes the group that was kept under `key`, if there is one.
    pub fn discard_kept(&self, key: &str) {
        self.0.folder.discard_kept(key);
    }

    /// Deletes each kept group whose key is not `needed`.
    pub fn retain_kept(&self, needed: impl Fn(&str) -> bool) {
        let folder = &self.0.folder;
        folder.kept_keys().iter().filter(|key| !needed(key)).for_each(|key| folder.discard_kept(key));
    }
}
