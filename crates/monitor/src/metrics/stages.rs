//! What each stage is doing: which one the stream is waiting for, and whether one has stalled.
//!
//! Every moment is charged to at most one stage. The decoder sits in the middle, so what it does decides: if it works,
//! the moment is its own, and if it waits, it is that of the stage which keeps it waiting.

use std::time::{Duration, Instant};

/// The shares are those of the last one to two of these periods.
const PERIOD: Duration = Duration::from_secs(5);

/// What the reader is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// The server has sent all that it has.
    Idle,
    /// More is on its way.
    Receiving,
    /// It is waiting for room to put what it has read.
    HeldBack,
    /// It has lost its connection.
    Reconnecting,
}

/// What the decoder is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decoding {
    /// It has no events.
    Idle,
    /// It is turning events into messages.
    Working,
    /// The sink has as much as it may.
    WaitingForSink,
    /// The state store is too far behind.
    WaitingForStore,
    /// The schema registry has not answered.
    WaitingForRegistry,
}

/// Why a stream is not healthy, with how long that has lasted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stall {
    /// The sink has messages, and acknowledges none.
    #[error("the sink has acknowledged nothing for {} s", .0.as_secs())]
    Sink(Duration),
    /// Neither events nor the server's signs of life arrive.
    #[error("the reader has heard nothing from the server for {} s", .0.as_secs())]
    Reader(Duration),
    /// The decoder is waiting for the state store or for a table's definition.
    #[error("the decoder has been waiting for the state store or a table's definition for {} s", .0.as_secs())]
    Decoder(Duration),
    /// The decoder is waiting for a schema's id.
    #[error("the schema registry has not answered for {} s", .0.as_secs())]
    Registry(Duration),
    /// Delivery has moved on, and the position cannot be stored.
    #[error("the stored position has been out of date for {} s", .0.as_secs())]
    Position(Duration),
}

#[derive(Clone, Copy)]
enum Stage {
    Source,
    Decoder,
    Sink,
    State,
}

const NAMES: [&str; 4] = ["source", "decoder", "sink", "state"];

/// The time that each stage had been charged at an instant.
type Charges = (Instant, [Duration; 4]);

#[derive(Debug)]
pub(super) struct Stages {
    /// What the reader does, and when it last showed a sign of life.
    reader: (Reading, Instant),
    decoder: (Decoding, Instant),
    /// While the sink owes an acknowledgement: when it last made progress.
    sink: Option<Instant>,
    /// While a later position is due in the state store: since when.
    pub(super) unstored: Option<Instant>,
    charged: Charges,
    /// At the starts of the last period and of this one.
    earlier: [Charges; 2],
}

impl Stages {
    pub(super) fn new(now: Instant) -> Self {
        let charged = (now, Default::default());
        // Until the stream starts, the reader is not expected to hear anything.
        Self {
            reader: (Reading::HeldBack, now),
            decoder: (Decoding::Idle, now),
            sink: None,
            unstored: None,
            charged,
            earlier: [charged; 2],
        }
    }

    /// Goes back to how it is before a stream starts.
    pub(super) fn rest(&mut self, now: Instant) {
        self.charge(now);
        *self = Self { charged: self.charged, earlier: self.earlier, ..Self::new(now) };
    }

    pub(super) fn reading(&self) -> (Reading, Instant) {
        self.reader
    }

    pub(super) fn is_decoder_held_back(&self) -> bool {
        matches!(self.decoder.0, Decoding::WaitingForSink | Decoding::WaitingForStore | Decoding::WaitingForRegistry)
    }

    pub(super) fn set_reading(&mut self, reading: Reading, now: Instant) {
        self.charge(now);
        self.reader = (reading, if reading == Reading::Reconnecting { self.reader.1 } else { now });
    }

    pub(super) fn set_decoding(&mut self, decoding: Decoding, now: Instant) {
        self.charge(now);
        self.decoder = (decoding, now);
    }

    pub(super) fn await_sink(&mut self, now: Instant) {
        self.charge(now);
        self.sink.get_or_insert(now);
    }

    pub(super) fn note_sink_progress(&mut self, owes_more: bool, now: Instant) {
        self.charge(now);
        self.sink = owes_more.then_some(now);
    }

    pub(super) fn stall(&self, patience: Duration, now: Instant) -> Option<Stall> {
        let lasted = |since: Instant| Some(now - since).filter(|time| *time >= patience);
        let reader = lasted(self.reader.1).filter(|_| self.reader.0 != Reading::HeldBack);
        let decoder =
            lasted(self.decoder.1).filter(|_| matches!(self.decoder.0, Decoding::Working | Decoding::WaitingForStore));
        let sink = self.sink.and_then(lasted).map(Stall::Sink);
        let position = self.unstored.and_then(lasted).map(Stall::Position);
        let registry = lasted(self.decoder.1).filter(|_| self.decoder.0 == Decoding::WaitingForRegistry);
        sink.or(registry.map(Stall::Registry))
            .or(reader.map(Stall::Reader))
            .or(decoder.map(Stall::Decoder))
            .or(position)
    }

    /// Each stage's name, its time since the start, and its share of the recent time.
    pub(super) fn busy(&mut self, now: Instant) -> [(&'static str, Duration, f64); 4] {
        self.charge(now);
        let ((_, total), (since, before)) = (self.charged, self.earlier[0]);
        let recent = (now - since).max(Duration::from_nanos(1));
        std::array::from_fn(|stage| {
            (NAMES[stage], total[stage], (total[stage] - before[stage]).div_duration_f64(recent))
        })
    }

    /// Charges the time since the last call.
    pub(super) fn charge(&mut self, now: Instant) {
        if let Some(stage) = self.awaited() {
            self.charged.1[stage as usize] += now - self.charged.0;
        }
        self.charged.0 = now;
        if now - self.earlier[1].0 >= PERIOD {
            self.earlier = [self.earlier[1], self.charged];
        }
    }

    fn awaited(&self) -> Option<Stage> {
        match (self.decoder.0, self.reader.0) {
            (Decoding::Working, _) => Some(Stage::Decoder),
            (Decoding::WaitingForSink | Decoding::WaitingForRegistry, _) => Some(Stage::Sink),
            (Decoding::WaitingForStore, _) => Some(Stage::State),
            (Decoding::Idle, Reading::Receiving | Reading::Reconnecting) => Some(Stage::Source),
            (Decoding::Idle, Reading::Idle | Reading::HeldBack) => self.sink.map(|_| Stage::Sink),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn each_moment_goes_to_the_stage_that_is_waited_for() {
        let start = Instant::now();
        let mut stages = Stages::new(start);
        stages.set_reading(Reading::Receiving, start);
        stages.set_decoding(Decoding::Working, start + SECOND);
        stages.set_decoding(Decoding::WaitingForSink, start + 2 * SECOND);
        assert_eq!(stages.busy(start + 4 * SECOND).map(|(_, _, share)| share), [0.25, 0.25, 0.5, 0.0]);
        (5..30).for_each(|second| stages.charge(start + second * SECOND));
        assert_eq!(stages.busy(start + 30 * SECOND)[2], ("sink", 28 * SECOND, 1.0));
    }

    #[test]
    fn a_reader_is_stalled_by_silence_but_not_by_the_sink() {
        let start = Instant::now();
        let (mut stages, later) = (Stages::new(start), start + 20 * SECOND);
        assert_eq!(stages.stall(SECOND, later), None);
        stages.set_reading(Reading::Idle, start);
        stages.set_reading(Reading::Reconnecting, later);
        assert_eq!(stages.stall(SECOND, later), Some(Stall::Reader(20 * SECOND)));
        stages.set_reading(Reading::HeldBack, later);
        stages.await_sink(later);
        assert_eq!(stages.stall(SECOND, later + SECOND), Some(Stall::Sink(SECOND)));
        stages.note_sink_progress(true, later + SECOND);
        assert_eq!(stages.stall(SECOND, later + SECOND), None);
    }
}
