//! What an encoder may ask of the stream that it works for.

use std::sync::Arc;

use crate::EncodeError;

/// One try at getting a schema's id from its registry. It may take long, and is then given up.
pub type RegistryCall = Arc<dyn Fn() -> Result<u32, Setback> + Send + Sync>;

/// Why a try has failed, in whole sentences without the last full stop.
#[derive(Debug, Clone)]
pub enum Setback {
    /// A later one may succeed.
    Passing(String),
    /// None will. The text names the remedy.
    Lasting(String),
}

/// The stream, as its encoder sees it. No call is made for an ordinary row.
pub trait Host: Send {
    /// Tries until there is an id, a lasting setback, or a request to stop. The stream is held back meanwhile.
    fn call_registry(&self, call: RegistryCall) -> Result<u32, EncodeError>;

    /// Counts a change to many rows that its table's own topic cannot tell of.
    fn count_bulk_change(&self);
}
