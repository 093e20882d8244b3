//! Rounds, with or without JetStream.

use rowtide_change::Headers;

use super::NatsOptions;
use super::connection::Connection;
use super::core::Core;
use super::fence::OpenIds;
use super::jetstream::{JetStream, find_stream};
use crate::broker::pipelined::{Attempt, PublishError, Publisher, Rejection, Report, WaitReason};

pub(crate) struct NatsPublisher {
    connection: Connection,
    mode: Mode,
}

enum Mode {
    Core(Core),
    JetStream(Box<JetStream>),
}

impl Publisher for NatsPublisher {
    type Options = NatsOptions;
    type Fence = OpenIds;

    const BROKER: &'static str = "NATS";
    const TOPIC_TERM: &'static str = "subject";

    fn servers(options: &NatsOptions) -> String {
        Vec::from_iter(options.servers.iter().map(|(endpoint, _)| endpoint.to_string())).join(",")
    }

    fn waits_for_receivers(options: &NatsOptions) -> bool {
        // JetStream has its own way of trying a new subject alone.
        options.waits_for_subscribers && options.jetstream.is_none()
    }

    async fn connect(options: &NatsOptions, attempt: Attempt<'_, OpenIds>) -> Result<Self, PublishError> {
        let connection = Connection::open(options, attempt.turn).await?;
        let has_other_servers = options.servers.len() > 1;
        let mode = match options.jetstream {
            Some(_) => Mode::JetStream(Box::new(JetStream::new(&connection, has_other_servers, attempt.fence.clone()))),
            None => Mode::Core(Core::new(options.waits_for_subscribers, has_other_servers)),
        };
        Ok(Self { connection, mode })
    }

    async fn check(options: &NatsOptions) -> Result<(), PublishError> {
        let mut outcome = Ok(());
        // As for delivery, one server that knows the stream is enough.
        for turn in 0..options.servers.len() {
            let mut connection = Connection::open(options, turn).await?;
            let Some(subjects) = &options.jetstream else { break };
            outcome = find_stream(&mut connection, subjects).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    #[inline]
    fn add(&mut self, subject: &str, headers: Headers<'_>, body: &[u8]) -> Result<bool, Rejection> {
        match &mut self.mode {
            Mode::Core(core) => core.add(&mut self.connection, subject, headers, body),
            Mode::JetStream(jetstream) => jetstream.add(&mut self.connection, subject, headers, body),
        }
    }

    async fn send(&mut self, report: &mut Report, _: &WaitReason) -> Result<(), PublishError> {
        match &mut self.mode {
            Mode::Core(core) => core.send(&mut self.connection, report).await,
            Mode::JetStream(jetstream) => jetstream.send(&mut self.connection, report).await,
        }
    }

    async fn keep_alive(&mut self) -> Result<(), PublishError> {
        self.connection.flush().await
    }

    fn abandon(self) -> OpenIds {
        match self.mode {
            Mode::Core(_) => OpenIds::default(),
            Mode::JetStream(jetstream) => jetstream.into_open_ids(),
        }
    }
}
