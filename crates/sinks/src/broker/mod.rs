//! What the sinks for brokers have in common: how long they wait, and what becomes of a message that is refused.

#[cfg(feature = "pipelined")]
pub(crate) mod pipelined;
mod refusal;
mod vigil;
mod window;

use std::time::Duration;

pub(crate) use refusal::{Fate, TOO_LARGE};
pub(crate) use vigil::{Impatience, Signals, Vigil};
pub(crate) use window::{Ticket, Window};

/// The reasons to stop that are the same for every broker.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DeliveryFault {
    #[error(
        "cannot deliver {0}. To leave a skeleton of it in another topic instead, set dead_letter_topic; to skip it, \
         set ignore_producer_error=true"
    )]
    Refused(String),
    #[error(
        "cannot deliver {0}. Its dead letter is refused too, so check the limits of dead_letter_topic. To skip the \
         message, set ignore_producer_error=true"
    )]
    DeadLetterRefused(String),
    #[error(
        "{broker} has not acknowledged a message within producer_ack_timeout ({} ms){clue}. Check the brokers, and start \
         again. Without that option rowtide waits for as long as it takes",
        .limit.as_millis()
    )]
    AckTimeout { broker: &'static str, limit: Duration, clue: String },
}
