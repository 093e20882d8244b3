//! Rounds of core NATS, which no stream acknowledges.

use std::mem;

use rowtide_change::Headers;

use super::connection::{Connection, Event};
use crate::broker::pipelined::{PublishError, Rejection, Report};

pub(super) struct Core {
    waits_for_subscribers: bool,
    /// Whether there is another server to try. One that is cut off from its cluster knows none of the others' subscribers.
    has_other_servers: bool,
    /// The number of the round's first message. Numbers start at 1.
    first: u64,
    count: usize,
    first_subject: String,
}

impl Core {
    pub(super) fn new(waits_for_subscribers: bool, has_other_servers: bool) -> Self {
        Self { waits_for_subscribers, has_other_servers, first: 1, count: 0, first_subject: String::new() }
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        connection: &mut Connection,
        subject: &str,
        headers: Headers<'_>,
        body: &[u8],
    ) -> Result<bool, Rejection> {
        let number = self.waits_for_subscribers.then_some(self.first + self.count as u64);
        connection.publish(subject, number, &[], headers, body)?;
        if self.count == 0 {
            subject.clone_into(&mut self.first_subject);
        }
        self.count += 1;
        Ok(true)
    }

    pub(super) async fn send(&mut self, connection: &mut Connection, report: &mut Report) -> Result<(), PublishError> {
        let count = mem::take(&mut self.count);
        let mut received = count as u64;
        connection.ping();
        loop {
            match connection.event().await? {
                Event::Pong => break,
                Event::Reply(number, None) => received = received.min(number.wrapping_sub(self.first)),
                // Any subscriber may answer.
                Event::Reply(_, Some(_)) => {}
            }
        }
        self.first += count as u64;
        report.settled = received as usize;
        let subject = match report.settled {
            all if all == count => return Ok(()),
            0 => format!("the subject {:?}", self.first_subject),
            _ => "a subject".to_owned(),
        };
        let problem = format_args!("has no subscriber for {subject}. Start one, or set nats_unroutable=drop");
        let problem = connection.wire.socket.says(problem);
        Err(if self.has_other_servers { PublishError::Reconnect(problem) } else { PublishError::Retry(problem) })
    }
}
