//! The client's side of the NATS protocol, as far as a publisher needs it.

use std::time::Duration;

use rowtide_change::Headers;
use rowtide_tls::{SslMode, TlsOptions};
use serde::Deserialize;
use uuid::Uuid;

use super::NatsOptions;
use super::headers::block_with;
use super::nkey::Signer;
use super::wire::Wire;
use crate::broker::pipelined::{PublishError, Rejection, Socket, quoted};
use crate::{Endpoint, Login};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// A stream that has lost its leader answers nothing, so this is also how long its failover may hold delivery up.
const TIMEOUT: Duration = Duration::from_secs(10);
const NO_RESPONDERS: &[u8] = b"NATS/1.0 503";
/// A longer reply is not from a server but from a subscriber, and is passed over.
const MAX_REPLY_BYTES: usize = 128 << 10;

pub(super) struct Connection {
    pub(super) wire: Wire,
    pub(super) info: Info,
    /// What the subjects of replies start with. A number follows.
    inbox: String,
}

/// What a server says of itself.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Info {
    version: String,
    max_payload: usize,
    tls_required: bool,
    tls_available: bool,
    headers: bool,
    jetstream: bool,
    cluster: String,
    /// What a login by NKey has to sign.
    nonce: String,
}

impl Info {
    /// Whether its streams are its own, and so have no replicas.
    pub(super) fn stands_alone(&self) -> bool {
        self.jetstream && self.cluster.is_empty()
    }

    /// Whether a stream that has another as its source applies the `Nats-Expected-*` headers of that one's messages.
    pub(super) fn rechecks_sourced_messages(&self) -> bool {
        let numbers = self.version.split(['.', '-']).map_while(|number| number.parse::<u32>().ok());
        numbers.lt([2, 10, 14])
    }
}

pub(super) enum Event<'a> {
    Pong,
    /// The answer to the request of this number. It has no body if nobody listens to the request's subject.
    Reply(u64, Option<&'a [u8]>),
}

impl Connection {
    /// Connects to the first server that will have us, beginning with the one whose turn it is.
    pub(super) async fn open(options: &NatsOptions, turn: usize) -> Result<Self, PublishError> {
        let mut failures = Vec::new();
        let (earlier, later) = options.servers.split_at(turn % options.servers.len().max(1));
        for (endpoint, login) in later.iter().chain(earlier) {
            match Self::log_in(options, endpoint, login).await {
                Ok(connection) => return Ok(connection),
                Err(failure) => failures.push(failure),
            }
        }
        Err(PublishError::of_all(&failures))
    }

    async fn log_in(options: &NatsOptions, endpoint: &Endpoint, login: &Login) -> Result<Self, PublishError> {
        let signer = options.nkey.as_ref().map(Signer::load).transpose().map_err(|why| endpoint.not_tried(why))?;
        let mut wire = Wire::new(Socket::connect(endpoint, HANDSHAKE_TIMEOUT).await?);
        let info = handshake(&mut wire, options).await?;
        if options.wants_replies() && !info.headers {
            let problem = "cannot tell whether a message has a receiver. Upgrade it to NATS 2.2 or later, or do without \
                           nats_jetstream and set nats_unroutable=drop";
            return Err(PublishError::Fatal(wire.socket.says(problem)));
        }
        let mut fields = serde_json::json!({
            "name": "rowtide", "lang": "rust", "version": env!("CARGO_PKG_VERSION"), "protocol": 1,
            "verbose": false, "tls_required": info.tls_required || options.tls.mode != SslMode::Disabled,
            "headers": info.headers, "no_responders": info.headers,
        });
        match (&login.user, &login.password) {
            (Some(token), None) => fields["auth_token"] = token.as_str().into(),
            (user, Some(password)) => {
                fields["user"] = user.clone().into();
                fields["pass"] = password.as_str().into();
            }
            (None, None) => {}
        }
        if let Some(signer) = signer {
            signer.sign(&info.nonce, &mut fields);
        }
        let mut connection = Self { wire, info, inbox: format!("_INBOX.{}.", Uuid::new_v4().simple()) };
        connection.wire.put(&[b"CONNECT ", fields.to_string().as_bytes(), b"\r\n"]);
        connection.flush().await?;
        if options.wants_replies() {
            connection.wire.put(&[b"SUB ", connection.inbox.as_bytes(), b"* 1\r\n"]);
        }
        // An account's own `max_payload` follows the first `PONG`.
        connection.flush().await?;
        connection.wire.socket.timeout = TIMEOUT;
        Ok(connection)
    }

    /// Adds a message, which asks for a reply if it has a number. `chain` is empty, or a whole block of headers.
    #[inline]
    pub(super) fn publish(
        &mut self,
        subject: &str,
        number: Option<u64>,
        chain: &[u8],
        own: Headers<'_>,
        body: &[u8],
    ) -> Result<(), Rejection> {
        if !own.is_empty() && !self.info.headers {
            return Err(Rejection::invalid("the server takes no headers. Upgrade it to NATS 2.2 or later".to_owned()));
        }
        let headers = if own.is_empty() { chain } else { &block_with(chain, own)? };
        let size = headers.len() + body.len();
        let limit = self.info.max_payload;
        if !NatsOptions::is_subject(subject) {
            return Err(Rejection::invalid_topic("that is no subject to publish to. Check nats_subject".to_owned()));
        }
        // The server would hang up.
        if size > limit {
            return Err(Rejection::too_large(format!("it has to fit the server's max_payload of {limit} bytes")));
        }
        let mut digits = itoa::Buffer::new();
        self.wire.put(&[if headers.is_empty() { b"PUB " } else { b"HPUB " }, subject.as_bytes(), b" "]);
        if let Some(number) = number {
            self.wire.put(&[self.inbox.as_bytes(), digits.format(number).as_bytes(), b" "]);
        }
        if !headers.is_empty() {
            self.wire.put(&[digits.format(headers.len()).as_bytes(), b" "]);
        }
        self.wire.put(&[digits.format(size).as_bytes(), b"\r\n", headers, body, b"\r\n"]);
        Ok(())
    }

    /// Asks for an [`Event::Pong`], which comes once the server has read all that has been added.
    pub(super) fn ping(&mut self) {
        self.wire.put(&[b"PING\r\n"]);
    }

    /// Waits for that.
    pub(super) async fn flush(&mut self) -> Result<(), PublishError> {
        self.ping();
        while !matches!(self.event().await?, Event::Pong) {}
        Ok(())
    }

    pub(super) async fn event(&mut self) -> Result<Event<'_>, PublishError> {
        let (number, headers, size) = loop {
            let line = self.wire.line().await?;
            if let Some((number, headers, size)) = read_message(line) {
                if size <= MAX_REPLY_BYTES {
                    break (number, headers, size);
                }
                self.wire.skip(size + 2).await?;
            } else if let Some(error) = line.strip_prefix(b"-ERR").map(quoted) {
                return Err(self.refusal(&error));
            } else if let Some(info) = read_info(line) {
                self.info.max_payload = info.max_payload;
            } else if line == b"PING" {
                self.wire.put(&[b"PONG\r\n"]);
            } else if line == b"PONG" {
                return Ok(Event::Pong);
            } else if line != b"+OK" {
                return Err(self.wire.socket.wrong_protocol());
            }
        };
        let (headers, body) = self.wire.take(size + 2).await?[..size].split_at(headers);
        Ok(Event::Reply(number, (!headers.starts_with(NO_RESPONDERS)).then_some(body)))
    }

    fn refusal(&self, error: &str) -> PublishError {
        let remedy = match error.to_lowercase() {
            words if words.contains("authorization violation") => {
                "Check the login: user:password@host or token@host in nats_url, or nats_nkey, or nats_credentials"
            }
            words if words.contains("permissions violation") => {
                "Let the user publish to nats_subject, and subscribe to _INBOX.>, where the server says what has arrived"
            }
            _ => return self.wire.socket.refusal(error, None),
        };
        self.wire.socket.refusal(error, Some(remedy))
    }
}

/// Reads what the server says of itself, and starts TLS before or after that.
async fn handshake(wire: &mut Wire, options: &NatsOptions) -> Result<Info, PublishError> {
    if options.is_handshake_first {
        wire.start_tls(&options.tls).await.map_err(|failure| match failure {
            PublishError::Fatal(problem) => {
                PublishError::Fatal(format!("{problem}. Set nats_tls_handshake_first only if it has handshake_first"))
            }
            failure => failure,
        })?;
        return read_info(wire.line().await?).ok_or_else(|| wire.socket.wrong_protocol());
    }
    let line = wire.line().await.map_err(|failure| {
        PublishError::Reconnect(format!("{}. If it has handshake_first, set nats_tls_handshake_first", failure.text()))
    })?;
    let info = read_info(line).ok_or_else(|| wire.socket.wrong_protocol())?;
    let tls = match options.tls.mode {
        SslMode::Disabled if info.tls_required => &TlsOptions { mode: SslMode::VerifyIdentity, ..<_>::default() },
        SslMode::Disabled => &options.tls,
        _ if info.tls_required || info.tls_available => &options.tls,
        _ => {
            let problem = "offers no TLS. Turn it on there, or use nats:// in nats_url";
            return Err(PublishError::Fatal(wire.socket.says(problem)));
        }
    };
    wire.start_tls(tls).await?;
    Ok(info)
}

fn read_info(line: &[u8]) -> Option<Info> {
    serde_json::from_slice::<Info>(line.strip_prefix(b"INFO ")?).ok().filter(|info| info.max_payload > 0)
}

/// The number in the subject of a `MSG` or `HMSG`, or else 0; the size of its headers; and its whole size.
#[inline]
fn read_message(line: &[u8]) -> Option<(u64, usize, usize)> {
    let mut words = str::from_utf8(line).ok()?.split_ascii_whitespace();
    let has_headers = words.next().filter(|verb| matches!(*verb, "MSG" | "HMSG"))? == "HMSG";
    let number = words.next()?.rsplit('.').next()?.parse().unwrap_or(0);
    let size = words.next_back()?.parse::<u32>().ok()? as usize;
    let headers = if has_headers { words.next_back()?.parse().ok()? } else { 0 };
    (headers <= size).then_some((number, headers, size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_by_their_numbers() {
        let is_old =
            |version: &str| Info { version: version.to_owned(), ..Info::default() }.rechecks_sourced_messages();
        assert_eq!(["2.9.25", "2.10.13", "2.10.14", "2.11.0-RC.1"].map(is_old), [true, true, false, false]);
    }

    #[test]
    fn the_lines_of_replies_are_read_with_care() {
        assert_eq!(read_message(b"MSG _INBOX.a.7 1 30"), Some((7, 0, 30)));
        assert_eq!(read_message(b"HMSG _INBOX.a.x 1 reply.to 16 16"), Some((0, 16, 16)));
        for line in ["MSG", "MSG a", "HMSG a.1 1 17 16", "MSG a.1 1 -1", "MSG a.1 1 99999999999999999999", "PONG"] {
            assert_eq!(read_message(line.as_bytes()), None, "{line}");
        }
    }
}
