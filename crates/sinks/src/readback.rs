//! Reading back what a destination holds. Nothing is created, joined or committed there.
#![cfg_attr(
    not(all(feature = "kafka", feature = "rocketmq")),
    allow(dead_code, reason = "only these brokers are read")
)]

use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(100);
/// How far apart two times may be that were not taken in the order of the stream.
pub(crate) const LOOSE_CLOCK_MS: u64 = 1000;

/// A destination that keeps its messages.
pub trait Readback {
    /// The name of the topic that gets the messages which are addressed to `text`.
    fn topic_named(&self, text: &str) -> String {
        text.to_owned()
    }

    /// The lanes of `topics`, with all that has been acknowledged by now. A topic that does not exist has none.
    fn lanes(&mut self, topics: &[String]) -> Result<Vec<Lane>, ReadbackError>;

    /// Shows `visit` the committed messages of `lanes`, those of each in their order, until it breaks off.
    fn read(&mut self, lanes: &[Lane], visit: &mut Visit<'_>) -> Result<(), ReadbackError>;

    /// Of two messages that have been read from different lanes, the one whose time is later by more than this was
    /// sent later.
    fn clock_slack_ms(&self) -> u64;
}

/// Is shown the messages that are read back.
pub type Visit<'a> = dyn FnMut(Kept<'_>) -> ControlFlow<()> + 'a;

/// Where messages keep their order: a partition, a queue or a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lane {
    /// Its topic.
    pub topic: String,
    /// The name of its broker, where each numbers its own.
    pub broker: String,
    /// Its number.
    pub number: u32,
    /// Those that it holds. They start above 0 once older messages have been deleted.
    pub offsets: Range<u64>,
}

/// A message that has been read back.
#[derive(Debug, Clone, Copy)]
pub struct Kept<'a> {
    /// The index of its lane among those that are read.
    pub lane: usize,
    /// Its place there.
    pub offset: u64,
    /// When it was sent; 0 if that is not kept.
    pub time_ms: u64,
    /// Its key in Kafka, and else empty.
    pub key: &'a [u8],
    /// The message.
    pub body: &'a [u8],
}

/// Why a destination cannot be read, with the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReadbackError(pub(crate) String);

/// How long a broker is waited for.
#[derive(Clone)]
pub struct Patience {
    /// The longest that it may fail or be silent.
    pub time: Duration,
    /// Ends any wait.
    pub is_stopping: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Patience {
    pub(crate) fn has_run_out(&self, since: Instant) -> bool {
        since.elapsed() > self.time || (self.is_stopping)()
    }

    /// Repeats `attempt` while its inner error, which may pass, says why.
    pub(crate) fn persist<T>(
        &self,
        mut attempt: impl FnMut() -> Result<Result<T, String>, ReadbackError>,
    ) -> Result<T, ReadbackError> {
        let began = Instant::now();
        loop {
            match attempt()? {
                Ok(value) => return Ok(value),
                Err(why) if self.has_run_out(began) => return Err(ReadbackError(why)),
                Err(_) => thread::sleep(PAUSE_BETWEEN_TRIES),
            }
        }
    }
}
