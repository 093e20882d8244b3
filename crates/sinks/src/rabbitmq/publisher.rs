//! Rounds with publisher confirms.

use std::collections::BTreeSet;
use std::mem;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{Either, select};
use futures_util::stream::BoxStream;
use lapin::options::ConfirmSelectOptions;
use lapin::types::{AMQPValue, FieldTable, ShortString, is_sendable_short_string};
use lapin::{ConnectionState, ErrorKind, Event};
use rowtide_change::Headers;
use tokio::time::{Instant, sleep_until, timeout};
use tracing::warn;

use super::RabbitMqOptions;
use super::round::{Refusals, Round};
use super::session::{
    ACCESS_REFUSED, CLOSED_AFTER, NOT_FOUND, PRECONDITION_FAILED, RESOURCE_LOCKED, Session, code, explain, words,
};
use crate::broker::pipelined::{
    Attempt, PublishError, Publisher, Rejection, Report, WaitReason, quoted, size_of_headers, unreserved,
};

/// A larger message leads its round. If it is too large the broker closes the channel, and would confirm none before it.
const LARGE_BYTES: usize = 64 << 10;
/// How many routing keys without a queue are named in the log, for each connection.
const MAX_NAMED_KEYS: usize = 100;
/// How long the tasks of `lapin` run on an idle connection. That is enough to send a heartbeat, and to read what has come.
const KEEP_ALIVE_TIME: Duration = Duration::from_millis(1);

pub(crate) struct RabbitPublisher {
    options: RabbitMqOptions,
    session: Session,
    events: Events,
    round: Round,
    /// The routing keys that the log has named.
    named_keys: BTreeSet<String>,
    has_fallen_silent: bool,
}

/// What the broker says unasked.
struct Events {
    stream: BoxStream<'static, Event>,
    /// Why the broker has stopped reading, while it has.
    blocked: Option<String>,
}

impl Publisher for RabbitPublisher {
    type Options = RabbitMqOptions;
    /// When the broker will have closed the last connection, if that has fallen silent.
    type Fence = Option<Instant>;

    const BROKER: &'static str = "RabbitMQ";
    const TOPIC_TERM: &'static str = "routing key";

    fn servers(options: &RabbitMqOptions) -> String {
        options.endpoint.to_string()
    }

    fn waits_for_receivers(options: &RabbitMqOptions) -> bool {
        options.waits_for_bindings
    }

    async fn connect(options: &RabbitMqOptions, attempt: Attempt<'_, Self::Fence>) -> Result<Self, PublishError> {
        let mut session = Session::open(options).await?;
        let events = Events { stream: session.connection.events_listener().boxed(), blocked: None };
        if let Some(declaration) = &options.declaration {
            let declared = session.declare_exchange(&options.exchange, declaration).await;
            declared.map_err(|error| session.explain_declaration(&error))?;
        }
        if let Err(failure) = fence(&mut session, &attempt).await {
            if matches!(failure, PublishError::Retry(_)) {
                session.close().await;
            }
            return Err(failure);
        }
        let selected = session.channel.confirm_select(ConfirmSelectOptions::default()).await;
        selected.map_err(|error| explain(&session.socket, &error, None))?;
        Ok(Self {
            options: options.clone(),
            session,
            events,
            round: Round::default(),
            named_keys: BTreeSet::new(),
            has_fallen_silent: false,
        })
    }

    async fn check(options: &RabbitMqOptions) -> Result<(), PublishError> {
        let mut session = Session::open(options).await?;
        let outcome = match (session.find_exchange(&options.exchange).await, &options.declaration) {
            // Declaring an exchange that is there changes nothing, and shows a clash.
            (Ok(()), Some(declaration)) => session.declare_exchange(&options.exchange, declaration).await,
            (Err(error), Some(_)) if code(&error) == Some(NOT_FOUND) => Ok(()),
            (Err(error), None) if code(&error) == Some(ACCESS_REFUSED) => Ok(()),
            (outcome, _) => outcome,
        };
        let outcome = outcome.map_err(|error| session.explain_declaration(&error));
        session.close().await;
        outcome
    }

    #[inline]
    fn add(&mut self, key: &str, headers: Headers<'_>, body: &[u8]) -> Result<bool, Rejection> {
        if !is_sendable_short_string(key) {
            let why = "that has more than 255 bytes, or a NUL. Shorten rabbitmq_routing_key_template";
            return Err(Rejection::invalid_topic(why.to_owned()));
        }
        if body.len() > LARGE_BYTES && self.round.len() > 0 {
            return Ok(false);
        }
        let table = if headers.is_empty() { None } else { Some(self.header_table(headers)?) };
        self.round.add(ShortString::truncated(key), table, body);
        Ok(true)
    }

    async fn send(&mut self, report: &mut Report, wait_reason: &WaitReason) -> Result<(), PublishError> {
        let round = mem::take(&mut self.round);
        let outcome = {
            let publishing = pin!(round.publish(&self.session.channel, &self.options));
            let closing = pin!(self.events.until_closed(&self.session, wait_reason));
            match select(publishing, closing).await {
                Either::Left((outcome, _)) => outcome,
                Either::Right((error, _)) => Err(error),
            }
        };
        match outcome {
            Ok(refusals) => self.settle(&round, &refusals, report),
            Err(error) => {
                report.rejected.extend(oversized(&round, &error));
                Err(self.explain(&error))
            }
        }
    }

    async fn keep_alive(&mut self) -> Result<(), PublishError> {
        let closed = timeout(KEEP_ALIVE_TIME, self.events.until_closed(&self.session, &WaitReason::default())).await;
        closed.map_or(Ok(()), |error| Err(self.explain(&error)))
    }

    async fn close(self) {
        self.session.close().await;
    }

    fn abandon(self) -> Self::Fence {
        self.has_fallen_silent.then(|| Instant::now() + CLOSED_AFTER)
    }
}

impl RabbitPublisher {
    fn header_table(&self, headers: Headers<'_>) -> Result<FieldTable, Rejection> {
        /// More than the rest of the frame takes.
        const FRAME_BYTES: usize = 64;
        /// More than the lengths and the type of one header take.
        const ENTRY_BYTES: usize = 8;
        // The broker would close the connection. A limit of 0 is none.
        let limit = self.session.connection.configuration().frame_max() as usize;
        if (1..FRAME_BYTES + headers.count() * ENTRY_BYTES + size_of_headers(headers)).contains(&limit) {
            return Err(Rejection::too_large(format!(
                "its headers have to fit the broker's frame_max of {limit} bytes"
            )));
        }
        let mut table = FieldTable::default();
        for (name, value) in headers {
            // These two name further routing keys.
            let name = unreserved(name, matches!(name, "CC" | "BCC")).replace('\0', "_");
            table.insert(ShortString::truncated(&name), AMQPValue::LongString(value.into()));
        }
        Ok(table)
    }

    /// Nothing counts as confirmed from the first message on that has not arrived, or may not have.
    fn settle(&mut self, round: &Round, refusals: &Refusals, report: &mut Report) -> Result<(), PublishError> {
        let mut problem = None;
        report.settled = round.len();
        if let Some(index) = refusals.first_nack {
            report.settled = index;
            report.reorder_risk = Some("a queue of RabbitMQ rejects messages");
            problem = Some("rejects a message, as it does when a queue is full or has failed".to_owned());
        }
        for key in &refusals.unbound_keys {
            let exchange = &self.options.exchange;
            let unbound =
                format!("has no queue bound to the exchange {exchange:?} for the routing key {:?}", key.as_str());
            if self.options.waits_for_bindings {
                report.settled = report.settled.min(round.position_of_key(key).unwrap_or(0));
                problem.get_or_insert(format!("{unbound}. Bind one, or set rabbitmq_unroutable=drop"));
            } else if self.named_keys.len() < MAX_NAMED_KEYS && self.named_keys.insert(key.to_string()) {
                warn!("RabbitMQ {unbound}, and drops such messages, as rabbitmq_unroutable asks");
            }
        }
        problem.map_or(Ok(()), |problem| Err(PublishError::Retry(self.session.socket.says(problem))))
    }

    fn explain(&mut self, error: &lapin::Error) -> PublishError {
        self.has_fallen_silent = matches!(error.kind(), ErrorKind::MissingHeartbeatError);
        let remedy = "Let the user write to rabbitmq_exchange, with these routing keys";
        explain(&self.session.socket, error, (code(error) == Some(ACCESS_REFUSED)).then_some(remedy))
    }
}

impl Events {
    /// Returns why the connection has ended, and meanwhile tells `wait_reason` if the broker blocks us.
    async fn until_closed(&mut self, session: &Session, wait_reason: &WaitReason) -> lapin::Error {
        loop {
            wait_reason.set(self.blocked.clone());
            match self.stream.next().await {
                Some(Event::ConnectionBlocked(reason)) => {
                    let reason = quoted(reason.as_bytes());
                    self.blocked = Some(session.socket.says(format_args!("blocks its publishers ({reason})")));
                }
                Some(Event::ConnectionUnblocked) => self.blocked = None,
                // The error of a channel may be an earlier one's. That of the present one shows in the confirms.
                Some(Event::Error(error)) if !error.is_amqp_soft_error() => return error,
                Some(_) => {}
                None => return ErrorKind::InvalidConnectionState(ConnectionState::Closed).into(),
            }
        }
    }
}

/// The message of `round` that `error` calls too large. The broker tells which it is only by its size.
fn oversized(round: &Round, error: &lapin::Error) -> Option<(usize, Rejection)> {
    if code(error) != Some(PRECONDITION_FAILED) {
        return None;
    }
    let words = words(error);
    let size = words.split_once("message size ")?.1.split(' ').next()?.parse().ok()?;
    let why = format!("it answers {words:?}. It has to fit the broker's max_message_size");
    Some((round.position_of_size(size)?, Rejection::too_large(why)))
}

/// Fails while the broker has an earlier connection of the stream.
async fn fence(session: &mut Session, attempt: &Attempt<'_, Option<Instant>>) -> Result<(), PublishError> {
    let name = attempt.name;
    let Err(error) = session.declare_exclusive_queue(name).await else { return Ok(()) };
    match code(&error) {
        Some(RESOURCE_LOCKED) => Err(PublishError::Retry(session.socket.says(format_args!(
            "still has an earlier connection of this stream, which holds the queue {name:?} and has to end first"
        )))),
        // The second is for a limit on the number of queues.
        Some(ACCESS_REFUSED | PRECONDITION_FAILED) => {
            if attempt.turn == 0 {
                warn!(
                    "RabbitMQ refuses the queue that shuts rowtide's earlier connections out ({}), so one that has \
                     stalled could put old messages behind newer ones. Let the user configure the queue {name:?}",
                    words(&error)
                );
            }
            // Without the queue, only time tells that the last connection has ended.
            if let Some(closed) = attempt.fence {
                sleep_until(*closed).await;
            }
            session.reopen_channel().await.map_err(|error| explain(&session.socket, &error, None))
        }
        _ => Err(explain(&session.socket, &error, None)),
    }
}
