//! The link to NATS.
//!
//! Core NATS stores nothing. A flight ends with a `PING`, whose answer shows that the server has read all of it.
//!
//! JetStream answers each message, and may refuse or lose one and take the next. So each message but a flight's first names
//! what its stream must end with, and the stream refuses it otherwise. [`chain`] has the two ways of naming that.

mod chain;
mod connection;
mod jetstream;
mod link;
mod options;

pub(crate) use link::NatsLink;
pub use options::NatsOptions;
