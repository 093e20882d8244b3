//! Reading one of Connect's topics, in the cluster that the stream delivers to.

use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::time::Duration;

use rowtide_engine::Config;
use rowtide_engine::error::{Error, ErrorKind, Result};
use rowtide_sinks::{NoteStore, Patience, ReadbackError, SinkError};
use rowtide_state::StoredNote;

use crate::refusal;

const PATIENCE: Duration = Duration::from_secs(30);

/// Shows `visit` the key and the value of each record. A tombstone's value is empty.
pub(super) fn read(topic: &str, config: &Config, visit: &mut dyn FnMut(&[u8], &[u8])) -> Result<()> {
    let failure = |error: ReadbackError| Error::new(ErrorKind::Sink, error);
    let kafka = config.producer.readback().ok_or_else(|| refusal(format!("{topic:?} needs --producer=kafka")))?;
    let patience = Patience { time: PATIENCE, is_stopping: Arc::new(|| false) };
    let mut reader = kafka.open_readback(&NoNotes, patience).map_err(failure)?;
    let lanes = reader.lanes(&[topic.to_owned()]).map_err(failure)?;
    if lanes.is_empty() {
        return Err(refusal(format!(
            "Kafka has no topic {topic:?}. Give the takeover options the worker's `offset.storage.topic`, and the \
             connector's `schema.history.internal.kafka.topic`"
        )));
    }
    let read = reader.read(&lanes, &mut |record| {
        visit(record.key, record.body);
        Continue(())
    });
    read.map_err(failure)
}

/// Kafka's reader needs none.
struct NoNotes;

impl NoteStore for NoNotes {
    fn read(&self, _: &str) -> Result<Option<StoredNote>, SinkError> {
        Ok(None)
    }

    fn write(&self, _: &str, _: StoredNote) -> Result<(), SinkError> {
        Ok(())
    }
}
