//! The reader's thread and its buffer, which outlast any number of sinks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rowtide_binlog::Position;
use rowtide_buffer::{Buffer, BufferError, Home, Options, Patience, Trust};
use rowtide_monitor::Metrics;
use tracing::warn;

use crate::Config;
use crate::error::{Cause, Error, Result};
use crate::retry::retry;
use crate::source::{Hangup, ServerReader, Source};
use crate::stop::Stop;
use crate::threads::Worker;

/// A running reader with its buffer. Dropping it stops the reader, and then closes the buffer.
pub(super) struct Fetcher {
    thread: ReaderThread,
    pub(super) buffer: Buffer,
}

impl Fetcher {
    /// Why the reader has ended, if it has. `is_drained` says that the decoder has come to the end of the buffer's log.
    pub(super) fn outcome(&self, is_drained: bool) -> Option<Result<()>> {
        self.thread.worker.reader_outcome(is_drained)
    }
}

struct ReaderThread {
    worker: Worker,
    stop: Stop,
    hangup: Hangup,
}

impl ReaderThread {
    fn stop(&self) {
        self.stop.request();
        self.hangup.hang_up();
    }
}

impl Drop for ReaderThread {
    fn drop(&mut self) {
        self.stop();
    }
}

pub(super) struct FetcherFactory {
    source: Source,
    options: Options,
    replica_id: u32,
    /// Where a leader has its segments if an earlier one still holds the stream's folder.
    spare_home: Option<Home>,
    metrics: Arc<Metrics>,
    stop: Stop,
}

impl FetcherFactory {
    /// `epoch` is that of the state, and `stop` that of the stream.
    pub(super) fn new(
        config: &Config,
        source: &Source,
        epoch: u64,
        replica_id: u32,
        stop: &Stop,
        metrics: Arc<Metrics>,
    ) -> Self {
        let temporary = Home::Temporary(config.buffer.directory.clone());
        let spare_home = config.failover.lease.is_some().then(|| temporary.clone());
        let options = Options {
            memory_bytes: config.buffer.memory_bytes,
            disk_bytes: config.buffer.disk_bytes,
            // A stream under `--replay` shares the real one's id, but not its folder.
            home: source.home(epoch).filter(|_| !config.replay).unwrap_or(temporary),
            patience: Some(Patience::default()),
        };
        Self { source: source.clone(), options, replica_id, spare_home, stop: stop.clone(), metrics }
    }

    /// Reads from `start` on, or from the end of the segments that begin there.
    ///
    /// Without such segments, the server is tried only once. With them, its refusal comes when they are delivered.
    /// `commit` runs once the start is known to be possible, and before any other segment is deleted.
    pub(super) fn open(&self, start: &Position, commit: impl FnOnce() -> Result<()>) -> Result<Fetcher> {
        let mut unstarted = self.prepare(start, Trust::Epoch)?;
        if unstarted.has_backlog {
            self.source.confirm_backlog(start, unstarted.reader.position())?;
        } else if let Err(error) = unstarted.reader.connect() {
            drop(unstarted);
            unstarted = self.prepare_from_earlier_epoch(start, error)?;
        }
        commit()?;
        unstarted.spawn(&self.stop)
    }

    /// Replaces `old`, which has suffered `loss`, with one that has all from `start` on from the server.
    pub(super) fn replace(&self, old: Fetcher, start: &Position, loss: Error) -> Result<Fetcher> {
        let Fetcher { thread, buffer } = old;
        thread.stop();
        drop(buffer);
        // Were the old reader still to connect, it would evict the new one.
        thread.worker.reader_outcome(true);

        let mut unstarted = self.prepare(start, Trust::Nothing)?;
        match retry(&self.stop, || unstarted.reader.connect()) {
            Ok(()) => unstarted.spawn(&self.stop),
            Err(error) if error.is_stop_request() || error.is_failover() => Err(error),
            Err(refusal) => {
                let folder = unstarted.buffer.folder().to_owned();
                Err(Cause::Irreplaceable { position: start.clone(), loss, refusal, folder }.into())
            }
        }
    }

    /// An operator may have set the position to a place that only older segments have. If not, fails with `error`.
    fn prepare_from_earlier_epoch(&self, start: &Position, error: Error) -> Result<Unstarted> {
        if !error.is_refusal() {
            return Err(error);
        }
        let older = self.prepare(start, Trust::AnyEpoch)?;
        // Lost transactions that have been left behind must not come back this way.
        if !older.has_backlog || self.source.confirm_backlog(start, older.reader.position())? {
            return Err(error);
        }
        Ok(older)
    }

    fn prepare(&self, start: &Position, trust: Trust) -> Result<Unstarted> {
        let open = |options| Buffer::open_trusting(trust, options, start, Arc::clone(&self.metrics));
        let (buffer, appender) = match (open(self.options.clone()), self.spare_home.clone()) {
            (Err(BufferError::Locked(folder)), Some(home)) => {
                warn!("an earlier leader still holds {folder:?}, so the segments of this term will not outlast it");
                open(Options { home, ..self.options.clone() })?
            }
            (opened, _) => opened?,
        };
        let stop = self.stop.child();
        let has_backlog = !start.covers(appender.position());
        let reader = ServerReader::new(self.source.under(&stop), appender, self.replica_id, Arc::clone(&self.metrics));
        Ok(Unstarted { reader, buffer, stop, has_backlog })
    }
}

/// A fetcher whose reader does not run yet.
struct Unstarted {
    reader: ServerReader,
    buffer: Buffer,
    stop: Stop,
    /// Whether segments hold changes that are to be delivered.
    has_backlog: bool,
}

impl Unstarted {
    /// `stream` is stopped if what has been read must not be delivered.
    fn spawn(self, stream: &Stop) -> Result<Fetcher> {
        let Self { reader, buffer, stop, .. } = self;
        let hangup = reader.hangup();
        let is_lacking = Arc::new(AtomicBool::new(false));
        let read = {
            let handle = buffer.handle().clone();
            let is_lacking = Arc::clone(&is_lacking);
            move || {
                reader.run().inspect_err(|error| match error.cause() {
                    Cause::Lacking { .. } => is_lacking.store(true, Ordering::Relaxed),
                    Cause::Stopped => {}
                    // All that it has read is still delivered, which may take hours.
                    _ if handle.is_archiving() => {
                        warn!("rowtide reads no more until it has delivered all that it has: {error}")
                    }
                    _ => {}
                })
            }
        };
        // The stream is stopped only once it can learn why.
        let stream = stream.clone();
        let afterwards = move || {
            if is_lacking.load(Ordering::Relaxed) {
                stream.request();
            }
        };
        Ok(Fetcher {
            thread: ReaderThread { worker: Worker::spawn("reader", read, afterwards)?, stop, hangup },
            buffer,
        })
    }
}
