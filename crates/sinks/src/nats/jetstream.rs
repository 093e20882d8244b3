//! Rounds that streams acknowledge.

use std::borrow::Cow;
use std::mem;

use rowtide_change::Headers;
use serde::Deserialize;
use tracing::warn;

use super::chain::Chain;
use super::connection::{Connection, Event};
use super::fence::OpenIds;
use crate::broker::pipelined::{PublishError, Rejection, Report, quoted};

const MESSAGE_EXCEEDS_MAXIMUM: u32 = 10054;

pub(super) struct JetStream {
    chain: Chain,
    /// The number of the round's first message. Numbers start at 1.
    first: u64,
    /// For each message of the round.
    answers: Vec<Answer>,
    first_subject: String,
    /// The messages of the round that name no predecessor.
    unchained: Vec<Unchained>,
    /// Those of earlier connections.
    open_ids: OpenIds,
    /// Whether the round may have another message.
    has_room: bool,
    /// Whether the operator is yet to be told what the headers do to sourcing streams.
    must_warn: bool,
    /// Whether there is another server to try. One that is cut off from its cluster says that there is no stream.
    has_other_servers: bool,
}

struct Unchained {
    /// Its position in the round.
    index: usize,
    subject: String,
    id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Awaited,
    Stored,
    Refused,
}

/// Why a message has not been stored.
enum Failure {
    /// Nobody listens to its subject.
    NoStream,
    Refused(Refusal),
}

/// What JetStream answers, to a message or to a question.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply<'a> {
    #[serde(borrow)]
    stream: Cow<'a, str>,
    seq: u64,
    /// Whether the stream has seen the message's id before, and so has not stored it now.
    duplicate: bool,
    /// How many streams a question has found.
    total: u64,
    error: Option<Refusal>,
}

impl<'a> Reply<'a> {
    #[inline]
    fn of(body: Option<&'a [u8]>) -> Self {
        body.and_then(|body| serde_json::from_slice(body).ok()).unwrap_or_default()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Refusal {
    err_code: u32,
    description: String,
}

impl JetStream {
    pub(super) fn new(connection: &Connection, has_other_servers: bool, open_ids: OpenIds) -> Self {
        let chain = Chain::new(connection.info.stands_alone());
        let must_warn = connection.info.rechecks_sourced_messages();
        Self {
            chain,
            first: 1,
            answers: Vec::new(),
            first_subject: String::new(),
            unchained: Vec::new(),
            open_ids,
            has_room: true,
            must_warn,
            has_other_servers,
        }
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        connection: &mut Connection,
        subject: &str,
        headers: Headers<'_>,
        body: &[u8],
    ) -> Result<bool, Rejection> {
        let stream = self.chain.stream_of(subject);
        let number = self.first + self.answers.len() as u64;
        if self.answers.is_empty() {
            self.has_room = self.chain.start() && stream.is_some();
            subject.clone_into(&mut self.first_subject);
        } else if !self.has_room || stream.is_none() {
            return Ok(false);
        }
        if let Some(stream) = stream.filter(|&stream| !self.chain.is_first(stream)) {
            connection.publish(subject, Some(number), self.chain.headers(stream, number), headers, body)?;
        } else {
            // The stream of a subject is not known until a message to it is stored, so one with an open id goes alone.
            let id = self.open_ids.of(subject).map_or_else(|| self.chain.id(number), str::to_owned);
            connection.publish(subject, Some(number), self.chain.first_headers(&id), headers, body)?;
            self.unchained.push(Unchained { index: self.answers.len(), subject: subject.to_owned(), id });
        }
        if let Some(stream) = stream {
            self.chain.extend(stream, number);
        }
        self.answers.push(Answer::Awaited);
        Ok(true)
    }

    pub(super) async fn send(&mut self, connection: &mut Connection, report: &mut Report) -> Result<(), PublishError> {
        if self.answers.len() > 1 && mem::take(&mut self.must_warn) {
            warn!(
                "before NATS 2.10.14, a stream that has rowtide's among its sources can drop its messages, for their \
                 Nats-Expected-* headers. If there is such a stream, upgrade NATS or set producer_max_in_flight=1"
            );
        }
        let failure = self.collect(connection, report).await.map_err(|failure| match failure {
            // A subscriber that is no stream keeps the server from saying that nobody listens.
            PublishError::Reconnect(silence) if silence.contains("has not answered") && self.answers.len() == 1 => {
                PublishError::Reconnect(format!("{silence}, or it {}", lacks_stream(&self.first_subject)))
            }
            failure => failure,
        })?;
        self.first += self.answers.len() as u64;
        self.answers.clear();
        self.unchained.clear();
        self.chain.finish();
        let problem = match failure {
            None => return Ok(()),
            Some(Failure::NoStream) if report.settled == 0 && self.has_other_servers => {
                return Err(PublishError::Reconnect(connection.wire.socket.says(lacks_stream(&self.first_subject))));
            }
            Some(Failure::NoStream) if report.settled == 0 => lacks_stream(&self.first_subject),
            Some(Failure::NoStream) => "has no stream for a message".to_owned(),
            Some(Failure::Refused(Refusal { err_code, description })) => {
                let words = quoted(description.as_bytes());
                if err_code == MESSAGE_EXCEEDS_MAXIMUM {
                    let why = format!("it answers {words:?}. It has to fit the stream's max_msg_size");
                    report.rejected.push((report.settled, Rejection::too_large(why)));
                }
                format!("has a stream that refuses a message ({words})")
            }
        };
        Err(PublishError::Retry(connection.wire.socket.says(problem)))
    }

    /// The ids that the next connection has to use, since this one is given up.
    pub(super) fn into_open_ids(mut self) -> OpenIds {
        for Unchained { index, subject, id } in self.unchained {
            if self.answers[index] == Answer::Awaited {
                self.open_ids.open(subject, id);
            }
        }
        self.open_ids
    }

    /// Waits for every answer. Returns the failure of the first message that was not stored.
    async fn collect(
        &mut self,
        connection: &mut Connection,
        report: &mut Report,
    ) -> Result<Option<Failure>, PublishError> {
        let mut awaited = self.answers.len();
        let mut earliest: Option<(usize, Failure)> = None;
        while awaited > 0 {
            let Event::Reply(number, body) = connection.event().await? else { continue };
            let index = usize::try_from(number.wrapping_sub(self.first)).unwrap_or(usize::MAX);
            if self.answers.get(index) != Some(&Answer::Awaited) {
                continue;
            }
            let mut reply = Reply::of(body);
            let is_acknowledgement = reply.seq > 0 && !reply.stream.is_empty() && reply.error.is_none();
            if index == 0 && (is_acknowledgement || reply.duplicate) {
                self.open_ids.close(&self.first_subject);
            }
            if reply.duplicate {
                reply.error = Some(Refusal { err_code: 0, description: "it has seen an earlier copy".to_owned() });
            }
            match reply {
                Reply { stream, seq: sequence, error: None, .. } if is_acknowledgement => {
                    if self.chain.learn(&stream, sequence, (index == 0).then_some(&self.first_subject)) {
                        report.reorder_risk = Some("another publisher writes to a stream of a NATS cluster");
                    }
                    self.answers[index] = Answer::Stored;
                }
                // Any subscriber may answer.
                Reply { error: None, .. } if body.is_some() => continue,
                Reply { error, .. } => {
                    if earliest.as_ref().is_none_or(|(other, _)| index < *other) {
                        earliest = Some((index, error.map_or(Failure::NoStream, Failure::Refused)));
                    }
                    self.answers[index] = Answer::Refused;
                }
            }
            awaited -= 1;
            report.settled += self.answers[report.settled..].iter().take_while(|it| **it == Answer::Stored).count();
        }
        Ok(earliest.map(|(_, failure)| failure))
    }
}

/// Fails unless a stream takes some of `subjects`, or the user may not ask.
pub(super) async fn find_stream(connection: &mut Connection, subjects: &str) -> Result<(), PublishError> {
    let question = serde_json::json!({ "subject": subjects }).to_string();
    if connection.publish("$JS.API.STREAM.NAMES", Some(1), &[], Headers::default(), question.as_bytes()).is_err() {
        return Ok(());
    }
    let problem = match connection.event().await {
        Ok(Event::Reply(_, body)) => match Reply::of(body) {
            Reply { error: Some(refusal), .. } => format!("refuses ({})", quoted(refusal.description.as_bytes())),
            Reply { total: 0, .. } => lacks_stream(subjects),
            Reply { .. } => return Ok(()),
        },
        Ok(Event::Pong) | Err(PublishError::Fatal(_)) => return Ok(()),
        Err(failure) => return Err(failure),
    };
    Err(PublishError::Retry(connection.wire.socket.says(problem)))
}

fn lacks_stream(subject: &str) -> String {
    format!(
        "has no stream for the subject {subject:?}. Run it with JetStream and create one, as with `nats stream add`, or \
         change nats_subject"
    )
}
