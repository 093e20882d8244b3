//! The publisher for NATS.
//!
//! Core NATS stores nothing. A round ends with a `PING`, whose answer shows that the server has read all of it. Before
//! that, the server says of each message that asks for a reply if it has no subscriber. A client cannot have another
//! connection closed, so there is no fence.
//!
//! JetStream answers each message, and may refuse or lose one and take the next. So each message but a round's first names
//! what its stream must end with, and the stream refuses it otherwise. `chain` has the two ways of naming that.
//! Of a round that arrives late, it thus takes only a first message, which `fence` shuts out.
//!
//! The crate `async-nats` is not used, because it cannot keep that order. It closes a connection without a reset, so the
//! system goes on sending old messages behind newer ones. And its `flush` waits for no `PONG`, so nothing confirms a
//! message of core NATS.

mod chain;
mod config;
mod connection;
mod core;
mod fence;
mod headers;
mod jetstream;
mod nkey;
mod options;
mod publisher;
mod spec;
mod wire;

pub use options::{NKey, NatsOptions};
pub(crate) use publisher::NatsPublisher;
pub use spec::*;
