//! The producer as the pipeline sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Instant;

use parking_lot::Mutex;
use rowtide_monitor::{Diagnostic, Metrics};
use uuid::Uuid;

use super::admin::Admin;
use super::courier::Courier;
use super::diagnostic::RoundTrip;
use super::dispatch::Dispatcher;
use super::error::{Halt, Step};
use super::link::Link;
use super::position::PositionTopic;
use super::profile::Profile;
use super::topics::{TopicNames, Topics};
use super::{KafkaLessons, KafkaOptions, transaction};
use crate::broker::{Signals, Vigil};
use crate::{Parcel, Sink, SinkError};

/// A message on its way is in memory up to this many times: in its parcel, in the client's queue, and in a request.
const COPIES: usize = 3;

/// What a [`KafkaSink`] needs of the stream that it serves.
pub struct KafkaContext {
    /// The id that the transactional id and the key of the position are made from.
    pub stream_id: Uuid,
    /// Counts the messages that are given up on.
    pub metrics: Arc<Metrics>,
    /// The same for every sink that the stream opens.
    pub lessons: Arc<KafkaLessons>,
    /// Whether the stream has been asked to stop, so that a broker that is silent is waited for no longer.
    pub is_stopping: Arc<dyn Fn() -> bool + Send + Sync>,
}

/// `--producer=kafka`.
pub struct KafkaSink {
    /// Until `deliver` takes it.
    courier: Mutex<Option<Courier>>,
    lessons: Arc<KafkaLessons>,
    is_aborted: Arc<AtomicBool>,
    in_flight_bytes: usize,
    is_exactly_once: bool,
    delivered_to: Option<Vec<u8>>,
    diagnostic: Arc<RoundTrip>,
}

impl KafkaSink {
    /// Makes a producer. Under exactly-once it also waits for Kafka, fences older instances and reads the position.
    ///
    /// # Errors
    /// If the settings do not work, or Kafka refuses what exactly-once needs.
    pub fn open(options: &KafkaOptions, context: KafkaContext) -> Result<Self, SinkError> {
        Ok(Self::connect(options, context)?)
    }

    fn connect(options: &KafkaOptions, context: KafkaContext) -> Step<Self> {
        let (KafkaContext { stream_id, metrics, lessons, is_stopping }, settings) = (context, &options.settings);
        let signals = Signals { is_stopping, is_aborted: Arc::default() };
        let vigil = Vigil::new("Kafka", settings.bootstrap_servers(), options.ack_timeout, signals.clone());
        let mut link = Link::new(Profile::new(options, stream_id)?, vigil, lessons.batch_bytes())?;
        let admin = Arc::new(Admin::new(settings)?);

        let positions =
            options.exactly_once.then(|| PositionTopic::new(&options.position_topic, stream_id, Arc::clone(&admin)));
        let mut delivered_to = None;
        if let Some(positions) = &positions {
            if options.ack_timeout.is_some() {
                // No message can be sent, let alone acknowledged, before this has passed.
                link.vigil.arm(Instant::now());
            }
            link.vigil.restart();
            positions.prepare(&mut link)?;
            transaction::take_over(&mut link, positions)?;
            delivered_to = positions.read(&mut link, settings)?;
        }

        let main_topic = options.addressing.topic.literal();
        let names = TopicNames::new(Mutex::new(main_topic.map(str::to_owned).into_iter().collect()));
        let topics = Topics::new(Arc::clone(&admin), Arc::clone(&names));
        let docket = lessons.take(delivered_to.as_deref());
        let dispatcher = Dispatcher { link, topics, docket, skips_failures: options.skips_failures, metrics };
        Ok(Self {
            courier: Mutex::new(Some(Courier::new(dispatcher, positions, main_topic))),
            lessons,
            is_aborted: signals.is_aborted,
            in_flight_bytes: settings.buffer_bytes() / COPIES,
            is_exactly_once: options.exactly_once,
            delivered_to,
            diagnostic: Arc::new(RoundTrip::new(settings.bootstrap_servers(), admin, names)),
        })
    }
}

impl Sink for KafkaSink {
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError> {
        let courier = self.courier.lock().take().ok_or(Halt::Stopped)?;
        let (outcome, docket) = courier.run(parcels);
        self.lessons.keep(docket);
        match outcome {
            Err(Halt::Stopped) => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    fn abort(&self) {
        self.is_aborted.store(true, Ordering::Relaxed);
    }

    fn in_flight_bytes(&self) -> usize {
        self.in_flight_bytes
    }

    fn is_exactly_once(&self) -> bool {
        self.is_exactly_once
    }

    fn delivered_to(&self) -> Option<&[u8]> {
        self.delivered_to.as_deref()
    }

    fn diagnostic(&self) -> Option<Arc<dyn Diagnostic>> {
        Some(Arc::clone(&self.diagnostic) as Arc<dyn Diagnostic>)
    }
}
