//! The destinations of rowtide's messages, behind one trait.
//!
//! Each has a module, whose [`SinkSpec`] reads its options into a [`SinkConfig`], which opens a [`Sink`].

mod backoff;
mod broker;
mod discard;
pub mod file;
mod in_flight;
#[cfg_attr(not(feature = "kafka"), path = "kafka/spec.rs")]
pub mod kafka;
#[cfg_attr(not(feature = "nats"), path = "nats/spec.rs")]
pub mod nats;
mod notes;
pub mod options;
mod pipe;
#[cfg_attr(not(feature = "rabbitmq"), path = "rabbitmq/spec.rs")]
pub mod rabbitmq;
mod readback;
#[cfg_attr(not(feature = "redis"), path = "redis/spec.rs")]
pub mod redis;
#[cfg_attr(not(feature = "rocketmq"), path = "rocketmq/spec.rs")]
pub mod rocketmq;
mod sink;
mod spec;
mod stdout;
mod topic_survey;

pub use backoff::Backoff;
#[cfg(feature = "pipelined")]
pub use broker::pipelined::{Endpoint, Login};
pub use in_flight::{Deferred, InFlight, Parcel, Progress};
pub use notes::{NoteStore, Notes};
pub use readback::{Kept, Lane, Patience, Readback, ReadbackError, Visit};
pub use sink::{Sink, SinkError};
pub use spec::{Carryover, OpenReadback, Output, SinkConfig, SinkContext, SinkSpec, StreamMode, SurveyTopics};
pub use topic_survey::TopicSurvey;
