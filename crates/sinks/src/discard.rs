//! `--producer=none`.

use std::sync::mpsc::Receiver;

use crate::sink::write_each;
use crate::{Parcel, Sink, SinkError};

/// Acknowledges every message, and sends none.
#[derive(Debug, Default)]
pub struct DiscardSink;

impl Sink for DiscardSink {
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError> {
        write_each(parcels, |_| Ok(()))
    }
}
