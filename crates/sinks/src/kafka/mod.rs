//! The Kafka producer.
//!
//! What must hold: a parcel is acknowledged only when each of its messages has arrived or has been given up on openly,
//! and in each partition the first copies of messages stand in stream order.
//!
//! While all goes well the client library sees to both. It is idempotent and retries without end, and each message that
//! it reports as arrived counts its parcel down. When a batch fails for good, the library sends nothing further, and
//! the broker refuses the partition's later batches for the gap in their sequence numbers. (It can only once it knows
//! the producer, so a partition's first message goes alone.) In each partition, then, what has arrived comes before all
//! that has not. The sink takes every open message back, and has a new producer send them in their old order. A broker
//! fences the late requests of one producer by their sequence numbers, but not those of its predecessor, so the new one is
//! made only when each of those has been answered or has timed out.
//!
//! A crash leaves parcels unacknowledged, and the next start repeats them. `transaction` argues why it does not under
//! exactly-once, and `transactional_id` why a replaced leader writes nothing more.

mod admin;
mod compaction;
mod config;
mod creation;
mod diagnostic;
mod dispatch;
mod error;
mod logins;
mod position;
mod probe;
mod profile;
mod readback;
mod regrowth;
mod rejected;
mod reports;
mod session;
mod settings;
mod sink;
mod size_limit;
mod spec;
mod topics;
mod transaction;
mod transactional_id;
mod transport;

pub use spec::*;

pub use settings::{KafkaOptions, KafkaSettings, SettingError, SettingNote};
