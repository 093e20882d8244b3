//! The producer as the pipeline sees it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{panic, thread};

use rowtide_monitor::{Diagnostic, Metrics};
use tokio::runtime;
use tokio::sync::mpsc::UnboundedSender;

use super::RocketMqOptions;
use super::diagnostic::RoundTrip;
use super::error::Fault;
use super::layout_store::LayoutStore;
use super::transport::{Event, RocketMqTransport};
use crate::broker::{RejectionPolicy, Signals, Watchdog, deliver};
use crate::{Notes, Parcel, Sink, SinkContext, SinkError};

/// How soon a failure is noticed while no parcel comes.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

/// `--producer=rocketmq`.
pub(super) struct RocketMqSink {
    options: Arc<RocketMqOptions>,
    metrics: Arc<Metrics>,
    signals: Signals,
    notes: Notes,
    diagnostic: Arc<RoundTrip>,
}

impl RocketMqSink {
    /// Connects to nothing yet.
    pub(super) fn new(options: &RocketMqOptions, context: SinkContext) -> Self {
        Self {
            options: Arc::new(options.clone()),
            metrics: context.metrics,
            signals: Signals::new(context.is_stopping),
            notes: context.notes,
            diagnostic: Arc::new(RoundTrip { options: options.client.clone(), brokers: Arc::default() }),
        }
    }
}

impl Sink for RocketMqSink {
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError> {
        let options = &self.options;
        let policy = RejectionPolicy { skips_failures: options.skips_failures, metrics: Arc::clone(&self.metrics) };
        let watchdog =
            Watchdog::new("RocketMQ", &self.diagnostic.resource(), options.ack_timeout, self.signals.clone());
        let layouts = LayoutStore::open(self.notes.store().cloned())?;
        let brokers = Arc::clone(&self.diagnostic.brokers);
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(Fault::Start)?;
        let outcome = thread::scope(|scope| {
            let mut transport = RocketMqTransport::start(options, policy, watchdog, layouts, brokers, &runtime)?;
            let events = transport.reports.clone();
            let (sender, forwarded) = mpsc::channel();
            let run = move || deliver(&mut transport, &forwarded);
            let delivery =
                thread::Builder::new().name("rocketmq".to_owned()).spawn_scoped(scope, run).map_err(Fault::Start)?;
            forward(parcels, sender, &events);
            delivery.join().unwrap_or_else(|crash| panic::resume_unwind(crash))
        });
        // A resolver or the state store may hold one of its threads.
        runtime.shutdown_background();
        outcome
    }

    fn abort(&self) {
        self.signals.is_aborted.store(true, Ordering::Relaxed);
    }

    fn diagnostic(&self) -> Option<Arc<dyn Diagnostic>> {
        Some(Arc::clone(&self.diagnostic) as Arc<dyn Diagnostic>)
    }
}

/// Passes parcels on until they end, or delivery does. Each wakes the transport, which cannot wait on two channels.
fn forward(parcels: &Receiver<Parcel>, sender: Sender<Parcel>, events: &UnboundedSender<Event>) {
    while !events.is_closed() {
        match parcels.recv_timeout(WATCH_INTERVAL) {
            Ok(parcel) => {
                let _ = sender.send(parcel);
                let _ = events.send(Event::Input);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    drop(sender);
    let _ = events.send(Event::Input);
}
