//! The destinations of rowtide's messages, behind one trait.

mod broker;
mod discard;
mod file;
mod in_flight;
#[cfg(feature = "kafka")]
mod kafka;
mod notebook;
mod rocketmq;
mod sink;
mod stdout;

pub use discard::DiscardSink;
pub use file::FileSink;
pub use in_flight::{Deferred, InFlight, Parcel, Progress, Receipt};
#[cfg(feature = "kafka")]
pub use kafka::{
    KafkaContext, KafkaFailure, KafkaLessons, KafkaOptions, KafkaSettings, KafkaSink, SettingError, SettingNote,
};
pub use notebook::{Note, Notebook};
pub use rocketmq::{RocketMqFailure, RocketMqOptions, RocketMqSink};
pub use sink::{Sink, SinkError};
pub use stdout::StdoutSink;
