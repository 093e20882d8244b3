//! Which topics keep only the last message under each key.

use std::fmt;
use std::sync::Arc;

type Ask = dyn Fn(&str) -> bool + Send + Sync;

/// Asks a broker whether it compacts a topic. By default none is compacted.
#[derive(Clone, Default)]
pub struct Compaction(Option<Arc<Ask>>);

impl Compaction {
    /// For a broker of which `ask` knows.
    pub fn new(ask: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(ask)))
    }

    /// Whether `topic` is compacted, or will be once it has been created. Where the broker does not tell, it may be,
    /// and the answer is yes.
    ///
    /// The first call for a topic waits for the broker, so it belongs where a plan is made.
    pub fn applies_to(&self, topic: &str) -> bool {
        self.0.as_ref().is_some_and(|ask| ask(topic))
    }
}

impl fmt::Debug for Compaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Compaction")
    }
}

/// It is no setting, so it makes no two configurations differ.
impl PartialEq for Compaction {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Compaction {}
