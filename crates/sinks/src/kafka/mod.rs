//! The Kafka producer.

mod settings;

pub use settings::{KafkaOptions, KafkaSettings, SettingError, SettingNote};
