//! The settings on which delivery rests.
//!
//! No row may be lost, skipped or overtaken. Only the idempotent producer promises that: without it, librdkafka sends
//! to a partition's new leader while an earlier request to the old one is still open, even with one request in flight.
//! Idempotence in turn needs `acks=all`, retries, and at most five requests in flight. And a message that timed out
//! would leave a gap. So a setting that asks for less is not followed. It gets a warning and not a refusal, because
//! Maxwell's sample file has two of them.

use super::report::Result;
use super::translation::Translation;

/// The broker remembers this many batches of each producer and partition.
const MOST_IN_FLIGHT: i64 = 5;
const ENDLESS_RETRIES: i64 = i32::MAX as i64;
/// The most that a broker allows by default.
const TRANSACTION_TIMEOUT_MS: u32 = 900_000;

pub(super) fn translate(work: &mut Translation, is_transactional: bool) -> Result<()> {
    work.set_default("acks", "all");
    work.set_default("enable.idempotence", true);
    work.set_default("retries", ENDLESS_RETRIES);
    keep_promises(work)?;
    if is_transactional {
        // librdkafka makes this the timeout of each message too.
        work.set_default("transaction.timeout.ms", TRANSACTION_TIMEOUT_MS);
        return Ok(());
    }
    work.set_default("message.timeout.ms", 0);
    if let Some(timeout) = work.take("transaction.timeout.ms") {
        work.note_idle(&timeout, "there are no transactions without `kafka_exactly_once` or `ha`");
    }
    work.take("transactional.id")
        .map_or(Ok(()), |id| Err(id.error("needs `kafka_exactly_once` or `ha`; set one, or remove this")))
}

fn keep_promises(work: &mut Translation) -> Result<()> {
    if let Some(acks) = work.take("acks") {
        match acks.keyword().as_str() {
            "all" | "-1" => {}
            "0" | "1" => work.warn(
                &acks,
                "is not followed, since a broker's crash would lose rows: rowtide waits for all in-sync replicas",
            ),
            _ => return Err(acks.error("must be all, -1, 1 or 0")),
        }
    }
    if let Some(idempotence) = work.take("enable.idempotence") {
        match idempotence.keyword().as_str() {
            "true" => {}
            "false" => work.warn(
                &idempotence,
                "is not followed, since a retry could reorder rows: the producer stays idempotent, \
                 for which brokers before 2.8 want the IdempotentWrite permission",
            ),
            _ => return Err(idempotence.error("must be true or false")),
        }
    }
    if let Some(retries) = work.take("retries")
        && retries.number(0..=ENDLESS_RETRIES)? < ENDLESS_RETRIES
    {
        let text = "is not followed, since a passing failure would skip rows: rowtide retries without end, in order";
        work.warn(&retries, text);
    }
    if let Some(timeout) = work.take("message.timeout.ms")
        && timeout.number(0..=i64::MAX)? > 0
    {
        let text = "is not followed, since a row that timed out would be skipped: rowtide waits for the broker; \
                    to have it stop instead, set `producer_ack_timeout`";
        work.warn(&timeout, text);
    }
    const IN_FLIGHT: &str = "max.in.flight.requests.per.connection";
    if let Some(in_flight) = work.take(IN_FLIGHT) {
        let requests = in_flight.number(1..=i64::MAX)?;
        if requests > MOST_IN_FLIGHT {
            work.warn(&in_flight, format!("is lowered to {MOST_IN_FLIGHT}, the most with which a broker keeps order"));
        }
        work.set(IN_FLIGHT, requests.min(MOST_IN_FLIGHT));
    }
    Ok(())
}
