//! How large a message may be, for a format that can choose how many rows it puts into one.

use std::fmt;
use std::sync::Arc;

type Ask = dyn Fn(&str) -> usize + Send + Sync;

/// Asks a broker for its limit. By default none is known.
#[derive(Clone, Default)]
pub struct SizeLimit(Option<Arc<Ask>>);

impl SizeLimit {
    /// For a broker of which `ask` knows.
    pub fn new(ask: impl Fn(&str) -> usize + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(ask)))
    }

    /// The most bytes of a message to `topic`. The first call for a topic waits for the broker.
    pub fn of(&self, topic: &str) -> Option<usize> {
        self.0.as_ref().map(|ask| ask(topic))
    }
}

impl fmt::Debug for SizeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SizeLimit")
    }
}

/// It is no setting, so it makes no two configurations differ.
impl PartialEq for SizeLimit {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for SizeLimit {}
