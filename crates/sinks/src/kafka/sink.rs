//! The producer as the pipeline sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Instant;

use parking_lot::Mutex;
use rowtide_monitor::Diagnostic;

use super::admin::Admin;
use super::compaction::Link;
use super::diagnostic::RoundTrip;
use super::dispatch::Dispatcher;
use super::position::PositionTopic;
use super::profile::Profile;
use super::rejected::KafkaCarryover;
use super::session::Session;
use super::topics::{TopicNames, Topics};
use super::transport::KafkaTransport;
use super::{KafkaOptions, transaction, transactional_id};
use crate::broker::{Halt, RejectionPolicy, Signals, Watchdog, deliver};
use crate::{Notes, Parcel, Sink, SinkContext, SinkError};

/// A message on its way is in memory up to this many times: in its parcel, in the client's queue, and in a request.
const COPIES: usize = 3;

/// `--producer=kafka`.
pub(super) struct KafkaSink {
    /// Until `deliver` takes it.
    transport: Mutex<Option<KafkaTransport>>,
    carryover: Arc<KafkaCarryover>,
    is_aborted: Arc<AtomicBool>,
    in_flight_bytes: usize,
    is_transactional: bool,
    delivered_to: Option<Vec<u8>>,
    diagnostic: Arc<RoundTrip>,
}

impl KafkaSink {
    /// Makes a producer. With transactions it also waits for Kafka, fences older instances and reads any position.
    ///
    /// # Errors
    /// If the settings do not work, or Kafka refuses what transactions need.
    pub(super) fn open(options: &KafkaOptions, context: SinkContext) -> Result<Self, SinkError> {
        let SinkContext { stream_id, metrics, carryover, notes, is_stopping } = context;
        let carryover: Arc<KafkaCarryover> = carryover.get();
        let settings = &options.settings;
        let main_topic = options.addressing.topic.literal();
        let signals = Signals::new(is_stopping);
        let connect = |id_ending: &str| {
            let mut watchdog =
                Watchdog::new("Kafka", settings.bootstrap_servers(), options.ack_timeout, signals.clone());
            if options.is_transactional() {
                if options.ack_timeout.is_some() {
                    // No message can be sent, let alone acknowledged, before the takeover has passed.
                    watchdog.arm(Instant::now());
                }
                watchdog.restart();
            }
            let profile = Profile::new(options, &format!("{stream_id}{id_ending}"))?;
            let mut session = Session::new(profile, watchdog, carryover.batch_bytes())?;
            session.logins.have_succeeded = carryover.has_logged_in.load(Ordering::Relaxed);
            Ok::<_, Halt>(session)
        };
        if let Notes::Own(note_store) = notes
            && options.is_transactional()
            && carryover.id_ending.get().is_none()
        {
            let fence = |earlier: &str| transaction::take_over(&mut connect(earlier)?, main_topic);
            let ending = transactional_id::ending(&*note_store, options.takes_turns, fence)?;
            carryover.id_ending.get_or_init(|| ending);
        }
        let mut session = connect(carryover.id_ending.get().map_or("", String::as_str))?;
        let admin = Arc::new(Admin::new(settings).map_err(Halt::from)?);

        let positions =
            options.exactly_once.then(|| PositionTopic::new(&options.position_topic, stream_id, Arc::clone(&admin)));
        let mut delivered_to = None;
        if let Some(positions) = &positions {
            positions.prepare(&mut session)?;
            transaction::take_over(&mut session, Some(&options.position_topic))?;
            delivered_to = positions.read(&mut session, settings)?;
        } else if options.is_transactional() {
            transaction::take_over(&mut session, main_topic)?;
        }
        carryover.has_logged_in.fetch_or(options.is_transactional(), Ordering::Relaxed);

        let names = TopicNames::new(Mutex::new(main_topic.map(str::to_owned).into_iter().collect()));
        let topics = Topics::new(Arc::clone(&admin), Arc::clone(&names), options);
        options.policies.connect(Link {
            admin: Arc::downgrade(&admin),
            servers: settings.bootstrap_servers().to_owned(),
            ack_timeout: options.ack_timeout,
            signals: signals.clone(),
        });
        let rejected = carryover.take(delivered_to.as_deref());
        let policy = RejectionPolicy { skips_failures: options.skips_failures, metrics };
        let dispatcher = Dispatcher { session, topics, rejected, policy };
        Ok(Self {
            transport: Mutex::new(Some(KafkaTransport::new(dispatcher, positions, main_topic))),
            carryover,
            is_aborted: signals.is_aborted,
            in_flight_bytes: settings.buffer_bytes() / COPIES,
            is_transactional: options.is_transactional(),
            delivered_to,
            diagnostic: Arc::new(RoundTrip::new(settings.bootstrap_servers(), admin, names)),
        })
    }
}

impl Sink for KafkaSink {
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError> {
        let mut transport = self.transport.lock().take().ok_or(Halt::Stopped("Kafka"))?;
        let outcome = deliver(&mut transport, parcels);
        self.carryover.keep(transport.dispatcher.rejected);
        outcome
    }

    fn abort(&self) {
        self.is_aborted.store(true, Ordering::Relaxed);
    }

    fn in_flight_bytes(&self) -> usize {
        self.in_flight_bytes
    }

    fn wants_resume_points(&self) -> bool {
        self.is_transactional
    }

    fn delivered_to(&self) -> Option<&[u8]> {
        self.delivered_to.as_deref()
    }

    fn diagnostic(&self) -> Option<Arc<dyn Diagnostic>> {
        Some(Arc::clone(&self.diagnostic) as Arc<dyn Diagnostic>)
    }
}
