//! `--producer=none`.

use crate::{Parcel, Sink, SinkError};

/// Acknowledges every message, and sends none.
#[derive(Debug, Default)]
pub struct DiscardSink;

impl Sink for DiscardSink {
    fn send(&self, parcel: Parcel) -> Result<(), SinkError> {
        parcel.acknowledge();
        Ok(())
    }
}
