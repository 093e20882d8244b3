//! One delivery after another, until the input ends. This loop serves both following a server and replaying files.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rowtide_binlog::Position;
use rowtide_buffer::Buffer;
use rowtide_monitor::Metrics;
use rowtide_sinks::{Carryover, Notes, Sink, SinkConfig, SinkContext, SinkError};
use uuid::Uuid;

use super::delivery::{Delivery, DeliveryContext, OpenSink};
use crate::bootstrap::Mailboxes;
use crate::checkpoint::Checkpointer;
use crate::error::{Cause, Error, Result};
use crate::lookup::Lookup;
use crate::retry::Retries;
use crate::stop::Stop;

/// Where the events come from. The provided methods are right for files, which never change.
pub(crate) trait Input {
    /// The buffer that its reader fills.
    fn buffer(&self) -> Result<&Buffer>;

    /// Answers the questions of a decoder that `stop` ends.
    fn lookup(&self, stop: &Stop) -> Arc<dyn Lookup>;

    /// If `sink` holds a position beyond `start` of which the input lacks a part, gives the part that it has.
    fn common_position(&mut self, _sink: &dyn Sink, _start: &Position) -> Result<Option<Position>> {
        Ok(None)
    }

    /// Starts what runs beside a delivery from `start`, until `stop`.
    fn accompany(&self, _start: &Position, _mailboxes: &Mailboxes, _stop: &Stop) -> Result<()> {
        Ok(())
    }

    /// Replaces the buffer, which has suffered `loss`, with one that has all from `start` on.
    fn refetch(&mut self, _start: &Position, loss: Error, _retries: &mut Retries) -> Result<()> {
        Err(loss)
    }
}

/// Opens one sink after another.
pub(crate) struct SinkOpener<'a> {
    pub(crate) producer: &'a dyn SinkConfig,
    pub(crate) stream_id: Uuid,
    pub(crate) carryover: Carryover,
    pub(crate) notes: Notes,
    pub(crate) stop: Stop,
    pub(crate) metrics: Arc<Metrics>,
}

impl SinkOpener<'_> {
    pub(super) fn open(&self) -> Result<OpenSink> {
        let stop = self.stop.child();
        let own_stop = stop.clone();
        self.metrics.opening_sink();
        let sink = self.producer.open(SinkContext {
            stream_id: self.stream_id,
            metrics: Arc::clone(&self.metrics),
            carryover: self.carryover.clone(),
            notes: self.notes.clone(),
            is_stopping: Arc::new(move || own_stop.is_requested()),
        })?;
        Ok(OpenSink { sink, stop })
    }
}

pub(crate) struct Supervisor<'a> {
    pub(crate) context: DeliveryContext<'a>,
    pub(crate) sinks: SinkOpener<'a>,
    pub(crate) checkpointer: Arc<Mutex<Checkpointer>>,
    pub(crate) stop: Stop,
}

impl Supervisor<'_> {
    /// Delivers until a stop, the end of `input`, or a failure that will not pass. It begins with `sink`, if given.
    pub(crate) fn run(&self, input: &mut dyn Input, mut sink: Option<OpenSink>) -> Result<()> {
        let mut retries = Retries::new();
        loop {
            let began = Instant::now();
            let Err(error) = self.deliver(input, sink.take()) else { return Ok(()) };
            retries.note_try_since(began);
            self.recover(input, error, &mut retries)?;
        }
    }

    fn deliver(&self, input: &mut dyn Input, sink: Option<OpenSink>) -> Result<()> {
        let mut checkpointer = self.checkpointer.lock();
        let start = checkpointer.start.checkpoint.position.clone();
        let (opened, common) = checkpointer.during(&self.stop, || {
            let opened = sink.map_or_else(|| self.sinks.open(), Ok)?;
            let common = input.common_position(&*opened.sink, &start)?;
            Ok((opened, common))
        })?;
        let stop = opened.stop.clone();
        let lookup = input.lookup(&stop);
        let delivery = Delivery::new(&self.context, lookup, input.buffer()?, opened, common, &mut checkpointer)?;
        drop(checkpointer);
        input.accompany(&start, delivery.mailboxes(), &stop)?;
        delivery.run(&self.checkpointer, &self.stop)
    }

    /// Gets ready for another delivery, unless `error` is one that will not pass.
    fn recover(&self, input: &mut dyn Input, error: Error, retries: &mut Retries) -> Result<()> {
        if matches!(error.cause(), Cause::Sink(SinkError::Interrupted(_))) {
            input.buffer()?.handle().sink_failed();
        }
        if error.is_transient() {
            self.sinks.metrics.sink_interrupted();
            return self.checkpointer.lock().during(&self.stop, || retries.wait_after(error, &self.stop));
        }
        if !error.is_loss() {
            return Err(error);
        }
        let mut checkpointer = self.checkpointer.lock();
        let start = checkpointer.start.checkpoint.position.clone();
        checkpointer.during(&self.stop, || input.refetch(&start, error, retries))?;
        checkpointer.mark = input.buffer()?.start();
        Ok(())
    }
}
