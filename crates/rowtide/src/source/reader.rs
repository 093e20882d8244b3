//! The reader's thread: from the server's dump into the ring.
//!
//! Only whole groups are published, and a new connection asks for what follows the last of them. So the decoder sees
//! each transaction once and complete, however often and wherever the connection breaks.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowtide_binlog::{Description, EventKind, LogReader, Position, Role};
use rowtide_buffer::{Chunk, Ring};
use rowtide_monitor::{Incident, Metrics, Place, Reading};
use rowtide_mysql::{Dump, DumpMode, Interrupter};
use tracing::info;

use super::{Source, unreadable};
use crate::error::{Cause, Result};
use crate::monitor::place;
use crate::retry::Backoff;

/// A chunk is published at this size, or as soon as the server has no more to send.
const CHUNK_BYTES: usize = 128 << 10;
/// A server that sends a backlog pauses briefly between its writes of about this size. It is not idle then, and
/// publishing at each pause would cost more in waking threads than the rows cost to decode.
const BURST_BYTES: usize = 8 << 10;
const BURST_PAUSE: Duration = Duration::from_millis(1);

/// Ends the reader's connection from another thread.
#[derive(Clone, Default)]
pub(crate) struct Hangup(Arc<Mutex<Option<Interrupter>>>);

impl Hangup {
    pub(crate) fn hang_up(&self) {
        self.0.lock().iter().for_each(Interrupter::interrupt);
    }
}

pub(crate) struct Reader {
    source: Source,
    mode: DumpMode,
    hangup: Hangup,
    dump: Dump,
    log: LogReader,
    draft: Draft,
}

impl Reader {
    /// Opens the first dump. Unlike the later ones, it is tried only once.
    pub(crate) fn connect(source: Source, start: &Position, replica_server_id: u32) -> Result<Self> {
        let mode = DumpMode::Follow { server_id: replica_server_id, heartbeat: source.pulse };
        let (dump, log) = source.dump(start, mode)?;
        let hangup = Hangup(Arc::new(Mutex::new(Some(dump.interrupter()))));
        let draft = Draft { metrics: Arc::clone(source.control.metrics()), ..Draft::default() };
        Ok(Self { source, mode, hangup, dump, log, draft })
    }

    pub(crate) fn hangup(&self) -> Hangup {
        self.hangup.clone()
    }

    /// Fills `ring` until the stream stops, or a failure comes that will not pass.
    pub(crate) fn run(mut self, ring: &Ring) -> Result<()> {
        let mut backoff = Backoff::new();
        loop {
            let connected = Instant::now();
            let outcome = self.follow(ring);
            self.draft.drop_open_group();
            self.draft.publish(ring)?;
            if !self.source.control.is_stopping() {
                self.draft.metrics.set_reading(Reading::Reconnecting);
            }
            backoff.note_try_since(connected);
            let mut failure = outcome.err();
            (self.dump, self.log) = loop {
                match failure {
                    Some(error) => backoff.wait_after(error, &self.source.control)?,
                    None => backoff.wait(&self.source.control)?,
                }
                match self.source.dump(self.log.position(), self.mode) {
                    Ok(opened) => break opened,
                    Err(error) => failure = Some(error),
                }
            };
            *self.hangup.0.lock() = Some(self.dump.interrupter());
            self.draft.metrics.count(Incident::Reconnect);
            self.draft.metrics.set_reading(Reading::Receiving);
            info!("connected to {} again, at {}", self.source.address(), self.log.position());
        }
    }

    /// Returns when the connection ends.
    fn follow(&mut self, ring: &Ring) -> Result<()> {
        let (dump, log, draft) = (&mut self.dump, &mut self.log, &mut self.draft);
        while !self.source.control.is_stopping() {
            let mut is_idle = false;
            if !dump.has_buffered_event() {
                let patience = if draft.whole >= BURST_BYTES { BURST_PAUSE } else { Duration::ZERO };
                if draft.whole > 0 && !dump.wait_readable(patience)? {
                    draft.publish(ring)?;
                }
                is_idle = draft.events.is_empty();
                let read = place(log.position());
                draft.metrics.read_to(read, Place { offset: log.aside_end(), ..read });
                draft.metrics.set_reading(if is_idle { Reading::Idle } else { Reading::Receiving });
            }
            let Some(raw) = dump.next_event()? else { break };
            if is_idle {
                draft.metrics.set_reading(Reading::Receiving);
            }
            let (event, role) = log.read(raw).map_err(|error| unreadable(log, error))?;
            match role {
                Role::Aside => {}
                Role::Inside => draft.append(raw, event.offset),
                Role::Ends => {
                    draft.append(raw, event.offset);
                    draft.end_group();
                    if draft.whole >= CHUNK_BYTES {
                        draft.publish(ring)?;
                    }
                }
                Role::OpensFile => {
                    draft.drop_open_group();
                    draft.publish(ring)?;
                    if let (EventKind::FormatDescription, Some(description)) = (event.kind, log.description()) {
                        draft.enter(log.position(), description, ring)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// The chunk that is being filled.
#[derive(Default)]
struct Draft {
    file: Option<(Arc<str>, Description)>,
    events: Vec<u8>,
    /// How many bytes of `events` are whole groups.
    whole: usize,
    /// The offsets in the file of the first group, and of the one that is open.
    offset: u64,
    open_offset: u64,
    metrics: Arc<Metrics>,
}

impl Draft {
    #[inline]
    fn append(&mut self, raw: &[u8], offset: u64) {
        if self.events.len() == self.whole {
            self.open_offset = offset;
        }
        self.events.extend_from_slice(raw);
    }

    #[inline]
    fn end_group(&mut self) {
        if self.whole == 0 {
            self.offset = self.open_offset;
        }
        self.whole = self.events.len();
    }

    fn drop_open_group(&mut self) {
        self.events.truncate(self.whole);
    }

    /// Tells the decoder of the file, so that its position leaves the last one even if nothing more is logged.
    fn enter(&mut self, position: &Position, description: Description, ring: &Ring) -> Result<()> {
        let file = Arc::clone(&position.file);
        self.file = Some((Arc::clone(&file), description));
        self.queue(Chunk { file, description, offset: position.offset, events: Vec::new() }, ring)
    }

    /// Publishes the whole groups, if there are any. The open one moves to the next chunk.
    fn publish(&mut self, ring: &Ring) -> Result<()> {
        if let Some((file, description)) = self.file.clone().filter(|_| self.whole > 0) {
            let mut events = mem::replace(&mut self.events, ring.spare());
            self.events.extend_from_slice(&events[self.whole..]);
            events.truncate(mem::take(&mut self.whole));
            self.queue(Chunk { file, description, offset: self.offset, events }, ring)?;
        }
        Ok(())
    }

    fn queue(&self, chunk: Chunk, ring: &Ring) -> Result<()> {
        self.metrics.set_reading(Reading::HeldBack);
        ring.publish(chunk).map_err(|_| Cause::Stopped)?;
        self.metrics.queued();
        Ok(())
    }
}
