//! Flights, with or without JetStream.

use std::mem;

use super::NatsOptions;
use super::connection::Connection;
use super::jetstream::{JetStream, find_stream};
use crate::broker::pipelined::{Clue, Link, Objection, Report, Setback};

pub(crate) struct NatsLink {
    connection: Connection,
    mode: Mode,
}

enum Mode {
    /// With the number of messages in the next flight.
    Core(usize),
    JetStream(Box<JetStream>),
}

impl Link for NatsLink {
    type Options = NatsOptions;

    const BROKER: &'static str = "NATS";
    const PLACE: &'static str = "subject";

    fn servers(options: &NatsOptions) -> String {
        Vec::from_iter(options.servers.iter().map(|(endpoint, _)| endpoint.to_string())).join(",")
    }

    async fn connect(options: &NatsOptions, turn: usize) -> Result<Self, Setback> {
        let connection = Connection::open(options, turn).await?;
        let mode = match options.jetstream {
            Some(_) => Mode::JetStream(Box::new(JetStream::new(&connection, options.servers.len() > 1))),
            None => Mode::Core(0),
        };
        Ok(Self { connection, mode })
    }

    async fn examine(options: &NatsOptions) -> Result<(), Setback> {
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
    fn load(&mut self, subject: &str, body: &[u8]) -> Result<bool, Objection> {
        match &mut self.mode {
            Mode::Core(loaded) => {
                self.connection.publish(subject, None, &[], body)?;
                *loaded += 1;
                Ok(true)
            }
            Mode::JetStream(jetstream) => jetstream.load(&mut self.connection, subject, body),
        }
    }

    async fn send(&mut self, report: &mut Report, _: &Clue) -> Result<(), Setback> {
        match &mut self.mode {
            Mode::Core(loaded) => self.connection.flush().await.map(|()| report.settled = mem::take(loaded)),
            Mode::JetStream(jetstream) => jetstream.send(&mut self.connection, report).await,
        }
    }

    async fn tend(&mut self) -> Result<(), Setback> {
        self.connection.flush().await
    }
}
