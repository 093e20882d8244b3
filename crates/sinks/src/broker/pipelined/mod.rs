//! The producer for brokers that take messages down one connection: Redis, RabbitMQ and NATS.
//!
//! What must hold: a parcel is acknowledged only when the broker has confirmed each of its messages, or one has been given
//! up on openly; and the first copies of messages stand in stream order.
//!
//! Messages wait in one queue. The oldest go together, as a *round*, and the next round leaves only when that one has
//! been answered. A message leaves the queue only when it and all before it are confirmed, so whatever goes wrong, the
//! next round starts at the oldest unconfirmed message. Nothing below this module reconnects or keeps a message for later.
//!
//! A round on a connection that was given up may yet arrive, and would put old messages behind newer ones. So that
//! connection is reset, which drops what this machine still holds of it, and each [`Publisher`] fences it at the broker, as far
//! as the protocol allows, before it sends anything on the next.
//!
//! That leaves a failure in the middle of a round, after which later messages must not succeed. Each [`Publisher`] has its
//! own means against that. Where the broker offers none, the publisher counts the later messages as unconfirmed, so that
//! their last copies are in order, and the transport sends one message at a time for a while.
#![cfg_attr(
    not(all(feature = "nats", feature = "rabbitmq", feature = "redis")),
    allow(unused, reason = "no broker needs all that is here")
)]

pub(crate) mod address;
pub(crate) mod config;
mod diagnostic;
mod endpoint;
mod error;
mod headers;
mod pace;
mod publisher;
mod queue;
mod receivers;
mod sink;
mod socket;
mod transport;

pub use endpoint::{Endpoint, Login};
pub(crate) use error::{PublishError, quoted};
pub(crate) use headers::{size_of_headers, unreserved};
pub(crate) use publisher::{Attempt, Publisher, Rejection, Report, WaitReason};
pub(crate) use socket::{Socket, SocketIo};
