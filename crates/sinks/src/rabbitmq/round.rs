//! The messages that are published together, and their confirms.

use std::ops::Range;

use futures_util::FutureExt;
use futures_util::future::maybe_done;
use lapin::options::BasicPublishOptions;
use lapin::types::{FieldTable, ShortString};
use lapin::{BasicProperties, Channel, Confirmation};

use super::RabbitMqOptions;

const PERSISTENT: u8 = 2;

#[derive(Default)]
pub(super) struct Round {
    /// Each routing key, the headers if there are any, and where the body is in `bodies`.
    messages: Vec<(ShortString, Option<FieldTable>, Range<usize>)>,
    bodies: Vec<u8>,
}

/// What the broker has said of a round's messages, beside confirming them.
#[derive(Default)]
pub(super) struct Refusals {
    /// The position of the first that a queue has rejected.
    pub(super) first_nack: Option<usize>,
    /// The routing keys of those that no queue is bound for. `lapin` attaches a returned message to whichever confirm comes
    /// next, so their positions are not known.
    pub(super) unbound_keys: Vec<ShortString>,
}

impl Round {
    pub(super) fn len(&self) -> usize {
        self.messages.len()
    }

    #[inline]
    pub(super) fn add(&mut self, key: ShortString, headers: Option<FieldTable>, body: &[u8]) {
        let start = self.bodies.len();
        self.bodies.extend_from_slice(body);
        self.messages.push((key, headers, start..self.bodies.len()));
    }

    pub(super) fn position_of_key(&self, key: &ShortString) -> Option<usize> {
        self.messages.iter().position(|(other, ..)| other == key)
    }

    pub(super) fn position_of_size(&self, bytes: usize) -> Option<usize> {
        self.messages.iter().position(|(.., body)| body.len() == bytes)
    }

    /// Publishes all, and waits for every confirm.
    pub(super) async fn publish(&self, channel: &Channel, options: &RabbitMqOptions) -> lapin::Result<Refusals> {
        let exchange = ShortString::truncated(&options.exchange);
        let flags = BasicPublishOptions { mandatory: true, immediate: false };
        let mut properties = BasicProperties::default();
        if options.is_persistent {
            properties = properties.with_delivery_mode(PERSISTENT);
        }
        let mut writes = Vec::with_capacity(self.len());
        for (key, headers, body) in &self.messages {
            let body = &self.bodies[body.clone()];
            let properties = match headers {
                Some(headers) => properties.clone().with_headers(headers.clone()),
                None => properties.clone(),
            };
            let write = channel.basic_publish(exchange.clone(), key.clone(), flags, body, properties);
            let mut write = Box::pin(maybe_done(write));
            // The first poll queues the message, and so settles the order. Awaiting it would cost a write for each.
            write.as_mut().now_or_never();
            writes.push(write);
        }

        let mut refusals = Refusals::default();
        for (index, mut write) in writes.into_iter().enumerate() {
            write.as_mut().await;
            let confirmation = match write.as_mut().take_output() {
                Some(confirm) => confirm?.await?,
                None => Confirmation::Nack(None),
            };
            if !confirmation.is_ack() {
                refusals.first_nack.get_or_insert(index);
            }
            if let Some(returned) = confirmation.take_message()
                && !refusals.unbound_keys.contains(&returned.routing_key)
            {
                refusals.unbound_keys.push(returned.delivery.routing_key);
            }
        }
        Ok(refusals)
    }
}
