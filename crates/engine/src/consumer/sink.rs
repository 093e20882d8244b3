//! A consumer as one more [`Sink`].

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Instant;

use parking_lot::Mutex;
use rowtide_change::{Addressing, NumberStrings};
use rowtide_formats::{Format, typed};
use rowtide_sinks::{OpenReadback, Output, Parcel, Sink, SinkConfig, SinkContext, SinkError, SurveyTopics};
use tracing::warn;

use super::failure::guarded;
use super::session::Session;
use super::{Consumer, Context};
use crate::error::Cause;
use crate::{Config, Error};

/// What stands for the producer's name in the fleet.
const NAME: &str = "consumer";

/// Where a consumer stays while one sink after another is opened for it.
#[derive(Clone)]
struct ConsumerSlot {
    consumer: Arc<Mutex<Option<Box<dyn Consumer + Send>>>>,
    context: Context,
}

impl SinkConfig for ConsumerSlot {
    fn addressing(&self) -> Option<&Addressing> {
        None
    }

    fn open(&self, context: SinkContext) -> Result<Arc<dyn Sink>, SinkError> {
        Ok(Arc::new(ConsumerSink {
            slot: self.clone(),
            is_stopping: context.is_stopping,
            is_aborted: AtomicBool::new(false),
        }))
    }

    fn resource(&self) -> String {
        NAME.to_owned()
    }

    fn check(&self, _: Instant) -> Result<String, String> {
        Ok("there is nothing to check".to_owned())
    }

    fn topics(&self) -> Option<&dyn SurveyTopics> {
        None
    }

    fn readback(&self) -> Option<&dyn OpenReadback> {
        None
    }

    fn output(&self) -> Output {
        Output::Records
    }
}

impl fmt::Debug for ConsumerSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConsumerSlot").finish_non_exhaustive()
    }
}

/// Dropping it drops the consumer, once a sink that has been given up on is done with it.
pub(super) struct ConsumerGuard(ConsumerSlot);

impl ConsumerGuard {
    /// Makes `consumer` the producer of `config`, unless it would get rows that `config` means to mask or encrypt.
    pub(super) fn install(
        consumer: Box<dyn Consumer + Send>,
        config: &mut Config,
        context: Context,
    ) -> Result<Self, Error> {
        let unfit = [
            ("javascript", config.script.is_some()),
            ("outbox_table", config.output.outbox.is_some()),
            ("encrypt", config.output.encryption.is_some()),
            ("format", !matches!(config.output.format, Format::Maxwell(()) | Format::Typed(_))),
        ];
        if let Some((option, _)) = unfit.into_iter().find(|(_, is_set)| *is_set) {
            return Err(Cause::NotForConsumers(option).into());
        }
        config.output.format = Format::Typed(typed::Options { keep_binary: consumer.keep_binary() });
        let slot = ConsumerSlot { consumer: Arc::new(Mutex::new(Some(consumer))), context };
        config.producer = Arc::new(slot.clone());
        config.producer_name = NAME.to_owned();
        config.output.addressing = None;
        config.output.transaction_topic = None;
        config.output.routing.number_strings = NumberStrings::default();
        Ok(Self(slot))
    }
}

impl Drop for ConsumerGuard {
    fn drop(&mut self) {
        *self.0.consumer.lock() = None;
    }
}

struct ConsumerSink {
    slot: ConsumerSlot,
    is_stopping: Arc<dyn Fn() -> bool + Send + Sync>,
    is_aborted: AtomicBool,
}

impl Sink for ConsumerSink {
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError> {
        let mut held = self.slot.consumer.lock();
        let Some(consumer) = held.as_deref_mut() else { return Ok(()) };
        guarded("start", || consumer.start(&self.slot.context))?;
        let outcome = Session::new(consumer).run(parcels, &self.is_aborted);
        // No retry follows that would report it.
        if let Err(SinkError::Interrupted(failure)) = &outcome
            && (self.is_stopping)()
        {
            warn!("{failure}; the next start repeats what it has not committed");
        }
        let stopped = guarded("stop", || {
            consumer.stop();
            Ok(())
        });
        // Nothing is left that trying again could deliver.
        if let Err(panic) = stopped {
            warn!("{panic}");
        }
        outcome
    }

    fn abort(&self) {
        self.is_aborted.store(true, Ordering::Relaxed);
    }
}
